//! `caisson state export`.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use caisson_state::{ExportedState, Store};
use serde_json::json;

use crate::failure::Failure;
use crate::ui::Ui;

const OPENING_BYTES: u64 = 256;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Where to write it [default: standard output]
    file: Option<PathBuf>,
}

pub(super) fn run(arguments: Arguments, store: &Store, ui: &Ui) -> Result<(), Failure> {
    let json = store.export()?;
    let Some(file) = arguments.file.filter(|file| file != Path::new("-")) else {
        ui.data(&String::from_utf8_lossy(&json));
        return Ok(());
    };
    write(&file, &json)
        .map_err(|error| Failure::new(format!("cannot write {}: {error}", file.display())))?;
    ui.result(&json!({ "file": file.to_string_lossy() }), |out| {
        out.line(format_args!(
            "Wrote {}. Its secrets are sealed, so importing it needs the same key.",
            file.display()
        ));
    });
    Ok(())
}

/// An earlier export survives a failure, and no other file is ever overwritten.
fn write(path: &Path, json: &[u8]) -> io::Result<()> {
    if let Ok(existing) = fs::metadata(path) {
        let mut opening = Vec::new();
        if existing.is_file() {
            File::open(path)?
                .take(OPENING_BYTES)
                .read_to_end(&mut opening)?;
        }
        if !existing.is_file() || (existing.len() > 0 && !ExportedState::starts(&opening)) {
            return Err(io::Error::other("something other than an export is there"));
        }
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    draft.write_all(json)?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
