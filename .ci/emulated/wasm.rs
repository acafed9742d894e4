//! A WebAssembly module that makes every kind of call. There is no clock, so each must do nothing.
//!
//! `.ci/emulated.sh wasm` builds it, and calls `run` under Node.js. A failed assertion is a trap.

use std::future::poll_fn;
use std::mem::replace;
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

use timertree::{Config, Profile, TimedFuture, TimedIterator, TimedLock, timed};

#[global_allocator]
static ALLOCATOR: timertree::Allocator = timertree::Allocator::system();

#[timed]
fn factorial(n: u32) -> u32 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

#[timed(sample = 16)]
fn sampled() {}

#[timed(generics)]
fn generic<T>() -> usize {
    size_of::<T>()
}

/// It is ready at its second poll.
#[timed]
async fn double(n: u32) -> u32 {
    let mut has_waited = false;
    poll_fn(|_| if replace(&mut has_waited, true) { Poll::Ready(2 * n) } else { Poll::Pending })
        .await
}

fn poll_at_most(polls: usize, future: impl Future<Output = u32>) -> Option<u32> {
    let mut future = std::pin::pin!(future);
    (0..polls).find_map(|_| match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => Some(output),
        Poll::Pending => None,
    })
}

fn work() -> u32 {
    let _outer = timertree::scope("outer");
    drop((timertree::scope(String::from("inner")), timertree::wait("idle")));
    (0..100).timed("items").for_each(|_| sampled());
    generic::<u8>();
    timertree::mark("here");
    timertree::sent("job", 1);
    drop(timertree::wait_for("job", 1));
    timertree::set_gauge("reward", 1.0);
    timertree::add_counter("bytes", 2);
    let context = timertree::context();
    drop(context.enter("pool"));
    let n = *Mutex::new(factorial(4)).lock_timed("lock").unwrap();
    assert_eq!(poll_at_most(1, double(n).timed_wait_for("cancelled", 1)), None);
    poll_at_most(2, double(n).timed("future").in_context(&context, "tasks")).unwrap()
}

/// Returns 48.
#[unsafe(no_mangle)]
pub extern "C" fn run() -> u32 {
    let config = Config::new().output("timers.json").output("timers.pftrace").max_overhead(5.0);
    let recording = config.finish_on_signal().try_start().unwrap();
    drop(timertree::start());
    timertree::set_enabled(true);
    timertree::set_metadata("seed", "7");
    timertree::reset();
    let (answer, captured) = timertree::capture(work);
    timertree::merge("by hand", &captured);
    timertree::flush();
    assert!(timertree::worker_env("env").is_empty());

    let finished = recording.finish().unwrap();
    for profile in [captured, timertree::take(), timertree::snapshot(), finished] {
        assert_eq!(profile, Profile::default());
        assert!(profile.to_string().contains("No scopes were recorded"));
        assert!(profile.findings().iter().all(|finding| !finding.is_warning()));
        assert!(profile.save("timers.json").is_err());
    }
    assert!(Profile::load("timers.json").is_err());
    answer
}
