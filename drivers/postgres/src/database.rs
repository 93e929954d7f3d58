//! `postgres.database`

use std::time::Duration;

use caisson_sdk::marks::{force_new, server_default};
use caisson_sdk::{Diff, Draft, Empty, Error, Object, Prior, Progress, Resource, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::name::{Name, identify, known, literal, renames, stamp};
use crate::refusal::advise_on_owner;
use crate::role::unlimited;
use crate::server::{Place, Server, confirm, written};
use crate::wire::Connection;
use crate::{removed, rename};

/// The fields that go back to their default when they are removed.
const RESETTABLE: &[&str] = &["owner"];

/// A database. The `id` is its name. Renaming or deleting it fails while others are connected to
/// it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Database {
    /// Taken exactly as written, capitals included. A change renames the database, with its data.
    #[schemars(transform = renames)]
    name: Name,
    /// The role that owns it; by default, the driver's.
    #[schemars(transform = server_default)]
    owner: Option<Name>,
    /// Such as `UTF8`; by default, the template's. Removing it, or a locale, later has no effect.
    #[schemars(transform = force_new, transform = server_default)]
    encoding: Option<String>,
    /// The locale that orders text, such as `C`.
    #[schemars(transform = force_new, transform = server_default)]
    lc_collate: Option<String>,
    /// The locale that classifies characters.
    #[schemars(transform = force_new, transform = server_default)]
    lc_ctype: Option<String>,
    /// The database to copy; a later change has no effect. By default `template1`, or `template0`
    /// if an encoding or a locale is set.
    template: Option<Name>,
    /// The most connections it takes at once; -1 for no limit.
    #[serde(default = "unlimited")]
    #[schemars(range(min = -1))]
    connection_limit: i32,
}

impl Resource for Database {
    type Driver = Server;
    type Outputs = Empty;

    const NAME: &str = "database";
    const STATEFUL: bool = true;
    const UPSERT: bool = true;
    const REPEATABLE_CREATE: bool = true;
    const READ_LAG: Duration = Duration::ZERO;

    fn create(self, server: &mut Server, token: &str) -> Result<Progress<Self>> {
        self.check_encoding(server)?;
        let (name, template) = (&self.name, self.template()?);
        let sql = format!(
            "CREATE DATABASE {name} TEMPLATE {template} {}",
            self.options()
        );
        let created = server.execute_alone(&template, &sql);
        created.map_err(|error| {
            if self.owner.is_some() {
                advise_on_owner(error)
            } else {
                error
            }
        })?;
        // The database exists from here on, so no error may claim that nothing changed.
        let comment = format!("COMMENT ON DATABASE {name} IS {}", literal(&stamp(token)));
        // A login that may not comment only makes a cut-short create harder to recognise.
        let _ = server.write(Place::Home, |db| db.execute(&comment));
        let found = server.read(Place::Home, |db| observe(db, name, self.template.clone()));
        found
            .and_then(written)
            .map(Progress::from)
            .map_err(|error| Error::transient(error.message).after_a_change())
    }

