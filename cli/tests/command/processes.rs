//! `run`, and what needs a terminal.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use timertree::Profile;

use super::*;

/// Does one piece of timed work in this test binary, when a test starts it through a shell.
#[test]
fn run_collects_from_every_process_and_passes_on_the_status() {
    const THIS: &str = "processes::run_collects_from_every_process_and_passes_on_the_status";
    if std::env::var_os("AS_WORKER").is_some() {
        let _recording = timertree::start();
        return drop(timertree::scope("compile"));
    }
    let dir = folder();
    let script =
        format!(r#"for i in 1 2 3; do "$0" --exact {THIS} >/dev/null & done; wait; exit 7"#);
    let mut command = timertree(&dir, "run -o build.json -o build.svg -o - -- sh -c");
    let output = command
        .arg(script)
        .arg(std::env::current_exe().unwrap())
        .env("AS_WORKER", "1")
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(7));
    let profile = Profile::load(dir.path().join("build.json")).unwrap();
    let compile = profile.find(&["sh", "compile"]).unwrap();
    assert_eq!((compile.count(), compile.workers().unwrap().count()), (3, 3));
    assert_eq!(output.stdout, std::fs::read(dir.path().join("build.json")).unwrap());
    assert!(dir.path().join("build.svg").exists());
}

#[test]
fn run_warns_if_no_process_reports() {
    let dir = folder();
    let output = timertree(&dir, "run -o out.json -- true").output().unwrap();
    assert!(output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("no process of true reported"));
}

#[test]
fn run_passes_a_signal_on_and_ends_by_it() {
    let dir = folder();
    let mut command = timertree(&dir, "run -o out.json -- sh -c");
    let mut child =
        command.arg("echo ready; exec sleep 60").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "ready");
    stdout(Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]));
    assert_eq!(child.wait().unwrap().signal(), Some(15));
    assert!(Profile::load(dir.path().join("out.json")).is_ok());
}

#[test]
#[ignore = "needs util-linux's script for a terminal"]
fn a_terminal_gets_colour_progress_and_its_own_width() {
    let dir = folder();
    let on_terminal = |args: &str, no_color: &str| {
        let line = format!("stty cols 50 rows 20; '{TIMERTREE}' {args}");
        let mut script = Command::new("script");
        script.args(["-qec", &line, "/dev/null"]).current_dir(&dir).env_remove("COLUMNS");
        stdout(script.env("TERM", "xterm").env("NO_COLOR", no_color))
    };
    assert!(on_terminal("show .", "").contains("\x1b[1m"));
    let plain = on_terminal("show .", "1");
    assert!(!plain.contains('\x1b') && plain.lines().all(|line| line.chars().count() <= 50));
    assert!(on_terminal("merge . . -o both.json", "").contains("merging file 1 of 2"));
}

#[test]
fn the_name_of_standard_output_adds_to_its_file() {
    let folder = crate::folder();
    let script = r#"echo first > log && { "$0" export timers.json -o /dev/stdout; } >> log &&
        { echo before; "$0" run -o /dev/stdout -- echo inside; "$0" export timers.json -o /dev/fd/1
          echo after; } > other"#;
    let mut shell = std::process::Command::new("sh");
    crate::stdout(shell.args(["-c", script, crate::TIMERTREE]).current_dir(&folder));
    let outside_json = |name| {
        let text = std::fs::read_to_string(folder.path().join(name)).unwrap();
        text.lines().filter(|line| !line.starts_with(' ')).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(outside_json("log"), "first { }");
    assert_eq!(outside_json("other"), "before inside { } { } after");
}
