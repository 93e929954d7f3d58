//! `caisson state import`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use caisson_model::state::Snapshot;
use caisson_state::Store;
use serde_json::json;

use crate::failure::Failure;
use crate::ui::{Ui, count};

/// Above the limit for input files, since the export of a large stack is.
const LARGEST_EXPORT_BYTES: u64 = 1 << 30;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// What `caisson state export` wrote; `-` is standard input
    file: PathBuf,
    /// Replace the state that is there, or take that of another name or environment
    #[arg(long)]
    force: bool,
}

pub(super) fn run(
    Arguments { file, force }: Arguments,
    store: &Store,
    ui: &Ui,
) -> Result<(), Failure> {
    let text = read(&file)
        .map_err(|error| Failure::new(format!("cannot read {}: {error}", file.display())))?;
    let export = store.read_export(text.as_bytes())?;
    if !force
        && (export.name != store.name() || export.environment.as_deref() != store.environment())
    {
        let environment = export
            .environment
            .map(|name| format!(" (environment `{name}`)"))
            .unwrap_or_default();
        return Err(Failure::new(format!(
            "the export is of stack `{}`{environment}, not this one",
            export.name
        ))
        .help("check `name` and `--env`, or import it all the same with `--force`"));
    }
    let (mut lease, current) = store.lease("state import")?;
    let wanted = Snapshot {
        lineage: current.lineage.clone(),
        serial: current.serial,
        ..export.snapshot
    };
    if wanted != current {
        check_replaceable(&current, store, force)?;
        lease.replace(&current, &wanted)?;
    }
    let resources = count(wanted.records.len(), "resource");
    super::finish(lease, &format!("{resources} imported"), ui);
    ui.result(&json!({ "imported": wanted.records.len() }), |out| {
        out.line(format_args!("Imported {resources} into {store}."));
    });
    Ok(())
}

fn check_replaceable(current: &Snapshot, store: &Store, force: bool) -> Result<(), Failure> {
    if let Some(lock) = &current.lock {
        return Err(caisson_engine::Error::Locked(Box::new(lock.clone())).into());
    }
    if force
        || (current.records.is_empty() && current.intents.is_empty() && current.notes.is_empty())
    {
        return Ok(());
    }
    Err(
        Failure::new(format!("{store} already holds state for this stack"))
            .help("keep a copy with `caisson state export FILE`, then replace it with `--force`"),
    )
}

/// A shell's redirection may have added a byte order mark, or written UTF-16.
fn read(path: &Path) -> io::Result<String> {
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path)?)
    };
    let mut bytes = Vec::new();
    if source.take(LARGEST_EXPORT_BYTES).read_to_end(&mut bytes)? as u64 == LARGEST_EXPORT_BYTES {
        return Err(io::Error::other("it is over the limit of 1 GiB"));
    }
    caisson_engine::decode(bytes).map_err(io::Error::other)
}
