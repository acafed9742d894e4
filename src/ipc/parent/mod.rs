//! The parent's side: what the rest of the library calls.
//!
//! The socket and its thread exist only while a recording is open and `timed_worker` was called.

mod address;
mod calls;
mod collector;
mod handle;
mod numbers;
mod peer;

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use crate::mutex::Mutex;

use super::ticket::{self, Ticket};
use super::wire::Settings;
use super::{Patience, Terms};
use crate::record::{self, store};
use crate::sys::fork::PerProcess;
use calls::Calls;
use handle::{Handle, Task};

#[derive(Default)]
struct Parent {
    state: Mutex<State>,
    calls: Mutex<Calls>,
}

#[derive(Default)]
struct State {
    /// `None` outside a recording.
    terms: Option<Terms>,
    collector: Option<Arc<Handle>>,
    has_warned: bool,
}

static PARENT: PerProcess<Parent> = PerProcess::new();

/// Spares a process without workers the cost of looking for them.
static HAS_LISTENED: AtomicBool = AtomicBool::new(false);

/// `set_enabled` was called, so its word overrides the environment that workers inherit.
static WAS_SWITCHED: AtomicBool = AtomicBool::new(false);

/// Goes up with each change of the switch or the metadata.
static SETTINGS_VERSION: AtomicU64 = AtomicU64::new(0);

fn switch() -> Option<bool> {
    let is_enabled = record::is_enabled();
    (!is_enabled || WAS_SWITCHED.load(SeqCst)).then_some(is_enabled)
}

fn settings(terms: &Terms) -> Settings {
    // In this order, a worker that sees new metadata also has a switch that was set before it.
    let metadata = record::metadata::user_entries();
    Settings { terms: terms.clone(), switch: switch(), metadata }
}

impl State {
    /// Starts the collector, if a recording is open and it does not run yet.
    fn listen(&mut self) {
        let (Some(terms), None) = (&self.terms, &self.collector) else { return };
        HAS_LISTENED.store(true, SeqCst);
        match Handle::launch(terms) {
            Ok(collector) => self.collector = Some(Arc::new(collector)),
            Err(_) if self.has_warned => {}
            Err(error) => {
                self.has_warned = true;
                crate::warn(format_args!(
                    "cannot listen for workers: {error}; each saves its own profile instead"
                ));
            }
        }
    }
}

fn collector() -> Option<Arc<Handle>> {
    let has_listened = record::IS_BUILT_IN && HAS_LISTENED.load(SeqCst);
    has_listened.then(|| PARENT.get().state.lock().collector.clone())?
}

/// Makes the processes of `command` workers in `group`, under the current scope.
pub(crate) fn adopt(command: &mut Command, group: &str) {
    let parent = PARENT.get();
    let call = parent.calls.lock().add(record::context(), group);
    let mut state = parent.state.lock();
    state.listen();
    let (variable, address, terms) = match &state.terms {
        Some(terms) => {
            command.env_remove(ticket::EARLY_VARIABLE);
            let address = state.collector.as_ref().map(|collector| collector.address.clone());
            (ticket::VARIABLE, address, terms.clone())
        }
        None => (ticket::EARLY_VARIABLE, address::likely(), Terms::default()),
    };
    let address = address.unwrap_or_default();
    command.env(variable, Ticket { address, call, terms, switch: switch() }.to_text());
}

/// Lets workers report from now on.
pub(crate) fn open(terms: &Terms) {
    let parent = PARENT.get();
    let mut state = parent.state.lock();
    state.terms = Some(terms.clone());
    parent.calls.lock().start_here();
    if !parent.calls.lock().is_empty() {
        state.listen();
    }
}

/// Waits for the workers to end, takes what the others have, and stops listening.
pub(crate) fn close(patience: Patience) {
    let deadline = PARENT.get().state.lock().terms.as_ref().map(|terms| terms.deadline);
    if let (Some(collector), Some(deadline)) = (collector(), deadline) {
        let part = deadline / 20;
        let (to_end, to_answer) = match patience {
            Patience::Full => (part * 14, part * 5),
            Patience::Brief => (part * 4, part * 15),
        };
        if collector.ask(Task::AwaitEnd, to_end) == Some(false) {
            collector.ask(Task::Flush, to_answer);
        }
    }
    // The lock keeps a `snapshot` waiting until the last reports are in.
    let mut state = PARENT.get().state.lock();
    if let Some(collector) = std::mem::take(&mut *state).collector {
        collector.stop();
    }
}

/// Returns once all that workers have sent is in the store.
pub(crate) fn catch_up() {
    if let Some(collector) = collector() {
        collector.ask(Task::CatchUp, Duration::ZERO);
    }
}

/// Has every worker report now, and waits at most `patience` for them.
pub(super) fn flush(patience: Duration) {
    if let Some(collector) = collector() {
        collector.ask(Task::Flush, patience);
    }
}

/// Discards all so far. It waits for the workers to do the same, so that what the caller tells them
/// to do next is kept.
pub(crate) fn reset() {
    if collector().and_then(|collector| collector.ask(Task::Reset, collector.deadline)).is_none() {
        discard();
    }
}

fn discard() {
    let mut calls = PARENT.get().calls.lock();
    store::reset();
    calls.forget_expected();
}

pub(crate) fn switch_changed() {
    WAS_SWITCHED.store(true, SeqCst);
    metadata_changed();
}

pub(crate) fn metadata_changed() {
    SETTINGS_VERSION.fetch_add(1, SeqCst);
    if let Some(collector) = collector() {
        collector.wake();
    }
}
