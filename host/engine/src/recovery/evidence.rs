//! Reads the live system to find out whether a mutation took effect. It changes nothing.

use caisson_model::Value;
use caisson_model::contract::{DriverError, Object};
use caisson_model::ids::ObjectId;
use caisson_model::records::{Mutation, Record};

use super::open_mutation::{Completeness, MutationResult, OpenMutation};
use crate::compare::ignored::keeping_live;
use crate::drivers::refresh::{Refreshed, refresh_for_comparison, with_blamed_field};
use crate::drivers::retries::Rereads;

pub(crate) enum Evidence {
    TookEffect(MutationResult),
    /// No read shows an effect. That is proof only once the call has ended and reads have caught
    /// up.
    NotSeen,
    /// An update has nothing more to wait for, but its write-only fields may or may not be written.
    Unconfirmed,
    /// An object is where the create was to put its own, and it may be a stranger's.
    InDoubt(String),
    Unreadable(String),
}

impl Evidence {
    fn unreadable(error: &DriverError) -> Self {
        Self::Unreadable(format!("it could not be read ({error})"))
    }
}

impl OpenMutation {
    /// Looks once.
    pub(crate) async fn look(&self) -> Evidence {
        self.try_to_look()
            .await
            .unwrap_or_else(|error| Evidence::unreadable(&error))
    }

    /// Keeps looking while nothing shows, until the deadline or an interrupt.
    pub(super) async fn watch_until(&self, until_ms: u64) -> Evidence {
        let io = &self.client.session().io;
        let mut rereads = Rereads::new(io.now_ms(), until_ms);
        loop {
            let evidence = self.look().await;
            if !matches!(evidence, Evidence::NotSeen) || io.is_interrupted() {
                return evidence;
            }
            let Some(delay_ms) = rereads.next_delay_ms(io.now_ms()) else {
                return evidence;
            };
            io.pause(delay_ms).await;
        }
    }

    /// Looks once. If the config of a create keeps the driver from looking, the user may have
    /// mended that in the stack file since. The intent then takes on fields of the current config.
    pub(super) async fn look_and_mend_config_on_error(
        &mut self,
        current: Option<&Value>,
    ) -> Evidence {
        let mut error = match self.try_to_look().await {
            Ok(evidence) => return evidence,
            Err(error) => error,
        };
        let Some(current) = current else {
            return Evidence::unreadable(&error);
        };
        if !self.intent.mutation.makes_an_object() || error.is_retryable() || current.has_unknown()
        {
            return Evidence::unreadable(&error);
        }
        let sent_config = self.intent.record.config.clone();

        // As little as possible is taken, since the same edit may have renamed the object.
        while let Some(mended) = with_blamed_field(&self.intent.record.config, current, &error) {
            match self.look_under_config(mended).await {
                Ok(evidence) => return evidence,
                Err(next_error) => error = next_error,
            }
        }

        // The error blames no field that would help, so the last resort is the whole current
        // config.
        let whole = keeping_live(current, &sent_config, &self.client.description().write_only);
        if whole.same_data(&self.intent.record.config) {
            return Evidence::unreadable(&error);
        }
        let sent_identity = self.intent.record.identity.clone();
        let evidence = match self.look_under_config(whole).await {
            Ok(evidence) => evidence,
            Err(error) => return Evidence::unreadable(&error),
        };
        // A fruitless search for what may be another object says nothing of this one.
        let searched_for_same_object =
            sent_identity.is_some() && sent_identity == self.intent.record.identity;
        if matches!(evidence, Evidence::NotSeen) && !searched_for_same_object {
            return Evidence::unreadable(&error);
        }
        evidence
    }

    /// Returns whether the intent is a create, and the id names an object that no record has.
    pub(super) async fn could_be_imported(&self, id: &ObjectId, config: &Value) -> bool {
        self.intent.mutation == Mutation::Create
            && !self.has_any_record(id)
            && matches!(self.client.read_by_id(id, config).await, Ok(Some(_)))
    }

    async fn look_under_config(&mut self, config: Value) -> Result<Evidence, DriverError> {
        let identity = self.client.identity_of(&config).await?;
        if identity != self.intent.record.identity {
            self.intent.identity_was_free = false;
        }
        self.intent.record.identity = identity;
        self.intent.record.config = config;
        self.try_to_look().await
    }

    async fn try_to_look(&self) -> Result<Evidence, DriverError> {
        match self.intent.mutation {
            Mutation::Create => self.look_for_new_object(None).await,
            Mutation::Update => self.look_for_update().await,
            Mutation::Replace => self.look_for_replacement().await,
            Mutation::Delete => match self.client.refresh(&self.intent.record).await? {
                Some(_) => Ok(Evidence::NotSeen),
                None => Ok(Evidence::TookEffect(MutationResult::default())),
            },
        }
    }

