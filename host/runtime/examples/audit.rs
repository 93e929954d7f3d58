//! Applies the stack in the current folder, refuses to delete anything, and logs each outcome.

use std::process::ExitCode;

use caisson_runtime::engine::{ActionKind, ApplyOptions, Outcome, Overrides, Plan};
use caisson_runtime::{Error, Hooks, Options, Runtime, Workspace, with_large_stack};

struct Audit;

impl Hooks for Audit {
    fn approve(&mut self, plan: &Plan) -> bool {
        !plan
            .actions
            .iter()
            .any(|each| matches!(each.action, ActionKind::Delete | ActionKind::Replace))
    }

    fn action_complete(&mut self, outcome: &Outcome) {
        println!(
            "{} {}: {:?}",
            outcome.action, outcome.resource, outcome.status
        );
    }
}

fn main() -> Result<ExitCode, Error> {
    let report = with_large_stack(|| {
        let runtime = Runtime::new(Options::new("."))?;
        Workspace::open(&runtime, Overrides::default())?.apply(ApplyOptions::default(), &mut Audit)
    })??;
    report
        .errors
        .iter()
        .for_each(|failed| eprintln!("{}: {}", failed.resource, failed.error));
    let exit = if report.errors.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    };
    report.fatal.map_or(Ok(exit), |fatal| Err(fatal.into()))
}
