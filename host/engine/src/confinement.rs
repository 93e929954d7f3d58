//! Under a policy, keeps each stored secret with the drivers and targets that had it at the last
//! apply. An edit to the stack files then cannot send it anywhere else.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use caisson_model::contract::LoadedDriver;
use caisson_model::ids::Target;
use caisson_model::records::{DriverRecord, Snapshot};
use caisson_model::setup::{DriverSource, Grants};
use caisson_model::{Address, Value};

use crate::secrets::secret_leaves;

pub(crate) struct Confinement {
    /// The stored secrets, and whatever has been computed from them.
    guarded: RefCell<HashSet<String>>,
    /// The secrets that each driver had for each target.
    entrusted: RefCell<HashMap<(Address, Target), HashSet<String>>>,
    recorded_drivers: BTreeMap<Address, DriverRecord>,
}

/// The driver that is about to be given some values.
pub(crate) struct Recipient<'r> {
    pub name: &'r Address,
    pub source: &'r DriverSource,
    pub code: &'r LoadedDriver,
    /// This is the config as an apply would record it.
    pub config: &'r Value,
    pub grants: &'r Grants,
    /// This is `None` while the driver is being configured.
    pub target: Option<&'r Target>,
}

impl Confinement {
    pub(crate) fn new(state: &Snapshot) -> Self {
        let mut guarded = HashSet::new();
        let mut entrusted: HashMap<_, HashSet<_>> = HashMap::new();
        for record in state.recorded_and_intended() {
            let values = [&record.config, &record.outputs]
                .into_iter()
                .chain(&record.doubts.possibly_written);
            for secret in values.flat_map(secret_texts) {
                let recipient = (record.driver.clone(), record.target.clone());
                entrusted
                    .entry(recipient)
                    .or_default()
                    .insert(secret.clone());
                guarded.insert(secret);
            }
        }
        for driver in state.drivers.values() {
            guarded.extend(secret_texts(&driver.config));
        }
        Self {
            guarded: RefCell::new(guarded),
            entrusted: RefCell::new(entrusted),
            recorded_drivers: state.drivers.clone(),
        }
    }

    pub(crate) fn guard(&self, value: &Value) {
        self.guarded.borrow_mut().extend(secret_texts(value));
    }

    /// Guards what was computed from secrets that a driver may have, and lets that driver alone
    /// have it too.
    pub(crate) fn guard_for(&self, driver: &Address, target: &Target, value: &Value) {
        let mut entrusted = self.entrusted.borrow_mut();
        let secrets = entrusted
            .entry((driver.clone(), target.clone()))
            .or_default();
        for secret in secret_texts(value) {
            // A secret that was guarded already keeps the drivers that it had.
            if self.guarded.borrow_mut().insert(secret.clone()) {
                secrets.insert(secret);
            }
        }
    }

    pub(crate) fn guards_any_of(&self, value: &Value) -> bool {
        secret_texts(value).any(|secret| self.guarded.borrow().contains(&secret))
    }

    /// Fails if the values hold a guarded secret that the recipient did not have.
    pub(crate) fn check(&self, recipient: &Recipient<'_>, values: &[&Value]) -> Result<(), String> {
        for secret in values.iter().flat_map(|value| secret_texts(value)) {
            if !self.guarded.borrow().contains(&secret) {
                continue;
            }
            let reason = match self.recorded_drivers.get(recipient.name) {
                Some(recorded) if !recipient.is_same_as(recorded) => {
                    "its code, config or grants changed since the last apply"
                }
                Some(recorded) if self.had_secret(recipient, recorded, &secret) => continue,
                _ => "it did not have that secret, for this target, at the last apply",
            };
            return Err(format!(
                "the policy refuses to hand a stored secret to driver `{}`: {reason}",
                recipient.name
            ));
        }
        Ok(())
    }

    fn had_secret(&self, recipient: &Recipient<'_>, recorded: &DriverRecord, secret: &str) -> bool {
        if let Some(target) = recipient.target
            && let Some(secrets) = self
                .entrusted
                .borrow()
                .get(&(recipient.name.clone(), target.clone()))
            && secrets.contains(secret)
        {
            return true;
        }
        secret_texts(&recorded.config).any(|own| own == secret)
    }
}

impl Recipient<'_> {
    fn is_same_as(&self, recorded: &DriverRecord) -> bool {
        recorded.source.location == self.source.location
            // The digest of a built-in changes with each release.
            && (self.code.built_in || recorded.digest == self.code.digest)
            && recorded.config.same_data(self.config)
            && recorded.grants == *self.grants
    }
}

fn secret_texts(value: &Value) -> impl Iterator<Item = String> {
    secret_leaves(value)
        .into_iter()
        .map(|leaf| leaf.to_revealed_json().to_string())
}
