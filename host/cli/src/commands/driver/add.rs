//! `caisson driver add`.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use caisson_engine::STACK_FILES;
use caisson_model::contract::{LoadedDriver, WantedGrant};
use caisson_model::setup::{DriverSetup, DriverSource, Grants, Rights, TCP_CAVEAT};
use caisson_model::{Address, Value};
use caisson_runtime::Runtime;
use caisson_sandbox::DriverCode;
use caisson_syntax::{EditError, Editor, Node};
use serde_json::{Value as Json, json};

use super::inspect::render_grant;
use super::{Source, read_input};
use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::startup::stack_file;
use crate::ui::{Ui, style};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    source: Source,
    /// The key under `drivers` [default: the driver's own name]
    #[arg(long)]
    name: Option<String>,
    /// A grant, such as `write=out` or `http=https://api.example.com`; repeatable. Nothing is asked
    /// then
    #[arg(long, value_name = "KIND=ENTRY")]
    allow: Vec<String>,
    /// Grant every entry that the driver suggests, without asking
    #[arg(long, short)]
    yes: bool,
    /// Pin other code under an existing key, which keeps its grants and credentials
    #[arg(long, conflicts_with_all = ["allow", "yes"])]
    update: bool,
}

/// What is to be written under `drivers`.
struct Addition<'a> {
    file: &'a str,
    name: &'a str,
    location: String,
    grants: ChosenGrants,
    /// The key is there already, and only its `source` and `sha256` change.
    is_update: bool,
}

pub(super) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    let grants = ChosenGrants::from_flags(&arguments.allow)?;
    let file = stack_file().unwrap_or(STACK_FILES[0]);
    let stack = open_editor(file)?.root().clone();
    let runtime = global.runtime(ui)?;
    let code = arguments.source.load(&runtime)?;
    let loaded = code.described();
    let mut addition = Addition {
        file,
        name: arguments.name.as_ref().unwrap_or(&loaded.description.name),
        location: arguments.source.location(),
        grants,
        is_update: arguments.update,
    };
    addition.check_name(&stack)?;
    let mut not_granted = Vec::new();
    if !arguments.update {
        not_granted = choose_grants(&arguments, loaded, &mut addition.grants, ui)?;
    }
    addition.check_grants(&runtime, &code)?;
    let block = addition.block(loaded, &stack)?;
    addition.write(&block)?;

    let Addition { name, grants, .. } = &addition;
    let document = json!({
        "name": name,
        "source": addition.location,
        "sha256": loaded.digest,
        "allow": grants.0,
        "not_granted": not_granted,
    });
    ui.result(&document, |out| {
        out.plain(if arguments.update {
            "Updated "
        } else {
            "Added "
        })
        .paint(style::STRONG, name)
        .line(format_args!(" in {file}:"));
        out.plain("  ")
            .hanging(2, style::PLAIN, &block.to_string())
            .end();
        if grants.0.contains_key("tcp") {
            out.paint(style::CAUTION, format_args!("With `tcp`, {TCP_CAVEAT}."))
                .end();
        }
        if !not_granted.is_empty() {
            out.line(format_args!(
                "Not granted; add what you need under `drivers.{name}.allow`:"
            ));
        }
        for grant in &not_granted {
            render_grant(out, grant);
        }
    });
    Ok(Exit::Fine)
}

