//! Withholds the secrets in all of a stack's files, variables and flags.

use std::collections::{BTreeMap, BTreeSet};

use caisson_engine::Error;
use caisson_engine::STACK_FILES;
use caisson_syntax::Node;

use crate::charts::folders::ChartPart;
use crate::charts::templates::sweep_template;
use crate::data_files::MOST_EMBEDDING;
use crate::inputs::{StackInputs, file_name, keys_of_set_path};
use crate::kustomizations::{SecretSource, is_kustomization, secret_sources};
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
    /// A renderer reads it, or an expression does with a function such as `file`.
    Read,
    Kustomization,
    /// A kustomization makes a Secret from it.
    SourceOfSecret(SecretSource),
    ChartTemplate,
    ChartDefaults,
    ChartDescription,
}

pub(crate) fn redact_inputs(
    redactor: &mut Redactor,
    inputs: &mut StackInputs,
    named_files: &BTreeSet<String>,
) -> Result<(), Error> {
    redactor.take_out_stray_binary_files(inputs);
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
        *text = match redactor.charts.part_at(path) {
            Some(ChartPart::Template) => sweep_template(text, stand_ins),
            _ => sweep_file(text, stand_ins),
        };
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
    redactor.withhold_secret_binary_files(inputs);
    Ok(())
}

fn redact_files(
    redactor: &mut Redactor,
    files: &mut BTreeMap<String, String>,
    named_files: &BTreeSet<String>,
) -> Result<(), Error> {
    redactor.secret_sources = secret_sources(files);
    let mut roles = Vec::new();
    for (path, text) in &*files {
        let role = role_of(redactor, path, text, named_files)?;
        if matches!(
            role,
            Role::Stack(_) | Role::Named | Role::Decrypted | Role::Read
        ) {
            for key in Leaves::of(text).unwrap_or_default().keys {
                let public_names = &mut redactor.trace.public_names;
                public_names.extend(key.text().map(str::to_owned));
            }
        }
        roles.push(role);
    }

    let traced_texts = trace_expressions(redactor, files, &roles);
    for (((path, text), role), traced) in files.iter_mut().zip(roles).zip(traced_texts) {
        let redacted = redact_file(redactor, path, text, &role, traced);
        *text = redacted.unwrap_or_else(|| redactor.trace.stand_ins.withhold(text));
    }
    Ok(())
}

/// Returns `None` if the file should be YAML and is not, so that it cannot be searched.
fn redact_file(
    redactor: &mut Redactor,
    path: &str,
    text: &str,
    role: &Role,
    traced: String,
) -> Option<String> {
    Some(match role {
        Role::Stack(_) => traced,
        Role::Decrypted => redactor.redact_decrypted(path, text),
        _ if redactor.trace.reads_file_by_name(path) => redactor.withhold_file(path, text),
        Role::Named => redactor.redact_data(text, MOST_EMBEDDING)?,
        Role::Read
            if redactor.trace.may_read_file(path)
                || redactor.rendered.entries.contains(text.trim()) =>
        {
            redactor.withhold_file(path, text)
        }
        Role::Read => match redactor.redact_data(&traced, 0) {
            Some(redacted) => redacted,
            // Kubernetes takes some YAML that a stack file may not hold.
            None if redactor.rendered.files.contains(path) => {
                redactor.redact_chart_template(&traced)
            }
            None => traced,
        },
        Role::Kustomization => redactor.redact_kustomization(text)?,
        Role::SourceOfSecret(source) => redactor.withhold_source(*source, text),
        Role::ChartTemplate => redactor.redact_chart_template(text),
        Role::ChartDefaults => redactor.redact_defaults(text)?,
        Role::ChartDescription => traced,
    })
}

fn role_of(
    redactor: &Redactor,
    path: &str,
    text: &str,
    named_files: &BTreeSet<String>,
) -> Result<Role, Error> {
    let is_named = named_files.contains(path);
    if redactor.decrypted_files.contains(path) {
        return Ok(Role::Decrypted);
    }
    if is_named && STACK_FILES.contains(&file_name(path)) {
        let message = || format!("{path} is too intricate to be searched for secrets");
        let leaves = Leaves::of(text).ok_or_else(|| Error::Fatal(message()))?;
        return Ok(Role::Stack(leaves));
    }
    if let Some(source) = redactor.secret_sources.get(file_name(path)) {
        return Ok(Role::SourceOfSecret(*source));
    }
    Ok(match redactor.charts.part_at(path) {
        _ if is_named => Role::Named,
        Some(ChartPart::Template) => Role::ChartTemplate,
        Some(ChartPart::Defaults) => Role::ChartDefaults,
        Some(ChartPart::Description) => Role::ChartDescription,
        _ if is_kustomization(path) => Role::Kustomization,
        _ => Role::Read,
    })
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
                Role::Read => redactor.trace.redact_sensitive_calls(text),
                _ => text.clone(),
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
    // Most files hold no copy, and a chart's definitions are too large to parse for nothing.
    if stand_ins.sweep(text) == text {
        return text.to_owned();
    }
    let leaves = Leaves::of(text).unwrap_or_default();
    let mut spared: Vec<_> = leaves.keys.iter().map(Node::scalar_range).collect();
    for leaf in &leaves.values {
        if matches!(
            leaf.steps()[..],
            [_, _, "type" | "source"] | ["stacks", _, "chart" | "manifests", ..] | ["name"]
        ) {
            spared.push(leaf.scalar.scalar_range());
        }
    }
    spared.sort_by_key(|range| range.start);
    stand_ins.sweep_except(text, &spared)
}
