use std::io::Write;

use fastrand::Rng;
use serde_json::{Value, json};
use timertree_profile::format::Format;
use timertree_profile::format::options::ViewOptions;

use super::*;

fn import(bytes: impl AsRef<[u8]>, unit: &str) -> Result<Imported, Error> {
    read(bytes.as_ref(), 0, "x", unit.parse().ok())
}

/// Each path as `a/b microseconds calls`, with `*` after a group and `+` after an open scope.
fn rows(profile: &Profile) -> Vec<String> {
    let (mut rows, mut path) = (Vec::new(), Vec::new());
    for (depth, node) in profile.root().walk() {
        path.truncate(depth);
        let begins_group =
            node.is_parallel() && path.iter().all(|name: &String| !name.ends_with('*'));
        let mark = if begins_group {
            "*"
        } else if node.is_running() {
            "+"
        } else {
            ""
        };
        path.push(format!("{}{mark}", node.name()));
        let micros = node.total().as_nanos() as f64 / 1e3;
        rows.push(format!("{} {micros} {}", path[1..].join("/"), node.count()));
    }
    rows
}

fn rows_of(bytes: impl AsRef<[u8]>) -> Vec<String> {
    rows(&import(bytes, "us").unwrap().profile)
}

fn error_of(bytes: impl AsRef<[u8]>) -> String {
    import(bytes, "").err().expect("an error").to_string()
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}

fn written(format: Format, profile: &Profile) -> Vec<u8> {
    let mut bytes = Vec::new();
    format.write(profile, &ViewOptions::default(), &mut bytes).unwrap();
    bytes
}

fn complete(name: &str, start: u64, duration: u64) -> Value {
    json!({ "ph": "X", "name": name, "ts": start, "dur": duration, "pid": 1, "tid": 1 })
}

fn edge(phase: &str, name: &str, time: u64) -> Value {
    json!({ "ph": phase, "name": name, "ts": time, "pid": 1, "tid": 1 })
}

const STACKS: &str =
    "# comment\nmain;parse it;lex 3\n\nmain 1.5\n[unknown];f\t2\nmain;parse it;lex 4";

#[test]
fn stacks_add_up_by_path_and_get_no_calls() {
    let want = [
        " 10.5 0",
        "[unknown] 2 0",
        "[unknown]/f 2 0",
        "main 8.5 0",
        "main/parse it 7 0",
        "main/parse it/lex 7 0",
    ];
    assert_eq!(rows_of(STACKS), want);
}

#[test]
fn every_format_is_read_gzipped_and_as_windows_saves_it() {
    let trace = format!("[\n{}\n]", complete("naïve", 0, 5));
    for text in [STACKS, &trace, r#"{"total": 1, "count": 1}"#] {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [gzipped(text.as_bytes()), windows.into_bytes(), gzipped(&utf16), utf16] {
            assert_eq!(rows_of(bytes), rows_of(text));
        }
        let packed = gzipped(text.as_bytes());
        assert!(error_of(&packed[..packed.len() - 9]).contains("cut short"));
    }
}

#[test]
fn a_unit_is_a_time_or_a_rate() {
    let total = |unit| import("a 99", unit).unwrap().profile.root().total().as_nanos();
    assert_eq!(
        ["ns", "2.5 µs", "10ms", "99Hz"].map(total),
        [99, 247_500, 990_000_000, 1_000_000_000]
    );
    assert!(
        ["", "10", "0ms", "-1s", "Hz", "min"]
            .iter()
            .all(|unit| unit.parse::<WeightUnit>().is_err())
    );
}

#[test]
fn our_own_stacks_come_back_with_their_groups_and_names() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..30 {
        let stacks =
            written(Format::Folded, &timertree_profile::data::testing::lifelike(&mut rng, 0));
        assert_eq!(written(Format::Folded, &import(&stacks, "ns").unwrap().profile), stacks);
        assert_eq!(written(Format::Folded, &import(&stacks, "").unwrap().profile), stacks);
    }
    let stacks = "root;f<[u8\u{ff1b} 4]> 5\nenv [4 workers, from train];step\u{a0}2 30\n";
    assert_eq!(rows_of(stacks), [" 5 0", "env* 30 0", "env*/step 2 30 0", "f<[u8; 4]> 5 0"]);
}

