//! Every way that a worker ends, or fails to.

use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use crate::actor::{self, Action, Setup};
use crate::job::{DEADLINE, Job, NEVER, count, names, setup, workers_json};

/// The table as one line, so that its sentences can be found however they wrap.
fn prose(profile: &timertree::Profile) -> String {
    profile.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn all_timers_arrive_when_a_worker_returns_panics_or_exits() {
    let job = Job::new();
    let mut parent = job.parent(Setup { flush_ms: NEVER, ..setup() });
    parent.open("train");
    let endings = [(Action::Return, 0), (Action::Panic, 101), (Action::Exit(3), 3)];
    for ((ending, code), ended) in endings.into_iter().zip(1..) {
        let mut worker = job.worker(&mut parent, "env");
        worker.run(Action::Gauge("reward".into(), ended as f64));
        worker.open("episode");
        worker.calls("step", 100);
        worker.tell(ending);
        assert_eq!(parent.wait_for(&worker).code(), Some(code));

        let profile = parent.snapshot();
        assert_eq!(count(&profile, "train/env"), ended);
        assert_eq!(count(&profile, "train/env/episode/step"), 100 * ended);
        let episode = profile.find(&["train", "env", "episode"]).unwrap();
        assert!(episode.is_parallel() && episode.self_time() > Duration::ZERO);
        assert_eq!(episode.workers().map(|all| (all.count(), all.lost())), Some((ended, 0)));
        assert_eq!(profile.gauge("reward").unwrap().value(), ended as f64);
    }
    assert_eq!(names(&parent.finish(), "train/env"), ["env#0", "env#1", "env#2"]);
    assert_eq!(count(&job.load("timers.json"), "train/env/episode/step"), 300);
    assert_eq!((parent.stderr(), job.temporary_files()), (String::new(), vec![]));
}

#[test]
fn an_exit_after_earlier_reports_does_not_abort_the_worker() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    let mut worker = job.worker(&mut parent, "env");
    worker.calls("step", 5);
    parent.await_calls("env/step", 5);
    worker.calls("step", 2);
    worker.tell(Action::Exit(0));
    assert!(parent.wait_for(&worker).success());
    assert_eq!((count(&parent.finish(), "env/step"), worker.stderr()), (7, String::new()));
}

#[test]
fn a_report_far_larger_than_a_socket_arrives_whole() {
    let job = Job::new();
    let mut parent = job.parent(Setup { flush_ms: NEVER, ..Setup::default() });
    let mut worker = job.worker(&mut parent, "env");
    worker.run(Action::Distinct(30_000));
    parent.end_child(&mut worker, "step", 1);
    let profile = parent.snapshot();
    let scopes = profile.find(&["env"]).unwrap().children();
    assert_eq!(scopes.filter(|scope| scope.count() == 1).count(), 30_001);
}

#[test]
fn a_killed_or_aborted_worker_keeps_what_it_had_flushed_and_is_named() {
    let job = Job::new();
    let mut parent = job.parent(Setup { flush_ms: None, ..setup() });
    let [mut healthy, mut killed, mut aborted] = [(); 3].map(|()| job.worker(&mut parent, "env"));
    killed.open("hang");
    killed.calls("step", 10);
    aborted.calls("step", 20);
    parent.await_calls("env/hang/step", 10);
    parent.await_calls("env/step", 20);
    killed.signal(libc::SIGKILL);
    aborted.tell(Action::Abort);
    assert_eq!(parent.wait_for(&killed).signal(), Some(libc::SIGKILL));
    assert_eq!(parent.wait_for(&aborted).signal(), Some(libc::SIGABRT));
    assert_eq!(parent.snapshot().find(&["env"]).unwrap().workers().unwrap().lost(), 2);
    parent.end_child(&mut healthy, "step", 300);

    let profile = parent.finish();
    assert_eq!(
        ["env", "env/hang/step", "env/step"].map(|path| count(&profile, path)),
        [3, 10, 320]
    );
    assert!(profile.find(&["env", "hang"]).unwrap().is_running());
    assert!(prose(&profile).contains("(`env#1` and `env#2`) were lost"), "{profile}");
}

#[test]
fn a_worker_killed_before_its_first_report_is_lost_and_named() {
    let job = Job::new();
    let mut parent = job.parent(Setup { flush_ms: NEVER, ..setup() });
    let worker = job.worker(&mut parent, "env");
    worker.signal(libc::SIGKILL);
    parent.wait_for(&worker);
    let profile = parent.finish();
    assert_eq!(names(&profile, "env"), ["env#0"]);
    assert_eq!(profile.find(&["env"]).unwrap().workers().unwrap().lost(), 1);
    assert_eq!(job.temporary_files(), [""; 0]);
}

