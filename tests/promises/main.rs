//! The two promises to users of the first release: their programs keep working, their workers
//! included, and their files keep opening.
//!
//! `frozen/` is such a program. It is also built with the first release itself, which shows that it
//! asks for nothing more than that release gave.

#![cfg(target_os = "linux")]

#[path = "../support/cargo.rs"]
mod cargo;
mod program;

use std::fs;
use std::path::Path;
use std::process::Command;

use cargo::{CHECKOUT, succeed};
use program::{ALL_FEATURES, Library, frozen_program};
use timertree::Profile;

/// A command with an empty environment, which runs in `folder`.
fn command(program: &Path, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().current_dir(folder);
    command
}

fn assert_api_holds(library: Library, features: &str) {
    let folder = tempfile::tempdir().unwrap();
    let mut command = command(&frozen_program(library, features), folder.path());
    let output = succeed(command.arg("api").arg(Path::new(CHECKOUT).join("tests/fixtures")));
    assert_eq!(output, ("the API holds\n".into(), String::new()), "features: {features}");
}

#[test]
#[ignore = "needs git and the registry, and builds the first release"]
fn the_frozen_program_works_with_the_first_release() {
    assert_api_holds(Library::Released, ALL_FEATURES);
}

#[test]
#[ignore = "needs the registry, and builds the library with each feature"]
fn the_frozen_program_works_with_every_feature_alone_and_with_all() {
    let all_and_off = format!("{ALL_FEATURES},off");
    let sets = [ALL_FEATURES, "", "default", &all_and_off];
    for features in sets.into_iter().chain(all_and_off.split(',')) {
        assert_api_holds(Library::Current, features);
    }
}

#[test]
#[ignore = "needs the registry, and builds the library"]
fn the_released_environment_variables_keep_their_meaning() {
    let (folder, program) =
        (tempfile::tempdir().unwrap(), frozen_program(Library::Current, ALL_FEATURES));
    for (switch, calls) in [("on", Some(1)), ("off", None)] {
        let variables = [("TIMERTREE", switch), ("TIMERTREE_OUT", "a.json,a.txt")];
        let (_, stderr) = succeed(command(&program, folder.path()).arg("step").envs(variables));
        let profile = Profile::load(folder.path().join("a.json")).unwrap();
        assert_eq!((profile.find(&["step"]).map(|node| node.count()), &*stderr), (calls, ""));
        assert!(folder.path().join("a.txt").exists());
    }
}

/// Runs the job of `frozen/job.rs`. Returns the folder of its outputs, and its standard error.
fn run_job(parent: Library, worker: Library, transport: &str) -> (tempfile::TempDir, String) {
    let [parent, worker] = [parent, worker].map(|library| frozen_program(library, ALL_FEATURES));
    let folder = tempfile::tempdir().unwrap();
    let mut command = command(&parent, folder.path());
    command.arg("parent").arg(worker).arg(transport).env("TIMERTREE_DEADLINE_MS", "60000");
    // The first release does not know these settings, which the parent hands on all the same.
    command.envs([("TIMERTREE_CLOCK", "os"), ("TIMERTREE_MUTE", "no_such_*")]);
    if transport == "socket" {
        // ipc-channel cannot work in a missing folder, while the socket moves to another folder.
        command.env("TMPDIR", folder.path().join("missing"));
    }
    let (_, stderr) = succeed(&mut command);
    (folder, stderr)
}

/// Asserts that the scopes below `group` and the values are those of so many whole workers.
fn assert_exact(profile: &Profile, group: &[&str], workers: u64) {
    let node = |path: &[&str]| profile.find(&[group, path].concat()).unwrap();
    assert_eq!(node(&["step"]).count(), 1000 * workers);
    assert_eq!(node(&["step", "physics"]).count(), 2000 * workers);
    let many: Vec<_> = node(&["many"]).children().map(|child| child.count()).collect();
    assert_eq!(many, [workers; 3000]);
    assert_eq!(profile.counter("frames"), Some(3000 * workers));
    let reward = profile.gauge("reward").unwrap();
    assert_eq!((reward.min(), reward.max(), reward.count()), (0.0, 999.0, 1000 * workers));
}

#[test]
#[ignore = "needs git and the registry, and builds the first release"]
fn released_workers_report_to_the_current_parent_over_both_transports() {
    for worker in [Library::Released, Library::Current] {
        for transport in ["channel", "socket"] {
            let (folder, stderr) = run_job(Library::Current, worker, transport);
            assert_eq!((&*stderr, fs::read_dir(&folder).unwrap().count()), ("", 1));
            let profile = Profile::load(folder.path().join("timers.json")).unwrap();
            assert_exact(&profile, &["train", "env"], 3);
            assert!(profile.find(&["train", "env", "warm-up"]).is_none());
            let workers = profile.find(&["train", "env", "step"]).unwrap().workers().unwrap();
            let mut names: Vec<_> = workers.shares().map(|(name, _)| name).collect();
            names.sort_unstable();
            assert_eq!((names, workers.lost()), (vec!["env#0", "env#1", "env#2"], 0));
        }
    }
}

#[test]
#[ignore = "needs git and the registry, and builds the first release"]
fn under_a_released_parent_both_sides_warn_and_each_worker_saves_its_own_profile() {
    let (folder, stderr) = run_job(Library::Released, Library::Current, "none");
    let lines_with = |text| stderr.lines().filter(|line| line.contains(text)).count();
    let warnings =
        [lines_with("parent with an older timertree"), lines_with("speaks wire version")];
    assert_eq!((warnings, stderr.lines().count()), ([3, 3], 6), "{stderr}");
    let files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let own_files: Vec<_> = files.filter(|path| !path.ends_with("timers.json")).collect();
    assert_eq!(own_files.len(), 3);
    for path in own_files {
        assert!(stderr.contains(path.file_name().unwrap().to_str().unwrap()), "{stderr}");
        assert_exact(&Profile::load(path).unwrap(), &[], 1);
    }
}
