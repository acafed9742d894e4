//! The differential flamegraph: before above after, to one scale, coloured by change in self time.
//!
//! Two pictures keep every width true, and show vanished paths as well as new ones. The file is whole
//! without its script, which only adds zoom and search. Lengths are pixels.

pub(super) mod layout;

use std::io::{self, Write};

use super::numbers::{amount, relative, signed, span};
use super::report::{
    differences, first, headline, in_brackets, method, muted_legend, remarks, unit_note,
};
use super::verdict;
use crate::analysis::diff::{Diff, Gate, Measure, Trend};
use crate::data::Node;
use crate::format::findings::words::Words;
use crate::format::html::palette::{self, Color, css_variables};
use crate::format::names::{ShortNames, cut, xml};
use crate::format::table::grid::{width as columns, wrapped};
use layout::Frame;

const WIDTH: f64 = 1200.0;
const MARGIN: f64 = 12.0;
const ROW: f64 = 18.0;
const TITLE_ROW: f64 = 32.0;
/// The width of a character in a frame, and the room that a frame keeps beside its label.
const CHAR_WIDTH: f64 = 7.25;
const PADDING: f64 = 6.0;
/// A frame that fails the gate is drawn at least this wide.
const FAILED_WIDTH: f64 = 2.0;

/// The most characters in a line of the notes, and the most notes of one kind.
const NOTE_CHARS: usize = 170;
const NOTES: usize = 4;

/// A class of the picture, and its colour.
const FILLS: [(&str, Color); 10] = [
    ("text", palette::INK),
    (".ground", palette::CARD),
    (".note", palette::SOFT),
    (".warning", palette::WARNING),
    (".button", palette::ACCENT),
    (".same", palette::SAME),
    (".slower", palette::SLOWER),
    (".faster", palette::FASTER),
    (".match>rect", palette::MATCH),
    (".above>rect", palette::CODE),
];

