//! Validates the stack in the current folder, and then locks it.

use caisson_runtime::embed::{
    EngineError, Error, LockOptions, LockOutcome, LockReport, NoHooks, Options, Overrides,
    RunOutcome, Runtime, Validated, Workspace, commands, with_large_stack,
};

fn main() -> Result<(), Error> {
    with_large_stack(freeze)?
}

fn freeze() -> Result<(), Error> {
    let runtime = Runtime::new(Options::new("."))?;
    let workspace = Workspace::open(&runtime, Overrides::default())?;
    let validated: Validated = workspace.run_without_state(commands::validate)??;

    let mut options = LockOptions::default();
    options.who = "release bot".into();
    let start = |context| commands::lock(context, options);
    let report = workspace.run_writing("lock", &mut NoHooks, start, summarise)??;
    println!("{} resources: {:?}", validated.resources, report.outcome);
    Ok(())
}

/// The history is not sealed, so the summary leaves out the error's text.
fn summarise(result: &Result<LockReport, EngineError>) -> (RunOutcome, String) {
    let outcome = match result {
        Ok(report) if report.outcome == LockOutcome::Refused => RunOutcome::Abandoned,
        Ok(_) => RunOutcome::Succeeded,
        Err(_) => RunOutcome::Failed,
    };
    (outcome, "before a release".into())
}
