//! The types that `--types` narrows a driver's grants to.

use std::collections::BTreeSet;

use caisson_model::contract::{Call, Reply};
use caisson_model::nearest;
use caisson_model::setup::DriverSetup;
use caisson_model::text::fits;
use caisson_runtime::Runtime;
use caisson_sandbox::DriverCode;
use serde_json::Value as Json;

use crate::commands::driver::suggestion::Suggestion;
use crate::failure::Failure;

const TYPE_PLACEHOLDER: &str = "{type}";
const MOST_PAGES: usize = 1000;

#[derive(Default)]
pub(super) struct Selection {
    /// The names of the selected types, of those that the driver describes.
    described: BTreeSet<String>,
    /// The patterns that select types of its catalog.
    catalog_patterns: Vec<String>,
}

impl Selection {
    /// A pattern may begin with the driver's key, as a resource's `type` does. `setup` is that of
    /// the driver with no rights.
    pub(super) fn new(
        patterns: &[String],
        runtime: &Runtime,
        code: &DriverCode,
        setup: DriverSetup,
    ) -> Result<Self, Failure> {
        let prefix = format!("{}.", setup.name);
        let types = &code.described().description.types;
        let described: Vec<_> = types.iter().map(|it| it.name.as_str()).collect();
        let catalog = list_catalog(runtime, code, setup);

        let mut selection = Self::default();
        for written in patterns {
            let pattern = written.trim();
            let pattern = pattern.strip_prefix(&prefix).unwrap_or(pattern);
            let matching: Vec<_> = described.iter().filter(|it| fits(pattern, it)).collect();
            let is_in_catalog = match &catalog {
                Some(names) => names.iter().any(|name| fits(pattern, name)),
                None => matching.is_empty() && !pattern.is_empty(),
            };
            if is_in_catalog {
                selection.catalog_patterns.push(pattern.to_owned());
            } else if matching.is_empty() {
                let listed = catalog.iter().flatten().map(String::as_str);
                return Err(no_such_type(pattern, listed.chain(described)));
            }
            selection
                .described
                .extend(matching.into_iter().map(|name| (*name).to_owned()));
        }
        Ok(selection)
    }

    pub(super) fn needs(&self, suggestion: &Suggestion) -> bool {
        let template = &suggestion.template;
        !suggestion.is_for_some_types()
            || (template.catalog && !self.catalog_patterns.is_empty())
            || self.has_any_of(&template.types)
    }

    /// Returns the entries that the selected types need in the place of the suggested one, or
    /// `None` if they need that one itself.
    pub(super) fn narrow(&self, suggestion: &Suggestion) -> Option<Vec<Json>> {
        let template = &suggestion.template;
        if template.narrowed.is_empty() || self.has_any_of(&template.types) {
            return None;
        }
        let separator = template.type_separator.as_deref().unwrap_or(".");
        let mut entries = Vec::new();
        for narrowed in &template.narrowed {
            for pattern in &self.catalog_patterns {
                let mut entry = narrowed.clone();
                put_in_type(&mut entry, &pattern.replace('.', separator));
                if !entries.contains(&entry) {
                    entries.push(entry);
                }
            }
        }
        Some(entries)
    }

    fn has_any_of(&self, types: &[String]) -> bool {
        types.iter().any(|name| self.described.contains(name))
    }
}

/// Returns the names in the driver's catalog, or `None` if it needs a config or a server to tell.
fn list_catalog(
    runtime: &Runtime,
    code: &DriverCode,
    mut setup: DriverSetup,
) -> Option<Vec<String>> {
    let mut names = Vec::new();
    if !code.described().abilities.catalog {
        return Some(names);
    }
    setup.is_offline = true;
    let driver = runtime.sandbox().open_driver(code, setup).ok()?;
    let mut page = None;
    for _ in 0..MOST_PAGES {
        let call = Call::ListTypes { page };
        let reply = runtime.handle().block_on(async { driver.send(call).await });
        let Ok(Reply::TypePage(listed)) = reply else {
            return None;
        };
        names.extend(listed.types.into_iter().map(|it| it.name));
        page = listed.next;
        if page.is_none() {
            return Some(names);
        }
    }
    None
}

fn no_such_type<'a>(pattern: &str, names: impl Iterator<Item = &'a str>) -> Failure {
    let names: Vec<_> = names.collect();
    let lower_case = pattern.to_lowercase();
    let in_other_case = names
        .iter()
        .copied()
        .find(|name| fits(&lower_case, &name.to_lowercase()));
    let help = match in_other_case {
        Some(name) => format!("letter case counts, as in `{name}`"),
        None => match nearest(pattern, names) {
            Some(name) => format!("did you mean `{name}`?"),
            None => "give whole names, in which `*` matches anything".to_owned(),
        },
    };
    Failure::usage(format!("--types: the driver has no type `{pattern}`")).help(help)
}

fn put_in_type(entry: &mut Json, spelled: &str) {
    match entry {
        Json::String(text) => *text = text.replace(TYPE_PLACEHOLDER, spelled),
        Json::Object(fields) => {
            for field in fields.values_mut() {
                put_in_type(field, spelled);
            }
        }
        _ => {}
    }
}
