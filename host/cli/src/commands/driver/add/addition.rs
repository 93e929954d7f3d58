//! The block that `driver add` writes under `drivers`.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use caisson_model::contract::LoadedDriver;
use caisson_model::setup::{DriverSetup, DriverSource, Rights};
use caisson_model::{Address, Value};
use caisson_runtime::Runtime;
use caisson_sandbox::DriverCode;
use caisson_syntax::{EditError, Editor, Entry, Node};
use serde_json::{Value as Json, json};

use super::chosen::ChosenGrants;
use crate::commands::driver::read_input;
use crate::failure::Failure;

const LEADING_KEYS: [&str; 3] = ["url", "method", "aws"];
const LONGEST_INLINE_LIST: usize = 72;

/// What is to be written under `drivers`.
pub(super) struct Addition<'a> {
    pub file: &'a str,
    pub name: &'a str,
    pub location: String,
    pub grants: ChosenGrants,
    pub credentials: Vec<Json>,
    /// The key is there already, and only its `source` and `sha256` change.
    pub is_update: bool,
    /// The key may be there already with no hosts, as a run that knew no AWS region leaves it.
    pub may_complete: bool,
}

impl Addition<'_> {
    pub(super) fn check_name(&self, stack: &Node) -> Result<(), Failure> {
        let Self { file, name, .. } = self;
        let is_present = self.present_block(stack).is_some();
        if !Address::is_valid_name(name) {
            let help =
                "choose one with --name: start with a letter, and use letters, digits, `_` and `-`";
            Err(Failure::new(format!("`{name}` cannot be a key under `drivers`")).help(help))
        } else if is_present && !self.is_update && !self.completes(stack) {
            let help =
                "pin this code in its place with --update, or choose another key with --name";
            Err(Failure::new(format!("{file} already has a driver `{name}`")).help(help))
        } else if !is_present && self.is_update {
            let help = "name its key with --name, or leave out --update";
            Err(Failure::new(format!("{file} has no driver `{name}` to update")).help(help))
        } else {
            Ok(())
        }
    }

    pub(super) fn present_block<'s>(&self, stack: &'s Node) -> Option<&'s Node> {
        stack.get_path(&["drivers", self.name])
    }

    /// Returns whether the stack has this very driver, with nothing yet that says how to reach AWS.
    fn completes(&self, stack: &Node) -> bool {
        let Some(block) = self.present_block(stack) else {
            return false;
        };
        let source = block.get("source").map_or(Some(self.name), Node::text);
        let has_plain_grants = block.get("allow").is_none_or(|allow| {
            let is_plain = |kind: &Entry| kind.name() != "http" && kind.value.items().is_some();
            allow
                .entries()
                .is_some_and(|kinds| kinds.iter().all(is_plain))
        });
        self.may_complete
            && source == Some(self.location.as_str())
            && block.get("credentials").is_none()
            && has_plain_grants
    }

    /// Returns the setup of the driver with no config, grants or credentials.
    pub(super) fn bare_setup(&self) -> DriverSetup {
        let source = DriverSource {
            location: self.location.clone(),
            sha256: None,
        };
        let name = Address::root().child(self.name);
        DriverSetup::new(name, source, Rights::Read, Value::empty_map())
    }

    /// Has the sandbox judge the grants. Opening a driver for reading runs and makes nothing.
    pub(super) fn check_grants(&self, runtime: &Runtime, code: &DriverCode) -> Result<(), Failure> {
        let mut setup = self.bare_setup();
        setup.grants = serde_json::from_value(json!(self.grants.0))?;
        runtime.sandbox().open_driver(code, setup)?;
        Ok(())
    }

    /// Returns the keys to write in the driver's block.
    pub(super) fn block(&self, loaded: &LoadedDriver, stack: &Node) -> Result<Node, Failure> {
        let Self { file, name, .. } = self;
        let mut block = Node::empty_map();
        if self.location != *name || self.is_update {
            block.set(&["source"], without_expansion(&json!(self.location))?);
        }
        let pin = stack.get_path(&["drivers", name, "sha256"]);
        if !loaded.built_in {
            if !self.is_update && pin.is_some_and(|it| it.text() != Some(loaded.digest.as_str())) {
                let message = format!("`{name}` is pinned to other code");
                return Err(Failure::new(message).help("pin this code first, with --update"));
            }
            block.set(&["sha256"], loaded.digest.as_str().into());
        } else if pin.is_some() {
            let message = format!("`{name}` is pinned, and a built-in changes with each release");
            let help = format!("remove its `sha256` from {file} first");
            return Err(Failure::new(message).help(help));
        }
        for (kind, entries) in &self.grants.0 {
            let present = stack.get_path(&["drivers", name, "allow", kind]);
            block.set(&["allow", kind], joined(present, list_of(entries)?));
        }
        if !self.credentials.is_empty() {
            block.set(&["credentials"], list_of(&self.credentials)?);
        }
        Ok(block)
    }

    pub(super) fn write(&self, block: &Node) -> Result<(), Failure> {
        let Self { file, name, .. } = self;
        // The file is read again, since it may have been edited while the questions were open.
        let mut editor = open_editor(file)?;
        self.check_name(editor.root())?;
        if self.edit(&mut editor, block).is_err() {
            let message = format!("cannot edit {file} without changing something else in it");
            let block = block.inline();
            let help = format!("write this under `drivers` yourself:\n{name}: {block}");
            return Err(Failure::new(message).help(help));
        }
        replace_file(file, &editor.text())
            .map_err(|error| Failure::new(format!("cannot write {file}: {error}")))
    }

    fn edit(&self, editor: &mut Editor, block: &Node) -> Result<(), EditError> {
        if self.present_block(editor.root()).is_none() {
            return editor.set(&["drivers"], self.name, block);
        }
        for entry in block.entries().unwrap_or_default() {
            let Some(kinds) = entry.value.entries() else {
                editor.set(&["drivers", self.name], entry.name(), &entry.value)?;
                continue;
            };
            // The kinds of grant that the block does not have stay as they are.
            let parent = ["drivers", self.name, entry.name()];
            for kind in kinds {
                editor.set(&parent, kind.name(), &kind.value)?;
            }
        }
        Ok(())
    }
}

