//! The only code that differs between platforms.

#![allow(unsafe_code)]

pub(crate) mod clock;
pub(crate) mod fork;
pub(crate) mod host;
pub(crate) mod thread;
