//! A chart's version, read as loosely as Helm reads it.

use std::cmp::Ordering;

/// Build metadata is left out, since it has no part in the order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Version {
    pub numbers: [u64; 3],
    /// This is empty for a stable version.
    pub prerelease: Vec<Identifier>,
}

/// A number comes before any word.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Identifier {
    Number(u64),
    Word(String),
}

impl Version {
    /// It may start with `v`, and may lack its second and third numbers.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (parts, prerelease) = split(text)?;
        let mut numbers = [0; 3];
        for (number, part) in numbers.iter_mut().zip(parts) {
            *number = part.parse().ok()?;
        }
        Some(Self {
            numbers,
            prerelease,
        })
    }

    pub(super) fn is_stable(&self) -> bool {
        self.prerelease.is_empty()
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        let own = (self.numbers, self.is_stable(), &self.prerelease);
        own.cmp(&(other.numbers, other.is_stable(), &other.prerelease))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Returns whether the text is one version with all three of its numbers.
pub(super) fn is_complete(text: &str) -> bool {
    Version::parse(text).is_some() && split(text).is_some_and(|(parts, _)| parts.len() == 3)
}

/// Returns the one to three parts that stand for numbers, and the prerelease.
pub(super) fn split(text: &str) -> Option<(Vec<&str>, Vec<Identifier>)> {
    let mut rest = text.strip_prefix('v').unwrap_or(text);
    if let Some((before, build)) = rest.split_once('+') {
        identifiers(build)?;
        rest = before;
    }
    let (numbers, prerelease) = match rest.split_once('-') {
        Some((numbers, prerelease)) => (numbers, identifiers(prerelease)?),
        None => (rest, Vec::new()),
    };
    let parts: Vec<_> = numbers.split('.').collect();
    (parts.len() <= 3).then_some((parts, prerelease))
}

fn identifiers(text: &str) -> Option<Vec<Identifier>> {
    let mut found = Vec::new();
    for part in text.split('.') {
        if part.is_empty() || !part.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            return None;
        }
        found.push(match part.parse() {
            Ok(number) => Identifier::Number(number),
            Err(_) => Identifier::Word(part.to_owned()),
        });
    }
    Some(found)
}
