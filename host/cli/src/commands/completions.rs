//! `caisson completions`.

use crate::failure::{Exit, Failure};
use crate::ui::Ui;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    shell: clap_complete::Shell,
}

pub(crate) fn run(
    arguments: Arguments,
    mut definition: clap::Command,
    ui: &Ui,
) -> Result<Exit, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut definition, "caisson", &mut script);
    let script = String::from_utf8(script)?;
    ui.result(&script, |_| ui.data(&script));
    Ok(Exit::Fine)
}
