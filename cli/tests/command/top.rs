//! `top`, and what `show` says about time, on a real job whose worker hangs.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use timertree::{Config, Profile, TimedCommand, scope, wait};

use super::*;

const STEPS: u64 = 20;

/// The job's two processes, when [`Job::start`] runs this test. Both hang until their input ends.
#[test]
fn job() {
    let Ok(role) = std::env::var("TOP_TEST_ROLE") else { return };
    let recording = Config::new().output("job.json").output("job.pftrace").start();
    if role == "worker" {
        for _ in 0..STEPS {
            // Only a call of some microseconds has its moment noted.
            let _step = scope("step");
            std::thread::sleep(Duration::from_micros(200));
        }
        let _open = (scope("step"), scope("lookup"));
        timertree::flush();
        println!("\nhanging");
        return drop(std::io::stdin().read_to_end(&mut Vec::new()));
    }
    // These make the profile larger than a socket's buffer.
    for number in 0..std::env::var("TOP_TEST_SCOPES").unwrap().parse().unwrap() {
        drop(scope(format!("{number:0200}")));
    }
    let mut command = as_role("worker");
    command.timed_worker("env");
    let collect = wait("collect");
    assert!(command.status().unwrap().success());
    drop(collect);
    recording.finish().unwrap();
}

fn as_role(role: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "top::job", "--nocapture"]).env("TOP_TEST_ROLE", role);
    command
}

/// A job with a folder of its own for its socket, so that `top` meets no other.
struct Job {
    folder: tempfile::TempDir,
    parent: Child,
}

impl Job {
    fn start(scopes: u32) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = as_role("parent");
        command.current_dir(&folder).env("TIMERTREE_TOP", folder.path());
        command.env("TOP_TEST_SCOPES", scopes.to_string());
        let mut parent = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(parent.stdout.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap() == "hanging"));
        Self { folder, parent }
    }

    /// `PID` in `args` stands for the job's.
    fn timertree(&self, args: &str) -> Command {
        let mut command =
            timertree(&self.folder, &args.replace("PID", &self.parent.id().to_string()));
        command.env("TIMERTREE_TOP", self.folder.path());
        command
    }

    /// Runs the command until it succeeds, and its output holds `text`.
    fn until(&self, args: &str, text: &str) -> String {
        let deadline = Instant::now() + Duration::from_secs(120);
        loop {
            let output = String::from_utf8(self.timertree(args).output().unwrap().stdout).unwrap();
            if output.contains(text) {
                return output;
            }
            assert!(Instant::now() < deadline, "no {text:?} in:\n{output}");
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    fn socket_folder(&self) -> PathBuf {
        let mut paths = std::fs::read_dir(&self.folder).unwrap().map(|entry| entry.unwrap().path());
        paths.find(|path| path.is_dir()).unwrap()
    }

    fn sockets(&self) -> Vec<PathBuf> {
        std::fs::read_dir(self.socket_folder())
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect()
    }

    /// Lets the job end, and checks that it has lost nothing.
    fn finish(&mut self) {
        assert!(self.parent.wait().unwrap().success());
        let profile = Profile::load(self.folder.path().join("job.json")).unwrap();
        assert_eq!(profile.find(&["env", "step"]).unwrap().count(), STEPS + 1);
        assert_eq!(self.sockets(), [] as [PathBuf; 0]);
    }
}

#[test]
fn a_hung_job_shows_where_each_process_is_and_loses_nothing() {
    let mut job = Job::start(0);
    let view = job.until("top PID --once", "`env#0` is stuck in `env > step > lookup`");
    let line = |start: &str| view.lines().find(|line| line.starts_with(start)).unwrap();
    assert!(line("main ").contains(" collect [wait] "), "{view}");
    assert!(line("env#0 ").contains(" step ") && line("env#0 ").contains(" s > lookup "), "{view}");
    assert!(view.contains("\nThe last ") && line("scope ").contains("calls/s"), "{view}");

    let list = stdout(&mut job.timertree("top"));
    assert_eq!(list.lines().count(), 2, "{list}");
    assert!(list.contains(&format!("{}  ", job.parent.id())), "{list}");
    assert!(list.ends_with(", with 1 worker, stuck\n"), "{list}");

    assert_eq!(stdout(&mut job.timertree("top PID -o now.json -o now.svg -o now.pftrace")), "");
    let trace = std::fs::read(job.folder.path().join("now.pftrace")).unwrap();
    assert!(trace.windows(6).any(|name| name == b"lookup"));
    assert!(job.folder.path().join("now.svg").exists());
    let table = stdout(&mut job.timertree("show now.json --sort longest"));
    assert!(table.starts_with("This file was saved "), "{table}");
    assert!(table.contains(&format!("`timertree top {}`", job.parent.id())), "{table}");
    assert!(table.contains("open for") && table.contains(" on env#0, at "), "{table}");

    job.finish();
    assert!(stdout(&mut job.timertree("show job.json")).starts_with("scope "));
    assert!(error(&mut job.timertree("top PID")).contains("there is no process"));
}

#[test]
fn viewers_that_stall_die_or_talk_nonsense_affect_neither_the_job_nor_another_viewer() {
    let mut job = Job::start(3000);
    let connect = |request: &[u8]| {
        let mut socket = UnixStream::connect(&job.sockets()[0]).unwrap();
        // The job may hang up on a wrong request before all of it is written.
        let _ = socket.write_all(request);
        socket
    };
    drop([connect(b"p"), connect(b"")]);
    let _stalled = [&b"p"[..], b"p", b"", b"GET / HTTP/1.1\r\n\r\n"].map(connect);
    job.until("top PID -o -", "\"lookup\"");
    let _stalled_at_the_end = connect(b"p");
    job.finish();
}

#[test]
fn only_a_socket_in_a_private_folder_is_used() {
    let mut job = Job::start(0);
    let folder = job.socket_folder();
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(0o777)).unwrap();
    assert!(error(&mut job.timertree("top PID")).contains("records nothing"));
    assert!(stdout(&mut job.timertree("top")).starts_with("None of your running jobs"));
    job.finish();
}

