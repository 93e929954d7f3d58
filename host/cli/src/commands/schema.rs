//! `caisson schema`.

use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::Ui;

pub(crate) fn run(global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    let built_ins = caisson_builtins::ALL
        .iter()
        .map(|built_in| built_in.name)
        .filter(|name| *name != "values");
    let built_ins = built_ins.map(str::to_owned).collect();
    let found = global
        .workspace_or_bare(ui)?
        .run_without_state(|context| caisson_engine::commands::editor_schema(context, built_ins))?;
    ui.diagnostics(&found.warnings);
    ui.json(&found.schema);
    Ok(Exit::Fine)
}
