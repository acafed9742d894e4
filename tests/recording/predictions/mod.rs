//! Predictions, against a simulator that really makes the change.

mod jobs;
mod simulator;

use fastrand::Rng;
use serde_json::Value;
use timertree::__private::FakeClock;
use timertree::{Profile, TimedFuture};
use timertree_profile::format::why::Why;

use crate::{json, on_fake_clock, work};
use jobs::{MS, Shape, Times, with_updates};
use simulator::{Job, Marks, Op, simulate};

const ROTATING: Times<'_> = &|step, worker| [if step % 4 == worker { 16.0 } else { 4.0 }, 2.0];
const RUNNER_UP: Times<'_> = &|_, worker| if worker == 2 { [16.0, 1.0] } else { [4.0, 10.0] };
const EVEN: Times<'_> = &|_, _| [7.0, 2.0];
const TOGETHER: Times<'_> = &|step, _| [if step % 4 == 0 { 16.0 } else { 4.0 }, 2.0];

fn shape(times: Times<'_>) -> Shape<'_> {
    Shape { steps: 160, workers: 4, times, policy: 2.0, noise: 0.02, seed: 1 }
}

fn why(profile: &Profile, faster: &[(&str, f64)]) -> Value {
    let faster: Vec<_> = faster.iter().map(|&(name, factor)| (name.into(), factor)).collect();
    let mut out = Vec::new();
    Why::of(profile, &faster).unwrap().write_json(&mut out).unwrap();
    serde_json::from_slice(&out).unwrap()
}

fn record(clock: FakeClock, job: &Job, marks: Marks) -> Profile {
    simulate(job, marks, &[]).record(clock)
}

/// The predicted saving, whether it is an upper bound, and the real saving.
fn compare(job: &Job, profile: &Profile, faster: &[(&str, f64)]) -> (f64, bool, f64) {
    let answer = why(profile, faster);
    let (saves, bound) = (&answer["what_if"][0]["saves"], &answer["what_if"][0]["is_upper_bound"]);
    let [before, after] = [&[], faster].map(|faster| simulate(job, Marks::None, faster).wall());
    (saves.as_f64().unwrap_or_else(|| panic!("{answer:#}")), bound == true, 1.0 - after / before)
}

const CHANGES: [&[(&str, f64)]; 4] = [
    &[("physics", 2.0)],
    &[("policy", 2.0)],
    &[("render", 10.0)],
    &[("physics", 3.0), ("policy", 1.5)],
];

/// A job of a random shape and balance, of about so many steps.
fn random_job(seed: u64, steps: u64, marks: Marks) -> Job {
    let mut rng = Rng::with_seed(seed);
    let (workers, slow) = (rng.u64(2..=6), 1.0 + 3.0 * rng.f64());
    let (physics, render, kind) = (2.0 + 8.0 * rng.f64(), 4.0 * rng.f64(), rng.u64(..3));
    let times = |step: u64, worker: u64| {
        let is_slow = [false, worker == 0, step % workers == worker][kind as usize];
        [if is_slow { slow * physics } else { physics }, render]
    };
    let (policy, noise) = (0.3 + 4.0 * rng.f64(), 0.02 + 0.28 * rng.f64());
    let shape = Shape { steps, workers, times: &times, policy, noise, seed };
    match seed % 4 {
        0 => shape.lockstep(),
        1 => shape.pipelined(),
        2 => shape.pool(workers * rng.u64(2..20)),
        _ => shape
            .stages([1, 8, usize::MAX][seed as usize / 4 % 3], marks == Marks::Waits || rng.bool()),
    }
}

fn assert_within_two_points(clock: FakeClock, seeds: std::ops::Range<u64>, steps: u64) {
    let mut misses = Vec::new();
    for seed in seeds {
        let job = random_job(seed, steps, Marks::Messages);
        let profile = record(clock, &job, Marks::Messages);
        for faster in CHANGES {
            let (predicted, is_upper_bound, real) = compare(&job, &profile, faster);
            if is_upper_bound || (predicted - real).abs() > 0.02 {
                misses.push(format!(
                    "{seed} {faster:?}: {predicted} {is_upper_bound}, really {real:.4}"
                ));
            }
        }
    }
    assert!(misses.is_empty(), "{misses:#?}");
}

#[test]
fn with_marked_messages_a_prediction_is_within_two_points() {
    on_fake_clock(|clock| assert_within_two_points(clock, 0..24, 40));
}

#[test]
fn it_stays_so_when_only_a_sample_of_a_long_run_is_seen() {
    on_fake_clock(|clock| assert_within_two_points(clock, 100..104, 1000));
}

#[test]
fn a_long_run_has_a_small_file_that_says_how_much_was_seen() {
    on_fake_clock(|clock| {
        let job = Shape { steps: 4000, ..shape(ROTATING) }.lockstep();
        let profile = record(clock, &job, Marks::Messages);
        assert!(json(&profile)["steps"].as_str().unwrap().len() < 450_000);
        let evidence = &why(&profile, &[])["evidence"];
        assert!((0.01..0.3).contains(&evidence["seen"].as_f64().unwrap()), "{evidence}");
        assert_eq!(evidence["matched"], evidence["marked_waits"]);
    });
}

#[test]
fn a_rare_long_phase_counts_by_its_total_and_not_by_its_luck_in_the_sample() {
    on_fake_clock(|clock| {
        let job = with_updates(Shape { steps: 2400, ..shape(EVEN) }.lockstep(), 600, 3000);
        let profile = record(clock, &job, Marks::Messages);
        for faster in [[("update", 2.0)], [("physics", 2.0)]] {
            let (predicted, _, real) = compare(&job, &profile, &faster);
            assert!((predicted - real).abs() < 0.02, "{faster:?}: {predicted}, really {real}");
        }
    });
}

#[test]
fn with_only_waits_a_prediction_is_an_upper_bound() {
    on_fake_clock(|clock| {
        let mut misses = Vec::new();
        for seed in 0..24 {
            let job = random_job(seed, 40, Marks::Waits);
            let profile = record(clock, &job, Marks::Waits);
            for faster in CHANGES {
                let (predicted, is_upper_bound, real) = compare(&job, &profile, faster);
                let most = if seed % 4 == 0 { real + 0.02 } else { 1.0 };
                if !is_upper_bound || !(real - 0.02..=most).contains(&predicted) {
                    misses.push(format!("{seed} {faster:?}: {predicted}, really {real:.4}"));
                }
            }
        }
        assert!(misses.is_empty(), "{misses:#?}");
    });
}

fn of_kind<'a>(answer: &'a Value, kind: &str) -> Option<&'a str> {
    let mut findings = answer["findings"].as_array().unwrap().iter();
    findings.find(|finding| finding["kind"] == kind).and_then(|finding| finding["text"].as_str())
}

