//! The forms in which SOPS writes a file.

use std::sync::Arc;

use caisson_model::values::Decryption;
use caisson_model::{SourceFile, Value};
use caisson_syntax::{Entry, Node};

use crate::records::{RECORDS_KEY, Records};

const DOTENV_RECORD_PREFIX: &str = "sops_";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Yaml,
    Json,
    Dotenv,
    /// SOPS encrypts a file of any other kind as one text, under the key `data` of a JSON document.
    Text,
}

pub(crate) struct EncryptedFile {
    pub form: Form,
    /// Empty documents are left out.
    pub documents: Vec<Document>,
    /// If a dotenv file had CRLF line endings when SOPS read it, the MAC covers the CR of each
    /// unencrypted value. If it got them later, it does not. Only the MAC can tell which it was.
    pub values_with_crs: Option<Node>,
}

pub(crate) struct Document {
    /// The document without its records. In a dotenv file, a line with no `=` has a null value.
    pub values: Node,
    pub records: Option<Records>,
}

impl EncryptedFile {
    /// Returns `None` if SOPS did not write the file. One that is not even YAML is left for the
    /// values component to report.
    ///
    /// The form is told from the text, since a pipe has no name to tell it by.
    pub(crate) fn read(file: &Arc<SourceFile>) -> Option<Self> {
        if !file.text.contains(Decryption::CIPHERTEXT_START) {
            return None;
        }
        if file.text.lines().any(|line| line.starts_with("sops_mac=")) {
            return Some(Self {
                form: Form::Dotenv,
                documents: vec![read_dotenv(&file.text, &['\r', '\n'])],
                values_with_crs: Some(read_dotenv(&file.text, &['\n']).values),
            });
        }
        // Only the second reader takes JSON's way to spell a character past U+FFFF.
        let roots = caisson_syntax::parse_as_written(file)
            .or_else(|_| Ok::<_, Vec<_>>(vec![caisson_syntax::parse(file).into_result()?]))
            .ok()?;
        let mut documents = Vec::new();
        for mut values in roots.into_iter().filter(|root| !root.is_null()) {
            let records = Records::of_document(&values);
            values.remove(RECORDS_KEY);
            documents.push(Document { values, records });
        }
        if documents.iter().all(|document| document.records.is_none()) {
            return None;
        }
        let form = form_of(file, &documents);
        Some(Self {
            form,
            documents,
            values_with_crs: None,
        })
    }
}

fn form_of(file: &SourceFile, documents: &[Document]) -> Form {
    let [only_document] = documents else {
        return Form::Yaml;
    };
    if !file.text.trim_start().starts_with('{') {
        return Form::Yaml;
    }
    let has_only_data = matches!(
        only_document.values.entries(),
        Some([entry]) if entry.name() == "data" && entry.value.text().is_some()
    );
    let mut endings = [".json", ".yaml", ".yml"].into_iter();
    if has_only_data && !endings.any(|ending| file.name.ends_with(ending)) {
        Form::Text
    } else {
        Form::Json
    }
}

/// `line_ends` has the characters that are taken off the end of each line.
fn read_dotenv(text: &str, line_ends: &[char]) -> Document {
    let (mut entries, mut records) = (Vec::new(), Records::default());
    let mut offset = 0;
    for whole_line in text.split_inclusive('\n') {
        let range = offset..offset + whole_line.len() as u32;
        offset = range.end;
        let line = whole_line.trim_end_matches(line_ends);
        if matches!(line.trim(), "" | "---") || line.trim_start().starts_with('#') {
            continue;
        }
        let (name, mut value) = match line.split_once('=') {
            Some((name, value)) => (name, Node::from(value.replace("\\n", "\n").as_str())),
            None => ("", Node::from(serde_json::Value::Null)),
        };
        value.range = range;
        match name.strip_prefix(DOTENV_RECORD_PREFIX) {
            Some(name) => records.add_flat(name, value),
            None => entries.push(Entry::new(name.into(), value)),
        }
    }
    Document {
        values: Node::empty_map().with_entries(entries),
        records: Some(records),
    }
}

impl Form {
    /// Writes decrypted documents as a file of this form. Keys are sorted, and comments are gone.
    pub(crate) fn write(self, documents: &[&Value]) -> String {
        let mut texts = Vec::new();
        for document in documents {
            let json = document.to_revealed_json();
            texts.push(match self {
                Self::Yaml => Node::from(json).to_string(),
                Self::Json => format!("{json:#}\n"),
                Self::Dotenv => write_dotenv(&json),
                Self::Text => json["data"].as_str().unwrap_or_default().to_owned(),
            });
        }
        texts.join("---\n")
    }
}

fn write_dotenv(document: &serde_json::Value) -> String {
    let mut lines = String::new();
    for (name, value) in document.as_object().into_iter().flatten() {
        let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
        lines += &format!("{name}={}\n", text.replace('\n', "\\n"));
    }
    lines
}
