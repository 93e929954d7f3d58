//! Under a policy, keeps each stored secret with the drivers and targets that had it at the last
//! apply.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use caisson_model::driver::{Call, Prior, Selector};
use caisson_model::state::{DriverRecord, Snapshot};
use caisson_model::{Address, Value};

use crate::drivers::Driver;
use crate::secrets::secret_leaves;

pub(crate) struct Confinement {
    /// The stored secrets, and whatever was computed from them.
    guarded: RefCell<HashSet<String>>,
    /// By driver and target.
    entrusted: HashMap<(Address, String), HashSet<String>>,
    drivers: BTreeMap<Address, DriverRecord>,
}

impl Confinement {
    pub(crate) fn new(state: &Snapshot) -> Self {
        let mut entrusted: HashMap<_, HashSet<_>> = HashMap::new();
        let intended = state.intents.values().map(|intent| &intent.record);
        for record in state
            .records
            .values()
            .map(|record| &**record)
            .chain(intended)
            .filter(|each| each.has_secret())
        {
            let held = entrusted
                .entry((record.driver.clone(), record.target.clone()))
                .or_default();
            held.extend(leaves(&record.config).chain(leaves(&record.outputs)));
            held.extend(record.doubts().possibly_written.iter().flat_map(leaves));
        }
        let in_configs = state
            .drivers
            .values()
            .flat_map(|driver| leaves(&driver.config));
        let guarded = entrusted
            .values()
            .flatten()
            .cloned()
            .chain(in_configs)
            .collect();
        Self {
            guarded: RefCell::new(guarded),
            entrusted,
            drivers: state.drivers.clone(),
        }
    }

    pub(crate) fn guard(&self, value: &Value) {
        self.guarded.borrow_mut().extend(leaves(value));
    }

    /// Guards the secrets of a value that was computed from a guarded one.
    pub(crate) fn spread<'v>(&self, sources: impl IntoIterator<Item = &'v Value>, value: &Value) {
        if sources
            .into_iter()
            .flat_map(leaves)
            .any(|leaf| self.guarded.borrow().contains(&leaf))
        {
            self.guard(value);
        }
    }

    /// `target` is nothing while the driver is being configured.
    pub(crate) fn check(
        &self,
        driver: &Driver,
        target: Option<&str>,
        values: &[&Value],
    ) -> Result<(), String> {
        let recorded = self
            .drivers
            .get(&driver.name)
            .filter(|recorded| is_unchanged(driver, recorded));
        let entrusted = target.and_then(|target| {
            self.entrusted
                .get(&(driver.name.clone(), target.to_owned()))
        });
        let had = |leaf: &String| {
            recorded.is_some_and(|recorded| {
                entrusted.is_some_and(|held| held.contains(leaf))
                    || leaves(&recorded.config).any(|own| own == *leaf)
            })
        };
        let guarded = self.guarded.borrow();
        if values
            .iter()
            .flat_map(|value| leaves(value))
            .all(|leaf| !guarded.contains(&leaf) || had(&leaf))
        {
            return Ok(());
        }
        let why = match (recorded, self.drivers.contains_key(&driver.name)) {
            (None, true) => "its code, config or grants changed since the last apply",
            _ => "it did not have that secret, for this target, at the last apply",
        };
        Err(format!(
            "the policy refuses to hand a stored secret to driver `{}`: {why}",
            driver.name
        ))
    }
}

fn is_unchanged(driver: &Driver, recorded: &DriverRecord) -> bool {
    let code = &driver.code;
    recorded.source.location == code.source.location
        && (code.loaded.built_in || recorded.digest == code.loaded.digest)
        && recorded.config.same_data(&driver.values.config)
        && recorded.grants == driver.values.grants
}

fn leaves(value: &Value) -> impl Iterator<Item = String> {
    secret_leaves(value)
        .into_iter()
        .map(|leaf| leaf.to_revealed_json().to_string())
}

/// Every value that a call shows to the driver.
pub(crate) fn values_in(call: &Call) -> Vec<&Value> {
    fn of(prior: &Prior) -> Vec<&Value> {
        vec![&prior.applied, &prior.object.config, &prior.object.outputs]
    }
    match call {
        Call::Target
        | Call::Poll { .. }
        | Call::Finalize { .. }
        | Call::DescribeChangeSet { .. } => Vec::new(),
        Call::Diff {
            prior: None,
            config,
            ..
        }
        | Call::Create { config, .. }
        | Call::Discard { config, .. }
        | Call::Read {
            selector: Selector::ByConfig { config, .. } | Selector::ById { config, .. },
            ..
        } => {
            vec![config]
        }
        Call::Diff {
            prior: Some(prior),
            config,
            ..
        }
        | Call::Update { prior, config, .. }
        | Call::Replace { prior, config, .. } => [of(prior), vec![config]].concat(),
        Call::Read {
            selector: Selector::Recorded(prior),
            ..
        }
        | Call::Delete { prior, .. }
        | Call::StartChangeSets { prior, .. }
        | Call::CleanUpChangeSets { prior, .. }
        | Call::PlanRetention { prior, .. }
        | Call::Retain { prior, .. }
        | Call::Release { prior, .. } => of(prior),
    }
}
