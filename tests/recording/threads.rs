//! Threads, pools, contexts and captures.

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread::Builder;

use rayon::prelude::*;
use timertree::{capture, context, scope, snapshot};

use crate::alone::alone;
use crate::tree::counts;
use crate::{numbers, on_fake_clock, work};

fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}

#[test]
fn threads_are_grouped_by_name_with_the_time_inside_their_scopes() {
    on_fake_clock(|clock| {
        for (name, nanos) in [("pool-1", 10), ("pool-2", 30), ("io", 5)] {
            let run = move || {
                work(clock, "job", nanos);
                clock.advance(1000);
            };
            Builder::new().name(name.into()).spawn(run).unwrap().join().unwrap();
        }
        let profile = snapshot();
        assert_eq!(counts(&profile), ["io 1", "io/job 1", "pool 2", "pool/job 2"]);
        assert_eq!(numbers(&profile, &["pool"]), (2, 40));
        assert_eq!(profile.root().self_time().as_nanos(), 3045);
        let job = profile.find(&["pool", "job"]).unwrap();
        assert!(job.is_parallel());
        assert_eq!(job.workers().unwrap().slowest(), Some("pool-2"));
    });
}

#[test]
fn counts_are_exact_for_live_pools_and_straight_after_a_thread_scope() {
    alone(|| {
        let pool = pool(4);
        for round in 1..=50 {
            pool.install(|| (0..100).into_par_iter().for_each(|_| drop(scope("pooled"))));
            std::thread::scope(|threads| {
                (0..4).for_each(|_| drop(threads.spawn(|| drop(scope("scoped")))));
            });
            let profile = snapshot();
            assert_eq!(numbers(&profile, &["threads", "pooled"]).0, round * 100);
            assert_eq!(numbers(&profile, &["threads", "scoped"]).0, round * 4);
        }
    });
}

#[test]
fn thousands_of_short_threads_count_exactly_and_keep_only_the_slowest_shares() {
    on_fake_clock(|clock| {
        for i in 1..=3000 {
            std::thread::spawn(move || work(clock, "job", i)).join().unwrap();
        }
        let profile = snapshot();
        assert_eq!(numbers(&profile, &["threads"]), (3000, 3000 * 3001 / 2));
        let workers = profile.find(&["threads", "job"]).unwrap().workers().unwrap();
        assert_eq!(
            (workers.count(), workers.min().as_nanos(), workers.max().as_nanos()),
            (3000, 1, 3000)
        );
        assert_eq!(workers.shares().count(), 64);
        assert!(workers.shares().all(|(_, total)| total.as_nanos() > 3000 - 64));
    });
}

#[test]
fn paths_are_the_same_with_one_thread_or_thirty_two() {
    let render = || {
        let _render = scope("render");
        let rows = context();
        (0..64).into_par_iter().for_each(|_| {
            let _group = rows.enter("rows");
            let _row = scope("row");
            let pixels = context();
            (0..16).into_par_iter().for_each(|_| {
                let _group = pixels.enter("pixels");
                drop(scope("shade"));
                std::thread::yield_now();
            });
        });
    };
    for threads in [1, 2, 32] {
        let ((), profile) = pool(threads).install(|| capture(render));
        let expected = [
            "render 1",
            "render/rows 64",
            "render/rows/row 64",
            "render/rows/row/pixels 1024",
            "render/rows/row/pixels/shade 1024",
        ];
        assert_eq!(counts(&profile), expected);
    }
}

#[test]
fn a_group_is_not_subtracted_from_its_parent_also_on_the_same_thread() {
    on_fake_clock(|clock| {
        let caller = scope("caller");
        let context = context();
        let job = || {
            let _group = context.enter("jobs");
            work(clock, "job", 10);
        };
        job();
        std::thread::scope(|threads| drop(threads.spawn(job)));
        work(clock, "jobs", 1);
        drop(caller);
        let profile = snapshot();
        let mut paths = counts(&profile);
        paths.sort();
        assert_eq!(paths, ["caller 1", "caller/jobs 1", "caller/jobs 2", "caller/jobs/job 2"]);
        assert_eq!(profile.find(&["caller"]).unwrap().self_time().as_nanos(), 20);
    });
}

