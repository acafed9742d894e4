use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{BINARY, checkout, succeed};

/// A folder with `a0` to `a2`, in which `solve` takes 6 s, and `b0` to `b2`, in which it takes 7 s.
/// `long` is `a1` with three times the steps.
fn runs() -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    let write = |name: &str, solve: f64, scale: f64| {
        let node = |total: f64| json!({ "total": total * scale, "count": 100.0 * scale });
        let mut step = node(solve + 3.0);
        step["children"] = json!({ "solve": node(solve) });
        let root =
            json!({ "total": (solve + 4.0) * scale, "count": 1, "children": { "step": step } });
        fs::write(dir.path().join(name), root.to_string()).unwrap();
    };
    for (at, noise) in [-0.01, 0.0, 0.01].into_iter().enumerate() {
        write(&format!("a{at}"), 6.0 + noise, 1.0);
        write(&format!("b{at}"), 7.0 + noise, 1.0);
    }
    write("long", 6.0, 3.0);
    dir
}

/// The exit status, standard output and standard error.
fn diff(dir: &TempDir, args: &str) -> (i32, String, String) {
    let mut command = Command::new(BINARY);
    let output =
        command.current_dir(dir).arg("diff").args(args.split_whitespace()).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), out, err)
}

#[test]
fn the_gate_exits_with_1_and_names_the_path() {
    let dir = runs();
    let (status, out, err) = diff(&dir, "--before a0 a1 a2 --after b0 b1 b2 --fail-over 5% --json");
    assert_eq!(status, 1);
    assert!(err.starts_with("failed: The self time of `step > solve` rose from 6.00 s to 7.00 s"));
    let report: Value = serde_json::from_str(&out).unwrap();
    assert_eq!(report["gate"]["failures"][0]["path"], json!(["step", "solve"]));
    assert_eq!(report["main"]["paths"][0]["self"]["change"], 1.0);

    assert_eq!(diff(&dir, "a1 b1 --fail-over 5").0, 1);
    for passing in ["a1 b1", "b1 a1 --fail-over 5%", "a1 b1 --fail-over 17%"] {
        assert_eq!(diff(&dir, passing).0, 0, "{passing}");
    }
    assert_eq!(diff(&dir, "a1 b1 --fail-over 12% --min-percent 80").0, 0);
    assert_eq!(diff(&dir, "--before a0 b0 --after a1 b1 b2 --fail-over 1%").0, 0, "within noise");
}

/// Writes the file `name`, of a run that took `total` seconds.
fn write_run(dir: &TempDir, name: &str, total: f64, children: Value) {
    let root = json!({ "total": total, "count": 1, "children": children });
    fs::write(dir.path().join(name), root.to_string()).unwrap();
}

#[test]
fn a_run_that_ended_early_fails_the_gate_unless_that_is_allowed() {
    let dir = runs();
    write_run(&dir, "cut", 1.0, json!({ "step": { "total": 0.9, "count": 2, "running": 1 } }));
    write_run(&dir, "empty", 0.1, json!({}));
    for (after, cause) in [("cut", "`step` was still running"), ("empty", "recorded no scopes")] {
        let (status, out, err) = diff(&dir, &format!("a1 {after} --fail-over 5%"));
        assert!(status == 1 && !out.contains("Passed") && err.contains(cause), "{out}{err}");
        for flags in ["", "--fail-over 5% --allow-incomplete"] {
            let (status, out, _) = diff(&dir, &format!("a1 {after} {flags}"));
            assert!(status == 0 && out.contains(cause), "{out}");
        }
    }
}

#[test]
fn a_function_that_moved_and_got_faster_passes() {
    let dir = runs();
    write_run(&dir, "old", 10.0, json!({ "app::solve": { "total": 9, "count": 100 } }));
    write_run(&dir, "new", 8.0, json!({ "app::core::solve": { "total": 7, "count": 100 } }));
    let (status, out, _) = diff(&dir, "old new --fail-over 5%");
    assert!(status == 0 && out.contains("`app::solve` is now `app::core::solve`"), "{out}");
    assert!(out.contains("-2.00 s  solve (moved)\n"), "{out}");
    let report: Value = serde_json::from_str(&diff(&dir, "old new --json").1).unwrap();
    assert_eq!(report["main"]["paths"][0]["moved_from"], "app::solve");
}

