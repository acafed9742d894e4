//! Who reports to whom: shells, descendants, workers of workers, and jobs side by side.

use std::collections::BTreeSet;

use crate::actor::{self, Action, Setup};
use crate::job::{DEADLINE, Job, count, names, setup, until, workers_json};

#[test]
fn every_process_under_sh_make_or_xargs_appears_once_in_its_group() {
    let job = Job::new();
    let actor = format!("'{}'", actor::words().join("' '"));
    std::fs::write(job.path("Makefile"), format!("all: a b c d\na b c d:\n\t{actor}\n")).unwrap();
    let mut parent = job.parent(setup());
    for (group, script) in [
        ("sh", format!("for n in 1 2 3 4; do {actor} & done; wait")),
        ("make", "make -j4 -f ../Makefile".into()),
        ("xargs", format!("seq 4 | xargs -P4 -I@@ {actor}")),
    ] {
        parent.prepare(group, &["sh", "-c", &script]);
        parent.spawn().unwrap();
        // Each names the parent's own output, as one line shared by both would.
        for mut worker in [(); 4].map(|()| job.accept().started(setup())) {
            worker.calls(group, 10);
            worker.tell(Action::Return);
            worker.await_end();
        }
        assert!(parent.ask::<bool>(Action::WaitForAll));
    }
    let profile = parent.finish();
    for group in ["sh", "make", "xargs"] {
        assert_eq!((count(&profile, group), count(&profile, &format!("{group}/{group}"))), (4, 40));
        assert_eq!(profile.find(&[group]).unwrap().children().count(), 1);
        let expected = ["#0", "#0.1", "#0.2", "#0.3"].map(|end| format!("{group}{end}"));
        assert_eq!(names(&profile, group), expected);
        assert_eq!(workers_json(&profile, group)["reported"], 1);
    }
    assert_eq!(job.outputs(), ["timers.json"]);
}

#[test]
fn a_descendant_joins_the_group_and_a_workers_own_workers_nest() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    let mut worker = job.worker(&mut parent, "env");
    worker.open("episode");
    let mut inner = job.worker(&mut worker, "solver");
    worker.run(Action::Prepare { words: actor::words(), group: None, env_clear: false });
    let mut descendant = job.spawn(&mut worker).started(setup());
    worker.end_child(&mut inner, "solve", 3);
    parent.end_child(&mut worker, "step", 5);
    // It outlives the worker that started it.
    descendant.calls("render", 7);
    descendant.tell(Action::Return);

    let profile = parent.finish();
    assert_eq!(names(&profile, "env"), ["env#0", "env#0.1"]);
    assert_eq!(names(&profile, "env/episode/solver"), ["env#0/solver#0"]);
    let paths = ["env/episode/solver/solve", "env/episode/step", "env/render"];
    assert_eq!(paths.map(|path| count(&profile, path)), [3, 5, 7]);
}

#[test]
fn a_worker_of_a_killed_worker_is_lost_and_saves_beside_the_jobs_output() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    let mut worker = job.worker(&mut parent, "env");
    let mut inner = job.worker(&mut worker, "solver");
    inner.calls("solve", 3);
    parent.await_calls("env/solver/solve", 3);
    worker.signal(libc::SIGKILL);
    parent.wait_for(&worker);
    assert_eq!(parent.finish().find(&["env", "solver"]).unwrap().workers().unwrap().lost(), 1);
    inner.finish();
    assert_eq!(count(&job.load(&format!("timers.solver-0.{}.json", inner.pid)), "solve"), 3);
}

#[test]
fn workers_are_named_in_the_order_of_the_calls_not_of_their_arrival() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    let workers = [0, 1, 2].map(|number| {
        parent.prepare("env", &actor::words());
        (number, job.spawn(&mut parent))
    });
    let again = job.spawn(&mut parent);
    for (number, worker) in workers.into_iter().rev().chain([(3, again)]) {
        parent.end_child(&mut worker.started(setup()), &format!("work{number}"), 1);
    }
    let profile = parent.finish();
    let owners = [0, 1, 2, 3].map(|number| names(&profile, &format!("env/work{number}")).concat());
    assert_eq!(owners, ["env#0", "env#1", "env#2", "env#2.1"]);
}

#[test]
fn one_group_name_under_two_scopes_is_two_groups() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    let mut outer = job.worker(&mut parent, "env");
    parent.open("evaluate");
    let mut inner = job.worker(&mut parent, "env");
    parent.end_child(&mut outer, "step", 1);
    parent.end_child(&mut inner, "step", 2);
    let profile = parent.finish();
    assert_eq!((count(&profile, "env/step"), count(&profile, "evaluate/env/step")), (1, 2));
}

