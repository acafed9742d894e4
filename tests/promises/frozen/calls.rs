//! What the recording functions do.

use std::future::Future;
use std::sync::{Mutex, RwLock};
use std::task::{Context, Poll, Waker};

use timertree::{Config, Profile, TimedFuture, TimedLock, capture, scope, wait};

use crate::assert_calls;

const IS_ON: bool = !cfg!(feature = "off");

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    match std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => panic!("no future here waits"),
    }
}

fn scopes_threads_and_futures() {
    let (answer, profile) = capture(|| {
        let _outer = scope("outer");
        (0..3).for_each(|_| drop(scope(String::from("inner"))));
        drop(wait("idle"));
        let (mutex, shared) = (Mutex::new(1), RwLock::new(2));
        *shared.write_timed("write").unwrap() += *mutex.lock_timed("lock").unwrap();
        let context = timertree::context();
        std::thread::scope(|threads| {
            let job = || {
                let _entered = context.enter("pool");
                drop(scope("job"));
            };
            (0..2).for_each(|_| threads.spawn(job).join().unwrap());
        });
        block_on(async { drop(scope("query")) }.in_context(&context, "tasks"));
        block_on(async { *shared.read_timed("read").unwrap() }.timed("future"))
    });
    assert_eq!(answer, 3);
    for path in
        ["outer/idle", "outer/write", "outer/lock", "outer/future/read", "outer/tasks/query"]
    {
        assert_calls(&profile, path, 1);
    }
    assert_calls(&profile, "outer/inner", 3);
    assert_calls(&profile, "outer/pool/job", 2);
    if IS_ON {
        let node = |name| profile.find(&["outer", name]).unwrap();
        assert!(node("idle").is_wait() && node("lock").is_wait() && !node("inner").is_wait());
        assert_eq!(node("pool").workers().unwrap().count(), 2);
        assert!(node("future").elapsed().is_some() && node("inner").quantile(0.5).is_some());
    }
}

fn the_whole_process() {
    let recording = Config::new().output("calls.json").try_start().unwrap();
    drop(scope("warm-up"));
    timertree::reset();
    timertree::set_enabled(false);
    drop(scope("unseen"));
    timertree::set_enabled(true);
    drop(scope("step"));
    assert_calls(&timertree::take(), "step", 1);
    (0..2).for_each(|_| drop(scope("step")));
    assert_calls(&timertree::take(), "step", 2);
    assert_calls(&timertree::snapshot(), "step", 3);
    [1.0, 3.0, 2.0].into_iter().for_each(|value| timertree::set_gauge("reward", value));
    (0..2).for_each(|_| timertree::add_counter("bytes", 21));
    timertree::set_metadata("seed", "7");
    timertree::merge("by_hand", &capture(|| drop(scope("solve"))).1);

    let profile = recording.finish().unwrap();
    assert_calls(&profile, "by_hand/solve", 1);
    assert!(profile.find(&["warm-up"]).is_none() && profile.find(&["unseen"]).is_none());
    if IS_ON {
        let reward = profile.gauge("reward").unwrap();
        assert_eq!(
            (reward.value(), reward.min(), reward.max(), reward.count()),
            (2.0, 1.0, 3.0, 3)
        );
        assert_eq!((profile.counter("bytes"), profile.metadata("seed")), (Some(42), Some("7")));
        assert_calls(&Profile::load("calls.json").unwrap(), "step", 3);
        let error = Config::new().output("timers.jsno").try_start().unwrap_err();
        assert!(error.to_string().contains("timers.jsno"));
    }
}

pub fn check() {
    the_whole_process();
    scopes_threads_and_futures();
}