#[test]
fn the_gate_names_an_async_wait_that_grew() {
    let dir = runs();
    for (name, wait) in [("old", 2.0), ("new", 5.0)] {
        let future =
            |elapsed| json!({ "total": 0.01, "count": 9, "is_future": true, "elapsed": elapsed });
        let (mut handle, mut query) = (future(wait + 0.1), future(wait));
        query["is_wait"] = true.into();
        handle["children"] = json!({ "query": query });
        write_run(&dir, name, wait + 0.2, json!({ "handle": handle }));
    }
    let (_, _, err) = diff(&dir, "old new --fail-over 5%");
    assert!(
        err.starts_with("failed: The self time of `handle > query` rose from 2.00 s to 5.00 s")
    );
}

#[test]
fn a_small_slowdown_is_red_beside_a_large_gain() {
    let dir = runs();
    for (name, io, parse) in [("old", 60.0, 1.0), ("new", 30.0, 1.28)] {
        let node = |total: f64| json!({ "total": total, "count": 1 });
        write_run(&dir, name, io + parse, json!({ "io": node(io), "parse": node(parse) }));
    }
    for (flags, class) in [("", "\"slower\""), ("--fail-over 5%", "\"slower failed\"")] {
        let picture = diff(&dir, &format!("old new -o - {flags}")).1;
        let frames = picture.lines().filter(|line| line.contains("<title>parse"));
        assert_eq!(frames.filter(|frame| frame.contains(class)).count(), 2, "{picture}");
    }
}

#[test]
fn per_compares_runs_of_different_lengths() {
    let dir = runs();
    assert_eq!(diff(&dir, "a1 long --fail-over 1%").0, 1);
    let (status, out, _) = diff(&dir, "a1 long --fail-over 1% --per step");
    assert_eq!(status, 0);
    assert!(out.starts_with("The whole run, for each call of `step`, went from 100 ms to 100 ms"));
}

#[test]
fn files_are_written_beside_what_is_printed() {
    let dir = runs();
    let (status, out, _) = diff(&dir, "a1 b1 --markdown -o out/diff.svg -o diff.md");
    assert_eq!(status, 0);
    assert!(out.contains("| `step > solve` | 6.00 s | 7.00 s | +1.00 s | +16.7% | 0 | +1.00 s |"));
    assert_eq!(fs::read_to_string(dir.path().join("diff.md")).unwrap(), out);
    let picture = fs::read_to_string(dir.path().join("out/diff.svg")).unwrap();
    assert_eq!(picture.matches(">solve +1.00 s (+16.7%)<").count(), 2);
    assert_eq!(diff(&dir, "a1 b1 -o -").1, picture);
}

#[test]
fn mistakes_exit_with_2_say_why_and_write_nothing() {
    let dir = runs();
    let mistakes = [
        ("a1", "<AFTER>"),
        ("--before a0 a1", "--after"),
        ("a0 a1 --before a0 --after a1", "cannot be used with"),
        ("a1 missing", "cannot read missing"),
        ("a1 b1 --fail-over NaN", "such as 5%"),
        ("a1 b1 --per solv", "did you mean \"solve\"?"),
        ("a1 b1 -o diff.png", "use one of .svg"),
    ];
    for (args, cause) in mistakes {
        let (status, out, err) = diff(&dir, &format!("-o diff.svg {args}"));
        assert!(status == 2 && out.is_empty() && err.contains(cause), "{args}: {err}");
        assert!(!dir.path().join("diff.svg").exists());
    }
}

#[test]
#[ignore = "needs SciPy; see .ci/setup/answers.sh"]
fn the_statistics_agree_with_scipy() {
    let dir = tempfile::tempdir().unwrap();
    let mut python = Command::new("python3");
    python.arg(checkout("cli/tests/answers/against_scipy.py")).arg(BINARY).current_dir(&dir);
    succeed(python.env("PYTHONPATH", checkout("target/answers/python")));
}
