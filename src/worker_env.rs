//! The environment variables that the recorder reads, and how a worker gets its parent's values.
//!
//! `timed_worker` sets one variable, whose value is `<fields>FF<setting>FF<setting>…:<socket path>`.
//! The fields are the business of `ipc`. Each setting is `name=value`. Both are written in lowercase
//! hexadecimal, so `FF` can only be a separator, and yet a worker of wire version 1 reads all that
//! follows the fields as trailing bytes, which it ignores.
//!
//! The settings can be read without the fields and without allocating. So they hold from a worker's
//! first scope, which may come before `start` or from inside an allocator.

#![cfg_attr(not(feature = "ipc"), allow(dead_code, reason = "only `ipc` writes the variable"))]

use std::ffi::CStr;
use std::fmt::Write;

use crate::sys::env;

/// Set for a worker by a process that is recording.
pub(crate) const PARENT: &CStr = c"TIMERTREE_PARENT";
/// Set for a worker by a process that has not called `start`, and may never. It makes the child a
/// worker only if that process is listening when the child starts.
pub(crate) const EARLY_PARENT: &CStr = c"TIMERTREE_EARLY_PARENT";

/// The variables for which a worker takes its parent's value, if the parent has one.
pub(crate) const INHERITED: [&CStr; 4] = [CLOCK, CPU, MAX_OVERHEAD, MUTE];
pub(crate) const CLOCK: &CStr = c"TIMERTREE_CLOCK";
pub(crate) const CPU: &CStr = c"TIMERTREE_CPU";
pub(crate) const MAX_OVERHEAD: &CStr = c"TIMERTREE_MAX_OVERHEAD";
pub(crate) const MUTE: &CStr = c"TIMERTREE_MUTE";

/// The most bytes in the value of an inherited variable. The recorder refuses a longer value too.
pub(crate) const MAX_INHERITED: usize = 8192;

const SEPARATOR: &str = "FF";

/// A name and a value. A reader skips the names that it does not know.
pub(crate) type NamedSetting = (String, Vec<u8>);

/// Calls `read` with the value of one of the [`INHERITED`] variables: the parent's value, or else
/// this process's own. The value is empty if neither is set. On Unix this does not allocate.
pub(crate) fn with_inherited<T>(name: &CStr, read: impl FnOnce(&[u8]) -> T) -> T {
    match parents_value(name, &mut [0; MAX_INHERITED]) {
        Some(value) => read(value),
        None => env::with_variable(name, read),
    }
}

/// Like [`with_inherited`], but the value is empty if it comes from the parent. This is for checking
/// a value, so that a bad one gives a warning in the parent and not in each worker.
pub(crate) fn with_own<T>(name: &CStr, read: impl FnOnce(&[u8]) -> T) -> T {
    match parents_value(name, &mut [0; MAX_INHERITED]) {
        Some(_) => read(&[]),
        None => env::with_variable(name, read),
    }
}

fn parents_value<'a>(name: &CStr, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let is_early = env::with_variable(EARLY_PARENT, |text| !text.is_empty());
    let len = env::with_variable(if is_early { EARLY_PARENT } else { PARENT }, |text| {
        find_setting(str::from_utf8(text).ok()?, name.to_bytes(), buffer)
    })?;
    Some(&buffer[..len])
}

/// Copies the value of the setting `name` to `buffer`, and returns the length of the value.
fn find_setting(text: &str, name: &[u8], buffer: &mut [u8]) -> Option<usize> {
    text.split_once(':')?.0.split(SEPARATOR).skip(1).find_map(|digits| {
        let mut bytes = from_hex(digits);
        name.iter().chain(b"=").all(|&byte| bytes.next() == Some(Some(byte))).then_some(())?;
        bytes.try_fold(0, |len, byte| {
            *buffer.get_mut(len)? = byte?;
            Some(len + 1)
        })
    })
}

/// The parts of the variable that `timed_worker` sets.
pub(crate) struct ParentVariable {
    pub fields: Vec<u8>,
    pub settings: Vec<NamedSetting>,
    pub address: String,
}

impl ParentVariable {
    pub fn to_text(&self) -> String {
        let mut text = String::new();
        push_hex(&mut text, &self.fields);
        for (name, value) in &self.settings {
            text += SEPARATOR;
            push_hex(&mut text, &[name.as_bytes(), b"=", value].concat());
        }
        text + ":" + &self.address
    }

    pub fn from_text(text: &str) -> Option<Self> {
        let (digits, address) = text.split_once(':')?;
        let mut parts = digits.split(SEPARATOR).map(|part| from_hex(part).collect());
        let fields = parts.next()??;
        let settings = parts.map(|bytes: Option<Vec<u8>>| {
            let mut name = bytes?;
            let value = name.split_off(name.iter().position(|&byte| byte == b'=')?)[1..].to_vec();
            Some((String::from_utf8(name).ok()?, value))
        });
        Some(Self { fields, settings: settings.collect::<Option<_>>()?, address: address.into() })
    }
}

fn push_hex(text: &mut String, bytes: &[u8]) {
    for byte in bytes {
        let _ = write!(text, "{byte:02x}");
    }
}

/// Yields `None` for each pair of characters that is not a byte.
fn from_hex(digits: &str) -> impl Iterator<Item = Option<u8>> {
    (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_is_found_by_its_whole_name_and_only_among_the_settings() {
        let settings = [("MUTED", &b"no"[..]), ("MUTE", b"Tree::*,a=\xff"), ("LONG", &[b'x'; 17])];
        let settings = settings.map(|(name, value)| (name.to_owned(), value.to_vec())).to_vec();
        let (fields, address) = (b"CLOCK=os\xff".to_vec(), "/FF413d42".to_owned());
        let text = ParentVariable { fields, settings: settings.clone(), address }.to_text();
        let find = |text: &str, name: &str| {
            let mut buffer = [0; 16];
            find_setting(text, name.as_bytes(), &mut buffer).map(|len| buffer[..len].to_vec())
        };
        assert_eq!(find(&text, "MUTE").unwrap(), b"Tree::*,a=\xff");
        for name in ["MUT", "CLOCK", "A", "LONG"] {
            assert_eq!(find(&text, name), None, "{name}");
        }
        for damaged in ["", "00FF413d42", "00FF413d4:", "00FF413dé:", "FF:"] {
            assert_eq!(find(damaged, "A"), None, "{damaged}");
        }
        assert_eq!(ParentVariable::from_text(&text).unwrap().settings, settings);
    }
}
