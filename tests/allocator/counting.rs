//! Counts of allocations: exact for each path, over threads and workers, and without the library's own.

use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use timertree::{Profile, TimedFuture, capture, context, scope, snapshot, take, timed, wait};

use super::alone::alone;

fn allocate(blocks: usize, bytes: usize) {
    (0..blocks).for_each(|_| drop(black_box(Vec::<u8>::with_capacity(bytes))));
}

#[track_caller]
fn counted(profile: &Profile, path: &[&str]) -> (u64, u64) {
    let node = profile.find(path).unwrap_or_else(|| panic!("no {path:?} in\n{profile}"));
    node.allocations().zip(node.allocated_bytes()).unwrap_or_else(|| panic!("none in\n{profile}"))
}

#[test]
fn each_path_has_its_own_allocations_and_its_childrens() {
    let ((), profile) = capture(|| {
        for _ in 0..10 {
            let _step = scope("step");
            allocate(1, 7);
            drop((scope("parse"), allocate(3, 100)));
            drop(scope("idle"));
            let _grow = scope("grow");
            let mut zeroed = black_box(vec![0u8; 10]);
            zeroed.reserve_exact(20);
            black_box(zeroed);
        }
    });
    let paths = ["parse", "idle", "grow"].map(|name| counted(&profile, &["step", name]));
    assert_eq!(paths, [(30, 3000), (0, 0), (20, 400)]);
    assert_eq!([counted(&profile, &["step"]), counted(&profile, &[])], [(60, 3470); 2]);
}

#[test]
fn recursion_and_sampling_count_each_allocation_once() {
    #[timed(name = "even")]
    fn even(depth: u32) {
        allocate(1, 8);
        (0..depth.min(1)).for_each(|_| odd(depth - 1));
    }
    #[timed(name = "odd")]
    fn odd(depth: u32) {
        allocate(2, 8);
        (0..depth.min(1)).for_each(|_| even(depth - 1));
    }
    #[timed(name = "sampled", sample = 16)]
    fn sampled() {
        allocate(1, 4);
    }
    let ((), profile) = capture(|| {
        even(299);
        (0..1000).for_each(|_| sampled());
    });
    assert_eq!(counted(&profile, &["even"]), (450, 3600));
    assert_eq!(counted(&profile, &["sampled"]), (1000, 4000));
}

#[test]
fn a_future_has_the_allocations_of_its_polls() {
    let ((), profile) = capture(|| {
        let mut polls = 0;
        let thrice = std::future::poll_fn(|_| {
            allocate(1, 16);
            polls += 1;
            if polls == 3 { Poll::Ready(()) } else { Poll::Pending }
        });
        let mut future = pin!(thrice.timed("fetch"));
        while future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
            allocate(1, 1000);
        }
    });
    assert_eq!([counted(&profile, &["fetch"]), counted(&profile, &[])], [(3, 48), (5, 2048)]);
}

#[test]
fn threads_add_up_and_takes_add_up() {
    alone(|| {
        let context = &context();
        std::thread::scope(|spawner| {
            for _ in 0..4 {
                spawner.spawn(move || {
                    let _group = context.enter("pool");
                    drop((scope("job"), allocate(25, 10)));
                });
            }
        });
        let _open = scope("open");
        allocate(2, 5);
        let first = take();
        allocate(3, 5);
        let second = take();
        assert_eq!([&["pool"][..], &["pool", "job"]].map(|p| counted(&first, p)), [(100, 1000); 2]);
        assert_eq!([counted(&first, &["open"]), counted(&second, &["open"])], [(2, 10), (3, 15)]);
    });
}

#[test]
fn the_librarys_own_allocations_are_left_out() {
    alone(|| {
        let other = snapshot();
        let calls: &[(&str, &dyn Fn())] = &[
            ("scopes", &|| drop((scope("new"), wait("newer")))),
            ("gauge", &|| timertree::set_gauge("reward", 1.0)),
            ("counter", &|| timertree::add_counter("steps", 1)),
            ("metadata", &|| timertree::set_metadata("seed", "7")),
            ("context", &|| drop(context().enter("rows"))),
            ("messages", &|| drop((timertree::sent("job", 1), timertree::wait_for("job", 1)))),
            ("capture", &|| drop(capture(|| drop(scope("inner"))))),
            ("snapshot", &|| drop(snapshot())),
            ("take", &|| drop(take())),
            ("merge", &|| timertree::merge("other", &other)),
            ("mark", &|| timertree::mark("here")),
            ("flush", &timertree::flush),
            ("start", &|| drop(timertree::Config::new().start().finish())),
        ];
        for &(name, call) in calls {
            let _call = scope(name);
            call();
        }
        let profile = snapshot();
        let found = calls.iter().map(|&(name, _)| (name, counted(&profile, &[name]).0));
        assert_eq!(found.filter(|found| found.1 > 0).collect::<Vec<_>>(), []);
    });
}

#[cfg(feature = "ipc")]
#[test]
fn workers_report_their_allocations() {
    use timertree::TimedCommand;

    const IS_WORKER: &str = "TEST_IS_WORKER";
    alone(|| {
        let recording = timertree::Config::new().start();
        if std::env::var_os(IS_WORKER).is_some() {
            (0..50).for_each(|_| drop((scope("step"), allocate(2, 64), scope("idle"))));
            return drop(recording);
        }
        for _ in 0..2 {
            let mut worker = std::process::Command::new(std::env::current_exe().unwrap());
            worker.args(std::env::args().skip(1)).env(IS_WORKER, "1").timed_worker("env");
            assert!(worker.output().unwrap().status.success());
        }
        let profile = recording.finish().unwrap();
        assert_eq!(counted(&profile, &["env", "step"]), (200, 12_800));
        assert_eq!(counted(&profile, &["env", "step", "idle"]), (0, 0));
    });
}