#[test]
fn ids_and_addresses_are_no_part_of_a_name() {
    let stacks = "process 81:\"py a\";thread (0x7F): Main;<method_add_at_0x7f3a> 1\n\
                  process 92:\"py a\";thread (95): Main;<method_add_at_0x5510> 2";
    assert_eq!(rows_of(stacks)[3..], ["process \"py a\"/thread: Main/<method_add> 3 0"]);
    let steps = json!([complete("ProfilerStep#1", 0, 4), complete("ProfilerStep#2", 4, 4)]);
    assert_eq!(rows_of(steps.to_string()), [" 8 1", "ProfilerStep 8 2"]);
}

/// Adds random calls between `start` and `end`, each as its path, start and end, callers first.
fn add_calls(
    rng: &mut Rng,
    above: &str,
    [mut start, end]: [u64; 2],
    calls: &mut Vec<(String, u64, u64)>,
) {
    while end - start > 2 && rng.u8(..5) > 0 {
        // A call may begin or end with its caller, and begin as the call before it ends.
        let from = start + rng.u64(..2);
        let to = rng.u64(from + 1..=end - u64::from(from == start));
        let path = format!("{above}/{}{}", rng.char('a'..='c'), above.len());
        calls.push((path.clone(), from, to));
        add_calls(rng, &path, [from, to], calls);
        start = to;
    }
}

#[test]
fn events_of_either_kind_give_the_same_tree_in_any_order() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..300 {
        let mut calls = vec![("top".to_owned(), 0, 200)];
        add_calls(&mut rng, "top", [1, 199], &mut calls);
        let (mut events, mut sums) = (Vec::new(), std::collections::BTreeMap::new());
        for (path, start, end) in &calls {
            let name = path.rsplit('/').next().unwrap();
            match rng.bool() {
                true => events.push(complete(name, *start, end - start)),
                false => events.extend([edge("B", name, *start), edge("E", name, *end)]),
            }
            let (total, count) = sums.entry(path).or_insert((0, 0));
            (*total, *count) = (*total + end - start, *count + 1);
        }
        rng.shuffle(&mut events);
        let want = sums.iter().map(|(path, (total, count))| format!("{path} {total} {count}"));
        let trace = json!({ "traceEvents": events }).to_string();
        assert_eq!(rows_of(&trace)[1..], want.collect::<Vec<_>>(), "{trace}");
    }
}

