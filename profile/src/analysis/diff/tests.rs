use fastrand::Rng;

use super::*;
use crate::data::testing::{random, tree};

const GATE: Gate = Gate::over(5.0);

fn pair(before: Profile, after: Profile) -> Diff {
    Diff::new(&[before], &[after]).unwrap()
}

fn failures(diff: &Diff, gate: Gate) -> Vec<(&str, Measure)> {
    diff.failures(gate).map(|rise| (rise.path.name(), rise.measure)).collect()
}

#[test]
fn rows_and_remainder_add_up_to_the_whole_change() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..200 {
        let mut side = || (0..rng.usize(1..4)).map(|_| random(&mut rng, 2)).collect::<Vec<_>>();
        let diff = Diff::new(&side(), &side()).unwrap();
        for section in diff.sections() {
            let rows: f64 = section.rows.iter().map(PathChange::amount).sum();
            let sum = rows + section.remainder[1] - section.remainder[0];
            assert!((sum - section.whole.amount()).abs() < 1.0, "{sum} {:?}", section.whole);
            assert!(section.rows.is_sorted_by(|a, b| a.amount().abs() >= b.amount().abs()));
            assert!(section.rows.iter().all(|row| row.path.is_parallel() == section.is_parallel));
        }
    }
}

#[test]
fn a_change_splits_into_more_calls_and_slower_calls() {
    let before = tree(9000, &[("both", 1000, 10), ("gone", 300, 3), ("open", 500, 0)]);
    let after = tree(9000, &[("both", 3000, 20), ("new", 700, 7), ("open", 600, 0)]);
    let diff = pair(before, after);
    let rows = &diff.sections()[0].rows;
    let split: Vec<_> =
        rows.iter().map(|row| (row.path.name(), row.more_calls(), row.slower_calls())).collect();
    let want = [
        ("root", 0.0, -2500.0),
        ("both", 1000.0, 1000.0),
        ("new", 700.0, 0.0),
        ("gone", -300.0, 0.0),
        ("open", 0.0, 100.0),
    ];
    assert_eq!(split, want);
}

#[test]
fn only_the_outermost_new_and_vanished_paths_are_listed() {
    let diff =
        pair(tree(90, &[("a", 50, 1), ("a/x", 9, 1)]), tree(90, &[("b", 7, 1), ("b/x", 1, 1)]));
    let listed = |status| -> Vec<_> {
        diff.outermost(status).iter().map(|&(path, total)| (path.name(), total)).collect()
    };
    assert_eq!(
        (listed(Status::New), listed(Status::Vanished)),
        (vec![("b", 7.0)], vec![("a", 50.0)])
    );
}

