//! The patterns of `${x#p}` and `${x%p}`, which are also those for one part of a path.

use std::ops::RangeInclusive;

pub struct Glob(Vec<Piece>);

enum Piece {
    Star,
    /// This matches one character that is in one of the ranges or, with `negated`, in none.
    One {
        ranges: Vec<RangeInclusive<char>>,
        negated: bool,
    },
}

impl Glob {
    /// Returns `None` if the pattern is malformed.
    pub fn parse(pattern: &str) -> Option<Self> {
        let (mut pieces, mut chars) = (Vec::new(), pattern.chars().peekable());
        while let Some(c) = chars.next() {
            pieces.push(match c {
                '*' => Piece::Star,
                '?' => Piece::One {
                    ranges: Vec::new(),
                    negated: true,
                },
                '[' => {
                    let (negated, mut ranges) = (chars.next_if_eq(&'^').is_some(), Vec::new());
                    while ranges.is_empty() || chars.next_if_eq(&']').is_none() {
                        let low = class_member(&mut chars)?;
                        ranges.push(
                            low..=if chars.next_if_eq(&'-').is_some() {
                                class_member(&mut chars)?
                            } else {
                                low
                            },
                        );
                    }
                    Piece::One { ranges, negated }
                }
                _ => {
                    let literal = if c == '\\' { chars.next()? } else { c };
                    Piece::One {
                        ranges: vec![literal..=literal],
                        negated: false,
                    }
                }
            });
        }
        Some(Self(pieces))
    }

    /// Returns the lengths of the non-empty prefixes that match, shortest first.
    ///
    /// A prefix may end inside a character, whose bytes then count as one character each.
    pub fn prefixes(&self, text: &str) -> Vec<usize> {
        let mut states = vec![false; self.0.len() + 1];
        states[0] = true;
        self.skip_stars(&mut states);
        let mut lengths = Vec::new();
        for (start, c) in text.char_indices() {
            let mut cut = Vec::new();
            for length in 1..c.len_utf8() {
                cut = self.step(
                    if length == 1 { &states } else { &cut },
                    char::REPLACEMENT_CHARACTER,
                );
                lengths.extend(cut[self.0.len()].then_some(start + length));
            }
            states = self.step(&states, c);
            lengths.extend(states[self.0.len()].then_some(start + c.len_utf8()));
        }
        lengths
    }

    /// Advances the states by one character. A state is a number of pieces that may have matched so
    /// far.
    fn step(&self, states: &[bool], c: char) -> Vec<bool> {
        let mut next = vec![false; states.len()];
        for (at, piece) in self.0.iter().enumerate().filter(|(at, _)| states[*at]) {
            match piece {
                Piece::Star => next[at] = true,
                Piece::One { ranges, negated } => {
                    next[at + 1] |= ranges.iter().any(|range| range.contains(&c)) != *negated
                }
            }
        }
        self.skip_stars(&mut next);
        next
    }

    fn skip_stars(&self, states: &mut [bool]) {
        for (at, piece) in self.0.iter().enumerate() {
            states[at + 1] |= states[at] && matches!(piece, Piece::Star);
        }
    }
}

fn class_member(chars: &mut impl Iterator<Item = char>) -> Option<char> {
    match chars.next()? {
        '-' | ']' => None,
        '\\' => chars.next(),
        c => Some(c),
    }
}
