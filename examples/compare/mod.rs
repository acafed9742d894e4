//! Runs two variants of one job in turn, checks that their results agree, and prints the diff.

use std::error::Error;
use std::path::PathBuf;

use timertree::{Diff, Profile, capture};

pub type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const USAGE: &str = "options: --runs N (a side, 9 by default), --out DIR (keeps each run's JSON)";

/// Compares `job(before)` with `job(after)`, for each call of the scope `per` if one is given. Each
/// variant comes with a name for its files.
pub fn main<V: Copy, T: PartialEq>(
    variants: [(&str, V); 2],
    per: Option<&str>,
    job: impl Fn(V) -> Outcome<T>,
) -> Outcome {
    let (mut runs, mut out) = (9, None);
    let mut args = std::env::args().skip(1);
    while let Some(flag) = args.next() {
        match (flag.as_str(), args.next()) {
            ("--runs", Some(n)) => runs = n.parse().ok().filter(|&n| n > 0).ok_or(USAGE)?,
            ("--out", Some(dir)) => out = Some(PathBuf::from(dir)),
            _ => return Err(USAGE.into()),
        }
    }
    let [before, after] = variants.map(|(name, _)| name);
    let sides = interleave(runs, variants.map(|(_, variant)| variant), job)?;
    let diff = Diff::new(&sides[0], &sides[1])?;
    let diff = per.into_iter().try_fold(diff, Diff::per)?;
    let mut report =
        format!("Before: {before}. After: {after}. All results were identical.\n\n{diff}");

    if let Some(out) = out {
        for (name, profiles) in [before, after].iter().zip(&sides) {
            for (run, profile) in profiles.iter().enumerate() {
                profile.save(out.join(format!("{name}-{run}.json")))?;
            }
        }
        let out = out.display();
        report += &format!(
            "\ntimertree diff --before {out}/{before}-*.json --after {out}/{after}-*.json\n"
        );
    }
    print!("{report}");
    Ok(())
}

/// The profiles of `runs` runs of each variant. The order is AB, BA, AB and so on, so that neither
/// gains from a machine that warms up or slows down.
pub fn interleave<V: Copy, T: PartialEq>(
    runs: usize,
    variants: [V; 2],
    job: impl Fn(V) -> Outcome<T>,
) -> Outcome<[Vec<Profile>; 2]> {
    // This first run is the warm-up too.
    let expected = capture(|| job(variants[0])).0?;
    let mut sides = [Vec::new(), Vec::new()];
    for round in 0..runs {
        for side in [round % 2, 1 - round % 2] {
            let (result, profile) = capture(|| job(variants[side]));
            if result? != expected {
                return Err("the runs gave different results".into());
            }
            sides[side].push(profile);
        }
    }
    Ok(sides)
}

/// `len` numbers from -1 to 1, the same for the same `seed`.
pub fn noise(seed: u64, len: usize) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| 2.0 * rng.f32() - 1.0).collect()
}
