//! Jobs in lockstep with exact times: a parent steps four workers, and waits for them all.

use super::super::tests::{assert_healthy, warnings};
use crate::Profile;
use crate::data::combine::Combiner;
use crate::data::history::{Call, Span};
use crate::data::stats::{Flag, Stats};
use crate::data::{NodeId, ROOT};

const MS: u64 = 1_000_000;
const STEPS: u64 = 200;

/// Records one thread's calls at given times. A name that ends in `_wait` is a wait.
#[derive(Default)]
struct Thread(Profile);

impl Thread {
    fn node(&mut self, path: &str) -> NodeId {
        path.split('/').fold(ROOT, |parent, name| {
            let known = self.0.node(parent).children().find(|child| child.name() == name);
            let mut stats = Stats::default();
            stats.mark(Flag::Wait, name.ends_with("_wait"));
            known.map(|node| node.id()).unwrap_or_else(|| self.0.push(parent, name, None, stats))
        })
    }

    /// A call between two times in ms. It is open if it lasts beyond `now`.
    fn call(&mut self, path: &str, [start, end]: [u64; 2], now: u64) {
        if start >= now {
            return;
        }
        let (id, span) = (self.node(path), Span { start: start * MS, end: end.min(now) * MS });
        let (stats, has_ended) = (self.0.stats_mut(id), end <= now);
        let call =
            Call { began: span.start, nanos: span.len(), number: stats.count + 1, worker: None };
        stats.total += span.len();
        if has_ended {
            stats.count += 1;
            stats.durations.record(span.len(), 1);
            self.0.history.add_long_call(id, call);
        } else {
            stats.running += 1;
            self.0.history.add_open_call(id, call);
        }
        let last_moment = Span { start: span.end - 1, end: span.end };
        self.0.history.add_sample(id, 1, span, [span.len(), 0, 0, 0, 0]);
        self.0.history.add_sample(id, 1, last_moment, [0, has_ended.into(), 0, 0, 0]);
    }

    fn until(mut self, now: u64) -> Profile {
        self.0.stats_mut(ROOT).total = now * MS;
        self.0
    }
}

