//! The rules for a create whose server replays tokens.
//!
//! Such a server may give its objects ids that no search can find. The only proof of what a lost
//! create did is then to send it again, with the same token and the same config.

use std::rc::Rc;

use caisson_model::records::Mutation;

use super::open_mutation::OpenMutation;
use super::report::Replay;
use crate::drivers::driver::Driver;

/// One part in this many of a token's lifetime is not relied on. The run that first sent the token
/// may have been on a machine with another clock.
const CLOCK_MARGIN_DIVISOR: u64 = 10;

/// For this long after its create, an object counts as gone only if reads miss it for the whole read
/// lag, even if one has shown it before. No search would find it again, so one stale read could lose
/// it for good.
pub(super) const YOUNG_OBJECT_MS: u64 = 300_000;

impl OpenMutation {
    /// Returns whether this is a create of a type that has a token lifetime.
    pub(crate) fn is_replayed_create(&self) -> bool {
        self.intent.mutation == Mutation::Create
            && self.client.description().token_lifetime_ms.is_some()
    }

    /// Call this just before the intent is written. Only the first time counts.
    pub(crate) fn note_first_send(&mut self) {
        if !self.is_replayed_create() || self.intent.first_sent_ms.is_some() {
            return;
        }
        self.intent.first_sent_ms = Some(self.client.session().io.now_ms());
        let config = self.client.driver.config_for_mutations();
        if !config.has_secret() && !config.has_unknown() {
            self.intent.driver_config = Some(config);
        }
    }

    /// Returns whether the server would surely still know the create, if it was sent again now.
    pub(crate) fn can_be_replayed(&self) -> bool {
        if !self.is_replayed_create() {
            return false;
        }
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

    /// Returns whether the create was sent without a look at its place. An object that its failure
    /// names may then have been there before.
    pub(crate) fn may_have_met_a_stranger(&self) -> bool {
        let intent = &self.intent;
        self.is_replayed_create() && intent.record.identity.is_some() && !intent.identity_was_free
    }

    /// Returns whether this is a create whose object may exist although no search finds it.
    pub(crate) fn is_untraceable(&self) -> bool {
        self.is_replayed_create() && self.intent.record.identity.is_none()
    }
}

/// A replay has to be the very same request, and the driver's config may have gone into that, as
/// default tags do. So each gets a driver with the config of its first send.
pub(super) fn give_drivers_of_their_own<'r>(replays: impl Iterator<Item = &'r mut Replay>) {
    let mut copies: Vec<Rc<Driver>> = Vec::new();
    for Replay { client, intent } in replays {
        let current = &client.driver;
        let config = intent
            .driver_config
            .clone()
            .unwrap_or_else(|| current.config_for_mutations());
        let is_suitable =
            |copy: &&Rc<Driver>| copy.name == current.name && *copy.settings.config == config;
        client.driver = match copies.iter().find(is_suitable) {
            Some(copy) => copy.clone(),
            None => {
                let copy = Rc::new(current.copy_with_config(config));
                copies.push(copy.clone());
                copy
            }
        };
    }
}
