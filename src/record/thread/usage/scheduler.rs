//! Asks the system, as seldom as will do, how long a thread was off the CPU and why.
//!
//! The thread's CPU clock gives the time off the CPU. If the thread did not sleep, it was ready to
//! run for all of that time. Only if it slept is the costly time in the run queue needed.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use super::apportion::scaled;
use crate::sys::clock;
use crate::sys::cpu::ThreadClock;
use crate::worker_env::{self, CPU};

/// Fewer nanoseconds off the CPU are an interrupt, or the gap between the readings of two clocks.
const LEAST_ABSENCE: u64 = 1_000;

/// A thread with less CPU time has just begun, so its time in the run queue is taken to be 0.
const YOUNG_THREAD: u64 = 1_000_000;

/// If so many nanoseconds seem to be preemption, the run queue is asked whether they can be.
const WORTH_CHECKING: u64 = 20_000_000;

/// A reading that takes more nanoseconds was interrupted.
pub const INTERRUPTED: u64 = 100_000;

static IS_WANTED: AtomicBool = AtomicBool::new(false);
/// The thread that first called the library, and a [`Baseline`] from then, until its tree takes it.
static BIRTH_THREAD: AtomicU32 = AtomicU32::new(u32::MAX);
static BIRTH: [AtomicU64; 6] = [const { AtomicU64::new(0) }; 6];

/// Where the sums of a thread begin: the ticks, the OS clock, its CPU time, ready time and switches.
type Baseline = [u64; 6];

fn baseline(clock: ThreadClock) -> Option<Baseline> {
    let (ticks, nanos, cpu) = (clock::ticks(), clock::os_nanos(), clock.cpu_time()?);
    let ready = if cpu < YOUNG_THREAD { None } else { clock.ready_time() };
    let [sleeps, preemptions] = clock.switches()?;
    Some([ticks, nanos, cpu, ready.unwrap_or(0), sleeps, preemptions])
}

/// Decides whether the process measures CPU time. The root's time begins now, and so must its CPU time.
pub fn note_birth() {
    let is_off = worker_env::with_inherited(CPU, |value| value.eq_ignore_ascii_case(b"off"));
    let clock = (!is_off).then(ThreadClock::of_this_thread).flatten();
    let birth = clock.filter(|clock| clock.is_precise()).and_then(|c| Some((c, baseline(c)?)));
    IS_WANTED.store(birth.is_some(), Relaxed);
    if let Some((clock, baseline)) = birth {
        BIRTH.iter().zip(baseline).for_each(|(cell, value)| cell.store(value, Relaxed));
        BIRTH_THREAD.store(clock.thread, Relaxed);
    }
}

/// How far the owner has got, so that the reader can account for the time since.
#[derive(Default)]
pub struct Progress {
    /// The number of the thread's [`ThreadClock`] plus 1, or 0 if CPU time is not measured.
    thread: AtomicU32,
    /// The index of the node whose call has ended and is being charged, or 0.
    pub closing: AtomicU32,
    /// The OS clock and the CPU time when the tree began, and at the last reading.
    pub first: [AtomicU64; 2],
    pub last: [AtomicU64; 2],
    /// What the OS clock less the CPU time would be if nodes had been charged with all of it.
    pub off_cpu: AtomicU64,
    /// The same for the time in the run queue.
    pub ready: AtomicU64,
}

impl Progress {
    pub fn clock(&self) -> Option<ThreadClock> {
        Some(ThreadClock { thread: self.thread.load(Acquire).checked_sub(1)? })
    }
}

/// What happened between two readings. Times are nanoseconds.
#[derive(Default)]
pub struct Interval {
    pub wall: u64,
    pub off_cpu: u64,
    pub has_slept: bool,
    pub was_preempted: bool,
    /// There was exactly one context switch.
    pub has_one_switch: bool,
}

pub struct Scheduler {
    clock: ThreadClock,
    /// The OS clock, the CPU time and the switches at the last reading.
    nanos: u64,
    cpu: u64,
    switches: [u64; 2],
    /// The time in the run queue that intervals have been given.
    ready: u64,
    /// The time off the CPU in the intervals with a sleep since the run queue was last read.
    slept: u64,
    /// What that reading showed and no interval has been given yet, and the sleep that it was part of.
    owed: (u64, u64),
}

