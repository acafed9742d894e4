//! Profiles for unit tests.

use fastrand::Rng;

use super::combine::Combiner;
use super::incidents::Incident;
use super::metrics::Metric;
use super::stats::{Flag, GroupKind, Stats};
use super::{Gauge, Origin, Profile, ROOT};

/// A profile of `total` nanoseconds from rows of path (`a/b`), total and count; parents first.
/// All calls of a node are equally long.
pub fn tree(total: u64, rows: &[(&str, u64, u64)]) -> Profile {
    let mut profile = Profile::default();
    profile.stats_mut(ROOT).total = total;
    for &(path, total, count) in rows {
        let mut steps: Vec<&str> = path.split('/').collect();
        let name = steps.pop().unwrap();
        let parent = profile.find(&steps).unwrap().id();
        let mut stats = Stats { total, count, ..Stats::default() };
        if let Some(each) = total.checked_div(count) {
            stats.durations.record(each, count);
        }
        profile.push(parent, name, None, stats);
    }
    profile
}

/// How many of [`NAMES`], from the first on, some format takes for syntax.
pub const SYNTAX_NAMES: usize = 13;

/// Names that have broken one format or another.
pub const NAMES: [&str; 17] = [
    "f<[u8; 4]>",
    "worker 3",
    "two\nlines",
    "# comment",
    "\u{1b}[31mred",
    "</script><img onerror=x>",
    "=1+1",
    "naïve \"名前\"",
    "hidden_[k]",
    "--",
    "parse",
    "parse2",
    "a (1 ns, 2%)",
    "step",
    "sim::Env::step",
    "ranks",
    "",
];

/// A random profile that uses every field, with groups nested up to `levels` deep.
pub fn random(rng: &mut Rng, levels: u32) -> Profile {
    let mut profile = if levels == 0 {
        Profile::default()
    } else {
        let mut combiner = Combiner::parallel("ranks");
        for _ in 0..rng.usize(1..4) {
            let below = rng.u32(..levels);
            combiner.add(&random(rng, below));
        }
        combiner.finish()
    };
    profile.stats_mut(ROOT).total = rng.u64(..1 << 40);
    let mut own = vec![ROOT];
    for _ in 0..rng.usize(..12) {
        let (parent, name) = (own[rng.usize(..own.len())], NAMES[rng.usize(..NAMES.len())]);
        let group = (rng.u8(..8) == 0 && name == "step").then_some(GroupKind::Unknown);
        let is_twin = |node: super::Node<'_>| {
            node.name() == name && node.group().is_some() == group.is_some()
        };
        if !profile.node(parent).children().any(is_twin) {
            let stats = random_stats(rng);
            let elapsed =
                if stats.has(Flag::Future) { stats.total + rng.u64(..1 << 30) } else { 0 };
            let id = profile.push(parent, name, group, stats);
            profile.metrics.add(Metric::Elapsed, id, elapsed);
            own.push(id);
        }
    }
    for _ in 0..rng.usize(..3) {
        let value = [rng.f64() * 1e3 - 500.0, f64::INFINITY, f64::NEG_INFINITY][rng.usize(..3)];
        let (count, stamp) = (rng.u64(1..100), rng.u64(..1 << 61));
        let gauge = Gauge { value, min: value - 1.0, max: value + 1.0, count, stamp };
        profile.gauges.insert(NAMES[rng.usize(..NAMES.len())].into(), gauge);
        profile.counters.insert(NAMES[rng.usize(..NAMES.len())].into(), rng.u64(..1 << 58));
        profile.incidents.note(Incident::ALL[rng.usize(..Incident::ALL.len())], rng.u64(..9));
    }
    profile.metadata =
        (0..rng.usize(..3)).map(|i| (NAMES[i * 4], NAMES[rng.usize(..NAMES.len())])).collect();
    profile.origin =
        Origin { process: rng.u64(1..), serial: rng.u64(..3), reports_to: rng.u64(..2) };
    #[cfg(feature = "why")]
    if levels == 0 {
        profile.history = super::history::testing::random(&mut rng.fork(), own.len());
    }
    profile
}

fn random_stats(rng: &mut Rng) -> Stats {
    let mut stats = Stats { nested: rng.u64(..2), running: rng.u32(..4) / 3, ..Stats::default() };
    stats.mark(Flag::Wait, rng.bool());
    stats.mark(Flag::Future, rng.bool());
    stats.mark(Flag::Sampled, rng.u8(..) < 32);
    stats.mark(Flag::Muted, rng.u8(..) < 32);
    stats.mark(Flag::HoldsRecording, stats.running > 0 && stats.has(Flag::Wait));
    stats.count = stats.nested;
    for _ in 0..rng.usize(..5) {
        let (nanos, calls) = (rng.u64(..) >> rng.u32(26..64), rng.u64(1..50));
        stats.durations.record(nanos, calls);
        stats.total += nanos * calls;
        stats.count += calls;
    }
    stats
}

/// A random profile as a run could leave it, with one-letter names for its scopes.
///
/// It has recursion, open calls, futures, waits, estimates that are far off, muted scopes, and groups
/// up to `levels` deep. Some timers store no total, as an open one of ML-Agents does.
pub fn lifelike(rng: &mut Rng, levels: u32) -> Profile {
    let mut profile = match levels {
        0 => Profile::default(),
        _ => Profile::parallel("pool", (0..rng.usize(1..4)).map(|_| lifelike(rng, levels - 1))),
    };
    let run = rng.u64(1 << 20..1 << 40) >> rng.u32(..10);
    profile.stats_mut(ROOT).total = run;
    // Each scope that may still get a child, with the time that its children have left.
    let mut callers = vec![(ROOT, run)];
    for _ in 0..rng.usize(..20) {
        let (at, name) = (rng.usize(..callers.len()), ["a", "b", "c", "d"][rng.usize(..4)]);
        let (parent, room) = callers[at];
        if room < 1000 || profile.node(parent).children().any(|child| child.name() == name) {
            continue;
        }
        let (count, each) = (rng.u64(1..50), rng.u64(room / 200..room / 50));
        let busy = count * each;
        let mut stats = Stats { total: busy, count, ..Stats::default() };
        stats.mark(Flag::Muted, rng.u8(..8) == 0);
        let (mut call, mut elapsed) = (each, 0);
        match rng.u8(..10) {
            0 => (stats.running, stats.count) = (1, count / 2),
            1 => {
                stats.mark(Flag::Sampled, true);
                stats.total = busy * rng.u64(1..400) / 20;
            }
            2 => (stats.total, stats.count) = (0, 0),
            3 => stats.mark(Flag::Wait, true),
            4 | 5 => {
                stats.mark(Flag::Future, true);
                stats.mark(Flag::Wait, rng.bool());
                elapsed = busy * rng.u64(1..9);
                call = if stats.has(Flag::Wait) { elapsed / count } else { each };
            }
            _ => {}
        }
        if stats.count > 0 {
            stats.durations.record(call, stats.count);
        }
        let id = profile.push(parent, name, None, stats);
        profile.metrics.add(Metric::Elapsed, id, elapsed);
        callers[at].1 -= busy;
        callers.push((id, busy));
    }
    profile
}
