//! The work of an `Apply` step: evaluates the instance's final config, creates or updates its
//! object, and records the result.

use std::sync::Arc;

use caisson_model::Value;
use caisson_model::ids::Identity;
use caisson_model::records::{Change, Mutation, Record, RecordKey};

use super::job::{Job, JobError, JobResult, ReplaceStage};
use super::mutate::Applied;
use super::results::ChangedObject;
use crate::compare::changes::{broken_promise, has_replace_on_changed};
use crate::plan::advice::lost_output_advice;
use crate::plan::decision::{Decision, Promise, Replace, ReplaceOrder, Work};
use crate::recovery::open_mutation::{Completeness, MutationResult, OpenMutation};
use crate::reports::plan::ActionKind;
use crate::resolve::instance::{FinalValues, Instance, Origin};

// The branches are boxed, since a job is as large as its largest one.
impl Job<'_> {
    /// Returns what references see of the instance from now on, if that has changed.
    pub(super) async fn make(&mut self, decision: &Decision) -> JobResult<Option<Value>> {
        let instance = &decision.instance;
        if let Work::RewriteRecord { record, .. } = &decision.work {
            self.commit(vec![Change::PutRecord(record.clone())]).await?;
            return Ok(None);
        }
        if let Origin::WatcherOf(object) = instance.origin {
            let address = &self.round().graph[object].address;
            // A saved plan leaves out what it did not show.
            let Some(record) = self.session().current_record(address) else {
                return Err(JobError::Skipped(format!("`{address}` has not been made")));
            };
            let fields = Box::pin(self.wait_for_condition(instance, record)).await?;
            return Ok(Some(fields));
        }
        let values = self.final_values(instance)?;
        if instance.is_lookup {
            let (_, fields) = Box::pin(instance.look_up(&values.config))
                .await
                .map_err(JobError::Failed)?;
            self.notes.made_progress = true;
            return Ok(Some(fields));
        }

        self.open_for_writing(&instance.client.driver, &decision.target)
            .await?;
        let turn = self
            .take_turn(&instance.client, &decision.target, &values.config)
            .await?;
        let record = if let Some(replace) = self.replace_of(decision) {
            Box::pin(self.make_replacement(decision, replace, &values)).await?
        } else if matches!(decision.work, Work::Create) {
            Box::pin(self.create_unless_run_once(decision, &values)).await?
        } else {
            Box::pin(self.update(decision, &values)).await?
        };
        // What `waitFor` awaits may take the other objects of the group.
        drop(turn);
        if instance.origin == Origin::Generated {
            return Ok(Some(instance.fields_of(&record)));
        }
        Box::pin(self.wait_for_condition(instance, record))
            .await
            .map(Some)
    }

    /// Makes an object that is not there, unless it has `once` and has vanished after doing its
    /// work with these very values.
    pub(super) async fn create_unless_run_once(
        &mut self,
        decision: &Decision,
        values: &FinalValues,
    ) -> JobResult<Arc<Record>> {
        let instance = &decision.instance;
        if let Some(old) = self.session().current_record(&instance.address)
            && !decision.must_run_again
            && self.repeated_intent.is_none()
            && instance.has_run_once(&self.round().evaluator, &old)
            && instance.is_recorded_with(values, &old)
        {
            let mut record = self.record_for(decision, values.clone(), old.identity.clone());
            let resource_type = &instance.client.resource_type;
            resource_type.record_object(&mut record, old.prior().object);
            let record = Arc::new(record);
            self.info.action = ActionKind::Record;
            self.commit(vec![Change::PutRecord(record.clone())]).await?;
            return Ok(record);
        }
        self.create(decision, values).await
    }

    /// Returns how the schedule has the instance replaced, if it does.
    pub(super) fn replace_of(&self, decision: &Decision) -> Option<Replace> {
        self.round().schedule.replace_of(decision.instance.node)
    }

    /// Returns the instance's values as they are now that all it refers to has been applied.
    pub(super) fn final_values(&self, instance: &Instance) -> JobResult<FinalValues> {
        let has_unknowns =
            instance.config.has_unknown() || instance.directives.settings.replace_on.has_unknown();
        if !has_unknowns && !self.follows_a_mutation {
            return Ok(instance.planned_values());
        }
        instance
            .evaluate_again(&self.round().evaluator)
            .map_err(|mut error| {
                if let Some(advice) = self.advice_on_lost_outputs(instance) {
                    error = format!("{error}; {advice}");
                }
                JobError::NotStarted(format!("jit substitution: {error}"))
            })
    }

    fn advice_on_lost_outputs(&self, instance: &Instance) -> Option<String> {
        let (graph, file) = (&self.round().graph, instance.span().file);
        for dependency in &graph[instance.node].dependencies {
            if let Some(record) = self.session().current_record(&graph[*dependency].address)
                && let Some(advice) = lost_output_advice(graph, &record, &file.text)
            {
                return Some(advice);
            }
        }
        None
    }

    /// Returns the record that applying these values would leave, apart from what the driver will
    /// say.
    pub(super) fn record_for(
        &self,
        decision: &Decision,
        values: FinalValues,
        identity: Option<Identity>,
    ) -> Record {
        let mut record = decision.new_record(&self.round().graph, values.config, identity);
        record.settings.replace_on = values.replace_on;
        record
    }

    /// Decides a conditional replace on the real values. A definite one needs no second look.
    pub(super) async fn still_needs_replacing(
        &self,
        decision: &Decision,
        replace: Replace,
        values: &FinalValues,
    ) -> JobResult<bool> {
        let instance = &decision.instance;
        if !replace.is_conditional {
            return Ok(true);
        }
        let Some(record) = self.session().current_record(&instance.address) else {
            return Ok(true);
        };
        let Some(live) = instance.client.refresh(&record).await? else {
            return Ok(true);
        };
        let difference = instance
            .diff_existing(&record, live, &values.config)
            .await?
            .difference;
        let is_forced_by_field = difference.changes.iter().any(|change| change.force_new);
        Ok(is_forced_by_field
            || has_replace_on_changed(&record.settings.replace_on, &values.replace_on))
    }

    /// This is the half of a replace that makes the new object.
    async fn make_replacement(
        &mut self,
        decision: &Decision,
        replace: Replace,
        values: &FinalValues,
    ) -> JobResult<Arc<Record>> {
        // Whichever half comes first decides whether the replace is needed after all.
        if replace.order == ReplaceOrder::CreateFirst
            && !self
                .still_needs_replacing(decision, replace, values)
                .await?
        {
            self.replace_stage = Some(ReplaceStage::NotNeeded);
        }
        if self.replace_stage == Some(ReplaceStage::NotNeeded) {
            return self.update(decision, values).await;
        }
        let record = if replace.order == ReplaceOrder::ByDriver {
            self.replace_by_driver(decision, values).await?
        } else {
            self.create(decision, values)
                .await
                .map_err(|error| error.in_replace("create"))?
        };
        self.notes.replacement_id = Some(record.shown_id().to_owned());
        Ok(record)
    }

    /// Records a mutation that took effect. It records first and complains second, so that a bad
    /// reply loses no object.
    pub(super) async fn record_result(
        &mut self,
        decision: &Decision,
        mutation: &OpenMutation,
        applied: Applied,
        promise: &Promise,
    ) -> JobResult<Arc<Record>> {
        let Instance {
            address, client, ..
        } = &decision.instance;
        let Applied { result, complaint } = applied;
        let completeness = result.completeness;
        let object_to_finish = if completeness == Completeness::NeedsUpdate {
            result.object.clone()
        } else {
            None
        };

        let record = self.commit_result(mutation, result).await?;
        self.note_applied(&record);
        if mutation.intent.mutation != Mutation::Update && completeness != Completeness::HalfMade {
            self.notes.is_renewed = true;
            let deposed_key = RecordKey::deposed(address.clone(), mutation.intent.token.clone());
            if self.session().state().records.contains_key(&deposed_key) {
                self.replace_stage = Some(ReplaceStage::NewCreated(deposed_key));
            }
        }
        if let Some(complaint) = complaint {
            return Err(complaint.into());
        }
        self.notes.changed_object = Some(ChangedObject {
            client: client.clone(),
            at_ms: self.io().now_ms(),
            may_vanish: decision.instance.directives.once,
        });

        if let Some(live) = object_to_finish {
            let values = FinalValues {
                config: record.config.clone(),
                replace_on: record.settings.replace_on.clone(),
            };
            return Box::pin(self.update_if_different(decision, &record, live, values)).await;
        }
        // The plans of its dependents rest on the promise.
        if let Some(field) = first_broken_promise(promise, &record) {
            return Err(client
                .driver
                .bad_reply(&format!("`{field}` is not what its diff had promised"))
                .into());
        }
        if mutation.intent.mutation == Mutation::Update {
            return Ok(record);
        }
        Box::pin(self.wait_until_readable(client, record)).await
    }

    /// Closes the intent. If it is that of a rename, other records follow in the same commit.
    async fn commit_result(
        &mut self,
        mutation: &OpenMutation,
        result: MutationResult,
    ) -> JobResult<Arc<Record>> {
        let (context, mut changes) = (self.context, Vec::new());
        let mut _turn = None;
        if let Some(rename) = mutation.rename() {
            _turn = Some(context.claims.rename_turn.lock().await);
            changes = rename.changes_to_follow(&self.session().state());
        }
        let (own_changes, record) = mutation.close_with_result(result);
        changes.extend(own_changes);
        self.record_applied(changes, record.clone()).await?;
        Ok(record)
    }

    /// Keeps the deletes of this round away from an object that has just been recorded.
    pub(super) fn note_applied(&self, record: &Arc<Record>) {
        let order = &self.round().schedule.order;
        if !order.delete_steps.is_empty() || !order.removal_steps.is_empty() {
            self.context.claims.note_applied(record);
        }
    }
}

fn first_broken_promise(promise: &Promise, record: &Record) -> Option<String> {
    if promise.id.as_ref().is_some_and(|id| *id != record.id) {
        return Some("id".to_owned());
    }
    broken_promise(&promise.outputs, &record.outputs).map(|path| path.to_string())
}