    /// A found object is ours if it carries the create's token. It is ours too if its identity was
    /// free just before the call, and it matches the config. Any other may be a stranger's.
    ///
    /// `replaced` is the old record where the driver replaces in one call, so that the new object
    /// may have the old one's id.
    async fn look_for_new_object(
        &self,
        replaced: Option<&Record>,
    ) -> Result<Evidence, DriverError> {
        let wanted = &self.intent.record;
        let Some(found) = self.client.find(&wanted.config, &self.intent.token).await? else {
            return Ok(Evidence::NotSeen);
        };
        let (object, has_token) = (found.object, found.has_token);
        let is_old_object = self
            .old_record()
            .is_some_and(|old| self.is_record_of(&old, &object.id));
        // While the intent stayed open, another resource may have made an object at its identity.
        if !has_token && !is_old_object && self.has_any_record(&object.id) {
            return Ok(Evidence::NotSeen);
        }

        let applied = match replaced {
            Some(replaced) if is_old_object => replaced,
            _ => wanted,
        };
        let matches_config = self.matches(applied, &object, &wanted.config).await?;
        if has_token || (matches_config && self.intent.identity_was_free && !is_old_object) {
            let completeness = if matches_config {
                Completeness::Complete
            } else {
                Completeness::NeedsUpdate
            };
            return Ok(Evidence::TookEffect(MutationResult {
                object: Some(object),
                completeness,
                ..MutationResult::default()
            }));
        }
        if is_old_object {
            // A replace that left no token is simply planned again, if it is still needed.
            return Ok(Evidence::NotSeen);
        }
        let id = self
            .client
            .resource_type
            .id_field(&object.id, &wanted.config, &object.outputs);
        Ok(Evidence::InDoubt(format!(
            "an object with id {id} exists, but nothing shows that this create made it"
        )))
    }

    async fn look_for_replacement(&self) -> Result<Evidence, DriverError> {
        let Some(old) = self.old_record() else {
            return self.look_for_new_object(None).await;
        };
        let old_object_is_gone = self.client.refresh(&old).await?.is_none();
        let mut evidence = self.look_for_new_object(Some(&old)).await?;
        if let Evidence::TookEffect(result) = &mut evidence {
            result.old_object_is_gone = old_object_is_gone;
        }
        Ok(evidence)
    }

    async fn look_for_update(&self) -> Result<Evidence, DriverError> {
        let Some(old) = self.old_record() else {
            return Ok(Evidence::Unconfirmed);
        };
        let sent_config = &self.intent.record.config;
        let Refreshed { record, live } =
            refresh_for_comparison(&self.client, &old, sent_config).await?;
        let Some(live) = live else {
            return self.look_under_new_name().await;
        };
        if self.matches(&record, &live, sent_config).await? {
            return Ok(Evidence::TookEffect(MutationResult {
                object: Some(live),
                ..MutationResult::default()
            }));
        }
        // A write-only field that was to change can never be seen to match.
        let has_write_only_fields = !self.client.description().write_only.is_empty();
        if has_write_only_fields && self.shows_the_readable_changes(&old).await? {
            return Ok(Evidence::Unconfirmed);
        }
        Ok(Evidence::NotSeen)
    }

    /// The object of an update is not where it was. If the update is a rename, its new name was
    /// seen to be free just before the call. And a driver renames last, or in one step with the
    /// rest, so an object of that name shows that the whole update took effect.
    async fn look_under_new_name(&self) -> Result<Evidence, DriverError> {
        if self.rename().is_some()
            && let Some(object) = self.find_object().await?
            && !self.has_any_record(&object.id)
        {
            return Ok(Evidence::TookEffect(MutationResult {
                object: Some(object),
                ..MutationResult::default()
            }));
        }
        Ok(Evidence::Unconfirmed)
    }

    /// Returns whether the fields that can be read have left the old config for that of the update.
    async fn shows_the_readable_changes(&self, old: &Record) -> Result<bool, DriverError> {
        let new = &self.intent.record;
        let Ok(Some(live)) = self.client.refresh(new).await else {
            return Ok(false);
        };
        let old_config = keeping_live(
            &old.config,
            &new.config,
            &self.client.description().write_only,
        );
        Ok(self.matches(new, &live, &new.config).await?
            && !self.matches(new, &live, &old_config).await?)
    }

    /// Returns whether the object has the wanted config, taking its write-only fields to be as
    /// `applied` has them.
    async fn matches(
        &self,
        applied: &Record,
        object: &Object,
        wanted: &Value,
    ) -> Result<bool, DriverError> {
        let mut prior = applied.prior_of(object.clone());
        prior.object.config = keeping_live(
            &object.config,
            &applied.config,
            &self.client.description().write_only,
        );
        Ok(self
            .client
            .diff(Some(&prior), wanted)
            .await?
            .changes
            .is_empty())
    }

    fn has_any_record(&self, id: &ObjectId) -> bool {
        let state = self.client.session().state();
        state
            .records
            .values()
            .any(|record| self.is_record_of(record, id))
    }
}