#[test]
fn a_rotating_straggler_is_named_with_what_evening_out_saves() {
    on_fake_clock(|clock| {
        for marks in [Marks::Waits, Marks::Messages] {
            let job = Shape { noise: 0.0, ..shape(ROTATING) }.lockstep();
            let answer = why(&record(clock, &job, marks), &[]);
            let text =
                of_kind(&answer, "rotating_straggler").unwrap_or_else(|| panic!("{answer:#}"));
            assert!(
                text.starts_with("A different worker of `worker` is slow in `physics` each step")
            );
            // A step goes from 20 ms to 11 ms, apart from the time that messages take.
            let saves = text.rsplit(' ').nth(3).unwrap().trim_end_matches('%');
            assert!((44.5..=45.0).contains(&saves.parse::<f64>().unwrap()), "{text}");
            assert_eq!(answer["findings"][0]["kind"], "rotating_straggler");
            assert_eq!(answer["findings"][1]["warning"], false, "{answer:#}");
        }
    });
}

#[test]
fn workers_that_are_even_or_slow_together_or_always_the_same_do_not_rotate() {
    on_fake_clock(|clock| {
        let hiccup: Times<'_> =
            &|step, worker| [if (step, worker) == (90, 1) { 900.0 } else { 4.0 }, 2.0];
        for times in [EVEN, TOGETHER, RUNNER_UP, hiccup] {
            for (seed, noise) in (0..).zip([0.02, 0.3]) {
                let job = Shape { noise, seed, ..shape(times) }.lockstep();
                let answer = why(&record(clock, &job, Marks::Waits), &[]);
                assert_eq!(of_kind(&answer, "rotating_straggler"), None);
            }
        }
    });
}

