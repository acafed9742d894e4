//! A long run of threads, forks, kills, stops and bursts at random. Every few seconds, each count is
//! checked against the truth.

use std::collections::BTreeMap;
use std::os::unix::process::{ExitStatusExt, parent_id};
use std::time::{Duration, Instant};

use fastrand::Rng;
use timertree::{Config, Profile, TimedCommand, scope};

use crate::bursts::{call_each, end_together, spawn_wide};
use crate::process::{Footprint, OUTPUT, Piped};
use crate::process::{calls_below, cpu_time, footprint, list, send_signal, this_program};

/// The workers that live through many events.
const RESIDENTS: usize = 6;
const BURST_NODES: u64 = 300;
/// Each node keeps the shares of a few hundred workers. So many fill those lists before the soak begins.
const WARM_UP_WORKERS: u64 = 600;
const CHECK_EVERY: Duration = Duration::from_secs(2);
/// The rest after each event, which keeps the load well under one core.
const REST: Duration = Duration::from_millis(40);
/// A shorter run is still filling the history, which has a bound, so its memory is not judged.
const SETTLED: Duration = Duration::from_secs(300);

fn calls(name: &'static str, calls: u64) {
    (0..calls).for_each(|_| drop(scope(name)));
}

fn calls_on_threads(name: &'static str, threads: u64, each: u64) {
    let context = timertree::context();
    let work = || {
        let _pool = context.enter("pool");
        calls(name, each);
    };
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
}

fn in_fork(child: impl FnOnce()) {
    let mut status = 0;
    // SAFETY: the child runs only the library, which must bear that, and `status` is valid.
    unsafe {
        match libc::fork() {
            0 => {
                child();
                std::process::exit(0)
            }
            child => assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0)),
        }
    }
}

/// Carries out one order for each line, which is a word and a number, and answers.
pub fn worker() {
    let _recording = timertree::start();
    let has_no_thread = std::env::var_os("TIMERTREE_THREADS").is_some_and(|value| value == "off");
    for line in std::io::stdin().lines().map(Result::unwrap) {
        let (order, number) = line.split_once(' ').unwrap();
        let number = number.parse().unwrap();
        match order {
            "call" => calls("step", number),
            "threads" => calls_on_threads("step", 3, number),
            "fork" => in_fork(|| {
                let _recording = timertree::start();
                calls("step", number);
            }),
            "flush" => timertree::flush(),
            "doomed" => (0..number).for_each(|_| drop(scope("doomed"))),
            "stop-parent" => {
                send_signal(parent_id(), libc::SIGSTOP);
                std::thread::sleep(Duration::from_millis(number));
                send_signal(parent_id(), libc::SIGCONT);
            }
            "exit" => std::process::exit(0),
            "panic" => std::panic::resume_unwind(Box::new(())),
            _ => unreachable!("{order}"),
        }
        if has_no_thread && order != "doomed" {
            timertree::flush();
        }
        println!();
    }
}

/// What the profile must hold.
#[derive(Debug, Default, PartialEq)]
struct Counts {
    own_calls: u64,
    worker_calls: u64,
    burst_calls: u64,
    workers: u64,
    lost: u64,
}

impl Counts {
    fn of(profile: &Profile) -> Self {
        let count = |path: &[&str]| profile.find(path).map_or(0, |node| node.count());
        let group = |name| profile.find(&[name]).and_then(|node| node.workers());
        let groups = || ["env", "burst"].into_iter().filter_map(group);
        Self {
            own_calls: count(&["own"]) + count(&["pool", "own"]),
            worker_calls: count(&["env", "step"]) + count(&["env", "pool", "step"]),
            burst_calls: calls_below(profile, "burst"),
            workers: groups().map(|workers| workers.count()).sum(),
            lost: groups().map(|workers| workers.lost()).sum(),
        }
    }
}

