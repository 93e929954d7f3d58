//! `caisson manual`, which packagers run.

use std::path::PathBuf;

use crate::failure::{Exit, Failure};
use crate::ui::Ui;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[arg(value_name = "DIR")]
    destination: PathBuf,
}

pub(crate) fn run(Arguments { destination }: Arguments, ui: &Ui) -> Result<Exit, Failure> {
    std::fs::create_dir_all(&destination)
        .and_then(|()| clap_mangen::generate_to(crate::Arguments::definition(), &destination))
        .map_err(|error| {
            Failure::new(format!(
                "cannot write to {}: {error}",
                destination.display()
            ))
        })?;
    ui.result(
        &serde_json::json!({ "folder": destination.to_string_lossy() }),
        |_| {},
    );
    Ok(Exit::Fine)
}
