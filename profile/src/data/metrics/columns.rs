//! The values of every metric, by node.

use super::Metric;
use crate::collections::ones;
use crate::data::{NodeId, ROOT};

/// A column begins with room for this many nodes.
const FIRST_ROOM: usize = 16;

/// Most reports have values for their root and for no other node, and those take no allocation.
#[derive(Clone, Debug, Default)]
pub(crate) struct MetricColumns {
    root: [u64; Metric::COUNT],
    /// These begin with the node after the root. A column ends at its last node that has a value.
    others: Option<Box<[Vec<u64>; Metric::COUNT]>>,
    /// A bit for each metric that a value was added to.
    present: u64,
}

impl MetricColumns {
    #[inline]
    pub fn get(&self, metric: Metric, id: NodeId) -> u64 {
        match id.checked_sub(1) {
            None => self.root[metric as usize],
            Some(index) => self.column(metric).get(index as usize).copied().unwrap_or(0),
        }
    }

    #[inline]
    pub fn add(&mut self, metric: Metric, id: NodeId, value: u64) {
        if value > 0 {
            self.present |= 1 << metric as usize;
            let own = self.at(metric, id);
            *own = own.saturating_add(value);
        }
    }

    /// The value stops at 0.
    pub fn subtract(&mut self, metric: Metric, id: NodeId, value: u64) {
        if self.get(metric, id) > 0 {
            let own = self.at(metric, id);
            *own = own.saturating_sub(value);
        }
    }

    /// Removes every value, but keeps the room.
    pub fn clear(&mut self) {
        (self.root, self.present) = Default::default();
        if let Some(columns) = &mut self.others {
            columns.iter_mut().for_each(Vec::clear);
        }
    }

    /// Whether at least one node has the metric.
    #[inline]
    pub fn has(&self, metric: Metric) -> bool {
        self.present & 1 << metric as usize != 0
    }

    /// The metrics that at least one node has.
    #[inline]
    pub fn present(&self) -> impl Iterator<Item = Metric> + Clone + use<> {
        ones(self.present).map(|index| Metric::TABLE[index].metric)
    }

    /// The nodes that have a value of `metric`, in rising order, each with its value.
    #[inline]
    pub fn values(&self, metric: Metric) -> impl Iterator<Item = (NodeId, u64)> + '_ {
        let ids = ROOT..self.column(metric).len() as NodeId + 1;
        ids.map(move |id| (id, self.get(metric, id))).filter(|&(_, value)| value > 0)
    }

    #[inline]
    fn column(&self, metric: Metric) -> &[u64] {
        self.others.as_ref().map_or(&[], |columns| &columns[metric as usize])
    }

    #[inline]
    fn at(&mut self, metric: Metric, id: NodeId) -> &mut u64 {
        let Some(index) = (id as usize).checked_sub(1) else {
            return &mut self.root[metric as usize];
        };
        let column = &mut self.others.get_or_insert_default()[metric as usize];
        if column.len() <= index {
            column.reserve(FIRST_ROOM.saturating_sub(column.len()));
            column.resize(index + 1, 0);
        }
        &mut column[index]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_of_the_root_and_of_other_nodes_add_up_as_in_a_table() {
        let (mut rng, mut columns) = (fastrand::Rng::with_seed(1), MetricColumns::default());
        for _ in 0..50 {
            let (mut model, nodes) = ([[0u64; 6]; Metric::COUNT], rng.u32(1..=6));
            for _ in 0..rng.usize(..20) {
                let (metric, id) =
                    (Metric::TABLE[rng.usize(..Metric::COUNT)].metric, rng.u32(..nodes));
                let value = rng.u64(..3);
                columns.add(metric, id, value);
                model[metric as usize][id as usize] += value;
            }
            let has = |metric: &Metric| model[*metric as usize] != [0; 6];
            assert!(columns.present().eq(Metric::all().filter(has)));
            for metric in Metric::all() {
                let all = (0..).zip(model[metric as usize]);
                assert!(all.clone().all(|(id, value)| columns.get(metric, id) == value));
                assert!(columns.values(metric).eq(all.filter(|&(_, value)| value > 0)));
            }
            columns.clear();
        }
    }
}
