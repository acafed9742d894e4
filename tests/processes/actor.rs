//! The inside of an actor: it connects to its test, and performs one action after another.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use timertree::__private::FakeClock;
use timertree::{Config, Profile, Recording, Scope, TimedCommand};

use crate::hazards;
use crate::job::Job;

/// Names the folder of the job.
pub const VARIABLE: &str = "ACTOR_JOB";

/// What the file of [`Action::ReplaceDescriptors`] holds.
pub const FILE_TEXT: &str = "the program's own data\n";

pub const TINY_CALLS: u64 = 100_000;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Setup {
    pub outputs: Vec<String>,
    pub save_ms: Option<u64>,
    pub flush_ms: Option<u64>,
    pub on_signal: bool,
    pub without_threads: bool,
    /// As text, since JSON has no NaN.
    pub max_overhead: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Action {
    Start(Setup),
    TryStart(Setup),
    /// Finishes or drops the recording that was started last.
    Finish,
    Drop,
    /// So many calls of one scope.
    Calls(String, u64),
    /// [`TINY_CALLS`] calls of the scope `tiny` on a fake clock, where each takes 1 ns and timing it
    /// takes 20 ns.
    TinyCalls,
    /// Installs the fake clock, before anything is recorded.
    FakeClock,
    /// One call each of so many scopes.
    Distinct(u64),
    /// Opens a scope, and leaves it open.
    Open(String),
    OpenWait(String),
    /// Closes the scope that was opened last.
    Close,
    /// See [`hazards::pass`].
    Pass(hazards::Occasion),
    Spin,
    Gauge(String, f64),
    Metadata(String, String),
    Enable(bool),
    Snapshot,
    Take,
    Merge(String, Box<Profile>),
    Reset,
    Flush,
    WorkerEnv(String),
    /// Makes a command from its words, with an empty environment or not.
    Prepare {
        words: Vec<String>,
        group: Option<String>,
        env_clear: bool,
    },
    /// Gives that command pipes for its input and output.
    Pipe,
    /// Spawns the command that was made last.
    Spawn,
    /// Waits for the child with this id, and answers with its raw status.
    Wait(u32),
    WaitForAll,
    /// Runs the command that was made last as `timertree run` does, with this output.
    Wrap(PathBuf),
    Fork,
    /// So many rounds of [`hazards::fork_during_first_call`].
    ForkDuringFirstCall(u32),
    HoldStderr,
    FillStderr,
    Ignore(i32),
    /// Saves a snapshot.
    Save(PathBuf),
    ChangeFolder(PathBuf),
    Limit(u32, u64),
    /// Opens descriptors until only so many are free.
    LeaveDescriptors(usize),
    FreeDescriptors,
    /// Closes every descriptor that the actor does not know, and opens a file so many times.
    ReplaceDescriptors(usize),
    /// Answers with the position in each of those files, or `None` for one that is closed.
    FilePositions,
    /// Drops everything, as at the end of `main`.
    Return,
    Exit(i32),
    Panic,
    Abort,
}

/// Dropped in this order, like locals declared in the reverse.
#[derive(Default)]
struct State {
    scopes: Vec<Scope>,
    recordings: Vec<Recording>,
    command: Option<Command>,
    children: Vec<Child>,
    descriptors: Vec<File>,
    clock: Option<FakeClock>,
    /// The descriptor of the socket to the test.
    control: i32,
}

/// The words that start an actor.
pub fn words() -> Vec<String> {
    let program = std::env::current_exe().unwrap().into_os_string().into_string().unwrap();
    let test = "actor::timers_are_recorded_without_start_and_nothing_else_happens";
    [&program, "--exact", test, "--nocapture"].map(String::from).into()
}

/// In an actor, this test is the way in.
#[test]
fn timers_are_recorded_without_start_and_nothing_else_happens() {
    if let Some(folder) = std::env::var_os(VARIABLE) {
        act(folder.as_ref());
    }
    let job = Job::new();
    let mut actor = job.actor(&[]);
    let threads = actor.threads();
    actor.calls("step", 3);
    actor.prepare("env", &["true"]);
    // Without `start`, a thread other than the main one is a group under the root.
    let profile = actor.snapshot();
    let thread = profile.root().children().next().unwrap();
    assert_eq!(profile.find(&[thread.name(), "step"]).unwrap().count(), 3);
    assert_eq!((actor.threads(), job.temporary_files()), (threads, vec![]));
    assert!(actor.end(Action::Return).success());
    assert_eq!((actor.stderr(), job.outputs()), (String::new(), vec![]));
}

fn connect(folder: &Path) -> BufReader<UnixStream> {
    let stderr = File::create(folder.join(format!("stderr.{}", std::process::id()))).unwrap();
    // SAFETY: both descriptors are open.
    unsafe { libc::dup2(stderr.as_raw_fd(), 2) };
    let mut control = UnixStream::connect(folder.join("control")).unwrap();
    writeln!(control, "{}", std::process::id()).unwrap();
    BufReader::new(control)
}

fn act(folder: &Path) -> ! {
    let (mut control, mut state) = (connect(folder), State::default());
    state.control = control.get_ref().as_raw_fd();
    let mut line = String::new();
    while control.read_line(&mut line).is_ok_and(|len| len > 0) {
        let answer = match serde_json::from_str(&std::mem::take(&mut line)).unwrap() {
            Action::Return => break,
            // SAFETY: the child runs only this loop and the library, which must bear that.
            Action::Fork => match unsafe { libc::fork() } {
                0 => {
                    control = connect(folder);
                    continue;
                }
                child => json!(child),
            },
            action => state.perform(action, folder),
        };
        let _ = control.get_mut().write_all(format!("{answer}\n").as_bytes());
    }
    drop(state);
    std::process::exit(0)
}

impl Setup {
    fn config(self) -> Config {
        let mut config = self.outputs.iter().fold(Config::new(), Config::output);
        if let Some(millis) = self.save_ms {
            config = config.save_every(Duration::from_millis(millis));
        }
        if let Some(millis) = self.flush_ms {
            config = config.flush_every(Duration::from_millis(millis));
        }
        if let Some(percent) = self.max_overhead {
            config = config.max_overhead(percent.parse().unwrap());
        }
        if self.without_threads {
            config = config.without_threads();
        }
        if self.on_signal { config.finish_on_signal() } else { config }
    }
}

fn outcome<T: Serialize>(result: Result<T, impl ToString>) -> Value {
    json!(result.map_err(|error| error.to_string()))
}

impl State {
    fn perform(&mut self, action: Action, folder: &Path) -> Value {
        match action {
            Action::Start(setup) => self.recordings.push(setup.config().start()),
            Action::TryStart(setup) => {
                return outcome(setup.config().try_start().map(|new| self.recordings.push(new)));
            }
            Action::Finish => return outcome(self.recordings.pop().unwrap().finish()),
            Action::Drop => drop(self.recordings.pop().unwrap()),
            Action::Calls(name, calls) => {
                (0..calls).for_each(|_| drop(timertree::scope(name.clone())))
            }
            Action::FakeClock => self.clock.insert(FakeClock::install()).set_read_cost(10),
            Action::TinyCalls => (0..TINY_CALLS).for_each(|_| {
                let _tiny = timertree::scope("tiny");
                self.clock.unwrap().advance(1);
            }),
            Action::Distinct(scopes) => {
                (0..scopes).for_each(|n| drop(timertree::scope(format!("scope number {n}"))));
            }
            Action::Open(name) => self.scopes.insert(0, timertree::scope(name)),
            Action::OpenWait(name) => self.scopes.insert(0, timertree::wait(name)),
            Action::Close => drop(self.scopes.remove(0)),
            Action::Pass(occasion) => return json!(hazards::pass(occasion)),
            Action::Spin => hazards::spin(),
            Action::Gauge(name, value) => timertree::set_gauge(name, value),
            Action::Metadata(key, value) => timertree::set_metadata(key, value),
            Action::Enable(is_on) => timertree::set_enabled(is_on),
            Action::Snapshot => return json!(timertree::snapshot()),
            Action::Take => return json!(timertree::take()),
            Action::Merge(group, profile) => timertree::merge(&group, &profile),
            Action::Reset => timertree::reset(),
            Action::Flush => timertree::flush(),
            Action::WorkerEnv(group) => return json!(timertree::worker_env(group)),
            Action::Prepare { words, group, env_clear } => {
                let command = self.command.insert(Command::new(&words[0])).args(&words[1..]);
                if env_clear {
                    command.env_clear().env(VARIABLE, folder);
                }
                group.map(|group| command.timed_worker(group));
            }
            Action::Pipe => {
                self.command.as_mut().unwrap().stdin(Stdio::piped()).stdout(Stdio::piped());
            }
            Action::Spawn => {
                let spawned = self.command.as_mut().unwrap().spawn();
                return outcome(spawned.map(|child| self.children.push(child)));
            }
            Action::Wait(child) => {
                self.children.retain(|other| other.id() != child);
                return json!(wait(child).into_raw());
            }
            Action::WaitForAll => {
                return json!(self.children.drain(..).all(|mut c| c.wait().unwrap().success()));
            }
            Action::Wrap(output) => {
                let command = self.command.take().unwrap();
                return outcome(timertree::__private::run(command, vec![output]));
            }
            Action::ForkDuringFirstCall(rounds) => {
                return json!(hazards::fork_during_first_call(rounds));
            }
            Action::HoldStderr => hazards::hold_stderr(),
            Action::FillStderr => hazards::fill_stderr(),
            Action::Ignore(signal) => hazards::ignore(signal),
            Action::Save(path) => timertree::snapshot().save(path).unwrap(),
            Action::ChangeFolder(path) => std::env::set_current_dir(path).unwrap(),
            Action::Limit(resource, limit) => set_limit(resource, limit),
            Action::LeaveDescriptors(free) => {
                set_limit(libc::RLIMIT_NOFILE as _, 128);
                self.descriptors.extend(std::iter::from_fn(|| File::open("/dev/null").ok()));
                self.descriptors.truncate(self.descriptors.len() - free);
            }
            Action::FreeDescriptors => self.descriptors.clear(),
            Action::ReplaceDescriptors(files) => {
                let path = folder.join(format!("file.{}", std::process::id()));
                std::fs::write(&path, FILE_TEXT).unwrap();
                for descriptor in (3..256).filter(|&descriptor| descriptor != self.control) {
                    // SAFETY: the actor has no other descriptor, and the library must bear this.
                    unsafe { libc::close(descriptor) };
                }
                let open = |_| File::options().read(true).write(true).open(&path).unwrap();
                self.descriptors.extend((0..files).map(open));
            }
            Action::FilePositions => {
                let positions = self.descriptors.iter().map(|mut file| file.stream_position().ok());
                return json!(positions.collect::<Vec<_>>());
            }
            Action::Exit(code) => std::process::exit(code),
            Action::Panic => panic!("as told"),
            Action::Abort => {
                set_limit(libc::RLIMIT_CORE as _, 0);
                std::process::abort()
            }
            Action::Return | Action::Fork => unreachable!("the loop handles these"),
        }
        Value::Null
    }
}

fn wait(child: u32) -> ExitStatus {
    let mut status = 0;
    // SAFETY: `status` is valid.
    assert!(unsafe { libc::waitpid(child as i32, &mut status, 0) } > 0);
    ExitStatus::from_raw(status)
}

fn set_limit(resource: u32, limit: u64) {
    let limits = libc::rlimit { rlim_cur: limit, rlim_max: limit };
    // SAFETY: `limits` is valid. With the signal ignored, a write past the limit just fails.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        assert_eq!(libc::setrlimit(resource as _, &limits), 0);
    }
}
