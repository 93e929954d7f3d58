//! `postgres.extension`

use std::time::Duration;

use caisson_sdk::marks::{force_new, server_default};
use caisson_sdk::{Diff, Draft, Error, ErrorKind, Object, Prior, Progress, Resource, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::name::{
    InDatabaseOutputs, Name, database_and_name, follows, id_in_database, identify, join_id, literal,
};
use crate::refusal::advise;
use crate::removed;
use crate::server::{CATALOG_ONLY, Place, Server, confirm, written};
use crate::wire::Connection;

/// The fields that go back to their default when they are removed.
const RESETTABLE: &[&str] = &["schema", "version"];

/// An extension in one database. The `id` is `DATABASE/NAME`. Deleting it fails while anything uses
/// it.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Extension {
    /// The database to install it in. A rename of that database replaces nothing.
    #[schemars(transform = force_new, transform = follows("database"))]
    database: Name,
    /// One of `pg_available_extensions`, such as `pgcrypto`.
    #[schemars(transform = force_new)]
    name: Name,
    /// The schema for its objects; by default its own choice, or else `public`.
    #[schemars(transform = server_default)]
    schema: Option<Name>,
    /// By default, the server's default at the time of installing, or of removing this field.
    #[schemars(transform = server_default)]
    version: Option<String>,
}

/// What the extension would get if it were installed now.
#[derive(Deserialize)]
struct Defaults {
    schema: Name,
    version: Option<String>,
}

impl Resource for Extension {
    type Driver = Server;
    type Outputs = InDatabaseOutputs;

    const NAME: &str = "extension";
    const UPSERT: bool = true;
    const REPEATABLE_CREATE: bool = true;
    const READ_LAG: Duration = Duration::ZERO;

    // It gets no stamp, since its comment is its author's description.
    fn create(self, server: &mut Server, _: &str) -> Result<Progress<Self>> {
        let schema = self
            .schema
            .as_ref()
            .map(|schema| format!("SCHEMA {schema}"))
            .unwrap_or_default();
        let version = self
            .version
            .as_ref()
            .map(|version| format!("VERSION {}", literal(version)))
            .unwrap_or_default();
        server.write(Place::Database(&self.database), |db| {
            let create = format!("CREATE EXTENSION {} {schema} {version}", self.name);
            db.execute(&format!(
                "SET LOCAL search_path = public; {create}; SET LOCAL {CATALOG_ONLY}"
            ))?;
            self.read_back(db)
        })
    }

    fn read(server: &mut Server, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        look_up(
            server,
            &[prior.applied.database.clone(), prior.applied.name.clone()],
            removed::data_when_read(&prior, RESETTABLE)?,
        )
    }

    fn find(server: &mut Server, config: &Draft, _: Option<&str>) -> Result<Option<Object<Self>>> {
        let names = [config.require("database")?, config.require("name")?];
        look_up(
            server,
            &names,
            removed::data_when_found(config, RESETTABLE)?,
        )
    }

    fn import(server: &mut Server, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        look_up(
            server,
            &database_and_name(id)?,
            removed::data_when_found(config, RESETTABLE)?,
        )
    }

    fn update(
        mut self,
        server: &mut Server,
        prior: Prior<Self>,
        _: &str,
    ) -> Result<Progress<Self>> {
        let (database, name) = (self.database.clone(), self.name.clone());
        server.write(Place::Database(&database), |db| {
            let live = written(observe(db, &name)?)?.config;
            if self.version.is_none() && removed::was_set(&prior, "version")? {
                self.version = defaults(db, &name)?.version;
            }
            if self.schema.is_none() && removed::was_set(&prior, "schema")? {
                self.schema = Some(defaults(db, &name)?.schema);
            }
            if self.version != live.version
                && let Some(version) = &self.version
            {
                db.execute(&format!(
                    "ALTER EXTENSION {name} UPDATE TO {}",
                    literal(version)
                ))?;
            }
            if self.schema != live.schema
                && let Some(schema) = &self.schema
            {
                db.execute(&format!("ALTER EXTENSION {name} SET SCHEMA {schema}"))
                    .map_err(advise_on_move)?;
            }
            self.read_back(db)
        })
    }

    fn delete(server: &mut Server, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        let [database, name] = database_and_name(&prior.id)?;
        let sql = format!("DROP EXTENSION IF EXISTS {name}");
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

impl Extension {
    fn read_back(&self, db: &mut Connection) -> Result<Progress<Self>> {
        let object = written(observe(db, &self.name)?)?;
        confirm(
            "schema",
            self.schema.as_ref(),
            object.config.schema.as_ref(),
        )?;
        confirm(
            "version",
            self.version.as_ref(),
            object.config.version.as_ref(),
        )?;
        Ok(object.into())
    }
}

/// A trusted extension's objects belong to a superuser, whoever installed it. Some extensions
/// cannot move at all.
fn advise_on_move(error: Error) -> Error {
    let cause = match error.kind {
        ErrorKind::Forbidden => {
            "As a rule, only a superuser can move an extension to another schema. "
        }
        ErrorKind::Other => "",
        _ => return error,
    };
    let ways_out = "To leave the extension where it is, add `ignoreChanges: [schema]` to the \
        resource. To drop it and install it anew, which works while nothing uses it, apply with \
        `--replace` and its address";
    advise(error, &format!("{cause}{ways_out}"))
}

fn defaults(db: &mut Connection, name: &Name) -> Result<Defaults> {
    let found = db.row(&format!(
        "SELECT coalesce(schema, 'public') AS schema, default_version AS version
         FROM pg_available_extensions JOIN pg_available_extension_versions USING (name)
         WHERE name = {} ORDER BY version = default_version DESC LIMIT 1",
        name.literal()
    ))?;
    found.ok_or_else(|| {
        Error::invalid(format!(
            "the files of extension {} are not on the server",
            name.shown()
        ))
    })
}

fn look_up(
    server: &mut Server,
    [database, name]: &[Name; 2],
    data: String,
) -> Result<Option<Object<Extension>>> {
    let found = server.read(Place::Database(database), |db| observe(db, name))?;
    Ok(found.map(|object| object.with_data(data)))
}

fn observe(db: &mut Connection, name: &Name) -> Result<Option<Object<Extension>>> {
    let found: Option<Extension> = db.row(&format!(
        "SELECT current_database() AS database, extname AS name, nspname AS schema,
          extversion AS version
         FROM pg_extension JOIN pg_namespace ON pg_namespace.oid = extnamespace WHERE extname = {}",
        name.literal()
    ))?;
    Ok(found.map(|found| {
        Object::new(
            join_id([found.database.as_str(), name.as_str()]),
            found,
            InDatabaseOutputs {},
        )
    }))
}
