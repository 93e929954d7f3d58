//! `caisson validate`.

use caisson_engine::{Validated, commands};

use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::{Ui, count, style};

pub(crate) fn run(global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    let (validated, is_module) = match check(global, ui) {
        Ok(checked) => checked,
        Err(failure) => {
            return ui.result_with(Err(failure), &serde_json::json!({ "valid": false }), |_| {});
        }
    };
    ui.diagnostics(&validated.warnings);
    let document = serde_json::json!({
        "valid": true,
        "module": is_module,
        "resources": validated.resources,
        "diagnostics": validated.warnings,
    });
    ui.result(&document, |out| {
        let kind = if is_module { "module" } else { "stack" };
        out.paint(style::GOOD, format!("The {kind} is valid"))
            .line(format_args!(
                ": {}.",
                count(validated.resources, "resource")
            ));
    });
    Ok(Exit::Fine)
}

/// Also returns whether the folder holds a module.
fn check(global: &Global, ui: &Ui) -> Result<(Validated, bool), Failure> {
    let workspace = global.workspace(ui)?;
    let is_module = workspace.project().is_module();
    let command = if is_module {
        commands::validate_module
    } else {
        commands::validate
    };
    Ok((workspace.run_without_state(command)??, is_module))
}
