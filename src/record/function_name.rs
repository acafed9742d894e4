//! A function's path, from the type name of a marker function that `#[timed]` puts inside it.

/// The path in pieces, because muting needs it where nothing may be allocated.
pub(super) fn function_name(marker: &str) -> impl Iterator<Item = &str> {
    let path = marker.rsplit_once("::").map_or(marker, |(path, _)| path);
    // A search for one character is much quicker than for several, and rules out most paths.
    let pieces = path.contains('<').then(|| without_impl(path)).flatten();
    let pieces =
        pieces.unwrap_or([path, "", "", "", "", ""]).into_iter().filter(|piece| !piece.is_empty());
    pieces.flat_map(without_closures).flat_map(|piece| without(piece, "r#", '#'))
}

/// Leaves out the closures that a function lies in, but not those that are generic arguments.
fn without_closures(text: &str) -> impl Iterator<Item = &str> {
    const CLOSURE: &str = "::{{closure}}";
    without(text, CLOSURE, '{').enumerate().flat_map(|(index, piece)| {
        let is_after_argument = index > 0 && !piece.is_empty() && !piece.starts_with(':');
        [if is_after_argument { CLOSURE } else { "" }, piece]
    })
}

/// The pieces of `text` between the copies of `unwanted`, in which `rare` occurs.
fn without<'a>(text: &'a str, unwanted: &'a str, rare: char) -> impl Iterator<Item = &'a str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let split = text.contains(rare).then(|| text.split_once(unwanted)).flatten();
        rest = split.map(|(_, after)| after);
        Some(split.map_or(text, |(before, _)| before))
    })
}

/// The compiler names an `impl` that stands apart from its type by its own module. This gives it
/// the name that it would have beside the type.
fn without_impl(path: &str) -> Option<[&str; 6]> {
    let (_, rest) = path.split_once("::<impl ")?;
    let (mut depth, mut previous, mut split) = (0, ' ', None);
    for (at, c) in rest.char_indices() {
        match c {
            '<' => depth += 1,
            '>' if previous == '-' => {}
            '>' if depth > 0 => depth -= 1,
            '>' => {
                let method = &rest[at + 1..];
                return Some(match split {
                    Some(split) => ["<", &rest[split + 5..at], " as ", &rest[..split], ">", method],
                    None => [&rest[..at], method, "", "", "", ""],
                });
            }
            ' ' if depth == 0 && rest[at..].starts_with(" for ") => split = split.or(Some(at)),
            _ => {}
        }
        previous = c;
    }
    None
}

#[cfg(test)]
mod tests {
    fn function_name(marker: &str) -> String {
        super::function_name(marker).collect()
    }

    #[test]
    fn names_are_the_paths_that_a_user_would_write() {
        assert_eq!(function_name("a::run::{{closure}}::{{closure}}::m"), "a::run");
        assert_eq!(function_name("a::r#match::m"), "a::match");
        assert_eq!(
            function_name("x::<impl a::Env<fn() -> u8>>::step::m"),
            "a::Env<fn() -> u8>::step"
        );
        assert_eq!(
            function_name("x::<impl b::Gym for a::Env>::step::m"),
            "<a::Env as b::Gym>::step"
        );
    }
}
