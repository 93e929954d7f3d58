//! What the catalog says of a role's privileges in a scope.

use std::collections::BTreeSet;

use caisson_sdk::{Error, Result};
use serde::Deserialize;

use super::scope::{GrantedOn, ObjectKind, Scope};
use crate::name::{Name, literal};
use crate::wire::Connection;

pub(super) type Privileges = BTreeSet<String>;

#[derive(Deserialize)]
pub(super) struct Holdings {
    pub(super) role_exists: bool,
    /// The database, schema, table, sequence or function exists, and so does any `creator`.
    pub(super) object_exists: bool,
    /// The scope covers this many access lists. Only a bulk grant can cover more than one.
    pub(super) objects: u64,
    pub(super) held_everywhere: Privileges,
    /// In a bulk grant, this leaves out the role's own objects, from which nothing is ever revoked.
    pub(super) held_anywhere: Privileges,
    /// The server gives these to `public` by itself, as on every new database or function. For any
    /// other role this is empty.
    pub(super) built_in: Privileges,
    /// `ALL` means these privileges on this server.
    pub(super) possible: Privileges,
}

/// The objects on which one grantor has given the role some privileges.
#[derive(Deserialize)]
pub(super) struct Grantor {
    pub(super) name: Name,
    /// These are quoted by the server, ready for a statement.
    pub(super) objects: Vec<String>,
}

impl Holdings {
    pub(super) fn read(db: &mut Connection, scope: &Scope) -> Result<Self> {
        let (tables, code) = (common_tables(scope), acl_code(scope.on));
        let [schema, ..] = scope.parts(Name::literal);
        let object = if scope.on.is_bulk() {
            format!("pg_namespace WHERE nspname = {schema}")
        } else {
            "lists".into()
        };
        let first_list = match scope.on {
            GrantedOn::Database => "acldefault('d', owner)",
            GrantedOn::Schema => {
                "(SELECT initprivs FROM pg_init_privs WHERE classoid = 'pg_namespace'::regclass \
                 AND objoid = object)"
            }
            GrantedOn::Function => "acldefault('f', owner)",
            GrantedOn::FutureFunctions if scope.schema.is_none() => "acldefault('f', owner)",
            _ => "NULL::aclitem[]",
        };
        let found = db.row(&format!(
            "{tables}
             SELECT EXISTS (SELECT FROM who) AS role_exists,
                 EXISTS (SELECT FROM {object}) AS object_exists,
                 (SELECT count(*) FROM lists) AS objects,
                 ARRAY(SELECT privilege_type FROM entries GROUP BY 1
                       HAVING count(DISTINCT object) = (SELECT count(*) FROM lists))
                       AS held_everywhere,
                 ARRAY(SELECT DISTINCT privilege_type FROM revocable) AS held_anywhere,
                 ARRAY(SELECT privilege_type FROM lists, aclexplode({first_list}), who
                       WHERE grantee = 0 AND id = 0) AS built_in,
                 ARRAY(SELECT privilege_type FROM aclexplode(acldefault('{code}', 1))) AS possible"
        ))?;
        found.ok_or_else(|| Error::other("the server's catalog gave no answer"))
    }

    pub(super) fn exists(&self) -> bool {
        self.role_exists && self.object_exists
    }
}

impl Grantor {
    /// Returns everyone who has given the role any of these privileges.
    pub(super) fn all(
        db: &mut Connection,
        scope: &Scope,
        privileges: &Privileges,
    ) -> Result<Vec<Self>> {
        let words: Vec<_> = privileges
            .iter()
            .map(|privilege| literal(privilege))
            .collect();
        db.rows(&format!(
            "{} SELECT pg_get_userbyid(grantor) AS name, array_agg(DISTINCT label) AS objects
             FROM revocable WHERE privilege_type IN ({}) GROUP BY grantor",
            common_tables(scope),
            words.join(", ")
        ))
    }
}

/// Returns the names of the scope's objects, quoted by the server for a statement.
pub(super) fn sql_names(db: &mut Connection, scope: &Scope) -> Result<Vec<String>> {
    db.value(&format!(
        "ARRAY({} SELECT label FROM lists)",
        common_tables(scope)
    ))
}

