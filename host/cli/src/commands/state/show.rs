//! `caisson state show`.

use caisson_engine::surgery;
use caisson_model::records::{Mutation, Record};
use caisson_model::{Address, FieldPath, Value};
use caisson_state::Store;
use serde::{Serialize, Serializer};

use super::shared::{parse_address, read_to_show, refused};
use crate::failure::Failure;
use crate::render::{Secrecy, change};
use crate::ui::{Printer, Ui, style};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// One resource, such as site or 'site["eu"]'
    #[arg(value_parser = parse_address)]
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

pub(super) fn run(arguments: Arguments, store: &Store, ui: &Ui) -> Result<(), Failure> {
    let Arguments { address, secrecy } = arguments;
    let snapshot = read_to_show(store, ui)?;
    let recorded = surgery::recorded_within(&snapshot, &address).map_err(refused)?;
    if !recorded.contains(&address)
        && let Some(inside) = recorded.first()
    {
        let message = format!("`{address}` is a collection or a stack, not one resource");
        let help = format!("name one of those that `caisson state list` shows, such as `{inside}`");
        return Err(Failure::new(message).help(help));
    }

    let mut document = Document {
        address: &address,
        current: None,
        deposed: Vec::new(),
        unfinished: Vec::new(),
    };
    for record in snapshot.records_at(&address) {
        if record.key.is_deposed() {
            document.deposed.push(Shown::new(record, secrecy));
        } else {
            document.current = Some(Shown::new(record, secrecy));
        }
    }
    for intent in snapshot.intents.values() {
        if *intent.record.address() == address {
            document.unfinished.push(Unfinished {
                action: intent.mutation,
                object: Shown::new(&intent.record, secrecy),
            });
        }
    }
    ui.result(&document, |out| document.render(out));
    Ok(())
}

impl Document<'_> {
    fn render(&self, out: &mut Printer) {
        if let Some(object) = &self.current {
            self.render_object("", object, out);
        }
        for object in &self.deposed {
            self.render_object(" (deposed)", object, out);
        }
        for Unfinished { action, object } in &self.unfinished {
            self.render_object(&format!(" (unfinished {})", action.verb()), object, out);
        }
    }

    fn render_object(&self, remark: &str, object: &Shown, out: &mut Printer) {
        out.paint(style::STRONG, self.address);
        out.paint(style::CAUTION, remark).end();
        object.render(out);
    }
}

impl<'a> Shown<'a> {
    fn new(record: &'a Record, secrecy: Secrecy) -> Self {
        let mut id = Value::from(record.id.as_str());
        if record.secret_id {
            id.mark_secret();
        }
        let settings = &record.settings;
        Self {
            type_name: record.full_type(),
            id: secrecy.shown(&id),
            driver: &record.driver,
            target: record.target.as_str(),
            protected: settings.protected,
            deletion_policy: if settings.retain { "retain" } else { "delete" },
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
