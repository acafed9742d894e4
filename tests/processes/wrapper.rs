//! What `timertree run` calls.

use std::os::unix::process::ExitStatusExt;

use crate::actor::{self, Action, Setup};
use crate::job::{Actor, Job, count, setup};

/// An actor that has begun to run `words`, to write `job.json`.
fn wrap(job: &Job, words: Vec<String>) -> Actor {
    let mut wrapper = job.actor(&[("TIMERTREE_OUT", "overridden.json")]);
    wrapper.run(Action::Prepare { words, group: None, env_clear: false });
    wrapper.tell(Action::Wrap("job.json".into()));
    wrapper
}

/// `env` becomes the actor, and names the group.
fn under_env() -> Vec<String> {
    ["env".into()].into_iter().chain(actor::words()).collect()
}

#[test]
fn the_commands_timers_are_collected_and_its_status_passed_on() {
    for (ending, code) in [(Action::Exit(7), 7), (Action::Abort, 128 + libc::SIGABRT)] {
        let job = Job::new();
        let mut wrapper = wrap(&job, under_env());
        let mut program = job.accept().started(setup());
        program.calls("step", 3);
        program.finish();
        program.tell(ending);
        assert_eq!(wrapper.answer::<Result<i32, String>>(), Ok(code));
        assert_eq!(count(&job.load("job.json"), "env/step"), 3);
        assert_eq!((job.outputs(), job.temporary_files()), (vec!["job.json".into()], vec![]));
    }
}

#[test]
fn a_signal_is_passed_on_and_ends_the_wrapper_after_its_outputs() {
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let job = Job::new();
        let mut wrapper = wrap(&job, under_env());
        let mut program = job.accept().started(Setup { on_signal: true, ..setup() });
        program.calls("step", 3);
        wrapper.signal(signal);
        assert_eq!(wrapper.status().signal(), Some(signal));
        assert_eq!(count(&job.load("job.json"), "env/step"), 3);
    }
}

#[test]
fn a_command_that_cannot_start_is_named_and_nothing_is_written() {
    let job = Job::new();
    let mut wrapper = wrap(&job, vec!["/no/such/program".into()]);
    let error = wrapper.answer::<Result<i32, String>>().unwrap_err();
    assert!(error.starts_with("cannot run /no/such/program: "), "{error}");
    assert!(wrapper.end(Action::Return).success());
    assert_eq!((job.outputs(), job.temporary_files()), (vec![], vec![]));
}

#[test]
fn the_status_is_passed_on_though_sigchld_is_ignored() {
    let job = Job::new();
    let mut wrapper = job.actor(&[]);
    wrapper.run(Action::Ignore(libc::SIGCHLD));
    wrapper.run(Action::Prepare { words: actor::words(), group: None, env_clear: false });
    wrapper.tell(Action::Wrap("job.json".into()));
    let mut program = job.accept();
    let status = std::fs::read_to_string(program.proc("status")).unwrap();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:\t")).unwrap();
    assert_eq!(u64::from_str_radix(ignored, 16).unwrap() >> (libc::SIGCHLD - 1) & 1, 1);
    program.tell(Action::Exit(7));
    assert_eq!(wrapper.answer::<Result<i32, String>>(), Ok(7));
}
