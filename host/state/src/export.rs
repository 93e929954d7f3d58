//! A state as one JSON document, for backups and for moving between stores. Secrets stay sealed.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use caisson_model::state::Snapshot;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::backend::StackKey;
use crate::entry::{self, Decoder};
use crate::keys::Keyring;
use crate::seal::{self, Key};
use crate::{Error, FORMAT, Result};

const KIND: &str = "caisson-state";
const PLACE: &str = "the export";

/// An export that was read and unsealed.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Export {
    pub name: String,
    pub environment: Option<String>,
    pub snapshot: Snapshot,
}

impl Export {
    /// Whether a file that opens with these bytes is an export.
    pub fn starts(opening: &[u8]) -> bool {
        String::from_utf8_lossy(opening).contains(&format!(r#""kind": "{KIND}""#))
    }
}

/// What every format starts with.
#[derive(Deserialize)]
struct Header {
    kind: Option<String>,
    format: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct Document {
    kind: String,
    format: u32,
    name: String,
    environment: Option<String>,
    lineage: String,
    serial: u64,
    entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sealed: Option<String>,
}

pub(crate) fn write(stack: &StackKey, snapshot: &Snapshot, key: &Key) -> Vec<u8> {
    let bodies: BTreeMap<_, _> = entry::encode(&entry::contents(snapshot), key);
    let document = Document {
        kind: KIND.into(),
        format: FORMAT,
        name: stack.name.clone(),
        environment: stack.environment(),
        lineage: snapshot.lineage.clone(),
        serial: snapshot.serial,
        entries: bodies
            .into_iter()
            .filter_map(|(key, body)| Some(Entry::new(key, &body?)))
            .collect(),
    };
    let mut json = serde_json::to_vec_pretty(&document).expect("an export has only string keys");
    json.push(b'\n');
    json
}

pub(crate) fn read(json: &[u8], keys: &Keyring) -> Result<Export> {
    check_header(json)?;
    let document: Document = entry::parse(KIND, json, PLACE)?;
    let mut decoder = Decoder::new(keys, PLACE);
    let mut seen = BTreeSet::new();
    for entry in &document.entries {
        let damaged = |flaw: &str| Error::damaged(PLACE, format!("entry {:?} {flaw}", entry.key));
        match (&entry.value, &entry.sealed) {
            _ if !seen.insert(&entry.key) => return Err(damaged("appears twice")),
            (Some(value), None) => decoder.add(&entry.key, value.get().as_bytes())?,
            (None, Some(sealed)) => {
                decoder.add(
                    &entry.key,
                    &BASE64_STANDARD
                        .decode(sealed)
                        .map_err(|_| damaged("is not base64"))?,
                )?;
            }
            _ => return Err(damaged("needs either `value` or `sealed`")),
        }
    }
    let snapshot = decoder.finish(document.lineage, document.serial);
    Ok(Export {
        name: document.name,
        environment: document.environment,
        snapshot,
    })
}

fn check_header(json: &[u8]) -> Result<()> {
    match serde_json::from_slice::<Header>(json) {
        Err(error) if !error.is_data() => Err(Error::damaged(PLACE, error)),
        Ok(Header {
            kind: Some(kind),
            format: Some(found @ 1..),
        }) if kind == KIND => {
            if found > FORMAT.into() {
                Err(Error::NewerFormat {
                    place: PLACE.into(),
                    found,
                })
            } else {
                Ok(())
            }
        }
        _ => Err(Error::Refused(
            "this is not a file that `caisson state export` wrote".into(),
        )),
    }
}

impl Entry {
    fn new(key: String, body: &[u8]) -> Self {
        match seal::sealed_by(body) {
            Some(_) => Self {
                key,
                value: None,
                sealed: Some(BASE64_STANDARD.encode(body)),
            },
            None => Self {
                key,
                value: Some(serde_json::from_slice(body).expect("it was just written")),
                sealed: None,
            },
        }
    }
}
