//! The spans of `tracing`, as scopes.

use std::task::{Context, Waker};

use timertree::{Profile, capture, scope, snapshot, timed, tracing_layer};
use tokio::task::yield_now;
use tracing::level_filters::LevelFilter;
use tracing::subscriber::with_default;
use tracing::{Instrument, debug_span, info_span, instrument};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry;

use crate::tree::{counts, nodes};
use crate::{incidents, numbers, on_fake_clock, work};

fn install() {
    registry().with(tracing_layer()).init();
}

fn recorded(run: impl FnOnce()) -> Profile {
    capture(|| with_default(registry().with(tracing_layer()), run)).1
}

#[track_caller]
fn assert_settled(profile: &Profile) {
    assert!(nodes(profile).iter().all(|(_, node)| !node.is_running()), "{profile}");
    assert_eq!(incidents(profile, "misordered_guards"), 0);
}

#[test]
fn spans_and_timed_functions_make_one_tree() {
    #[timed(name = "parse")]
    fn parse(clock: timertree::__private::FakeClock) {
        info_span!("lex", file = "ignored").in_scope(|| clock.advance(10));
    }
    on_fake_clock(|clock| {
        install();
        (0..3).for_each(|_| info_span!("request").in_scope(|| parse(clock)));
        drop(info_span!("never entered"));
        let profile = snapshot();
        assert_eq!(counts(&profile), ["request 3", "request/parse 3", "request/parse/lex 3"]);
        assert_eq!(numbers(&profile, &["request"]), (3, 30));
        assert!(nodes(&profile).iter().all(|(_, node)| node.elapsed().is_none()));
        assert_settled(&profile);
    });
}

#[test]
fn a_span_that_is_entered_again_counts_once_with_all_its_time() {
    on_fake_clock(|clock| {
        install();
        let span = info_span!("job");
        for _ in 0..3 {
            span.in_scope(|| span.in_scope(|| clock.advance(10)));
            work(clock, "between", 100);
        }
        assert!(snapshot().find(&["job"]).unwrap().is_running());
        drop(span);
        let profile = snapshot();
        assert_eq!(counts(&profile), ["between 3", "job 1"]);
        let job = profile.find(&["job"]).unwrap();
        assert_eq!((job.total().as_nanos(), job.elapsed().unwrap().as_nanos()), (30, 330));
        assert_settled(&profile);
    });
}

#[test]
fn spans_that_are_left_out_of_order_keep_their_paths_and_times() {
    on_fake_clock(|clock| {
        install();
        let first = info_span!("first").entered();
        clock.advance(1);
        let second = info_span!("second").entered();
        clock.advance(10);
        drop(first);
        work(clock, "inside", 100);
        drop(second);
        work(clock, "after", 1000);
        let profile = snapshot();
        let paths = ["after 1", "first 1", "first/second 1", "first/second/inside 1"];
        assert_eq!(counts(&profile), paths);
        assert_eq!(numbers(&profile, &["first"]), (1, 11));
        assert_eq!(numbers(&profile, &["first", "second"]), (1, 110));
        assert_settled(&profile);
    });
}

#[test]
fn a_span_lies_under_its_explicit_parent() {
    let profile = recorded(|| {
        let (parent, idle) = (info_span!("parent"), info_span!("idle"));
        parent.in_scope(|| {
            info_span!(parent: &parent, "inside").in_scope(|| {});
            std::thread::scope(|threads| {
                let beside = info_span!(parent: &parent, "beside");
                threads.spawn(move || beside.in_scope(|| drop(scope("work"))));
            });
        });
        info_span!("other").in_scope(|| {
            info_span!(parent: &parent, "later").in_scope(|| {});
            info_span!(parent: &idle, "child").in_scope(|| {});
            info_span!(parent: None, "orphan").in_scope(|| {});
        });
    });
    let paths = [
        "idle 0",
        "idle/child 1",
        "orphan 1",
        "other 1",
        "parent 1",
        "parent/beside 1",
        "parent/beside/work 1",
        "parent/inside 1",
        "parent/later 1",
    ];
    assert_eq!(counts(&profile), paths);
    let is_parallel = |name| profile.find(&["parent", name]).unwrap().is_parallel();
    assert_eq!(["inside", "beside"].map(is_parallel), [false, true]);
    assert_settled(&profile);
}

#[test]
fn a_filter_on_the_layer_leaves_out_spans_but_not_their_children() {
    let ours = tracing_layer().with_filter(LevelFilter::INFO);
    let other = tracing_subscriber::layer::Identity::new().with_filter(LevelFilter::TRACE);
    let run = || {
        let hidden = info_span!("outer").in_scope(|| {
            let hidden = debug_span!("hidden");
            hidden.in_scope(|| info_span!("inner").in_scope(|| {}));
            info_span!(parent: &hidden, "explicit").in_scope(|| {});
            hidden
        });
        hidden.in_scope(|| info_span!("late").in_scope(|| {}));
    };
    let ((), profile) = capture(|| with_default(registry().with(ours).with(other), run));
    assert_eq!(counts(&profile), ["outer 1", "outer/explicit 1", "outer/inner 1", "outer/late 1"]);
}

#[test]
fn recursion_and_cancellation_keep_exact_counts() {
    #[instrument]
    fn descend(levels: u8) {
        if levels > 1 {
            descend(levels - 1);
        }
    }
    let profile = recorded(|| {
        descend(5);
        let mut stuck = Box::pin(std::future::pending::<()>().instrument(info_span!("stuck")));
        let polling = scope("polling");
        assert!(stuck.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        drop(polling);
    });
    // Its last entry is the one that drops the future.
    assert_eq!(counts(&profile), ["descend 5", "polling 1", "polling/stuck 1", "stuck 0"]);
    assert_settled(&profile);
}

#[test]
fn thousands_of_tasks_that_move_between_threads_lie_under_their_spawner() {
    #[instrument]
    async fn query() {
        yield_now().await;
        drop(scope("decode"));
    }
    #[instrument]
    async fn serve() {
        let task = || async { (yield_now().await, query().await, query().await) };
        let spawn = |_| tokio::spawn(task().instrument(info_span!("task")));
        for task in (0..3000).map(spawn).collect::<Vec<_>>() {
            task.await.unwrap();
        }
    }
    crate::alone::alone(|| {
        install();
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(4).build().unwrap();
        runtime.block_on(serve());
        drop(runtime);
        let profile = snapshot();
        let paths =
            ["serve 1", "serve/task 3000", "serve/task/query 6000", "serve/task/query/decode 6000"];
        assert_eq!(counts(&profile), paths);
        assert_settled(&profile);
    });
}
