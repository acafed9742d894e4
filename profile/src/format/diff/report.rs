//! What a comparison says, for text, Markdown and the page alike.

use rustc_hash::FxHashMap;

use super::blocks::{Block, RowLabel, TableRow};
use super::numbers::{amount, interval, relative, signed, span};
use super::{DiffOptions, resources, verdict};
use crate::analysis::diff::{Change, Diff, Difference, Measure, PathChange, Section, Status};
use crate::data::Node;
use crate::data::metrics::{Resource, Unit};
use crate::data::stats::Flag;
use crate::format::findings::words::{Words, list};
use crate::format::marks::MUTED_MEANS;
use crate::format::names::ShortNames;
use crate::format::units::{NO_UNIT, plural};

pub(super) fn blocks(diff: &Diff, options: &DiffOptions, words: &Words<'_>) -> Vec<Block> {
    let names = words.names;
    let mut blocks = vec![Block::Paragraph(headline(diff, words))];
    // A gate that fails on the gaps names them itself.
    if options.gate.is_none_or(|gate| gate.allows_incomplete) {
        let gaps = diff.gaps.iter().map(|gap| verdict::gap(diff, words, gap));
        blocks.extend(listed("Not every run is complete", first(gaps, options.rows)));
    }
    blocks.extend(listed("The runs differ in more than their times", differences(diff, words)));
    blocks.extend(diff.sections().iter().map(|section| table(diff, names, section, options.rows)));
    let fewer = options.rows.div_ceil(2);
    blocks.extend(diff.resources().map(|resource| resources::table(diff, names, resource, fewer)));
    let moves = diff
        .moves
        .iter()
        .map(|(new, old)| format!("{} is now {}", words.text(old), words.text(new)));
    blocks.extend(listed("Moved functions", first(moves, options.rows)));
    for (title, status) in [("New paths", Status::New), ("Vanished paths", Status::Vanished)] {
        let paths = diff.outermost(status).into_iter();
        let items = paths
            .map(|(path, total)| format!("{} ({})", words.path(path), amount(total, diff.unit)));
        blocks.extend(listed(title, first(items, options.rows)));
    }
    blocks.extend(muted_legend(diff).map(Block::Paragraph));
    blocks.extend(unit_note(diff).map(Block::Paragraph));
    blocks.push(Block::Paragraph(method(diff)));
    blocks.extend(
        options.gate.into_iter().flat_map(|gate| verdict::blocks(diff, words, gate, options.rows)),
    );
    blocks
}

pub(super) fn listed(title: &str, items: Vec<String>) -> Option<Block> {
    (!items.is_empty()).then(|| Block::List { title: title.into(), items })
}

/// The first `most` items, and a line for how many more there are.
pub(super) fn first(items: impl ExactSizeIterator<Item = String>, most: usize) -> Vec<String> {
    let more = items.len().saturating_sub(most);
    items.take(most).chain((more > 0).then(|| format!("and {more} more"))).collect()
}

pub(super) fn headline(diff: &Diff, words: &Words<'_>) -> String {
    let whole = diff.change(diff.paths.root(), Measure::Total);
    let per = diff.per.as_ref().map(|name| words.text(&words.names.get(name)));
    let per = per.map(|name| format!(", for each call of {name},")).unwrap_or_default();
    let verdict = match whole.is_beyond_noise() {
        None => "",
        Some(false) => ", which is within noise",
        Some(true) if whole.amount() > 0.0 => ": it is slower",
        Some(true) => ": it is faster",
    };
    format!("The whole run{per} went {}{verdict}.", span(&whole, diff.unit))
}

pub(super) fn muted_legend(diff: &Diff) -> Option<String> {
    let has_muted = diff.paths.nodes().any(|path| path.stats().has(Flag::Muted));
    has_muted.then(|| format!("A muted scope stopped recording in some run: {MUTED_MEANS}."))
}

