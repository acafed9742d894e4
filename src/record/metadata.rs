//! The process's metadata: what the user sets, and what the library knows by itself.

use super::{IS_BUILT_IN, incidents, muting, store, thread};
#[cfg(feature = "why")]
use crate::sys::cores;
use crate::sys::{clock, host};
use timertree_profile::data::incidents::Incident;
use timertree_profile::data::metadata::{Metadata, key};

/// The most entries, and the most bytes in all of them.
const MAX_ENTRIES: usize = 1000;
const MAX_BYTES: usize = 1 << 20;

const SECOND: u64 = 1_000_000_000;

#[derive(Default)]
pub(super) struct Entries {
    /// In the order in which the keys were first set.
    user: Vec<(String, String)>,
    user_bytes: usize,
    own: Vec<(&'static str, String)>,
    packed: Option<Packed>,
}

/// All entries, as they are until the wall clock's next second.
struct Packed {
    metadata: Metadata,
    since: u64,
    /// The ticks at which the entries were packed, and the nanoseconds that were left of that second.
    ticks: u64,
    valid_for: u64,
}

impl Entries {
    fn set(&mut self, key: &str, value: &str) -> bool {
        let position = self.user.iter().position(|entry| entry.0 == key);
        let old = position.map(|at| key.len() + self.user[at].1.len());
        let bytes = self.user_bytes - old.unwrap_or(0) + key.len() + value.len();
        let fits = bytes <= MAX_BYTES && (old.is_some() || self.user.len() < MAX_ENTRIES);
        if fits {
            match position {
                Some(at) => self.user[at].1 = value.into(),
                None => self.user.push((key.into(), value.into())),
            }
            (self.user_bytes, self.packed) = (bytes, None);
        }
        fits
    }

    /// The metadata of a profile that covers the time `since` a reading of the wall clock until now,
    /// when the counter reads `ticks`.
    pub fn pack(&mut self, since: u64, ticks: u64, to_nanos: impl Fn(u64) -> u64) -> Metadata {
        if let Some(packed) = &self.packed
            && packed.since == since
            && to_nanos(ticks.wrapping_sub(packed.ticks)) < packed.valid_for
        {
            return packed.metadata.clone();
        }
        let now = clock::wall_nanos();
        if self.own.is_empty() {
            self.own = own_entries();
        }
        let of_a_thousand_calls = to_nanos((thread::measure_ticks_per_call() * 1000.0) as u64);
        let cost = (of_a_thousand_calls.saturating_add(500) / 1000).to_string();
        let (start, end) = ((since / SECOND).to_string(), (now / SECOND).to_string());
        let mut pairs =
            vec![(key::START_TIME, &*start), (key::END_TIME, &end), (key::TIMER_COST, &cost)];
        #[cfg(feature = "why")]
        let quota = quota_entries();
        #[cfg(feature = "why")]
        pairs.extend(quota.iter().flatten().map(|(key, value)| (*key, value.as_str())));
        for (key, value) in &self.own {
            pairs.push((key, value));
        }
        for (key, value) in &self.user {
            pairs.push((key, value));
        }
        let metadata = Metadata::packed(pairs);
        self.packed = Some(Packed {
            metadata: metadata.clone(),
            since,
            ticks,
            valid_for: SECOND - now % SECOND,
        });
        metadata
    }
}

fn own_entries() -> Vec<(&'static str, String)> {
    let program = std::env::current_exe().ok();
    let program = program.and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
    let entries = [
        (key::HOST, host::name()),
        (key::PROGRAM, program),
        (key::BUILD, Some(if cfg!(debug_assertions) { "debug" } else { "release" }.into())),
        (key::CLOCK, Some(clock::name().into())),
        (key::MUTED, Some(muting::patterns().into()).filter(|text: &String| !text.is_empty())),
    ];
    #[cfg(feature = "why")]
    let entries = entries.into_iter().chain([
        (key::ALLOCATIONS, thread::is_allocator_installed().then(|| "counted".into())),
        (key::CORES, cores::allowed().map(|cores| cores.to_string())),
    ]);
    entries.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

#[cfg(feature = "why")]
fn quota_entries() -> Option<[(&'static str, String); 2]> {
    let cores::Quota { hundredths, throttled_percent } = cores::quota()?;
    let cores = format!("{}.{:02}", hundredths / 100, hundredths % 100);
    Some([(key::CPU_QUOTA, cores), (key::CPU_THROTTLED, throttled_percent.to_string())])
}

pub(crate) fn set(key: &str, value: &str) {
    let _uncounted = thread::InLibrary::enter();
    if IS_BUILT_IN && !store::shared().metadata.lock().set(key, value) {
        incidents::note(Incident::DroppedMetadata);
    }
}

/// Adds an entry of the library's own, which workers do not inherit.
pub(crate) fn set_own(key: &'static str, value: String) {
    let mut entries = store::shared().metadata.lock();
    if entries.own.is_empty() {
        entries.own = own_entries();
    }
    entries.own.retain(|entry| entry.0 != key);
    entries.own.push((key, value));
    entries.packed = None;
}

/// What was given to [`set`].
pub(crate) fn user_entries() -> Vec<(String, String)> {
    store::shared().metadata.lock().user.clone()
}
