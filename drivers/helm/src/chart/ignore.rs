//! `.helmignore`, which leaves files of a chart's folder out.

use super::Loaded;
use crate::failure::{Failure, Outcome};
use crate::glob::Glob;
use crate::problems;
use crate::value::Text;

/// Helm adds this to every chart's rules.
const HIDDEN_TEMPLATES: &str = "templates/.?*";

pub(super) struct Rules(Vec<Rule>);

struct Rule {
    pattern: Glob,
    is_negated: bool,
    is_for_folders: bool,
    /// It is matched with the whole path, and not only with the last part.
    is_anchored: bool,
}

impl Rules {
    pub(super) fn parse(file: &str, text: &Text) -> Loaded<Self> {
        let mut rules = Vec::new();
        let mut start = 0;
        for line in text.as_str().split('\n').chain([HIDDEN_TEMPLATES]) {
            let written = line.trim();
            if !written.is_empty() && !written.starts_with('#') {
                rules.push(Rule::parse(written).map_err(|failure| {
                    let place = problems::place(file, text, start..start + line.trim_end().len());
                    problems::from_failure(failure, Some(place))
                })?);
            }
            start += line.len() + 1;
        }
        Ok(Self(rules))
    }

    /// Returns whether the file is left out, by itself or with a folder that it is in.
    pub(super) fn ignores(&self, path: &str) -> Outcome<bool> {
        for (end, _) in path.match_indices('/') {
            if self.ignores_entry(&path[..end], true)? {
                return Ok(true);
            }
        }
        self.ignores_entry(path, false)
    }

    /// Unlike in git, a rule with `!` brings nothing back. It leaves out all that it does not match.
    fn ignores_entry(&self, path: &str, is_folder: bool) -> Outcome<bool> {
        let name = path.rsplit('/').next().unwrap_or_default();
        for rule in &self.0 {
            let subject = if rule.is_anchored { path } else { name };
            let is_match = (is_folder || !rule.is_for_folders) && rule.pattern.matches(subject)?;
            if is_match != rule.is_negated {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Rule {
    fn parse(written: &str) -> Outcome<Self> {
        if written.contains("**") {
            return Err(Failure::safe("`**` is not allowed in `.helmignore`")
                .help("a pattern without a slash already matches in every folder"));
        }
        let plain = written.strip_prefix('!').unwrap_or(written);
        let path = plain.strip_suffix('/').unwrap_or(plain);
        let Some(pattern) = Glob::of_ignore_file(path.strip_prefix('/').unwrap_or(path)) else {
            return Err(
                Failure::safe("this pattern is malformed").help("write `\\[` for a plain `[`")
            );
        };
        Ok(Self {
            pattern,
            is_negated: written.starts_with('!'),
            is_for_folders: plain.ends_with('/'),
            is_anchored: path.contains('/'),
        })
    }
}
