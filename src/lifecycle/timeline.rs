//! Runs the flight recorder for as long as a recording has a `.pftrace` output.

use std::path::Path;

use super::Config;
use super::outputs::Outputs;
use crate::record::store;
use timertree_profile::format::Format;

const DEFAULT_SIZE: usize = 16 << 20;
const SMALLEST_SIZE: usize = 128 << 10;
const LARGEST_SIZE: usize = 1 << 30;

/// Each thread's memory for the timeline, if one of the outputs needs a timeline.
pub(super) fn size(config: &Config, outputs: &Outputs) -> Option<usize> {
    let is_timeline = |path| matches!(Format::of_path(path), Ok(Format::Perfetto));
    let is_wanted = outputs.paths().iter().any(|path| is_timeline(path));
    is_wanted.then(|| config.timeline_size.unwrap_or(DEFAULT_SIZE))
}

/// A drop stops the flight recorder, and frees the timeline.
pub(super) struct TimelineRecording(());

impl TimelineRecording {
    /// `worker` is the name of this process, if it is a worker.
    pub fn start(size: usize, worker: Option<String>) -> Self {
        let program = || {
            let path = std::env::args_os().next().unwrap_or_default();
            Path::new(&path).file_name().unwrap_or_default().to_string_lossy().into_owned()
        };
        let size = size.clamp(SMALLEST_SIZE, LARGEST_SIZE);
        store::begin_timeline(size, &worker.unwrap_or_else(program));
        Self(())
    }
}

impl Drop for TimelineRecording {
    fn drop(&mut self) {
        store::end_timeline();
    }
}
