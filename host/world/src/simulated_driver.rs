//! Stands in for one opened driver: says what the real one must be asked, and then serves the call.

use std::collections::BTreeMap;
use std::sync::Arc;

use caisson_model::contract::{
    Call, CatalogEntry, CatalogFields, Difference, DriverError, ErrorKind, Found, LoadedDriver,
    Object, Prior, Progress, Reply, Selector,
};
use caisson_model::ids::Target;
use caisson_model::records::Snapshot;
use caisson_model::setup::{DriverSetup, Grants};
use caisson_model::{Address, Value};

use crate::kubernetes;
use crate::memory::Memory;
use crate::protocol::DriverCall;
use crate::world::objects::{World, already_exists};
use crate::world::simulated_type::SimulatedType;

pub(crate) struct SimulatedDriver {
    /// This leaves out the catalog-only fields, which would otherwise travel with every diff.
    setup: Arc<DriverSetup>,
    catalog_setup: Arc<DriverSetup>,
    target: Target,
    is_kubernetes: bool,
    /// The types that the code describes, and those that the engine has restored from the catalog.
    types: BTreeMap<String, SimulatedType>,
    restored_entries: BTreeMap<String, Arc<CatalogEntry>>,
}

/// What the real driver answered, if it was asked.
pub(crate) type RealReply = Option<Result<Reply, DriverError>>;

impl SimulatedDriver {
    pub(crate) fn new(mut setup: DriverSetup, loaded: &LoadedDriver, state: &Snapshot) -> Self {
        let (description, catalog_fields) = (&loaded.description, CatalogFields::of(loaded));
        let shared_config = catalog_fields.omit_from(&setup.config);
        let whole_config = std::mem::replace(&mut setup.config, shared_config);
        let mut catalog_setup = setup.clone();
        catalog_setup.config = whole_config;
        catalog_setup.grants = Grants::default();
        catalog_setup.credentials.clear();
        catalog_setup.is_offline = true;

        let target = choose_target(&setup, &catalog_fields, state);
        let mut types = BTreeMap::new();
        for described in &description.types {
            let simulated_type = SimulatedType::new(target.clone(), described.clone());
            types.insert(described.name.clone(), simulated_type);
        }
        Self {
            setup: Arc::new(setup),
            catalog_setup: Arc::new(catalog_setup),
            target,
            is_kubernetes: description.name == kubernetes::DRIVER,
            types,
            restored_entries: BTreeMap::new(),
        }
    }

    /// Returns what the real driver must be asked before the call can be served, if anything.
    ///
    /// A call that makes, changes or searches for an object needs a `diff`, because only the real
    /// driver knows the identity and the outputs that a config gives.
    pub(crate) fn question_before(&self, call: &Call, memory: &Memory) -> Option<DriverCall> {
        let (prior, config) = match call {
            _ if self.asks_about_cluster(call) => return None,
            Call::ListTypes { .. } => return Some(self.catalog_question(call)),
            Call::DescribeType { type_name } => {
                // A fixed entry follows from the driver's config, which the user may have edited.
                // Any other describes the real system, which the driver cannot see from here.
                return match memory.catalog.get(&self.setup, type_name) {
                    Some(shipped) if !shipped.is_fixed => None,
                    _ => Some(self.catalog_question(call)),
                };
            }
            Call::Diff { prior, config, .. } => (prior.as_ref(), config),
            Call::Update { prior, config, .. } => (Some(prior), config),
            Call::Create { config, .. } | Call::Replace { config, .. } => (None, config),
            Call::Read {
                type_name,
                selector,
            } => match selector {
                Selector::ByConfig { config, .. } | Selector::ById { config, .. } => (None, config),
                Selector::Recorded(prior) => {
                    (None, self.changed_config(type_name, prior, &memory.world)?)
                }
                _ => return None,
            },
            _ => return None,
        };
        let type_name = call.type_name()?;
        Some(DriverCall {
            driver: self.setup.clone(),
            call: Call::Diff {
                type_name: type_name.to_owned(),
                prior: prior.cloned(),
                config: config.clone(),
            },
            catalog_entry: self.restored_entries.get(type_name).cloned(),
        })
    }

