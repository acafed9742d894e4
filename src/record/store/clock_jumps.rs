//! Takes the counter's jumps out of one thread's numbers.
//!
//! `Rate` finds out how far the counter has jumped. The jump lies in the self time of the one node
//! that was running, and in the duration of each call that was open. Where several nodes could have
//! been running, all of them lose that time, so that none gains it.

use super::rate::{Mark, Rate};
use crate::record::thread::{Calls, TreeView};
use crate::sys::clock::{least_with_jump, without_jump};

pub struct ClockJumps {
    /// No later than the last read of the tree, and than the read before that.
    last_read: Mark,
    since: Mark,
    /// How far the counter jumped between those two.
    jump: i64,
    /// By node index, the forward jumps that lie within a call that is still open.
    in_open_calls: Vec<(usize, u64)>,
}

impl ClockJumps {
    pub fn new(since: Mark) -> Self {
        Self { last_read: since, since, jump: 0, in_open_calls: Vec::new() }
    }

    pub fn begin_read(&mut self, rate: &Rate) {
        self.since = std::mem::replace(&mut self.last_read, rate.mark());
        self.jump = rate.jump_since(self.since);
    }

    /// Corrects the growth of a node's self time. A counter that was off for a single reading shows
    /// no jump, but leaves a growth that is impossible.
    #[inline]
    pub fn repair_self_time(
        &self,
        tree: TreeView<'_>,
        index: usize,
        ticks: i64,
        rate: &Rate,
    ) -> i64 {
        if self.jump == 0 && rate.is_possible(ticks.unsigned_abs()) {
            return ticks;
        }
        let holds_jump = match u64::try_from(self.jump).map(least_with_jump) {
            Ok(least) => ticks >= least as i64 && tree.may_have_lasted(index, least),
            Err(_) => ticks < 0,
        };
        let ticks = if holds_jump { ticks.saturating_sub(self.jump) } else { ticks };
        ticks.clamp(0, i64::try_from(rate.ticks_since(self.since)).unwrap_or(i64::MAX))
    }

    /// Corrects the durations of a node's calls.
    #[inline]
    pub fn repair_calls(&mut self, index: usize, calls: &mut Calls, rate: &Rate) {
        if self.jump > 0 || !self.in_open_calls.is_empty() {
            self.repair_after_jump(index, calls, rate);
        }
    }

    /// A call of the node has ended that is too short to hold a jump.
    #[inline]
    pub fn end_short_call(&mut self, index: usize) {
        if !self.in_open_calls.is_empty() {
            self.in_open_calls.retain(|&(open, _)| open != index);
        }
    }

    #[cold]
    fn repair_after_jump(&mut self, index: usize, calls: &mut Calls, rate: &Rate) {
        let earlier = self.in_open_calls.iter().position(|&(open, _)| open == index);
        let earlier = earlier.map_or(0, |at| self.in_open_calls.swap_remove(at).1);
        let new = self.jump.max(0) as u64;
        let jump = new.saturating_add(earlier);
        if jump == 0 {
            return;
        }
        if calls.is_sampled() && new > 0 {
            calls.total = calls.total.min(rate.ticks_since(self.since));
        }
        // Many futures of one node can wait through the same jump.
        let futures = (calls.elapsed / u128::from(least_with_jump(jump))).min(calls.count.into());
        calls.elapsed = calls.elapsed.saturating_sub(futures * u128::from(jump));
        let has_ended_calls = !calls.durations.samples.is_empty();
        let was_in_ended_call = has_ended_calls && calls.durations.max >= least_with_jump(jump);
        if was_in_ended_call {
            shorten_longest(calls, futures.max(1) as u64, jump);
        }
        let left = if has_ended_calls { new } else { jump };
        if calls.is_open && left > 0 {
            self.in_open_calls.push((index, left));
        }
    }
}

/// Gives up to `most` of the longest calls the duration that the longest has without the jump.
fn shorten_longest(calls: &mut Calls, most: u64, jump: u64) {
    let durations = &mut calls.durations;
    let (corrected, mut moved) = (without_jump(durations.max, jump), 0);
    for (ticks, count) in durations.samples.iter_mut().rev() {
        if moved == 0 || *ticks >= least_with_jump(jump) {
            let taken = (most - moved).min(*count);
            (*count, moved) = (*count - taken, moved + taken);
        }
    }
    durations.samples.retain(|&(_, count)| count > 0);
    durations.min = durations.min.min(corrected);
    durations.max = durations.samples.last().map_or(corrected, |&(ticks, _)| ticks.max(corrected));
    let at = durations.samples.partition_point(|&(ticks, _)| ticks < corrected);
    durations.samples.insert(at, (corrected, moved));
}
