//! Says why a preview shows placeholders where a SOPS file has values.

use caisson_engine::Project;
use caisson_model::values::Obstacle;
use caisson_model::{Diagnostic, Value};

use crate::ui::Ui;

/// A repository may have hundreds of files for the same keys.
const MOST_NAMED: usize = 3;

/// Warns of the project's files that were not decrypted, if any of the values has a placeholder.
pub(crate) fn warn_if_shown<'a>(
    mut values: impl Iterator<Item = &'a Value>,
    project: &Project,
    ui: &Ui,
) {
    let has_placeholder = |value: &Value| {
        value
            .to_revealed_json()
            .to_string()
            .contains("..PLACEHOLDER_")
    };
    if values.any(has_placeholder) {
        let decryptions = project.decryptions().into_values();
        let obstacles: Vec<_> = decryptions.filter_map(|each| each.obstacle).collect();
        warn_of(&obstacles, ui);
    }
}

pub(super) fn warn_of(obstacles: &[Obstacle], ui: &Ui) {
    ui.diagnostics(&warnings(obstacles));
}

pub(crate) fn warnings(obstacles: &[Obstacle]) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for obstacle in obstacles.iter().take(MOST_NAMED) {
        let message = format!(
            "placeholders stand for values that are encrypted with SOPS: {}",
            obstacle.reason
        );
        warnings.push(Diagnostic::warning(message).help(&obstacle.advice));
    }
    if obstacles.len() > MOST_NAMED {
        let others = obstacles.len() - MOST_NAMED;
        let message = format!("{others} more SOPS file(s) were not decrypted");
        warnings.push(Diagnostic::warning(message));
    }
    warnings
}
