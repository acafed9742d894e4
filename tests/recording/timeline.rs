//! The `.pftrace` output of one process.

use std::path::PathBuf;
use std::pin::pin;
use std::sync::mpsc::channel;
use std::task::{Context, Poll, Waker};

use timertree::__private::FakeClock;
use timertree::{
    Config, Profile, TimedFuture, mark, scope, sent, set_gauge, timed, wait, wait_for,
};

use crate::trace::Trace;
use crate::{alone, numbers, on_fake_clock, work};

const MICRO: u64 = 1000;
const MILLI: u64 = 1_000_000;
const SECOND: u64 = 1_000_000_000;

fn record(config: Config, run: impl FnOnce()) -> (Trace, Profile) {
    record_and(Trace::load, config, run)
}

fn record_and(load: fn(PathBuf) -> Trace, config: Config, run: impl FnOnce()) -> (Trace, Profile) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.pftrace");
    let recording = config.output(&path).start();
    run();
    let profile = recording.finish().unwrap();
    (load(path), profile)
}

fn small() -> Config {
    Config::new().timeline_size(256 << 10)
}

fn empty_rings() {
    drop(timertree::snapshot());
}

#[test]
fn a_short_run_has_every_call_with_its_caller_and_its_exact_time() {
    on_fake_clock(|clock| {
        let (trace, profile) = record(Config::new(), || {
            for step in 0..300 {
                let _step = scope("step");
                work(clock, "tiny", 30 + step);
                work(clock, "medium", 50 * MICRO);
                let _wait = wait("results");
                clock.advance(2 * MILLI);
                if step % 70 == 0 {
                    empty_rings();
                }
            }
        });
        assert_eq!(trace.numbers("step"), numbers(&profile, &["step"]));
        for (name, category) in [("tiny", "call"), ("medium", "call"), ("results", "wait")] {
            assert_eq!(trace.numbers(name), numbers(&profile, &["step", name]));
            for slice in trace.named(name) {
                assert_eq!((slice.parent.as_deref(), &*slice.category), (Some("step"), category));
            }
        }
        assert_eq!(trace.slices.len(), 1200);
    });
}

#[test]
fn on_the_usual_clock_the_counts_and_sums_are_those_of_the_profile() {
    agrees_with_the_profile(&[]);
}

#[test]
fn on_the_os_clock_the_counts_and_sums_are_those_of_the_profile() {
    agrees_with_the_profile(&[("TIMERTREE_CLOCK", "os")]);
}

fn agrees_with_the_profile(variables: &[(&str, &str)]) {
    #[timed]
    fn even(n: u32) {
        (n > 0).then(|| odd(n - 1));
    }
    #[timed]
    fn odd(n: u32) {
        (n > 0).then(|| even(n - 1));
    }
    alone::alone_with(variables, || {
        let (trace, profile) = record(Config::new(), || {
            let _all = scope(String::from("all"));
            (0..200).for_each(|_| even(199));
            std::thread::sleep(std::time::Duration::from_millis(20));
        });
        assert_eq!([trace.numbers("even").0, trace.numbers("odd").0], [20_000; 2]);
        assert!(trace.named("odd").iter().all(|odd| odd.parent.as_deref() == Some("even")));
        let (in_trace, in_profile) = (trace.numbers("all").1, numbers(&profile, &["all"]).1);
        assert!(in_trace.abs_diff(in_profile) < in_profile / 50, "{in_trace} {in_profile}");
    });
}

#[test]
fn calls_with_the_same_times_nest_as_they_were_made() {
    on_fake_clock(|clock| {
        let (trace, _) = record(Config::new(), || {
            let (_outer, _middle) = (scope("outer"), scope("middle"));
            work(clock, "inner", 5);
            mark("at the very end");
        });
        let parent = |name| trace.only(name).parent.as_deref();
        assert_eq!(["outer", "middle", "inner"].map(parent), [None, Some("outer"), Some("middle")]);
        assert_eq!(trace.only("at the very end").start, trace.only("outer").start + 5);
    });
}

#[test]
fn open_calls_are_unfinished_even_if_they_began_before_the_recording() {
    on_fake_clock(|clock| {
        let _main = scope("main");
        clock.advance(7);
        let mut open = Vec::new();
        let (trace, _) = record(Config::new(), || {
            open.push(scope("train"));
            let ended = scope("ended");
            work(clock, "ended inside", 3);
            drop(ended);
        });
        let (main, train) = (trace.only("main"), trace.only("train"));
        assert_eq!((main.duration, train.duration, train.start - main.start), (None, None, 7));
        assert_eq!(trace.only("ended").parent.as_deref(), Some("train"));
        assert_eq!(trace.slices.len(), 4);
    });
}

