//! Seeded runs through the real recorder: each fault must be found in 95% of them, and each control
//! may raise an alarm in 1%. The runs of a case have noise of 2% to 30%, and 160 to 640 steps.

use fastrand::Rng;
use timertree::{reset, scope, snapshot};

use super::{MS, TickingClock, with_history};

/// The runs of each case. The variable `TRIALS` asks for more.
fn trials() -> u64 {
    std::env::var("TRIALS").map_or(20, |trials| trials.parse().unwrap())
}

struct Run<'a> {
    clock: &'a mut TickingClock,
    rng: Rng,
    noise: f64,
    steps: u64,
    /// A step between 20% and 80% of the run.
    planted: u64,
}

impl Run<'_> {
    /// Works for about so many milliseconds, with log-normal noise.
    fn work(&mut self, name: &'static str, millis: f64) {
        let radius = (-2.0 * (1.0 - self.rng.f64()).ln()).sqrt();
        let normal = radius * (std::f64::consts::TAU * self.rng.f64()).cos();
        self.clock.work(name, (millis * MS as f64 * (self.noise * normal).exp()) as u64);
    }

    /// Makes the steps. `factor` gives how many times as slow as usual `physics` is in each.
    fn steps(&mut self, factor: impl Fn(&mut Self, u64) -> f64) {
        for step in 0..self.steps {
            let (_step, factor) = (scope("step"), factor(self, step));
            self.work("physics", 4.0 * factor);
            self.work("render", 2.0);
        }
    }

    fn part(&self, step: u64) -> f64 {
        step as f64 / self.steps as f64
    }
}

