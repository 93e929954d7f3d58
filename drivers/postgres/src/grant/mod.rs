//! `postgres.grant`

mod change;
mod holdings;
mod scope;

use std::time::Duration;

use caisson_sdk::{
    Change, Diff, Draft, Error, Field, Object, Path, Prior, Progress, Resource, Result,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::holdings::{Holdings, Privileges, signatures};
use self::scope::{FIELDS, GrantedOn, ObjectKind, Scope};
use crate::name::{id_joins, identify, known};
use crate::refusal::advise;
use crate::server::Server;
use crate::wire::Connection;

const ALL: &str = "ALL";
/// This lock makes changes to access lists take turns, since two at once fail with "tuple
/// concurrently updated". Its key spells "Caisgrnt".
const TAKE_TURNS: &str = "SELECT pg_advisory_xact_lock(x'4361697367726e74'::bigint)";

/// The privileges of one role on one object, or on all tables, sequences or functions of a schema.
///
/// The `id` is `ROLE/DATABASE/ON`, followed by whichever of `/SCHEMA`, `/NAME`, `/(ARGUMENTS)` and
/// `/CREATOR` are set. A rename of its role, database, schema or creator replaces nothing.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Grant {
    #[serde(flatten)]
    scope: Scope,
    /// Such as `[SELECT, INSERT]`, `[ALL]`, or `[]` for none at all. Any others that the role has
    /// there are revoked, except under `allTables`, `allSequences` and `allFunctions`.
    #[schemars(with = "Vec<String>")]
    privileges: Privileges,
    /// Under `allTables`, `allSequences` and `allFunctions`, `true` also revokes any other
    /// privileges that the role has on them.
    exclusive: Option<bool>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(transform = id_joins(&FIELDS))]
pub(crate) struct Outputs {}

impl Resource for Grant {
    type Driver = Server;
    type Outputs = Outputs;

    const NAME: &str = "grant";
    const UPSERT: bool = true;
    const REPEATABLE_CREATE: bool = true;
    const READ_LAG: Duration = Duration::ZERO;

    fn create(self, server: &mut Server, _: &str) -> Result<Progress<Self>> {
        server.write(self.scope.place(), |db| {
            db.execute(TAKE_TURNS)?;
            let holdings = Holdings::read(db, &self.scope)?;
            // Granting again is harmless in bulk, where a new table may have got some of the
            // privileges already.
            if !self.scope.on.is_bulk() && self.stands_in_the_way(&holdings) {
                let role = self.scope.role.shown();
                return Err(Error::already_exists(format!(
                    "role {role} already has privileges there, as an owner does"
                )));
            }
            self.bring_about(db, &holdings, &Privileges::new())
        })
    }

    fn read(server: &mut Server, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        let grant = prior.applied;
        let Some(holdings) = look_up(server, &grant.scope)? else {
            return Ok(None);
        };
        let is_revoked =
            !grant.scope.on.is_bulk() && !grant.privileges.is_empty() && !grant.is_held(&holdings);
        Ok(if is_revoked {
            None
        } else {
            Some(grant.report(&holdings))
        })
    }

    fn find(
        server: &mut Server,
        config: &Draft,
        token: Option<&str>,
    ) -> Result<Option<Object<Self>>> {
        let scope = Scope::from_draft(config)?
            .ok_or_else(|| Error::invalid("what the grant is on is not known yet"))?;
        let Some(holdings) = look_up(server, &scope)? else {
            return Ok(None);
        };
        let grant = Self::from_draft(scope, config, &holdings)?;
        // A search that has a token is made for a create. One without is a lookup.
        let is_there = if token.is_some() {
            grant.stands_in_the_way(&holdings)
        } else {
            grant.is_held(&holdings)
        };
        Ok(is_there.then(|| grant.report(&holdings)))
    }

    fn import(server: &mut Server, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        let scope = Scope::from_id(id)?;
        let Some(holdings) = look_up(server, &scope)? else {
            return Ok(None);
        };
        let grant = Self::from_draft(scope, config, &holdings)?;
        let asks_for_none = known(config, "privileges")? == Some(Privileges::new());
        Ok((asks_for_none || grant.is_held(&holdings)).then(|| grant.report(&holdings)))
    }

    fn update(self, server: &mut Server, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        server.write(self.scope.place(), |db| {
            db.execute(TAKE_TURNS)?;
            let holdings = Holdings::read(db, &self.scope)?;
            self.bring_about(db, &holdings, &prior.applied.privileges)
        })
    }

