//! `caisson state list`.

use std::collections::BTreeSet;

use caisson_model::Address;
use caisson_state::Store;
use serde::Serialize;

use crate::failure::Failure;
use crate::ui::{Ui, style};

/// One very long address must not push every other line off the screen.
const WIDEST_COLUMN: usize = 60;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Only this resource, collection or nested stack
    #[arg(value_parser = super::address)]
    address: Option<Address>,
}

#[derive(Serialize)]
struct Row<'a> {
    address: &'a Address,
    #[serde(rename = "type")]
    type_name: String,
    id: &'a str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    deposed: bool,
}

pub(super) fn run(arguments: Arguments, store: &Store, ui: &Ui) -> Result<(), Failure> {
    let snapshot = store.snapshot()?;
    arguments
        .address
        .iter()
        .try_for_each(|address| super::require_recorded(&snapshot, address))?;
    let scope = arguments.address.unwrap_or_default();
    let records = snapshot
        .records
        .values()
        .filter(|record| scope.contains(&record.key.address));
    let rows: Vec<_> = records
        .map(|record| Row {
            address: &record.key.address,
            type_name: record.full_type(),
            id: record.shown_id(),
            deposed: record.key.deposed.is_some(),
        })
        .collect();
    ui.result(&rows, |out| {
        let address_width = width(rows.iter().map(|row| row.address.as_str()));
        let type_width = width(rows.iter().map(|row| row.type_name.as_str()));
        for Row {
            address,
            type_name,
            id,
            deposed,
        } in &rows
        {
            out.plain(format_args!("{address:address_width$}  "));
            out.paint(style::FAINT, format_args!("{type_name:type_width$}  "))
                .plain(id.replace('\n', "\\n"));
            if *deposed {
                out.paint(
                    style::CAUTION,
                    "  (deposed: replaced, and still to be deleted)",
                );
            }
            out.end();
        }
    });
    let unfinished: BTreeSet<_> = snapshot
        .intents
        .values()
        .map(|intent| &intent.record.key.address)
        .collect();
    for address in unfinished
        .into_iter()
        .filter(|address| scope.contains(address))
    {
        ui.warn(format!(
            "an action on `{address}` is under way or was cut short; the next apply settles it"
        ));
    }
    Ok(())
}

fn width<'a>(cells: impl Iterator<Item = &'a str>) -> usize {
    cells
        .map(|cell| cell.chars().count())
        .max()
        .unwrap_or(0)
        .min(WIDEST_COLUMN)
}
