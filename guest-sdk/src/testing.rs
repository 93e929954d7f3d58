//! Runs a driver natively, in `cargo test`.
//!
//! [`Harness`] makes the calls that the engine would, from JSON. The stand-in host denies
//! everything until the test grants it, and belongs to the test's thread.

use serde_json::Value;

use crate::bindings::batch::exports::caisson::driver::batch::Comparison;
use crate::bindings::types::{self, Claim, Document, Effect, Found, Search, Selector};
use crate::catalog::Catalog;
use crate::description::TypeDescription;
use crate::diff::Diff;
use crate::driver::Driver;
use crate::error::{Error, Result};
use crate::instance::Instance;
use crate::object::{Prior, document};
use crate::path::Path;
use crate::resource::Resource;
use crate::untyped::{EncodedMutation, Mutation};

pub use crate::host::stand_in::{allow_folder, logged, mock_endpoints, mock_http, mock_tcp};

/// In a config given to the [`Harness`], this string stands for a value that is not yet known.
pub const UNKNOWN: &str = "\u{0}unknown";

/// The token of every mutation that the [`Harness`] makes.
pub const TOKEN: &str = "0123456789abcdef0123456789abcdef";

const MOST_POLLS: usize = 1000;
const MOST_PAGES: usize = 10_000;

/// A configured driver. Pending operations are polled to their end without waiting.
pub struct Harness<D> {
    instance: Instance<D>,
    /// Mutations have left these notes for `finalize`.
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

    /// Lists the objects of a type, page by page. Each record's `applied` is the config that a
    /// stack file would give it.
    pub fn list(&mut self, type_name: &str, filter: Value) -> Result<Vec<Record>> {
        let (mut records, mut next) = (Vec::new(), None);
        for _ in 0..MOST_PAGES {
            let page = self.instance.call(type_name, |found, driver| {
                found.list(driver, with_unknowns(filter.clone()), next.as_deref())
            })?;
            for listed in page.objects {
                let config = serde_json::from_str(&listed.config.json)?;
                records.push(self.record_of(type_name, listed.object, config)?);
            }
            next = page.next;
            if next.is_none() {
                return Ok(records);
            }
        }
        Err(Error::other(format!(
            "still listing after {MOST_PAGES} pages"
        )))
    }

    /// Reads records of one type in one batch.
    pub fn read_many(
        &mut self,
        type_name: &str,
        records: &[Record],
    ) -> Result<Vec<Result<Option<Record>>>> {
        let selectors = records
            .iter()
            .map(|record| Selector::Recorded(record.prior()))
            .collect();
        let results = self.instance.call(type_name, |found, driver| {
            found.read_many(driver, selectors)
        })?;
        let mut fresh = Vec::new();
        for (result, record) in results.into_iter().zip(records) {
            fresh.push(match result {
                Ok(Some(found)) => self
                    .record(type_name, found, record.applied.clone())
                    .map(Some),
                Ok(None) => Ok(None),
                Err(error) => Err(error),
            });
        }
        Ok(fresh)
    }

    /// Diffs configs of one type, each with its record if it has one, in one batch.
    pub fn diff_many(
        &mut self,
        type_name: &str,
        pairs: &[(Option<&Record>, Value)],
    ) -> Result<Vec<Result<Diff>>> {
        let mut comparisons = Vec::new();
        for (record, config) in pairs {
            comparisons.push(Comparison {
                prior: record.map(Record::prior),
                config: with_unknowns(config.clone()),
            });
        }
        self.instance.call(type_name, |found, driver| {
            found.diff_many(driver, comparisons)
        })
    }

    /// Returns the record of the object that a failed create left behind, if it left one.
    pub fn left_behind(&mut self, type_name: &str, error: &Error) -> Result<Option<Record>> {
        match &*error.effect {
            Effect::LeftBehind(object) => self
                .record_of(type_name, object.clone(), Value::Null)
                .map(Some),
            _ => Ok(None),
        }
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

    fn make(
        &mut self,
        type_name: &str,
        mutation: EncodedMutation,
        applied: Value,
    ) -> Result<Record> {
        let object = self
            .finish(type_name, mutation)?
            .ok_or_else(|| Error::other("the driver reported no object"))?;
        self.record_of(type_name, object, applied)
    }

    fn record_of(
        &mut self,
        type_name: &str,
        object: types::Object,
        applied: Value,
    ) -> Result<Record> {
        let has_token = false;
        self.record(type_name, Found { object, has_token }, applied)
    }

    fn finish(
        &mut self,
        type_name: &str,
        mutation: EncodedMutation,
    ) -> Result<Option<types::Object>> {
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
                .call(type_name, |found, _| Ok(found.description().schema_version))?,
        })
    }
}

impl<D: Catalog> Harness<D> {
    /// Looks a type up in the catalog and restores it from its definition, as the host does before
    /// any other call about that type.
    pub fn load_type(&mut self, type_name: &str) -> Result<Option<TypeDescription>> {
        let Some(entry) = self.instance.describe_type(type_name)? else {
            return Ok(None);
        };
        self.instance.restore_type(type_name, &entry.definition)?;
        self.instance
            .call(type_name, |found, _| Ok(Some(found.description().clone())))
    }
}

impl Record {
    /// Returns the record as the optional traits take it.
    pub fn to_prior<R: Resource>(&self) -> Result<Prior<R>> {
        Prior::decode_typed(self.prior())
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
            Value::Object(entries) => {
                for (key, inner) in entries {
                    visit(inner, path.key(key), unknown);
                }
            }
            Value::Array(all) => {
                for (index, inner) in all.iter_mut().enumerate() {
                    visit(inner, path.index(index), unknown);
                }
            }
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
