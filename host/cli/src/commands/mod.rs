//! One file per command, each with its `Arguments` and a `run`.

mod apply;
mod chart;
mod completions;
mod destroy;
mod drift;
mod driver;
mod eval;
mod flux;
mod get;
mod graph;
mod init;
mod lock;
mod manual;
mod output;
mod plan;
mod push;
mod schema;
mod simulate;
mod state;
mod test;
mod types;
mod validate;
mod values;

use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::Ui;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Start a stack in this folder
    Init(init::Arguments),
    /// Fetch the stack's remote modules and charts, and pin them in caisson.lock
    Get(get::Arguments),
    /// Check the stack files, without credentials or state
    Validate,
    /// Run the stack's tests on a simulated world, with no servers, credentials or state
    Test(test::Arguments),
    /// Show what an apply would do, and change nothing
    Plan(plan::Arguments),
    /// Make the world match the stack files, or carry out a saved plan
    Apply(apply::Arguments),
    /// Delete everything that the stack manages
    Destroy(destroy::Arguments),
    /// Compare the records with the live objects and with the stack files
    Drift,
    /// Freeze the stack for a migration, or roll that back
    Lock(lock::Arguments),
    /// Print the outputs of the last apply
    Output(output::Arguments),
    /// Evaluate an expression
    Eval(eval::Arguments),
    /// Merge, substitute and explain values, for a stack or a Flux repository
    #[command(subcommand)]
    Values(values::Command),
    /// Render a Helm chart
    #[command(subcommand)]
    Chart(chart::Command),
    /// Build a Flux repository
    #[command(subcommand)]
    Flux(flux::Command),
    /// Print what depends on what, as Mermaid or DOT
    Graph(graph::Arguments),
    /// Inspect, edit, export or rekey the recorded state
    State(state::Arguments),
    /// List the types of the stack's drivers, or show one with a block to paste
    Types(types::Arguments),
    /// Print a JSON Schema of the stack file, for editors
    Schema,
    /// Write, inspect, add and test drivers
    Driver(driver::Arguments),
    /// Publish a module or a driver to an OCI registry
    Push(push::Arguments),
    /// Explore the plan in a browser, with nothing at stake
    Simulate(simulate::Arguments),
    /// Print a completion script for a shell
    Completions(completions::Arguments),
    /// Write the man pages into a folder
    #[command(hide = true)]
    Manual(manual::Arguments),
}

impl Command {
    /// `definition` builds the whole command line, for the two commands that describe it.
    pub(crate) fn run(
        self,
        global: &Global,
        ui: &Ui,
        definition: fn() -> clap::Command,
    ) -> Result<Exit, Failure> {
        match self {
            Self::Init(arguments) => init::run(arguments, ui),
            Self::Get(arguments) => get::run(arguments, global, ui),
            Self::Validate => validate::run(global, ui),
            Self::Test(arguments) => test::run(arguments, global, ui),
            Self::Plan(arguments) => plan::run(arguments, global, ui),
            Self::Apply(arguments) => apply::run(arguments, global, ui),
            Self::Destroy(arguments) => destroy::run(arguments, global, ui),
            Self::Drift => drift::run(global, ui),
            Self::Lock(arguments) => lock::run(arguments, global, ui),
            Self::Output(arguments) => output::run(arguments, global, ui),
            Self::Eval(arguments) => eval::run(arguments, global, ui),
            Self::Values(command) => values::run(command, global, ui),
            Self::Chart(command) => chart::run(command, global, ui),
            Self::Flux(command) => flux::run(command, global, ui),
            Self::Graph(arguments) => graph::run(arguments, global, ui),
            Self::State(arguments) => state::run(arguments, global, ui),
            Self::Types(arguments) => types::run(arguments, global, ui),
            Self::Schema => schema::run(global, ui),
            Self::Driver(arguments) => driver::run(arguments, global, ui),
            Self::Push(arguments) => push::run(arguments, global, ui),
            Self::Simulate(arguments) => simulate::run(arguments, global, ui),
            Self::Completions(arguments) => completions::run(arguments, definition(), ui),
            Self::Manual(arguments) => manual::run(arguments, definition(), ui),
        }
    }
}
