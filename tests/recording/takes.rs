//! Successive takes.

use timertree::__private::FakeClock;
use timertree::{Profile, capture, merge, scope, snapshot, take};

use crate::tree::nodes;
use crate::{numbers, on_fake_clock, work};

#[test]
fn extremes_and_percentiles_cover_the_interval() {
    on_fake_clock(|clock| {
        let extremes = |profile: Profile| {
            let step = profile.find(&["step"]).unwrap();
            [0.0, 1.0].map(|q| step.quantile(q).unwrap().as_nanos())
        };
        [1, 50_000_001].into_iter().for_each(|nanos| work(clock, "step", nanos));
        assert_eq!(extremes(take()), [1, 50_000_001]);
        [1003, 1777, 1500].into_iter().for_each(|nanos| work(clock, "step", nanos));
        assert_eq!(extremes(take()), [1003, 1777]);
        assert_eq!(extremes(snapshot()), [1, 50_000_001]);
        assert_eq!(numbers(&snapshot(), &["step"]).0, 5);
    });
}

/// All that is known of each node whose path begins with `prefix`, less that prefix.
fn summary(profile: &Profile, prefix: &str) -> Vec<String> {
    let line = |(path, node): (String, timertree::Node<'_>)| {
        let quantiles = [0.0, 0.5, 0.9, 1.0].map(|q| node.quantile(q));
        let numbers = (node.count(), node.total(), node.is_running(), quantiles);
        Some(format!("{} {numbers:?}", path.strip_prefix(prefix)?))
    };
    nodes(profile).into_iter().filter_map(line).collect()
}

#[test]
fn successive_takes_add_up_to_the_whole_in_any_order() {
    on_fake_clock(|clock| {
        for seed in 0..30 {
            timertree::reset();
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut open, mut takes) = (Vec::new(), Vec::new());
            for _ in 0..600 {
                match rng.u8(..20) {
                    0 => takes.push(take()),
                    1 => drop(snapshot()),
                    2 => std::thread::spawn(move || work(clock, "job", 77)).join().unwrap(),
                    3..10 if open.len() < 4 => open.push(scope(["a", "b"][rng.usize(..2)])),
                    _ => drop(open.pop()),
                }
                clock.advance(rng.u64(..) >> rng.u32(40..64));
            }
            takes.push(take());
            let whole = snapshot();
            while open.pop().is_some() {}

            rng.shuffle(&mut takes);
            let group = format!("worker {seed}");
            capture(|| takes.iter().for_each(|take| merge(&group, take)));
            let merged = snapshot();
            assert_eq!(summary(&merged, &format!("{group}/")), summary(&whole, ""), "seed {seed}");
            assert_eq!(numbers(&merged, &[&group]), (1, whole.root().total().as_nanos()));
        }
    });
}

/// Runs seeded steps, most with one short call of each scope, and returns what `take` gives after each.
fn steps(clock: FakeClock, take: fn() -> Profile) -> Vec<Vec<String>> {
    let mut rng = fastrand::Rng::with_seed(1);
    let step = |_| {
        let mut open = Some(scope("step"));
        for name in ["act", "learn"] {
            for _ in 0..[0, 1, 1, 1, 1, 2, 300][rng.usize(..7)] {
                work(clock, name, [3, 100, 107, rng.u64(..4000), 60_000][rng.usize(..5)]);
            }
        }
        if rng.u8(..8) == 0 {
            work(clock, "step", 50);
        }
        drop(timertree::wait("idle"));
        open.take_if(|_| rng.u8(..8) > 0);
        let profile = take();
        let tags = |(path, node): (String, timertree::Node<'_>)| {
            format!("{path} {:?}", (node.is_wait(), node.workers().map(|workers| workers.count())))
        };
        [summary(&profile, ""), nodes(&profile).into_iter().map(tags).collect()].concat()
    };
    timertree::reset();
    let mut all: Vec<_> = (0..600).map(step).collect();
    all.push(summary(&snapshot(), ""));
    all
}

#[test]
fn a_take_after_each_step_is_the_same_from_the_timed_thread_and_from_another() {
    on_fake_clock(|clock| {
        let from_another = || std::thread::spawn(take).join().unwrap();
        assert_eq!(steps(clock, take), steps(clock, from_another));
        let in_group =
            |take: fn() -> Profile| std::thread::spawn(move || steps(clock, take)).join().unwrap();
        assert_eq!(in_group(take), in_group(from_another));
    });
}