#[test]
fn a_worker_killed_in_its_second_recording_is_lost_to_its_parent_and_to_theirs() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    let mut middle = job.worker(&mut parent, "env");
    let [mut killed, mut healthy] = [(); 2].map(|()| job.worker(&mut middle, "solver"));
    for worker in [&mut killed, &mut healthy] {
        worker.calls("solve", 1);
        worker.finish();
    }
    parent.await_calls("env/solver/solve", 2);
    let [mut killed, mut healthy] = [killed, healthy].map(|worker| worker.started(setup()));
    killed.calls("solve", 10);
    parent.await_calls("env/solver/solve", 12);
    killed.signal(libc::SIGKILL);
    middle.wait_for(&killed);
    middle.end_child(&mut healthy, "solve", 100);

    let (of_middle, of_parent) = (middle.finish(), parent.finish());
    for (profile, group) in [(of_middle, &["solver"][..]), (of_parent, &["env", "solver"])] {
        let workers = profile.find(group).unwrap().workers().unwrap();
        assert_eq!((workers.count(), workers.lost()), (2, 1), "{profile}");
        assert_eq!(count(&profile, &format!("{}/solve", group.join("/"))), 112);
        assert!(prose(&profile).contains("solver#0`) was lost"), "{profile}");
    }
}

#[test]
fn a_worker_killed_in_mid_message_loses_that_message_and_harms_no_other() {
    let job = Job::new();
    let mut source = job.actor(&[]);
    source.run(Action::Distinct(30_000));
    let large = Box::new(source.snapshot());

    let mut parent =
        job.actor(&[(DEADLINE, "2000")]).started(Setup { flush_ms: Some(500), ..setup() });
    let [mut victim, mut other] = [(); 2].map(|()| job.worker(&mut parent, "env"));
    // The second report comes long after the channel has opened.
    for calls in [5, 10] {
        victim.calls("step", 5);
        parent.await_calls("env/step", calls);
    }
    parent.stop();
    victim.run(Action::Merge("large".into(), large));
    // It gives up at the deadline, with only a part of the report written.
    victim.run(Action::Flush);
    victim.signal(libc::SIGKILL);
    victim.await_end();
    parent.signal(libc::SIGCONT);
    parent.end_child(&mut other, "step", 5);

    let profile = parent.finish();
    let group = profile.find(&["env"]).unwrap();
    assert_eq!(group.children().map(|c| (c.name(), c.count())).collect::<Vec<_>>(), [("step", 15)]);
    assert_eq!((group.count(), group.workers().unwrap().lost()), (2, 1));
    assert_eq!(parent.stderr(), "");
}

#[test]
fn workers_that_never_report_are_counted_and_not_waited_for() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    parent.prepare("env", &["/no/such/program"]);
    assert!(parent.spawn().is_err());
    parent.prepare("env", &["true"]);
    parent.spawn().unwrap();
    parent.prepare("env", &actor::words());
    let _never_starts = job.spawn(&mut parent);
    let mut worker = job.worker(&mut parent, "env");
    parent.end_child(&mut worker, "step", 1);

    let profile = parent.finish();
    assert_eq!(names(&profile, "env"), ["env#3"]);
    let workers = workers_json(&profile, "env");
    assert_eq!((workers["expected"].as_u64(), workers["reported"].as_u64()), (Some(4), Some(1)));
    assert!(prose(&profile).contains("4 workers were expected in `env` and 1 reported"));
}

#[test]
fn finish_gives_up_on_a_stopped_worker_and_takes_what_a_running_one_has() {
    let job = Job::new();
    let mut parent = job.actor(&[(DEADLINE, "4000")]).started(Setup { flush_ms: NEVER, ..setup() });
    let [stopped, mut running] = [(); 2].map(|()| job.worker(&mut parent, "env"));
    running.open("serve");
    running.calls("request", 7);
    stopped.stop();

    let profile = parent.finish();
    assert_eq!((count(&profile, "env"), count(&profile, "env/serve/request")), (2, 7));
    assert!(profile.find(&["env", "serve"]).unwrap().is_running());
    assert_eq!(profile.find(&["env"]).unwrap().workers().unwrap().lost(), 0);
    assert!(prose(&profile).contains("(`env#0` and `env#1`) were still running"), "{profile}");
}

#[test]
fn the_default_deadline_ends_the_wait_for_a_stopped_worker() {
    let job = Job::new();
    let mut parent = job.actor(&[(DEADLINE, "")]).started(setup());
    let worker = job.worker(&mut parent, "env");
    worker.stop();
    let began = Instant::now();
    assert_eq!(names(&parent.finish(), "env"), ["env#0"]);
    assert!(began.elapsed() >= Duration::from_secs(1));
}

#[test]
fn finish_waits_for_a_worker_that_is_about_to_end() {
    let job = Job::new();
    let mut parent = job.parent(Setup { flush_ms: NEVER, ..setup() });
    let mut worker = job.worker(&mut parent, "env");
    parent.tell(Action::Finish);
    worker.calls("step", 4);
    worker.tell(Action::Return);
    let profile = parent.answer::<Result<_, String>>().unwrap();
    assert_eq!(count(&profile, "env/step"), 4);
    assert!(parent.wait_for(&worker).success());
    assert_eq!((worker.stderr(), job.outputs()), (String::new(), vec!["timers.json".into()]));
}
