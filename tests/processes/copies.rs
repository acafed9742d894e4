//! Several copies of the library in one process: a host's, and those of plugins.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use timertree::Profile;
use timertree_profile::data::steps::{Event, Steps};

use crate::cargo::{CHECKOUT, cargo, succeed, target};
use crate::tree::{counts, nodes};

/// The folder of a plugin, a `host` that has a copy of its own, and a `bare` host that has none.
static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let (folder, source) = (target().join("copies"), format!("{CHECKOUT}/tests/processes/copies"));
    let manifest = format!(
        "[package]\nname = 'copies'\nedition = '2024'\n[workspace]\n\
         [lib]\npath = '{source}/steps.rs'\ncrate-type = ['cdylib']\n\
         [dependencies]\ntracing = {{ version = '0.1', default-features = false, features = ['std'] }}\n\
         tracing-subscriber = {{ version = '0.3', default-features = false }}\n\
         timertree = {{ path = '{CHECKOUT}', default-features = false, features = ['ipc', 'why', 'timeline', 'tracing_0_1'] }}\n"
    );
    let module = |name| format!("#[path = '{source}/{name}.rs'] mod {name};").replace('\'', "\"");
    let bare = module("script") + "fn main() { script::rest() }";
    let host = module("script")
        + &module("steps")
        + "fn main() { _ = script::HOST.set(steps::step); script::rest() }";
    fs::create_dir_all(folder.join("src/bin")).unwrap();
    for (name, text) in
        [("Cargo.toml", manifest), ("src/bin/bare.rs", bare), ("src/bin/host.rs", host)]
    {
        fs::write(folder.join(name), text).unwrap();
    }
    fs::copy(Path::new(CHECKOUT).join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    succeed(&mut cargo(&folder, "build --offline"));
    target().join("debug")
});

/// Runs a script, and returns the profile that it saves and its warnings. `later.so` is a plugin
/// whose note names a later version of the interface.
fn run_with(program: &str, script: &str, variables: &[(&str, &str)]) -> (Profile, String) {
    let folder = tempfile::tempdir().unwrap();
    let mut plugin = fs::read(BUILT.join("libcopies.so")).unwrap();
    for name in ["a.so", "b.so"] {
        fs::write(folder.path().join(name), &plugin).unwrap();
    }
    if script.contains("later:") {
        let note = [&1u32.to_ne_bytes()[..], b"timertree\0"].concat();
        let at = plugin.windows(note.len()).position(|bytes| bytes == note).unwrap();
        plugin[at] = 99;
        fs::write(folder.path().join("later.so"), &plugin).unwrap();
    }
    let mut host = Command::new(BUILT.join(program));
    host.args(script.split(' ')).envs(variables.iter().copied()).current_dir(&folder);
    let warnings = succeed(&mut host).1;
    (Profile::load(folder.path().join("timers.json")).unwrap(), warnings)
}

fn run(program: &str, script: &str) -> Profile {
    let (profile, warnings) = run_with(program, script, &[]);
    assert_eq!(warnings, "");
    profile
}

#[test]
#[ignore = "builds a plugin"]
fn a_plugin_records_every_kind_of_scope_as_its_host_does() {
    let expected = [
        "outer 1",
        "outer/block 1",
        "outer/first 1",
        "outer/first/explicit 1",
        "outer/first/second 1",
        "outer/first/second/idle 0",
        "outer/first/second/idle/child 1",
        "outer/first/second/leaf 1",
        "outer/items 3",
        "outer/jobs 1",
        "outer/jobs/leaf 1",
        "outer/leaf 3",
        "outer/literal 1",
        "outer/sampled 100",
        "outer/task 2",
        "outer/text 1 1",
        "outer/wait 1",
        "pool 1",
        "pool/leaf 1",
    ];
    for (program, leader, other) in
        [("host", "host", "host"), ("host", "host", "a"), ("host", "a", "host"), ("bare", "a", "b")]
    {
        let script = format!("{leader}:start {leader}:outer {other}:scopes {other}:spans");
        let profile = run(program, &script);
        assert_eq!(counts(&profile), expected, "{script}");
        assert!(nodes(&profile).iter().all(|(_, node)| !node.is_running()), "{profile}");
        assert!(profile.find(&["outer", "wait"]).unwrap().is_wait());
        assert!(profile.find(&["outer", "task"]).unwrap().elapsed().is_some());
    }
}

