//! The flamegraph, read back by a strict XML parser.

use super::*;

struct DrawnBox {
    name: String,
    width: u64,
    fill: String,
}

fn draw(profile: &Profile, options: &ViewOptions) -> (String, Vec<DrawnBox>) {
    let svg = written(profile, Format::Svg, options);
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let xml = roxmltree::Document::parse_with_options(&svg, options).unwrap();
    assert!(!xml.descendants().any(|node| node.has_tag_name("img")));
    let frames = xml.descendants().filter(|node| node.has_tag_name("title")).map(|title| {
        let rect = title.next_sibling_element().unwrap();
        let attribute = |name| rect.attributes().find(|a| a.name() == name).unwrap().value();
        let name = title.text().unwrap().rsplit_once(" (").unwrap().0.into();
        DrawnBox { name, width: attribute("w").parse().unwrap(), fill: attribute("fill").into() }
    });
    let frames = frames.collect();
    (svg, frames)
}

fn frame<'a>(frames: &'a [DrawnBox], name: &str) -> &'a DrawnBox {
    let mut found = frames.iter().filter(|frame| frame.name == name);
    let frame = found.next().unwrap_or_else(|| panic!("no frame is called {name}"));
    assert!(found.next().is_none(), "{name} is drawn twice");
    frame
}

#[test]
fn any_name_is_one_frame_of_plain_text() {
    let options = ViewOptions { title: Some("<img> & \u{1b}".into()), ..ViewOptions::default() };
    let (svg, frames) = draw(&awkward(), &options);
    for name in NAMES {
        let shown = name.replace('\n', r"\n").replace('\u{1b}', r"\u{1b}");
        assert_eq!(frame(&frames, &shown).width, 2_000_000_000);
    }
    assert_eq!(svg, draw(&awkward(), &options).0);
    assert!(draw(&Profile::default(), &options).1.is_empty());
    let (_, frames) = draw(&awkward(), &ViewOptions { focus: Some("# comment".into()), ..options });
    assert_eq!(frame(&frames, "# comment [from root]").width, 2_000_000_000);
}

#[test]
fn each_layout_has_its_widths_and_says_which_it_is() {
    let (svg, frames) = draw(&parse(PYTHON), &ViewOptions::default());
    assert!(svg.contains("Lanes: ") && svg.contains("<title>step (150 s, 75.0%)"));
    assert_eq!(frame(&frames, "root").width, 10_000_000_000);
    assert_eq!(frame(&frames, "worker_root [parallel, from workers]").width, 200_000_000_000);
    assert_eq!(frame(&frames, "update").width, 70_000_000_000);
    let (svg, frames) =
        draw(&parse(PYTHON), &ViewOptions { nested: true, ..ViewOptions::default() });
    assert!(svg.contains("Nested: "));
    assert_eq!(frame(&frames, "root").width, 280_000_000_000);
}

#[test]
fn work_waits_and_parallel_time_have_the_colours_of_the_page() {
    let (svg, frames) = draw(&parse(FORMAT_1), &ViewOptions::default());
    let page = written(&parse(FORMAT_1), Format::Html, &ViewOptions::default());
    let in_page = |meaning: &str| {
        let hex = &page.split_once(&format!("--{meaning}:#")).unwrap().1[..6];
        let [_, red, green, blue] = u32::from_str_radix(hex, 16).unwrap().to_be_bytes();
        format!("rgb({red},{green},{blue})")
    };
    for (name, meaning) in [("train", "main"), ("lock", "wait"), ("Env::step", "parallel")] {
        assert_eq!(frame(&frames, name).fill, in_page(meaning));
    }
    assert!(svg.contains(&format!("searchcolor = '{}'", in_page("match"))));
    assert_eq!(frame(&frames, "fetch [elapsed]").width, 3_000_000_000);
}

#[test]
fn times_that_overflow_in_sum_are_scaled() {
    let huge = r#"{"total": 18e9, "count": 1, "is_parallel": true}"#;
    let json =
        format!(r#"{{"total": 18e9, "count": 1, "children": {{"a": {huge}, "b": {huge}}}}}"#);
    let (_, frames) = draw(&parse(json), &ViewOptions::default());
    assert_eq!(frame(&frames, "all").width, 3 * frame(&frames, "root").width);
}
