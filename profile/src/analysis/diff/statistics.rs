//! The change of one number between two sets of runs, with its confidence interval.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// The chance that all intervals of a comparison hold at once.
pub(crate) const CONFIDENCE: f64 = 0.95;

/// One number over the runs of one side.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Summary {
    pub mean: f64,
    pub median: f64,
    pub p95: f64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Change {
    pub before: Summary,
    pub after: Summary,
    /// Bounds on the change of the mean; `None` with one run a side.
    pub interval: Option<(f64, f64)>,
}

impl Change {
    /// `values` holds one or more runs before, and after. The interval is widened by Bonferroni's
    /// rule to hold together with those of the other `compared` paths.
    pub fn between(mut values: [Vec<f64>; 2], compared: usize) -> Self {
        let [before, after] = values.each_mut().map(|runs| {
            runs.sort_unstable_by(f64::total_cmp);
            let mean = runs.iter().sum::<f64>() / runs.len() as f64;
            Summary { mean, median: quantile(runs, 0.5), p95: quantile(runs, 0.95) }
        });
        let tail = (1.0 - CONFIDENCE) / 2.0 / compared as f64;
        let amount = after.mean - before.mean;
        let interval = margin(&values, tail).map(|margin| (amount - margin, amount + margin));
        Self { before, after, interval }
    }

    /// The change of the mean.
    pub fn amount(&self) -> f64 {
        self.after.mean - self.before.mean
    }

    /// Whether the interval leaves out zero; `None` if there is none.
    pub fn is_beyond_noise(&self) -> Option<bool> {
        self.interval.map(|(low, high)| low > 0.0 || high < 0.0)
    }
}

/// Half the width of Welch's interval. A side with one run is taken to vary as the other does.
fn margin([a, b]: &[Vec<f64>; 2], tail: f64) -> Option<f64> {
    let (m, n) = (a.len() as f64, b.len() as f64);
    let (squared_error, freedom) = match (a.len(), b.len()) {
        (1, 1) => return None,
        (1, _) => (b.variance() * (1.0 + 1.0 / n), n - 1.0),
        (_, 1) => (a.variance() * (1.0 + 1.0 / m), m - 1.0),
        _ => {
            let (u, v) = (a.variance() / m, b.variance() / n);
            (u + v, (u + v).powi(2) / (u * u / (m - 1.0) + v * v / (n - 1.0)))
        }
    };
    if squared_error == 0.0 {
        return Some(0.0);
    }
    Some(-StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(tail) * squared_error.sqrt())
}

/// Interpolates between the two nearest of the `sorted` runs, as NumPy does.
fn quantile(sorted: &[f64], q: f64) -> f64 {
    let rank = q * (sorted.len() - 1) as f64;
    let (low, high) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
    low + (high - low) * rank.fract()
}