    fn read(server: &mut Server, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        let data = removed::data_when_read(&prior, RESETTABLE)?;
        let found = server.read(Place::Home, |db| {
            observe(db, &Name::from_id(&prior.id)?, prior.applied.template)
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
            "SELECT shobj_description(oid, 'pg_database') FROM pg_database WHERE datname = {}",
            name.literal()
        );
        server.read(Place::Home, |db| {
            observe_for(db, &name, config)?
                .map(|found| db.check_stamp(found, &comment, token))
                .transpose()
        })
    }

    fn import(server: &mut Server, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        server.read(Place::Home, |db| {
            observe_for(db, &Name::from_id(id)?, config)
        })
    }

    fn update(self, server: &mut Server, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        let (name, old_name) = (&self.name, Name::from_id(&prior.id)?);
        if *name != old_name {
            server.leave(&old_name)?;
        }
        server.write(Place::Home, |db| {
            rename::database(db, &old_name, name)?;
            let live = written(observe(db, name, None)?)?.config;
            if self.connection_limit != live.connection_limit {
                db.execute(&format!(
                    "ALTER DATABASE {name} CONNECTION LIMIT {}",
                    self.connection_limit
                ))?;
            }
            let mut owner = self.owner.clone();
            if owner.is_none() && removed::was_set(&prior, "owner")? {
                owner = Some(db.value("current_user")?);
            }
            if owner != live.owner
                && let Some(owner) = &owner
            {
                db.execute(&format!("ALTER DATABASE {name} OWNER TO {owner}"))
                    .map_err(advise_on_owner)?;
            }
            let object = written(observe(db, name, self.template.clone())?)?;
            confirm(
                "connectionLimit",
                Some(&self.connection_limit),
                Some(&object.config.connection_limit),
            )?;
            confirm("owner", owner.as_ref(), object.config.owner.as_ref())?;
            Ok(object.into())
        })
    }

    fn delete(server: &mut Server, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        let name = Name::from_id(&prior.id)?;
        server
            .execute_alone(&name, &format!("DROP DATABASE IF EXISTS {name}"))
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
        diff.ignore("template");
        removed::add_changes(config, prior, RESETTABLE, diff)?;
        let Some(Prior { live, .. }) = prior else {
            return Ok(());
        };
        for (field, held) in [
            ("encoding", &live.encoding),
            ("lcCollate", &live.lc_collate),
            ("lcCtype", &live.lc_ctype),
        ] {
            if known::<String>(config, field)?.as_deref().map(fold) == held.as_deref().map(fold) {
                diff.ignore(field);
            }
        }
        if live.name == server.config().database {
            rename::refuse_for_own(diff, "connects to this database", "database")?;
        }
        Ok(())
    }
}

impl Database {
    fn template(&self) -> Result<Name> {
        let is_custom =
            self.encoding.is_some() || self.lc_collate.is_some() || self.lc_ctype.is_some();
        self.template.clone().map_or_else(
            || Name::from_id(if is_custom { "template0" } else { "template1" }),
            Ok,
        )
    }

    fn options(&self) -> String {
        let texts = [
            ("ENCODING", &self.encoding),
            ("LC_COLLATE", &self.lc_collate),
            ("LC_CTYPE", &self.lc_ctype),
        ];
        let texts = texts
            .into_iter()
            .filter_map(|(word, text)| Some(format!("{word} {}", literal(text.as_ref()?))));
        let owner = self.owner.as_ref().map(|owner| format!("OWNER {owner}"));
        texts
            .chain(owner)
            .chain([format!("CONNECTION LIMIT {}", self.connection_limit)])
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// An alias reads back under another name, and every later plan would replace the database.
    fn check_encoding(&self, server: &mut Server) -> Result<()> {
        let Some(encoding) = &self.encoding else {
            return Ok(());
        };
        let sql = format!(
            "pg_encoding_to_char(pg_char_to_encoding({}))",
            literal(encoding)
        );
        match server.read(Place::Home, |db| db.value::<Option<String>>(&sql))? {
            Some(proper) if !proper.is_empty() && fold(&proper) != fold(encoding) => {
                Err(Error::invalid(format!("write this encoding as `{proper}`")).at("encoding"))
            }
            _ => Ok(()),
        }
    }
}

/// Gives a name one spelling. `utf-8` is `UTF8`, and the server stores the locale `POSIX` as `C`.
fn fold(text: &str) -> String {
    if text == "POSIX" {
        "c".into()
    } else {
        text.replace(['-', '_'], "").to_lowercase()
    }
}

fn observe_for(
    db: &mut Connection,
    name: &Name,
    config: &Draft,
) -> Result<Option<Object<Database>>> {
    let data = removed::data_when_found(config, RESETTABLE)?;
    Ok(observe(db, name, known(config, "template")?)?.map(|object| object.with_data(data)))
}

/// The server does not remember the template, so the caller supplies it.
fn observe(
    db: &mut Connection,
    name: &Name,
    template: Option<Name>,
) -> Result<Option<Object<Database>>> {
    let found: Option<Database> = db.row(&format!(
        r#"SELECT datname AS name, pg_get_userbyid(datdba) AS owner,
          pg_encoding_to_char(encoding) AS encoding,
           datcollate AS "lcCollate", datctype AS "lcCtype",
             greatest(datconnlimit, -1) AS "connectionLimit"
           FROM pg_database WHERE datname = {}"#,
        name.literal()
    ))?;
    Ok(found.map(|found| Object::new(name.as_str(), Database { template, ..found }, Empty {})))
}
