//! Brings the files that the samples read into the scratch folder, where their stack runs.
//!
//! They are copied, so that a `caisson destroy` in a folder that the suite had to keep finds them.

use std::fs;
use std::path::{Component, Path};

use caisson_engine::commands::validate;
use caisson_runtime::Runtime;
use caisson_syntax::Node;

use crate::bench::Bench;
use crate::error::Error;

/// Copies from `home` each file that the stack wants and lacks. Any that is not to be had there is
/// left for the stack's validation to report.
pub(crate) fn copy_files(bench: &Bench, stack: &Node, home: &Path) -> Result<(), Error> {
    // One file may give the name of another.
    loop {
        let workspace = bench.open(stack)?;
        let _mistakes = workspace.run_without_state(validate)?;
        let mut has_copied = false;
        for path in workspace.project().unreadable_files() {
            has_copied |= copy_file(workspace.runtime(), home, &path)?;
        }
        if !has_copied {
            return Ok(());
        }
    }
}

/// Returns whether the file was copied.
fn copy_file(runtime: &Runtime, home: &Path, path: &str) -> Result<bool, Error> {
    let copy = runtime.root().join(path);
    let mut parts = Path::new(path).components();
    let stays_inside = parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    if !stays_inside || copy.exists() {
        return Ok(false);
    }
    let Some(bytes) = runtime.read_as_stack_in(home, path)? else {
        return Ok(false);
    };
    fs::create_dir_all(copy.parent().unwrap_or(runtime.root()))?;
    fs::write(copy, bytes)?;
    Ok(true)
}
