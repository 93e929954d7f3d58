//! Calls a driver about the objects of one type, and checks and marks what it answers.

use std::rc::Rc;

use caisson_model::contract::{
    Call, Comparison, Difference, DriverError, ErrorKind, Found, Object, Prior, Progress,
    ResourceType, Selector,
};
use caisson_model::ids::{Identity, ObjectId, Token};
use caisson_model::records::Record;
use caisson_model::setup::Rights;
use caisson_model::{Diagnostic, Value};

use super::catalog::find_type;
use super::compiled_type::CompiledType;
use super::driver::{Driver, TypeError};
use super::marks;
use super::replies::FromReply;
use super::retries::Rereads;
use crate::compare::ignored::keeping_live;
use crate::compare::secret_marks::copy_secret_marks;
use crate::session::Session;
use crate::wording::forget_command;

/// How many objects of a list are read at once. Each driver's own limit on calls still applies.
pub(crate) const CONCURRENT_READS: usize = 512;
/// How far reads are taken to lag behind writes, where neither the type nor the stack file says.
const DEFAULT_READ_LAG_MS: u64 = 10_000;

/// A driver together with one of its types.
#[derive(Clone)]
pub(crate) struct Client {
    pub driver: Rc<Driver>,
    pub resource_type: Rc<CompiledType>,
}

impl Client {
    /// Makes the client for a record, unless the record is too new for this driver to understand.
    pub(crate) async fn for_record(
        driver: &Rc<Driver>,
        record: &Record,
    ) -> Result<Self, Diagnostic> {
        let resource_type = match find_type(driver, &record.type_name).await {
            Ok(resource_type) => resource_type,
            Err(TypeError::Missing(_)) => return Err(type_is_gone(record)),
            Err(TypeError::Impossible(cause)) => {
                let mut error = type_is_gone(record);
                error.message += &format!(" ({})", cause.message);
                return Err(error);
            }
            Err(error) => return Err(error.into_diagnostic()),
        };
        let offered_version = resource_type.description.schema_version;
        if record.schema_version > offered_version {
            let message = format!(
                "`{}` was recorded with schema version {} of `{}`, but driver `{}` has only \
                 version {offered_version}",
                record.address(),
                record.schema_version,
                record.type_name,
                driver.name
            );
            return Err(Diagnostic::error(message).help("use the newer driver again"));
        }
        Ok(Self {
            driver: driver.clone(),
            resource_type,
        })
    }

    pub(crate) fn session(&self) -> &Session {
        &self.driver.session
    }

    pub(crate) fn type_name(&self) -> &str {
        self.resource_type.name()
    }

    pub(crate) fn description(&self) -> &ResourceType {
        &self.resource_type.description
    }

    /// Returns how long a read may go on showing what was there before a write.
    pub(crate) fn read_lag_ms(&self) -> u64 {
        if !self.driver.is_remote() {
            return 0;
        }
        let stated_ms = self
            .driver
            .settings
            .read_lag_ms
            .or(self.description().read_lag_ms);
        stated_ms.unwrap_or(DEFAULT_READ_LAG_MS)
    }

    /// Makes a call that is safe to repeat. `call` builds it from the type's name.
    pub(crate) async fn call<T: FromReply>(
        &self,
        rights: Rights,
        call: impl Fn(String) -> Call,
    ) -> Result<T, DriverError> {
        self.restore_type(rights).await?;
        self.driver
            .call(rights, || call(self.type_name().to_owned()))
            .await
    }

    /// Makes one try of a mutation. The caller holds a call slot, and has made the intent durable.
    pub(crate) async fn send_mutation(&self, call: Call) -> Result<Progress, DriverError> {
        self.restore_type(Rights::Write).await?;
        self.driver.call_once(Rights::Write, call).await
    }

    pub(crate) async fn poll(&self, operation: &str) -> Result<Progress, DriverError> {
        self.call(Rights::Write, |type_name| Call::Poll {
            type_name,
            operation: operation.to_owned(),
        })
        .await
    }

    /// Reads one object. `None` means that it is certainly absent.
    pub(crate) async fn read(&self, selector: Selector) -> Result<Option<Found>, DriverError> {
        let mut found = match self.send_read(&selector).await {
            Ok(Some(found)) => found,
            Ok(None) => return Ok(None),
            Err(error) if error.kind == ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(error),
        };
        let secrets = &self.session().secrets;
        let object = &mut found.object;
        // So far it has only the marks that the driver gave it, each of which is on a real secret.
        secrets.learn(&object.outputs);
        let config = match &selector {
            Selector::Recorded(prior) => {
                self.fill_in_from_prior(object, prior)?;
                &prior.applied
            }
            Selector::ByConfig { config, .. } | Selector::ById { config, .. } => config,
            _ => &Value::Null,
        };
        // Another resource's secret may have been copied into this object.
        secrets.mark_unexpected_in(&mut object.config, config);
        marks::mark_object(self.description(), object, config);
        self.check_object(object)?;
        Ok(Some(found))
    }

