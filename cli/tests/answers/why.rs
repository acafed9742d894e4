//! `timertree why`

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use timertree::Profile;

use crate::BINARY;

/// Runs the command on a file that comes through standard input.
fn why(file: &[u8], args: &[&str]) -> String {
    let mut command = Command::new(BINARY);
    command.args(["why", "-"]).args(args).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(file).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

/// The file of four ranks, each of which makes 100 calls of `"solve"` in these seconds.
fn ranks(seconds: [f64; 4]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("timers.json");
    let rank = |total: f64| {
        let solve = json!({ "\"solve\"": { "total": total, "count": 100 } });
        let file = json!({ "name": "root", "total": total, "count": 1, "children": solve });
        std::fs::write(&path, file.to_string()).unwrap();
        Profile::load(&path).unwrap()
    };
    Profile::parallel("ranks", seconds.map(rank)).save(&path).unwrap();
    std::fs::read(path).unwrap()
}

#[test]
fn a_warning_comes_first_with_its_kind_path_and_worker() {
    let file = ranks([1.0, 1.0, 3.0, 1.0]);
    let answer: Value = serde_json::from_str(&why(&file, &["--json"])).unwrap();
    let [straggler, self_time, no_prediction] = &answer["findings"].as_array().unwrap()[..] else {
        panic!("{answer:#}")
    };
    let keys = |finding: &Value| json!(["kind", "warning", "path", "worker"].map(|k| &finding[k]));
    let path = json!(["ranks", "\"solve\""]);
    assert_eq!(keys(straggler), json!(["straggler", true, path, "ranks#2"]));
    assert_eq!(keys(self_time), json!(["self_time", false, path, null]));
    assert_eq!(keys(no_prediction), json!(["no_prediction", false, null, null]));
    assert_eq!((&answer["critical_path"], &answer["what_if"]), (&json!([]), &json!([])));

    let first_line = format!("! {}\n", straggler["text"].as_str().unwrap());
    assert!(why(&file, &[]).starts_with(&first_line));
}

#[test]
fn a_healthy_run_is_said_to_be_one() {
    assert!(why(&ranks([1.0; 4]), &[]).starts_with("No fault was found.\n- Self time of"));
}

#[test]
fn faster_answers_a_question_and_refuses_a_wrong_name_or_factor() {
    let scopes = json!({ "sim::a": { "total": 6, "count": 9 }, "b": { "total": 2, "count": 9 } });
    let file = json!({ "name": "root", "total": 8, "count": 1, "children": scopes }).to_string();
    let text = why(file.as_bytes(), &["--faster", "a=3", "--faster", "b=2"]);
    assert!(text.contains("the job would save about 62.5%: 5.00 s of 8.00 s."), "{text}");

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("timers.json");
    std::fs::write(&path, file).unwrap();
    for (question, error) in [("c=2", "called \"c\""), ("a=0", "above 0"), ("a", "NAME=FACTOR")] {
        let mut command = Command::new(BINARY);
        let output = command.arg("why").arg(&path).args(["--faster", question]).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && message.contains(error), "{message}");
    }
}
