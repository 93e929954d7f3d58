//! Values that are encrypted with SOPS.
//!
//! Nothing is decrypted. A placeholder stands for each such value, which serves a preview but must never be
//! taken for the real thing. So it carries a mark, which follows it through every function and condition.

use caisson_model::{FieldPath, Segment};

use crate::data::{Data, Failure, Marks, Note, Value};

const CIPHERTEXT_START: &str = "ENC[AES256_GCM,";
/// SOPS encrypts a comment in a list as one more element, which ends like this.
const COMMENT_END: &str = ",type:comment]";
const PLACEHOLDER_START: &str = "..PLACEHOLDER_";

pub(crate) const ADVICE: &str =
    "Caisson does not decrypt: give it the output of `sops decrypt`, or pass the value in a secret variable";

pub(crate) fn is_ciphertext(text: &str) -> bool {
    text.starts_with(CIPHERTEXT_START)
}

pub(crate) fn holds_placeholder(text: &str) -> bool {
    text.contains(PLACEHOLDER_START)
}

/// A placeholder counts too, since the output of a preview can be fed back in.
pub(crate) fn holds_encrypted(text: &str) -> bool {
    text.contains(CIPHERTEXT_START) || holds_placeholder(text)
}

pub(crate) fn placeholder(key: &str) -> String {
    format!("{PLACEHOLDER_START}{key}..")
}

/// The mark for a value that stands for what these words name.
pub(crate) fn encrypted(what: &str) -> Marks {
    Marks::note(Note::Encrypted(what.into()))
}

/// The value of a variable, marked if it is encrypted.
pub(crate) fn variable(name: &str, value: Value) -> Value {
    if value.as_str().is_some_and(holds_encrypted) && !value.marks.is_encrypted() {
        return value.marked(&encrypted(&format!("the variable `{name}`")));
    }
    value
}

/// One refusal for each encrypted thing that the marks name.
pub(crate) fn refusals(marks: &Marks) -> Vec<Failure> {
    let mut refusals = Vec::new();
    for note in marks.notes() {
        if let Note::Encrypted(what) = note {
            refusals.push(Failure::fatal(format!("this depends on {what}, which is encrypted with SOPS")).help(ADVICE));
        }
    }
    refusals
}

/// Whether the failure may be only because a placeholder stood where the real value belongs.
pub(crate) fn explains(failure: &Failure) -> bool {
    failure.is_catchable() && failure.marks().is_encrypted()
}

/// A values document with a placeholder for each encrypted value, and without SOPS's own records.
pub(crate) fn with_placeholders(document: &Value, origin: &str) -> Value {
    let has_records = ["mac", "version"].iter().any(|key| document.at(&["sops", key]).is_some());
    let document = if has_records { document.with("sops", None) } else { document.clone() };
    rewrite(&document, &mut FieldPath::default(), &|path, leaf| {
        let text = leaf.as_str().unwrap_or_default();
        if !is_ciphertext(text) {
            return mark_input(path, leaf, origin);
        }
        let key = path.0.iter().rev().find_map(|segment| match segment {
            Segment::Key(key) => Some(key.as_str()),
            _ => None,
        });
        mark_input(path, &Value::from(placeholder(key.unwrap_or_default())).marked(&leaf.marks), origin)
    })
}

/// Marks the encrypted values in a layer that is not a document, and leaves their text alone.
pub(crate) fn with_marks(values: &Value, origin: &str) -> Value {
    if !has_unmarked(values, holds_encrypted) {
        return values.clone();
    }
    rewrite(values, &mut FieldPath::default(), &|path, leaf| mark_input(path, leaf, origin))
}

fn mark_input(path: &FieldPath, leaf: &Value, origin: &str) -> Value {
    if has_unmarked(leaf, holds_encrypted) {
        leaf.clone().marked(&encrypted(&format!("`{path}` in {origin}")))
    } else {
        leaf.clone()
    }
}

/// The mark for the text of a file that an expression reads, by which a later message can name the file.
pub(crate) fn file_marks(path: &str, text: &str) -> Marks {
    if holds_encrypted(text) { Marks::note(Note::EncryptedFile(path.into())) } else { Marks::default() }
}

/// Marks each encrypted value that a function has taken out of a longer text.
///
/// An encrypted file may be copied as a whole, since it is then still what it was.
pub(crate) fn mark_extracted(result: Value, arguments: &Marks) -> Value {
    let is_extracted = |text: &str| is_ciphertext(text) || text.starts_with(PLACEHOLDER_START);
    if arguments.is_encrypted() || !has_unmarked(&result, is_extracted) {
        return result;
    }
    let file = arguments.notes().into_iter().find_map(|note| match note {
        Note::EncryptedFile(path) => Some(path),
        _ => None,
    });
    let origin = file.as_deref().unwrap_or("a decoded text");
    rewrite(&result, &mut FieldPath::default(), &|path, leaf| {
        if !has_unmarked(leaf, is_extracted) {
            leaf.clone()
        } else if path.0.is_empty() || arguments.is_secret() {
            leaf.clone().marked(&encrypted(&format!("a value in {origin}")))
        } else {
            mark_input(path, leaf, origin)
        }
    })
}

fn has_unmarked(value: &Value, is_sought: fn(&str) -> bool) -> bool {
    match &value.data {
        Data::Text(text) => !value.marks.is_encrypted() && is_sought(text),
        Data::List(list) => list.items.iter().any(|item| has_unmarked(item, is_sought)),
        Data::Map(map) => map.entries.iter().any(|(_, item)| has_unmarked(item, is_sought)),
        _ => false,
    }
}

/// A copy with each leaf changed, and without encrypted comments.
fn rewrite(value: &Value, path: &mut FieldPath, change: &dyn Fn(&FieldPath, &Value) -> Value) -> Value {
    let mut descend = |segment, child: &Value| {
        path.0.push(segment);
        let child = rewrite(child, path, change);
        path.0.pop();
        child
    };
    let rewritten = match &value.data {
        // This kind of object is meant to reach a cluster encrypted, where an operator decrypts it.
        Data::Map(map) if map.get("kind").and_then(Value::as_str) == Some("SopsSecret") => return value.clone(),
        Data::Map(map) => {
            let entries = map.entries.iter();
            let entries = entries.map(|(key, item)| (key.clone(), descend(Segment::Key(key.to_string()), item)));
            Value::shaped_map(entries.collect(), map.shape.clone())
        }
        Data::List(list) => {
            let items = (0..).zip(list.items.iter().filter(|item| !is_comment(item)));
            let items = items.map(|(index, item)| descend(Segment::Index(index), item));
            Value::sequence(items.collect(), list.shape.clone(), list.is_set)
        }
        _ => return change(path, value),
    };
    rewritten.marked(&value.marks)
}

fn is_comment(item: &Value) -> bool {
    item.as_str().is_some_and(|text| is_ciphertext(text) && text.ends_with(COMMENT_END))
}
