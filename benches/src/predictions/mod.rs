//! What `why` predicts from one run, beside what really making the change saves. And the cost of
//! marking a message.

mod jobs;
mod marks;

use std::path::Path;
use std::process::Command;

use timertree::Profile;
use timertree_profile::format::why::Why;

use crate::program::build_rl_env;
use crate::rounds::{Spread, child};
use crate::settings;
use crate::tools::{here, run};

/// Each job with the scopes that are halved in it.
const CHANGES: [(&str, &[&str]); 4] = [
    ("rotating", &["physics", "policy"]),
    ("runner-up", &["physics", "render"]),
    ("pipelined", &["physics", "policy"]),
    ("pool", &["physics", "policy"]),
];

pub fn measure(arguments: &[&str]) -> Vec<f64> {
    match arguments {
        ["marks"] => marks::measure(),
        _ => jobs::run(arguments),
    }
}

/// The percent that a scope so many times as fast is predicted to save.
fn predicted(profile: &Profile, scope: &str, factor: f64) -> f64 {
    let mut json = Vec::new();
    let why = Why::of(profile, &[(scope.into(), factor)]).expect("the job has that scope");
    why.write_json(&mut json).expect("it writes to memory");
    let json = String::from_utf8_lossy(&json);
    let saves = json.split(r#""saves": "#).nth(1).unwrap_or_else(|| panic!("no answer: {json}"));
    100.0 * saves.split(',').next().and_then(|share| share.parse::<f64>().ok()).expect("a share")
}

fn really(before: &Profile, after: &Profile) -> f64 {
    100.0 * (1.0 - after.root().total().as_secs_f64() / before.root().total().as_secs_f64())
}

fn profile_of(command: &mut Command, file: &Path) -> Profile {
    run(command);
    Profile::load(file).expect("the job wrote it")
}

pub fn report() {
    let (folder, rounds) = (here().join("target/out"), settings::rounds().min(3));
    let file = folder.join("timers.json");
    let job = |job: &str, marks: &str, halved: &str| {
        let mut command = child(&["predictions", job, marks, halved]);
        profile_of(command.env("TIMERTREE_OUT", &file), &file)
    };
    println!("Percent of the job saved: median (lowest–highest) of {rounds} runs.\n");
    println!("{:36}{:20}{:20}only waits", "job, halved scope", "really", "marked messages");
    for (name, scopes) in CHANGES {
        let runs = |marks: &str| (0..rounds).map(|_| job(name, marks, "")).collect::<Vec<_>>();
        let (marked, unmarked) = (runs("messages"), runs("waits"));
        for scope in scopes {
            let real = |before| really(before, &job(name, "messages", scope));
            let real: Spread = marked.iter().map(real).collect();
            let [marked, unmarked] = [&marked, &unmarked]
                .map(|runs| runs.iter().map(|run| predicted(run, scope, 2.0)).collect::<Spread>());
            println!("{:36}{real:20.1}{marked:20.1}{unmarked:.1}", format!("{name}, {scope}"));
        }
    }
    report_rl_env(&folder);
    marks::report();
}

/// Half as many substeps make `step` nearly twice as fast. The question is asked for the factor
/// that its CPU time really changed by.
fn report_rl_env(folder: &Path) {
    let program = build_rl_env("on", &[]);
    for workers in ["1", "2"] {
        let train = |substeps: &str| {
            let mut command = Command::new(&program);
            command.args([
                "--workers",
                workers,
                "--steps",
                "1000",
                "--substeps",
                substeps,
                "--out",
            ]);
            profile_of(command.arg(folder), &folder.join("timers.json"))
        };
        let round = |_| {
            let runs = [train("16"), train("8")];
            let step = |run: &Profile| run.find(&["train", "env", "step"])?.cpu_time();
            let [slow, fast] = runs.each_ref().map(|run| step(run).expect("it has CPU time"));
            let factor = slow.as_secs_f64() / fast.as_secs_f64();
            (really(&runs[0], &runs[1]), predicted(&runs[0], "step", factor))
        };
        let (real, marked): (Vec<_>, Vec<_>) = (0..settings::rounds()).map(round).unzip();
        let [real, marked] = [real, marked].map(Spread::from_iter);
        println!("{:36}{real:20.1}{marked:.1}", format!("rl_env --workers {workers}, step"));
    }
}