#[test]
fn a_thread_that_ran_before_the_recording_joins_with_its_next_call() {
    on_fake_clock(|clock| {
        let ((go, told), (done, is_done)) = (channel(), channel());
        let body = move || {
            for calls in told {
                (0..calls).for_each(|_| work(clock, "job", 100));
                done.send(()).unwrap();
            }
        };
        let thread = std::thread::Builder::new().name("pool-1".into()).spawn(body).unwrap();
        let run = |calls: u32| go.send(calls).map(|()| is_done.recv()).unwrap().unwrap();
        run(50);
        let (trace, _) = record(Config::new(), || run(3));
        assert_eq!((trace.numbers("job"), &*trace.named("job")[0].track), ((3, 300), "pool-1"));

        // A second recording has nothing of the first, or of the time between them.
        run(20);
        let (trace, _) = record(Config::new(), || run(2));
        assert_eq!((trace.numbers("job"), trace.slices.len()), ((2, 200), 2));
        drop(go);
        thread.join().unwrap();
    });
}

#[test]
fn threads_that_have_ended_keep_their_calls() {
    on_fake_clock(|clock| {
        let (trace, _) = record(Config::new(), || {
            let _spawn = scope("spawn");
            for _ in 0..40 {
                let context = timertree::context();
                let job = move || {
                    let _group = context.enter("helpers");
                    work(clock, "job", 9);
                };
                std::thread::spawn(job).join().unwrap();
            }
        });
        assert_eq!([trace.numbers("helpers"), trace.numbers("job")], [(40, 360); 2]);
        let tracks: std::collections::BTreeSet<_> = trace.slices.iter().map(|s| &s.track).collect();
        assert_eq!(tracks.len(), 41);
    });
}

#[test]
fn a_hot_loop_leaves_the_long_calls_and_what_it_drops_is_counted() {
    on_fake_clock(|clock| {
        let (trace, _) = record(small(), || {
            for _ in 0..5 {
                work(clock, "before", 20 * MICRO);
                let _loop = scope("loop");
                (0..20_000).for_each(|_| work(clock, "tiny", 50));
                clock.advance(200 * MILLI);
                empty_rings();
            }
        });
        assert_eq!([trace.numbers("before").0, trace.numbers("loop").0], [5, 5]);
        let kept = trace.numbers("tiny").0;
        assert!((100..20_000).contains(&kept), "{kept}");
        assert_eq!([trace.dropped("calls under 10 µs"), trace.dropped("")], [100_000 - kept; 2]);
    });
}

#[test]
fn after_ten_hours_the_hiccup_the_mark_and_the_last_stretch_are_there() {
    on_fake_clock(|clock| {
        const STEPS: u64 = 72_000;
        let (trace, _) = record(small(), || {
            mark("start");
            for step in 0..STEPS {
                let _step = scope("step");
                work(clock, "physics", if step == 20_503 { 3 * SECOND } else { 500 * MILLI });
                // Slower than the hiccup, and far more frequent.
                work(clock, "save", if step % 1000 == 999 { 9 * SECOND } else { MICRO });
                (step == 50_507).then(|| mark("loss is NaN"));
                (step % 30 == 0).then(empty_rings);
            }
        });
        let physics = trace.named("physics");
        let hiccup = physics.iter().find(|call| call.duration == Some(3 * SECOND)).unwrap();
        assert_eq!(hiccup.parent.as_deref(), Some("step"));
        assert_eq!(trace.only("physics took 3.00 s").category, "note");
        for moment in [hiccup.start, hiccup.start + 3 * SECOND, trace.only("loss is NaN").start] {
            let near = physics.iter().filter(|call| call.start.abs_diff(moment) < 2 * SECOND);
            assert!(near.count() >= 3);
        }
        let last = &physics[physics.len() - 100..];
        assert!(last[99].start - trace.only("start").start > 36_000 * SECOND);
        assert!(last[99].start - last[0].start < 60 * SECOND);
        let calls = trace.slices.iter().filter(|slice| slice.category == "call").count() as u64;
        assert!(calls < 10_000, "{calls}");
        assert_eq!(calls + trace.dropped("calls"), 3 * STEPS);
    });
}

