//! What a value carries besides its data: secrecy, the nodes it came from, and what it still needs.

use std::collections::BTreeSet;
use std::rc::Rc;

use caisson_model::values::Obstacle;

use super::Text;

/// What a value carries besides its data, such as that it is secret and what it was made from.
/// Joining two takes constant time, however many nodes lie behind each.
#[derive(Clone, Default)]
pub struct Marks {
    flags: u8,
    trail: Option<Rc<MarkTree>>,
}

const SECRET: u8 = 1;
/// A map's keys were made from a secret. Keys cannot be masked, so the map cannot leave the
/// component.
const SECRET_KEYS: u8 = 2;
const PENDING: u8 = 4;
/// The value is unknown and may turn out to be a failure, like a field of a map that is not known
/// yet.
const MAY_FAIL: u8 = 8;
/// A map's keys were decoded from a secret text. The map may leave the component, with its keys
/// marked secret.
const DECODED_KEYS: u8 = 16;
/// The tree of marks has a [`Note::Encrypted`] that still counts.
const ENCRYPTED: u8 = 32;
/// The tree of marks has a note of any kind.
const NOTED: u8 = 64;

/// A fact about where a value came from, which matters only if the value reaches a result.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Note {
    /// The value stands for something that is encrypted with SOPS, which these words name. If the
    /// host tried to decrypt it, the obstacle says why that failed.
    Encrypted(Text, Option<Rc<Obstacle>>),
    /// The value is made from this file, which has encrypted values in it.
    EncryptedFile(Text),
    /// The value is made from a file that starts with a byte order mark.
    ByteOrderMark,
    /// A number that was written like this, with a leading zero, was read as octal.
    ReadAsOctal(Text),
    ReadAsDecimal(Text),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Node(u32),
    File { scope: u32, path: Rc<str> },
    Variable(Rc<str>),
}

enum MarkTree {
    Read(u32),
    Need(Need),
    Note(Note),
    Both(Option<(Rc<MarkTree>, Rc<MarkTree>)>),
}

impl Drop for MarkTree {
    fn drop(&mut self) {
        if let Self::Both(both) = self {
            super::drop_flat(both.take());
        }
    }
}

impl Marks {
    pub const SECRET: Self = Self {
        flags: SECRET,
        trail: None,
    };
    pub const SECRET_KEYS: Self = Self {
        flags: SECRET | SECRET_KEYS,
        trail: None,
    };
    pub const DECODED_KEYS: Self = Self {
        flags: SECRET | DECODED_KEYS,
        trail: None,
    };
    pub const MAY_FAIL: Self = Self {
        flags: MAY_FAIL,
        trail: None,
    };

    pub fn secret_if(secret: bool) -> Self {
        if secret {
            Self::SECRET
        } else {
            Self::default()
        }
    }

    pub fn read(node: u32) -> Self {
        Self {
            flags: 0,
            trail: Some(Rc::new(MarkTree::Read(node))),
        }
    }

    pub fn need(need: Need) -> Self {
        Self {
            flags: PENDING,
            trail: Some(Rc::new(MarkTree::Need(need))),
        }
    }

    pub fn note(note: Note) -> Self {
        let flags = if matches!(note, Note::Encrypted(..)) {
            NOTED | ENCRYPTED
        } else {
            NOTED
        };
        Self {
            flags,
            trail: Some(Rc::new(MarkTree::Note(note))),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.flags == 0 && self.trail.is_none()
    }

    pub fn is_secret(&self) -> bool {
        self.flags & SECRET != 0
    }

    pub fn has_secret_keys(&self) -> bool {
        self.flags & SECRET_KEYS != 0
    }

    pub fn has_decoded_keys(&self) -> bool {
        self.flags & DECODED_KEYS != 0
    }

    pub fn is_encrypted(&self) -> bool {
        self.flags & ENCRYPTED != 0
    }

    pub fn has_notes(&self) -> bool {
        self.flags & NOTED != 0
    }

    /// Returns whether something must be defined before the value can be trusted.
    pub fn is_pending(&self) -> bool {
        self.flags & PENDING != 0
    }

    pub fn may_fail(&self) -> bool {
        self.flags & MAY_FAIL != 0
    }

    pub fn without_secrecy(&self) -> Self {
        Self {
            flags: self.flags & !(SECRET | SECRET_KEYS | DECODED_KEYS),
            trail: self.trail.clone(),
        }
    }

    pub fn without_encryption(&self) -> Self {
        Self {
            flags: self.flags & !ENCRYPTED,
            trail: self.trail.clone(),
        }
    }

    pub fn secrecy(&self) -> Self {
        Self::secret_if(self.is_secret())
    }

    pub fn join(&mut self, other: &Self) {
        self.flags |= other.flags;
        let Some(theirs) = &other.trail else { return };
        self.trail = Some(match self.trail.take() {
            Some(ours) if ours.plainly_holds(theirs) => ours,
            Some(ours) if !theirs.plainly_holds(&ours) => {
                Rc::new(MarkTree::Both(Some((ours, theirs.clone()))))
            }
            _ => theirs.clone(),
        });
    }

    pub fn and(mut self, other: &Self) -> Self {
        self.join(other);
        self
    }

    /// Returns the nodes read and the needs, each in order.
    pub fn unfold(&self) -> (Vec<u32>, Vec<Need>) {
        let (mut reads, mut needs) = (BTreeSet::new(), BTreeSet::new());
        self.for_each_end(|end| match end {
            MarkTree::Read(node) => drop(reads.insert(*node)),
            MarkTree::Need(need) => drop(needs.insert(need.clone())),
            MarkTree::Note(_) | MarkTree::Both(_) => {}
        });
        (reads.into_iter().collect(), needs.into_iter().collect())
    }

    pub fn notes(&self) -> BTreeSet<Note> {
        let mut notes = BTreeSet::new();
        if self.has_notes() {
            self.for_each_end(|end| {
                if let MarkTree::Note(note) = end {
                    notes.insert(note.clone());
                }
            });
        }
        notes
    }

    fn for_each_end(&self, mut visit: impl FnMut(&MarkTree)) {
        let mut seen = BTreeSet::new();
        let mut open: Vec<_> = self.trail.iter().collect();
        while let Some(trail) = open.pop() {
            match &**trail {
                MarkTree::Both(Some((a, b))) if seen.insert(Rc::as_ptr(trail)) => {
                    open.extend([a, b])
                }
                MarkTree::Both(_) => {}
                end => visit(end),
            }
        }
    }
}

impl MarkTree {
    fn plainly_holds(self: &Rc<Self>, other: &Rc<Self>) -> bool {
        if let Self::Both(Some((left, right))) = &**self
            && (Rc::ptr_eq(left, other) || Rc::ptr_eq(right, other))
        {
            return true;
        }
        Rc::ptr_eq(self, other)
    }
}
