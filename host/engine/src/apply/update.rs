//! Changes an existing object in place, or takes one over.

use std::sync::Arc;

use caisson_model::FieldPath;
use caisson_model::contract::Object;
use caisson_model::records::{Change, Mutation, Record};

use super::job::{Job, JobError, JobResult};
use super::mutate::MutationEnd;
use crate::compare::changes::changed_fields;
use crate::drivers::refresh::{Refreshed, refresh_for_comparison};
use crate::plan::decision::{Decision, OldObject, Promise, Work};
use crate::plan::messages::changed_since_plan;
use crate::recovery::open_mutation::{OpenMutation, lasting_doubts};
use crate::reports::plan::Note;
use crate::resolve::instance::{Comparison, FinalValues, Instance};
use crate::schedule::steps::{Step, apply_step};
use crate::wording::listed;

impl Job<'_> {
    pub(super) async fn update(
        &mut self,
        decision: &Decision,
        values: &FinalValues,
    ) -> JobResult<Arc<Record>> {
        let instance = &decision.instance;
        let Some(old) = &decision.old else {
            return Box::pin(self.create(decision, values)).await;
        };
        // An import has no record in the state yet.
        let record = self
            .session()
            .current_record(&instance.address)
            .unwrap_or_else(|| old.record.clone());
        let Refreshed { record, live } =
            refresh_for_comparison(&instance.client, &record, &values.config).await?;
        if let Some(live) = live {
            // An earlier run's update may have landed since the plan. That is nobody else's change,
            // and leaves nothing to send.
            let mut has_landed = false;
            if self.repeated(Mutation::Update).is_some() {
                let comparison = instance.diff_existing(&record, live.clone(), &values.config);
                has_landed = comparison.await?.difference.changes.is_empty();
            }
            if !has_landed {
                let ignored = &instance.directives.settings.ignore_changes;
                self.check_unchanged_since_plan(old, &live, ignored)?;
            }
            return self
                .update_if_different(decision, &record, live, values.clone())
                .await;
        }
        // An earlier step may have taken the object with it, as the replace of a parent does.
        if self.follows_a_mutation && !matches!(decision.work, Work::Import) {
            self.note_that_dependents_may_be_gone(instance);
            return Box::pin(self.create_unless_run_once(decision, values)).await;
        }
        Err(JobError::Failed(
            "the object was deleted since the plan (run caisson plan again)".to_owned(),
        ))
    }

    /// Updates the object if it differs from the values, and records it either way. `known` is its
    /// record so far.
    pub(super) async fn update_if_different(
        &mut self,
        decision: &Decision,
        known: &Record,
        live: Object,
        mut values: FinalValues,
    ) -> JobResult<Arc<Record>> {
        let (instance, client) = (&decision.instance, &decision.instance.client);
        let Comparison {
            prior,
            config,
            difference,
        } = instance.diff_existing(known, live, &values.config).await?;
        values.config = config;
        let forcing_changes = difference.changes.iter().filter(|change| change.force_new);
        let forcing_fields: Vec<_> = forcing_changes.map(|change| &change.path).collect();
        if !forcing_fields.is_empty() {
            let reason = format!(
                "{} turned out to need a replace, which the plan did not show",
                listed(forcing_fields)
            );
            // Another round can plan that replace, but an object that is being taken over never
            // gets one.
            if self.session().current_record(&instance.address).is_some() {
                return Err(JobError::Postponed(reason));
            }
            return Err(JobError::Failed(reason));
        }

        let mut record = self.record_for(decision, values, difference.identity.clone());
        client
            .resource_type
            .record_object(&mut record, prior.object.clone());
        record.doubts = lasting_doubts(client, &known.doubts);
        if difference.changes.is_empty() {
            let record = Arc::new(record);
            // If an earlier run's update was to be sent again, it has turned up meanwhile.
            let mut changes = self.close_repeated(Mutation::Update);
            changes.push(Change::PutRecord(record.clone()));
            self.record_applied(changes, record.clone()).await?;
            self.note_applied(&record);
            return Ok(record);
        }

        if record.identity != known.identity {
            self.wait_out_earlier_create(&client.driver, known).await?;
        }
        let mut mutation = self.new_mutation(client, Mutation::Update, record);
        let is_rename = mutation.rename().is_some();
        if is_rename {
            Box::pin(self.claim_new_name(decision, &mutation)).await?;
        }
        match self.mutate(&mut mutation, Some(&prior), Vec::new()).await? {
            MutationEnd::Applied(applied) => {
                // The id in a diff is the one that a new object would get.
                let mut promise = Promise::from(difference);
                if !is_rename {
                    promise.id = None;
                }
                self.record_result(decision, &mutation, applied, &promise)
                    .await
            }
            MutationEnd::Failed(error) => Err(error.into()),
        }
    }

    /// Seeing the new name free now is what lets recovery take an object of that name to be ours.
    async fn claim_new_name(&self, decision: &Decision, mutation: &OpenMutation) -> JobResult {
        if let Some(identity) = &mutation.intent.record.identity {
            self.claim_identity(decision, identity, None)?;
        }
        if mutation.find_object().await?.is_some() {
            let error = "another object has the new name; remove or rename that one first, or \
                 choose another name";
            return Err(JobError::Failed(error.to_owned()));
        }
        Ok(())
    }

    /// Refuses to touch an object that someone else has changed since the plan.
    pub(super) fn check_unchanged_since_plan(
        &self,
        planned: &OldObject,
        live: &Object,
        ignored: &[FieldPath],
    ) -> JobResult {
        // An earlier step of this apply may be the cause of any difference. And after an update
        // with an unknown outcome, the plan read other fields than this read did.
        if self.follows_a_mutation || !planned.record.doubts.possibly_written.is_empty() {
            return Ok(());
        }
        let Some(seen) = &planned.live else {
            return Err(JobError::Failed(
                "the object appeared since the plan (run caisson plan again)".to_owned(),
            ));
        };
        let fields = changed_fields(&seen.config, &live.config, ignored);
        if !fields.is_empty() {
            return Err(JobError::Failed(changed_since_plan(&fields)));
        }
        Ok(())
    }

    /// Only another round reads those dependents again, so a run that stops after this one must say
    /// so.
    fn note_that_dependents_may_be_gone(&mut self, instance: &Instance) {
        self.notes.wants_another_round = true;
        let round = self.round();
        let steps = &round.schedule.order.steps;
        for link in steps.links_from(apply_step(instance.node)) {
            if let Step::Apply(node) = steps.step(link.later)
                && round.decisions.of(node).is_some()
            {
                let reason = "it went with its parent, so what depends on it has to be read again";
                self.notes
                    .postponed
                    .push(Note::new(&instance.address, reason));
                return;
            }
        }
    }
}
