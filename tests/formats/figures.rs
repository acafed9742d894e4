//! Inputs on which the views once disagreed, each with the one right figure in every view.

use serde_json::Value;

use super::*;

/// A request handler that waits `query` seconds for its database.
fn server(query: f64) -> Profile {
    let future = |busy: f64, elapsed: f64| serde_json::json!({"total": busy, "count": 100, "is_future": true, "elapsed": elapsed});
    let (mut handle, mut wait) = (future(0.203, query + 0.3), future(0.001, query));
    wait["is_wait"] = true.into();
    handle["children"] =
        serde_json::json!({"db_query": wait, "render": {"total": 0.2, "count": 100}});
    parse(
        serde_json::json!({"total": query + 0.4, "count": 1, "children": {"handle": handle}})
            .to_string(),
    )
}

fn shown(profile: &Profile, format: Format) -> String {
    written(profile, format, &ViewOptions::default())
}

/// The table's row that starts with `name`, with single spaces.
fn table_row(profile: &Profile, name: &str) -> String {
    let table = profile.to_string();
    let mut rows =
        table.lines().map(|line| line.trim_start_matches(|c: char| !c.is_ascii_alphabetic()));
    rows.find(|row| row.starts_with(name)).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn page_data(profile: &Profile) -> Value {
    let page = shown(profile, Format::Html);
    let (_, json) = page.split_once("application/json\">").unwrap();
    serde_json::from_str(json.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn the_mean_of_a_running_scope_is_that_of_its_finished_calls() {
    let profile = parse(
        r#"{"total": 10, "count": 1, "children": {"step": {"total": 9, "count": 2, "running": 1,
        "min": 0.5, "max": 1.5, "histogram": [[1527, 1], [1625, 1]]}}}"#,
    );
    assert!(table_row(&profile, "step").contains("9.00 s 9.00 s 90.0% 2 1.00 s"));
    assert!(shown(&profile, Format::Csv).contains(",9.0,9.0,2,1.0,"));
    assert_eq!(page_data(&profile)["nodes"][1]["mean"], 1_000_000_000);
}

#[test]
fn open_timers_inside_each_other_have_their_childrens_total_everywhere() {
    let profile = parse(
        r#"{"total": 10, "count": 1, "children": {"a": {"total": 0, "count": 0, "children": {
        "b": {"total": 0, "count": 0, "children": {"c": {"total": 8, "count": 5}}}}}}}"#,
    );
    assert!(table_row(&profile, "root").starts_with("root 10.0 s 2.00 s"));
    assert!(table_row(&profile, "a").starts_with("a (8.00 s) 0 80.0%"));
    assert_eq!(
        profile.findings()[0].to_string(),
        "Self time of the main thread: 80.0% in `c` (8.00 s) and 20.0% outside any timer (2.00 s)."
    );
    assert!(shown(&profile, Format::Csv).contains(r#""a",1,8.0,0.0,0,,"#));
    let node = &page_data(&profile)["nodes"][1];
    assert_eq!((&node["total"], &node["ofChildren"]), (&8_000_000_000u64.into(), &true.into()));
    assert_eq!(profile.find(&["a"]).unwrap().total().as_nanos(), 0, "the data stays as recorded");
}

#[test]
fn an_async_wait_has_its_elapsed_time_everywhere_and_the_run_keeps_its_length() {
    let profile = server(5.0);
    assert!(table_row(&profile, "db_query").contains("5.00 s 5.00 s 92.6%"));
    assert!(table_row(&profile, "root").starts_with("root 5.40 s 198 ms"));
    assert!(profile.findings()[0].to_string().contains(": 92.6% waiting in `db_query` (5.00 s"));
    let page = page_data(&profile);
    assert_eq!(page["shares"][page["nodes"][2]["share"].as_u64().unwrap() as usize][0], "92.6%");
    assert_eq!(page["layouts"][0]["widths"][2], 5_000_000_000u64);
    #[cfg(feature = "flamegraph")]
    for tooltip in
        ["root (5.40 s, 100%)", "handle (203 ms, 3.8%)", "db_query [elapsed] (5.00 s, 92.6%)"]
    {
        assert!(shown(&profile, Format::Svg).contains(&format!("<title>{tooltip}<")), "{tooltip}");
    }
}

#[cfg(feature = "diff")]
#[test]
fn a_diff_gives_a_longer_async_wait_to_the_wait() {
    let text = timertree::Diff::new(&[server(2.0)], &[server(5.0)]).unwrap().to_string();
    let first = text.lines().nth(4).unwrap();
    assert!(first.contains("+3.00 s") && first.ends_with("handle > db_query (wait)"), "{text}");
    assert!(!text.contains("outside any timer") && !text.contains("overlap"), "{text}");
}

#[test]
fn the_pages_layout_per_worker_has_the_mean_in_both_widths_and_tooltips() {
    let page = page_data(&parse(FORMAT_1));
    let layout = &page["layouts"][1];
    assert_eq!(layout["key"], "per-worker");
    for (node, seconds, share) in [(2, 9, "90.0%"), (3, 7, "77.8%")] {
        let nanos = seconds * 1_000_000_000u64;
        assert_eq!(layout["widths"][node], nanos);
        assert_eq!(layout["divided"][node.to_string()], serde_json::json!([nanos, share]));
    }
}

#[test]
fn a_share_in_a_finding_is_the_share_in_the_table_where_children_exceed_their_parent() {
    let profile = parse(PYTHON);
    assert!(table_row(&profile, "optimize").contains("70.0 s 70.0 s 117%"));
    assert!(profile.to_string().contains("`thread_root`: 117% in `optimize` (70.0 s)"));
}

#[test]
fn every_view_marks_a_muted_scope() {
    let (muted, plain) = (parse(MUTED), parse(FORMAT_1));
    let svg = cfg!(feature = "flamegraph").then_some(Format::Svg);
    for format in [Format::Text, Format::Html].into_iter().chain(svg) {
        let explains = |profile| shown(profile, format).contains("its count is a lower bound");
        assert!(explains(&muted) && !explains(&plain), "{format:?}");
    }
    assert!(table_row(&muted, "Tree::walk").starts_with("Tree::walk [muted]"));
    assert!(shown(&muted, Format::Folded).contains(";sim::Tree::walk [muted] 1000000001\n"));
    #[cfg(feature = "diff")]
    {
        let diff = timertree::Diff::new(&[plain], &[muted]).unwrap();
        assert!(diff.to_string().contains("Muted scopes: none before, `Tree::walk` after."));
        assert!(diff.per("walk").unwrap_err().to_string().contains("it was muted"));
    }
}
