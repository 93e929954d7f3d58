//! Decrypts the documents that share one MAC, and checks it.

use std::collections::BTreeMap;

use caisson_model::Value;
use caisson_syntax::{Entry, Node};
use sha2::{Digest, Sha256, Sha512};

use crate::cipher::{Cipher, Plaintext};
use crate::file::Form;
use crate::obstacles::{Alteration, Fault};
use crate::records::Records;
use crate::rule::Rule;
use crate::scalar::Scalar;

pub(crate) struct Decrypted {
    pub documents: Vec<Value>,
    /// The path of the first value that had to be left as ciphertext.
    pub unusable_value: Option<String>,
}

/// Nothing is returned unless the MAC matches.
pub(crate) fn decrypt(
    documents: &[&Node],
    form: Form,
    records: &Records,
    cipher: &Cipher,
) -> Result<Decrypted, Fault> {
    let mut walk = Walk {
        cipher,
        form,
        rule: Rule::of(records),
        mac_covers_all: records.text("mac_only_encrypted") != Some("true"),
        hash: Sha512::new(),
        keys: Vec::new(),
        unusable_value: None,
    };
    if !walk.mac_covers_all {
        // This keeps a MAC of one kind from passing as the other.
        walk.hash.update(Sha256::digest("sops"));
    }
    let mut decrypted = Vec::new();
    for document in documents {
        decrypted.push(walk.map(document.entries().unwrap_or_default())?);
    }

    let computed_mac = hex::encode_upper(walk.hash.finalize());
    // The MAC is encrypted for this time, and a tool that rewrites the file may spell UTC its way.
    let time = records.text("lastmodified").unwrap_or_default();
    let recorded_mac = cipher.decrypt(
        records.text("mac").unwrap_or_default(),
        &time.replace("+00:00", "Z"),
    );
    if recorded_mac.is_none_or(|mac| mac.bytes != computed_mac.as_bytes()) {
        return Err(Fault::Altered(Alteration::Mac, records.offset()));
    }
    Ok(Decrypted {
        documents: decrypted,
        unusable_value: walk.unusable_value,
    })
}

/// Visits the values in the order in which they are written, as the MAC does.
struct Walk<'a> {
    cipher: &'a Cipher,
    form: Form,
    rule: Option<Rule>,
    mac_covers_all: bool,
    hash: Sha512,
    /// The keys that lead to the present node. Positions in lists do not count.
    keys: Vec<&'a str>,
    unusable_value: Option<String>,
}

impl<'a> Walk<'a> {
    /// Returns `None` for a comment, which SOPS encrypts as one more element of a list.
    fn node(&mut self, node: &'a Node) -> Result<Option<Value>, Fault> {
        if let Some(entries) = node.entries() {
            return self.map(entries).map(Some);
        }
        let Some(items) = node.items() else {
            return self.scalar(node);
        };
        let mut list = Vec::new();
        for item in items {
            list.extend(self.node(item)?);
        }
        Ok(Some(Value::List(list)))
    }

    fn map(&mut self, entries: &'a [Entry]) -> Result<Value, Fault> {
        let mut fields = BTreeMap::new();
        let mut merged_maps = Vec::new();
        for entry in entries {
            self.keys.push(entry.name());
            let Some(value) = self.node(&entry.value)? else {
                return Err(self.altered(Alteration::Value, &entry.value));
            };
            // An empty value adds nothing to the MAC, so it could hide an encrypted one unnoticed.
            if fields.contains_key(entry.name()) && !value.has_secret() {
                return Err(self.altered(Alteration::RepeatedKey, &entry.value));
            }
            self.keys.pop();
            // SOPS writes out what an alias stands for, but keeps the `<<` before it.
            match value {
                Value::List(maps) if entry.is_merge() => merged_maps.extend(maps),
                map if entry.is_merge() => merged_maps.push(map),
                value => drop(fields.insert(entry.name(), value)),
            }
        }
        // A key that is written out wins, and then the first map that has it.
        for map in merged_maps.iter().filter_map(Value::as_map) {
            for (key, value) in map.iter() {
                fields.entry(key).or_insert_with(|| value.clone());
            }
        }
        Ok(Value::Map(fields.into_iter().collect()))
    }

    fn scalar(&mut self, node: &Node) -> Result<Option<Value>, Fault> {
        if self.form == Form::Dotenv && node.is_null() {
            return Err(Fault::Altered(Alteration::StrayLine, node.range.start));
        }
        let text = node.text().unwrap_or_default();
        let must_be_encrypted = self.rule.as_ref().map(|rule| rule.encrypts(&self.keys));
        if must_be_encrypted != Some(false)
            && let Some(plaintext) = self.decrypt(text)
        {
            return self.secret(plaintext, node);
        }
        // SOPS never encrypts a null or an empty string.
        if must_be_encrypted == Some(true) && !node.is_null() && !text.is_empty() {
            return Err(if text.starts_with("ENC[") {
                self.altered(Alteration::Value, node)
            } else {
                self.altered(Alteration::NotEncrypted, node)
            });
        }
        let scalar = Scalar::written(node);
        if self.mac_covers_all {
            self.hash.update(scalar.bytes_for_mac());
        }
        Ok(Some(self.value_of(scalar).unwrap_or_else(|| text.into())))
    }

    fn decrypt<'t>(&self, text: &'t str) -> Option<Plaintext<'t>> {
        let context = format!("{}:", self.keys.join(":"));
        let plaintext = self.cipher.decrypt(text, &context);
        if plaintext.is_none() && self.form == Form::Dotenv {
            // SOPS takes the byte order mark of a dotenv file to be part of its first name.
            return self.cipher.decrypt(text, &format!("\u{feff}{context}"));
        }
        plaintext
    }

    fn secret(&mut self, plaintext: Plaintext, node: &Node) -> Result<Option<Value>, Fault> {
        if plaintext.type_name == "comment" {
            return Ok(None);
        }
        let Some(scalar) = Scalar::decrypted(plaintext) else {
            return Err(self.altered(Alteration::Value, node));
        };
        self.hash.update(scalar.bytes_for_mac());
        let Some(mut value) = self.value_of(scalar) else {
            self.unusable_value.get_or_insert(self.keys.join("."));
            return Ok(node.text().map(Value::from));
        };
        // An empty value is encrypted only for the sake of its CR.
        if value.as_str() != Some("") {
            value.mark_secret();
        }
        Ok(Some(value))
    }

    fn value_of(&self, mut scalar: Scalar) -> Option<Value> {
        // SOPS takes the CR of a line that ends with CRLF to be part of its value.
        if self.form == Form::Dotenv
            && let Scalar::Text(bytes) = &mut scalar
        {
            bytes.pop_if(|last| *last == b'\r');
        }
        scalar.into_value()
    }

    fn altered(&self, alteration: fn(String) -> Alteration, node: &Node) -> Fault {
        Fault::Altered(alteration(self.keys.join(".")), node.range.start)
    }
}
