//! The answer of `timertree why`, as text or as JSON.
//!
//! ```text
//! ! `env#2` is a straggler: it takes 3.0× as long in `step` as the median of 3 other workers …
//! - Self time of the main thread: 61.2% waiting in `collect` and 30.1% in `Policy::act`.
//!
//! The critical path, as a share of the job:
//!    61.0%  `env > step`
//! ```

use std::io::{self, Write};

use super::NOTHING_RECORDED;
use super::findings::words::Words;
use super::findings::{predicted, saved};
use super::json::Text;
use super::names::ShortNames;
use super::units::{NO_UNIT, quantity, share};
use crate::analysis::figures::Figures;
use crate::analysis::findings::facts;
use crate::analysis::focus;
use crate::analysis::prediction::{Evidence, LISTED, Predictor, SpeedUp};
use crate::analysis::saving::Saving;
use crate::data::metrics::Unit;
use crate::{Error, Finding, Node, Profile};

/// The most lines of text for the critical path, and for the scopes that could be halved.
const LINES: usize = 8;

/// Why a run was slow, and what a change would save.
pub struct Why {
    /// Starvation, the warnings with the most costly first, and then the other findings.
    findings: Vec<Finding>,
    has_scopes: bool,
    critical_path: Vec<PathPart>,
    what_if: Vec<WhatIf>,
    /// The entry of `what_if` is the user's own question.
    is_asked: bool,
    evidence: Option<Evidence>,
    /// What the predictions rest on.
    basis: Option<String>,
    unit: Unit,
}

struct PathPart {
    names: Vec<String>,
    label: String,
    time: Saving,
}

struct WhatIf {
    faster: Vec<(String, f64)>,
    label: String,
    saving: Saving,
}

impl Why {
    /// `faster` names scopes and how many times as fast they would be. If it is empty, each of the
    /// largest scopes is halved in turn. It is an error if a name matches no scope.
    pub fn of(profile: &Profile, faster: &[(String, f64)]) -> Result<Self, Error> {
        faster.iter().try_for_each(|(name, _)| focus::check(profile, name))?;
        let (figures, names) = (Figures::new(profile, false), ShortNames::of(profile));
        let (words, predictor) = (Words::plain(&names), Predictor::new(&figures));
        let facts = facts(&figures, predictor.as_ref().ok());
        let leads = |finding: &Finding| finding.is_warning || finding.kind == "starved";
        let (mut findings, others): (Vec<_>, Vec<_>) =
            facts.iter().map(|fact| Finding::of_fact(fact, &words)).partition(leads);
        findings.extend(others);
        let mut why = Self {
            findings,
            has_scopes: profile.nodes().len() > 1,
            critical_path: Vec::new(),
            what_if: Vec::new(),
            is_asked: !faster.is_empty(),
            evidence: None,
            basis: None,
            unit: profile.metadata.unit(),
        };
        match predictor {
            Ok(predictor) if why.has_scopes => why.predict(&predictor, faster, &words),
            Ok(_) => {}
            Err(obstacle) => {
                let sentence = predicted::obstacle(&words, obstacle);
                why.findings.push(Finding::new(sentence, false, "no_prediction", None));
            }
        }
        if !profile.metadata.has_calls() {
            why.take_as_stacks();
        }
        Ok(why)
    }

    /// Folded stacks may be those of many threads, of which only some held the job up.
    fn take_as_stacks(&mut self) {
        self.critical_path.clear();
        let no_unit = if self.unit == Unit::Unknown { NO_UNIT } else { "" };
        let basis = format!(
            "Folded stacks have no calls, and do not say what ran side by side. So shares are of all \
             stacks, and a saving reaches the job in full only if it ran on one thread. {no_unit}"
        );
        self.basis = Some(basis.trim_end().into());
    }

