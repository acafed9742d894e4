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

/// The node's short name, which is a pattern for its whole name. A `*` stands for each character that
/// a pattern, a shell's quotes or a sentence cannot hold.
fn pattern(words: &Words<'_>, node: Node<'_>) -> String {
    let short = words.names.get(node.name());
    // The short name spells out what is unprintable, and a pattern cannot.
    let name = if node.name().contains(is_unprintable) { node.name() } else { &short };
    // An open bracket would swallow the commas between the patterns.
    let has_open_bracket = name.matches('<').count() != name.matches('>').count();
    let reserved = if has_open_bracket { ",'`<>" } else { ",'`" };
    let last = name.chars().count().saturating_sub(1);
    let each = name.chars().enumerate().take(PATTERN_CHARS + 1).map(|(at, c)| {
        let is_outer_space = c.is_whitespace() && (at == 0 || at == last);
        let fits =
            at < PATTERN_CHARS && !is_outer_space && !is_unprintable(c) && !reserved.contains(c);
        if fits { c } else { '*' }
    });
    each.collect()
}

fn for_a_shell(value: &str) -> String {
    let is_plain = value.chars().all(|c| c.is_alphanumeric() || "_:,.-/".contains(c));
    if is_plain { value.into() } else { format!("'{value}'") }
}
