//! Recordings in which the program's own threads do the background work.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use crate::actor::{self, Action, Setup};
use crate::hazards::Occasion;
use crate::job::{DEADLINE, Job, NEVER, count, setup, until};

const THREADS_OFF: (&str, &str) = ("TIMERTREE_THREADS", "off");

fn without_threads() -> Setup {
    Setup { without_threads: true, save_ms: Some(1), ..setup() }
}

#[test]
fn neither_the_parent_nor_its_worker_starts_a_thread_and_all_timers_arrive() {
    for (variables, without_threads) in [(&[][..], true), (&[THREADS_OFF], false)] {
        let job = Job::new();
        let parent = job.actor(variables);
        let threads = parent.threads();
        let mut parent = parent.started(Setup { without_threads, on_signal: true, ..setup() });
        let words = actor::words();
        parent.run(Action::Prepare { words, group: Some("env".into()), env_clear: true });
        let mut worker = job.spawn(&mut parent).started(setup());
        // The parent waits for the worker's exit, and the last report is more than a socket holds.
        worker.open("serve");
        worker.run(Action::Distinct(20_000));
        assert_eq!([parent.threads(), worker.threads()], [threads; 2]);
        parent.end_child(&mut worker, "step", 7);

        let profile = parent.finish();
        let counts = ["env/serve/step", "env/serve/scope number 19999"].map(|p| count(&profile, p));
        assert_eq!((counts, job.outputs()), ([7, 1], vec!["timers.json".into()]));
        assert_eq!(
            (parent.stderr() + &worker.stderr(), job.temporary_files()),
            ("".into(), vec![])
        );
    }
}

#[test]
fn the_variable_overrides_the_config_and_a_bad_one_gives_a_warning() {
    let job = Job::new();
    let actor = job.actor(&[("TIMERTREE_THREADS", "on")]);
    let threads = actor.threads();
    assert!(actor.started(without_threads()).threads() > threads);

    let job = Job::new();
    let actor = job.actor(&[("TIMERTREE_THREADS", "no")]).started(without_threads());
    assert_eq!(actor.threads(), threads);
    actor.assert_one_warning("TIMERTREE_THREADS");
}

#[test]
fn reports_and_saves_are_made_at_outermost_scopes_and_at_every_kind_of_wait() {
    use Occasion::*;
    for occasion in [Scope, Poll, Wait, TimedWait, FutureWait] {
        let job = Job::new();
        let mut parent = job.parent(without_threads());
        let mut worker = job.worker(&mut parent, "env");
        worker.calls("step", 3);
        if !matches!(occasion, Scope | Poll) {
            [&mut parent, &mut worker].into_iter().for_each(|actor| actor.open("main"));
        }
        until(|| {
            [&mut worker, &mut parent]
                .into_iter()
                .for_each(|a| assert!(a.ask::<bool>(Action::Pass(occasion))));
            job.path("out/timers.json").exists() && count(&job.load("timers.json"), "env/step") == 3
        });
    }
}

#[test]
fn an_inner_scope_does_no_background_work() {
    let job = Job::new();
    let mut parent = job.parent(without_threads());
    parent.open("main");
    for _ in 0..10 {
        std::thread::sleep(Duration::from_millis(2));
        parent.calls("step", 1);
    }
    assert!(job.outputs().is_empty() || count(&job.load("timers.json"), "main/step") == 0);
    parent.run(Action::Flush);
    assert_eq!(count(&job.load("timers.json"), "main/step"), 10);
}

/// Only reads of the fake clock take time, and a save makes several. The control saves by itself.
#[test]
fn background_work_is_charged_to_no_scope() {
    let job = Job::new();
    let mut parent = job.actor(&[]);
    parent.run(Action::FakeClock);
    let mut parent = parent.started(without_threads());
    for (name, action) in [
        ("waits", Action::Pass(Occasion::Wait)),
        ("flushes", Action::Flush),
        ("control", Action::Save("own.json".into())),
    ] {
        parent.open(name);
        parent.calls("step", 1);
        std::thread::sleep(Duration::from_millis(200));
        parent.ask::<serde_json::Value>(action);
        parent.run(Action::Close);
        let file = if name == "control" { "own.json" } else { "timers.json" };
        assert!(job.load(file).find(&[name, "step"]).is_some(), "{name}");
    }
    let profile = parent.finish();
    let control = profile.find(&["control"]).unwrap().self_time();
    for path in [&["waits"][..], &["waits", "idle"], &["flushes"]] {
        let node = profile.find(path).unwrap();
        assert_eq!(node.quantile(1.0), Some(node.total()), "{path:?}");
        assert!(node.self_time() * 2 < control, "{path:?}: {profile}");
    }
}

#[test]
fn a_save_that_fails_at_the_end_of_a_scope_leaves_errno_alone() {
    let job = Job::new();
    let mut parent = job.parent(without_threads());
    parent.run(Action::LeaveDescriptors(0));
    until(|| {
        assert!(parent.ask::<bool>(Action::Pass(Occasion::Scope)));
        !parent.stderr().is_empty()
    });
}

#[test]
fn a_reset_keeps_what_a_waiting_worker_does_next() {
    let job = Job::new();
    let mut parent = job.actor(&[(DEADLINE, "400")]).started(without_threads());
    let mut worker = job.worker(&mut parent, "env");
    worker.calls("warm-up", 5);
    worker.run(Action::OpenWait("next job".into()));
    parent.run(Action::Reset);
    worker.run(Action::Close);
    parent.end_child(&mut worker, "step", 3);
    let profile = parent.finish();
    assert_eq!((count(&profile, "env/warm-up"), count(&profile, "env/step")), (0, 3));
}

#[test]
fn a_signal_finishes_the_recording_of_a_program_that_is_blocked_or_busy() {
    for is_busy in [false, true] {
        let job = Job::new();
        let mut parent = job.parent(Setup { on_signal: true, save_ms: NEVER, ..without_threads() });
        parent.open("main");
        parent.calls("step", 3);
        // A fork leaves the thread of the test harness behind, which could take the signal.
        let child = parent.ask::<u32>(Action::Fork);
        let outputs = vec!["child.json".into()];
        let setup = Setup { outputs, on_signal: true, save_ms: NEVER, ..without_threads() };
        let mut alone = job.accept().started(setup);
        alone.open("main");
        alone.calls("step", 4);
        assert_eq!((alone.pid, alone.threads()), (child, 1));
        if is_busy {
            alone.tell(Action::Spin);
            until(|| job.outputs().contains(&"spinning".into()));
        }
        alone.signal(libc::SIGTERM);
        assert_eq!(parent.wait_for(&alone).signal(), Some(libc::SIGTERM));
        assert_eq!(count(&job.load("child.json"), "main/step"), 4);
        parent.signal(libc::SIGINT);
        assert_eq!(parent.status().signal(), Some(libc::SIGINT));
        assert_eq!(count(&job.load("timers.json"), "main/step"), 3);
    }
}
