//! Who is granted something, and on what.

use std::collections::BTreeSet;

use caisson_sdk::marks::force_new;
use caisson_sdk::{Draft, Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::name::{Name, join_id, split_id};
use crate::wire::Connection;

/// In the order of an id's parts.
const FIELDS: [&str; 6] = ["role", "database", "on", "schema", "name", "creator"];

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
    pub(super) on: Kind,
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
pub(super) enum Kind {
    Database,
    Schema,
    Table,
    Sequence,
    AllTables,
    AllSequences,
    FutureTables,
    FutureSequences,
}

/// What the catalog says of a scope.
#[derive(Deserialize)]
pub(super) struct Holdings {
    /// The role exists, and so does what the scope names.
    pub(super) exists: bool,
    pub(super) objects: u64,
    /// Held on every one of the objects.
    pub(super) held: BTreeSet<String>,
    /// What `ALL` means on this server.
    pub(super) possible: BTreeSet<String>,
}

impl Kind {
    /// Other grants may add to the privileges on single objects, so only the listed ones are managed.
    pub(super) fn is_bulk(self) -> bool {
        matches!(self, Self::AllTables | Self::AllSequences)
    }

    pub(super) fn is_sequence(self) -> bool {
        matches!(self, Self::Sequence | Self::AllSequences | Self::FutureSequences)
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
        serde_json::to_value(self).ok().and_then(|word| word.as_str().map(str::to_owned)).unwrap_or_default()
    }
}

impl Scope {
    /// Nothing while any part is unknown.
    pub(super) fn from_draft(config: &Draft) -> Result<Option<Self>> {
        if !FIELDS.into_iter().all(|field| config.is_known(field)) {
            return Ok(None);
        }
        let (role, database, on) =
            (config.require("role")?, config.require("database")?, config.require::<Kind>("on")?);
        let part = |field: &str| match (on.fields().contains(&field), config.json()[field].is_null()) {
            (true, false) => config.require(field).map(Some),
            (false, true) => Ok(None),
            (true, true) => Err(Error::invalid(format!("`on: {}` needs `{field}`", on.word())).at("on")),
            (false, false) => Err(Error::invalid(format!("`on: {}` takes no `{field}`", on.word())).at(field)),
        };
        Ok(Some(Self { role, database, on, schema: part("schema")?, name: part("name")?, creator: part("creator")? }))
    }

    pub(super) fn from_id(id: &str) -> Result<Self> {
        let malformed =
            || Error::invalid("the id must be ROLE/DATABASE/ON, then /SCHEMA and /NAME or /CREATOR if `on` has them");
        let parts: Vec<Value> = split_id(id)?.iter().map(|part| part.as_str().into()).collect();
        let on: Kind = parts.get(2).and_then(|on| serde_json::from_value(on.clone()).ok()).ok_or_else(malformed)?;
        let fields = [&FIELDS[..3], on.fields()].concat();
        if fields.len() != parts.len() {
            return Err(malformed());
        }
        Ok(serde_json::from_value(fields.into_iter().map(str::to_owned).zip(parts).collect::<Map<_, _>>().into())?)
    }

    pub(super) fn id(&self) -> String {
        let (on, rest) = (self.on.word(), [&self.schema, &self.name, &self.creator]);
        join_id(
            [self.role.as_str(), self.database.as_str(), &on]
                .into_iter()
                .chain(rest.into_iter().flatten().map(Name::as_str)),
        )
    }

    /// `verb` and `preposition` are `GRANT` and `TO`, or `REVOKE` and `FROM`.
    pub(super) fn statement(&self, verb: &str, privileges: &str, preposition: &str) -> String {
        let [schema, name, creator] = self.parts(Name::to_string);
        let plural = if self.on.is_sequence() { "SEQUENCES" } else { "TABLES" };
        let on = |object: &str| format!("{verb} {privileges} ON {object} {preposition} {}", self.role);
        match self.on {
            Kind::Database => on(&format!("DATABASE {}", self.database)),
            Kind::Schema => on(&format!("SCHEMA {schema}")),
            Kind::Table => on(&format!("TABLE {schema}.{name}")),
            Kind::Sequence => on(&format!("SEQUENCE {schema}.{name}")),
            Kind::AllTables | Kind::AllSequences => on(&format!("ALL {plural} IN SCHEMA {schema}")),
            Kind::FutureTables | Kind::FutureSequences => {
                format!("ALTER DEFAULT PRIVILEGES FOR ROLE {creator} IN SCHEMA {schema} {}", on(plural))
            }
        }
    }

    pub(super) fn holdings(&self, db: &mut Connection) -> Result<Holdings> {
        let ([schema, ..], role) = (self.parts(Name::literal), self.role.literal());
        let (code, lists) = self.access_lists();
        let present = if self.on.is_bulk() { format!("pg_namespace WHERE nspname = {schema}") } else { "lists".into() };
        let found = db.row(&format!(
            "WITH lists (object, owner, acl) AS ({lists}),
             who (id) AS (SELECT oid FROM pg_roles WHERE rolname = {role} UNION SELECT 0::oid WHERE {role} = 'public')
             SELECT EXISTS (SELECT FROM who) AND EXISTS (SELECT FROM {present}) AS exists,
                 (SELECT count(*) FROM lists) AS objects,
                 ARRAY(SELECT privilege_type FROM lists, aclexplode(coalesce(acl, acldefault('{code}', owner))), who
                       WHERE grantee = id GROUP BY 1 HAVING count(DISTINCT object) = (SELECT count(*) FROM lists)) AS held,
                 ARRAY(SELECT privilege_type FROM aclexplode(acldefault('{code}', 1))) AS possible"
        ))?;
        found.ok_or_else(|| Error::other("the server's catalog gave no answer"))
    }

    /// The letter that `acldefault` knows the kind by, and a query for each object's id, owner and access list.
    fn access_lists(&self) -> (char, String) {
        let [schema, name, creator] = self.parts(Name::literal);
        let in_schema = format!("(SELECT oid FROM pg_namespace WHERE nspname = {schema})");
        let (code, relations, defaults) =
            if self.on.is_sequence() { ('s', "'S'", 'S') } else { ('r', "'r', 'p', 'v', 'm', 'f'", 'r') };
        let all = format!(
            "SELECT oid, relowner, relacl FROM pg_class WHERE relnamespace = {in_schema} AND relkind IN ({relations})"
        );
        match self.on {
            Kind::Database => (
                'd',
                format!("SELECT oid, datdba, datacl FROM pg_database WHERE datname = {}", self.database.literal()),
            ),
            Kind::Schema => ('n', format!("SELECT oid, nspowner, nspacl FROM pg_namespace WHERE nspname = {schema}")),
            Kind::Table | Kind::Sequence => (code, format!("{all} AND relname = {name}")),
            Kind::AllTables | Kind::AllSequences => (code, all),
            Kind::FutureTables | Kind::FutureSequences => (
                code,
                format!(
                    "SELECT oid, defaclrole, defaclacl FROM pg_default_acl WHERE defaclnamespace = {in_schema}
                     AND pg_get_userbyid(defaclrole) = {creator} AND defaclobjtype = '{defaults}'"
                ),
            ),
        }
    }

    fn parts(&self, spell: fn(&Name) -> String) -> [String; 3] {
        [&self.schema, &self.name, &self.creator].map(|part| part.as_ref().map(spell).unwrap_or_default())
    }
}
