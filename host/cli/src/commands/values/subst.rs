//! `caisson values subst`.

use super::input::Files;
use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::Ui;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Fail on a variable that is unset and has no default
    #[arg(long)]
    strict: bool,
}

pub(crate) fn run(
    Arguments { strict }: Arguments,
    global: &Global,
    ui: &Ui,
) -> Result<Exit, Failure> {
    let mut files = Files::default();
    let (byte_order_mark, input) = files.read_to_copy()?;
    let variables = std::env::vars_os()
        .map(|(name, value)| (name.display().to_string(), value.display().to_string()));
    let variables: Vec<_> = variables.collect();
    let outcome = global
        .runtime(ui)?
        .values()?
        .substitute(&input, &variables, strict)?;
    let text = outcome.map_err(|problem| files.failure(vec![problem]))?;
    if ui.is_json() {
        ui.json(&text)
    } else {
        ui.data(&format!("{byte_order_mark}{text}"))
    }
    Ok(Exit::Fine)
}