pub(super) fn unit_note(diff: &Diff) -> Option<String> {
    (diff.unit == Unit::Unknown).then(|| NO_UNIT.into())
}

pub(super) fn method(diff: &Diff) -> String {
    let [before, after] = diff.runs().map(|runs| plural(runs as u64, "run"));
    if !diff.knows_noise() {
        let has_counts = diff.resources().any(|resource| resource == Resource::Allocations);
        let what = if has_counts { "a change in time" } else { "change" };
        return format!(
            "One run a side cannot tell {what} from noise. Give several for intervals."
        );
    }
    format!(
        "Means of {before} before and {after} after. The intervals are corrected for {}; * marks \
         a change beyond noise.",
        plural(diff.compared() as u64, "path")
    )
}

pub(super) fn differences(diff: &Diff, words: &Words<'_>) -> Vec<String> {
    let texts = |sides: &[Vec<String>; 2]| {
        sides.each_ref().map(|values| words.texts(values, values.len() as u64))
    };
    let each = diff.differences.iter().map(|difference| {
        let (what, [before, after]) = match difference {
            Difference::Workers { group, counts } => (
                format!("Workers of {}", words.path(diff.paths.node(*group))),
                counts.each_ref().map(|counts| match counts[..] {
                    [fewest, .., most] => format!("{fewest} to {most}"),
                    _ => list(counts.iter().map(u64::to_string), 0),
                }),
            ),
            Difference::Muted(names) => (
                "Muted scopes".into(),
                names.each_ref().map(|names| match names.len() {
                    0 => "none".into(),
                    len => list(
                        names.iter().map(|name| words.text(&words.names.get(name))),
                        len as u64,
                    ),
                }),
            ),
            Difference::Host(hosts) => ("Host".into(), texts(hosts)),
            Difference::Build(builds) => ("Build profile".into(), texts(builds)),
        };
        format!("{what}: {before} before, {after} after.")
    });
    each.collect()
}

/// The numbers of one row of a table.
pub(super) struct RowNumbers {
    pub means: [f64; 2],
    /// More calls, and slower calls.
    pub split: Option<[f64; 2]>,
    pub change: Option<Change>,
}

impl RowNumbers {
    fn sum<'a>(rows: impl Iterator<Item = &'a PathChange<'a>>) -> Self {
        let (mut means, mut split) = ([0.0; 2], [0.0; 2]);
        for row in rows {
            means = [means[0] + row.self_time[0], means[1] + row.self_time[1]];
            split = [split[0] + row.more_calls(), split[1] + row.slower_calls()];
        }
        Self { means, split: Some(split), change: None }
    }

    /// The numbers are of `resource`, or else of wall time.
    pub fn table_row(&self, diff: &Diff, resource: Option<Resource>, label: RowLabel) -> TableRow {
        let unit = resource.map_or(diff.unit, Resource::unit);
        let [before, after] = self.means;
        let percent = relative(after - before, before).unwrap_or_default();
        let signed = |value| signed(value, unit);
        let mut cells =
            vec![amount(before, unit), amount(after, unit), signed(after - before), percent];
        if diff.knows_noise() {
            cells.extend(self.change.map_or_else(Default::default, |change| {
                let mark = if change.is_beyond_noise() == Some(true) { '*' } else { ' ' };
                [
                    format!("{} {mark}", interval(&change, unit).unwrap_or_default()),
                    signed(change.after.median - change.before.median),
                    signed(change.after.p95 - change.before.p95),
                ]
            }));
        }
        if diff.has_calls && resource.is_none() {
            cells.extend(self.split.map_or_else(Default::default, |split| split.map(signed)));
        }
        TableRow { cells, label }
    }
}

/// With `has_split`, it has the columns that split a change by the number of calls.
pub(super) fn header(diff: &Diff, has_split: bool) -> TableRow {
    let noise = ["95% interval  ", "median", "p95"].into_iter().filter(|_| diff.knows_noise());
    let header = ["before", "after", "change", "%"].into_iter().chain(noise);
    let split = ["more calls", "slower calls"].into_iter().filter(|_| has_split);
    let cells = header.chain(split).map(String::from).collect();
    TableRow { cells, label: RowLabel::Ours("path".into()) }
}

