//! `caisson output`.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};

use caisson_model::{Diagnostic, Value};

use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::render::{MASKED_WARNING, Secrecy, report};
use crate::ui::Ui;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Print just this one; a string comes without quotes
    name: Option<String>,
    #[command(flatten)]
    secrecy: Secrecy,
}

pub(crate) fn run(
    Arguments { name, secrecy }: Arguments,
    global: &Global,
    ui: &Ui,
) -> Result<Exit, Failure> {
    const NONE_YET: &str = "no outputs are recorded; `caisson apply` records those under `outputs`";
    // A move between stacks changes no output, so scripts that read them go on working.
    let (state, _) = global.workspace(ui)?.store()?.read_state_with_transfer()?;
    let outputs = state.outputs;
    if let Some(name) = name {
        let missing = || {
            let mistake = Diagnostic::error(format!("there is no output called `{name}`"));
            let names = outputs.keys().map(String::as_str);
            Failure::invalid(vec![if outputs.is_empty() {
                mistake.help(NONE_YET)
            } else {
                mistake.suggest(&name, names)
            }])
        };
        return secrecy.print(outputs.get(&name).ok_or_else(missing)?, ui);
    }
    if outputs.is_empty() {
        ui.warn(NONE_YET);
    }
    let shown: BTreeMap<_, _> = outputs
        .into_iter()
        .map(|(name, value)| (name, secrecy.shown(&value)))
        .collect();
    let document: BTreeMap<_, _> = shown
        .iter()
        .map(|(name, value)| (name, value.to_masked_json()))
        .collect();
    ui.result(&document, |out| report::render_outputs(out, "", &shown));
    // A person sees the stand-ins, but a script would take them for the values.
    if !io::stdout().is_terminal() && shown.values().any(Value::has_secret) {
        ui.warn(MASKED_WARNING);
    }
    Ok(Exit::Fine)
}
