//! Plans and their results, for people.

pub(crate) mod action;
pub(crate) mod change;
pub(crate) mod drift;
mod kubernetes;
pub(crate) mod markdown;
pub(crate) mod plan;
pub(crate) mod progress;
pub(crate) mod report;
mod yaml;

use caisson_engine::ActionKind;
use caisson_model::Value;

use crate::failure::{Exit, Failure};
use crate::ui::Ui;

pub(crate) const MASKED_WARNING: &str = "secrets are masked; `--show-secrets` prints them";

/// Summaries list the kinds in this order.
const KINDS: [ActionKind; 8] = {
    use ActionKind::*;
    [
        Create, Update, Replace, Delete, Move, Import, Forget, Record,
    ]
};

fn past_tense(kind: ActionKind) -> &'static str {
    match kind {
        ActionKind::Create => "created",
        ActionKind::Update => "updated",
        ActionKind::Replace => "replaced",
        ActionKind::Delete => "deleted",
        ActionKind::Move => "moved",
        ActionKind::Import => "imported",
        ActionKind::Forget => "forgotten",
        ActionKind::Record => "recorded",
    }
}

/// Whether a command that prints values shows their secrets.
#[derive(clap::Args, Clone, Copy)]
pub(crate) struct Secrecy {
    /// Print secrets in the clear
    #[arg(long)]
    show_secrets: bool,
}

impl Secrecy {
    /// Returns the value without the marks that would mask it, if that was asked for. Otherwise its
    /// secret keys are masked.
    pub(crate) fn shown(self, value: &Value) -> Value {
        match value {
            Value::Secret(inner) if self.show_secrets => self.shown(inner),
            Value::Map(map) if !self.show_secrets => Value::Map(
                map.masked_entries()
                    .map(|(key, item)| (key, self.shown(item)))
                    .collect(),
            ),
            Value::List(items) => Value::List(items.iter().map(|item| self.shown(item)).collect()),
            Value::Map(map) => Value::Map(
                map.iter()
                    .map(|(key, item)| (key, self.shown(item)))
                    .collect(),
            ),
            other => other.clone(),
        }
    }

    /// Prints one value as a command's whole result. A string is printed as it is, for scripts, and
    /// anything else as JSON.
    pub(crate) fn print(self, value: &Value, ui: &Ui) -> Result<Exit, Failure> {
        let value = self.shown(value);
        match value.to_masked_json() {
            serde_json::Value::String(text) if !ui.is_json() => ui.data(&(text + "\n")),
            json => ui.json(&json),
        }
        if value.has_secret() {
            ui.warn(MASKED_WARNING);
        }
        Ok(Exit::Fine)
    }
}