#[test]
fn a_list_may_lack_its_bracket_and_a_call_its_end() {
    let events =
        format!("[{},\n{},{}", edge("B", "main", 10), edge("B", "f", 12), edge("E", "", 17));
    for end in ["", ",", ",\n", "]", ",]"] {
        assert_eq!(rows_of(format!("{events}{end}")), [" 7 1", "main+ 7 0", "main+/f 5 1"]);
    }
    assert!(error_of(&events[..events.len() - 3]).contains("cut short"));
    assert!(error_of(format!(r#"{{"traceEvents": {events}"#)).contains("cut short"));
}

#[test]
fn threads_and_processes_become_groups_of_those_with_like_names() {
    let mut events = Vec::new();
    for (pid, tid, thread, time) in
        [(7, 1, "Main", 10), (7, 2, "io-1", 3), (7, 3, "io-2", 4), (8, 1, "Main", 6)]
    {
        events
            .push(json!({ "ph": "X", "name": "f", "ts": 0, "dur": time, "pid": pid, "tid": tid }));
        events.push(json!({ "ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": { "name": thread } }));
    }
    let profile = import(json!(events).to_string(), "").unwrap().profile;
    let want = [
        " 10 1",
        "processes* 16 2",
        "processes*/Main 16 2",
        "processes*/Main/f 16 2",
        "processes*/io 7 2",
        "processes*/io/f 7 2",
    ];
    assert_eq!(rows(&profile), want);
    let workers = profile.find(&["processes", "io", "f"]).unwrap().workers().unwrap();
    assert_eq!((workers.count(), workers.slowest()), (2, Some("process#7/io-2")));
}

#[test]
fn times_since_1970_keep_their_nanoseconds_and_odd_arguments_do_no_harm() {
    let trace = r#"{"schemaVersion": 1, "traceEvents": [
        {"args": {"x": NaN, "y": ["}", "\"]"]}, "ph": "X", "name": "a\u00e9", "pid": "GPU", "tid": null,
         "ts": 1700000000000000.001, "dur": "0.002"},
        {"ph": "X", "name": "Total a", "ts": 0, "dur": 9, "tid": 2, "args": {"count": 1, "avg ms": 0}},
        {"ph": "C", "name": "memory"}], "more": {"traceEvents": 1}}"#;
    assert_eq!(rows_of(trace), [" 0.002 1", "aé 0.002 1"]);
}

#[test]
fn what_is_left_out_or_moved_is_counted() {
    let events = [edge("E", "x", 0), edge("b", "y", 1), complete("a", 0, 10), complete("b", 5, 10)];
    let Imported { profile, notes } = import(json!(events).to_string(), "").unwrap();
    assert_eq!(rows(&profile), [" 15 1", "a 10 1", "b 10 1"]);
    assert!(notes.len() == 3 && notes.iter().all(|note| note.ends_with("(1 in all)")), "{notes:?}");
}

#[test]
fn another_format_is_named_with_what_can_be_read() {
    let pprof = written(Format::Pprof, &import("a 1", "ms").unwrap().profile);
    let files: [(&[u8], &str); 8] = [
        (&pprof, "pprof"),
        (br#"{"$schema": "https://www.speedscope.app/file-format-schema.json"}"#, "speedscope"),
        (br#"{"meta": {"interval": 1}, "libs": [], "threads": []}"#, "Firefox"),
        (br#"{"nodes": [{"id": 1, "callFrame": {"functionName": "(root)"}}]}"#, "cpuprofile"),
        (b"\n\x04\x40\x01\x50\x01\n\x02\x40\x02", "Perfetto"),
        (b"__rec=node,id=12,attr=10,data=64,parent=3\n", "Caliper"),
        (br#"{"data": [[1]], "columns": ["time"], "column_metadata": []}"#, "Caliper"),
        (b"PERFILE2h\0\0\0", "perf"),
    ];
    for (bytes, format) in files {
        let error = error_of(bytes);
        assert!(error.contains(format) && error.ends_with(READABLE), "{error}");
    }
}

#[test]
fn bad_input_and_limits_give_the_place_and_the_cause() {
    let begins = json!(vec![edge("B", "f", 1); 1025]).to_string();
    let cases = [
        ("a 1\na;b\n".into(), "line 2: expected a weight"),
        ("a 1\nb -2\n".into(), "line 2: expected a weight"),
        ("a 1\rb 2\r".into(), "line 1 holds a carriage return"),
        ("a 1e30".into(), "line 1: the weight 1e30 is too large"),
        ("a;b 1 2\na 3 4".into(), "differential stacks"),
        (format!("{}a 1", "a;".repeat(1100)), "more than 1024 levels"),
        (format!("a 1\n{} 1", "a".repeat(4 << 20)), "line 2 is longer than the limit"),
        (r#"[{"ph": "X", "dur": 1}]"#.into(), r#"line 1, byte 22: the event has no "ts""#),
        (r#"[{"ph": "X", "ts": 1, "dur": -5}]"#.into(), "is negative"),
        (r#"[{"ph": "i", "ts": 1}]"#.into(), "no trace events with a duration"),
        (format!(r#"[{{"args": {}"#, "[".repeat(2000)), "over 1024 levels"),
        (begins, "more than 1024 levels"),
    ];
    for (text, cause) in cases {
        let error = error_of(&text);
        assert!(error.starts_with("cannot read x: ") && error.contains(cause), "{error}");
    }
    assert!(read(&b"a 1"[..], MAX_BYTES + 1, "x", None).is_err());
}
