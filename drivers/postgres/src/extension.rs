//! `postgres.extension`

use caisson_sdk::marks::{force_new, server_default};
use caisson_sdk::{Diff, Draft, Empty, Object, Prior, Progress, Resource, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::name::{Name, database_and_name, id_in_database, identify, join_id, literal};
use crate::server::{Server, written};
use crate::wire::Connection;

/// An extension in one database. The `id` is `DATABASE/NAME`. Deleting it fails while anything uses it.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Extension {
    /// The database to install it in.
    #[schemars(transform = force_new)]
    database: Name,
    /// One of `pg_available_extensions`, such as `pgcrypto`.
    #[schemars(transform = force_new)]
    name: Name,
    /// The schema for its objects; by default its own choice, or else `public`.
    #[schemars(transform = server_default)]
    schema: Option<Name>,
    /// By default, the server's default at the time of installing.
    #[schemars(transform = server_default)]
    version: Option<String>,
}

impl Resource for Extension {
    type Driver = Server;
    type Outputs = Empty;

    const NAME: &str = "extension";
    const UPSERT: bool = true;

    // It gets no stamp, since its comment is its author's description.
    fn create(self, server: &mut Server, _: &str) -> Result<Progress<Self>> {
        let schema = self.schema.as_ref().map(|schema| format!("SCHEMA {schema}")).unwrap_or_default();
        let version = self.version.as_ref().map(|version| format!("VERSION {}", literal(version))).unwrap_or_default();
        server.write(&self.database, |db| {
            db.execute(&format!(
                "SET LOCAL search_path = public; CREATE EXTENSION {} {schema} {version}; SET LOCAL search_path = pg_catalog",
                self.name
            ))?;
            written(observe(db, &self.name)?).map(Progress::from)
        })
    }

    fn read(server: &mut Server, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        by_id(server, &prior.id)
    }

    fn find(server: &mut Server, config: &Draft, _: Option<&str>) -> Result<Option<Object<Self>>> {
        server.read(&config.require("database")?, |db| observe(db, &config.require("name")?))
    }

    fn import(server: &mut Server, id: &str, _: &Draft) -> Result<Option<Object<Self>>> {
        by_id(server, id)
    }

    fn update(self, server: &mut Server, _: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        let name = &self.name;
        server.write(&self.database, |db| {
            let live = written(observe(db, name)?)?.config;
            if let Some(version) = self.version.as_ref().filter(|_| self.version != live.version) {
                db.execute(&format!("ALTER EXTENSION {name} UPDATE TO {}", literal(version)))?;
            }
            if let Some(schema) = self.schema.as_ref().filter(|_| self.schema != live.schema) {
                db.execute(&format!("ALTER EXTENSION {name} SET SCHEMA {schema}"))?;
            }
            written(observe(db, name)?).map(Progress::from)
        })
    }

    fn delete(server: &mut Server, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        let [database, name] = database_and_name(&prior.id)?;
        let sql = format!("DROP EXTENSION IF EXISTS {name}");
        server.write_if_present(&database, |db| db.execute(&sql)).map(|_| Progress::done())
    }

    fn diff(_: &mut Server, config: &Draft, _: Option<&Prior<Self>>, diff: &mut Diff) -> Result<()> {
        identify(diff, id_in_database(config)?);
        Ok(())
    }
}

fn by_id(server: &mut Server, id: &str) -> Result<Option<Object<Extension>>> {
    let [database, name] = database_and_name(id)?;
    server.read(&database, |db| observe(db, &name))
}

fn observe(db: &mut Connection, name: &Name) -> Result<Option<Object<Extension>>> {
    let found: Option<Extension> = db.row(&format!(
        "SELECT current_database() AS database, extname AS name, nspname AS schema, extversion AS version
         FROM pg_extension JOIN pg_namespace ON pg_namespace.oid = extnamespace WHERE extname = {}",
        name.literal()
    ))?;
    Ok(found.map(|found| Object::new(join_id([found.database.as_str(), name.as_str()]), found, Empty {})))
}
