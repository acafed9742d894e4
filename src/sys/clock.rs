//! Raw ticks: the CPU's counter where the system trusts it, and the OS clock otherwise.
//!
//! Nothing here allocates, because the first timed call may come from inside an allocator.

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

const OS: u8 = 0;
const COUNTER: u8 = 1;
const FAKE: u8 = 2;

static SOURCE: AtomicU8 = AtomicU8::new(OS);
static FORWARD_JUMPS: AtomicU64 = AtomicU64::new(0);

/// Both clocks at one moment.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reading {
    pub ticks: u64,
    pub nanos: u64,
}

/// Picks the source of ticks. Returns a reading from before the pick: the microseconds that it
/// takes give a first estimate of the rate, with no need to spin.
pub(crate) fn choose() -> Reading {
    if SOURCE.load(Relaxed) == FAKE {
        return read();
    }
    let before = read_with(counter);
    if super::clock_choice::use_counter() {
        SOURCE.store(COUNTER, Relaxed);
        return before;
    }
    read()
}

#[inline]
pub(crate) fn is_counter() -> bool {
    SOURCE.load(Relaxed) == COUNTER
}

#[inline]
pub(crate) fn is_fake() -> bool {
    SOURCE.load(Relaxed) == FAKE
}

pub(crate) fn name() -> &'static str {
    ["os", "cpu counter", "fake"][usize::from(SOURCE.load(Relaxed))]
}

#[inline]
pub(crate) fn ticks() -> u64 {
    match SOURCE.load(Relaxed) {
        COUNTER => counter(),
        FAKE => FakeClock(()).read(),
        _ => system_nanos(),
    }
}

/// The sum of the counter's forward jumps that have been found so far. It wraps.
#[inline]
pub(crate) fn forward_jumps() -> u64 {
    FORWARD_JUMPS.load(Relaxed)
}

pub(crate) fn note_forward_jump(ticks: u64) {
    FORWARD_JUMPS.fetch_add(ticks, Relaxed);
}

/// The fewest ticks that a duration can have if a jump of about `jump` ticks lies within it.
#[inline]
pub(crate) fn least_with_jump(jump: u64) -> u64 {
    jump - jump / 16
}

/// Takes a jump out of a duration that is long enough to hold it.
#[inline]
pub(crate) fn without_jump(ticks: u64, jump: u64) -> u64 {
    if ticks >= least_with_jump(jump) { ticks.saturating_sub(jump) } else { ticks }
}

pub(crate) fn read() -> Reading {
    read_with(ticks)
}

/// The tightest of three tries, in case the thread is interrupted between the two clocks.
fn read_with(ticks: fn() -> u64) -> Reading {
    let once = || {
        let (before, nanos, after) = (ticks(), os_nanos(), ticks());
        (after.wrapping_sub(before), Reading { ticks: before.midpoint(after), nanos })
    };
    let tighter = |a, b| std::cmp::min_by_key(a, b, |attempt: &(u64, Reading)| attempt.0);
    tighter(tighter(once(), once()), once()).1
}

pub(crate) fn os_nanos() -> u64 {
    if SOURCE.load(Relaxed) == FAKE { FAKE_NANOS.load(Relaxed) } else { system_nanos() }
}

/// The clock of `Instant`, read directly: the checks and the subtraction in `std` cost a tenth more.
#[cfg(all(target_os = "linux", not(miri)))]
#[inline(always)]
pub(crate) fn system_nanos() -> u64 {
    super::vdso::monotonic_nanos()
}

#[cfg(not(all(target_os = "linux", not(miri))))]
#[inline]
pub(crate) fn system_nanos() -> u64 {
    use std::time::Instant;
    static EPOCH: super::once::Once<Instant> = super::once::Once::new();
    EPOCH.get_or_init(Instant::now).elapsed().as_nanos() as u64
}

/// Nanoseconds since 1970.
pub(crate) fn wall_nanos() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_nanos() as u64)
}

/// The wall clock, which all processes of a host share, or the fake clock in its place. It is never 0.
pub(crate) fn shared_nanos() -> u64 {
    1 + if SOURCE.load(Relaxed) == FAKE { FAKE_NANOS.load(Relaxed) } else { wall_nanos() }
}

/// What to add to [`os_nanos`] for a clock that never steps, and that has the same zero in all
/// processes of a host. The sum wraps.
#[cfg(feature = "timeline")]
pub(crate) fn host_offset() -> u64 {
    if cfg!(target_os = "linux") { 0 } else { shared_nanos().wrapping_sub(os_nanos()) }
}

/// The CPU's counter. It means something only if [`is_counter`].
#[inline(always)]
pub(crate) fn counter() -> u64 {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: every x86-64 processor has `rdtsc`, and it touches no memory.
    return unsafe { std::arch::x86_64::_rdtsc() };

    #[cfg(all(
        target_arch = "aarch64",
        any(target_os = "linux", target_os = "macos"),
        not(miri)
    ))]
    // SAFETY: these systems let user code read the virtual counter, and it touches no memory.
    return unsafe {
        let ticks;
        std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nostack, preserves_flags));
        ticks
    };

    #[allow(unreachable_code)]
    os_nanos()
}

static FAKE_NANOS: AtomicU64 = AtomicU64::new(0);
/// How far the ticks are ahead of the nanoseconds. One write so moves both, and no thread sees them apart.
static FAKE_TICKS_AHEAD: AtomicU64 = AtomicU64::new(1 << 50);
static FAKE_READ_COST: AtomicU64 = AtomicU64::new(0);

/// A clock for tests that moves only when told to, one tick to the nanosecond.
#[derive(Clone, Copy, Debug)]
pub struct FakeClock(());

impl FakeClock {
    /// Replaces the process's clock. Times are exact only if no call into timertree came before.
    pub fn install() -> Self {
        SOURCE.store(FAKE, Relaxed);
        Self(())
    }

    /// Lets time pass.
    pub fn advance(self, nanos: u64) {
        FAKE_NANOS.fetch_add(nanos, Relaxed);
    }

    /// From now on, this much time passes in each reading of the counter.
    pub fn set_read_cost(self, nanos: u64) {
        FAKE_READ_COST.store(nanos, Relaxed);
    }

    #[cold]
    fn read(self) -> u64 {
        self.advance(FAKE_READ_COST.load(Relaxed));
        FAKE_NANOS.load(Relaxed).wrapping_add(FAKE_TICKS_AHEAD.load(Relaxed))
    }

    /// Moves the counter though no time passes, as faulty hardware does.
    pub fn step(self, ticks: i64) {
        FAKE_TICKS_AHEAD.fetch_add(ticks as u64, Relaxed);
    }
}
