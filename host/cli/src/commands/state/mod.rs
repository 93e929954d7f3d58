//! `caisson state`: look at the state, and edit it without touching any real object.

mod export;
mod forget;
mod history;
mod import;
mod list;
mod r#move;
mod move_into;
mod rekey;
mod shared;
mod show;

use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::Ui;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the recorded resources
    List(list::Arguments),
    /// Show what is recorded of one resource
    Show(show::Arguments),
    /// Record a resource, a collection or a nested stack under another address, or in another stack
    Move(r#move::Arguments),
    /// Stop managing resources, and leave their objects as they are
    Forget(forget::Arguments),
    /// Write the state as JSON, with its secrets sealed
    Export(export::Arguments),
    /// Load an export into this stack's store
    Import(import::Arguments),
    /// List the runs that took the lease, newest first
    History(history::Arguments),
    /// Seal the state with a new key
    Rekey,
}

pub(crate) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    let workspace = global.workspace(ui)?;
    let store = workspace.store()?;
    match arguments.command {
        Command::List(arguments) => list::run(arguments, store, ui),
        Command::Show(arguments) => show::run(arguments, store, ui),
        Command::Move(arguments) => r#move::run(arguments, &workspace, global, ui),
        Command::Forget(arguments) => forget::run(arguments, &workspace, ui),
        Command::Export(arguments) => export::run(arguments, store, ui),
        Command::Import(arguments) => import::run(arguments, &workspace, ui),
        Command::History(arguments) => history::run(arguments, store, ui),
        Command::Rekey => rekey::run(&workspace, ui),
    }?;
    Ok(Exit::Fine)
}
