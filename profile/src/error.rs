//! The one error type.

use std::fmt;

use crate::text::printable;

/// Why a file could not be read or written, or a recording could not start.
///
/// It is one line that names the file, the place and the cause. `Debug` prints that line too, so
/// it reads well when `main` returns it.
///
/// ```
/// # use timertree_profile as timertree;
/// let error = timertree::Profile::load("no/such/timers.json").unwrap_err();
/// assert!(error.to_string().starts_with("cannot read no/such/timers.json: "));
/// ```
pub struct Error {
    line: Box<str>,
}

impl Error {
    /// Control characters are escaped, so `message` may quote any name or path.
    #[doc(hidden)]
    pub fn new(message: impl fmt::Display) -> Self {
        Self { line: printable(&message.to_string()).into() }
    }

    /// All of `errors` as one, or `Ok` if there are none.
    #[doc(hidden)]
    pub fn join(errors: impl IntoIterator<Item = Self>) -> Result<(), Self> {
        let mut lines = Vec::new();
        for error in errors {
            lines.push(String::from(error.line));
        }
        if lines.is_empty() { Ok(()) } else { Err(Self { line: lines.join("; ").into() }) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.line)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.line)
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_errors_stay_one_line() {
        let error = Error::join([Error::new("a\nb"), Error::new("c")]).unwrap_err();
        assert_eq!(format!("{error} {error:?}"), r"a\nb; c a\nb; c");
        assert!(Error::join([]).is_ok());
    }
}
