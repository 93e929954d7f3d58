//! `caisson destroy`.

use caisson_engine::PlanOptions;

use super::apply::{Consent, Job};
use super::plan::{Replacements, Scope};
use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::Ui;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    scope: Scope,
}

pub(crate) fn run(
    Arguments { consent, scope }: Arguments,
    global: &Global,
    ui: &Ui,
) -> Result<Exit, Failure> {
    let options = PlanOptions {
        destroy: true,
        ..scope.options(&Replacements::default())
    };
    Job {
        options,
        file: None,
        consent,
        parallelism: scope.parallelism,
    }
    .run(global, ui)
}
