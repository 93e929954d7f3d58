//! `caisson state`: look at the state, and edit it without touching any real object.

mod export;
mod forget;
mod history;
mod import;
mod list;
mod r#move;
mod rekey;
mod rewrite;
mod show;

use caisson_model::state::Snapshot;
use caisson_model::{Address, Diagnostic, SyntaxError, nearest};
use caisson_state::{Lease, Outcome};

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
    /// Record a resource, a collection or a nested stack under another address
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
        Command::Move(arguments) => r#move::run(arguments, store, ui),
        Command::Forget(arguments) => forget::run(arguments, store, ui),
        Command::Export(arguments) => export::run(arguments, store, ui),
        Command::Import(arguments) => import::run(arguments, store, ui),
        Command::History(arguments) => history::run(arguments, store, ui),
        Command::Rekey => rekey::run(store, ui),
    }?;
    Ok(Exit::Fine)
}

fn address(text: &str) -> Result<Address, String> {
    text.parse().map_err(|error: SyntaxError| {
        format!("{error}; quote an address that has a key, as in 'site[\"eu\"]'")
    })
}

/// The address of each record and of each unfinished action.
fn addresses(snapshot: &Snapshot) -> impl Iterator<Item = &Address> {
    let unfinished = snapshot.intents.values().map(|intent| &intent.record.key);
    snapshot
        .records
        .keys()
        .chain(unfinished)
        .map(|key| &key.address)
}

fn require_recorded(snapshot: &Snapshot, wanted: &Address) -> Result<(), Failure> {
    if addresses(snapshot).any(|address| wanted.contains(address)) {
        return Ok(());
    }
    let help = match nearest(wanted.as_str(), addresses(snapshot).map(Address::as_str)) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "`caisson state list` shows what is".into(),
    };
    Err(Failure::invalid(vec![
        Diagnostic::error(format!("nothing is recorded at `{wanted}`")).help(help),
    ]))
}

/// The edit is already durable, so a history that cannot be written is only worth a warning.
fn finish(lease: Lease, summary: &str, ui: &Ui) {
    if let Err(error) = lease.finish(Outcome::Succeeded, summary) {
        ui.warn(format!(
            "the change is made, but is missing from the history: {error}"
        ));
    }
}
