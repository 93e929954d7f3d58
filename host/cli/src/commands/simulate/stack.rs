//! The stack and its state as the page gets them, with no secrets.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use caisson_engine::STACK_FILES;
use caisson_export::StackInputs;
use caisson_model::text::decode;
use caisson_packages::LOCK_FILE;
use caisson_runtime::{Runtime, Workspace};
use caisson_simulator::{Folder, Memory};
use serde_json::json;

use super::export_host::ExportHost;
use super::sources::without_credentials_in_sources;
use crate::arguments::Global;
use crate::failure::Failure;
use crate::startup::stack_file;

pub(super) const STACK_DOCUMENT: &str = "stack.json";
const FORMAT: u32 = 1;

/// Files by their paths from the site's root.
pub(super) type StackFiles = Vec<(String, Vec<u8>)>;

/// Returns the files to put beside the page. With no stack, the page opens on its gallery.
pub(super) fn files(runtime: &Runtime, global: &Global) -> Result<StackFiles, Failure> {
    if stack_file().is_none() {
        return Ok(vec![(STACK_DOCUMENT.to_owned(), b"null".to_vec())]);
    }
    let workspace = Workspace::open(runtime, global.overrides())?;
    let named_files: BTreeSet<_> = workspace.project().files().into_iter().collect();
    // Evaluating the stack makes it read the files that expressions name. It also stops the export
    // of a stack with mistakes, in which secrets cannot be told from the rest.
    workspace.run_reading(caisson_engine::commands::graph)??;
    // That leaves out the outputs, which may read files too. Their mistakes are reported later.
    let _ = workspace.run_reading(caisson_engine::commands::validate)?;
    let other_stacks = workspace.run_reading(caisson_engine::commands::read_other_stacks)??;
    let mut inputs = StackInputs::new(BTreeMap::new(), global.overrides());
    read_files(&workspace, &named_files, &mut inputs)?;
    inputs.decryptions = workspace.project().decryptions();
    inputs.other_stacks = other_stacks;
    let state = workspace.store()?.read_state()?;
    let host = ExportHost::new(runtime);
    let redacted = caisson_export::redact(inputs, &named_files, &state, &host)?;

    let mut files = Vec::new();
    let mut driver_paths = BTreeMap::new();
    for source in host.into_third_party_sources() {
        let fetched = runtime
            .handle()
            .block_on(runtime.sandbox().fetch_driver(&source))?;
        let path = format!("drivers/{}.wasm", fetched.sha256);
        driver_paths.insert(source.location, path.clone());
        files.push((path, fetched.bytes.into_owned()));
    }
    let mut title = workspace.project().name().unwrap_or_default().to_owned();
    if let Some(environment) = &global.environment {
        title += &format!(" ({environment})");
    }
    let mut memory = Memory::from_state(redacted.state);
    memory.set_other_stacks(redacted.inputs.other_stacks.clone());
    for catalog_type in redacted.catalog_types {
        memory.add_catalog_type(catalog_type);
    }
    let document = json!({
        "format": FORMAT,
        "title": title,
        "folder": Folder::from(redacted.inputs),
        "memory": memory.save(),
        "drivers": driver_paths,
    });
    files.push((STACK_DOCUMENT.to_owned(), document.to_string().into_bytes()));
    Ok(files)
}

fn read_files(
    workspace: &Workspace,
    named_files: &BTreeSet<String>,
    inputs: &mut StackInputs,
) -> Result<(), Failure> {
    // The page needs the name of a file that was only listed, but must not get its content.
    let mut read_files = BTreeSet::new();
    for path in workspace.project().files() {
        read_files.insert(shortest_path(&path));
    }
    for path in workspace.project().listed_files() {
        if !read_files.contains(&shortest_path(&path)) {
            inputs.files.insert(path, "withheld".to_owned());
        }
    }
    for path in workspace.project().files() {
        // The page gets the packages' files themselves, so pins would mean nothing to it.
        if path == LOCK_FILE && named_files.contains(&path) {
            continue;
        }
        let mut in_memory = workspace.package_file(&path);
        if workspace.project().overrides().value_files.contains(&path) {
            in_memory = workspace.runtime().read_pipe(&path).ok().flatten();
        }
        let bytes = match in_memory {
            Some(bytes) => bytes,
            None => fs::read(&path)
                .map_err(|error| Failure::new(format!("cannot read {path}: {error}")))?,
        };
        if STACK_FILES.contains(&path.rsplit('/').next().unwrap_or_default())
            && let Ok(text) = decode(bytes.clone())
        {
            inputs
                .files
                .insert(path, without_credentials_in_sources(&text));
        } else {
            inputs.add_file(path, bytes);
        }
    }
    Ok(())
}

/// The page takes two spellings of a path for one file, so they must be told to be one here too.
fn shortest_path(path: &str) -> PathBuf {
    let mut shortest = PathBuf::new();
    for part in Path::new(path).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if shortest.file_name().is_some() => drop(shortest.pop()),
            _ => shortest.push(part),
        }
    }
    shortest
}
