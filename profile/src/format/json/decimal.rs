//! Decimal numbers to and from integers, exactly.

use std::fmt;

use crate::data::metrics::Unit;

/// Nanoseconds, displayed as seconds with no digit lost: `1.5`, `0.000000012`.
pub(crate) struct Seconds(pub u64);

impl Seconds {
    /// The whole seconds, the digits after the point, and how many of those there are.
    fn parts(&self) -> (u64, u64, usize) {
        let (mut fraction, mut digits) = (self.0 % 1_000_000_000, 9);
        while digits > 1 && fraction.is_multiple_of(10) {
            (fraction, digits) = (fraction / 10, digits - 1);
        }
        (self.0 / 1_000_000_000, fraction, digits)
    }

    /// Appends what `Display` shows. See [`push_number`].
    #[cfg(any(test, feature = "why"))]
    pub(super) fn push_to(&self, text: &mut Vec<u8>) {
        let (whole, fraction, digits) = self.parts();
        push_number(text, whole);
        text.push(b'.');
        push_digits(text, fraction, digits);
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (whole, fraction, digits) = self.parts();
        write!(f, "{whole}.{fraction:0digits$}")
    }
}

/// Appends a number. It is for the long lists that each periodic save writes, where `write!` would
/// take most of the time.
pub(super) fn push_number(text: &mut Vec<u8>, number: u64) {
    push_digits(text, number, number.checked_ilog10().map_or(1, |log| log as usize + 1));
}

fn push_digits(text: &mut Vec<u8>, mut number: u64, digits: usize) {
    let start = text.len();
    text.extend((0..digits).map(|_| {
        let digit = (number % 10) as u8;
        number /= 10;
        b'0' + digit
    }));
    text[start..].reverse();
}

/// A metric's value as files give it: seconds for a time, and otherwise the plain number.
pub(crate) struct Exact(pub u64, pub Unit);

impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.1 {
            Unit::Nanoseconds => Seconds(self.0).fmt(f),
            Unit::Count | Unit::Bytes => self.0.fmt(f),
            Unit::Unknown => {
                let steps = Unit::STEPS_OF_UNKNOWN;
                let decimals = format!(".{:03}", self.0 % steps);
                write!(
                    f,
                    "{}{}",
                    self.0 / steps,
                    decimals.trim_end_matches('0').trim_end_matches('.')
                )
            }
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum NumberError {
    NoNumber,
    Negative,
    TooLarge,
}

/// The JSON number `text` times ten to the `power`, to the nearest integer, and whether that is exact.
pub fn scaled(text: &str, power: i64) -> Result<(u64, bool), NumberError> {
    let (is_negative, text) = match text.as_bytes() {
        [b'-', rest @ ..] => (true, rest),
        all => (false, all),
    };
    let (whole, rest) = digits(text)?;
    let (fraction, rest) = match rest {
        [b'.', rest @ ..] => digits(rest)?,
        _ => (&[][..], rest),
    };
    let exponent = match rest {
        [] => 0,
        [b'e' | b'E', b'-', rest @ ..] => -exponent(rest)?,
        [b'e' | b'E', b'+', rest @ ..] | [b'e' | b'E', rest @ ..] => exponent(rest)?,
        _ => return Err(NumberError::NoNumber),
    };

    // How many more digits come before the point.
    let mut places = whole.len() as i64 + exponent + power;
    let too_large = || if is_negative { NumberError::Negative } else { NumberError::TooLarge };
    let (mut value, mut is_exact) = (0u64, true);
    for digit in whole.iter().chain(fraction).map(|digit| u64::from(digit - b'0')) {
        let next = match places {
            1.. => value.checked_mul(10).and_then(|value| value.checked_add(digit)),
            0 => value.checked_add(u64::from(digit >= 5)),
            _ => Some(value),
        };
        value = next.ok_or_else(too_large)?;
        is_exact &= places > 0 || digit == 0;
        places -= 1;
    }
    while places > 0 && value > 0 {
        (value, places) = (value.checked_mul(10).ok_or_else(too_large)?, places - 1);
    }
    if is_negative && value > 0 { Err(NumberError::Negative) } else { Ok((value, is_exact)) }
}

/// Splits off one digit or more.
fn digits(text: &[u8]) -> Result<(&[u8], &[u8]), NumberError> {
    match text.iter().take_while(|byte| byte.is_ascii_digit()).count() {
        0 => Err(NumberError::NoNumber),
        len => Ok(text.split_at(len)),
    }
}

fn exponent(text: &[u8]) -> Result<i64, NumberError> {
    let (digits, []) = digits(text)? else { return Err(NumberError::NoNumber) };
    Ok(digits.iter().fold(0, |sum, digit| (sum * 10 + i64::from(digit - b'0')).min(1 << 40)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_that_is_appended_reads_as_one_that_is_displayed() {
        for number in (0..20).flat_map(|power| [10u64.pow(power) - 1, 10u64.pow(power)]) {
            let mut text = Vec::new();
            push_number(&mut text, number);
            Seconds(number).push_to(&mut text);
            assert_eq!(text, format!("{number}{}", Seconds(number)).as_bytes());
        }
    }

    #[test]
    fn every_nanosecond_survives_as_seconds() {
        let mut rng = fastrand::Rng::with_seed(1);
        let random = (0..1000).map(|_| rng.u64(..) >> rng.u32(..64));
        for nanos in random.chain([0, 1, 1_000_000_000, u64::MAX]) {
            assert_eq!(scaled(&Seconds(nanos).to_string(), 9), Ok((nanos, true)));
        }
        assert_eq!(Seconds(1_500_000_000).to_string(), "1.5");
    }

    #[test]
    fn any_spelling_of_a_number_gives_its_value() {
        for text in ["300", "300.0", "3E2", "3.0e+02", "30000e-2", "0.0003e6"] {
            assert_eq!(scaled(text, 0), Ok((300, true)), "{text}");
        }
        assert_eq!(scaled("1.639999999980546e-05", 9), Ok((16_400, false)));
        assert_eq!(scaled("5e-10", 9), Ok((1, false)));
        assert_eq!(scaled("9e-99999999999999999999", 9), Ok((0, false)));
        assert_eq!(scaled("-0.0e99999999999999999999", 9), Ok((0, true)));
    }

    #[test]
    fn flaws_are_told_apart() {
        assert_eq!(scaled("-1e-9", 9), Err(NumberError::Negative));
        assert_eq!(scaled("-1e99", 9), Err(NumberError::Negative));
        assert_eq!(scaled("18446744073709551616", 0), Err(NumberError::TooLarge));
        assert_eq!(scaled("1e999999999999", 0), Err(NumberError::TooLarge));
        for text in ["", "-", "1.", ".5", "1e", "1e5x", "0x10", "NaN"] {
            assert_eq!(scaled(text, 0), Err(NumberError::NoNumber), "{text}");
        }
    }
}
