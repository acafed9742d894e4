//! CPU time: exact on a fake scheduler, and against the thread's own CPU clock on the real one.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use timertree::__private::FakeClock;
use timertree::{Profile, TimedFuture, capture, scope, snapshot, take, wait};

use super::{alone, json, on_fake_clock, work};

const MS: u64 = 1_000_000;
const US: u64 = 1_000;

fn on_fake_scheduler(test: impl FnOnce(FakeClock)) {
    alone::alone_with(&[], || {
        let clock = FakeClock::install().with_cpu_time();
        timertree::__private::claim_root();
        test(clock);
    });
}

#[track_caller]
fn cpu(profile: &Profile, path: &[&str]) -> Option<u64> {
    let node = profile.find(path).unwrap_or_else(|| panic!("no {path:?} in\n{profile}"));
    node.cpu_time().map(|time| time.as_nanos() as u64)
}

/// A time of a node in the JSON file, in nanoseconds.
fn find_stored(profile: &Profile, path: &[&str], key: &str) -> Option<u64> {
    let file = json(profile);
    let node = path.iter().fold(&file, |node, name| &node["children"][name]);
    Some((node[key].as_f64()? * 1e9).round() as u64)
}

/// Like [`find_stored`], but 0 if the time is absent.
fn stored(profile: &Profile, path: &[&str], key: &str) -> u64 {
    find_stored(profile, path, key).unwrap_or(0)
}

#[track_caller]
fn assert_close(measured: Option<u64>, truth: u64) {
    assert!(measured.unwrap().abs_diff(truth) <= truth / 20, "{measured:?} is not near {truth}");
}

#[timertree::timed(name = "compute")]
fn compute(clock: FakeClock, nanos: u64) {
    clock.advance(nanos);
}

#[test]
fn sleeping_computing_and_waiting_for_a_core_are_told_apart() {
    on_fake_scheduler(|clock| {
        for _ in 0..100 {
            let _step = scope("step");
            // The caller's sleep comes just before a call that only computes.
            clock.sleep(3 * MS);
            compute(clock, 2 * MS);
            clock.advance(MS);
            let _load = scope("load");
            clock.advance(MS);
            clock.sleep(4 * MS);
            clock.starve(2 * MS);
        }
        let profile = snapshot();
        let paths: [&[&str]; 4] = [&[], &["step"], &["step", "compute"], &["step", "load"]];
        assert_eq!(paths.map(|path| cpu(&profile, path).unwrap() / MS), [400, 400, 200, 100]);
        assert_eq!(paths.map(|path| stored(&profile, path, "ready") / MS), [200, 200, 0, 200]);
        assert_eq!(paths.map(|path| stored(&profile, path, "cpu_uncertain")), [0; 4]);
        assert_eq!(stored(&profile, &["step", "load"], "cpu"), 100 * MS);
    });
}

#[test]
fn a_short_scope_has_no_cpu_time_even_if_it_once_lost_its_core() {
    on_fake_scheduler(|clock| {
        let outer = scope("outer");
        for call in 0..10_000 {
            let _short = scope("short");
            clock.advance(US);
            clock.starve(if call == 5000 { 4 * MS } else { 0 });
        }
        drop(outer);
        let profile = snapshot();
        assert_eq!(cpu(&profile, &["outer", "short"]), None);
        assert_eq!(profile.find(&["outer", "short"]).unwrap().count(), 10_000);
        assert_eq!(cpu(&profile, &["outer"]), Some(10 * MS));
        assert_eq!(stored(&profile, &["outer"], "ready"), 4 * MS);
    });
}

#[test]
fn a_short_scope_whose_rare_long_calls_sleep_has_its_cpu_time() {
    on_fake_scheduler(|clock| {
        for call in 1..=10_000 {
            let _write = scope("write");
            clock.advance(US);
            if call % 1000 == 0 {
                clock.sleep(20 * MS);
            }
        }
        assert_close(cpu(&snapshot(), &["write"]), 10 * MS);
    });
}

