//! Marks for the fields of config and output structs: `#[schemars(transform = force_new)]`.
//!
//! A field may have several: `#[schemars(transform = secret, transform = write_only)]`. A mark
//! covers everything under its field. Marks become keywords of the JSON Schema.
//!
//! A [`DynamicResource`](crate::DynamicResource) writes those keywords itself. Their value is
//! `true` unless the keyword's constant says otherwise.

use schemars::Schema;

/// The keyword of [`force_new`].
pub const FORCE_NEW: &str = "x-force-new";
/// The keyword of [`secret`].
pub const SECRET: &str = "x-secret";
/// The keyword of [`write_only`].
pub const WRITE_ONLY: &str = "writeOnly";
/// The keyword of [`server_default`].
pub const SERVER_DEFAULT: &str = "x-server-default";
/// The keyword of [`keyed_by`]. Its value is the field's name.
pub const LIST_KEY: &str = "x-list-key";
/// The keyword of [`unordered`].
pub const UNORDERED: &str = "x-unordered";
/// The keyword of [`id_scope`].
pub const ID_SCOPE: &str = "x-id-scope";
/// The keyword of [`stable`].
pub const STABLE: &str = "x-stable";
/// The keyword of [`derived_from`]. Its value is the list of the fields' names.
pub const DERIVED_FROM: &str = "x-derived-from";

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

/// Config or output: the order of this list means nothing, but repeats count. The SDK sorts it in
/// every object that it reports. A list inside it needs a mark of its own.
pub fn unordered(schema: &mut Schema) {
    schema.insert(UNORDERED.into(), true.into());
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
