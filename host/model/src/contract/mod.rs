//! The driver contract as plain data. `wit/driver-0.2/driver.wit` says what each part means.

mod call;
mod catalog_fields;
mod change_sets;
mod description;
mod error;
mod name_fields;
mod object;

pub use call::{Call, Comparison, ObjectPage, Reply};
pub use catalog_fields::CatalogFields;
pub use change_sets::{
    Cause, ChangeSetEntry, ChangeSetPage, ChangeSetStatus, EntryAction, EntryScope, RetentionStep,
};
pub use description::{
    Abilities, CatalogEntry, Derivation, Description, IdScope, LoadedDriver, ResourceType,
    TypePage, TypeSummary, WantedGrant,
};
pub use error::{DriverError, ErrorKind, Outcome};
pub use name_fields::NameFields;
pub use object::{Difference, FieldChange, Found, ListedObject, Object, Prior, Progress, Selector};