    /// Reads the object that an `import` with this id and config names.
    pub(crate) async fn read_by_id(
        &self,
        id: &ObjectId,
        config: &Value,
    ) -> Result<Option<Object>, DriverError> {
        let found = self
            .read(Selector::ById {
                id: id.clone(),
                config: config.clone(),
            })
            .await?;
        Ok(found.map(|found| found.object))
    }

    /// Reads whatever is where a create with this config would put its object. The error is of the
    /// kind `Obstructed` if that is something of another kind.
    pub(crate) async fn read_destination(
        &self,
        config: &Value,
    ) -> Result<Option<Object>, DriverError> {
        // The token tells the driver that this is the search of a create, and not of a lookup.
        let token = Some(self.session().new_token());
        let found = self
            .read(Selector::ByConfig {
                config: config.clone(),
                token,
            })
            .await?;
        Ok(found.map(|found| found.object))
    }

    /// Looks for the object that a create with this config and token would make, or has made.
    pub(crate) async fn find(
        &self,
        config: &Value,
        token: &Token,
    ) -> Result<Option<Found>, DriverError> {
        match self
            .read(Selector::ByConfig {
                config: config.clone(),
                token: Some(token.clone()),
            })
            .await
        {
            Err(error) if error.kind == ErrorKind::Obstructed => Ok(None),
            result => result,
        }
    }

    /// Reads the object of a record. One that is too new for reads to show is waited for.
    pub(crate) async fn refresh(&self, record: &Record) -> Result<Option<Object>, DriverError> {
        let io = &self.session().io;
        let unseen_until_ms = record.doubts.unseen_until_ms.unwrap_or(0);
        let until_ms = unseen_until_ms.min(io.now_ms() + self.read_lag_ms());
        let mut rereads = Rereads::new(io.now_ms(), until_ms);
        loop {
            let result = self.read(Selector::Recorded(record.prior())).await;
            if let Ok(Some(found)) = result {
                return Ok(Some(found.object));
            }
            let Some(delay_ms) = rereads.next_delay_ms(io.now_ms()) else {
                return result.map(|_| None);
            };
            if io.is_interrupted() {
                return Err(DriverError::new(
                    ErrorKind::Other,
                    "the run was stopped before it could be read",
                ));
            }
            io.pause(delay_ms).await;
        }
    }

    /// Asks how an object differs from a config, leaving out the fields that the prior ignores.
    /// With no prior, it asks what a new object would be.
    pub(crate) async fn diff(
        &self,
        prior: Option<&Prior>,
        config: &Value,
    ) -> Result<Difference, DriverError> {
        let mut difference = self.send_diff(prior, config).await?;
        match prior {
            Some(prior) => {
                let is_ignored = |path: &caisson_model::FieldPath| {
                    prior
                        .ignored
                        .iter()
                        .any(|ignored| path.starts_with(ignored))
                };
                difference
                    .changes
                    .retain(|change| !is_ignored(&change.path));
            }
            // These are what the driver adds to a new object. The first contract ignores them, and
            // has no catalog.
            None if self.driver.code.loaded.abilities.catalog => {
                difference.changes.retain(|change| {
                    change.old.is_none()
                        && change.new.is_some()
                        && config.get(&change.path.0).is_none()
                });
            }
            None => difference.changes.clear(),
        }
        marks::mark_difference(self.description(), &mut difference, config, prior);
        self.check_outputs(&difference.outputs)?;
        Ok(difference)
    }

    /// Does a [`Self::diff`], and marks the fields that the driver says are secret in this config.
    pub(crate) async fn diff_and_mark(
        &self,
        prior: Option<&Prior>,
        config: &mut Value,
    ) -> Result<Difference, DriverError> {
        let difference = self.diff(prior, config).await?;
        if !difference.secret_config.is_empty() {
            marks::mark_unless_null(config, &difference.secret_config);
            self.session().secrets.learn(config);
        }
        Ok(difference)
    }

    /// Asks which identity an object with this config has, if the config decides that.
    pub(crate) async fn identity_of(
        &self,
        config: &Value,
    ) -> Result<Option<Identity>, DriverError> {
        Ok(self.diff(None, config).await?.identity)
    }

    /// Has the driver try out, on the server, the object that is to replace the prior one.
    pub(crate) async fn rehearse_replace(
        &self,
        prior: &Prior,
        config: &Value,
    ) -> Result<(), DriverError> {
        let call = |type_name| Call::Diff {
            type_name,
            prior: Some(prior.clone()),
            config: config.clone(),
        };
        self.call::<Difference>(Rights::Probe, call).await?;
        Ok(())
    }

