//! `postgres.role`

mod memberships;

use std::collections::BTreeSet;
use std::time::Duration;

use caisson_sdk::marks::{secret, server_default, write_only};
use caisson_sdk::{
    Change, Diff, Draft, Empty, Error, Field, Object, Path, Prior, Progress, Resource, Result,
};
use postgres_protocol::password::scram_sha_256;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::memberships::Memberships;
use crate::name::{Name, identify, literal, renames, stamp};
use crate::rename;
use crate::server::{Place, Server, confirm, written};
use crate::wire::Connection;

/// A role has this `data` if it has `INHERIT` but does not get the privileges of one of its groups.
const INHERITS_TOO_LITTLE: &str = "inherits too little";
/// A role has this `data` if it has `NOINHERIT` but still gets the privileges of one of its groups.
const INHERITS_TOO_MUCH: &str = "inherits too much";

/// A role: a user, or a group of users. The `id` is its name.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Role {
    /// Taken exactly as written, capitals included. A change renames the role, which keeps its
    /// password, its privileges and all that it owns.
    #[schemars(transform = renames)]
    name: Name,
    /// Whether it may log in.
    #[serde(default)]
    login: bool,
    /// Only its SCRAM-SHA-256 hash is sent to the server.
    #[schemars(length(min = 1), transform = secret, transform = write_only)]
    password: Option<String>,
    /// Whether it passes every permission check.
    #[serde(default)]
    superuser: bool,
    /// Whether it may create databases.
    #[serde(default)]
    create_database: bool,
    /// Whether it may create roles.
    #[serde(default)]
    create_role: bool,
    /// Whether it has the privileges of the roles that it belongs to, without `SET ROLE`.
    #[serde(default = "yes")]
    inherit: bool,
    /// Whether it may stream the write-ahead log.
    #[serde(default)]
    replication: bool,
    /// Whether it passes row-level security policies.
    #[serde(default)]
    bypass_rls: bool,
    /// The most connections it may have at once; -1 for no limit.
    #[serde(default = "unlimited")]
    #[schemars(range(min = -1))]
    connection_limit: i32,
    /// Every role that it belongs to. If left out, memberships are left alone.
    #[schemars(transform = server_default, with = "Option<Vec<Name>>")]
    member_of: Option<BTreeSet<Name>>,
}

fn yes() -> bool {
    true
}

pub(crate) fn unlimited() -> i32 {
    -1
}

impl Resource for Role {
    type Driver = Server;
    type Outputs = Empty;

    const NAME: &str = "role";
    const UPSERT: bool = true;
    const REPEATABLE_CREATE: bool = true;
    const READ_LAG: Duration = Duration::ZERO;

    fn create(self, server: &mut Server, token: &str) -> Result<Progress<Self>> {
        let (name, options) = (&self.name, self.attributes().join(" "));
        let password = self
            .password
            .as_deref()
            .map(password_clause)
            .unwrap_or_default();
        let comment = literal(&stamp(token));
        server.write(Place::Home, |db| {
            db.execute(&format!(
                "CREATE ROLE {name} {options} {password}; COMMENT ON ROLE {name} IS {comment}"
            ))?;
            self.set_groups(db)?;
            self.read_back(db)
        })
    }

    fn read(server: &mut Server, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        server.read(Place::Home, |db| observe(db, &Name::from_id(&prior.id)?))
    }

    fn find(
        server: &mut Server,
        config: &Draft,
        token: Option<&str>,
    ) -> Result<Option<Object<Self>>> {
        let name: Name = config.require("name")?;
        let comment = format!(
            "SELECT shobj_description(oid, 'pg_authid') FROM pg_roles WHERE rolname = {}",
            name.literal()
        );
        server.read(Place::Home, |db| {
            observe(db, &name)?
                .map(|found| db.check_stamp(found, &comment, token))
                .transpose()
        })
    }

    fn import(server: &mut Server, id: &str, _: &Draft) -> Result<Option<Object<Self>>> {
        server.read(Place::Home, |db| observe(db, &Name::from_id(id)?))
    }

    fn update(self, server: &mut Server, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        let password = match (&self.password, &prior.applied.password) {
            _ if prior.ignored.contains(&Path::from("password")) => None,
            (Some(password), _) => Some(password_clause(password)),
            (None, earlier) => earlier.as_ref().map(|_| "PASSWORD NULL".into()),
        };
        let old_name = Name::from_id(&prior.id)?;
        server.write(Place::Home, |db| {
            let lost_password = rename::role(db, &old_name, &self.name)?;
            if lost_password && password.is_none() {
                return Err(rename::would_clear_password());
            }
            let live = written(observe(db, &self.name)?)?.config;
            // Only a superuser may even mention some attributes, so those that stay are left out.
            let held = live.attributes();
            let options: Vec<_> = self
                .attributes()
                .into_iter()
                .filter(|new| !held.contains(new))
                .chain(password)
                .collect();
            if !options.is_empty() {
                db.execute(&format!("ALTER ROLE {} {}", self.name, options.join(" ")))?;
            }
            self.set_groups(db)?;
            if !prior.ignored.contains(&Path::from("inherit")) {
                let lists_groups =
                    self.member_of.is_some() && !prior.ignored.contains(&Path::from("memberOf"));
                self.set_inheritance(db, &live, lists_groups)?;
            }
            self.read_back(db)
        })
    }

