//! Decodes the contract's calls for one type, and encodes what the type answers.

use serde_json::Value;

use crate::batch::{DiffRequest, Selector};
use crate::bindings::batch::exports::caisson::driver::batch::Comparison;
use crate::bindings::lister::exports::caisson::driver::lister::{ListedObject, ObjectPage};
use crate::bindings::types::{self, Document, Effect, Found};
use crate::description::TypeDescription;
use crate::diff::Diff;
use crate::draft::Draft;
use crate::error::{Error, Result};
use crate::host::has_probe_rights;
use crate::listing::Listed;
use crate::object::{Object, ObjectConfig, document};
use crate::operations::Operations;
use crate::path::Path;
use crate::schema::{Schema, TypeSchemas};
use crate::untyped::{EncodedMutation, Mutation, Untyped};

pub(crate) struct Dispatcher<O>(pub(crate) O);

impl<D, O: Operations<D>> Untyped<D> for Dispatcher<O> {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn description(&self) -> &TypeDescription {
        self.0.description()
    }

    fn schemas(&self) -> TypeSchemas<'_> {
        self.0.schemas()
    }

    fn diff(&self, driver: &mut D, prior: Option<types::Prior>, config: Document) -> Result<Diff> {
        let mut request = start_diff(&self.0, prior, config)?;
        self.0.diff(driver, &mut request)?;
        finish_diff(self.0.schemas(), request)
    }

    fn diff_many(&self, driver: &mut D, comparisons: Vec<Comparison>) -> Result<Vec<Result<Diff>>> {
        let mut requests = Vec::new();
        for Comparison { prior, config } in comparisons {
            requests.push(start_diff(&self.0, prior, config)?);
        }
        let results = self.0.diff_many(driver, &mut requests)?;
        check_count("diff_many", results.len(), requests.len())?;
        let mut diffs = Vec::new();
        for (result, request) in results.into_iter().zip(requests) {
            diffs.push(result.and_then(|()| finish_diff(self.0.schemas(), request)));
        }
        Ok(diffs)
    }

    fn read(&self, driver: &mut D, selector: types::Selector) -> Result<Option<Found>> {
        let selector = decode_selector(&self.0, selector)?;
        let secrets = secrets_of(&selector);
        encode_found(self.0.schemas(), self.0.read(driver, selector)?, &secrets)
    }

    fn read_many(
        &self,
        driver: &mut D,
        selectors: Vec<types::Selector>,
    ) -> Result<Vec<Result<Option<Found>>>> {
        let mut decoded = Vec::new();
        for selector in selectors {
            decoded.push(decode_selector(&self.0, selector)?);
        }
        let secrets: Vec<_> = decoded.iter().map(secrets_of).collect();
        let results = self.0.read_many(driver, decoded)?;
        check_count("read_many", results.len(), secrets.len())?;
        let mut found = Vec::new();
        for (result, secrets) in results.into_iter().zip(secrets) {
            found.push(result.and_then(|object| encode_found(self.0.schemas(), object, &secrets)));
        }
        Ok(found)
    }

    fn mutate(&self, driver: &mut D, mutation: EncodedMutation) -> Result<types::Progress> {
        let schemas = self.0.schemas();
        let mut secrets = Vec::new();
        let mut decode_config = |config| {
            let draft = Draft::parse(config, schemas.config)?;
            secrets = draft.secret().to_vec();
            draft.whole::<O::Config>()
        };
        let mutation = match mutation {
            Mutation::Create(config, token) => Mutation::Create(decode_config(config)?, token),
            Mutation::Update(prior, config, token) => {
                let config = decode_config(config)?;
                Mutation::Update(self.0.decode_prior(prior)?, config, token)
            }
            Mutation::Replace(prior, config, token) => {
                let config = decode_config(config)?;
                Mutation::Replace(self.0.decode_prior(prior)?, config, token)
            }
            Mutation::Delete(prior, token) => Mutation::Delete(self.0.decode_prior(prior)?, token),
            Mutation::Poll(operation) => Mutation::Poll(operation),
        };
        match self.0.mutate(driver, mutation) {
            Ok(progress) => progress.encode(schemas, &secrets),
            Err(error) => Err(encode_left_behind(schemas, error, &secrets)),
        }
    }

    fn discard(&self, driver: &mut D, config: Document, token: &str) -> Result<()> {
        let config = Draft::parse(config, self.0.schemas().config)?;
        self.0.discard(driver, &config, token)
    }

    fn list(&self, driver: &mut D, filter: Document, page: Option<&str>) -> Result<ObjectPage> {
        // A default would narrow the list to the objects that have it.
        let filter = Draft::parse(filter, Schema::EMPTY)?;
        let listing = self.0.list(driver, &filter, page)?;
        let mut objects = Vec::new();
        for listed in listing.items {
            objects.push(encode_listed(self.0.schemas(), listed, filter.secret())?);
        }
        Ok(ObjectPage {
            objects,
            next: listing.next,
        })
    }
}

