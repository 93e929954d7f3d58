//! The patterns of `fileset`: `*`, `?`, `[a-z]`, `{a,b}`, and `**` for any number of folders.

use std::iter::Peekable;
use std::ops::RangeInclusive;
use std::str::Chars;

/// Each `{a,b}` doubles the number of patterns to try, so that number needs a limit.
const MOST_ALTERNATIVES: usize = 1024;
const LONGEST_PATTERN: usize = 4096;

/// One pattern that has no braces left.
pub(super) struct FilePattern {
    /// The leading names that have no wildcard, joined by `/`. Every match is this path, or lies
    /// below it. It is empty if the first name has a wildcard.
    pub(super) start: String,
    rest: Vec<Step<Name>>,
}

/// A part of a pattern for a sequence, which is a path of names or a name of characters.
enum Step<T> {
    AnyRun,
    One(T),
}

type Name = Vec<Step<Class>>;

/// This matches a character that is in one of the ranges or, with `is_negated`, in none.
struct Class {
    ranges: Vec<RangeInclusive<char>>,
    is_negated: bool,
}

impl FilePattern {
    /// Returns one pattern for each choice among the braces. An error says what is wrong.
    pub(super) fn parse(text: &str) -> Result<Vec<Self>, String> {
        if text.len() > LONGEST_PATTERN {
            return Err(format!(
                "it is longer than the limit of {LONGEST_PATTERN} bytes"
            ));
        }
        let mut patterns = Vec::new();
        let mut open = vec![text.to_owned()];
        while let Some(text) = open.pop() {
            match expand_first_braces(&text)? {
                Some(alternatives) => open.extend(alternatives),
                None => patterns.push(Self::parse_without_braces(&text)?),
            }
            if patterns.len() + open.len() > MOST_ALTERNATIVES {
                return Err(format!(
                    "its braces give more than the limit of {MOST_ALTERNATIVES} choices"
                ));
            }
        }
        Ok(patterns)
    }

    fn parse_without_braces(text: &str) -> Result<Self, String> {
        let mut start = if text.starts_with('/') { "/" } else { "" }.to_owned();
        let mut rest = Vec::new();
        for written in text.split('/').filter(|name| !matches!(*name, "" | ".")) {
            if written == "**" {
                rest.push(Step::AnyRun);
                continue;
            }
            let name = parse_name(written)?;
            match plain_text(&name) {
                Some(plain) if rest.is_empty() => start = join(&start, &plain),
                _ => rest.push(Step::One(name)),
            }
        }
        // A final `**` stands for the files in those folders, and never for a file in their place.
        if let Some(Step::AnyRun) = rest.last() {
            rest.push(Step::One(vec![Step::AnyRun]));
        }
        Ok(Self { start, rest })
    }

    pub(super) fn has_wildcards(&self) -> bool {
        !self.rest.is_empty()
    }

    /// Returns whether every match is directly in the folder [`Self::start`].
    pub(super) fn is_shallow(&self) -> bool {
        self.rest.len() == 1
    }

    /// Returns whether the pattern matches a file, given by its path from [`Self::start`].
    pub(super) fn matches(&self, below_start: &str) -> bool {
        let names: Vec<_> = below_start.split('/').collect();
        fits(&self.rest, &names, |pattern, name| {
            let characters: Vec<_> = name.chars().collect();
            fits(pattern, &characters, Class::holds)
        })
    }
}

/// Joins two paths, either of which may be empty.
pub(super) fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() || folder.ends_with('/') || path.is_empty() {
        format!("{folder}{path}")
    } else {
        format!("{folder}/{path}")
    }
}

