//! `postgres.grant`

mod scope;

use std::collections::BTreeSet;

use caisson_sdk::{Diff, Draft, Empty, Error, ErrorKind, Field, Object, Prior, Progress, Resource, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::scope::{Holdings, Kind, Scope};
use crate::name::{Name, identify};
use crate::server::Server;
use crate::wire::Connection;

const ALL: &str = "ALL";
/// Two changes to one access list at once fail with "tuple concurrently updated". The key is "Caisgrnt".
const TAKE_TURNS: &str = "SELECT pg_advisory_xact_lock(x'4361697367726e74'::bigint)";

type Privileges = BTreeSet<String>;

/// The privileges of one role on one object, or on all tables or sequences of a schema.
///
/// The `id` is `ROLE/DATABASE/ON`, followed by whichever of `/SCHEMA`, `/NAME` and `/CREATOR` are set.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Grant {
    #[serde(flatten)]
    scope: Scope,
    /// Such as `[SELECT, INSERT]`, or `[ALL]`. Any others that the role has there are revoked,
    /// except under `allTables` and `allSequences`.
    #[schemars(with = "Vec<String>")]
    privileges: Privileges,
}

impl Resource for Grant {
    type Driver = Server;
    type Outputs = Empty;

    const NAME: &str = "grant";
    const UPSERT: bool = true;

    fn create(self, server: &mut Server, _: &str) -> Result<Progress<Self>> {
        server.write(&place(server, &self.scope), |db| {
            db.execute(TAKE_TURNS)?;
            // Granting again is harmless in bulk, where the role's other privileges are left alone.
            if !self.scope.on.is_bulk() && !self.scope.holdings(db)?.held.is_empty() {
                let role = &self.scope.role;
                return Err(Error::already_exists(format!(
                    "role {role} already has privileges there, as an owner does"
                )));
            }
            self.bring_about(db, &Privileges::new())
        })
    }

    fn read(server: &mut Server, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        let (scope, privileges) = (Scope::from_id(&prior.id)?, prior.applied.privileges);
        let holdings = server.read(&place(server, &scope), |db| scope.holdings(db).map(Some))?;
        let still_there = |holdings: &Holdings| holdings.exists && (scope.on.is_bulk() || !holdings.held.is_empty());
        Ok(holdings.filter(still_there).map(|holdings| report(scope, &holdings, &privileges)))
    }

    fn find(server: &mut Server, config: &Draft, _: Option<&str>) -> Result<Option<Object<Self>>> {
        let scope =
            Scope::from_draft(config)?.ok_or_else(|| Error::invalid("what the grant is on is not known yet"))?;
        search(server, scope, config)
    }

    fn import(server: &mut Server, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        search(server, Scope::from_id(id)?, config)
    }

    fn update(self, server: &mut Server, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        server.write(&place(server, &self.scope), |db| {
            db.execute(TAKE_TURNS)?;
            self.bring_about(db, &prior.applied.privileges)
        })
    }

    fn delete(server: &mut Server, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        let nothing = Self { scope: Scope::from_id(&prior.id)?, privileges: Privileges::new() };
        server.write_if_present(&place(server, &nothing.scope), |db| {
            db.execute(TAKE_TURNS)?;
            if nothing.scope.holdings(db)?.exists {
                nothing.bring_about(db, &prior.applied.privileges)?;
            }
            Ok(())
        })?;
        Ok(Progress::done())
    }

    fn diff(_: &mut Server, config: &Draft, _: Option<&Prior<Self>>, diff: &mut Diff) -> Result<()> {
        identify(diff, Scope::from_draft(config)?.as_ref().map(Scope::id));
        match (config.known("on")?, config.known::<Privileges>("privileges")?) {
            (_, Some(none)) if none.is_empty() => Err(Error::invalid("list at least one privilege").at("privileges")),
            (Some(on), Some(privileges)) => check(on, &privileges),
            _ => Ok(()),
        }
    }
}

impl Grant {
    /// PostgreSQL merely warns of a grant or revoke that it skips, so the result is read back.
    fn bring_about(&self, db: &mut Connection, earlier: &Privileges) -> Result<Progress<Self>> {
        let Self { scope, privileges } = self;
        check(scope.on, privileges)?;
        let before = scope.holdings(db)?;
        let wanted = expand(privileges, &before);
        let ours = if scope.on.is_bulk() { &expand(earlier, &before) & &before.possible } else { before.held };
        let unwanted = &ours - &wanted;
        for (verb, list, preposition) in [("REVOKE", &unwanted, "FROM"), ("GRANT", &wanted, "TO")] {
            if !list.is_empty() {
                db.execute(&scope.statement(verb, &Vec::from_iter(list.iter().cloned()).join(", "), preposition))?;
            }
        }
        let after = scope.holdings(db)?;
        if !after.held.is_disjoint(&unwanted) || (after.objects > 0 && !after.held.is_superset(&wanted)) {
            let message =
                "the server skipped the change: the login does not own the object, or another role made the grant";
            return Err(Error::new(ErrorKind::Forbidden, message));
        }
        Ok(report(scope.clone(), &after, privileges).into())
    }
}

/// Privileges are written into SQL as they are, so only these words pass.
fn check(on: Kind, privileges: &Privileges) -> Result<()> {
    let allowed: &[&str] = match on {
        Kind::Database => &["CONNECT", "CREATE", "TEMPORARY"],
        Kind::Schema => &["USAGE", "CREATE"],
        _ if on.is_sequence() => &["USAGE", "SELECT", "UPDATE"],
        _ => &["SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER", "MAINTAIN"],
    };
    if privileges.iter().eq([ALL]) || privileges.iter().all(|privilege| allowed.contains(&privilege.as_str())) {
        return Ok(());
    }
    Err(Error::invalid(format!("`on: {}` takes {}, or ALL alone", on.word(), allowed.join(", "))).at("privileges"))
}

/// A database's own access list is shared, and the login may have no right to connect to it.
fn place(server: &Server, scope: &Scope) -> Name {
    if scope.on == Kind::Database { server.home() } else { scope.database.clone() }
}

fn expand(privileges: &Privileges, holdings: &Holdings) -> Privileges {
    if privileges.contains(ALL) { holdings.possible.clone() } else { privileges.clone() }
}

fn search(server: &mut Server, scope: Scope, config: &Draft) -> Result<Option<Object<Grant>>> {
    let holdings = server.read(&place(server, &scope), |db| scope.holdings(db).map(Some))?;
    let Some(holdings) = holdings else { return Ok(None) };
    let wanted = match config.field("privileges")? {
        Field::Known(wanted) => wanted,
        Field::Unknown | Field::Unset => holdings.held.clone(),
    };
    let is_there = match scope.on.is_bulk() {
        true => !holdings.held.is_disjoint(&expand(&wanted, &holdings)),
        false => !holdings.held.is_empty(),
    };
    Ok(is_there.then(|| report(scope, &holdings, &wanted)))
}

/// Spells the privileges as `wanted` does where they come to the same.
fn report(scope: Scope, holdings: &Holdings, wanted: &Privileges) -> Object<Grant> {
    let expanded = expand(wanted, holdings);
    let held = if scope.on.is_bulk() { &holdings.held & &expanded } else { holdings.held.clone() };
    let privileges = if held == expanded || holdings.objects == 0 { wanted.clone() } else { held };
    Object::new(scope.id(), Grant { scope, privileges }, Empty {})
}