#[test]
fn calls_too_frequent_for_a_reading_each_are_estimated_and_marked() {
    on_fake_scheduler(|clock| {
        clock.set_read_cost(200);
        let (mut rng, mut truth) = (fastrand::Rng::with_seed(1), [0; 2]);
        for _ in 0..20_000 {
            let (first, second) = (rng.u64(50 * US..90 * US), rng.u64(15 * US..25 * US));
            compute(clock, first);
            let _send = scope("send");
            clock.advance(second);
            clock.sleep(rng.u64(40 * US..80 * US));
            clock.starve(if rng.u8(..50) == 0 { 3 * MS } else { 0 });
            truth = [truth[0] + first, truth[1] + second];
        }
        let profile = snapshot();
        assert_close(cpu(&profile, &["compute"]), truth[0]);
        assert_close(cpu(&profile, &["send"]), truth[1]);
        assert!(profile.to_string().contains("~ marks a CPU time"), "{profile}");
        assert_eq!(stored(&profile, &[], "cpu_uncertain"), 0);
    });
}

#[test]
fn an_estimate_is_left_out_until_the_run_is_long_enough_for_it() {
    on_fake_scheduler(|clock| {
        clock.set_read_cost(200);
        let names: Vec<&str> = (0..100).map(|index| &*format!("scope {index}").leak()).collect();
        let (mut rng, mut truth) = (fastrand::Rng::with_seed(1), [0; 100]);
        // Every fourth scope mostly sleeps. Returns how many scopes have a CPU time.
        let mut run = |rounds: usize| {
            for index in (0..100).cycle().take(100 * rounds) {
                let (_scope, length) = (scope(names[index]), rng.u64(50 * US..90 * US));
                let work = if index % 4 == 0 { length * rng.u64(28..38) / 100 } else { length };
                clock.advance(work);
                if work < length {
                    clock.sleep(length - work);
                }
                truth[index] += work;
            }
            let profile = snapshot();
            let known =
                names.iter().zip(truth).filter(|(name, _)| cpu(&profile, &[name]).is_some());
            let known = known.map(|(name, truth)| assert_close(cpu(&profile, &[name]), truth));
            (known.count(), profile)
        };
        let (known, early) = run(10);
        assert!(known < 90, "{early}");
        assert!(early.to_string().contains("A CPU time is left out"), "{early}");
        assert!(cpu(&early, &[]).is_some(), "the sum is exact all the same");

        // A file keeps the estimate apart, since sums need it.
        let name = names.iter().find(|name| cpu(&early, &[name]).is_none()).unwrap();
        assert_eq!(stored(&early, &[name], "cpu"), 0);
        assert!(stored(&early, &[name], "partial_cpu") > 0);
        let folder = tempfile::tempdir().unwrap();
        early.save(folder.path().join("early.json")).unwrap();
        let loaded = Profile::load(folder.path().join("early.json")).unwrap();
        assert_eq!(json(&loaded), json(&early));

        let (known, late) = run(2000);
        assert_eq!(known, 100, "{late}");
        assert!(!late.to_string().contains("left out"), "{late}");
    });
}

#[test]
fn a_reading_after_a_take_brings_back_no_scope_from_before_it() {
    on_fake_scheduler(|clock| {
        clock.set_read_cost(2000);
        for round in 0..20 {
            let names = [format!("first {round}"), format!("second {round}")];
            for name in names.iter().cycle().take(200) {
                let _scope = scope(name.clone());
                clock.advance(30 * US);
                clock.sleep(30 * US);
            }
            let profile = take();
            assert!(profile.root().children().map(|node| node.name()).eq(&names), "{profile}");
        }
    });
}

#[test]
fn a_long_sleep_and_a_long_computation_that_share_a_reading_are_told_apart() {
    on_fake_scheduler(|clock| {
        clock.set_read_cost(1000);
        for open in [scope, wait] {
            timertree::reset();
            for step in 0..5000 {
                let receive = open("receive");
                clock.advance(10 * US);
                clock.sleep((200 + step * 37 % 130) * US);
                drop(receive);
                work(clock, "decode", 90 * US);
                compute(clock, 290 * US);
                work(clock, "encode", 100 * US);
            }
            assert_close(cpu(&snapshot(), &["compute"]), 5000 * 290 * US);
        }
    });
}

