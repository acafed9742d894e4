//! `show --from --to` and the longest calls, on files with exact numbers.

use serde_json::json;

use super::*;

/// A run of 160 windows of 8 s. In each, `step` has 4 calls, which take 1 s in the first half of the
/// run and 6 s in the second.
fn run(worker: &str) -> String {
    let halves = |early: u32, late: u32| [vec![early; 80], vec![late; 80], vec![0]].concat();
    let longest = json!([{ "began": 1_600_000_900, "duration": 2, "call": 451 }]);
    json!({
        "total": 1280, "count": 1, "windows": { "total": halves(8, 8) },
        "metadata": { "timertree_format": "1", "rank": worker },
        "history": { "start": 1_600_000_000, "end": 1_600_001_280, "counters": { "frames": halves(1, 2) } },
        "counters": { "frames": 240 },
        "children": {
            "step": { "total": 560, "count": 640, "long_calls": longest,
                "min": 0.25, "max": 2, "histogram": [[1463, 320], [1625, 319], [1655, 1]],
                "windows": { "total": halves(1, 6), "count": halves(4, 4) } },
            "setup": { "total": 600, "count": 1 }
        }
    })
    .to_string()
}

/// The words of the row whose name ends in `name`.
#[track_caller]
fn row(table: &str, name: &str) -> String {
    let start = format!("{name} ");
    let line = table
        .lines()
        .find(|line| line.trim_start_matches(|c: char| !c.is_alphabetic()).starts_with(&start));
    let line = line.unwrap_or_else(|| panic!("no {name} in:\n{table}"));
    line[line.find(name).unwrap()..].split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_stretch_has_the_numbers_of_its_windows_and_says_what_it_lacks() {
    let dir = folder();
    std::fs::write(dir.path().join("run.json"), run("0")).unwrap();
    let late = stdout(&mut timertree(&dir, "show run.json --from 12m --to 1200s"));
    assert!(late.starts_with("From 12 min 0 s to 20 min 0 s of a run of 21 min 20 s,"), "{late}");
    assert!(late.contains("No history was kept for 1 smaller path"), "{late}");
    assert!(row(&late, "step").starts_with("step 360 s 360 s 75.0% 240 1.50 s"), "{late}");
    assert_eq!(row(&late, "frames"), "frames 120");
    let early = stdout(&mut timertree(&dir, "show run.json --to 1m20s"));
    assert!(row(&early, "step").starts_with("step 10.0 s 10.0 s 12.5% 40 250 ms"), "{early}");
}

#[test]
fn a_stretch_in_which_a_call_hung_gives_its_scope_no_mean() {
    let (dir, mut file) = (folder(), run("0").parse::<serde_json::Value>().unwrap());
    file["children"]["step"]["open_calls"] = json!([{ "began": 1_600_000_720, "age": 560 }]);
    std::fs::write(dir.path().join("run.json"), file.to_string()).unwrap();
    let late = stdout(&mut timertree(&dir, "show run.json --from 12m --to 20m"));
    assert!(row(&late, "step").starts_with("step [running] 360 s 360 s 75.0% 240 █"), "{late}");
    let early = stdout(&mut timertree(&dir, "show run.json --to 80s"));
    assert!(row(&early, "step").contains(" 40 250 ms"), "{early}");
}

#[test]
fn merged_ranks_keep_their_history_and_their_longest_calls() {
    let dir = folder();
    for rank in ["0", "1"] {
        std::fs::write(dir.path().join(format!("{rank}.json")), run(rank)).unwrap();
    }
    stdout(&mut timertree(&dir, "merge 0.json 1.json -o job.json"));
    let late = stdout(&mut timertree(&dir, "show job.json --from 12m --to 20m"));
    assert!(row(&late, "step").starts_with("step 720 s 720 s 75.0% 480 1.50 s"), "{late}");
    for view in ["--longest", "--flat --sort longest"] {
        let table = stdout(&mut timertree(&dir, &format!("show job.json {view}")));
        assert!(row(&table, "step").contains("2.00 s #451 on ranks#0, at 15 min 0 s"), "{table}");
    }
}

#[test]
fn a_stretch_that_cannot_be_shown_is_an_error_that_says_why() {
    let dir = folder();
    std::fs::write(dir.path().join("run.json"), run("0")).unwrap();
    for (args, cause) in [
        ("show timers.json --from 1s", "timers.json: it has no history"),
        ("show run.json --from 2h", "its run lasted 21 min 20 s"),
        ("show run.json --from 2m --to 1m", "must end after it begins"),
    ] {
        assert!(error(&mut timertree(&dir, args)).contains(cause), "{args}");
    }
    for time in ["10", "1x", "m", "1e3s", "99999999d"] {
        let output = timertree(&dir, &format!("show run.json --from {time}")).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("such as 90s"), "{time}");
    }
}
