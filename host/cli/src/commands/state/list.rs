//! `caisson state list`.

use std::collections::BTreeSet;

use caisson_engine::surgery;
use caisson_model::Address;
use caisson_state::Store;
use serde::Serialize;

use super::shared::{parse_address, read_to_show, refused};
use crate::failure::Failure;
use crate::ui::{Printer, Ui, style};

/// One very long address must not push every other line off the screen.
const WIDEST_COLUMN: usize = 60;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Only this resource, collection or nested stack
    #[arg(value_parser = parse_address)]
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
    let snapshot = read_to_show(store, ui)?;
    if let Some(address) = &arguments.address {
        surgery::recorded_within(&snapshot, address).map_err(refused)?;
    }
    let scope = arguments.address.unwrap_or_default();
    let mut rows = Vec::new();
    for record in snapshot.records.values() {
        if scope.contains(record.address()) {
            rows.push(Row {
                address: record.address(),
                type_name: record.full_type(),
                id: record.shown_id(),
                deposed: record.key.is_deposed(),
            });
        }
    }
    ui.result(&rows, |out| render(&rows, out));

    let unfinished: BTreeSet<_> = snapshot
        .intents
        .values()
        .map(|intent| intent.record.address())
        .filter(|address| scope.contains(address))
        .collect();
    for address in unfinished {
        ui.warn(format!(
            "an action on `{address}` is under way or was cut short; the next apply settles it"
        ));
    }
    Ok(())
}

fn render(rows: &[Row], out: &mut Printer) {
    let address_width = width(rows.iter().map(|row| row.address.as_str()));
    let type_width = width(rows.iter().map(|row| row.type_name.as_str()));
    for row in rows {
        out.plain(format_args!("{:address_width$}  ", row.address));
        out.paint(
            style::FAINT,
            format_args!("{:type_width$}  ", row.type_name),
        );
        out.plain(row.id.replace('\n', "\\n"));
        if row.deposed {
            let remark = "  (deposed: replaced, and still to be deleted)";
            out.paint(style::CAUTION, remark);
        }
        out.end();
    }
}

fn width<'a>(cells: impl Iterator<Item = &'a str>) -> usize {
    cells
        .map(|cell| cell.chars().count())
        .max()
        .unwrap_or(0)
        .min(WIDEST_COLUMN)
}
