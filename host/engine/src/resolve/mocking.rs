//! Holds a test's mocks against the type of an instance, and makes references see them.

use std::rc::Rc;

use caisson_model::{Diagnostic, Map, Value};
use caisson_syntax::{Entry, Node};

use super::instance::Instance;
use super::task::Task;
use super::unresolved::{ResolveResult, UnresolvedCause};
use super::wait::Wait;
use super::walk::Walk;
use super::written_config::place_violations;
use crate::drivers::marks::mark_config;
use crate::mocks::{Mocks, SeenInstance};
use crate::protocol::request::OtherStack;
use crate::schema::compiled::Schema;

pub(super) fn apply_any_mocks(walk: &Walk<'_>, instance: &mut Instance) {
    // The page runs no tests, and each of its visitors would have to download this code.
    if cfg!(not(target_arch = "wasm32"))
        && let Some(mocks) = &walk.session.mocks
    {
        apply_mocks(mocks, instance);
    }
}

fn apply_mocks(mocks: &Mocks, instance: &mut Instance) {
    let mut fields = Map::new();
    for mock in mocks.of(&instance.address) {
        for entry in mock.fields.entries().unwrap_or_default() {
            match mocked_value(instance, entry) {
                Ok(value) => fields.insert(entry.name(), value),
                Err(mistakes) => mocks.add_mistakes(mistakes),
            }
        }
    }
    let seen = SeenInstance {
        place: instance.span(),
        is_lookup: instance.is_lookup,
        has_wait_for: matches!(instance.wait.as_deref(), Some(Wait::Conditions { .. })),
        mocked_fields: fields.keys().map(str::to_owned).collect(),
    };
    mocks.note_instance(&instance.address, seen);
    if fields.is_empty() {
        return;
    }
    let resource_type = Rc::make_mut(&mut instance.client.resource_type);
    resource_type.mocked_fields = Value::Map(fields);
    // The outputs get their marks wherever they are read.
    mark_config(&resource_type.description, &mut resource_type.mocked_fields);
}

/// Returns the outputs of another root stack, which a test has from its mocks alone.
pub(super) fn mocked_outputs(
    mocks: &Mocks,
    walk: &Walk<'_>,
    task: &Task<'_>,
    stack: &OtherStack,
) -> ResolveResult<Value> {
    let address = walk.address_of(task.node);
    if mocks.of(&address).next().is_none() {
        let reason = format!(
            "a test cannot read stack {stack}; give its outputs under `mocks`, as `{address}`"
        );
        return Err(walk.unresolved(task.node, UnresolvedCause::Failed, reason));
    }
    let mut outputs = Map::new();
    for mock in mocks.of(&address) {
        for entry in mock.fields.entries().unwrap_or_default() {
            outputs.insert(entry.name(), entry.value.to_template().tree);
        }
    }
    let seen = SeenInstance {
        place: task.block.header().span.clone(),
        is_lookup: true,
        has_wait_for: false,
        mocked_fields: outputs.keys().map(str::to_owned).collect(),
    };
    mocks.note_instance(&address, seen);
    Ok(Value::Map(outputs))
}

fn mocked_value(instance: &Instance, entry: &Entry) -> Result<Value, Vec<Diagnostic>> {
    let (name, resource_type) = (entry.name(), &instance.client.resource_type);
    if has_field(&resource_type.outputs_schema, name) {
        return checked_value(&resource_type.outputs_schema, entry);
    }
    if name == "id" {
        return match entry.value.text() {
            Some(text) if !entry.value.is_null() => Ok(text.into()),
            _ => {
                let mistake = Diagnostic::error("`id` must be text").at(entry.value.span());
                Err(vec![mistake.help("write one value, with no brackets")])
            }
        };
    }
    // A lookup reads the settings of its object too.
    if instance.is_lookup && takes_field(&resource_type.config_schema, name) {
        return checked_value(&resource_type.config_schema, entry);
    }
    Err(vec![no_such_field(instance, entry)])
}

fn has_field(schema: &Schema, name: &str) -> bool {
    schema.fields().iter().any(|(field, _)| field == name)
}

/// A schema may take fields that it does not list, as that of a Kubernetes object takes `data`.
fn takes_field(schema: &Schema, name: &str) -> bool {
    let only_that_field = Value::Map([(name, Value::Unknown)].into_iter().collect());
    let violations = schema.check_partial(&only_that_field);
    !violations.iter().any(|violation| violation.at_key)
}

/// Converts and checks the value as if it were written in a config.
fn checked_value(schema: &Schema, entry: &Entry) -> Result<Value, Vec<Diagnostic>> {
    let written: Node = entry.key.with_entries([entry.clone()]);
    let mut fields = written.to_template().tree;
    schema.keep_spelling(&written, &mut fields);
    schema.coerce(&mut fields);
    let violations = schema.check_partial(&fields);
    if violations.is_empty() {
        return Ok(fields.field(entry.name()).cloned().unwrap_or_default());
    }
    let body = written.with_entries([Entry::new("mock".into(), written.clone())]);
    Err(place_violations(&body, "mock", violations))
}

fn no_such_field(instance: &Instance, entry: &Entry) -> Diagnostic {
    let (name, resource_type) = (entry.name(), &instance.client.resource_type);
    let full_type = instance.full_type();
    let mistake = |what: &str| {
        Diagnostic::error(format!("`{full_type}` has no {what} `{name}` to mock"))
            .at(entry.key.span())
    };
    if has_field(&resource_type.config_schema, name) {
        return mistake("output")
            .help("that is a config field, so set it through the stack's `values`");
    }
    let mut fields: Vec<_> = resource_type.outputs_schema.fields().iter().collect();
    if instance.is_lookup {
        fields.extend(resource_type.config_schema.fields());
    }
    let mut names: Vec<_> = fields.iter().map(|(field, _)| field.as_str()).collect();
    if !names.contains(&"id") {
        names.push("id");
    }
    mistake(if instance.is_lookup {
        "field"
    } else {
        "output"
    })
    .suggest(name, names)
}