/// Returns the entries that the file has, followed by those of `added` that are new.
fn joined(present: Option<&Node>, added: Node) -> Node {
    let Some(present) = present.and_then(Node::items) else {
        return added;
    };
    let mut items = present.to_vec();
    for item in added.items().unwrap_or_default() {
        let value = item.to_template().tree;
        if !present
            .iter()
            .any(|it| it.to_template().tree.same_data(&value))
        {
            items.push(item.clone());
        }
    }
    Node::list_of_lines(items)
}

/// Grants are reviewed as text, so a long list gets a line for each entry, and each entry begins
/// with what it is about.
fn list_of(entries: &[Json]) -> Result<Node, Failure> {
    let mut items = Vec::new();
    for entry in entries {
        let mut item = without_expansion(entry)?;
        if let Some(fields) = item.entries() {
            let mut fields = fields.to_vec();
            fields.sort_by_key(|field| !LEADING_KEYS.contains(&field.name()));
            item = item.with_entries(fields);
        }
        items.push(item);
    }
    let on_one_line = without_expansion(&json!(entries))?;
    if on_one_line.inline().len() <= LONGEST_INLINE_LIST {
        return Ok(on_one_line);
    }
    Ok(Node::list_of_lines(items))
}

/// The user confirmed this very text, so a `${` in it must not be expanded.
fn without_expansion(json: &Json) -> Result<Node, Failure> {
    let escaped: Json = serde_json::from_str(&json.to_string().replace("${", "$${"))?;
    Ok(escaped.into())
}

pub(super) fn open_editor(file: &str) -> Result<Editor, Failure> {
    let bytes = read_input(Path::new(file), "`caisson init` starts a stack")?;
    match String::from_utf8(bytes) {
        // UTF-16 with no byte order mark passes for UTF-8 that is full of NULs.
        Ok(text) if !text.contains('\0') => Editor::new(file, &text).map_err(Failure::invalid),
        _ => {
            Err(Failure::new(format!("{file} must be UTF-8 to be edited")).help("save it as UTF-8"))
        }
    }
}

/// Writes the whole file or nothing, and keeps its permissions and any link to it.
fn replace_file(file: &str, text: &str) -> io::Result<()> {
    let path = fs::canonicalize(file)?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(text.as_bytes())?;
    file.as_file()
        .set_permissions(fs::metadata(&path)?.permissions())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
