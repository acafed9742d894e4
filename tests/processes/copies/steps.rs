//! What each copy of the library can be told to do. This file is both a plugin and a part of a host.

use std::io::{BufRead, BufReader};
use std::pin::pin;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use timertree::__private::{Resumable, flags, named_site};
use timertree::{Config, Recording, TimedCommand, TimedFuture, TimedIterator, scope, timed};
use tracing::info_span;
use tracing_subscriber::prelude::*;

#[global_allocator]
static ALLOCATOR: timertree::Allocator = timertree::Allocator::system();

static RECORDING: Mutex<Option<Recording>> = Mutex::new(None);

/// Takes one step, and then the rest of the script. Some steps hold something open meanwhile.
///
/// # Safety
/// `name` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn step(name: *const std::ffi::c_char, rest: extern "C" fn()) {
    match unsafe { std::ffi::CStr::from_ptr(name) }.to_str().unwrap() {
        "start" => {
            let config = Config::new().output("timers.json").flush_every(Duration::from_secs(3600));
            RECORDING.lock().unwrap().get_or_insert(config.start());
        }
        "finish" => drop(RECORDING.lock().unwrap().take()),
        "leaf" => leaf(0),
        "sampled" => (0..100).for_each(|_| sampled()),
        "outer" => {
            let _outer = scope("outer");
            return rest();
        }
        "task" => {
            let mut task = pin!(task());
            assert!(poll(task.as_mut()).is_pending());
            rest();
            return assert!(poll(task).is_ready());
        }
        "tasks" => tasks(),
        "on" => timertree::set_enabled(true),
        "off" => timertree::set_enabled(false),
        "reset" => timertree::reset(),
        "mark" => timertree::mark("loss is NaN"),
        "seed" => timertree::set_metadata("seed", "7"),
        "save" => timertree::snapshot().save("timers.json").unwrap(),
        "scopes" => scopes(),
        "values" => values(),
        "spans" => tracing::subscriber::with_default(subscriber(), spans),
        "profiles" => profiles(),
        "worker" => worker(),
        "idle" => _ = (println!(), std::io::stdin().lines().count()),
        other => panic!("no step {other}"),
    }
    rest();
}

fn poll<F: Future>(future: std::pin::Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

#[timed(name = "leaf")]
fn leaf(depth: u8) {
    if depth > 0 {
        leaf(depth - 1);
    }
}

#[timed(name = "sampled", sample = 8)]
fn sampled() {}

#[timed(name = "task")]
async fn task() {
    let mut polls = [Poll::Pending, Poll::Ready(())].into_iter();
    std::future::poll_fn(|_| polls.next().unwrap()).await;
}

/// One is dropped while it waits, and one ends.
fn tasks() {
    for polls in [1, 2] {
        let mut task = pin!(task());
        (0..polls).for_each(|_| _ = poll(task.as_mut()));
    }
}

fn scopes() {
    leaf(2);
    (0..100).for_each(|_| sampled());
    drop(scope("literal"));
    drop(scope(format!("text {}", 1)));
    drop(timertree::wait("wait"));
    assert_eq!((0..3).timed("items").count(), 3);
    tasks();
    let mut block = Resumable::new(named_site("block", flags::FUTURE | flags::BLOCK));
    for end in [Resumable::suspend, Resumable::finish, Resumable::suspend, Resumable::abandon] {
        block.resume();
        end(&mut block);
    }
    let context = timertree::context();
    let thread = std::thread::Builder::new().name("pool-1".into()).spawn(move || {
        leaf(0);
        let _group = context.enter("jobs");
        leaf(0);
    });
    thread.unwrap().join().unwrap();
}

fn values() {
    timertree::set_gauge("rate", 0.5);
    timertree::add_counter("bytes", 24);
    timertree::sent("job", 1);
    drop(timertree::wait_for("job", 1));
    timertree::sent("job", 1);
    assert!(poll(pin!(async {}.timed_wait_for("job", 1))).is_ready());
    let _fill = scope("fill");
    std::hint::black_box(vec![0u8; 1000]);
}

fn subscriber() -> impl tracing::Subscriber {
    tracing_subscriber::registry().with(timertree::tracing_layer())
}

fn spans() {
    let (first, second) = (info_span!("first").entered(), info_span!("second").entered());
    let first = first.exit();
    leaf(0);
    info_span!(parent: &first, "explicit").in_scope(|| {});
    info_span!(parent: &info_span!("idle"), "child").in_scope(|| {});
    drop(second);
}

fn profiles() {
    let ((), captured) = timertree::capture(|| leaf(0));
    assert_eq!(captured.root().walk().count(), 2, "{captured}");
    let panic = || timertree::capture(|| std::panic::resume_unwind(Box::new(())));
    assert!(std::panic::catch_unwind(panic).is_err());
    timertree::merge("merged", &captured);
    assert!(timertree::take().find(&["merged", "leaf"]).is_some());
    assert!(timertree::take().find(&["merged", "leaf"]).is_none());
}

/// Only `flush` can fetch the timers of this worker, which is killed before it reports.
fn worker() {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["a:start", "b:leaf", "a:idle"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.timed_worker("env").spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    timertree::flush();
    child.kill().unwrap();
    child.wait().unwrap();
}
