//! The critical path, and what halving a scope would save, as the page's script reads them.

use std::io::{self, Write};

use super::embed::{list, marking, sentence, string};
use crate::analysis::figures::Figures;
use crate::analysis::prediction::{LISTED, Obstacle, Predictor};
use crate::format::findings::{predicted, saved};
use crate::format::names::ShortNames;
use crate::format::units::share;

const MOST_HALVINGS: usize = 6;

pub(super) fn write(
    figures: &Figures<'_>,
    predictor: &Result<Predictor<'_>, Obstacle<'_>>,
    names: &ShortNames<'_>,
    indices: &[usize],
    out: &mut dyn Write,
) -> io::Result<()> {
    let profile = figures.profile();
    if profile.nodes().len() == 1 || !profile.metadata.has_calls() {
        return Ok(());
    }
    let (mut critical, mut halvings) = (Vec::new(), Vec::new());
    let basis = match predictor {
        Err(obstacle) => predicted::obstacle(&marking(names), *obstacle),
        Ok(predictor) => {
            // All of one thread is on its critical path, so there is nothing to mark.
            let path = predictor.evidence().map(|_| predictor.critical_path()).unwrap_or_default();
            for (node, time) in path {
                let (index, text) = (indices[node.id() as usize], string(&share(time.size())));
                critical.push(format!("[{index},{text}]"));
            }
            for (node, saving) in predictor.halvings(LISTED).into_iter().take(MOST_HALVINGS) {
                let (index, text) = (indices[node.id() as usize], string(&saved(saving)));
                halvings.push(format!("[{index},{text},{:.3}]", saving.share));
            }
            predicted::evidence(predictor.evidence())
        }
    };
    let (critical, halvings, basis) = (list(&critical), list(&halvings), sentence(&basis, indices));
    write!(out, r#","predictions":{{"critical":{critical},"halvings":{halvings},"basis":{basis}}}"#)
}
