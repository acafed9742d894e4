//! The finding on the cost of timing, and what that cost keeps out of the other findings.

use super::tests::{assert_healthy, job, run, sentences, warnings};
use crate::Profile;
use crate::data::ROOT;
use crate::data::metadata::key;
use crate::data::stats::{Flag, Stats};
use crate::format::Format;
use crate::format::options::ViewOptions;

fn costing(nanos: &str, mut profile: Profile) -> Profile {
    profile.metadata = [(key::TIMER_COST, nanos)].into_iter().collect();
    profile
}

#[test]
fn the_cost_is_told_with_the_settings_that_lower_it() {
    let rows = [("app::Tree::get", 400, 8_000_000), ("app::scan", 300, 2_000_000), ("load", 9, 1)];
    let findings = costing("23.4", run(1000, &rows)).findings();
    assert_eq!(
        findings[1].sentence,
        "Timing itself costs about 234 ms (10.0M timed calls at 23.4 ns each): 23.4% of the time of \
         the main thread. Set `TIMERTREE_MAX_OVERHEAD=5`, or `TIMERTREE_MUTE=Tree::get,scan` to mute \
         the scopes with 100% of those calls."
    );
    assert_eq!((findings[1].kind, findings[1].is_warning), ("overhead", true));
    assert_eq!(findings[1].path, Some(vec!["app::Tree::get".into()]));
}

#[test]
fn a_small_cost_a_few_calls_or_an_unknown_cost_are_not_told() {
    let with = |cost, calls| costing(cost, run(1000, &[("add", 900, calls)]));
    assert_eq!(warnings(&with("25", 2_000_000)).len(), 1);
    assert_healthy(&with("25", 1_900_000));
    assert_healthy(&with("1000000", 999));
    for cost in ["", "0", "-25", "NaN", "inf"] {
        assert_healthy(&with(cost, 10_000_000));
    }
}

#[test]
fn the_cost_is_summed_by_function_over_any_number_of_paths() {
    for paths in [1, 120, 12_000] {
        let mut profile = costing("25", run(4, &[]));
        for at in 0..paths {
            let stats = |total, count| Stats { total: total / paths, count, ..Stats::default() };
            let caller = profile.push(ROOT, &format!("caller{at}"), None, stats(3_600_000, 1));
            profile.push(caller, "get", None, stats(1_800_000, 120_000 / paths));
        }
        let found = warnings(&profile);
        assert!(found[0].contains("`TIMERTREE_MUTE=get`"), "{found:?}");
        assert!(!sentences(&profile).concat().contains("in `"), "nor is any caller");
    }
}

#[test]
fn untimed_calls_cost_nothing_and_direct_recursion_costs_half() {
    let mut sampled = costing("25", run(1000, &[("add", 400, 0)]));
    let stats = sampled.stats_mut(1);
    stats.count = 10_000_000;
    stats.mark(Flag::Sampled, true);
    stats.durations.record(40, 10_000_000 / 64);
    assert_healthy(&sampled);

    let with_nested = |rows: &[_]| {
        let mut profile = costing("25", run(1000, rows));
        (profile.stats_mut(1).count, profile.stats_mut(1).nested) = (10_000_001, 10_000_000);
        profile
    };
    let direct = with_nested(&[("fib", 900, 1), ("fib/log", 9, 1)]);
    assert!(warnings(&direct)[0].contains("about 125 ms"));
    let mutual = with_nested(&[("even", 900, 1), ("even/odd", 400, 1), ("even/odd/even", 9, 1)]);
    assert!(warnings(&mutual)[0].contains("about 250 ms"));
}

#[test]
fn the_cost_in_workers_is_a_share_of_their_time_and_no_wall_time() {
    let worker = run(1000, &[("get", 900, 10_000_000)]);
    let found = warnings(&costing("25", job(run(1000, &[("plan", 300, 1)]), vec![worker; 8])));
    let start = "Timing itself costs about 2.00 s, summed over threads and workers (80.0M timed calls \
                 at 25 ns each): 25.0% of the time of the 8 workers of `env`. Set";
    assert!(found[0].starts_with(start), "{found:?}");
}

