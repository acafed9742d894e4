//! What a parent sets, and how it reaches the workers.

use std::time::Duration;

use crate::actor::{self, Action, Setup};
use crate::job::{DEADLINE, Job, NEVER, count, names, setup, until};

fn metadata(key: &str, value: &str) -> Action {
    Action::Metadata(key.into(), value.into())
}

#[test]
fn a_respawned_worker_has_the_current_switch_and_metadata_when_start_returns() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    parent.prepare("env", &actor::words());
    for (is_on, phase, calls) in [(false, "warm", 1), (true, "tune", 10), (false, "idle", 100)] {
        parent.run(Action::Enable(is_on));
        parent.run(metadata("phase", phase));
        let mut worker = job.spawn(&mut parent).started(Setup::default());
        assert_eq!(worker.snapshot().metadata("phase"), Some(phase));
        parent.end_child(&mut worker, "step", calls);
    }
    assert_eq!(count(&parent.finish(), "env/step"), 10);
}

#[test]
fn the_switch_and_metadata_reach_running_workers_and_theirs() {
    let job = Job::new();
    let mut parent = job.parent(Setup { flush_ms: NEVER, ..setup() });
    let mut worker = job.worker(&mut parent, "env");
    let mut inner = job.worker(&mut worker, "solver");
    for (is_on, phase, calls) in [(false, "off", 1), (true, "on", 10)] {
        parent.run(Action::Enable(is_on));
        parent.run(metadata("phase", phase));
        until(|| inner.snapshot().metadata("phase") == Some(phase));
        worker.calls("step", calls);
        inner.calls("solve", calls);
    }
    worker.end_child(&mut inner, "solve", 0);
    parent.end_child(&mut worker, "step", 0);
    let profile = parent.finish();
    assert_eq!((count(&profile, "env/step"), count(&profile, "env/solver/solve")), (10, 10));
}

#[test]
fn a_workers_own_choices_stand_until_the_parent_changes_the_same_thing() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    parent.run(metadata("device", "cpu"));
    let mut worker = job.worker(&mut parent, "env");
    worker.run(metadata("device", "gpu"));
    worker.run(Action::Enable(false));
    parent.run(metadata("phase", "tune"));
    until(|| worker.snapshot().metadata("phase").is_some());
    assert_eq!(worker.snapshot().metadata("device"), Some("gpu"));
    parent.end_child(&mut worker, "step", 1);
    assert_eq!(count(&parent.finish(), "env/step"), 0);
}

#[test]
fn switching_on_overrides_the_variable_that_workers_inherit() {
    let job = Job::new();
    let mut parent = job.actor(&[("TIMERTREE", "off")]).started(setup());
    let mut worker = job.worker(&mut parent, "env");
    parent.end_child(&mut worker, "step", 1);
    parent.run(Action::Enable(true));
    let mut worker = job.worker(&mut parent, "env");
    parent.end_child(&mut worker, "step", 10);
    assert_eq!(count(&parent.finish(), "env/step"), 10);
}

#[test]
fn the_parents_flush_interval_overrides_the_workers() {
    let job = Job::new();
    for (parents, workers, flushes) in [(Some(5), NEVER, true), (NEVER, Some(5), false)] {
        let mut parent = job.parent(Setup { flush_ms: parents, ..Setup::default() });
        parent.prepare("env", &actor::words());
        let mut worker = job.spawn(&mut parent).started(Setup { flush_ms: workers, ..setup() });
        worker.calls("step", 3);
        if flushes {
            parent.await_calls("env/step", 3);
        } else {
            std::thread::sleep(Duration::from_millis(400));
            assert_eq!(count(&parent.snapshot(), "env/step"), 0);
        }
    }
}

#[test]
fn reset_discards_the_warm_up_in_every_worker_and_nothing_after_it() {
    for flush_ms in [Some(1), NEVER] {
        let job = Job::new();
        let mut parent = job.parent(Setup { flush_ms, ..setup() });
        let mut gone = job.worker(&mut parent, "env");
        parent.end_child(&mut gone, "step", 1000);
        let mut worker = job.worker(&mut parent, "env");
        let mut inner = job.worker(&mut worker, "solver");
        for _ in 0..20 {
            worker.calls("step", 1000);
            inner.calls("solve", 1000);
            parent.run(Action::Reset);
        }
        worker.end_child(&mut inner, "solve", 3);
        parent.end_child(&mut worker, "step", 7);
        let profile = parent.finish();
        assert_eq!((count(&profile, "env/step"), count(&profile, "env/solver/solve")), (7, 3));
        assert_eq!(names(&profile, "env"), ["env#1"]);
    }
}

#[test]
fn a_report_made_before_a_reset_does_not_arrive_after_it() {
    let job = Job::new();
    let mut parent = job.actor(&[(DEADLINE, "2000")]).started(Setup { flush_ms: NEVER, ..setup() });
    let mut worker = job.worker(&mut parent, "env");
    worker.calls("warm_up", 5);
    worker.stop();
    parent.run(Action::Reset);
    worker.tell(Action::Return);
    worker.signal(libc::SIGCONT);
    assert!(parent.wait_for(&worker).success());
    assert_eq!(count(&parent.finish(), "env/warm_up"), 0);
}

#[test]
fn takes_in_the_parent_add_up_to_what_the_workers_did() {
    let job = Job::new();
    let mut parent = job.parent(Setup { flush_ms: NEVER, ..setup() });
    for calls in [3, 40] {
        let mut worker = job.worker(&mut parent, "env");
        parent.end_child(&mut worker, "step", calls);
        assert_eq!(count(&parent.ask(Action::Take), "env/step"), calls);
    }
    assert_eq!(count(&parent.finish(), "env/step"), 43);
}

#[test]
fn a_bad_deadline_gives_one_warning() {
    let job = Job::new();
    let mut parent = job.actor(&[(DEADLINE, "soon")]).started(setup());
    let mut worker = job.worker(&mut parent, "env");
    parent.end_child(&mut worker, "step", 1);
    assert_eq!((count(&parent.finish(), "env/step"), worker.stderr()), (1, String::new()));
    parent.assert_one_warning(DEADLINE);
}

#[test]
fn a_parent_variable_of_another_layout_gives_one_warning_and_files_of_its_own() {
    let job = Job::new();
    let mut worker = job.actor(&[("TIMERTREE_PARENT", "7f00:/elsewhere")]).started(setup());
    worker.finish();
    worker.assert_one_warning("TIMERTREE_PARENT");
    assert_eq!(job.outputs(), [format!("timers.{}.json", worker.pid)]);
}
