//! `caisson driver add`.

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use caisson_engine::Outline;
use caisson_model::driver::{LoadedDriver, WantedGrant};
use caisson_model::grants::{DriverLimits, DriverSetup, DriverSource, Grants, Rights, TCP_CAVEAT};
use caisson_model::{Address, Value};
use caisson_runtime::Runtime;
use caisson_sandbox::DriverCode;
use serde_json::{Value as Json, json};

use super::inspect::render_grant;
use super::{Source, edit, read_input};
use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::startup::{STACK_FILES, stack_file};
use crate::ui::{Ui, style};

const BOM: &str = "\u{feff}";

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

pub(super) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    let mut allow = Allow::default();
    for flag in &arguments.allow {
        let added = flag
            .split_once('=')
            .ok_or("expected KIND=ENTRY".into())
            .and_then(|(kind, typed)| allow.add_typed(kind, typed));
        added.map_err(|why| Failure::usage(format!("--allow {flag}: {why}")))?;
    }
    let file = stack_file().unwrap_or(STACK_FILES[0]);
    let (_, stack) = read_stack(file)?;
    let runtime = global.runtime(ui)?;
    let code = arguments.source.load(&runtime)?;
    let loaded = code.loaded();
    let name = arguments.name.as_ref().unwrap_or(&loaded.description.name);
    check_name(file, name, &stack, arguments.update)?;
    let left_out = if arguments.update {
        Vec::new()
    } else {
        choose_grants(&arguments, loaded, &mut allow, ui)?
    };

    let location = arguments.source.location();
    check_grants(&runtime, &code, name, &location, &allow)?;
    let mut entry = Outline::from(json!({}));
    if location != *name || arguments.update {
        *entry.entry("source") = literal(&json!(location));
    }
    if !loaded.built_in {
        *entry.entry("sha256") = json!(loaded.digest).into();
    } else if stack
        .get("drivers")
        .and_then(|all| all.get(name)?.get("sha256"))
        .is_some()
    {
        return Err(Failure::new(format!(
            "`{name}` is pinned, and a built-in changes with each release"
        ))
        .help(format!("remove its `sha256` from {file} first")));
    }
    if !allow.0.is_empty() {
        *entry.entry("allow") = literal(&json!(allow.0));
    }
    write_entry(file, name, &entry, arguments.update)?;

    let document = json!({ "name": name, "source": location, "sha256": loaded.digest, "allow": allow.0, "not_granted": left_out });
    ui.result(&document, |out| {
        let verb = if arguments.update { "Updated" } else { "Added" };
        out.plain(verb)
            .plain(" ")
            .paint(style::STRONG, name)
            .line(format_args!(" in {file}:"));
        out.plain("  ")
            .hanging(2, style::PLAIN, &entry.to_string())
            .end();
        if allow.0.contains_key("tcp") {
            out.paint(style::CAUTION, format_args!("With `tcp`, {TCP_CAVEAT}."))
                .end();
        }
        if !left_out.is_empty() {
            out.line(format_args!(
                "Not granted; add what you need under `drivers.{name}.allow`:"
            ));
            left_out.iter().for_each(|grant| render_grant(out, grant));
        }
    });
    Ok(Exit::Fine)
}

fn check_name(file: &str, name: &str, stack: &Outline, update: bool) -> Result<(), Failure> {
    if !Address::is_valid_name(name) {
        return Err(
            Failure::new(format!("`{name}` cannot be a key under `drivers`")).help(
                "choose one with --name: start with a letter, and use letters, digits, `_` and `-`",
            ),
        );
    }
    match (
        stack.get("drivers").and_then(|drivers| drivers.get(name)),
        update,
    ) {
        (Some(_), false) => Err(
            Failure::new(format!("{file} already has a driver `{name}`")).help(
                "pin this code in its place with --update, or choose another key with --name",
            ),
        ),
        (None, true) => Err(
            Failure::new(format!("{file} has no driver `{name}` to update"))
                .help("name its key with --name, or leave out --update"),
        ),
        _ => Ok(()),
    }
}

/// Opening a driver for reading has the sandbox judge its grants, and neither runs nor makes
/// anything.
fn check_grants(
    runtime: &Runtime,
    code: &DriverCode,
    name: &str,
    location: &str,
    allow: &Allow,
) -> Result<(), Failure> {
    let setup = DriverSetup {
        name: Address::root().child(name),
        source: DriverSource {
            location: location.to_owned(),
            sha256: None,
        },
        rights: Rights::Read,
        config: Value::empty_map(),
        grants: serde_json::from_value(json!(allow.0))?,
        credentials: Vec::new(),
        limits: DriverLimits::default(),
    };
    Ok(runtime.sandbox().open(code, setup).map(drop)?)
}

