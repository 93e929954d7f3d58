//! Warns of a create whose type the driver's grants were narrowed to leave out.
//!
//! A plan sends no request about a new object that has no identity, so the sandbox would first
//! refuse it in the apply. The driver's suggested grants say which field of a request names the
//! type. This only advises, and the sandbox still decides.

use caisson_model::Diagnostic;
use caisson_model::contract::WantedGrant;
use caisson_model::setup::HttpGrant;
use caisson_model::text::fits;
use serde_json::Value as Json;

use super::decision::Work;
use super::decisions::Decisions;
use crate::drivers::client::Client;

const TYPE_PLACEHOLDER: &str = "{type}";

pub(super) fn warn_of_types_not_granted(decisions: &Decisions) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for decision in decisions.instances() {
        let instance = &decision.instance;
        if matches!(decision.work, Work::Create)
            && decision.promise.identity.is_none()
            && let Some(condition) = missing_condition(&instance.client)
        {
            let warning = Diagnostic::warning(format!(
                "the grants of driver `{}` leave out `{}`, so the create of `{}` will be refused",
                instance.client.driver.name,
                instance.full_type(),
                instance.address
            ));
            let help = format!("add an entry with `json: {{ {condition} }}` to its `allow.http`");
            warnings.push(warning.at(instance.span()).help(help));
        }
    }
    warnings
}

/// Returns the condition that an entry would need in order to allow the type, if none does.
fn missing_condition(client: &Client) -> Option<String> {
    let granted = &client.driver.settings.grants.http;
    let is_narrowed = granted.iter().any(|grant| !grant.json.is_empty());
    if !is_narrowed || client.resource_type.catalog_entry.is_none() {
        return None;
    }
    let wanted = &client.driver.code.loaded.description.grants;
    let field = wanted.iter().find_map(TypeField::of)?;
    let name = client.type_name().replace('.', &field.separator);
    let value = field.template.replace(TYPE_PLACEHOLDER, &name);

    let mut has_entry_for_other_type = false;
    for grant in granted {
        let Some(pattern) = grant.json.get(&field.name) else {
            continue;
        };
        // A third party's type has a whole name of its own, without the template's prefix.
        if fits(pattern, &value) || fits(pattern, &name) || has_wider_entry(granted, grant) {
            return None;
        }
        has_entry_for_other_type = true;
    }
    has_entry_for_other_type.then(|| format!("{}: {value:?}", field.name))
}

fn has_wider_entry(granted: &[HttpGrant], narrowed: &HttpGrant) -> bool {
    granted.iter().any(|grant| {
        let prefix = format!("{}*", grant.url.trim_end_matches('/'));
        grant.json.is_empty() && fits(&prefix, &narrowed.url)
    })
}

/// The field of a request's JSON body that names a type of the catalog.
struct TypeField {
    name: String,
    /// The field's value, with a placeholder for the type.
    template: String,
    /// This takes the place of each dot in the type's name.
    separator: String,
}

impl TypeField {
    fn of(wanted: &WantedGrant) -> Option<Self> {
        if !wanted.entry.contains(TYPE_PLACEHOLDER) {
            return None;
        }
        let entry: Json = serde_json::from_str(&wanted.entry).ok()?;
        let separator = entry["template"]["typeSeparator"].as_str().unwrap_or(".");
        for narrowed in entry["template"]["narrowed"].as_array()? {
            for (name, value) in narrowed["json"].as_object().into_iter().flatten() {
                if let Some(template) = value.as_str().filter(|it| it.contains(TYPE_PLACEHOLDER)) {
                    return Some(Self {
                        name: name.clone(),
                        template: template.to_owned(),
                        separator: separator.to_owned(),
                    });
                }
            }
        }
        None
    }
}
