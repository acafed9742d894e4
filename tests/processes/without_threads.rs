//! Recordings in which the program's own threads do the background work.

use crate::actor::{Action, Setup};
use crate::hazards::Occasion;
use crate::job::{DEADLINE, Job, count, setup, until};

fn without_threads() -> Setup {
    Setup { without_threads: true, save_ms: Some(1), ..setup() }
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
