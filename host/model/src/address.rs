//! Addresses: `site`, `site["eu"]`, `db["a"]/role`.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::path::{Cursor, SyntaxError, is_name, quote};

/// Names a resource, lookup, nested stack or driver, one instance or all of them.
///
/// The text is canonical, so equal addresses have equal text. The root stack shows as `.`.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Address(Arc<str>);

impl Address {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_str(&self) -> &str {
        if self.is_root() { "." } else { &self.0 }
    }

    /// Returns whether a stack file may declare something under this name.
    pub fn is_valid_name(name: &str) -> bool {
        is_name(name)
    }

    /// Returns the address of the thing called `name` in this stack. The name must be valid.
    #[must_use]
    pub fn child(&self, name: &str) -> Self {
        if self.is_root() {
            Self(name.into())
        } else {
            Self(format!("{}/{name}", self.0).into())
        }
    }

    /// Returns one instance of this collection.
    #[must_use]
    pub fn keyed(&self, key: &str) -> Self {
        Self(format!("{}[{}]", self.0, quote(key)).into())
    }

    /// Makes an address that was written inside this stack absolute.
    #[must_use]
    pub fn join(&self, relative: &Address) -> Self {
        if relative.is_root() {
            self.clone()
        } else {
            self.child(&relative.0)
        }
    }

    /// Returns the address without its keys and whatever follows the first of them. For the driver
    /// instance `kubernetes["eu"]`, that is the name of its block, `kubernetes`.
    pub fn block_name(&self) -> &str {
        let text = self.as_str();
        text.split_once('[').map_or(text, |(name, _)| name)
    }

    /// Returns the stack instance that holds this address.
    #[must_use]
    pub fn stack(&self) -> Self {
        let mut ends = self.boundaries().into_iter().rev();
        let end = ends.find(|end| self.0[*end..].starts_with('/'));
        Self(self.0[..end.unwrap_or(0)].into())
    }

    /// Returns every collection and stack that holds this address, outermost first, then itself.
    pub fn lineage(&self) -> impl Iterator<Item = Address> + '_ {
        let prefix = |end| {
            if end == self.0.len() {
                self.clone()
            } else {
                Self(self.0[..end].into())
            }
        };
        self.boundaries().into_iter().map(prefix)
    }

    /// Returns whether `other` is this address, an instance of it, or inside it.
    pub fn contains(&self, other: &Address) -> bool {
        self.is_root()
            || other
                .0
                .strip_prefix(&*self.0)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '[']))
    }

    /// Returns where this address lands when `from` moves to `to`. Returns `None` if it is outside
    /// `from`, or would end up with two keys.
    pub fn moved(&self, from: &Address, to: &Address) -> Option<Address> {
        if from.is_root() || to.is_root() || !from.contains(self) {
            return None;
        }
        format!("{}{}", to.0, &self.0[from.0.len()..]).parse().ok()
    }

    /// Returns the offset just past each name and each key.
    fn boundaries(&self) -> Vec<usize> {
        let mut cursor = Cursor::new(&self.0);
        let mut ends = Vec::new();
        while cursor.name().is_ok() {
            ends.push(cursor.offset());
            if cursor.eat('[') && cursor.quoted().is_ok() && cursor.eat(']') {
                ends.push(cursor.offset());
            }
            cursor.eat('/');
        }
        ends
    }

    /// Reads a comma-separated list, where a comma inside a key is part of the key.
    pub fn parse_list(text: &str) -> Result<Vec<Address>, SyntaxError> {
        let mut cursor = Cursor::new(text);
        let mut addresses = Vec::new();
        loop {
            while cursor.eat(' ') || cursor.eat(',') {}
            if cursor.is_done() {
                return Ok(addresses);
            }
            addresses.push(Self::read(&mut cursor)?);
            while cursor.eat(' ') {}
            if !cursor.is_done() {
                cursor.expect(',', "`,`")?;
            }
        }
    }

    fn read(cursor: &mut Cursor<'_>) -> Result<Self, SyntaxError> {
        let mut address = Self::root();
        loop {
            address = address.child(cursor.name()?);
            if cursor.eat('[') {
                address = address.keyed(&cursor.quoted()?);
                cursor.expect(']', "`]`")?;
            }
            if !cursor.eat('/') {
                return Ok(address);
            }
        }
    }
}

impl FromStr for Address {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let mut cursor = Cursor::new(text);
        let address = Self::read(&mut cursor)?;
        if !cursor.is_done() {
            cursor.expect('/', "`/` or the end")?;
        }
        Ok(address)
    }
}

impl TryFrom<String> for Address {
    type Error = SyntaxError;

    fn try_from(text: String) -> Result<Self, SyntaxError> {
        if text == "." {
            Ok(Self::root())
        } else {
            text.parse()
        }
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.as_str().to_owned()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
