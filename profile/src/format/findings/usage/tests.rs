//! Starvation, blocking and churn planted in profiles with exact times, each beside its control.

use fastrand::Rng;

use super::super::tests::run;
use crate::analysis::figures::Figures;
use crate::analysis::findings::usage::is_starved;
use crate::data::histogram::Histogram;
use crate::data::metadata::key;
use crate::data::metrics::Metric;
use crate::data::stats::Flag;
use crate::data::testing::lifelike;
use crate::data::{NodeId, ROOT};
use crate::{Finding, Profile};

const MS: u64 = 1_000_000;

fn id(profile: &Profile, path: &str) -> NodeId {
    let steps: Vec<_> = path.split('/').filter(|step| !step.is_empty()).collect();
    profile.find(&steps).unwrap().id()
}

/// Gives the paths their ms of CPU time and of time ready. The empty path is the root.
fn measured(mut profile: Profile, rows: &[(&str, u64, u64)]) -> Profile {
    for &(path, cpu, ready) in rows {
        let id = id(&profile, path);
        profile.metrics.add(Metric::CpuMeasured, id, profile.node(id).stats().total);
        profile.metrics.add(Metric::Cpu, id, cpu * MS);
        profile.metrics.add(Metric::Ready, id, ready * MS);
    }
    profile
}

fn on_machine(mut profile: Profile, entries: &[(&str, &str)]) -> Profile {
    profile.metadata = [(key::HOST, "box")].iter().chain(entries).copied().collect();
    profile
}

/// Workers that each compute and are ready for these ms in 100 calls of `solve`, and then end.
fn team(workers: &[(u64, u64)]) -> Profile {
    let worker = |&(cpu, ready): &(u64, u64)| {
        let rows = [("", cpu, ready), ("solve", cpu, ready)];
        measured(run(cpu + ready, &[("solve", cpu + ready, 100)]), &rows)
    };
    Profile::parallel("env", workers.iter().map(worker))
}

fn of_kind(profile: &Profile, kind: &str) -> Vec<Finding> {
    profile.findings().into_iter().filter(|finding| finding.kind == kind).collect()
}

#[track_caller]
fn only(profile: &Profile, kind: &str) -> Finding {
    let [finding] = &of_kind(profile, kind)[..] else { panic!("{:#?}", profile.findings()) };
    finding.clone()
}

#[track_caller]
fn assert_none(profile: &Profile, kind: &str) {
    assert!(of_kind(profile, kind).is_empty(), "{:#?}", profile.findings());
}

#[test]
fn more_busy_threads_than_cores_is_said_first() {
    let crowded = on_machine(team(&[(500, 500); 4]), &[(key::CORES, "2")]);
    let first = &crowded.findings()[0];
    assert_eq!(
        first.to_string(),
        "The job is starved of CPU: the 4 workers of `env` spend 50.0% of their time waiting for a \
         core. It has 4 busy threads for 2 cores. Wall times include that wait, so go by CPU time."
    );
    assert_eq!((first.kind, first.is_warning), ("starved", true));
    assert!(is_starved(&Figures::new(&crowded, false)));
    assert_none(&crowded, "blocked");

    let roomy = on_machine(team(&[(950, 50); 4]), &[(key::CORES, "4")]);
    assert_none(&roomy, "starved");
    assert!(!is_starved(&Figures::new(&roomy, false)));
    assert_none(&team(&[(10, 10); 4]), "starved");
}

