//! A growing set of texts, and a search for all of them at once.

use std::collections::BTreeSet;
use std::ops::Bound::{Included, Unbounded};
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

/// Shorter text turns up by chance too often to tell anything, and masking it would garble the
/// message.
pub(super) const SHORTEST: usize = 4;

/// Up to this many members, an automaton is cheap enough to build again after each new one.
pub(super) const FEW: usize = 256;

/// The automaton looks only for this much of each member, as a member may be a whole file.
const OPENING_BYTES: usize = 16;

#[derive(Clone, Default)]
pub(super) struct TextSet {
    members: BTreeSet<Vec<u8>>,
    /// Finds the places at which a member may start. A search builds it, and a new member drops it.
    openings: OnceLock<AhoCorasick>,
}

impl TextSet {
    /// Returns whether the text was added. One that is too short to look for is not.
    pub(super) fn insert(&mut self, text: &str) -> bool {
        if text.len() < SHORTEST || self.members.contains(text.as_bytes()) {
            return false;
        }
        self.members.insert(text.into());
        self.openings.take();
        true
    }

    pub(super) fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(|member| as_text(member))
    }

    /// Returns the rest of the first member that starts with `start`.
    pub(super) fn first_completion(&self, start: &str) -> Option<&str> {
        let from_start = (Included(start.as_bytes()), Unbounded);
        let member = self.members.range::<[u8], _>(from_start).next()?;
        as_text(member).strip_prefix(start)
    }

    /// Returns the place of every member in the text, also where they overlap. The places come in
    /// no order, and one may come more than once.
    pub(super) fn find_in<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        self.possible_starts(text).flat_map(move |start| {
            let lengths = self.lengths_at_start_of(&text[start..]);
            lengths.into_iter().map(move |length| start..start + length)
        })
    }

    /// A run may learn a secret and then search a short text 100,000 times over, and to build an
    /// automaton each time would be quadratic. So a large set builds one only for a text that is
    /// long enough to repay it, and otherwise tries every place.
    fn possible_starts<'a>(&'a self, text: &'a [u8]) -> Box<dyn Iterator<Item = usize> + 'a> {
        let count = self.members.len();
        if count == 0 {
            return Box::new(std::iter::empty());
        }
        if count > FEW && text.len() < count * OPENING_BYTES {
            return Box::new(0..text.len());
        }
        let automaton = self.openings.get_or_init(|| self.build_automaton());
        Box::new(automaton.find_overlapping_iter(text).map(|it| it.start()))
    }

    fn build_automaton(&self) -> AhoCorasick {
        let openings: BTreeSet<&[u8]> = self
            .members
            .iter()
            .map(|member| &member[..member.len().min(OPENING_BYTES)])
            .collect();
        // The other kinds search faster but take longer to build, and most are used only briefly.
        AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(openings)
            .expect("an automaton has room for 2 GiB of openings")
    }

    /// Returns the lengths of the members that the text begins with.
    fn lengths_at_start_of(&self, mut text: &[u8]) -> Vec<usize> {
        let mut lengths = Vec::new();
        // Each such member is also a prefix of the last member that does not sort after the text.
        while let Some(nearest) = self.last_member_up_to(text) {
            let shared = nearest.iter().zip(text).take_while(|(a, b)| a == b).count();
            if shared == nearest.len() {
                lengths.push(shared);
            }
            text = &text[..shared.min(nearest.len() - 1)];
        }
        lengths
    }

    fn last_member_up_to(&self, text: &[u8]) -> Option<&Vec<u8>> {
        let up_to_text = (Unbounded, Included(text));
        self.members.range::<[u8], _>(up_to_text).next_back()
    }
}

fn as_text(member: &[u8]) -> &str {
    str::from_utf8(member).expect("only text is inserted")
}
