//! Takes the steps that a page shows. The service tests share this file.

use super::page::Page;
use super::transcript;
use crate::project::Project;

/// Returns how many commands ran.
///
/// A `yaml` block whose first line is a comment with a path is written to that file. A `diff` block
/// edits the file that its first line names in the same way, or else `caisson.yaml`.
pub(super) fn follow(project: &Project, page: Page) -> usize {
    let mut commands = 0;
    for block in page.blocks {
        let (first_line, rest) = block.body.split_once('\n').unwrap_or_default();
        let file = first_line.strip_prefix("# ");
        match (block.language.as_str(), file) {
            ("yaml", Some(file)) => drop(project.write(file, rest)),
            ("diff", Some(file)) => edit_file(project, file, rest),
            ("diff", None) => edit_file(project, "caisson.yaml", &block.body),
            ("console", _) => commands += transcript::check_excerpts(project, &block.body),
            _ => {}
        }
    }
    commands
}

/// Makes the edit that a `diff` block shows.
pub(super) fn edit_file(project: &Project, file: &str, diff: &str) {
    let side = |sign| {
        let lines = diff.lines();
        let kept: Vec<_> = lines
            .filter_map(|line| line.strip_prefix([' ', sign]))
            .collect();
        kept.join("\n")
    };
    project.edit(file, &side('-'), &side('+'));
}