#[test]
fn starvation_names_the_quota_or_the_neighbours_and_does_not_guess() {
    let starved = |entries: &[(&str, &str)]| {
        let found = only(&on_machine(team(&[(250, 750); 2]), entries), "starved");
        let cause = found.sentence.split_once("core. ").unwrap().1.split_once("Wall").unwrap().0;
        (cause.to_owned(), found.is_warning)
    };
    let quota = starved(&[(key::CORES, "8"), (key::CPU_QUOTA, "0.50")]);
    assert_eq!(quota, ("The quota of its cgroup holds it to 50.0% of a core. ".into(), true));
    let others =
        "It gets 0.5 of 8 cores; other programs, or threads without timers, compete with it. ";
    let unused_quota = [(key::CORES, "8"), (key::CPU_QUOTA, "4.00"), (key::CPU_THROTTLED, "0")];
    assert_eq!(starved(&unused_quota), (others.into(), false));
    let both = "It has 2 busy threads for 1 core, and other programs may take a part. ";
    assert_eq!(starved(&[(key::CORES, "1")]).0, both);
    // Threads that hardly compute do not crowd each other out, however many there are.
    let sleepy = on_machine(team(&[(10, 990); 4]), &[(key::CORES, "2")]);
    assert!(!only(&sleepy, "starved").is_warning);
    for cores in ["", "0", "NaN", "-3"] {
        assert_eq!(starved(&[(key::CORES, cores)]).0, "", "{cores}");
    }
}

#[test]
fn a_worker_that_only_lacks_a_core_is_no_straggler() {
    let unlucky = team(&[(500, 0), (500, 0), (500, 0), (500, 1000)]);
    assert_none(&unlucky, "straggler");
    only(&unlucky, "starved");
    // This one computes three times as much, on a machine that holds all four back alike.
    let slow = team(&[(100, 300), (100, 300), (100, 300), (300, 900)]);
    assert_eq!(only(&slow, "straggler").worker.as_deref(), Some("env#3"));
    assert_eq!(slow.findings()[0].kind, "starved");
}

#[test]
fn a_tail_of_lost_time_slices_is_held_back() {
    let tailed = |cpu, ready| {
        let mut profile = run(1000, &[("step", 980, 5020)]);
        let mut calls = Histogram::default();
        calls.record(MS / 10, 4900);
        calls.record(4 * MS, 120);
        profile.stats_mut(1).durations = calls;
        measured(profile, &[("", cpu, ready), ("step", cpu, ready)])
    };
    assert_none(&tailed(510, 470), "long_tail");
    only(&tailed(510, 470), "starved");
    only(&tailed(980, 0), "long_tail");
    only(&tailed(830, 150), "long_tail");
}

fn loading(load: &str, cpu: u64, ready: u64) -> Profile {
    let path = format!("step/{load}");
    let rows = [("step", 1000, 10), (&*path, 600, 10), ("step/solve", 400, 10)];
    let whole = 400 + cpu;
    let cpu =
        [("", whole, ready), ("step", whole, ready), (&path, cpu, ready), ("step/solve", 400, 0)];
    measured(run(1000, &rows), &cpu)
}

#[test]
fn the_innermost_blocked_scope_is_named_unless_it_computes_or_is_a_wait() {
    let found = only(&loading("load", 60, 0), "blocked");
    assert_eq!(
        found.to_string(),
        "Blocked off the CPU, in I/O, a lock or a sleep, on the main thread: `load` for 90.0% of its \
         time (540 ms). Faster code would not help; if it waits for other threads, mark that with `wait`."
    );
    assert_eq!((found.path.unwrap().join("/"), found.is_warning), ("step/load".into(), false));
    assert_none(&loading("load", 500, 0), "blocked");
    assert_none(&loading("load", 60, 500), "blocked");
    assert_none(&loading("load_wait", 60, 0), "blocked");

    let mut unsure = loading("load", 60, 0);
    unsure.metrics.add(Metric::CpuUncertain, id(&unsure, "step/load"), 300 * MS);
    assert_none(&unsure, "blocked");
}