#[test]
fn per_makes_a_longer_run_equal_and_refuses_an_unclear_name() {
    let run = |steps| tree(100 * steps, &[("a::step", 80 * steps, steps), ("b::step", 0, 0)]);
    let mut diff = pair(run(10), run(70));
    assert_eq!(failures(&diff, GATE).len(), 2);
    let error = |name| diff.clone().per(name).unwrap_err().to_string();
    assert!(error("step").contains(r#"it fits 2 names, such as "a::step" and "b::step""#));
    assert!(error("tep").starts_with(r#"no scope is called "tep""#));
    assert!(error("b::step").ends_with("run 1 before has none"));
    diff.divide_by("a::step").unwrap();
    assert_eq!(diff.means(diff.paths.root(), Measure::Total), [100.0, 100.0]);
    assert_eq!(failures(&diff, GATE), []);
}

#[test]
fn the_gate_takes_self_time_or_total_and_passes_over_small_times() {
    let run = |small: u64, exact: u64| {
        let leaves = [("sum/a", small, 1), ("sum/b", small, 1), ("exact", exact, 1)];
        tree(100_000, &[&[("sum", 2 * small, 1)], &leaves[..]].concat())
    };
    let diff = pair(run(600, 10_000), run(900, 10_500));
    assert_eq!(failures(&diff, GATE), [("sum", Measure::Total)]);
    assert_eq!(failures(&diff, Gate { min_percent: 0.5, ..GATE }).len(), 3);
    let diff = pair(run(600, 10_000), run(600, 10_501));
    assert_eq!(failures(&diff, GATE), [("exact", Measure::SelfTime)]);
}

/// The moves between two runs that have scopes of these names side by side.
fn moves(before: &[&str], after: &[&str]) -> Vec<String> {
    let run = |names: &[&str]| {
        let mut run = Profile::default();
        names.iter().for_each(|name| _ = run.push(ROOT, name, None, Stats::default()));
        run
    };
    pair(run(before), run(after)).moves.iter().map(|(new, old)| format!("{old} to {new}")).collect()
}

#[test]
fn a_function_that_moved_is_matched() {
    for (old, new) in [
        ("app::solve", "app::core::solve"),
        ("solve", "app::solve"),
        ("<a::Env as a::Gym>::step", "<b::Env as c::Gym>::step"),
        ("app.Env.step", "app.envs.Env.step"),
        ("step (src/env.py:12)", "step (src/env.py:15)"),
        ("env.py(12): step", "envs/cart.py(7): step"),
    ] {
        assert_eq!(moves(&[old, "other"], &[new, "other"]), [format!("{old} to {new}")]);
    }
    let renamed_crate = moves(&["x::a::run", "x::b::run"], &["y::b::run", "y::a::run"]);
    assert_eq!(renamed_crate, ["x::a::run to y::a::run", "x::b::run to y::b::run"]);
}

#[test]
fn a_doubtful_move_is_not_matched() {
    let cases: [[&[&str]; 2]; 7] = [
        [&["<module> (re/__init__.py:1)"], &["<module> (json/__init__.py:1)"]],
        [&["a::run"], &["b::run", "c::run"]],
        [&["a::run", "b::run"], &["c::run"]],
        [&["a::run"], &["a::run", "b::run"]],
        [&["a::Env::new"], &["a::Agent::new"]],
        [&["<a::T as Debug>::fmt"], &["<b::T as Display>::fmt"]],
        [&["read a.txt"], &["read b.txt"]],
    ];
    for [before, after] in cases {
        assert_eq!(moves(before, after), [""; 0], "{before:?}");
    }
    let run = |path| tree(9, &[("load", 4, 1), ("save", 4, 1), (path, 1, 1)]);
    assert!(pair(run("load/a::init"), run("save/b::init")).moves.is_empty(), "another caller");
}

#[test]
fn a_moved_function_keeps_what_it_calls_and_still_fails_if_it_is_slower() {
    let before = tree(100, &[("a::f", 90, 1), ("a::f/a::g", 50, 1), ("a::f/a::g/h", 9, 1)]);
    let after = |g| tree(100, &[("b::f", 90, 1), ("b::f/b::g", g, 1), ("b::f/b::g/h", 9, 1)]);
    let diff = pair(before.clone(), after(50));
    let statuses: Vec<_> = diff.paths.nodes().map(|path| diff.status(path)).collect();
    assert_eq!(statuses, [Status::Kept, Status::Moved, Status::Moved, Status::Kept]);
    assert_eq!(failures(&diff, GATE), []);
    assert_eq!(failures(&pair(before, after(60)), GATE), [("b::g", Measure::SelfTime)]);
}

#[test]
fn whatever_fails_any_gate_is_marked_as_slower() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..100 {
        let diff = pair(random(&mut rng, 2), random(&mut rng, 2));
        let gate = Gate { min_percent: 0.0, ..Gate::over(rng.f64() * 50.0) };
        let trends = diff.trends(Some(gate));
        let marked = trends.iter().flatten().filter(|trend| trend.fails);
        assert!(marked.clone().all(|trend| trend.change.amount() > 0.0));
        assert_eq!(marked.count(), diff.failures(gate).count());
    }
}

/// Seven runs of 200 paths, ten of them parents, that each vary by `noise`. The path `hot` is 5% of
/// the run, varies by 2%, and is `slower` by that factor.
fn simulate(rng: &mut Rng, noise: f64, slower: f64) -> Vec<Profile> {
    let mut vary = |mean: f64, noise: f64| {
        let normal =
            (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos();
        (mean * (1.0 + noise * normal)).max(0.0) as u64
    };
    let run = |_| {
        let mut profile = Profile::default();
        let mut parent = ROOT;
        for i in 0..200 {
            // A fifth of the paths are large enough for the gate.
            let (name, own) = match i {
                1 => ("hot".into(), vary(5e7 * slower, 0.02)),
                _ => (format!("f{i}"), vary(if i % 5 == 2 { 2e7 } else { 1.5e8 / 159.0 }, noise)),
            };
            let above = if i % 20 == 0 { ROOT } else { parent };
            let id = profile.push(
                above,
                &name,
                None,
                Stats { total: own, count: 1, ..Stats::default() },
            );
            profile.stats_mut(ROOT).total += own;
            if above == ROOT {
                parent = id;
            } else {
                profile.stats_mut(parent).total += own;
            }
        }
        profile
    };
    (0..7).map(run).collect()
}

#[test]
fn the_gate_raises_few_false_alarms_and_catches_a_planted_slowdown() {
    const TRIALS: usize = 200;
    let mut rng = Rng::with_seed(2);
    for noise in [0.02, 0.1, 0.3] {
        let (mut alarms, mut caught) = (0, 0);
        for _ in 0..TRIALS {
            let before = simulate(&mut rng, noise, 1.0);
            let same = Diff::new(&before, &simulate(&mut rng, noise, 1.0)).unwrap();
            alarms += usize::from(!failures(&same, GATE).is_empty());
            let slow = Diff::new(&before, &simulate(&mut rng, noise, 1.15)).unwrap();
            caught += usize::from(failures(&slow, GATE).contains(&("hot", Measure::SelfTime)));
        }
        println!("noise {noise}: {alarms} false alarms and {caught} caught in {TRIALS} trials");
        assert!(alarms * 20 <= TRIALS && caught * 10 >= TRIALS * 9);
    }
}

#[test]
fn all_intervals_hold_together_in_95_of_100_comparisons() {
    let mut rng = Rng::with_seed(3);
    let missed = (0..200).filter(|_| {
        let diff = Diff::new(&simulate(&mut rng, 0.1, 1.0), &simulate(&mut rng, 0.1, 1.0)).unwrap();
        let mut changes = diff.paths.nodes().map(|path| diff.change(path, Measure::SelfTime));
        changes.any(|change| change.is_beyond_noise() == Some(true))
    });
    assert!(missed.count() <= 10);
}

#[test]
fn runs_without_noise_give_an_interval_of_no_width() {
    let change = Change::between([vec![5.0; 3], vec![7.0; 2]], 10);
    assert_eq!((change.interval, change.is_beyond_noise()), (Some((2.0, 2.0)), Some(true)));
    assert_eq!(Change::between([vec![5.0], vec![7.0]], 10).interval, None);
}
