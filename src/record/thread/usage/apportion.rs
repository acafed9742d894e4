//! Divides a time that was read once among the stretches in which it may have passed.

/// One stretch's claim. Times are nanoseconds.
#[derive(Clone, Copy, Default)]
pub struct Claim {
    /// The most that the stretch can get.
    pub limit: u64,
    /// What stretches of its node usually get.
    pub expected: u64,
    /// The stretch is far longer than the others, most likely because of the time in question.
    pub is_lengthy: bool,
    /// Its node is a wait, or its long stretches have mostly been off the CPU.
    pub is_likely: bool,
    pub given: u64,
}

/// Gives out `time` among `claims`, which are in the order of their stretches. Returns what is left.
///
/// Each claim first gets what is expected of it. The rest goes to the likely ones, and then to the other
/// lengthy ones, the latest first, since that one caused the reading. Then come those that usually get
/// some, and last all others.
pub fn apportion(mut time: u64, claims: &mut [Claim]) -> u64 {
    time = give_in_proportion(time, claims, |claim| claim.expected);
    time = give_in_proportion(time, claims, |claim| claim.limit * u64::from(claim.is_likely));
    for claim in claims.iter_mut().rev().filter(|claim| claim.is_lengthy) {
        let part = time.min(claim.limit - claim.given);
        (claim.given, time) = (claim.given + part, time - part);
    }
    time = give_in_proportion(time, claims, |claim| claim.expected);
    give_in_proportion(time, claims, |claim| claim.limit)
}

/// Gives each claim the same share of what it `wants` and has room for. Returns what is left.
fn give_in_proportion(mut time: u64, claims: &mut [Claim], wants: fn(&Claim) -> u64) -> u64 {
    let wants = |claim: &Claim| wants(claim).min(claim.limit - claim.given);
    let mut wanted = claims.iter().map(wants).fold(0, u64::saturating_add);
    for claim in claims {
        let own = wants(claim);
        let part = if time >= wanted { own } else { scaled(own, time, wanted) }.min(time);
        (claim.given, time, wanted) = (claim.given + part, time - part, wanted.saturating_sub(own));
    }
    time
}

/// `value` times `part` over `whole`, or 0 if `whole` is 0.
pub fn scaled(value: u64, part: u64, whole: u64) -> u64 {
    let scaled = (u128::from(value) * u128::from(part)).checked_div(whole.into());
    scaled.unwrap_or(0).try_into().unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_lost_and_no_claim_gets_more_than_its_limit() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let claim = |_| Claim {
                limit: rng.u64(..1000),
                expected: rng.u64(..1200) * rng.u64(..2),
                is_lengthy: rng.u8(..4) == 0,
                is_likely: rng.u8(..8) == 0,
                given: 0,
            };
            let mut claims: Vec<Claim> = (0..5).map(claim).collect();
            let (time, room) = (rng.u64(..4000), claims.iter().map(|claim| claim.limit).sum());
            let left = apportion(time, &mut claims);
            assert_eq!(left, time.saturating_sub(room));
            assert_eq!(claims.iter().map(|claim| claim.given).sum::<u64>(), time - left);
            assert!(claims.iter().all(|claim| claim.given <= claim.limit));
        }
    }
}
