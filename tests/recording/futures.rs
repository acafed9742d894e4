//! Futures, polled by hand for exact times, and on tokio's runtimes.

use std::pin::{Pin, pin};
use std::task::{Context, Waker};

use timertree::{TimedFuture, capture, context, scope, snapshot, timed};
use tokio::runtime::Builder;
use tokio::task::yield_now;

use crate::tree::{counts, nodes};
use crate::{numbers, on_fake_clock, work};
use timertree::__private::FakeClock;

/// Polls once, and returns whether the future is done.
fn poll(future: Pin<&mut impl Future>) -> bool {
    future.poll(&mut Context::from_waker(Waker::noop())).is_ready()
}

/// Works for 10 ns in each of its three polls.
#[timed(name = "request")]
async fn request(clock: FakeClock) {
    work(clock, "parse", 10);
    yield_now().await;
    clock.advance(10);
    yield_now().await;
    clock.advance(10);
}

#[test]
fn a_future_has_busy_and_elapsed_time_and_counts_once() {
    on_fake_clock(|clock| {
        let mut future = pin!(request(clock));
        clock.advance(5000);
        while !poll(future.as_mut()) {
            assert!(snapshot().find(&["request"]).unwrap().is_running());
            work(clock, "between", 100);
        }
        let profile = snapshot();
        assert_eq!(counts(&profile), ["between 2", "request 1", "request/parse 1"]);
        let request = profile.find(&["request"]).unwrap();
        assert_eq!((request.total().as_nanos(), request.elapsed().unwrap().as_nanos()), (30, 230));
        assert_eq!(request.quantile(0.5).unwrap().as_nanos(), 30);
        assert!(!request.is_running());
    });
}

#[test]
fn an_async_wait_has_percentiles_of_its_elapsed_time() {
    #[timed(name = "reply", wait)]
    async fn reply() {
        yield_now().await;
    }
    on_fake_clock(|clock| {
        let mut future = pin!(reply());
        while !poll(future.as_mut()) {
            clock.advance(700);
        }
        let profile = snapshot();
        assert_eq!(numbers(&profile, &["reply"]), (1, 0));
        assert_eq!(profile.find(&["reply"]).unwrap().quantile(0.5).unwrap().as_nanos(), 700);
    });
}

#[test]
fn a_cancelled_future_keeps_its_time_where_it_was_polled() {
    on_fake_clock(|clock| {
        let mut future = Box::pin(request(clock).timed("outer"));
        let serve = scope("serve");
        assert!(!poll(future.as_mut()));
        drop(serve);
        clock.advance(90);
        std::thread::spawn(move || drop(future)).join().unwrap();
        drop(request(clock).timed("never polled"));
        let profile = snapshot();
        let paths =
            ["serve 1", "serve/outer 1", "serve/outer/request 1", "serve/outer/request/parse 1"];
        assert_eq!(counts(&profile), paths);
        let request = profile.find(&["serve", "outer", "request"]).unwrap();
        assert_eq!((request.total().as_nanos(), request.elapsed().unwrap().as_nanos()), (10, 100));
        assert!(nodes(&profile).iter().all(|(_, node)| !node.is_running()));
    });
}

#[test]
fn a_future_that_moves_between_threads_counts_once() {
    on_fake_clock(|clock| {
        let mut future = Box::pin(request(clock).in_context(&context(), "tasks"));
        while !std::thread::scope(|threads| threads.spawn(|| poll(future.as_mut())).join().unwrap())
        {
        }
        let profile = snapshot();
        assert_eq!(counts(&profile), ["tasks 1", "tasks/request 1", "tasks/request/parse 1"]);
        assert_eq!(numbers(&profile, &["tasks", "request"]), (1, 30));
        assert!(nodes(&profile).iter().all(|(_, node)| !node.is_running()));
    });
}

#[test]
fn a_future_polled_in_two_scopes_counts_where_it_ends() {
    let ((), profile) = capture(|| {
        let mut future = pin!(yield_now().timed("job"));
        for name in ["first", "second"] {
            let _scope = scope(name);
            poll(future.as_mut());
        }
    });
    assert_eq!(counts(&profile), ["first 1", "first/job 0", "second 1", "second/job 1"]);
}

#[test]
fn a_future_that_panics_counts_and_leaves_the_path_correct() {
    let ((), profile) = capture(|| {
        let failing =
            || poll(pin!(async { std::panic::resume_unwind(Box::new(())) }.timed("fails")));
        assert!(std::panic::catch_unwind(failing).is_err());
        drop(scope("after"));
    });
    assert_eq!(counts(&profile), ["after 1", "fails 1"]);
}

