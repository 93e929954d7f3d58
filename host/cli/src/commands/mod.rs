//! One file per command, each with its `Arguments` and a `run`.

mod completions;
mod init;
mod manual;

use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::Ui;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Start a stack in this folder
    Init(init::Arguments),
    /// Print a completion script for a shell
    Completions(completions::Arguments),
    /// Write the man pages into a folder
    #[command(hide = true)]
    Manual(manual::Arguments),
}

impl Command {
    pub(crate) fn run(self, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
        match self {
            Self::Init(arguments) => init::run(arguments, ui),
            Self::Completions(arguments) => completions::run(arguments, ui),
            Self::Manual(arguments) => manual::run(arguments, ui),
        }
    }
}
