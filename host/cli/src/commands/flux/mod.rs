//! `caisson flux`.

mod build;
mod remotes;
mod repository;
mod root;

use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::Ui;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print the objects that Flux would apply, with `postBuild` and `valuesFrom` resolved
    Build(build::Arguments),
}

pub(crate) fn run(command: Command, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    if !(global.value_files.is_empty() && global.sets.is_empty()) {
        return Err(Failure::usage(
            "`-f` and `--set` mean nothing to this command",
        ));
    }
    match command {
        Command::Build(arguments) => build::run(arguments, global, ui),
    }
}
