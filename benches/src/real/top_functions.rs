//! The functions with the most self time, by timertree and by `perf`.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use timertree::Profile;

use crate::profiles::scopes;
use crate::tools::run;

const SHOWN: usize = 10;
const NAME_WIDTH: usize = 56;

/// Functions with their percent of all self time, largest first.
type Ranking = Vec<(f64, String)>;

fn by_timertree(profile: &Profile) -> Ranking {
    let mut seconds: HashMap<&str, f64> = HashMap::new();
    for node in scopes(profile) {
        *seconds.entry(node.name()).or_default() += node.self_time().as_secs_f64();
    }
    let total: f64 = seconds.values().sum();
    let mut ranking: Ranking =
        seconds.into_iter().map(|(name, own)| (own / total * 100.0, name.into())).collect();
    ranking.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranking
}

/// Samples `program` into the file `samples`. The error says why `perf` could not.
fn by_perf(program: &Command, samples: &Path) -> Result<Ranking, String> {
    let mut record = Command::new("perf");
    record.args([
        "record",
        "--no-buildid-cache",
        "--event=cpu-clock:u",
        "--freq=10000",
        "--output",
    ]);
    record.arg(samples).arg("--").arg(program.get_program()).args(program.get_args());
    let output = record.output().map_err(|error| error.to_string())?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).trim().into());
    }
    let mut report = Command::new("perf");
    report.args(["report", "--stdio", "--quiet", "--sort=symbol", "--input"]).arg(samples);
    let row = |line: &str| {
        let (percent, symbol) = line.split_once('%')?;
        // Padding and further columns may follow the name.
        let name = symbol.split_once("] ")?.1.split("  ").next()?;
        Some((percent.trim().parse().ok()?, name.to_owned()))
    };
    Ok(run(&mut report).0.lines().filter_map(row).collect())
}

/// Drops the modules in front of each type in a name.
fn without_modules(name: &str) -> String {
    let from_type = |path: &str| {
        let type_start = path.match_indices("::").map(|(at, _)| at + 2);
        let mut type_start = type_start.filter(|&at| path[at..].starts_with(char::is_uppercase));
        path[type_start.next().unwrap_or(0)..].to_owned()
    };
    name.split_inclusive(['<', '>', ' ', '&']).map(from_type).collect()
}

/// A row of a ranking. A long name keeps its end, which tells functions apart.
fn cell(ranking: &Ranking, rank: usize) -> String {
    let Some((percent, name)) = ranking.get(rank) else { return String::new() };
    let name = without_modules(name);
    let excess = name.chars().count().saturating_sub(NAME_WIDTH);
    let name = match excess {
        0 => name,
        _ => std::iter::once('…').chain(name.chars().skip(excess + 1)).collect(),
    };
    format!("{percent:5.1}% {name}")
}

/// Prints the top of `profile` beside what `perf` finds in the `plain` program.
pub fn print(profile: &Profile, plain: &Command, samples: &Path) {
    let ours = by_timertree(profile);
    let theirs = by_perf(plain, samples).unwrap_or_else(|reason| {
        println!("  perf did not run: {reason}");
        Vec::new()
    });
    let width = NAME_WIDTH + 10;
    println!("  {:width$}perf, on the plain build", "self time with the budget");
    for rank in 0..SHOWN.min(ours.len().max(theirs.len())) {
        println!("  {:width$}{}", cell(&ours, rank), cell(&theirs, rank));
    }
}
