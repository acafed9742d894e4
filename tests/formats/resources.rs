//! CPU time and allocations in flamegraphs and in comparisons.

use serde_json::{Value, json};
use timertree_profile::data::metrics::Resource;

use super::*;

/// A run of 10 s. `load` mostly sleeps, `hash` is too short to have CPU time, and `parse` allocates.
fn run(parse_allocations: u64) -> Profile {
    let node = |total: f64, cpu: f64, allocations: u64, children: Value| {
        json!({ "total": total, "count": 10, "cpu": cpu, "cpu_measured": total, "children": children,
                "allocations": allocations, "allocated_bytes": 100 * allocations })
    };
    let steps = json!({
        "load": node(5.0, 0.5, 20, json!({})),
        "parse": node(3.0, 3.0, parse_allocations, json!({ "hash": { "total": 1, "count": 1e6 } })),
        "lock": { "total": 1, "count": 1e6, "is_wait": true },
    });
    let step = node(10.0, 4.0, parse_allocations + 30, steps);
    parse(node(10.0, 4.0, parse_allocations + 31, json!({ "step": step })).to_string())
}

fn weighed(profile: &Profile, format: Format, weight: Resource) -> String {
    written(profile, format, &ViewOptions { weight: Some(weight), ..ViewOptions::default() })
}

#[test]
fn folded_stacks_can_be_weighed_by_each_resource() {
    let sorted = |weight| {
        let text = weighed(&run(1000), Format::Folded, weight);
        let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
        lines.sort();
        lines
    };
    let cpu = [
        "root;step 500000000",
        "root;step;load 500000000",
        "root;step;parse 2000000000",
        "root;step;parse;hash 1000000000",
    ];
    assert_eq!(sorted(Resource::Cpu), cpu);
    let allocations = ["root 1", "root;step 10", "root;step;load 20", "root;step;parse 1000"];
    assert_eq!(sorted(Resource::Allocations), allocations);
    assert_eq!(sorted(Resource::Bytes), allocations.map(|line| format!("{line}00")));
}

#[test]
fn short_scopes_get_no_more_cpu_time_than_their_caller_had() {
    let short = json!({ "a": { "total": 6, "count": 1e6 }, "b": { "total": 2, "count": 1e6 } });
    let root = json!({ "total": 8, "count": 1, "cpu": 4, "cpu_measured": 8, "children": short });
    let text = weighed(&parse(root.to_string()), Format::Folded, Resource::Cpu);
    assert_eq!(text, "root;a 3000000000\nroot;b 1000000000\n");
}

#[cfg(feature = "flamegraph")]
#[test]
fn a_weighed_flamegraph_says_so_and_marks_what_it_assumes() {
    let svg = weighed(&run(1000), Format::Svg, Resource::Cpu);
    for part in ["by CPU time", "parse (3.00 s, 75.0%)", "hash [estimate] (1.00 s, 25.0%)"] {
        assert!(svg.contains(part), "{part}");
    }
    assert!(weighed(&run(1000), Format::Svg, Resource::Bytes).contains("parse (100 kB, 97.0%)"));
}

#[test]
fn a_profile_without_the_resource_is_refused_with_the_remedy() {
    let error = Resource::Bytes.check(&parse(FORMAT_1), "t.json").unwrap_err().to_string();
    assert!(error.starts_with("t.json has no allocated bytes; to count them, make"), "{error}");
    assert!(Resource::ALL.iter().all(|resource| resource.check(&run(5), "t.json").is_ok()));
}

#[cfg(feature = "diff")]
#[test]
fn a_diff_shows_each_resource_and_gates_on_a_count_from_one_run() {
    use timertree::Diff;
    use timertree_profile::analysis::diff::Gate;
    use timertree_profile::format::diff::{DiffFormat, DiffOptions};

    let diff = Diff::new(&[run(1000)], &[run(1100)]).unwrap();
    let options = |percent| DiffOptions { gate: Some(Gate::over(percent)), ..Default::default() };
    let on = |resource| diff.clone().gated_on(resource).unwrap();
    assert_eq!(
        options(5.0).failure(&on(Resource::Allocations)).unwrap(),
        "The allocations of `step > parse` itself rose from 1000 to 1100 (+10.0%)."
    );
    for (diff, percent) in [(&diff, 5.0), (&on(Resource::Cpu), 5.0), (&on(Resource::Bytes), 10.0)] {
        assert_eq!(options(percent).failure(diff), None);
    }

    let text = diff.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    for row in ["100 kB 110 kB +10000 B +10.0% step > parse", "1031 1131 +100 +9.7% (total)"] {
        assert!(text.contains(row), "no {row} in\n{diff}");
    }
    let mut bytes = Vec::new();
    options(5.0).write(&on(Resource::Bytes), DiffFormat::Json, &mut bytes).unwrap();
    let report: Value = serde_json::from_slice(&bytes).unwrap();
    assert_eq!(report["resources"]["cpu"]["after"]["mean"], 4.0);
    let (failure, paths) = (&report["gate"]["failures"][0], report["main"]["paths"].as_array());
    assert_eq!(failure["measure"], "own_allocated_bytes");
    assert_eq!(failure["amount"]["change"], 10_000.0);
    let path = paths.unwrap().iter().find(|row| row["path"] == failure["path"]).unwrap();
    assert_eq!(path["own"]["allocations"]["change"], 100.0);

    let older = Diff::new(&[run(1000)], &[parse(FORMAT_1)]).unwrap();
    assert!(!older.to_string().contains("allocations"));
    let error = older.gated_on(Resource::Allocations).unwrap_err().to_string();
    assert!(error.starts_with("run 1 after has no allocations; "), "{error}");
}