/// After a mismatch it is enough to lengthen the latest run, so the time is never exponential.
fn fits<T, Item>(steps: &[Step<T>], items: &[Item], accepts: fn(&T, &Item) -> bool) -> bool {
    let (mut step, mut item) = (0, 0);
    let mut after_latest_run = None;
    while item < items.len() {
        match (steps.get(step), after_latest_run) {
            (Some(Step::AnyRun), _) => {
                step += 1;
                after_latest_run = Some((step, item));
            }
            (Some(Step::One(one)), _) if accepts(one, &items[item]) => {
                step += 1;
                item += 1;
            }
            (_, Some((next_step, run_end))) => {
                (step, item) = (next_step, run_end + 1);
                after_latest_run = Some((step, item));
            }
            (_, None) => return false,
        }
    }
    steps[step..]
        .iter()
        .all(|step| matches!(step, Step::AnyRun))
}

/// Returns the text once for each choice in its first `{...}`, or `None` if it has no braces.
fn expand_first_braces(text: &str) -> Result<Option<Vec<String>>, String> {
    // These are the offsets of the opening brace, and of each comma that belongs to it.
    let mut cuts = Vec::new();
    let (mut depth, mut is_in_class) = (0, false);
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '[' | ']' => is_in_class = character == '[',
            _ if is_in_class => {}
            '{' => {
                depth += 1;
                if depth == 1 {
                    cuts.push(at);
                }
            }
            ',' if depth == 1 => cuts.push(at),
            '}' if depth > 1 => depth -= 1,
            '}' if depth == 1 => {
                cuts.push(at);
                let (before, after) = (&text[..cuts[0]], &text[at + 1..]);
                let choices = cuts.windows(2).map(|cut| &text[cut[0] + 1..cut[1]]);
                return Ok(Some(
                    choices
                        .map(|choice| [before, choice, after].concat())
                        .collect(),
                ));
            }
            _ => {}
        }
    }
    if depth > 0 {
        return Err("a `{` is never closed; put a `\\` before it to match a brace".to_owned());
    }
    Ok(None)
}

fn parse_name(written: &str) -> Result<Name, String> {
    let mut steps = Vec::new();
    let mut characters = written.chars().peekable();
    while let Some(character) = characters.next() {
        steps.push(match character {
            '*' => Step::AnyRun,
            '?' => Step::One(Class {
                ranges: Vec::new(),
                is_negated: true,
            }),
            '[' => Step::One(Class::parse(&mut characters).ok_or(
                "a `[` is empty or never closed; put a `\\` before it to match a bracket",
            )?),
            '\\' => Step::One(Class::only(
                characters.next().ok_or("a name ends in a `\\`")?,
            )),
            _ => Step::One(Class::only(character)),
        });
    }
    Ok(steps)
}

/// Returns the one name that matches, if the pattern has no wildcard.
fn plain_text(name: &Name) -> Option<String> {
    let mut text = String::new();
    for step in name {
        let Step::One(Class {
            ranges,
            is_negated: false,
        }) = step
        else {
            return None;
        };
        match &ranges[..] {
            [only] if only.start() == only.end() => text.push(*only.start()),
            _ => return None,
        }
    }
    Some(text)
}

impl Class {
    fn only(character: char) -> Self {
        Self {
            ranges: vec![character..=character],
            is_negated: false,
        }
    }

    /// Reads from after the `[` through the `]`.
    fn parse(characters: &mut Peekable<Chars<'_>>) -> Option<Self> {
        let is_negated = characters
            .next_if(|first| matches!(first, '^' | '!'))
            .is_some();
        let mut ranges = Vec::new();
        while characters.next_if_eq(&']').is_none() {
            let low = class_member(characters)?;
            let mut ahead = characters.clone();
            let mut high = low;
            if ahead.next() == Some('-') && ahead.next() != Some(']') {
                characters.next();
                high = class_member(characters)?;
            }
            ranges.push(low..=high);
        }
        if ranges.is_empty() {
            return None;
        }
        Some(Self { ranges, is_negated })
    }

    fn holds(&self, character: &char) -> bool {
        self.ranges.iter().any(|range| range.contains(character)) != self.is_negated
    }
}

fn class_member(characters: &mut Peekable<Chars<'_>>) -> Option<char> {
    match characters.next()? {
        '\\' => characters.next(),
        character => Some(character),
    }
}
