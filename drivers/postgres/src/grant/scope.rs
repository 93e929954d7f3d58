//! Who is granted something, and on what.

use caisson_sdk::marks::force_new;
use caisson_sdk::{Draft, Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::name::{Name, join_id, split_id};
use crate::server::Place;

/// These fields make up an id, in this order.
pub(super) const FIELDS: [&str; 6] = ["role", "database", "on", "schema", "name", "creator"];

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(super) struct Scope {
    /// Who gets the privileges; `public` for everyone.
    #[schemars(transform = force_new)]
    pub(super) role: Name,
    /// The database itself, or the one that holds the object.
    #[schemars(transform = force_new)]
    pub(super) database: Name,
    /// `allTables` and `allSequences` cover those now in the schema, and a new one shows as drift.
    /// `futureTables` and `futureSequences` cover those that `creator` makes there later.
    #[schemars(transform = force_new)]
    pub(super) on: GrantedOn,
    /// Needed unless `on` is `database`.
    #[schemars(transform = force_new)]
    schema: Option<Name>,
    /// The table, view or sequence, where `on` is `table` or `sequence`.
    #[schemars(transform = force_new)]
    name: Option<Name>,
    /// The role whose future objects are covered.
    #[schemars(transform = force_new)]
    creator: Option<Name>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) enum GrantedOn {
    Database,
    Schema,
    Table,
    Sequence,
    AllTables,
    AllSequences,
    FutureTables,
    FutureSequences,
}

impl GrantedOn {
    /// Other grants may add to the privileges on single objects, so by default only the listed ones
    /// are managed.
    pub(super) fn is_bulk(self) -> bool {
        matches!(self, Self::AllTables | Self::AllSequences)
    }

    pub(super) fn is_sequence(self) -> bool {
        matches!(
            self,
            Self::Sequence | Self::AllSequences | Self::FutureSequences
        )
    }

    fn fields(self) -> &'static [&'static str] {
        match self {
            Self::Database => &[],
            Self::Schema | Self::AllTables | Self::AllSequences => &["schema"],
            Self::Table | Self::Sequence => &["schema", "name"],
            Self::FutureTables | Self::FutureSequences => &["schema", "creator"],
        }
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
        let (role, database, on) = (
            config.require("role")?,
            config.require("database")?,
            config.require::<GrantedOn>("on")?,
        );
        let part =
            |field: &str| match (on.fields().contains(&field), config.json()[field].is_null()) {
                (true, false) => config.require(field).map(Some),
                (false, true) => Ok(None),
                (true, true) => {
                    Err(Error::invalid(format!("`on: {}` needs `{field}`", on.word())).at("on"))
                }
                (false, false) => {
                    Err(Error::invalid(format!("`on: {}` takes no `{field}`", on.word())).at(field))
                }
            };
        Ok(Some(Self {
            role,
            database,
            on,
            schema: part("schema")?,
            name: part("name")?,
            creator: part("creator")?,
        }))
    }

    pub(super) fn from_id(id: &str) -> Result<Self> {
        let malformed = || {
            Error::invalid(
                "the id must be ROLE/DATABASE/ON, then /SCHEMA and /NAME or /CREATOR if `on` has \
                 them",
            )
        };
        let parts: Vec<Value> = split_id(id)?
            .iter()
            .map(|part| part.as_str().into())
            .collect();
        let on: GrantedOn = parts
            .get(2)
            .and_then(|on| serde_json::from_value(on.clone()).ok())
            .ok_or_else(malformed)?;
        let fields = [&FIELDS[..3], on.fields()].concat();
        if fields.len() != parts.len() {
            return Err(malformed());
        }
        Ok(serde_json::from_value(
            fields
                .into_iter()
                .map(str::to_owned)
                .zip(parts)
                .collect::<Map<_, _>>()
                .into(),
        )?)
    }

    pub(super) fn id(&self) -> String {
        let (on, rest) = (self.on.word(), [&self.schema, &self.name, &self.creator]);
        join_id(
            [self.role.as_str(), self.database.as_str(), &on]
                .into_iter()
                .chain(rest.into_iter().flatten().map(Name::as_str)),
        )
    }

    /// A database's own access list is shared, and the login may have no right to connect to it.
    pub(super) fn place(&self) -> Place<'_> {
        if self.on == GrantedOn::Database {
            Place::Home
        } else {
            Place::Database(&self.database)
        }
    }

    pub(super) fn grant_statement(&self, privileges: &str) -> String {
        self.statement(&format!(
            "GRANT {privileges} ON {} TO {}",
            self.objects_clause(),
            self.role
        ))
    }

    /// For a bulk grant, the statement covers only the tables or sequences that `relations` names.
    pub(super) fn revoke_statement<'a>(
        &self,
        privileges: &str,
        relations: impl IntoIterator<Item = &'a Name>,
    ) -> String {
        let mut objects = self.objects_clause();
        if self.on.is_bulk() {
            let [schema, ..] = self.parts(Name::to_string);
            let names: Vec<_> = relations
                .into_iter()
                .map(|name| format!("{schema}.{name}"))
                .collect();
            let kind = if self.on.is_sequence() {
                "SEQUENCE"
            } else {
                "TABLE"
            };
            objects = format!("{kind} {}", names.join(", "));
        }
        self.statement(&format!(
            "REVOKE {privileges} ON {objects} FROM {}",
            self.role
        ))
    }

    /// Returns what the scope names apart from the role, for messages.
    pub(super) fn shown_object(&self) -> String {
        let [schema, name, creator] = self.parts(Name::shown);
        match self.on {
            GrantedOn::Database => format!("database {}", self.database.shown()),
            GrantedOn::Schema | GrantedOn::AllTables | GrantedOn::AllSequences => {
                format!("schema {schema}")
            }
            GrantedOn::Table => format!("table {schema}.{name}"),
            GrantedOn::Sequence => format!("sequence {schema}.{name}"),
            GrantedOn::FutureTables | GrantedOn::FutureSequences => {
                format!("schema {schema} or role {creator}")
            }
        }
    }

    fn objects_clause(&self) -> String {
        let [schema, name, _] = self.parts(Name::to_string);
        match self.on {
            GrantedOn::Database => format!("DATABASE {}", self.database),
            GrantedOn::Schema => format!("SCHEMA {schema}"),
            GrantedOn::Table => format!("TABLE {schema}.{name}"),
            GrantedOn::Sequence => format!("SEQUENCE {schema}.{name}"),
            GrantedOn::AllTables => format!("ALL TABLES IN SCHEMA {schema}"),
            GrantedOn::AllSequences => format!("ALL SEQUENCES IN SCHEMA {schema}"),
            GrantedOn::FutureTables => "TABLES".into(),
            GrantedOn::FutureSequences => "SEQUENCES".into(),
        }
    }

    fn statement(&self, grant_or_revoke: &str) -> String {
        let [schema, _, creator] = self.parts(Name::to_string);
        match self.on {
            GrantedOn::FutureTables | GrantedOn::FutureSequences => {
                format!(
                    "ALTER DEFAULT PRIVILEGES FOR ROLE {creator} IN SCHEMA {schema} \
                     {grant_or_revoke}"
                )
            }
            _ => grant_or_revoke.to_owned(),
        }
    }

    /// Returns the schema, the name and the creator, each empty where it is not set.
    pub(super) fn parts(&self, spell: fn(&Name) -> String) -> [String; 3] {
        [&self.schema, &self.name, &self.creator]
            .map(|part| part.as_ref().map(spell).unwrap_or_default())
    }
}
