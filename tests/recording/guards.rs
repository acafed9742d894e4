//! Guards that are misused, and timed code in awkward places.

use std::cell::RefCell;

use timertree::{Scope, scope, snapshot};

use crate::alone::alone;
use crate::tree::counts;
use crate::{incidents, numbers, on_fake_clock, work};

#[test]
fn guards_dropped_out_of_order_leave_later_paths_correct() {
    on_fake_clock(|clock| {
        let (outer, inner) = (scope("outer"), scope("inner"));
        clock.advance(5);
        drop(outer);
        let again = (scope("outer"), scope("inner"));
        drop(inner);
        work(clock, "later", 3);
        drop(again.1);
        drop(again.0);
        let profile = snapshot();
        assert_eq!(counts(&profile), ["outer 2", "outer/inner 2", "outer/inner/later 1"]);
        assert_eq!(numbers(&profile, &["outer", "inner"]), (2, 8));
        assert_eq!(incidents(&profile, "misordered_guards"), 1);
    });
}

#[test]
fn a_forgotten_guard_closes_with_the_scope_around_it() {
    on_fake_clock(|clock| {
        let outer = scope("outer");
        std::mem::forget(scope("outer"));
        std::mem::forget(scope("forgotten"));
        clock.advance(5);
        drop(outer);
        work(clock, "outer", 100);
        let profile = snapshot();
        assert_eq!(counts(&profile), ["outer 3", "outer/forgotten 1"]);
        assert_eq!(numbers(&profile, &["outer", "forgotten"]), (1, 5));
        assert_eq!(incidents(&profile, "misordered_guards"), 2);
    });
}

#[test]
fn any_order_of_drops_counts_every_call_once() {
    alone(|| {
        let mut rng = fastrand::Rng::with_seed(3);
        let mut open = Vec::new();
        for _ in 0..20_000 {
            open.push(scope(["a", "b", "c"][rng.usize(..3)]));
            while open.len() > rng.usize(..7) {
                drop(open.swap_remove(rng.usize(..open.len())));
            }
        }
        drop(open);
        let profile = snapshot();
        let nodes = crate::tree::nodes(&profile);
        assert_eq!(nodes.iter().map(|(_, node)| node.count()).sum::<u64>(), 20_000);
        assert!(nodes.iter().all(|(_, node)| !node.is_running()));
    });
}

struct TimedDrop;

impl Drop for TimedDrop {
    fn drop(&mut self) {
        drop(scope("destructor"));
        timertree::add_counter("destructors", 1);
    }
}

#[test]
fn thread_local_destructors_are_timed() {
    thread_local! {
        static EARLY: TimedDrop = const { TimedDrop };
        static LATE: TimedDrop = const { TimedDrop };
    }
    alone(|| {
        let run = || {
            EARLY.with(|_| ());
            drop(scope("body"));
            LATE.with(|_| ());
        };
        std::thread::spawn(run).join().unwrap();
        std::thread::spawn(|| EARLY.with(|_| ())).join().unwrap();
        let profile = snapshot();
        assert_eq!(counts(&profile), ["threads 2", "threads/body 1", "threads/destructor 3"]);
        assert_eq!(profile.counter("destructors"), Some(3));
    });
}

#[test]
fn a_guard_that_lasts_until_its_thread_ends_is_closed() {
    thread_local!(static KEPT: RefCell<Option<Scope>> = const { RefCell::new(None) });
    alone(|| {
        std::thread::spawn(|| KEPT.set(Some(scope("kept")))).join().unwrap();
        std::thread::spawn(|| std::mem::forget(scope("forgotten"))).join().unwrap();
        assert_eq!(counts(&snapshot()), ["threads 2", "threads/forgotten 1", "threads/kept 1"]);
    });
}

#[test]
fn timed_code_runs_during_a_panic() {
    alone(|| {
        std::panic::set_hook(Box::new(|_| {
            let _hook = scope("hook");
            assert!(snapshot().find(&["failing"]).unwrap().is_running());
        }));
        let result = std::panic::catch_unwind(|| {
            let (_failing, _unwound) = (scope("failing"), TimedDrop);
            panic!("on purpose");
        });
        drop(std::panic::take_hook());
        assert!(result.is_err());
        assert_eq!(counts(&snapshot()), ["failing 1", "failing/destructor 1", "failing/hook 1"]);
    });
}
