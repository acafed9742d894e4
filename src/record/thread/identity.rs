//! Who a thread is, held without the heap.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::record::{link, process};
use crate::sys;
use timertree_profile::data::shares::worker_name;

/// A longer name is cut.
const NAME_BYTES: usize = 128;

#[derive(Clone, Copy, Debug)]
pub struct Identity {
    /// Counts from 1, in the order of each thread's first call.
    pub id: u64,
    /// The operating system's number for it, or 0.
    #[cfg_attr(not(feature = "timeline"), allow(dead_code))]
    pub system_id: u32,
    is_main: bool,
    len: u8,
    name: [u8; NAME_BYTES],
}

/// Lends the thread's name to `read`, if this copy of `std` knows one.
pub fn with_std_name(read: impl FnOnce(&str)) -> Option<()> {
    // `current` panics in a C library's destructor that runs after `std` is done with the thread.
    std::panic::catch_unwind(std::thread::current).ok()?.name().map(read)
}

impl Identity {
    pub(super) fn of_this_thread() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let (mut name, mut len) = ([0; NAME_BYTES], 0);
        let mut keep = |text: &str| {
            len = (0..=NAME_BYTES).rfind(|&len| text.is_char_boundary(len)).unwrap_or(0);
            name[..len].copy_from_slice(&text.as_bytes()[..len]);
        };
        if with_std_name(&mut keep).is_none() {
            link::with_thread_name(keep);
        }
        let system_id = sys::thread::system_id();
        Self {
            id: NEXT.fetch_add(1, Relaxed),
            system_id: system_id.unwrap_or(0),
            is_main: system_id.map_or(name[..len] == *b"main", |id| id == std::process::id()),
            len: len as u8,
            name,
        }
    }

    fn name(&self) -> &str {
        std::str::from_utf8(&self.name[..self.len.into()]).unwrap_or_default()
    }

    /// Whether its tree is the root's own.
    pub fn is_root(&self) -> bool {
        match process::root_thread() {
            0 => self.is_main,
            id => id == self.id,
        }
    }

    /// Its name less a trailing number: the group of `pool-3` is `pool`.
    pub fn group(&self) -> &str {
        let name = self.name();
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let separators = ['-', '_', ' ', '#', ':', '.', '/'];
        let stem = if stem == name { name } else { stem.trim_end_matches(separators) };
        if stem.is_empty() { "threads" } else { stem }
    }

    /// Its name as a worker, with a number if it has none of its own.
    pub fn worker_name(&self) -> String {
        match self.name() {
            name if self.is_main && !name.is_empty() => name.into(),
            name if name.ends_with(|c: char| c.is_ascii_digit()) => name.into(),
            "" => worker_name("thread", self.id),
            name => worker_name(name, self.id),
        }
    }
}
