//! Switching off, and starting over.

use timertree::__private::claim_root;
use timertree::{add_counter, reset, scope, set_enabled, set_gauge, snapshot, take};

use crate::alone::alone_with;
use crate::tree::counts;
use crate::{incidents, numbers, on_fake_clock, work};

#[test]
fn the_switch_may_be_flipped_while_scopes_are_open() {
    on_fake_clock(|clock| {
        let before = scope("before");
        set_enabled(false);
        let unseen = scope("unseen");
        set_gauge("gauge", 1.0);
        add_counter("counter", 1);
        set_enabled(true);
        work(clock, "seen", 4);
        drop(unseen);
        set_enabled(false);
        drop(before);
        let profile = snapshot();
        assert_eq!(counts(&profile), ["before 1", "before/seen 1"]);
        assert!(profile.gauge("gauge").is_none() && profile.counter("counter").is_none());
        assert_eq!(incidents(&profile, "misordered_guards"), 0);
    });
}

#[test]
fn reset_discards_all_so_far_and_open_scopes_go_on() {
    on_fake_clock(|clock| {
        let open = scope("open");
        work(clock, "step", 9000);
        std::thread::spawn(move || work(clock, "warm-up", 1)).join().unwrap();
        add_counter("steps", 1);
        take();
        work(clock, "step", 8000);
        reset();
        work(clock, "step", 5);
        drop(open);
        for profile in [snapshot(), take()] {
            assert_eq!(counts(&profile), ["open 1", "open/step 1"]);
            assert_eq!((numbers(&profile, &[]), numbers(&profile, &["open"])), ((1, 5), (1, 5)));
            assert_eq!(
                profile.find(&["open", "step"]).unwrap().quantile(1.0).unwrap().as_nanos(),
                5
            );
            assert_eq!(profile.counter("steps"), None);
        }
    });
}

#[test]
fn the_environment_can_start_it_switched_off() {
    alone_with(&[("TIMERTREE", "off")], || {
        drop(scope("unseen"));
        claim_root();
        set_enabled(true);
        drop(scope("seen"));
        assert_eq!(counts(&snapshot()), ["seen 1"]);
    });
}

#[test]
fn a_bad_switch_gives_one_warning_and_the_default() {
    let errors = alone_with(&[("TIMERTREE", "of\u{1b}")], || {
        (0..2).for_each(|_| drop(scope("seen")));
        claim_root();
        assert_eq!(counts(&snapshot()), ["seen 2"]);
    });
    let warning =
        "timertree: warning: TIMERTREE is \"of\\x1b\", not \"on\" or \"off\"; recording is on\n";
    assert!(errors.as_deref().is_none_or(|errors| errors == warning), "{errors:?}");
}

#[test]
fn a_function_that_was_called_while_off_records_as_soon_as_the_switch_is_on() {
    #[timertree::timed(name = "step")]
    fn step() {}
    crate::alone::alone(|| {
        let is_done = std::sync::atomic::AtomicBool::new(false);
        std::thread::scope(|threads| {
            threads.spawn(|| {
                while !is_done.load(std::sync::atomic::Ordering::Relaxed) {
                    step();
                }
            });
            for _ in 0..20_000 {
                set_enabled(false);
                (0..3).for_each(|_| step());
                set_enabled(true);
                step();
            }
            is_done.store(true, std::sync::atomic::Ordering::Relaxed);
        });
        assert_eq!(numbers(&snapshot(), &["step"]).0, 20_000);
    });
}
