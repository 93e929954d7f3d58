//! `caisson values`.

mod explain;
mod input;
pub(super) mod merge;
pub(super) mod placeholders;
mod render;
mod subst;

use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::Ui;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Merge values files as Helm does, then apply each --set
    Merge(merge::Arguments),
    /// Expand ${...} in standard input from the environment, as `flux envsubst` does
    Subst(subst::Arguments),
    /// Print Flux objects with `valuesFrom` and `postBuild` resolved
    Render(render::Arguments),
    /// Show which layer set one of the stack's values, and which it overrode
    Explain(explain::Arguments),
}

pub(crate) fn run(command: Command, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    if matches!(command, Command::Subst(_) | Command::Render(_))
        && !(global.value_files.is_empty() && global.sets.is_empty())
    {
        return Err(
            Failure::usage("`-f` and `--set` mean nothing to this command")
                .help("use them with `values merge`"),
        );
    }
    match command {
        Command::Merge(arguments) => merge::run(arguments, global, ui),
        Command::Subst(arguments) => subst::run(arguments, global, ui),
        Command::Render(arguments) => render::run(arguments, global, ui),
        Command::Explain(arguments) => explain::run(arguments, global, ui),
    }
}