#[test]
fn preemption_in_a_loop_of_waits_is_charged_to_the_scope_that_lost_its_core() {
    on_fake_scheduler(|clock| {
        clock.set_read_cost(1000);
        let (mut rng, mut truth) = (fastrand::Rng::with_seed(1), [[0; 2]; 3]);
        let scopes = [("decode", 70, 10), ("step", 300, 5), ("encode", 50, 30)];
        for _ in 0..6000 {
            let receive = wait("receive");
            clock.advance(10 * US);
            clock.sleep(rng.u64(..700 * US) * rng.u64(..2));
            drop(receive);
            for ((name, micros, one_in), [cpu, ready]) in scopes.into_iter().zip(&mut truth) {
                let (_scope, work) = (scope(name), rng.u64(micros * US..micros * 1300));
                let lost = if rng.u8(..one_in) == 0 { rng.u64(100 * US..600 * US) } else { 0 };
                clock.advance(work);
                clock.starve(lost);
                (*cpu, *ready) = (*cpu + work, *ready + lost);
            }
        }
        let profile = snapshot();
        for ((name, ..), [true_cpu, true_ready]) in scopes.into_iter().zip(truth) {
            assert_close(cpu(&profile, &[name]), true_cpu);
            let not_blocked = cpu(&profile, &[name]).unwrap() + stored(&profile, &[name], "ready");
            assert_close(Some(not_blocked), true_cpu + true_ready);
        }
    });
}

#[test]
fn a_rare_long_sleep_on_a_busy_machine_is_not_taken_for_preemption() {
    on_fake_scheduler(|clock| {
        clock.set_read_cost(1000);
        for step in 0..2000 {
            // These waits find their message there, and never sleep.
            let receive = wait("receive");
            clock.advance(30 * US);
            drop(receive);
            let _save = scope("save");
            clock.advance(100 * US);
            if step == 1500 {
                clock.starve(MS);
                clock.sleep(2000 * MS);
            }
        }
        assert!(stored(&snapshot(), &["save"], "ready") <= MS);
    });
}

#[test]
fn open_scopes_have_their_cpu_time_and_takes_add_up() {
    on_fake_scheduler(|clock| {
        let _train = scope("train");
        clock.advance(5 * MS);
        let idle = wait("idle");
        clock.sleep(7 * MS);
        let both =
            |profile: Profile| [&["train"][..], &["train", "idle"]].map(|p| cpu(&profile, p));
        assert_eq!(both(take()), [Some(5 * MS), Some(0)]);
        clock.sleep(7 * MS);
        clock.advance(MS);
        drop(idle);
        clock.advance(2 * MS);
        assert_eq!(both(take()), [Some(3 * MS), Some(MS)]);
        assert_eq!(both(snapshot()), [Some(8 * MS), Some(MS)]);
        clock.sleep(9 * MS);
        timertree::reset();
        clock.advance(4 * MS);
        assert_eq!(cpu(&snapshot(), &["train"]), Some(4 * MS));
    });
}

#[test]
fn a_future_has_the_cpu_time_of_its_polls() {
    on_fake_scheduler(|clock| {
        let mut polls = 0;
        let blocking = std::future::poll_fn(|_| {
            clock.advance(MS);
            clock.sleep(2 * MS);
            polls += 1;
            if polls == 3 { Poll::Ready(()) } else { Poll::Pending }
        });
        let mut future = pin!(blocking.timed("fetch"));
        while future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
            clock.sleep(10 * MS);
        }
        assert_eq!(cpu(&snapshot(), &["fetch"]), Some(3 * MS));
    });
}

