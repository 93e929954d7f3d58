//! A live object as the host is told of it.

use caisson_sdk::{Object, Result};
use serde_json::Value;

use crate::manifest::{self, Manifest, Name, Outputs};
use crate::notes::Notes;
use crate::readiness::Readiness;
use crate::view;

/// Turns a live object into the host's form, with the settings that this config speaks of.
pub(crate) fn report(live: Value, config: &Value, notes: &Notes) -> Result<Object<Manifest>> {
    let manifest: Manifest = serde_json::from_value(view::as_config(&live, config))?;
    let text = |field: &str| {
        live["metadata"][field]
            .as_str()
            .unwrap_or_default()
            .to_owned()
    };
    let (name, namespace, uid) = (text("name"), text("namespace"), text("uid"));
    let status = live["status"].as_object().cloned().unwrap_or_default();
    let is_secret = manifest::is_secret(&live);
    let outputs = Outputs {
        name,
        namespace,
        uid,
        status,
        readiness: Some(Readiness::of(&live)),
        object: view::without_bookkeeping(live),
    };
    let id = Name::recorded(&manifest, &outputs)?.to_string();
    let mut object = Object::new(id, manifest, outputs).with_data(notes.to_data());
    if is_secret {
        object.secret_config.push("data".into());
        object.secret_outputs.push(["object", "data"].into());
    }
    Ok(object)
}
