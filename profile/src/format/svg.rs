//! The flamegraph, drawn by inferno.
//!
//! inferno knows only names and widths, and its tooltips would call a width a time. So every name
//! that it gets ends in the number of its box, by which the tooltip is replaced afterwards. Then
//! comes one of inferno's hidden marks, which carries the colour and keeps the end of the name from
//! being read as a count.

use std::io::{self, Write};

use inferno::flamegraph::color::{BackgroundColor, Color, PaletteMap, StrokeColor};
use inferno::flamegraph::{Options, TextTruncateDirection, from_lines};

use super::NOTHING_RECORDED;
use super::html::palette;
use super::marks::MUTED_MEANS;
use super::names::{ShortNames, cut, xml};
use super::options::ViewOptions;
use super::stacks::{StackText, labelled_boxes};
use super::units::{NO_UNIT, percent, quantity, share};
use crate::analysis::figures::Figures;
use crate::analysis::flame::FlameBox;
use crate::data::metrics::{Resource, Unit};
use crate::data::stats::Flag;
use crate::text::printable;

/// Comes between a name and the number of its box.
const NUMBER_SIGN: char = '\u{3}';

/// Stand-ins for what inferno takes for syntax. Printable names hold no control characters.
const STAND_INS: [(&str, &str); 2] = [(";", "\u{1}"), ("#", "\u{2}")];

/// A box narrower than one part in so many is left to its parent.
const FINEST: u128 = 10_000;
const MAX_LABEL_CHARS: usize = 500;

/// The mark, the legend and the colour: on the main thread, in a group, and of a wait.
const KINDS: [(&str, &str, palette::Color); 3] = [
    ("_[j]", "orange: main thread", palette::MAIN),
    ("_[i]", "green: parallel", palette::PARALLEL),
    ("_[w]", "grey-blue: waiting", palette::WAIT),
];

pub(super) fn write(
    figures: &Figures<'_>,
    options: &ViewOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    let names = ShortNames::of(figures.profile());
    let mut boxes: Vec<_> = labelled_boxes(figures, options, &names).collect();
    let whole: u128 =
        boxes.iter().filter(|(each, _)| each.depth == 0).map(|(each, _)| each.width).sum();
    // inferno adds its counts up in 64 bits.
    let scale = whole / (1 << 62) + 1;
    boxes.retain(|(each, _)| each.width >= (whole / FINEST).max(scale));

    let title = printable(options.title.as_deref().unwrap_or("Flamegraph"));
    if figures.profile().nodes().len() == 1 {
        return write_notice(&title, NOTHING_RECORDED, out);
    } else if boxes.is_empty() {
        return write_notice(&title, &format!("No {} recorded.", nothing(options.weight)), out);
    }

    let (mut colors, mut stack) = (PaletteMap::default(), StackText::default());
    // Each stack with the width that no drawn box covers, and the lines of the current box's parents.
    let (mut lines, mut parents) = (Vec::<(String, u128)>::new(), Vec::<usize>::new());
    for (number, (each, note)) in boxes.iter().enumerate() {
        let (mark, _, color) = KINDS[kind(each)];
        let name = format!(
            "{}{NUMBER_SIGN}{number}{mark}",
            label(figures, each, note, &names, options.weight)
        );
        colors.insert(&name, for_inferno(color));
        parents.truncate(each.depth);
        if let Some(&parent) = parents.last() {
            lines[parent].1 -= each.width / scale;
        }
        parents.push(number);
        lines.push((stack.step(each.depth, &name).into(), each.width / scale));
    }
    colors.insert("", for_inferno(palette::CODE));

    let mut drawing = Options::default();
    drawing.title = title.into();
    drawing.subtitle = Some(subtitle(options, &boxes));
    drawing.palette_map = Some(&mut colors);
    drawing.bgcolors = Some(BackgroundColor::Flat(for_inferno(palette::CARD)));
    drawing.stroke_color = StrokeColor::Color(for_inferno(palette::CARD));
    drawing.uicolor = for_inferno(palette::INK);
    drawing.search_color = palette::MATCH.hex().parse().map_err(io::Error::other)?;
    (drawing.count_name, drawing.name_type) = ("ns".into(), "Scope:".into());
    drawing.text_truncate_direction = TextTruncateDirection::Right;
    (drawing.deterministic, drawing.min_width) = (true, 0.0);
    // This keeps our order, reversed. A sort would cut `parse` in two around `parse2`.
    drawing.flame_chart = true;

    let lines: Vec<_> =
        lines.into_iter().rev().map(|(stack, own)| format!("{stack} {own}")).collect();
    let mut svg = Vec::new();
    from_lines(&mut drawing, lines.iter().map(String::as_str), &mut svg)?;
    let svg = with_tooltips(&String::from_utf8_lossy(&svg), |number| {
        boxes.get(number).map(|(each, _)| match options.weight {
            None => tooltip(figures, each),
            Some(resource) => weighed_tooltip(each, whole, resource),
        })
    });
    let svg = STAND_INS.iter().fold(svg, |svg, (real, stand_in)| svg.replace(stand_in, real));
    let has_muted = boxes.iter().any(|(each, _)| each.node.stats().has(Flag::Muted));
    let unit = figures.profile().metadata.unit();
    let legend = [
        has_muted.then(|| format!("[muted]: {MUTED_MEANS}")),
        (unit == Unit::Unknown).then(|| NO_UNIT.into()),
    ];
    writeln!(out, "{}", with_our_parts(&svg, &legend.into_iter().flatten().collect::<Vec<_>>()))
}

