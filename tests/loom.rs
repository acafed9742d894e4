//! Checks the protocol between a node's writer and its reader, in every interleaving and under
//! every reordering that loom knows of. It is the library's own source, on loom's atomics.

use loom::sync::{Arc, atomic};

#[allow(dead_code)]
#[path = "../src/record/thread/tally.rs"]
mod tally;

use atomic::{AtomicU64, Ordering::Acquire};
use tally::{Advance, NO_SAMPLE, Tally, UNTIMED, View, bump};

/// Each call's start and duration.
const CALLS: [(u64, u64); 2] = [(100, 1), (200, 2)];

const fn view(closes: u64, total: u64, open_since: Option<u64>) -> View {
    View { closes, total, open_since }
}

fn model(check: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(check);
}

#[test]
fn a_view_is_always_a_state_that_the_writer_was_in() {
    let states = [
        view(0, 0, None),
        view(0, 0, Some(100)),
        view(1, 1, None),
        view(1, 1, Some(200)),
        view(2, 3, None),
    ];
    model(move || {
        let tally = Arc::new(Tally::new());
        let shared = tally.clone();
        let writer = loom::thread::spawn(move || {
            for (start, duration) in CALLS {
                shared.close(shared.open(|| start), duration);
            }
        });
        let position = |view| states.iter().position(|&state| state == view).expect("a torn view");
        let (first, second) = (position(tally.view()), position(tally.view()));
        assert!(first <= second, "a view went back in time");
        writer.join().unwrap();
        assert_eq!(tally.view(), states[4]);
    });
}

#[test]
fn a_view_holds_no_untimed_call_before_it_has_ended() {
    fn close_timed(tally: &Tally, duration: u64, untimed: u64) {
        tally.set_last(duration);
        tally.close_for(tally.token(), untimed);
    }
    /// What the writer does, and the view after it.
    type Step = (fn(&Tally), View);
    const STEPS: [Step; 7] = [
        (|tally| _ = tally.open(|| 100), view(0, 0, Some(100))),
        (|tally| close_timed(tally, 5, 1), view(1, 5, None)),
        (|tally| assert!(tally.open_untimed().is_some()), view(1, 5, Some(UNTIMED))),
        (|tally| tally.close_untimed(tally.token()), view(2, 10, None)),
        (|tally| _ = tally.open(|| 200), view(2, 10, Some(200))),
        (|tally| close_timed(tally, 7, 3), view(3, 17, None)),
        (|tally| assert!(tally.open_untimed().is_some()), view(3, 17, Some(UNTIMED))),
    ];
    // All steps at once have too many interleavings, so the reader meets each two in turn.
    for done in 1..STEPS.len() - 1 {
        model(move || {
            let run = |steps: &[Step], tally: &Tally| steps.iter().for_each(|step| step.0(tally));
            let tally = Arc::new(Tally::new());
            run(&STEPS[..done], &tally);
            let shared = tally.clone();
            let writer = loom::thread::spawn(move || run(&STEPS[done..done + 2], &shared));
            let seen = tally.view();
            assert!(STEPS[done - 1..done + 2].iter().any(|step| step.1 == seen), "torn: {seen:?}");
            writer.join().unwrap();
            assert_eq!(tally.view(), STEPS[done + 1].1);
        });
    }
}

#[test]
fn nested_calls_do_not_disturb_a_view() {
    model(|| {
        let tally = Arc::new(Tally::new());
        let token = tally.open(|| 100);
        let shared = tally.clone();
        let writer = loom::thread::spawn(move || {
            shared.set_has_nested(true);
            shared.set_has_nested(false);
            shared.close(token, 7);
        });
        let View { closes, total, open_since } = tally.view();
        assert!(matches!((closes, total, open_since), (0, 0, Some(100)) | (1, 7, None)));
        writer.join().unwrap();
    });
}

#[test]
fn each_sample_is_reported_exactly_once() {
    // Each sample is its own bucket.
    for samples in [[0, 1, 0], [0, 0, 1], [0, 1, 1]] {
        model(move || {
            let node = Arc::new((Tally::new(), [AtomicU64::new(0), AtomicU64::new(0)]));
            let shared = node.clone();
            let writer = loom::thread::spawn(move || {
                for sample in samples {
                    let previous = shared.0.last();
                    shared.0.set_last(sample);
                    if previous != NO_SAMPLE {
                        bump(&shared.1[previous as usize], 1);
                    }
                }
            });
            let truth =
                [0, 1].map(|b| samples.iter().filter(|&&sample| sample == b).count() as u64);
            let (mut seen, mut reported, mut advance) = ([0; 2], [0; 2], Advance::default());
            let mut read = || {
                for bucket in 0..2 {
                    let count = node.1[bucket].load(Acquire);
                    reported[bucket] += advance.settle(bucket as u16, count - seen[bucket]);
                    seen[bucket] = count;
                }
                if let Some(last) = advance.take_last(&node.0, |sample| sample as u16) {
                    reported[last as usize] += 1;
                }
                assert!(reported[0] <= truth[0] && reported[1] <= truth[1], "a doubled sample");
                reported
            };
            read();
            read();
            writer.join().unwrap();
            assert_eq!(read(), truth);
        });
    }
}
