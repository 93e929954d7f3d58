//! Helm's ranges of versions, such as `^4.11`, `4.x`, `1.2 - 1.4` and `>=1 <2 || 3`.
//!
//! The `semver` crate reads Cargo's ranges, in which a bare version and a prerelease mean other
//! things.

#[cfg(test)]
mod tests;

use super::version::{self, Version};

/// A sign comes before any other that it starts with.
const OPERATORS: [(&str, Operator); 11] = [
    (">=", Operator::AtLeast),
    ("=>", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("=<", Operator::AtMost),
    ("!=", Operator::Not),
    ("~>", Operator::Tilde),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("=", Operator::Equal),
    ("~", Operator::Tilde),
    ("^", Operator::Caret),
];

/// A version is in the range if it meets every condition of one of the alternatives.
pub(super) struct Range {
    alternatives: Vec<Vec<Condition>>,
}

struct Condition {
    operator: Operator,
    /// It has zeros for the numbers that were not given.
    bound: Version,
    /// How many numbers were given, before the end or the first wildcard.
    given: usize,
}

#[derive(Clone, Copy)]
enum Operator {
    Equal,
    Not,
    Above,
    AtLeast,
    Below,
    AtMost,
    Tilde,
    Caret,
}

impl Range {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let alternatives = text.split("||").map(conditions).collect::<Option<_>>()?;
        Some(Self { alternatives })
    }

    pub(super) fn contains(&self, version: &Version) -> bool {
        self.alternatives.iter().any(|conditions| {
            let asks_for_prereleases = conditions.iter().any(|each| !each.bound.is_stable());
            (version.is_stable() || asks_for_prereleases)
                && conditions.iter().all(|each| each.holds_for(version))
        })
    }
}

/// Returns the position of the version that Helm would take: the one that is spelt as `wanted`, or
/// else the newest in that range.
pub(super) fn choose(wanted: &str, available: &[&str]) -> Option<usize> {
    if let Some(position) = available.iter().position(|text| *text == wanted) {
        return Some(position);
    }
    let range = Range::parse(wanted)?;
    let mut newest: Option<(usize, Version)> = None;
    for (position, text) in available.iter().enumerate() {
        if let Some(version) = Version::parse(text)
            && range.contains(&version)
            && newest.as_ref().is_none_or(|(_, other)| version > *other)
        {
            newest = Some((position, version));
        }
    }
    newest.map(|(position, _)| position)
}

fn conditions(text: &str) -> Option<Vec<Condition>> {
    let mut found: Vec<Condition> = Vec::new();
    let mut words = text.split([' ', ',']).filter(|word| !word.is_empty());
    while let Some(word) = words.next() {
        if word == "-" {
            found.last_mut()?.operator = Operator::AtLeast;
            found.push(Condition::parse(Operator::AtMost, words.next()?)?);
            continue;
        }
        let known = OPERATORS.iter().find(|(sign, _)| word.starts_with(sign));
        let (sign, operator) = known.copied().unwrap_or(("", Operator::Equal));
        let bound = match &word[sign.len()..] {
            "" => words.next()?,
            bound => bound,
        };
        found.push(Condition::parse(operator, bound)?);
    }
    (!found.is_empty()).then_some(found)
}

impl Condition {
    fn parse(operator: Operator, text: &str) -> Option<Self> {
        let (parts, prerelease) = version::split(text)?;
        let mut numbers = [0; 3];
        let mut given = 0;
        for (position, part) in parts.into_iter().enumerate() {
            if matches!(part, "x" | "X" | "*") {
                continue;
            }
            let number = part.parse().ok()?;
            if position == given {
                numbers[position] = number;
                given += 1;
            }
        }
        Some(Self {
            operator,
            bound: Version {
                numbers,
                prerelease,
            },
            given,
        })
    }

    fn holds_for(&self, version: &Version) -> bool {
        let (bound, given) = (&self.bound, self.given);
        let keeps =
            |count: usize| version >= bound && version.numbers[..count] == bound.numbers[..count];
        let is_equal = if given == 3 {
            version == bound
        } else {
            keeps(given)
        };
        match self.operator {
            Operator::Equal => is_equal,
            Operator::Not if given == 3 => !is_equal,
            // Helm looks at the prerelease if two numbers are given, and not if one is.
            Operator::Not => {
                version.numbers[..given] != bound.numbers[..given]
                    || (given == 2 && version.prerelease != bound.prerelease)
            }
            Operator::Above => version > bound && !is_equal,
            Operator::AtLeast => version >= bound,
            Operator::Below => version < bound,
            Operator::AtMost => version < bound || is_equal,
            // Helm takes `~0.0.0` for any version.
            Operator::Tilde if given == 3 && bound.numbers == [0; 3] => keeps(0),
            Operator::Tilde => keeps(given.min(2)),
            Operator::Caret => {
                let first_above_zero = bound.numbers.iter().position(|number| *number > 0);
                keeps(first_above_zero.map_or(given, |position| position + 1))
            }
        }
    }
}
