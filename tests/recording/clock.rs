//! A counter that misbehaves.

use timertree::{scope, snapshot};

use crate::{incidents, numbers, on_fake_clock, work};

const MILLISECOND: u64 = 1_000_000;

#[test]
fn a_clock_that_steps_back_or_resets_gives_no_negative_time() {
    on_fake_clock(|clock| {
        for step in [-5 * MILLISECOND as i64, -(1 << 49)] {
            let stepped = scope("stepped");
            clock.advance(MILLISECOND);
            clock.step(step);
            assert_eq!(numbers(&snapshot(), &["stepped"]).1, 0);
            drop(stepped);
            work(clock, "later", MILLISECOND);
        }
        let profile = snapshot();
        assert_eq!(numbers(&profile, &["stepped"]), (2, 0));
        assert_eq!(numbers(&profile, &["later"]), (2, 2 * u128::from(MILLISECOND)));
        assert_eq!(numbers(&profile, &[]), (1, 4 * u128::from(MILLISECOND)));
        assert_eq!(incidents(&profile, "clock_steps"), 2);
    });
}

#[test]
fn a_clock_that_leaps_ahead_gives_no_enormous_time() {
    on_fake_clock(|clock| {
        let leapt = scope("leapt");
        clock.advance(MILLISECOND);
        clock.step(1 << 60);
        drop(leapt);
        let profile = snapshot();
        assert_eq!(numbers(&profile, &["leapt"]), (1, MILLISECOND.into()));
        assert_eq!(profile.find(&["leapt"]).unwrap().quantile(1.0).unwrap().as_millis(), 1);
        assert_eq!(numbers(&profile, &[]), (1, MILLISECOND.into()));
    });
}

#[test]
fn a_counter_that_is_off_for_one_reading_gives_no_enormous_time() {
    on_fake_clock(|clock| {
        clock.step(-(1 << 49));
        let glitched = scope("glitched");
        clock.step(1 << 49);
        clock.advance(MILLISECOND);
        drop(glitched);
        let profile = snapshot();
        assert_eq!(numbers(&profile, &["glitched"]), (1, MILLISECOND.into()));
    });
}

#[test]
fn a_step_takes_nothing_from_calls_that_ended_before_it() {
    on_fake_clock(|clock| {
        work(clock, "before", 10_000 * MILLISECOND);
        std::thread::spawn(|| drop(scope("short"))).join().unwrap();
        clock.step(1 << 55);
        assert_eq!(numbers(&snapshot(), &["before"]), (1, (10_000 * MILLISECOND).into()));
    });
}
