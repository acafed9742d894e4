//! Folding against a naive model, and the bounds on estimates.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;
use crate::data::ROOT;
use crate::data::stats::{Flag, GroupKind, Stats};
use crate::data::testing::{lifelike, tree};

/// By path, the self time and the calls.
type Model = BTreeMap<Vec<&'static str>, (u64, u64)>;

/// Makes random calls from the end of two paths: the true stack, and the stack with repeats folded.
fn make_calls(rng: &mut Rng, paths: [&[&'static str]; 2], models: &mut [Model; 2]) {
    for _ in 0..rng.usize(..3 + usize::from(paths[0].is_empty())) * usize::from(paths[0].len() < 9)
    {
        let (name, time) = (["a", "b", "c", "d"][rng.usize(..4)], rng.u64(1..1000));
        let kept = paths[1].iter().position(|&step| step == name).unwrap_or(paths[1].len());
        let callee = [[paths[0], &[name]].concat(), [&paths[1][..kept], &[name]].concat()];
        for (model, path) in models.iter_mut().zip(&callee) {
            let (self_time, calls) = model.entry(path.clone()).or_default();
            (*self_time, *calls) = (*self_time + time, *calls + 1);
        }
        make_calls(rng, [&callee[0], &callee[1]], models);
    }
}

fn total_in(model: &Model, path: &[&str]) -> u64 {
    model.iter().filter(|(below, _)| below.starts_with(path)).map(|(_, numbers)| numbers.0).sum()
}

fn profile_of(model: &Model) -> Profile {
    let joined: Vec<String> = model.keys().map(|path| path.join("/")).collect();
    let rows = model
        .iter()
        .zip(&joined)
        .map(|((path, own), name)| (&**name, total_in(model, path), own.1));
    tree(total_in(model, &[]) + 1, &rows.collect::<Vec<_>>())
}

#[test]
fn folding_gives_every_worker_the_tree_of_a_naive_model() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let mut workers = [(); 3].map(|()| [Model::new(), Model::new()]);
        workers.iter_mut().for_each(|models| make_calls(rng, [&[], &[]], models));
        let [recorded, expected] = [0, 1].map(|which| {
            Profile::parallel("a", workers.iter().map(|models| profile_of(&models[which])))
        });
        let numbers = |profile: &Profile| -> Vec<_> {
            let each = profile.root().walk().map(|(depth, node)| {
                let Stats { total, count, shares, .. } = node.stats().clone();
                (depth, node.name().to_owned(), total, count, shares)
            });
            each.collect()
        };
        let figures = Figures::new(&recorded, false);
        assert_eq!(numbers(figures.profile()), numbers(&expected), "{seed}");
        assert_eq!(figures.is_folded, numbers(&recorded) != numbers(&expected), "{seed}");
        assert_eq!(Figures::new(&recorded, true).profile(), &recorded);
    }
}

#[test]
fn a_function_between_repeats_has_a_mean_that_fits_its_total_and_no_percentiles() {
    let rows = [("a", 1000, 1), ("a/b", 900, 1), ("a/b/a", 800, 1), ("a/b/a/b", 750, 1)];
    let recorded = tree(1000, &[&rows[..], &[("a/b/a/b/leaf", 700, 2)]].concat());
    let figures = Figures::new(&recorded, false);
    let row = |path: &[&str]| {
        let row = figures.row(figures.profile().find(path).unwrap());
        (row.total, row.self_time, row.count, row.mean(), row.quantile(0.95))
    };
    assert_eq!(row(&["a"]), (1000, 150, 2, Some(1000), Some(1000)));
    assert_eq!(row(&["a", "b"]), (850, 150, 2, Some(850), Some(900)));

    // The recorder has folded this one: `b` lost the 800 ns that its outermost call spent in `a`.
    let mut recorded = tree(1000, &[("a", 1000, 1), ("a/b", 900, 1), ("a/leaf", 700, 1)]);
    (recorded.stats_mut(1).count, recorded.stats_mut(1).nested) = (2, 1);
    let stats = recorded.stats_mut(2);
    (stats.total, stats.count, stats.nested) = (100, 4, 3);
    let figures = Figures::new(&recorded, true);
    let between = figures.row(recorded.node(2));
    assert_eq!((between.mean(), between.quantile(0.95)), (Some(25), None));
    assert_eq!(figures.row(recorded.node(3)).quantile(0.95), Some(700));
}

