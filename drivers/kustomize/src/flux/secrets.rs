//! Following a secret that was substituted into a Kustomization, where it becomes bare text: a
//! name, an image or a path.

use std::collections::BTreeSet;
use std::convert::Infallible;

use caisson_common::data::{Marks, Text, Value};
use caisson_common::flux::manifest::Manifest;
use caisson_model::SECRET_TEXT;
use caisson_model::rendering::Problem;

use super::pass::Pass;
use crate::paths;

/// Returns the secrets in those settings that kustomize pastes into objects.
pub(super) fn secret_settings(kustomization: &Manifest) -> Vec<Text> {
    let mut secrets = Vec::new();
    for key in ["targetNamespace", "namePrefix", "nameSuffix", "images"] {
        secrets.extend(secrets_at(kustomization, &["spec", key]));
    }
    // The annotation that gives an object's origin has these in it.
    for component in secrets_at(kustomization, &["spec", "components"]) {
        secrets.push(paths::join("", &component).into());
    }
    secrets.retain(|secret| !secret.is_empty());
    secrets
}

fn secrets_at(manifest: &Manifest, keys: &[&str]) -> Vec<Text> {
    let mut secrets = Vec::new();
    if let Some(setting) = manifest.value.at(keys) {
        setting.for_each_part(&mut |_, part| {
            if part.marks.is_secret() {
                secrets.extend(part.to_text().ok());
            }
        });
    }
    secrets
}

pub(super) fn with_secrets_marked(value: &Value, secrets: &[Text]) -> Value {
    if let Some(text) = value.as_str() {
        let is_secret = secrets.iter().any(|secret| text.contains(&**secret));
        return value.clone().marked(&Marks::secret_if(is_secret));
    }
    let Ok(marked) =
        value.map_children::<Infallible>(&mut |child| Ok(with_secrets_marked(child, secrets)));
    marked
}

/// The parts of every secret name and path. A message may have a path in another form than it was
/// written in, but its parts stay the same.
pub(super) struct SecretWords(BTreeSet<String>);

impl SecretWords {
    pub(super) fn of(pass: &Pass) -> Self {
        let mut secrets = Vec::new();
        for unit in pass.groups.values().flat_map(|group| &group.units) {
            let owner = &unit.kustomization;
            secrets.extend(secret_settings(owner));
            for key in ["path", "sourceRef"] {
                secrets.extend(secrets_at(owner, &["spec", key]));
            }
            for object in unit.substituted.objects.iter().chain([owner]) {
                secrets.extend(secrets_at(object, &["metadata", "name"]));
                secrets.extend(secrets_at(object, &["metadata", "namespace"]));
                secrets.extend(secrets_at(object, &["spec", "artifacts"]));
                secrets.extend(secrets_at(object, &["spec", "sources"]));
            }
        }
        let words = secrets
            .iter()
            .flat_map(|secret| secret.split(['/', '@', '?']));
        let words = words.filter(|word| !matches!(*word, "" | "." | ".."));
        Self(words.map(str::to_owned).collect())
    }

    pub(super) fn hide_in(&self, mut problem: Problem) -> Problem {
        problem.message = self.hidden(&problem.message);
        problem.help = problem.help.map(|help| self.hidden(&help));
        if let Some(place) = &mut problem.place {
            place.file = self.hidden(&place.file);
        }
        problem
    }

    fn hidden(&self, text: &str) -> String {
        // A shorter word is in so many others that it is hidden only where it stands alone.
        const SHORTEST_INSIDE_OTHERS: usize = 4;
        let mut is_secret = vec![false; text.len()];
        for word in &self.0 {
            for (start, _) in text.match_indices(word.as_str()) {
                let end = start + word.len();
                let stands_alone = !text[..start].ends_with(char::is_alphanumeric)
                    && !text[end..].starts_with(char::is_alphanumeric);
                if stands_alone || word.len() >= SHORTEST_INSIDE_OTHERS {
                    is_secret[start..end].fill(true);
                }
            }
        }
        let mut shown = String::new();
        for (at, character) in text.char_indices() {
            if !is_secret[at] {
                shown.push(character);
            } else if at == 0 || !is_secret[at - 1] {
                shown.push_str(SECRET_TEXT);
            }
        }
        shown
    }
}
