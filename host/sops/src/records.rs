//! What SOPS records in a file beside its values: the recipients, the MAC and the settings.

use std::collections::{BTreeMap, BTreeSet};

use caisson_syntax::Node;

/// The key under which a YAML or JSON document has its records.
pub(crate) const RECORDS_KEY: &str = "sops";

/// The kinds of keys other than age, each with what a message calls it.
const OTHER_KINDS: [(&str, &str); 6] = [
    ("kms", "AWS KMS"),
    ("gcp_kms", "Google Cloud KMS"),
    ("hckms", "Huawei Cloud KMS"),
    ("azure_kv", "Azure Key Vault"),
    ("hc_vault", "Vault"),
    ("pgp", "PGP"),
];

/// Each scalar of the records, by its keys and list positions. A dotenv file has them in this flat
/// form already.
#[derive(Default)]
pub(crate) struct Records(BTreeMap<Vec<String>, Node>);

/// Recipients of whom any one can recover the group's share of the data key.
#[derive(Default)]
pub(crate) struct KeyGroup<'a> {
    /// These are by their positions in the group.
    pub age: BTreeMap<&'a str, AgeRecipient<'a>>,
    pub other_kinds: BTreeSet<&'static str>,
}

#[derive(Default)]
pub(crate) struct AgeRecipient<'a> {
    pub public_key: &'a str,
    pub encrypted_share: &'a str,
}

impl Records {
    /// Returns `None` for a document that SOPS has not encrypted.
    pub(crate) fn of_document(document: &Node) -> Option<Self> {
        let mut records = Self::default();
        records.add_tree(document.get(RECORDS_KEY)?, &mut Vec::new());
        if records.text("mac").is_none() && records.text("version").is_none() {
            return None;
        }
        Some(records)
    }

    fn add_tree(&mut self, node: &Node, path: &mut Vec<String>) {
        if node.text().is_some() {
            self.0.insert(path.clone(), node.clone());
        }
        let mut add_child = |step: String, child| {
            path.push(step);
            self.add_tree(child, path);
            path.pop();
        };
        for (position, item) in node.items().unwrap_or_default().iter().enumerate() {
            add_child(position.to_string(), item);
        }
        for entry in node.entries().unwrap_or_default() {
            add_child(entry.name().to_owned(), &entry.value);
        }
    }

    /// Adds a line of a dotenv file, whose name is spelt like `age__list_0__map_enc`.
    pub(crate) fn add_flat(&mut self, name: &str, value: Node) {
        let name = name.replace("__list_", "__map_");
        self.0
            .insert(name.split("__map_").map(str::to_owned).collect(), value);
    }

    /// Returns a setting at the top of the records, unless it is empty.
    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        let node = self.0.get(&[name.to_owned()][..])?;
        if node.is_null() {
            return None;
        }
        node.text().filter(|text| !text.is_empty())
    }

    /// Returns where the MAC is written, which stands for the file as a whole in a message.
    pub(crate) fn offset(&self) -> u32 {
        let mac = self.0.get(&["mac".to_owned()][..]);
        mac.map_or(0, |node| node.range.start)
    }

    pub(crate) fn key_groups(&self) -> Vec<KeyGroup<'_>> {
        // The recipients of a file with one group are at the top, and that group has no position.
        let mut groups = BTreeMap::<Option<&str>, KeyGroup>::new();
        for (path, node) in &self.0 {
            let steps: Vec<_> = path.iter().map(String::as_str).collect();
            let (group, kind, position, field) = match steps[..] {
                ["key_groups", group, kind, position, field] => {
                    (Some(group), kind, position, field)
                }
                [kind, position, field] => (None, kind, position, field),
                _ => continue,
            };
            let group = groups.entry(group).or_default();
            let text = node.text().unwrap_or_default();
            match (kind, field) {
                ("age", "recipient") => group.age.entry(position).or_default().public_key = text,
                ("age", "enc") => group.age.entry(position).or_default().encrypted_share = text,
                _ => {
                    let known = OTHER_KINDS.iter().find(|(key, _)| *key == kind);
                    group.other_kinds.extend(known.map(|(_, name)| *name));
                }
            }
        }
        match groups.remove(&None) {
            Some(only_group) => vec![only_group],
            None => groups.into_values().collect(),
        }
    }
}

impl AgeRecipient<'_> {
    /// Returns what a message calls the key, if it is not the ordinary kind that Caisson can use.
    pub(crate) fn unusable_kind(&self) -> Option<&'static str> {
        if self.public_key.starts_with("ssh-") {
            Some("an SSH key")
        } else if self.public_key.starts_with("age1pq1") {
            Some("a post-quantum age key")
        } else if self.public_key.matches('1').count() > 1 {
            // The digit only ever ends the prefix, which for a plugin is such as `age1yubikey1`.
            Some("an age plugin")
        } else {
            None
        }
    }
}
