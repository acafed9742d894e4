use fastrand::Rng;

use super::*;
use crate::Profile;
use crate::data::combine::Combiner;
use crate::data::testing::{random, tree};

const SECOND: u64 = 1_000_000_000;

fn seconds(start: u64, end: u64) -> Span {
    Span { start: start * SECOND, end: end * SECOND }
}

fn time(nanos: u64) -> Sample {
    [nanos, 0, 0, 0, 0]
}

fn times(history: &History, id: NodeId) -> Vec<u64> {
    let series = history.paths[&id].column(Column::Time);
    history.grid().indices().map(|index| series.get(index)).collect()
}

#[test]
fn a_span_of_any_length_has_at_most_256_windows_and_at_least_half_as_many() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..2000 {
        let (start, len) = (rng.u64(..1 << 62), rng.u64(..1 << 63) >> rng.u32(..40));
        let windows = Grid::of(Span { start, end: start + len }).indices().count() as u64;
        assert!(windows <= MAX_WINDOWS && (windows > MAX_WINDOWS / 2 || len < 16 * SECOND));
    }
}

#[test]
fn a_sample_is_shared_out_by_time_and_no_nanosecond_is_lost_as_windows_merge() {
    let mut history = History::default();
    history.add_sample(0, 1, Span { start: 25_000_000, end: 150_000_000 }, time(1000));
    assert_eq!(times(&history, 0), [300, 500, 200]);

    let (mut rng, mut start, mut sum) = (Rng::with_seed(2), 150_000_000, 1000);
    while start < 30 * 86_400 * SECOND {
        let (end, nanos) = (start + rng.u64(..start / 20), rng.u64(..1 << 40));
        history.add_sample(0, 1, Span { start, end }, time(nanos));
        (start, sum) = (end, sum + nanos);
        assert_eq!(times(&history, 0).iter().sum::<u64>(), sum);
    }
}

#[test]
fn the_paths_with_the_most_time_keep_their_windows_among_100_000() {
    let mut totals: Vec<u64> = (1..=100_000).collect();
    Rng::with_seed(3).shuffle(&mut totals);
    let mut history = History::default();
    for second in 0..2 {
        for &total in &totals {
            history.add_sample(total as NodeId, total, seconds(second, second + 1), time(total));
        }
    }
    assert!(history.paths.len() <= MAX_PATHS);
    for id in 100_001 - KEPT_PATHS as NodeId..=100_000 {
        assert_eq!(times(&history, id).iter().sum::<u64>(), 2 * u64::from(id));
    }
}

#[test]
fn only_so_many_gauges_and_counters_have_windows() {
    let mut history = History::default();
    for name in (0..1000).map(|number| number.to_string()) {
        history.add_counter(&name, seconds(0, 1), 1);
        history.add_gauge(&name, seconds(0, 1), &Gauge::new(1.0, [1.0; 2], 1, 0));
    }
    assert_eq!([history.gauges.len(), history.counters.len()], [MAX_VALUES; 2]);
}

#[test]
fn a_node_keeps_its_longest_call_and_the_notable_ones_in_whatever_order_they_come() {
    let call =
        |millis: u64, number| Call { began: 0, nanos: millis * 1_000_000, number, worker: None };
    let mut calls = vec![call(900, 1), call(800, 1), call(49, 7)];
    calls.extend((0..12).map(|more| call(100 + more, 5)));
    let expected: Vec<_> =
        [call(900, 1)].into_iter().chain((4..12).rev().map(|more| call(100 + more, 5))).collect();
    for seed in 0..50 {
        Rng::with_seed(seed).shuffle(&mut calls);
        let mut history = History::default();
        calls.iter().for_each(|call| history.add_long_call(1, call.clone()));
        assert_eq!(history.long_calls(1), expected);
    }
}

#[test]
fn ranks_add_up_at_the_times_at_which_they_ran() {
    let rank = |start: u64, length: u64| {
        let mut profile = tree(length * SECOND, &[("step", length * SECOND, 1)]);
        let span = seconds(start, start + length);
        profile.history.add_sample(1, 1, span, time(span.len()));
        let call = Call { began: span.start, nanos: span.len(), number: 1, worker: None };
        profile.history.add_long_call(1, call);
        profile
    };
    let job = Profile::parallel("ranks", [rank(0, 100), rank(50, 150)]);
    let step = job.find(&["ranks", "step"]).unwrap().id();
    let expected = [[SECOND; 50], [2 * SECOND; 50], [SECOND; 50], [SECOND; 50]].concat();
    assert_eq!(times(&job.history, step), [&expected[..], &[0]].concat());
    let longest = &job.history.long_calls(step)[0];
    assert_eq!((longest.began, longest.worker.as_deref()), (50 * SECOND, Some("ranks#1")));
}

#[test]
fn windows_add_up_alike_in_any_order() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..100 {
        let mut parts: Vec<Profile> = (0..4).map(|_| random(&mut rng, 0)).collect();
        let windows_of_sum = |parts: &[Profile]| {
            let mut combiner = Combiner::sequential();
            parts.iter().for_each(|part| combiner.add(part));
            let sum = combiner.finish();
            let windows = |(_, node): (_, crate::Node<'_>)| {
                Some(sum.history.paths.get(&node.id())?.columns.clone())
            };
            let paths: Vec<_> = sum.root().walk().map(windows).collect();
            (sum.history.span, paths, sum.history.gauges, sum.history.counters)
        };
        let first = windows_of_sum(&parts);
        rng.shuffle(&mut parts);
        assert_eq!(windows_of_sum(&parts), first);
    }
}

#[test]
fn a_shift_moves_windows_and_calls_alike() {
    let mut history = History::default();
    history.add_sample(0, 1, seconds(10, 11), time(1600));
    history.add_long_call(0, Call { began: 10 * SECOND, nanos: 5, number: 1, worker: None });
    let shifted = history.shifted(-31_250_000);
    assert_eq!(times(&shifted, 0), [&[50][..], &[100; 15], &[50]].concat());
    assert_eq!(shifted.long_calls(0)[0].began, shifted.span.unwrap().start);
}

#[test]
fn long_calls_follow_their_nodes_to_new_ids_and_add_up_there() {
    let call = |nanos| Call { began: 0, nanos, number: 2, worker: None };
    let mut history = History::default();
    for (id, nanos) in [(40, NOTABLE), (1, 7), (2, 2 * NOTABLE), (3, 9), (4, 8)] {
        history.add_long_call(id, call(nanos));
    }
    history.renumber(&|id| {
        [(1, 30), (2, 1), (4, 30), (40, 1)]
            .into_iter()
            .find_map(|(old, new)| (old == id).then_some(new))
    });
    let expected = [(1, &[call(2 * NOTABLE), call(NOTABLE)][..]), (30, &[call(8)][..])];
    assert_eq!(history.long_calls.iter().collect::<Vec<_>>(), expected);
}
