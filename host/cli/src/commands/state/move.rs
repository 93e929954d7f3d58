//! `caisson state move`.

use caisson_engine::surgery;
use caisson_model::Address;
use caisson_state::Store;
use serde_json::json;

use super::shared::{finish, parse_address, refused};
use crate::failure::Failure;
use crate::ui::{Ui, count};

const COMMAND: &str = "state move";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The address as it is recorded
    #[arg(value_parser = parse_address, required_unless_present = "from_name", requires = "to")]
    from: Option<Address>,
    /// The address that it has in the stack file now
    #[arg(value_parser = parse_address)]
    to: Option<Address>,
    /// Carry over the whole state that is recorded under this earlier `name`
    #[arg(long, value_name = "NAME", conflicts_with = "from")]
    from_name: Option<String>,
    /// With --from-name: the earlier environment, or '' for none [default: the same as now]
    #[arg(
        long,
        value_name = "NAME",
        requires = "from_name",
        conflicts_with = "from"
    )]
    from_env: Option<String>,
}

pub(super) fn run(arguments: Arguments, store: &Store, ui: &Ui) -> Result<(), Failure> {
    if let (Some(from), Some(to)) = (&arguments.from, &arguments.to) {
        return move_records(from, to, store, ui);
    }
    let name = arguments.from_name.unwrap_or_default();
    let environment = arguments.from_env.as_deref().or(store.environment());
    store.take_over(&name, environment, COMMAND)?;
    ui.result(&json!({ "moved": [], "from_name": name }), |out| {
        out.line(format_args!("The state of `{name}` is now this stack's."));
    });
    Ok(())
}

fn move_records(from: &Address, to: &Address, store: &Store, ui: &Ui) -> Result<(), Failure> {
    let (mut lease, snapshot) = store.acquire(COMMAND)?;
    let moved = surgery::move_records(&snapshot, from, to).map_err(refused)?;
    lease.write(&moved.changes)?;

    let resources = count(moved.addresses.len(), "resource");
    finish(lease, &format!("{resources} moved from {from} to {to}"), ui);
    let pairs: Vec<_> = moved
        .addresses
        .iter()
        .map(|(from, to)| json!({ "from": from, "to": to }))
        .collect();
    ui.result(&json!({ "moved": pairs }), |out| {
        for (from, to) in &moved.addresses {
            out.line(format_args!("Moved {from} to {to}"));
        }
    });
    Ok(())
}
