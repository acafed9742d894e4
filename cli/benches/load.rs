//! Loading and showing large files, against serde_json parsing them into a `Value`.
//!
//! Each measurement is the best of three fresh processes, so that peak memory is its own.

mod support;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

use timertree_profile::format::Format;
use timertree_profile::format::options::ViewOptions;

use timertree::Profile;

const TARGET: f64 = 5.0;

/// Each node's keys after `total` and `count`.
const DIALECTS: [(&str, &str); 2] = [
    ("ML-Agents", r#""self":0.0"#),
    (
        "timertree",
        r#""self":0.0,"min":0.001,"max":0.002,"p50":0.001,"p95":0.002,"p99":0.002,"histogram":[[954,6],[1018,1]]"#,
    ),
];

fn main() -> io::Result<ExitCode> {
    if let [_, task, path] = &std::env::args().collect::<Vec<_>>()[..]
        && ["value", "show"].contains(&task.as_str())
    {
        return work(task, path).map(|()| ExitCode::SUCCESS);
    }
    let folder = tempfile::tempdir()?;
    let (path, mut is_met) = (folder.path().join("timers.json"), true);
    println!("dialect       nodes  file MB  Value s  load+show s  ratio  Value MB  load+show MB");
    for (dialect, keys) in DIALECTS {
        for nodes in [100_000, 1_000_000] {
            let mut out = BufWriter::new(File::create(&path)?);
            write_node(&mut out, 0, nodes, 100_000.0, keys)?;
            out.flush()?;
            let size = path.metadata()?.len() / 1_000_000;
            let ((value, value_mb), (show, show_mb)) =
                (measure("value", &path)?, measure("show", &path)?);
            let ratio = show / value;
            println!(
                "{dialect} {nodes:9} {size:8} {value:8.2} {show:12.2} {ratio:6.2} {value_mb:9.0} {show_mb:13.0}"
            );
            is_met &= ratio <= TARGET;
        }
    }
    Ok(if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A tree of `nodes` with ten children each, and no name used twice.
fn write_node(out: &mut impl Write, id: u64, nodes: u64, total: f64, keys: &str) -> io::Result<()> {
    write!(out, r#"{{"total":{total},"count":{},{keys},"children":{{"#, id % 997 + 7)?;
    for child in (10 * id + 1..=10 * id + 10).take_while(|&child| child < nodes) {
        let comma = if child % 10 == 1 { "" } else { "," };
        write!(out, r#"{comma}"sim::Stage{}::step_{child}":"#, child % 50)?;
        write_node(out, child, nodes, total / (11 + child % 7) as f64, keys)?;
    }
    write!(out, "}}}}")
}

/// Seconds and peak megabytes.
fn measure(task: &str, path: &Path) -> io::Result<(f64, f64)> {
    let mut best = (f64::INFINITY, 0.0);
    for _ in 0..3 {
        let output = Command::new(std::env::current_exe()?).arg(task).arg(path).output()?;
        let measured: (f64, f64) = serde_json::from_slice(&output.stdout)?;
        best = if measured < best { measured } else { best };
    }
    Ok(best)
}

/// Dropping the result is timed on neither side.
fn work(task: &str, path: &str) -> io::Result<()> {
    let start = Instant::now();
    if task == "value" {
        let value: serde_json::Value = serde_json::from_slice(&std::fs::read(path)?)?;
        std::mem::forget(std::hint::black_box(value));
    } else {
        let profile = Profile::load(path).map_err(io::Error::other)?;
        Format::Text.write(&profile, &ViewOptions::default(), &mut BufWriter::new(io::sink()))?;
        std::mem::forget(profile);
    }
    let (seconds, peak) = support::usage(start);
    println!("[{seconds}, {peak}]");
    Ok(())
}
