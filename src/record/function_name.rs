//! A function's path, from the type name of a marker function that `#[timed]` puts inside it.

pub(super) fn function_name(marker: &str) -> String {
    let path = marker.rsplit_once("::").map_or(marker, |(path, _)| path);
    let path = path.replace("::{{closure}}", "").replace("r#", "");
    without_impl(&path).unwrap_or(path)
}

/// The compiler names an `impl` that stands apart from its type by its own module. This gives it
/// the name that it would have beside the type.
fn without_impl(path: &str) -> Option<String> {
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
                    Some(split) => {
                        format!("<{} as {}>{method}", &rest[split + 5..at], &rest[..split])
                    }
                    None => format!("{}{method}", &rest[..at]),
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
    use super::function_name;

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
