//! Which run a file is of, and what one run does about the files of another.

use std::fs;

use crate::actor::{self, Action, Setup};
use crate::job::{Job, NEVER, count, setup, until};

fn to(outputs: &[&str]) -> Setup {
    Setup { outputs: outputs.iter().map(|&name| name.into()).collect(), save_ms: NEVER, ..setup() }
}

/// The process that wrote an output, and how far its run had come.
fn writer(job: &Job, output: &str) -> (u32, String) {
    let profile = job.load(output);
    let [pid, state] = ["recording_pid", "recording_state"].map(|key| profile.metadata(key));
    (pid.unwrap().parse().unwrap(), state.unwrap().into())
}

fn await_save_by(job: &Job, pid: u32) {
    until(|| job.path("out/timers.json").exists() && writer(job, "timers.json").0 == pid);
}

#[test]
fn a_file_says_which_run_wrote_it_and_how_that_run_ended() {
    let job = Job::new();
    let mut ids = Vec::new();
    for (ending, signal, state) in [
        (Some(Action::Return), 0, "finished"),
        (Some(Action::Exit(0)), 0, "finished"),
        (Some(Action::Panic), 0, "interrupted"),
        (None, libc::SIGTERM, "interrupted"),
        (None, libc::SIGKILL, "running"),
    ] {
        let mut run = job.parent(Setup { on_signal: true, ..setup() });
        await_save_by(&job, run.pid);
        assert_eq!(writer(&job, "timers.json").1, "running");
        match ending {
            Some(action) => run.tell(action),
            None => run.signal(signal),
        }
        run.status();
        assert_eq!(writer(&job, "timers.json"), (run.pid, state.into()));
        assert!(!run.stderr().contains("timertree"), "{}", run.stderr());
        let id = job.load("timers.json").metadata("recording_id").unwrap().to_owned();
        assert!(!ids.contains(&id));
        ids.push(id);
    }
}

#[test]
fn a_merge_is_finished_only_if_all_its_runs_are() {
    let job = Job::new();
    let mut run = job.parent(setup());
    await_save_by(&job, run.pid);
    let (running, finished) = (job.load("timers.json"), run.finish());
    let state = |runs: [_; 2]| {
        timertree::Profile::parallel("ranks", runs).metadata("recording_state").map(String::from)
    };
    assert_eq!(state([&finished, &finished]).as_deref(), Some("finished"));
    assert_eq!(state([&finished, &running]).as_deref(), Some("running"));
    assert_eq!(run.snapshot().metadata("recording_state"), None);
}

#[test]
fn the_files_of_the_last_run_are_replaced_before_any_periodic_save() {
    let job = Job::new();
    let outputs = || to(&["timers.json", "timers.txt"]);
    let mut last = job.parent(outputs());
    last.calls("earlier", 3);
    last.finish();

    // Only the first step of the saver writes a table.
    let run = job.parent(outputs());
    until(|| !fs::read_to_string(job.path("out/timers.txt")).unwrap().contains("earlier"));
    assert_eq!(writer(&job, "timers.json"), (run.pid, "running".into()));
    assert_eq!((count(&job.load("timers.json"), "earlier"), run.stderr()), (0, String::new()));
}

#[test]
fn a_wrapper_replaces_the_last_runs_file_only_if_its_command_starts() {
    let job = Job::new();
    let mut last = job.parent(to(&["timers.txt"]));
    last.calls("earlier", 3);
    last.finish();
    let is_stale = || fs::read_to_string(job.path("out/timers.txt")).unwrap().contains("earlier");
    let mut wrapper = job.actor(&[]);
    for words in [vec!["/no/such/program".into()], actor::words()] {
        assert!(is_stale());
        let starts = words.len() > 1;
        wrapper.run(Action::Prepare { words, group: None, env_clear: false });
        wrapper.tell(Action::Wrap("timers.txt".into()));
        if !starts {
            wrapper.answer::<Result<i32, String>>().unwrap_err();
        }
    }
    let _program = job.accept();
    until(|| !is_stale());
}

