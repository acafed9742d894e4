//! What happens at each limit.

use timertree::{add_counter, capture, context, scope, set_gauge, set_metadata, snapshot, timed};

use crate::alone::alone;
use crate::tree::{counts, nodes};
use crate::{incidents, json, numbers, on_fake_clock};
use timertree::__private::FakeClock;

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
        let thread = std::thread::Builder::new().stack_size(256 << 20);
        let ((), profile) =
            thread.spawn(move || capture(|| descend(clock, 100_000))).unwrap().join().unwrap();
        assert_eq!(counts(&profile), ["descend 100000"]);
        let node = profile.find(&["descend"]).unwrap();
        assert_eq!(
            (node.total().as_nanos(), node.quantile(0.0).unwrap().as_nanos()),
            (100_000, 100_000)
        );
    });
}

#[test]
fn paths_deeper_than_256_fold_with_their_time() {
    on_fake_clock(|clock| {
        let mut open: Vec<_> = (0..1000).map(|level| scope(["even", "odd"][level % 2])).collect();
        let group = context().enter("jobs");
        clock.advance(9);
        drop(group);
        while open.pop().is_some() {}
        let profile = snapshot();
        let mut path = ["even", "odd"].repeat(128);
        assert_eq!(numbers(&profile, &path), (1, 9));
        let folded = profile.find(&path).unwrap().children();
        let folded: Vec<_> =
            folded.map(|n| (n.name(), n.is_parallel(), n.count(), n.total().as_nanos())).collect();
        assert_eq!(folded, [("(overflow)", false, 744, 9), ("(overflow)", true, 1, 9)]);
        path.push("(overflow)");
        assert_eq!(profile.find(&path).unwrap().children().count(), 0);
    });
}

#[test]
fn a_million_names_fold_into_an_overflow_node_with_their_time() {
    on_fake_clock(|clock| {
        for i in 0..1_000_000 {
            let _request = scope(format!("request {i}"));
            clock.advance(2);
        }
        let profile = snapshot();
        assert_eq!(profile.root().children().count(), 100_001);
        assert_eq!(numbers(&profile, &["(overflow)"]), (900_000, 1_800_000));
        assert_eq!(profile.root().self_time().as_nanos(), 0);
        assert_eq!(counts(&capture(|| drop(scope("late"))).1), ["(overflow) 1"]);
    });
}

#[test]
fn names_from_threads_that_came_and_went_are_bounded_too() {
    on_fake_clock(|clock| {
        for thread in 0..3 {
            let run = move || {
                for i in 0..50_000 {
                    let _request = scope(format!("request {thread} {i}"));
                    crate::work(clock, "inner", 1);
                }
            };
            std::thread::spawn(run).join().unwrap();
        }
        let profile = snapshot();
        let nodes = nodes(&profile);
        assert!(nodes.len() <= 100_003, "{} nodes", nodes.len());
        assert_eq!(nodes.iter().map(|(_, node)| node.count()).sum::<u64>(), 3 + 300_000);
        assert_eq!(profile.find(&["threads"]).unwrap().self_time().as_nanos(), 0);
        assert_eq!(numbers(&profile, &["threads"]), (3, 150_000));
    });
}

#[test]
fn contexts_from_many_short_threads_add_no_nodes() {
    alone(|| {
        let contexts = (0..200).map(|_| std::thread::spawn(context).join().unwrap());
        contexts.for_each(|context| drop(context.enter("jobs")));
        assert_eq!(counts(&snapshot()), ["threads 0", "threads/jobs 200"]);
    });
}

#[test]
fn gauges_counters_and_metadata_have_caps_and_count_what_they_drop() {
    alone(|| {
        for i in 0..60_000 {
            set_gauge(format!("gauge {i}"), 1.0);
            add_counter(format!("counter {i}"), 1);
        }
        (0..1500).for_each(|i| set_metadata(format!("key {i}"), "value"));
        let profile = snapshot();
        let file = json(&profile);
        assert_eq!(file["gauges"].as_object().unwrap().len(), 10_000);
        assert_eq!(file["counters"].as_object().unwrap().len(), 10_000);
        assert_eq!(incidents(&profile, "dropped_values"), 100_000);
        assert_eq!(incidents(&profile, "dropped_metadata"), 500);
        assert!(profile.gauge("gauge 0").is_some() && profile.counter("counter 0").is_some());
    });
}

#[test]
fn many_threads_on_the_same_paths_reach_no_limit() {
    alone(|| {
        let all_live = std::sync::Barrier::new(64);
        let run = || {
            (0..2000).for_each(|i| drop(scope(format!("{i}"))));
            all_live.wait();
        };
        std::thread::scope(|threads| (0..64).for_each(|_| drop(threads.spawn(run))));
        let profile = snapshot();
        let counts: Vec<_> =
            profile.find(&["threads"]).unwrap().children().map(|n| n.count()).collect();
        assert_eq!(counts, [64; 2000]);
    });
}
