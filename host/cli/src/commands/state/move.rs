//! `caisson state move`.

use std::collections::BTreeSet;

use caisson_model::Address;
use caisson_model::state::Snapshot;
use caisson_state::Store;
use serde_json::json;

use super::rewrite::{self, Fates};
use crate::failure::Failure;
use crate::ui::{Ui, count};

const COMMAND: &str = "state move";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The address as it is recorded
    #[arg(value_parser = super::address, required_unless_present = "from_name", requires = "to")]
    from: Option<Address>,
    /// The address that it has in the stack file now
    #[arg(value_parser = super::address)]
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
    let (Some(from), Some(to)) = (arguments.from, arguments.to) else {
        let name = arguments.from_name.unwrap_or_default();
        store.take_over(
            &name,
            arguments.from_env.as_deref().or(store.environment()),
            COMMAND,
        )?;
        ui.result(&json!({ "moved": [], "from_name": name }), |out| {
            out.line(format_args!("The state of `{name}` is now this stack's."));
        });
        return Ok(());
    };
    let (mut lease, snapshot) = store.lease(COMMAND)?;
    let fates = fates(&snapshot, &from, &to)?;
    lease.commit(&rewrite::changes(&snapshot, &fates, |name| {
        name.moved(&from, &to).unwrap_or_else(|| name.clone())
    }))?;
    super::finish(
        lease,
        &format!(
            "{} moved from {from} to {to}",
            count(fates.len(), "resource")
        ),
        ui,
    );
    let moved: Vec<_> = fates
        .iter()
        .map(|(from, to)| json!({ "from": from, "to": to }))
        .collect();
    ui.result(&json!({ "moved": moved }), |out| {
        for (from, to) in fates
            .iter()
            .filter_map(|(from, to)| Some((from, to.as_ref()?)))
        {
            out.line(format_args!("Moved {from} to {to}"));
        }
    });
    Ok(())
}

fn fates(snapshot: &Snapshot, from: &Address, to: &Address) -> Result<Fates, Failure> {
    super::require_recorded(snapshot, from)?;
    if from == to {
        return Err(Failure::new(format!("`{from}` is already there")));
    }
    let (moving, staying): (BTreeSet<_>, BTreeSet<_>) =
        super::addresses(snapshot).partition(|each| from.contains(each));
    let fate = |address: &Address| match address.moved(from, to) {
        None => Err(Failure::new(format!(
            "`{address}` cannot move to `{to}`: it would have two keys"
        ))
        .help("move one instance at a time, or leave the key off the new address")),
        Some(new) if staying.contains(&new) => {
            Err(Failure::new(format!("`{new}` is already recorded"))
                .help("move that away first, or let go of it with `caisson state forget`"))
        }
        Some(new) => Ok((address.clone(), Some(new))),
    };
    moving.into_iter().map(fate).collect()
}
