//! `caisson state show`.

use caisson_model::state::{Mutation, Record, Settings};
use caisson_model::{Address, FieldPath, Value};
use caisson_state::Store;
use serde::{Serialize, Serializer};

use crate::failure::Failure;
use crate::render::{Secrecy, change};
use crate::ui::{Printer, Ui, style};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// One resource, such as site or 'site["eu"]'
    #[arg(value_parser = super::address)]
    address: Address,
    #[command(flatten)]
    secrecy: Secrecy,
}

#[derive(Serialize)]
struct Document<'a> {
    address: &'a Address,
    #[serde(flatten)]
    current: Option<Shown<'a>>,
    deposed: Vec<Shown<'a>>,
    unfinished: Vec<Unfinished<'a>>,
}

#[derive(Serialize)]
struct Unfinished<'a> {
    action: Mutation,
    #[serde(flatten)]
    object: Shown<'a>,
}

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(rename = "type")]
    type_name: String,
    #[serde(serialize_with = "masked")]
    id: Value,
    driver: &'a Address,
    target: &'a str,
    protected: bool,
    deletion_policy: &'static str,
    dependencies: &'a [Address],
    #[serde(serialize_with = "masked")]
    config: Value,
    #[serde(serialize_with = "masked")]
    outputs: Value,
}

pub(super) fn run(
    Arguments { address, secrecy }: Arguments,
    store: &Store,
    ui: &Ui,
) -> Result<(), Failure> {
    let snapshot = store.snapshot()?;
    super::require_recorded(&snapshot, &address)?;
    if !super::addresses(&snapshot).any(|other| *other == address) {
        let inside = super::addresses(&snapshot)
            .find(|other| address.contains(other))
            .unwrap_or(&address);
        return Err(Failure::new(format!(
            "`{address}` is a collection or a stack, not one resource"
        ))
        .help(format!(
            "name one of those that `caisson state list` shows, such as `{inside}`"
        )));
    }
    let deposed = snapshot
        .records
        .values()
        .filter(|record| record.key.address == address && record.key.deposed.is_some());
    let intents = snapshot
        .intents
        .values()
        .filter(|intent| intent.record.key.address == address);
    let document = Document {
        address: &address,
        current: snapshot
            .current(&address)
            .map(|record| Shown::new(record, secrecy)),
        deposed: deposed.map(|record| Shown::new(record, secrecy)).collect(),
        unfinished: intents
            .map(|intent| Unfinished {
                action: intent.mutation,
                object: Shown::new(&intent.record, secrecy),
            })
            .collect(),
    };
    ui.result(&document, |out| document.render(out));
    Ok(())
}

impl Document<'_> {
    fn render(&self, out: &mut Printer) {
        let current = self.current.iter().map(|object| (String::new(), object));
        let deposed = self
            .deposed
            .iter()
            .map(|object| (" (deposed)".into(), object));
        let unfinished = self.unfinished.iter().map(|each| {
            (
                format!(" (unfinished {:?})", each.action).to_lowercase(),
                &each.object,
            )
        });
        for (remark, object) in current.chain(deposed).chain(unfinished) {
            out.paint(style::STRONG, self.address)
                .paint(style::CAUTION, remark)
                .end();
            object.render(out);
        }
    }
}

impl<'a> Shown<'a> {
    fn new(record: &'a Record, secrecy: Secrecy) -> Self {
        let mut id = Value::from(record.id.as_str());
        if record.secret_id {
            id.mark_secret();
        }
        let Settings {
            protected, retain, ..
        } = record.settings;
        Self {
            type_name: record.full_type(),
            id: secrecy.shown(&id),
            driver: &record.driver,
            target: &record.target,
            protected,
            deletion_policy: if retain { "retain" } else { "delete" },
            dependencies: &record.dependencies,
            config: secrecy.shown(&record.config),
            outputs: secrecy.shown(&record.outputs),
        }
    }

    fn render(&self, out: &mut Printer) {
        let dependencies: Vec<_> = self.dependencies.iter().map(Address::as_str).collect();
        let facts = [
            ("type", self.type_name.clone()),
            (
                "id",
                self.id
                    .to_masked_json()
                    .as_str()
                    .unwrap_or_default()
                    .to_owned(),
            ),
            ("driver", format!("{} ({})", self.driver, self.target)),
            (
                "protected",
                if self.protected { "yes" } else { "no" }.into(),
            ),
            ("on deletion", self.deletion_policy.into()),
            ("depends on", dependencies.join(", ")),
        ];
        for (label, text) in facts.iter().filter(|(_, text)| !text.is_empty()) {
            out.paint(style::FAINT, format_args!("  {label:13}"))
                .hanging(15, style::PLAIN, text)
                .end();
        }
        for (label, value) in [("config", &self.config), ("outputs", &self.outputs)] {
            if value.as_map().is_none_or(|map| map.is_empty()) {
                continue;
            }
            out.paint(style::FAINT, format_args!("  {label}")).end();
            value.for_each_leaf(&mut |path, leaf| {
                out.line(format_args!(
                    "    {} = {}",
                    FieldPath(path.to_vec()),
                    change::inline(leaf)
                ));
            });
        }
    }
}

fn masked<S: Serializer>(value: &Value, out: S) -> Result<S::Ok, S::Error> {
    value.to_masked_json().serialize(out)
}