#[test]
fn a_later_run_removes_the_drafts_and_sockets_of_dead_processes_only() {
    let job = Job::new();
    let [mut killed, mut live] = ["a.txt", "b.txt"].map(|output| job.parent(to(&[output])));
    let mut worker = job.worker(&mut live, "env");
    let live_socket = job.socket();
    killed.prepare("env", &["true"]);
    let draft = |pid: u32| format!(".timertree-{pid}-0.tmp");
    for pid in [killed.pid, live.pid] {
        fs::write(job.path("out").join(draft(pid)), "{").unwrap();
    }
    let is_left = |pid: u32| {
        job.temporary_files().iter().any(|name| name.starts_with(&format!("timertree-{pid}-")))
    };
    killed.signal(libc::SIGKILL);
    killed.status();
    assert!(is_left(killed.pid));
    // The same id on another host may belong to a live process.
    let foreign = job.path(&format!("tmp/timertree-{}-00000000-0", killed.pid));
    fs::create_dir(&foreign).unwrap();

    job.parent(setup()).finish();
    assert_eq!(job.outputs(), [draft(live.pid), "timers.json".into()]);
    fs::remove_dir(foreign).unwrap();
    assert!(!is_left(killed.pid) && live_socket.exists());
    live.end_child(&mut worker, "step", 2);
    assert_eq!(count(&live.finish(), "env/step"), 2);
}

#[test]
fn a_run_that_goes_on_removes_drafts_after_its_first_save() {
    let job = Job::new();
    let mut earlier = job.parent(to(&["a.txt"]));
    earlier.end(Action::Return);
    let draft = job.path(&format!("out/.timertree-{}-0.tmp", earlier.pid));
    fs::write(&draft, "{").unwrap();
    let run = job.parent(to(&["timers.json"]));
    until(|| !draft.exists());
    assert_eq!(writer(&job, "timers.json"), (run.pid, "running".into()));
}

#[test]
fn two_live_processes_with_one_output_both_warn() {
    let job = Job::new();
    let mut first = job.parent(to(&["timers.json"]));
    await_save_by(&job, first.pid);
    let mut second = job.parent(to(&["timers.json"]));
    second.finish();
    second.assert_one_warning(&format!("process {} also writes", first.pid));
    first.finish();
    first.assert_one_warning("timers.json+pid");
}

#[test]
fn a_shared_view_gives_a_warning_but_a_save_by_the_program_itself_does_not() {
    let job = Job::new();
    let [mut first, mut second] = [(); 2].map(|()| job.parent(to(&["timers.txt"])));
    first.run(Action::Save("timers.txt".into()));
    first.finish();
    second.finish();
    assert_eq!(first.stderr(), "");
    second.assert_one_warning("another process also writes");
}

#[test]
fn placeholders_give_each_process_its_own_file() {
    let job = Job::new();
    let variables = [("TIMERTREE_OUT", "timers.json+pid")];
    let mut runs = [(); 2].map(|()| job.actor(&variables).started(setup()));
    for run in &mut runs {
        run.finish();
        assert_eq!(writer(&job, &format!("timers.{}.json", run.pid)).0, run.pid);
        assert_eq!(run.stderr(), "");
    }
    assert_eq!(job.outputs().len(), 2);
}

#[test]
#[ignore = "needs root, to mount a file"]
fn a_mounted_file_is_written_in_place() {
    for flags in ["rw", "ro"] {
        let job = Job::new();
        fs::write(job.path("out/outside.json"), "x".repeat(100_000)).unwrap();
        let script = format!(
            "mkdir inside && mount -t tmpfs none inside && touch inside/t.json && \
             mount -o remount,{flags} inside && mount --bind outside.json inside/t.json"
        );
        let mut run = job.actor_after(&["unshare", "-m"], &script).started(to(&["inside/t.json"]));
        run.calls("train", 2);
        run.finish();
        assert_eq!((count(&job.load("outside.json"), "train"), run.stderr()), (2, String::new()));
        assert_eq!(crate::job::list(run.proc("cwd/inside")), ["t.json"]);
    }
}
