//! Deletes and forgets objects, on their own or as half of a replace.

use caisson_model::contract::Object;
use caisson_model::ids::Identity;
use caisson_model::records::{Change, Mutation, Record, RecordKey};
use caisson_model::{FieldPath, Value};

use super::job::{Job, JobError, JobResult, ReplaceStage};
use super::mutate::MutationEnd;
use crate::drivers::client::Client;
use crate::object_keys::{IdKey, IdentityKey};
use crate::plan::decision::{Decision, Disposal, OldObject, ReplaceOrder};
use crate::plan::new_object::check_can_create;

impl Job<'_> {
    /// This is the half of a replace that gets rid of the old object. It runs either before the
    /// other half, or after that has deposed the old object. See `is_last_step_of_action`.
    pub(super) async fn delete_replaced(&mut self, decision: &Decision) -> JobResult {
        let (Some(replace), Some(old)) = (self.replace_of(decision), &decision.old) else {
            return Ok(());
        };
        if let Some(ReplaceStage::NewCreated(deposed_key)) = self.replace_stage.clone() {
            return self
                .remove(old, &deposed_key)
                .await
                .map_err(|error| error.in_replace("delete"));
        }

        // The delete comes first. So all that can be checked about the new object is checked now,
        // while the old one still stands. An early delete knows only the config that the plan saw.
        let instance = &decision.instance;
        let mut final_config = None;
        if replace.order != ReplaceOrder::DeleteEarly {
            let values = self.final_values(instance)?;
            if !self
                .still_needs_replacing(decision, replace, &values)
                .await?
            {
                self.replace_stage = Some(ReplaceStage::NotNeeded);
                return Ok(());
            }
            final_config = Some(values.config);
        }
        self.open_for_writing(&instance.client.driver, &decision.target)
            .await?;
        if let Some(config) = &final_config {
            Box::pin(let_driver_check_successor(decision, old, config))
                .await
                .map_err(|error| error.in_replace("create"))?;
        }
        let config = final_config.as_ref().unwrap_or(&instance.config);
        if instance.client.description().stateful
            && Box::pin(self.is_destination_taken(decision, old, config)).await
        {
            return Err(
                JobError::Failed("the object already exists".to_owned()).in_replace("create")
            );
        }

        if replace.order == ReplaceOrder::ByDriver {
            // The driver deletes the old object itself, in the other half.
            return Ok(());
        }
        let key = RecordKey::current(instance.address.clone());
        self.remove(old, &key)
            .await
            .map_err(|error| error.in_replace("delete"))?;
        self.replace_stage = Some(ReplaceStage::OldDeleted);
        Ok(())
    }

    /// Deletes or forgets an object. `key` is where its record is now, which a move or a replace
    /// may have changed since the plan.
    pub(super) async fn remove(&mut self, old: &OldObject, key: &RecordKey) -> JobResult {
        let Some(record) = self.session().state().records.get(key).cloned() else {
            return Ok(());
        };
        let mut drop_record = self.close_repeated(Mutation::Delete);
        drop_record.push(Change::RemoveRecord(key.clone()));

        let Disposal::Delete(client) = &old.disposal else {
            // Whoever has the object next may delete it, and an earlier create would then make it
            // again.
            if let Ok(driver) = self.round().graph.driver(&record.driver) {
                Box::pin(self.wait_out_earlier_create(&driver, &record)).await?;
            }
            return self.commit(drop_record).await;
        };

        self.open_for_writing(&client.driver, &record.target)
            .await?;
        Box::pin(self.wait_out_earlier_create(&client.driver, &record)).await?;
        let _turn = self
            .take_turn(client, &record.target, &record.config)
            .await?;
        let Some(mut live) = client.refresh(&record).await? else {
            return self.record_deleted(drop_record, record).await;
        };
        if self
            .has_id_passed_to_another(client, &record, &live)
            .await?
        {
            return self.record_deleted(drop_record, record).await;
        }
        self.check_unchanged_since_plan(old, &live, &self.ignored_fields(&record))?;
        if client.description().data_lists_parents {
            self.spare_managed_parents(&record, &mut live);
        }

        let prior = record.prior_of(live);
        let mut mutation = self.new_mutation(client, Mutation::Delete, Record::clone(&record));
        match self.mutate(&mut mutation, Some(&prior), Vec::new()).await? {
            MutationEnd::Applied(applied) => {
                let (changes, _) = mutation.close_with_result(applied.result);
                self.record_deleted(changes, record).await
            }
            MutationEnd::Failed(error) => Err(error.into()),
        }
    }

    /// Returns whether an object that is here to stay has the identity that the new object needs.
    /// The create would then fail, after the old object's data had been lost for nothing.
    async fn is_destination_taken(
        &self,
        decision: &Decision,
        old: &OldObject,
        config: &Value,
    ) -> bool {
        let instance = &decision.instance;
        let Some(identity) = identity_of_successor(decision, config).await else {
            return false;
        };
        let key = decision.key_for_identity(&identity);

        // The delete that is about to happen frees the identity.
        if old.is_to_be_deleted() && IdentityKey::of(&old.record).as_ref() == Some(&key) {
            return false;
        }
        // Another resource of ours has it, and the create waits for that to give it up.
        let holder =
            self.context
                .claims
                .other_holder(&self.session().state(), &key, &instance.address);
        if holder.is_some() && !decision.identity_stays_taken {
            return false;
        }

        // A read that fails is left for the create to report.
        let Ok(Some(found)) = instance
            .client
            .find(config, &self.session().new_token())
            .await
        else {
            return false;
        };
        let is_old_object = found.object.id == old.record.id
            && instance
                .client
                .resource_type
                .is_same_scope(config, &old.record.config);
        !(is_old_object && old.is_to_be_deleted())
    }

    /// Returns whether the record's id now names an object that this round has made or taken over.
    async fn has_id_passed_to_another(
        &self,
        client: &Client,
        record: &Record,
        live: &Object,
    ) -> JobResult<bool> {
        for other in self.context.claims.applied_with_id(&IdKey::of(record)) {
            if client
                .resource_type
                .is_same_scope(&other.config, &record.config)
                && client
                    .is_same_object(record, live, other.identity.as_ref())
                    .await?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns the fields that the record ignores, or that its resource's block does now.
    fn ignored_fields(&self, record: &Record) -> Vec<FieldPath> {
        let round = self.round();
        let mut ignored = Vec::new();
        if let Some(node) = round.graph.find(record.address())
            && let Some(decision) = round.decisions.of(node)
        {
            ignored.extend_from_slice(&decision.instance.directives.settings.ignore_changes);
        }
        ignored.extend_from_slice(&record.settings.ignore_changes);
        ignored
    }

    /// The object's data lists the parents that go with it. One that has become a resource of its
    /// own is taken off that list.
    fn spare_managed_parents(&self, record: &Record, live: &mut Object) {
        if let Ok(mut parent_ids) = serde_json::from_str::<Vec<String>>(&live.data) {
            parent_ids.retain(|id| !self.context.is_managed(&record.target, id));
            live.data = serde_json::Value::from(parent_ids).to_string();
        }
    }
}

/// Lets the driver refuse the new object while the old one still stands. The plan could not ask
/// about values that were unknown then, nor about a system that this apply has changed since.
async fn let_driver_check_successor(
    decision: &Decision,
    old: &OldObject,
    config: &Value,
) -> JobResult {
    let client = &decision.instance.client;
    if decision.instance.config.has_unknown() {
        check_can_create(client.description(), config)?;
        client.diff(None, config).await?;
    }
    let is_same_type =
        old.record.driver == client.driver.name && old.record.type_name == client.type_name();
    if client.description().rehearses_replace
        && is_same_type
        && old.is_to_be_deleted()
        && let Some(live) = &old.live
    {
        client
            .rehearse_replace(&old.record.prior_of(Object::clone(live)), config)
            .await?;
    }
    Ok(())
}

/// If unknown values kept the plan from telling the identity, the driver is asked again now.
async fn identity_of_successor(decision: &Decision, config: &Value) -> Option<Identity> {
    let instance = &decision.instance;
    if decision.promise.identity.is_none() && instance.config.has_unknown() && !config.has_unknown()
    {
        return instance.client.identity_of(config).await.ok()?;
    }
    decision.promise.identity.clone()
}
