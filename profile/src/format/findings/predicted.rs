//! Sentences on what a change would save.

use super::speed::{ratio, saved};
use super::words::Words;
use crate::analysis::prediction::{Evidence, Obstacle, Rotation};
use crate::analysis::saving::Saving;
use crate::data::Node;
use crate::format::units::{count, duration, percent, plural};

pub(super) fn rotating_straggler(words: &Words<'_>, found: &Rotation<'_>) -> String {
    let is_timed = found.node.id() != found.group.id();
    let place = if is_timed {
        format!("in {}", words.name(found.node))
    } else {
        "outside any timer".into()
    };
    let how_often = match found.slow_rounds * 10 >= found.rounds * 9 {
        true => "each step".into(),
        false => {
            format!("in {} of the steps", percent(found.slow_rounds as u64, found.rounds as u64))
        }
    };
    format!(
        "A different worker of {} is slow {place} {how_often}, and the others wait for it: its step takes \
         {} as long ({} against {}). Evening that out would save {} of the job.",
        words.name(found.group),
        ratio(found.slow as f64 / found.usual.max(1) as f64),
        duration(found.slow),
        duration(found.usual),
        saved(found.saving),
    )
}

pub(super) fn halving(words: &Words<'_>, halvings: &[(Node<'_>, Saving)]) -> String {
    let part = |(position, &(node, saving)): (usize, &(Node<'_>, Saving))| match position {
        0 => format!("Halving {} would save {} of the job", words.name(node), saved(saving)),
        _ => format!(", and halving {} {}", words.name(node), saved(saving)),
    };
    let is_unsafe = halvings.iter().any(|halving| halving.1.is_unsafe);
    let doubt =
        if is_unsafe { " That may be far off, since the job was short of cores." } else { "" };
    format!("{}.{doubt}", halvings.iter().enumerate().map(part).collect::<String>())
}

/// Why there is no prediction, and what would make one possible.
pub(crate) fn obstacle(words: &Words<'_>, obstacle: Obstacle<'_>) -> String {
    const MESSAGES: &str = "or better, mark each message with `sent` and `wait_for`";
    let cause = match obstacle {
        Obstacle::NoSteps => format!(
            "the file does not say who waited for whom. Record one run with timertree, and mark where \
             threads block with `wait`, {MESSAGES}"
        ),
        Obstacle::SeveralHosts => "it ran on several hosts, whose clocks differ".into(),
        Obstacle::MainIsUnmarked(group) => format!(
            "the main thread marks no wait. Mark where it blocks on {} with `wait`, {MESSAGES}",
            words.name(group)
        ),
        Obstacle::GroupIsUnmarked(group) => format!(
            "the workers of {} mark no wait. Mark where they block with `wait`, {MESSAGES}",
            words.name(group)
        ),
        Obstacle::TooFewSteps => {
            "one thread waits or sends so often that too few steps of the others were seen. Take the \
             marks off its shortest waits"
                .into()
        }
    };
    format!("Nothing can be predicted for this parallel job, since {cause}.")
}

/// What the predictions rest on.
pub(crate) fn evidence(evidence: Option<Evidence>) -> String {
    let Some(Evidence { seen, matching, is_inferred, is_starved }) = evidence else {
        return "The work ran on one thread, so this is plain arithmetic.".into();
    };
    let mut text = format!(
        "This is estimated from the steps of {} of the run",
        percent(seen.part, seen.whole)
    );
    if matching.waits > 0 {
        let (matched, waits) = (count(matching.matched), plural(matching.waits, "marked wait"));
        text += &format!(", in which {matched} of {waits} met their `sent`");
    }
    text += ".";
    if matching.unmatched_sends > 0 {
        text += &format!(" No wait came for {}.", plural(matching.unmatched_sends, "marked send"));
    }
    if is_inferred {
        text += " Who waited for whom was partly inferred, so each saving is an upper bound. Mark all \
                 messages with `sent` and `wait_for` for a closer answer.";
    }
    if is_starved {
        text += " The job was short of cores, so these figures may be far off: a faster scope would also \
                 leave a core to the others. Record it again with a core for each busy thread.";
    }
    text
}
