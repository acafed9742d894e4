//! Standard error, descriptors and named pipes: each is written once, and none can hang the program.

use std::fs;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::ExitStatusExt;

use timertree::Profile;

use crate::actor::{Action, Setup};
use crate::job::{DEADLINE, Job, count, setup};

fn to(output: &str) -> Setup {
    Setup { outputs: vec![output.into()], save_ms: Some(1), ..setup() }
}

/// It fails unless `text` is exactly one profile.
fn parse(job: &Job, text: &str) -> Profile {
    fs::write(job.path("copy.json"), text).unwrap();
    Profile::load(job.path("copy.json")).unwrap()
}

#[test]
fn a_descriptor_gets_one_profile_among_the_other_lines_of_its_file() {
    for (output, redirection) in [
        ("/dev/stdout", "exec >>job.log"),
        ("/dev/fd/7", "exec 7>>job.log"),
        ("/proc/self/fd/7", "exec 7>job.log && echo before >&7"),
        ("link.json", "ln -s /dev/stdout link.json && exec >>job.log"),
    ] {
        let job = Job::new();
        fs::write(job.path("out/job.log"), "before\n").unwrap();
        let script = format!("export PMI_RANK=1 PMI_SIZE=2 && {redirection}");
        let mut run = job.actor_after(&[], &script).started(to(output));
        run.calls("train", 2);
        run.finish();
        let log = fs::read_to_string(job.path("out/job.log")).unwrap();
        assert!(log.starts_with("before\n"), "{log}");
        assert_eq!(count(&parse(&job, &log[log.find('{').unwrap()..]), "train"), 2);
        assert_eq!(run.stderr(), "");
    }
}

#[test]
fn a_named_pipe_gets_one_whole_profile() {
    let job = Job::new();
    let mut run = job
        .actor_after(&[], "mkfifo pipe.json")
        .started(Setup { outputs: vec!["pipe.json".into(), "timers.json".into()], ..to("") });
    let pipe = job.path("out/pipe.json");
    let reader = std::thread::spawn(|| fs::read_to_string(pipe).unwrap());
    job.await_saved("timers.json", "train", 0);
    run.run(Action::Distinct(2000));
    run.calls("train", 2);
    let profile = run.finish();
    assert_eq!((parse(&job, &reader.join().unwrap()), count(&profile, "train")), (profile, 2));
}

#[test]
fn a_pipe_that_nobody_reads_is_an_error_at_the_deadline() {
    for (has_reader, cause) in [(false, "it has no reader"), (true, "timed out")] {
        let job = Job::new();
        let script = format!("mkfifo pipe.json && export {DEADLINE}=50");
        let mut run = job.actor_after(&[], &script).started(to("pipe.json"));
        let _reader = has_reader.then(|| {
            let mut options = fs::File::options();
            options.read(true).custom_flags(libc::O_NONBLOCK).open(job.path("out/pipe.json"))
        });
        run.run(Action::Distinct(2000));
        let error = run.try_finish().unwrap_err();
        assert!(error.ends_with(&format!("pipe.json: {cause}")), "{error}");
        assert!(run.stderr().contains("scope number"));
    }
}

#[test]
fn a_thread_that_holds_standard_error_stops_neither_warnings_nor_the_table() {
    for by_signal in [false, true] {
        let job = Job::new();
        let mut run = job.actor(&[]);
        run.run(Action::HoldStderr);
        let mut run = run.started(Setup { on_signal: true, ..to("timers.jsno") });
        run.calls("train", 2);
        if by_signal {
            run.signal(libc::SIGTERM);
            assert_eq!(run.status().signal(), Some(libc::SIGTERM));
        } else {
            assert!(run.end(Action::Return).success());
        }
        let stderr = run.stderr();
        assert!(stderr.contains("timers.jsno") && stderr.contains("train"), "{stderr}");
    }
}

#[test]
fn a_full_standard_error_holds_the_end_up_only_until_the_deadline() {
    let job = Job::new();
    let mut run = job.actor(&[(DEADLINE, "50")]).started(Setup::default());
    run.run(Action::FillStderr);
    run.calls("train", 2);
    assert!(run.end(Action::Return).success());
}

#[test]
fn a_second_signal_ends_the_process_at_once() {
    let job = Job::new();
    let mut run = job.parent(Setup { on_signal: true, ..Setup::default() });
    run.run(Action::FillStderr);
    run.signal(libc::SIGTERM);
    // The table now waits for a deadline that no test reaches.
    let status = crate::job::eventually(|| {
        std::thread::sleep(std::time::Duration::from_millis(150));
        run.signal(libc::SIGTERM);
        run.child.as_mut().unwrap().try_wait().unwrap()
    });
    assert_eq!(status.signal(), Some(libc::SIGTERM));
}