#[test]
fn async_recursion_is_one_node_whose_time_counts_once() {
    #[timed(name = "descend")]
    async fn descend(clock: FakeClock, levels: u32) {
        clock.advance(1);
        yield_now().await;
        if levels > 1 {
            Box::pin(descend(clock, levels - 1)).await;
        }
    }
    on_fake_clock(|clock| {
        let mut future = pin!(descend(clock, 20));
        while !poll(future.as_mut()) {}
        assert_eq!(counts(&snapshot()), ["descend 20"]);
        assert_eq!(numbers(&snapshot(), &["descend"]), (20, 20));
    });
}

#[async_trait::async_trait]
trait Service: Send + Sync {
    #[timed(name = "default")]
    async fn by_default(&self) {
        yield_now().await;
    }
    async fn call(&self, job: u32) -> u32;
}

struct Echo;

#[async_trait::async_trait]
impl Service for Echo {
    #[timed(name = "call")]
    async fn call(&self, job: u32) -> u32 {
        yield_now().await;
        self.by_default().await;
        drop(scope("sync"));
        job
    }
}

#[test]
fn interleaved_tasks_never_nest_on_either_runtime() {
    for mut builder in [Builder::new_current_thread(), Builder::new_multi_thread()] {
        let runtime = builder.worker_threads(4).build().unwrap();
        let serve = async {
            let spawn = |job| tokio::spawn(Echo.call(job).in_context(&context(), "tasks"));
            let mut sum = 0;
            for task in (0..200).map(spawn).collect::<Vec<_>>() {
                sum += task.await.unwrap();
            }
            sum
        };
        let (sum, profile) = capture(|| runtime.block_on(serve.timed(String::from("serve"))));
        assert_eq!(sum, 19_900);
        let expected = [
            "serve 1",
            "serve/tasks 200",
            "serve/tasks/call 200",
            "serve/tasks/call/default 200",
            "serve/tasks/call/sync 200",
        ];
        assert_eq!(counts(&profile), expected);
    }
}

#[test]
fn aborted_tasks_count() {
    let runtime = Builder::new_multi_thread().build().unwrap();
    let ((), profile) = capture(|| {
        let (polled, was_polled) = std::sync::mpsc::channel();
        let stuck = async move {
            polled.send(()).unwrap();
            std::future::pending::<()>().await;
        };
        let task = runtime.spawn(stuck.timed("stuck").in_context(&context(), "tasks"));
        was_polled.recv().unwrap();
        task.abort();
        assert!(runtime.block_on(task).is_err());
    });
    assert_eq!(counts(&profile), ["tasks 1", "tasks/stuck 1"]);
}

#[test]
fn elapsed_time_is_exact_for_centuries_and_then_marked_as_saturated() {
    #[timed(name = "idle", wait)]
    async fn idle() {
        yield_now().await;
    }
    const YEAR: u64 = 365 * 24 * 3600 * 1_000_000_000;
    on_fake_clock(|clock| {
        let wait_a_year = |futures| {
            let mut futures: Vec<_> = (0..futures).map(|_| Box::pin(idle())).collect();
            assert!(futures.iter_mut().all(|future| !poll(future.as_mut())));
            clock.advance(YEAR);
            assert!(futures.iter_mut().all(|future| poll(future.as_mut())));
            let profile = snapshot();
            let is_told = profile.findings().iter().any(|finding| finding.kind() == "saturated");
            assert_eq!(profile.to_string().matches("saturated").count(), 2 * usize::from(is_told));
            crate::json(&profile);
            (profile.find(&["idle"]).unwrap().elapsed().unwrap().as_nanos() as u64, is_told)
        };
        assert_eq!(wait_a_year(500), (500 * YEAR, false));
        timertree::reset();
        assert_eq!(wait_a_year(600), (u64::MAX, true));
    });
}

#[test]
fn an_async_main_has_its_elapsed_time_while_it_holds_the_recording() {
    fn elapsed(profile: &timertree::Profile) -> u128 {
        profile.find(&["main"]).unwrap().elapsed().unwrap().as_nanos()
    }
    #[timed(name = "main")]
    async fn main(clock: FakeClock) {
        clock.advance(1);
        let recording = timertree::start();
        yield_now().await;
        assert_eq!(elapsed(&recording.finish().unwrap()), 300);
        clock.advance(20);
    }
    on_fake_clock(|clock| {
        work(clock, "before", 5000);
        let mut main = pin!(main(clock));
        while !poll(main.as_mut()) {
            clock.advance(300);
        }
        assert_eq!(elapsed(&snapshot()), 321);
    });
}
