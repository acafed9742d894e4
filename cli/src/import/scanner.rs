//! Walks through JSON of any size with a fixed buffer.
//!
//! The caller steps through the objects and lists that it cares for. Any other value is passed over
//! by its brackets and quotes alone, so the `NaN` or the stray byte that tools write into the
//! arguments of an event does no harm.

use std::io::{ErrorKind, Read};

use super::{Parsed, cause_of};

/// The most brackets that may be open in a value that is passed over.
const MAX_NESTING: usize = 1024;

/// The most bytes of a key or of a value that is kept.
const MAX_KEPT_BYTES: usize = 1 << 20;

pub struct Scanner<'a> {
    input: &'a mut dyn Read,
    buffer: Vec<u8>,
    /// The part of `buffer` that is still to be read is `at..len`.
    at: usize,
    len: usize,
    /// The bytes of the input before those in `buffer`.
    passed: u64,
    line: u64,
}

impl<'a> Scanner<'a> {
    pub fn new(input: &'a mut dyn Read) -> Self {
        Self { input, buffer: vec![0; 1 << 16], at: 0, len: 0, passed: 0, line: 1 }
    }

    /// `cause` with the place in front. A trace is often one line, so the place has the byte too.
    pub fn error(&self, cause: impl std::fmt::Display) -> String {
        format!("line {}, byte {}: {cause}", self.line, self.passed + self.at as u64)
    }

    fn cut_short(&self) -> String {
        format!("the file ends at line {}, inside a value; was it cut short?", self.line)
    }

    /// Returns false at the end of the input.
    #[inline]
    fn fill(&mut self) -> Parsed<bool> {
        if self.at < self.len { Ok(true) } else { self.refill() }
    }

    fn refill(&mut self) -> Parsed<bool> {
        self.passed += self.len as u64;
        (self.at, self.len) = (0, 0);
        loop {
            match self.input.read(&mut self.buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                read => self.len = read.map_err(cause_of)?,
            }
            return Ok(self.len > 0);
        }
    }

    /// The first byte of the next token, or `None` at the end of the input.
    #[inline]
    pub fn peek(&mut self) -> Parsed<Option<u8>> {
        while self.fill()? {
            match self.buffer[self.at] {
                b'\n' => self.line += 1,
                b' ' | b'\r' | b'\t' => {}
                byte => return Ok(Some(byte)),
            }
            self.at += 1;
        }
        Ok(None)
    }

    /// Passes `byte` if it comes next.
    #[inline]
    pub fn take(&mut self, byte: u8) -> Parsed<bool> {
        let is_next = self.peek()? == Some(byte);
        self.at += usize::from(is_next);
        Ok(is_next)
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Parsed<()> {
        if self.take(byte)? { Ok(()) } else { Err(self.expected(&format!("`{}`", byte as char))) }
    }

    pub fn expected(&mut self, wanted: &str) -> String {
        match self.peek() {
            Ok(Some(found)) => {
                self.error(format_args!("expected {wanted}, found `{}`", found.escape_ascii()))
            }
            Ok(None) => self.cut_short(),
            Err(cause) => cause,
        }
    }

    /// Passes a `{` or `[`, and returns whether an item follows. If none does, it passes the end too.
    pub fn open(&mut self, bracket: u8) -> Parsed<bool> {
        self.expect(bracket)?;
        Ok(!self.take(if bracket == b'{' { b'}' } else { b']' })?)
    }

    /// After an item, passes a comma or the `closing` bracket. Returns whether another item follows.
    #[inline]
    pub fn has_next(&mut self, closing: u8) -> Parsed<bool> {
        if self.take(b',')? {
            Ok(!self.take(closing)?)
        } else {
            self.expect(closing).map(|()| false)
        }
    }

    /// Reads a key and its colon. Escapes in the key stay as they are.
    pub fn key(&mut self, key: &mut Vec<u8>) -> Parsed<()> {
        self.expect(b'"')?;
        key.clear();
        self.rest_of_string(key, MAX_KEPT_BYTES)?;
        key.pop();
        self.expect(b':')
    }

    pub fn skip(&mut self) -> Parsed<()> {
        self.start_of_value(&mut Vec::new(), 0)
    }

    /// Reads a value as it is written.
    pub fn value(&mut self, text: &mut Vec<u8>) -> Parsed<()> {
        self.start_of_value(text, MAX_KEPT_BYTES + 1)?;
        match text.len() {
            ..=MAX_KEPT_BYTES => Ok(()),
            _ => Err(self.error("a name or number is longer than the limit of 1 MiB")),
        }
    }

    /// Passes a value, and keeps its first `most` bytes in `text`, without blanks between tokens.
    pub fn start_of_value(&mut self, text: &mut Vec<u8>, most: usize) -> Parsed<()> {
        text.clear();
        let mut depth = 0;
        loop {
            let byte = self.peek()?.ok_or_else(|| self.cut_short())?;
            match byte {
                b'}' | b']' | b',' | b':' if depth == 0 => return Err(self.expected("a value")),
                b'{' | b'[' if depth == MAX_NESTING => {
                    return Err(self.error(format_args!("a value has over {MAX_NESTING} levels")));
                }
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            self.pass(1, text, most);
            match byte {
                b'"' => self.rest_of_string(text, most)?,
                b'{' | b'[' | b'}' | b']' | b',' | b':' => {}
                _ => {
                    let ends_word = |byte| {
                        matches!(byte, 0..=b' ' | b',' | b':' | b'"' | b'{' | b'[' | b'}' | b']')
                    };
                    self.pass_until(ends_word, text, most)?;
                }
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// Passes what follows an opening quote, up to and with the closing one.
    #[inline]
    fn rest_of_string(&mut self, text: &mut Vec<u8>, most: usize) -> Parsed<()> {
        loop {
            let end = self.pass_until(|byte| byte == b'"' || byte == b'\\', text, most)?;
            self.pass(1, text, most);
            if end == b'"' {
                return Ok(());
            } else if self.fill()? {
                self.pass(1, text, most);
            }
        }
    }

    /// Stops before the first byte that `is_end`, and returns that byte.
    #[inline]
    fn pass_until(
        &mut self,
        is_end: impl Fn(u8) -> bool,
        text: &mut Vec<u8>,
        most: usize,
    ) -> Parsed<u8> {
        while self.fill()? {
            let found = self.buffer[self.at..self.len].iter().position(|&byte| is_end(byte));
            self.pass(found.unwrap_or(self.len - self.at), text, most);
            if found.is_some() {
                return Ok(self.buffer[self.at]);
            }
        }
        Err(self.cut_short())
    }

    /// Moves on by `len` bytes of the buffer, and adds them to `text` until that has `most`.
    #[inline]
    fn pass(&mut self, len: usize, text: &mut Vec<u8>, most: usize) {
        let kept = len.min(most - text.len());
        text.extend_from_slice(&self.buffer[self.at..self.at + kept]);
        self.at += len;
    }
}
