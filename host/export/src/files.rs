//! Withholds the secrets in all of a stack's files, variables and flags.

use std::collections::{BTreeMap, BTreeSet};

use caisson_engine::Error;
use caisson_engine::STACK_FILES;
use caisson_syntax::Node;

use crate::data_files::MOST_EMBEDDING;
use crate::inputs::{StackInputs, file_name, keys_of_set_path};
use crate::leaves::Leaves;
use crate::redactor::Redactor;
use crate::stand_ins::StandIns;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// What a file is to the stack, which decides where its secrets are looked for.
enum Role {
    Stack(Leaves),
    /// A stack file names it as values or as manifests.
    Named,
    /// It is named too, and holds what the host decrypted.
    Decrypted,
    /// An expression reads it, with a function such as `file` or `templatefile`.
    ReadByExpression,
}

pub(crate) fn redact_inputs(
    redactor: &mut Redactor,
    inputs: &mut StackInputs,
    named_files: &BTreeSet<String>,
) -> Result<(), Error> {
    // `file` copies a byte order mark, so it must be kept, but it would keep a file from parsing.
    let mut marked_files = BTreeSet::new();
    for (path, text) in &mut inputs.files {
        if text.starts_with(BYTE_ORDER_MARK) {
            *text = text.trim_start_matches(BYTE_ORDER_MARK).to_owned();
            marked_files.insert(path.clone());
        }
    }
    redact_files(redactor, &mut inputs.files, named_files)?;
    redact_variables_and_flags(redactor, inputs);

    // A secret may also have been copied to where no rule looks, such as a comment.
    let stand_ins = &redactor.trace.stand_ins;
    for (path, text) in &mut inputs.files {
        *text = sweep_file(text, stand_ins);
        if marked_files.contains(path) {
            text.insert(0, BYTE_ORDER_MARK);
        }
    }
    for text in inputs
        .variables
        .values_mut()
        .chain(&mut inputs.overrides.sets)
    {
        *text = stand_ins.sweep(text);
    }
    Ok(())
}

fn redact_files(
    redactor: &mut Redactor,
    files: &mut BTreeMap<String, String>,
    named_files: &BTreeSet<String>,
) -> Result<(), Error> {
    let mut roles = Vec::new();
    for (path, text) in &*files {
        let leaves = Leaves::of(text);
        for key in leaves.iter().flat_map(|leaves| &leaves.keys) {
            redactor
                .trace
                .public_names
                .extend(key.text().map(str::to_owned));
        }
        if redactor.decrypted_files.contains(path) {
            roles.push(Role::Decrypted);
        } else {
            roles.push(role_of(path, leaves, named_files)?);
        }
    }

    let traced_texts = trace_expressions(redactor, files, &roles);
    for (((path, text), role), traced) in files.iter_mut().zip(roles).zip(traced_texts) {
        *text = match role {
            Role::Stack(_) => traced,
            Role::Decrypted => redactor.redact_decrypted(path, text),
            Role::Named if redactor.trace.reads_file_by_name(path) => {
                redactor.withhold_file(path, text)
            }
            Role::Named => match redactor.redact_data(text, MOST_EMBEDDING) {
                Some(redacted) => redacted,
                None => redactor.trace.stand_ins.withhold(text),
            },
            Role::ReadByExpression if redactor.trace.may_read_file(path) => {
                redactor.withhold_file(path, text)
            }
            Role::ReadByExpression => redactor.redact_data(&traced, 0).unwrap_or(traced),
        };
    }
    Ok(())
}

fn role_of(
    path: &str,
    leaves: Option<Leaves>,
    named_files: &BTreeSet<String>,
) -> Result<Role, Error> {
    if !named_files.contains(path) {
        return Ok(Role::ReadByExpression);
    }
    if !STACK_FILES.contains(&file_name(path)) {
        return Ok(Role::Named);
    }
    let message = || format!("{path} is too intricate to be searched for secrets");
    leaves
        .map(Role::Stack)
        .ok_or_else(|| Error::Fatal(message()))
}

/// Returns the text of each file, in order, with the secrets in its expressions withheld.
fn trace_expressions(
    redactor: &mut Redactor,
    files: &BTreeMap<String, String>,
    roles: &[Role],
) -> Vec<String> {
    // Each pass may find that more values go into a secret. The last one finds nothing new.
    loop {
        let known_before = redactor.trace.source_count();
        let mut traced_texts = Vec::new();
        for (text, role) in files.values().zip(roles) {
            traced_texts.push(match role {
                Role::Stack(leaves) => redactor.redact_stack(text, leaves),
                Role::Named | Role::Decrypted => text.clone(),
                Role::ReadByExpression => redactor.trace.redact_sensitive_calls(text),
            });
        }
        if redactor.trace.source_count() == known_before {
            return traced_texts;
        }
    }
}

fn redact_variables_and_flags(redactor: &mut Redactor, inputs: &mut StackInputs) {
    for (name, value) in &mut inputs.variables {
        if redactor.secret_variables.contains(name) || redactor.trace.reaches(&[name]) {
            *value = redactor.withhold_text(value);
        }
    }
    for assignment in &mut inputs.overrides.sets {
        let Some((path, value)) = assignment.split_once('=') else {
            continue;
        };
        // In `a=1,b=2` the value holds further paths, any of which may go into a secret.
        let may_set_more = value.contains('=') && !redactor.trace.key_chains.is_empty();
        if may_set_more || redactor.trace.reaches(&keys_of_set_path(path)) {
            *assignment = format!("{path}={}", redactor.withhold_text(value));
        }
    }
}

/// Keys, types and names are spared, because the stack would not work without them.
fn sweep_file(text: &str, stand_ins: &StandIns) -> String {
    let leaves = Leaves::of(text).unwrap_or_default();
    let mut spared: Vec<_> = leaves.keys.iter().map(Node::scalar_range).collect();
    for leaf in &leaves.values {
        if matches!(leaf.steps()[..], [_, _, "type" | "source"] | ["name"]) {
            spared.push(leaf.scalar.scalar_range());
        }
    }
    spared.sort_by_key(|range| range.start);
    stand_ins.sweep_except(text, &spared)
}
