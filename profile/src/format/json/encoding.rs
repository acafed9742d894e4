//! From bytes to text: UTF-8, or UTF-16 as PowerShell redirects it.

use std::borrow::Cow;

/// The text without its byte-order mark. On failure: the text before the error, and its cause.
///
/// A character that is cut off at the end is dropped, so the parser says where the file ends.
pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, (String, &'static str)> {
    let refuse = |cause| Err((String::new(), cause));
    match bytes {
        [0x1f, 0x8b, ..] => refuse("this is a gzip file, not a JSON timer file"),
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            refuse("this is UTF-32; save it as UTF-8")
        }
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..0x80, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..0x80, ..] => utf16(bytes, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => match std::str::from_utf8(rest) {
            Ok(text) => Ok(text.into()),
            Err(error) => {
                let valid = String::from_utf8_lossy(&rest[..error.valid_up_to()]);
                match error.error_len() {
                    None => Ok(valid),
                    Some(_) => Err((valid.into(), "the text is not UTF-8 or UTF-16")),
                }
            }
        },
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Cow<'_, str>, (String, &'static str)> {
    let mut text = String::with_capacity(bytes.len() / 2);
    let mut chars = char::decode_utf16(bytes.as_chunks().0.iter().map(|&pair| unit(pair)));
    while let Some(c) = chars.next() {
        match c {
            Ok(c) => text.push(c),
            Err(_) if chars.next().is_none() => break,
            Err(_) => return Err((text, "the text is not valid UTF-16")),
        }
    }
    Ok(text.into())
}
