//! Text from the bytes of a file, and the facts about it that both the engine and the values
//! component need.

use crate::value::SECRET_TEXT;

const SAVE_AS_UTF8: &str = "save the file as UTF-8";

/// Decodes text as editors save it: UTF-8 or UTF-16, with or without a byte order mark. The error
/// gives the place and a fix.
pub fn decode(bytes: Vec<u8>) -> Result<String, String> {
    let mut text = match bytes[..] {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => {
            return Err(format!("the text is UTF-32; {SAVE_AS_UTF8}"));
        }
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, ..] => utf16(&bytes, u16::from_le_bytes)?,
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] => utf16(&bytes, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes).map_err(|error| {
            let good = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            invalid("UTF-8", &String::from_utf8_lossy(good))
        })?,
    };
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, odd) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| invalid("UTF-16", &text))?);
    }
    if odd.is_empty() {
        Ok(text)
    } else {
        Err(invalid("UTF-16", &text))
    }
}

fn invalid(encoding: &str, before: &str) -> String {
    let line = before.matches('\n').count() + 1;
    let column = before
        .rsplit('\n')
        .next()
        .unwrap_or_default()
        .trim_start_matches('\u{feff}')
        .chars()
        .count()
        + 1;
    format!("the text is not valid {encoding} at line {line}, column {column}; {SAVE_AS_UTF8}")
}

/// Reads a whole number with a leading zero both as octal and as decimal, and returns the two if
/// they differ.
///
/// YAML 1.1, which Helm and Kubernetes follow, reads `0400` as 256. YAML 1.2 and Terraform read it
/// as 400.
pub fn octal_and_decimal(written: &str) -> Option<(i64, i64)> {
    let digits = written.strip_prefix(['+', '-']).unwrap_or(written);
    if !digits.starts_with('0') {
        return None;
    }
    let octal = i64::from_str_radix(written, 8).ok()?;
    let decimal = written.parse().ok()?;
    if octal == decimal {
        return None;
    }
    Some((octal, decimal))
}

/// Returns whether the text holds the stand-in that is printed for a secret, other than as a remark
/// after a word.
pub fn holds_masked_secret(text: &str) -> bool {
    text.match_indices(SECRET_TEXT)
        .any(|(at, _)| !text[..at].ends_with(' '))
}

/// Returns whether the whole text fits a pattern in which `*` stands for any run of characters.
pub fn fits(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(mut rest) = text.strip_prefix(pieces.next().unwrap_or_default()) else {
        return false;
    };
    let Some(last_piece) = pieces.next_back() else {
        return rest.is_empty();
    };
    for piece in pieces {
        let Some((_, after)) = rest.split_once(piece) else {
            return false;
        };
        rest = after;
    }
    rest.ends_with(last_piece)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fits_slowly(pattern: &[u8], text: &[u8]) -> bool {
        match pattern.split_first() {
            None => text.is_empty(),
            Some((b'*', rest)) => (0..=text.len()).any(|skip| fits_slowly(rest, &text[skip..])),
            Some((first, rest)) => text.first() == Some(first) && fits_slowly(rest, &text[1..]),
        }
    }

    #[test]
    fn patterns_agree_with_a_backtracking_matcher() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut word = |letters: &[char]| {
            (0..rng.usize(..7))
                .filter_map(|_| rng.choice(letters))
                .collect::<String>()
        };
        for _ in 0..20_000 {
            let (pattern, text) = (word(&['a', 'b', '*']), word(&['a', 'b']));
            assert_eq!(
                fits(&pattern, &text),
                fits_slowly(pattern.as_bytes(), text.as_bytes()),
                "{pattern} {text}"
            );
        }
    }
}