    /// `real_reply` answers the question that [`Self::question_before`] gave for this call.
    pub(crate) fn serve(
        &mut self,
        call: Call,
        real_reply: RealReply,
        memory: &mut Memory,
    ) -> Result<Reply, DriverError> {
        match call {
            _ if self.asks_about_cluster(&call) => {
                kubernetes::tell_about_cluster(call, &self.target, &memory.world).map(Reply::Read)
            }
            Call::Target => Ok(Reply::Target(self.target.clone())),
            Call::ListTypes { .. } | Call::Diff { .. } => {
                real_reply.unwrap_or_else(|| Err(wrong_answer()))
            }
            Call::DescribeType { type_name } => self.describe_type(&type_name, real_reply, memory),
            Call::RestoreType { entry } => {
                self.restore_type(entry);
                Ok(Reply::Done)
            }
            Call::Read {
                type_name,
                selector,
            } => {
                let difference = match difference_in(real_reply) {
                    // A search or a hand edit need not give a config that `diff` accepts.
                    Err(error) if is_refusal(&error) => Difference::default(),
                    result => result?,
                };
                let simulated_type = self.type_named(&type_name)?;
                let mut found = read(simulated_type, selector, difference, &mut memory.world)?;
                if let Some(found) = &mut found {
                    simulated_type.unmark_derived_maps(&mut found.object);
                    if self.is_kubernetes {
                        kubernetes::report_as_ready(found);
                    }
                }
                Ok(Reply::Read(found))
            }
            Call::Create { .. }
            | Call::Update { .. }
            | Call::Replace { .. }
            | Call::Delete { .. } => {
                let difference = difference_in(real_reply)?;
                self.mutate(call, difference, &mut memory.world)
                    .map(finished)
            }
            Call::Retain { .. } | Call::Release { .. } => Ok(finished(None)),
            Call::Discard { .. } | Call::Finalize { .. } | Call::CleanUpChangeSets { .. } => {
                Ok(Reply::Done)
            }
            Call::StartChangeSets { .. } => Ok(Reply::ChangeSets(Vec::new())),
            Call::PlanRetention { .. } => Ok(Reply::RetentionSteps(Vec::new())),
            Call::Poll { .. } | Call::DescribeChangeSet { .. } => {
                let message = "a real system's operation cannot be simulated";
                Err(DriverError::new(ErrorKind::NotFound, message))
            }
            _ => Err(DriverError::internal(
                "the simulator got a call that it does not offer",
            )),
        }
    }

    /// Plays someone else, who has just made the call's object or is changing it. The call then
    /// always fails.
    pub(crate) fn stage_conflict(
        &self,
        call: Call,
        real_reply: RealReply,
        world: &mut World,
    ) -> Result<Reply, DriverError> {
        let Call::Create {
            type_name, config, ..
        } = call
        else {
            let message = "simulated conflict: someone else is changing the object";
            return Err(DriverError::new(ErrorKind::Other, message));
        };
        let difference = difference_in(real_reply)?;
        world.create(self.type_named(&type_name)?, config, difference, None)?;
        Err(already_exists())
    }

    fn asks_about_cluster(&self, call: &Call) -> bool {
        self.is_kubernetes && kubernetes::asks_about_cluster(call)
    }

    /// Returns the object that the call leaves.
    fn mutate(
        &self,
        call: Call,
        difference: Difference,
        world: &mut World,
    ) -> Result<Option<Object>, DriverError> {
        let simulated_type = self.type_named(call.type_name().unwrap_or_default())?;
        match call {
            Call::Create { config, token, .. } => world
                .create(simulated_type, config, difference, Some(token))
                .map(Some),
            Call::Update { prior, config, .. } => world
                .update(simulated_type, &prior, config, difference)
                .map(Some),
            Call::Replace {
                prior,
                config,
                token,
                ..
            } => {
                world.delete(simulated_type, &prior);
                world
                    .create(simulated_type, config, difference, Some(token))
                    .map(Some)
            }
            Call::Delete { prior, .. } => {
                world.delete(simulated_type, &prior);
                Ok(None)
            }
            _ => Err(DriverError::internal(
                "a call that changes nothing was taken for a mutation",
            )),
        }
    }

    /// With its folder grants, the driver would find the folders empty and say that a type does not
    /// exist. Without them, it says that it could not look.
    fn catalog_question(&self, call: &Call) -> DriverCall {
        DriverCall {
            driver: self.catalog_setup.clone(),
            call: call.clone(),
            catalog_entry: None,
        }
    }

