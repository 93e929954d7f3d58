//! `caisson drift`.

use caisson_engine::Verdict;

use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::render;
use crate::ui::Ui;

pub(crate) fn run(global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    let report = global
        .workspace(ui)?
        .run_reading(caisson_engine::commands::drift)??;
    ui.diagnostics(&report.diagnostics);
    ui.result(&report, |out| render::drift::render(out, &report));
    Ok(match report.verdict {
        Verdict::Clean => Exit::Fine,
        Verdict::Drifted => Exit::Changes,
        Verdict::Incomplete => Exit::Incomplete,
    })
}
