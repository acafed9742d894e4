//! The settings that can change while workers run: the switch and the metadata.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::ipc::WorkerConfig;
use crate::ipc::wire::{Settings, ToWorker};
use crate::record;

/// Whether `set_enabled` was called. If so, the switch overrides the variable that workers inherit.
static WAS_SWITCHED: AtomicBool = AtomicBool::new(false);

/// Counts the changes of the switch and the metadata.
static CHANGES: AtomicU64 = AtomicU64::new(0);

pub(super) fn note_switched() {
    WAS_SWITCHED.store(true, SeqCst);
}

pub(super) fn note_change() {
    CHANGES.fetch_add(1, SeqCst);
}

/// The switch as workers get it: `None` if recording is on only by default.
pub(super) fn switch() -> Option<bool> {
    let is_enabled = record::is_enabled();
    (!is_enabled || WAS_SWITCHED.load(SeqCst)).then_some(is_enabled)
}

/// The message that holds the current settings.
pub(super) struct SettingsMessage {
    config: WorkerConfig,
    /// The count of changes when the message was made.
    changes: u64,
    message: ToWorker,
}

impl SettingsMessage {
    pub fn new(config: &WorkerConfig) -> Self {
        let changes = CHANGES.load(SeqCst);
        // The metadata is read first, so a worker that sees an entry also has any switch that was
        // set before that entry.
        let metadata = record::metadata::user_entries();
        let settings = Settings { config: config.clone(), switch: switch(), metadata };
        Self { config: config.clone(), changes, message: ToWorker::Settings(settings) }
    }

    /// Brings the message up to date. Returns whether it was out of date.
    pub fn refresh(&mut self) -> bool {
        let is_stale = self.changes != CHANGES.load(SeqCst);
        if is_stale {
            *self = Self::new(&self.config);
        }
        is_stale
    }

    pub fn get(&self) -> &ToWorker {
        &self.message
    }
}
