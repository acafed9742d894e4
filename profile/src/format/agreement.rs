//! Takes seeded random profiles through every format, and compares the figures that each shows.
//!
//! CSV has exact numbers, so every other output is read back and compared with CSV.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::Value;

use super::Format;
use super::options::{Sort, ViewOptions};
use super::units::{count, duration, share};
use crate::Profile;
use crate::analysis::figures::Ratio;
use crate::data::testing::lifelike;

/// One line of CSV.
#[derive(Debug)]
struct Expected {
    /// Without the root.
    path: Vec<String>,
    total: u64,
    self_time: u64,
    count: u64,
    mean: Option<u64>,
    p95: Option<u64>,
    share: String,
    is_parallel: bool,
    is_muted: bool,
}

impl Expected {
    fn name(&self) -> &str {
        self.path.last().map_or("root", String::as_str)
    }
}

fn bytes(profile: &Profile, format: Format, options: &ViewOptions) -> Vec<u8> {
    let mut bytes = Vec::new();
    format.write(profile, options, &mut bytes).unwrap();
    bytes
}

fn text(profile: &Profile, format: Format, options: &ViewOptions) -> String {
    String::from_utf8(bytes(profile, format, options)).unwrap()
}

fn read_csv(csv: &str) -> Vec<Expected> {
    let header: Vec<&str> = csv.lines().next().unwrap().split(',').collect();
    // By depth, the total of the nearest group or the root.
    let mut lanes: Vec<u64> = Vec::new();
    let each = csv.lines().skip(1).map(|line| {
        let cells: BTreeMap<&str, &str> = header.iter().copied().zip(line.split(',')).collect();
        let nanos = |key| {
            let (seconds, fraction) = str::split_once(cells[key], '.')?;
            Some(format!("{seconds}{fraction:0<9}").parse::<u64>().unwrap())
        };
        let path: Vec<String> =
            cells["path"].trim_matches('"').split(" > ").skip(1).map(Into::into).collect();
        let (total, is_top) =
            (nanos("total").unwrap(), path.is_empty() || !cells["group"].is_empty());
        lanes.truncate(path.len());
        lanes.push(if is_top { total } else { lanes[path.len() - 1] });
        Expected {
            share: share(Ratio { part: total, whole: lanes[if is_top { 0 } else { path.len() }] }),
            path,
            total,
            self_time: nanos("self").unwrap(),
            count: cells["count"].parse().unwrap(),
            mean: nanos("mean"),
            p95: nanos("p95"),
            is_parallel: cells["is_parallel"] == "true",
            is_muted: cells["is_muted"] == "true",
        }
    });
    each.collect()
}

/// Runs `check` on folded and unfolded views, whose boxes and rows are all in the order of CSV.
fn for_each_view(check: impl Fn(&Profile, &ViewOptions, &[Expected])) {
    for seed in 0..150 {
        println!("seed {seed}");
        let profile = lifelike(&mut Rng::with_seed(seed), seed as u32 % 3);
        let (unfold, sort) = (seed % 2 == 0, Some(Sort::Name));
        let options = ViewOptions { unfold, sort, nested: true, ..ViewOptions::default() };
        check(&profile, &options, &read_csv(&text(&profile, Format::Csv, &options)));
    }
}

/// Each row's name, its tags, and its cells with single spaces and without marks.
fn table_rows(table: &str) -> Vec<(String, String, String)> {
    let lines = table.lines().skip(1).take_while(|line| !line.is_empty() && !line.ends_with('.'));
    let rows = lines.filter(|line| !line.contains(" process")).map(|line| {
        let line = line.trim_start_matches(|c: char| !c.is_ascii_lowercase());
        let (name, rest) = line.split_once(' ').unwrap();
        let (tags, cells) = rest.split_once(']').unwrap_or(("", rest));
        let cells =
            cells.replace(['~', '(', ')'], "").split_whitespace().collect::<Vec<_>>().join(" ");
        (name.into(), tags.into(), cells + " ")
    });
    rows.collect()
}

