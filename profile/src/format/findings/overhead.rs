//! The sentence on the cost of timing, which ends with the settings that lower that cost.

use super::speed::who;
use super::words::{Words, agree, list};
use crate::analysis::findings::{BUDGET_PERCENT, TimingCost};
use crate::data::Node;
use crate::format::units::{duration, number, percent, plural};
use crate::text::is_unprintable;

/// A longer name is cut short with a `*`.
const PATTERN_CHARS: usize = 200;

pub(super) fn sentence(words: &Words<'_>, cost: &TimingCost<'_>) -> String {
    let shares = cost.lanes.iter().map(|&(lane, time)| {
        format!("{} of the time of {}", percent(time, lane.total), who(words, lane))
    });
    let summed = if cost.is_summed { ", summed over threads and workers" } else { "" };
    let mut sentence = format!(
        "Timing itself costs about {}{summed} ({} at {} ns each): {}. Set {}",
        duration(cost.total),
        plural(cost.calls, "timed call"),
        number(cost.cost_of_a_call),
        list(shares, 0),
        (words.quote)(&format!("TIMERTREE_MAX_OVERHEAD={BUDGET_PERCENT}"))
    );
    if !cost.worst.is_empty() {
        let patterns: Vec<String> = cost.worst.iter().map(|&node| pattern(words, node)).collect();
        sentence += &format!(
            ", or {} to mute the {} with {} of those calls",
            (words.quote)(&format!("TIMERTREE_MUTE={}", for_a_shell(&patterns.join(",")))),
            agree(patterns.len() as u64, "scope", "scopes"),
            percent(cost.worst_calls, cost.calls)
        );
    }
    sentence + "."
}

/// A pattern that matches the node's name: its short name if that is a `::` suffix, or else the
/// whole name. A `*` stands for each character that a pattern or a sentence cannot hold.
fn pattern(words: &Words<'_>, node: Node<'_>) -> String {
    let (whole, short) = (node.name(), words.names.get(node.name()));
    let is_suffix = whole.strip_suffix(&*short).is_some_and(|start| start.ends_with("::"));
    let name = if is_suffix { &short } else { whole };
    let last = name.chars().count().saturating_sub(1);
    let each = name.chars().enumerate().take(PATTERN_CHARS + 1).map(|(at, c)| {
        let is_outer_space = c.is_whitespace() && (at == 0 || at == last);
        let fits =
            at < PATTERN_CHARS && !is_outer_space && !is_unprintable(c) && !",'`".contains(c);
        if fits { c } else { '*' }
    });
    each.collect()
}

fn for_a_shell(value: &str) -> String {
    let is_plain = value.chars().all(|c| c.is_alphanumeric() || "_:,.-/".contains(c));
    if is_plain { value.into() } else { format!("'{value}'") }
}