#[test]
fn a_thread_that_comes_back_to_its_own_group_counts_its_time_once() {
    fn split(context: &timertree::Context, leaf: &(dyn Fn() + Sync), levels: u32) {
        let _group = context.enter("pool");
        let _split = scope("split");
        match levels.checked_sub(1) {
            Some(below) => {
                rayon::join(|| split(context, leaf, below), || split(context, leaf, below));
            }
            None => leaf(),
        }
    }
    on_fake_clock(|clock| {
        let context = context();
        pool(1).install(|| split(&context, &|| work(clock, "leaf", 10), 3));
        let profile = snapshot();
        assert_eq!(numbers(&profile, &["pool"]), (15, 80));
        assert_eq!(numbers(&profile, &["pool", "split"]), (15, 80));
        assert_eq!(numbers(&profile, &["pool", "split", "leaf"]), (8, 80));
    });
}

#[test]
fn a_context_may_have_the_name_of_its_threads() {
    alone(|| {
        let context = context();
        let run = move || {
            for _ in 0..10 {
                (0..10).for_each(|_| drop(context.enter("worker")));
                drop(snapshot());
            }
        };
        Builder::new().name("worker-1".into()).spawn(run).unwrap().join().unwrap();
        assert_eq!(counts(&snapshot()), ["worker 100"]);
    });
}

#[test]
fn a_capture_leaves_out_a_job_from_elsewhere() {
    let elsewhere = context();
    let ((), profile) = capture(|| {
        let _stolen = elsewhere.enter("stolen");
        timertree::add_counter("stolen", 1);
    });
    assert_eq!((profile.root().children().count(), profile.counter("stolen")), (0, None));
}

#[test]
fn a_capture_may_hold_the_start_of_a_recording() {
    crate::alone::alone_with(&[], || {
        let ((), profile) = capture(|| {
            let _recording = timertree::start();
            drop(scope("step"));
        });
        assert_eq!(counts(&profile), ["step 1"]);
    });
}

#[test]
fn captures_at_the_same_time_each_see_only_their_own() {
    let barrier = Barrier::new(8);
    let test = |calls: u64| {
        for _ in 0..10 {
            let ((), profile) = capture(|| {
                barrier.wait();
                let context = context();
                let spawned = move || {
                    let _group = context.enter("helper");
                    timertree::add_counter("jobs", calls);
                };
                (0..calls).for_each(|_| drop(scope("own")));
                std::thread::spawn(spawned).join().unwrap();
                barrier.wait();
            });
            drop(scope("outside"));
            assert_eq!(counts(&profile), ["helper 1".into(), format!("own {calls}")]);
            assert_eq!(profile.counter("jobs"), Some(calls));
            assert!(!profile.find(&["own"]).unwrap().is_parallel());
        }
    };
    std::thread::scope(|threads| (1..=8).for_each(|n| drop(threads.spawn(move || test(n)))));
}

#[test]
fn captures_nest_and_the_whole_sees_them_all() {
    on_fake_clock(|clock| {
        let _around = scope("around");
        let (inner, outer) = capture(|| {
            let _a = scope("a");
            clock.advance(1);
            capture(|| work(clock, "b", 4)).1
        });
        assert_eq!(counts(&inner), ["b 1"]);
        assert_eq!(counts(&outer), ["a 1", "a/b 1"]);
        assert_eq!((numbers(&inner, &[]), numbers(&outer, &[])), ((1, 4), (1, 5)));
        assert_eq!(counts(&snapshot()), ["around 0", "around/a 1", "around/a/b 1"]);
    });
}