#[test]
fn the_table_agrees() {
    for_each_view(|profile, options, expected| {
        let rows = table_rows(&text(profile, Format::Text, options));
        assert_eq!(rows.len(), expected.len());
        for ((name, tags, cells), want) in rows.iter().zip(expected) {
            let mut figures =
                vec![duration(want.total), duration(want.self_time), want.share.clone()];
            figures.push(count(want.count));
            figures.extend([want.mean, want.p95].into_iter().flatten().map(duration));
            assert!(cells.starts_with(&(figures.join(" ") + " ")), "{cells} {want:?}");
            assert_eq!((&**name, tags.contains("muted")), (want.name(), want.is_muted));
        }
    });
}

#[test]
fn the_flat_table_agrees() {
    for_each_view(|profile, options, expected| {
        let flat = ViewOptions { flat: true, ..options.clone() };
        for (name, tags, cells) in table_rows(&text(profile, Format::Text, &flat)) {
            let function = (&*name, tags.contains("parallel"));
            let paths = expected.iter().filter(|want| (want.name(), want.is_parallel) == function);
            let self_time = duration(paths.clone().map(|want| want.self_time).sum());
            let calls = count(paths.clone().map(|want| want.count).sum());
            let (_, after_self) = cells.rsplit_once(['%', '×', '-']).unwrap();
            assert!(cells.contains(&format!(" {self_time} ")), "{cells} {self_time}");
            assert!(after_self.starts_with(&format!(" {calls} ")), "{cells} {calls}");
            assert_eq!(tags.contains("muted"), paths.clone().any(|want| want.is_muted));
        }
    });
}

#[test]
fn the_finding_on_self_time_agrees() {
    for_each_view(|profile, options, expected| {
        let table = text(profile, Format::Text, options);
        let Some((_, sentence)) = table.split_once("Self time of the main thread: ") else {
            return;
        };
        let untimed = Ratio { part: expected[0].self_time, whole: expected[0].total };
        if sentence.lines().next().unwrap().contains("outside any timer") {
            let told = format!("{} outside any timer ({})", share(untimed), duration(untimed.part));
            assert!(sentence.contains(&told), "{sentence} {told}");
        }
        // A function with one path on the main thread has that path's self time.
        for want in expected.iter().filter(|want| !want.is_parallel) {
            let namesakes =
                expected.iter().filter(|other| !other.is_parallel && other.name() == want.name());
            let told =
                sentence.lines().next().unwrap().split_once(&format!("in `{}` (", want.name()));
            if let Some((_, time)) = told.filter(|_| namesakes.count() == 1) {
                assert!(
                    time.trim_start_matches('~').starts_with(&duration(want.self_time)),
                    "{sentence} {want:?}"
                );
            }
        }
    });
}

#[test]
fn folded_stacks_agree() {
    for_each_view(|profile, options, expected| {
        let folded = text(profile, Format::Folded, options);
        let found = folded.lines().map(|line| {
            let (stack, time) = line.rsplit_once(' ').unwrap();
            let last = stack.rsplit(';').next().unwrap();
            (last.split(' ').next().unwrap(), last.contains("muted"), time.parse().unwrap())
        });
        let wanted = expected.iter().map(|want| (want.name(), want.is_muted, want.self_time));
        assert_eq!(Vec::from_iter(found), Vec::from_iter(wanted.filter(|want| want.2 > 0)));
    });
}

#[test]
fn the_page_agrees() {
    for_each_view(|profile, options, expected| {
        let page = text(profile, Format::Html, options);
        let (_, json) = page.split_once("type=\"application/json\">").unwrap();
        let data: Value = serde_json::from_str(json.split_once("</script>").unwrap().0).unwrap();
        let nested = data["layouts"].as_array().unwrap().last().unwrap();
        assert_eq!(data["nodes"].as_array().unwrap().len(), expected.len());
        for (at, want) in expected.iter().enumerate() {
            let node = &data["nodes"][at];
            let found =
                ["total", if node["self"].is_null() { "total" } else { "self" }, "count", "mean"]
                    .map(|key| node[key].as_u64());
            assert_eq!(
                found,
                [Some(want.total), Some(want.self_time), Some(want.count), want.mean]
            );
            assert_eq!(node["calls"]["quantiles"][2].as_u64(), want.p95);
            assert_eq!(data["shares"][node["share"].as_u64().unwrap() as usize][0], *want.share);
            assert_eq!(node["tags"].to_string().contains("muted"), want.is_muted);
            let above = expected.iter().filter(|other| other.path.starts_with(&want.path));
            assert_eq!(nested["widths"][at], above.map(|other| other.self_time).sum::<u64>());
        }
    });
}

