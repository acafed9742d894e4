//! The same seeded scripts through timertree and through the timers of Unity ML-Agents.

use std::io::Write;
use std::process::{Command, Stdio};

use fastrand::Rng;
use serde_json::{Value, json};
use timertree::__private::FakeClock;
use timertree::{Profile, merge, reset, scope, set_gauge, snapshot, take};

use crate::on_fake_clock;

/// Steps such as `["scope", name, steps]`. No scope calls itself, which the two treat differently.
fn script(rng: &mut Rng, within: &str, depth: u32) -> Vec<Value> {
    let step = |rng: &mut Rng| {
        let name = ["step", "encode", "decode", "learn"][rng.usize(..4)];
        match rng.u8(..10) {
            0..5 if depth > 0 && name != within => {
                json!(["scope", name, script(rng, name, depth - 1)])
            }
            5 => json!(["gauge", name, rng.i32(-500..500) as f64 / 8.0]),
            6 if depth > 0 => json!(["merge", rng.usize(..WORKERS)]),
            _ => json!(["pass", rng.u64(..5_000_000)]),
        }
    };
    (0..rng.usize(1..7)).map(|_| step(rng)).collect()
}

const WORKERS: usize = 3;

/// Without `reports`, it leaves out merges.
fn run(steps: &Value, clock: FakeClock, reports: &[Profile]) {
    for step in steps.as_array().unwrap() {
        match step[0].as_str().unwrap() {
            "scope" => {
                let _scope = scope(step[1].as_str().unwrap().to_owned());
                run(&step[2], clock, reports);
            }
            "gauge" => set_gauge(step[1].as_str().unwrap(), step[2].as_f64().unwrap()),
            "pass" => clock.advance(step[1].as_u64().unwrap()),
            _ => reports
                .get(step[1].as_u64().unwrap() as usize)
                .into_iter()
                .for_each(|r| merge("workers", r)),
        }
    }
}

fn theirs(cases: &Value) -> Value {
    let mut python = Command::new("python3")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recording/ml_agents.py"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    python.stdin.take().unwrap().write_all(cases.to_string().as_bytes()).unwrap();
    let output = python.wait_with_output().unwrap();
    assert!(output.status.success(), "is mlagents-envs on PYTHONPATH?");
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Compares every key of theirs, but for the differences that the docs list. Returns the nodes seen.
fn compare(ours: &Value, theirs: &Value, path: &str) -> usize {
    let seconds = |node: &Value, key: &str| node[key].as_f64().unwrap();
    let children = |node: &Value| node["children"].as_object().cloned().unwrap_or_default();
    let is_close = |a: f64, b: f64| (a - b).abs() < 1e-9;
    assert!(is_close(seconds(ours, "total"), seconds(theirs, "total")), "total of {path}");
    assert_eq!(ours["is_parallel"], theirs["is_parallel"], "{path}");

    // Theirs counts merges, and ours workers: all these reports come from one process.
    let count = if ours["group"].is_null() { theirs["count"].clone() } else { json!(1) };
    assert_eq!(ours["count"], count, "count of {path}");

    // Theirs subtracts a group from its parent, and ours does not.
    let serial = children(theirs).into_iter().filter(|(name, _)| name != "workers");
    let expected = match theirs["children"]["workers"] {
        Value::Null => seconds(theirs, "self"),
        _ => {
            seconds(theirs, "total")
                - serial.map(|(_, child)| seconds(&child, "total")).sum::<f64>()
        }
    };
    assert!(is_close(seconds(ours, "self"), expected), "self time of {path}");

    let (ours, theirs) = (children(ours), children(theirs));
    assert!(ours.keys().eq(theirs.keys()), "children of {path}");
    1 + theirs
        .iter()
        .map(|(name, child)| compare(&ours[name], child, &format!("{path}/{name}")))
        .sum::<usize>()
}

#[test]
#[ignore = "needs Python with mlagents-envs 1.1.0 on PYTHONPATH"]
fn the_json_agrees_with_the_original() {
    on_fake_clock(|clock| {
        let case = |seed| {
            let rng = &mut Rng::with_seed(seed);
            let workers: Vec<_> = (0..WORKERS).map(|_| script(rng, "", 3)).collect();
            json!({ "workers": workers, "parent": script(rng, "", 4) })
        };
        let cases: Value = (0..100).map(case).collect();
        let theirs = theirs(&cases);
        let mut nodes = 0;
        for (case, theirs) in cases.as_array().unwrap().iter().zip(theirs.as_array().unwrap()) {
            reset();
            let report = |steps| {
                run(steps, clock, &[]);
                take()
            };
            let reports: Vec<_> = case["workers"].as_array().unwrap().iter().map(report).collect();
            reset();
            run(&case["parent"], clock, &reports);
            let ours = crate::json(&snapshot());

            nodes += compare(&ours, theirs, "root");
            assert_eq!(ours["name"], theirs["name"]);
            let version = |file: &Value| file["metadata"]["timer_format_version"].clone();
            assert_eq!(version(&ours), version(theirs));
            let gauges = |file: &Value| {
                let gauges = file["gauges"].as_object().cloned().unwrap_or_default().into_iter();
                let keys = ["value", "min", "max", "count"];
                gauges
                    .map(|(name, gauge)| (name, keys.map(|key| gauge[key].as_f64())))
                    .collect::<Vec<_>>()
            };
            assert_eq!(gauges(&ours), gauges(theirs));
        }
        assert!(nodes > 2000, "only {nodes} nodes were compared");
    });
}
