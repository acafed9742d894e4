//! Readings that tie this process's ticks to a clock that all processes of the host share.
//!
//! That is not the wall clock, which can step: a step back would fold a stretch of the timeline away.

use crate::record::process;
use crate::record::store::rate::{Mark, Rate};
use crate::sys::clock;
use timertree_profile::data::timeline::Anchor;

pub struct HostClock {
    /// Added to each reading, so that neither part of it ever runs backwards.
    offset: Anchor,
    /// Up to here, the counter's backward jumps are in the offset.
    checked: Mark,
}

impl HostClock {
    pub fn new(rate: &Rate) -> Self {
        Self { offset: Anchor { ticks: 0, nanos: clock::host_offset() }, checked: rate.mark() }
    }

    pub fn now(&mut self, rate: &Rate) -> Anchor {
        let jump = rate.jump_since(std::mem::replace(&mut self.checked, rate.mark()));
        self.offset.ticks = self.offset.ticks.wrapping_add(jump.min(0).unsigned_abs());
        let clock::Reading { ticks, nanos } = clock::read();
        let Anchor { ticks: more_ticks, nanos: more_nanos } = self.offset;
        Anchor { ticks: ticks.wrapping_add(more_ticks), nanos: nanos.wrapping_add(more_nanos) }
    }

    pub fn birth(&self) -> Anchor {
        let clock::Reading { ticks, nanos } = process::birth().reading;
        Anchor { ticks, nanos: nanos.wrapping_add(self.offset.nanos) }
    }

    /// What must be added to the ticks of an event that is read now.
    pub fn tick_offset(&self) -> u64 {
        self.offset.ticks
    }
}
