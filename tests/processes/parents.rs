//! A parent that stalls, dies or ends abruptly.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use crate::actor::{self, Action, Setup};
use crate::job::{DEADLINE, Job, NEVER, count, setup, until};

#[test]
fn timed_code_runs_on_while_the_parent_is_stopped_and_totals_catch_up() {
    let job = Job::new();
    let mut parent = job.parent(Setup { flush_ms: Some(1), ..setup() });
    let [mut stays, mut leaves] = [(); 2].map(|()| job.worker(&mut parent, "env"));
    parent.stop();
    // Far more flush intervals than a socket holds reports.
    for _ in 0..400 {
        stays.calls("step", 10);
        leaves.calls("step", 1);
        std::thread::sleep(Duration::from_millis(2));
    }
    leaves.tell(Action::Return);
    leaves.await_end();
    parent.signal(libc::SIGCONT);
    parent.await_calls("env/step", 4400);
    parent.end_child(&mut stays, "step", 1);

    let profile = parent.finish();
    assert_eq!(count(&profile, "env/step"), 4401);
    assert_eq!(profile.find(&["env"]).unwrap().workers().unwrap().lost(), 0);
    assert_eq!(leaves.stderr(), "");
}

#[test]
fn a_worker_can_start_and_end_while_the_parent_is_stopped() {
    let job = Job::new();
    let mut parent = job.actor(&[(DEADLINE, "4000")]).started(setup());
    parent.prepare("env", &actor::words());
    let worker = job.spawn(&mut parent);
    parent.stop();
    let mut worker = worker.started(Setup::default());
    worker.calls("step", 6);
    worker.tell(Action::Return);
    worker.await_end();
    parent.signal(libc::SIGCONT);
    assert_eq!((count(&parent.finish(), "env/step"), worker.stderr()), (6, String::new()));
}

#[test]
fn a_worker_that_cannot_hand_over_its_last_report_saves_it_and_exits() {
    let job = Job::new();
    let mut parent = job.actor(&[(DEADLINE, "1000")]).started(Setup { flush_ms: NEVER, ..setup() });
    let mut worker = job.worker(&mut parent, "env");
    parent.stop();
    worker.run(Action::Distinct(30_000));
    worker.tell(Action::Exit(0));
    worker.await_end();
    worker.assert_one_warning("does not read");
    let own = job.load(&format!("timers.env-0.{}.json", worker.pid));
    assert_eq!(own.root().children().count(), 30_000);
}

#[test]
fn workers_outlive_a_killed_parent_and_save_beside_its_output() {
    let job = Job::new();
    let outputs = vec!["timers.txt".into(), "runs/timers.json".into()];
    let mut parent = job.parent(Setup { outputs, save_ms: Some(20), ..setup() });
    let mut workers = [(); 2].map(|()| job.worker(&mut parent, "env"));
    parent.prepare("env", &actor::words());
    let late = job.spawn(&mut parent);
    workers.iter_mut().for_each(|worker| worker.calls("step", 10));
    parent.await_calls("env/step", 20);
    parent.signal(libc::SIGKILL);
    parent.status();
    let mut late = late.started(setup());
    late.calls("step", 10);

    for (number, mut worker) in workers.into_iter().chain([late]).enumerate() {
        let own = format!("runs/timers.env-{number}.{}.json", worker.pid);
        job.await_saved(&own, "step", 10);
        worker.calls("step", 5);
        assert_eq!(count(&worker.finish(), "step"), 15);
        assert_eq!(count(&job.load(&own), "step"), 15);
        worker.assert_one_warning(&own);
    }
    assert_eq!(job.outputs(), ["runs"]);
}

#[test]
fn a_worker_that_outlives_the_recording_exits_normally_and_prints_its_table() {
    let job = Job::new();
    let mut parent = job.actor(&[(DEADLINE, "400")]).started(Setup::default());
    let mut worker = job.worker(&mut parent, "env");
    parent.finish();
    parent.end_child(&mut worker, "left_behind", 3);
    let stderr = worker.stderr();
    assert_eq!(stderr.matches("has lost its parent").count(), 1, "{stderr}");
    assert!(stderr.contains("left_behind") && job.outputs().is_empty(), "{stderr}");
}

#[test]
fn the_outputs_are_written_when_the_parent_exits_or_panics() {
    for (ending, code) in [(Action::Exit(4), 4), (Action::Panic, 101)] {
        let job = Job::new();
        let outputs = vec!["timers.json".into(), "timers.txt".into()];
        let mut parent = job.parent(Setup { outputs, ..setup() });
        parent.open("train");
        let mut worker = job.worker(&mut parent, "env");
        parent.end_child(&mut worker, "step", 9);
        assert_eq!(parent.end(ending).code(), Some(code));
        assert_eq!(job.outputs(), ["timers.json", "timers.txt"]);
        assert_eq!(count(&job.load("timers.json"), "train/env/step"), 9);
        assert_eq!(job.temporary_files(), [""; 0]);
    }
}

#[test]
fn a_killed_parent_leaves_valid_and_recent_json() {
    let job = Job::new();
    let outputs = vec!["timers.json".into(), "timers.txt".into()];
    let mut parent = job.parent(Setup { outputs, save_ms: Some(1), ..setup() });
    let mut worker = job.worker(&mut parent, "env");
    for round in 1..=20 {
        worker.calls("step", 1);
        job.await_saved("timers.json", "env/step", round);
    }
    parent.signal(libc::SIGKILL);
    assert_eq!(parent.status().signal(), Some(libc::SIGKILL));
    assert_eq!(count(&job.load("timers.json"), "env/step"), 20);
    assert!(!job.outputs().contains(&"timers.txt".into()));
}

#[test]
fn the_first_save_does_not_wait_for_a_whole_interval() {
    let job = Job::new();
    let _parent = job.parent(Setup { save_ms: NEVER, ..setup() });
    until(|| job.outputs() == ["timers.json"]);
    assert_eq!(job.load("timers.json").root().children().count(), 0);
}
