//! The variables that are in reach, and their slots.

use std::collections::BTreeMap;

use crate::template::program::Body;

/// The scope of one body: a `define`, a `block`, or what is outside of those.
pub(super) struct Scope<'a> {
    pub(super) body: Body,
    /// This is the slot that holds `.`.
    pub(super) dot: u32,
    /// The position of each name is its slot. The slot of a `.` has an empty name.
    slots: Vec<&'a [u8]>,
    /// This holds the slots of each name that are in reach, with the innermost last. A name stays
    /// here when it has none left, and Go's parser then still accepts it in a few places.
    reachable: BTreeMap<&'a [u8], Vec<u32>>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(start: u32) -> Self {
        let mut scope = Self {
            body: Body {
                start,
                slots: 0,
                is_empty: true,
            },
            dot: 0,
            slots: Vec::new(),
            reachable: BTreeMap::new(),
        };
        // The argument is both `.` and `$`, but `$` can be assigned to.
        scope.declare(b"");
        scope.declare(b"$");
        scope
    }

    pub(super) fn declare(&mut self, name: &'a [u8]) -> u32 {
        let slot = self.size();
        self.slots.push(name);
        self.reachable.entry(name).or_default().push(slot);
        self.body.slots = self.body.slots.max(slot + 1);
        slot
    }

    pub(super) fn find(&self, name: &[u8]) -> Option<u32> {
        self.reachable.get(name)?.last().copied()
    }

    /// Makes a name one that may be written, although to use it is a mistake.
    pub(super) fn mention(&mut self, name: &'a [u8]) {
        self.reachable.entry(name).or_default();
    }

    pub(super) fn is_mentioned(&self, name: &[u8]) -> bool {
        self.reachable.contains_key(name)
    }

    pub(super) fn size(&self) -> u32 {
        self.slots.len() as u32
    }

    /// Ends the reach of the variables that were declared since the scope had this size.
    pub(super) fn shrink(&mut self, size: u32) {
        for name in self.slots.drain(size as usize..) {
            self.reachable.entry(name).or_default().pop();
        }
    }
}
