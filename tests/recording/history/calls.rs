use serde_json::{Value, json};
use timertree::{Config, context, scope, snapshot, timed};

use super::{MS, SECOND, found, with_history};
use crate::{json, on_fake_clock, work};

/// The calls, each with the seconds from the start of the run in place of its moment.
fn since_start(file: &Value, calls: &Value) -> Value {
    let mut calls = calls.clone();
    for call in calls.as_array_mut().unwrap() {
        let began = call["began"].as_f64().unwrap() - file["history"]["start"].as_f64().unwrap();
        call["began"] = ((began * 1e3).round() / 1e3).into();
    }
    calls
}

#[test]
fn a_node_knows_when_its_longest_call_began_on_which_thread_and_which_call_it_was() {
    on_fake_clock(|clock| {
        [2, 3, 9, 4].into_iter().for_each(|millis| work(clock, "step", millis * MS));
        drop(snapshot());
        work(clock, "step", 8 * MS);
        let context = context();
        let job = move || {
            let _group = context.enter("pool");
            [5, 7].into_iter().for_each(|millis| work(clock, "job", millis * MS));
        };
        std::thread::Builder::new().name("pool-3".into()).spawn(job).unwrap().join().unwrap();
        let file = json(&snapshot());
        let step = since_start(&file, &file["children"]["step"]["long_calls"]);
        assert_eq!(step, json!([{ "began": 0.005, "duration": 0.009, "call": 3 }]));
        let job = since_start(&file, &file["children"]["pool"]["children"]["job"]["long_calls"]);
        assert_eq!(
            job,
            json!([{ "began": 0.031, "duration": 0.007, "call": 2, "worker": "pool-3" }])
        );
    });
}

#[test]
fn an_open_call_knows_its_age_however_many_calls_came_before_it() {
    #[timed]
    fn descend(depth: u32, at_bottom: &dyn Fn()) {
        let _level = scope("level");
        if depth > 0 { descend(depth - 1, at_bottom) } else { at_bottom() }
    }
    on_fake_clock(|clock| {
        (0..1000).for_each(|nanos| work(clock, "step", 5000 + nanos % 2 * 2000));
        let _step = scope("step");
        clock.advance(2 * SECOND);
        // The stack moves as it grows.
        descend(200, &|| {
            let _bottom = scope("bottom");
            clock.advance(SECOND);
            let profile = snapshot();
            let start = profile.history.span().unwrap().start;
            let (_, call) =
                profile.history.all_open_calls().min_by_key(|open| open.1.began).unwrap();
            assert_eq!((call.began - start, call.nanos, call.number), (6 * MS, 3 * SECOND, 1001));
        });
    });
}

#[test]
fn a_call_that_has_ended_has_no_age() {
    on_fake_clock(|clock| {
        let step = scope("step");
        clock.advance(SECOND);
        drop(snapshot());
        drop(step);
        assert!(json(&snapshot())["children"]["step"]["open_calls"].is_null());
    });
}

#[test]
fn a_jump_of_the_counter_makes_neither_a_hiccup_nor_a_stuck_call() {
    with_history(|clock| {
        (0..100).for_each(|_| clock.work("step", 10 * MS));
        let step = scope("step");
        clock.clock.step(3600 * SECOND as i64);
        clock.advance(10 * MS);
        assert_eq!(found(&snapshot(), "stuck"), [""; 0]);
        drop(step);
        assert_eq!(found(&snapshot(), "hiccup"), [""; 0]);
    });
}

#[test]
fn a_scope_that_holds_the_recording_is_no_warning_and_one_that_is_left_open_is() {
    on_fake_clock(|clock| {
        let _main = scope("main");
        let recording = Config::new().start();
        work(clock, "step", SECOND);
        let profile = snapshot();
        assert!(profile.find(&["main"]).unwrap().is_running());
        assert!(!profile.findings().iter().any(|finding| finding.is_warning()), "{profile}");
        let _forgotten = scope("step");
        assert_eq!(found(&recording.finish().unwrap(), "open_scopes").len(), 1);
    });
}