    fn delete(server: &mut Server, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        let grant = Self {
            scope: Scope::from_id(&prior.id)?,
            ..prior.applied
        };
        // It gave nothing that could be taken away, and a delete never grants.
        if grant.privileges.is_empty() {
            return Ok(Progress::done());
        }
        server.write_if_present(grant.scope.place(), |db| {
            db.execute(TAKE_TURNS)?;
            let holdings = Holdings::read(db, &grant.scope)?;
            change::revoke(
                db,
                &grant.scope,
                &grant.managed(&holdings, &grant.privileges),
            )
        })?;
        Ok(Progress::done())
    }

    fn diff(
        _: &mut Server,
        config: &Draft,
        prior: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        let scope = Scope::from_draft(config)?;
        identify(diff, scope.as_ref().map(Scope::id));
        let (Some(on), Some(privileges)) = (
            config.known("on")?,
            config.known::<Privileges>("privileges")?,
        ) else {
            return Ok(());
        };
        let exclusive = known(config, "exclusive")?;
        check(on, &privileges, exclusive)?;
        if let Some(scope) = &scope {
            check_default_of_public(scope, &privileges)?;
        }
        if let Some(prior) = prior
            && on.is_bulk()
            && !prior.ignored.contains(&Path::from("privileges"))
        {
            show_scattered_privileges(
                prior,
                &privileges,
                is_exclusive(on, &privileges, exclusive),
                diff,
            );
        }
        Ok(())
    }
}

impl Grant {
    /// Where the config gives no privileges, as in a lookup, those that are held stand in.
    fn from_draft(scope: Scope, config: &Draft, holdings: &Holdings) -> Result<Self> {
        let privileges = match config.field("privileges")? {
            Field::Known(privileges) => privileges,
            Field::Unknown | Field::Unset => holdings.held_everywhere.clone(),
        };
        Ok(Self {
            scope,
            privileges,
            exclusive: known(config, "exclusive")?,
        })
    }

    fn is_held(&self, holdings: &Holdings) -> bool {
        if self.scope.on.is_bulk() {
            return !holdings
                .held_everywhere
                .is_disjoint(&expand(&self.privileges, holdings));
        }
        !holdings.held_everywhere.is_empty()
    }

    /// Returns whether a create would take over a grant that someone else made. The privileges that
    /// `public` has from the start are nobody's grant, and taking away what is there is the whole
    /// purpose of an empty list.
    fn stands_in_the_way(&self, holdings: &Holdings) -> bool {
        !self.privileges.is_empty()
            && self.is_held(holdings)
            && holdings.held_everywhere != holdings.built_in
    }

    /// Returns the held privileges that this resource may revoke, given that it granted `granted`.
    fn managed(&self, holdings: &Holdings, granted: &Privileges) -> Privileges {
        if is_exclusive(self.scope.on, &self.privileges, self.exclusive) {
            return holdings.held_anywhere.clone();
        }
        &holdings.held_anywhere & &expand(granted, holdings)
    }

    fn bring_about(
        &self,
        db: &mut Connection,
        before: &Holdings,
        granted: &Privileges,
    ) -> Result<Progress<Self>> {
        check(self.scope.on, &self.privileges, self.exclusive)?;
        if !before.role_exists {
            return Err(
                Error::invalid(format!("role {} does not exist", self.scope.role.shown()))
                    .at("role"),
            );
        }
        if !before.object_exists {
            return Err(missing_object(db, &self.scope));
        }
        let wanted = expand(&self.privileges, before);
        change::revoke(db, &self.scope, &(&self.managed(before, granted) - &wanted))?;
        let after = change::grant(db, &self.scope, &wanted)?;
        Ok(self.report(&after).into())
    }

    /// Spells the privileges as the config does where they come to the same. In bulk, `data` lists
    /// those that the role has on any of the objects.
    fn report(&self, holdings: &Holdings) -> Object<Self> {
        let wanted = expand(&self.privileges, holdings);
        let surplus = &self.managed(holdings, &self.privileges) - &wanted;
        let held = &(&holdings.held_everywhere & &wanted) | &surplus;
        let privileges = if held == wanted || holdings.objects == 0 {
            self.privileges.clone()
        } else {
            held
        };
        let live = Self {
            scope: self.scope.clone(),
            privileges,
            exclusive: self.exclusive,
        };
        let mut object = Object::new(self.scope.id(), live, Outputs {});
        if self.scope.on.is_bulk() {
            object.data = holdings
                .held_anywhere
                .iter()
                .map(String::as_str)
                .collect::<Vec<_>>()
                .join(" ");
        }
        object
    }
}

