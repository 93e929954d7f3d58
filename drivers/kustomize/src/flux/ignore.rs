//! The patterns of `.sourceignore`, which are written as for `.gitignore`.

use caisson_common::flux::glob::Glob;

use crate::paths;

/// A pattern for a whole path, in which `**` stands for any number of folders.
pub(super) struct PathPattern(Vec<Part>);

enum Part {
    AnyFolders,
    Name(String),
    /// A malformed one matches nothing.
    Glob(Option<Glob>),
}

impl PathPattern {
    pub(super) fn parse(pattern: &str) -> Self {
        let part = |part: &str| match part {
            "**" => Part::AnyFolders,
            _ if part.contains(['*', '?', '[', '\\']) => Part::Glob(Glob::parse(part)),
            _ => Part::Name(part.to_owned()),
        };
        Self(
            pattern
                .split('/')
                .filter(|part| !part.is_empty())
                .map(part)
                .collect(),
        )
    }

    /// Returns each count of the path's first parts that the pattern matches.
    pub(super) fn matched_lengths(&self, path: &[&str]) -> Vec<usize> {
        let mut lengths = vec![0];
        for part in &self.0 {
            let Some(shortest) = lengths.first() else {
                break;
            };
            if matches!(part, Part::AnyFolders) {
                lengths = (*shortest..=path.len()).collect();
                continue;
            }
            lengths.retain_mut(|length| {
                *length += 1;
                match (part, path.get(*length - 1)) {
                    (Part::Name(name), Some(held)) => name == held,
                    (Part::Glob(Some(glob)), Some(held)) => {
                        glob.prefixes(held).contains(&held.len())
                    }
                    _ => false,
                }
            });
        }
        lengths
    }
}

struct Rule {
    /// The folder of the file that it is written in.
    folder: String,
    pattern: PathPattern,
    is_for_folders: bool,
    is_exception: bool,
}

#[derive(Default)]
pub(super) struct Rules(Vec<Rule>);

impl Rules {
    pub(super) fn add(&mut self, folder: &str, text: &str) {
        for line in text.lines().map(str::trim_end) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let written = line.strip_prefix('!').unwrap_or(line);
            let pattern = written.trim_end_matches('/');
            let start = if pattern.contains('/') { "" } else { "**/" };
            self.0.push(Rule {
                folder: folder.to_owned(),
                pattern: PathPattern::parse(&format!("{start}{pattern}")),
                is_for_folders: written.ends_with('/'),
                is_exception: line.starts_with('!'),
            });
        }
    }

    /// The last rule that matches the file, or a folder above it, decides. Unlike in git, a rule
    /// can so bring back a file whose folder is left out.
    pub(super) fn ignores(&self, file: &str) -> bool {
        for rule in self.0.iter().rev() {
            let Some(rest) = paths::below(&rule.folder, file) else {
                continue;
            };
            let parts: Vec<_> = rest.split('/').collect();
            let longest = parts.len() - usize::from(rule.is_for_folders);
            if rule
                .pattern
                .matched_lengths(&parts)
                .iter()
                .any(|length| (1..=longest).contains(length))
            {
                return !rule.is_exception;
            }
        }
        false
    }
}