/// Returns the arguments of each function that has the scope's schema and name.
pub(super) fn signatures(db: &mut Connection, scope: &Scope) -> Result<Vec<String>> {
    let [schema, name, _] = scope.parts(Name::literal);
    db.value(&format!(
        "ARRAY(SELECT oidvectortypes(proargtypes) FROM pg_proc WHERE proname = {name}
           AND pronamespace = (SELECT oid FROM pg_namespace WHERE nspname = {schema}) ORDER BY 1)"
    ))
}

/// Returns the `WITH` clause of the queries above.
fn common_tables(scope: &Scope) -> String {
    let (lists, role) = (access_lists(scope), scope.role.literal());
    let is_revocable = if scope.on.is_bulk() {
        "owner <> grantee"
    } else {
        "true"
    };
    format!(
        "WITH lists (object, label, owner, acl) AS ({lists}),
         who (id) AS (SELECT oid FROM pg_roles WHERE rolname = {role}
           UNION SELECT 0::oid WHERE {role} = 'public'),
         entries AS (SELECT * FROM lists, aclexplode(acl), who WHERE grantee = id),
         revocable AS (SELECT * FROM entries WHERE {is_revocable})"
    )
}

/// Returns a query for each object's id, name, owner and access list.
///
/// An object's list is null until its first grant or revoke, and stands for the defaults of its
/// kind. A list of default privileges for one schema has no row while it is empty, and one for the
/// whole database has none while it equals those defaults.
fn access_lists(scope: &Scope) -> String {
    let [schema, name, creator] = scope.parts(Name::literal);
    let code = acl_code(scope.on);
    let (relation_kinds, default_kind) = match scope.on.object_kind() {
        ObjectKind::Sequence => ("'S'", 'S'),
        _ => ("'r', 'p', 'v', 'm', 'f'", code),
    };
    let relations = format!(
        "SELECT oid, oid::regclass::text, relowner, coalesce(relacl, acldefault('{code}', relowner))
         FROM pg_class
         WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = {schema})
           AND relkind IN ({relation_kinds})"
    );
    let functions = format!(
        "SELECT oid, oid::regprocedure::text, proowner, coalesce(proacl, acldefault('f', proowner))
         FROM pg_proc WHERE pronamespace = (SELECT oid FROM pg_namespace WHERE nspname = {schema})"
    );
    match scope.on {
        GrantedOn::Database => format!(
            "SELECT oid, datname, datdba, coalesce(datacl, acldefault('{code}', datdba))
             FROM pg_database WHERE datname = {}",
            scope.database.literal()
        ),
        GrantedOn::Schema => format!(
            "SELECT oid, nspname, nspowner, coalesce(nspacl, acldefault('{code}', nspowner))
             FROM pg_namespace WHERE nspname = {schema}"
        ),
        GrantedOn::Table | GrantedOn::Sequence => format!("{relations} AND relname = {name}"),
        GrantedOn::AllTables | GrantedOn::AllSequences => relations,
        GrantedOn::Function => format!(
            "{functions} AND proname = {name} AND oidvectortypes(proargtypes) = {}",
            literal(scope.arguments())
        ),
        GrantedOn::AllFunctions => functions,
        GrantedOn::FutureFunctions if scope.schema.is_none() => format!(
            "SELECT pg_roles.oid, rolname, pg_roles.oid,
               coalesce(defaclacl, acldefault('f', pg_roles.oid))
             FROM pg_roles LEFT JOIN pg_default_acl
               ON defaclnamespace = 0 AND defaclrole = pg_roles.oid AND defaclobjtype = 'f'
             WHERE rolname = {creator}"
        ),
        GrantedOn::FutureTables | GrantedOn::FutureSequences | GrantedOn::FutureFunctions => {
            format!(
                "SELECT pg_namespace.oid, nspname, pg_roles.oid, defaclacl FROM pg_namespace
              CROSS JOIN pg_roles
             LEFT JOIN pg_default_acl ON defaclnamespace = pg_namespace.oid
               AND defaclrole = pg_roles.oid
                 AND defaclobjtype = '{default_kind}'
             WHERE nspname = {schema} AND rolname = {creator}"
            )
        }
    }
}

/// Returns the letter by which `acldefault` knows a kind of object.
fn acl_code(on: GrantedOn) -> char {
    match on.object_kind() {
        ObjectKind::Database => 'd',
        ObjectKind::Schema => 'n',
        ObjectKind::Table => 'r',
        ObjectKind::Sequence => 's',
        ObjectKind::Function => 'f',
    }
}
