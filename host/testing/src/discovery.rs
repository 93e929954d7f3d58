//! Finds test files, and the stack that each belongs to.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use caisson_engine::STACK_FILES;
use caisson_model::Diagnostic;
use walkdir::{DirEntry, WalkDir};

const ENDINGS: [&str; 2] = [".test.yaml", ".test.yml"];
const WHERE_TESTS_GO: &str =
    "a test is a `NAME.test.yaml` beside a `caisson.yaml`, or in the `tests` folder beside that";

#[non_exhaustive]
pub struct Discovered {
    /// There is at least one. The files of one stack are next to each other.
    pub files: Vec<FoundFile>,
    pub warnings: Vec<Diagnostic>,
}

/// Both paths start from the current folder if they are inside it, and are otherwise absolute.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct FoundFile {
    /// The folder of the stack that the file tests.
    pub stack: PathBuf,
    pub path: PathBuf,
}

/// Each path is a test file, or a folder to search at every depth. One that gives no test is an
/// error, since a mistyped path must not pass for a run with no failures.
pub fn discover(paths: &[PathBuf]) -> Result<Discovered, Diagnostic> {
    let mut discovered = Discovered {
        files: Vec::new(),
        warnings: Vec::new(),
    };
    for path in paths {
        let metadata = fs::metadata(path).map_err(|error| unreadable(path, &error))?;
        if metadata.is_dir() {
            search_folder(path, &mut discovered)?;
        } else {
            discovered.files.push(named_file(path)?);
        }
    }
    discovered.files.sort();
    discovered.files.dedup();
    Ok(discovered)
}

fn search_folder(folder: &Path, discovered: &mut Discovered) -> Result<(), Diagnostic> {
    let real_folder = fs::canonicalize(folder).map_err(|error| unreadable(folder, &error))?;
    let count_before = discovered.files.len();
    let walk = WalkDir::new(real_folder).min_depth(1).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(is_searched) {
        // A folder that cannot be read may hold a test that would fail.
        let entry = entry.map_err(|error| {
            let path = shown(error.path().unwrap_or(folder));
            unreadable(&path, &error.into())
        })?;
        if entry.file_type().is_dir() || !has_name_of_test(entry.path()) {
            continue;
        }
        match with_its_stack(entry.path()) {
            Some(found) => discovered.files.push(found),
            // Other tools name their tests like this too.
            None => {
                let path = shown(entry.path());
                let message = format!("`{}` belongs to no stack, and is not run", path.display());
                let warning = Diagnostic::warning(message).help(WHERE_TESTS_GO);
                discovered.warnings.push(warning);
            }
        }
    }
    if discovered.files.len() == count_before {
        let message = format!("there are no tests in `{}`", folder.display());
        return Err(Diagnostic::error(message).help(WHERE_TESTS_GO));
    }
    Ok(())
}

/// Hidden files include the lock files that editors leave beside an open test.
fn is_searched(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    !name.starts_with('.') && name != "node_modules"
}

fn named_file(path: &Path) -> Result<FoundFile, Diagnostic> {
    let refusal = |problem: &str| {
        Diagnostic::error(format!("`{}` {problem}", path.display())).help(WHERE_TESTS_GO)
    };
    let Some(name) = path.file_name().filter(|_| has_name_of_test(path)) else {
        return Err(refusal("is not a test file"));
    };
    // The file itself may be a link to a test that several stacks share.
    let folder = Path::new(".").join(path.parent().unwrap_or(path));
    let real_folder = fs::canonicalize(folder).map_err(|error| unreadable(path, &error))?;
    with_its_stack(&real_folder.join(name)).ok_or_else(|| refusal("belongs to no stack"))
}

fn has_name_of_test(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The path must be absolute, with no link among its folders.
fn with_its_stack(path: &Path) -> Option<FoundFile> {
    let is_stack = |folder: &Path| STACK_FILES.iter().any(|name| folder.join(name).exists());
    let stack = path.ancestors().skip(1).find(|folder| is_stack(folder))?;
    let inside = path.strip_prefix(stack).ok()?;
    if path.parent() != Some(stack) && !inside.starts_with("tests") {
        return None;
    }
    Some(FoundFile {
        stack: shown(stack),
        path: shown(path),
    })
}

fn shown(absolute: &Path) -> PathBuf {
    let current = env::current_dir().unwrap_or_default();
    match absolute.strip_prefix(current) {
        Ok(inside) if inside.as_os_str().is_empty() => PathBuf::from("."),
        Ok(inside) => inside.to_owned(),
        Err(_) => absolute.to_owned(),
    }
}

fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot read `{}`: {error}", path.display()))
}
