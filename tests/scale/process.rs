//! Copies of this program, and what a process uses.

use std::fmt;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::time::Duration;

use timertree::{Profile, scope};

pub const OUTPUT: &str = "timers.json";

/// `arguments` are separated by spaces.
pub fn this_program(arguments: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(arguments.split(' '));
    command
}

/// A child that takes lines on its standard input, and answers with a line.
pub struct Piped {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Piped {
    pub fn spawn(command: &mut Command) -> std::io::Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        Ok(Self { answers: BufReader::new(child.stdout.take().unwrap()), child })
    }

    pub fn tell(&mut self, line: impl fmt::Display) {
        self.child.stdin.as_ref().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn answer(&mut self) -> String {
        let mut line = String::new();
        assert!(self.answers.read_line(&mut line).unwrap() > 0, "a worker has ended too early");
        line.trim().into()
    }

    pub fn close_input(&mut self) {
        self.child.stdin = None;
    }

    pub fn signal(&self, signal: i32) {
        send_signal(self.child.id(), signal);
    }

    /// Closes the child's input first.
    pub fn wait(mut self) -> ExitStatus {
        self.child.wait().unwrap()
    }
}

pub fn send_signal(process: u32, signal: i32) {
    // SAFETY: it touches no memory.
    assert_eq!(unsafe { libc::kill(process as i32, signal) }, 0);
}

/// A tree of so many nodes, with one call of each. A hundredth of them are outermost.
pub struct WideTree(Vec<&'static str>);

impl WideTree {
    pub fn new(nodes: u64) -> Self {
        Self((0..nodes).map(|node| &*format!("function_{node}").leak()).collect())
    }

    pub fn call_each(&self) {
        for names in self.0.chunks(100) {
            let _outer = scope(names[0]);
            names[1..].iter().for_each(|&name| drop(scope(name)));
        }
    }
}

/// The calls of all scopes below a group under the root.
pub fn calls_below(profile: &Profile, group: &str) -> u64 {
    profile
        .find(&[group])
        .map_or(0, |group| group.walk().skip(1).map(|(_, node)| node.count()).sum())
}

/// Of all threads.
pub fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// The names in a folder.
pub fn list(folder: impl AsRef<std::path::Path>) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[derive(Clone, Copy)]
pub struct Footprint {
    pub threads: usize,
    pub descriptors: usize,
    pub resident_kb: u64,
}

/// That of this process.
pub fn footprint() -> Footprint {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    Footprint {
        threads: list("/proc/self/task").len(),
        // Listing the descriptors takes one.
        descriptors: list("/proc/self/fd").len() - 1,
        resident_kb: resident.trim_end_matches("kB").trim().parse().unwrap(),
    }
}

impl fmt::Display for Footprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { threads, descriptors, resident_kb } = self;
        write!(f, "{threads} threads, {descriptors} descriptors, {resident_kb} kB resident")
    }
}
