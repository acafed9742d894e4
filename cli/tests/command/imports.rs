//! Every subcommand, on folded stacks and on a Chrome trace.

use std::fs;

use crate::{error, stdout, timertree};

const TRACE: &str = r#"[
{"ph": "X", "name": "solve", "ts": 1000, "dur": 30000, "pid": 1, "tid": 1},
{"ph": "X", "name": "step", "ts": 0, "dur": 40000, "pid": 1, "tid": 1},
"#;

fn folder() -> tempfile::TempDir {
    let folder = crate::folder();
    let files = [
        ("a.folded", "step;solve 30\nstep 10\n"),
        ("b.folded", "step;solve 45\nstep 10\n"),
        ("trace", TRACE),
    ];
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

#[test]
fn no_view_of_folded_stacks_invents_a_unit_or_calls() {
    let folder = folder();
    let run = |args| stdout(&mut timertree(&folder, args));
    run("export a.folded -o a.json");
    run("merge a.folded b.folded -o both.json");
    let table = run("show a.folded");
    assert!(
        table.starts_with("scope      total  self  share\nroot          40     0   100%"),
        "{table}"
    );
    assert_eq!(run("show a.json"), table);
    for args in [
        "show a.folded",
        "show both.json",
        "why a.folded --faster solve=2",
        "diff a.folded b.folded",
    ] {
        let text = run(args);
        let has_time = text
            .split_whitespace()
            .any(|word| ["ns", "µs", "ms", "s"].contains(&word.trim_end_matches([')', '.', ','])));
        assert!(text.contains("have no unit") && !has_time && !text.contains("  calls"), "{text}");
    }
    assert!(run("export a.folded -o - --format csv").contains("\"solve\",2,30,30,,,"));
    assert!(run("export a.folded -o - --format svg").contains("<title>solve (30, 75.0%)"));
    assert_eq!(run("export a.folded -o - --format folded"), "root;step 10\nroot;step;solve 30\n");
}

#[test]
fn stacks_mix_with_times_only_once_they_have_a_unit() {
    let folder = folder();
    for args in ["diff trace b.folded", "merge trace b.folded -o -"] {
        assert!(error(&mut timertree(&folder, args)).ends_with("give it with --unit\n"));
    }
    let text = stdout(&mut timertree(&folder, "diff trace b.folded --unit 1000Hz"));
    assert!(text.contains("30.0 ms  45.0 ms  +15.0 ms  +50.0%  step > solve"), "{text}");
    let text = stdout(&mut timertree(
        &folder,
        "merge --sequential trace b.folded --unit ms -o - --format text",
    ));
    assert!(text.contains("75.0 ms") && text.contains("do not count calls"), "{text}");
}

#[test]
fn a_trace_gets_predictions() {
    let folder = folder();
    let text = stdout(&mut timertree(&folder, "why trace --faster solve=3"));
    assert!(text.contains("50.0%: 20.0 ms of 40.0 ms"), "{text}");
}
