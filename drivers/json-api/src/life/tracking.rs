//! What a driver needs to follow an object that somebody has renamed or moved.

use caisson_sdk::Result;
use serde_json::Value;

use super::collection::{Collection, Record, Snapshot};
use super::memory::Memory;
use super::spelling::is_respelling;
use super::values::{Settings, value_of};
use crate::wire::field;

impl Snapshot {
    /// Returns whether the object was made, but no read has found it.
    pub fn is_unread(&self) -> bool {
        Memory::parse(&self.data).is_some_and(|memory| memory.is_unread)
    }
}

impl Collection<'_> {
    /// Returns the whole object that is at a record's place now.
    pub fn object_at(&self, record: &Record) -> Result<Option<Value>> {
        let fetched = self.fetch(&self.address_of(record)?)?;
        Ok(fetched.map(|fetched| fetched.object))
    }

    /// Returns the object's present id, if a server has answered for a name that it no longer has.
    /// That name may be given to another object at any time.
    pub fn id_after_redirect(&self, record: &Record, snapshot: &Snapshot) -> Option<String> {
        let asked = self.address_of(record).ok()?.settings;
        let shown = self.readable(&snapshot.response);
        let mut renamed = Settings::new();
        for name in self.id_names() {
            if self.is_another_name(&name, &shown, &asked) {
                renamed.insert(name.clone(), shown[&name].clone());
            }
        }
        if renamed.is_empty() || !self.redirects_reads() {
            return None;
        }
        self.id_after(record, renamed)
    }

    /// Returns whether both have the same value for this setting, by what the recipe says of it.
    pub fn have_same(&self, name: &str, one: &Settings, other: &Settings) -> bool {
        let (one, other) = (value_of(one, name), value_of(other, name));
        one == other || self.is_same_text(name, field::text(one), field::text(other))
    }

    /// Returns whether some server might take the two values of this setting for the same.
    pub fn may_have_same(&self, name: &str, one: &Settings, other: &Settings) -> bool {
        self.have_same(name, one, other)
            || is_respelling(value_of(one, name), value_of(other, name))
    }
}
