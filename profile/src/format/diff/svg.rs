//! The differential flamegraph: before above after, to one scale, coloured by change in self time.
//!
//! Two pictures keep every width true, and show vanished paths as well as new ones. Groups stand in
//! lanes beside the main thread, each at the same position in both.

use std::io::{self, Write};

use super::numbers::{signed, span, time};
use super::report::{headline, method, muted_legend, remarks};
use crate::analysis::diff::{Diff, Measure};
use crate::analysis::flame::FlameLayout;
use crate::data::Node;
use crate::format::findings::words::Words;
use crate::format::names::{ShortNames, xml};
use crate::format::table::grid::shorten;

/// Lengths are pixels.
const WIDTH: f64 = 1200.0;
const MARGIN: f64 = 12.0;
const ROW: f64 = 18.0;
const LANE_GAP: f64 = 6.0;
const CHAR_WIDTH: f64 = 7.25;
const NARROWEST: f64 = 0.3;
const HEAD: f64 = 92.0;
const PANEL_HEAD: f64 = 32.0;

/// A change below this part of the largest is not marked.
const FAINTEST: f64 = 0.01;

const STYLE: &str = "\
svg{background:var(--page);--page:#fff;--ink:#1c2128;--soft:#57606a;--same:#dfe2e6;--slower:#f0614f;--faster:#4d9bf0}\
@media(prefers-color-scheme:dark){\
svg{--page:#14171c;--ink:#eef1f5;--soft:#9aa4b2;--same:#363c46;--slower:#c4382b;--faster:#1f6bc9}}\
text{font:12px monospace;fill:#1c2128;fill:var(--ink);pointer-events:none;white-space:pre}\
.title{font:bold 17px sans-serif}.panel{font:bold 13px sans-serif}\
.note{font:12px sans-serif;fill:#57606a;fill:var(--soft)}.page{fill:#fff;fill:var(--page)}\
.same{fill:#dfe2e6;fill:var(--same)}.slower{fill:#f0614f;fill:var(--slower)}\
.faster{fill:#4d9bf0;fill:var(--faster)}g:hover>rect{stroke:var(--ink)}";

struct PlacedBox<'a> {
    path: Node<'a>,
    x: f64,
    width: f64,
    depth: usize,
}

pub(super) fn write(diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
    let names = ShortNames::of(&diff.paths);
    let words = Words { names: &names, quote: str::to_owned };
    let panels = lay_out(diff);
    let own = |path| diff.means(path, Measure::SelfTime);
    let largest = diff.paths.nodes().map(own).map(|[a, b]| (b - a).abs()).fold(0.0, f64::max);
    let levels = panels
        .each_ref()
        .map(|boxes| boxes.iter().map(|placed| placed.depth + 1).max().unwrap_or(1) as f64);
    let footer = muted_legend(diff);
    let height = footer.as_ref().map_or(0.0, |_| ROW)
        + HEAD
        + 2.0 * PANEL_HEAD
        + (levels[0] + levels[1]) * ROW
        + MARGIN;

    writeln!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">"#
    )?;
    writeln!(out, r#"<style>{STYLE}</style><rect class="page" width="100%" height="100%"/>"#)?;
    text(out, "title", MARGIN, 26.0, "Differential flamegraph")?;
    text(out, "note", MARGIN, 48.0, &headline(diff, &words))?;
    text(out, "note", MARGIN, 66.0, &method(diff).replace("; * marks a", "; colour marks a"))?;
    let layout = "Lanes layout: each parallel group is a tower beside the main thread's, summed \
                  over its workers.";
    text(out, "note", MARGIN, 84.0, layout)?;
    legend(out, largest)?;

    let mut top = HEAD;
    for (side, title) in ["Before", "After"].into_iter().enumerate() {
        let total = time(diff.means(diff.paths.root(), Measure::Total)[side]);
        text(out, "panel", MARGIN, top + 22.0, &format!("{title}: {total}"))?;
        top += PANEL_HEAD + levels[side] * ROW;
        for placed in &panels[side] {
            draw(out, diff, &words, placed, top - (placed.depth + 1) as f64 * ROW, largest)?;
        }
    }
    footer.map_or(Ok(()), |footer| text(out, "note", MARGIN, top + ROW, &footer))?;
    writeln!(out, "</svg>")
}

