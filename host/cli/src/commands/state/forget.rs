//! `caisson state forget`.

use caisson_engine::surgery;
use caisson_model::Address;
use caisson_runtime::Workspace;
use serde_json::json;

use super::shared::{finish, parse_address, refused, take_lease};
use crate::failure::Failure;
use crate::ui::{Ui, count};

type Addresses = Vec<Address>;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Resources, collections or nested stacks
    #[arg(value_name = "ADDRESS", value_parser = parse_address, required = true)]
    addresses: Vec<Address>,
    /// Forget only the unfinished actions there, and keep the recorded objects
    #[arg(long)]
    unfinished: bool,
    /// Let these protected resources be forgotten
    #[arg(long, value_name = "ADDRESSES", value_parser = Address::parse_list)]
    allow_replace: Vec<Addresses>,
}

pub(super) fn run(arguments: Arguments, workspace: &Workspace, ui: &Ui) -> Result<(), Failure> {
    let store = workspace.store()?;
    let (_guard, (mut lease, snapshot)) =
        take_lease(workspace, ui, || store.acquire("state forget"))?;
    let (what, forgotten) = if arguments.unfinished {
        let forgotten = surgery::forget_unfinished(&snapshot, &arguments.addresses);
        ("the unfinished action on ", forgotten)
    } else {
        let allowed = arguments.allow_replace.concat();
        let forgotten = surgery::forget_records(&snapshot, &arguments.addresses, &allowed);
        ("", forgotten)
    };
    let forgotten = forgotten.map_err(refused)?;
    lease.write(&forgotten.changes)?;

    let resources = count(forgotten.addresses.len(), "resource");
    finish(lease, &format!("forgot {what}{resources}"), ui);
    ui.result(&json!({ "forgotten": forgotten.addresses }), |out| {
        for address in &forgotten.addresses {
            out.line(format_args!("Forgot {what}{address}"));
        }
    });
    Ok(())
}
