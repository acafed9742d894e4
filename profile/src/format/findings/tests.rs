//! Each fault planted in a profile with exact times, beside the healthy profile nearest to it.

use fastrand::Rng;

use crate::Profile;
use crate::data::combine::Combiner;
use crate::data::incidents::Incident;
use crate::data::metadata::key;
use crate::data::metrics::Metric;
use crate::data::shares::State;
use crate::data::stats::{Flag, GroupKind, Stats};
use crate::data::testing::{random, tree};
use crate::data::{NodeId, ROOT};
use crate::format::json;

const MS: u64 = 1_000_000;

/// A profile of `total` ms from rows of path, ms and calls. A name that ends in `_wait` is a wait.
pub(super) fn run(total: u64, rows: &[(&str, u64, u64)]) -> Profile {
    let rows: Vec<_> = rows.iter().map(|&(path, ms, calls)| (path, ms * MS, calls)).collect();
    let mut profile = tree(total * MS, &rows);
    for id in 1..=rows.len() as NodeId {
        let is_wait = profile.node(id).name().ends_with("_wait");
        profile.stats_mut(id).mark(Flag::Wait, is_wait);
    }
    profile
}

/// `parent` with `workers` as the processes of `env`.
pub(super) fn job(parent: Profile, workers: impl IntoIterator<Item = Profile>) -> Profile {
    let mut job = Profile::parallel("env", workers);
    job.stats_mut(ROOT).total = parent.root().stats().total;
    for node in parent.root().children() {
        job.push(ROOT, node.name(), None, node.stats().clone());
    }
    job
}

/// Workers that take these ms in `solve`, in 100 steps, and wait for the rest of a second.
fn team(solve: &[u64]) -> Profile {
    let worker = |&ms: &u64| {
        let step = [("step", 1000, 100), ("step/encode", 100, 100), ("step/solve", ms, 100)];
        run(1000, &[&step[..], &[("step/next_wait", 900 - ms, 100)]].concat())
    };
    job(run(1000, &[("act", 100, 100), ("collect_wait", 900, 100)]), solve.iter().map(worker))
}

fn id(profile: &Profile, path: &[&str]) -> NodeId {
    profile.find(path).unwrap().id()
}

pub(super) fn sentences(profile: &Profile) -> Vec<String> {
    profile.findings().iter().map(ToString::to_string).collect()
}

pub(super) fn warnings(profile: &Profile) -> Vec<String> {
    let warnings = profile.findings().into_iter().filter(|finding| finding.is_warning());
    warnings.map(|finding| finding.sentence).collect()
}

#[track_caller]
pub(super) fn assert_healthy(profile: &Profile) {
    assert_eq!(warnings(profile), [""; 0]);
}

#[test]
fn self_time_is_summed_by_function() {
    let rows = [("a", 400, 1), ("a/sort", 390, 1), ("b", 560, 1), ("b/sort", 310, 1)];
    assert_eq!(
        sentences(&run(1000, &rows)),
        ["Self time of the main thread: 70.0% in `sort` (700 ms) and 25.0% in `b` (250 ms)."]
    );
    assert_eq!(sentences(&run(1000, &[])), [""; 0]);
}

#[test]
fn an_estimate_in_a_finding_is_marked_and_no_larger_than_the_run() {
    let mut profile = run(800, &[("insert", 1280, 50)]);
    profile.stats_mut(1).mark(Flag::Sampled, true);
    assert_eq!(sentences(&profile), ["Self time of the main thread: 100% in `insert` (~800 ms)."]);
}

#[test]
fn a_straggler_is_named_with_its_innermost_slow_function() {
    assert_eq!(
        warnings(&team(&[300, 310, 900, 290])),
        ["`env#2` is a straggler: it takes 3.0× as long in `solve` as the median of 3 other \
          workers of `env` (9.00 ms a call against 3.00 ms, 600 ms more in all). \
          That costs the job up to 59.0%."]
    );
    assert!(warnings(&team(&[800, 400]))[0].contains("2.0× as long in `solve` as the other"));
}

