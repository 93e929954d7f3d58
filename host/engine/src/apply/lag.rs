//! The waits that a slow or lagging server makes necessary around a mutation.

use std::sync::Arc;

use caisson_model::driver::{Object, Selector};
use caisson_model::state::{Change, Record};

use super::job::{Attempt, Job, Stop};
use crate::drivers::{Driver, Kind, Looks};
use crate::recovery::Subject;

impl Job<'_, '_, '_> {
    /// Pauses until the next read is due. False if there is to be none.
    pub(super) async fn wait_to_look_again(&self, looks: &mut Looks, reason: &str) -> bool {
        match looks.next_delay_ms(self.dispatch.session.io.now_ms()) {
            Some(ms) if !self.has_to_stop() => {
                self.pause(ms, reason.to_owned()).await;
                true
            }
            _ => false,
        }
    }

    /// The object that is where a create is to put its own. Reads may still show one that was just
    /// deleted, so an object counts only if it is there for as long as they can lag.
    pub(super) async fn find_lasting(&self, subject: &Subject<'_>) -> Attempt<Option<Object>> {
        let now_ms = self.dispatch.session.io.now_ms();
        let mut looks = Looks::new(now_ms, now_ms + subject.driver.read_lag_ms(subject.kind));
        loop {
            let Some(found) = self.find(subject).await? else {
                return Ok(None);
            };
            if !self
                .wait_to_look_again(
                    &mut looks,
                    "an object is in the way; it may only just have been deleted",
                )
                .await
            {
                return Ok(Some(found));
            }
        }
    }

    /// Waits until a read finds a new object, so that neither its dependents nor the next plan miss
    /// it.
    pub(super) async fn await_readable(
        &self,
        driver: &Driver,
        kind: &Kind,
        record: Arc<Record>,
    ) -> Attempt<Arc<Record>> {
        let mut doubts = record.doubts();
        let Some(until_ms) = doubts.unseen_until_ms.take() else {
            return Ok(record);
        };
        let mut looks = Looks::new(self.dispatch.session.io.now_ms(), until_ms);
        let live = loop {
            let problem = match driver.read(kind, Selector::Recorded(record.prior())).await {
                Ok(Some(found)) => break found.object,
                Ok(None) => "no read finds it".to_owned(),
                Err(error) => error.message,
            };
            if self
                .wait_to_look_again(&mut looks, "the object is made, but cannot be read yet")
                .await
            {
                continue;
            }
            if self.dispatch.is_halted() {
                return Ok(record);
            }
            return Err(Stop::Failed(format!(
                "the object is made and recorded, but cannot be read: {problem}. If this server's \
                 reads lag by more than {} s, raise the driver's `limits.readLag`",
                driver.read_lag_ms(kind).div_ceil(1000)
            )));
        };
        let mut record = Record::clone(&record);
        kind.record_object(&mut record, live);
        record.set_doubts(&doubts);
        let record = Arc::new(record);
        self.commit(vec![Change::PutRecord(record.clone())]).await?;
        Ok(record)
    }

    /// Call this before an object gives up its identity or is forgotten. Until an earlier create of
    /// it can no longer arrive, only the object's presence makes the server refuse that create.
    pub(super) async fn outlast_earlier_create(&self, driver: &Driver, record: &Record) -> Attempt {
        let Some(until_ms) = record.doubts().earlier_create_until_ms else {
            return Ok(());
        };
        let io = &self.dispatch.session.io;
        // The clock that set the deadline may have been ahead.
        let until_ms = until_ms.min(io.now_ms() + driver.longest_mutation_ms());
        if io.now_ms() < until_ms {
            let left_ms = until_ms - io.now_ms();
            let reason = format!(
                "waiting {} s, until an earlier create of it can no longer arrive",
                left_ms.div_ceil(1000)
            );
            self.pause(left_ms, reason).await;
        }
        if self.dispatch.is_halted() {
            Err(Stop::Halted)
        } else if io.now_ms() < until_ms {
            Err(Stop::Failed(
                "timed out while an earlier create of the object could still arrive".to_owned(),
            ))
        } else {
            Ok(())
        }
    }
}
