//! Converts the driver contract's shared shapes between the model and the generated bindings.

use caisson_model::contract::{
    Derivation, Description, Difference, DriverError, ErrorKind, FieldChange, IdScope, Prior,
    ResourceType,
};
use caisson_model::{Document, FieldPath, Segment, Value};

use super::bindings::caisson::driver::types;

pub(super) fn document(value: &Value) -> types::Document {
    let Document {
        json,
        unknown,
        secret,
    } = value.into();
    types::Document {
        json,
        unknown: wit_paths(unknown),
        secret: wit_paths(secret),
    }
}

pub(super) fn prior(prior: Prior) -> types::Prior {
    let object = types::Object {
        id: prior.object.id.into(),
        config: document(&prior.object.config),
        outputs: document(&prior.object.outputs),
        data: prior.object.data,
        link: prior.object.link,
    };
    types::Prior {
        object,
        applied: document(&prior.applied),
        ignored: wit_paths(prior.ignored),
        schema_version: prior.schema_version,
    }
}

/// Leaves out the grants that the driver suggests, which mean nothing in the simulator.
pub(super) fn description(given: types::Description) -> Description {
    let mut description = Description::default();
    description.name = given.name;
    description.version = given.version;
    description.summary = given.summary;
    description.config_schema = given.config_schema;
    description.secret_config = paths(given.secret_config);
    description.types = given.types.into_iter().map(resource_type).collect();
    description
}

pub(super) fn resource_type(given: types::ResourceType) -> ResourceType {
    let derivation = |given: types::Derivation| Derivation {
        output: path(given.output),
        inputs: paths(given.inputs),
    };
    let mut lifted = ResourceType::default();
    lifted.name = given.name;
    lifted.summary = given.summary;
    lifted.details = given.details;
    lifted.config_schema = given.config_schema;
    lifted.outputs_schema = given.outputs_schema;
    lifted.schema_version = given.schema_version;
    lifted.secret_config = paths(given.secret_config);
    lifted.secret_outputs = paths(given.secret_outputs);
    lifted.write_only = paths(given.write_only);
    lifted.derived = given.derived.into_iter().map(derivation).collect();
    lifted.stateful = given.stateful;
    lifted.upsert = given.upsert;
    lifted.listable = given.listable;
    lifted.repeatable_create = given.repeatable_create;
    lifted.token_lifetime_ms = given.token_lifetime_ms;
    lifted.read_lag_ms = given.read_lag_ms;
    lifted.rehearses_replace = given.rehearses_replace;
    lifted.data_lists_parents = given.data_lists_parents;
    lifted.unchecked = given.unchecked;
    lifted.id_scope = match given.id_scope {
        types::IdScope::Unstated => IdScope::Unstated,
        types::IdScope::Fields(fields) => IdScope::Fields(fields),
        types::IdScope::UrlPath(fields) => IdScope::UrlPath(fields),
    };
    lifted
}

pub(super) fn difference(given: types::Difference) -> Result<Difference, DriverError> {
    let unreadable = |error: serde_json::Error| {
        DriverError::new(
            ErrorKind::Crashed,
            format!("the driver answered with bad JSON: {error}"),
        )
    };
    let side = |json: Option<String>| json.as_deref().map(Value::from_json).transpose();
    let mut difference = Difference::default();
    for change in given.changes {
        difference.changes.push(FieldChange {
            path: path(change.path),
            old: side(change.old).map_err(unreadable)?,
            new: side(change.new).map_err(unreadable)?,
            force_new: change.force_new,
        });
    }
    let outputs = Document {
        json: given.outputs.json,
        unknown: paths(given.outputs.unknown),
        secret: paths(given.outputs.secret),
    };
    difference.outputs = Value::try_from(&outputs).map_err(unreadable)?;
    difference.id = given.id.map(Into::into);
    difference.identity = given.identity.map(Into::into);
    difference.owns_replace = given.owns_replace;
    difference.secret_config = paths(given.secret_config);
    Ok(difference)
}

fn wit_paths(paths: Vec<FieldPath>) -> Vec<types::Path> {
    let step = |step| match step {
        Segment::Keyed(field, text) => types::Segment::Keyed((field, text)),
        Segment::Index(at) => types::Segment::Index(at),
        Segment::Key(name) => types::Segment::Key(name),
    };
    paths
        .into_iter()
        .map(|path| path.0.into_iter().map(step).collect())
        .collect()
}

fn paths(paths: Vec<types::Path>) -> Vec<FieldPath> {
    paths.into_iter().map(path).collect()
}

pub(super) fn path(steps: types::Path) -> FieldPath {
    let step = |step| match step {
        types::Segment::Keyed((field, text)) => Segment::Keyed(field, text),
        types::Segment::Index(at) => Segment::Index(at),
        types::Segment::Key(name) => Segment::Key(name),
    };
    FieldPath(steps.into_iter().map(step).collect())
}
