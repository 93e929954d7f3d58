//! A state as one JSON document, for backups and for moving between stores. Secrets stay sealed.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use caisson_formats::v1::FORMAT;
use caisson_formats::v1::export::{Document, Entry, KIND};
use caisson_model::records::Snapshot;
use serde::Deserialize;

use crate::backend::StackKey;
use crate::entry::{self, Decoder};
use crate::error::{Error, Result};
use crate::keys::Keyring;
use crate::seal::{self, Key};

const PLACE: &str = "the export";

/// An export that was read and unsealed.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ExportedState {
    /// The name of the stack that was exported.
    pub name: String,
    pub environment: Option<String>,
    pub snapshot: Snapshot,
}

impl ExportedState {
    /// Returns whether a file that opens with these bytes is an export.
    pub fn starts(opening: &[u8]) -> bool {
        String::from_utf8_lossy(opening).contains(&format!(r#""kind": "{KIND}""#))
    }
}

/// The fields that an export has in every format.
#[derive(Default, Deserialize)]
struct Header {
    kind: Option<String>,
    format: Option<u64>,
}

pub(crate) fn write(stack: &StackKey, snapshot: &Snapshot, key: &Key) -> Vec<u8> {
    let mut entries = Vec::new();
    for (name, body) in entry::encode_all(snapshot, key) {
        if let Some(body) = body {
            entries.push(exported_entry(name, &body));
        }
    }
    let document = Document {
        kind: KIND.into(),
        format: FORMAT,
        name: stack.name.clone(),
        environment: stack.environment(),
        lineage: snapshot.lineage.clone(),
        serial: snapshot.serial,
        entries,
    };
    let mut json = serde_json::to_vec_pretty(&document).expect("an export has only string keys");
    json.push(b'\n');
    json
}

fn exported_entry(name: String, body: &[u8]) -> Entry {
    let mut entry = Entry {
        key: name,
        value: None,
        sealed: None,
    };
    if seal::sealed_by(body).is_some() {
        entry.sealed = Some(BASE64_STANDARD.encode(body));
    } else {
        entry.value = Some(serde_json::from_slice(body).expect("it was just written"));
    }
    entry
}

pub(crate) fn read(json: &[u8], keys: &Keyring) -> Result<ExportedState> {
    check_header(json)?;
    let document: Document = entry::parse(KIND, json, PLACE)?;
    let mut decoder = Decoder::new(keys, PLACE);
    let mut seen = BTreeSet::new();
    for entry in &document.entries {
        let damaged = |flaw: &str| Error::damaged(PLACE, format!("entry {:?} {flaw}", entry.key));
        if !seen.insert(&entry.key) {
            return Err(damaged("appears twice"));
        }
        match (&entry.value, &entry.sealed) {
            (Some(value), None) => decoder.add(&entry.key, value.get().as_bytes())?,
            (None, Some(sealed)) => {
                let body = BASE64_STANDARD.decode(sealed);
                decoder.add(&entry.key, &body.map_err(|_| damaged("is not base64"))?)?;
            }
            _ => return Err(damaged("needs either `value` or `sealed`")),
        }
    }
    Ok(ExportedState {
        name: document.name,
        environment: document.environment,
        snapshot: decoder.finish(document.lineage, document.serial),
    })
}

fn check_header(json: &[u8]) -> Result<()> {
    let header = match serde_json::from_slice::<Header>(json) {
        Ok(header) => header,
        // This is sound JSON of another shape, so it is some other file and not a damaged export.
        Err(error) if error.is_data() => Header::default(),
        Err(error) => return Err(Error::damaged(PLACE, error)),
    };
    let format = header.format.unwrap_or(0);
    if header.kind.as_deref() != Some(KIND) || format == 0 {
        return Err(Error::Refused(
            "this is not a file that `caisson state export` wrote".into(),
        ));
    }
    if format > FORMAT.into() {
        return Err(Error::NewerFormat {
            place: PLACE.into(),
            found: format,
        });
    }
    Ok(())
}
