//! Repeats measurements in fresh processes, and sums them up.

use std::fmt;
use std::process::Command;

/// The first argument of a process that makes one measurement.
pub const CHILD: &str = "--measure";

pub fn print(numbers: &[f64]) {
    println!("\n{}", numbers.iter().map(f64::to_string).collect::<Vec<_>>().join(" "));
}

/// The numbers on the last line of a command's output.
pub fn numbers_from(command: &mut Command) -> Vec<f64> {
    let output = command.output().expect("the command starts");
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8_lossy(&output.stdout);
    let line = text.lines().last().unwrap_or_default();
    line.split(' ').map(|number| number.parse().expect("a number")).collect()
}

/// The command for one measurement. The first argument names the section.
pub fn child(arguments: &[&str]) -> Command {
    let mut command = Command::new(std::env::current_exe().expect("this program's path"));
    command.arg(CHILD).args(arguments).env("HOTPATH_METRICS_SERVER_OFF", "1");
    command
}

pub fn in_child(arguments: &[&str]) -> Vec<f64> {
    numbers_from(&mut child(arguments))
}

/// A median with the lowest and highest value.
pub struct Spread {
    pub median: f64,
    pub low: f64,
    pub high: f64,
}

impl FromIterator<f64> for Spread {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        Self { median: values[values.len() / 2], low: values[0], high: values[values.len() - 1] }
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { median, low, high }, digits) = (self, f.precision().unwrap_or(2));
        let text = format!("{median:.digits$} ({low:.digits$}–{high:.digits$})");
        write!(f, "{text:<0$}", f.width().unwrap_or(0))
    }
}