pub(super) fn write(diff: &Diff, gate: Option<Gate>, out: &mut dyn Write) -> io::Result<()> {
    let names = ShortNames::of(&diff.paths);
    let words = Words::quoting(&names, str::to_owned);
    let (trends, notes) = (diff.trends(gate), notes(diff, &Words::plain(&names), gate));
    let panels = layout::frames(diff, &trends);
    let heights = panels.each_ref().map(|frames| {
        TITLE_ROW + ROW * frames.iter().map(|frame| frame.depth + 1).max().unwrap_or(1) as f64
    });
    let mut y = TITLE_ROW;
    let height = y + ROW * notes.len() as f64 + heights[0] + heights[1] + MARGIN;

    write_head(out, height, gate.is_some())?;
    for (class, line) in &notes {
        y += ROW;
        text(out, class, MARGIN, y, line)?;
    }
    for (side, title) in ["Before", "After"].into_iter().enumerate() {
        let total = amount(diff.means(diff.paths.root(), Measure::Total)[side], diff.unit);
        text(out, "heading", MARGIN, y + 24.0, &format!("{title}: {total}"))?;
        y += heights[side];
        writeln!(out, r#"<g class="panel">"#)?;
        for frame in &panels[side] {
            let trend = trends[frame.path.id() as usize];
            draw(out, diff, &words, frame, y - (frame.depth + 1) as f64 * ROW, trend)?;
        }
        writeln!(out, "</g>")?;
    }
    let sizes = format!(
        "const [WIDTH, MARGIN, CHAR_WIDTH, PADDING, FAILED_WIDTH] = {:?};",
        [WIDTH, MARGIN, CHAR_WIDTH, PADDING, FAILED_WIDTH]
    );
    writeln!(out, "<script><![CDATA[\n{sizes}\n{}]]></script></svg>", include_str!("script.js"))
}

/// The styles, the title, the legend and the buttons.
fn write_head(out: &mut dyn Write, height: f64, has_gate: bool) -> io::Result<()> {
    let size = format!(r#"width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}""#);
    writeln!(out, r#"<svg xmlns="http://www.w3.org/2000/svg" {size}>"#)?;
    write!(out, "<style>{}{}", css_variables(), include_str!("style.css"))?;
    for (selector, color) in FILLS {
        // Some programs that draw SVG know no variables.
        writeln!(out, "{selector}{{fill:{};fill:var(--{})}}", color.hex(), color.name)?;
    }
    writeln!(out, r#"</style><rect class="ground" width="100%" height="100%"/>"#)?;
    text(out, "title", MARGIN, 26.0, "Differential flamegraph")?;
    let keys = [("faster", "faster"), ("same", "no change"), ("slower", "slower")];
    let failed = has_gate.then_some(("slower failed", "fails the gate"));
    for (at, (class, label)) in keys.into_iter().chain(failed).enumerate() {
        let x = 280.0 + 96.0 * at as f64;
        writeln!(out, r#"<rect class="{class}" x="{x}" y="15" width="12" height="12" rx="2"/>"#)?;
        text(out, "note", x + 17.0, 25.0, label)?;
    }
    // The script gives these their words, so a picture that cannot run it has no dead buttons.
    for (id, class, x) in
        [("found", "note", 200.0), ("reset", "button", 104.0), ("search", "button", 0.0)]
    {
        let x = WIDTH - MARGIN - x;
        writeln!(out, r#"<text id="{id}" class="{class}" x="{x}" y="25" text-anchor="end"/>"#)?;
    }
    Ok(())
}

/// The lines above the pictures, each with its class.
fn notes(diff: &Diff, words: &Words<'_>, gate: Option<Gate>) -> Vec<(&'static str, String)> {
    let mut warnings = first(diff.gaps.iter().map(|gap| verdict::gap(diff, words, gap)), NOTES);
    // A frame that fails may be too narrow for its name.
    let failures: Vec<_> = gate.into_iter().flat_map(|gate| diff.failures(gate)).collect();
    warnings.extend(first(failures.iter().map(|rise| verdict::rise(diff, words, rise)), NOTES));
    let unlike = differences(diff, words).into_iter();
    warnings.extend(first(unlike.map(|text| format!("The runs differ. {text}")), NOTES));
    let has_groups = diff.paths.nodes().any(|path| path.group().is_some());
    let lanes = "Each parallel group is a tower beside the main thread's, summed over its workers.";
    let colors = match gate {
        None => "Colour shows the change in self time.".into(),
        Some(Gate { fail_over, .. }) => format!(
            "Colour shows the change in self time. A path fails the gate if its {} rose by more \
             than {fail_over}%.",
            diff.gated.map_or("self time or total", |resource| resource.noun())
        ),
    };
    let legend = [
        Some(colors),
        Some(method(diff).replace("; * marks a", "; colour marks a")),
        has_groups.then(|| lanes.into()),
        muted_legend(diff),
        unit_note(diff),
    ];
    let legend = legend.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let warnings = warnings.into_iter().map(|text| ("warning", text));
    let notes =
        [("lead", headline(diff, words))].into_iter().chain(warnings).chain([("note", legend)]);
    let lines = |(class, text): (_, String)| {
        wrapped(&text, NOTE_CHARS).into_iter().map(move |line| (class, line))
    };
    notes.flat_map(lines).collect()
}

fn draw(
    out: &mut dyn Write,
    diff: &Diff,
    words: &Words<'_>,
    &Frame { path, x, width, depth }: &Frame<'_>,
    y: f64,
    trend: Option<Trend>,
) -> io::Result<()> {
    let labels = labels(diff, words, path, trend);
    let all_labels: Vec<String> =
        labels.iter().map(|text| xml(text).replace('"', "&quot;")).collect();
    write!(out, r#"<g data-frame="{} {depth} {x:.4} {width:.4e}" "#, path.id())?;
    write!(out, r#"data-labels="{}">"#, all_labels.join("&#10;"))?;
    write!(out, "<title>{}</title>", tooltip(diff, words, path, trend))?;

    let least = if trend.is_some_and(|trend| trend.fails) { FAILED_WIDTH } else { 0.0 };
    let width = if width > 2.0 { width - 1.0 } else { width }.max(least);
    let bounds = format!(r#"x="{x:.1}" y="{y}" width="{width:.1}" height="{}" rx="2""#, ROW - 1.0);
    write!(out, r#"<rect class="same" {bounds}/>"#)?;
    if let Some(trend) = trend {
        let ((class, opacity), failed) = (shade(trend), if trend.fails { " failed" } else { "" });
        write!(out, r#"<rect class="{class}{failed}" fill-opacity="{opacity:.2}" {bounds}/>"#)?;
    }
    let label = fitting(&labels, ((width - PADDING) / CHAR_WIDTH) as usize);
    let (x, y) = (x + PADDING / 2.0, y + 12.5);
    writeln!(out, r#"<text x="{x:.1}" y="{y}">{}</text></g>"#, xml(&label))
}

/// The name of a trend's colour, and how much of it to lay over grey.
pub(super) fn shade(Trend { change, fails, strength, .. }: Trend) -> (&'static str, f64) {
    // The faintest colour must still differ from grey, and the strongest from a failure's.
    let opacity = if fails { 1.0 } else { 0.2 + 0.6 * strength.sqrt() };
    (if fails || change.amount() > 0.0 { "slower" } else { "faster" }, opacity)
}

fn tooltip(diff: &Diff, words: &Words<'_>, path: Node<'_>, trend: Option<Trend>) -> String {
    let change = |measure| span(&diff.change(path, measure), diff.unit);
    let lines = [
        Some(words.long_path(path)),
        diff.moved_from(path).map(|old| format!("moved from {}", words.text(old))),
        Some(format!("self {}", change(Measure::SelfTime))),
        Some(format!("total {}", change(Measure::Total))),
        trend.filter(|trend| trend.fails).map(|_| "fails the gate".into()),
    ];
    lines.iter().flatten().map(|line| xml(line)).collect::<Vec<_>>().join("&#10;")
}

/// What a frame may say, the longest first. Remarks go first, then the numbers, and the name last.
fn labels(diff: &Diff, words: &Words<'_>, path: Node<'_>, trend: Option<Trend>) -> Vec<String> {
    let (name, remarks) = (words.name(path), in_brackets(&remarks(diff, path, "parallel")));
    let mut labels = match trend {
        None => vec![format!("{name}{remarks}")],
        Some(Trend { measure, change, .. }) => {
            let of = match measure {
                Measure::Total => "total ".into(),
                Measure::Own(resource) | Measure::InAll(resource) => {
                    format!("{} ", resource.noun())
                }
                Measure::SelfTime | Measure::Calls => String::new(),
            };
            let size = format!("{of}{}", signed(change.amount(), diff.unit_of(measure)));
            let percent = relative(change.amount(), change.before.mean);
            let percent = percent.map(|percent| format!(" ({percent})")).unwrap_or_default();
            vec![format!("{name}{remarks} {size}{percent}"), format!("{name} {size}")]
        }
    };
    // In `Type::method` and in `function (file:line)`, the function says the most.
    let function = name.split(" (").next().unwrap_or(&name);
    let is_path = !function.contains([' ', '<']);
    let function = function.rsplit([':', '.']).next().filter(|last| is_path && !last.is_empty());
    labels.extend([Some(&*name), function].into_iter().flatten().map(String::from));
    labels.dedup();
    labels
}

/// The first of `labels` that has at most `room` characters, or else the start of the last.
fn fitting(labels: &[String], room: usize) -> String {
    if let Some(label) = labels.iter().find(|label| columns(label) <= room) {
        return label.clone();
    }
    let starts = (2..room).rev().filter_map(|chars| labels.last().map(|last| cut(last, chars)));
    starts.into_iter().find(|start| columns(start) <= room).unwrap_or_default()
}

fn text(out: &mut dyn Write, class: &str, x: f64, y: f64, text: &str) -> io::Result<()> {
    writeln!(out, r#"<text class="{class}" x="{x}" y="{y}">{}</text>"#, xml(text))
}