#[cfg(feature = "flamegraph")]
#[test]
fn the_flamegraph_agrees() {
    for_each_view(|profile, options, expected| {
        let svg = text(profile, Format::Svg, options)
            .replace(" in its children", "")
            .replace("&lt;", "<");
        let tooltips =
            svg.split("<title>").skip(1).map(|rest| rest.split_once("</title>").unwrap().0);
        let tooltips = tooltips.filter(|&tooltip| tooltip != "all (100%)").map(|tooltip| {
            let (label, figures) = tooltip.rsplit_once(" (").unwrap();
            (label.split(' ').next().unwrap(), label.contains("muted"), figures.to_owned())
        });
        let whole: u64 = expected.iter().map(|want| want.self_time).sum();
        let drawn = expected.iter().filter(|want| {
            let above = expected.iter().filter(|other| other.path.starts_with(&want.path));
            expected.len() > 1
                && above.map(|other| other.self_time).sum::<u64>() >= (whole / 10_000).max(1)
        });
        let wanted = drawn.map(|want| {
            (want.name(), want.is_muted, format!("{}, {})", duration(want.total), want.share))
        });
        let (mut found, mut wanted) = (Vec::from_iter(tooltips), Vec::from_iter(wanted));
        found.sort();
        wanted.sort();
        assert_eq!(found, wanted);
        assert_eq!(svg.contains("[muted]: its count is"), wanted.iter().any(|want| want.1));
    });
}

#[cfg(feature = "pprof")]
#[test]
fn pprof_agrees() {
    fn varint(bytes: &mut &[u8]) -> u64 {
        let digits =
            bytes.split_off(..=bytes.iter().position(|&byte| byte < 0x80).unwrap()).unwrap();
        digits.iter().rev().fold(0, |number, &byte| number << 7 | u64::from(byte & 0x7f))
    }
    /// The contents of each field 2: the samples of a profile, and the values of a sample.
    fn second_fields(mut message: &[u8]) -> Vec<&[u8]> {
        let mut found = Vec::new();
        while !message.is_empty() {
            let (key, number) = (varint(&mut message), varint(&mut message));
            let content = if key & 7 == 2 { message.split_off(..number as usize) } else { None };
            found.extend(content.filter(|_| key >> 3 == 2));
        }
        found
    }
    for_each_view(|profile, options, expected| {
        let mut message = Vec::new();
        let gzip = bytes(profile, Format::Pprof, options);
        std::io::copy(&mut flate2::read::GzDecoder::new(&gzip[..]), &mut message).unwrap();
        let samples = second_fields(&message).into_iter().map(|sample| {
            let mut values = second_fields(sample)[0];
            (varint(&mut values), varint(&mut values))
        });
        let wanted = expected.iter().map(|want| (want.count, want.self_time));
        assert_eq!(Vec::from_iter(samples), Vec::from_iter(wanted));
    });
}

#[cfg(feature = "diff")]
#[test]
fn the_diff_agrees() {
    use super::diff::{DiffFormat, DiffOptions};
    for_each_view(|profile, options, expected| {
        let after = std::slice::from_ref(profile);
        let diff =
            crate::Diff::with_recursion(&[Profile::default()], after, options.unfold).unwrap();
        let mut json = Vec::new();
        DiffOptions::default().write(&diff, DiffFormat::Json, &mut json).unwrap();
        let json: Value = serde_json::from_slice(&json).unwrap();
        for want in expected {
            let paths =
                json[if want.is_parallel { "parallel" } else { "main" }]["paths"].as_array();
            let row = paths
                .unwrap()
                .iter()
                .find(|row| row["path"] == Value::from(&want.path[..]))
                .unwrap();
            let nanos = |key: &str| (row[key]["change"].as_f64().unwrap() * 1e9).round() as u64;
            assert_eq!((nanos("total"), nanos("self")), (want.total, want.self_time));
            assert_eq!(row["calls"]["after"], want.count as f64);
            assert_eq!(row["is_muted"], want.is_muted);
        }
    });
}
