//! The bare clock, and each way to use timertree.

use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use timertree::{Node, TimedFuture, timed};

use crate::shapes;
use crate::shapes::{SCOPES, Shapes};

/// Aggregates what was recorded, and gives the number of scopes that it reports.
pub type Finish = Box<dyn FnOnce() -> u64>;

pub struct Timer {
    pub name: &'static str,
    pub shapes: Shapes,
    pub begin: fn() -> Finish,
    /// Runs a few thousand scopes as one frame, request or trace.
    pub frame: fn(&dyn Fn()),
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
    ($name:ident $body:block) => {
        #[inline(never)]
        fn $name() {
            let start = raw_clock();
            $body
            black_box(raw_clock().wrapping_sub(start));
        }
    };
}

pub const CLOCK: Shapes = shapes!(two_reads);

macro_rules! attribute {
    ($name:ident $body:block) => {
        #[inline(never)]
        #[timed]
        fn $name() $body
    };
}

macro_rules! literal {
    ($name:ident $body:block) => {
        #[inline(never)]
        fn $name() {
            let _scope = timertree::scope(stringify!($name));
            $body
        }
    };
}

macro_rules! sampled {
    ($name:ident $body:block) => {
        #[inline(never)]
        #[timed(sample = 64)]
        fn $name() $body
    };
}

macro_rules! untimed {
    ($name:ident $body:block) => {
        #[inline(never)]
        fn $name() {
            black_box(());
            $body
        }
    };
}

const ATTRIBUTE: Shapes = shapes!(attribute);

fn calls(node: Node<'_>) -> u64 {
    let own = if node.quantile(0.5).is_some() { node.count() } else { 0 };
    own + node.children().map(calls).sum::<u64>()
}

const fn ours(name: &'static str, shapes: Shapes) -> Timer {
    let begin = || -> Finish {
        // The first profile of a process also looks up its metadata.
        drop(timertree::snapshot());
        Box::new(|| calls(timertree::snapshot().root()))
    };
    Timer { name, shapes, begin, frame: |work| work() }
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

/// Each with the scopes or polls that make one reported call; 0 if none is reported.
pub const VARIANTS: [(Timer, u64); 6] = [
    (ours("#[timed(sample = 64)]", shapes!(sampled)), 1),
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
    (ours("no timer: the call alone", shapes!(untimed)), 0),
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
