//! Stands in for the timeline's store in a build without the feature `timeline`.

use super::rate::Rate;
use super::thread_source::ThreadSource;
use crate::record::thread::Reader;
use timertree_profile::Profile;

#[derive(Default)]
pub struct TimelineStore {}

#[cfg(feature = "why")]
pub(super) fn tick(_: &mut super::Store) -> u64 {
    u64::MAX
}

impl TimelineStore {
    pub fn end_thread(&mut self, _: &Reader, _: &Rate) {}
    pub fn reset(&mut self, _: &[ThreadSource], _: &Rate) {}
    pub fn hand_over(&mut self, _: &[ThreadSource], _: &Rate, _: &mut Profile) {}
    pub fn copy_to(&mut self, _: &[ThreadSource], _: &Rate, _: &mut Profile) {}
    pub fn absorb(&mut self, _: &Profile) {}
}

pub(crate) fn begin_timeline(_: usize, _: &str) {}
pub(crate) fn end_timeline() {}
