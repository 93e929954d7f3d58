//! The actions on manifests, hooks and releases, which read badly as a list of fields.
//!
//! A stack may call the driver anything, so its types are known by their own names and their
//! fields.

use caisson_engine::{Action, ActionKind, ShownChange};
use caisson_model::{Segment, Value};

use super::change::{self, INDENT, Notation, inline};
use super::yaml;
use crate::ui::{Printer, style};

/// A manifest starts with these, and has its other fields in the order of their names.
const LEADING_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];
/// The top-level fields of the common kinds.
const MANIFEST_FIELDS: [&str; 11] = [
    "apiVersion",
    "binaryData",
    "data",
    "kind",
    "metadata",
    "roleRef",
    "rules",
    "spec",
    "stringData",
    "subjects",
    "webhooks",
];
const EVENTS_THAT_RUN_NOW: [&str; 4] =
    ["pre-install", "post-install", "pre-upgrade", "post-upgrade"];
const EVENTS_THAT_RUN_AT_DELETE: [&str; 2] = ["pre-delete", "post-delete"];

/// Returns how to write these changes of a resource. Other drivers have a type `object` too.
pub(super) fn notation_for(type_name: &str, changes: &[ShownChange]) -> Notation {
    let is_in_manifest = |change: &ShownChange| match change.path.0.first() {
        Some(Segment::Key(key)) => MANIFEST_FIELDS.contains(&&**key),
        _ => false,
    };
    let is_manifest = type_name == "kubernetes.object"
        || (type_name.ends_with(".object") && changes.iter().any(is_in_manifest));
    if is_manifest {
        Notation::Yaml
    } else {
        Notation::Json
    }
}

/// Returns whether the action's changes are all of an object's config, and not a difference.
pub(super) fn is_about_whole_object(action: &Action) -> bool {
    action.type_name.ends_with(".object")
        && matches!(
            action.action,
            ActionKind::Create | ActionKind::Delete | ActionKind::Forget
        )
}

/// Returns the manifest that the action makes or gives up, if there is one.
pub(super) fn whole_manifest(action: &Action) -> Option<String> {
    if !is_about_whole_object(action) || field(action, "apiVersion").is_none() {
        return None;
    }
    let mut fields = Vec::new();
    for change in &action.changes {
        let [Segment::Key(key)] = &change.path.0[..] else {
            return None;
        };
        fields.push((key.clone(), latest(change)?));
    }
    let rank = |key: &str| LEADING_FIELDS.iter().position(|it| *it == key);
    fields.sort_by_key(|(key, _)| rank(key).unwrap_or(LEADING_FIELDS.len()));
    Some(yaml::entries(fields))
}

/// Words a release's chart, version and revision, as in `shop 1.0.0 → 1.1.0, revision 1 → 2`.
pub(super) fn release_summary(action: &Action) -> Option<String> {
    if !action.type_name.ends_with(".release") {
        return None;
    }
    let transition = |name: &str| {
        let change = field(action, name)?;
        match (&change.old, &change.new) {
            (Some(old), Some(new)) if old != new => Some(format!("{} → {}", word(old), word(new))),
            _ => latest(change).map(word),
        }
    };
    let (chart, version) = (transition("chart")?, transition("version")?);
    Some(format!(
        "{chart} {version}, revision {}",
        transition("revision")?
    ))
}

/// Prints the event of a `kubernetes.hooks` and a line for each hook. Returns `false`, and prints
/// nothing, if the action is on anything else.
pub(super) fn render_hooks(out: &mut Printer, action: &Action) -> bool {
    // In an update, the driver names all of the objects under `hooks`.
    let objects = field(action, "hooks").or(field(action, "objects"));
    let event = field(action, "event").and_then(latest);
    let (Some(Value::String(event)), Some(Value::List(objects))) =
        (event, objects.and_then(latest))
    else {
        return false;
    };
    let runs_at_delete = EVENTS_THAT_RUN_AT_DELETE.contains(&&**event);
    let is_known_event = runs_at_delete || EVENTS_THAT_RUN_NOW.contains(&&**event);
    if !action.type_name.ends_with(".hooks") || !is_known_event {
        return false;
    }
    let (sentence, lists_objects) = match (action.action, runs_at_delete) {
        _ if objects.is_empty() => ("there are none to run", false),
        (ActionKind::Create | ActionKind::Update | ActionKind::Replace, false)
        | (ActionKind::Delete | ActionKind::Replace, true) => {
            ("these run now, in this order", true)
        }
        (ActionKind::Create | ActionKind::Update, true) => {
            ("these run only when this is deleted", true)
        }
        (ActionKind::Delete | ActionKind::Forget, _) => (
            "nothing runs, and this deletes nothing that they made",
            false,
        ),
        _ => return false,
    };
    out.plain(INDENT)
        .paint(style::NOTE, format_args!("{event} hooks: {sentence}"))
        .end();
    if lists_objects {
        for object in objects {
            out.plain(INDENT).plain("  ").line(object_id(object));
        }
    }
    true
}

pub(super) fn render_manifest(
    out: &mut Printer,
    action: &Action,
    manifest: &str,
    most_lines: usize,
) {
    let (sign, style) = match action.action {
        ActionKind::Create => ("+", style::GOOD),
        _ => ("-", style::BAD),
    };
    change::render_whole(out, sign, style, manifest, most_lines);
}

/// Words an object as the driver's ids do, such as `Job.batch/shop/migrate`.
fn object_id(object: &Value) -> String {
    if *object.bare() == Value::Unknown {
        return inline(object);
    }
    let mut id = object.field("kind").map(word).unwrap_or_default();
    let api_version = object.field("apiVersion").map(word).unwrap_or_default();
    if let Some((group, _)) = api_version.split_once('/') {
        id += &format!(".{group}");
    }
    let part = |name: &str| {
        let value = object.field("metadata")?.field(name)?;
        (*value != Value::Null && value.as_str() != Some("")).then(|| word(value))
    };
    if let Some(namespace) = part("namespace") {
        id += &format!("/{namespace}");
    }
    let generated = || part("generateName").map(|prefix| format!("{prefix}*"));
    format!(
        "{id}/{}",
        part("name").or_else(generated).unwrap_or_default()
    )
}

/// Words a name or a version, without quotes unless it could pass for something else.
fn word(value: &Value) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.+:/".contains(c);
    match value {
        Value::String(text) if !text.is_empty() && text.chars().all(is_plain) => text.clone(),
        other => inline(other),
    }
}

fn field<'a>(action: &'a Action, name: &str) -> Option<&'a ShownChange> {
    let is_wanted =
        |change: &&ShownChange| matches!(&change.path.0[..], [Segment::Key(key)] if key == name);
    action.changes.iter().find(is_wanted)
}

/// Returns the new value, or the old one of a field that goes.
fn latest(change: &ShownChange) -> Option<&Value> {
    change.new.as_ref().or(change.old.as_ref())
}
