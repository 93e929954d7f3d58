//! One face for a [`Resource`] and a [`DynamicResource`], so that both are served by the same code.

use std::cell::OnceCell;
use std::marker::PhantomData;

use serde_json::Value;

use crate::batch::{DiffRequest, Selector};
use crate::bindings::types;
use crate::description::TypeDescription;
use crate::draft::Draft;
use crate::dynamic::{self, DynamicResource};
use crate::error::{Error, Result};
use crate::listing::{Listed, Listing};
use crate::object::{Object, ObjectConfig, Prior, Progress};
use crate::resource::{self, Resource};
use crate::schema::{self, Schema, TypeSchemas};
use crate::untyped::Mutation;

type ReadResult<R> = Result<Option<Object<R>>>;

/// What one type of the driver `D` does.
pub(crate) trait Operations<D> {
    type Config: ObjectConfig;

    fn name(&self) -> &str;
    fn description(&self) -> &TypeDescription;
    fn schemas(&self) -> TypeSchemas<'_>;
    fn decode_prior(&self, prior: types::Prior) -> Result<Prior<Self::Config>>;
    fn read(&self, driver: &mut D, selector: Selector<Self::Config>) -> ReadResult<Self::Config>;
    fn read_many(
        &self,
        driver: &mut D,
        selectors: Vec<Selector<Self::Config>>,
    ) -> Result<Vec<ReadResult<Self::Config>>>;
    fn diff(&self, driver: &mut D, request: &mut DiffRequest<Self::Config>) -> Result<()>;
    fn diff_many(
        &self,
        driver: &mut D,
        requests: &mut [DiffRequest<Self::Config>],
    ) -> Result<Vec<Result<()>>>;
    fn mutate(
        &self,
        driver: &mut D,
        mutation: Mutation<Self::Config, Prior<Self::Config>>,
    ) -> Result<Progress<Self::Config>>;
    fn discard(&self, driver: &mut D, config: &Draft, token: &str) -> Result<()>;
    fn list(
        &self,
        driver: &mut D,
        filter: &Draft,
        page: Option<&str>,
    ) -> Result<Listing<Listed<Self::Config>>>;
}

pub(crate) struct Typed<R> {
    /// This is derived on first use, so that an instance pays only for the types that it serves.
    description: OnceCell<TypeDescription>,
    resource: PhantomData<R>,
}

impl<R> Typed<R> {
    pub(crate) fn new() -> Self {
        Self {
            description: OnceCell::new(),
            resource: PhantomData,
        }
    }
}

impl<R: Resource> Operations<R::Driver> for Typed<R> {
    type Config = R;

    fn name(&self) -> &str {
        R::NAME
    }

    fn description(&self) -> &TypeDescription {
        self.description.get_or_init(|| {
            let (config, outputs) = (schema::derive::<R>(), schema::derive::<R::Outputs>());
            let mut description = TypeDescription {
                schema_version: R::SCHEMA_VERSION,
                stateful: R::STATEFUL,
                upsert: R::UPSERT,
                listable: R::LISTABLE,
                repeatable_create: R::REPEATABLE_CREATE,
                token_lifetime: R::TOKEN_LIFETIME,
                read_lag: R::READ_LAG,
                rehearses_replace: R::REHEARSES_REPLACE,
                unchecked: R::UNCHECKED.to_owned(),
                ..TypeDescription::new(R::NAME, config, outputs)
            };
            R::refine_description(&mut description);
            description
        })
    }

