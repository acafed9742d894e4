//! Ctrl-C and SIGTERM.

use std::os::unix::process::ExitStatusExt;

use crate::actor::{Action, Setup};
use crate::job::{Actor, DEADLINE, Job, NEVER, count, setup, until};

fn on_signal() -> Setup {
    Setup { on_signal: true, flush_ms: NEVER, ..setup() }
}

/// Whether a signal mask in a `status` file holds SIGINT, and SIGTERM.
fn mask(status: &str, field: &str) -> [bool; 2] {
    let digits = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    let mask = u64::from_str_radix(digits.trim(), 16).unwrap();
    [libc::SIGINT, libc::SIGTERM].map(|signal| mask >> (signal - 1) & 1 == 1)
}

fn signals(actor: &Actor, field: &str) -> [bool; 2] {
    mask(&std::fs::read_to_string(actor.proc("status")).unwrap(), field)
}

fn handled(actor: &Actor) -> [bool; 2] {
    signals(actor, "SigCgt:")
}

#[test]
fn a_signal_to_the_whole_job_flushes_everyone_and_ends_the_parent() {
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let job = Job::new();
        let mut parent = job.parent(on_signal());
        parent.open("train");
        let mut workers = [(); 3].map(|()| job.worker(&mut parent, "env"));
        workers.iter_mut().for_each(|worker| worker.calls("step", 10));
        // SAFETY: it takes no pointers. The parent leads a process group of its own.
        unsafe { libc::killpg(parent.pid as i32, signal) };
        assert_eq!(parent.status().signal(), Some(signal));

        let profile = job.load("timers.json");
        assert_eq!(count(&profile, "train/env/step"), 30);
        assert_eq!(profile.find(&["train", "env"]).unwrap().workers().unwrap().lost(), 0);
        workers.iter_mut().for_each(Actor::await_end);
        assert_eq!((job.outputs(), job.temporary_files()), (vec!["timers.json".into()], vec![]));
    }
}

#[test]
fn a_signal_to_the_parent_alone_flushes_its_workers_and_theirs() {
    let job = Job::new();
    let mut parent = job.actor(&[(DEADLINE, "10000")]).started(on_signal());
    let mut worker = job.worker(&mut parent, "env");
    let mut inner = job.worker(&mut worker, "solver");
    worker.calls("step", 10);
    inner.calls("solve", 4);
    parent.signal(libc::SIGTERM);
    assert_eq!(parent.status().signal(), Some(libc::SIGTERM));
    let profile = job.load("timers.json");
    assert_eq!((count(&profile, "env/step"), count(&profile, "env/solver/solve")), (10, 4));
}

#[test]
fn a_worker_ends_by_the_signal_that_it_flushed_for() {
    let job = Job::new();
    let mut parent = job.parent(on_signal());
    let mut worker = job.worker(&mut parent, "env");
    worker.calls("step", 10);
    worker.signal(libc::SIGTERM);
    assert_eq!(parent.wait_for(&worker).signal(), Some(libc::SIGTERM));
    assert_eq!(count(&parent.finish(), "env/step"), 10);
}

#[test]
fn the_signal_ends_the_process_even_if_the_program_exits_meanwhile() {
    let job = Job::new();
    let mut parent = job.parent(on_signal());
    let mut worker = job.worker(&mut parent, "env");
    parent.tell(Action::Exit(0));
    parent.signal(libc::SIGINT);
    until(|| signals(&parent, "ShdPnd:") == [false; 2]);
    worker.calls("step", 2);
    worker.tell(Action::Return);
    assert_eq!(parent.status().signal(), Some(libc::SIGINT));
    assert_eq!(count(&job.load("timers.json"), "env/step"), 2);
}

#[test]
fn no_handler_is_installed_unless_asked_for_and_none_stays() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    let mut worker = job.worker(&mut parent, "env");
    assert_eq!([handled(&parent), handled(&worker)], [[false; 2]; 2]);
    parent.end_child(&mut worker, "step", 1);
    parent.finish();

    let mut parent = parent.started(on_signal());
    assert_eq!(handled(&parent), [true; 2]);
    parent.finish();
    assert_eq!(handled(&parent), [false; 2]);
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let job = Job::new();
    let parent = job.actor_after(&[], "trap '' INT").started(on_signal());
    assert_eq!(handled(&parent), [false, true]);
}

#[test]
fn our_threads_take_no_signals_from_the_program() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    let _worker = job.worker(&mut parent, "env");
    let ours = || {
        let statuses = parent.of_each_thread("status").into_iter();
        statuses.filter(|status| status.starts_with("Name:\ttimertree-")).collect::<Vec<_>>()
    };
    until(|| ours().len() == 2 + usize::from(cfg!(feature = "why")));
    assert!(ours().iter().all(|status| mask(status, "SigBlk:") == [true; 2]));
}
