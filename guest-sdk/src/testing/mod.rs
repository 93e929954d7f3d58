//! Runs a driver natively, in `cargo test`.
//!
//! [`Harness`] makes the calls that the engine would, from JSON. The stand-in host denies
//! everything until the test grants it, and belongs to the test's thread.

pub(crate) mod host;

use serde_json::Value;

use crate::bindings::resources::{Claim, Found, Search, Selector};
use crate::bindings::types::{self, Document};
use crate::dispatch::{Instance, Mutation};
use crate::object::document;
use crate::{Diff, Driver, Error, Path, Result};

pub use host::{allow_folder, logged, mock_endpoints, mock_http, mock_tcp};

/// In a config given to the [`Harness`], this string stands for a value that is not yet known.
pub const UNKNOWN: &str = "\u{0}unknown";

/// The token of every mutation that the [`Harness`] makes.
pub const TOKEN: &str = "0123456789abcdef0123456789abcdef";

const MOST_POLLS: usize = 1000;

/// A configured driver. Pending operations are polled to their end without waiting.
pub struct Harness<D> {
    instance: Instance<D>,
    /// What mutations have left for `finalize`.
    pub notes: Vec<String>,
}

/// An object as the engine would record it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Record {
    pub type_name: String,
    pub id: String,
    pub config: Value,
    pub outputs: Value,
    pub applied: Value,
    pub data: String,
    pub link: Option<String>,
    pub has_token: bool,
    pub secret_config: Vec<Path>,
    pub schema_version: u32,
    pub ignored: Vec<Path>,
}

impl<D: Driver> Harness<D> {
    pub fn new(config: Value) -> Result<Self> {
        Ok(Self {
            instance: Instance::configure(with_unknowns(config))?,
            notes: Vec::new(),
        })
    }

    pub fn driver(&mut self) -> &mut D {
        &mut self.instance.driver
    }

    pub fn diff(&mut self, type_name: &str, prior: Option<&Record>, config: Value) -> Result<Diff> {
        self.instance.call(type_name, |found, driver| {
            found.diff(driver, prior.map(Record::prior), with_unknowns(config))
        })
    }

    pub fn read(&mut self, record: &Record) -> Result<Option<Record>> {
        self.select(
            &record.type_name,
            Selector::Recorded(record.prior()),
            record.applied.clone(),
        )
    }

    pub fn find(
        &mut self,
        type_name: &str,
        config: Value,
        token: Option<&str>,
    ) -> Result<Option<Record>> {
        let search = Search {
            config: with_unknowns(config),
            token: token.map(String::from),
        };
        self.select(type_name, Selector::ByConfig(search), Value::Null)
    }

    pub fn import(&mut self, type_name: &str, id: &str, config: Value) -> Result<Option<Record>> {
        self.select(
            type_name,
            Selector::ById(Claim {
                id: id.into(),
                config: with_unknowns(config),
            }),
            Value::Null,
        )
    }

    pub fn create(&mut self, type_name: &str, config: Value) -> Result<Record> {
        self.make(
            type_name,
            Mutation::Create(with_unknowns(config.clone()), TOKEN),
            config,
        )
    }

    pub fn update(&mut self, record: &Record, config: Value) -> Result<Record> {
        self.make(
            &record.type_name,
            Mutation::Update(record.prior(), with_unknowns(config.clone()), TOKEN),
            config,
        )
    }

    pub fn replace(&mut self, record: &Record, config: Value) -> Result<Record> {
        self.make(
            &record.type_name,
            Mutation::Replace(record.prior(), with_unknowns(config.clone()), TOKEN),
            config,
        )
    }

    pub fn delete(&mut self, record: &Record) -> Result<()> {
        self.finish(&record.type_name, Mutation::Delete(record.prior(), TOKEN))
            .map(drop)
    }

    pub fn discard(&mut self, type_name: &str, config: Value) -> Result<()> {
        self.instance.call(type_name, |found, driver| {
            found.discard(driver, with_unknowns(config), TOKEN)
        })
    }

    fn select(
        &mut self,
        type_name: &str,
        selector: Selector,
        applied: Value,
    ) -> Result<Option<Record>> {
        let found = self
            .instance
            .call(type_name, |found, driver| found.read(driver, selector))?;
        found
            .map(|found| self.record(type_name, found, applied))
            .transpose()
    }

    fn make(&mut self, type_name: &str, mutation: Mutation, applied: Value) -> Result<Record> {
        let object = self
            .finish(type_name, mutation)?
            .ok_or_else(|| Error::other("the driver reported no object"))?;
        self.record(
            type_name,
            Found {
                object,
                has_token: false,
            },
            applied,
        )
    }

    fn finish(&mut self, type_name: &str, mutation: Mutation) -> Result<Option<types::Object>> {
        let mut progress = self
            .instance
            .call(type_name, |found, driver| found.mutate(driver, mutation))?;
        for _ in 0..MOST_POLLS {
            let operation = match progress {
                types::Progress::Pending(pending) => pending.operation,
                types::Progress::Finished(finished) => {
                    self.notes.extend(finished.notes);
                    return Ok(finished.object);
                }
            };
            progress = self.instance.call(type_name, |found, driver| {
                found.mutate(driver, Mutation::Poll(&operation))
            })?;
        }
        Err(Error::other(format!(
            "still pending after {MOST_POLLS} polls"
        )))
    }

    fn record(&mut self, type_name: &str, found: Found, applied: Value) -> Result<Record> {
        let Found { object, has_token } = found;
        Ok(Record {
            type_name: type_name.into(),
            id: object.id,
            config: serde_json::from_str(&object.config.json)?,
            outputs: serde_json::from_str(&object.outputs.json)?,
            applied,
            data: object.data,
            link: object.link,
            has_token,
            ignored: Vec::new(),
            secret_config: object.config.secret.into_iter().map(Path).collect(),
            schema_version: self
                .instance
                .call(type_name, |found, _| Ok(found.describe().schema_version))?,
        })
    }
}

impl Record {
    /// The record as the optional traits take it.
    pub fn to_prior<R: crate::Resource>(&self) -> Result<crate::Prior<R>> {
        crate::Prior::decode(self.prior())
    }

    fn prior(&self) -> types::Prior {
        let object = types::Object {
            id: self.id.clone(),
            config: document(&self.config, self.secret_config.clone()),
            outputs: document(&self.outputs, Vec::new()),
            data: self.data.clone(),
            link: self.link.clone(),
        };
        types::Prior {
            object,
            applied: document(&self.applied, Vec::new()),
            schema_version: self.schema_version,
            ignored: self.ignored.iter().map(|path| path.0.clone()).collect(),
        }
    }
}

fn with_unknowns(mut config: Value) -> Document {
    fn visit(value: &mut Value, path: Path, unknown: &mut Vec<types::Path>) {
        match value {
            Value::String(text) if text == UNKNOWN => {
                *value = Value::Null;
                unknown.push(path.0);
            }
            Value::Object(entries) => entries
                .iter_mut()
                .for_each(|(key, inner)| visit(inner, path.key(key), unknown)),
            Value::Array(all) => all
                .iter_mut()
                .enumerate()
                .for_each(|(i, inner)| visit(inner, path.index(i), unknown)),
            _ => {}
        }
    }
    let mut unknown = Vec::new();
    visit(&mut config, Path::root(), &mut unknown);
    Document {
        unknown,
        ..document(&config, Vec::new())
    }
}
