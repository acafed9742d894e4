//! Random histories, for tests.

use fastrand::Rng;

use super::{Call, History, NOTABLE, Span};
use crate::data::testing::NAMES;
use crate::data::{Gauge, NodeId};

/// A history of a few milliseconds to a few days that uses every field, for so many nodes.
pub fn random(rng: &mut Rng, nodes: usize) -> History {
    let (first, length) = (1 << 60, 1 << rng.u32(20..48));
    let span = |rng: &mut Rng| {
        let start = first + rng.u64(..length);
        Span { start, end: start + (rng.u64(..length) >> rng.u32(..12)) }
    };
    let name = |rng: &mut Rng| NAMES[rng.usize(..NAMES.len())];
    let call = |rng: &mut Rng| Call {
        began: span(rng).start,
        nanos: rng.u64(..4 * NOTABLE),
        number: rng.u64(1..5),
        worker: rng.bool().then(|| name(rng).into()),
    };
    let mut history = History::default();
    history.cover(span(rng));
    for _ in 0..rng.usize(..4) {
        let id = rng.usize(..nodes) as NodeId;
        let sample = std::array::from_fn(|_| rng.u64(1..1 << 30) >> rng.u32(..40));
        history.add_sample(id, 1, span(rng), sample);
        (0..rng.usize(..12)).for_each(|_| history.add_long_call(id, call(rng)));
        (0..rng.usize(..3)).for_each(|_| history.add_open_call(id, call(rng)));
        let value = [rng.f64(), f64::INFINITY][rng.usize(..2)];
        let gauge = Gauge::new(value, [-1.5, value], rng.u64(1..9), span(rng).end);
        history.add_gauge(name(rng), span(rng), &gauge);
        history.add_counter(name(rng), span(rng), rng.u64(..1000));
    }
    history
}