#[test]
fn the_scope_that_matters_is_named_and_not_the_largest() {
    on_fake_clock(|clock| {
        let job = Shape { noise: 0.0, ..shape(RUNNER_UP) }.lockstep();
        let answer = why(&record(clock, &job, Marks::Waits), &[]);
        assert!(
            of_kind(&answer, "idle_parent").unwrap().ends_with("`physics` holds the job up most.")
        );
        // The runner-up takes 14 ms of the straggler's 17, in a step of 19.
        assert!(
            of_kind(&answer, "straggler").unwrap().ends_with("That costs the job up to 15.8%.")
        );
        let ranked = answer["what_if"].as_array().unwrap().iter();
        let ranked: Vec<_> = ranked.map(|entry| entry["faster"].to_string()).collect();
        assert_eq!(ranked, [r#"{"physics":2.0}"#, r#"{"policy":2.0}"#, r#"{"render":2.0}"#]);
        let path = answer["critical_path"].as_array().unwrap().iter();
        let percent = |part: &Value| (part["share"].as_f64().unwrap() * 100.0).round();
        let path: Vec<_> = path.map(|part| format!("{} {}", part["path"], percent(part))).collect();
        assert_eq!(
            path,
            [r#"["worker","physics"] 84"#, r#"["policy"] 11"#, r#"["worker","render"] 5"#]
        );
    });
}

#[test]
fn a_balanced_pool_has_no_straggler_however_unequal_its_jobs() {
    on_fake_clock(|clock| {
        let job = |ms| Op::Work("job", ms * MS);
        let two = vec![vec![Op::Join], vec![job(1200)], vec![job(400); 3]];
        assert_eq!(of_kind(&why(&record(clock, &two, Marks::None), &[]), "straggler"), None);
        for seed in 0..40 {
            let size = |step, worker| {
                [100.0 / Rng::with_seed(seed << 20 | step << 4 | worker).f64().max(0.02), 0.0]
            };
            let pool =
                Shape { steps: 3 + seed, workers: 2 + seed % 3, seed, ..shape(&size) }.pool(1000);
            let answer = why(&record(clock, &pool, Marks::None), &[]);
            assert_eq!(of_kind(&answer, "straggler"), None, "{seed}");
        }
    });
}

#[test]
fn a_parallel_job_without_marks_is_told_what_to_mark() {
    on_fake_clock(|clock| {
        let answer = why(&record(clock, &shape(EVEN).lockstep(), Marks::None), &[("physics", 2.0)]);
        assert!(
            of_kind(&answer, "no_prediction").unwrap().contains("Mark where it blocks on `worker`")
        );
        assert_eq!(answer["what_if"].as_array().unwrap().len(), 0);
    });
}

#[test]
fn one_thread_is_plain_arithmetic() {
    on_fake_clock(|clock| {
        let step = timertree::scope("step");
        work(clock, "physics", 60 * MS);
        work(clock, "render", 20 * MS);
        drop(step);
        work(clock, "save", 20 * MS);
        let saves = |faster| why(&timertree::snapshot(), faster)["what_if"][0]["saves"].clone();
        assert_eq!(saves(&[]), 0.3);
        assert_eq!(saves(&[("step", 4.0)]), 0.6);
        assert_eq!(saves(&[("step", 2.0), ("physics", 2.0), ("save", 0.5)]), 0.35);
    });
}

#[test]
fn sends_for_which_nobody_waits_are_counted_and_stay_bounded() {
    on_fake_clock(|clock| {
        let mut job = shape(EVEN).lockstep();
        job[1].extend((0..7).map(|key| Op::Send(("lost", key), vec![])));
        let answer = why(&record(clock, &job, Marks::Messages), &[]);
        assert_eq!(answer["evidence"]["unmatched_sends"], 7);
        for key in 0..60_000 {
            clock.advance(MS);
            timertree::sent("endless", key);
        }
        assert!(timertree::snapshot().steps.len() < 350_000);
    });
}

#[test]
fn a_future_can_wait_for_a_message() {
    on_fake_clock(|clock| {
        let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
        let (go, may_go) = std::sync::mpsc::channel();
        let producer = std::thread::spawn(move || {
            for () in may_go {
                work(clock, "produce", 3 * MS);
                timertree::sent("item", 0);
                sender.send(()).unwrap();
            }
        });
        let consume = async move {
            for _ in 0..20 {
                let mut item = std::pin::pin!(receiver.recv().timed_wait_for("item", 0));
                let first_poll =
                    std::future::poll_fn(|cx| item.as_mut().poll(cx).is_pending().into());
                assert!(first_poll.await);
                go.send(()).unwrap();
                item.await;
            }
        };
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(consume);
        producer.join().unwrap();
        let profile = timertree::snapshot();
        let item = profile.find(&["item"]).unwrap();
        assert_eq!((item.count(), item.is_wait()), (20, true));
        let answer = why(&profile, &[("produce", 3.0)]);
        assert_eq!(
            (&answer["evidence"]["matched"], &answer["what_if"][0]["saves"]),
            (&20.into(), &0.6667.into())
        );
    });
}
