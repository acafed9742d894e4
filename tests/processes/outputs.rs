//! What a recording writes, and what it does when it cannot.

use std::fs;

use crate::actor::{self, Action, Setup};
use crate::job::{Job, count, list, setup};

fn to(outputs: &[&str]) -> Setup {
    Setup { outputs: outputs.iter().map(|&output| output.into()).collect(), ..setup() }
}

/// How many rows of tables in `text` are of that scope. Sentences put a name in backticks.
fn rows(text: &str, scope: &str) -> usize {
    text.split_whitespace().filter(|&word| word == scope).count()
}

#[test]
fn a_drop_writes_every_output_where_start_meant_it() {
    let job = Job::new();
    let mut parent = job.parent(to(&["a/b/t.json", "a/b/t.txt", "a/b/t.folded", "a/b/t.json"]));
    parent.run(Action::ChangeFolder(job.path("tmp")));
    parent.calls("train", 2);
    parent.run(Action::Drop);
    assert_eq!(list(job.path("out/a/b")), ["t.folded", "t.json", "t.txt"]);
    assert_eq!(count(&job.load("a/b/t.json"), "train"), 2);
    assert!(parent.end(Action::Return).success());
    assert_eq!((parent.stderr(), job.temporary_files()), (String::new(), vec![]));
}

#[test]
fn without_outputs_the_table_is_printed_once_unless_finish_returns_it() {
    for (ending, tables) in [(Action::Drop, 1), (Action::Finish, 0), (Action::Snapshot, 1)] {
        let job = Job::new();
        let mut parent = job.parent(Setup::default());
        parent.calls("train", 2);
        parent.ask::<serde_json::Value>(ending);
        assert!(parent.end(Action::Exit(0)).success());
        let stderr = parent.stderr();
        assert_eq!(rows(&stderr, "train"), tables, "{stderr}");
        assert_eq!(job.outputs(), [""; 0]);
    }
}

#[test]
fn an_output_that_cannot_be_written_is_named_and_the_others_are_written() {
    let job = Job::new();
    fs::write(job.path("out/file"), "").unwrap();
    let mut parent = job.parent(to(&["file/a.txt", "timers.json", "file/b.txt"]));
    parent.calls("train", 2);
    let error = parent.try_finish().unwrap_err();
    assert!(error.contains("file/a.txt") && error.contains("file/b.txt"), "{error}");
    assert_eq!((count(&job.load("timers.json"), "train"), parent.stderr()), (2, String::new()));
}

#[test]
fn if_no_output_can_be_written_the_table_goes_to_standard_error() {
    let job = Job::new();
    fs::write(job.path("out/file"), "").unwrap();
    let mut parent = job.parent(to(&["file/a.txt"]));
    parent.calls("train", 2);
    parent.run(Action::Drop);
    let stderr = parent.stderr();
    assert!(rows(&stderr, "train") == 1 && stderr.matches("file/a.txt").count() == 1, "{stderr}");
}

#[test]
fn an_unknown_extension_is_reported_at_start() {
    let job = Job::new();
    let mut parent = job.actor(&[]);
    let refusal: Result<(), String> = parent.ask(Action::TryStart(to(&["t.json", "t.jsno"])));
    assert!(refusal.unwrap_err().contains("t.jsno"));
    assert_eq!(parent.stderr(), "");

    let mut parent = parent.started(to(&["t.json", "t.jsno"]));
    parent.assert_one_warning("t.jsno");
    parent.finish();
    assert_eq!(job.outputs(), ["t.json"]);
}

#[test]
fn the_variable_replaces_the_outputs_and_a_bad_one_gives_a_warning() {
    let job = Job::new();
    let mut parent = job.actor(&[("TIMERTREE_OUT", "a.json, a.txt")]).started(setup());
    parent.finish();
    assert_eq!((job.outputs().join(" "), parent.stderr()), ("a.json a.txt".into(), String::new()));

    let job = Job::new();
    let mut parent = job.actor(&[("TIMERTREE_OUT", "a.json,a.b,a.c")]).started(setup());
    parent.finish();
    parent.assert_one_warning("TIMERTREE_OUT");
    assert_eq!(job.outputs(), ["timers.json"]);
}

#[test]
fn a_worker_writes_neither_its_own_outputs_nor_those_it_inherits() {
    let job = Job::new();
    let mut parent = job.actor(&[("TIMERTREE_OUT", "job.txt")]).started(setup());
    parent.prepare("env", &actor::words());
    let mut worker = job.spawn(&mut parent).started(Setup { save_ms: Some(1), ..setup() });
    worker.calls("step", 3);
    parent.await_calls("env/step", 3);
    assert_eq!(count(&worker.finish(), "step"), 3);
    assert_eq!((job.outputs(), worker.stderr()), (vec![], String::new()));
}

#[test]
fn a_second_recording_at_the_same_time_is_inert() {
    let job = Job::new();
    let mut parent = job.parent(to(&["first.txt"])).started(to(&["second.json"]));
    let mut worker = job.worker(&mut parent, "env");
    parent.calls("train", 2);
    assert_eq!(count(&parent.finish(), "train"), 2);
    assert_eq!(job.outputs(), [""; 0]);
    parent.end_child(&mut worker, "step", 3);
    assert_eq!(count(&parent.finish(), "env/step"), 3);
    assert_eq!((job.outputs(), parent.stderr()), (vec!["first.txt".into()], String::new()));
}

#[test]
fn a_recording_can_be_finished_on_another_thread() {
    let recording = timertree::start();
    drop(timertree::scope("on the starting thread"));
    let profile = std::thread::spawn(|| recording.finish()).join().unwrap().unwrap();
    assert_eq!(count(&profile, "on the starting thread"), 1);
}