/// In how many runs the findings about time are one that begins with its kind and has all `parts`,
/// or without `parts` are none. `program` may return scopes to keep them open.
fn right_answers<T>(
    parts: &[&str],
    program: impl Fn(&mut Run<'_>) -> T + Sync,
    clock: &mut TickingClock,
) -> u64 {
    let trial = |seed: u64, clock: &mut TickingClock| {
        timertree::__private::claim_root();
        reset();
        clock.until_tick = 0;
        let mut rng = Rng::with_seed(seed);
        let (noise, steps) =
            (0.02 + 0.28 * seed as f64 / (trials() - 1) as f64, rng.u64(160..=640));
        let planted = rng.u64(steps / 5..steps * 4 / 5);
        let _open = program(&mut Run { clock, rng, noise, steps, planted });
        let mut findings = snapshot().findings();
        findings.retain(|finding| ["drift", "hiccup", "stuck"].contains(&finding.kind()));
        let texts: Vec<_> =
            findings.iter().map(|found| format!("{}: {found}", found.kind())).collect();
        let is_right = texts.len() == usize::from(!parts.is_empty())
            && parts.iter().all(|part| texts[0].contains(part));
        if !is_right {
            println!("seed {seed}: {texts:?}");
        }
        is_right
    };
    // A new thread counts its calls from 1.
    let on_new_thread = |&seed: &u64| {
        std::thread::scope(|threads| threads.spawn(|| trial(seed, clock)).join().unwrap())
    };
    let right = (0..trials()).filter(on_new_thread).count() as u64;
    println!("{parts:?}: right in {right} of {}", trials());
    right
}

#[track_caller]
fn assert_found<T>(parts: &[&str], program: impl Fn(&mut Run<'_>) -> T + Sync) {
    with_history(|clock| assert!(right_answers(parts, program, clock) * 100 >= trials() * 95));
}

#[track_caller]
fn assert_silent<T>(program: impl Fn(&mut Run<'_>) -> T + Sync) {
    with_history(|clock| assert!(right_answers(&[], program, clock) * 100 >= trials() * 99));
}

#[test]
fn a_slope_is_found_in_the_innermost_scope() {
    assert_found(&["drift: `step > physics` grew", "little by little"], |run| {
        let growth = 1.5 + 3.0 * run.rng.f64();
        run.steps(|run, step| 1.0 + growth * run.part(step));
    });
}

#[test]
fn a_step_is_told_from_a_slope() {
    assert_found(&["drift: `step > physics` grew", "in one step"], |run| {
        let factor = 2.0 + 3.0 * run.rng.f64();
        run.steps(|run, step| if step < run.planted { 1.0 } else { factor });
    });
}

#[test]
fn a_steep_step_in_the_last_few_calls_is_found() {
    assert_found(&["drift: `step > physics` grew", "in one step"], |run| {
        run.steps(|run, step| if step + 14 + run.steps / 50 < run.steps { 1.0 } else { 20.0 });
    });
}

#[test]
fn a_scope_that_grows_by_making_more_calls_names_the_callee() {
    assert_found(&["drift: `search` grew", "It calls `visit` more often"], |run| {
        for step in 0..run.steps {
            let _search = scope("search");
            (0..2 + 8 * step / run.steps).for_each(|_| run.work("visit", 2.0));
        }
    });
}

#[test]
fn a_hiccup_is_found_even_after_a_longer_warm_up() {
    assert_found(&["hiccup: `step > physics` had a hiccup on the main thread"], |run| {
        let factor = 50.0 + 450.0 * run.rng.f64();
        run.steps(|run, step| match step {
            0 => 1000.0,
            _ if step == run.planted => factor,
            _ => 1.0,
        });
    });
}

#[test]
fn a_call_that_never_ends_is_stuck() {
    assert_found(&["stuck: The main thread is stuck in `step > physics > lookup`"], |run| {
        run.steps(|_, _| 1.0);
        let open = ["step", "physics", "lookup"].map(scope);
        run.clock.advance(run.rng.u64(1000..20_000) * MS);
        let [step, physics, lookup] = open;
        (lookup, physics, step)
    });
}

#[test]
fn an_even_run_with_a_usual_call_open_raises_nothing() {
    assert_silent(|run| {
        run.steps(|_, _| 1.0);
        let open = scope("step");
        run.work("physics", 4.0);
        open
    });
}

#[test]
fn the_durations_of_a_drift_in_random_order_raise_nothing() {
    assert_silent(|run| run.steps(|run, _| 1.0 + 4.0 * run.rng.f64()));
}

#[test]
fn a_slow_warm_up_raises_nothing() {
    assert_silent(|run| {
        run.steps(
            |run, step| if step == 0 { 500.0 } else { 1.0 + 9.0 * (-30.0 * run.part(step)).exp() },
        );
    });
}

#[test]
fn a_warm_up_with_little_to_do_raises_nothing() {
    assert_silent(|run| run.steps(|run, step| (0.1 + 9.0 * run.part(step)).min(1.0)));
}

#[test]
fn slow_calls_that_come_regularly_raise_nothing() {
    assert_silent(|run| {
        let every = run.rng.u64(4..run.steps / 6);
        run.steps(|_, step| if step % every == every - 1 { 60.0 } else { 1.0 });
    });
}

#[test]
fn rare_work_in_a_scope_of_its_own_raises_nothing() {
    assert_silent(|run| {
        run.steps(|run, step| {
            if step == run.planted {
                run.work("checkpoint", 2000.0);
            }
            1.0
        });
    });
}

#[test]
fn a_slow_stretch_that_has_passed_raises_nothing() {
    assert_silent(|run| {
        run.steps(|run, step| {
            if (run.planted..run.planted + run.steps / 8).contains(&step) { 3.0 } else { 1.0 }
        });
    });
}

#[test]
fn a_load_that_comes_and_goes_raises_nothing() {
    assert_silent(|run| {
        let (waves, phase) = (2.0 + 8.0 * run.rng.f64(), run.rng.f64());
        run.steps(|run, step| {
            2.0 + (std::f64::consts::TAU * (waves * run.part(step) + phase)).sin()
        });
    });
}

#[test]
#[ignore = "takes 15 s of CPU"]
fn every_case_holds_in_100_runs() {
    let mut all = std::process::Command::new(std::env::current_exe().unwrap());
    let output = all.arg("history::simulations").env("TRIALS", "100").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
