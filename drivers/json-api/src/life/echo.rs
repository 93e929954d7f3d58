//! Decides which values of a read an update sends back, so that the server does not reset them.

use caisson_sdk::{Error, Path, Result, Segment};
use serde_json::Value;

use super::collection::Collection;
use super::spot::Spot;
use super::values::{Settings, drop_masks, is_blank};
use super::work::Work;
use crate::recipe::{Call, WriteStyle};

impl Collection<'_> {
    /// Returns where the fields of a read have a secret. A mask can have any shape, so none of
    /// these may be sent back.
    pub(super) fn secrets_in(&self, fields: &Settings) -> Vec<Path> {
        if self.is_strict() {
            return Vec::new();
        }
        let fields = Value::from(fields.clone());
        let mut found = self.dialect.unmarked_secrets(&fields);
        collect_secrets(&self.root(), &fields, &mut found);
        found
    }

    /// Takes out the masks and the secrets. A list that holds a secret goes as a whole.
    pub(super) fn without_secrets(&self, mut fields: Settings) -> Settings {
        for path in self.secrets_in(&fields) {
            remove_at(&mut fields, &path);
        }
        drop_masks(&mut fields);
        fields
    }

    /// A full update could only overwrite an undeclared secret with its mask, or have it reset.
    pub(super) fn check_keeps_secrets(
        &self,
        call: &Call,
        work: &Work,
        object: &Value,
    ) -> Result<()> {
        if call.style != WriteStyle::Full || call.edits_list {
            return Ok(());
        }
        let mut others = undeclared(&self.dialect.writable(self.readable(object)), &work.to_send);
        others.retain(|name, _| self.takes(call, name));
        let secrets = self.secrets_in(&others);
        let Some(first) = secrets.first() else {
            return Ok(());
        };
        let name = self.root().at(first).pattern;
        Err(Error::invalid(format!(
            "the update replaces the whole object, and the config leaves out the secret {}, which \
             reads may show as a mask: set it in the config. Or, in the type's overlay entry, add \
             `fields: {{ {name}: {{ writeOnly: true }} }}` if the server keeps a secret that is \
             left out, or `readFrom: {name}` there if reads show its real value",
            self.listed(&secrets)
        )))
    }

    /// Returns whether the call sends a map that the server may take for the whole of that map.
    pub(super) fn sends_partial_map(&self, call: &Call, work: &Work) -> bool {
        let content_type = call.content_type.as_deref().unwrap_or_default();
        let is_plain_patch = call.method == "PATCH"
            && call.style == WriteStyle::Merge
            && !call.edits_list
            && !content_type.contains("merge-patch");
        let is_sent_map =
            |(name, value): (&String, &Value)| value.is_object() && self.takes(call, name);
        is_plain_patch && !self.is_strict() && work.to_send.iter().any(is_sent_map)
    }

    /// Returns what the write should carry beside `fields`, though nothing says that the server
    /// takes it: the rest of each map that a PATCH sends, or what a PUT's document lacks.
    pub(super) fn extras(
        &self,
        call: &Call,
        work: &Work,
        fields: &Settings,
        object: &Value,
    ) -> Settings {
        let mut extras = Settings::new();
        if let (Some(described), Some(shown)) = (&call.described, object.as_object()) {
            extras = undescribed(shown, fields, described, "");
            extras.retain(|name, _| fields.contains_key(name) || !self.dialect.is_setting(name));
        } else if self.sends_partial_map(call, work) {
            extras = self.dialect.writable(self.readable(object));
            extras.retain(|name, _| self.takes(call, name) && fields.contains_key(name));
        }
        undeclared(&self.without_secrets(extras), &work.to_send)
    }
}

fn collect_secrets(spot: &Spot, value: &Value, found: &mut Vec<Path>) {
    // Whoever names the field as its own source says that reads show its real value.
    let is_vouched_for = spot.rules.read_from.as_ref() == Some(&spot.pattern);
    match value {
        _ if is_vouched_for || is_blank(value) => {}
        _ if spot.is_secret => found.push(spot.path.clone()),
        Value::Object(fields) => {
            for (name, inner) in fields {
                collect_secrets(&spot.key(name), inner, found);
            }
        }
        Value::Array(elements) => {
            for (index, inner) in elements.iter().enumerate() {
                collect_secrets(&spot.element(index), inner, found);
            }
        }
        _ => {}
    }
}

/// Takes out the entry at a path, or the first list that the path leads into.
fn remove_at(mut fields: &mut Settings, path: &Path) {
    for (depth, segment) in path.0.iter().enumerate() {
        let Segment::Key(name) = segment else {
            return;
        };
        if depth + 1 == path.0.len() || !fields.get(name).is_some_and(Value::is_object) {
            fields.remove(name);
            return;
        }
        let Some(Value::Object(inner)) = fields.get_mut(name) else {
            return;
        };
        fields = inner;
    }
}

/// Returns the parts of `shown` that `declared` says nothing of.
fn undeclared(shown: &Settings, declared: &Settings) -> Settings {
    let mut rest = Settings::new();
    for (name, value) in shown {
        match (value, declared.get(name)) {
            (_, None) => drop(rest.insert(name.clone(), value.clone())),
            (Value::Object(shown), Some(Value::Object(declared))) => {
                let inner = undeclared(shown, declared);
                if !inner.is_empty() {
                    rest.insert(name.clone(), inner.into());
                }
            }
            _ => {}
        }
    }
    rest
}

/// Returns the parts of `shown` that are not `described`, within the maps that are `sent`.
fn undescribed(shown: &Settings, sent: &Settings, described: &[String], prefix: &str) -> Settings {
    let mut rest = Settings::new();
    for (name, value) in shown {
        let path = format!("{prefix}{name}");
        match (value, sent.get(name)) {
            (Value::Object(shown), Some(Value::Object(sent))) => {
                let inner = undescribed(shown, sent, described, &format!("{path}."));
                if !inner.is_empty() {
                    rest.insert(name.clone(), inner.into());
                }
            }
            (_, None) if !value.is_null() && !described.contains(&path) => {
                rest.insert(name.clone(), value.clone());
            }
            _ => {}
        }
    }
    rest
}
