//! Values that are encrypted with SOPS, and that the host has not decrypted.
//!
//! A placeholder stands for each such value, which serves a preview but must never be taken for the
//! real thing. So it carries a mark, which follows it through every function and condition.
//!
//! Ciphertext is marked in the same way. It is released only as part of a whole SOPS document,
//! which whoever receives it can decrypt.

use std::convert::Infallible;
use std::rc::Rc;

use caisson_model::values::{Decryption, Obstacle, ObstacleKind};
use caisson_model::{FieldPath, Segment};

use crate::data::{Data, Failure, Marks, Note, Outcome, Value};

const CIPHERTEXT_START: &str = Decryption::CIPHERTEXT_START;
/// SOPS encrypts a comment in a list as one more element, which ends like this.
const COMMENT_END: &str = ",type:comment]";
const PLACEHOLDER_START: &str = "..PLACEHOLDER_";
const PLACEHOLDER_END: &str = "..";

const ADVICE: &str = "Caisson decrypts only whole SOPS files under `valuesFrom`, `sources` and \
    `-f`: name the file there, give it the output of `sops decrypt`, or pass the value in a secret \
    variable";

/// Returns why a value is still encrypted, and what to do about it.
pub fn advice(obstacle: Option<&Rc<Obstacle>>) -> String {
    match obstacle {
        Some(obstacle) => format!("{}; {}", obstacle.reason, obstacle.advice),
        None => ADVICE.to_owned(),
    }
}

pub fn is_ciphertext(text: &str) -> bool {
    text.starts_with(CIPHERTEXT_START)
}

pub fn holds_ciphertext(text: &str) -> bool {
    text.contains(CIPHERTEXT_START)
}

pub fn holds_placeholder(text: &str) -> bool {
    text.contains(PLACEHOLDER_START)
}

/// A placeholder counts too, since the output of a preview can be fed back in.
pub fn holds_encrypted(text: &str) -> bool {
    holds_ciphertext(text) || holds_placeholder(text)
}

/// Returns whether the text is one encrypted value and nothing else, unlike the text of an
/// encrypted file.
fn is_one_ciphertext(text: &str) -> bool {
    let text = text.trim();
    is_ciphertext(text)
        && text
            .split_once(']')
            .is_some_and(|(_, rest)| rest.is_empty())
}

fn holds_whole_placeholder(text: &str) -> bool {
    let mut after_each_start = text.split(PLACEHOLDER_START).skip(1);
    after_each_start.any(|rest| {
        rest.lines()
            .next()
            .is_some_and(|line| line.contains(PLACEHOLDER_END))
    })
}

/// Returns whether the text stands where a decrypted value belongs, whatever its origin.
pub fn is_stand_in(text: &str) -> bool {
    is_one_ciphertext(text) || holds_whole_placeholder(text)
}

fn has_records(value: &Value) -> bool {
    ["mac", "version"]
        .iter()
        .any(|key| value.at(&["sops", key]).is_some())
}

/// Returns whether the value is a map that can be decrypted as it is. One whose records were
/// encrypted once more cannot.
fn is_document(value: &Value) -> bool {
    has_records(value)
        && !value
            .at(&["sops", "version"])
            .and_then(Value::as_str)
            .is_some_and(is_ciphertext)
}

/// This kind of object is meant to reach a cluster encrypted, where an operator decrypts it.
fn is_sops_secret(value: &Value) -> bool {
    value.at(&["kind"]).and_then(Value::as_str) == Some("SopsSecret")
}

pub fn placeholder(key: &str) -> String {
    format!("{PLACEHOLDER_START}{key}{PLACEHOLDER_END}")
}

/// Returns the mark for a value that stands for what these words name.
fn encrypted(what: &str) -> Marks {
    undecrypted(what, None)
}

/// Returns the same mark for a value from a file that the host may have failed to decrypt.
pub fn undecrypted(what: &str, obstacle: Option<&Rc<Obstacle>>) -> Marks {
    Marks::note(Note::Encrypted(what.into(), obstacle.cloned()))
}

/// Returns the first reason that the marks give for something being still encrypted.
pub fn obstacle_among(marks: &Marks) -> Option<Rc<Obstacle>> {
    marks.notes().into_iter().find_map(|note| match note {
        Note::Encrypted(_, obstacle) => obstacle,
        _ => None,
    })
}

/// Returns the marks that say what is encrypted, without the others.
pub fn encrypted_among(marks: &Marks) -> Marks {
    let mut found = Marks::default();
    if marks.is_encrypted() {
        for note in marks.notes() {
            if matches!(note, Note::Encrypted(..)) {
                found.join(&Marks::note(note));
            }
        }
    }
    found
}

/// Returns the marks for a text that has no name by which a message could point to it.
pub fn text_marks(text: &str) -> Marks {
    if is_stand_in(text) {
        encrypted("a value that was pasted in")
    } else {
        Marks::default()
    }
}

