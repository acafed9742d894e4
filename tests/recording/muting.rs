//! `TIMERTREE_MUTE`, and the budget of `TIMERTREE_MAX_OVERHEAD`.

use std::sync::LazyLock;

use timertree::__private::FakeClock;
use timertree::{Profile, capture, reset, scope, snapshot, take, timed};

use crate::alone::alone_with;
use crate::tree::counts;
use crate::{json, numbers, work};

/// Runs a test alone with these variables, on a fake clock. Returns its standard error.
fn with_variables(variables: &[(&str, &str)], test: impl FnOnce(FakeClock)) -> Option<String> {
    alone_with(variables, || {
        let clock = FakeClock::install();
        timertree::__private::claim_root();
        test(clock);
    })
}

fn is_muted(profile: &Profile, path: &[&str]) -> bool {
    let file = json(profile);
    path.iter().fold(&file, |node, name| &node["children"][name])["is_muted"] == true
}

struct Tree<T>(T);

#[timed]
impl<T> Tree<T> {
    fn push(&self, clock: FakeClock) {
        clock.advance(1);
        work(clock, "grow", 10);
    }
}

#[test]
fn a_named_scope_gives_its_time_and_its_callees_to_its_caller() {
    with_variables(&[("TIMERTREE_MUTE", "Tree::*, scan_*")], |clock| {
        let parse = scope("parse");
        for line in 0..3 {
            Tree(0).push(clock);
            work(clock, "scan_line", 100);
            work(clock, "rescan_line", 1000);
            drop(scope(format!("scan_{line}")));
        }
        drop(parse);
        let profile = snapshot();
        assert_eq!(counts(&profile), ["parse 1", "parse/grow 3", "parse/rescan_line 3"]);
        assert_eq!(profile.find(&["parse"]).unwrap().self_time().as_nanos(), 303);
        assert_eq!(profile.metadata("muted"), Some("Tree::*, scan_*"));
    });
}

#[timed(name = "tiny")]
fn tiny(clock: FakeClock) {
    clock.advance(2);
}

/// About 100 µs of work, of which `solve` does nine tenths. Timing all of it would add 40%.
#[timed(name = "step")]
fn step(clock: FakeClock) {
    (0..1000).for_each(|_| tiny(clock));
    (0..1000).for_each(|_| work(clock, "literal", 8));
    (0..10).for_each(|_| work(clock, "solve", 9000));
}

#[test]
fn a_budget_mutes_the_short_and_frequent_scopes_and_marks_them() {
    with_variables(&[("TIMERTREE_MAX_OVERHEAD", "5")], |clock| {
        clock.set_read_cost(10);
        std::thread::spawn(move || tiny(clock)).join().unwrap();
        (0..100).for_each(|_| step(clock));
        let profile = take();
        for path in [["step", "tiny"], ["step", "literal"], ["threads", "tiny"]] {
            assert!((1..30_000).contains(&numbers(&profile, &path).0), "{path:?} in\n{profile}");
            assert!(is_muted(&profile, &path), "{path:?}");
        }
        assert_eq!(
            [&["step"][..], &["step", "solve"]].map(|p| numbers(&profile, p).0),
            [100, 1000]
        );
        assert!(!is_muted(&profile, &["step"]) && !is_muted(&profile, &["step", "solve"]));

        reset();
        // Switching recording on again leaves a muted function muted.
        [false, true].into_iter().for_each(timertree::set_enabled);
        let ((), later) = capture(|| (0..100).for_each(|_| step(clock)));
        assert_eq!(numbers(&later, &["step", "solve"]).0, 1000);
        assert!(later.find(&["step", "tiny"]).is_none());
    });
}

/// Calls each of 100 scopes that many times. The first takes `shortest` ns, and each further one
/// takes 1 ns more. Returns their profile, and the share that timing added to their work.
fn hundred_scopes(clock: FakeClock, shortest: u64, rounds: u64) -> (Profile, f64) {
    static NAMES: LazyLock<Vec<String>> =
        LazyLock::new(|| (0..100).map(|name| format!("scope {name}")).collect());
    for _ in 0..rounds {
        (shortest..).zip(&*NAMES).for_each(|(nanos, name)| work(clock, name, nanos));
    }
    let (profile, own_work) = (take(), rounds * (shortest..shortest + 100).sum::<u64>());
    let overhead = profile.root().total().as_nanos() as f64 / own_work as f64 - 1.0;
    (profile, overhead)
}

#[test]
fn a_budget_holds_over_the_whole_run_when_no_single_scope_exceeds_it() {
    with_variables(&[("TIMERTREE_MAX_OVERHEAD", "5%")], |clock| {
        clock.set_read_cost(10);
        let (_, with_first_calls) = hundred_scopes(clock, 50, 4000);
        assert!(with_first_calls <= 0.05, "{with_first_calls}");
        let (profile, later) = hundred_scopes(clock, 50, 1000);
        assert!((0.02..=0.03).contains(&later), "{later}");
        assert_eq!(numbers(&profile, &["scope 99"]).0, 1000);
        assert!(profile.find(&["scope 0"]).is_none());
    });
}

#[test]
fn a_program_just_within_its_budget_keeps_every_call() {
    with_variables(&[("TIMERTREE_MAX_OVERHEAD", "5")], |clock| {
        clock.set_read_cost(10);
        let (profile, overhead) = hundred_scopes(clock, 400, 2000);
        assert!((0.04..0.05).contains(&overhead), "{overhead}");
        assert_eq!(profile.root().children().map(|scope| scope.count()).sum::<u64>(), 200_000);
    });
}

#[test]
fn a_program_within_its_budget_keeps_every_call_of_its_bursts() {
    with_variables(&[("TIMERTREE_MAX_OVERHEAD", "5")], |clock| {
        clock.set_read_cost(10);
        for _ in 0..10 {
            work(clock, "idle", 100_000_000);
            (0..50_000).for_each(|_| tiny(clock));
        }
        assert_eq!(counts(&snapshot()), ["idle 10", "tiny 500000"]);
    });
}

#[test]
fn nothing_is_muted_without_a_valid_budget() {
    let errors = with_variables(&[("TIMERTREE_MAX_OVERHEAD", "five")], |clock| {
        clock.set_read_cost(10);
        (0..100).for_each(|_| step(clock));
        assert_eq!(numbers(&snapshot(), &["step", "tiny"]).0, 100_000);
    });
    if let Some(errors) = errors {
        assert_eq!(errors.matches("TIMERTREE_MAX_OVERHEAD is \"five\"").count(), 1, "{errors}");
    }
}

#[test]
fn a_budget_mutes_direct_recursion() {
    #[timed(name = "fib")]
    fn fib(n: u32) -> u32 {
        if n < 2 { n } else { fib(n - 1) + fib(n - 2) }
    }
    with_variables(&[("TIMERTREE_MAX_OVERHEAD", "5")], |clock| {
        clock.set_read_cost(10);
        assert_eq!(fib(25), 75_025);
        let profile = snapshot();
        assert!(
            numbers(&profile, &["fib"]).0 < 30_000 && is_muted(&profile, &["fib"]),
            "{profile}"
        );
    });
}
