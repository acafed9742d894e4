//! What only made-up data can show. The tests of `timertree` read whole traces back.

use super::*;
use crate::data::timeline::Anchor;
use crate::data::timeline::tests::random;

#[test]
fn a_damaged_report_gives_a_trace_or_is_refused() {
    let (mut rng, mut written) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..3000 {
        let mut bytes = random(&mut rng).to_bytes();
        let at = rng.usize(..bytes.len());
        match rng.bool() {
            true => bytes[at] = rng.u8(..),
            false => drop(bytes.splice(at..at, [0xff; 9])),
        }
        if let Some(profile) = Profile::from_bytes(&bytes).filter(|read| read.timeline.is_some()) {
            write(&profile, &mut Vec::new()).unwrap();
            written += 1;
        }
    }
    assert!(written > 500, "{written}");
}

#[test]
fn times_follow_a_clock_whose_rate_changes_and_keep_their_order() {
    let anchors = [(1000, 100), (4000, 1100), (5000, 900), (6000, 2100)];
    let clock = ClockMap::new(anchors.map(|(ticks, nanos)| Anchor { ticks, nanos }).into());
    assert_eq!([0, 1300, 4000, 5000, 9000].map(|t| clock.nanos(t)), [100, 200, 1100, 1600, 2100]);
}

#[test]
fn a_number_that_the_system_used_again_is_replaced() {
    let mut ids = SystemIds::default();
    let made_up = |n| FIRST_MADE_UP_ID + n;
    assert_eq!([7, 7, 0, 8].map(|id| ids.take(id)), [7, made_up(1), made_up(2), 8]);
}