#[test]
fn two_jobs_at_once_each_get_their_own_workers() {
    let job = Job::new();
    let mut parents = [(); 2].map(|()| job.parent(Setup::default()));
    let mut workers = parents.each_mut().map(|parent| job.worker(parent, "env"));
    for ((parent, worker), calls) in parents.iter_mut().zip(&mut workers).zip([3, 40]) {
        parent.end_child(worker, "step", calls);
    }
    assert_eq!(parents.each_mut().map(|parent| count(&parent.finish(), "env/step")), [3, 40]);
}

#[test]
fn a_command_marked_before_start_reports_once_the_recording_is_open() {
    let job = Job::new();
    let mut parent = job.actor(&[]);
    parent.prepare("env", &actor::words());
    let mut parent = parent.started(Setup { on_signal: true, ..setup() });
    let mut worker = job.spawn(&mut parent).started(Setup::default());
    parent.end_child(&mut worker, "step", 3);
    assert_eq!(count(&parent.finish(), "env/step"), 3);
}

#[test]
fn the_worker_of_a_process_that_never_starts_is_on_its_own() {
    let job = Job::new();
    let mut parent = job.actor(&[]);
    parent.prepare("env", &actor::words());
    let mut worker = job.spawn(&mut parent).started(setup());
    parent.end_child(&mut worker, "step", 3);
    assert_eq!((count(&job.load("timers.json"), "step"), worker.stderr()), (3, String::new()));
}

#[test]
fn the_worker_of_a_worker_that_never_starts_reports_to_the_next_one_up() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    parent.prepare("env", &actor::words());
    let mut silent = job.spawn(&mut parent);
    let mut inner = job.worker(&mut silent, "solver");
    silent.end_child(&mut inner, "solve", 3);
    assert_eq!(count(&parent.finish(), "env/solve"), 3);
}

#[test]
fn a_worker_with_a_cleared_environment_and_any_group_name_reports() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    let group = format!("a\0b\n{}", "é".repeat(200));
    parent.run(Action::Prepare {
        words: actor::words(),
        group: Some(group.clone()),
        env_clear: true,
    });
    let mut worker = job.spawn(&mut parent).started(Setup::default());
    parent.end_child(&mut worker, "step", 3);
    assert_eq!(parent.finish().find(&[&group, "step"]).unwrap().count(), 3);
}

#[test]
fn a_second_recording_carries_on_in_parent_and_worker() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    let mut first = job.worker(&mut parent, "env");
    first.calls("step", 1);
    first.finish();
    parent.end_child(&mut first.started(setup()), "step", 10);
    assert_eq!(count(&parent.finish(), "env/step"), 11);

    let mut parent = parent.started(Setup { outputs: vec!["second.json".into()], ..setup() });
    let mut second = job.worker(&mut parent, "env");
    parent.end_child(&mut second, "step", 100);
    let profile = parent.finish();
    assert_eq!(names(&profile, "env"), ["env#0", "env#1"]);
    assert_eq!(workers_json(&profile, "env")["reported"], 2);
    let saved = ["timers.json", "second.json"].map(|file| count(&job.load(file), "env/step"));
    assert_eq!((saved, job.temporary_files()), ([11, 111], vec![]));
}

#[test]
fn a_take_of_a_worker_that_reports_by_itself_is_not_merged_again() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    let mut worker = job.worker(&mut parent, "env");
    for _ in 0..2 {
        worker.calls("step", 5);
        parent.run(Action::Merge("env".into(), worker.ask(Action::Take)));
    }
    parent.end_child(&mut worker, "step", 1);
    assert_eq!(count(&parent.finish(), "env/step"), 11);
    assert_eq!(parent.stderr().lines().count(), 1);
}

#[test]
fn threads_and_descriptors_stay_flat_and_none_leaks_into_a_worker() {
    let job = Job::new();
    let mut parent = job.actor(&[(DEADLINE, "60000")]).started(Setup::default());
    parent.prepare("none", &["true"]);
    let idle = (parent.threads(), parent.descriptors());
    let mut workers = Vec::new();
    for started in 1..=12 {
        workers.push(job.worker(&mut parent, "env"));
        // One for the socket and one for the channel, once the handshake is over.
        until(|| parent.descriptors() == idle.1 + 2 * started && job.temporary_files().len() == 1);
    }
    assert_eq!(parent.threads(), idle.0);
    until(|| workers.iter().map(|worker| worker.descriptors()).collect::<BTreeSet<_>>().len() == 1);
    workers.iter_mut().for_each(|worker| parent.end_child(worker, "step", 1));
    assert_eq!(count(&parent.snapshot(), "env/step"), 12);
    assert_eq!((parent.threads(), parent.descriptors()), idle);
}
