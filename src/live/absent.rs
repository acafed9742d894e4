//! Without the feature `why` there is no history to keep, and no live view.

#![cfg_attr(not(feature = "ipc"), allow(dead_code, reason = "a part serves `ipc`"))]

use crate::driver::{Guest, NextStep};

pub(crate) struct Ticker;

impl Ticker {
    pub fn new() -> Self {
        Self
    }

    pub fn reconsider(&mut self) {}

    pub fn step(&mut self, _: &mut NextStep) {}
}

pub(crate) fn open(_: bool, _: Option<Guest>) -> bool {
    false
}

pub(crate) fn note_worker() {}

pub(crate) fn close() {}
