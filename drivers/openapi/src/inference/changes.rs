//! Decides what a change to each setting does, and what an update sends for one that is removed.

use std::collections::BTreeMap;

use caisson_json_api::recipe::{IdSource, OnChange, WriteStyle};
use serde_json::{Value, json};

use super::identity::Identity;
use super::notes::Notes;
use super::settings::{Setting, Settings};
use super::step::{Role, Step};
use super::steps::Steps;
use super::{names, schemas, updates};
use crate::document::Document;
use crate::outline::Outline;

const PROTECTIONS: &[&str] = &["private", "protected", "encrypted", "dnssec"];

/// Why a setting cannot simply be updated.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Obstacle {
    Locates,
    NoUpdate,
    NotInUpdate,
    Unseen,
    HasOwnPath,
    MovesId,
    NoDelete,
}

impl Obstacle {
    fn on_change(self) -> OnChange {
        match self {
            Self::Locates | Self::NoUpdate | Self::NotInUpdate => OnChange::Replace,
            Self::Unseen | Self::HasOwnPath | Self::MovesId | Self::NoDelete => OnChange::Refuse,
        }
    }

    fn note(self) -> &'static str {
        match self {
            Self::Locates => "A change to {} replaces the object, as its path or id changes.",
            Self::NoUpdate => "There is no update, so a change to {} replaces the object.",
            Self::NotInUpdate => {
                "A change to {} replaces the object: a read shows it, and no update takes it."
            }
            Self::Unseen => {
                "A change to {} is refused: only the create takes it, and no read is known to \
                 show it."
            }
            Self::HasOwnPath => {
                "A change to {} is refused: the update does not take it, but another call seems \
                 to. Add that call to `update`."
            }
            Self::MovesId => "A change to {} is refused, as the server may derive the id from it.",
            Self::NoDelete => {
                "A change to {} is refused: no update takes it, and there is no delete."
            }
        }
    }
}

pub(super) fn infer(
    document: &Document,
    settings: &mut Settings,
    steps: &Steps,
    identity: &Identity,
    outline: &Outline,
    notes: &mut Notes,
) {
    let mut obstacles = BTreeMap::<Obstacle, Vec<String>>::new();
    for (name, setting) in &settings.by_name {
        let field = settings.fields.entry(name.clone()).or_default();
        let update = steps
            .with_role(Role::Update)
            .find(|it| it.input(name).is_some());
        if let Some(update) = update {
            let is_left_out =
                update.call.style == WriteStyle::Full && is_of_one_form(document, update, name);
            field.removed_as = removed_as(name, setting, update).filter(|_| !is_left_out);
        }
        let corrected = outline.fields.get(name).and_then(Option::as_ref);
        if corrected.is_some_and(|it| it.on_change.is_some()) {
            continue;
        }
        let is_shown = !field.write_only
            && !schemas::at(&steps.shown, field.read_from.as_ref().unwrap_or(name)).is_null();
        let obstacle = if update.is_some_and(|it| renames(it, name, steps, identity)) {
            notes.add(format!(
                "An update takes a new `{name}`, so a change renames the object. \
                 `fields: {{ {name}: {{ onChange: replace }} }}` replaces it instead."
            ));
            None
        } else if setting.is_parameter || decides_id(name, identity) {
            Some(Obstacle::Locates)
        } else if update.is_some() {
            moves_id(name, identity, steps).then_some(Obstacle::MovesId)
        } else if steps.get(Role::Delete).is_none() {
            Some(Obstacle::NoDelete)
        } else if has_own_path(document, steps, name) {
            Some(Obstacle::HasOwnPath)
        } else if steps.get(Role::Update).is_none() {
            Some(Obstacle::NoUpdate)
        } else if is_shown {
            Some(Obstacle::NotInUpdate)
        } else {
            Some(Obstacle::Unseen)
        };

        if let Some(obstacle) = obstacle {
            field.on_change = obstacle.on_change();
            obstacles.entry(obstacle).or_default().push(name.clone());
        }
    }
    for (obstacle, fields) in &obstacles {
        notes.add_about(fields, obstacle.note());
    }
    if obstacles.keys().any(|it| *it != Obstacle::Locates) {
        notes.add(
            "`fields: { NAME: { onChange: replace } }` says what a change does. It also takes \
             `update`, `ignore` and `refuse`.",
        );
    }
}

