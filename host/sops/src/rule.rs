//! The rule in a file's records that says which of its values are encrypted.

use regex::Regex;

use crate::records::Records;

const DEFAULT_UNENCRYPTED_SUFFIX: &str = "_unencrypted";

pub(crate) struct Rule {
    pattern: KeyPattern,
    /// What lies under a matching key is encrypted. Otherwise all else is.
    encrypts_matches: bool,
}

enum KeyPattern {
    Suffix(String),
    Regex(Regex),
}

impl Rule {
    /// Returns `None` if the keys do not tell: the rule goes by comments, or has a pattern that
    /// only Go can read. Whatever decrypts then counts as encrypted, and the MAC still finds any
    /// value that was changed or damaged.
    pub(crate) fn of(records: &Records) -> Option<Self> {
        for (prefix, encrypts_matches) in [("encrypted", true), ("unencrypted", false)] {
            let setting = |name| records.text(&format!("{prefix}_{name}"));
            let pattern = if let Some(suffix) = setting("suffix") {
                KeyPattern::Suffix(suffix.to_owned())
            } else if let Some(pattern) = setting("regex") {
                KeyPattern::Regex(Regex::new(pattern).ok()?)
            } else if setting("comment_regex").is_some() {
                return None;
            } else {
                continue;
            };
            return Some(Self {
                pattern,
                encrypts_matches,
            });
        }
        Some(Self {
            pattern: KeyPattern::Suffix(DEFAULT_UNENCRYPTED_SUFFIX.to_owned()),
            encrypts_matches: false,
        })
    }

    /// Returns whether the value that these keys lead to must be encrypted.
    pub(crate) fn encrypts(&self, keys: &[&str]) -> bool {
        let has_match = keys.iter().any(|key| match &self.pattern {
            KeyPattern::Suffix(suffix) => key.ends_with(suffix),
            KeyPattern::Regex(regex) => regex.is_match(key),
        });
        has_match == self.encrypts_matches
    }
}
