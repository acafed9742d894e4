//! What happens at each limit.

use std::task::{Context, Waker};

use timertree::{add_counter, capture, context, merge, reset, scope};
use timertree::{set_gauge, set_metadata, snapshot, timed};

use crate::alone::alone;
use crate::tree::{counts, nodes};
use crate::{incidents, json, numbers, on_fake_clock, work};
use timertree::__private::FakeClock;

#[test]
fn paths_deeper_than_256_fold_with_their_time() {
    on_fake_clock(|clock| {
        let names: Vec<String> = (0..1000).map(|level| format!("level {level}")).collect();
        let mut open: Vec<_> = names.iter().cloned().map(scope).collect();
        let group = context().enter("jobs");
        clock.advance(9);
        drop(group);
        while open.pop().is_some() {}
        let profile = snapshot();
        let mut path: Vec<&str> = names[..256].iter().map(String::as_str).collect();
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
                    work(clock, "inner", 1);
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

/// Makes 160,000 paths, five levels deep.
fn flood(clock: FakeClock, levels: u32) {
    match levels.checked_sub(1) {
        None => work(clock, "leaf", 1),
        Some(below) => (0..20).for_each(|branch| {
            let _branch = scope(format!("{levels}.{branch}"));
            flood(clock, below);
        }),
    }
}

fn later_phase(clock: FakeClock) {
    let _phase = scope("phase");
    let _step = scope("step");
    work(clock, "inner", 7);
}

fn has_overflow(profile: &timertree::Profile) -> bool {
    nodes(profile).iter().any(|(_, node)| node.name() == "(overflow)")
}

#[test]
fn one_worker_with_endless_paths_leaves_room_for_other_groups_and_later_phases() {
    on_fake_clock(|clock| {
        let record = |f: fn(FakeClock)| std::thread::spawn(move || capture(|| f(clock)).1);
        let deep = record(|clock| {
            let mut open: Vec<_> = (0..30).map(|level| scope(format!("level {level}"))).collect();
            (0..100).for_each(|leaf| drop(scope(format!("leaf {leaf}"))));
            later_phase(clock);
            while open.pop().is_some() {}
        });
        let deep = deep.join().unwrap();
        let endless = record(|clock| flood(clock, 4)).join().unwrap();
        reset();
        merge("endless", &endless);
        merge("other", &deep);
        later_phase(clock);
        let profile = snapshot();
        assert!(has_overflow(&profile) && nodes(&profile).len() < 140_000);
        assert_eq!(numbers(&profile, &["endless"]).1, 160_000);
        assert_eq!(numbers(&profile, &["phase", "step", "inner"]), (1, 7));
        let others = counts(&profile).into_iter();
        let others = others.filter_map(|line| Some(line.strip_prefix("other/")?.to_owned()));
        assert_eq!(others.collect::<Vec<_>>(), counts(&deep));
    });
}

#[test]
fn one_phase_with_endless_paths_leaves_room_for_the_next() {
    on_fake_clock(|clock| {
        let _main = scope("main");
        let first = scope("first");
        flood(clock, 4);
        drop(first);
        later_phase(clock);
        let profile = snapshot();
        assert!(has_overflow(&profile));
        assert_eq!(numbers(&profile, &["main", "first"]), (1, 160_000));
        assert_eq!(numbers(&profile, &["main", "phase", "step", "inner"]), (1, 7));
    });
}

#[test]
fn reset_frees_the_room_and_keeps_what_is_open() {
    #[timed(name = "waiting")]
    async fn waiting() {
        tokio::task::yield_now().await;
    }
    on_fake_clock(|clock| {
        let mut future = Box::pin(waiting());
        let mut poll = || future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready();
        let main = scope("main");
        let again = scope("main");
        assert!(!poll());
        let group = context().enter("jobs");
        for round in 0..3 {
            (0..110_000).for_each(|i| drop(scope(format!("old {round} {i}"))));
            clock.advance(1000);
            reset();
            (0..1000).for_each(|i| drop(scope(format!("new {round} {i}"))));
            clock.advance(5);
            let profile = snapshot();
            assert!(!has_overflow(&profile) && nodes(&profile).len() == 3 + 1000);
            assert_eq!(numbers(&profile, &["main", "jobs"]), (0, 5));
            assert!(profile.find(&["main", "waiting"]).unwrap().is_running());
        }
        drop(group);
        assert!(poll());
        drop(again);
        drop(main);
        let profile = snapshot();
        assert_eq!(numbers(&profile, &["main"]), (2, 5));
        assert_eq!(profile.find(&["main"]).unwrap().quantile(1.0).unwrap().as_nanos(), 3015);
        assert_eq!(numbers(&profile, &["main", "waiting"]).0, 1);
        assert!(nodes(&profile).iter().all(|(_, node)| !node.is_running()));
        assert_eq!(incidents(&profile, "misordered_guards"), 0);
    });
}

#[test]
fn a_running_capture_keeps_its_paths_through_a_reset() {
    on_fake_clock(|clock| {
        work(clock, "dropped", 1);
        let _around = scope("around");
        let ((), profile) = capture(|| {
            later_phase(clock);
            reset();
            work(clock, "after", 3);
        });
        assert_eq!(counts(&profile), ["after 1", "phase 1", "phase/step 1", "phase/step/inner 1"]);
        assert_eq!(numbers(&profile, &["phase"]), (1, 7));
        assert_eq!(counts(&snapshot()), ["around 0", "around/after 1"]);
    });
}

#[test]
fn reset_frees_the_room_of_a_thread_that_is_inside_an_overflow_or_an_untimed_call() {
    #[timed(name = "sampled", sample = 1000)]
    fn sampled(clock: FakeClock, inside: impl FnOnce()) {
        clock.advance(5);
        inside();
    }
    on_fake_clock(|clock| {
        let _server = scope("server");
        let fill = || (0..101_000).for_each(|i| drop(scope(format!("{i}"))));
        let renew = || {
            reset();
            drop(scope("inner"));
        };
        (0..50_000).for_each(|_| sampled(clock, || ()));
        fill();
        sampled(clock, renew);
        (0..20_000).for_each(|_| sampled(clock, || ()));
        assert_eq!(numbers(&snapshot(), &["server", "sampled"]), (20_001, 100_000));

        fill();
        let request = scope("request");
        renew();
        drop(request);
        later_phase(clock);
        assert_eq!(numbers(&snapshot(), &["server", "phase", "step", "inner"]), (1, 7));
    });
}