/// Returns the value of a variable, marked if it is encrypted.
pub fn variable(name: &str, value: Value) -> Value {
    if value.as_str().is_some_and(holds_encrypted) && !value.marks.is_encrypted() {
        return value.marked(&encrypted(&format!("the variable `{name}`")));
    }
    value
}

/// Returns one refusal for each encrypted thing that the marks name.
pub fn refusals(marks: &Marks) -> Vec<Failure> {
    let mut refusals = Vec::new();
    for note in encrypted_among(marks).notes() {
        if let Note::Encrypted(what, obstacle) = note {
            refusals.push(
                Failure::fatal(format!(
                    "this depends on {what}, which is encrypted with SOPS"
                ))
                .help(advice(obstacle.as_ref())),
            );
        }
    }
    refusals
}

/// A preview may show placeholders, but not to someone whose keys were meant to open the file.
pub fn refuse_wrong_key(marks: &Marks) -> Outcome<()> {
    for note in encrypted_among(marks).notes() {
        if let Note::Encrypted(_, Some(obstacle)) = note
            && obstacle.kind == ObstacleKind::WrongKey
        {
            return Err(Failure::fatal(&obstacle.reason).help(&obstacle.advice));
        }
    }
    Ok(())
}

pub fn ciphertext_refusal() -> Failure {
    Failure::fatal("this is the ciphertext of a value, which is encrypted with SOPS").help(ADVICE)
}

/// Refuses each ciphertext and placeholder that has no mark, such as one that is written straight
/// into a `config`.
pub fn unmarked_refusals(value: &Value) -> Vec<(FieldPath, Failure)> {
    let mut refusals = Vec::new();
    if !has_unmarked(value, is_stand_in) {
        return refusals;
    }
    let mut document = None;
    value.for_each_part(&mut |path, part| {
        document.take_if(|above| !path.starts_with(above));
        if document.is_none() && is_document(part) {
            document = Some(path.clone());
        }
        let Some(text) = part.as_str() else { return };
        if part.marks.is_encrypted() {
            return;
        }
        if holds_whole_placeholder(text) {
            let failure = Failure::fatal(
                "this holds a placeholder for a value, which is encrypted with SOPS",
            );
            refusals.push((path.clone(), failure.help(ADVICE)));
        } else if is_one_ciphertext(text) && document.is_none() {
            let help = format!(
                "{ADVICE}. For an operator to decrypt it, send the whole document with its `sops` \
                 key"
            );
            refusals.push((path.clone(), ciphertext_refusal().help(help)));
        }
    });
    refusals
}

/// Returns a copy in which the ciphertext inside each whole SOPS document does not count as
/// encrypted.
pub fn release_documents(value: &Value) -> Value {
    release(value, false)
}

fn release(value: &Value, is_in_document: bool) -> Value {
    if !value.summary().marked {
        return value.clone();
    }
    let is_in_document = is_in_document || is_document(value);
    let Ok(copy) =
        value.map_children::<Infallible>(&mut |child| Ok(release(child, is_in_document)));
    match &copy.data {
        Data::Text(text) if is_in_document && is_one_ciphertext(text) => {
            Value::from(text.clone()).marked(&copy.marks.without_encryption())
        }
        Data::List(list) if is_in_document && list.items.iter().any(is_comment) => Value::sequence(
            list.items.clone(),
            list.shape.without_encryption(),
            list.is_set,
        )
        .marked(&copy.marks),
        _ => copy,
    }
}

/// Returns whether the failure may be only because a placeholder stood where the real value
/// belongs.
pub fn explains(failure: &Failure) -> bool {
    failure.is_catchable() && failure.marks().is_encrypted()
}

/// Returns a values document with a placeholder for each encrypted value, and without SOPS's own
/// records.
pub fn with_placeholders(document: &Value, origin: &str, obstacle: Option<&Rc<Obstacle>>) -> Value {
    let drops_records = has_records(document) && !is_sops_secret(document);
    let document = if drops_records {
        document.with("sops", None)
    } else {
        document.clone()
    };
    rewrite(
        &document,
        &mut FieldPath::default(),
        false,
        &|path, leaf, is_in_document| {
            let text = leaf.as_str().unwrap_or_default();
            if is_in_document || !is_ciphertext(text) {
                return mark_input(path, leaf, origin);
            }
            let key = path.0.iter().rev().find_map(|segment| match segment {
                Segment::Key(key) => Some(key.as_str()),
                _ => None,
            });
            Value::from(placeholder(key.unwrap_or_default()))
                .marked(&leaf.marks)
                .marked(&undecrypted(&format!("`{path}` in {origin}"), obstacle))
        },
    )
}

