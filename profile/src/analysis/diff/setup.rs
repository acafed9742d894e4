//! How the two sides were run differently, which can explain a change as well as the code can.

use std::collections::{BTreeMap, BTreeSet};

use crate::data::metadata::key;
use crate::data::stats::Flag;
use crate::data::{Node, NodeId, Profile};

/// The values that the runs have before and after, in rising order.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Difference {
    Workers {
        group: NodeId,
        counts: [Vec<u64>; 2],
    },
    /// The whole names of the functions that any run of each side muted.
    Muted([Vec<String>; 2]),
    Host([Vec<String>; 2]),
    Build([Vec<String>; 2]),
}

/// The sizes of one side's groups, where they are known, and its muted functions.
#[derive(Default)]
pub(super) struct RunSetup {
    sizes: BTreeMap<NodeId, BTreeSet<u64>>,
    muted: BTreeSet<String>,
}

impl RunSetup {
    pub fn note(&mut self, path: Node<'_>, node: Node<'_>) {
        if node.stats().has(Flag::Muted) {
            self.muted.insert(path.name().into());
        }
        if let Some(workers) = node.group().and(node.workers()) {
            self.sizes.entry(path.id()).or_default().insert(workers.count());
        }
    }
}

/// The settings that are not the same in every run. A setting that one side lacks is not compared.
pub(super) fn differences(sides: [&[Profile]; 2], setups: &[RunSetup; 2]) -> Vec<Difference> {
    let mut found = Vec::new();
    for (&group, before) in &setups[0].sizes {
        let after = setups[1].sizes.get(&group).cloned().unwrap_or_default();
        let counts = unlike([before.clone(), after]);
        found.extend(counts.map(|counts| Difference::Workers { group, counts }));
    }
    if setups[0].muted != setups[1].muted {
        found.push(Difference::Muted(
            setups.each_ref().map(|side| side.muted.iter().cloned().collect()),
        ));
    }
    let values =
        |key| {
            unlike(sides.map(|runs| {
                runs.iter().filter_map(|run| run.metadata(key)).map(Into::into).collect()
            }))
        };
    found.extend(values(key::HOST).map(Difference::Host));
    found.extend(values(key::BUILD).map(Difference::Build));
    found
}

fn unlike<T: Ord>(sides: [BTreeSet<T>; 2]) -> Option<[Vec<T>; 2]> {
    let is_known = sides.iter().all(|side| !side.is_empty());
    let is_alike = sides[0] == sides[1] && sides[0].len() == 1;
    (is_known && !is_alike).then(|| sides.map(Vec::from_iter))
}
