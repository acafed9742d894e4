//! `flush`, `worker_env`, and workers that are still there when their parent finishes.

use crate::actor::{self, Action, Setup};
use crate::job::{Actor, DEADLINE, Job, NEVER, count, names, setup, until};

const IN_PARENT: &str = "calls_also_in_parent";

fn never() -> Setup {
    Setup { flush_ms: NEVER, save_ms: NEVER, ..setup() }
}

fn own_file(worker: &Actor) -> String {
    format!("timers.env-0.{}.json", worker.pid)
}

#[test]
fn what_a_worker_has_flushed_survives_a_kill() {
    let job = Job::new();
    let mut parent = job.parent(never());
    let mut worker = job.worker(&mut parent, "env");
    worker.run(Action::Distinct(20_000));
    worker.calls("step", 7);
    worker.run(Action::Flush);
    worker.calls("step", 100);
    worker.signal(libc::SIGKILL);
    parent.wait_for(&worker);
    let profile = parent.finish();
    assert_eq!((count(&profile, "env/step"), count(&profile, "env/scope number 19999")), (7, 1));
}

#[test]
fn a_parents_flush_collects_from_its_workers_and_theirs() {
    let job = Job::new();
    let mut parent = job.parent(never());
    let mut worker = job.worker(&mut parent, "env");
    let mut inner = job.worker(&mut worker, "solver");
    for round in 1..=3 {
        worker.calls("step", 5);
        inner.calls("solve", 2);
        parent.run(Action::Flush);
        let profile = parent.snapshot();
        let counts = ["env/step", "env/solver/solve"].map(|path| count(&profile, path));
        assert_eq!(counts, [5 * round, 2 * round]);
    }
}

#[test]
fn flush_gives_up_on_a_stopped_process_and_nothing_is_lost() {
    let job = Job::new();
    let mut parent = job.actor(&[(DEADLINE, "300")]).started(never());
    let mut worker = job.worker(&mut parent, "env");
    worker.stop();
    parent.run(Action::Flush);
    worker.signal(libc::SIGCONT);

    parent.stop();
    worker.run(Action::Distinct(20_000));
    worker.run(Action::Flush);
    parent.signal(libc::SIGCONT);
    parent.await_calls("env/scope number 19999", 1);
    assert_eq!([parent.stderr(), worker.stderr()], [""; 2]);
}

#[test]
fn flush_does_nothing_without_a_recording() {
    let job = Job::new();
    let mut actor = job.actor(&[]);
    let threads = actor.threads();
    actor.run(Action::Flush);
    assert_eq!((actor.threads(), actor.stderr()), (threads, String::new()));
}

#[test]
fn a_process_with_the_variables_of_worker_env_is_a_worker() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    parent.open("train");
    for calls in [3, 40] {
        let variables: Vec<(String, String)> = parent.ask(Action::WorkerEnv("env".into()));
        let variables: Vec<_> = variables.iter().map(|(name, value)| (&**name, &**value)).collect();
        let mut worker = job.actor(&variables).started(setup());
        worker.calls("step", calls);
        assert!(worker.end(Action::Return).success());
    }
    let profile = parent.finish();
    assert_eq!(count(&profile, "train/env/step"), 43);
    assert_eq!(names(&profile, "train/env"), ["env#0", "env#1"]);
}

/// The deadline is so long that waiting it out would count as a hang.
#[test]
fn a_parent_takes_what_its_idle_workers_have_and_they_end_in_silence() {
    let job = Job::new();
    let mut parent = job.parent(never());
    let mut pool = [(); 3].map(|()| job.worker(&mut parent, "env"));
    pool[1].open("serve");
    pool.iter_mut().for_each(|worker| worker.calls("job", 4));
    pool[2].run(Action::OpenWait("next job".into()));

    let profile = parent.finish();
    assert_eq!((count(&profile, "env/job"), count(&profile, "env/serve/job")), (8, 4));
    assert_eq!(profile.find(&["env"]).unwrap().workers().unwrap().lost(), 0);
    for mut worker in pool {
        worker.tell(Action::Return);
        assert!(parent.wait_for(&worker).success());
        assert_eq!(worker.stderr(), "");
    }
    assert_eq!(job.outputs(), ["timers.json"]);
}

#[test]
fn a_parent_waits_for_a_worker_in_the_middle_of_a_call() {
    let job = Job::new();
    let mut parent = job.parent(never());
    let mut worker = job.worker(&mut parent, "env");
    worker.open("download");
    parent.tell(Action::Finish);
    // Longer than it takes to find a worker idle.
    std::thread::sleep(std::time::Duration::from_secs(2));
    worker.tell(Action::Return);
    let profile = parent.answer::<Result<_, String>>().unwrap();
    assert_eq!(count(&profile, "env/download"), 1);
}

#[test]
fn a_worker_that_works_on_warns_and_its_file_says_what_the_parent_has_too() {
    for flush_ms in [NEVER, Some(10)] {
        let job = Job::new();
        let mut parent = job.parent(Setup { flush_ms, ..setup() });
        let mut worker = job.worker(&mut parent, "env");
        worker.calls("job", 4);
        assert_eq!(count(&parent.finish(), "env/job"), 4);
        assert_eq!(worker.stderr(), "");
        parent.end_child(&mut worker, "job", 3);
        worker.assert_one_warning("has lost its parent");
        let own = job.load(&own_file(&worker));
        assert_eq!((count(&own, "job"), own.metadata(IN_PARENT)), (7, Some("4")));
    }
}

#[test]
fn a_flush_without_a_parent_saves_the_workers_own_file() {
    let job = Job::new();
    let mut parent = job.parent(never());
    let mut worker = job.worker(&mut parent, "env");
    parent.signal(libc::SIGKILL);
    until(|| job.outputs().contains(&own_file(&worker)));
    worker.calls("step", 3);
    worker.run(Action::Flush);
    let own = job.load(&own_file(&worker));
    assert_eq!((count(&own, "step"), own.metadata(IN_PARENT)), (3, None));
}

#[test]
fn each_call_of_workers_that_race_their_parents_end_is_in_one_file_or_is_marked() {
    for round in 0..8 {
        let job = Job::new();
        let mut parent = job.actor(&[(DEADLINE, "40")]).started(setup());
        parent.prepare("env", &actor::words());
        let mut workers = [(); 4].map(|()| job.spawn(&mut parent).started(setup()));
        parent.tell(Action::Finish);
        for worker in &mut workers {
            std::thread::sleep(std::time::Duration::from_micros(300 * round));
            worker.tell(Action::Calls(format!("of {}", worker.pid), 5));
            worker.tell(Action::Return);
        }
        let profile = parent.answer::<Result<_, String>>().unwrap();
        for mut worker in workers {
            worker.await_end();
            let (name, file) = (format!("of {}", worker.pid), own_file(&worker));
            let in_parent = count(&profile, &format!("env/{name}"));
            if job.outputs().contains(&file) {
                let own = job.load(&file);
                let marked: u64 = own.metadata(IN_PARENT).unwrap_or("0").parse().unwrap();
                assert!(count(&own, &name) == 5 && in_parent <= marked, "{in_parent}, {marked}");
            } else {
                assert_eq!(in_parent, 5);
            }
        }
    }
}
