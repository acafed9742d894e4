//! The folder that a test's actors share, how they are started, and what to ask of a profile.

use std::fs;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use timertree::Profile;

use crate::actor::{self, Setup};
pub use crate::remote::Actor;

/// Whatever takes longer than this hangs.
const HANG: Duration = Duration::from_secs(60);

/// A deadline that no test reaches, so that waiting for it would count as a hang.
const LONG_DEADLINE: &str = "600000";
pub const DEADLINE: &str = "TIMERTREE_DEADLINE_MS";

/// An interval that never comes round.
pub const NEVER: Option<u64> = Some(3_600_000);

#[track_caller]
pub fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        match attempt() {
            Some(result) => return result,
            None => assert!(began.elapsed() < HANG, "it never happened"),
        }
        std::thread::sleep(Duration::from_millis(3));
    }
}

#[track_caller]
pub fn until(mut holds: impl FnMut() -> bool) {
    eventually(|| holds().then_some(()));
}

/// The calls at a path such as `env/step`, or 0.
pub fn count(profile: &Profile, path: &str) -> u64 {
    profile.find(&path.split('/').collect::<Vec<_>>()).map_or(0, |node| node.count())
}

/// The sorted names of the workers that reached a path.
pub fn names(profile: &Profile, path: &str) -> Vec<String> {
    let node = profile.find(&path.split('/').collect::<Vec<_>>()).unwrap();
    sorted(node.workers().unwrap().shares().map(|(name, _)| name.into()))
}

/// The `workers` object of a group under the root, as the JSON file has it.
pub fn workers_json(profile: &Profile, group: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("profile.json");
    profile.save(&path).unwrap();
    let mut json: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    json["children"][group]["workers"].take()
}

fn sorted(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut names: Vec<_> = names.collect();
    names.sort();
    names
}

pub fn list(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    sorted(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()))
}

/// `timers.json` as the output, and quick flushes.
pub fn setup() -> Setup {
    Setup { outputs: vec!["timers.json".into()], flush_ms: Some(10), ..Setup::default() }
}

/// Actors run in `out`, with `tmp` as their `TMPDIR`.
pub struct Job {
    folder: tempfile::TempDir,
    control: UnixListener,
}

impl Job {
    pub fn new() -> Self {
        // Not the runner's `TMPDIR`, which may be too long for a socket.
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        ["out", "tmp"].iter().for_each(|name| fs::create_dir(folder.path().join(name)).unwrap());
        let control = UnixListener::bind(folder.path().join("control")).unwrap();
        control.set_nonblocking(true).unwrap();
        Self { folder, control }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A command whose environment holds nothing of the runner's but `PATH` and `HOME`.
    pub fn command(&self, words: &[String]) -> Command {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(self.path("out")).process_group(0);
        command.env_clear().envs(std::env::vars().filter(|var| matches!(&*var.0, "PATH" | "HOME")));
        command.env(actor::VARIABLE, self.folder.path()).env("TMPDIR", self.path("tmp"));
        command.env(DEADLINE, LONG_DEADLINE).stdin(Stdio::null()).stdout(Stdio::null());
        // SAFETY: `signal` is safe after `fork`. A runner in the background ignores SIGINT.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                Ok(())
            })
        };
        command
    }

    /// An actor that has not called `start`, with these `variables`.
    pub fn actor(&self, variables: &[(&str, &str)]) -> Actor {
        self.launch(self.command(&actor::words()).envs(variables.iter().copied()))
    }

    /// An actor that `sh` becomes after running `script`, under the `wrapper` command.
    pub fn actor_after(&self, wrapper: &[&str], script: &str) -> Actor {
        let script = format!("{script} && exec \"$@\"");
        let words = wrapper.iter().copied().chain(["sh", "-c", &script, "sh"]).map(String::from);
        self.launch(&mut self.command(&words.chain(actor::words()).collect::<Vec<_>>()))
    }

    fn launch(&self, command: &mut Command) -> Actor {
        let child = command.spawn().unwrap();
        let mut actor = self.accept();
        actor.child = Some(child);
        actor
    }

    pub fn parent(&self, setup: Setup) -> Actor {
        self.actor(&[]).started(setup)
    }

    /// The next actor that anybody starts.
    pub fn accept(&self) -> Actor {
        let (control, _) = eventually(|| self.control.accept().ok());
        control.set_read_timeout(Some(HANG)).unwrap();
        Actor::new(control, self.path(""))
    }

    /// A worker of `parent` that has called `start` with the default `Config`.
    pub fn worker(&self, parent: &mut Actor, group: &str) -> Actor {
        parent.prepare(group, &actor::words());
        self.spawn(parent).started(Setup::default())
    }

    /// The actor of the command that `parent` prepared last.
    pub fn spawn(&self, parent: &mut Actor) -> Actor {
        parent.spawn().unwrap();
        self.accept()
    }

    pub fn outputs(&self) -> Vec<String> {
        list(self.path("out"))
    }

    pub fn load(&self, output: &str) -> Profile {
        Profile::load(self.path("out").join(output)).unwrap()
    }

    /// Waits until a periodic save of `output` holds so many calls at `path`.
    pub fn await_saved(&self, output: &str, path: &str, calls: u64) {
        let exists = || self.path("out").join(output).exists();
        until(|| exists() && count(&self.load(output), path) == calls);
    }

    pub fn temporary_files(&self) -> Vec<String> {
        list(self.path("tmp"))
    }

    /// The parent's socket.
    pub fn socket(&self) -> PathBuf {
        let folder = self.temporary_files().into_iter().find(|name| name.starts_with("timertree-"));
        self.path("tmp").join(folder.unwrap()).join("socket")
    }
}