#[test]
fn futures_have_tracks_of_their_own_and_one_that_hangs_is_unfinished() {
    on_fake_clock(|clock| {
        let future = |name: &'static str, mut polls: u32| {
            let poll = move |_: &mut Context<'_>| {
                clock.advance(10);
                polls -= 1;
                if polls == 0 { Poll::Ready(()) } else { Poll::Pending }
            };
            Box::pin(std::future::poll_fn(poll).timed(name))
        };
        let cx = &mut Context::from_waker(Waker::noop());
        let mut hung = future("hung", 9);
        let (trace, profile) = record(Config::new(), || {
            let mut requests = [1, 2, 3].map(|polls| future("request", polls));
            for round in 0..3 {
                requests[round..].iter_mut().for_each(|each| _ = each.as_mut().poll(cx));
            }
            let mut cancelled = future("cancelled", 9);
            _ = (hung.as_mut().poll(cx), cancelled.as_mut().poll(cx));
            clock.advance(5);
        });
        assert_eq!(trace.numbers("request (poll)"), (6, numbers(&profile, &["request"]).1));
        let elapsed = profile.find(&["request"]).unwrap().elapsed().unwrap().as_nanos();
        assert_eq!(trace.numbers("request"), (3, elapsed));
        assert!(trace.named("request").iter().all(|s| s.track == "request" && s.parent.is_none()));
        assert_eq!(["hung", "cancelled"].map(|name| trace.only(name).duration), [None, Some(15)]);
    });
}

#[test]
fn gauges_are_counters_without_their_infinite_values() {
    on_fake_clock(|clock| {
        let values = [0.5, -3.0, 1e300];
        let (trace, _) = record(Config::new(), || {
            for value in values {
                set_gauge("loss", f64::INFINITY);
                set_gauge("loss", value);
                clock.advance(10);
            }
        });
        let start = trace.values[0].1;
        let expected = (0..).zip(values).map(|(n, value)| ("loss".into(), start + 10 * n, value));
        assert_eq!(trace.values, Vec::from_iter(expected));
    });
}

#[test]
fn an_arrow_leads_from_the_oldest_unmatched_send_to_the_end_of_its_wait() {
    on_fake_clock(|clock| {
        let (trace, _) = record(Config::new(), || {
            let producer = move || {
                for (name, key) in [("first", 1), ("other key", 2), ("second", 1), ("unread", 1)] {
                    let _send = scope(name);
                    clock.advance(1);
                    sent("batch", key);
                    clock.advance(1);
                }
            };
            std::thread::spawn(producer).join().unwrap();
            for key in [1, 1, 3] {
                let _wait = wait_for("batch", key);
                clock.advance(10);
                drop(_wait);
                clock.advance(1);
            }
            let waiting = pin!(async { clock.advance(4) }.timed_wait_for("batch", 2));
            assert!(waiting.poll(&mut Context::from_waker(Waker::noop())).is_ready());
        });
        let ends = trace.flows.iter().map(|(from, to)| [from, to].map(|end| end.parent.as_deref()));
        let expected = [["first", "batch"], ["second", "batch"], ["other key", "batch (poll)"]];
        assert_eq!(Vec::from_iter(ends), expected.map(|ends| ends.map(Some)));
    });
}

#[test]
fn once_messages_are_missing_only_a_wait_that_blocked_gets_an_arrow() {
    on_fake_clock(|clock| {
        let (trace, _) = record(small(), || {
            // A backlog of which the ring holds only the end.
            (0..2000).for_each(|_| sent("job", 0));
            empty_rings();
            clock.advance(SECOND);
            (0..2000).for_each(|_| drop(wait_for("job", 0)));
            clock.advance(1);
            let _wait = wait_for("job", 0);
            clock.advance(MILLI);
            std::thread::spawn(|| sent("job", 0)).join().unwrap();
            clock.advance(7);
        });
        let [(from, to)] = &trace.flows[..] else { panic!("{:?}", trace.flows) };
        assert_eq!(to.start - from.start, 7);
    });
}

#[test]
fn reset_discards_the_timeline_and_calls_nothing_dropped() {
    on_fake_clock(|clock| {
        let (trace, _) = record(Config::new(), || {
            work(clock, "warm-up", 10);
            timertree::reset();
            work(clock, "step", 10);
        });
        assert_eq!(Vec::from_iter(trace.slices.iter().map(|slice| &slice.name)), ["step"]);
    });
}

