//! A counter that misbehaves.

use std::task::{Context, Waker};

use timertree::__private::FakeClock;
use timertree::{capture, scope, snapshot, timed};

use crate::{incidents, numbers, on_fake_clock, work};

const MILLISECOND: u64 = 1_000_000;

#[test]
fn a_clock_that_steps_back_or_resets_takes_no_time_away() {
    on_fake_clock(|clock| {
        for (round, step) in (1..).zip([-5 * MILLISECOND as i64, -(1 << 49)]) {
            let stepped = scope("stepped");
            clock.advance(MILLISECOND);
            clock.step(step);
            assert_eq!(numbers(&snapshot(), &["stepped"]).1, round * u128::from(MILLISECOND));
            drop(stepped);
            work(clock, "later", MILLISECOND);
        }
        let profile = snapshot();
        assert_eq!(numbers(&profile, &["stepped"]), (2, 2 * u128::from(MILLISECOND)));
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

/// The longest call of a node, in nanoseconds.
fn longest(profile: &timertree::Profile, path: &[&str]) -> u64 {
    profile.find(path).unwrap().quantile(1.0).unwrap().as_nanos() as u64
}

#[test]
fn scopes_that_are_open_during_a_forward_jump_gain_no_time() {
    on_fake_clock(|clock| {
        // The jumps are far longer than the run so far, and shorter. A snapshot may see them first.
        for (jump, is_watched) in
            [(1 << 55, false), (1 << 55, true), (1 << 31, false), (1 << 31, true)]
        {
            let ((), profile) = capture(|| {
                (0..100).for_each(|_| work(clock, "before", 100 * MILLISECOND));
                let _outer = scope("outer");
                work(clock, "inner", 3 * MILLISECOND);
                let _inner = scope("inner");
                clock.advance(40 * MILLISECOND);
                clock.step(jump);
                drop(is_watched.then(snapshot));
                clock.advance(60 * MILLISECOND);
            });
            let millis = |path: &[&str]| numbers(&profile, path).1 / u128::from(MILLISECOND);
            let paths = [&[][..], &["before"], &["outer"], &["outer", "inner"]];
            assert_eq!(paths.map(millis), [10_103, 10_000, 103, 103], "{jump}, {is_watched}");
            assert_eq!(longest(&profile, &["outer"]), 103 * MILLISECOND);
            assert_eq!(longest(&profile, &["outer", "inner"]), 100 * MILLISECOND);
        }
    });
}

#[test]
fn futures_that_wait_during_a_forward_jump_gain_no_time() {
    #[timed(name = "reply", wait)]
    async fn reply() {
        tokio::task::yield_now().await;
    }
    on_fake_clock(|clock| {
        for is_watched in [false, true] {
            clock.advance(10_000 * MILLISECOND);
            let ((), profile) = capture(|| {
                let mut futures = [Box::pin(reply()), Box::pin(reply())];
                let context = &mut Context::from_waker(Waker::noop());
                assert!(
                    futures.iter_mut().all(|future| future.as_mut().poll(context).is_pending())
                );
                clock.advance(100 * MILLISECOND);
                clock.step(1 << 50);
                drop(is_watched.then(snapshot));
                assert!(futures.iter_mut().all(|future| future.as_mut().poll(context).is_ready()));
            });
            assert_eq!(profile.find(&["reply"]).unwrap().elapsed().unwrap().as_millis(), 200);
            assert_eq!(longest(&profile, &["reply"]), 100 * MILLISECOND);
        }
    });
}

#[test]
fn a_fake_clock_may_come_after_scopes_on_the_real_one() {
    crate::alone::alone(|| {
        drop(scope("early"));
        let _clock = FakeClock::install();
        for _ in 0..2 {
            (0..5000).for_each(|name| drop(scope(format!("{name}"))));
            drop(scope("early"));
        }
        assert_eq!(numbers(&snapshot(), &["early"]).0, 3);
    });
}

#[test]
fn the_os_clock_can_be_chosen_and_measures_a_sleep() {
    crate::alone::alone_with(&[("TIMERTREE_CLOCK", "os")], || {
        let ((), profile) = capture(|| {
            for _ in 0..3 {
                let _sleep = scope("sleep");
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
        });
        assert_eq!(profile.metadata("clock"), Some("os"));
        let (count, total) = numbers(&profile, &["sleep"]);
        assert!(count == 3 && total >= 3_000_000 && total <= profile.root().total().as_nanos());
    });
}
