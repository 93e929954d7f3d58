//! Lets the objects of a serial group change one at a time.
//!
//! A job takes its turn before it reads its object or writes an intent. So it sees what the job
//! before it wrote, and a kill during the wait leaves nothing to recover.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use async_lock::{Semaphore, SemaphoreGuardArc};
use caisson_model::Value;
use caisson_model::ids::Target;

use super::job::{Job, JobError, JobResult};
use crate::drivers::client::Client;
use crate::drivers::serial_group::SerialGroup;

/// One permit for each group that the round has met.
pub(super) type Turns = RefCell<HashMap<SerialGroup, Arc<Semaphore>>>;

impl Job<'_> {
    /// Waits until no other object of this one's group is being changed. The turn lasts until the
    /// result is dropped, and a job must hold only one at a time.
    pub(super) async fn take_turn(
        &mut self,
        client: &Client,
        target: &Target,
        config: &Value,
    ) -> JobResult<Option<SemaphoreGuardArc>> {
        let Some(group) = client.resource_type.serial_rule.group_of(target, config) else {
            return Ok(None);
        };
        let permit = self
            .context
            .turns
            .borrow_mut()
            .entry(group)
            .or_insert_with(|| Arc::new(Semaphore::new(1)))
            .clone();
        if let Some(turn) = permit.try_acquire_arc() {
            return Ok(Some(turn));
        }

        // The job whose turn it is may need this place when it comes back from a pause.
        let started_ms = self.io().now_ms();
        self.place = None;
        let turn = permit.acquire_arc().await;
        self.place = Some(self.window.acquire().await);
        // A resource's `timeout` is for its own work.
        let waited_ms = self.io().now_ms().saturating_sub(started_ms);
        if let Some(deadline_ms) = &mut self.deadline_ms {
            *deadline_ms += waited_ms;
        }
        if self.is_halted() {
            return Err(JobError::Halted);
        }
        Ok(Some(turn))
    }
}
