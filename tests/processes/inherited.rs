//! The recorder's settings that a worker takes from its parent before its first scope.

use crate::actor::{self, Action, Setup};
use crate::job::{Actor, Job, setup};

const CLOCK: &str = "TIMERTREE_CLOCK";

/// A worker whose environment holds only the parent's variable and `own`, as under a launcher that
/// forwards nothing else. It has not called `start`.
fn bare_worker(job: &Job, parent: &mut Actor, own: &[&str]) -> Actor {
    let launcher = format!(
        r#"exec env -i {job}="${job}" TIMERTREE_PARENT="$TIMERTREE_PARENT" "$@""#,
        job = actor::VARIABLE
    );
    let words = ["/bin/sh", "-c", &launcher, "sh"].into_iter().chain(own.iter().copied());
    let words = words.map(String::from).chain(actor::words()).collect();
    parent.run(Action::Prepare { words, group: Some("env".into()), env_clear: true });
    job.spawn(parent)
}

fn clock(actor: &mut Actor) -> String {
    actor.snapshot().metadata("clock").unwrap().into()
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_parents_clock_overrides_the_workers_own_even_before_start() {
    for (parents, own, expected) in [
        ("os", "counter", "os"),
        ("counter", "os", "cpu counter"),
        ("", "os", "os"),
        ("", "counter", "cpu counter"),
    ] {
        let job = Job::new();
        let mut parent = job.actor(&[(CLOCK, parents)]).started(setup());
        let mut worker = bare_worker(&job, &mut parent, &[&format!("{CLOCK}={own}")]);
        assert_eq!(clock(&mut worker), expected);
        let mut worker = worker.started(Setup::default());
        assert_eq!(clock(&mut bare_worker(&job, &mut worker, &[])), expected);
    }
}

#[test]
fn a_bad_clock_gives_one_warning_in_the_parent_and_none_in_its_workers() {
    let job = Job::new();
    let mut parent = job.actor(&[(CLOCK, "sundial")]).started(setup());
    let worker = job.worker(&mut parent, "env");
    parent.assert_one_warning("sundial");
    assert_eq!(worker.stderr(), "");
}
