use std::fs;
use std::process::Command;

use serde_json::{Map, Value, json};
use timertree::{Profile, add_counter, capture, merge, scope, set_gauge, set_metadata, wait};

use timertree_profile::data::testing::lifelike;

use crate::{checkout, succeed};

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
#[ignore = "needs Chromium and playwright-core; see .ci/setup/answers.sh"]
fn the_page_works_in_chromium() {
    // The pages and their screenshots stay, to be looked at.
    let dir = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("page");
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

    let mut node = Command::new("node");
    node.arg(checkout("cli/tests/answers/page.cjs"))
        .args([HOSTILE, &RANDOM_PAGES.to_string()])
        .current_dir(dir);
    succeed(node.env("NODE_PATH", checkout("target/answers/node_modules")));
}