    fn delete(server: &mut Server, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        let sql = format!("DROP ROLE IF EXISTS {}", Name::from_id(&prior.id)?);
        server
            .write(Place::Home, |db| db.execute(&sql))
            .map(|()| Progress::done())
    }

    fn diff(
        server: &mut Server,
        config: &Draft,
        prior: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        identify(
            diff,
            config
                .known::<Name>("name")?
                .map(|name| name.as_str().to_owned()),
        );
        let Some(prior) = prior else { return Ok(()) };
        if prior.live.name == server.config().user {
            rename::refuse_for_own(diff, "logs in as this role", "user")?;
        }
        if diff.touches("inherit") || prior.ignored.contains(&Path::from("inherit")) {
            return Ok(());
        }
        let lists_groups = config.field::<Value>("memberOf")? != Field::Unset
            && !prior.ignored.contains(&Path::from("memberOf"));
        // Someone may have limited a membership on purpose, which is theirs to do where the config
        // lists none.
        if prior.data == INHERITS_TOO_MUCH || (prior.data == INHERITS_TOO_LITTLE && lists_groups) {
            let inherit = prior.live.inherit;
            diff.changes.push(Change::new(
                "inherit",
                &Value::Bool(!inherit),
                &Value::Bool(inherit),
            ));
        }
        Ok(())
    }
}

impl Role {
    fn attributes(&self) -> Vec<String> {
        let flags = [
            (self.login, "LOGIN"),
            (self.superuser, "SUPERUSER"),
            (self.create_database, "CREATEDB"),
            (self.create_role, "CREATEROLE"),
            (self.inherit, "INHERIT"),
            (self.replication, "REPLICATION"),
            (self.bypass_rls, "BYPASSRLS"),
        ];
        let flags = flags
            .into_iter()
            .map(|(is_set, word)| format!("{}{word}", if is_set { "" } else { "NO" }));
        flags
            .chain([format!("CONNECTION LIMIT {}", self.connection_limit)])
            .collect()
    }

    fn set_groups(&self, db: &mut Connection) -> Result<()> {
        let Some(wanted) = &self.member_of else {
            return Ok(());
        };
        Memberships::read(db, &self.name)?.set_groups(db, wanted)
    }

    /// Makes the role's existing memberships follow `inherit`.
    fn set_inheritance(
        &self,
        db: &mut Connection,
        before: &Self,
        lists_groups: bool,
    ) -> Result<()> {
        let memberships = Memberships::read(db, &self.name)?;
        if !self.inherit {
            memberships.stop_inheriting(db)?;
            let inherits = Memberships::read(db, &self.name)?.has_inheriting_grant();
            return confirm("inherit", Some(&false), Some(&inherits));
        }
        let groups = if lists_groups {
            memberships.groups()
        } else if !before.inherit {
            memberships.joined_groups()
        } else {
            return Ok(());
        };
        memberships.start_inheriting(db, &groups)?;
        let inherits = Memberships::read(db, &self.name)?
            .uninherited_groups()
            .is_disjoint(&groups);
        confirm("inherit", Some(&true), Some(&inherits))
    }

    /// Reads the role after a change, because the server skips some changes with no more than a
    /// warning.
    fn read_back(&self, db: &mut Connection) -> Result<Progress<Self>> {
        let object = written(observe(db, &self.name)?)?;
        confirm(
            "memberOf",
            self.member_of.as_ref(),
            object.config.member_of.as_ref(),
        )?;
        let held = object.config.attributes();
        if let Some(skipped) = self
            .attributes()
            .iter()
            .find(|attribute| !held.contains(attribute))
        {
            return Err(Error::other(format!(
                "the server accepted {skipped} but did not set it"
            )));
        }
        Ok(object.into())
    }
}

/// The password is hashed here, so that it reaches neither the server's log nor `pg_stat_activity`.
fn password_clause(password: &str) -> String {
    format!("PASSWORD {}", literal(&scram_sha_256(password.as_bytes())))
}

fn observe(db: &mut Connection, name: &Name) -> Result<Option<Object<Role>>> {
    let found: Option<Role> = db.row(&format!(
        r#"SELECT rolname AS name, rolcanlogin AS login, rolsuper AS superuser,
          rolcreatedb AS "createDatabase",
           rolcreaterole AS "createRole", rolinherit AS inherit, rolreplication AS replication,
           rolbypassrls AS "bypassRls", rolconnlimit AS "connectionLimit"
           FROM pg_roles WHERE rolname = {}"#,
        name.literal()
    ))?;
    let Some(role) = found else { return Ok(None) };
    let memberships = Memberships::read(db, name)?;
    let data = if role.inherit && !memberships.uninherited_groups().is_empty() {
        INHERITS_TOO_LITTLE
    } else if !role.inherit && memberships.has_inheriting_grant() {
        INHERITS_TOO_MUCH
    } else {
        ""
    };
    let role = Role {
        member_of: Some(memberships.groups()),
        ..role
    };
    Ok(Some(
        Object::new(name.as_str(), role, Empty {}).with_data(data),
    ))
}