#[test]
fn a_process_that_records_nothing_gets_a_clear_message_and_a_killed_job_leaves_the_list() {
    let mut job = Job::start(0);
    let own = format!("top {}", std::process::id());
    assert!(error(&mut job.timertree(&own)).contains("records nothing to show"));
    assert!(error(&mut job.timertree("top PID -o now.xyz")).contains("the extension is unknown"));
    job.parent.kill().unwrap();
    job.parent.wait().unwrap();
    assert_eq!(job.sockets().len(), 1);
    assert!(stdout(&mut job.timertree("top")).starts_with("None of your running jobs"));
    assert_eq!(job.sockets().len(), 0);
}

#[test]
#[ignore = "needs util-linux's script for a terminal"]
fn on_a_terminal_it_takes_keys_and_gives_the_screen_back() {
    let mut job = Job::start(0);
    let line = format!("stty cols 100 rows 30; '{TIMERTREE}' top {}", job.parent.id());
    let mut script = Command::new("script");
    script.args(["-qec", &line, "/dev/null"]).env("TERM", "xterm");
    script.env("TIMERTREE_TOP", job.folder.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut script = script.spawn().unwrap();
    let (mut keys, mut screen) = (script.stdin.take().unwrap(), script.stdout.take().unwrap());
    let mut seen = Vec::new();
    for (text, key) in
        [("sort: total", "f"), ("function", "s"), ("sort: self", "q"), ("\x1b[?1049l", "")]
    {
        while !String::from_utf8_lossy(&seen).contains(text) {
            let mut buffer = [0; 4096];
            let len = screen.read(&mut buffer).unwrap();
            assert!(len > 0, "no {text:?} in {}", String::from_utf8_lossy(&seen));
            seen.extend_from_slice(&buffer[..len]);
        }
        keys.write_all(key.as_bytes()).unwrap();
    }
    assert!(script.wait().unwrap().success());
    job.finish();
}
