//! The answer of `timertree why`, as text or as JSON.
//!
//! ```text
//! ! `env#2` is a straggler: it takes 3.0× as long in `step` as the median of 3 other workers …
//! - Self time of the main thread: 61.2% waiting in `collect` and 30.1% in `Policy::act`.
//! ```

use std::io::{self, Write};

use super::NOTHING_RECORDED;
use super::json::Text;
use crate::{Finding, Profile};

/// Why a run was slow.
pub struct Why {
    /// The warnings, most costly first, and then the other findings.
    findings: Vec<Finding>,
    has_scopes: bool,
}

impl Why {
    pub fn of(profile: &Profile) -> Self {
        let (mut findings, others): (Vec<_>, Vec<_>) =
            profile.findings().into_iter().partition(Finding::is_warning);
        findings.extend(others);
        Self { findings, has_scopes: profile.nodes().len() > 1 }
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        if !self.findings.iter().any(Finding::is_warning) {
            let verdict = if self.has_scopes { "No fault was found." } else { NOTHING_RECORDED };
            writeln!(out, "{verdict}")?;
        }
        for finding in &self.findings {
            writeln!(out, "{} {finding}", if finding.is_warning { '!' } else { '-' })?;
        }
        Ok(())
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let lists: [(&str, Vec<String>); 3] = [
            ("findings", self.findings.iter().map(finding_json).collect()),
            ("critical_path", Vec::new()),
            ("what_if", Vec::new()),
        ];
        for (at, (key, items)) in lists.iter().enumerate() {
            write!(out, "{}\n  \"{key}\": [", if at == 0 { '{' } else { ',' })?;
            if !items.is_empty() {
                write!(out, "\n    {}\n  ", items.join(",\n    "))?;
            }
            write!(out, "]")?;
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
