//! Advice for the cases where a plan is right, but is probably not what the user meant, or fails
//! for a hidden reason.

use std::collections::{BTreeMap, HashMap};

use caisson_model::state::Record;
use caisson_model::{Address, Diagnostic, Value};

use super::entry::{Entry, Removal, Work};
use crate::address_steps::{AddressStep, steps_of};
use crate::compare::listed;
use crate::error::shell_word;
use crate::session::Session;

/// Adds the likely cause to each error in a file that refers to an output which its resource has
/// lost.
pub(crate) fn explain_lost_outputs(session: &Session, diagnostics: &mut [Diagnostic]) {
    let state = session.state.borrow();
    let suspects: Vec<_> = state
        .records
        .values()
        .filter(|record| !lost_outputs(session, record).is_empty())
        .collect();
    for diagnostic in diagnostics
        .iter_mut()
        .filter(|diagnostic| diagnostic.is_error() && !suspects.is_empty())
    {
        let Some(span) = &diagnostic.span else {
            continue;
        };
        // The value may have reached the faulty expression through a local, so the whole file is
        // searched.
        if let Some(advice) = suspects
            .iter()
            .find_map(|record| lost_output_advice(session, record, &span.file.text))
        {
            diagnostic.help = Some(
                diagnostic
                    .help
                    .iter()
                    .chain([&advice])
                    .cloned()
                    .collect::<Vec<_>>()
                    .join("\n"),
            );
        }
    }
}

/// What to say if the text of a stack file refers to an output that this record has lost.
pub(crate) fn lost_output_advice(session: &Session, record: &Record, text: &str) -> Option<String> {
    let address = &record.key.address;
    let output = lost_outputs(session, record)
        .into_iter()
        .find(|output| text.contains(&format!(".{output}")))?;
    let block_name = steps_of(address).pop()?.name;
    if !text
        .split(|c: char| !(c.is_alphanumeric() || "_-".contains(c)))
        .any(|word| word == block_name)
    {
        return None;
    }
    Some(format!(
        "`{address}` has no `{output}`. A value that is shown only once is lost if the reply to \
         the create is, or if the object was taken over. To make a new object and get one, run \
         `caisson apply --replace={}`",
        shell_word(address.as_str())
    ))
}

/// The secret outputs that are null. Those that a server shows only once are secret.
fn lost_outputs(session: &Session, record: &Record) -> Vec<String> {
    let Some(kind) = session.kind_of(record) else {
        return Vec::new();
    };
    let is_null = |path: &&caisson_model::FieldPath| {
        record
            .outputs
            .get(&path.0)
            .is_none_or(|it| *it.bare() == Value::Null)
    };
    kind.described
        .secret_outputs
        .iter()
        .filter(is_null)
        .map(ToString::to_string)
        .collect()
}

