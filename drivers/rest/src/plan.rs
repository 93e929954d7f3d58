//! What a plan says about a `rest.object`.

use caisson_json_api::life::{Collection, Dialect, Record, Settings};
use caisson_json_api::wire::Api;
use caisson_sdk::{Diff, Draft, Path, Prior, Result};
use serde_json::{Value, json};

use crate::config::{Item, UpdateMethod, dotted};

const BODIES: [&str; 2] = ["body", "writeOnlyBody"];
/// These keys say which object is meant, beside the fields of `body` that `key` names.
const NAMING_KEYS: [&str; 6] = [
    "path",
    "key",
    "idField",
    "objectId",
    "singleton",
    "editsList",
];

pub(crate) fn refine(
    api: &Api,
    config: &Draft,
    prior: Option<&Prior<Item>>,
    diff: &mut Diff,
) -> Result<()> {
    let item = Item::drafted(config)?;
    diff.secret_config = item.secret_settings();
    // Write-only fields are compared with what was applied, and the SDK has done that.
    let readable = Item {
        write_only_body: Settings::new(),
        ..item
    };
    let recipe = readable.recipe();
    let collection = readable.collection(api, &recipe);
    if is_name_known(&readable, config) {
        readable.check()?;
        diff.identity = identity(&readable, collection)?;
    }
    let Some(prior) = prior else { return Ok(()) };
    compare_bodies(&readable, collection, config, prior, diff)?;
    mark_replacements(&readable, diff);
    Ok(())
}

fn is_name_known(item: &Item, config: &Draft) -> bool {
    let is_body_known = |name: &String| config.is_known(dotted("body", name));
    NAMING_KEYS.iter().all(|&name| config.is_known(name))
        && (item.object_id.is_some() || item.key_fields().iter().all(is_body_known))
        && (!item.edits_list || config.is_known("listField"))
}

/// Records hold identities, so their form must never change.
fn identity(item: &Item, collection: Collection) -> Result<Option<String>> {
    let Some(values) = collection.key_values(&item.settings())? else {
        return Ok(None);
    };
    let mut parts = vec![json!(item.path), json!(item.key_fields()), json!(values)];
    if item.edits_list {
        parts.push(json!(item.list_field));
    }
    Ok(Some(Value::from(parts).to_string()))
}

/// Replaces the SDK's changes of `body`. It knows neither which lists are unordered, nor what the
/// server has in a field that the config only now declares.
fn compare_bodies(
    item: &Item,
    collection: Collection,
    config: &Draft,
    prior: &Prior<Item>,
    diff: &mut Diff,
) -> Result<()> {
    let body = Path::from("body");
    if config.unknown().iter().any(|path| body.starts_with(path)) {
        return Ok(());
    }
    let mut unknown = Vec::new();
    for path in config.unknown().iter().filter(|it| it.starts_with(&body)) {
        unknown.push(Path(path.0[1..].to_vec()));
    }
    let record = Record {
        id: prior.id.clone(),
        applied: prior.applied.body.clone(),
        live: prior.live.body.clone(),
        response: Some(prior.outputs.response.clone()),
        data: prior.data.clone(),
        ..Record::default()
    };
    let mut changes = collection.changes(&record, &item.body, &unknown)?;
    for change in &mut changes {
        change.path = item.config_path(&change.path);
    }
    let response = json!({ "body": prior.outputs.response });
    for change in &diff.changes {
        // A server may hide a field and not take it for empty, so a new `false` has to be sent.
        let is_new_and_unshown = change.old.is_none()
            && change.path.find(&response).is_none()
            && !changes.iter().any(|it| it.path.overlaps(&change.path))
            && !is_read_elsewhere(item, &change.path);
        if is_new_and_unshown || !change.path.starts_with(&body) {
            changes.push(change.clone());
        }
    }
    // A plan lists the changes in the order in which the SDK found them.
    changes.sort_by_cached_key(|change| {
        let mut found = diff.changes.iter();
        found.position(|it| it.path.overlaps(&change.path))
    });
    diff.changes = changes;
    Ok(())
}

fn is_read_elsewhere(item: &Item, path: &Path) -> bool {
    let mut fields = item.fields.iter();
    fields.any(|(name, field)| field.read_from.is_some() && dotted("body", name).overlaps(path))
}

fn mark_replacements(item: &Item, diff: &mut Diff) {
    let mut fixed: Vec<&String> = item.force_new.iter().collect();
    if !item.singleton {
        fixed.push(&item.id_field);
    }
    // An element's id is made of its list's name and its key.
    if item.edits_list {
        fixed.extend(item.key_fields());
        diff.force_new("key");
        diff.force_new("listField");
    }
    for body in BODIES {
        for name in &fixed {
            diff.force_new(dotted(body, name));
        }
        if item.update_method == UpdateMethod::None {
            diff.force_new(body);
        }
    }
}
