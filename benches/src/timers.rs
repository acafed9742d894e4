//! The bare clock, and each way to use timertree.

use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use timertree::{TimedFuture, timed};

#[cfg(feature = "peers")]
pub use crate::peers::{PEERS, TREE_PEERS};
use crate::profiles::timed_calls;
use crate::rounds::Spread;
use crate::shapes;
use crate::shapes::{SCOPES, Shapes};
use crate::usage::thread_seconds_of;

/// Aggregates what was recorded, and gives the number of scopes that the timer reports, if any.
pub type Finish = Box<dyn FnOnce() -> Option<u64>>;

pub struct Timer {
    pub name: &'static str,
    pub shapes: Shapes,
    pub begin: fn() -> Finish,
    /// Runs a few thousand scopes as one frame, request or trace.
    pub frame: fn(&dyn Fn()),
    /// Bounds the time and the memory of a run, for a timer that keeps every single call.
    pub most_calls: u64,
}

impl Timer {
    pub const fn new(name: &'static str, shapes: Shapes, begin: fn() -> Finish) -> Self {
        Self { name, shapes, begin, frame: |work| work(), most_calls: u64::MAX }
    }
}

#[cfg(not(feature = "peers"))]
pub const PEERS: [Timer; 0] = [];
#[cfg(not(feature = "peers"))]
pub const TREE_PEERS: [Timer; 0] = [];

/// The share of the true `calls` that a timer reported; NaN if the timer gives no count.
pub fn share_reported(reported: Option<u64>, calls: u64) -> f64 {
    match reported {
        Some(reported) if reported == calls => 1.0,
        Some(reported) => reported as f64 / calls as f64,
        None => f64::NAN,
    }
}

/// A remark for a timer whose counts were not all exact.
pub fn count_note(shares: Spread) -> String {
    if shares.median.is_nan() {
        "no aggregation and no count".into()
    } else if shares.low != 1.0 || shares.high != 1.0 {
        format!("share of calls reported: {shares:.4}")
    } else {
        String::new()
    }
}

/// The instruction that timertree reads the clock with.
#[inline(always)]
fn raw_clock() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has `rdtsc`.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(target_arch = "aarch64")]
    // SAFETY: user code may read the virtual counter.
    return unsafe {
        let ticks;
        std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nostack, preserves_flags));
        ticks
    };
}

macro_rules! two_reads {
    ($name:ident $(($parameter:ident: $type:ty))? $body:block) => {
        #[inline(never)]
        fn $name($($parameter: $type)?) {
            let start = raw_clock();
            $body
            black_box(raw_clock().wrapping_sub(start));
        }
    };
}

pub const CLOCK: Shapes = shapes!(two_reads);

/// The CPU time of two raw reads, from a loop of about half a millisecond.
pub fn seconds_of_two_reads() -> f64 {
    const REPEATS: u64 = 256;
    thread_seconds_of(|| (0..REPEATS).for_each(|_| (CLOCK.leaf)())) / (REPEATS * SCOPES) as f64
}

macro_rules! two_os_reads {
    ($name:ident $(($parameter:ident: $type:ty))? $body:block) => {
        #[inline(never)]
        fn $name($($parameter: $type)?) {
            let start = std::time::Instant::now();
            $body
            black_box((start, std::time::Instant::now()));
        }
    };
}

pub const OS_CLOCK: Shapes = shapes!(two_os_reads);

macro_rules! attribute {
    ($name:ident $(($parameter:ident: $type:ty))? $body:block) => {
        #[inline(never)]
        #[timed]
        fn $name($($parameter: $type)?) $body
    };
}

macro_rules! literal {
    ($name:ident $(($parameter:ident: $type:ty))? $body:block) => {
        #[inline(never)]
        fn $name($($parameter: $type)?) {
            let _scope = timertree::scope(stringify!($name));
            $body
        }
    };
}

macro_rules! sampled {
    ($name:ident $(($parameter:ident: $type:ty))? $body:block) => {
        #[inline(never)]
        #[timed(sample = 64)]
        fn $name($($parameter: $type)?) $body
    };
}

macro_rules! untimed {
    ($name:ident $(($parameter:ident: $type:ty))? $body:block) => {
        #[inline(never)]
        fn $name($($parameter: $type)?) {
            black_box(());
            $body
        }
    };
}

pub const ATTRIBUTE: Shapes = shapes!(attribute);
pub const UNTIMED: Shapes = shapes!(untimed);

const fn ours(name: &'static str, shapes: Shapes) -> Timer {
    let begin = || -> Finish {
        // The first profile of a process also looks up its metadata.
        drop(timertree::snapshot());
        Box::new(|| Some(timed_calls(&timertree::snapshot())))
    };
    Timer::new(name, shapes, begin)
}

/// Polls one future, which is ready at the last of that many polls.
fn polls(count: u64) {
    #[inline(never)]
    fn poll(future: std::pin::Pin<&mut impl Future>) -> bool {
        future.poll(&mut Context::from_waker(Waker::noop())).is_ready()
    }
    let mut left = count;
    let countdown = std::future::poll_fn(|_| {
        left -= 1;
        if left == 0 { Poll::Ready(()) } else { Poll::Pending }
    });
    let mut future = pin!(countdown.timed("future"));
    while !poll(future.as_mut()) {}
}

pub const SCOPE_TIMERS: [Timer; 2] =
    [ours("#[timed]", ATTRIBUTE), ours("scope(\"literal\")", shapes!(literal))];

pub const SAMPLED: Timer = ours("#[timed(sample = 64)]", shapes!(sampled));

/// Each with the scopes or polls that make one reported call; 0 if none is reported.
pub const VARIANTS: [(Timer, u64); 6] = [
    (SAMPLED, 1),
    (
        Timer {
            frame: |work| {
                timertree::set_enabled(false);
                work();
            },
            ..ours("switched off", ATTRIBUTE)
        },
        0,
    ),
    (ours("no timer: the call alone", UNTIMED), 0),
    (ours("poll, 1 a future", Shapes { leaf: || (0..SCOPES).for_each(|_| polls(1)), ..CLOCK }), 1),
    (
        ours(
            "poll, 2 a future",
            Shapes { leaf: || (0..SCOPES / 2).for_each(|_| polls(2)), ..CLOCK },
        ),
        2,
    ),
    (ours("poll, 64 a future", Shapes { leaf: || polls(SCOPES), ..CLOCK }), SCOPES),
];
