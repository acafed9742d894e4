//! The flamegraph, drawn by inferno.
//!
//! Every frame ends in one of inferno's hidden marks. The mark carries its colour, and keeps the
//! end of a name from being read as a count or a mark.

use std::io::{self, Write};

use inferno::flamegraph::color::{BackgroundColor, Color, PaletteMap};
use inferno::flamegraph::{Options, TextTruncateDirection, from_lines};

use super::NOTHING_RECORDED;
use super::names::{ShortNames, cut, printable, xml};
use super::stacks::{Frame, Line, frames};
use super::units::duration;
use super::view::View;
use crate::Profile;

/// Stand-ins for what inferno takes for syntax. Printable names hold no control characters.
const STAND_INS: [(&str, &str); 2] = [(";", "\u{1}"), ("#", "\u{2}")];

/// A frame narrower than one part in so many is left to its parent.
const FINEST: u128 = 10_000;
const MAX_LABEL_CHARS: usize = 500;

/// The mark, the legend and the colour, by whether a frame is parallel (1) and is a wait (2).
const KINDS: [(&str, &str, [u8; 3]); 4] = [
    ("_[j]", "orange: main thread", [240, 150, 70]),
    ("_[i]", "blue: parallel", [105, 165, 225]),
    ("_[w]", "grey: waiting", [185, 185, 185]),
    ("_[k]", "violet: waiting in parallel", [190, 170, 220]),
];

pub(super) fn write(profile: &Profile, view: &View, out: &mut dyn Write) -> io::Result<()> {
    let names = ShortNames::of(profile);
    let frames = frames(profile, view, &names);
    let widths = widths(&frames);
    let tops = frames.iter().zip(&widths).filter(|(frame, _)| frame.depth == 0);
    let whole: u128 = tops.map(|(_, width)| width).sum();
    // inferno adds its counts up in 64 bits.
    let scale = whole / (1 << 62) + 1;
    let finest = (whole / FINEST).max(scale);

    let (mut palette, mut is_used) = (PaletteMap::default(), [false; KINDS.len()]);
    let (mut line, mut lines, mut open) =
        (Line::default(), Vec::<(String, u128)>::new(), Vec::new());
    for (frame, &width) in frames.iter().zip(&widths).filter(|&(_, &width)| width >= finest) {
        let kind = usize::from(frame.node.is_parallel()) + 2 * usize::from(frame.node.is_wait());
        let (mark, _, color) = KINDS[kind];
        let label = label(frame, &names) + mark;
        palette.insert(&label, shade(color, frame.node.name()));
        is_used[kind] = true;
        open.truncate(frame.depth);
        if let Some(parent) = open.last().and_then(|&parent: &usize| lines.get_mut(parent)) {
            parent.1 -= width / scale;
        }
        open.push(lines.len());
        lines.push((line.step(frame.depth, &label).into(), width / scale));
    }

    let mut options = Options::default();
    options.title = printable(view.title.as_deref().unwrap_or("Flamegraph")).into();
    if lines.is_empty() || profile.nodes().len() == 1 {
        let says =
            if profile.nodes().len() == 1 { NOTHING_RECORDED } else { "No time was recorded." };
        return write_notice(&options.title, says, out);
    }
    palette.insert("", Color::new(232, 232, 228));
    options.subtitle = Some(subtitle(view, is_used));
    options.palette_map = Some(&mut palette);
    options.bgcolors = Some(BackgroundColor::Flat(Color::new(252, 252, 250)));
    (options.count_name, options.name_type) = ("ns".into(), "Scope:".into());
    options.text_truncate_direction = TextTruncateDirection::Right;
    (options.deterministic, options.min_width) = (true, 0.0);
    // This keeps our order, reversed. A sort would cut `parse` in two around `parse2`.
    options.flame_chart = true;

    let lines: Vec<_> =
        lines.into_iter().rev().map(|(stack, own)| format!("{stack} {own}")).collect();
    let mut svg = Vec::new();
    from_lines(&mut options, lines.iter().map(String::as_str), &mut svg)?;
    let svg = with_units(&String::from_utf8_lossy(&svg), scale);
    let svg = STAND_INS.iter().fold(svg, |svg, (real, stand_in)| svg.replace(stand_in, real));
    writeln!(out, "{svg}")
}

