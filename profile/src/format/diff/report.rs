//! What a comparison says, for text and Markdown alike.

use rustc_hash::FxHashMap;

use super::DiffView;
use super::blocks::{Block, Label, Line};
use super::numbers::{interval, relative, signed, span, time};
use crate::analysis::diff::{Change, Diff, Difference, Gate, Measure, Rise, Row, Section, Status};
use crate::data::Node;
use crate::format::findings::words::{Words, agree, list};
use crate::format::names::ShortNames;
use crate::format::units::plural;

pub(super) fn blocks(diff: &Diff, view: &DiffView, quote: fn(&str) -> String) -> Vec<Block> {
    let names = ShortNames::of(&diff.paths);
    let words = Words { names: &names, quote };
    let mut blocks = vec![Block::Paragraph(headline(diff, &words))];
    blocks.extend(listed("The runs differ in more than their times", differences(diff, &words)));
    blocks.extend(diff.sections().iter().map(|section| table(diff, &names, section, view.rows)));
    for (title, status) in [("New paths", Status::New), ("Vanished paths", Status::Vanished)] {
        let paths = diff.outermost(status).into_iter();
        let items = paths.map(|(path, total)| format!("{} ({})", words.path(path), time(total)));
        blocks.extend(listed(title, first(items, view.rows)));
    }
    blocks.push(Block::Paragraph(method(diff)));
    blocks.extend(view.gate.into_iter().flat_map(|gate| verdict(diff, &words, gate, view.rows)));
    blocks
}

fn listed(title: &str, items: Vec<String>) -> Option<Block> {
    (!items.is_empty()).then(|| Block::List { title: title.into(), items })
}

/// The first `most` items, and a line for how many more there are.
fn first(items: impl ExactSizeIterator<Item = String>, most: usize) -> Vec<String> {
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
    format!("The whole run{per} went {}{verdict}.", span(&whole))
}

pub(super) fn method(diff: &Diff) -> String {
    let [before, after] = diff.runs().map(|runs| plural(runs as u64, "run"));
    if !diff.knows_noise() {
        return "One run a side cannot tell change from noise. Give several for intervals.".into();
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
            Difference::LostWorkers(lost) => ("Lost workers".into(), lost.map(|n| n.to_string())),
            Difference::Host(hosts) => ("Host".into(), texts(hosts)),
            Difference::Build(builds) => ("Build profile".into(), texts(builds)),
        };
        format!("{what}: {before} before, {after} after.")
    });
    each.collect()
}

/// The numbers of one row of a table.
struct Figures {
    means: [f64; 2],
    /// More calls, and slower calls.
    split: Option<[f64; 2]>,
    change: Option<Change>,
}

impl Figures {
    fn sum<'a>(rows: impl Iterator<Item = &'a Row<'a>>) -> Self {
        let (mut means, mut split) = ([0.0; 2], [0.0; 2]);
        for row in rows {
            means = [means[0] + row.own[0], means[1] + row.own[1]];
            split = [split[0] + row.more_calls(), split[1] + row.slower_calls()];
        }
        Self { means, split: Some(split), change: None }
    }

    fn line(&self, diff: &Diff, label: Label) -> Line {
        let [before, after] = self.means;
        let percent = relative(after - before, before).unwrap_or_default();
        let mut cells = vec![time(before), time(after), signed(after - before), percent];
        if diff.knows_noise() {
            cells.extend(self.change.map_or_else(Default::default, |change| {
                let mark = if change.is_beyond_noise() == Some(true) { '*' } else { ' ' };
                [
                    format!("{} {mark}", interval(&change).unwrap_or_default()),
                    signed(change.after.median - change.before.median),
                    signed(change.after.p95 - change.before.p95),
                ]
            }));
        }
        cells.extend(self.split.map_or_else(Default::default, |split| split.map(signed)));
        Line { cells, label }
    }
}

