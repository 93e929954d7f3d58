//! `caisson init`.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use caisson_engine::STACK_FILES;
use caisson_model::Address;

use crate::failure::{Exit, Failure};
use crate::startup::stack_file;
use crate::ui::{Ui, style};

const STACK_FILE: &str = STACK_FILES[0];

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The stack's name [default: from the folder's name]
    name: Option<String>,
}

pub(crate) fn run(arguments: Arguments, ui: &Ui) -> Result<Exit, Failure> {
    let name = match arguments.name {
        Some(name) if Address::is_valid_name(&name) => name,
        Some(name) => {
            return Err(Failure::usage(format!("`{name}` cannot name a stack"))
                .help("start with a letter, and use letters, digits, `_` and `-`"));
        }
        None => name_for(&std::env::current_dir()?),
    };
    if let Some(existing) = stack_file() {
        return Err(Failure::new(format!("{existing} already exists"))
            .help("`caisson plan` shows what it would do"));
    }
    let text = format!("name: \"{name}\"\n{}", include_str!("init.yaml"));
    File::create_new(STACK_FILE)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|error| Failure::new(format!("cannot write {STACK_FILE}: {error}")))?;
    if let Err(error) = ignore_state() {
        ui.warn(format!("cannot add `.caisson/` to .gitignore: {error}"));
    }
    ui.result(
        &serde_json::json!({ "name": name, "file": STACK_FILE }),
        |out| {
            out.plain("Wrote ")
                .paint(style::STRONG, STACK_FILE)
                .line(". Next, run `caisson plan` and `caisson apply`.");
        },
    );
    Ok(Exit::Fine)
}

fn name_for(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let words = name
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("-");
    if Address::is_valid_name(&name) {
        name
    } else {
        "stack".to_owned()
    }
}

/// The folder holds the key that seals secrets, which must never be committed.
fn ignore_state() -> io::Result<()> {
    let mut file = File::options()
        .read(true)
        .append(true)
        .create(true)
        .open(".gitignore")?;
    let text = io::read_to_string(&file)?;
    if text
        .lines()
        .any(|line| line.trim().trim_matches('/') == ".caisson")
    {
        return Ok(());
    }
    writeln!(
        file,
        "{}.caisson/",
        if text.is_empty() || text.ends_with('\n') {
            ""
        } else {
            "\n"
        }
    )
}