struct Soak {
    rng: Rng,
    truth: Counts,
    /// The calls that workers were told to make just before they were killed.
    doomed_calls: u64,
    residents: Vec<Piped>,
    /// A resident that is stopped, and when it may go on.
    stopped: Option<(Piped, Instant)>,
    events: BTreeMap<&'static str, u64>,
}

impl Soak {
    fn spawn(&mut self) -> Piped {
        let threads = if self.rng.u8(..4) == 0 { "off" } else { "on" };
        let mut command = this_program("soak-worker");
        let worker = Piped::spawn(command.env("TIMERTREE_THREADS", threads).timed_worker("env"));
        self.truth.workers += 1;
        self.work(worker.unwrap())
    }

    fn work(&mut self, mut worker: Piped) -> Piped {
        let number = self.rng.u64(1..5000);
        let (order, calls, forks) =
            [("call", 1, 0), ("call", 1, 0), ("threads", 3, 0), ("fork", 1, 1)]
                [self.rng.usize(..4)];
        worker.tell(format_args!("{order} {number}"));
        worker.answer();
        self.truth.worker_calls += calls * number;
        self.truth.workers += forks;
        *self.events.entry("forks").or_default() += forks;
        worker
    }

    /// A resident, which the caller puts back, or else a new worker.
    fn any_worker(&mut self) -> Piped {
        if self.rng.bool() {
            return self.spawn();
        }
        let (index, new) = (self.rng.usize(..self.residents.len()), self.spawn());
        std::mem::replace(&mut self.residents[index], new)
    }

    fn event(&mut self) {
        let name = match self.rng.u32(..200) {
            0..50 => self.residents_work(),
            50..80 => self.threads(),
            80..100 => self.fork(),
            100..160 => self.ending(),
            160..185 => self.kill(),
            185..193 => self.stop_worker(),
            193..195 => self.stop_parent(),
            _ => self.burst(),
        };
        *self.events.entry(name).or_default() += 1;
        if self.stopped.as_ref().is_some_and(|(_, until)| *until <= Instant::now()) {
            self.continue_stopped();
        }
    }

    fn residents_work(&mut self) -> &'static str {
        let residents = std::mem::take(&mut self.residents);
        self.residents = residents.into_iter().map(|worker| self.work(worker)).collect();
        "rounds of work"
    }

    fn threads(&mut self) -> &'static str {
        let (threads, each) = (self.rng.u64(1..16), self.rng.u64(1..5000));
        calls_on_threads("own", threads, each);
        calls("own", each);
        self.truth.own_calls += (threads + 1) * each;
        "pools of threads"
    }

    /// The child does not call `start`, so its calls must appear nowhere.
    fn fork(&mut self) -> &'static str {
        in_fork(|| {
            calls("own", 100);
            assert_eq!(Counts::of(&timertree::snapshot()).own_calls, 100);
        });
        "forks"
    }

    fn ending(&mut self) -> &'static str {
        let mut worker = self.any_worker();
        match self.rng.u8(..4) {
            0 => worker.tell("exit 0"),
            1 => worker.tell("panic 0"),
            2 => worker.signal(libc::SIGTERM),
            _ => {}
        }
        worker.wait();
        "returns, exits, panics and SIGTERMs"
    }

    fn kill(&mut self) -> &'static str {
        let (mut worker, doomed) = (self.any_worker(), self.rng.u64(..100_000));
        worker.tell("flush 0");
        worker.answer();
        worker.tell(format_args!("doomed {doomed}"));
        std::thread::sleep(Duration::from_micros(self.rng.u64(..20_000)));
        worker.signal(libc::SIGKILL);
        assert_eq!(worker.wait().signal(), Some(libc::SIGKILL));
        self.doomed_calls += doomed;
        self.truth.lost += 1;
        "kills"
    }

    fn stop_worker(&mut self) -> &'static str {
        self.continue_stopped();
        let worker = self.residents.swap_remove(self.rng.usize(..RESIDENTS));
        worker.signal(libc::SIGSTOP);
        self.stopped = Some((worker, Instant::now() + Duration::from_millis(self.rng.u64(..2000))));
        "stops of a worker"
    }

    fn continue_stopped(&mut self) {
        if let Some((worker, _)) = self.stopped.take() {
            worker.signal(libc::SIGCONT);
            self.residents.push(worker);
        }
    }

    /// Some of these stops outlast the deadline.
    fn stop_parent(&mut self) -> &'static str {
        self.residents[0].tell(format_args!("stop-parent {}", self.rng.u64(..3000)));
        self.residents[0].answer();
        "stops of the parent"
    }

    fn burst(&mut self) -> &'static str {
        let workers = self.rng.u64(8..=64);
        let mut burst: Vec<_> =
            (0..workers).map(|_| spawn_wide("burst", BURST_NODES).unwrap()).collect();
        call_each(&mut burst);
        end_together(burst);
        self.truth.workers += workers;
        self.truth.burst_calls += workers * BURST_NODES;
        "bursts"
    }

    fn check(&self, profile: &Profile) {
        assert_eq!(Counts::of(profile), self.truth);
        let doomed = profile.find(&["env", "doomed"]).map_or(0, |node| node.count());
        assert!(doomed <= self.doomed_calls);
    }
}

