//! `caisson state import`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use caisson_engine::surgery::{self, ImportOptions, Refusal};
use caisson_runtime::Workspace;
use serde_json::json;

use super::shared::{finish, refused, take_lease};
use crate::failure::Failure;
use crate::ui::{Ui, count};

/// This is above the limit for input files, which the export of a large stack would pass.
const LARGEST_EXPORT_BYTES: u64 = 1 << 30;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// What `caisson state export` wrote; `-` is standard input
    file: PathBuf,
    /// Replace the state that is there, or take that of another name or environment
    #[arg(long)]
    force: bool,
}

pub(super) fn run(arguments: Arguments, workspace: &Workspace, ui: &Ui) -> Result<(), Failure> {
    let (store, file) = (workspace.store()?, &arguments.file);
    let text = read(file)
        .map_err(|error| Failure::new(format!("cannot read {}: {error}", file.display())))?;
    let export = store.open_export(text.as_bytes())?;
    if !arguments.force
        && let Err(error) = store.require_same_stack(&export)
    {
        let help = "check `name` and `--env`, or import it all the same with `--force`";
        return Err(Failure::from(error).help(help));
    }
    let imported = export.snapshot.records.len();

    let (_guard, (mut lease, current)) =
        take_lease(workspace, ui, || store.acquire("state import"))?;
    let mut options = ImportOptions::default();
    options.force = arguments.force;
    match surgery::import_state(&current, export.snapshot, options) {
        Ok(Some(wanted)) => lease.overwrite(&current, &wanted)?,
        Ok(None) => {}
        // The engine does not know which store this is.
        Err(refusal @ Refusal::NotEmpty) => {
            let failure = Failure::new(format!("{store} already holds state for this stack"));
            return Err(failure.help(refusal.help().unwrap_or_default()));
        }
        Err(refusal) => return Err(refused(refusal)),
    }

    let resources = count(imported, "resource");
    finish(lease, &format!("{resources} imported"), ui);
    ui.result(&json!({ "imported": imported }), |out| {
        out.line(format_args!("Imported {resources} into {store}."));
    });
    Ok(())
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
    caisson_model::text::decode(bytes).map_err(io::Error::other)
}
