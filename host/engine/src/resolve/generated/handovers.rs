//! Warns when one field of a chart's objects gets the secret that another had.
//!
//! A random value is kept under its position among the like calls of its template. When a call above
//! it is no longer made, the next one gets that call's value, and one user gets another's password.
//! A plan would show that only as one secret in place of another.

use std::collections::HashMap;

use caisson_model::{Diagnostic, Segment, Value};

use super::Generation;
use super::nodes::OBJECTS;
use super::objects::PlacedObject;
use super::records::instances_of;

/// A field of a recorded object.
struct Holder<'r> {
    object: &'r str,
    config: &'r Value,
    path: Vec<Segment>,
}

impl Generation<'_, '_> {
    pub(super) fn warn_of_handovers(&self, objects: &[PlacedObject]) {
        let state = self.walk.session.state();
        let collection = self.scope.address.child(OBJECTS);
        let mut manifests = HashMap::new();
        for object in objects {
            manifests.insert(object.key.to_string(), &object.manifest);
        }

        let mut former_holders = HashMap::new();
        for record in instances_of(&state, &collection) {
            let (object, config) = (record.id.as_str(), &record.config);
            for (path, secret) in secrets_missing_from(manifests.get(object).copied(), config) {
                let holder = Holder {
                    object,
                    config,
                    path,
                };
                former_holders.insert(secret, holder);
            }
        }
        // An object that is new has most likely been renamed, and should keep its secrets.
        for record in instances_of(&state, &collection) {
            let Some(manifest) = manifests.get(record.id.as_str()) else {
                continue;
            };
            for (path, secret) in secrets_missing_from(Some(&record.config), manifest) {
                if let Some(holder) = former_holders.get(secret) {
                    let message = format!(
                        "`{}` of `{}` gets the secret that `{}` of `{}` had",
                        manifest.masked_path(&path),
                        record.address(),
                        holder.config.masked_path(&holder.path),
                        holder.object
                    );
                    let help = "a random value passes to the next call when its own is no longer \
                                made; if that is wrong here, give this one in `values` too";
                    self.warn(Diagnostic::warning(message).help(help));
                }
            }
        }
    }
}

/// Returns each secret text of the manifest that the other does not have in the same field.
fn secrets_missing_from<'m>(
    other: Option<&Value>,
    manifest: &'m Value,
) -> Vec<(Vec<Segment>, &'m str)> {
    let mut missing = Vec::new();
    manifest.for_each_leaf(&mut |path, leaf| {
        // The items of a list move whenever one is added above them.
        if leaf.has_secret()
            && path
                .iter()
                .all(|segment| matches!(segment, Segment::Key(_)))
            && let Some(text) = leaf.bare().as_str().filter(|text| !text.is_empty())
            && other.and_then(|other| other.get(path)?.bare().as_str()) != Some(text)
        {
            missing.push((path.to_vec(), text));
        }
    });
    missing
}