#[test]
fn a_context_that_outlives_its_capture_stays_out_of_the_next() {
    let (stale, _) = capture(context);
    let ((), profile) = capture(|| drop(stale.enter("stale")));
    assert_eq!(counts(&profile), [""; 0]);

    let _still_open = stale.enter("stale");
    drop(stale);
    let (ask, asked) = std::sync::mpsc::sync_channel(0);
    let next = std::thread::spawn(move || capture(|| (0..2).for_each(|_| ask.send(()).unwrap())).1);
    asked.recv().unwrap();
    timertree::add_counter("stale", 1);
    asked.recv().unwrap();
    assert_eq!(next.join().unwrap().counter("stale"), None);
}

/// Runs `record` on another thread again and again, while `check` looks at snapshots.
fn during_heavy_recording(
    record: impl Fn() + Sync,
    mut check: impl FnMut(timertree::Profile, u64, u64),
) {
    let (done, stop) = (AtomicU64::new(0), AtomicBool::new(false));
    std::thread::scope(|threads| {
        threads.spawn(|| {
            while !stop.load(SeqCst) {
                record();
                done.fetch_add(1, SeqCst);
            }
        });
        while done.load(SeqCst) == 0 {}
        let checks = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            for _ in 0..5000 {
                let (before, profile) = (done.load(SeqCst), snapshot());
                check(profile, before, done.load(SeqCst) + 1);
            }
        }));
        stop.store(true, SeqCst);
        checks.unwrap();
    });
}

#[test]
fn a_snapshot_during_heavy_recording_never_shrinks_or_doubles() {
    alone(|| {
        let mut last = (0, 0);
        during_heavy_recording(
            || drop(scope("hot")),
            |profile, at_least, at_most| {
                let (count, total) = numbers(&profile, &["threads", "hot"]);
                assert!(
                    (at_least..=at_most).contains(&count) && count >= last.0 && total >= last.1
                );
                assert!(total <= profile.root().total().as_nanos());
                last = (count, total);
            },
        );
    });
}

#[test]
fn a_snapshot_during_heavy_recording_is_never_torn() {
    on_fake_clock(|clock| {
        during_heavy_recording(
            || work(clock, "hot", 10),
            |profile, _, _| {
                let (count, total) = numbers(&profile, &["threads", "hot"]);
                // An open call adds its time so far, which is read a moment after the count.
                assert!(total >= u128::from(count) * 10, "{count} calls in {total} ns");
                assert!(total <= profile.root().total().as_nanos());
            },
        );
        let profile = snapshot();
        let (count, total) = numbers(&profile, &["threads", "hot"]);
        assert_eq!(total, u128::from(count) * 10);
    });
}

#[test]
fn a_context_is_timed_on_a_thread_that_has_no_other_scope() {
    let ((), profile) = capture(|| {
        let context = context();
        let job = move || {
            let _group = context.enter("jobs");
            std::thread::sleep(std::time::Duration::from_millis(2));
        };
        std::thread::spawn(job).join().unwrap();
    });
    let (count, total) = numbers(&profile, &["jobs"]);
    assert!(
        count == 1 && (1_900_000..=profile.root().total().as_nanos()).contains(&total),
        "{total}"
    );
}

#[test]
fn a_call_stays_whole_when_another_thread_starts_a_recording() {
    on_fake_clock(|clock| {
        let record_for = |nanos| {
            let recording = timertree::start();
            clock.advance(nanos);
            recording.finish().unwrap();
        };
        let job = scope("job");
        record_for(100);
        std::thread::scope(|threads| {
            threads.spawn(|| {
                let _job = scope("other job");
                record_for(10);
            });
        });
        clock.advance(1);
        drop(job);
        let profile = snapshot();
        assert_eq!(counts(&profile), ["job 1", "other job 1"]);
        assert_eq!(numbers(&profile, &["job"]), (1, 111));

        // Between calls, the first thread moves to a group of its own.
        work(clock, "later", 5);
        let later =
            crate::tree::nodes(&snapshot()).iter().any(|(path, _)| path.ends_with("/later"));
        assert!(later);
    });
}
