//! Warnings from inside a user's program.

use std::fmt;
use std::io::{self, Write};

use crate::sys::stream::Stream;

/// Writes one line on standard error. It takes no lock, and neither panics nor allocates.
pub(crate) fn warn(message: fmt::Arguments<'_>) {
    let line = format_args!("timertree: warning: {message}\n");
    // A single write keeps the lines of many workers apart.
    let mut buffer = io::Cursor::new([0; 2048]);
    let _ = match buffer.write_fmt(line) {
        Ok(()) => Stream::stderr().write_all(&buffer.get_ref()[..buffer.position() as usize]),
        Err(_) => Stream::stderr().write_fmt(line),
    };
}
