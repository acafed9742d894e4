//! Findings on what the recorder and ML-Agents really write. Exact cases are unit tests.

use std::sync::{Barrier, Mutex};
use std::thread;
use std::time::Duration;

use timertree::{Profile, TimedLock, capture, context, scope, wait};

use crate::checkout;

fn warnings(profile: &Profile) -> Vec<String> {
    let findings = profile.findings();
    findings.iter().filter(|finding| finding.is_warning()).map(ToString::to_string).collect()
}

#[track_caller]
fn assert_warns(profile: &Profile, parts: &[&str]) {
    let found = warnings(profile);
    assert!(found.iter().any(|text| parts.iter().all(|part| text.contains(part))), "{found:#?}");
}

/// Runs `work` on the threads `pool-0` and up, and joins them.
fn pool(threads: u64, work: impl Fn(u64) + Sync) -> Profile {
    let run = || {
        let (context, work) = (&context(), &work);
        let _join = wait("join");
        thread::scope(|spawner| {
            for at in 0..threads {
                let body = move || {
                    let _group = context.enter("pool");
                    work(at);
                };
                thread::Builder::new()
                    .name(format!("pool-{at}"))
                    .spawn_scoped(spawner, body)
                    .unwrap();
            }
        });
    };
    capture(run).1
}

fn take_millis(name: &'static str, millis: u64) {
    let _scope = scope(name);
    thread::sleep(Duration::from_millis(millis));
}

#[test]
fn a_slow_thread_is_named_with_its_function() {
    let turn = Barrier::new(4);
    let profile = pool(4, |at| {
        for _ in 0..10 {
            let _step = scope("step");
            take_millis("solve", if at == 2 { 50 } else { 5 });
            let _wait = wait("barrier");
            turn.wait();
        }
    });
    assert_warns(&profile, &["pool-2` is a straggler", "in `solve`"]);
}

#[test]
fn a_contended_lock_is_named() {
    let device = Mutex::new(());
    let profile = pool(4, |_| {
        for _ in 0..5 {
            let _held = device.lock_timed("device").unwrap();
            take_millis("execute", 10);
        }
    });
    assert_warns(&profile, &["the 4 workers of `pool`", "waiting in `device`"]);
}

#[test]
fn empty_scopes_are_all_overhead_by_the_measured_cost() {
    let ((), profile) = capture(|| (0..1_000_000).for_each(|_| drop(scope("empty"))));
    assert_warns(&profile, &["Timing itself costs", "`TIMERTREE_MUTE=empty`"]);
}

#[test]
fn an_even_pool_and_a_tiny_program_raise_no_alarm() {
    let even = pool(4, |_| (0..3).for_each(|_| take_millis("task", 100)));
    let ((), tiny) = capture(|| (0..10).for_each(|_| drop(scope("hello"))));
    assert_eq!([warnings(&even), warnings(&tiny)].concat(), [""; 0]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_sleeping_scope_is_blocked_and_a_crowd_of_computing_threads_is_starved() {
    let text_of = |profile: &Profile, kind| {
        let mut findings = profile.findings().into_iter();
        findings.find(|finding| finding.kind() == kind).map(|finding| finding.to_string())
    };
    let ((), asleep) = capture(|| take_millis("load", 200));
    assert!(text_of(&asleep, "blocked").is_some_and(|text| text.contains("`load`")), "{asleep}");

    let threads = 4 * thread::available_parallelism().unwrap().get();
    let end = std::time::Instant::now() + Duration::from_millis(300);
    let crowd = pool(threads as u64, |_| {
        let _spin = scope("spin");
        while std::time::Instant::now() < end {}
    });
    assert_eq!(crowd.findings()[0].kind(), "starved", "{crowd}");
    assert_eq!([text_of(&crowd, "blocked"), text_of(&crowd, "straggler")], [None, None]);
}

#[test]
#[ignore = "needs real files from ML-Agents in ../shared"]
fn real_ml_agents_files_warn_only_of_idle_workers_and_never_count_them() {
    let mut warned = Vec::new();
    for entry in checkout("../shared/ml-agents").read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "json") {
            continue;
        }
        let profile = Profile::load(&path).unwrap();
        let findings = profile.findings();
        assert_eq!(findings.is_empty(), profile.root().children().len() == 0);
        for finding in findings {
            println!("{}: {finding}", path.file_name().unwrap().display());
            assert!(!finding.to_string().contains("workers of"), "{finding}");
            if finding.is_warning() {
                assert!(finding.to_string().starts_with("Workers sit idle: `worker_root`"));
                warned.push(path.file_stem().unwrap().to_string_lossy().into_owned());
            }
        }
    }
    warned.sort();
    let threaded = ["py-0.30-threaded-2-envs", "py-0.30-threaded-children-exceed"];
    assert_eq!(warned, [&["py-0.27-sac"][..], &threaded].concat());
}
