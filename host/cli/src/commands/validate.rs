//! `caisson validate`.

use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::{Ui, count, style};

pub(crate) fn run(global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    let validated = global.workspace(ui).and_then(|workspace| {
        Ok(workspace.run_without_state(caisson_engine::commands::validate)??)
    });
    let validated = match validated {
        Ok(validated) => validated,
        Err(failure) => {
            return ui.result_with(Err(failure), &serde_json::json!({ "valid": false }), |_| {});
        }
    };
    ui.diagnostics(&validated.warnings);
    let document = serde_json::json!({
        "valid": true,
        "resources": validated.resources,
        "diagnostics": validated.warnings,
    });
    ui.result(&document, |out| {
        out.paint(style::GOOD, "The stack is valid")
            .line(format_args!(
                ": {}.",
                count(validated.resources, "resource")
            ));
    });
    Ok(Exit::Fine)
}
