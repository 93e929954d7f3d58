//! Constraints on versions, such as `>=1.19-0 <2 || ~0.9`.

use super::version::{Version, is_metadata, is_prerelease, split_off_label};

/// Helm refuses a longer text, or more alternatives.
const LONGEST: usize = 512;
const MOST_ALTERNATIVES: usize = 32;

/// Where one operator starts with another, the longer comes first.
const OPERATORS: [&str; 12] = [
    "!=", ">=", "=>", "<=", "=<", "~>", "=", ">", "<", "~", "^", "",
];

/// A version must meet all the comparisons of any one alternative.
pub(crate) struct Constraint {
    alternatives: Vec<Vec<Comparison>>,
}

struct Comparison {
    operator: &'static str,
    /// A number that is missing or a wildcard is zero here.
    bound: Version,
    /// How many of the three numbers were given.
    given: usize,
}

impl Constraint {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if text.len() > LONGEST || text.split("||").count() > MOST_ALTERNATIVES {
            return None;
        }
        let alternatives = text.split("||").map(parse_alternative);
        Some(Self {
            alternatives: alternatives.collect::<Option<_>>()?,
        })
    }

    /// A prerelease meets only an alternative that names a prerelease itself.
    pub(crate) fn admits(&self, version: &Version) -> bool {
        self.alternatives.iter().any(|comparisons| {
            let names_prerelease = comparisons.iter().any(|it| !it.bound.prerelease.is_empty());
            (version.prerelease.is_empty() || names_prerelease)
                && comparisons.iter().all(|it| it.admits(version))
        })
    }
}

/// Returns the word that comes next, and what follows the spaces after it.
fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim_ascii_start();
    let end = text.find(|next: char| next == ',' || next.is_ascii_whitespace());
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    (word, rest.trim_ascii_start())
}

fn parse_alternative(text: &str) -> Option<Vec<Comparison>> {
    let (mut comparisons, mut rest) = (Vec::new(), text.trim_ascii_start());
    // A range cannot follow a plain comparison without a comma between them.
    let mut may_start_range = true;
    loop {
        let operator = *OPERATORS.iter().find(|it| rest.starts_with(**it))?;
        let bound;
        (bound, rest) = split_word(&rest[operator.len()..]);
        match split_word(rest) {
            ("-", after_dash) if operator.is_empty() && may_start_range => {
                let last;
                (last, rest) = split_word(after_dash);
                comparisons.push(Comparison::new(">=", bound)?);
                comparisons.push(Comparison::new("<=", last)?);
            }
            _ => {
                comparisons.push(Comparison::new(operator, bound)?);
                may_start_range = false;
            }
        }
        if rest.is_empty() {
            return Some(comparisons);
        }
        if let Some(after_comma) = rest.strip_prefix(',') {
            (rest, may_start_range) = (after_comma.trim_ascii_start(), true);
        }
    }
}

impl Comparison {
    fn new(operator: &'static str, text: &str) -> Option<Self> {
        let text = text.strip_prefix('v').unwrap_or(text);
        let (text, _) = split_off_label(text, '+', is_metadata)?;
        let (text, prerelease) = split_off_label(text, '-', is_prerelease)?;
        let parts: Vec<&str> = text.split('.').collect();
        let is_allowed = |character: char| character.is_ascii_digit() || "xX*|".contains(character);
        let is_part = |part: &&str| !part.is_empty() && part.chars().all(is_allowed);
        if parts.len() > 3 || !parts.iter().all(is_part) {
            return None;
        }
        let (mut numbers, mut given) = ([0; 3], 0);
        for part in parts
            .iter()
            .take_while(|it| !matches!(**it, "x" | "X" | "*"))
        {
            numbers[given] = part.parse().ok()?;
            given += 1;
        }
        let bound = Version {
            numbers,
            prerelease: prerelease.to_owned(),
            metadata: String::new(),
            original: String::new(),
        };
        Some(Self {
            operator,
            bound,
            given,
        })
    }

    fn admits(&self, version: &Version) -> bool {
        let (bound, given) = (&self.bound, self.given);
        let order = version.compare(bound);
        let order_of_first = |count: usize| version.numbers[..count].cmp(&bound.numbers[..count]);
        match (self.operator, given) {
            ("<", _) => order.is_lt(),
            (">=" | "=>", _) => order.is_ge(),
            ("" | "=", 3) => order.is_eq(),
            ("!=", 0 | 3) => order.is_ne(),
            ("!=", 1) => order_of_first(1).is_ne(),
            ("!=", _) => order_of_first(2).is_ne() || version.prerelease != bound.prerelease,
            (">", 0 | 3) => order.is_gt(),
            (">", _) => order_of_first(given).is_gt(),
            ("<=" | "=<", 3) => order.is_le(),
            ("<=" | "=<", 1) => order_of_first(1).is_le(),
            ("<=" | "=<", _) => order_of_first(2).is_le(),
            // A caret fixes everything up to the first number that is not zero.
            ("^", _) => {
                let last = if given == 0 { 3 } else { given };
                let nonzero = bound.numbers.iter().position(|number| *number > 0);
                order.is_ge() && order_of_first(nonzero.map_or(last, |at| at + 1)).is_eq()
            }
            // What is left is a tilde, or a version with a wildcard.
            (_, 0 | 3) if bound.numbers == [0; 3] => order.is_ge(),
            _ => order.is_ge() && order_of_first(given.min(2)).is_eq(),
        }
    }
}
