//! A test's side of one actor.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, ExitStatus};

use serde::de::DeserializeOwned;
use timertree::Profile;

use crate::actor::{Action, Setup};
use crate::job::{count, eventually, list, until};

pub struct Actor {
    pub pid: u32,
    control: BufReader<UnixStream>,
    /// Set if the test itself started it.
    pub child: Option<Child>,
    job: PathBuf,
}

impl Actor {
    pub fn new(control: UnixStream, job: PathBuf) -> Self {
        let mut actor = Self { pid: 0, control: BufReader::new(control), child: None, job };
        actor.pid = actor.answer();
        actor
    }

    /// Sends an action, and does not wait for the answer.
    pub fn tell(&mut self, action: Action) {
        let line = serde_json::to_string(&action).unwrap() + "\n";
        self.control.get_mut().write_all(line.as_bytes()).unwrap();
    }

    pub fn answer<T: DeserializeOwned>(&mut self) -> T {
        let mut line = String::new();
        let read = self.control.read_line(&mut line);
        assert!(matches!(read, Ok(1..)), "no answer: {read:?}\n{}", self.stderr());
        serde_json::from_str(&line).unwrap()
    }

    pub fn ask<T: DeserializeOwned>(&mut self, action: Action) -> T {
        self.tell(action);
        self.answer()
    }

    pub fn run(&mut self, action: Action) {
        self.ask(action)
    }

    pub fn started(mut self, setup: Setup) -> Self {
        self.run(Action::Start(setup));
        self
    }

    pub fn calls(&mut self, name: &str, calls: u64) {
        self.run(Action::Calls(name.into(), calls));
    }

    pub fn open(&mut self, name: &str) {
        self.run(Action::Open(name.into()));
    }

    pub fn snapshot(&mut self) -> Profile {
        self.ask(Action::Snapshot)
    }

    pub fn try_finish(&mut self) -> Result<Profile, String> {
        self.ask(Action::Finish)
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
        self.run(Action::Prepare { words, group: Some(group.into()), env_clear: false });
    }

    pub fn spawn(&mut self) -> Result<(), String> {
        self.ask(Action::Spawn)
    }

    pub fn wait_for(&mut self, child: &Self) -> ExitStatus {
        ExitStatus::from_raw(self.ask(Action::Wait(child.pid)))
    }

    /// Has a child make its last calls and return, and waits for it.
    pub fn end_child(&mut self, child: &mut Self, name: &str, calls: u64) {
        child.calls(name, calls);
        child.tell(Action::Return);
        assert!(self.wait_for(child).success());
    }

    /// Sends a last action to an actor that the test started.
    pub fn end(&mut self, action: Action) -> ExitStatus {
        self.tell(action);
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
        // A limit on the size of files can cut the text in the middle of a character.
        let bytes = fs::read(self.job.join(format!("stderr.{}", self.pid))).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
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
