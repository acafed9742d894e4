//! What a profile lacks: workers that did not report in full, open scopes, and limits reached.

use std::cmp::Reverse;

use super::{Fact, heaviest, innermost};
use crate::analysis::figures::Figures;
use crate::collections::{natural_order, sort_by};
use crate::data::incidents::Incident;
use crate::data::shares::State;
use crate::data::stats::Flag;
use crate::data::{Node, OVERFLOW};

/// The most groups, and the most open scopes, that are told one by one.
const TOLD: usize = 3;

pub(super) fn find<'a>(figures: &'a Figures<'_>) -> Vec<Fact<'a>> {
    let profile = figures.profile();
    let (mut groups, mut open, mut overflows) = (Vec::new(), Vec::new(), Vec::new());
    for (_, node) in profile.root().walk().skip(1) {
        if node.group().is_some() {
            groups.extend(Some(node).filter(|&group| !missing_workers(group).is_empty()));
        } else if figures.is_open(node) {
            open.push(node);
        }
        if node.name() == OVERFLOW {
            overflows.push(node);
        }
    }
    let untold = groups.len().saturating_sub(TOLD);
    let mut facts = Vec::new();
    for group in longest(groups, TOLD) {
        facts.append(&mut missing_workers(group));
    }
    facts.extend((untold > 0).then_some(Fact::MoreGroups(untold)));

    let open = innermost(profile, open);
    if !open.is_empty() {
        facts.push(Fact::OpenScopes { count: open.len(), nodes: longest(open, TOLD) });
    }
    let sum = |of: fn(&Node<'_>) -> u64| overflows.iter().map(of).fold(0, u64::saturating_add);
    let (calls, total) = (sum(|node| node.count()), sum(|node| node.stats().total));
    let nodes = overflows.len();
    facts.extend(longest(overflows, 1).pop().map(|node| Fact::Overflow {
        node,
        nodes,
        calls,
        total,
    }));

    let those = |is_wanted: fn(&Node<'_>) -> bool| {
        let nodes: Vec<_> = profile.nodes().filter(is_wanted).collect();
        (!nodes.is_empty()).then(|| (nodes.len(), longest(nodes, TOLD)))
    };
    facts.extend(
        those(|node| node.is_saturated()).map(|(count, nodes)| Fact::Saturated { nodes, count }),
    );
    facts.extend(
        those(|node| node.stats().has(Flag::WasNegative))
            .map(|(count, nodes)| Fact::Negative { nodes, count }),
    );

    for kind in Incident::ALL {
        if let count @ 1.. = profile.incidents.get(kind) {
            facts.push(Fact::Incident(kind, count));
        }
    }
    facts
}

fn longest(nodes: Vec<Node<'_>>, most: usize) -> Vec<Node<'_>> {
    heaviest(nodes, most, |node| (node.stats().total, Reverse(node.name())))
}

fn missing_workers(group: Node<'_>) -> Vec<Fact<'_>> {
    let Some(workers) = group.workers() else { return Vec::new() };
    let named = |state| {
        let mut names: Vec<&str> = workers.in_state(state).map(|worker| &*worker.name).collect();
        sort_by(&mut names, &|a, b| natural_order(a, b));
        names
    };
    let mut facts = Vec::new();
    if workers.lost() > 0 {
        facts.push(Fact::LostWorkers { group, names: named(State::Lost), count: workers.lost() });
    }
    let names = named(State::Running);
    if !names.is_empty() {
        facts.push(Fact::RunningWorkers { group, names });
    }
    let (expected, reported) = (workers.shares.expected, workers.shares.reported);
    if reported < expected {
        facts.push(Fact::SilentWorkers { group, expected, reported });
    }
    facts
}
