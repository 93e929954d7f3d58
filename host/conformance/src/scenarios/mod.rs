//! The scenarios, in the order in which they run. `docs/testing-drivers.md` says what each shows.

mod batch;
mod catalog;
mod changing;
mod lister;
mod reading;
mod recovery;
mod replacing;
mod unknown_outcome;

use caisson_model::contract::Abilities;

use crate::check::Check;
use crate::trial::Trial;

pub(crate) struct Scenario {
    pub name: &'static str,
    pub run: fn(&mut Trial) -> Check,
    /// A scenario for an optional interface is left out, and not skipped, where a driver lacks it.
    pub applies_to: fn(Abilities) -> bool,
}

pub(crate) const ALL: &[Scenario] = &[
    Scenario::new("empty-plan", reading::empty_plan),
    Scenario::new("reads-agree", reading::reads_agree),
    Scenario::new("outputs-resolve", reading::outputs_resolve),
    Scenario::new("diff-marks", reading::diff_marks),
    Scenario::new("diff-offline", reading::diff_offline),
    Scenario::new("import", reading::import),
    Scenario::new("update", changing::update),
    Scenario::new("refresh", changing::refresh),
    Scenario::new("stale-plan", replacing::stale_plan),
    Scenario::new("replace", replacing::replace),
    Scenario::new("protected-refused", replacing::protected_refused),
    Scenario::new("protected-allowed", replacing::protected_allowed),
    Scenario::new("replace-cascade", replacing::replace_cascade),
    Scenario::new("upsert", changing::upsert),
    Scenario::new("delete", changing::delete),
    Scenario::new("repeatable-delete", changing::repeatable_delete),
    Scenario::new("recovery", recovery::recovery),
    Scenario::new("unknown-outcome", unknown_outcome::unknown_outcome),
    Scenario::new("one-id-two-scopes", changing::one_id_two_scopes),
    Scenario::new("invalid", changing::invalid),
    Scenario::new("catalog", catalog::catalog).only_if(|driver| driver.catalog),
    Scenario::new("catalog-restore", catalog::catalog_restore).only_if(|driver| driver.catalog),
    Scenario::new("lister", lister::lister).only_if(|driver| driver.list),
    Scenario::new("batch", batch::batch).only_if(|driver| driver.batch),
];

impl Scenario {
    const fn new(name: &'static str, run: fn(&mut Trial) -> Check) -> Self {
        Self {
            name,
            run,
            applies_to: |_| true,
        }
    }

    const fn only_if(self, applies_to: fn(Abilities) -> bool) -> Self {
        Self { applies_to, ..self }
    }
}