#[test]
fn threads_captures_and_merged_workers_have_their_cpu_time() {
    on_fake_scheduler(|clock| {
        let job = move || {
            let _job = scope("job");
            clock.advance(2 * MS);
            clock.starve(3 * MS);
        };
        std::thread::Builder::new().name("pool".into()).spawn(job).unwrap().join().unwrap();
        let profile = snapshot();
        assert_eq!([cpu(&profile, &["pool"]), cpu(&profile, &["pool", "job"])], [Some(2 * MS); 2]);
        let roster = json(&profile)["roster"].clone();
        let thread = roster.as_object().unwrap().values().next().unwrap();
        assert_eq!([&thread["cpu"], &thread["ready"]], [0.002, 0.003]);

        let ((), captured) = capture(job);
        assert_eq!([cpu(&captured, &[]), cpu(&captured, &["job"])], [Some(2 * MS); 2]);
        let ranks = Profile::parallel("ranks", [&captured, &captured]);
        assert_eq!(cpu(&ranks, &["ranks", "job"]), Some(4 * MS));
        assert_eq!(json(&ranks)["roster"]["ranks#1"]["ready"], 0.003);
        assert_eq!(Profile::from_bytes(&ranks.to_bytes()).unwrap(), ranks);

        // A worker that measures no CPU time makes the sum unknown.
        let older = timertree_profile::data::testing::tree(5 * MS, &[("job", 5 * MS, 1)]);
        let mixed = Profile::parallel("ranks", [&captured, &older]);
        assert_eq!(cpu(&mixed, &["ranks", "job"]), None);
        assert_eq!(stored(&mixed, &["ranks", "job"], "cpu"), 0);
    });
}

#[test]
fn the_plain_fake_clock_has_no_cpu_time() {
    on_fake_clock(|clock| {
        work(clock, "long", 10 * MS);
        assert_eq!([cpu(&snapshot(), &[]), cpu(&snapshot(), &["long"])], [None; 2]);
    });
}

#[cfg(target_os = "linux")]
mod real {
    use std::time::Duration;

    use super::*;

    fn thread_cpu() -> u64 {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the call only writes to `time`.
        unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
        time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
    }

    /// The little CPU time of a scope that sleeps, which on a busy machine may be too uncertain to show.
    fn estimate(profile: &Profile, path: &[&str]) -> u64 {
        ["cpu", "partial_cpu"].iter().find_map(|key| find_stored(profile, path, key)).unwrap()
    }

    /// Computes for at least that long, and returns for how long.
    fn spin(nanos: u64) -> u64 {
        let start = thread_cpu();
        loop {
            let spent = thread_cpu() - start;
            if spent >= nanos {
                return spent;
            }
        }
    }

    #[test]
    fn cpu_time_agrees_with_the_threads_own_clock() {
        alone::alone(|| {
            let mut truth = 0;
            for _ in 0..40 {
                let _step = scope("step");
                std::thread::sleep(Duration::from_millis(1));
                truth += (scope("spin"), spin(2 * MS)).1;
                let _nap = scope("nap");
                std::thread::sleep(Duration::from_millis(3));
            }
            let profile = snapshot();
            assert_close(cpu(&profile, &["step", "spin"]), truth);
            assert!(estimate(&profile, &["step", "nap"]) < 30 * MS, "{profile}");
            assert!(cpu(&profile, &[]).unwrap() >= truth * 19 / 20, "{profile}");
        });
    }

    #[test]
    fn the_end_of_a_long_call_keeps_errno() {
        alone::alone(|| {
            let allow_files = |files| {
                let limit = libc::rlimit { rlim_cur: files, rlim_max: 64 };
                // SAFETY: the call only reads `limit`.
                assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
            };
            allow_files(0);
            let nap = scope("nap");
            std::thread::sleep(Duration::from_millis(2));
            // SAFETY: no file has this descriptor.
            unsafe { libc::close(-1) };
            drop(nap);
            assert_eq!(std::io::Error::last_os_error().raw_os_error(), Some(libc::EBADF));
            let profile = snapshot();
            allow_files(64);
            let total = profile.find(&["nap"]).unwrap().total().as_nanos() as u64;
            assert!(estimate(&profile, &["nap"]) <= total, "{profile}");
        });
    }

    #[test]
    fn a_variable_switches_cpu_time_off() {
        alone::alone_with(&[("TIMERTREE_CPU", "off")], || {
            let ((), profile) = capture(|| drop((scope("spin"), spin(MS))));
            assert_eq!(cpu(&profile, &["spin"]), None);
        });
    }
}
