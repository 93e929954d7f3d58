//! Makes a driver's words safe to show.

use caisson_model::{Masker, Value};

/// Spells out whatever a terminal would act on, and cuts the text at `most` characters.
pub(crate) fn printable(text: &str, most: usize) -> String {
    let mut shown = String::new();
    for (count, c) in text.chars().enumerate() {
        let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if count == most {
            shown.push('…');
            break;
        } else if reorders_text || (c.is_control() && c != '\n' && c != '\t') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// A name, path or URL in backquotes, on one line.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", printable(text, 300).replace('\n', "\\n"))
}

/// The secret strings that a driver was handed, to be kept out of its messages.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Masker);

impl Secrets {
    pub(crate) fn add(&mut self, value: &Value) {
        self.0.learn(value);
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        self.0.mask(text)
    }

    /// A message of bounded length, with no secret and no terminal escape in it.
    pub(crate) fn clean(&self, message: &str) -> String {
        printable(&self.mask(message), 8000)
    }
}

/// Whether the text fits a pattern in which `*` stands for any run of characters.
pub(crate) fn fits(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(rest) = text.strip_prefix(pieces.next().unwrap_or_default()) else {
        return false;
    };
    let Some(last) = pieces.next_back() else {
        return rest.is_empty();
    };
    let rest = pieces.try_fold(rest, |rest, piece| {
        rest.split_once(piece).map(|(_, after)| after)
    });
    rest.is_some_and(|rest| rest.ends_with(last))
}

/// A size in the largest binary unit that divides it.
pub(crate) fn size(bytes: u64) -> String {
    for (shift, unit) in [(30, "GiB"), (20, "MiB"), (10, "KiB")] {
        if bytes.is_multiple_of(1 << shift) {
            return format!("{} {unit}", bytes >> shift);
        }
    }
    format!("{bytes} bytes")
}

/// An error's deepest cause, which in network errors is the part that says what happened.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error)
        .to_string()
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