impl Addition<'_> {
    fn check_name(&self, stack: &Node) -> Result<(), Failure> {
        let Self { file, name, .. } = self;
        let is_present = stack.get_path(&["drivers", name]).is_some();
        if !Address::is_valid_name(name) {
            let help =
                "choose one with --name: start with a letter, and use letters, digits, `_` and `-`";
            Err(Failure::new(format!("`{name}` cannot be a key under `drivers`")).help(help))
        } else if is_present && !self.is_update {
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

    /// Has the sandbox judge the grants. Opening a driver for reading runs and makes nothing.
    fn check_grants(&self, runtime: &Runtime, code: &DriverCode) -> Result<(), Failure> {
        let source = DriverSource {
            location: self.location.clone(),
            sha256: None,
        };
        let name = Address::root().child(self.name);
        let mut setup = DriverSetup::new(name, source, Rights::Read, Value::empty_map());
        setup.grants = serde_json::from_value(json!(self.grants.0))?;
        runtime.sandbox().open_driver(code, setup)?;
        Ok(())
    }

    /// Returns the keys to write in the driver's block.
    fn block(&self, loaded: &LoadedDriver, stack: &Node) -> Result<Node, Failure> {
        let Self { file, name, .. } = self;
        let mut block = Node::empty_map();
        if self.location != *name || self.is_update {
            block.set(&["source"], without_expansion(&json!(self.location))?);
        }
        if !loaded.built_in {
            block.set(&["sha256"], loaded.digest.as_str().into());
        } else if stack.get_path(&["drivers", name, "sha256"]).is_some() {
            let message = format!("`{name}` is pinned, and a built-in changes with each release");
            let help = format!("remove its `sha256` from {file} first");
            return Err(Failure::new(message).help(help));
        }
        if !self.grants.0.is_empty() {
            block.set(&["allow"], without_expansion(&json!(self.grants.0))?);
        }
        Ok(block)
    }

    fn write(&self, block: &Node) -> Result<(), Failure> {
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
        if !self.is_update {
            return editor.set(&["drivers"], self.name, block);
        }
        for entry in block.entries().unwrap_or_default() {
            editor.set(&["drivers", self.name], entry.name(), &entry.value)?;
        }
        Ok(())
    }
}

/// Adds the suggested grants that the user confirms, and returns the others.
fn choose_grants<'a>(
    arguments: &Arguments,
    loaded: &'a LoadedDriver,
    chosen: &mut ChosenGrants,
    ui: &Ui,
) -> Result<Vec<&'a WantedGrant>, Failure> {
    let asks = !arguments.yes && arguments.allow.is_empty() && io::stdin().is_terminal();
    let mut not_granted = Vec::new();
    for grant in &loaded.description.grants {
        // A driver may want a kind of grant without knowing which entry to suggest.
        let suggested: Option<Json> = serde_json::from_str(&grant.entry).ok();
        if asks {
            render_grant(&mut ui.err(), grant);
        }
        let mut added = Ok(());
        if let Some(entry) = &suggested {
            if arguments.yes || (asks && confirms(ui)?) {
                added = chosen.add(&grant.kind, entry.clone());
            }
        } else if asks {
            let typed = ask(ui, "Entry to grant, or nothing:")?;
            if !typed.is_empty() {
                added = chosen.add_typed(&grant.kind, &typed);
            }
        }
        added.map_err(|why| Failure::new(format!("cannot grant `{}`: {why}", grant.kind)))?;
        if !chosen.satisfies(&grant.kind, suggested.as_ref()) {
            not_granted.push(grant);
        }
    }
    Ok(not_granted)
}

fn confirms(ui: &Ui) -> io::Result<bool> {
    let answer = ask(ui, "Grant this? [y/N]")?.to_lowercase();
    Ok(answer == "y" || answer == "yes")
}

fn ask(ui: &Ui, question: &str) -> io::Result<String> {
    ui.err()
        .plain("  ")
        .paint(style::STRONG, question)
        .plain(" ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(answer.trim().to_owned())
}

/// The entries to write under `allow`, by their kind.
#[derive(Default)]
struct ChosenGrants(BTreeMap<String, Vec<Json>>);

impl ChosenGrants {
    fn from_flags(flags: &[String]) -> Result<Self, Failure> {
        let mut grants = Self::default();
        for flag in flags {
            let added = match flag.split_once('=') {
                Some((kind, typed)) => grants.add_typed(kind, typed),
                None => Err("expected KIND=ENTRY".into()),
            };
            added.map_err(|why| Failure::usage(format!("--allow {flag}: {why}")))?;
        }
        Ok(grants)
    }

    fn add(&mut self, kind: &str, entry: Json) -> Result<(), String> {
        serde_json::from_value::<Grants>(json!({ kind: [entry] }))
            .map_err(|error| error.to_string())?;
        let entries = self.0.entry(kind.to_owned()).or_default();
        if !entries.contains(&entry) {
            entries.push(entry);
        }
        Ok(())
    }

    fn add_typed(&mut self, kind: &str, typed: &str) -> Result<(), String> {
        if typed.is_empty() {
            return Err("the entry is empty".into());
        }
        if !matches!(kind, "httpRead" | "httpProbe") {
            return self.add(kind, typed.into());
        }
        match serde_json::from_str(typed) {
            Ok(rule) => self.add(kind, rule),
            Err(_) => Err(r#"a rule is JSON, such as {"method":"POST","path":"/search"}"#.into()),
        }
    }

    /// Where the driver suggested no entry, any entry of the kind will do.
    fn satisfies(&self, kind: &str, suggested: Option<&Json>) -> bool {
        let Some(entries) = self.0.get(kind) else {
            return false;
        };
        suggested.is_none_or(|entry| entries.contains(entry))
    }
}

/// The user confirmed this very text, so a `${` in it must not be expanded.
fn without_expansion(json: &Json) -> Result<Node, Failure> {
    let escaped: Json = serde_json::from_str(&json.to_string().replace("${", "$${"))?;
    Ok(escaped.into())
}

fn open_editor(file: &str) -> Result<Editor, Failure> {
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