/// Returns `None` if the role or the object does not exist.
fn look_up(server: &mut Server, scope: &Scope) -> Result<Option<Holdings>> {
    let holdings = server.read(scope.place(), |db| Holdings::read(db, scope).map(Some))?;
    Ok(holdings.filter(Holdings::exists))
}

/// Returns whether the role may have no privileges there but the listed ones.
fn is_exclusive(on: GrantedOn, privileges: &Privileges, exclusive: Option<bool>) -> bool {
    !on.is_bulk() || privileges.is_empty() || exclusive == Some(true)
}

/// A bulk grant is read with the old config in mind, so its live list lacks what only some of the
/// objects have. If the new config revokes any of that, the plan must say so.
fn show_scattered_privileges(
    prior: &Prior<Grant>,
    wanted: &Privileges,
    is_exclusive: bool,
    diff: &mut Diff,
) {
    let (granted, live) = (&prior.applied.privileges, &prior.live.privileges);
    if wanted.contains(ALL) || live.contains(ALL) {
        return;
    }
    let mut old = live.clone();
    for privilege in prior.data.split_whitespace() {
        let is_managed = is_exclusive || granted.contains(ALL) || granted.contains(privilege);
        if is_managed && !wanted.contains(privilege) {
            old.insert(privilege.to_owned());
        }
    }
    if old != *live {
        diff.ignore("privileges");
        diff.changes
            .push(Change::new("privileges", &json!(old), &json!(wanted)));
    }
}

/// Privileges are written into SQL as they are, so only these words pass.
fn check(on: GrantedOn, privileges: &Privileges, exclusive: Option<bool>) -> Result<()> {
    if exclusive == Some(false) && is_exclusive(on, privileges, None) {
        let message = "`exclusive: false` needs `on: allTables`, `allSequences` or \
            `allFunctions`, and at least one privilege";
        return Err(Error::invalid(message).at("exclusive"));
    }
    let allowed: &[&str] = match on.object_kind() {
        ObjectKind::Database => &["CONNECT", "CREATE", "TEMPORARY"],
        ObjectKind::Schema => &["USAGE", "CREATE"],
        ObjectKind::Sequence => &["USAGE", "SELECT", "UPDATE"],
        ObjectKind::Function => &["EXECUTE"],
        ObjectKind::Table => &[
            "SELECT",
            "INSERT",
            "UPDATE",
            "DELETE",
            "TRUNCATE",
            "REFERENCES",
            "TRIGGER",
            "MAINTAIN",
        ],
    };
    if privileges.iter().eq([ALL])
        || privileges
            .iter()
            .all(|privilege| allowed.contains(&privilege.as_str()))
    {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "`on: {}` takes {}, or ALL alone",
        on.word(),
        allowed.join(", ")
    ))
    .at("privileges"))
}

/// Default privileges for one schema only ever add to those for the whole database. So this grant
/// would read back as applied, while everyone could still run each new function.
fn check_default_of_public(scope: &Scope, privileges: &Privileges) -> Result<()> {
    if scope.on == GrantedOn::FutureFunctions
        && scope.role.as_str() == "public"
        && scope.schema.is_some()
        && privileges.is_empty()
    {
        let message = "`public` gets EXECUTE on new functions in the whole database, and one \
            schema cannot be closed alone; leave `schema` out";
        return Err(Error::invalid(message).at("schema"));
    }
    Ok(())
}

/// A function is found only by the server's own spelling of its arguments, so the error shows that.
fn missing_object(db: &mut Connection, scope: &Scope) -> Error {
    let error = Error::invalid(format!("{} does not exist", scope.shown_object()));
    if scope.on != GrantedOn::Function {
        return error;
    }
    match signatures(db, scope) {
        Ok(others) if !others.is_empty() => {
            let advice = format!("Write `arguments` as one of: \"{}\"", others.join("\", \""));
            advise(error, &advice).at("arguments")
        }
        _ => error,
    }
}

fn expand(privileges: &Privileges, holdings: &Holdings) -> Privileges {
    if privileges.contains(ALL) {
        holdings.possible.clone()
    } else {
        privileges.clone()
    }
}