impl Scheduler {
    /// Also returns the ticks at which the first interval begins.
    pub fn new(progress: &Progress) -> Option<(Self, u64)> {
        let clock = IS_WANTED.load(Relaxed).then(ThreadClock::of_this_thread)??;
        let [ticks, nanos, cpu, ready, switches @ ..] =
            match BIRTH_THREAD.compare_exchange(clock.thread, u32::MAX, Relaxed, Relaxed) {
                Ok(_) => BIRTH.each_ref().map(|cell| cell.load(Relaxed)),
                Err(_) => baseline(clock)?,
            };
        let scheduler = Self { clock, nanos, cpu, switches, ready, slept: 0, owed: (0, 0) };
        progress.first[0].store(nanos, Relaxed);
        progress.first[1].store(cpu, Relaxed);
        scheduler.publish(progress);
        progress.thread.store(clock.thread + 1, Release);
        Some((scheduler, ticks))
    }

    /// Call this before nodes are charged, so that the reader counts nothing twice.
    pub fn publish(&self, progress: &Progress) {
        progress.last[0].store(self.nanos, Release);
        progress.last[1].store(self.cpu, Release);
        progress.off_cpu.store(self.nanos.wrapping_sub(self.cpu), Release);
        progress.ready.store(self.ready + self.owed.0, Release);
    }

    /// Ends an interval. [`Self::ready_time`] must follow.
    pub fn read(&mut self) -> Option<Interval> {
        // The system often takes the core away as the CPU clock's call returns. In this order, that
        // falls into the next interval.
        let (nanos, cpu) = (clock::os_nanos(), self.clock.cpu_time()?);
        let wall = nanos.saturating_sub(std::mem::replace(&mut self.nanos, nanos));
        let off_cpu =
            wall.saturating_sub(cpu.saturating_sub(std::mem::replace(&mut self.cpu, cpu)));
        if off_cpu < LEAST_ABSENCE {
            return Some(Interval { wall, ..Interval::default() });
        }
        let now = self.clock.switches()?;
        let before = std::mem::replace(&mut self.switches, now);
        let switches = [0, 1].map(|at| now[at].wrapping_sub(before[at]));
        let [has_slept, was_preempted] = switches.map(|count| count > 0);
        let has_one_switch = matches!(switches, [1, 0] | [0, 1]);
        Some(Interval { wall, off_cpu, has_slept, was_preempted, has_one_switch })
    }

    /// The part of an interval for which the thread was ready, given the time that seems `preempted`.
    pub fn ready_time(
        &mut self,
        interval: &Interval,
        mut preempted: u64,
        reads_queue: bool,
    ) -> u64 {
        if !interval.has_slept {
            self.ready += interval.off_cpu;
            return interval.off_cpu;
        }
        if preempted >= WORTH_CHECKING {
            preempted =
                preempted.min(self.clock.ready_time().unwrap_or(0).saturating_sub(self.ready));
        }
        let slept = interval.off_cpu.saturating_sub(preempted);
        (self.ready, self.slept) = (self.ready + preempted, self.slept + slept);
        if reads_queue {
            self.read_queue();
        }
        let owed = self.take_owed(slept);
        self.ready += owed;
        preempted + owed
    }

    fn read_queue(&mut self) {
        let slept = std::mem::take(&mut self.slept);
        let Some(mut ready) = self.clock.ready_time() else { return };
        let delay = clock::os_nanos().saturating_sub(self.nanos);
        if delay > INTERRUPTED {
            ready = ready.saturating_sub(delay);
        }
        // The two sums differ by what a hypervisor took, which the run queue does not show.
        let owed = ready.saturating_sub(self.ready).min(slept + self.owed.0);
        (self.ready, self.owed) = (ready - owed, (owed, slept.max(owed)));
    }

    /// Intervals that ended before the run queue was read cannot be given their part any more. So the
    /// sleeps after them get it, at the same rate.
    fn take_owed(&mut self, off_cpu: u64) -> u64 {
        let (owed, slept) = self.owed;
        let ready = scaled(owed, off_cpu.min(slept), slept);
        self.owed = (owed - ready, slept.saturating_sub(off_cpu));
        ready
    }
}