#[test]
fn waits_of_any_kind_excuse_the_scopes_around_and_within_them() {
    let asleep = |rows: &[(&str, u64, u64)], known: &[&str]| {
        measured(run(1000, rows), &Vec::from_iter(known.iter().map(|&path| (path, 50, 0))))
    };
    let short_waits = [("step", 1000, 10), ("step/lock_wait", 950, 100_000)];
    assert_none(&asleep(&short_waits, &["step"]), "blocked");
    let within = [("next_wait", 1000, 10), ("next_wait/recv", 1000, 10)];
    assert_none(&asleep(&within, &["next_wait", "next_wait/recv"]), "blocked");

    let mut executor = asleep(&[("serve", 1000, 1), ("serve/task", 10, 1000)], &["serve"]);
    only(&executor, "blocked");
    executor.stats_mut(2).mark(Flag::Future, true);
    assert_none(&executor, "blocked");

    let mut joining = asleep(&[("render", 1000, 1)], &["render"]);
    let group = crate::data::stats::Stats { total: 1900 * MS, count: 2, ..Default::default() };
    joining.push(1, "rows", Some(crate::data::stats::GroupKind::Context), group);
    assert_none(&joining, "blocked");
}

#[test]
fn blocking_inside_a_poll_is_a_warning() {
    let mut profile = loading("load", 60, 0);
    profile.stats_mut(id(&profile, "step")).mark(Flag::Future, true);
    let found = only(&profile, "blocked");
    assert!(found.is_warning && found.sentence.contains("`load` does so inside a future's poll"));
}

/// `parse` allocates, and its caller does not. Both compute for 500 ms.
fn allocating(allocations: u64, bytes: u64) -> Profile {
    let mut profile = run(1000, &[("step", 1000, 100), ("step/parse", 500, 1000)]);
    for id in [ROOT, 1, 2] {
        profile.metrics.add(Metric::Allocations, id, allocations);
        profile.metrics.add(Metric::AllocatedBytes, id, bytes);
    }
    profile
}

#[test]
fn the_scope_that_allocates_heavily_is_named() {
    assert_eq!(
        only(&allocating(10_000_000, 320_000_000), "allocation").to_string(),
        "`parse` allocates heavily, on the main thread: 10.0M allocations of 320 MB in all, which is \
         10000 a call and one for each 50 ns that it computes."
    );
    assert!(
        only(&allocating(1000, 4_000_000_000), "allocation")
            .sentence
            .ends_with("which is 4.00 MB a call and 8.00 GB for each second that it computes.")
    );
    assert_none(&allocating(500_000, 16_000_000), "allocation");
    assert_none(&allocating(3, 4_000_000_000), "allocation");
}

#[test]
fn a_busy_machine_does_not_hide_heavy_allocation() {
    let rows = [("", 50, 9000), ("parse", 50, 9000)];
    let mut profile = measured(run(10_000, &[("parse", 9050, 10)]), &rows);
    [ROOT, 1].into_iter().for_each(|id| profile.metrics.add(Metric::Allocations, id, 1_000_000));
    only(&profile, "allocation");
}

/// Gives most nodes numbers that need not fit together, as those of a damaged file would not.
fn with_usage(mut profile: Profile, rng: &mut Rng) -> Profile {
    let nodes = profile.nodes().len() as NodeId;
    for id in 0..nodes {
        let total = profile.node(id).stats().total;
        profile.metrics.add(Metric::CpuMeasured, id, if rng.u8(..4) > 0 { total } else { 0 });
        for metric in [Metric::Cpu, Metric::Ready, Metric::Allocations, Metric::AllocatedBytes] {
            let most = if rng.u8(..50) == 0 { u64::MAX } else { total };
            profile.metrics.add(metric, id, rng.u64(..=most) >> rng.u32(..6));
        }
    }
    profile
}

#[test]
fn any_usage_gives_few_findings_and_starvation_first() {
    let mut rng = Rng::with_seed(14);
    for _ in 0..300 {
        let profile = with_usage(lifelike(&mut rng, 2), &mut rng);
        let kinds: Vec<_> = profile.findings().iter().map(|finding| finding.kind).collect();
        let count = |kind| kinds.iter().filter(|&&each| each == kind).count();
        assert!(count("blocked") <= 2 && count("allocation") <= 2, "{kinds:?}");
        let is_first = kinds.first() == Some(&"starved");
        assert_eq!(count("starved"), usize::from(is_first));
        assert_eq!(is_starved(&Figures::new(&profile, false)), is_first);
    }
}
