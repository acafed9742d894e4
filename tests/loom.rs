//! Checks the protocols between a node's writer and its reader, in every interleaving and under
//! every reordering that loom knows of. It is the library's own source, on loom's atomics.

use loom::sync::{Arc, atomic};

#[allow(dead_code)]
#[path = "../src/record/thread/counters.rs"]
mod counters;

use atomic::AtomicU64;
use atomic::Ordering::{Acquire, Release, SeqCst};
use counters::{Estimate, ReportedEarly, Stopwatch, bump};

fn model(check: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(check);
}

#[test]
fn a_stopwatch_reads_as_a_state_that_the_writer_was_in() {
    // It runs from 100 to 101 and from 200 to 202, and the reader's clock says 1000.
    let states = [0, 900, 1, 801, 3];
    model(move || {
        let stopwatch = Arc::new(Stopwatch(AtomicU64::new(0)));
        let shared = stopwatch.clone();
        let writer = loom::thread::spawn(move || {
            for (start, end) in [(100, 101), (200, 202)] {
                shared.start(start);
                shared.stop(end);
            }
        });
        let read = || {
            let ticks = stopwatch.read(|| 1000);
            states.iter().position(|&state| state == ticks).expect("a torn reading")
        };
        assert!(read() <= read(), "a reading went back in time");
        writer.join().unwrap();
        assert_eq!(read(), 4);
    });
}

#[test]
fn a_reader_that_stalls_adds_no_time_to_a_call_that_has_ended() {
    model(|| {
        let node = Arc::new((Stopwatch(AtomicU64::new(0)), AtomicU64::new(105)));
        node.0.start(100);
        let shared = node.clone();
        let writer = loom::thread::spawn(move || {
            shared.0.stop(105);
            shared.1.store(9000, SeqCst);
        });
        assert_eq!(node.0.read(|| node.1.load(SeqCst)), 5);
        writer.join().unwrap();
    });
}

#[test]
fn an_estimate_holds_exactly_the_calls_that_have_ended() {
    /// A call's duration if it is timed, and the total after the call.
    const CALLS: [(Option<u64>, u64); 5] =
        [(Some(5), 5), (None, 10), (Some(7), 17), (None, 24), (Some(2), 26)];
    fn run(calls: &[(Option<u64>, u64)], (estimate, count): &(Estimate, AtomicU64)) {
        for &(ticks, _) in calls {
            ticks.inspect(|&ticks| estimate.add_timed(count.load(Acquire), ticks));
            bump(count, 1);
        }
    }
    // All calls at once have too many interleavings, so the reader meets each two in turn.
    for done in 1..CALLS.len() - 1 {
        model(move || {
            let node = Arc::new((Estimate::default(), AtomicU64::new(0)));
            run(&CALLS[..done], &node);
            let shared = node.clone();
            let writer = loom::thread::spawn(move || run(&CALLS[done..done + 2], &shared));
            if let Some(seen) = node.0.read(&node.1) {
                assert!(
                    CALLS[done - 1..done + 2].iter().any(|call| call.1 == seen),
                    "torn: {seen}"
                );
            }
            writer.join().unwrap();
            assert_eq!(node.0.read(&node.1), Some(CALLS[done + 1].1));
        });
    }
}

#[test]
fn each_duration_is_reported_exactly_once() {
    const NONE: u64 = u64::MAX;
    for buckets in [[0, 1, 0], [0, 0, 1], [0, 1, 1]] {
        model(move || {
            // The bucket of the latest call, and the counts of the earlier ones.
            let node = Arc::new((AtomicU64::new(NONE), [AtomicU64::new(0), AtomicU64::new(0)]));
            let shared = node.clone();
            let writer = loom::thread::spawn(move || {
                for bucket in buckets {
                    let previous = shared.0.load(Acquire);
                    shared.0.store(bucket, Release);
                    shared.1.get(previous as usize).inspect(|count| bump(count, 1));
                }
            });
            let truth =
                [0, 1].map(|b| buckets.iter().filter(|&&bucket| bucket == b).count() as u64);
            let (mut seen, mut reported, mut early) = ([0; 2], [0; 2], ReportedEarly::default());
            let mut read = || {
                for bucket in 0..2 {
                    let count = node.1[bucket].load(Acquire);
                    reported[bucket] += early.deduct(bucket as u8, count - seen[bucket]);
                    seen[bucket] = count;
                }
                if let Some(latest) = early.take_latest(|| node.0.load(Acquire).try_into().ok()) {
                    reported[usize::from(latest)] += 1;
                }
                assert!(reported[0] <= truth[0] && reported[1] <= truth[1], "a doubled call");
                reported
            };
            read();
            read();
            writer.join().unwrap();
            assert_eq!(read(), truth);
        });
    }
}

#[cfg(feature = "why")]
#[test]
fn the_longest_call_reaches_the_reader_whole_and_once() {
    let call = |ticks| counters::EndedCall { ticks, end: ticks + 1, number: ticks + 2 };
    model(move || {
        let longest = Arc::new(counters::LongestCall::default());
        let shared = longest.clone();
        let writer = loom::thread::spawn(move || {
            [10, 30, 20].into_iter().for_each(|ticks| shared.offer(ticks, || call(ticks)));
        });
        let mut taken = Vec::from_iter(longest.take());
        writer.join().unwrap();
        taken.extend(longest.take());
        assert!(taken.iter().all(|&taken| taken == call(taken.ticks)), "a torn call: {taken:?}");
        assert_eq!(taken.iter().filter(|call| call.ticks == 30).count(), 1, "{taken:?}");
    });
}
