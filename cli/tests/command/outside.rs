//! Agreement with other people's files and tools.

use std::path::PathBuf;

use super::*;

fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

#[test]
#[ignore = "needs Go"]
fn the_real_pprof_agrees_on_the_totals() {
    let dir = folder();
    let top = |file: PathBuf, options: &str| {
        stdout(timertree(&dir, "export -o t.pb.gz").arg(file));
        let mut go = Command::new("go");
        go.args(["tool", "pprof", "-top", "-nodefraction=0"]).args(options.split(' '));
        let text = stdout(go.arg(dir.path().join("t.pb.gz")));
        // Flat, cumulative and name.
        let rows = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let rows = rows
            .filter(|row| row.len() > 5)
            .map(|row| [row[0], row[3], &row[5..].join(" ")].join(" "));
        (rows.collect::<Vec<_>>(), text.clone())
    };
    let fixture = checkout().join("tests/fixtures/format-1.json");
    let (rows, text) = top(fixture.clone(), "-unit=ns");
    assert!(text.contains("of 37000000000ns total"), "{text}");
    for row in [
        "100000000ns 10000000000ns root",
        "3899999999ns 9900000000ns sim::train",
        "3000000000ns 3000000000ns fetch",
        "6000000000ns 27000000000ns env [3 workers, from train]",
        "21000000000ns 21000000000ns sim::Env::step",
    ] {
        assert!(rows.iter().any(|found| found == row), "no {row} in\n{text}");
    }
    assert!(top(fixture, "-sample_index=calls").0.contains(&"640 640 sim::Tree::walk".into()));

    let named = dir.path().join("named.json");
    std::fs::write(&named, RUN.replace("sim::Env::step", "f<[u8; 4]>")).unwrap();
    assert!(top(named.clone(), "-unit=s").0.contains(&"2s 2s f<[u8; 4]>".into()));
    std::fs::write(&named, r#"{"total": 0, "count": 1}"#).unwrap();
    assert!(top(named, "-unit=s").1.contains("No scopes were recorded."));
}

/// Walks the original and our export as a script for ML-Agents would, and compares them.
const COMPARE: &str = r#"
import json, re, sys
def keyed(items):
    return {item["name"]: item for item in items} if isinstance(items, list) else items or {}
theirs = json.loads(re.sub(r":(-?)INF\b", r":\1Infinity", open(sys.argv[1], encoding="utf-8-sig").read()))
ours = json.load(open(sys.argv[2], encoding="utf-8"), parse_constant=sys.exit)
assert theirs.get("metadata", {}).items() <= ours["metadata"].items()
assert keyed(theirs.get("gauges")).keys() == ours.get("gauges", {}).keys()
for name, gauge in keyed(theirs.get("gauges")).items():
    assert all(float(ours["gauges"][name][key]) == gauge[key] for key in ("value", "min", "max", "count"))
pairs = [(theirs, ours)]
for a, b in pairs:
    assert abs(a["total"] - b["total"]) < 1e-9 and a["count"] == b["count"]
    assert a.get("is_parallel") == b.get("is_parallel") and "workers" not in b
    children = keyed(a.get("children"))
    assert children.keys() == b.get("children", {}).keys()
    pairs += [(child, b["children"][name]) for name, child in children.items()]
"#;

#[test]
#[ignore = "needs Python, and real ML-Agents files beside the checkout"]
fn real_files_of_ml_agents_survive_export() {
    let dir = folder();
    let files = std::fs::read_dir(checkout().join("../shared/ml-agents")).unwrap();
    let mut files: Vec<_> = files.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    assert!(files.len() >= 13);
    for file in files {
        stdout(timertree(&dir, "export -o out.json").arg(&file));
        stdout(
            Command::new("python3")
                .args(["-c", COMPARE])
                .arg(&file)
                .arg(dir.path().join("out.json")),
        );
        let profile = timertree::Profile::load(&file).unwrap();
        for format in ["text", "svg", "csv", "folded", "html"] {
            let view = stdout(timertree(&dir, "export -o - --format").arg(format).arg(&file));
            let secret = profile.metadata("command_line_arguments");
            assert!(secret.is_none_or(|secret| !view.contains(secret)));
        }
    }
}
