//! CPU time and allocations in a comparison. They add up over all threads, so there are no sections.

use super::{Diff, Measure};
use crate::Error;
use crate::analysis::figures::Figures;
use crate::data::metrics::{Resource, Unit};
use crate::data::{Node, NodeId};

/// What one run used of one resource.
#[derive(Clone, Debug)]
pub(super) struct Used {
    /// By path. The list ends early if later runs brought more paths.
    own: Vec<u64>,
    pub in_all: u64,
}

impl Used {
    /// `ids` has the path of each node of `run`. Returns `None` if the run did not measure `resource`.
    pub fn of(run: &Figures<'_>, resource: Resource, ids: &[NodeId]) -> Option<Self> {
        resource.is_in(run.profile()).then(|| {
            let paths = ids.iter().max().map_or(0, |&last| last as usize + 1);
            let mut used = Self { own: vec![0; paths], in_all: 0 };
            for (value, &id) in run.own_use(resource).into_iter().zip(ids) {
                used.own[id as usize] = used.own[id as usize].saturating_add(value);
                used.in_all = used.in_all.saturating_add(value);
            }
            used
        })
    }

    pub fn own(&self, path: NodeId) -> u64 {
        self.own.get(path as usize).copied().unwrap_or(0)
    }
}

impl Diff {
    /// The resources that every run measured.
    pub(crate) fn resources(&self) -> impl Iterator<Item = Resource> {
        Resource::ALL.into_iter().filter(|&resource| {
            self.sides.iter().flatten().all(|run| run.used[resource as usize].is_some())
        })
    }

    /// Makes a gate look at `resource` in place of wall time. It fails if some run did not measure
    /// that, since the gate would then pass for want of numbers.
    #[doc(hidden)]
    pub fn gated_on(self, resource: Resource) -> Result<Self, Error> {
        for (side, runs) in ["before", "after"].into_iter().zip(&self.sides) {
            if let Some(at) = runs.iter().position(|run| run.used[resource as usize].is_none()) {
                return Err(resource.missing_in(&format!("run {} {side}", at + 1)));
            }
        }
        Ok(Self { gated: Some(resource), ..self })
    }

    /// Every path with its own use before and after, the largest change first.
    pub(crate) fn ranked_by(&self, resource: Resource) -> Vec<(Node<'_>, [f64; 2])> {
        let paths = self.paths.root().walk().map(|(_, path)| path);
        let mut rows: Vec<_> =
            paths.map(|path| (path, self.means(path, Measure::Own(resource)))).collect();
        let size = |[before, after]: [f64; 2]| (after - before).abs();
        rows.sort_by(|a, b| size(b.1).total_cmp(&size(a.1)));
        rows
    }

    pub(crate) fn unit_of(&self, measure: Measure) -> Unit {
        match measure {
            Measure::SelfTime | Measure::Total => self.unit,
            Measure::Calls => Unit::Count,
            Measure::Own(resource) | Measure::InAll(resource) => resource.unit(),
        }
    }
}
