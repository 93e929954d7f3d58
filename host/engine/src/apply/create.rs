//! Makes a new object, by a create or by the driver's own replace.

use std::sync::Arc;

use caisson_model::contract::{DriverError, ErrorKind, Object};
use caisson_model::ids::Identity;
use caisson_model::records::{Change, Mutation, Record};

use super::job::{Job, JobError, JobResult, ReplaceStage};
use super::mutate::MutationEnd;
use crate::object_keys::IdentityKey;
use crate::plan::decision::{Decision, Promise, ReplaceOrder, Work};
use crate::plan::messages::takeover_advice;
use crate::recovery::open_mutation::OpenMutation;
use crate::resolve::instance::FinalValues;
use crate::wording::failed_replace;

impl Job<'_> {
    pub(super) async fn create(
        &mut self,
        decision: &Decision,
        values: &FinalValues,
    ) -> JobResult<Arc<Record>> {
        let (mut mutation, promise) = self
            .prepare_new_object(decision, values, Mutation::Create)
            .await?;
        let creates_first = self
            .replace_of(decision)
            .is_some_and(|replace| replace.order == ReplaceOrder::CreateFirst);
        let old_record = self.session().current_record(&decision.instance.address);

        if let Some(identity) = &promise.identity {
            let kept_record = if creates_first {
                old_record.as_deref()
            } else {
                None
            };
            self.claim_identity(decision, identity, kept_record)?;
            // Seeing the identity free now is what lets recovery take a later match to be ours. But
            // what a repeated create would find there is most likely its own object.
            if self.repeated(Mutation::Create).is_none() {
                match self.find_lasting_object(&mutation).await {
                    Ok(Some(found)) => {
                        let conflict =
                            DriverError::new(ErrorKind::AlreadyExists, "the object already exists");
                        return self
                            .adopt_after_conflict(
                                decision,
                                values,
                                &mutation,
                                conflict,
                                Some(found),
                            )
                            .await;
                    }
                    Ok(None) => mutation.intent.identity_was_free = true,
                    Err(error) if decision.can_do_without_search(&error) => {}
                    Err(error) => return Err(error.into()),
                }
            }
        }

        // Any other record that is still here is of an object that has vanished. It goes with the
        // intent, so that the new object does not depose it.
        let mut with_intent = Vec::new();
        if !creates_first && let Some(record) = old_record {
            with_intent.push(Change::RemoveRecord(record.key.clone()));
        }
        match self.mutate(&mut mutation, None, with_intent).await? {
            MutationEnd::Applied(applied) => {
                self.record_result(decision, &mutation, applied, &promise)
                    .await
            }
            MutationEnd::Failed(error) if error.is_refusal(ErrorKind::AlreadyExists) => {
                self.adopt_after_conflict(decision, values, &mutation, error, None)
                    .await
            }
            MutationEnd::Failed(error) => Err(error.into()),
        }
    }

    /// Has the driver swap the objects in one call.
    pub(super) async fn replace_by_driver(
        &mut self,
        decision: &Decision,
        values: &FinalValues,
    ) -> JobResult<Arc<Record>> {
        let (instance, client) = (&decision.instance, &decision.instance.client);
        let old_record = self.session().current_record(&instance.address);
        let live = match &old_record {
            Some(record) => client.refresh(record).await?,
            None => None,
        };
        let (Some(planned_old), Some(old_record), Some(live)) = (&decision.old, old_record, live)
        else {
            // The old object is gone, so there is nothing to swap.
            return self
                .create(decision, values)
                .await
                .map_err(|error| error.in_replace("create"));
        };
        self.check_unchanged_since_plan(
            planned_old,
            &live,
            &instance.directives.settings.ignore_changes,
        )?;
        self.wait_out_earlier_create(&client.driver, &old_record)
            .await?;

        let (mut mutation, promise) = self
            .prepare_new_object(decision, values, Mutation::Replace)
            .await?;
        if promise.identity.is_some() {
            // An identity that our own old object holds is as good as free.
            mutation.intent.identity_was_free =
                promise.identity == old_record.identity || mutation.find_object().await?.is_none();
        }
        let error = match self
            .mutate(&mut mutation, Some(&old_record.prior_of(live)), Vec::new())
            .await
        {
            Ok(MutationEnd::Applied(applied)) => {
                return self
                    .record_result(decision, &mutation, applied, &promise)
                    .await;
            }
            Ok(MutationEnd::Failed(error)) => error.message,
            Err(JobError::Failed(error)) => error,
            Err(other) => return Err(other),
        };
        // The driver may have got as far as deleting the old object.
        if let Ok(None) = client.refresh(&old_record).await {
            self.record_deleted(
                vec![Change::RemoveRecord(old_record.key.clone())],
                old_record,
            )
            .await?;
            self.replace_stage = Some(ReplaceStage::OldDeleted);
        }
        Err(JobError::Failed(failed_replace(error)))
    }

    /// Returns the mutation that would make the object, and what the driver promises of that
    /// object.
    async fn prepare_new_object(
        &self,
        decision: &Decision,
        values: &FinalValues,
        kind: Mutation,
    ) -> JobResult<(OpenMutation, Promise)> {
        let instance = &decision.instance;
        let mut values = values.clone();
        // The promise of an update was about the old object. And the driver may be able to tell the
        // identity only once what came before has been applied.
        let planned_promise_holds = !matches!(decision.work, Work::Update)
            && values.config.same_data(&instance.config)
            && (decision.promise.identity.is_some() || !self.follows_a_mutation);
        let promise = if planned_promise_holds {
            decision.promise.clone()
        } else {
            instance
                .client
                .diff_and_mark(None, &mut values.config)
                .await?
                .into()
        };

        let record = self.record_for(decision, values, promise.identity.clone());
        let mut mutation = self.new_mutation(&instance.client, kind, record);
        if let Some(lapsed) = &decision.lapsed_create {
            mutation.intent.record.doubts.earlier_create = Some(lapsed.token.clone());
            // A server that replays tokens knows of the earlier create, even if no read finds its
            // object.
            if mutation.is_repeatable() && decision.would_repeat(lapsed, self.replace_of(decision))
            {
                mutation.intent.token = lapsed.token.clone();
            }
        }
        Ok((mutation, promise))
    }

    /// An identity that was unknown to the plan may turn out to be taken. `kept_record` is that of
    /// the old object, if it stays until the new one is made.
    pub(super) fn claim_identity(
        &self,
        decision: &Decision,
        identity: &Identity,
        kept_record: Option<&Record>,
    ) -> JobResult {
        let (address, claims) = (&decision.instance.address, &self.context.claims);
        let key = decision.key_for_identity(identity);
        if kept_record.and_then(IdentityKey::of).as_ref() == Some(&key) {
            let error = "the new object would have the old one's identity; change its name, \
                 or remove `createBeforeDestroy`";
            return Err(JobError::Failed(error.to_owned()));
        }
        if let Some(holder) = claims.other_holder(&self.session().state(), &key, address) {
            return Err(JobError::Postponed(format!(
                "`{holder}` still has the identity that it needs"
            )));
        }
        claims.reserve(key, address).map_err(|first| {
            JobError::Failed(format!(
                "`{first}` and `{address}` would manage the same object"
            ))
        })
    }

    /// Takes over the object that is in the way of a create, if the resource says `adopt`. That is
    /// never done inside a replace. `found` is the object if a read has shown it already.
    async fn adopt_after_conflict(
        &mut self,
        decision: &Decision,
        values: &FinalValues,
        mutation: &OpenMutation,
        conflict: DriverError,
        mut found: Option<Object>,
    ) -> JobResult<Arc<Record>> {
        let (instance, description) = (&decision.instance, decision.instance.client.description());
        if decision.is_replace() || (found.is_none() && !description.upsert) {
            return Err(conflict.into());
        }
        if !instance.adopts() {
            return Err(JobError::Failed(format!(
                "{conflict}; {}",
                takeover_advice(description)
            )));
        }
        if found.is_none() {
            let unreadable = |error| {
                JobError::Failed(format!("upsert: read after conflict: {conflict}\n{error}"))
            };
            found = mutation.find_object().await.map_err(unreadable)?;
        }
        match found {
            Some(live) if !live.id.as_str().is_empty() => {
                let record = decision.record_of_existing(&self.round().graph, &live);
                Box::pin(self.update_if_different(decision, &record, live, values.clone())).await
            }
            _ => Err(JobError::Failed(format!(
                "upsert: `{}` conflicts with an object that the driver cannot find: {conflict}",
                instance.address
            ))),
        }
    }
}
