//! Runs that are recorded on the fake clock, so that their pages have exact figures.

use std::path::Path;
use std::sync::mpsc;

use timertree::__private::{FakeClock, begin_history, claim_root, tick};
use timertree::{Profile, capture, scope, sent, timed, wait_for};

const MS: u64 = 1_000_000;
const STEPS: u64 = 300;

fn work(clock: FakeClock, name: impl Into<String>, nanos: u64) {
    let _scope = scope(name.into());
    clock.advance(nanos);
}

pub fn save_all(dir: &Path) {
    let clock = FakeClock::install();
    claim_root();
    begin_history(true);
    in_turns(clock).save(dir.join("turns.html")).unwrap();
    shapes(clock).save(dir.join("shapes.html")).unwrap();
    for (file, [parse, save]) in [("before.json", [10, 60]), ("after.json", [15, 40])] {
        let run = || {
            work(clock, "load", 30 * MS);
            let _convert = scope("convert");
            work(clock, "parse", parse * MS);
            work(clock, "save", save * MS);
        };
        capture(run).1.save(dir.join(file)).unwrap();
    }
}

/// The main thread and a worker take turns. Both call `encode`, and one step of the worker stalls.
fn in_turns(clock: FakeClock) -> Profile {
    let ((act, actions), (answer, answers)) = (mpsc::channel(), mpsc::channel());
    let worker = move || {
        for step in 0..STEPS {
            let waiting = wait_for("action", 0);
            answer.send(()).unwrap();
            actions.recv().unwrap();
            drop(waiting);
            work(clock, "physics", if step == 200 { 900 * MS } else { 12 * MS });
            work(clock, "encode", MS);
            sent("answer", 0);
        }
    };
    let worker = std::thread::Builder::new().name("env".into()).spawn(worker).unwrap();
    answers.recv().unwrap();
    for step in 0..STEPS {
        for (caller, nanos) in [("policy", 3 * MS), ("log", MS)] {
            let _caller = scope(caller);
            work(clock, "encode", nanos);
        }
        timertree::set_gauge("reward", step as f64);
        sent("action", 0);
        let _waiting = wait_for("answer", 0);
        act.send(()).unwrap();
        // After its last step the worker ends, and does not answer.
        assert_eq!(answers.recv().is_ok(), step + 1 < STEPS);
        tick();
    }
    worker.join().unwrap();
    timertree::snapshot()
}

#[timed(name = "sampled", sample = 4)]
fn sampled(clock: FakeClock) {
    clock.advance(MS / 10);
}

/// A pool whose slow worker makes few calls, a node with 1,500 equal children, and a deep path.
fn shapes(clock: FakeClock) -> Profile {
    let worker = |(calls, ms)| capture(|| (0..calls).for_each(|_| work(clock, "job", ms * MS))).1;
    let pool = Profile::parallel("pool", [(40, 3), (10, 9), (40, 3)].map(worker));
    let run = || {
        timertree::merge("ranks", &pool);
        (0..400).for_each(|_| sampled(clock));
        let files = scope("files");
        (0..1500).for_each(|file| work(clock, format!("file{file}"), MS / 10));
        drop(files);
        let levels = (1..=24).map(|level| scope(format!("Interpreter::evaluate_level_{level}")));
        let mut levels: Vec<_> = levels.collect();
        clock.advance(100 * MS);
        while levels.pop().is_some() {}
    };
    capture(run).1
}
