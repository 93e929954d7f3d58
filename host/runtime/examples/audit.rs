//! Applies the stack in the current folder, refuses to delete anything, and logs each outcome.

use std::process::ExitCode;

use caisson_runtime::embed::{
    ActionKind, ApplyOptions, Error, Hooks, Options, Outcome, Overrides, Plan, Runtime, Workspace,
    with_large_stack,
};

struct Audit;

impl Hooks for Audit {
    fn approve(&mut self, plan: &Plan) -> bool {
        let mut actions = plan.actions.iter();
        !actions.any(|each| matches!(each.action, ActionKind::Delete | ActionKind::Replace))
    }

    fn action_complete(&mut self, outcome: &Outcome) {
        let (action, resource) = (outcome.action, &outcome.resource);
        println!("{action} {resource}: {:?}", outcome.status);
    }
}

fn main() -> Result<ExitCode, Error> {
    let report = with_large_stack(|| {
        let runtime = Runtime::new(Options::new("."))?;
        let workspace = Workspace::open(&runtime, Overrides::default())?;
        workspace.apply(ApplyOptions::default(), &mut Audit)
    })??;
    for failed in &report.errors {
        eprintln!("{}: {}", failed.resource, failed.error);
    }
    match report.fatal {
        Some(fatal) => Err(fatal.into()),
        None if report.errors.is_empty() => Ok(ExitCode::SUCCESS),
        None => Ok(ExitCode::FAILURE),
    }
}
