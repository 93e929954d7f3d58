//! Grants and revokes. PostgreSQL merely warns of one that it skips, so each is read back.

use std::collections::BTreeSet;

use caisson_sdk::{Error, ErrorKind, Result};

use super::holdings::{Grantor, Holdings, Privileges, sql_names};
use super::scope::{GrantedOn, Scope};
use crate::name::Name;
use crate::refusal::advise;
use crate::wire::Connection;

/// Gives the holdings as they are afterwards.
pub(super) fn grant(db: &mut Connection, scope: &Scope, wanted: &Privileges) -> Result<Holdings> {
    if !wanted.is_empty() {
        // The user's spelling of a function's arguments is never written into SQL.
        let mut objects = Vec::new();
        if scope.on == GrantedOn::Function {
            objects = sql_names(db, scope)?;
        }
        db.execute(&scope.grant_statement(&listed(wanted), &objects))?;
    }
    let holdings = Holdings::read(db, scope)?;
    let missing = wanted - &holdings.held_everywhere;
    if holdings.objects > 0 && !missing.is_empty() {
        return Err(skipped("grant", &missing));
    }
    Ok(holdings)
}

/// Takes the privileges away, whoever granted them.
pub(super) fn revoke(db: &mut Connection, scope: &Scope, unwanted: &Privileges) -> Result<()> {
    if unwanted.is_empty() {
        return Ok(());
    }
    let words = listed(unwanted);
    let grantors = Grantor::all(db, scope, unwanted)?;
    let objects: BTreeSet<&String> = grantors
        .iter()
        .flat_map(|grantor| &grantor.objects)
        .collect();
    if objects.is_empty() {
        return Ok(());
    }
    db.execute(&scope.revoke_statement(&words, objects))?;

    // That removed one grantor's grants, as a rule the owner's. Not even a superuser can name
    // another in `REVOKE`.
    for Grantor { name, objects } in Grantor::all(db, scope, unwanted)? {
        let statement = scope.revoke_statement(&words, &objects);
        let sql = format!("SET LOCAL ROLE {name}; {statement}; SET LOCAL role TO DEFAULT");
        db.execute(&sql).map_err(|error| explain(error, &name))?;
    }
    if !Grantor::all(db, scope, unwanted)?.is_empty() {
        return Err(skipped("revoke", unwanted));
    }
    Ok(())
}

fn explain(error: Error, grantor: &Name) -> Error {
    let error = error.context(format!("cannot revoke what {} granted", grantor.shown()));
    if error.kind == ErrorKind::Forbidden {
        return advise(
            error,
            "Make the login a member of the grantor, or have the grantor revoke it",
        );
    }
    error
}

fn skipped(verb: &str, privileges: &Privileges) -> Error {
    let message = format!(
        "the server did not {verb} {}. The login must own the object, belong to its owner, or \
         hold the grant option",
        listed(privileges)
    );
    Error::new(ErrorKind::Forbidden, message).at("privileges")
}

fn listed(privileges: &Privileges) -> String {
    privileges
        .iter()
        .map(String::as_str)
        .collect::<Vec<_>>()
        .join(", ")
}
