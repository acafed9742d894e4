//! Divides a time that was read once among the stretches in which it may have passed.

/// The claim of some stretches. Times are nanoseconds.
#[derive(Clone, Copy, Default)]
pub struct Claim {
    /// The most that they can get.
    pub limit: u64,
    /// What they are expected to get, and after [`apportion`] what they got.
    pub given: u64,
    /// The variance of that expectation. It is above 0.
    pub weight: f64,
}

/// Gives out `time` among `claims`, as far as they have room.
///
/// By how much the expectations miss the time is shared by weight, so those that are sure hardly change.
pub fn apportion(time: u64, claims: &mut [Claim]) {
    claims.iter_mut().for_each(|claim| claim.given = claim.given.min(claim.limit));
    let expected = claims.iter().map(|claim| claim.given).fold(0, u64::saturating_add);
    let (is_more, mut left) = (time > expected, time.abs_diff(expected));
    let room = |claim: &Claim| if is_more { claim.limit - claim.given } else { claim.given };
    // Each round gives out all that is left, or fills a claim.
    for _ in 0..=claims.len() {
        let has_room = claims.iter().filter(|claim| room(claim) > 0);
        let weight: f64 = has_room.map(|claim| claim.weight).sum();
        if left == 0 || weight == 0.0 {
            return;
        }
        let per_weight = left as f64 / weight;
        for claim in &mut *claims {
            let part = ((claim.weight * per_weight) as u64).saturating_add(1);
            let part = part.min(room(claim)).min(left);
            claim.given = if is_more { claim.given + part } else { claim.given - part };
            left -= part;
        }
    }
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
                given: rng.u64(..1200) * rng.u64(..2),
                weight: 10f64.powi(rng.i32(0..16)),
            };
            let mut claims: Vec<Claim> = (0..5).map(claim).collect();
            let (time, room) = (rng.u64(..4000), claims.iter().map(|claim| claim.limit).sum());
            apportion(time, &mut claims);
            assert_eq!(claims.iter().map(|claim| claim.given).sum::<u64>(), time.min(room));
            assert!(claims.iter().all(|claim| claim.given <= claim.limit));
        }
    }
}
