//! Programs that close our descriptors, or need nearly all of theirs.

use std::fs;

use crate::actor::{self, Action, Setup};
use crate::job::{Actor, Job, count, setup, until};

const FILES: usize = 24;

/// Has the actor close all that it does not know, and open its own files under those numbers.
fn reuse_descriptors(actor: &mut Actor) {
    actor.run(Action::ReplaceDescriptors(FILES));
}

/// Each file must be open, unread and unwritten.
fn assert_files_untouched(job: &Job, actor: &mut Actor) {
    assert_eq!(actor.ask::<Vec<Option<u64>>>(Action::FilePositions), [Some(0); FILES]);
    let file = job.path(&format!("file.{}", actor.pid));
    assert_eq!(fs::read_to_string(file).unwrap(), actor::FILE_TEXT);
}

/// Returns once the worker's channel is open.
fn worker_with_channel(job: &Job, parent: &mut Actor) -> Actor {
    parent.prepare("none", &["true"]);
    let before = parent.descriptors();
    let worker = job.worker(parent, "env");
    until(|| parent.descriptors() == before + 2 && job.temporary_files().len() == 1);
    worker
}

#[test]
fn a_worker_that_closes_our_descriptors_keeps_its_files_and_its_timers() {
    for on_signal in [false, true] {
        let job = Job::new();
        let mut parent = job.parent(Setup { on_signal, save_ms: crate::job::NEVER, ..setup() });
        let mut worker = worker_with_channel(&job, &mut parent);
        worker.calls("step", 3);
        parent.await_calls("env/step", 3);
        reuse_descriptors(&mut worker);
        worker.calls("step", 4);
        worker.run(Action::Metadata("key".into(), "value".into()));
        worker.finish();
        assert_files_untouched(&job, &mut worker);
        worker.assert_one_warning("closed timertree's descriptors");
        let own = job.load(&format!("timers.env-0.{}.json", worker.pid));
        assert_eq!((count(&own, "step"), own.metadata("calls_also_in_parent")), (7, Some("3")));
    }
}

#[test]
fn a_parent_that_closes_our_descriptors_keeps_its_files_and_serves_later_workers() {
    let job = Job::new();
    let mut parent = job.parent(Setup { outputs: vec!["timers.txt".into()], ..setup() });
    let mut early = worker_with_channel(&job, &mut parent);
    reuse_descriptors(&mut parent);
    parent.run(Action::Metadata("key".into(), "value".into()));
    let mut late = job.worker(&mut parent, "env");
    parent.end_child(&mut late, "step", 40);
    // If the collector woke while the descriptors were being closed, it has dismissed this worker in
    // good order, and then the worker warns only once it has more work.
    early.calls("step", 1);
    until(|| !early.stderr().is_empty());
    parent.end_child(&mut early, "step", 2);

    assert_eq!(count(&parent.finish(), "env/step"), 40);
    assert_eq!(count(&job.load(&format!("timers.env-0.{}.json", early.pid)), "step"), 3);
    assert_files_untouched(&job, &mut parent);
    parent.assert_one_warning("closed timertree's descriptors");
}

#[test]
fn a_forked_child_keeps_the_files_that_have_our_old_numbers() {
    let job = Job::new();
    let mut parent = job.parent(Setup::default());
    parent.prepare("env", &["true"]);
    reuse_descriptors(&mut parent);
    parent.ask::<u32>(Action::Fork);
    assert_eq!(job.accept().ask::<Vec<Option<u64>>>(Action::FilePositions), [Some(0); FILES]);
}

#[test]
fn nearly_as_many_piped_workers_start_as_without_timers_and_all_are_heard() {
    const LIMIT: usize = 512;
    let job = Job::new();
    let mut parent = job.actor_after(&[], &format!("ulimit -n {LIMIT}"));
    let untimed = (LIMIT - parent.descriptors()) / 2 - 1;
    parent.run(Action::Start(Setup { flush_ms: crate::job::NEVER, ..Setup::default() }));
    let mut workers = Vec::new();
    while workers.len() < untimed * 9 / 10 {
        parent.prepare("env", &actor::words());
        parent.run(Action::Pipe);
        workers.push(job.spawn(&mut parent).started(Setup::default()));
    }
    let total = workers.len() as u64;

    // Each kind of message reaches every worker, and each kind of ending reaches the parent.
    workers.iter_mut().for_each(|worker| worker.calls("warm-up", 1));
    parent.run(Action::Reset);
    workers.iter_mut().for_each(|worker| worker.calls("step", 2));
    parent.run(Action::Flush);
    let profile = parent.snapshot();
    assert_eq!((count(&profile, "env/warm-up"), count(&profile, "env/step")), (0, 2 * total));
    workers[100].signal(libc::SIGKILL);
    parent.wait_for(&workers[100]);
    workers[101].run(Action::Distinct(20_000));
    parent.end_child(&mut workers[101], "step", 5);
    workers[102].calls("step", 10);

    let profile = parent.finish();
    assert_eq!(count(&profile, "env/step"), 2 * total + 15);
    assert_eq!(count(&profile, "env/scope number 19999"), 1);
    let group = profile.find(&["env"]).unwrap();
    assert_eq!((group.count(), group.workers().unwrap().lost()), (total, 1));
    assert_eq!(parent.stderr() + &workers.iter().map(Actor::stderr).collect::<String>(), "");
}
