//! How many messages a thread has sent, or received, on each channel.
//!
//! The numbers tell how many messages were on their way when a sampled stretch began. The table has a
//! fixed size, so a program that makes up a key for each message fills it and goes on without numbers.

use std::cell::{Cell, OnceCell};

use super::super::arena::Arena;

const SLOTS: usize = 1024;
const PROBES: usize = 8;

#[derive(Default)]
pub struct Channels {
    /// Each is an id and its count. A count of 0 marks a free slot.
    slots: OnceCell<&'static [Cell<(u64, u64)>]>,
    /// The channels that have had more than one message.
    repeated: Cell<usize>,
}

impl Channels {
    /// Counts a message, and returns how many came before it.
    #[inline]
    pub fn count(&self, id: u64, arena: &Arena) -> Option<u64> {
        let slots = self.slots.get().copied().or_else(|| self.make_slots(arena))?;
        (0..PROBES).find_map(|probe| {
            let slot = slots.get((id as usize).wrapping_add(probe) % SLOTS)?;
            let (known, count) = slot.get();
            (known == id || count == 0).then(|| {
                slot.set((id, count + 1));
                self.repeated.set(self.repeated.get() + usize::from(count == 1));
                count
            })
        })
    }

    #[cold]
    fn make_slots(&self, arena: &Arena) -> Option<&'static [Cell<(u64, u64)>]> {
        let slots = arena.slice(SLOTS, |_| Cell::new((0, 0)))?;
        Some(self.slots.get_or_init(|| slots))
    }

    pub fn repeated(&self) -> usize {
        self.repeated.get()
    }
}
