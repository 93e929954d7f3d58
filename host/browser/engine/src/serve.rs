//! Answers a driver's calls from the simulated world.

use std::sync::Arc;

use caisson_model::driver::{
    Call, Difference, DriverError, ErrorKind, Found, LoadedDriver, Object, Progress, Reply,
    Selector,
};
use caisson_model::grants::DriverSetup;
use caisson_model::state::Snapshot;
use caisson_model::{Address, Value};

use crate::world::{self, Kind, World};

pub(crate) struct Driver {
    pub(crate) setup: Arc<DriverSetup>,
    loaded: Arc<LoadedDriver>,
    target: String,
    /// Each type's, for its config and its outputs.
    schemas: Vec<[serde_json::Value; 2]>,
}

/// The idempotency token of a call that changes an object.
pub(crate) fn token(call: &Call) -> Option<&str> {
    match call {
        Call::Create { token, .. }
        | Call::Update { token, .. }
        | Call::Delete { token, .. }
        | Call::Replace { token, .. } => Some(token),
        _ => None,
    }
}

impl Driver {
    pub(crate) fn new(setup: DriverSetup, loaded: Arc<LoadedDriver>, state: &Snapshot) -> Self {
        let texts = loaded
            .description
            .types
            .iter()
            .map(|kind| [&kind.config_schema, &kind.outputs_schema]);
        let schemas = texts
            .map(|texts| texts.map(|text| serde_json::from_str(text).unwrap_or_default()))
            .collect();
        Self {
            target: target(&setup, state),
            setup: Arc::new(setup),
            loaded,
            schemas,
        }
    }

    /// `known` is what the real driver's `diff` said of the call's config.
    pub(crate) fn serve(
        &self,
        call: Call,
        known: Difference,
        world: &mut World,
    ) -> Result<Reply, DriverError> {
        let finished = |object: Option<Object>| {
            Reply::Progress(Progress::Finished {
                object,
                notes: vec![],
                flaw: None,
            })
        };
        Ok(match call {
            Call::Target => Reply::Target(self.target.clone()),
            Call::Diff { .. } => Reply::Diff(known),
            Call::Read {
                type_name,
                selector,
            } => Reply::Read(read(&self.kind(&type_name)?, selector, known, world)?),
            Call::Create {
                type_name,
                config,
                token,
            } => finished(Some(world.create(
                &self.kind(&type_name)?,
                config,
                known,
                Some(token),
            )?)),
            Call::Update {
                type_name,
                prior,
                config,
                ..
            } => finished(Some(world.update(
                &self.kind(&type_name)?,
                &prior.object.id,
                config,
                known,
            )?)),
            Call::Replace {
                type_name,
                prior,
                config,
                token,
            } => {
                let kind = self.kind(&type_name)?;
                world.remove(&kind.name(&prior.object.id));
                finished(Some(world.create(&kind, config, known, Some(token))?))
            }
            Call::Delete {
                type_name, prior, ..
            } => {
                world.remove(&self.kind(&type_name)?.name(&prior.object.id));
                finished(None)
            }
            Call::Retain { .. } | Call::Release { .. } => finished(None),
            Call::Discard { .. } | Call::Finalize { .. } | Call::CleanUpChangeSets { .. } => {
                Reply::Done
            }
            Call::StartChangeSets { .. } => Reply::ChangeSets(Vec::new()),
            Call::PlanRetention { .. } => Reply::RetentionSteps(Vec::new()),
            Call::Poll { .. } | Call::DescribeChangeSet { .. } => {
                return Err(DriverError::new(
                    ErrorKind::NotFound,
                    "a real system's operation cannot be simulated",
                ));
            }
        })
    }

    /// The config of an object that was changed by hand, whose outputs are yet to follow.
    pub(crate) fn edited<'a>(
        &self,
        type_name: &str,
        id: &str,
        world: &'a World,
    ) -> Option<&'a Value> {
        let thing = world.get(&self.kind(type_name).ok()?.name(id))?;
        thing.edited.then_some(&thing.object.config)
    }

    /// Someone else creates the object first, or is changing it.
    pub(crate) fn conflict(&self, call: Call, known: Difference, world: &mut World) -> DriverError {
        let Call::Create {
            type_name, config, ..
        } = call
        else {
            return DriverError::new(
                ErrorKind::Other,
                "simulated conflict: someone else is changing the object",
            );
        };
        let made = self
            .kind(&type_name)
            .and_then(|kind| world.create(&kind, config, known, None));
        made.err().unwrap_or_else(world::taken)
    }

    fn kind(&self, type_name: &str) -> Result<Kind<'_>, DriverError> {
        let mut types = self.loaded.description.types.iter().zip(&self.schemas);
        let unknown = || {
            DriverError::new(
                ErrorKind::Invalid,
                format!("the driver has no type `{type_name}`"),
            )
        };
        let (described, [config_schema, outputs_schema]) = types
            .find(|(kind, _)| kind.name == type_name)
            .ok_or_else(unknown)?;
        Ok(Kind {
            target: &self.target,
            described,
            config_schema,
            outputs_schema,
        })
    }
}

/// What a stack imports or looks up is assumed to exist.
fn read(
    kind: &Kind,
    selector: Selector,
    known: Difference,
    world: &mut World,
) -> Result<Option<Found>, DriverError> {
    let (found, config, id) = match selector {
        Selector::Recorded(prior) => return world.refresh(kind, &prior.object.id, &known),
        Selector::ByConfig {
            token: Some(token), ..
        } => return world.search(kind, &known, &token),
        Selector::ByConfig {
            config,
            token: None,
        } => (
            world.look_up(kind, &known, &config)?,
            config,
            known.id.clone(),
        ),
        Selector::ById { id, config } => (
            world.refresh(kind, &id, &Difference::default())?,
            config,
            Some(id),
        ),
    };
    let assumed = || Found {
        object: world.assume(kind, config, Difference { id, ..known }),
        has_token: false,
    };
    let found = found.unwrap_or_else(assumed);
    world.wanted.insert(kind.name(&found.object.id));
    Ok(Some(found))
}

/// A driver keeps the target that its records have, also under a new name. Otherwise
/// drivers of one source and config share one.
fn target(setup: &DriverSetup, state: &Snapshot) -> String {
    let target_of = |driver: &Address| {
        let records = state
            .records
            .values()
            .map(AsRef::as_ref)
            .chain(state.intents.values().map(|open| &open.record));
        records
            .into_iter()
            .find(|record| record.driver == *driver)
            .map(|record| record.target.clone())
    };
    let twins = state
        .drivers
        .iter()
        .filter(|(_, twin)| twin.source == setup.source && twin.config == setup.config);
    std::iter::once(&setup.name)
        .chain(twins.map(|(name, _)| name))
        .find_map(target_of)
        .unwrap_or_else(|| format!("simulated {} {}", setup.source.location, setup.config))
}
