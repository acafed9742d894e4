//! A bad file gets one line with the place and the cause.

use super::*;

fn refusal(json: impl AsRef<[u8]>) -> String {
    let error = read_json(json.as_ref(), "t.json").unwrap_err().to_string();
    error.strip_prefix("cannot read t.json: ").unwrap().into()
}

#[test]
fn each_fault_has_its_place_and_cause() {
    let step = |fields: &str| PYTHON.replace(r#""total": 150.0, "count": 500"#, fields);
    let cases = [
        (" \n".into(), "the file is empty"),
        ("[1]".into(), "line 1, column 1: expected a timer file, which starts with `{`, found `[`"),
        (
            r#"{"version": 2}"#.into(),
            r#"line 1, column 1: this is no timer file: it has no "total""#,
        ),
        (
            step(r#""total": -1.5, "count": 1"#),
            r#"line 16, column 35, inside "step": the time -1.5 is negative"#,
        ),
        (step(r#""total": NaN, "count": 1"#), "the time NaN is not a finite JSON number"),
        (step(r#""total": 1e11, "count": 1"#), "the time 1e11 is too large"),
        (step(r#""total": "1", "count": 1"#), "expected a time in seconds, found a string"),
        (step(r#""total": null, "count": 1"#), "expected a time in seconds, found null"),
        (step(r#""total": 1, "count": 2.5"#), "the count 2.5 is not a whole number"),
        (step(r#""total": 1, "total": 2"#), r#""total" appears twice"#),
        (step(r#""total": 1"#), r#"inside "step": the timer has no "count""#),
        (step(r#""histogram": [[9999, 1]]"#), "with rising buckets below 3776"),
        (
            step("\n<<<<<<< HEAD\n"),
            "line 17, column 1, inside \"step\": found a git conflict marker",
        ),
        (
            PYTHON.replace("\"step\"", "\"thread_root\""),
            r#""thread_root" appears twice in "worker_root""#,
        ),
        (PYTHON.repeat(2), "line 26, column 1: expected the end of the file"),
        (PYTHON.replace("0.1.0", "0.2.0"), "timer_format_version 0.2.0 is newer than 0.1.0"),
        (
            FORMAT_1.replace(r#"format": "1""#, r#"format": "2""#),
            "timertree_format 2 is newer than 1",
        ),
    ];
    for (json, expected) in cases {
        assert!(refusal(&json).contains(expected), "{}", refusal(&json));
    }
    assert_eq!(refusal(b"{\n\"caf\xe9\": 1}"), "line 2, column 5: the text is not UTF-8 or UTF-16");
}

#[test]
fn a_file_cut_anywhere_says_that_it_ends() {
    for text in [PYTHON.replace("step", "stép"), FORMAT_1.into()] {
        for len in 1..text.trim_end().len() {
            let error = refusal(&text.as_bytes()[..len]);
            assert!(error.starts_with("the file ends at line "), "{len}: {error}");
        }
    }
    let cut = &PYTHON[..PYTHON.find("150.0").unwrap()];
    assert_eq!(refusal(cut), r#"the file ends at line 16, inside "step"; was it cut short?"#);
}

#[test]
fn an_error_quotes_no_secret_and_no_escape() {
    assert!(!refusal(PYTHON.replace("--token ", "--token \"")).contains("SECRET"));
    assert!(refusal(r#"{"children": {"\u001b[2J": 1}}"#).contains(r"\u{1b}[2J"));
}

#[test]
fn endless_nesting_is_refused_without_recursion() {
    assert!(refusal(r#"{"children":{"f":"#.repeat(200_000)).ends_with("more than 1024 levels"));
    assert!(refusal(format!("{{\"unknown\":{}", "[".repeat(500_000))).contains("cut short"));
}

#[test]
fn a_file_over_the_limit_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((1 << 30) + 1).unwrap();
    assert!(Profile::load(file.path()).unwrap_err().to_string().ends_with("the limit of 1 GiB"));
}
