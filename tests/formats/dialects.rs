//! Every writer's dialect, and every way to spell one file.

use std::time::Duration;

use super::*;

#[test]
fn version_1_opens_whole() {
    let profile = parse(FORMAT_1);
    assert_eq!(
        written(&profile, Format::Json, &ViewOptions::default()),
        FORMAT_1.replace("\r\n", "\n")
    );
    let step = profile.find(&["train", "env", "step"]).unwrap();
    assert_eq!((step.count(), step.quantile(0.5)), (21, Some(Duration::from_secs(1))));
    let workers = step.workers().unwrap();
    assert_eq!((workers.count(), workers.lost(), workers.slowest()), (3, 1, Some("env#2")));
    assert_eq!(profile.find(&["train", "walk"]).unwrap().total(), Duration::new(1, 1));
    assert_eq!(profile.gauge("reward").unwrap().max(), f64::INFINITY);
    assert_eq!(profile.counter("bytes_sent"), Some(1 << 20));
}

#[test]
fn a_muted_node_stays_muted_in_a_file_and_in_a_merge() {
    let json = |profile| written(&profile, Format::Json, &ViewOptions::default());
    assert_eq!(json(parse(MUTED)), MUTED.replace("\r\n", "\n"));
    let merged = Profile::parallel("ranks", [MUTED, FORMAT_1].map(parse));
    assert_eq!(json(merged).matches(r#""is_muted": true"#).count(), 1);
}

#[test]
fn groups_of_ml_agents_nest_and_have_no_invented_workers() {
    let profile = parse(PYTHON);
    let node = |path: &[&str]| profile.find(path).unwrap();
    assert_eq!(node(&["workers"]).self_time(), Duration::from_secs(2));
    let group = node(&["workers", "worker_root"]);
    assert!(group.is_parallel() && group.workers().is_none() && group.count() == 500);
    let open = node(&["workers", "worker_root", "thread_root"]);
    assert_eq!((open.total(), open.count()), (Duration::ZERO, 0));
    assert_eq!(
        written(&profile, Format::Json, &ViewOptions::default()).matches(r#""group""#).count(),
        2
    );
}

#[test]
fn metadata_of_ml_agents_survives_export() {
    let again = parse(written(&parse(PYTHON), Format::Json, &ViewOptions::default()));
    assert_eq!(again, parse(PYTHON));
    assert_eq!(again.metadata("timer_format_version"), Some("0.1.0"));
    assert_eq!(again.metadata("command_line_arguments"), Some("learn --token SECRET é😀\u{fffd}"));
}

#[test]
fn lists_and_csharp_give_what_objects_give() {
    let objects = r#"{"name":"root","total":2,"count":1,"children":{"a/b":{"total":0.00001,"count":3}},
        "gauges":{"g":{"value":1,"min":-Infinity,"max":Infinity,"count":2}}}"#;
    let lists = r#"{"total":2,"count":1,"children":[{"total":1e-5,"count":3,"name":"a/b"}],
        "gauges":[{"name":"g","value":1,"min":-Infinity,"max":Infinity,"count":2}]}"#;
    let csharp = r#"{"count":1,"gauges":{"g":{"count":2,"max":INF,"min":-INF,"value":1,"weightedAverage":NaN}},"self":9,"total":2,"children":{"a\/b":{"count":3,"self":1,"total":1E-05,"children":null}}}"#;
    assert_eq!([parse(lists), parse(csharp)], [parse(objects), parse(objects)]);
}

#[test]
fn a_negative_count_or_time_of_csharp_opens_and_is_named() {
    let profile = parse(
        r#"{"count":1,"self":1,"total":9,"children":{
        "DecideAction":{"count":-2147483000,"self":5,"total":5,"children":null},
        "AgentAct":{"count":7,"self":0,"total":-3599.5,"children":null},
        "Sound":{"count":2,"self":-0.0,"total":3,"children":null}}}"#,
    );
    let numbers = |name| profile.find(&[name]).map(|node| (node.count(), node.total().as_secs()));
    assert_eq!(
        ["DecideAction", "AgentAct", "Sound"].map(|name| numbers(name).unwrap()),
        [(2_147_484_296, 5), (7, 0), (2, 3)]
    );
    let told = |profile: &Profile| {
        let found = profile.findings().into_iter().find(|finding| finding.kind() == "negative");
        found.map(|finding| finding.to_string())
    };
    let sentence = told(&profile).unwrap();
    assert!(sentence.contains("for `DecideAction` and `AgentAct`, from"), "{sentence}");
    let exported = parse(written(&profile, Format::Json, &ViewOptions::default()));
    let sent = postcard::from_bytes(&postcard::to_stdvec(&profile).unwrap()).unwrap();
    assert_eq!([told(&exported), told(&sent)], [Some(sentence.clone()), Some(sentence)]);
    assert_eq!(told(&parse(PYTHON)), None);
}

#[test]
fn a_null_in_a_gauge_is_not_made_up() {
    let gauge = parse(PYTHON.replace("-Infinity", "null")).gauge("Agent.Reward.mean").unwrap();
    assert!(gauge.min().is_nan() && gauge.value() == 0.5);
}

#[test]
fn encodings_and_spellings_do_not_matter() {
    let text = PYTHON.replace("\"step\"", "\"stép😀\"");
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let marked = format!("\u{feff}{text}");
    let variants: [Vec<u8>; 8] = [
        marked.clone().into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(&text, u16::to_le_bytes),
        text.replace('\n', "\r\n").into(),
        text.replace("\"count\": 500,", "\"count\": 500.0,").into(),
        text.replace("\"self\"", r#""new": {"a": [1, {"total": -1}, "}"], "b": null}, "self""#)
            .into(),
        text.replace("\"total\": 200.0, \"count\": 500", "\"count\": 5E2, \"total\": 200").into(),
    ];
    for variant in variants {
        assert_eq!(parse(variant), parse(&text));
    }
}

#[test]
fn a_summary_of_workers_stands_in_for_their_shares() {
    let profile = parse(
        r#"{"total":1,"count":1,"children":{"env":{"total":30,"count":4,"group":"process",
        "workers":{"count":4,"min":6.8,"mean":7.5,"max":9.4,"slowest":"env#2"}}}}"#,
    );
    let workers = profile.find(&["env"]).unwrap().workers().unwrap();
    assert_eq!((workers.count(), workers.slowest()), (4, Some("env#2")));
    assert_eq!(
        [workers.min(), workers.mean(), workers.max()].map(|t| t.as_millis()),
        [6800, 7500, 9400]
    );
}

#[test]
fn a_folder_stands_for_its_timer_file() {
    let dir = tempfile::tempdir().unwrap();
    let error = Profile::load(dir.path()).unwrap_err().to_string();
    assert!(error.ends_with("holds no timers.json or run_logs/timers.json"), "{error}");
    for (name, text) in [("run_logs/timers.json", PYTHON), ("timers.json", FORMAT_1)] {
        parse(text).save(dir.path().join(name)).unwrap();
        assert_eq!(Profile::load(dir.path()).unwrap(), parse(text));
    }
}
