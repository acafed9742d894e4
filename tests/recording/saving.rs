//! A recording's outputs, in ways that every platform has. Only Linux runs `tests/processes`.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;

use timertree::{Config, Profile, scope};

use crate::alone::alone;
use crate::tree::counts;

const ROLE: &str = "TEST_ROLE";

/// Runs the calling test again in a new process, where [`role`] gives `role`.
fn copy_of_this_test(role: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--include-ignored"]);
    command.env(ROLE, role);
    command
}

fn role() -> Option<String> {
    std::env::var(ROLE).ok()
}

fn run_in(folder: &Path, role: &str) -> Output {
    copy_of_this_test(role).current_dir(folder).output().unwrap()
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn exit_on_any_thread_writes_the_outputs_while_the_saver_is_busy() {
    if let Some(role) = role() {
        let config = Config::new().output("timers.json").output("timers.txt");
        let _recording = config.save_every(Duration::from_millis(1)).start();
        let _train = scope("train");
        (0..3).for_each(|_| drop(scope("step")));
        while !Path::new("timers.json").exists() {
            std::thread::sleep(Duration::from_millis(1));
        }
        if role == "other thread" {
            let _ = std::thread::spawn(|| std::process::exit(7)).join();
        }
        std::process::exit(7);
    }
    for role in ["same thread", "other thread"] {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(run_in(folder.path(), role).status.code(), Some(7));
        assert_eq!(names_in(folder.path()), ["timers.json", "timers.txt"]);
        let profile = Profile::load(folder.path().join("timers.json")).unwrap();
        assert_eq!(counts(&profile), ["train 0", "train/step 3"]);
        assert_eq!(profile.metadata("recording_state"), Some("finished"));
    }
}

#[test]
fn exit_prints_the_table_though_another_thread_holds_standard_error() {
    if role().is_some() {
        let _recording = timertree::start();
        drop(scope("étape"));
        let _lock = std::io::stderr().lock();
        let _ = std::thread::spawn(|| std::process::exit(0)).join();
    }
    let stderr = String::from_utf8(run_in(&std::env::temp_dir(), "holder").stderr).unwrap();
    assert!(stderr.contains("└ étape"), "{stderr}");
}

#[test]
fn a_file_that_a_reader_has_open_is_still_saved() {
    alone(|| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("timers.json");
        fs::write(&path, "x".repeat(10_000)).unwrap();
        let mut options = File::options();
        // As C's `fopen` and Python's `open` do, it lets others read and write but not replace.
        #[cfg(windows)]
        std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 3);
        let _reader = options.read(true).open(&path).unwrap();
        drop(scope("step"));
        timertree::snapshot().save(&path).unwrap();
        assert_eq!(counts(&Profile::load(&path).unwrap()), ["step 1"]);
        assert_eq!(names_in(folder.path()), ["timers.json"]);
    });
}

#[test]
#[cfg(windows)]
fn a_save_waits_for_a_reader_that_shuts_writers_out() {
    use std::os::windows::fs::OpenOptionsExt;
    alone(|| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("timers.json");
        fs::write(&path, "old").unwrap();
        let reader = File::options().read(true).share_mode(1).open(&path).unwrap();
        drop(scope("step"));
        assert!(timertree::snapshot().save(&path).is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        std::thread::scope(|threads| {
            let saver = threads.spawn(|| timertree::snapshot().save(&path));
            while names_in(folder.path()).len() == 1 && !saver.is_finished() {
                std::thread::yield_now();
            }
            drop(reader);
            saver.join().unwrap().unwrap();
        });
        assert_eq!(counts(&Profile::load(&path).unwrap()), ["step 1"]);
    });
}

#[test]
fn the_draft_of_a_process_that_has_ended_is_removed() {
    if role().is_some_and(|role| role == "killed") {
        return fs::write(format!(".timertree-{}-99.tmp", std::process::id()), "{").unwrap();
    } else if role().is_some() {
        return drop(Config::new().output("timers.json").start());
    }
    let folder = tempfile::tempdir().unwrap();
    let live = format!(".timertree-{}-0.tmp", std::process::id());
    fs::write(folder.path().join(&live), "{").unwrap();
    assert!(["killed", "later"].iter().all(|role| run_in(folder.path(), role).status.success()));
    assert_eq!(names_in(folder.path()), [&live, "timers.json"]);
}

#[test]
#[cfg(feature = "ipc")]
fn no_call_of_a_worker_is_lost() {
    use timertree::TimedCommand;
    if let Some(role) = role() {
        let _recording = Config::new().output("timers.json").start();
        if role == "parent" {
            assert!(copy_of_this_test("worker").timed_worker("env").status().unwrap().success());
        } else {
            (0..1000).for_each(|_| drop(scope("step")));
        }
        std::process::exit(0);
    }
    let folder = tempfile::tempdir().unwrap();
    let Output { status, stderr, .. } = run_in(folder.path(), "parent");
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    let load = |name: &String| counts(&Profile::load(folder.path().join(name)).unwrap());
    match &names_in(folder.path())[..] {
        [parent] => assert_eq!(load(parent), ["env 1", "env/step 1000"]),
        // Wine 8 has no local sockets, so there the worker saves its own file.
        [worker, _] if cfg!(windows) => assert_eq!(load(worker), ["step 1000"]),
        names => panic!("{names:?}"),
    }
}
