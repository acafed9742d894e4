//! Totals, counts and percentiles of plain scopes.

use std::sync::{Mutex, RwLock, mpsc};
use std::time::{Duration, Instant};

use timertree::{TimedLock, capture, scope, snapshot, timed, wait};

use crate::tree::counts;
use crate::{numbers, on_fake_clock, work};

#[test]
fn a_path_has_exact_total_self_time_and_extremes() {
    on_fake_clock(|clock| {
        for nanos in [300, 100_001, 7] {
            let _step = scope("step");
            clock.advance(10);
            work(clock, "encode", nanos);
        }
        work(clock, "encode", 5);
        let profile = snapshot();
        assert_eq!(counts(&profile), ["encode 1", "step 3", "step/encode 3"]);
        assert_eq!(numbers(&profile, &[]), (1, 100_343));
        assert_eq!(numbers(&profile, &["step"]), (3, 100_338));
        assert_eq!(profile.find(&["step"]).unwrap().self_time().as_nanos(), 30);
        let encode = profile.find(&["step", "encode"]).unwrap();
        assert_eq!(encode.quantile(0.0), Some(Duration::from_nanos(7)));
        assert_eq!(encode.quantile(1.0), Some(Duration::from_nanos(100_001)));
    });
}

#[test]
fn early_return_question_mark_and_panic_close_the_scope() {
    #[timed(name = "leave")]
    fn leave(how: u8) -> Result<u8, std::num::ParseIntError> {
        match how {
            0 => return Ok(0),
            1 => drop("x".parse::<u8>()?),
            _ => std::panic::resume_unwind(Box::new(())),
        }
        Ok(1)
    }
    let ((), profile) = capture(|| {
        assert!(leave(0).is_ok() && leave(1).is_err());
        assert!(std::panic::catch_unwind(|| leave(2)).is_err());
        drop(scope("after"));
    });
    assert_eq!(counts(&profile), ["after 1", "leave 3"]);
}

#[test]
fn a_name_is_its_text_wherever_that_is_stored() {
    const LONGER: &str = "step two";
    let ((), profile) = capture(|| {
        drop(scope("step"));
        drop(scope(String::from("step")));
        drop(scope(&LONGER[..4]));
        drop(scope(LONGER));
        let _outer = scope("step");
        let _recursion = scope(String::from("step"));
    });
    assert_eq!(counts(&profile), ["step 5", "step two 1"]);
}

#[test]
fn many_siblings_keep_their_own_counts() {
    let names: Vec<&str> = (0..3000).map(|i| &*format!("{i}").leak()).collect();
    let ((), profile) = capture(|| {
        for (i, name) in names.iter().enumerate() {
            (0..=i % 5).for_each(|_| drop(scope(*name)));
        }
    });
    assert_eq!(profile.root().children().count(), 3000);
    for node in profile.root().children() {
        assert_eq!(node.count(), node.name().parse::<u64>().unwrap() % 5 + 1);
    }
}

#[test]
fn an_open_scope_shows_its_time_so_far_and_counts_when_it_closes() {
    on_fake_clock(|clock| {
        let hung = scope("hung");
        clock.advance(40);
        let profile = std::thread::spawn(snapshot).join().unwrap();
        assert_eq!(numbers(&profile, &["hung"]), (0, 40));
        assert!(profile.find(&["hung"]).unwrap().is_running());
        clock.advance(2);
        drop(hung);
        assert_eq!(numbers(&snapshot(), &["hung"]), (1, 42));
        assert!(!snapshot().find(&["hung"]).unwrap().is_running());
    });
}

#[test]
fn percentiles_are_within_five_percent_across_threads() {
    on_fake_clock(|clock| {
        let mut rng = fastrand::Rng::with_seed(7);
        let mut exact: Vec<u64> = (0..6000).map(|_| (rng.f64() * 18.0).exp() as u64).collect();
        for part in exact.chunks(1500) {
            let run = || part.iter().for_each(|&nanos| work(clock, "job", nanos));
            std::thread::scope(|threads| drop(threads.spawn(run)));
        }
        exact.sort_unstable();
        let profile = snapshot();
        let job = profile.find(&["threads", "job"]).unwrap();
        for percent in 1..100 {
            let want = exact[percent * 60 - 1] as f64;
            let got = job.quantile(percent as f64 / 100.0 - 1e-9).unwrap().as_nanos() as f64;
            assert!((got - want).abs() <= want * 0.05, "p{percent} is {got}, not {want}");
        }
    });
}

#[test]
fn the_real_clock_gives_at_least_the_time_that_passed() {
    let ((), profile) = capture(|| {
        let _spin = scope("spin");
        let start = Instant::now();
        while start.elapsed() < Duration::from_millis(20) {}
    });
    let spin = profile.find(&["spin"]).unwrap().total();
    assert!(spin >= Duration::from_micros(19_800) && spin <= profile.root().total() * 101 / 100);
}

#[test]
fn a_lock_records_its_wait_and_not_the_time_it_is_held() {
    on_fake_clock(|clock| {
        let device = Mutex::new(());
        let (locked, is_locked) = mpsc::channel();
        std::thread::scope(|threads| {
            threads.spawn(|| {
                let _held = device.lock().unwrap();
                locked.send(()).unwrap();
                while snapshot().find(&["device"]).is_none() {}
                clock.advance(500);
            });
            is_locked.recv().unwrap();
            let _held = device.lock_timed("device").unwrap();
            clock.advance(9000);
        });
        let profile = snapshot();
        assert_eq!(numbers(&profile, &["device"]), (1, 500));
        assert_eq!(profile.find(&["device"]).unwrap().quantile(0.99).unwrap().as_nanos(), 500);
    });
}

#[test]
fn every_way_to_wait_is_marked() {
    #[timed(name = "attribute", wait)]
    fn receive() {}
    let ((), profile) = capture(|| {
        receive();
        drop(wait("call"));
        drop(RwLock::new(()).read_timed("read"));
        drop(RwLock::new(()).write_timed("write"));
        drop(scope("work"));
    });
    let waits: Vec<_> =
        profile.root().children().filter(|n| n.is_wait()).map(|n| n.name()).collect();
    assert_eq!(waits, ["attribute", "call", "read", "write"]);
}

#[cfg(feature = "parking_lot_0_12")]
#[test]
fn parking_lot_locks_are_timed() {
    let (mutex, shared) = (parking_lot::Mutex::new(1), parking_lot::RwLock::new(2));
    let (sum, profile) = capture(|| {
        *shared.write_timed("write") += 1;
        *mutex.lock_timed("lock") + *shared.read_timed("read")
    });
    assert_eq!(sum, 4);
    assert_eq!(counts(&profile), ["lock 1", "read 1", "write 1"]);
}
