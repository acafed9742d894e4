//! Bytes as the text of a JSON string, in the standard alphabet and without padding.

const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// By letter, its place in the alphabet, or 64 if it has none.
const PLACES: [u8; 256] = {
    let (mut places, mut place) = ([64; 256], 0);
    while place < 64 {
        places[ALPHABET[place] as usize] = place as u8;
        place += 1;
    }
    places
};

pub(super) fn encode(bytes: &[u8]) -> Vec<u8> {
    let letters = |&[a, b, c]: &[u8; 3]| {
        let bits = u32::from_be_bytes([0, a, b, c]) as usize;
        [18, 12, 6, 0].map(|shift| ALPHABET[bits >> shift & 63])
    };
    let ((groups, rest), mut last) = (bytes.as_chunks(), [0; 3]);
    last[..rest.len()].copy_from_slice(rest);
    let mut text = Vec::with_capacity(groups.len() + 1);
    text.extend(groups.iter().map(letters));
    text.push(letters(&last));
    let mut text = text.into_flattened();
    text.truncate((bytes.len() * 4).div_ceil(3));
    text
}

pub(super) fn decode(text: &str) -> Option<Vec<u8>> {
    let (mut bytes, mut bits, mut count) = (Vec::with_capacity(text.len() * 3 / 4), 0u32, 0);
    for letter in text.trim_end_matches('=').bytes() {
        bits =
            bits << 6 | u32::from(Some(PLACES[usize::from(letter)]).filter(|&place| place < 64)?);
        count += 6;
        if count >= 8 {
            count -= 8;
            bytes.push((bits >> count) as u8);
        }
    }
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_of_the_last_group_comes_back() {
        for (bytes, text) in
            [("", ""), ("t", "dA"), ("ti", "dGk"), ("tim", "dGlt"), ("~~~?", "fn5+Pw")]
        {
            assert_eq!(encode(bytes.as_bytes()), text.as_bytes());
            assert_eq!(decode(text).unwrap(), bytes.as_bytes());
        }
        assert_eq!(decode("a b"), None);
    }
}
