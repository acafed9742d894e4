//! Who a thread is, held without the heap.

use std::cell::Cell;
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

/// A name's bytes, and how many of them are used.
type Name = ([u8; NAME_BYTES], usize);

thread_local!(static GIVEN_NAME: Cell<Option<Name>> = const { Cell::new(None) });

fn cut_name(text: &str) -> Name {
    let len = (0..=NAME_BYTES).rfind(|&len| text.is_char_boundary(len)).unwrap_or(0);
    let mut name = [0; NAME_BYTES];
    name[..len].copy_from_slice(&text.as_bytes()[..len]);
    (name, len)
}

/// Gives this thread the name that it has in another language. It must come before the first record.
pub fn name_thread(name: &str) {
    GIVEN_NAME.set(Some(cut_name(name)));
}

/// Lends the thread's name to `read`, if it was given one or this copy of `std` knows one.
pub fn with_std_name(read: impl FnOnce(&str)) -> Option<()> {
    if let Some((name, len)) = GIVEN_NAME.get() {
        return str::from_utf8(&name[..len]).ok().map(read);
    }
    // `current` panics in a C library's destructor that runs after `std` is done with the thread.
    std::panic::catch_unwind(std::thread::current).ok()?.name().map(read)
}

impl Identity {
    pub(super) fn of_this_thread() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let (mut name, mut len) = ([0; NAME_BYTES], 0);
        let mut keep = |text: &str| (name, len) = cut_name(text);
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

    /// Python names a thread `Thread-3 (load)` if it runs the function `load`.
    fn python_target(&self) -> Option<&str> {
        let rest = self.name().strip_prefix("Thread-")?.trim_start_matches(char::is_numeric);
        rest.strip_prefix(" (")?.strip_suffix(')')
    }

    /// Its name less a trailing number: the group of `pool-3` is `pool`.
    pub fn group(&self) -> &str {
        let name = self.python_target().unwrap_or(self.name());
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let separators = ['-', '_', ' ', '#', ':', '.', '/'];
        let stem = if stem == name { name } else { stem.trim_end_matches(separators) };
        if stem.is_empty() { "threads" } else { stem }
    }

    /// Its name as a worker, with a number if it has none of its own.
    pub fn worker_name(&self) -> String {
        match self.name() {
            name if self.is_main && !name.is_empty() => name.into(),
            name if self.python_target().is_some() => name.into(),
            name if name.ends_with(|c: char| c.is_ascii_digit()) => name.into(),
            "" => worker_name("thread", self.id),
            name => worker_name(name, self.id),
        }
    }
}
