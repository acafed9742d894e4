//! Recursion, directly and through other functions.

use std::collections::BTreeMap;
use std::pin::pin;
use std::task::{Context, Waker};

use timertree::__private::FakeClock;
use timertree::{Profile, capture, scope, snapshot, take, timed};

use crate::tree::{counts, nodes};
use crate::{numbers, on_fake_clock, work};

/// Runs `f` on a new thread with a large stack, and returns what it recorded.
fn on_new_thread(f: impl FnOnce() + Send) -> Profile {
    std::thread::scope(|threads| {
        let thread = std::thread::Builder::new().stack_size(256 << 20);
        thread.spawn_scoped(threads, || capture(f).1).unwrap().join().unwrap()
    })
}

/// The calls and the self time of each name, over all of its nodes.
fn by_name(profile: &Profile) -> BTreeMap<String, (u64, u64)> {
    let mut all = BTreeMap::<String, (u64, u64)>::new();
    for (_, node) in nodes(profile) {
        let (calls, self_time) = all.entry(node.name().into()).or_default();
        *calls += node.count();
        *self_time += node.self_time().as_nanos() as u64;
    }
    all
}

/// Makes the thread's first 128 repeats, after which recursion folds.
fn use_up_repeats() {
    let mut open: Vec<_> = (0..130).map(|level| scope(["tick", "tock"][level % 2])).collect();
    while open.pop().is_some() {}
}

#[test]
fn direct_recursion_is_one_node_whose_time_counts_once() {
    #[timed(name = "descend")]
    fn descend(clock: FakeClock, levels: u32) {
        clock.advance(1);
        if levels > 1 {
            descend(clock, levels - 1);
        }
    }
    on_fake_clock(|clock| {
        let profile = on_new_thread(|| descend(clock, 100_000));
        assert_eq!(counts(&profile), ["descend 100000"]);
        let node = profile.find(&["descend"]).unwrap();
        assert_eq!(
            (node.total().as_nanos(), node.quantile(0.0).unwrap().as_nanos()),
            (100_000, 100_000)
        );
    });
}

#[timed(name = "expr")]
fn expr(clock: FakeClock, levels: u64) {
    clock.advance(1);
    term(clock, levels);
}

#[timed(name = "term")]
fn term(clock: FakeClock, levels: u64) {
    clock.advance(2);
    if levels > 1 { expr(clock, levels - 1) } else { work(clock, "leaf", 5000) }
}

#[test]
fn shallow_recursion_keeps_a_node_for_each_level() {
    let ((), profile) = capture(|| {
        let _scopes = [scope("a"), scope("b"), scope("a")].into_iter().rev().collect::<Vec<_>>();
    });
    assert_eq!(counts(&profile), ["a 1", "a/b 1", "a/b/a 1"]);
}

#[test]
fn the_tree_of_deep_recursion_has_one_size_and_keeps_the_work_at_the_bottom() {
    on_fake_clock(|clock| {
        for levels in [90, 900, 90_000] {
            let profile = on_new_thread(|| expr(clock, levels));
            assert_eq!(nodes(&profile).len(), 2 + 128 + 1);
            let expected =
                [("expr", (levels, levels)), ("leaf", (1, 5000)), ("term", (levels, 2 * levels))];
            assert_eq!(by_name(&profile), expected.map(|(name, sums)| (name.into(), sums)).into());
            assert_eq!(numbers(&profile, &["expr"]), (1, u128::from(3 * levels + 5000)));
        }
    });
}

#[test]
fn a_folded_node_has_percentiles_of_its_outermost_calls() {
    on_fake_clock(|clock| {
        use_up_repeats();
        let ((), profile) = capture(|| expr(clock, 10));
        assert_eq!(counts(&profile), ["expr 10", "expr/term 10", "expr/term/leaf 1"]);
        let term = profile.find(&["expr", "term"]).unwrap();
        assert_eq!(term.total().as_nanos(), 5020);
        assert_eq!([0.0, 1.0].map(|q| term.quantile(q).unwrap().as_nanos()), [5029; 2]);
    });
}

