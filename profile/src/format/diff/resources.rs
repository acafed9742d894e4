//! The tables of CPU time and allocations.

use super::blocks::{Block, RowLabel};
use super::report::{RowNumbers, header, labels};
use crate::analysis::diff::{Diff, Measure};
use crate::data::metrics::Resource;
use crate::format::names::ShortNames;
use crate::format::units::plural;

pub(super) fn table(diff: &Diff, names: &ShortNames<'_>, resource: Resource, most: usize) -> Block {
    let row = |means, change, label| {
        RowNumbers { means, change, split: None }.table_row(diff, Some(resource), label)
    };
    let ranked = diff.ranked_by(resource);
    let changed = ranked.partition_point(|(_, [before, after])| before != after);
    let (shown, others) = ranked.split_at(changed.min(most));
    let mut rows = vec![header(diff, false)];
    let labels = labels(diff, names, &Vec::from_iter(shown.iter().map(|row| row.0)));
    for (&(path, means), label) in shown.iter().zip(labels) {
        rows.push(row(means, Some(diff.change(path, Measure::Own(resource))), label));
    }
    if !shown.is_empty() && !others.is_empty() {
        let sums = [0, 1].map(|side| others.iter().map(|row| row.1[side]).sum());
        let label = format!("({})", plural(others.len() as u64, "other path"));
        rows.push(row(sums, None, RowLabel::Ours(label)));
    }
    let whole = diff.change(diff.paths.root(), Measure::InAll(resource));
    let means = [whole.before.mean, whole.after.mean];
    rows.push(row(means, Some(whole), RowLabel::Ours("(total)".into())));
    Block::Table { title: format!("Own {}, summed over all threads", resource.noun()), rows }
}
