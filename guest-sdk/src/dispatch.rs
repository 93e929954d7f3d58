//! Turns the contract's untyped calls into calls of a [`Resource`].

use std::cell::OnceCell;
use std::marker::PhantomData;

use serde_json::Value;

use crate::bindings::resources::{Derivation, Description, Found, ResourceType, Selector};
use crate::bindings::types::{self, Document};
use crate::{Diff, Draft, Driver, Error, Path, Prior, Resource, Result, error, marks, schema};

/// An entry of [`Driver::types`].
pub struct Type<D>(Box<dyn Untyped<D>>);

impl<D: Driver> Type<D> {
    pub fn of<R: Resource<Driver = D>>() -> Self {
        Self(Box::new(Typed::<R> {
            config: OnceCell::new(),
            outputs: OnceCell::new(),
            resource: PhantomData,
        }))
    }
}

pub(crate) enum Mutation<'a> {
    Create(Document, &'a str),
    Update(types::Prior, Document, &'a str),
    Replace(types::Prior, Document, &'a str),
    Delete(types::Prior, &'a str),
    Poll(&'a str),
}

pub(crate) trait Untyped<D> {
    fn name(&self) -> &'static str;
    fn config_schema(&self) -> &Value;
    fn describe(&self) -> ResourceType;
    fn diff(&self, driver: &mut D, prior: Option<types::Prior>, config: Document) -> Result<Diff>;
    fn read(&self, driver: &mut D, selector: Selector) -> Result<Option<Found>>;
    fn mutate(&self, driver: &mut D, mutation: Mutation) -> Result<types::Progress>;
    fn discard(&self, driver: &mut D, config: Document, token: &str) -> Result<()>;
}

/// A configured driver with its types.
pub(crate) struct Instance<D> {
    pub(crate) driver: D,
    types: Vec<Type<D>>,
}

impl<D: Driver> Instance<D> {
    pub(crate) fn configure(config: Document) -> Result<Self> {
        let config = whole(config, &Value::Null)?;
        Ok(Self {
            driver: D::configure(config)?,
            types: D::types(),
        })
    }

    pub(crate) fn call<T>(
        &mut self,
        name: &str,
        call: impl FnOnce(&dyn Untyped<D>, &mut D) -> Result<T>,
    ) -> Result<T> {
        let found = self
            .types
            .iter()
            .find(|candidate| candidate.0.name() == name);
        let found = found.ok_or_else(|| {
            Error::invalid(format!("the {} driver has no type `{name}`", D::NAME))
        })?;
        call(found.0.as_ref(), &mut self.driver)
    }
}

pub(crate) fn describe<D: Driver>(version: &str) -> Description {
    let schema = schema::derive::<D::Config>();
    Description {
        name: D::NAME.into(),
        version: version.into(),
        summary: D::SUMMARY.into(),
        config_schema: schema.to_string(),
        secret_config: marked(&schema, marks::SECRET),
        types: D::types().iter().map(|each| each.0.describe()).collect(),
        grants: D::grants().into_iter().map(|grant| grant.0).collect(),
    }
}

struct Typed<R> {
    config: OnceCell<Value>,
    outputs: OnceCell<Value>,
    resource: PhantomData<R>,
}

impl<R: Resource> Typed<R> {
    fn outputs_schema(&self) -> &Value {
        self.outputs.get_or_init(schema::derive::<R::Outputs>)
    }
}

impl<R: Resource> Untyped<R::Driver> for Typed<R> {
    fn name(&self) -> &'static str {
        R::NAME
    }

    fn config_schema(&self) -> &Value {
        self.config.get_or_init(schema::derive::<R>)
    }

    fn describe(&self) -> ResourceType {
        let (config, outputs) = (self.config_schema(), self.outputs_schema());
        let mut described = config.clone();
        if let Some(keywords) = described.as_object_mut() {
            keywords.insert(marks::REPEATABLE_CREATE.into(), R::REPEATABLE_CREATE.into());
            keywords.insert(marks::REHEARSES_REPLACE.into(), R::REHEARSES_REPLACE.into());
            keywords.insert(
                marks::READ_LAG_MS.into(),
                error::milliseconds(R::READ_LAG).into(),
            );
        }
        ResourceType {
            name: R::NAME.into(),
            summary: schema::summary(config),
            config_schema: described.to_string(),
            outputs_schema: outputs.to_string(),
            schema_version: R::SCHEMA_VERSION,
            secret_config: marked(config, marks::SECRET),
            secret_outputs: marked(outputs, marks::SECRET),
            write_only: marked(config, marks::WRITE_ONLY),
            derived: derivations(outputs, &Path::root()),
            stateful: R::STATEFUL,
            upsert: R::UPSERT,
        }
    }

    fn diff(
        &self,
        driver: &mut R::Driver,
        prior: Option<types::Prior>,
        config: Document,
    ) -> Result<Diff> {
        let draft = Draft::parse(config, self.config_schema())?;
        let prior = prior.map(Prior::<R>::decode).transpose()?;
        let mut diff = Diff::derive(self.config_schema(), &draft, prior.as_ref())?;
        diff.is_last_check = R::REHEARSES_REPLACE && crate::host::has_probe_rights();
        R::diff(driver, &draft, prior.as_ref(), &mut diff)?;
        if let Some(prior) = prior {
            diff.keep_outputs(self.outputs_schema(), serde_json::to_value(prior.outputs)?);
        }
        Ok(diff)
    }

    fn read(&self, driver: &mut R::Driver, selector: Selector) -> Result<Option<Found>> {
        let schema = self.config_schema();
        let object = match selector {
            Selector::Recorded(prior) => R::read(driver, Prior::decode(prior)?),
            Selector::ByConfig(search) => R::find(
                driver,
                &Draft::parse(search.config, schema)?,
                search.token.as_deref(),
            ),
            Selector::ById(claim) => {
                R::import(driver, &claim.id, &Draft::parse(claim.config, schema)?)
            }
        }?;
        object
            .map(|object| {
                Ok(Found {
                    has_token: object.has_token,
                    object: object.encode(schema)?,
                })
            })
            .transpose()
    }

    fn mutate(&self, driver: &mut R::Driver, mutation: Mutation) -> Result<types::Progress> {
        let schema = self.config_schema();
        let config = |config| whole::<R>(config, schema);
        match mutation {
            Mutation::Create(new, token) => config(new)?.create(driver, token),
            Mutation::Update(prior, new, token) => {
                config(new)?.update(driver, Prior::decode(prior)?, token)
            }
            Mutation::Replace(prior, new, token) => {
                config(new)?.replace(driver, Prior::decode(prior)?, token)
            }
            Mutation::Delete(prior, token) => R::delete(driver, Prior::decode(prior)?, token),
            Mutation::Poll(operation) => R::poll(driver, operation),
        }?
        .encode(schema)
    }

    fn discard(&self, driver: &mut R::Driver, config: Document, token: &str) -> Result<()> {
        R::discard(driver, &Draft::parse(config, self.config_schema())?, token)
    }
}

fn whole<T: serde::de::DeserializeOwned>(config: Document, schema: &Value) -> Result<T> {
    Draft::parse(config, schema)?
        .complete()?
        .ok_or_else(|| Error::invalid("the config still has unknown values"))
}

fn marked(schema: &Value, mark: &str) -> Vec<types::Path> {
    schema::marked(schema, mark)
        .into_iter()
        .map(|path| path.0)
        .collect()
}

fn derivations(schema: &Value, path: &Path) -> Vec<Derivation> {
    match schema[marks::DERIVED_FROM].as_array() {
        Some(inputs) if inputs.is_empty() => vec![Derivation {
            output: path.0.clone(),
            inputs: vec![Vec::new()],
        }],
        Some(inputs) => {
            let inputs = inputs
                .iter()
                .filter_map(Value::as_str)
                .map(|key| Path::from(key).0)
                .collect();
            vec![Derivation {
                output: path.0.clone(),
                inputs,
            }]
        }
        None => schema::fields(schema)
            .into_iter()
            .flat_map(|(key, inner)| derivations(inner, &path.key(key)))
            .collect(),
    }
}
