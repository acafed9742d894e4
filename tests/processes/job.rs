//! A test's side of its actors, and the folder that they share.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::Value;
use timertree::Profile;

use crate::actor::{self, Order, Setup};

/// Whatever takes longer than this hangs.
const HANG: Duration = Duration::from_secs(60);

/// A deadline that no test reaches, so that waiting for it would count as a hang.
const PATIENT: &str = "600000";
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
        command.env(DEADLINE, PATIENT).stdin(Stdio::null()).stdout(Stdio::null());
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
        let child = Some(command.spawn().unwrap());
        let mut actor = self.accept();
        actor.child = child;
        actor
    }

    pub fn parent(&self, setup: Setup) -> Actor {
        self.actor(&[]).started(setup)
    }

    /// The next actor that anybody starts.
    pub fn accept(&self) -> Actor {
        let (control, _) = eventually(|| self.control.accept().ok());
        control.set_read_timeout(Some(HANG)).unwrap();
        let mut actor =
            Actor { pid: 0, control: BufReader::new(control), child: None, job: self.path("") };
        actor.pid = actor.answer();
        actor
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

pub struct Actor {
    pub pid: u32,
    control: BufReader<UnixStream>,
    /// Set if the test itself started it.
    child: Option<Child>,
    job: PathBuf,
}

impl Actor {
    /// Gives an order, and does not wait for the answer.
    pub fn tell(&mut self, order: Order) {
        let line = serde_json::to_string(&order).unwrap() + "\n";
        self.control.get_mut().write_all(line.as_bytes()).unwrap();
    }

    pub fn answer<T: DeserializeOwned>(&mut self) -> T {
        let mut line = String::new();
        let read = self.control.read_line(&mut line);
        assert!(matches!(read, Ok(1..)), "no answer: {read:?}\n{}", self.stderr());
        serde_json::from_str(&line).unwrap()
    }

    pub fn ask<T: DeserializeOwned>(&mut self, order: Order) -> T {
        self.tell(order);
        self.answer()
    }

    pub fn run(&mut self, order: Order) {
        self.ask(order)
    }

    pub fn started(mut self, setup: Setup) -> Self {
        self.run(Order::Start(setup));
        self
    }

    pub fn calls(&mut self, name: &str, calls: u64) {
        self.run(Order::Calls(name.into(), calls));
    }

    pub fn open(&mut self, name: &str) {
        self.run(Order::Open(name.into()));
    }

    pub fn snapshot(&mut self) -> Profile {
        self.ask(Order::Snapshot)
    }

    pub fn try_finish(&mut self) -> Result<Profile, String> {
        self.ask(Order::Finish)
    }

    pub fn finish(&mut self) -> Profile {
        self.try_finish().unwrap()
    }

    /// Waits until a snapshot holds so many calls at `path`.
    pub fn await_calls(&mut self, path: &str, calls: u64) {
        until(|| count(&self.snapshot(), path) == calls);
    }

    pub fn prepare(&mut self, group: &str, words: &[impl AsRef<str>]) {
        let words = words.iter().map(|word| word.as_ref().into()).collect();
        self.run(Order::Prepare { words, group: Some(group.into()), env_clear: false });
    }

    pub fn spawn(&mut self) -> Result<(), String> {
        self.ask(Order::Spawn)
    }

    pub fn wait_for(&mut self, child: &Self) -> ExitStatus {
        ExitStatus::from_raw(self.ask(Order::Wait(child.pid)))
    }

    /// Has a child make its last calls and return, and waits for it.
    pub fn see_off(&mut self, child: &mut Self, name: &str, calls: u64) {
        child.calls(name, calls);
        child.tell(Order::Return);
        assert!(self.wait_for(child).success());
    }

    /// Gives a last order to an actor that the test started.
    pub fn end(&mut self, order: Order) -> ExitStatus {
        self.tell(order);
        self.status()
    }

    pub fn status(&mut self) -> ExitStatus {
        eventually(|| self.child.as_mut().unwrap().try_wait().unwrap())
    }

    /// Waits until any actor has ended.
    pub fn await_end(&mut self) {
        until(|| self.state().is_none_or(|state| state == 'Z'));
    }

    pub fn signal(&self, signal: i32) {
        // SAFETY: it takes no pointers.
        assert_eq!(unsafe { libc::kill(self.pid as i32, signal) }, 0);
    }

    /// Sends SIGSTOP, and waits until every thread has stopped.
    pub fn stop(&self) {
        self.signal(libc::SIGSTOP);
        until(|| self.of_each_thread("stat").iter().all(|stat| stat.contains(") T ")));
    }

    fn state(&self) -> Option<char> {
        fs::read_to_string(self.proc("stat")).ok()?.rsplit_once(") ")?.1.chars().next()
    }

    pub fn proc(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.pid).into()
    }

    pub fn of_each_thread(&self, file: &str) -> Vec<String> {
        let read = |id: String| fs::read_to_string(self.proc("task").join(id).join(file)).ok();
        list(self.proc("task")).into_iter().filter_map(read).collect()
    }

    pub fn threads(&self) -> usize {
        list(self.proc("task")).len()
    }

    pub fn descriptors(&self) -> usize {
        list(self.proc("fd")).len()
    }

    pub fn stderr(&self) -> String {
        fs::read_to_string(self.job.join(format!("stderr.{}", self.pid))).unwrap_or_default()
    }

    /// Asserts that standard error is one line, which holds `text`.
    #[track_caller]
    pub fn assert_one_warning(&self, text: &str) {
        let stderr = self.stderr();
        assert!(stderr.lines().count() == 1 && stderr.contains(text), "{stderr}");
    }
}

impl Drop for Actor {
    /// Kills it only while its end of the socket is open, so the id is still its own.
    fn drop(&mut self) {
        let _ = self.control.get_ref().set_nonblocking(true);
        let rest = self.control.read_to_end(&mut Vec::new());
        if self.pid != 0 && rest.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
        {
            // SAFETY: it takes no pointers.
            unsafe { libc::kill(self.pid as i32, libc::SIGKILL) };
        }
        self.child.as_mut().map(Child::wait);
    }
}
