//! The `.pftrace` output of a job.

use crate::actor::{Action, Setup};
use crate::job::{Job, setup};
use crate::trace::Trace;

fn with_timeline() -> Setup {
    Setup { outputs: vec!["timers.json".into(), "run.pftrace".into()], ..setup() }
}

fn load(job: &Job) -> Trace {
    Trace::load(job.path("out/run.pftrace"))
}

#[test]
fn workers_and_their_workers_have_tracks_on_the_clock_of_the_parent() {
    let job = Job::new();
    let mut parent = job.parent(with_timeline());
    let mut node = job.worker(&mut parent, "node");
    let mut env = job.worker(&mut node, "env");
    parent.calls("first", 1);
    env.calls("second", 1);
    parent.calls("third", 1);
    node.end_child(&mut env, "step", 20_000);
    parent.end_child(&mut node, "fourth", 1);
    parent.calls("fifth", 1);
    parent.finish();

    let trace = load(&job);
    let order = ["first", "second", "third", "fourth", "fifth"].map(|name| trace.only(name));
    assert!(order.is_sorted_by_key(|slice| slice.start), "{order:?}");
    assert_eq!([&order[1].process, &order[3].process], ["env#0", "node#0"]);
    assert_eq!((trace.numbers("step").0, trace.dropped("")), (20_000, 0));
    assert_eq!(job.outputs(), ["run.pftrace", "timers.json"]);
    assert_eq!([parent.stderr(), node.stderr(), env.stderr()].concat(), "");
}

#[test]
fn a_killed_worker_keeps_what_it_had_reported_and_its_open_call() {
    let job = Job::new();
    let mut parent = job.parent(with_timeline());
    let mut worker = job.worker(&mut parent, "env");
    worker.open("episode");
    worker.calls("step", 7);
    parent.await_calls("env/episode/step", 7);
    worker.signal(libc::SIGKILL);
    parent.wait_for(&worker);
    parent.finish();

    let trace = load(&job);
    assert_eq!((trace.numbers("step").0, trace.only("episode").duration), (7, None));
}

#[test]
fn a_reset_discards_the_timeline_of_the_workers_too() {
    let job = Job::new();
    let mut parent = job.parent(with_timeline());
    let mut worker = job.worker(&mut parent, "env");
    worker.calls("reported", 2);
    parent.await_calls("env/reported", 2);
    worker.calls("perhaps unreported", 2);
    parent.run(Action::Reset);
    parent.end_child(&mut worker, "step", 1);
    parent.finish();
    assert_eq!(Vec::from_iter(load(&job).slices.into_iter().map(|slice| slice.name)), ["step"]);
}

#[test]
fn a_forked_child_has_a_track_of_its_own_and_none_of_the_calls_before_the_fork() {
    let job = Job::new();
    let mut parent = job.parent(with_timeline());
    let mut worker = job.worker(&mut parent, "env");
    worker.calls("before", 3);
    worker.ask::<u32>(Action::Fork);
    let mut child = job.accept().started(Setup::default());
    worker.end_child(&mut child, "in the child", 1);
    parent.end_child(&mut worker, "after", 1);
    parent.finish();

    let trace = load(&job);
    assert_eq!((trace.numbers("before").0, trace.named("in the child").len()), (3, 1));
}

#[test]
fn the_variable_for_outputs_turns_the_timeline_on_and_an_old_file_is_replaced_at_once() {
    let job = Job::new();
    let path = job.path("out/run.pftrace");
    std::fs::write(&path, "of an earlier run").unwrap();
    let mut parent =
        job.actor(&[("TIMERTREE_OUT", "run.pftrace,a.json")]).started(Setup::default());
    crate::job::until(|| std::fs::read(&path).unwrap() != b"of an earlier run");
    parent.calls("step", 2);
    parent.finish();
    assert_eq!((load(&job).numbers("step").0, parent.stderr()), (2, String::new()));
}

#[test]
fn with_the_default_settings_a_worker_reports_its_timeline_unasked() {
    let job = Job::new();
    let mut parent = job.parent(Setup { flush_ms: None, ..with_timeline() });
    let mut worker = job.worker(&mut parent, "env");
    worker.calls("step", 3);
    parent.await_calls("env/step", 3);
    parent.run(Action::Save("now.pftrace".into()));
    assert_eq!(Trace::load(job.path("out/now.pftrace")).numbers("step").0, 3);
}

#[test]
#[ignore = "needs Perfetto's engine, from ../shared/trace-query"]
fn in_perfetto_the_counts_and_sums_of_a_job_are_those_of_its_json() {
    let job = Job::new();
    let mut parent = job.parent(with_timeline());
    parent.open("train");
    for _ in 0..3 {
        let mut worker = job.worker(&mut parent, "env");
        worker.open("episode");
        worker.calls("step", 2000);
        std::thread::sleep(std::time::Duration::from_millis(200));
        worker.run(Action::Flush);
        parent.end_child(&mut worker, "step", 1000);
    }
    parent.finish();

    let (trace, profile) =
        (Trace::load_with_perfetto(job.path("out/run.pftrace")), job.load("timers.json"));
    let episode = profile.find(&["train", "env", "episode"]).unwrap();
    let ((count, sum), total) = (trace.numbers("episode"), episode.total().as_nanos());
    // The profile converts ticks at the rate that was known at the time, and the trace afterwards.
    assert!(count == episode.count() && sum.abs_diff(total) <= sum / 20, "{sum} {total}");
    assert_eq!(trace.numbers("step").0, crate::job::count(&profile, "train/env/episode/step"));
    assert!(trace.named("step").iter().all(|step| step.parent.as_deref() == Some("episode")));
    assert_eq!((trace.numbers("step").0, trace.only("train").duration), (9000, None));
}

#[test]
fn a_job_without_threads_has_a_timeline_too() {
    let job = Job::new();
    let mut parent = job.parent(Setup { without_threads: true, ..with_timeline() });
    let mut worker = job.worker(&mut parent, "env");
    parent.calls("plan", 2);
    parent.end_child(&mut worker, "step", 300);
    parent.finish();
    assert_eq!(["plan", "step"].map(|name| load(&job).numbers(name).0), [2, 300]);
}

#[test]
fn a_wrapper_turns_the_timeline_on_in_a_program_that_names_none() {
    let job = Job::new();
    let mut wrapper = job.actor(&[]);
    wrapper.run(Action::Prepare { words: crate::actor::words(), group: None, env_clear: false });
    wrapper.tell(Action::Wrap("run.pftrace".into()));
    let mut program = job.accept().started(setup());
    program.calls("step", 3);
    program.tell(Action::Exit(0));
    assert_eq!(wrapper.answer::<Result<i32, String>>(), Ok(0));
    assert_eq!(load(&job).numbers("step").0, 3);
}
