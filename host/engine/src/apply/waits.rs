//! The waits around a mutation: for a slow or lagging server, and for a resource's `waitFor`.

use std::sync::Arc;

use caisson_model::Value;
use caisson_model::contract::{DriverError, Object, Selector};
use caisson_model::records::{Change, Record};

use super::job::{Job, JobError, JobResult};
use crate::drivers::client::Client;
use crate::drivers::driver::Driver;
use crate::drivers::retries::Rereads;
use crate::plan::messages::failed_for_good;
use crate::recovery::open_mutation::{OpenMutation, lasting_doubts};
use crate::resolve::instance::Instance;
use crate::resolve::wait::Readiness;
use crate::wording::seconds;

/// How long a `waitFor` is waited for where the resource sets no `timeout`.
const CONDITION_LIMIT_MS: u64 = 600_000;
const FIRST_CONDITION_DELAY_MS: u64 = 100;
const LONGEST_CONDITION_DELAY_MS: u64 = 5000;

impl Job<'_> {
    /// Pauses until the next read is due. Returns `false` if there is to be none.
    pub(super) async fn wait_to_read_again(&mut self, rereads: &mut Rereads, reason: &str) -> bool {
        let Some(delay_ms) = rereads.next_delay_ms(self.io().now_ms()) else {
            return false;
        };
        if self.has_to_stop() {
            return false;
        }
        self.pause(delay_ms, reason.to_owned()).await;
        true
    }

    /// Returns the object that is where a create is to put its own. Reads may still show one that
    /// was just deleted, so an object counts only if it is there for as long as they can lag.
    pub(super) async fn find_lasting_object(
        &mut self,
        create: &OpenMutation,
    ) -> Result<Option<Object>, DriverError> {
        let now_ms = self.io().now_ms();
        let mut rereads = Rereads::new(now_ms, now_ms + create.client.read_lag_ms());
        loop {
            let Some(found) = create.find_object().await? else {
                return Ok(None);
            };
            let reason = "an object is in the way; it may only just have been deleted";
            if !self.wait_to_read_again(&mut rereads, reason).await {
                return Ok(Some(found));
            }
        }
    }

    /// Waits until a read finds a new object, so that neither its dependents nor the next plan miss
    /// it.
    pub(super) async fn wait_until_readable(
        &mut self,
        client: &Client,
        record: Arc<Record>,
    ) -> JobResult<Arc<Record>> {
        let Some(until_ms) = record.doubts.unseen_until_ms else {
            return Ok(record);
        };
        let now_ms = self.io().now_ms();
        let mut rereads = Rereads::new(now_ms, until_ms.min(now_ms + client.read_lag_ms()));
        let live = loop {
            let problem = match client.read(Selector::Recorded(record.prior())).await {
                Ok(Some(found)) => break found.object,
                Ok(None) => "no read finds it".to_owned(),
                Err(error) => error.message,
            };
            if self
                .wait_to_read_again(&mut rereads, "the object is made, but cannot be read yet")
                .await
            {
                continue;
            }
            if self.is_halted() {
                return Ok(record);
            }
            return Err(JobError::Failed(format!(
                "the object is made and recorded, but cannot be read: {problem}. If this server's \
                 reads lag by more than {}, raise the driver's `limits.readLag`",
                seconds(client.read_lag_ms())
            )));
        };

        let mut record = Record::clone(&record);
        client.resource_type.record_object(&mut record, live);
        record.doubts.unseen_until_ms = lasting_doubts(client, &record.doubts).unseen_until_ms;
        let record = Arc::new(record);
        self.commit(vec![Change::PutRecord(record.clone())]).await?;
        Ok(record)
    }

    /// Call this before an object gives up its identity or is forgotten. Until an earlier create of
    /// it can no longer arrive, only the object's presence makes the server refuse that create.
    pub(super) async fn wait_out_earlier_create(
        &mut self,
        driver: &Driver,
        record: &Record,
    ) -> JobResult {
        let Some(until_ms) = record.doubts.earlier_create_until_ms else {
            return Ok(());
        };
        let io = self.io();
        // The clock that set the deadline may have been ahead.
        let until_ms = until_ms.min(io.now_ms() + driver.longest_mutation_ms());
        if io.now_ms() < until_ms {
            let left_ms = until_ms - io.now_ms();
            let reason = format!(
                "waiting {}, until an earlier create of it can no longer arrive",
                seconds(left_ms)
            );
            self.pause(left_ms, reason).await;
        }
        if self.is_halted() {
            return Err(JobError::Halted);
        }
        if io.now_ms() < until_ms {
            return Err(JobError::Failed(
                "timed out while an earlier create of the object could still arrive".to_owned(),
            ));
        }
        Ok(())
    }

    /// Returns the instance's fields once its `waitFor` holds, and fails if its `failWhen` does.
    pub(super) async fn wait_for_condition(
        &mut self,
        instance: &Instance,
        mut record: Arc<Record>,
    ) -> JobResult<Value> {
        let client = &instance.client;
        let limit_ms = self.io().now_ms() + CONDITION_LIMIT_MS;
        let mut delay_ms = FIRST_CONDITION_DELAY_MS;
        loop {
            let fields = client.resource_type.fields_of_record(&record);
            let Some(wait) = &instance.wait else {
                return Ok(fields);
            };
            let last_error = match wait.readiness(&self.round().evaluator, &fields) {
                Readiness::Ready => return Ok(fields),
                Readiness::NotYet(None) => String::new(),
                Readiness::NotYet(Some(error)) => format!(" ({error})"),
                Readiness::Failed(readings) => {
                    return Err(JobError::Failed(failed_for_good(
                        record.address(),
                        wait,
                        &readings,
                    )));
                }
            };
            let (not_yet, awaited_moment) = wait.words();
            if self.is_halted() || self.is_overdue(limit_ms) {
                let why = if self.is_halted() {
                    "the run was stopped"
                } else {
                    "timed out"
                };
                return Err(JobError::Failed(format!(
                    "{why} before {awaited_moment}{last_error}"
                )));
            }

            self.pause(delay_ms, format!("{not_yet}{last_error}")).await;
            delay_ms = LONGEST_CONDITION_DELAY_MS.min(delay_ms * 2);
            let Some(live) = client.refresh(&record).await? else {
                return Err(JobError::Failed(format!(
                    "the object was deleted before {awaited_moment}"
                )));
            };
            if live.outputs != record.outputs {
                client
                    .resource_type
                    .record_object(Arc::make_mut(&mut record), live);
                self.commit(vec![Change::PutRecord(record.clone())]).await?;
            }
        }
    }
}