/// Marks the encrypted values in a layer that is not a document, and leaves their text alone.
pub fn with_marks(values: &Value, origin: &str) -> Value {
    if !has_unmarked(values, holds_encrypted) {
        return values.clone();
    }
    rewrite(
        values,
        &mut FieldPath::default(),
        false,
        &|path, leaf, _| mark_input(path, leaf, origin),
    )
}

/// Marks the encrypted values in a part of a stack file that expressions read. A whole file's text
/// is not one.
pub fn with_written_marks(written: Value, origin: &str) -> Value {
    if !has_unmarked(&written, is_stand_in) {
        return written;
    }
    rewrite(
        &written,
        &mut FieldPath::default(),
        false,
        &|path, leaf, _| {
            if has_unmarked(leaf, is_stand_in) {
                mark_input(path, leaf, origin)
            } else {
                leaf.clone()
            }
        },
    )
}

fn mark_input(path: &FieldPath, leaf: &Value, origin: &str) -> Value {
    if has_unmarked(leaf, holds_encrypted) {
        leaf.clone()
            .marked(&encrypted(&format!("`{path}` in {origin}")))
    } else {
        leaf.clone()
    }
}

/// Returns the mark for the text of a file that an expression reads, by which a later message can
/// name the file.
pub fn file_marks(path: &str, text: &str) -> Marks {
    if holds_encrypted(text) {
        Marks::note(Note::EncryptedFile(path.into()))
    } else {
        Marks::default()
    }
}

/// Marks each encrypted value that a function has taken out of a longer text.
///
/// An encrypted file may be copied as a whole, since it is then still what it was.
pub fn mark_extracted(result: Value, arguments: &Marks) -> Value {
    // A single text with a placeholder further in may be a whole file, which is yet to be decoded.
    let is_extracted: fn(&str) -> bool = if result.is_container() {
        |text| is_ciphertext(text) || holds_placeholder(text)
    } else {
        |text| is_ciphertext(text) || text.starts_with(PLACEHOLDER_START)
    };
    if arguments.is_encrypted() || !has_unmarked(&result, is_extracted) {
        return result;
    }
    let file = arguments.notes().into_iter().find_map(|note| match note {
        Note::EncryptedFile(path) => Some(path),
        _ => None,
    });
    let origin = file.as_deref().unwrap_or("a decoded text");
    rewrite(
        &result,
        &mut FieldPath::default(),
        false,
        &|path, leaf, _| {
            if !has_unmarked(leaf, is_extracted) {
                leaf.clone()
            } else if path.0.is_empty() || arguments.is_secret() {
                leaf.clone()
                    .marked(&encrypted(&format!("a value in {origin}")))
            } else {
                mark_input(path, leaf, origin)
            }
        },
    )
}

fn has_unmarked(value: &Value, is_sought: fn(&str) -> bool) -> bool {
    match &value.data {
        Data::Text(text) => !value.marks.is_encrypted() && is_sought(text),
        Data::List(list) => list.items.iter().any(|item| has_unmarked(item, is_sought)),
        Data::Map(map) => map
            .entries
            .iter()
            .any(|(_, item)| has_unmarked(item, is_sought)),
        _ => false,
    }
}

/// Makes a new leaf from its path, the old leaf, and whether it is inside a whole SOPS document.
type Change<'a> = &'a dyn Fn(&FieldPath, &Value, bool) -> Value;

/// Returns a copy with each leaf changed. Encrypted comments stay only inside a whole SOPS
/// document.
fn rewrite(value: &Value, path: &mut FieldPath, is_in_document: bool, change: Change<'_>) -> Value {
    let is_in_document = is_in_document || is_document(value) || is_sops_secret(value);
    let mut descend = |segment, child: &Value| {
        path.0.push(segment);
        let child = rewrite(child, path, is_in_document, change);
        path.0.pop();
        child
    };
    let rewritten = match &value.data {
        Data::Map(map) => {
            let entries = map.entries.iter();
            let entries = entries
                .map(|(key, item)| (key.clone(), descend(Segment::Key(key.to_string()), item)));
            Value::shaped_map(entries.collect(), map.shape.clone())
        }
        Data::List(list) => {
            let items = (0..).zip(
                list.items
                    .iter()
                    .filter(|item| is_in_document || !is_comment(item)),
            );
            let items: Vec<_> = items
                .map(|(index, item)| descend(Segment::Index(index), item))
                .collect();
            // A comment makes the length and the positions differ from those of the decrypted list.
            let mut shape = list.shape.clone();
            if let Some(comment) = items.iter().find(|item| is_comment(item)) {
                shape.join(&encrypted_among(&comment.marks));
            }
            Value::sequence(items, shape, list.is_set)
        }
        _ => return change(path, value, is_in_document),
    };
    rewritten.marked(&value.marks)
}

pub fn is_comment(item: &Value) -> bool {
    item.as_str()
        .is_some_and(|text| is_ciphertext(text) && text.ends_with(COMMENT_END))
}
