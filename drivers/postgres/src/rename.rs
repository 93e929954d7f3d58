//! Renames in place.
//!
//! Each runs in the transaction of the rest of its update. After a kill, the host takes the new
//! name as proof of the whole update. Each does nothing if the two names are the same.

use caisson_sdk::{Diff, Error, ErrorKind, Result};

use crate::name::Name;
use crate::refusal::{OBJECT_IN_USE, advise};
use crate::wire::Connection;

pub(crate) fn database(db: &mut Connection, old: &Name, new: &Name) -> Result<()> {
    let Err(error) = execute(db, "DATABASE", old, new) else {
        return Ok(());
    };
    let advice = if error.kind == ErrorKind::Forbidden {
        "To rename a database, the login must have CREATEDB, and own it or belong to its owner"
    } else if db.refusal_code() != Some(OBJECT_IN_USE) {
        return Err(error);
    } else if db.is_pooled() {
        "Stop its clients, close the pooler's idle connections with RECONNECT, and apply again"
    } else {
        "Stop its clients, and apply again"
    };
    Err(advise(error, advice))
}

/// Returns whether the server cleared the role's password. It does that to an MD5 hash, which is
/// salted with the name. Only a superuser can read a hash, so the server's notice has to tell.
pub(crate) fn role(db: &mut Connection, old: &Name, new: &Name) -> Result<bool> {
    if old == new {
        return Ok(false);
    }
    if db.value::<Name>("session_user")? == *old {
        return Err(own_object("logs in as this role", "user"));
    }
    db.execute("SET LOCAL client_min_messages = notice")?;
    match execute(db, "ROLE", old, new) {
        Ok(()) => Ok(db.had_notice_from("RenameRole")),
        Err(error) if error.kind == ErrorKind::Forbidden => Err(advise(
            error,
            "To rename a role, the login must have CREATEROLE and may need the ADMIN option on it",
        )),
        Err(error) => Err(error),
    }
}

pub(crate) fn schema(db: &mut Connection, old: &Name, new: &Name) -> Result<()> {
    match execute(db, "SCHEMA", old, new) {
        Err(error) if error.kind == ErrorKind::Forbidden => Err(advise(
            error,
            "To rename a schema, the login must own it or belong to its owner, and have CREATE on \
             the database",
        )),
        result => result,
    }
}

pub(crate) fn would_clear_password() -> Error {
    Error::invalid(
        "the role has an MD5 password, which a rename would clear. Set `password` and do not \
         ignore it, or first have the password set again with SCRAM",
    )
    .at("name")
}

/// Refuses a plan that renames the role or the database that the driver itself uses. `usage` says
/// how it uses it, and `key` is the driver's setting that names it.
pub(crate) fn refuse_for_own(diff: &Diff, usage: &str, key: &str) -> Result<()> {
    if diff.touches("name") && !diff.replaces() {
        return Err(own_object(usage, key));
    }
    Ok(())
}

fn own_object(usage: &str, key: &str) -> Error {
    Error::invalid(format!(
        "the driver {usage}, and so cannot rename it. Give the driver another `{key}` first"
    ))
    .at("name")
}

fn execute(db: &mut Connection, kind: &str, old: &Name, new: &Name) -> Result<()> {
    if old == new {
        return Ok(());
    }
    db.execute(&format!("ALTER {kind} {old} RENAME TO {new}"))
}
