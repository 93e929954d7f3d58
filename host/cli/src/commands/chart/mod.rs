//! `caisson chart`.

mod location;
mod render;

use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::Ui;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print a chart's objects as `helm template` does, with no stack and no cluster
    Render(render::Arguments),
}

pub(crate) fn run(command: Command, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    match command {
        Command::Render(arguments) => render::run(arguments, global, ui),
    }
}