    fn schemas(&self) -> TypeSchemas<'_> {
        let description = self.description();
        TypeSchemas {
            config: Schema::derived(&description.config_schema),
            outputs: Schema::derived(&description.outputs_schema),
        }
    }

    fn decode_prior(&self, prior: types::Prior) -> Result<Prior<R>> {
        Prior::decode_typed(prior)
    }

    fn read(&self, driver: &mut R::Driver, selector: Selector<R>) -> ReadResult<R> {
        resource::read_one(driver, selector)
    }

    fn read_many(
        &self,
        driver: &mut R::Driver,
        selectors: Vec<Selector<R>>,
    ) -> Result<Vec<ReadResult<R>>> {
        R::read_many(driver, selectors)
    }

    fn diff(&self, driver: &mut R::Driver, request: &mut DiffRequest<R>) -> Result<()> {
        R::diff(
            driver,
            &request.config,
            request.prior.as_ref(),
            &mut request.diff,
        )
    }

    fn diff_many(
        &self,
        driver: &mut R::Driver,
        requests: &mut [DiffRequest<R>],
    ) -> Result<Vec<Result<()>>> {
        R::diff_many(driver, requests)
    }

    fn mutate(
        &self,
        driver: &mut R::Driver,
        mutation: Mutation<R, Prior<R>>,
    ) -> Result<Progress<R>> {
        match mutation {
            Mutation::Create(config, token) => config.create(driver, token),
            Mutation::Update(prior, config, token) => config.update(driver, prior, token),
            Mutation::Replace(prior, config, token) => config.replace(driver, prior, token),
            Mutation::Delete(prior, token) => R::delete(driver, prior, token),
            Mutation::Poll(operation) => R::poll(driver, operation).map_err(Error::of_poll),
        }
    }

    fn discard(&self, driver: &mut R::Driver, config: &Draft, token: &str) -> Result<()> {
        R::discard(driver, config, token)
    }

    fn list(
        &self,
        driver: &mut R::Driver,
        filter: &Draft,
        page: Option<&str>,
    ) -> Result<Listing<Listed<R>>> {
        R::list(driver, filter, page)
    }
}

pub(crate) struct Dynamic<T> {
    description: TypeDescription,
    resource: T,
}

impl<T: DynamicResource> Dynamic<T> {
    pub(crate) fn new(resource: T) -> Self {
        Self {
            description: resource.describe(),
            resource,
        }
    }
}

impl<T: DynamicResource> Operations<T::Driver> for Dynamic<T> {
    type Config = Value;

    fn name(&self) -> &str {
        &self.description.name
    }

    fn description(&self) -> &TypeDescription {
        &self.description
    }

    fn schemas(&self) -> TypeSchemas<'_> {
        TypeSchemas {
            config: Schema::written(&self.description.config_schema),
            outputs: Schema::written(&self.description.outputs_schema),
        }
    }

    fn decode_prior(&self, prior: types::Prior) -> Result<Prior<Value>> {
        let mut prior = Prior::<Value>::decode(
            prior,
            self.description.schema_version,
            |from, config| self.resource.upgrade_config(from, config),
            |from, outputs| self.resource.upgrade_outputs(from, outputs),
        )?;
        // A struct gets its defaults as it is read. Without them, each would look like a change.
        self.schemas().config.fill_defaults(&mut prior.live);
        self.schemas().config.fill_defaults(&mut prior.applied);
        Ok(prior)
    }

    fn read(&self, driver: &mut T::Driver, selector: Selector<Value>) -> ReadResult<Value> {
        dynamic::read_one(&self.resource, driver, selector)
    }

    fn read_many(
        &self,
        driver: &mut T::Driver,
        selectors: Vec<Selector<Value>>,
    ) -> Result<Vec<ReadResult<Value>>> {
        self.resource.read_many(driver, selectors)
    }

    fn diff(&self, driver: &mut T::Driver, request: &mut DiffRequest<Value>) -> Result<()> {
        let DiffRequest {
            config,
            prior,
            diff,
        } = request;
        self.resource.diff(driver, config, prior.as_ref(), diff)
    }

    fn diff_many(
        &self,
        driver: &mut T::Driver,
        requests: &mut [DiffRequest<Value>],
    ) -> Result<Vec<Result<()>>> {
        self.resource.diff_many(driver, requests)
    }

    fn mutate(
        &self,
        driver: &mut T::Driver,
        mutation: Mutation<Value, Prior<Value>>,
    ) -> Result<Progress<Value>> {
        let resource = &self.resource;
        match mutation {
            Mutation::Create(config, token) => resource.create(driver, config, token),
            Mutation::Update(prior, config, token) => resource.update(driver, prior, config, token),
            Mutation::Replace(prior, config, token) => {
                resource.replace(driver, prior, config, token)
            }
            Mutation::Delete(prior, token) => resource.delete(driver, prior, token),
            Mutation::Poll(operation) => resource.poll(driver, operation).map_err(Error::of_poll),
        }
    }

    fn discard(&self, driver: &mut T::Driver, config: &Draft, token: &str) -> Result<()> {
        self.resource.discard(driver, config, token)
    }

    fn list(
        &self,
        driver: &mut T::Driver,
        filter: &Draft,
        page: Option<&str>,
    ) -> Result<Listing<Listed<Value>>> {
        self.resource.list(driver, filter, page)
    }
}