    fn predict(&mut self, predictor: &Predictor<'_>, faster: &[(String, f64)], words: &Words<'_>) {
        for (node, time) in predictor.critical_path() {
            let names = node.path().iter().map(|step| step.name().into()).collect();
            let label = match (node.parent(), node.group(), node.is_wait()) {
                (None, ..) => "the main thread, outside any timer".into(),
                (_, Some(_), _) => format!("{}, outside any timer", words.path(node)),
                (.., true) if predictor.evidence().is_some() => {
                    format!("{}, beyond the work that it waits for", words.path(node))
                }
                _ => words.path(node),
            };
            self.critical_path.push(PathPart { names, label, time });
        }
        if self.is_asked {
            let matchers: Vec<_> =
                faster.iter().map(|(name, _)| move |node: Node<'_>| node.is_called(name)).collect();
            let changes =
                matchers.iter().zip(faster).map(|(is_it, &(_, factor))| (is_it as _, factor));
            let parts = faster
                .iter()
                .map(|(name, factor)| format!("{} {factor}× as fast", words.text(name)));
            self.what_if.push(WhatIf {
                faster: faster.to_vec(),
                label: parts.collect::<Vec<_>>().join(" and "),
                saving: predictor.faster(&changes.collect::<Vec<SpeedUp<'_>>>()),
            });
        } else {
            let all = predictor.halvings(f64::NEG_INFINITY);
            self.what_if.extend(all.into_iter().map(|(node, saving)| WhatIf {
                faster: vec![(node.name().into(), 2.0)],
                label: words.name(node),
                saving,
            }));
        }
        self.evidence = predictor.evidence();
        self.basis = Some(predicted::evidence(self.evidence));
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        if !self.findings.iter().any(Finding::is_warning) {
            let verdict = if self.has_scopes { "No fault was found." } else { NOTHING_RECORDED };
            writeln!(out, "{verdict}")?;
        }
        // The list below says all that a finding on halving does.
        for finding in self.findings.iter().filter(|finding| finding.kind != "what_if") {
            writeln!(out, "{} {finding}", if finding.is_warning { '!' } else { '-' })?;
        }
        if !self.critical_path.is_empty() {
            writeln!(out, "\nThe critical path, as a share of the job:")?;
        }
        for part in self.critical_path.iter().take(LINES) {
            writeln!(out, "  {:>6}  {}", share(part.time.size()), part.label)?;
        }
        self.write_what_if(out)?;
        self.basis.iter().try_for_each(|basis| writeln!(out, "\n{basis}"))
    }

    fn write_what_if(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(WhatIf { label, saving, .. }) = self.what_if.first() else { return Ok(()) };
        if self.is_asked {
            let (size, verb) = (saving.size(), if saving.share < 0.0 { "lose" } else { "save" });
            let (part, whole) = (quantity(size.part, self.unit), quantity(size.whole, self.unit));
            return writeln!(
                out,
                "\nWith {label}, the job would {verb} {}: {part} of {whole}.",
                saved(*saving)
            );
        }
        writeln!(out, "\nHalving one scope would save:")?;
        let worthwhile = self.what_if.iter().filter(|entry| entry.saving.share >= LISTED).count();
        for WhatIf { label, saving, .. } in self.what_if.iter().take(worthwhile.clamp(1, LINES)) {
            let bound = if saving.is_upper_bound { '≤' } else { ' ' };
            let size = saving.size();
            writeln!(
                out,
                " {bound}{:>6}  {:>8}  {label}",
                share(size),
                quantity(size.part, self.unit)
            )?;
        }
        Ok(())
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let lists: [(&str, Vec<String>); 3] = [
            ("findings", self.findings.iter().map(finding_json).collect()),
            ("critical_path", self.critical_path.iter().map(path_part_json).collect()),
            ("what_if", self.what_if.iter().map(what_if_json).collect()),
        ];
        for (at, (key, items)) in lists.iter().enumerate() {
            write!(out, "{}\n  \"{key}\": [", if at == 0 { '{' } else { ',' })?;
            if !items.is_empty() {
                write!(out, "\n    {}\n  ", items.join(",\n    "))?;
            }
            write!(out, "]")?;
        }
        if let Some(evidence) = self.evidence {
            write!(out, ",\n  \"evidence\": {}", evidence_json(evidence))?;
        }
        writeln!(out, "\n}}")
    }
}

fn finding_json(finding: &Finding) -> String {
    format!(
        r#"{{ "kind": {}, "warning": {}, "text": {}, "path": {}, "worker": {} }}"#,
        Text(finding.kind),
        finding.is_warning,
        Text(&finding.sentence),
        finding.path.as_deref().map_or("null".into(), path_json),
        finding.worker.as_deref().map_or("null".into(), |name| Text(name).to_string()),
    )
}

fn path_json(names: &[String]) -> String {
    let names: Vec<String> = names.iter().map(|name| Text(name).to_string()).collect();
    format!("[{}]", names.join(", "))
}

fn path_part_json(part: &PathPart) -> String {
    format!(r#"{{ "path": {}, "share": {:.4} }}"#, path_json(&part.names), part.time.share)
}

fn what_if_json(WhatIf { faster, saving, .. }: &WhatIf) -> String {
    let faster: Vec<_> =
        faster.iter().map(|(name, times)| format!("{}: {times:?}", Text(name))).collect();
    format!(
        r#"{{ "faster": {{ {} }}, "saves": {:.4}, "is_upper_bound": {} }}"#,
        faster.join(", "),
        saving.share,
        saving.is_upper_bound
    )
}

fn evidence_json(Evidence { seen, matching, is_starved, .. }: Evidence) -> String {
    format!(
        r#"{{ "seen": {:.4}, "marked_waits": {}, "matched": {}, "unmatched_sends": {}, "starved": {is_starved} }}"#,
        seen.fraction(),
        matching.waits,
        matching.matched,
        matching.unmatched_sends
    )
}
