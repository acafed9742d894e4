//! The recorder's settings that a worker takes from its parent before its first scope.

use crate::actor::{self, Action, Setup, TINY_CALLS};
use crate::job::{Actor, Job, count, setup};

const CLOCK: &str = "TIMERTREE_CLOCK";
const MAX_OVERHEAD: &str = "TIMERTREE_MAX_OVERHEAD";
const MUTE: &str = "TIMERTREE_MUTE";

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
fn a_bad_variable_gives_one_warning_in_the_parent_and_none_in_its_workers() {
    for name in [CLOCK, MAX_OVERHEAD] {
        let job = Job::new();
        let mut parent = job.actor(&[(name, "sundial")]).started(setup());
        let worker = job.worker(&mut parent, "env");
        parent.assert_one_warning(name);
        assert_eq!(worker.stderr(), "");
    }
}

#[test]
fn the_parents_patterns_mute_a_workers_scopes_even_before_start() {
    let longest = format!("{:>8192}", "no_such_scope,scan_*");
    for (patterns, scans, steps) in [("scan_*", 0, 3), (&longest, 0, 3), ("", 3, 0)] {
        let job = Job::new();
        let mut parent = job.actor(&[(MUTE, patterns)]).started(setup());
        let mut worker = bare_worker(&job, &mut parent, &[&format!("{MUTE}=step")]);
        worker.calls("scan_line", 3);
        let mut worker = worker.started(Setup::default());
        parent.end_child(&mut worker, "step", 3);
        let profile = parent.finish();
        assert_eq!((count(&profile, "env/scan_line"), count(&profile, "env/step")), (scans, steps));
    }
}

/// A budget that the tiny calls overrun, and a budget that they do not.
const TIGHT: &str = "5";
const AMPLE: &str = "100000";

fn with_budget(percent: &str) -> Setup {
    Setup { max_overhead: Some(percent.into()).filter(|_| !percent.is_empty()), ..setup() }
}

/// Starts `actor` with that budget in its `Config`. Returns whether its tiny calls are muted.
fn is_muted(actor: &mut Actor, percent: &str) -> bool {
    actor.run(Action::FakeClock);
    actor.run(Action::Start(with_budget(percent)));
    actor.run(Action::TinyCalls);
    let calls = count(&actor.snapshot(), "tiny");
    assert!(calls > 0);
    calls < TINY_CALLS
}

#[test]
fn the_budgets_variable_overrides_the_config() {
    for (variable, config, expected) in
        [("", "", false), ("", TIGHT, true), (AMPLE, TIGHT, false), ("5%", AMPLE, true)]
    {
        let job = Job::new();
        let mut actor = job.actor(&[(MAX_OVERHEAD, variable)]);
        assert_eq!(is_muted(&mut actor, config), expected, "{variable:?}, {config:?}");
        assert_eq!(actor.stderr(), "");
    }
}

#[test]
fn a_bad_budget_gives_one_warning_and_is_ignored() {
    for (variable, config, expected) in
        [("", "NaN", false), ("", "-1", false), ("", "inf", false), ("five", TIGHT, true)]
    {
        let job = Job::new();
        let mut actor = job.actor(&[(MAX_OVERHEAD, variable)]);
        assert_eq!(is_muted(&mut actor, config), expected, "{variable:?}, {config:?}");
        actor.assert_one_warning("percentage");
    }
}

#[test]
fn the_parents_budget_overrides_the_workers_own() {
    for (parents_variable, parents_config, own, expected) in [
        (TIGHT, "", AMPLE, true),
        ("", TIGHT, AMPLE, true),
        ("", AMPLE, TIGHT, false),
        ("", "", TIGHT, true),
    ] {
        let job = Job::new();
        let parent = job.actor(&[(MAX_OVERHEAD, parents_variable)]);
        let mut parent = parent.started(with_budget(parents_config));
        let mut worker = bare_worker(&job, &mut parent, &[&format!("{MAX_OVERHEAD}={own}")]);
        assert_eq!(
            is_muted(&mut worker, own),
            expected,
            "{parents_variable:?}, {parents_config:?}"
        );
    }
}

#[test]
fn the_budget_reaches_a_worker_whose_command_was_marked_before_start() {
    let job = Job::new();
    let mut parent = job.actor(&[]);
    parent.prepare("env", &actor::words());
    let mut parent = parent.started(with_budget(TIGHT));
    assert!(is_muted(&mut job.spawn(&mut parent), ""));
}
