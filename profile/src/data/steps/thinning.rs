//! Keeps the steps of a whole job within a limit, by seeing less of the run.

use super::{Admission, Event, Sampler, Step, Steps};
use crate::collections::sort_by;

/// About 12,000 steps, which take 300 kB of a JSON file.
pub(super) const MAX_SIZE: usize = 64_000;

/// What a thread adds to the size, apart from its steps. One that ends without a wait or a message tells
/// little, and a program may start any number of those, so only a few hundred are kept.
pub(super) fn thread_size(first: &Step) -> usize {
    if first.event == Event::End { 160 } else { 8 }
}

const MAX_PERIODS: usize = 16;
const MAX_UNSEEN: usize = 256;

/// The size that each thread should have in a stretch. Many threads get fewer and larger stretches.
const SIZE_PER_THREAD: usize = 600;

/// A thread with fewer steps is too brief to count towards that.
const BRIEF: usize = 8;

impl Steps {
    pub fn keep_bounded(&mut self) {
        if self.size <= MAX_SIZE && self.unseen.len() <= MAX_UNSEEN {
            return;
        }
        let busy = self.threads.iter().filter(|thread| thread.steps.len() >= BRIEF).count();
        let periods = (MAX_SIZE / SIZE_PER_THREAD / busy.max(1)).clamp(2, MAX_PERIODS);
        let span = self.span();
        let sampler = Sampler::fitted(span.end - span.start, periods);
        // The first and the last period are partial, and the rest is room to grow in.
        self.thin(sampler, MAX_SIZE * 3 / 4 / (periods + 1), true);
        if self.size > MAX_SIZE * 7 / 8 {
            self.thin(sampler, MAX_SIZE * 3 / 4 / (periods + 1), false);
        }
    }

    /// With `keeps_rare`, steps that are long or unique stay even where the run is unseen.
    fn thin(&mut self, mut sampler: Sampler, allowance: usize, keeps_rare: bool) {
        let mut sizes = Vec::new();
        for thread in &self.threads {
            let extra = |at: usize| if at == 0 { thread_size(&thread.steps[0]) } else { 0 };
            let steps = thread.steps.iter().enumerate();
            sizes.extend(steps.map(|(at, step)| (step.end, step.size() + extra(at))));
        }
        // What is unseen ends a period's stretch as a full allowance does.
        sizes.extend(self.unseen.iter().map(|unseen| (unseen.start, usize::MAX)));
        sort_by(&mut sizes, &|a, b| a.0.cmp(&b.0));
        for (time, size) in sizes {
            if let Admission::StopUntil(until) = sampler.admit(time, size, allowance) {
                self.add_unseen(time..until);
            }
        }

        let mut threads = std::mem::take(&mut self.threads);
        self.positions.clear();
        self.size = 0;
        for mut thread in threads.drain(..) {
            let (mut left, mut has_kept) = (thread.steps.len(), false);
            thread.steps.retain(|step: &Step| {
                left -= 1;
                let is_unique = has_kept && step.is_among_last(left);
                let is_rare = is_unique || sampler.is_long(step.end - step.start);
                let keeps = self.is_seen(step.end) || keeps_rare && is_rare;
                has_kept |= keeps;
                keeps
            });
            self.extend(thread);
        }
    }
}
