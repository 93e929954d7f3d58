//! `caisson manual`, which makes the man pages and `docs/commands.md` from the definition of the
//! command line.

mod reference;

use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::failure::{Exit, Failure};
use crate::ui::Ui;

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub(crate) struct Arguments {
    /// The folder to write the man pages into
    #[arg(value_name = "DIR")]
    destination: Option<PathBuf>,
    /// Print the command reference in Markdown instead
    #[arg(long)]
    markdown: bool,
}

pub(crate) fn run(
    arguments: Arguments,
    definition: clap::Command,
    ui: &Ui,
) -> Result<Exit, Failure> {
    let Some(folder) = arguments.destination else {
        let page = reference::page(definition);
        ui.result(&json!({ "markdown": page }), |out| {
            out.plain(&page);
        });
        return Ok(Exit::Fine);
    };
    write_man_pages(definition, &folder)
        .map_err(|error| Failure::new(format!("cannot write to {}: {error}", folder.display())))?;
    ui.result(&json!({ "folder": folder.to_string_lossy() }), |_| {});
    Ok(Exit::Fine)
}

fn write_man_pages(definition: clap::Command, folder: &Path) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    clap_mangen::generate_to(definition, folder)
}
