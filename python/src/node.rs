//! `Node` and `Workers`. Times are seconds.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use timertree_profile::data::NodeId;

use crate::control::Real;

/// One call path of a profile. Times are seconds.
#[pyclass(frozen, module = "timertree")]
pub struct Node {
    profile: Arc<timertree::Profile>,
    id: NodeId,
}

impl Node {
    pub fn new(profile: &Arc<timertree::Profile>, node: timertree::Node<'_>) -> Self {
        Self { profile: Arc::clone(profile), id: node.id() }
    }

    fn node(&self) -> timertree::Node<'_> {
        self.profile.node(self.id)
    }
}

fn seconds(time: Duration) -> f64 {
    time.as_secs_f64()
}

#[pymethods]
impl Node {
    /// The whole name, such as `sim.env.Env.step`.
    #[getter]
    fn name(&self) -> &str {
        self.node().name()
    }

    /// The time in all calls, open ones included. In a group it is summed over the workers.
    #[getter]
    fn total(&self) -> f64 {
        seconds(self.node().total())
    }

    /// The total less the children that are not groups.
    #[getter]
    fn self_time(&self) -> f64 {
        seconds(self.node().self_time())
    }

    /// The calls that have ended. For a group of processes, its number of workers.
    #[getter]
    fn count(&self) -> u64 {
        self.node().count()
    }

    /// Whether this is a group or lies in one.
    #[getter]
    fn is_parallel(&self) -> bool {
        self.node().is_parallel()
    }

    /// Whether this is time spent blocked, not working.
    #[getter]
    fn is_wait(&self) -> bool {
        self.node().is_wait()
    }

    /// Whether a call was still open when the profile was made.
    #[getter]
    fn is_running(&self) -> bool {
        self.node().is_running()
    }

    /// For calls that were suspended, the time from their start to their end.
    #[getter]
    fn elapsed(&self) -> Option<f64> {
        self.node().elapsed().map(seconds)
    }

    /// The time on a CPU, with the children's, where that is known well enough.
    #[getter]
    fn cpu_time(&self) -> Option<f64> {
        self.node().cpu_time().map(seconds)
    }

    /// The allocations of Rust code, if an extension counts them with `timertree::Allocator`.
    #[getter]
    fn allocations(&self) -> Option<u64> {
        self.node().allocations()
    }

    /// The bytes of those allocations.
    #[getter]
    fn allocated_bytes(&self) -> Option<u64> {
        self.node().allocated_bytes()
    }

    /// The nodes directly below, in order of name.
    #[getter]
    fn children(&self) -> Vec<Self> {
        self.node().children().map(|child| Self::new(&self.profile, child)).collect()
    }

    /// How the total is divided among the workers of the nearest group, where that is known.
    #[getter]
    fn workers(&self) -> Option<Workers> {
        let workers = self.node().workers()?;
        Some(Workers {
            count: workers.count(),
            lost: workers.lost(),
            min: seconds(workers.min()),
            mean: seconds(workers.mean()),
            max: seconds(workers.max()),
            slowest: workers.slowest().map(String::from),
            shares: workers.shares().map(|(name, total)| (name.into(), seconds(total))).collect(),
        })
    }

    /// The duration that a share `q` of the calls stayed within, or `None` if no call was measured.
    fn quantile(&self, q: Real) -> PyResult<Option<f64>> {
        let Real(q) = q;
        if !(0.0..=1.0).contains(&q) {
            return Err(PyValueError::new_err(format!("q must be from 0 to 1, not {q}")));
        }
        Ok(self.node().quantile(q).map(seconds))
    }

    fn __repr__(&self) -> String {
        format!("<timertree.Node {:?}: {} calls, {:.6} s>", self.name(), self.count(), self.total())
    }
}

/// How a node's total is divided among workers. `shares` has the total of each, by its name.
#[pyclass(frozen, get_all, module = "timertree")]
pub struct Workers {
    count: u64,
    lost: u64,
    min: f64,
    mean: f64,
    max: f64,
    slowest: Option<String>,
    shares: BTreeMap<String, f64>,
}

#[pymethods]
impl Workers {
    fn __repr__(&self) -> String {
        format!("<timertree.Workers: {}, from {:.6} to {:.6} s>", self.count, self.min, self.max)
    }
}
