//! Versions, as loosely as Helm reads them: `v1.2` is one.

use std::cmp::Ordering;
use std::fmt;

/// Helm refuses a longer text.
const LONGEST: usize = 256;

#[derive(Clone)]
pub(crate) struct Version {
    /// The major, minor and patch numbers.
    pub(crate) numbers: [u64; 3],
    pub(crate) prerelease: String,
    pub(crate) metadata: String,
    pub(crate) original: String,
}

impl Version {
    pub(crate) fn parse(original: &str) -> Option<Self> {
        if original.len() > LONGEST {
            return None;
        }
        let text = original.strip_prefix('v').unwrap_or(original);
        let (text, metadata) = split_off_label(text, '+', is_metadata)?;
        let (text, prerelease) = split_off_label(text, '-', is_prerelease)?;
        let mut numbers = [0; 3];
        for (position, digits) in text.split('.').enumerate() {
            *numbers.get_mut(position)? = digits.parse().ok()?;
        }
        Some(Self {
            numbers,
            prerelease: prerelease.to_owned(),
            metadata: metadata.to_owned(),
            original: original.to_owned(),
        })
    }

    /// The metadata does not count, and a prerelease comes before its release.
    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        let rank = |version: &Self| (version.numbers, version.prerelease.is_empty());
        let by_rank = rank(self).cmp(&rank(other));
        by_rank.then_with(|| self.prerelease_parts().cmp(other.prerelease_parts()))
    }

    /// A number sorts before a word, as `Ok` does before `Err`.
    fn prerelease_parts(&self) -> impl Iterator<Item = Result<u64, &str>> {
        let parts = self.prerelease.split('.');
        parts.map(|part| part.parse().map_err(|_| part))
    }
}

/// Returns `None` if there is a label, but not a valid one.
pub(super) fn split_off_label(
    text: &str,
    sign: char,
    is_valid: fn(&str) -> bool,
) -> Option<(&str, &str)> {
    match text.split_once(sign) {
        Some((before, label)) => is_valid(label).then_some((before, label)),
        None => Some((text, "")),
    }
}

pub(super) fn is_metadata(label: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    let mut parts = label.split('.');
    parts.all(|part| !part.is_empty() && part.bytes().all(is_allowed))
}

pub(super) fn is_prerelease(label: &str) -> bool {
    let has_leading_zero = |part: &str| {
        part.len() > 1 && part.starts_with('0') && part.bytes().all(|byte| byte.is_ascii_digit())
    };
    is_metadata(label) && !label.split('.').any(has_leading_zero)
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(formatter, "{major}.{minor}.{patch}")?;
        for (sign, label) in [('-', &self.prerelease), ('+', &self.metadata)] {
            if !label.is_empty() {
                write!(formatter, "{sign}{label}")?;
            }
        }
        Ok(())
    }
}