#[test]
fn among_32_even_workers_a_fifth_slower_stands_out() {
    let mut solve: Vec<u64> = (0..32).map(|i| 695 + i % 11).collect();
    assert_healthy(&team(&solve));
    (solve[7], solve[20]) = (840, 830);
    let found = warnings(&team(&solve));
    assert!(found[0].starts_with("`env#7` is a straggler: it takes 1.20× as long in `solve`"));
    assert!(found[0].ends_with("`env#20` is slow there too."), "{found:?}");
}

#[test]
fn workers_that_all_vary_have_no_straggler() {
    let mut rng = Rng::with_seed(1);
    for workers in [2, 3, 4, 8, 32, 200].repeat(20) {
        let solve: Vec<u64> = (0..workers).map(|_| rng.u64(600..690)).collect();
        assert_healthy(&team(&solve));
    }
    assert_healthy(&team(&[300, 400, 500, 600, 700, 800]));
}

#[test]
fn a_worker_that_is_slow_in_a_small_part_of_its_work_is_no_straggler() {
    let worker = |send| run(1000, &[("solve", 600, 100), ("send", send, 100)]);
    assert_healthy(&Profile::parallel("env", [worker(60), worker(190)]));
    assert_eq!(warnings(&Profile::parallel("env", [worker(60), worker(390)])).len(), 1);
}

#[test]
fn a_tail_of_microseconds_is_told_only_where_no_worker_takes_the_core() {
    let mut alone = run(1000, &[("send", 300, 0)]);
    alone.stats_mut(1).durations.record(5_000, 10_000);
    alone.stats_mut(1).durations.record(250_000, 1000);
    assert!(warnings(&alone)[0].starts_with("`send` has a long tail"));
    assert_healthy(&job(alone, [run(1000, &[("step", 900, 10)])]));
}

#[test]
fn one_slow_call_makes_no_straggler() {
    let mut profile = team(&[300, 300, 600, 300]);
    for path in [&["env", "step"][..], &["env", "step", "solve"]] {
        profile.stats_mut(id(&profile, path)).durations.record(303 * MS, 1);
    }
    assert_healthy(&profile);
}

#[test]
fn a_rank_that_was_dealt_more_work_is_a_straggler_but_a_thread_is_not() {
    let ranks = [100, 100, 250].map(|calls| run(calls * 4, &[("solve", calls * 4, calls)]));
    assert_eq!(
        warnings(&Profile::parallel("ranks", &ranks)),
        ["`ranks#2` is a straggler: it takes 2.5× as long in `solve` as the median of 2 other \
          workers of `ranks` (1.00 s in 250 calls against 400 ms in 100). \
          That costs the job up to 60.0%."]
    );
    let processes = Profile::parallel("ranks", &ranks);
    let mut pool = run(1000, &[]);
    pool.workers = processes.workers.clone();
    for node in processes.nodes().skip(1) {
        let group = node.group().map(|_| GroupKind::Context);
        pool.push(node.id() - 1, node.name(), group, node.stats().clone());
    }
    assert_healthy(&pool);
}

#[test]
fn workers_that_wait_for_a_busy_parent_are_idle() {
    let parent = || run(1000, &[("learn", 880, 100), ("collect_wait", 100, 100)]);
    let marked = run(1000, &[("step", 100, 100), ("next_wait", 900, 100)]);
    assert_eq!(
        warnings(&job(parent(), vec![marked; 4])),
        ["Workers sit idle: the 4 workers of `env` spend 90.0% of their time waiting in \
          `next_wait`, while the main thread spends 88.0% of its time working, most of all in \
          `learn`."]
    );
    let unmarked = job(parent(), vec![run(1000, &[("step", 100, 100)]); 4]);
    assert!(warnings(&unmarked)[0].contains("90.0% of their time outside any timer"));
    let short_lived = run(100, &[("step", 10, 1)]);
    assert_healthy(&job(parent(), vec![short_lived; 4]));
}

