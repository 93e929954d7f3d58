//! Who is granted something, and on what.

use caisson_sdk::marks::force_new;
use caisson_sdk::{Draft, Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::name::{Name, follows, join_id, known, split_id};
use crate::server::Place;

/// These fields make up an id, in this order. Every scope has the first three.
pub(super) const FIELDS: [&str; 7] = [
    "role",
    "database",
    "on",
    "schema",
    "name",
    "arguments",
    "creator",
];

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(super) struct Scope {
    /// Who gets the privileges; `public` for everyone.
    #[schemars(transform = force_new, transform = follows("role"))]
    pub(super) role: Name,
    /// The database itself, or the one that holds the object.
    #[schemars(transform = force_new, transform = follows("database"))]
    pub(super) database: Name,
    /// Those that start with `all` cover the objects now in the schema, and a new one shows as
    /// drift. Those that start with `future` cover what `creator` makes there later. Procedures and
    /// aggregates count as functions.
    #[schemars(transform = force_new)]
    pub(super) on: GrantedOn,
    /// Needed unless `on` is `database`. Without it, `futureFunctions` covers the whole database.
    #[schemars(transform = force_new, transform = follows("schema"))]
    pub(super) schema: Option<Name>,
    /// The object, where `on` is `table`, `sequence` or `function`. A view counts as a table.
    #[schemars(transform = force_new)]
    name: Option<Name>,
    /// The types of a function's input arguments as the server spells them, such as
    /// `integer, text[]`, or `""` if it has none.
    #[schemars(transform = force_new)]
    arguments: Option<String>,
    /// The role whose future objects are covered.
    #[schemars(transform = force_new, transform = follows("role"))]
    creator: Option<Name>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) enum GrantedOn {
    Database,
    Schema,
    Table,
    Sequence,
    Function,
    AllTables,
    AllSequences,
    AllFunctions,
    FutureTables,
    FutureSequences,
    FutureFunctions,
}

#[derive(Clone, Copy)]
pub(super) enum ObjectKind {
    Database,
    Schema,
    Table,
    Sequence,
    Function,
}

impl ObjectKind {
    fn keyword(self) -> &'static str {
        match self {
            Self::Database => "DATABASE",
            Self::Schema => "SCHEMA",
            Self::Table => "TABLE",
            Self::Sequence => "SEQUENCE",
            // `FUNCTION` would leave procedures out.
            Self::Function => "ROUTINE",
        }
    }
}

impl GrantedOn {
    /// Other grants may add to the privileges on single objects, so by default only the listed ones
    /// are managed.
    pub(super) fn is_bulk(self) -> bool {
        matches!(
            self,
            Self::AllTables | Self::AllSequences | Self::AllFunctions
        )
    }

    fn is_future(self) -> bool {
        matches!(
            self,
            Self::FutureTables | Self::FutureSequences | Self::FutureFunctions
        )
    }

    pub(super) fn object_kind(self) -> ObjectKind {
        match self {
            Self::Database => ObjectKind::Database,
            Self::Schema => ObjectKind::Schema,
            Self::Table | Self::AllTables | Self::FutureTables => ObjectKind::Table,
            Self::Sequence | Self::AllSequences | Self::FutureSequences => ObjectKind::Sequence,
            Self::Function | Self::AllFunctions | Self::FutureFunctions => ObjectKind::Function,
        }
    }

    /// Returns each set of further fields that a scope may have, the fullest first.
    fn field_sets(self) -> &'static [&'static [&'static str]] {
        match self {
            Self::Database => &[&[]],
            Self::Schema | Self::AllTables | Self::AllSequences | Self::AllFunctions => {
                &[&["schema"]]
            }
            Self::Table | Self::Sequence => &[&["schema", "name"]],
            Self::Function => &[&["schema", "name", "arguments"]],
            Self::FutureTables | Self::FutureSequences => &[&["schema", "creator"]],
            Self::FutureFunctions => &[&["schema", "creator"], &["creator"]],
        }
    }

    fn check_fields(self, config: &Draft) -> Result<()> {
        let (sets, word) = (self.field_sets(), self.word());
        for field in &FIELDS[3..] {
            let is_set = !config.json()[field].is_null();
            if is_set && !sets[0].contains(field) {
                return Err(Error::invalid(format!("`on: {word}` takes no `{field}`")).at(*field));
            }
            if !is_set && sets.iter().all(|set| set.contains(field)) {
                return Err(Error::invalid(format!("`on: {word}` needs `{field}`")).at("on"));
            }
        }
        Ok(())
    }

    pub(super) fn word(self) -> String {
        serde_json::to_value(self)
            .ok()
            .and_then(|word| word.as_str().map(str::to_owned))
            .unwrap_or_default()
    }
}

impl Scope {
    /// Returns `None` while any part of the scope is unknown.
    pub(super) fn from_draft(config: &Draft) -> Result<Option<Self>> {
        if !FIELDS.into_iter().all(|field| config.is_known(field)) {
            return Ok(None);
        }
        let scope = Self {
            role: config.require("role")?,
            database: config.require("database")?,
            on: config.require("on")?,
            schema: known(config, "schema")?,
            name: known(config, "name")?,
            arguments: known(config, "arguments")?,
            creator: known(config, "creator")?,
        };
        scope.on.check_fields(config)?;
        Ok(Some(scope))
    }

