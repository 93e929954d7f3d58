//! `caisson state move`.

use caisson_engine::surgery;
use caisson_model::Address;
use caisson_runtime::Workspace;
use serde_json::json;

use super::move_into;
use super::shared::{Notices, finish, moved_pairs, parse_address, refused, take_lease};
use crate::arguments::Global;
use crate::failure::Failure;
use crate::ui::{Ui, count};

const COMMAND: &str = "state move";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The address as it is recorded
    #[arg(value_parser = parse_address_or_root, requires = "to")]
    #[arg(required_unless_present_any = ["from_name", "unblock"])]
    from: Option<Address>,
    /// The address that it has in the stack file now
    #[arg(value_parser = parse_address_or_root)]
    to: Option<Address>,
    #[command(flatten)]
    other_stack: move_into::Arguments,
    /// Give up on a move that was cut short and whose other stack's state is lost
    #[arg(long, conflicts_with_all = ["from", "from_name", "into"])]
    unblock: bool,
    /// Carry over the whole state that is recorded under this earlier `name`
    #[arg(long, value_name = "NAME", conflicts_with_all = ["from", "into"])]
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

pub(super) fn run(
    arguments: Arguments,
    workspace: &Workspace,
    global: &Global,
    ui: &Ui,
) -> Result<(), Failure> {
    let (store, other_stack) = (workspace.store()?, &arguments.other_stack);
    if let (Some(from), Some(to)) = (&arguments.from, &arguments.to) {
        return match &other_stack.into {
            Some(folder) => other_stack.run([from, to], folder, workspace, global, ui),
            None => move_records(from, to, workspace, ui),
        };
    }
    if arguments.unblock {
        return move_into::unblock(workspace, ui);
    }
    let name = arguments.from_name.unwrap_or_default();
    let environment = arguments.from_env.as_deref().or(store.environment());
    let take_over = || store.take_over(&name, environment, COMMAND);
    let (_guard, ()) = workspace
        .runtime()
        .take_lease(store, &mut Notices(ui), take_over)?;
    ui.result(&json!({ "moved": [], "from_name": name }), |out| {
        out.line(format_args!("The state of `{name}` is now this stack's."));
    });
    Ok(())
}

fn parse_address_or_root(text: &str) -> Result<Address, String> {
    if text == "." {
        return Ok(Address::root());
    }
    parse_address(text)
}

fn move_records(
    from: &Address,
    to: &Address,
    workspace: &Workspace,
    ui: &Ui,
) -> Result<(), Failure> {
    if from.is_root() || to.is_root() {
        return Err(Failure::usage("`.` is an address only with `--into`"));
    }
    let store = workspace.store()?;
    let (_guard, (mut lease, snapshot)) = take_lease(workspace, ui, || store.acquire(COMMAND))?;
    let moved = surgery::move_records(&snapshot, from, to).map_err(refused)?;
    lease.write(&moved.changes)?;

    let resources = count(moved.addresses.len(), "resource");
    finish(lease, &format!("{resources} moved from {from} to {to}"), ui);
    let pairs = moved_pairs(&moved.addresses);
    ui.result(&json!({ "moved": pairs }), |out| {
        for (from, to) in &moved.addresses {
            out.line(format_args!("Moved {from} to {to}"));
        }
    });
    Ok(())
}