/// The job as it is after `now` ms, or at its end. By step, `policy` gives the parent's ms, and by
/// step and worker, `inner` gives the name and the ms of the scope in `step`.
fn lockstep(
    now: u64,
    policy: impl Fn(u64) -> u64,
    inner: impl Fn(u64, usize) -> (&'static str, u64),
) -> Profile {
    let (mut parent, mut workers) = (Thread::default(), [(); 4].map(|()| (Thread::default(), 0)));
    let mut time = 0;
    for step in 0..STEPS {
        let sent = time + policy(step);
        for (at, (worker, idle_since)) in workers.iter_mut().enumerate() {
            let (name, millis) = inner(step, at);
            worker.call("next_wait", [*idle_since, sent], now);
            *idle_since = sent + millis + 10;
            worker.call("step", [sent, *idle_since], now);
            worker.call(&format!("step/{name}"), [sent, sent + millis], now);
        }
        let collected = workers.iter().map(|worker| worker.1).max().unwrap();
        parent.call("iteration", [time, collected], now);
        parent.call("iteration/policy", [time, sent], now);
        parent.call("iteration/collect_wait", [sent, collected], now);
        time = collected;
    }
    let now = now.min(time);
    let mut job = Combiner::sequential();
    job.add(&parent.until(now));
    job.add(&Profile::parallel("env", workers.map(|worker| worker.0.until(now))));
    let mut job = job.finish();
    job.stats_mut(ROOT).total = now * MS;
    job
}

/// The warnings, in which the workers are named as in a real job.
fn said(profile: &Profile) -> Vec<String> {
    warnings(profile).iter().map(|text| text.replace("run#1/", "")).collect()
}

/// The parent's usual time for a step, and the whole run.
fn usual(_: u64) -> u64 {
    10
}
const END: u64 = u64::MAX / MS;
const NEVER: u64 = 1 << 30;

#[test]
fn an_even_job_is_healthy() {
    assert_healthy(&lockstep(END, usual, |_, _| ("physics", 40)));
}

/// The true times are 40 ms and 239 ms, and the true cost is 19.9 s, of which the warm-up is left out.
#[test]
fn a_drift_in_the_workers_is_said_once_though_their_parent_waits_longer_too() {
    assert_eq!(
        said(&lockstep(END, usual, |step, _| ("physics", 40 + step))),
        [
            "`env > step > physics` grew from 39.9 ms to 237 ms a call over the run, little by little, \
          which cost 19.3 s for each worker."
        ]
    );
}

/// The true step is from 40 ms to 120 ms, at 6 s, and costs 8 s. A window lasts 125 ms.
#[test]
fn a_step_is_said_with_its_time() {
    assert_eq!(
        said(&lockstep(END, usual, |step, _| ("physics", if step < 100 { 40 } else { 120 }))),
        [
            "`env > step > physics` grew from 40.0 ms to 118 ms a call in one step, about 5.88 s into the \
          run, which cost 7.67 s for each worker."
        ]
    );
}

#[test]
fn a_hiccup_is_said_once_with_those_who_waited_for_it() {
    let inner = |step, worker| ("physics", if (step, worker) == (137, 1) { 2000 } else { 40 });
    assert_eq!(
        said(&lockstep(END, usual, inner)),
        [
            "`env > step > physics` had a hiccup on `env#1`: call 138 took 2.00 s against a median of \
          40.1 ms, 8.23 s into the run (00:00:08 UTC). No other thread or worker stalled in its work. \
          Meanwhile the main thread, `env#0`, `env#2` and `env#3` waited."
        ]
    );
}

#[test]
fn starvation_holds_back_a_short_hiccup_and_not_a_long_one() {
    use crate::data::metrics::Metric;

    let has_hiccup = |stall: u64, ready_percent: u64| {
        let inner = |step, worker| ("physics", if (step, worker) == (137, 1) { stall } else { 40 });
        let mut job = lockstep(END, usual, inner);
        for path in [&["env"][..], &["env", "step", "physics"]] {
            let node = job.find(path).unwrap();
            let (id, total) = (node.id(), node.stats().total);
            job.metrics.add(Metric::CpuMeasured, id, total);
            job.metrics.add(Metric::Ready, id, total / 100 * ready_percent);
        }
        job.findings().iter().any(|finding| finding.kind == "hiccup")
    };
    assert_eq!(
        [has_hiccup(400, 3), has_hiccup(400, 30), has_hiccup(2000, 30)],
        [true, false, true]
    );
}

#[test]
fn workers_that_stall_together_make_one_hiccup() {
    let found =
        said(&lockstep(END, usual, |step, _| ("physics", if step == 50 { 2000 } else { 40 })));
    assert_eq!(found.len(), 1, "{found:#?}");
    assert!(found[0].contains("on `env#0`: call 51"), "{found:#?}");
    assert!(found[0].contains("At the same time, `env#1`, `env#2` and `env#3` stalled too."));
}

#[test]
fn workers_that_wait_for_a_slow_first_step_of_their_parent_have_no_hiccup() {
    assert_healthy(&lockstep(
        END,
        |step| if step == 0 { 2000 } else { 10 },
        |_, _| ("physics", 40),
    ));
}

#[test]
fn a_worker_that_hangs_is_stuck_and_no_straggler() {
    let inner =
        |step, worker| if (step, worker) == (100, 3) { ("lookup", NEVER) } else { ("physics", 40) };
    assert_eq!(
        said(&lockstep(60_000, usual, inner)),
        [
            "`env#3` is stuck in `env > step > lookup`: call 1 has been open for 54.0 s, and the longest of \
          403 calls of `step` took 50.0 ms. Meanwhile the main thread, `env#0`, `env#1` and `env#2` are \
          held up."
        ]
    );
}

#[test]
fn a_worker_that_hangs_in_a_wait_is_blamed_and_not_those_who_wait_for_it() {
    let inner = |step, worker| {
        if (step, worker) == (100, 2) { ("lock_wait", NEVER) } else { ("physics", 40) }
    };
    let found = said(&lockstep(60_000, usual, inner));
    assert_eq!(found.len(), 1, "{found:#?}");
    assert!(found[0].starts_with("`env#2` is stuck in `env > step > lock_wait`"), "{found:#?}");
}

#[test]
fn workers_that_hang_in_one_scope_make_one_finding() {
    let inner = |step, worker| ("physics", if step == 100 && worker > 0 { NEVER } else { 40 });
    let found = said(&lockstep(60_000, usual, inner));
    assert_eq!(found.len(), 1, "{found:#?}");
    assert!(found[0].contains("So are `env#2` and `env#3`."), "{found:#?}");
}

#[test]
fn a_parent_that_hangs_is_blamed_and_not_its_idle_workers() {
    let found = said(&lockstep(
        60_000,
        |step| if step == 100 { NEVER } else { 10 },
        |_, _| ("physics", 40),
    ));
    assert_eq!(found.len(), 1, "{found:#?}");
    assert!(found[0].starts_with("The main thread is stuck in `iteration > policy`"), "{found:#?}");
}

#[test]
fn a_call_that_is_late_by_less_than_a_second_is_not_stuck_yet() {
    let inner = |step, worker| ("physics", if (step, worker) == (100, 3) { NEVER } else { 40 });
    let findings = lockstep(6900, usual, inner).findings();
    assert!(findings.iter().all(|finding| !["stuck", "straggler"].contains(&finding.kind())));
}
