//! `postgres.schema`

use caisson_sdk::marks::{force_new, server_default};
use caisson_sdk::{Diff, Draft, Empty, Field, Object, Prior, Progress, Resource, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::name::{Name, database_and_name, id_in_database, identify, join_id, literal, stamp};
use crate::server::{Server, written};
use crate::wire::Connection;

/// A schema. The `id` is `DATABASE/NAME`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Schema {
    /// The database that holds it.
    #[schemars(transform = force_new)]
    database: Name,
    /// Taken exactly as written, capitals included.
    #[schemars(transform = force_new)]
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
    type Outputs = Empty;

    const NAME: &str = "schema";
    const STATEFUL: bool = true;
    const UPSERT: bool = true;

    fn create(self, server: &mut Server, token: &str) -> Result<Progress<Self>> {
        let (name, comment) = (&self.name, literal(&stamp(token)));
        server.write(&self.database, |db| {
            db.execute(&format!("CREATE SCHEMA {name}; COMMENT ON SCHEMA {name} IS {comment}"))?;
            self.settle(db)
        })
    }

    fn read(server: &mut Server, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        let [database, name] = database_and_name(&prior.id)?;
        server.read(&database, |db| observe(db, &name, prior.applied.cascade))
    }

    fn find(server: &mut Server, config: &Draft, token: Option<&str>) -> Result<Option<Object<Self>>> {
        let name: Name = config.require("name")?;
        let comment =
            format!("SELECT obj_description(oid, 'pg_namespace') FROM pg_namespace WHERE nspname = {}", name.literal());
        server.read(&config.require("database")?, |db| {
            observe(db, &name, cascades(config)?)?.map(|found| db.check_stamp(found, &comment, token)).transpose()
        })
    }

    fn import(server: &mut Server, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        let [database, name] = database_and_name(id)?;
        server.read(&database, |db| observe(db, &name, cascades(config)?))
    }

    fn update(self, server: &mut Server, _: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        server.write(&self.database, |db| self.settle(db))
    }

    fn delete(server: &mut Server, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        let [database, name] = database_and_name(&prior.id)?;
        let sql =
            format!("DROP SCHEMA IF EXISTS {name} {}", if prior.applied.cascade { "CASCADE" } else { "RESTRICT" });
        server.write_if_present(&database, |db| db.execute(&sql)).map(|_| Progress::done())
    }

    fn diff(_: &mut Server, config: &Draft, _: Option<&Prior<Self>>, diff: &mut Diff) -> Result<()> {
        identify(diff, id_in_database(config)?);
        Ok(())
    }
}

impl Schema {
    fn settle(&self, db: &mut Connection) -> Result<Progress<Self>> {
        if let Some(owner) = &self.owner {
            db.execute(&format!("ALTER SCHEMA {} OWNER TO {owner}", self.name))?;
        }
        written(observe(db, &self.name, self.cascade)?).map(Progress::from)
    }
}

fn cascades(config: &Draft) -> Result<bool> {
    Ok(config.field("cascade")? == Field::Known(true))
}

/// `cascade` lives only in the config, so the caller supplies it.
fn observe(db: &mut Connection, name: &Name, cascade: bool) -> Result<Option<Object<Schema>>> {
    let found: Option<Schema> = db.row(&format!(
        "SELECT current_database() AS database, nspname AS name, pg_get_userbyid(nspowner) AS owner
         FROM pg_namespace WHERE nspname = {}",
        name.literal()
    ))?;
    Ok(found.map(|found| {
        Object::new(join_id([found.database.as_str(), name.as_str()]), Schema { cascade, ..found }, Empty {})
    }))
}
