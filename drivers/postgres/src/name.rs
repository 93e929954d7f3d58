//! Users' text in SQL and in ids.

use std::fmt;

use caisson_sdk::marks::derived_from;
use caisson_sdk::{Diff, Draft, Error, Field, Result};
use postgres_protocol::escape::escape_identifier;
pub(crate) use postgres_protocol::escape::escape_literal as literal;
use schemars::{JsonSchema, Schema, json_schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// PostgreSQL silently cuts a longer name short.
const LONGEST_NAME_BYTES: usize = 63;

// An identifier, which displays quoted for SQL. A doc comment would become the description of each
// such field.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(crate) struct Name(String);

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.is_empty() || text.len() > LONGEST_NAME_BYTES || text.contains('\0') {
            return Err(format!(
                "a name has 1 to {LONGEST_NAME_BYTES} bytes, and no NUL character"
            ));
        }
        Ok(Self(text))
    }
}

impl Name {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn literal(&self) -> String {
        literal(&self.0)
    }

    /// Returns the name for a message. Nothing in it is escaped, so that the host can recognise a
    /// secret in it.
    pub(crate) fn shown(&self) -> String {
        format!("\"{}\"", self.0)
    }

    pub(crate) fn from_id(id: &str) -> Result<Self> {
        Self::try_from(id.to_owned()).map_err(Error::invalid)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&escape_identifier(&self.0))
    }
}

/// The outputs of a type whose id is `DATABASE/NAME`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(description = "", transform = id_joins(&["database", "name"]))]
pub(crate) struct InDatabaseOutputs {}

/// Marks the field whose change renames the object in place, and so changes its id.
pub(crate) fn renames(field: &mut Schema) {
    field.insert("x-renames".into(), true.into());
}

/// Marks a field that holds the name of an object of this type. When that object is renamed, the
/// host writes the new name into the applied config, while the id still has the old one. So reads
/// must go by the applied config.
pub(crate) fn follows(type_name: &'static str) -> impl FnMut(&mut Schema) {
    move |field| drop(field.insert("x-follows".into(), type_name.into()))
}

/// Marks a type's outputs to say that its id reveals these fields. The host would not recognise a
/// secret in the id by its text, since the id escapes it.
pub(crate) fn id_joins(fields: &'static [&'static str]) -> impl FnMut(&mut Schema) {
    move |outputs| {
        let mut id =
            json_schema!({ "type": "string", "description": "Secret if any name in it is." });
        derived_from(fields)(&mut id);
        outputs.insert("properties".into(), serde_json::json!({ "id": id }));
    }
}

pub(crate) fn join_id<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    parts
        .into_iter()
        .map(|part| part.replace('%', "%25").replace('/', "%2F"))
        .collect::<Vec<_>>()
        .join("/")
}

pub(crate) fn split_id(id: &str) -> Vec<String> {
    id.split('/')
        .map(|part| part.replace("%2F", "/").replace("%25", "%"))
        .collect()
}

/// Reads the id of something that lives in a database.
pub(crate) fn database_and_name(id: &str) -> Result<[Name; 2]> {
    match &split_id(id)[..] {
        [database, name] => Ok([Name::from_id(database)?, Name::from_id(name)?]),
        _ => Err(Error::invalid("the id must be DATABASE/NAME")),
    }
}

/// The id is also the identity: PostgreSQL allows one object of a name.
pub(crate) fn identify(diff: &mut Diff, id: Option<String>) {
    (diff.id, diff.identity) = (id.clone(), id);
}

pub(crate) fn id_in_database(config: &Draft) -> Result<Option<String>> {
    let names = config
        .known::<Name>("database")?
        .zip(config.known::<Name>("name")?);
    Ok(names.map(|(database, name)| join_id([database.as_str(), name.as_str()])))
}

/// Returns an optional field, if it is both set and known.
pub(crate) fn known<T: DeserializeOwned>(config: &Draft, field: &str) -> Result<Option<T>> {
    Ok(match config.field(field)? {
        Field::Known(value) => Some(value),
        Field::Unknown | Field::Unset => None,
    })
}

/// Returns the comment that shows which create made an object.
pub(crate) fn stamp(token: &str) -> String {
    format!("Created by Caisson ({token})")
}