/// A label for each of `paths`, which is long only where a short one would be ambiguous.
pub(super) fn labels(diff: &Diff, names: &ShortNames<'_>, paths: &[Node<'_>]) -> Vec<RowLabel> {
    let words = Words::quoting(names, str::to_owned);
    let mut uses: FxHashMap<String, usize> = FxHashMap::default();
    paths.iter().for_each(|&path| *uses.entry(words.path(path)).or_default() += 1);
    let each = paths.iter().map(|&path| {
        let short = Some(words.path(path)).filter(|short| uses[short] == 1);
        label(diff, path, short.unwrap_or_else(|| words.long_path(path)))
    });
    each.collect()
}

fn table(diff: &Diff, names: &ShortNames<'_>, section: &Section<'_>, most: usize) -> Block {
    let mut rows = vec![header(diff, diff.has_calls)];
    let changed = section.rows.partition_point(|row| row.amount() != 0.0);
    let (shown, others) = section.rows.split_at(changed.min(most));
    let labels = labels(diff, names, &Vec::from_iter(shown.iter().map(|row| row.path)));
    for (row, label) in shown.iter().zip(labels) {
        let change = Some(diff.change(row.path, Measure::SelfTime));
        let figures = RowNumbers { change, ..RowNumbers::sum(std::iter::once(row)) };
        rows.push(figures.table_row(diff, None, label));
    }
    if !others.is_empty() {
        let label = RowLabel::Ours(format!("({})", plural(others.len() as u64, "other path")));
        rows.push(RowNumbers::sum(others.iter()).table_row(diff, None, label));
    }
    if section.remainder != [0.0; 2] {
        let figures = RowNumbers { means: section.remainder, split: None, change: None };
        let cause = match section.rows.iter().any(|row| row.path.stats().is_async_wait()) {
            true => "(async waits that overlap)",
            false => "(children that exceed their parent)",
        };
        rows.push(figures.table_row(diff, None, RowLabel::Ours(cause.into())));
    }
    let whole = section.whole;
    let means = [whole.before.mean, whole.after.mean];
    let total = RowNumbers { means, change: Some(whole), ..RowNumbers::sum(section.rows.iter()) };
    rows.push(total.table_row(diff, None, RowLabel::Ours("(total)".into())));

    let title = match section.is_parallel {
        false if !diff.has_calls => "Self weight of the stacks",
        false => "Self time of the main thread",
        true => "Self time in parallel, summed over workers",
    };
    Block::Table { title: title.into(), rows }
}

fn label(diff: &Diff, path: Node<'_>, text: String) -> RowLabel {
    if path.parent().is_none() {
        return RowLabel::Ours("(outside any timer)".into());
    }
    RowLabel::Path(text, in_brackets(&remarks(diff, path, "outside any timer")), path.id())
}

/// What there is to say of a path, such as `wait` and `new`. `of_group` is the remark for a group.
pub(super) fn remarks(diff: &Diff, path: Node<'_>, of_group: &'static str) -> Vec<&'static str> {
    let status = diff.status(path);
    let remarks = [
        (path.group().is_some(), of_group),
        (path.is_wait(), "wait"),
        (path.stats().has(Flag::Sampled), "estimate"),
        (path.stats().has(Flag::Muted), "muted"),
        (status == Status::Moved, "moved"),
        (status == Status::New, "new"),
        (status == Status::Vanished, "vanished"),
    ];
    remarks.iter().filter(|pair| pair.0).map(|pair| pair.1).collect()
}

/// Remarks as they follow a path, such as ` (wait, new)`.
pub(super) fn in_brackets(remarks: &[&str]) -> String {
    if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join(", ")) }
}
