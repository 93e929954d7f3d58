//! `postgres.schema`

use std::time::Duration;

use caisson_sdk::marks::{force_new, server_default};
use caisson_sdk::{Diff, Draft, Object, Prior, Progress, Resource, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::name::{
    InDatabaseOutputs, Name, database_and_name, follows, id_in_database, identify, join_id, known,
    literal, renames, stamp,
};
use crate::refusal::advise_on_owner;
use crate::server::{Place, Server, confirm, written};
use crate::wire::Connection;
use crate::{removed, rename};

/// The fields that go back to their default when they are removed.
const RESETTABLE: &[&str] = &["owner"];

/// A schema. The `id` is `DATABASE/NAME`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Schema {
    /// The database that holds it. A rename of that database replaces nothing.
    #[schemars(transform = force_new, transform = follows("database"))]
    database: Name,
    /// Taken exactly as written, capitals included. A change renames the schema, with all it holds.
    #[schemars(transform = renames)]
    name: Name,
    /// The role that owns it; by default, the driver's.
    #[schemars(transform = server_default)]
    owner: Option<Name>,
    /// Whether deleting it also drops all that it holds. Otherwise it must be empty.
    #[serde(default)]
    cascade: bool,
}

impl Resource for Schema {
    type Driver = Server;
    type Outputs = InDatabaseOutputs;

    const NAME: &str = "schema";
    const STATEFUL: bool = true;
    const UPSERT: bool = true;
    const REPEATABLE_CREATE: bool = true;
    const READ_LAG: Duration = Duration::ZERO;

    fn create(self, server: &mut Server, token: &str) -> Result<Progress<Self>> {
        let (name, comment) = (&self.name, literal(&stamp(token)));
        server.write(Place::Database(&self.database), |db| {
            db.execute(&format!(
                "CREATE SCHEMA {name}; COMMENT ON SCHEMA {name} IS {comment}"
            ))?;
            self.set_owner(db, self.owner.as_ref())
        })
    }

    fn read(server: &mut Server, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        let [_, name] = database_and_name(&prior.id)?;
        let data = removed::data_when_read(&prior, RESETTABLE)?;
        let found = server.read(Place::Database(&prior.applied.database), |db| {
            observe(db, &name, prior.applied.cascade)
        })?;
        Ok(found.map(|object| object.with_data(data)))
    }

    fn find(
        server: &mut Server,
        config: &Draft,
        token: Option<&str>,
    ) -> Result<Option<Object<Self>>> {
        let name: Name = config.require("name")?;
        let comment = format!(
            "SELECT obj_description(oid, 'pg_namespace') FROM pg_namespace WHERE nspname = {}",
            name.literal()
        );
        server.read(Place::Database(&config.require("database")?), |db| {
            observe_for(db, &name, config)?
                .map(|found| db.check_stamp(found, &comment, token))
                .transpose()
        })
    }

    fn import(server: &mut Server, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        let [database, name] = database_and_name(id)?;
        server.read(Place::Database(&database), |db| {
            observe_for(db, &name, config)
        })
    }

    fn update(self, server: &mut Server, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        let [_, old_name] = database_and_name(&prior.id)?;
        server.write(Place::Database(&self.database), |db| {
            rename::schema(db, &old_name, &self.name)?;
            let mut owner = self.owner.clone();
            if owner.is_none() && removed::was_set(&prior, "owner")? {
                owner = Some(db.value("current_user")?);
            }
            self.set_owner(db, owner.as_ref())
        })
    }

    fn delete(server: &mut Server, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        let [database, name] = database_and_name(&prior.id)?;
        let sql = format!(
            "DROP SCHEMA IF EXISTS {name} {}",
            if prior.applied.cascade {
                "CASCADE"
            } else {
                "RESTRICT"
            }
        );
        server
            .write_if_present(Place::Database(&database), |db| db.execute(&sql))
            .map(|_| Progress::done())
    }

    fn diff(
        _: &mut Server,
        config: &Draft,
        prior: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        identify(diff, id_in_database(config)?);
        removed::add_changes(config, prior, RESETTABLE, diff)
    }
}

impl Schema {
    fn set_owner(&self, db: &mut Connection, owner: Option<&Name>) -> Result<Progress<Self>> {
        if let Some(owner) = owner {
            db.execute(&format!("ALTER SCHEMA {} OWNER TO {owner}", self.name))
                .map_err(advise_on_owner)?;
        }
        let object = written(observe(db, &self.name, self.cascade)?)?;
        confirm("owner", owner, object.config.owner.as_ref())?;
        Ok(object.into())
    }
}

fn observe_for(db: &mut Connection, name: &Name, config: &Draft) -> Result<Option<Object<Schema>>> {
    let data = removed::data_when_found(config, RESETTABLE)?;
    let cascade = known(config, "cascade")? == Some(true);
    Ok(observe(db, name, cascade)?.map(|object| object.with_data(data)))
}

/// `cascade` lives only in the config, so the caller supplies it.
fn observe(db: &mut Connection, name: &Name, cascade: bool) -> Result<Option<Object<Schema>>> {
    let found: Option<Schema> = db.row(&format!(
        "SELECT current_database() AS database, nspname AS name, pg_get_userbyid(nspowner) AS owner
         FROM pg_namespace WHERE nspname = {}",
        name.literal()
    ))?;
    Ok(found.map(|found| {
        Object::new(
            join_id([found.database.as_str(), name.as_str()]),
            Schema { cascade, ..found },
            InDatabaseOutputs {},
        )
    }))
}