#[test]
#[ignore = "builds a plugin"]
fn values_messages_and_allocations_reach_the_host() {
    let profile = run("host", "host:start a:values a:seed host:finish");
    assert_eq!(profile.gauge("rate").unwrap().value(), 0.5);
    assert_eq!((profile.counter("bytes"), profile.metadata("seed")), (Some(24), Some("7")));
    assert_eq!(profile.find(&["fill"]).unwrap().allocated_bytes(), Some(1000));
    let steps = Steps::of(&profile).unwrap();
    let messages = steps.threads[0].steps.iter().filter_map(|step| match step.event {
        Event::Sent(message) => Some(("sent", message.number?)),
        Event::Received(message) => Some(("received", message.number?)),
        _ => None,
    });
    let expected = [("sent", 0), ("received", 0), ("sent", 1), ("received", 1)];
    assert_eq!(messages.collect::<Vec<_>>(), expected);
}

#[test]
#[ignore = "builds a plugin"]
fn a_plugins_mark_is_in_the_hosts_timeline() {
    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("timers.pftrace");
    let outputs = format!("timers.json,{}", trace.display());
    run_with("host", "host:start a:mark", &[("TIMERTREE_OUT", &outputs)]);
    assert!(String::from_utf8_lossy(&fs::read(trace).unwrap()).contains("loss is NaN"));
}

#[test]
#[ignore = "builds a plugin"]
fn a_plugin_captures_merges_and_collects_from_workers() {
    let profile = run("host", "host:start a:profiles a:worker");
    assert_eq!(counts(&profile), ["env 1", "env/leaf 1", "leaf 1", "merged 1", "merged/leaf 1"]);
}

#[test]
#[ignore = "builds a plugin"]
fn the_switch_muting_and_reset_hold_for_all_copies() {
    let leaves = |script, variables: &[_]| {
        run_with("host", script, variables).0.find(&["leaf"]).map_or(0, |leaf| leaf.count())
    };
    assert_eq!(
        leaves("host:leaf a:leaf b:off host:leaf a:leaf host:on a:leaf b:leaf a:save", &[]),
        4
    );
    assert_eq!(leaves("a:leaf host:leaf host:on a:leaf b:leaf b:save", &[("TIMERTREE", "off")]), 2);
    assert_eq!(leaves("host:leaf a:leaf a:leaf a:save", &[("TIMERTREE_MUTE", "leaf")]), 0);
    assert_eq!(leaves("host:leaf a:leaf b:reset a:leaf host:save", &[]), 1);
}

#[test]
#[ignore = "builds a plugin"]
fn the_copy_that_starts_a_recording_gets_all_that_the_others_had() {
    for (program, first, second) in
        [("host", "a", "host"), ("host", "host", "a"), ("bare", "a", "b")]
    {
        let script = "1:seed 1:leaf 1:task 2:leaf 2:task 2:start 1:leaf 2:leaf 1:start 1:finish 2:outer 1:leaf";
        let profile = run(program, &script.replace('1', first).replace('2', second));
        assert_eq!(counts(&profile), ["leaf 4", "outer 1", "outer/leaf 1", "task 2"]);
        assert!(nodes(&profile).iter().all(|(_, node)| !node.is_running()), "{profile}");
        assert_eq!((profile.root().count(), profile.metadata("seed")), (1, Some("7")));
        let below_root = profile.root().children().map(|node| node.total()).sum();
        assert!(profile.root().total() >= below_root, "{profile}");
    }
}

#[test]
#[ignore = "builds a plugin"]
fn the_lead_may_move_back_and_forth_and_under_an_open_scope() {
    let script = "a:leaf a:outer b:start a:leaf b:finish a:start b:leaf a:finish b:start a:leaf";
    let profile = run("bare", script);
    let count = |name| {
        nodes(&profile)
            .iter()
            .filter(|(_, n)| n.name() == name)
            .map(|(_, n)| n.count())
            .sum::<u64>()
    };
    assert_eq!((count("leaf"), count("outer")), (4, 1), "{profile}");
}

#[test]
#[ignore = "builds a plugin"]
fn sampled_calls_and_futures_follow_the_lead_and_the_switch() {
    let script = "b:start _ b:finish a:start _ a:finish b:start _ b:off _ b:on _ b:finish";
    let profile = run("bare", &script.replace('_', "a:sampled b:sampled a:tasks b:tasks"));
    assert_eq!(counts(&profile), ["sampled 800", "task 16"]);
    assert!(nodes(&profile).iter().all(|(_, node)| !node.is_running()), "{profile}");
}

#[test]
#[ignore = "builds a plugin"]
fn a_copy_of_an_unknown_version_is_reported_once() {
    let (profile, warnings) = run_with("host", "host:start later:on later:on host:leaf", &[]);
    assert_eq!(counts(&profile), ["leaf 1"]);
    assert_eq!(warnings.matches("version 99 of the interface").count(), 1, "{warnings}");
}
