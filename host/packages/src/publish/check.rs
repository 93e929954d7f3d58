//! Loads each module of a package as its users will, so that a broken one is never published.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use caisson_engine::STACK_FILES;
use caisson_engine::{InputError, Inputs, Overrides, Project};
use caisson_model::remote::{RemoteSource, package_path_of};
use caisson_model::text::decode;
use caisson_model::{Diagnostic, SourceFile};
use caisson_syntax::{Entry, Node};

use super::PackedModule;
use crate::contents::Contents;
use crate::inputs::PackageInputs;

/// The package is loaded under this name, which no registry would take. It is never fetched.
const OWN_NAME: &str = "oci://unpublished/(this)";

/// Returns the top if it is a stack, and otherwise the outermost folders that are modules.
pub(super) fn module_folders(contents: &Contents) -> Vec<&str> {
    let stack_files = contents.stack_files();
    if stack_files.contains_key("") {
        return vec![""];
    }
    let mut folders = Vec::new();
    for (folder, path) in stack_files {
        let is_inner = folders
            .iter()
            .any(|outer| Path::new(folder).starts_with(outer));
        // A stack that has drivers is a root, such as an example beside the modules.
        let is_root = document(contents, path).is_some_and(|node| node.get("drivers").is_some());
        if !is_inner && !is_root {
            folders.push(folder);
        }
    }
    folders
}

/// `shown_top` is the folder as the user named it, where the places of mistakes start.
pub(super) fn check_modules(
    contents: &Contents,
    folders: &[&str],
    shown_top: &Path,
) -> Result<Vec<PackedModule>, Vec<Diagnostic>> {
    let mut modules = Vec::new();
    let mut errors = Vec::new();
    for folder in folders {
        let project = load(contents, folder);
        for diagnostic in project.diagnostics() {
            let diagnostic = placed_on_disk(diagnostic.clone(), shown_top);
            if diagnostic.is_error() && !errors.contains(&diagnostic) {
                errors.push(diagnostic);
            }
        }
        modules.push(PackedModule {
            folder: (*folder).to_owned(),
            drivers: drivers_of(&project, contents),
        });
    }
    if errors.is_empty() {
        Ok(modules)
    } else {
        Err(errors)
    }
}

fn load(contents: &Contents, folder: &str) -> Project {
    let source = Node::from(format!("{OWN_NAME}//{folder}").as_str()).inline();
    let root = OnlyRoot(format!("name: a\nstacks: {{ a: {{ source: {source} }} }}"));
    let contents = contents.clone();
    let inputs = PackageInputs::new(root, move |mounts, source, _| {
        if source.package() == OWN_NAME {
            return mounts.open(source, || Ok(contents.clone()));
        }
        Err(judge_other_package(source))
    });
    Project::load(Box::new(inputs), Overrides::default())
}

/// Another package is not fetched. The answer is an error only if it must not be named at all.
fn judge_other_package(source: &RemoteSource) -> Diagnostic {
    if source.may_hold_credentials() {
        return Diagnostic::error("this source may hold credentials, which would be published")
            .help("name the module by a URL that has no login and no query");
    }
    Diagnostic::warning("this module is in another package, and is not checked")
}

/// Returns the drivers that the stack files of a module name, in its types and its bindings.
fn drivers_of(project: &Project, contents: &Contents) -> BTreeSet<String> {
    let mut used = BTreeSet::new();
    let mut bound_inside = BTreeSet::new();
    for path in project.files() {
        let Some(package) = package_path_of(&path) else {
            continue;
        };
        let inner_path = path[package.len()..].trim_start_matches('/');
        let is_stack_file = STACK_FILES.contains(&path.rsplit('/').next().unwrap_or_default());
        if is_stack_file && let Some(stack) = document(contents, inner_path) {
            note_drivers(&stack, &mut used, &mut bound_inside);
        }
    }
    &used - &bound_inside
}

fn note_drivers(stack: &Node, used: &mut BTreeSet<String>, bound_inside: &mut BTreeSet<String>) {
    for block in [entries(stack, "resources"), entries(stack, "lookups")].concat() {
        let full_type = block.value.get("type").and_then(Node::text);
        if let Some((driver, _)) = full_type.and_then(|text| text.split_once('.')) {
            used.insert(driver.to_owned());
        }
    }
    for block in entries(stack, "stacks") {
        for binding in entries(&block.value, "drivers") {
            let written = binding.value.text().unwrap_or_default();
            // An expression most often gives the key of an instance of the same driver.
            let outer_name = match written.split('[').next() {
                Some(name) if !name.contains("${") => name,
                _ => binding.name(),
            };
            used.insert(outer_name.to_owned());
            if outer_name != binding.name() {
                bound_inside.insert(binding.name().to_owned());
            }
        }
    }
}

fn entries<'n>(map: &'n Node, key: &str) -> &'n [Entry] {
    map.get(key).and_then(Node::entries).unwrap_or_default()
}

fn document(contents: &Contents, path: &str) -> Option<Node> {
    let file = Arc::new(SourceFile {
        name: path.to_owned(),
        text: decode(contents.files.get(path)?.to_vec()).ok()?,
    });
    caisson_syntax::parse(&file).root.ok()
}

/// Names the files as the author knows them, and not by their paths in the package.
fn placed_on_disk(mut diagnostic: Diagnostic, shown_top: &Path) -> Diagnostic {
    let package = format!("/<{}>", OWN_NAME.replacen("://", ":", 1));
    let top = shown_top.to_string_lossy();
    let on_disk = |text: &str| text.replace(&package, top.trim_end_matches('/'));
    diagnostic.message = on_disk(&diagnostic.message);
    diagnostic.help = diagnostic.help.as_deref().map(on_disk);
    diagnostic.span = match diagnostic.span {
        Some(mut span) if package_path_of(&span.file.name).is_some() => {
            span.file = Arc::new(SourceFile {
                name: on_disk(&span.file.name),
                text: span.file.text.clone(),
            });
            Some(span)
        }
        // The root stack is made up, so a place in it would mean nothing.
        _ => None,
    };
    diagnostic
}

/// A folder that holds only a root stack with this text.
struct OnlyRoot(String);

impl Inputs for OnlyRoot {
    fn read(&self, path: &str, _: Option<&str>) -> Result<Vec<u8>, InputError> {
        if path == STACK_FILES[0] {
            Ok(self.0.clone().into_bytes())
        } else {
            Err(InputError::NotFound)
        }
    }

    fn list(&self, _: &str, _: Option<&str>) -> Result<Option<Vec<String>>, InputError> {
        Err(InputError::NotFound)
    }

    fn variable(&self, _: &str) -> Result<Option<String>, InputError> {
        Ok(None)
    }

    fn credential_variable(&self, _: &str) -> Result<Option<String>, InputError> {
        Ok(None)
    }
}
