use serde_json::json;
use timertree::{Profile, add_counter, merge, reset, scope, set_gauge, snapshot, take};

use super::{MS, SECOND, sum, with_history};
use crate::{json, on_fake_clock, work};

#[test]
fn each_window_has_the_time_that_was_spent_in_it_and_the_calls_that_ended_in_it() {
    with_history(|clock| {
        clock.advance(1);
        for step in 0..8 {
            set_gauge("loss", f64::from(8 - step));
            add_counter("bytes", 100);
            clock.work("load", 25 * MS);
        }
        let _open = scope("train");
        clock.advance(100 * MS - 1);
        let file = json(&snapshot());
        let (load, history) = (&file["children"]["load"]["windows"], &file["history"]);
        assert_eq!(history["window"], 0.0625);
        assert_eq!(load["total"], json!([0.062499999, 0.0625, 0.0625, 0.012500001, 0]));
        assert_eq!(load["count"], json!([2, 2, 3, 1, 0]));
        assert_eq!(
            file["children"]["train"]["windows"],
            json!({ "total": [0, 0, 0, 0.049999999, 0.05] })
        );
        assert_eq!(history["counters"]["bytes"], json!([300, 200, 300, 0, 0]));
        let losses =
            history["gauges"]["loss"].as_array().unwrap().iter().map(|gauge| &gauge["value"]);
        assert_eq!(json!(losses.collect::<Vec<_>>()), json!([6.0, 4.0, 1.0, null, null]));
    });
}

#[test]
fn without_a_recording_no_windows_are_kept() {
    on_fake_clock(|clock| {
        work(clock, "step", SECOND);
        assert!(json(&snapshot())["children"]["step"]["windows"].is_null());
    });
}

#[test]
fn a_run_of_30_days_has_no_more_windows_than_one_of_an_hour_and_they_add_up() {
    with_history(|clock| {
        let mut calls = 0;
        for (steps, seconds) in [(3600, 1), (4314, 600)] {
            (0..steps).for_each(|_| clock.work("step", seconds * SECOND));
            calls += steps;
            let step = &json(&snapshot())["children"]["step"];
            assert!((129..=256).contains(&step["windows"]["total"].as_array().unwrap().len()));
            assert_eq!(sum(&step["windows"]["count"]), f64::from(calls));
            assert_eq!(sum(&step["windows"]["total"]), step["total"].as_f64().unwrap());
        }
    });
}

#[test]
fn takes_that_are_added_up_have_the_windows_of_the_whole() {
    with_history(|clock| {
        let mut takes = timertree_profile::data::combine::Combiner::sequential();
        for round in 1..40 {
            (0..20).for_each(|_| clock.work("step", round * 3 * MS));
            add_counter("rounds", round);
            takes.add(&take());
        }
        let (whole, sum) = (json(&snapshot()), json(&takes.finish()));
        assert_eq!(whole["children"]["step"], sum["children"]["step"]);
        assert_eq!(whole["history"], sum["history"]);
    });
}

#[test]
fn a_merged_profile_brings_its_windows_and_its_longest_call_through_any_serde_format() {
    with_history(|clock| {
        [300, 700, 200].into_iter().for_each(|millis| clock.work("step", millis * MS));
        let sent = take();
        let received: Profile = postcard::from_bytes(&postcard::to_stdvec(&sent).unwrap()).unwrap();
        assert_eq!(received, sent);
        merge("env", &received);
        let file = json(&snapshot());
        let (own, merged) =
            (&file["children"]["step"], &file["children"]["env"]["children"]["step"]);
        assert_eq!(merged["windows"], own["windows"]);
        let mut longest = own["long_calls"][0].clone();
        longest["worker"] = "env#0".into();
        assert_eq!(merged["long_calls"][0], longest);
    });
}

#[test]
fn a_merged_profile_without_windows_is_spread_over_its_time() {
    on_fake_clock(|clock| {
        work(clock, "step", 250 * MS);
        let sent = take();
        timertree::__private::begin_history(false);
        merge("env", &sent);
        let step = &json(&snapshot())["children"]["env"]["children"]["step"];
        assert_eq!(step["windows"]["total"], json!([0.0625, 0.0625, 0.0625, 0.0625, 0]));
    });
}

#[test]
fn a_reset_begins_a_new_history() {
    with_history(|clock| {
        clock.work("step", 3600 * SECOND);
        reset();
        clock.work("step", 125 * MS);
        let file = json(&snapshot());
        assert_eq!(file["children"]["step"]["windows"]["total"], json!([0.0625, 0.0625, 0]));
        assert_eq!(file["children"]["step"]["long_calls"][0]["duration"], 0.125);
    });
}

#[test]
#[cfg(any(target_os = "linux", target_os = "macos", windows))]
fn memory_that_grows_with_a_drift_is_mentioned() {
    with_history(|clock| {
        let mut kept = Vec::new();
        for step in 0..200 {
            kept.push(vec![1u8; 200_000]);
            clock.work("step", 10 * MS + step * MS / 5);
        }
        let drifts = super::found(&snapshot(), "drift");
        assert!(drifts[0].contains("The resident memory of its process grew too"), "{drifts:?}");
    });
}
