//! `caisson state forget`.

use caisson_engine::{ActionKind, Blocked};
use caisson_model::Address;
use caisson_model::state::{Change, Snapshot};
use caisson_state::Store;
use serde_json::json;

use super::rewrite::{self, Fates};
use crate::failure::Failure;
use crate::ui::{Ui, count};

type Addresses = Vec<Address>;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Resources, collections or nested stacks
    #[arg(value_name = "ADDRESS", value_parser = super::address, required = true)]
    addresses: Vec<Address>,
    /// Forget only the unfinished actions there, and keep the recorded objects
    #[arg(long)]
    unfinished: bool,
    /// Let these protected resources be forgotten
    #[arg(long, value_name = "ADDRESSES", value_parser = Address::parse_list)]
    allow_replace: Vec<Addresses>,
}

pub(super) fn run(arguments: Arguments, store: &Store, ui: &Ui) -> Result<(), Failure> {
    let (mut lease, snapshot) = store.lease("state forget")?;
    arguments
        .addresses
        .iter()
        .try_for_each(|address| super::require_recorded(&snapshot, address))?;
    let is_named = |address: &Address| {
        arguments
            .addresses
            .iter()
            .any(|named| named.contains(address))
    };
    let (what, forgotten, changes): (_, Fates, Vec<_>) = if arguments.unfinished {
        let intents = snapshot
            .intents
            .values()
            .filter(|intent| is_named(&intent.record.key.address));
        let close = intents.map(|each| {
            (
                (each.record.key.address.clone(), None),
                Change::CloseIntent(each.token.clone()),
            )
        });
        let (forgotten, changes) = close.unzip();
        ("the unfinished action on ", forgotten, changes)
    } else {
        let fates = super::addresses(&snapshot)
            .filter(|each| is_named(each))
            .map(|each| (each.clone(), None))
            .collect();
        gate(&snapshot, &fates, &arguments.allow_replace.concat())?;
        let changes = rewrite::changes(&snapshot, &fates, Address::clone);
        ("", fates, changes)
    };
    if forgotten.is_empty() {
        return Err(Failure::new("no action is unfinished there"));
    }
    lease.commit(&changes)?;
    super::finish(
        lease,
        &format!("forgot {what}{}", count(forgotten.len(), "resource")),
        ui,
    );
    ui.result(
        &json!({ "forgotten": Vec::from_iter(forgotten.keys()) }),
        |out| {
            forgotten
                .keys()
                .for_each(|address| _ = out.line(format_args!("Forgot {what}{address}")));
        },
    );
    Ok(())
}

fn gate(
    snapshot: &Snapshot,
    forgotten: &Fates,
    allowed: &[Address],
) -> Result<(), caisson_engine::Error> {
    let protected = snapshot
        .records
        .values()
        .filter(|record| record.settings.protected)
        .map(|record| &record.key.address);
    let mut blocked: Vec<_> = protected
        .filter(|address| forgotten.contains_key(address) && !allowed.contains(address))
        .map(|address| Blocked {
            resource: address.clone(),
            action: ActionKind::Forget,
        })
        .collect();
    blocked.dedup();
    if blocked.is_empty() {
        Ok(())
    } else {
        Err(caisson_engine::Error::Protected(blocked))
    }
}
