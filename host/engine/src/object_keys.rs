//! Keys for finding the records and configs that may stand for one object.

use caisson_model::ids::{Identity, ObjectId, Target};
use caisson_model::records::Record;

/// An identity within its type and target. Only one object can have it at a time.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct IdentityKey {
    type_name: String,
    target: Target,
    identity: Identity,
}

/// An id within its type and target.
///
/// Objects in different scopes may share one, so a match is only a candidate. Compare the scopes
/// too, with `CompiledType::is_same_scope`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct IdKey {
    type_name: String,
    target: Target,
    id: ObjectId,
}

impl IdentityKey {
    pub(crate) fn new(type_name: &str, target: &Target, identity: &Identity) -> Self {
        Self {
            type_name: type_name.to_owned(),
            target: target.clone(),
            identity: identity.clone(),
        }
    }

    /// Returns `None` for an object with no identity, such as a generated password.
    pub(crate) fn of(record: &Record) -> Option<Self> {
        Some(Self::new(
            &record.type_name,
            &record.target,
            record.identity.as_ref()?,
        ))
    }
}

impl IdKey {
    pub(crate) fn new(type_name: &str, target: &Target, id: &ObjectId) -> Self {
        Self {
            type_name: type_name.to_owned(),
            target: target.clone(),
            id: id.clone(),
        }
    }

    pub(crate) fn of(record: &Record) -> Self {
        Self::new(&record.type_name, &record.target, &record.id)
    }
}