/// Makes the buttons plain to see, and puts the `legend` at the top left, above the title's line.
fn with_our_parts(svg: &str, legend: &[String]) -> String {
    let accent = palette::ACCENT.hex();
    let mut ours = format!(
        "<style>#search, #unzoom {{ opacity:1; fill:{accent}; font-weight:bold; }}</style>"
    );
    if !legend.is_empty() {
        ours +=
            &format!(r#"<text x="10" y="9" style="font-size:10px">{}</text>"#, legend.join(" "));
    }
    let (picture, end) = svg.split_at(svg.rfind("</svg>").unwrap_or(svg.len()));
    [picture, &ours, end].concat()
}

/// The box's index in [`KINDS`].
fn kind(each: &FlameBox<'_>) -> usize {
    if each.node.is_wait() { 2 } else { each.node.is_parallel().into() }
}

fn label(
    figures: &Figures<'_>,
    each: &FlameBox<'_>,
    note: &str,
    names: &ShortNames<'_>,
    weight: Option<Resource>,
) -> String {
    let (node, stats) = (each.node, each.node.stats());
    let is_elapsed = stats.is_async_wait() && weight.is_none();
    let is_estimate = match weight {
        None => stats.has(Flag::Sampled),
        Some(Resource::Cpu) => !node.has_cpu_time() || figures.row(node).is_cpu_estimate(),
        Some(_) => false,
    };
    let mut label =
        cut(&names.get(each.node.name()), MAX_LABEL_CHARS) + &cut(note, MAX_LABEL_CHARS);
    for (applies, tag) in [(is_elapsed, " [elapsed]"), (is_estimate, " [estimate]")] {
        label.push_str(if applies { tag } else { "" });
    }
    STAND_INS.iter().fold(label, |label, (real, stand_in)| label.replace(real, stand_in))
}

/// Such as ` (30.0 s, 61.2%)`. inferno's script takes the last brackets off to get the label.
fn tooltip(figures: &Figures<'_>, each: &FlameBox<'_>) -> String {
    let (total, ratio) = figures.of_box(each);
    let source = if figures.has_childrens_total(each.node) { " in its children" } else { "" };
    let total = quantity(total, figures.profile().metadata.unit());
    xml(&format!(" ({total}{source}, {})", share(ratio)))
}

/// A resource adds up over threads, so a box's width is its amount, and its share is of the `whole`
/// picture.
fn weighed_tooltip(each: &FlameBox<'_>, whole: u128, resource: Resource) -> String {
    let [part, whole] = [each.width, whole].map(|width| width.try_into().unwrap_or(u64::MAX));
    xml(&format!(" ({}, {})", quantity(part, resource.unit()), percent(part, whole)))
}

fn nothing(weight: Option<Resource>) -> &'static str {
    match weight {
        None | Some(Resource::Cpu) => "time was",
        Some(_) => "allocations were",
    }
}

fn for_inferno(color: palette::Color) -> Color {
    let [red, green, blue] = color.rgb();
    Color::new(red, green, blue)
}

fn subtitle(options: &ViewOptions, boxes: &[(FlameBox<'_>, String)]) -> String {
    let layout = match options.nested {
        true => "Nested: groups widen the scopes that started them",
        false => "Lanes: each group is a tower of its own",
    };
    let used = (0..KINDS.len()).filter(|&at| boxes.iter().any(|(each, _)| kind(each) == at));
    let colors: Vec<_> = used.map(|at| KINDS[at].1).collect();
    let per_worker = if options.per_worker { ", per worker" } else { "" };
    let weight = options.weight.map(|resource| format!(", by {}", resource.noun()));
    let weight = weight.unwrap_or_default();
    format!("{layout}{per_worker}{weight} ({})", colors.join(", "))
}

/// Takes the numbers of the boxes out of inferno's picture. In a tooltip, `tooltip_of` that number
/// replaces inferno's figures.
fn with_tooltips(svg: &str, tooltip_of: impl Fn(usize) -> Option<String>) -> String {
    let mut finished = String::with_capacity(svg.len());
    // Text holds no `<`, so each piece is a tag and the text after that tag.
    for piece in svg.split_inclusive('<') {
        let is_tooltip = piece.starts_with("title>");
        let Some((start, rest)) = piece.split_once(NUMBER_SIGN) else {
            // The one box without a number holds all towers, and the sum of their widths is no time.
            finished.push_str(if is_tooltip { "title>all (100%)<" } else { piece });
            continue;
        };
        let number = rest.split(' ').next().and_then(|number| number.parse().ok());
        let tooltip = number.filter(|_| is_tooltip).and_then(&tooltip_of);
        finished.extend([start, tooltip.as_deref().unwrap_or(""), "<"]);
    }
    finished
}

/// inferno has only an error to draw when there is nothing.
fn write_notice(title: &str, says: &str, out: &mut dyn Write) -> io::Result<()> {
    let (title, ground) = (xml(title), palette::CARD.hex());
    writeln!(
        out,
        r#"<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="1200" height="80" font-family="monospace" text-anchor="middle">
<rect width="100%" height="100%" fill="{ground}"/>
<text x="50%" y="28" font-size="17">{title}</text>
<text x="50%" y="56" font-size="12">{says}</text>
</svg>"#
    )
}