/// It must run in an empty folder, with an empty `TMPDIR`.
pub fn run(length: Duration, seed: u64) {
    println!("a soak of {length:?} with the seed {seed}");
    let config = Config::new().output(OUTPUT).flush_every(Duration::from_millis(20));
    let recording = config.finish_on_signal().start();
    let mut soak = Soak {
        rng: Rng::with_seed(seed),
        truth: Counts::default(),
        doomed_calls: 0,
        residents: Vec::new(),
        stopped: None,
        events: BTreeMap::new(),
    };
    while soak.truth.workers < WARM_UP_WORKERS {
        soak.burst();
    }
    soak.residents = (0..RESIDENTS).map(|_| soak.spawn()).collect();

    let (began, mut footprints) = (Instant::now(), Vec::new());
    while began.elapsed() < length {
        let round = Instant::now();
        while round.elapsed() < CHECK_EVERY {
            soak.event();
            std::thread::sleep(REST);
        }
        soak.continue_stopped();
        timertree::flush();
        soak.check(&timertree::snapshot());
        footprints.push(footprint());
    }
    let share = 100.0 * cpu_time().div_duration_f64(began.elapsed());
    end_together(std::mem::take(&mut soak.residents));
    recording.finish().unwrap();
    soak.check(&Profile::load(OUTPUT).unwrap());
    assert_eq!((list("."), list(std::env::temp_dir())), (vec![OUTPUT.into()], vec![]));

    println!("  {:?}\n  exact at all {} checks: {:?}", soak.events, footprints.len(), soak.truth);
    println!("  the parent used {share:.0}% of a core");
    judge_footprints(&footprints, length);
}

fn judge_footprints(footprints: &[Footprint], length: Duration) {
    let highest = |part: &[Footprint]| Footprint {
        threads: part.iter().map(|each| each.threads).max().unwrap(),
        descriptors: part.iter().map(|each| each.descriptors).max().unwrap(),
        resident_kb: part.iter().map(|each| each.resident_kb).max().unwrap(),
    };
    let fifths: Vec<_> = footprints.chunks(footprints.len().div_ceil(5)).map(highest).collect();
    fifths.iter().zip(1..).for_each(|(fifth, part)| println!("  highest in part {part}: {fifth}"));
    if let [_, _, middle, _, last] = fifths[..] {
        // A resident has an ipc-channel or not, as it happens.
        assert!(last.descriptors <= middle.descriptors + RESIDENTS, "descriptors are leaking");
        let is_flat = last.resident_kb <= middle.resident_kb + middle.resident_kb / 10;
        assert!(is_flat || length < SETTLED, "memory is growing");
    }
}