#[test]
fn a_muted_scope_is_not_suggested_again_and_a_kept_budget_is_not_told() {
    let with = |calls| {
        let mut profile = costing("25", run(1000, &[("get", 400, calls), ("scan", 300, 400_000)]));
        profile.stats_mut(1).mark(Flag::Muted, true);
        profile
    };
    assert_healthy(&with(2_000_000));
    assert!(warnings(&with(7_000_000))[0].contains("`TIMERTREE_MUTE=scan`"));
}

#[test]
fn the_self_time_says_when_it_holds_that_of_muted_scopes() {
    let whole = run(1000, &[("parse", 1000, 1), ("parse/get", 1, 5000)]);
    assert_eq!(sentences(&whole), ["Self time of the main thread: 99.9% in `parse` (999 ms)."]);

    let (mut by_budget, mut by_name) = (whole.clone(), whole);
    by_budget.stats_mut(2).mark(Flag::Muted, true);
    by_name.metadata = [(key::MUTED, "scan")].into_iter().collect();
    for profile in [by_budget, by_name] {
        let expected = "Self time of the main thread, with muted scopes counted in their callers: \
                        99.9% in `parse` (999 ms).";
        assert_eq!(sentences(&profile), [expected]);
    }
}

#[test]
fn any_name_gets_a_pattern_that_survives_a_shell() {
    for (name, pattern) in [
        ("<a::Map<K, V> as b::Get<'_>>::get", "Map::get"),
        ("it's a, b ", "'it*s a* b*'"),
        ("a < b\n", "'a * b*'"),
    ] {
        let found = warnings(&costing("25", run(1000, &[(name, 900, 9_000_000)])));
        assert!(found[0].contains(&format!("`TIMERTREE_MUTE={pattern}`")), "{found:?}");
    }
}

#[test]
fn a_function_that_is_mostly_overhead_is_never_the_bottleneck() {
    // Timing `get` puts 375 ms in its own self time, and as much in that of `each`.
    let rows = [("each", 820, 1), ("each/get", 420, 30_000_000), ("parse", 170, 10)];
    let profile = costing("25", run(1000, &rows));
    assert_eq!(
        sentences(&profile)[0],
        "Self time of the main thread, apart from what is mostly the cost of timing: 17.0% in \
         `parse` (170 ms) and 1.0% outside any timer (10.0 ms)."
    );
    let mut flat = Vec::new();
    let options = ViewOptions { flat: true, ..ViewOptions::default() };
    Format::Text.write(&profile, &options, &mut flat).unwrap();
    let flat = String::from_utf8(flat).unwrap();
    let names = flat.lines().skip(1).take(4).map(|line| line.split("  ").next().unwrap());
    assert_eq!(
        Vec::from_iter(names),
        ["parse", "root", "get [mostly overhead]", "each [mostly overhead]"]
    );
    assert!(sentences(&costing("5", run(1000, &rows)))[0].contains(": 42.0% in `get`"));
}

#[test]
fn a_function_that_is_mostly_overhead_has_no_tail_and_makes_no_straggler() {
    let mut tailed = run(1000, &[("get", 400, 0)]);
    tailed.stats_mut(1).count = 20_500_000;
    tailed.stats_mut(1).durations.record(12, 20_000_000);
    tailed.stats_mut(1).durations.record(320, 500_000);
    let workers = [300, 300, 600].map(|ms| run(ms, &[("get", ms, 20_000_000)]));
    for (profile, kind) in [(tailed, "long_tail"), (Profile::parallel("env", workers), "straggler")]
    {
        let has = |profile: &Profile| profile.findings().iter().any(|found| found.kind == kind);
        assert!(has(&profile) && !has(&costing("25", profile)), "{kind}");
    }
}
