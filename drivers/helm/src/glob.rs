//! The patterns of `.helmignore` and of `.Files.Glob`, which differ a little.

use std::iter::Peekable;
use std::ops::RangeInclusive;
use std::str::Chars;

use crate::budget;
use crate::failure::Outcome;

pub(crate) struct Glob(Vec<Piece>);

enum Piece {
    Character(char),
    /// This is `?`, which is any one character but `/`.
    Any,
    Class {
        ranges: Vec<RangeInclusive<char>>,
        is_negated: bool,
    },
    /// This is `*`, or `**` if it crosses folders.
    Star {
        crosses_folders: bool,
    },
    Choice(Vec<Glob>),
}

struct Parser<'a> {
    characters: Peekable<Chars<'a>>,
    /// `.Files.Glob` has `**`, `{a,b}` and `[!a]`, where `.helmignore` has only `[^a]`.
    is_extended: bool,
}

const MOST_NESTED_BRACES: usize = 32;

impl Glob {
    /// Returns `None` if the pattern is malformed.
    pub(crate) fn of_ignore_file(pattern: &str) -> Option<Self> {
        Self::parse(pattern, false)
    }

    /// Returns `None` if the pattern is malformed.
    pub(crate) fn of_files(pattern: &str) -> Outcome<Option<Self>> {
        budget::spend_items(pattern.len())?;
        Ok(Self::parse(pattern, true))
    }

    fn parse(pattern: &str, is_extended: bool) -> Option<Self> {
        let mut parser = Parser {
            characters: pattern.chars().peekable(),
            is_extended,
        };
        parser.sequence(0)
    }

    pub(crate) fn matches(&self, path: &str) -> Outcome<bool> {
        // Most patterns start or end with plain characters, which rule most paths out at once.
        let differs = |(piece, found): (&Piece, char)| match piece {
            Piece::Character(wanted) => Some(*wanted != found),
            _ => None,
        };
        let mut start = self.0.iter().zip(path.chars()).map_while(differs);
        let mut end = self
            .0
            .iter()
            .rev()
            .zip(path.chars().rev())
            .map_while(differs);
        if start.any(|differs| differs) || end.any(|differs| differs) {
            return Ok(false);
        }
        let path: Vec<char> = path.chars().collect();
        let mut reached = vec![false; path.len() + 1];
        reached[0] = true;
        Ok(self.advance(&path, reached)?[path.len()])
    }

    /// Takes the positions at which the pattern may start, and returns those at which it may end.
    fn advance(&self, path: &[char], mut reached: Vec<bool>) -> Outcome<Vec<bool>> {
        for piece in &self.0 {
            budget::spend(1 + path.len() / 8)?;
            match piece {
                Piece::Star { crosses_folders } => {
                    for (at, character) in path.iter().enumerate() {
                        reached[at + 1] |= reached[at] && (*crosses_folders || *character != '/');
                    }
                }
                Piece::Choice(choices) => {
                    let starts = std::mem::replace(&mut reached, vec![false; path.len() + 1]);
                    for choice in choices {
                        budget::spend(4 + path.len() / 8)?;
                        let ends = choice.advance(path, starts.clone())?;
                        for (is_reached, is_end) in reached.iter_mut().zip(ends) {
                            *is_reached |= is_end;
                        }
                    }
                }
                _ => {
                    for (at, character) in path.iter().enumerate().rev() {
                        reached[at + 1] = reached[at] && piece.takes(*character);
                    }
                    reached[0] = false;
                }
            }
        }
        Ok(reached)
    }
}

impl Piece {
    fn takes(&self, character: char) -> bool {
        match self {
            Self::Character(wanted) => character == *wanted,
            Self::Class { ranges, is_negated } => {
                ranges.iter().any(|range| range.contains(&character)) != *is_negated
            }
            _ => character != '/',
        }
    }
}

impl Parser<'_> {
    fn skip(&mut self, wanted: char) -> bool {
        self.characters.next_if_eq(&wanted).is_some()
    }

    fn sequence(&mut self, braces: usize) -> Option<Glob> {
        let mut pieces = Vec::new();
        let is_inside = |next: &char| braces == 0 || !matches!(next, ',' | '}');
        while let Some(character) = self.characters.next_if(is_inside) {
            pieces.push(match character {
                '?' => Piece::Any,
                '*' => Piece::Star {
                    crosses_folders: self.is_extended && self.skip('*'),
                },
                '[' => self.class()?,
                '{' if self.is_extended => self.choice(braces + 1)?,
                '\\' => Piece::Character(self.characters.next()?),
                _ => Piece::Character(character),
            });
        }
        Some(Glob(pieces))
    }

    fn choice(&mut self, braces: usize) -> Option<Piece> {
        if braces > MOST_NESTED_BRACES {
            return None;
        }
        let mut choices = vec![self.sequence(braces)?];
        while self.characters.next() == Some(',') {
            choices.push(self.sequence(braces)?);
        }
        Some(Piece::Choice(choices))
    }

    fn class(&mut self) -> Option<Piece> {
        let is_negated = self.skip(if self.is_extended { '!' } else { '^' });
        let mut ranges = Vec::new();
        while ranges.is_empty() || !self.skip(']') {
            let low = self.member()?;
            let high = if self.skip('-') { self.member()? } else { low };
            ranges.push(low..=high);
        }
        Some(Piece::Class { ranges, is_negated })
    }

    fn member(&mut self) -> Option<char> {
        match self.characters.next()? {
            '\\' => self.characters.next(),
            ']' => None,
            '-' if !self.is_extended => None,
            character => Some(character),
        }
    }
}
