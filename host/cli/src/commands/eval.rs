//! `caisson eval`.

use super::values::placeholders;
use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::render::Secrecy;
use crate::ui::Ui;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// What would stand between `${` and `}`. Resources have their recorded values
    #[arg(value_name = "EXPR", allow_hyphen_values = true)]
    expression: String,
    #[command(flatten)]
    secrecy: Secrecy,
}

pub(crate) fn run(
    Arguments {
        expression,
        secrecy,
    }: Arguments,
    global: &Global,
    ui: &Ui,
) -> Result<Exit, Failure> {
    let workspace = global.workspace_or_bare(ui)?;
    let value =
        workspace.run_reading(|context| caisson_engine::commands::eval(context, expression))??;
    placeholders::warn_if_shown([&value].into_iter(), workspace.project(), ui);
    secrecy.print(&value, ui)
}