fn decides_id(name: &str, identity: &Identity) -> bool {
    let is_id = matches!(&identity.source, IdSource::Reply(field) if field == name);
    is_id
        || identity
            .fields
            .iter()
            .chain(&identity.settings())
            .any(|it| it == name)
}

/// Returns whether an update gives the object a new name. A body that is the create's as well may
/// repeat the name only to have it checked or ignored.
fn renames(update: &Step, name: &str, steps: &Steps, identity: &Identity) -> bool {
    let (Some(input), Some(create)) = (update.input(name), steps.get(Role::Create)) else {
        return false;
    };
    let has_own_body = schemas::has_properties(&update.body)
        && schemas::property_names(&update.body) != schemas::property_names(&create.body);
    let is_new_value = names::mentions(&input.place, &["new"])
        || (has_own_body && names::ends_in(&input.place, &["name", "title"]));
    let is_only_for_renames = update.inputs.len() == 1 && updates::is_described_as_new(input);
    let is_parameter = !identity.fields.iter().any(|it| it == name);
    identity.settings() == [name]
        && names::has_placeholder(&update.call.path, name)
        && is_new_value
        && (!is_parameter || input.place != name || is_only_for_renames)
}

/// A slug follows the name, so an update of the name would leave the record with a stale id.
fn moves_id(name: &str, identity: &Identity, steps: &Steps) -> bool {
    let IdSource::Reply(id) = &identity.source else {
        return false;
    };
    let is_derived = names::ends_in(id, &["slug"]) && steps.create_input(id).is_none();
    is_derived && names::is_among(name, &["name", "title"])
}

/// Returns whether the document can write to a path such as `/issues/{number}/labels`.
fn has_own_path(document: &Document, steps: &Steps, name: &str) -> bool {
    let Some(item) = steps.item() else {
        return false;
    };
    let item_path = names::without_query(&item.call.path).trim_end_matches('/');
    for segment in [name.to_owned(), names::words(name).join("-")] {
        for method in ["PUT", "PATCH", "POST"] {
            if document
                .find_path(method, &format!("{item_path}/{segment}"))
                .is_some()
            {
                return true;
            }
        }
    }
    false
}

/// Returns whether the body has several forms, and one of them lacks the field. Any value for it
/// would make a body of that form invalid.
fn is_of_one_form(document: &Document, update: &Step, name: &str) -> bool {
    let body = update.operation.as_ref().and_then(|it| it.body.as_ref());
    let mut shape = body.and_then(|it| document.shape(&it.schema).ok());
    for outer in update.call.wrap.split_terminator('.') {
        shape = shape.and_then(|shape| {
            let property = shape.properties.iter().find(|it| it.name == outer)?;
            document.shape(&property.schema).ok()
        });
    }
    let mut forms = Vec::new();
    for form in shape.iter().flat_map(|it| &it.alternatives) {
        if let Ok(form) = document.shape(form)
            && !form.properties.is_empty()
        {
            forms.push(form.properties.iter().any(|it| it.name == name));
        }
    }
    forms.contains(&true) && forms.contains(&false)
}

/// Many servers ignore a null, or refuse one where their schema does not allow it.
fn removed_as(name: &str, setting: &Setting, update: &Step) -> Option<Value> {
    let body = update.operation.as_ref().and_then(|it| it.body.as_ref());
    if body.is_some_and(|it| it.media_type.contains("merge-patch")) {
        return None;
    }
    // Turning such a switch off exposes or destroys something, so it takes an explicit `false`.
    if schemas::takes(&setting.schema, "boolean") && names::mentions(name, PROTECTIONS) {
        return None;
    }
    if setting.default.is_some() {
        return setting.default.clone();
    }
    let schema = &setting.schema;
    let is_plain = ["enum", "format", "pattern", "minLength", "minItems"]
        .iter()
        .all(|it| schema[it].is_null());
    match schemas::types(schema)[..] {
        _ if schemas::is_nullable(schema) => None,
        ["string", "integer"] if schema["format"] == "duration" => Some(json!(0)),
        ["string"] if is_plain => Some(json!("")),
        ["array"] if is_plain => Some(json!([])),
        _ => None,
    }
}