#[test]
fn recursion_is_not_folded_across_a_group_and_a_group_at_two_depths_keeps_its_workers() {
    let worker = Profile::parallel("env", vec![tree(50, &[("a", 40, 1)]); 2]);
    let mut recorded = tree(100, &[("a", 90, 1), ("a/b", 80, 1), ("a/b/a", 70, 1)]);
    recorded.workers = worker.workers.clone();
    for parent in [1, 3] {
        let group =
            recorded.push(parent, "env", Some(GroupKind::Process), worker.node(1).stats().clone());
        recorded.push(group, "a", None, worker.node(2).stats().clone());
    }
    let figures = Figures::new(&recorded, false);
    let [group, inner] =
        [&["a", "env"][..], &["a", "env", "a"]].map(|path| figures.profile().find(path).unwrap());
    assert_eq!(
        (group.count(), figures.total(group), group.workers().unwrap().count()),
        (2, 200, 2)
    );
    assert_eq!((inner.count(), figures.total(inner), figures.profile().nodes().len()), (4, 160, 5));
}

#[test]
fn a_hundred_thousand_levels_fold_into_two() {
    let mut deep = tree(100_000, &[]);
    (0..100_000).fold(ROOT, |parent, level| {
        let stats = Stats { total: 100_000 - level, count: 1, ..Stats::default() };
        deep.push(parent, ["a", "b"][level as usize % 2], None, stats)
    });
    let figures = Figures::new(&deep, false);
    let rows = figures.profile().nodes().map(|node| (node.count(), figures.self_time(node)));
    assert_eq!(rows.collect::<Vec<_>>(), [(1, 0), (50_000, 50_000), (50_000, 50_000)]);
}

/// The totals that views show for `rows`, in which a name that ends in `~` is sampled.
fn shown_totals(run: u64, rows: &[(&str, u64, u64)]) -> Vec<u64> {
    let mut recorded = tree(run, rows);
    for id in 1..=rows.len() as NodeId {
        let is_sampled = recorded.node(id).name().ends_with('~');
        recorded.stats_mut(id).mark(Flag::Sampled, is_sampled);
    }
    let figures = Figures::new(&recorded, false);
    figures.profile().nodes().skip(1).map(|node| figures.total(node)).collect()
}

#[test]
fn an_estimate_lies_between_its_measured_children_and_what_its_parent_has_left() {
    assert_eq!(shown_totals(900, &[("load", 800, 1), ("load/insert~", 1280, 9)]), [800, 800]);
    assert_eq!(shown_totals(900, &[("load", 800, 1), ("load/insert~", 700, 9)]), [800, 700]);
    assert_eq!(shown_totals(100, &[("a", 40, 1), ("b~", 300, 9), ("c~", 100, 9)]), [40, 45, 15]);
    assert_eq!(shown_totals(900, &[("insert~", 5, 9), ("insert~/grow", 800, 1)]), [800, 800]);
    assert_eq!(
        shown_totals(100, &[("open", 0, 0), ("open/a~", 500, 9), ("open/a~/b~", 900, 9)]),
        [100; 3]
    );
}

#[test]
fn an_estimate_in_a_thread_is_bounded_by_the_run_and_so_is_each_workers_share() {
    let mut thread = tree(5000, &[("insert", 5000, 9)]);
    thread.stats_mut(1).mark(Flag::Sampled, true);
    let processes = Profile::parallel("pool", vec![thread; 2]);
    let mut recorded = tree(100, &[]);
    recorded.workers = processes.workers.clone();
    recorded.push(ROOT, "pool", Some(GroupKind::Thread), processes.node(1).stats().clone());
    recorded.push(1, "insert", None, processes.node(2).stats().clone());
    let figures = Figures::new(&recorded, false);
    for node in figures.profile().nodes().skip(1) {
        assert_eq!((figures.total(node), node.workers().unwrap().max().as_nanos()), (200, 100));
    }
}

#[test]
fn in_any_run_no_estimate_exceeds_its_parent() {
    for seed in 0..500 {
        let recorded = lifelike(&mut Rng::with_seed(seed), seed as u32 % 3);
        for figures in [false, true].map(|unfold| Figures::new(&recorded, unfold)) {
            for node in figures.profile().nodes().filter(|node| node.stats().has(Flag::Sampled)) {
                let limits = [node.parent().unwrap(), figures.lane(node)];
                assert!(
                    limits.iter().all(|&above| figures.busy(node) <= figures.busy(above)),
                    "{seed}"
                );
            }
        }
    }
}

#[test]
fn in_any_one_process_the_children_fit_and_folding_keeps_each_functions_calls_and_time() {
    for seed in 0..1000 {
        let recorded = lifelike(&mut Rng::with_seed(seed), 0);
        let [folded, unfolded] = [false, true].map(|unfold| {
            let figures = Figures::new(&recorded, unfold);
            let mut by_function = BTreeMap::<String, (u64, u64)>::new();
            for node in figures.profile().nodes() {
                let below: u64 = node.children().map(|child| figures.busy(child)).sum();
                let own = figures.busy(node).checked_sub(below).unwrap_or_else(|| panic!("{seed}"));
                let sums = by_function.entry(node.name().into()).or_default();
                *sums = (sums.0 + own, sums.1 + node.count());
            }
            by_function
        });
        assert_eq!(folded, unfolded, "{seed}");
    }
}
