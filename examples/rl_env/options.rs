//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::Result;

const USAGE: &str = "usage: rl_env [--workers N] [--steps N] [--substeps N] [--out DIR]";

pub struct Options {
    pub workers: u64,
    pub steps: u64,
    /// The parts into which the simulation cuts a step. More are more exact, and slower.
    pub substeps: u64,
    pub out: PathBuf,
    /// In a worker, the name of the parent's server and the worker's number, which is its seed too.
    pub worker: Option<(String, u64)>,
}

impl Options {
    pub fn parse(mut arguments: impl Iterator<Item = OsString>) -> Result<Self> {
        // The trainer needs a core too. More workers would mostly wait for one.
        let workers =
            std::thread::available_parallelism().map_or(2, |cores| (cores.get() - 1).clamp(2, 4));
        let mut options = Self {
            workers: workers as u64,
            steps: 3000,
            substeps: 8,
            out: PathBuf::new(),
            worker: None,
        };
        while let Some(flag) = arguments.next() {
            let flag = flag.to_string_lossy();
            let mut value = || arguments.next().ok_or(format!("{flag} needs a value\n{USAGE}"));
            let positive = |value: OsString| {
                let number = value.to_str().and_then(|text| text.parse().ok()).filter(|&n| n > 0);
                number.ok_or(format!("{flag} needs a whole number above 0, not {value:?}"))
            };
            match &*flag {
                "--workers" => options.workers = positive(value()?)?,
                "--steps" => options.steps = positive(value()?)?,
                "--substeps" => options.substeps = positive(value()?)?,
                "--out" => options.out = value()?.into(),
                "--worker" => {
                    let server = value()?.to_string_lossy().into_owned();
                    options.worker = Some((server, positive(value()?)?));
                }
                "--help" | "-h" => {
                    println!("{USAGE}");
                    std::process::exit(0);
                }
                _ => return Err(format!("unknown argument {flag}\n{USAGE}").into()),
            }
        }
        Ok(options)
    }
}