/// Random calls of a few functions, beside a model that only adds up each function's numbers.
#[test]
fn calls_and_self_times_are_exact_in_any_program() {
    const NAMES: [&str; 7] = ["a", "b", "c", "d", "e", "f", "g"];
    let run = |clock: FakeClock, seed: u64| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (functions, deepest) = (rng.usize(2..=NAMES.len()), [5, 40, 600][rng.usize(..3)]);
        let mut model = BTreeMap::<String, (u64, u64)>::new();
        let mut outside = 0;
        let profile = on_new_thread(|| {
            let mut open = Vec::new();
            for _ in 0..6000 {
                if rng.usize(..deepest * 2) >= open.len() + deepest / 2 {
                    let name = NAMES[rng.usize(..functions)];
                    model.entry(name.into()).or_default().0 += 1;
                    open.push((
                        name,
                        if seed.is_multiple_of(2) { scope(name) } else { scope(name.to_owned()) },
                    ));
                } else {
                    open.pop();
                }
                let nanos = rng.u64(..100);
                clock.advance(nanos);
                *open.last().map_or(&mut outside, |top| &mut model.get_mut(top.0).unwrap().1) +=
                    nanos;
                if rng.u8(..) == 0 {
                    drop(snapshot());
                }
            }
            while open.pop().is_some() {}
        });
        assert_eq!(by_name(&profile), model, "seed {seed}");
        let inside: u64 = model.values().map(|sums| sums.1).sum();
        assert_eq!(profile.root().self_time().as_nanos(), outside.into());
        assert_eq!(profile.root().total().as_nanos(), (inside + outside).into());
        assert!(nodes(&profile).iter().all(|(_, node)| !node.is_running()));
    };
    on_fake_clock(|clock| (0..16).for_each(|seed| run(clock, seed)));
}

#[test]
fn takes_in_the_middle_of_folded_recursion_each_have_their_own_time() {
    on_fake_clock(|clock| {
        use_up_repeats();
        drop(take());
        let mut open = Vec::new();
        for (name, nanos) in [("a", 1), ("b", 10), ("a", 100), ("b", 1000), ("a", 10_000)] {
            open.push(scope(name));
            clock.advance(nanos);
            let profile = take();
            assert_eq!(by_name(&profile)[name], (0, nanos));
            assert_eq!(numbers(&profile, &["a"]), (0, nanos.into()));
            assert!(nodes(&profile).iter().all(|(_, node)| node.is_running()));
        }
        while open.pop().is_some() {}
        assert_eq!(counts(&take()), ["a 3", "a/b 2"]);
    });
}

#[test]
fn futures_and_sampled_scopes_fold_with_exact_counts() {
    #[timed(name = "ping")]
    async fn ping(clock: FakeClock, levels: u32) {
        clock.advance(1);
        tokio::task::yield_now().await;
        pong(clock, levels).await;
    }
    #[timed(name = "pong")]
    async fn pong(clock: FakeClock, levels: u32) {
        clock.advance(10);
        if levels > 1 {
            Box::pin(ping(clock, levels - 1)).await;
        }
    }
    #[timed(name = "sampled", sample = 8)]
    fn sampled(levels: u32) {
        let _between = scope("between");
        if levels > 1 {
            sampled(levels - 1);
        }
    }
    on_fake_clock(|clock| {
        use_up_repeats();
        let ((), profile) = capture(|| {
            let mut future = pin!(ping(clock, 20));
            while future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {}
            (0..1000).for_each(|_| sampled(3));
        });
        let expected = ["ping 20", "ping/pong 20", "sampled 3000", "sampled/between 3000"];
        assert_eq!(counts(&profile), expected);
        assert_eq!((by_name(&profile)["ping"].1, by_name(&profile)["pong"].1), (20, 200));
        assert_eq!(profile.find(&["ping"]).unwrap().elapsed().unwrap().as_nanos(), 220);
        assert!(nodes(&snapshot()).iter().all(|(_, node)| !node.is_running()));
    });
}

#[test]
fn guards_that_are_forgotten_without_end_overflow_and_still_count() {
    on_fake_clock(|_| {
        let outer = scope("outer");
        (0..1_100_000).for_each(|call| std::mem::forget(scope(["a", "b"][call % 2])));
        drop(outer);
        let profile = snapshot();
        let sums = by_name(&profile);
        assert_eq!(sums["a"].0 + sums["b"].0 + sums["(overflow)"].0, 1_100_000);
        assert_eq!(sums["(overflow)"].0, 1_100_000 - ((1 << 20) - 3));
        let mut open = vec![scope("outer")];
        for level in 0..500 {
            open.push(scope(["a", "b"][level % 2]));
            drop(scope("later"));
        }
        while open.pop().is_some() {}
        assert_eq!(by_name(&snapshot())["later"].0, 500);
        assert!(nodes(&profile).iter().all(|(_, node)| !node.is_running()));
    });
}