/// The boxes that are wide enough to see, before and after.
fn lay_out(diff: &Diff) -> [Vec<PlacedBox<'_>>; 2] {
    // The layout takes whole numbers, and a mean can be below a nanosecond.
    let self_times = |path| diff.means(path, Measure::SelfTime);
    let longest = diff.paths.nodes().flat_map(self_times).fold(f64::MIN_POSITIVE, f64::max);
    let sides = [0, 1].map(|side| {
        let units = |path| (self_times(path)[side] / longest * (1u64 << 50) as f64) as u64;
        FlameLayout::default().boxes(vec![diff.paths.root()], &units)
    });
    // Both sides have the same boxes in the same order. A tower gets the room of its wider side.
    let room = |at: usize| sides[0][at].width.max(sides[1][at].width) as f64;
    let rooms = (0..sides[0].len()).filter(|&at| sides[0][at].depth == 0).map(room);
    let all: f64 = rooms.clone().sum();
    let is_visible = |room: f64| room > all * NARROWEST / WIDTH;
    let towers = rooms.filter(|&room| is_visible(room)).count();
    let gap = LANE_GAP.min(WIDTH / 10.0 / towers as f64);
    let scale = (WIDTH - 2.0 * MARGIN - gap * towers.saturating_sub(1) as f64) / all;

    sides.each_ref().map(|side| {
        // By depth, where the next box starts.
        let (mut boxes, mut starts) = (Vec::new(), vec![MARGIN]);
        for (at, each) in side.iter().enumerate() {
            let (x, width) = (starts[each.depth], each.width as f64 * scale);
            starts.truncate(each.depth);
            let next = match each.depth {
                0 if is_visible(room(at)) => x + room(at) * scale + gap,
                0 => x,
                _ => x + width,
            };
            starts.extend([next, x]);
            if width >= NARROWEST {
                boxes.push(PlacedBox { path: each.node, x, width, depth: each.depth });
            }
        }
        boxes
    })
}

fn draw(
    out: &mut dyn Write,
    diff: &Diff,
    words: &Words<'_>,
    &PlacedBox { path, x, width, .. }: &PlacedBox<'_>,
    y: f64,
    largest: f64,
) -> io::Result<()> {
    let own = diff.change(path, Measure::SelfTime);
    let mut name = words.name(path) + &remarks(diff, path, "parallel");
    let total = span(&diff.change(path, Measure::Total));
    let tip = format!("{}&#10;self {}&#10;total {total}", xml(&words.long_path(path)), span(&own));
    let width = if width > 2.0 { width - 1.0 } else { width };
    let bounds = format!(r#"x="{x:.1}" y="{y}" width="{width:.1}" height="{}" rx="2""#, ROW - 1.0);
    write!(out, r#"<g><title>{tip}</title><rect class="same" {bounds}/>"#)?;
    let fits = ((width - 6.0) / CHAR_WIDTH) as usize;
    if own.amount().abs() > largest * FAINTEST && own.is_beyond_noise() != Some(false) {
        let class = if own.amount() > 0.0 { "slower" } else { "faster" };
        let strength = (own.amount().abs() / largest).sqrt();
        write!(out, r#"<rect class="{class}" fill-opacity="{strength:.2}" {bounds}/>"#)?;
        let amount = signed(own.amount());
        // A number that is cut short would mislead, so the name is shortened instead.
        if let Some(left @ 8..) = fits.checked_sub(amount.chars().count() + 1) {
            name = format!("{} {amount}", shorten(&name, left));
        }
    }
    if fits >= 3 {
        write!(
            out,
            r#"<text x="{:.1}" y="{}">{}</text>"#,
            x + 3.0,
            y + 12.5,
            xml(&shorten(&name, fits))
        )?;
    }
    writeln!(out, "</g>")
}

fn legend(out: &mut dyn Write, largest: f64) -> io::Result<()> {
    let keys =
        [("faster", signed(-largest)), ("same", "no change".into()), ("slower", signed(largest))];
    let mut x = WIDTH - MARGIN - 360.0;
    text(out, "note", x, 25.0, "Self time:")?;
    x += 66.0;
    for (class, label) in keys {
        writeln!(out, r#"<rect class="{class}" x="{x}" y="15" width="12" height="12" rx="2"/>"#)?;
        text(out, "note", x + 17.0, 25.0, &label)?;
        x += 100.0;
    }
    Ok(())
}

fn text(out: &mut dyn Write, class: &str, x: f64, y: f64, text: &str) -> io::Result<()> {
    writeln!(out, r#"<text class="{class}" x="{x}" y="{y}">{}</text>"#, xml(text))
}
