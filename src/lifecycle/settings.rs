//! Works out a recording's settings from its `Config`, the environment and its parent.

use std::time::Duration;

use super::config::{Config, LONGEST, SHORTEST};
use super::outputs::Outputs;
use crate::ipc::WorkerConfig;
use crate::record;

const DEADLINE_VARIABLE: &str = "TIMERTREE_DEADLINE_MS";
const THREADS_VARIABLE: &str = "TIMERTREE_THREADS";

/// The settings of this process and its workers. A parent's settings override the process's own.
pub(super) fn worker_config(
    config: &Config,
    outputs: &Outputs,
    without_threads: bool,
    parent: Option<&WorkerConfig>,
) -> WorkerConfig {
    let max_overhead = record::max_overhead_variable().or(valid_max_overhead(config));
    match parent {
        Some(parent) => WorkerConfig {
            flush_every: parent.flush_every.or(config.flush_every),
            finish_on_signal: parent.finish_on_signal || config.finish_on_signal,
            parent_output: parent.parent_output.clone().or_else(|| outputs.main()),
            max_overhead: parent.max_overhead.or(max_overhead),
            without_threads: parent.without_threads || without_threads,
            ..parent.clone()
        },
        None => WorkerConfig {
            job: record::process_id(),
            flush_every: config.flush_every,
            save_every: config.save_every.unwrap_or(WorkerConfig::SAVE_EVERY),
            deadline: deadline_from_environment().unwrap_or(WorkerConfig::DEADLINE),
            finish_on_signal: config.finish_on_signal,
            parent_output: outputs.main(),
            max_overhead,
            timeline_size: super::timeline::size(config, outputs),
            without_threads,
        },
    }
}

fn valid_max_overhead(config: &Config) -> Option<f64> {
    let percent = config.max_overhead?;
    let is_valid = percent.is_finite() && percent >= 0.0;
    if !is_valid {
        crate::warn(format_args!(
            "ignoring max_overhead({percent}): expected a percentage such as 5"
        ));
    }
    is_valid.then_some(percent)
}

fn deadline_from_environment() -> Option<Duration> {
    let value = std::env::var_os(DEADLINE_VARIABLE).filter(|value| !value.is_empty())?;
    let millis = value.to_str().and_then(|text| text.trim().parse().ok());
    if millis.is_none() {
        crate::warn(format_args!(
            "ignoring {DEADLINE_VARIABLE}={value:?}: expected whole milliseconds, such as 2000"
        ));
    }
    Some(Duration::from_millis(millis?).clamp(SHORTEST, LONGEST))
}

/// This process's own choice. The variable overrides the `config`.
pub(super) fn without_threads(config: &Config) -> bool {
    match std::env::var_os(THREADS_VARIABLE).filter(|value| !value.is_empty()) {
        Some(value) if value.eq_ignore_ascii_case("off") => true,
        Some(value) if value.eq_ignore_ascii_case("on") => false,
        Some(value) => {
            crate::warn(format_args!(
                "ignoring {THREADS_VARIABLE}={value:?}: expected \"on\" or \"off\""
            ));
            config.without_threads
        }
        None => config.without_threads,
    }
}