fn table(diff: &Diff, names: &ShortNames<'_>, section: &Section<'_>, most: usize) -> Block {
    let noise = ["95% interval  ", "median", "p95"].into_iter().filter(|_| diff.knows_noise());
    let header = ["before", "after", "change", "%"].into_iter().chain(noise);
    let cells = header.chain(["more calls", "slower calls"]).map(String::from).collect();
    let mut rows = vec![Line { cells, label: Label::Ours("path".into()) }];

    let changed = section.rows.partition_point(|row| row.amount() != 0.0);
    let (shown, others) = section.rows.split_at(changed.min(most));
    let words = Words { names, quote: str::to_owned };
    let mut uses: FxHashMap<String, usize> = FxHashMap::default();
    shown.iter().for_each(|row| *uses.entry(words.path(row.path)).or_default() += 1);
    for row in shown {
        let short = Some(words.path(row.path)).filter(|short| uses[short] == 1);
        let text = short.unwrap_or_else(|| words.long_path(row.path));
        let change = Some(diff.change(row.path, Measure::SelfTime));
        let figures = Figures { change, ..Figures::sum(std::iter::once(row)) };
        rows.push(figures.line(diff, label(diff, row.path, text)));
    }
    if !others.is_empty() {
        let label = Label::Ours(format!("({})", plural(others.len() as u64, "other path")));
        rows.push(Figures::sum(others.iter()).line(diff, label));
    }
    if section.remainder != [0.0; 2] {
        let figures = Figures { means: section.remainder, split: None, change: None };
        rows.push(figures.line(diff, Label::Ours("(children that exceed their parent)".into())));
    }
    let whole = section.whole;
    let means = [whole.before.mean, whole.after.mean];
    let total = Figures { means, change: Some(whole), ..Figures::sum(section.rows.iter()) };
    rows.push(total.line(diff, Label::Ours("(total)".into())));

    let title = match section.is_parallel {
        false => "Self time of the main thread",
        true => "Self time in parallel, summed over workers",
    };
    Block::Table { title: title.into(), rows }
}

fn label(diff: &Diff, path: Node<'_>, text: String) -> Label {
    let remark = match diff.status(path) {
        _ if path.parent().is_none() => return Label::Ours("(outside any timer)".into()),
        Status::New => " (new)",
        Status::Vanished => " (vanished)",
        Status::Kept if path.group().is_some() => " (outside any timer)",
        Status::Kept if path.is_wait() => " (wait)",
        Status::Kept => "",
    };
    Label::Path(text, remark)
}

fn verdict(diff: &Diff, words: &Words<'_>, gate: Gate, most: usize) -> Vec<Block> {
    let (failed, doubtful): (Vec<_>, Vec<_>) = diff.rises(gate).into_iter().partition(Rise::fails);
    let over = format!("by more than {}%", gate.fail_over);
    let items = first(failed.iter().map(|found| rise(words, found)), most);
    let title = format!("Failed: {} rose {over}", plural(failed.len() as u64, "path"));
    let beyond = if diff.knows_noise() { " and beyond noise" } else { "" };
    let passed = || Block::Paragraph(format!("Passed: no path rose {over}{beyond}."));
    let mut blocks = vec![listed(&title, items).unwrap_or_else(passed)];
    if !doubtful.is_empty() {
        let count = doubtful.len() as u64;
        blocks.push(Block::Paragraph(format!(
            "{} rose {over}, but {} within noise. More runs would tell.",
            list(doubtful.iter().map(|found| subject(words, found.path)), count),
            agree(count, "is", "are")
        )));
    }
    blocks
}

fn subject(words: &Words<'_>, path: Node<'_>) -> String {
    if path.parent().is_some() { words.path(path) } else { "(the whole run)".into() }
}

pub(super) fn rise(words: &Words<'_>, rise: &Rise<'_>) -> String {
    let what = match (rise.measure, rise.path.parent()) {
        (Measure::SelfTime, None) => "The time outside any timer".into(),
        (Measure::SelfTime, _) => format!("The self time of {}", words.long_path(rise.path)),
        (_, None) => "The whole run".into(),
        _ => format!("The total of {}", words.long_path(rise.path)),
    };
    format!("{what} rose {}.", span(&rise.change))
}
