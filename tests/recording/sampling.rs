//! `#[timed(sample = N)]`.

use timertree::__private::FakeClock;
use timertree::{capture, snapshot, take, timed};

use crate::tree::counts;
use crate::{json, numbers, on_fake_clock};

#[timed(name = "sampled", sample = 64)]
fn sampled(clock: FakeClock, nanos: u64) {
    clock.advance(nanos);
}

#[test]
fn every_call_counts_and_the_total_is_close_whatever_the_period() {
    on_fake_clock(|clock| {
        for period in [2, 64, 128] {
            let duration = |call: u64| 100 + 100 * (call % period) / period;
            let ((), profile) =
                capture(|| (0..1_000_000).for_each(|i| sampled(clock, duration(i))));
            let (count, total) = numbers(&profile, &["sampled"]);
            let exact = profile.root().total().as_nanos();
            assert_eq!(count, 1_000_000);
            assert!(total.abs_diff(exact) < exact * 3 / 100, "{total} for {exact}");
        }
    });
}

#[test]
fn about_one_call_in_n_is_timed_and_the_node_says_so() {
    on_fake_clock(|clock| {
        (0..640_000).for_each(|_| sampled(clock, 10));
        let file = json(&snapshot());
        let node = &file["children"]["sampled"];
        assert_eq!(node["is_sampled"], true);
        let timed = node["histogram"][0][1].as_u64().unwrap();
        assert!((9000..11_000).contains(&timed), "{timed} calls were timed");
    });
}

#[test]
fn a_slow_first_call_does_not_stand_for_others() {
    on_fake_clock(|clock| {
        (0..100).for_each(|call| sampled(clock, if call == 0 { 1_000_000 } else { 10 }));
        assert_eq!(numbers(&snapshot(), &["sampled"]), (100, 1_000_990));
    });
}

#[test]
fn each_take_holds_the_calls_since_the_last_and_no_others() {
    on_fake_clock(|clock| {
        for calls in 1..200 {
            (0..calls).for_each(|_| sampled(clock, 10));
            assert_eq!(numbers(&take(), &["sampled"]), (calls, 10 * u128::from(calls)));
        }
    });
}

#[test]
fn paths_below_a_sampled_call_are_exact() {
    #[timed(name = "outer", sample = 64)]
    fn outer(levels: u32) {
        drop(timertree::scope("inner"));
        if levels > 1 {
            outer(levels - 1);
        }
    }
    let ((), profile) = capture(|| (0..5000).for_each(|_| outer(2)));
    assert_eq!(counts(&profile), ["outer 10000", "outer/inner 10000"]);
}

#[test]
fn an_untimed_call_reads_no_clock() {
    on_fake_clock(|clock| {
        (0..2000).for_each(|_| sampled(clock, 0));
        drop(take());
        clock.set_read_cost(1);
        (0..64_000).for_each(|_| sampled(clock, 0));
        clock.set_read_cost(0);
        let profile = take();
        let timed = json(&profile)["children"]["sampled"]["histogram"][0][1].as_u64().unwrap();
        assert_eq!(profile.root().total().as_nanos(), u128::from(2 * timed));
        assert!(timed < 1200, "{timed} calls were timed");
    });
}

#[test]
fn an_estimate_is_never_below_the_scopes_inside_it() {
    #[timed(name = "outer", sample = 64)]
    fn outer(clock: FakeClock, call: u64) {
        if call == 5003 {
            crate::work(clock, "rare", 1_000_000);
        }
    }
    on_fake_clock(|clock| {
        (0..10_000).for_each(|call| outer(clock, call));
        assert!(numbers(&snapshot(), &["outer"]).1 >= 1_000_000);
    });
}
