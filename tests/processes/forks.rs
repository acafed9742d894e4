//! `fork` without `exec`.

use std::os::unix::process::ExitStatusExt;

use crate::actor::{Action, Setup};
use crate::job::{Actor, Job, count, names, setup, until};

fn fork(job: &Job, actor: &mut Actor) -> Actor {
    actor.ask::<u32>(Action::Fork);
    job.accept()
}

#[test]
fn a_forked_child_leaves_the_parents_files_socket_and_totals_alone() {
    let job = Job::new();
    let mut parent = job.parent(Setup { outputs: vec!["timers.txt".into()], ..setup() });
    parent.calls("before", 5);
    let mut worker = job.worker(&mut parent, "env");
    for ending in [Action::Return, Action::Exit(0)] {
        let mut child = fork(&job, &mut parent);
        child.calls("forked", 2);
        let own = child.snapshot();
        assert_eq!(["before", "env", "forked"].map(|path| count(&own, path)), [0, 0, 2]);
        child.run(Action::Reset);
        child.tell(ending);
        assert!(parent.wait_for(&child).success());
        assert_eq!((child.stderr(), job.outputs()), (String::new(), vec![]));
    }
    let mut later = job.worker(&mut parent, "env");
    parent.end_child(&mut worker, "step", 1);
    parent.end_child(&mut later, "step", 10);
    let profile = parent.finish();
    assert_eq!(["before", "env/step", "forked"].map(|path| count(&profile, path)), [5, 11, 0]);
}

#[test]
fn a_forked_child_that_starts_again_writes_files_of_its_own() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    parent.calls("before", 5);
    let outputs = vec!["timers.json".into(), "child.json".into()];
    let mut child = fork(&job, &mut parent).started(Setup { outputs, ..setup() });
    let mut worker = job.worker(&mut child, "env");
    child.end_child(&mut worker, "step", 3);
    parent.finish();
    parent.end_child(&mut child, "forked", 2);

    let own = format!("timers.{}.json", child.pid);
    assert_eq!(job.outputs(), ["child.json", &own, "timers.json"]);
    let counts = |file| ["before", "forked", "env/step"].map(|path| count(&job.load(file), path));
    assert_eq!([counts("timers.json"), counts(&own)], [[5, 0, 0], [0, 2, 3]]);
}

#[test]
fn the_forked_child_of_a_worker_reports_only_if_it_starts_and_only_its_own() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    let mut worker = job.worker(&mut parent, "env");
    worker.calls("step", 5);
    let mut silent = fork(&job, &mut worker);
    worker.end_child(&mut silent, "step", 100);
    let mut started = fork(&job, &mut worker).started(setup());
    worker.end_child(&mut started, "step", 20);
    parent.end_child(&mut worker, "step", 1);
    let profile = parent.finish();
    assert_eq!(count(&profile, "env/step"), 26);
    assert_eq!(names(&profile, "env"), ["env#0", "env#0.1"]);
}

#[test]
fn a_forked_child_does_not_hide_the_death_of_a_worker_or_a_parent() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    let [mut killed, orphan] = [(); 2].map(|()| job.worker(&mut parent, "env"));
    let _holders = [fork(&job, &mut killed), fork(&job, &mut parent)];
    killed.signal(libc::SIGKILL);
    parent.wait_for(&killed);
    assert_eq!(parent.snapshot().find(&["env"]).unwrap().workers().unwrap().lost(), 1);
    parent.signal(libc::SIGKILL);
    until(|| orphan.stderr().contains("has lost its parent"));
}

#[test]
fn a_signal_to_a_forked_child_ends_only_that_child() {
    let job = Job::new();
    let mut parent = job.parent(Setup { on_signal: true, ..setup() });
    let child = fork(&job, &mut parent);
    child.signal(libc::SIGTERM);
    assert_eq!(parent.wait_for(&child).signal(), Some(libc::SIGTERM));
    parent.calls("after", 1);
    assert_eq!(count(&parent.finish(), "after"), 1);
}

#[test]
fn forking_while_the_background_threads_are_busy_never_hangs_the_child() {
    let job = Job::new();
    let mut parent = job.parent(Setup { save_ms: Some(1), flush_ms: Some(1), ..setup() });
    parent.run(Action::Distinct(500));
    let _worker = job.worker(&mut parent, "env");
    for _ in 0..60 {
        let mut child = fork(&job, &mut parent);
        child.calls("forked", 1);
        assert_eq!(count(&child.finish(), "forked"), 1);
        child.tell(Action::Exit(0));
        assert!(parent.wait_for(&child).success());
    }
}

#[test]
fn a_fork_that_races_another_threads_first_call_never_hangs_the_child() {
    assert!(Job::new().actor(&[]).ask::<bool>(Action::ForkDuringFirstCall(200)));
}