#[test]
fn a_parent_that_waits_for_busy_workers_is_told_so_without_a_warning() {
    let profile = team(&[800; 4]);
    assert_healthy(&profile);
    assert_eq!(
        sentences(&profile)[2],
        "Workers set the pace: the main thread spends 90.0% of its time waiting in \
         `collect_wait`, while the 4 workers of `env` spend 90.0% of their time working, most of \
         all in `solve`."
    );
    assert_eq!(sentences(&team(&[400; 4])).len(), 2, "sides that take turns are in balance");
}

#[test]
fn a_wait_is_told_once_it_takes_a_fifth() {
    let with = |ms| run(1000, &[("stage", 1000, 50), ("stage/device_wait", ms, 50)]);
    assert_healthy(&with(150));
    assert_eq!(
        warnings(&with(600)),
        ["A wait takes a large share: the main thread spends 60.0% of its time waiting in \
          `device_wait` (600 ms in 50 waits, p95 12.0 ms)."]
    );
    let rank = run(1000, &[("solve", 600, 10), ("barrier_wait", 400, 10)]);
    let found = warnings(&Profile::parallel("ranks", vec![rank; 4]));
    assert!(found[0].contains("spend 40.0% of their time waiting in `barrier_wait`"));
}

#[test]
fn an_async_wait_is_told_by_its_elapsed_time() {
    let mut profile = run(1000, &[("fetch_wait", 1, 40)]);
    let stats = profile.stats_mut(1);
    stats.mark(Flag::Future, true);
    profile.metrics.add(Metric::Elapsed, 1, 3000 * MS);
    assert_eq!(
        warnings(&profile),
        ["A wait takes a large share: futures spend 3.00 s waiting in `fetch_wait`, summed over \
          40 calls, in a run of 1.00 s."]
    );
}

#[test]
fn workers_are_idle_in_async_waits_only_while_they_do_nothing_else() {
    let with = |working| {
        let mut worker = run(1000, &[("fetch_wait", 1, 40), ("step", working, 40)]);
        worker.stats_mut(1).mark(Flag::Future, true);
        worker.metrics.add(Metric::Elapsed, 1, 30_000 * MS);
        let found = warnings(&job(run(1000, &[("learn", 950, 1)]), [worker]));
        found.into_iter().find(|sentence| sentence.starts_with("Workers sit idle"))
    };
    assert!(with(100).unwrap().contains("spends 90.0% of its time waiting in `fetch_wait`"));
    assert_eq!(with(900), None);
}

#[test]
fn a_function_between_repeats_gets_no_tail_from_the_time_of_the_repeats() {
    let mut profile = run(2000, &[("eval", 2000, 1), ("eval/call", 300, 0)]);
    let stats = profile.stats_mut(2);
    stats.count = 1020;
    stats.durations.record(MS, 1000);
    stats.durations.record(50 * MS, 20);
    (profile.stats_mut(1).count, profile.stats_mut(1).nested) = (1021, 1020);
    assert_healthy(&profile);
    profile.stats_mut(2).total = 2000 * MS;
    assert!(warnings(&profile)[0].starts_with("`eval > call` has a long tail"));
}

#[test]
fn a_long_tail_is_told_at_its_source_if_it_costs_time() {
    let with = |whole, slow_calls| {
        let total = 1000 + 50 * slow_calls;
        let mut profile = run(whole, &[("frame", total, 0), ("frame/gc", total, 0)]);
        for id in [1, 2] {
            let stats = profile.stats_mut(id);
            stats.count = 1000 + slow_calls;
            stats.durations.record(MS, 1000);
            stats.durations.record(50 * MS, slow_calls);
        }
        profile
    };
    assert_eq!(
        warnings(&with(2000, 20)),
        ["`frame > gc` has a long tail: its p99 of 50.0 ms is 50× its median of 1.00 ms, and the \
          slow calls take 49.9% of its time."]
    );
    assert_healthy(&with(2000, 3));
    assert_healthy(&with(60_000, 20));
}

