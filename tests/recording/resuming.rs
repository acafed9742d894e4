//! What bindings to other languages use: sites made at run time, and calls that are suspended.

use timertree::__private::{DetachedScope, Resumable, enter, flags, named_site};
use timertree::{capture, scope, snapshot};

use crate::alone::alone;
use crate::tree::{counts, nodes};
use crate::{incidents, numbers, on_fake_clock, work};

fn block(name: &str) -> Resumable {
    Resumable::new(named_site(name, flags::FUTURE | flags::BLOCK))
}

#[test]
fn a_name_has_one_site_for_each_kind_which_follows_the_switch() {
    alone(|| {
        let site = named_site(&format!("shard {}", 1), 0);
        assert!(std::ptr::eq(site, named_site("shard 1", 0)));
        assert!(!std::ptr::eq(site, named_site("shard 1", flags::WAIT)));
        for is_enabled in [true, false, true] {
            timertree::set_enabled(is_enabled);
            drop(enter(site));
        }
        assert_eq!(counts(&snapshot()), ["shard 1 2"]);
    });
}

#[test]
fn endless_names_share_an_overflow_site() {
    alone(|| {
        let sites: Vec<_> = (0..100_003).map(|n| named_site(&n.to_string(), 0)).collect();
        sites[99_999..].iter().for_each(|site| drop(enter(site)));
        assert_eq!(counts(&snapshot()), ["(overflow) 3", "99999 1"]);
    });
}

#[test]
fn a_block_in_a_generator_neither_swallows_the_consumer_nor_counts_twice() {
    on_fake_clock(|clock| {
        let mut generator = Resumable::new(named_site("generate", flags::FUTURE));
        let mut inner = block("inner");
        for _ in 0..3 {
            generator.resume();
            inner.resume();
            work(clock, "make", 10);
            inner.suspend();
            generator.suspend();
            work(clock, "consume", 100);
        }
        assert!(snapshot().find(&["generate", "inner"]).unwrap().is_running());
        std::thread::spawn(move || drop((inner, generator))).join().unwrap();
        let profile = snapshot();
        let paths = ["consume 3", "generate 1", "generate/inner 1", "generate/inner/make 3"];
        assert_eq!(counts(&profile), paths);
        let inner = profile.find(&["generate", "inner"]).unwrap();
        assert_eq!((inner.total().as_nanos(), inner.elapsed().unwrap().as_nanos()), (30, 330));
        assert!(nodes(&profile).iter().all(|(_, node)| !node.is_running()));
        assert_eq!(incidents(&profile, "misordered_guards"), 0);
    });
}

#[test]
fn a_block_that_is_never_resumed_is_not_async() {
    on_fake_clock(|clock| {
        let mut call = block("plain");
        for nanos in [10, 30] {
            call.resume();
            clock.advance(nanos);
            call.finish();
        }
        call.resume();
        clock.advance(5);
        call.abandon();
        let profile = snapshot();
        assert_eq!(numbers(&profile, &["plain"]), (2, 45));
        let plain = profile.find(&["plain"]).unwrap();
        assert_eq!((plain.elapsed(), plain.quantile(1.0).unwrap().as_nanos()), (None, 30));
    });
}

#[test]
fn a_block_counts_where_it_began() {
    let ((), profile) = capture(|| {
        let mut call = block("job");
        let first = scope("first");
        call.resume();
        call.suspend();
        drop(first);
        let _second = scope("second");
        call.resume();
        call.finish();
    });
    assert_eq!(counts(&profile), ["first 1", "first/job 1", "second 1", "second/job 0"]);
}

#[test]
fn a_scope_dropped_on_another_thread_closes_nothing_there() {
    alone(|| {
        let detached = DetachedScope::from(scope("here"));
        let elsewhere = move || {
            let _own = scope("own");
            drop(detached);
            drop(scope("inside"));
        };
        std::thread::spawn(elsewhere).join().unwrap();
        assert_eq!(snapshot().find(&["threads", "own", "inside"]).unwrap().count(), 1);
    });
}
