//! The page, in real browsers. The scripts beside this file drive the pages that it writes.

#[path = "../../../../tests/support/alone.rs"]
#[expect(dead_code, reason = "only one of its functions is needed here")]
mod alone;
mod recorded;

use std::fs;
use std::process::Command;

use serde_json::{Map, Value, json};
use timertree::{Profile, add_counter, capture, merge, scope, set_gauge, set_metadata, wait};

use timertree_profile::data::testing::lifelike;

use crate::{BINARY, checkout, succeed};

const HOSTILE: &str = "</script><img src=x onerror=alert(1)><!--";

/// The pages whose figures are compared with the table's.
const RANDOM_PAGES: u64 = 9;

/// A parent and three workers, with the hostile name wherever a user can put one.
fn job() -> Profile {
    let worker = |steps| {
        let run = || (0..steps).for_each(|_| drop(scope("sim::Env::step")));
        capture(run).1
    };
    let workers = Profile::parallel("env", [100, 200, 300].map(worker));
    let ((), profile) = capture(|| {
        let _train = scope("train");
        merge("job", &workers);
        for (name, millis) in [("act", 20), (HOSTILE, 60), ("learn", 40)] {
            let _outer = scope(name);
            let _inner = (name == "learn").then(|| wait("device"));
            std::thread::sleep(std::time::Duration::from_millis(millis));
        }
        set_gauge(HOSTILE, 1.5);
        add_counter("bytes", 1234);
        set_metadata(HOSTILE, HOSTILE);
    });
    profile
}

/// 100,000 paths: 50,000 siblings, and 50 × 999 below others.
fn large() -> Value {
    let level = |prefix: &str, len: u32, below: &dyn Fn(u32) -> Value| -> Map<String, Value> {
        (0..len).map(|at| (format!("{prefix}{at}"), below(at))).collect()
    };
    let leaf = |at| json!({ "total": f64::from(at % 1000 + 1) / 1e6, "count": at + 1 });
    let branch = |_| json!({ "total": 1.0, "count": 1, "children": level("leaf", 999, &leaf) });
    let mut children = level("flat", 50_000, &leaf);
    children.extend(level("branch", 50, &branch));
    json!({ "total": 80.0, "count": 1, "children": children })
}

#[test]
#[ignore = "needs Chromium, Firefox and playwright-core, and real files from ML-Agents in ../shared"]
fn the_page_works_in_chromium_and_firefox() {
    // The pages and their screenshots stay, to be looked at.
    let dir = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("page");
    // The fake clock needs a process of its own, which then has nothing more to do.
    if alone::alone_with(&[], || recorded::save_all(&dir)).is_none() {
        return;
    }
    job().save(dir.join("job.html")).unwrap();
    Profile::default().save(dir.join("empty.html")).unwrap();
    for seed in 0..RANDOM_PAGES {
        let profile = lifelike(&mut fastrand::Rng::with_seed(seed), seed as u32 % 3);
        for extension in ["html", "txt"] {
            profile.save(dir.join(format!("random-{seed}.{extension}"))).unwrap();
        }
    }
    fs::write(dir.join("large.json"), large().to_string()).unwrap();
    Profile::load(dir.join("large.json")).unwrap().save(dir.join("large.html")).unwrap();

    let ml_agents = Profile::load(checkout("../shared/ml-agents/py-0.30-threaded-2-envs.json"));
    ml_agents.unwrap().save(dir.join("ml-agents.html")).unwrap();
    let compare = ["diff", "before.json", "after.json", "--fail-over", "10%", "-o", "diff.html"];
    let output = Command::new(BINARY).args(compare).current_dir(&dir).output().unwrap();
    assert_eq!(output.status.code(), Some(1));

    for browser in ["chromium", "firefox"] {
        let mut node = Command::new("node");
        node.arg(checkout("cli/tests/answers/page/main.cjs"))
            .args([browser, HOSTILE, &RANDOM_PAGES.to_string()])
            .current_dir(&dir);
        succeed(node.env("NODE_PATH", checkout("target/answers/node_modules")));
    }
}
