//! The rules for a create whose server replays tokens.
//!
//! Such a server may give its objects ids that no search can find. The only proof of what a lost
//! create did is then to send it again, with the same token and the same config.

use caisson_model::contract::{DriverError, ErrorKind};
use caisson_model::records::Mutation;

use super::open_mutation::OpenMutation;

/// One part in this many of a token's lifetime is not relied on. The run that first sent the token
/// may have been on a machine with another clock.
const CLOCK_MARGIN_DIVISOR: u64 = 10;

impl OpenMutation {
    /// Returns whether this is a create of a type that has a token lifetime.
    pub(crate) fn is_replayed_create(&self) -> bool {
        self.intent.mutation == Mutation::Create
            && self.client.description().token_lifetime_ms.is_some()
    }

    /// Returns whether the server would surely still know the create, if it was sent again now.
    pub(crate) fn can_be_replayed(&self) -> bool {
        let description = self.client.description();
        let (Some(lifetime_ms), Some(first_sent_ms)) =
            (description.token_lifetime_ms, self.intent.first_sent_ms)
        else {
            return false;
        };
        // A driver with another schema may make another request of the recorded config.
        if self.intent.record.schema_version != description.schema_version {
            return false;
        }
        let now_ms = self.client.session().io.now_ms();
        let margin_ms = lifetime_ms / CLOCK_MARGIN_DIVISOR;
        let do_clocks_agree = first_sent_ms <= now_ms + margin_ms;
        let arrives_by_ms = now_ms + self.client.driver.longest_mutation_ms();
        do_clocks_agree && arrives_by_ms + margin_ms < first_sent_ms.saturating_add(lifetime_ms)
    }

    /// Returns whether this is a create whose object may exist although no search finds it.
    pub(crate) fn is_untraceable(&self) -> bool {
        self.is_replayed_create() && self.intent.record.identity.is_none()
    }
}

/// Returns whether an error holds for every try that had the same token and config. Any other, such
/// as a refused login, says nothing of the earlier tries.
pub(crate) fn is_verdict_on_token(error: &DriverError) -> bool {
    error.ends_operation
        || error.is_refusal(ErrorKind::Invalid)
        || error.is_refusal(ErrorKind::AlreadyExists)
}
