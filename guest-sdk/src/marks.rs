//! Marks for the fields of config and output structs: `#[schemars(transform = force_new)]`.
//!
//! A field may have several: `#[schemars(transform = secret, transform = write_only)]`. A mark
//! covers everything under its field. Marks become keywords of the JSON Schema.

use schemars::Schema;

pub(crate) const FORCE_NEW: &str = "x-force-new";
pub(crate) const SECRET: &str = "x-secret";
pub(crate) const WRITE_ONLY: &str = "writeOnly";
pub(crate) const SERVER_DEFAULT: &str = "x-server-default";
pub(crate) const LIST_KEY: &str = "x-list-key";
pub(crate) const ID_SCOPE: &str = "x-id-scope";
pub(crate) const REPEATABLE_CREATE: &str = "x-repeatable-create";
pub(crate) const REHEARSES_REPLACE: &str = "x-rehearses-replace";
pub(crate) const READ_LAG_MS: &str = "x-read-lag-ms";
pub(crate) const STABLE: &str = "x-stable";
pub(crate) const DERIVED_FROM: &str = "x-derived-from";

/// Config: changing this field replaces the object.
pub fn force_new(schema: &mut Schema) {
    schema.insert(FORCE_NEW.into(), true.into());
}

/// Config or output: never shown, and sealed in state. Inside a list or map, it covers that whole
/// list or map.
pub fn secret(schema: &mut Schema) {
    schema.insert(SECRET.into(), true.into());
}

/// Config: cannot be read back, so it is compared with what was last applied.
pub fn write_only(schema: &mut Schema) {
    schema.insert(WRITE_ONLY.into(), true.into());
}

/// Config: when the user leaves it out, any live value is fine.
pub fn server_default(schema: &mut Schema) {
    schema.insert(SERVER_DEFAULT.into(), true.into());
}

/// Config: the elements of this list are matched by `field`, not by position.
pub fn keyed_by(field: &'static str) -> impl FnMut(&mut Schema) {
    move |schema| drop(schema.insert(LIST_KEY.into(), field.into()))
}

/// Config, at the top level: ids are unique only among the objects that agree on every field with
/// this mark, such as the path of their collection.
pub fn id_scope(schema: &mut Schema) {
    schema.insert(ID_SCOPE.into(), true.into());
}

/// Output: no update changes it, so whatever uses it stays out of the plan.
pub fn stable(schema: &mut Schema) {
    schema.insert(STABLE.into(), true.into());
}

/// Output: reveals something of these top-level config fields, as a hash does. It is secret
/// whenever one of them is. No fields means the whole config.
pub fn derived_from(fields: &'static [&'static str]) -> impl FnMut(&mut Schema) {
    move |schema| drop(schema.insert(DERIVED_FROM.into(), fields.into()))
}
