//! Finding and setting the marks of a whole value.

use super::{Data, List, Map, Text, Value};
use crate::budget;
use crate::failure::Outcome;

/// What is computed from several values is as secret as the highest of them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Secrecy {
    #[default]
    Public,
    /// It was drawn at random. It may still be shown as part of an object's name.
    Drawn,
    /// It was handed in as a secret.
    Given,
}

impl Value {
    /// Returns the secrecy of a leaf. That of a list or a map says nothing of what is inside.
    pub(crate) fn own_secrecy(&self) -> Secrecy {
        match &self.data {
            Data::Text(text) => text.secrecy(),
            Data::Object(object) => self.mark.max(object.secrecy()),
            Data::List(list) => list.as_bytes().map_or(self.mark, Text::secrecy),
            _ => self.mark,
        }
    }

    /// Returns the highest secrecy of any leaf or key.
    pub(crate) fn secrecy(&self) -> Outcome<Secrecy> {
        let mut highest = self.own_secrecy();
        match &self.data {
            Data::List(list) if list.as_bytes().is_none() => {
                let _level = budget::descend(list.len())?;
                for item in list.iter() {
                    highest = highest.max(item.secrecy()?);
                }
            }
            Data::Map(map) => {
                let _level = budget::descend(map.len())?;
                for (key, item) in map.entries().iter() {
                    highest = highest.max(key.secrecy()).max(item.secrecy()?);
                }
            }
            _ => {}
        }
        Ok(highest)
    }

    /// Returns a leaf that is at least this secret. For a list or a map, see [`Self::marked`].
    pub(crate) fn marked_leaf(self, secrecy: Secrecy) -> Self {
        match &self.data {
            _ if secrecy == Secrecy::Public => self,
            Data::Text(text) => text.marked(secrecy).into(),
            _ => Self {
                mark: self.mark.max(secrecy),
                ..self
            },
        }
    }

    /// Returns a copy in which each leaf is at least this secret. Keys keep the marks they have.
    pub(crate) fn marked(self, secrecy: Secrecy) -> Outcome<Self> {
        match &self.data {
            _ if secrecy == Secrecy::Public => Ok(self),
            Data::List(list) if !list.is_empty() => {
                let _level = budget::descend(list.len())?;
                let mut items = Vec::with_capacity(list.len());
                for item in list.iter() {
                    items.push(item.clone().marked(secrecy)?);
                }
                Ok(List::typed(list.list_type(), items).into())
            }
            Data::Map(map) if !map.is_empty() => {
                let _level = budget::descend(map.len())?;
                let copy = Map::new().with_type(map.map_type());
                for (key, item) in map.snapshot() {
                    copy.insert(key, item.marked(secrecy)?);
                }
                Ok(copy.into())
            }
            Data::Text(text) => {
                budget::spend_bytes(text.len())?;
                Ok(self.marked_leaf(secrecy))
            }
            _ => Ok(self.marked_leaf(secrecy)),
        }
    }
}
