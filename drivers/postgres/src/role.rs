//! `postgres.role`

use std::collections::BTreeSet;

use caisson_sdk::marks::{force_new, secret, server_default, write_only};
use caisson_sdk::{Diff, Draft, Empty, Object, Path, Prior, Progress, Resource, Result};
use postgres_protocol::password::scram_sha_256;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::name::{Name, identify, literal, stamp};
use crate::server::{Server, written};
use crate::wire::Connection;

/// A role: a user, or a group of users. The `id` is its name.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Role {
    /// Taken exactly as written, capitals included.
    #[schemars(transform = force_new)]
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
    /// Whether it has the privileges of the roles that it joins.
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

    fn create(self, server: &mut Server, token: &str) -> Result<Progress<Self>> {
        let (name, options) = (&self.name, self.attributes().join(" "));
        let password = self.password.as_deref().map(password_clause).unwrap_or_default();
        let comment = literal(&stamp(token));
        server.write(&server.home(), |db| {
            db.execute(&format!("CREATE ROLE {name} {options} {password}; COMMENT ON ROLE {name} IS {comment}"))?;
            self.set_memberships(db, &BTreeSet::new())?;
            written(observe(db, name)?).map(Progress::from)
        })
    }

    fn read(server: &mut Server, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        server.read(&server.home(), |db| observe(db, &Name::from_id(&prior.id)?))
    }

    fn find(server: &mut Server, config: &Draft, token: Option<&str>) -> Result<Option<Object<Self>>> {
        let name: Name = config.require("name")?;
        let comment =
            format!("SELECT shobj_description(oid, 'pg_authid') FROM pg_roles WHERE rolname = {}", name.literal());
        server.read(&server.home(), |db| {
            observe(db, &name)?.map(|found| db.check_stamp(found, &comment, token)).transpose()
        })
    }

    fn import(server: &mut Server, id: &str, _: &Draft) -> Result<Option<Object<Self>>> {
        server.read(&server.home(), |db| observe(db, &Name::from_id(id)?))
    }

    fn update(self, server: &mut Server, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        let password = match (&self.password, &prior.applied.password) {
            _ if prior.ignored.contains(&Path::from("password")) => None,
            (Some(password), _) => Some(password_clause(password)),
            (None, earlier) => earlier.as_ref().map(|_| "PASSWORD NULL".into()),
        };
        server.write(&server.home(), |db| {
            let live = written(observe(db, &self.name)?)?.config;
            // Only a superuser may even mention some attributes, so those that stay are left out.
            let held = live.attributes();
            let options: Vec<_> =
                self.attributes().into_iter().filter(|new| !held.contains(new)).chain(password).collect();
            if !options.is_empty() {
                db.execute(&format!("ALTER ROLE {} {}", self.name, options.join(" ")))?;
            }
            self.set_memberships(db, &live.member_of.unwrap_or_default())?;
            written(observe(db, &self.name)?).map(Progress::from)
        })
    }

    fn delete(server: &mut Server, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        let sql = format!("DROP ROLE IF EXISTS {}", Name::from_id(&prior.id)?);
        server.write(&server.home(), |db| db.execute(&sql)).map(|()| Progress::done())
    }

    fn diff(_: &mut Server, config: &Draft, _: Option<&Prior<Self>>, diff: &mut Diff) -> Result<()> {
        identify(diff, config.known::<Name>("name")?.map(|name| name.as_str().to_owned()));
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
        let flags = flags.into_iter().map(|(is_set, word)| format!("{}{word}", if is_set { "" } else { "NO" }));
        flags.chain([format!("CONNECTION LIMIT {}", self.connection_limit)]).collect()
    }

    fn set_memberships(&self, db: &mut Connection, held: &BTreeSet<Name>) -> Result<()> {
        let Some(wanted) = &self.member_of else { return Ok(()) };
        held.difference(wanted).try_for_each(|group| db.execute(&format!("REVOKE {group} FROM {}", self.name)))?;
        wanted.difference(held).try_for_each(|group| db.execute(&format!("GRANT {group} TO {}", self.name)))
    }
}

/// Hashed here, so that the password reaches neither the server's log nor `pg_stat_activity`.
fn password_clause(password: &str) -> String {
    format!("PASSWORD {}", literal(&scram_sha_256(password.as_bytes())))
}

fn observe(db: &mut Connection, name: &Name) -> Result<Option<Object<Role>>> {
    let role = db.row(&format!(
        r#"SELECT rolname AS name, rolcanlogin AS login, rolsuper AS superuser, rolcreatedb AS "createDatabase",
           rolcreaterole AS "createRole", rolinherit AS inherit, rolreplication AS replication,
           rolbypassrls AS "bypassRls", rolconnlimit AS "connectionLimit",
           ARRAY(SELECT pg_get_userbyid(roleid) FROM pg_auth_members WHERE member = pg_roles.oid) AS "memberOf"
           FROM pg_roles WHERE rolname = {}"#,
        name.literal()
    ))?;
    Ok(role.map(|role| Object::new(name.as_str(), role, Empty {})))
}
