//! The page for a comparison: the report, a flamegraph of either side, and a tree of the changes.

use std::io::{self, Write};

use super::blocks::{Block, RowLabel, TableRow};
use super::numbers::{amount, relative, signed, span};
use super::svg::{layout::boxes, shade};
use super::{DiffOptions, report};
use crate::analysis::diff::{Diff, Measure, Trend};
use crate::analysis::flame::FlameBox;
use crate::data::Node;
use crate::format::html::embed::{list, marked_link, marking, owned_strings, sentence, string};
use crate::format::html::embed::{strings, write_members};
use crate::format::html::{layouts, nodes, write_around};
use crate::format::names::{ShortNames, label};
use crate::format::units::plural;

const COLUMNS: [&str; 5] = ["Total change", "Self change", "Self %", "Self before", "Self after"];

pub(super) fn write(diff: &Diff, options: &DiffOptions, out: &mut dyn Write) -> io::Result<()> {
    let (names, trends) = (ShortNames::of(&diff.paths), diff.trends(options.gate));
    write_around(out, &|out| {
        let mut write_node = |path: Node<'_>, _: &[usize], out: &mut dyn Write| {
            write_change(diff, path, trends[path.id() as usize], out)
        };
        let indices = nodes::write_tree(&diff.paths, &names, &mut write_node, out)?;
        let layout = |key, title, side: Vec<FlameBox<'_>>| {
            let note = |path: Node<'_>| {
                let size =
                    |trend: Trend| signed(trend.change.amount(), diff.unit_of(trend.measure));
                let change = trends[path.id() as usize].map(size).map(|size| format!(" {size}"));
                report::in_brackets(&report::remarks(diff, path, "parallel"))
                    + &change.unwrap_or_default()
            };
            let notes: Vec<String> = side.iter().map(|each| note(each.node)).collect();
            let boxes: Vec<_> = side.into_iter().zip(notes).collect();
            format!("{{{}}}", layouts::members(key, title, &boxes, &indices))
        };
        let ([before, after], runs) = (boxes(diff), diff.runs().map(|n| plural(n as u64, "run")));
        let report = report::blocks(diff, options, &marking(&names));
        let summary: Vec<String> = report.iter().map(|each| block(each, &indices)).collect();
        let members = [
            ("title", string("Comparison")),
            ("subtitle", string(&format!("{} before, {} after", runs[0], runs[1]))),
            ("summary", list(&summary)),
            (
                "layouts",
                list(&[layout("after", "After", after), layout("before", "Before", before)]),
            ),
            ("changeColumns", strings(&COLUMNS)),
            ("legend", strings(&["Colour shows the change in self time."])),
            ("tables", "[]".into()),
        ];
        write_members(&members, out)
    })
}

fn write_change(
    diff: &Diff,
    path: Node<'_>,
    trend: Option<Trend>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let [own, total] = [Measure::SelfTime, Measure::Total].map(|of| diff.change(path, of));
    let (before, after, unit) = (own.before.mean, own.after.mean, diff.unit);
    let part = if before > 0.0 { own.amount() / before } else { 0.0 };
    let cells = [
        (signed(total.amount(), unit), total.amount()),
        (signed(own.amount(), unit), own.amount()),
        (relative(own.amount(), before).unwrap_or_default(), part),
        (amount(before, unit), before),
        (amount(after, unit), after),
    ];
    let cells = cells.map(|(text, value)| format!("[{},{value:.4e}]", string(&text)));
    let mut lines = vec![["Self".into(), span(&own, unit)], ["Total".into(), span(&total, unit)]];
    let calls = diff.has_calls.then_some(("Calls".into(), Measure::Calls));
    let used = diff.resources().map(|each| (format!("Own {}", each.noun()), Measure::Own(each)));
    for (title, measure) in calls.into_iter().chain(used) {
        lines.push([title, span(&diff.change(path, measure), diff.unit_of(measure))]);
    }
    lines.extend(diff.moved_from(path).map(|old| ["Moved from".into(), label(old).into()]));
    let lines = list(&lines.iter().map(|line| owned_strings(line)).collect::<Vec<_>>());

    let fails = trend.is_some_and(|trend| trend.fails);
    let mut tags = report::remarks(diff, path, "parallel");
    tags.extend(fails.then_some("fails the gate"));
    let tags = strings(&tags);
    let larger = total.before.mean.max(total.after.mean);
    write!(out, r#","total":{larger:.0},"tags":{tags},"change":{{"cells":{}"#, list(&cells))?;
    if let Some((colour, strength)) = trend.map(shade) {
        write!(out, r#","trend":"{colour}","strength":{strength:.2},"fails":{fails}"#)?;
    }
    write!(out, r#","lines":{lines}}}"#)
}

fn block(block: &Block, indices: &[usize]) -> String {
    let row = |TableRow { cells, label }: &TableRow| {
        let label = match label {
            RowLabel::Ours(text) => text.clone(),
            RowLabel::Path(path, remark, id) => marked_link(*id, path) + remark,
        };
        format!("[{},{}]", sentence(&label, indices), owned_strings(cells))
    };
    let (title, key, parts): (_, _, Vec<String>) = match block {
        Block::Paragraph(text) => return format!(r#"{{"text":{}}}"#, sentence(text, indices)),
        Block::List { title, items } => {
            (title, "items", items.iter().map(|item| sentence(item, indices)).collect())
        }
        Block::Table { title, rows } => (title, "rows", rows.iter().map(row).collect()),
    };
    format!(r#"{{"title":{},"{key}":{}}}"#, string(title), list(&parts))
}
