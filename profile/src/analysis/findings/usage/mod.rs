//! The facts that need CPU time or allocations: a job short of cores, blocked scopes, and scopes that
//! allocate heavily.

mod allocation;
mod blocked;
mod held_back;
mod starved;

pub(crate) use allocation::Allocating;
pub(crate) use blocked::Blocked;
pub(crate) use starved::{Cause, Starved};

use super::Fact;
use super::lanes::Lanes;
use crate::analysis::figures::Figures;
use crate::collections::NameMap;
use crate::data::Node;

pub(crate) enum UsageFact<'a> {
    Starved(Starved<'a>),
    Blocked(Blocked<'a>),
    Allocation(Allocating<'a>),
}

impl<'a> UsageFact<'a> {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Starved(_) => "starved",
            Self::Blocked(_) => "blocked",
            Self::Allocation(_) => "allocation",
        }
    }

    /// A busy machine is no fault of the program, and nor is time in input and output. So a test that
    /// asserts on warnings does not fail for either. A future that blocks holds up other tasks.
    pub fn is_warning(&self) -> bool {
        match self {
            Self::Starved(starved) => !matches!(starved.cause, Cause::Others { .. }),
            Self::Blocked(blocked) => blocked.future().is_some(),
            Self::Allocation(_) => true,
        }
    }

    pub fn node(&self) -> Option<Node<'a>> {
        match self {
            Self::Starved(starved) => Some(starved.lanes[0].lane.top).filter(|top| top.id() > 0),
            Self::Blocked(blocked) => blocked.future().or(Some(blocked.functions[0].node)),
            Self::Allocation(allocating) => Some(allocating.function.node),
        }
    }

    /// Starvation distorts every other figure, so it comes before all else.
    pub fn cost(&self) -> u64 {
        match self {
            Self::Starved(_) => u64::MAX,
            Self::Blocked(blocked) => blocked.cost(),
            Self::Allocation(allocating) => allocating.cost(),
        }
    }
}

/// Whether the threads of a run waited for a core for so long that its times mislead.
pub(crate) fn is_starved(figures: &Figures<'_>) -> bool {
    starved::find(figures).is_some()
}

/// Adds the facts about usage, and takes out those that waiting for a core explains.
pub(super) fn add<'a>(figures: &'a Figures<'_>, lanes: &Lanes<'a>, facts: &mut Vec<Fact<'a>>) {
    let is_starved = is_starved(figures);
    facts.retain(|fact| !held_back::is_explained(figures, fact, is_starved));
    let blocked = blocked::find(figures, lanes, facts).into_iter().map(UsageFact::Blocked);
    let allocating = allocation::find(figures, lanes).into_iter().map(UsageFact::Allocation);
    facts.extend(blocked.chain(allocating).map(Fact::Usage));
}

/// The fact that goes before all others, if the run was starved.
pub(super) fn starvation<'a>(figures: &'a Figures<'_>) -> Option<Fact<'a>> {
    starved::find(figures).map(|starved| Fact::Usage(UsageFact::Starved(starved)))
}

/// `N` numbers of one function in one lane, each summed over the function's paths.
pub(crate) struct FunctionSums<'a, const N: usize> {
    /// The path with the most of the first number.
    pub node: Node<'a>,
    pub sums: [u64; N],
}

/// By position in `lanes.all`, the functions for which `numbers` gives any. A lane's top is no function.
fn by_function<'a, const N: usize>(
    figures: &'a Figures<'_>,
    lanes: &Lanes<'a>,
    numbers: impl Fn(Node<'a>) -> Option<[u64; N]>,
) -> Vec<Vec<FunctionSums<'a, N>>> {
    let mut by_lane: Vec<Vec<_>> = lanes.all.iter().map(|_| Vec::new()).collect();
    let mut positions = NameMap::default();
    for node in figures.profile().nodes().skip(1).filter(|node| node.group().is_none()) {
        let Some((lane, own)) = lanes.position(node).zip(numbers(node)) else { continue };
        let functions = &mut by_lane[lane];
        let at = *positions.entry((lane as u64, node.name())).or_insert(functions.len());
        if at == functions.len() {
            functions.push(FunctionSums { node, sums: [0; N] });
        }
        let function = &mut functions[at];
        if numbers(function.node).is_none_or(|most| own[0] > most[0]) {
            function.node = node;
        }
        function.sums = std::array::from_fn(|at| function.sums[at].saturating_add(own[at]));
    }
    by_lane
}
