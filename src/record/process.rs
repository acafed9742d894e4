//! What holds for the whole process: the switch, its identity, and when it began.
//!
//! All of it is set up without allocating, and a forked child starts it afresh.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::{IS_BUILT_IN, call_site, incidents, link, muting, thread};
use crate::sys::clock::{self, Reading};
use crate::sys::once::Once;
use crate::sys::{env, fork, load};
use crate::worker_env::{self, CPU};
use timertree_profile::data::mix;

const SWITCH: &std::ffi::CStr = c"TIMERTREE";

/// True before `init` too, which sends the first scope down the path that calls `init`.
static ENABLED: AtomicBool = AtomicBool::new(true);
static ID: AtomicU64 = AtomicU64::new(0);
static JOB: AtomicU64 = AtomicU64::new(0);
static REPORTS: AtomicBool = AtomicBool::new(false);
/// The thread whose tree is the root's own; 0 for the main thread.
static ROOT_THREAD: AtomicU64 = AtomicU64::new(0);
/// The ticks and nanoseconds of two early readings, then the wall clock.
static BIRTH: [AtomicU64; 5] = [const { AtomicU64::new(0) }; 5];

/// The process's first call into timertree.
pub(super) struct Birth {
    /// A little before `reading`, for a first estimate of the clock's rate.
    pub earlier: Reading,
    pub reading: Reading,
    pub wall_nanos: u64,
}

pub(super) fn init() {
    static ONCE: Once<()> = Once::new();
    let mut is_first = false;
    ONCE.get_or_init(|| {
        load::on_load();
        let earlier = clock::choose();
        let is_off = env::with_variable(SWITCH, |value| value.eq_ignore_ascii_case(b"off"));
        ENABLED.store(!is_off, Relaxed);
        muting::read_variables();
        fork::on_fork_in_child(begin_forked_child);
        BIRTH[0].store(earlier.ticks, Relaxed);
        BIRTH[1].store(earlier.nanos, Relaxed);
        begin();
        is_first = true;
    });
    if is_first {
        link::follow_switch();
    }
    // Warnings come after the `Once`, so that no thread waits while standard error is slow.
    if is_first && link::known_leader().is_none() {
        env::with_variable(SWITCH, |value| check_switch(SWITCH, "recording is on", value));
        muting::check_variables();
        worker_env::with_own(CPU, |value| check_switch(CPU, "CPU time is measured", value));
    }
}

/// `effect` says what happens if the value is bad.
fn check_switch(name: &std::ffi::CStr, effect: &str, value: &[u8]) {
    if ![&b""[..], b"on", b"off"].iter().any(|valid| value.eq_ignore_ascii_case(valid)) {
        let (name, value) = (name.to_bytes().escape_ascii(), value.escape_ascii());
        crate::warn(format_args!("{name} is \"{value}\", not \"on\" or \"off\"; {effect}"));
    }
}

fn begin() {
    let (reading, wall) = (clock::read(), clock::wall_nanos());
    for (cell, value) in BIRTH[2..].iter().zip([reading.ticks, reading.nanos, wall]) {
        cell.store(value, Relaxed);
    }
    thread::note_birth();
    let address = std::ptr::from_ref(&wall).addr() as u64;
    let seeds = [wall, clock::counter(), std::process::id().into(), address];
    ID.store(seeds.into_iter().fold(ID.load(Relaxed), mix).max(1), Relaxed);
}

/// The parent's trees and store are left behind untouched: their threads and locks are gone.
extern "C" fn begin_forked_child() {
    thread::forget_all();
    incidents::take();
    ROOT_THREAD.store(0, Relaxed);
    REPORTS.store(false, Relaxed);
    begin();
}

pub(super) fn birth() -> Birth {
    init();
    let [a, b, ticks, nanos, wall_nanos] = BIRTH.each_ref().map(|cell| cell.load(Relaxed));
    Birth { earlier: Reading { ticks: a, nanos: b }, reading: Reading { ticks, nanos }, wall_nanos }
}

/// The length of a tick, as far as the first two readings show it.
pub(super) fn rough_nanos_per_tick() -> f64 {
    let Birth { earlier, reading, .. } = birth();
    let ticks = reading.ticks.saturating_sub(earlier.ticks);
    let nanos = reading.nanos.saturating_sub(earlier.nanos);
    if clock::is_counter() && ticks > 0 && nanos > 0 { nanos as f64 / ticks as f64 } else { 1.0 }
}

/// The switch as the hot path reads it: before `init` it may be wrongly on, never wrongly off.
#[inline(always)]
pub(super) fn may_record() -> bool {
    IS_BUILT_IN && ENABLED.load(Relaxed)
}

/// The switch, read in one order with the changes to call sites.
pub(super) fn is_switched_off() -> bool {
    !ENABLED.load(SeqCst)
}

pub(crate) fn is_enabled() -> bool {
    if IS_BUILT_IN {
        init();
    }
    may_record()
}

pub(crate) fn set_enabled(enabled: bool) {
    if IS_BUILT_IN {
        init();
        store_switch(enabled);
        link::spread_switch();
    }
}

/// Sets the switch in this copy of the library alone.
pub(super) fn store_switch(enabled: bool) {
    ENABLED.store(enabled, SeqCst);
    call_site::copy_switch_to_all();
}

/// A random number for this process, other than 0. A forked child gets a new one.
#[inline]
pub(crate) fn process_id() -> u64 {
    if ID.load(Relaxed) == 0 {
        init();
    }
    ID.load(Relaxed)
}

/// The same, but it is `None` before [`init`].
#[cfg(feature = "tracing_0_1")]
#[inline]
pub(super) fn process_id_if_set() -> Option<std::num::NonZeroU64> {
    std::num::NonZeroU64::new(ID.load(Relaxed))
}

/// Says which job this process belongs to, and whether it `reports` to a parent by itself.
pub(crate) fn set_job(job: u64, reports: bool) {
    JOB.store(job, Relaxed);
    REPORTS.store(reports, Relaxed);
}

pub(super) fn job() -> u64 {
    JOB.load(Relaxed)
}

/// The job to which this process reports by itself; 0 if none.
pub(super) fn reports_to() -> u64 {
    if REPORTS.load(Relaxed) { job() } else { 0 }
}

/// Makes the calling thread's tree the root's own.
pub fn claim_root() {
    if IS_BUILT_IN {
        init();
        ROOT_THREAD.store(thread::identity().id, Relaxed);
    }
}

pub(super) fn root_thread() -> u64 {
    ROOT_THREAD.load(Relaxed)
}
