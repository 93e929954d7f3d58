//! What is known about a stack's secrets while its files are being searched.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use crate::charts::folders::ChartFolders;
use crate::kustomizations::SecretSource;
use crate::leaves::Leaf;
use crate::rendered::Rendered;
use crate::survey::{Findings, SecretFields};
use crate::trace::Trace;

/// Its methods for each kind of file are in the module for that kind, such as `stack_files`.
pub(crate) struct Redactor<'a> {
    pub trace: Trace,
    pub fields: &'a SecretFields,
    pub rendered: &'a Rendered,
    pub charts: ChartFolders,
    /// The files that kustomizations make Secrets from, by their names.
    pub secret_sources: BTreeMap<String, SecretSource>,
    /// The keys of Secrets whose entries are read as documents of values.
    pub values_keys: BTreeSet<String>,
    pub secret_variables: BTreeSet<String>,
    /// The names and namespaces by which stack files refer to ConfigMaps and Secrets.
    pub referenced_names: BTreeSet<String>,
    /// The paths of the files in which plain text has taken the place of ciphertext.
    pub decrypted_files: BTreeSet<String>,
}

impl<'a> Redactor<'a> {
    pub(crate) fn new(findings: &'a Findings) -> Self {
        Self {
            trace: Trace::default(),
            fields: &findings.secret_fields,
            rendered: &findings.rendered,
            charts: ChartFolders::default(),
            secret_sources: BTreeMap::new(),
            values_keys: BTreeSet::new(),
            secret_variables: BTreeSet::new(),
            referenced_names: BTreeSet::new(),
            decrypted_files: BTreeSet::new(),
        }
    }

    /// Returns whether a leaf of plain data is known to go into a secret.
    pub(crate) fn feeds_a_secret(&self, leaf: &Leaf) -> bool {
        self.trace.reaches(&leaf.steps())
            || self.fields.diffed_texts.contains(leaf.text())
            || self.rendered.is_telling_entry(leaf.text())
    }

    /// Returns the stand-in for a text. A number stays a number, since a schema may want one.
    pub(crate) fn withhold_text(&mut self, secret: &str) -> String {
        let stand_in = self.trace.stand_ins.withhold(secret);
        if secret.trim().parse::<u64>().is_ok() {
            "1".to_owned()
        } else {
            stand_in
        }
    }

    /// Returns the stand-in for a scalar, which has the scalar's type.
    pub(crate) fn withhold_scalar(&mut self, leaf: &Leaf) -> Json {
        let typed = match leaf.scalar.bare_text() {
            Some("" | "~") => Some(Json::Null),
            Some(spelling) => serde_json::from_str(spelling).ok(),
            None => None,
        };
        match typed {
            Some(Json::Null) => Json::Null,
            Some(Json::Bool(_)) => true.into(),
            Some(_) => {
                self.trace.stand_ins.withhold(leaf.text());
                1.into()
            }
            None => self.withhold_text(leaf.text()).into(),
        }
    }
}