    fn describe_type(
        &self,
        type_name: &str,
        real_reply: RealReply,
        memory: &Memory,
    ) -> Result<Reply, DriverError> {
        let refusal = match real_reply {
            None => None,
            Some(Err(error)) if is_refusal(&error) => Some(error),
            Some(result) => return result,
        };
        if let Some(shipped) = memory.catalog.get(&self.setup, type_name) {
            return Ok(Reply::CatalogEntry(Some(Box::new(shipped.clone()))));
        }
        let refusal = refusal.ok_or_else(wrong_answer)?;
        if matches!(refusal.kind, ErrorKind::Invalid | ErrorKind::NotFound) {
            return Err(refusal);
        }
        let advice = if memory.is_for_test {
            "a test reaches no server, and no copy of the type is cached for this config of the \
             driver; if the driver takes a document, save that and have the test give its text, \
             through `values` or a module's `drivers`; or else run `caisson plan` here first, \
             with the test's variables"
        } else {
            "the simulator has no copy of it, and gives drivers no rights; once the type exists, \
             run `caisson plan` and then `caisson simulate`"
        };
        let message = format!("{advice} (the driver said: {refusal})");
        Err(DriverError::new(ErrorKind::Other, message))
    }

    fn restore_type(&mut self, entry: CatalogEntry) {
        let name = entry.resource_type.name.clone();
        let simulated_type = SimulatedType::new(self.target.clone(), entry.resource_type.clone());
        self.types.insert(name.clone(), simulated_type);
        self.restored_entries.insert(name, Arc::new(entry));
    }

    /// Returns the config of an object that has followed a rename or was edited by hand, and whose
    /// id or outputs are yet to catch up.
    fn changed_config<'a>(
        &self,
        type_name: &str,
        prior: &'a Prior,
        world: &'a World,
    ) -> Option<&'a Value> {
        let simulated_type = self.types.get(type_name)?;
        if world.may_have_followed(simulated_type, prior) {
            return Some(&prior.applied);
        }
        let object = world.find(simulated_type, &prior.object.id, &prior.applied)?;
        if object.is_edited {
            Some(&object.live.config)
        } else {
            None
        }
    }

    fn type_named(&self, type_name: &str) -> Result<&SimulatedType, DriverError> {
        self.types.get(type_name).ok_or_else(|| {
            let message = format!("the driver has no type `{type_name}`");
            DriverError::new(ErrorKind::Invalid, message)
        })
    }
}

pub(crate) fn wrong_answer() -> DriverError {
    DriverError::new(ErrorKind::Crashed, "the host gave the wrong kind of answer")
}

/// Returns whether the driver ran and said no, as opposed to not answering at all.
fn is_refusal(error: &DriverError) -> bool {
    !matches!(error.kind, ErrorKind::Crashed | ErrorKind::Internal)
}

fn difference_in(real_reply: RealReply) -> Result<Difference, DriverError> {
    match real_reply {
        None => Ok(Difference::default()),
        Some(Ok(Reply::Diff(difference))) => Ok(difference),
        Some(Ok(_)) => Err(wrong_answer()),
        Some(Err(error)) => Err(error),
    }
}

fn finished(object: Option<Object>) -> Reply {
    Reply::Progress(Progress::Finished {
        object,
        notes: Vec::new(),
        flaw: None,
    })
}

fn read(
    simulated_type: &SimulatedType,
    selector: Selector,
    difference: Difference,
    world: &mut World,
) -> Result<Option<Found>, DriverError> {
    match selector {
        Selector::Recorded(prior) => {
            world.confirm(simulated_type, &prior);
            let id = world.follow_rename(simulated_type, &prior, &difference);
            world.read(simulated_type, &id, &prior.applied, &difference)
        }
        Selector::ByConfig {
            config,
            token: Some(token),
        } => world.search(simulated_type, &config, &difference, &token),
        Selector::ByConfig {
            config,
            token: None,
        } => world.look_up(simulated_type, config, difference).map(Some),
        Selector::ById { id, config } => world
            .import(simulated_type, id, config, difference)
            .map(Some),
        _ => Err(DriverError::internal(
            "the simulator got a selector that it does not know",
        )),
    }
}

/// A driver keeps the target that its records have, also under a new name. Otherwise, drivers of
/// one source and config share a target.
fn choose_target(setup: &DriverSetup, catalog_fields: &CatalogFields, state: &Snapshot) -> Target {
    if let Some(target) = recorded_target(&setup.name, state) {
        return target;
    }
    for (name, recorded) in &state.drivers {
        if recorded.source == setup.source
            && catalog_fields.omit_from(&recorded.config) == setup.config
            && let Some(target) = recorded_target(name, state)
        {
            return target;
        }
    }
    format!("simulated {} {}", setup.source.location, setup.config).into()
}

fn recorded_target(driver: &Address, state: &Snapshot) -> Option<Target> {
    let record = state
        .recorded_and_intended()
        .find(|record| record.driver == *driver)?;
    Some(record.target.clone())
}