/// Each frame's width. An async wait also gets the time between its polls.
fn widths(frames: &[Frame<'_>]) -> Vec<u128> {
    let mut widths = vec![0; frames.len()];
    let mut above = vec![0u128; frames.iter().map(|frame| frame.depth + 2).max().unwrap_or(0)];
    for (frame, width) in frames.iter().zip(&mut widths).rev() {
        let stats = frame.node.stats();
        let busy = u128::from(frame.own) + std::mem::take(&mut above[frame.depth + 1]);
        let elapsed = if stats.shown(frame.node.elapsed_nanos()) > stats.total {
            stats.shown(frame.node.elapsed_nanos()) / frame.divisor
        } else {
            0
        };
        *width = busy.max(elapsed.into());
        above[frame.depth] += *width;
    }
    widths
}

fn label(frame: &Frame<'_>, names: &ShortNames<'_>) -> String {
    let stats = frame.node.stats();
    let mut label =
        cut(&format!("{}{}", names.get(frame.node.name()), frame.note), MAX_LABEL_CHARS);
    for (applies, tag) in [
        (stats.shown(frame.node.elapsed_nanos()) > stats.total, " [elapsed]"),
        (stats.is_sampled, " [estimate]"),
    ] {
        label.push_str(if applies { tag } else { "" });
    }
    STAND_INS.iter().fold(label, |label, (real, stand_in)| label.replace(real, stand_in))
}

/// A lighter or darker `color`, always the same for one name.
fn shade(color: [u8; 3], name: &str) -> Color {
    let hash =
        name.bytes().fold(0u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    let [r, g, b] = color.map(|part| part + (u32::from(255 - part) * (hash % 41) / 100) as u8);
    Color::new(r, g, b)
}

fn subtitle(view: &View, is_used: [bool; KINDS.len()]) -> String {
    let layout = match view.nested {
        true => "Nested: groups widen the scopes that started them",
        false => "Lanes: each group is a tower of its own",
    };
    let legend: Vec<_> =
        KINDS.iter().zip(is_used).filter(|pair| pair.1).map(|(kind, _)| kind.1).collect();
    format!("{layout}{} ({})", if view.per_worker { ", per worker" } else { "" }, legend.join(", "))
}

/// Turns each tooltip's `(30,000,000,000 ns, 61.20%)` into `(30.0 s, 61.20%)`.
fn with_units(svg: &str, scale: u128) -> String {
    let readable = |piece: &str| {
        let (before, numbers) = piece.strip_suffix("</title>")?.rsplit_once(" (")?;
        let (count, share) = numbers.split_once(" ns, ")?;
        let nanos = count.replace(',', "").parse::<u128>().ok()? * scale;
        let nanos = u64::try_from(nanos).ok()?;
        Some(format!("{before} ({}, {share}</title>", duration(nanos)))
    };
    let pieces = svg.split_inclusive("</title>");
    let svg: String = pieces.map(|piece| readable(piece).unwrap_or_else(|| piece.into())).collect();
    if scale == 1 { svg } else { svg.replace(" ns, ", &format!(" × {scale} ns, ")) }
}

/// inferno has only an error to draw when there is nothing.
fn write_notice(title: &str, says: &str, out: &mut dyn Write) -> io::Result<()> {
    let title = xml(title);
    writeln!(
        out,
        r##"<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="1200" height="80" font-family="monospace" text-anchor="middle">
<rect width="100%" height="100%" fill="#fcfcfa"/>
<text x="50%" y="28" font-size="17">{title}</text>
<text x="50%" y="56" font-size="12">{says}</text>
</svg>"##
    )
}