#[test]
fn lost_running_and_silent_workers_are_told() {
    let mut profile = team(&[400; 4]);
    for worker in profile.workers.values_mut() {
        worker.state = match &*worker.name {
            "env#1" | "env#3" => State::Lost,
            "env#0" => State::Running,
            _ => State::Ended,
        };
    }
    let shares = profile.stats_mut(id(&profile, &["env"])).shares.as_mut().unwrap();
    (shares.expected, shares.reported) = (6, 4);
    assert_eq!(
        warnings(&profile),
        [
            "2 of 4 workers of `env` (`env#1` and `env#3`) were lost: what they recorded after \
             the last report is missing.",
            "1 of 4 workers of `env` (`env#0`) was still running: its times end at the last report.",
            "6 workers were expected in `env` and 4 reported. A worker is silent if it failed to \
             start or has not called `start`.",
        ]
    );
}

#[test]
fn the_innermost_open_scope_is_told() {
    let mut profile = run(1000, &[("train", 900, 0), ("train/connect", 800, 0)]);
    (profile.stats_mut(1).running, profile.stats_mut(2).running) = (1, 1);
    assert_eq!(
        warnings(&profile),
        ["Still running when the profile was made: `train > connect` (800 ms so far)."]
    );
    let ml_agents = run(1000, &[("advance", 0, 0), ("advance/update", 500, 3)]);
    assert_eq!(warnings(&ml_agents), ["Still running when the profile was made: `advance`."]);
}

#[test]
fn every_limit_and_incident_has_a_sentence_with_its_count() {
    assert_eq!(
        warnings(&run(1000, &[("a", 90, 1), ("a/(overflow)", 70, 7), ("(overflow)", 10, 2)])),
        ["The limit on paths or on depth was reached: 9 calls (80.0 ms) were folded into \
          `a > (overflow)` and 1 more such node."]
    );
    for kind in Incident::ALL {
        let mut profile = Profile::default();
        profile.incidents.note(kind, 37);
        assert!(matches!(&warnings(&profile)[..], [only] if only.contains("37 ")), "{kind:?}");
    }
}

#[test]
fn a_group_from_ml_agents_gets_no_number_of_workers() {
    let mut profile =
        run(1000, &[("env_step", 90, 77), ("env_step/workers", 1, 77), ("learn", 900, 5)]);
    let stats = |ms| Stats { total: ms * MS, count: 77, ..Stats::default() };
    let group = profile.push(2, "worker_root", Some(GroupKind::Unknown), stats(2000));
    profile.push(group, "step", None, stats(200));
    // Only the reader knows that `env_step` polls the workers.
    let mut file = Vec::new();
    json::write(&profile, &mut file).unwrap();
    let profile = json::read(&file).unwrap();
    assert_eq!(
        warnings(&profile),
        [
            "Workers sit idle: `worker_root` spends 90.0% of its time outside any timer (blocked, or \
          in untimed code), while the main thread spends 90.1% of its time working, most of all \
          in `learn`."
        ]
    );
}

#[test]
fn any_profile_gets_a_few_printable_sentences_that_do_not_depend_on_its_order() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..300 {
        let mut parts = [random(&mut rng, 2), random(&mut rng, 1)];
        // A rank keeps a part's name the same in either order.
        for (part, rank) in parts.iter_mut().zip(["0", "1"]) {
            part.metadata = part.metadata.iter().chain([(key::RANK, rank)]).collect();
        }
        let [forwards, backwards] = [[0, 1], [1, 0]].map(|order| {
            let mut all = Combiner::parallel("job");
            order.iter().for_each(|&at| all.add(&parts[at]));
            sentences(&all.finish())
        });
        assert_eq!(forwards, backwards);
        assert!(forwards.len() < 25 && !forwards.concat().contains(char::is_control));
    }
}
