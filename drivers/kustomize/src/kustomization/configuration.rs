//! Which fields each transformer changes, as the files under `configurations` add to them.

use std::collections::BTreeMap;
use std::rc::Rc;

use caisson_common::data::Outcome;
use caisson_common::yaml::Source;

use super::defaults::{self, NameReference, Purpose};
use super::field_spec::{self, FieldSpec, read_types};
use super::file::read_settings;
use crate::view::View;

const KEYS: &[(&str, Purpose)] = &[
    ("commonAnnotations", Purpose::Annotations),
    ("commonLabels", Purpose::SelectorLabels),
    ("images", Purpose::Images),
    ("labels", Purpose::Labels),
    ("namePrefix", Purpose::Prefix),
    ("nameSuffix", Purpose::Suffix),
    ("namespace", Purpose::Namespace),
    ("replicas", Purpose::Replicas),
    ("templateLabels", Purpose::TemplateLabels),
];

/// This holds only what the files add.
#[derive(Default)]
pub(super) struct Configuration {
    fields: BTreeMap<Purpose, Vec<FieldSpec>>,
    name_references: Vec<NameReference>,
}

impl Configuration {
    pub(super) fn add_file(&mut self, view: &View<'_>, source: &Rc<Source>) -> Outcome<()> {
        let settings = read_settings(view, source)?;
        // `varReference` does nothing without `vars`, which are refused.
        let mut known = vec!["nameReference", "varReference"];
        known.extend(KEYS.iter().map(|(key, _)| *key));
        settings.allow(&known)?;
        let mut read = Self::default();
        for (key, purpose) in KEYS {
            read.fields
                .insert(*purpose, FieldSpec::read_all(&settings.get(key))?);
        }
        for entry in settings.get("nameReference").items()? {
            entry.allow(&["group", "version", "kind", "fieldSpecs"])?;
            for field in FieldSpec::read_all(&entry.get("fieldSpecs"))? {
                let target = read_types(&entry)?;
                read.name_references.push(NameReference { target, field });
            }
        }
        self.add(read);
        Ok(())
    }

    pub(super) fn add(&mut self, other: Self) {
        for (purpose, specs) in other.fields {
            field_spec::extend(self.fields.entry(purpose).or_default(), specs);
        }
        for reference in other.name_references {
            if !self.name_references.contains(&reference) {
                self.name_references.push(reference);
            }
        }
    }

    pub(super) fn fields(&self, purpose: Purpose) -> Vec<FieldSpec> {
        let mut specs = defaults::fields(purpose);
        field_spec::extend(
            &mut specs,
            self.fields.get(&purpose).cloned().unwrap_or_default(),
        );
        specs
    }

    pub(super) fn added_name_references(&self) -> &[NameReference] {
        &self.name_references
    }
}