/// Warns of the resources that a rename leaves behind.
///
/// When `tenant["a"]` becomes `tenant["b"]`, the objects in it that have an identity are recognised
/// and move. One that has none, such as a generated password, would be deleted and made anew.
pub(super) fn unmoved_siblings(entries: &[&Entry<'_>], removals: &[Removal]) -> Vec<Diagnostic> {
    let renames = Renames::of(entries);
    if renames.keys.is_empty() && renames.stacks.is_empty() {
        return Vec::new();
    }
    let deletes = removals
        .iter()
        .filter(|removal| removal.old.via.is_some() && removal.old.record.key.deposed.is_none());
    let deleted: HashMap<_, _> = deletes
        .map(|removal| (&removal.old.record.key.address, &removal.old.record))
        .collect();

    // One `movedFrom` serves a whole block, so the instances are gathered by the block that needs
    // it.
    let mut blocks: BTreeMap<Address, Unmoved> = BTreeMap::new();
    for entry in entries {
        if !matches!(entry.work, Work::Create)
            || entry.old.is_some()
            || entry.promise.identity.is_some()
        {
            continue;
        }
        let steps = steps_of(&entry.instance.address);
        let earlier_steps = renames.undo(&steps);
        let earlier = address_of(&earlier_steps);
        if deleted
            .get(&earlier)
            .is_none_or(|record| record.type_name != entry.instance.kind.described.name)
        {
            continue;
        }
        let Some(at) = steps
            .iter()
            .zip(&earlier_steps)
            .position(|(now, before)| now != before)
        else {
            continue;
        };
        let unmoved = blocks
            .entry(address_of(&steps[..at]).child(&steps[at].name))
            .or_default();
        unmoved.resources.push(entry.instance.address.clone());
        unmoved.moves.insert(
            steps[at].key.clone(),
            earlier_steps[at].inside(&Address::root()),
        );
    }
    blocks
        .iter()
        .map(|(block, unmoved)| unmoved.warning(block))
        .collect()
}

/// What the moves of a plan show to have been renamed: each new key or name of a stack, with the
/// old one.
#[derive(Default)]
struct Renames {
    keys: HashMap<String, String>,
    stacks: HashMap<String, String>,
}

impl Renames {
    fn of(entries: &[&Entry<'_>]) -> Self {
        let mut renames = Self::default();
        for entry in entries {
            let Some(from) = entry.moved_from() else {
                continue;
            };
            let (steps, earlier_steps) = (steps_of(&entry.instance.address), steps_of(from));
            if steps.len() != earlier_steps.len() {
                continue;
            }
            for (at, (now, before)) in steps.iter().zip(earlier_steps).enumerate() {
                if at + 1 < steps.len() && now.name != before.name {
                    renames.stacks.insert(now.name.clone(), before.name);
                }
                if let (Some(key), Some(earlier_key)) = (&now.key, before.key)
                    && *key != earlier_key
                {
                    renames.keys.insert(key.clone(), earlier_key);
                }
            }
        }
        renames
    }

    /// Where the address would have been before the renames.
    fn undo(&self, steps: &[AddressStep]) -> Vec<AddressStep> {
        let mut earlier_steps = steps.to_vec();
        for (at, step) in earlier_steps.iter_mut().enumerate() {
            if at + 1 < steps.len()
                && let Some(name) = self.stacks.get(&step.name)
            {
                step.name.clone_from(name);
            }
            if let Some(key) = step.key.as_ref().and_then(|key| self.keys.get(key)) {
                step.key = Some(key.clone());
            }
        }
        earlier_steps
    }
}

#[derive(Default)]
struct Unmoved {
    resources: Vec<Address>,
    /// The earlier address of each instance of the block, within their stack.
    moves: BTreeMap<Option<String>, Address>,
}

impl Unmoved {
    fn warning(&self, block: &Address) -> Diagnostic {
        let moved_from = match self.moves.get(&None) {
            Some(earlier) => earlier.to_string().replace("${", "$${"),
            None => {
                let pair = |(key, earlier): (&Option<String>, &Address)| {
                    format!(
                        "{} = {}",
                        string_literal(key.as_deref().unwrap_or_default()),
                        string_literal(earlier.as_str())
                    )
                };
                let pairs: Vec<_> = self.moves.iter().map(pair).collect();
                format!("${{lookup({{ {} }}, each.key, null)}}", pairs.join(", "))
            }
        };
        Diagnostic::warning(format!(
            "a rename moves other resources, but {} would be made anew, with new values",
            listed(&self.resources)
        ))
        .help(format!(
            "to keep the old ones, add this to `{block}`:\nmovedFrom: '{}'",
            moved_from.replace('\'', "''")
        ))
    }
}

fn address_of(steps: &[AddressStep]) -> Address {
    steps
        .iter()
        .fold(Address::root(), |stack, step| step.inside(&stack))
}

/// Text as an expression spells it.
fn string_literal(text: &str) -> String {
    serde_json::Value::from(text)
        .to_string()
        .replace("${", "$${")
        .replace("%{", "%%{")
}
