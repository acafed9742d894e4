//! Tells a file's format from its first bytes, and names the formats that cannot be read.

use super::folded;
use super::scanner::Scanner;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detected {
    /// A timer file, or something for which that reader has the best error.
    Timers,
    Folded,
    Trace,
    /// What the file is, as the start of a sentence.
    Other(&'static str),
}

const CALIPER: &str = "this is a Caliper profile";

const MAGIC_NUMBERS: [(&[u8], &str); 7] = [
    (b"__rec=", CALIPER),
    (b"PERFILE2", "this is perf's own data, which `perf script report stackcollapse` folds"),
    (b"PK\x03\x04", "this is a zip archive"),
    (b"\x28\xb5\x2f\xfd", "this is packed with zstd"),
    (b"\xfd7zXZ\0", "this is packed with xz"),
    (b"BZh91AY", "this is packed with bzip2"),
    (b"\x1f\x8b", "this is gzipped twice"),
];

/// The format of the file that starts with `head`. It is `None` if more must be read, which it never
/// is if the head `is_all` that there will be.
pub fn format_of(head: &[u8], is_all: bool) -> Option<Detected> {
    let magic = MAGIC_NUMBERS.iter().find(|(magic, _)| head.starts_with(magic));
    if let Some(what) = magic.map(|&(_, what)| what).or_else(|| protobuf(head, is_all)) {
        return Some(Detected::Other(what));
    }
    // A stack may start with a bracket too, as in `[unknown];f 1` or `{main};f 1`.
    let mut tokens = head.iter().filter(|byte| !byte.is_ascii_whitespace());
    match (tokens.next(), tokens.next()) {
        (None, _) | (Some(b'{' | b'['), None) if !is_all => None,
        (Some(b'{'), Some(b'"')) => json_object(head, is_all),
        (Some(b'['), Some(b'{')) => Some(Detected::Trace),
        // The reader of timer files knows UTF-16 without a byte-order mark.
        (None, _) | (Some(0), _) | (Some(b'{'), Some(0)) => Some(Detected::Timers),
        _ => text(head, is_all),
    }
}

fn text(head: &[u8], is_all: bool) -> Option<Detected> {
    let lines = head.split_inclusive(|&byte| byte == b'\n');
    let whole = lines.filter(|line| is_all || line.ends_with(b"\n")).map(<[u8]>::trim_ascii);
    let Some(first) = whole.into_iter().find(|line| !folded::is_skipped(line)) else {
        let needs_more = !is_all && head.len() <= folded::MAX_LINE_BYTES;
        return (!needs_more).then_some(Detected::Folded);
    };
    Some(match first {
        [b'<', b'<', b'<', b'<', ..] => Detected::Timers,
        _ if folded::is_stack(first) => Detected::Folded,
        [b'{', ..] => Detected::Timers,
        _ => Detected::Other("this is no timer file, no trace and no list of stacks like `a;b 12`"),
    })
}

/// Goes by the keys at the top. Those of a timer file decide first, since it may have any others.
fn json_object(head: &[u8], is_all: bool) -> Option<Detected> {
    let keys = top_keys(head);
    let has = |wanted: &[&str]| keys.iter().any(|key| wanted.iter().any(|w| w.as_bytes() == key));
    let holds = |text: &str| head.windows(text.len()).any(|window| window == text.as_bytes());
    Some(if has(&["total", "children"]) {
        Detected::Timers
    } else if has(&["traceEvents"]) {
        Detected::Trace
    } else if has(&["$schema"]) && holds("speedscope") || has(&["shared"]) && has(&["profiles"]) {
        Detected::Other("this is a speedscope profile")
    } else if has(&["meta"]) && has(&["libs", "threads"]) {
        Detected::Other("this is a Firefox Profiler profile")
    } else if has(&["nodes", "head"]) && holds("\"functionName\"") {
        Detected::Other("this is a V8 cpuprofile")
    } else if has(&["column_metadata"]) || has(&["records"]) && has(&["globals", "attributes"]) {
        Detected::Other(CALIPER)
    } else if is_all {
        Detected::Timers
    } else {
        return None;
    })
}

/// The keys of the object that `head` starts, as far as it can be read.
fn top_keys(mut head: &[u8]) -> Vec<Vec<u8>> {
    let (mut json, mut keys, mut key) = (Scanner::new(&mut head), Vec::new(), Vec::new());
    let mut has_more = json.open(b'{');
    while has_more == Ok(true) && json.key(&mut key).is_ok() {
        keys.push(key.clone());
        has_more = json.skip().and_then(|()| json.has_next(b'}'));
    }
    keys
}

/// Names a file that is one protobuf message. A Perfetto trace is a list of packets in field 1, and
/// a pprof profile has several fields below 16.
fn protobuf(head: &[u8], is_all: bool) -> Option<&'static str> {
    // Text can pass for a message, but it has none of these bytes.
    head.iter().find(|&&byte| byte < b'\t')?;
    let (mut rest, mut is_packets) = (head, true);
    while let [tag, after @ ..] = rest {
        rest = after;
        let has_length = match (tag >> 3, tag & 7) {
            (1..=6 | 11 | 13, 2) => true,
            (7..=10 | 12..=15, 0) => false,
            _ => return None,
        };
        is_packets &= tag >> 3 == 1;
        let len = varint(&mut rest).map(|number| if has_length { number } else { 0 });
        match len.and_then(|len| rest.get(usize::try_from(len).ok()?..)) {
            Some(after) => rest = after,
            None if is_all => return None,
            None => break,
        }
    }
    Some(if is_packets { "this is a Perfetto trace" } else { "this is a pprof profile" })
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let len = bytes.iter().take(10).position(|&byte| byte < 0x80)? + 1;
    let number = bytes[..len].iter().rfold(0, |number, &byte| number << 7 | u64::from(byte & 0x7f));
    *bytes = &bytes[len..];
    Some(number)
}