/// Decodes the arguments of a diff, and works out the default diff.
fn start_diff<D, O: Operations<D>>(
    operations: &O,
    prior: Option<types::Prior>,
    config: Document,
) -> Result<DiffRequest<O::Config>> {
    let schema = operations.schemas().config;
    let config = Draft::parse(config, schema)?;
    let prior = prior
        .map(|prior| operations.decode_prior(prior))
        .transpose()?;
    let mut diff = Diff::derive(schema, &config, prior.as_ref())?;
    diff.is_last_check = operations.description().rehearses_replace && has_probe_rights();
    Ok(DiffRequest {
        config,
        prior,
        diff,
    })
}

fn finish_diff<R: ObjectConfig>(schemas: TypeSchemas, request: DiffRequest<R>) -> Result<Diff> {
    let mut diff = request.diff;
    if let Some(prior) = request.prior {
        diff.keep_outputs(schemas.outputs, serde_json::to_value(prior.outputs)?);
    }
    diff.allow_for_sorting(schemas, request.config.secret());
    Ok(diff)
}

fn decode_selector<D, O: Operations<D>>(
    operations: &O,
    selector: types::Selector,
) -> Result<Selector<O::Config>> {
    let schema = operations.schemas().config;
    Ok(match selector {
        types::Selector::Recorded(prior) => Selector::Recorded(operations.decode_prior(prior)?),
        types::Selector::ByConfig(search) => Selector::ByConfig {
            config: Draft::parse(search.config, schema)?,
            token: search.token,
        },
        types::Selector::ById(claim) => Selector::ById {
            id: claim.id,
            config: Draft::parse(claim.config, schema)?,
        },
    })
}

fn secrets_of<R: ObjectConfig>(selector: &Selector<R>) -> Vec<Path> {
    match selector {
        Selector::Recorded(prior) => prior.secret().to_vec(),
        Selector::ByConfig { config, .. } | Selector::ById { config, .. } => {
            config.secret().to_vec()
        }
    }
}

fn encode_found<R: ObjectConfig>(
    schemas: TypeSchemas,
    object: Option<Object<R>>,
    given_secrets: &[Path],
) -> Result<Option<Found>> {
    let Some(object) = object else {
        return Ok(None);
    };
    Ok(Some(Found {
        has_token: object.has_token,
        object: object.encode(schemas, given_secrets)?,
    }))
}

/// Gives an object that a failure left behind the same form as one from a success.
fn encode_left_behind(schemas: TypeSchemas, mut error: Error, given_secrets: &[Path]) -> Error {
    if let Effect::LeftBehind(object) = &mut *error.effect
        && let Ok(encoded) = Object::decode(object).and_then(|it| it.encode(schemas, given_secrets))
    {
        *object = encoded;
    }
    error
}

fn encode_listed<R: ObjectConfig>(
    schemas: TypeSchemas,
    listed: Listed<R>,
    given_secrets: &[Path],
) -> Result<ListedObject> {
    let object = listed.object.encode(schemas, given_secrets)?;
    let config = match listed.config {
        Some(config) => config,
        None => {
            let mut config: Value = serde_json::from_str(&object.config.json)?;
            schemas.config.drop_implied(&mut config);
            config
        }
    };
    let secret = object.config.secret.iter().cloned().map(Path).collect();
    Ok(ListedObject {
        config: document(&config, secret),
        object,
    })
}

fn check_count(method: &str, given: usize, asked: usize) -> Result<()> {
    if given == asked {
        return Ok(());
    }
    Err(Error::other(format!(
        "`{method}` gave {given} results for {asked} objects, which is a bug in the driver"
    )))
}