    pub(super) fn from_id(id: &str) -> Result<Self> {
        let malformed = || {
            Error::invalid(
                "the id must be ROLE/DATABASE/ON, then whichever of /SCHEMA, /NAME, /(ARGUMENTS) \
                 and /CREATOR `on` has",
            )
        };
        let parts = split_id(id);
        let word = parts.get(2).ok_or_else(malformed)?.as_str();
        let on: GrantedOn = serde_json::from_value(word.into()).map_err(|_| malformed())?;
        let mut sets = on.field_sets().iter();
        let further = sets
            .find(|set| 3 + set.len() == parts.len())
            .ok_or_else(malformed)?;

        let mut config = Map::new();
        for (&field, part) in FIELDS[..3].iter().chain(*further).zip(&parts) {
            let mut text = part.as_str();
            if field == "arguments" {
                let inner = text.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
                text = inner.ok_or_else(malformed)?;
            }
            config.insert(field.to_owned(), text.into());
        }
        serde_json::from_value(Value::Object(config))
            .map_err(|error| Error::invalid(error.to_string()))
    }

    pub(super) fn id(&self) -> String {
        let on = self.on.word();
        let arguments = self.arguments.as_ref().map(|types| format!("({types})"));
        let mut parts = vec![self.role.as_str(), self.database.as_str(), &on];
        parts.extend(self.schema.as_ref().map(Name::as_str));
        parts.extend(self.name.as_ref().map(Name::as_str));
        parts.extend(arguments.as_deref());
        parts.extend(self.creator.as_ref().map(Name::as_str));
        join_id(parts)
    }

    /// A database's own access list is shared, and the login may have no right to connect to it.
    pub(super) fn place(&self) -> Place<'_> {
        if self.on == GrantedOn::Database {
            Place::Home
        } else {
            Place::Database(&self.database)
        }
    }

    /// `sql_names` is needed only for a single function, which it names as the server does.
    pub(super) fn grant_statement(&self, privileges: &str, sql_names: &[String]) -> String {
        let objects = if self.on.is_bulk() {
            let [schema, ..] = self.parts(Name::to_string);
            let kind = self.on.object_kind().keyword();
            format!("ALL {kind}S IN SCHEMA {schema}")
        } else {
            self.objects_clause(sql_names)
        };
        self.statement(&format!("GRANT {privileges} ON {objects} TO {}", self.role))
    }

    /// For a bulk grant, the statement covers only the objects in `sql_names`.
    pub(super) fn revoke_statement<'a>(
        &self,
        privileges: &str,
        sql_names: impl IntoIterator<Item = &'a String>,
    ) -> String {
        self.statement(&format!(
            "REVOKE {privileges} ON {} FROM {}",
            self.objects_clause(sql_names),
            self.role
        ))
    }

    /// Returns what the scope names apart from the role, for messages.
    pub(super) fn shown_object(&self) -> String {
        let [schema, name, creator] = self.parts(Name::shown);
        match self.on {
            GrantedOn::Database => format!("database {}", self.database.shown()),
            GrantedOn::Table => format!("table {schema}.{name}"),
            GrantedOn::Sequence => format!("sequence {schema}.{name}"),
            GrantedOn::Function => format!("function {schema}.{name}({})", self.arguments()),
            _ if self.schema.is_none() => format!("role {creator}"),
            _ if self.on.is_future() => format!("schema {schema} or role {creator}"),
            _ => format!("schema {schema}"),
        }
    }

    fn objects_clause<'a>(&self, sql_names: impl IntoIterator<Item = &'a String>) -> String {
        let [schema, name, _] = self.parts(Name::to_string);
        let kind = self.on.object_kind().keyword();
        match self.on {
            GrantedOn::Database => format!("{kind} {}", self.database),
            GrantedOn::Schema => format!("{kind} {schema}"),
            GrantedOn::Table | GrantedOn::Sequence => format!("{kind} {schema}.{name}"),
            _ if self.on.is_future() => format!("{kind}S"),
            _ => {
                let names: Vec<_> = sql_names.into_iter().map(String::as_str).collect();
                format!("{kind} {}", names.join(", "))
            }
        }
    }

    fn statement(&self, grant_or_revoke: &str) -> String {
        let Some(creator) = &self.creator else {
            return grant_or_revoke.to_owned();
        };
        let mut defaults = format!("ALTER DEFAULT PRIVILEGES FOR ROLE {creator}");
        if let Some(schema) = &self.schema {
            defaults += &format!(" IN SCHEMA {schema}");
        }
        format!("{defaults} {grant_or_revoke}")
    }

    /// Returns the schema, the name and the creator, each empty where it is not set.
    pub(super) fn parts(&self, spell: fn(&Name) -> String) -> [String; 3] {
        [&self.schema, &self.name, &self.creator]
            .map(|part| part.as_ref().map(spell).unwrap_or_default())
    }

    pub(super) fn arguments(&self) -> &str {
        self.arguments.as_deref().unwrap_or_default()
    }
}