    /// Returns whether `live`, the object of `record`, is also the object of another record that
    /// has the same id and scope, and this identity.
    ///
    /// Where the type states no scope, two objects may share an id. Differing identities then show
    /// that there are two, unless the id has passed from one to the other. Only the live object can
    /// tell that.
    pub(crate) async fn is_same_object(
        &self,
        record: &Record,
        live: &Object,
        other_identity: Option<&Identity>,
    ) -> Result<bool, DriverError> {
        let (Some(identity), Some(other_identity)) = (&record.identity, other_identity) else {
            return Ok(true);
        };
        if self.resource_type.states_its_scope() || identity == other_identity {
            return Ok(true);
        }
        Ok(self.identity_of(&live.config).await?.as_ref() == Some(other_identity))
    }

    /// Learns the secrets of an object that is marked already, and checks it against the contract.
    pub(crate) fn check_object(&self, object: &Object) -> Result<(), DriverError> {
        let secrets = &self.session().secrets;
        secrets.learn(&self.description().outputs_to_mask(&object.outputs));
        secrets.learn(&object.config);
        for value in [&object.outputs, &object.config] {
            if let Some(path) = value.unknown_paths().first() {
                return Err(self
                    .driver
                    .bad_reply(&format!("`{path}` of an existing object is unknown")));
            }
        }
        self.check_outputs(&object.outputs)
    }

    fn check_outputs(&self, outputs: &Value) -> Result<(), DriverError> {
        if *outputs == Value::Null || outputs.as_map().is_some_and(|map| map.is_empty()) {
            return Ok(());
        }
        match self
            .resource_type
            .outputs_schema
            .check_partial(outputs)
            .first()
        {
            Some(violation) => Err(self.driver.bad_reply(&format!(
                "output `{}`: {}",
                violation.path, violation.message
            ))),
            None => Ok(()),
        }
    }

    fn fill_in_from_prior(&self, object: &mut Object, prior: &Prior) -> Result<(), DriverError> {
        // The id of an object that has followed a rename catches up only now.
        let may_have_followed = !self.resource_type.name_fields.following.is_empty()
            || self.resource_type.has_id_that_follows_name();
        if object.id != prior.object.id && !may_have_followed {
            return Err(self
                .driver
                .bad_reply("it read an object with another `id` than it was asked for"));
        }
        // What cannot be read back is taken to be as it was applied.
        let write_only = &self.description().write_only;
        if !write_only.is_empty() {
            object.config = keeping_live(&object.config, &prior.applied, write_only);
        }
        copy_secret_marks(&prior.object.outputs, &mut object.outputs);
        Ok(())
    }

    async fn restore_type(&self, rights: Rights) -> Result<(), DriverError> {
        match &self.resource_type.catalog_entry {
            Some(entry) => Box::pin(self.driver.restore_type(rights, entry)).await,
            None => Ok(()),
        }
    }

    async fn send_read(&self, selector: &Selector) -> Result<Option<Found>, DriverError> {
        if self.driver.code.loaded.abilities.batch {
            let send = async |selectors: Vec<Selector>| {
                let call = |type_name| Call::ReadMany {
                    type_name,
                    selectors: selectors.clone(),
                };
                self.call(Rights::Read, call).await.ok()
            };
            let answer = self.driver.read_batcher.join(
                &self.session().io,
                self.type_name(),
                selector.clone(),
                send,
            );
            if let Some(result) = self.final_answer(Box::pin(answer).await) {
                return result;
            }
        }
        self.call(Rights::Read, |type_name| Call::Read {
            type_name,
            selector: selector.clone(),
        })
        .await
    }

    async fn send_diff(
        &self,
        prior: Option<&Prior>,
        config: &Value,
    ) -> Result<Difference, DriverError> {
        if self.driver.code.loaded.abilities.batch {
            let send = async |comparisons: Vec<Comparison>| {
                let call = |type_name| Call::DiffMany {
                    type_name,
                    comparisons: comparisons.clone(),
                };
                self.call(Rights::Read, call).await.ok()
            };
            let comparison = Comparison::new(prior.cloned(), config.clone());
            let answer = self.driver.diff_batcher.join(
                &self.session().io,
                self.type_name(),
                comparison,
                send,
            );
            if let Some(result) = self.final_answer(Box::pin(answer).await) {
                return result;
            }
        }
        self.call(Rights::Read, |type_name| Call::Diff {
            type_name,
            prior: prior.cloned(),
            config: config.clone(),
        })
        .await
    }

    /// Returns what a batch answered for one item, unless the item has to be sent by itself.
    fn final_answer<T>(
        &self,
        answer: Option<Result<T, DriverError>>,
    ) -> Option<Result<T, DriverError>> {
        match answer? {
            Ok(reply) => Some(Ok(reply)),
            Err(error) if error.is_retryable() => None,
            Err(error) => Some(Err(self.driver.scrubbed(error))),
        }
    }
}

fn type_is_gone(record: &Record) -> Diagnostic {
    let address = record.address();
    Diagnostic::error(format!(
        "`{address}` is recorded as a `{}`, and its driver no longer has that type",
        record.full_type()
    ))
    .help(format!(
        "bring the type back; or if the object went with it, run `{}`. If the type only has a new \
         name, do that too, and give the resource an `import`",
        forget_command(address)
    ))
}
