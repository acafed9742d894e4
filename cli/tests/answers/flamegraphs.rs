use std::fs;
use std::process::Command;

use crate::{BINARY, checkout, succeed};

#[test]
#[ignore = "needs Chromium and playwright-core; see .ci/setup/answers.sh"]
fn the_flamegraphs_zoom_and_search_in_chromium() {
    let dir = tempfile::tempdir().unwrap();
    for (file, parse) in [("before", 1.0), ("after", 1.5)] {
        let stacks = format!("load 20\nload;parse {parse}\nsave;parse 30\n");
        fs::write(dir.path().join(file), stacks).unwrap();
    }
    for args in
        ["diff before after --unit s --fail-over 10% -o diff.svg", "export after -o plain.svg"]
    {
        Command::new(BINARY).current_dir(&dir).args(args.split(' ')).output().unwrap();
    }
    let mut node = Command::new("node");
    node.arg(checkout("cli/tests/answers/flamegraphs.cjs")).current_dir(&dir);
    succeed(node.env("NODE_PATH", checkout("target/answers/node_modules")));
}
