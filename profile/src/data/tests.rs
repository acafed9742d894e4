//! Properties of merging, over seeded random profiles.

use fastrand::Rng;

use super::combine::Combiner;
use super::path_table::{PathTable, Target};
use super::shares::{State, Worker};
use super::stats::{GroupKind, Stats};
use super::testing::{random, tree};
use super::totals::Totals;
use super::worker_table::{KEPT_OPEN, KEPT_OVER, KEPT_PROCESSES};
use super::{MAX_LEVELS, OVERFLOW, Profile, ROOT};

/// Every number in a profile, with no worker's name or id.
fn numbers(profile: &Profile) -> String {
    let nodes = profile.root().walk().map(|(depth, node)| {
        let shares = node.workers().map(|workers| {
            let mut shares: Vec<_> = workers.each().map(|(_, s)| (s.total, s.count)).collect();
            shares.sort_unstable();
            (shares, workers.count(), workers.min(), workers.mean(), workers.max())
        });
        let stats = Stats { shares: None, ..node.stats().clone() };
        format!(
            "{depth} {:?} {:?} {stats:?} {shares:?} {:?}\n",
            node.name(),
            node.group(),
            node.elapsed()
        )
    });
    let Profile { gauges, counters, incidents, .. } = profile;
    format!("{}{gauges:?} {counters:?} {incidents:?}", nodes.collect::<String>())
}

fn in_sequence<'a>(profiles: impl IntoIterator<Item = &'a Profile>) -> Profile {
    let mut combiner = Combiner::sequential();
    profiles.into_iter().for_each(|profile| combiner.add(profile));
    combiner.finish()
}

#[test]
fn merging_in_any_order_or_grouping_gives_the_same_numbers() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let mut profiles: Vec<_> = (0..rng.u32(2..7)).map(|i| random(rng, i % 3)).collect();
        let (parallel, sequential) = (Profile::parallel("env", &profiles), in_sequence(&profiles));
        rng.shuffle(&mut profiles);
        assert_eq!(numbers(&Profile::parallel("env", &profiles)), numbers(&parallel), "{seed}");

        let (left, right) = profiles.split_at(rng.usize(1..profiles.len()));
        let grouped = in_sequence(&[in_sequence(left), in_sequence(right)]);
        assert_eq!(numbers(&grouped), numbers(&sequential), "{seed}");

        let halves = [left, right].map(|half| Profile::parallel("env", half));
        let mut grouped = in_sequence(&halves);
        *grouped.stats_mut(ROOT) = parallel.root().stats().clone();
        assert_eq!(numbers(&grouped), numbers(&parallel), "{seed}");
    }
}

#[test]
fn a_group_has_the_shares_of_its_workers_and_leaves_self_time_alone() {
    let workers = [tree(70, &[("step", 60, 3)]), tree(100, &[("step", 90, 3), ("reset", 5, 1)])];
    let profile = Profile::parallel("env", &workers);
    assert_eq!(profile.root().self_nanos(), 100);
    let env = profile.find(&["env"]).unwrap();
    assert_eq!((env.count(), env.stats().total, env.self_nanos()), (2, 170, 15));
    let step = profile.find(&["env", "step"]).unwrap().workers().unwrap();
    assert_eq!([step.min(), step.mean(), step.max()].map(|time| time.as_nanos()), [60, 75, 90]);
    assert_eq!(step.slowest(), Some("env#1"));
    assert_eq!(profile.find(&["env", "reset"]).unwrap().workers().unwrap().count(), 1);
}

/// `rounds` reports from each of so many workers in turn. Worker `n` takes `n + 1` ns in each.
fn reports(workers: u64, rounds: u64, state: impl Fn(u64) -> State) -> Profile {
    let (mut paths, mut totals) = (PathTable::new(100), Totals::default());
    let top = paths.child(Target::ROOT, "env", Some(GroupKind::Process));
    for (round, n) in (0..rounds).flat_map(|round| (0..workers).map(move |n| (round, n))) {
        let profile = tree(n + 1, &[("step", n + 1, 1)]);
        let name = format!("env#{n}").into();
        let worker = Worker { name, state: state(n), continued: round > 0 };
        let targets = paths.insert_all(top, &profile);
        totals.add_profile(&paths, &targets, &profile, (n, &worker));
    }
    totals.profile(&paths, &[])
}

#[test]
fn many_ended_workers_keep_exact_extremes_the_slowest_and_the_lost() {
    let profile = reports(5000, 1, |n| if n < 3 { State::Lost } else { State::Ended });
    assert_eq!(profile.find(&["env"]).unwrap().count(), 5000);
    let step = profile.find(&["env", "step"]).unwrap().workers().unwrap();
    assert_eq!((step.count(), step.lost(), step.slowest()), (5000, 3, Some("env#4999")));
    assert_eq!([step.min(), step.mean(), step.max()].map(|time| time.as_nanos()), [1, 2500, 5000]);
    assert_eq!(
        (profile.workers.len(), step.in_state(State::Lost).count()),
        (KEPT_PROCESSES + 3, 3)
    );
    assert!(!step.shares.is_approximate);
}