#[test]
fn a_counter_that_steps_back_leaves_the_later_calls_in_order() {
    on_fake_clock(|clock| {
        let (trace, _) = record(Config::new(), || {
            work(clock, "before", SECOND);
            empty_rings();
            work(clock, "other", SECOND);
            empty_rings();
            clock.advance(10 * MILLI);
            clock.step(-(SECOND as i64));
            empty_rings();
            work(clock, "after", SECOND);
        });
        assert_eq!([trace.numbers("before"), trace.numbers("after")], [(1, SECOND.into()); 2]);
        assert!(trace.only("after").start >= trace.only("other").start + SECOND);
    });
}

#[test]
fn a_long_name_of_a_mark_is_cut_and_control_characters_are_shown_as_text() {
    on_fake_clock(|_: FakeClock| {
        let (trace, _) = record(Config::new(), || {
            mark(format!("a{}", "é".repeat(100)));
            drop(scope("two\nlines"));
        });
        assert_eq!(trace.only(&format!("a{}", "é".repeat(55))).category, "mark");
        assert!(trace.slices.iter().all(|slice| !slice.name.contains('\n')));
    });
}

#[test]
fn a_profile_without_a_timeline_says_how_to_get_one() {
    let folder = tempfile::tempdir().unwrap();
    let error = Profile::default().save(folder.path().join("a.pftrace")).unwrap_err().to_string();
    assert!(
        error.contains("a.pftrace") && error.contains("starts with a .pftrace output"),
        "{error}"
    );
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn a_snapshot_saves_the_timeline_so_far_and_takes_nothing_from_the_last_one() {
    on_fake_clock(|clock| {
        let folder = tempfile::tempdir().unwrap();
        let (trace, _) = record(Config::new(), || {
            work(clock, "step", 10);
            timertree::snapshot().save(folder.path().join("now.pftrace")).unwrap();
            work(clock, "step", 10);
        });
        let so_far = Trace::load(folder.path().join("now.pftrace"));
        assert_eq!([so_far.numbers("step"), trace.numbers("step")], [(1, 10), (2, 20)]);
    });
}

#[test]
fn hundreds_of_threads_at_once_each_keep_every_call() {
    const THREADS: usize = 200;
    alone::alone(|| {
        let barrier = std::sync::Barrier::new(THREADS);
        let job = || {
            (0..400).for_each(|_| drop(scope("job")));
            barrier.wait();
        };
        let all =
            || std::thread::scope(|threads| (0..THREADS).for_each(|_| _ = threads.spawn(job)));
        let (trace, _) = record(Config::new(), all);
        assert_eq!((trace.numbers("job").0, trace.dropped("")), (400 * THREADS as u64, 0));
    });
}

#[test]
#[ignore = "needs Perfetto's engine, from ../shared/trace-query"]
fn perfetto_reads_every_sort_of_event_as_these_tests_do() {
    on_fake_clock(|clock| {
        let _main = scope("app::main");
        let cx = &mut Context::from_waker(Waker::noop());
        let mut hung = pin!(std::future::pending::<()>().timed("hung"));
        let (trace, profile) = record_and(Trace::load_with_perfetto, small(), || {
            _ = hung.as_mut().poll(cx);
            for step in 0..20 {
                let _step = scope("step");
                let waiting = wait_for("batch", 0);
                let producer = move || {
                    work(clock, "produce", MILLI);
                    sent("batch", 0);
                };
                std::thread::spawn(producer).join().unwrap();
                clock.advance(20 * MICRO);
                drop(waiting);
                _ = pin!(async { clock.advance(50 * MICRO) }.timed("request")).poll(cx);
                set_gauge("loss", 1.0 / f64::from(step + 1));
            }
            mark("naïve\tname");
            work(clock, "takes no time", 0);
            (0..10_000).for_each(|_| work(clock, "tiny", 50));
        });
        assert_eq!(trace.numbers("step"), numbers(&profile, &["app::main", "step"]));
        assert_eq!(trace.numbers("batch"), numbers(&profile, &["app::main", "step", "batch"]));
        assert_eq!([trace.flows.len(), trace.values.len(), trace.named("request").len()], [20; 3]);
        assert_eq!(["main", "hung"].map(|name| trace.only(name).duration), [None; 2]);
        assert!(trace.dropped("calls under 10 µs") > 0);
    });
}
