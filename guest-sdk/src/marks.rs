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
/// Like `required`, but only a plan that makes a new object checks it, so an import may leave these
/// fields out. It counts at the top of a config and below `properties`, and not behind a `$ref`.
pub const REQUIRED_TO_CREATE: &str = "x-required-to-create";
/// The keyword of [`id_scope`].
pub const ID_SCOPE: &str = "x-id-scope";
/// The keyword of [`stable`].
pub const STABLE: &str = "x-stable";
/// The keyword of [`derived_from`]. Its value is the list of the fields' names.
pub const DERIVED_FROM: &str = "x-derived-from";
/// The keyword of [`serial_by`].
pub const SERIAL_BY: &str = "x-serial-by";
const CATALOG_ONLY: &str = "x-catalog-only";

/// Marks a config field whose change replaces the object.
pub fn force_new(schema: &mut Schema) {
    schema.insert(FORCE_NEW.into(), true.into());
}

/// Marks a config field or an output that is never shown, and is sealed in state. Inside a list or
/// map, the mark covers that whole list or map.
pub fn secret(schema: &mut Schema) {
    schema.insert(SECRET.into(), true.into());
}

/// Marks a config field that cannot be read back, and so is compared with what was last applied.
pub fn write_only(schema: &mut Schema) {
    schema.insert(WRITE_ONLY.into(), true.into());
}

/// Marks a config field for which any live value is fine if the user leaves it out.
pub fn server_default(schema: &mut Schema) {
    schema.insert(SERVER_DEFAULT.into(), true.into());
}

/// Marks a list in the config whose elements are matched by `field`, not by position.
pub fn keyed_by(field: &'static str) -> impl FnMut(&mut Schema) {
    move |schema| drop(schema.insert(LIST_KEY.into(), field.into()))
}

/// Marks a list, in the config or the outputs, whose order means nothing. Repeats still count. The
/// SDK sorts it in every object that it reports. A list inside it needs a mark of its own.
pub fn unordered(schema: &mut Schema) {
    schema.insert(UNORDERED.into(), true.into());
}

/// Marks a top-level config field, such as the path of a collection, within which ids are unique.
/// Objects with one id are different objects if they differ in a field with this mark.
pub fn id_scope(schema: &mut Schema) {
    schema.insert(ID_SCOPE.into(), true.into());
}

/// Marks a config field that names something which objects share and each rewrite, such as a parent
/// that holds them in a list. Objects that agree in all fields with this mark, and in their
/// [`serial_group`](crate::TypeDescription::serial_group), are changed one at a time. An object
/// that has neither a group nor a value in such a field waits for no other.
pub fn serial_by(schema: &mut Schema) {
    schema.insert(SERIAL_BY.into(), true.into());
}

/// Marks a top-level field of a driver's own config that only its [`Catalog`](crate::Catalog)
/// needs, such as a large document. One instance serves the catalog, a call at a time, and no other
/// is given the field. So make it an `Option`, with `#[schemars(required)]` if users must set it.
pub fn catalog_only(schema: &mut Schema) {
    schema.insert(CATALOG_ONLY.into(), true.into());
}

/// Marks an output that no update changes, so that whatever uses it stays out of the plan.
pub fn stable(schema: &mut Schema) {
    schema.insert(STABLE.into(), true.into());
}

/// Marks an output that reveals something of these top-level config fields, as a hash does. It is
/// secret whenever one of them is. An empty list stands for the whole config.
pub fn derived_from(fields: &'static [&'static str]) -> impl FnMut(&mut Schema) {
    move |schema| drop(schema.insert(DERIVED_FROM.into(), fields.into()))
}