/// Adds what the user confirms, and gives the rest.
fn choose_grants<'a>(
    arguments: &Arguments,
    loaded: &'a LoadedDriver,
    allow: &mut Allow,
    ui: &Ui,
) -> Result<Vec<&'a WantedGrant>, Failure> {
    let asks = !arguments.yes && arguments.allow.is_empty() && io::stdin().is_terminal();
    let mut left_out = Vec::new();
    for grant in &loaded.description.grants {
        let suggested: Option<Json> = serde_json::from_str(&grant.entry).ok();
        if asks {
            render_grant(&mut ui.err(), grant);
        }
        let added = match &suggested {
            Some(entry)
                if arguments.yes
                    || asks
                        && ["y", "yes"]
                            .contains(&&*ask(ui, "Grant this? [y/N]")?.to_lowercase()) =>
            {
                allow.add(&grant.kind, entry.clone())
            }
            None if asks => match ask(ui, "Entry to grant, or nothing:")?.as_str() {
                "" => Ok(()),
                typed => allow.add_typed(&grant.kind, typed),
            },
            _ => Ok(()),
        };
        added.map_err(|why| Failure::new(format!("cannot grant `{}`: {why}", grant.kind)))?;
        if !allow
            .0
            .get(&grant.kind)
            .is_some_and(|all| suggested.is_none_or(|entry| all.contains(&entry)))
        {
            left_out.push(grant);
        }
    }
    Ok(left_out)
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

/// Entries by their key under `allow`.
#[derive(Default)]
struct Allow(std::collections::BTreeMap<String, Vec<Json>>);

impl Allow {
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
        match kind {
            _ if typed.is_empty() => Err("the entry is empty".into()),
            "httpRead" | "httpProbe" => {
                let rule = serde_json::from_str(typed);
                self.add(
                    kind,
                    rule.map_err(
                        |_| r#"a rule is JSON, such as {"method":"POST","path":"/search"}"#,
                    )?,
                )
            }
            _ => self.add(kind, typed.into()),
        }
    }
}

/// The user confirmed this very text, so a `${` in it must not be expanded.
fn literal(json: &Json) -> Outline {
    let escaped: Json =
        serde_json::from_str(&json.to_string().replace("${", "$${")).expect("only strings changed");
    escaped.into()
}

/// The file's text, with any byte-order mark, and what it says.
fn read_stack(file: &str) -> Result<(String, Outline), Failure> {
    let bytes = read_input(Path::new(file), "`caisson init` starts a stack")?;
    let text = String::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| {
        Failure::new(format!("{file} must be UTF-8 to be edited")).help("save it as UTF-8")
    })?;
    let outline =
        Outline::parse(file, text.trim_start_matches(BOM).to_owned()).map_err(Failure::invalid)?;
    Ok((text, outline))
}

fn write_entry(file: &str, name: &str, entry: &Outline, update: bool) -> Result<(), Failure> {
    // Read again, since it may have been edited while the questions were open.
    let (whole, stack) = read_stack(file)?;
    check_name(file, name, &stack, update)?;
    let text = whole.trim_start_matches(BOM);
    let edited = if update {
        let set = |text: String, (key, value): &(Outline, Outline)| {
            edit::set(&text, &["drivers", name], key.text()?, value)
        };
        entry.entries().iter().try_fold(text.to_owned(), set)
    } else {
        edit::set(text, &["drivers"], name, entry)
    };
    let edited = edited.ok_or_else(|| {
        Failure::new(format!(
            "cannot edit {file} without changing something else in it"
        ))
        .help(format!(
            "write this under `drivers` yourself:\n{name}: {}",
            entry.inline()
        ))
    })?;
    replace_file(
        file,
        &[&whole[..whole.len() - text.len()], &edited].concat(),
    )
    .map_err(|error| Failure::new(format!("cannot write {file}: {error}")))
}

fn replace_file(file: &str, text: &str) -> io::Result<()> {
    let path = fs::canonicalize(file)?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(text.as_bytes())?;
    file.as_file()
        .set_permissions(fs::metadata(&path)?.permissions())?;
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|failed| failed.error)
}
