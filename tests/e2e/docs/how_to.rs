//! The pages that lead a reader through a task, followed step by step in one folder.

use super::page::Page;
use super::{edit_file, transcript};
use crate::project::Project;

/// Returns how many commands ran.
///
/// A `yaml` block whose first line is a comment with a path is written to that file. A `diff` block
/// edits the file that its first line names in the same way, or else `caisson.yaml`.
fn follow(project: &Project, path: &str) -> usize {
    let mut commands = 0;
    for block in Page::read(path).blocks {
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

#[test]
fn inputs() {
    assert_eq!(follow(&Project::empty(), "docs/inputs.md"), 3);
}

#[test]
fn offboarding() {
    assert_eq!(follow(&Project::empty(), "docs/how-to/offboarding.md"), 6);
}
