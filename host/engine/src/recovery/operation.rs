//! Polls an operation that an earlier run began, and works out what it left.

use caisson_model::contract::{DriverError, ErrorKind, Outcome, Progress};

use super::advice::LONGER_WAIT;
use super::evidence::Evidence;
use super::open_mutation::{OpenMutation, PENDING_LIMIT_MS};
use crate::drivers::retries::poll_delay_ms;

pub(super) enum OperationEnd {
    /// It is over, or forgotten, and this is what the reply or a read shows.
    Over(Evidence),
    /// It is a create, which the server says has failed, and no object of it is known.
    FailedCreate(DriverError),
    /// It may still be running. The text follows words such as "an interrupted create".
    NotSeenToEnd(String),
}

/// `timeout_ms` is the resource's `timeout`.
pub(super) async fn finish_operation(
    mutation: &OpenMutation,
    mut operation: String,
    timeout_ms: Option<u64>,
) -> OperationEnd {
    let client = &mutation.client;
    let io = &client.session().io;
    let deadline_ms = io.now_ms() + timeout_ms.unwrap_or(PENDING_LIMIT_MS);
    io.report_waiting(
        mutation.intent.record.address(),
        "an operation that an earlier run began".to_owned(),
    );

    loop {
        if io.is_interrupted() {
            return OperationEnd::NotSeenToEnd("is still in progress".to_owned());
        }
        if io.now_ms() >= deadline_ms {
            return OperationEnd::NotSeenToEnd(format!("is still in progress ({LONGER_WAIT})"));
        }
        match client.poll(&operation).await {
            Ok(Progress::Pending {
                operation: next,
                retry_after_ms,
            }) => {
                operation = next;
                io.pause(poll_delay_ms(retry_after_ms)).await;
            }
            Ok(Progress::Finished { object, notes, .. }) => {
                return match mutation.result_of_reply(object, notes) {
                    Some(result) => OperationEnd::Over(Evidence::TookEffect(result)),
                    None => watch(mutation).await,
                };
            }
            Err(error) if mutation.is_failure_of_poll_alone(&error) => {
                return OperationEnd::NotSeenToEnd(format!("could not be polled ({error})"));
            }
            Err(error) => return after_failure(mutation, &error).await,
        }
    }
}

async fn after_failure(mutation: &OpenMutation, error: &DriverError) -> OperationEnd {
    if let Some(result) = mutation.result_of_failure(error) {
        return OperationEnd::Over(Evidence::TookEffect(result));
    }
    // A server that replays tokens had only this one operation for all the tries of the create.
    let is_last_word = mutation.is_replayed_create() && error.ends_operation;
    if is_last_word && (error.outcome == Outcome::Unchanged || mutation.is_untraceable()) {
        return OperationEnd::FailedCreate(error.clone());
    }
    // The object has its record, and the plan reads it anyway. Only a delete that found nothing to
    // delete may have got what it wanted.
    let makes_an_object = mutation.intent.mutation.makes_an_object();
    if error.ends_operation && !makes_an_object && error.kind != ErrorKind::NotFound {
        return OperationEnd::Over(Evidence::NotSeen);
    }
    watch(mutation).await
}

/// The operation is over without saying what it left, and reads may not show that yet.
async fn watch(mutation: &OpenMutation) -> OperationEnd {
    let io = &mutation.client.session().io;
    let until_ms = io.now_ms() + mutation.client.read_lag_ms();
    match mutation.watch_until(until_ms).await {
        Evidence::NotSeen if io.is_interrupted() => {
            OperationEnd::NotSeenToEnd("is still in progress".to_owned())
        }
        evidence => OperationEnd::Over(evidence),
    }
}
