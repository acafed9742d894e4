//! JSON one token at a time. It knows nothing of timers, and never recurses.

use std::borrow::Cow;

use super::decimal::{NumberError, scaled};

/// What is wrong, and at which byte.
pub(super) struct ParseError {
    pub at: usize,
    /// `None` if the text ends too early.
    pub cause: Option<String>,
}

pub(super) type Parsed<T = ()> = Result<T, ParseError>;

pub(super) struct Cursor<'a> {
    text: &'a str,
    /// Always on a character boundary.
    at: usize,
    /// The last token was `{` or `[`, so no comma comes before the next item.
    is_fresh: bool,
}

impl ParseError {
    pub fn new(at: usize, cause: impl Into<String>) -> Self {
        Self { at, cause: Some(cause.into()) }
    }
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, is_fresh: false }
    }

    /// The first byte of the next token.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.at += 1,
                byte => return byte.copied(),
            }
        }
    }

    /// Where the next token starts.
    pub fn position(&mut self) -> usize {
        self.peek();
        self.at
    }

    /// The next token is not `wanted`. Only one character is quoted, as files can hold secrets.
    #[cold]
    pub fn expected(&mut self, wanted: &str) -> ParseError {
        let at = self.position();
        let rest = &self.text[at..];
        let is_conflict =
            ["<<<<<<<", "=======", ">>>>>>>", "|||||||"].iter().any(|mark| rest.starts_with(mark));
        let cause = rest.chars().next().map(|found| match found {
            _ if is_conflict => "found a git conflict marker; resolve the merge first".into(),
            _ if rest.starts_with("null") => format!("expected {wanted}, found null"),
            '"' => format!("expected {wanted}, found a string"),
            _ => format!("expected {wanted}, found `{found}`"),
        });
        ParseError { at, cause }
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    /// Enters an object or a list.
    #[inline]
    pub fn open(&mut self, bracket: u8, wanted: &str) -> Parsed {
        self.is_fresh = true;
        if self.eat(bracket) { Ok(()) } else { Err(self.expected(wanted)) }
    }

    /// Moves to the next item, or past the closing bracket.
    #[inline]
    pub fn has_item(&mut self, close: u8) -> Parsed<bool> {
        let is_first = std::mem::take(&mut self.is_fresh);
        if self.eat(close) {
            Ok(false)
        } else if is_first || self.eat(b',') {
            Ok(true)
        } else {
            Err(self.expected(if close == b'}' { "`,` or `}`" } else { "`,` or `]`" }))
        }
    }

    /// Moves to the next value in an object and returns its key, or leaves the object.
    #[inline]
    pub fn key(&mut self) -> Parsed<Option<Cow<'a, str>>> {
        if !self.has_item(b'}')? {
            return Ok(None);
        }
        let key = self.string_as("a key in double quotes")?;
        if self.eat(b':') { Ok(Some(key)) } else { Err(self.expected("`:`")) }
    }

    /// Calls `member` at each value of an object. A `null` counts as absent.
    pub fn object(&mut self, mut member: impl FnMut(&mut Self, Cow<'a, str>) -> Parsed) -> Parsed {
        self.members(&mut member)
    }

    /// The body of [`Self::object`], which is compiled only once.
    fn members(&mut self, member: &mut dyn FnMut(&mut Self, Cow<'a, str>) -> Parsed) -> Parsed {
        self.open(b'{', "an object")?;
        while let Some(key) = self.key()? {
            if !self.null() {
                member(self, key)?;
            }
        }
        Ok(())
    }

    /// Calls `item` at each value of a list.
    pub fn list(&mut self, mut item: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        self.open(b'[', "a list")?;
        while self.has_item(b']')? {
            item(self)?;
        }
        Ok(())
    }

    /// Passes a `null`, if that comes next.
    #[inline]
    pub fn null(&mut self) -> bool {
        let is_null = self.peek() == Some(b'n') && self.text[self.at..].starts_with("null");
        self.at += if is_null { 4 } else { 0 };
        is_null
    }

    pub fn string(&mut self) -> Parsed<Cow<'a, str>> {
        self.string_as("a string")
    }

    #[inline]
    fn string_as(&mut self, wanted: &str) -> Parsed<Cow<'a, str>> {
        if !self.eat(b'"') {
            return Err(self.expected(wanted));
        }
        let mut string = Cow::Borrowed(self.plain_text());
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(b'"') => break,
                Some(b'\\') => self.escapes(string.to_mut())?,
                Some(_) if !self.text[self.at..].trim_ascii().is_empty() => {
                    let cause = "a string holds a line break or another control character";
                    return Err(ParseError::new(self.at, cause));
                }
                _ => return Err(ParseError { at: self.at, cause: None }),
            }
            string.to_mut().push_str(self.plain_text());
        }
        self.at += 1;
        Ok(string)
    }

    #[inline]
    fn plain_text(&mut self) -> &'a str {
        self.take_while(|byte| !matches!(byte, b'"' | b'\\' | ..b' '))
    }

    /// `belongs` must treat all bytes above ASCII alike.
    #[inline]
    fn take_while(&mut self, belongs: impl Fn(u8) -> bool) -> &'a str {
        let rest = &self.text[self.at..];
        let len = rest.bytes().position(|byte| !belongs(byte)).unwrap_or(rest.len());
        self.at += len;
        &rest[..len]
    }

    /// Reads a run of escapes. Half a surrogate pair, as Python writes for a bad path, is U+FFFD.
    fn escapes(&mut self, string: &mut String) -> Parsed {
        let mut units = Vec::new();
        while let Some(rest) = self.text[self.at..].strip_prefix('\\') {
            let hex = rest.get(1..5).filter(|hex| hex.bytes().all(|byte| byte.is_ascii_hexdigit()));
            let (unit, len) = match (rest.bytes().next(), hex) {
                (Some(b'u'), Some(hex)) => (u16::from_str_radix(hex, 16).unwrap_or(0xfffd), 6),
                (Some(byte @ (b'"' | b'\\' | b'/')), _) => (byte.into(), 2),
                (Some(b'b'), _) => (8, 2),
                (Some(b't'), _) => (9, 2),
                (Some(b'n'), _) => (10, 2),
                (Some(b'f'), _) => (12, 2),
                (Some(b'r'), _) => (13, 2),
                _ if !rest.contains('"') => {
                    return Err(ParseError { at: self.text.len(), cause: None });
                }
                _ => return Err(ParseError::new(self.at, "a string holds an unknown `\\` escape")),
            };
            units.push(unit);
            self.at += len;
        }
        string.push_str(&String::from_utf16_lossy(&units));
        Ok(())
    }

    /// A number or a bare word, and where it starts. A complete file never ends with a word.
    #[inline]
    fn word(&mut self, wanted: &str) -> Parsed<(&'a str, usize)> {
        let at = self.position();
        match self.take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte)) {
            word if word.is_empty() || self.peek().is_none() => Err(self.expected(wanted)),
            word => Ok((word, at)),
        }
    }

    #[cold]
    fn not_a(&mut self, wanted: &str, at: usize) -> ParseError {
        self.at = at;
        self.expected(wanted)
    }

    pub fn flag(&mut self) -> Parsed<bool> {
        match self.word("true or false")? {
            ("true", _) => Ok(true),
            ("false", _) => Ok(false),
            (_, at) => Err(self.not_a("true or false", at)),
        }
    }

    /// A time in seconds, as nanoseconds.
    #[inline]
    pub fn nanos(&mut self) -> Parsed<u64> {
        self.unsigned("time", "a time in seconds", 9)
    }

    /// A whole number, also if it is written as `3.0`.
    #[inline]
    pub fn count(&mut self) -> Parsed<u64> {
        self.unsigned("count", "a count", 0)
    }

    /// Passes a negative number, and returns it. Anything else is left to be read.
    pub fn negative(&mut self) -> Option<f64> {
        let at = self.position();
        let word =
            self.word("").ok().filter(|(word, _)| scaled(word, 9) == Err(NumberError::Negative));
        let number = word.and_then(|(word, _)| float(word));
        if number.is_none() {
            self.at = at;
        }
        number
    }

    fn unsigned(&mut self, noun: &str, wanted: &str, power: i64) -> Parsed<u64> {
        let (word, at) = self.word(wanted)?;
        let flaw = match scaled(word, power) {
            Ok((value, is_exact)) if is_exact || power > 0 => return Ok(value),
            Ok(_) => "is not a whole number",
            Err(NumberError::Negative) => "is negative",
            Err(NumberError::TooLarge) => "is too large",
            Err(NumberError::NoNumber) if float(word).is_some() => "is not a finite JSON number",
            Err(NumberError::NoNumber) => return Err(self.not_a(wanted, at)),
        };
        Err(ParseError::new(at, format!("the {noun} {word:.30} {flaw}")))
    }

    /// Any number. Infinity and NaN may be bare or in quotes, in any writer's spelling.
    pub fn float(&mut self) -> Parsed<f64> {
        let at = self.position();
        let value = match self.peek() {
            Some(b'"') => float(&self.string()?),
            _ => float(self.word("a number")?.0),
        };
        value.ok_or_else(|| self.not_a("a number", at))
    }

    /// Passes one value of any kind and depth, and returns its text.
    pub fn skip(&mut self) -> Parsed<&'a str> {
        let (start, mut closers) = (self.position(), Vec::new());
        loop {
            match self.peek() {
                Some(bracket @ (b'{' | b'[')) => {
                    self.open(bracket, "a value")?;
                    closers.push(if bracket == b'{' { b'}' } else { b']' });
                }
                Some(b'"') => drop(self.string()?),
                _ => match self.word("a value")? {
                    ("true" | "false" | "null", _) => {}
                    (word, _) if float(word).is_some() => {}
                    (_, at) => return Err(self.not_a("a value", at)),
                },
            }
            loop {
                match closers.last() {
                    None => return Ok(self.text[start..self.at].trim_ascii_end()),
                    Some(b'}') if self.key()?.is_some() => break,
                    Some(b']') if self.has_item(b']')? => break,
                    Some(_) => closers.pop(),
                };
            }
        }
    }
}

/// The standard parser takes `INF`, `Infinity` and `NaN` in any case.
fn float(word: &str) -> Option<f64> {
    word.parse().ok()
}