/// Each node has other slowest workers, so a limit for each node alone would keep most of them.
#[test]
fn the_workers_of_a_wide_tree_stay_bounded_and_each_node_keeps_its_exact_extremes() {
    const WORKERS: u64 = 2500;
    let (mut paths, mut totals) = (PathTable::new(100), Totals::default());
    let top = paths.child(Target::ROOT, "env", Some(GroupKind::Process));
    let names: Vec<String> = (0..12).map(|node| format!("step{node}")).collect();
    let time = |worker: u64, node: usize| super::mix(worker, node as u64) >> 32;
    for n in 0..WORKERS {
        let rows = names.iter().enumerate().map(|(node, name)| (&**name, time(n, node), 1));
        let profile = tree(n + 1, &rows.collect::<Vec<_>>());
        let state = if n % 100 == 0 { State::Lost } else { State::Ended };
        let worker = Worker { name: format!("env#{n}").into(), state, continued: false };
        let targets = paths.insert_all(top, &profile);
        totals.add_profile(&paths, &targets, &profile, (n, &worker));
    }
    let profile = totals.profile(&paths, &[]);
    let lost = WORKERS as usize / 100;
    assert!(
        profile.workers.len() <= KEPT_OVER + KEPT_PROCESSES + lost,
        "{}",
        profile.workers.len()
    );
    let group = profile.find(&["env"]).unwrap().workers().unwrap();
    assert_eq!((group.shares().count(), group.in_state(State::Lost).count()), (256 + 23, lost));
    for (node, name) in names.iter().enumerate() {
        let workers = profile.find(&["env", name]).unwrap().workers().unwrap();
        let times = || (0..WORKERS).map(|n| time(n, node));
        let slowest = (0..WORKERS).max_by_key(|&n| time(n, node)).map(|n| format!("env#{n}"));
        assert_eq!((workers.count(), workers.lost()), (WORKERS, lost as u64));
        assert_eq!(workers.slowest(), slowest.as_deref());
        assert_eq!(
            [workers.min(), workers.mean(), workers.max()].map(|time| Some(time.as_nanos() as u64)),
            [times().min(), Some(times().sum::<u64>() / WORKERS), times().max()]
        );
    }
}

#[test]
fn many_open_workers_keep_exact_counts_and_approximate_extremes() {
    let profile = reports(3000, 3, |_| State::Open);
    let step = profile.find(&["env", "step"]).unwrap();
    assert_eq!(profile.find(&["env"]).unwrap().count(), 3000);
    assert_eq!((step.count(), step.stats().total), (9000, 3 * 3000 * 3001 / 2));
    let workers = step.workers().unwrap();
    assert_eq!((workers.count(), workers.shares().count()), (3000, KEPT_OPEN));
    assert!(workers.shares.is_approximate);
}

#[test]
fn a_merge_folds_what_would_be_too_deep_to_load() {
    let mut deep = Profile::default();
    let stats = Stats { total: 5, count: 1, ..Stats::default() };
    (0..100_000).fold(ROOT, |parent, _| deep.push(parent, "level", None, stats.clone()));
    assert_eq!(Profile::from_bytes(&deep.to_bytes()).as_ref(), Some(&deep));
    let merged = Profile::parallel("env", [deep]);
    let (depth, last) = merged.root().walk().last().unwrap();
    assert!(depth < MAX_LEVELS);
    assert_eq!((last.name(), last.stats().total), (OVERFLOW, 5));
    assert_eq!(merged.nodes().skip(2).map(|node| node.count()).sum::<u64>(), 100_000);
}

/// The reports are many and large enough that their shares are added in batches.
#[test]
fn each_share_is_exact_when_many_workers_report_large_trees_again_and_again() {
    let (rng, mut truth) = (&mut Rng::with_seed(1), std::collections::BTreeMap::new());
    let (mut paths, mut totals) = (PathTable::new(1000), Totals::default());
    let top = paths.child(Target::ROOT, "env", Some(GroupKind::Process));
    let mut names: Vec<_> = (0..400).map(|node| format!("scope {node}")).collect();
    for report in 1..=150 {
        rng.shuffle(&mut names);
        let (id, rows) = (rng.u64(..80), &names[..rng.usize(200..400)]);
        let rows: Vec<_> =
            rows.iter().map(|name| (&**name, rng.u64(1..99), rng.u64(1..9))).collect();
        for &(name, total, count) in &rows {
            let sums: &mut (u64, u64) = truth.entry((name.to_owned(), id)).or_default();
            *sums = (sums.0 + total, sums.1 + count);
        }
        let worker = Worker { name: id.to_string().into(), state: State::Open, continued: false };
        let profile = tree(40_000, &rows);
        let targets = paths.insert_all(top, &profile);
        totals.add_profile(&paths, &targets, &profile, (id, &worker));
        if report % 75 == 0 {
            let merged = totals.profile(&paths, &[]);
            let shares = merged.find(&["env"]).unwrap().children().flat_map(|node| {
                let shares = node.stats().shares.iter().flat_map(|shares| &shares.by_worker);
                shares.map(move |s| ((node.name().to_owned(), s.worker), (s.total, s.count)))
            });
            assert!(shares.collect::<std::collections::BTreeMap<_, _>>() == truth);
            assert!(truth.keys().all(|(_, id)| merged.workers.contains_key(id)));
        }
    }
}

#[test]
fn nodes_that_share_their_names_keep_them_in_a_copy_and_in_the_binary_form() {
    let (mut paths, mut totals) = (PathTable::new(usize::MAX / 2), Totals::default());
    let inner = "größe::of_a_function_that_every_caller_has";
    for caller in 0..4000 {
        let caller = paths.child(Target::ROOT, &caller.to_string(), None);
        totals.at(paths.child(caller, inner, None).id).count = 1;
    }
    let profile = totals.profile(&paths, &[]);
    assert!(profile.names.len() < 2000 * inner.len(), "{} bytes", profile.names.len());
    assert!((0..4000).all(|caller| profile.find(&[&caller.to_string(), inner]).is_some()));
    assert_eq!(Profile::from_bytes(&profile.to_bytes()), Some(profile));
}
