//! Between the model's driver types and those generated from `wit/simulator`.

use caisson_model::driver::{
    Abilities, Derivation, Description, Difference, DriverError, ErrorKind, FieldChange,
    LoadedDriver, Prior, ResourceType,
};
use caisson_model::{Document, FieldPath, Segment, Value};

use super::bindings::caisson::driver::{resources, types};
use super::wit;
use crate::{Answer, Question};

pub(super) fn question(question: Question) -> wit::Question {
    match question {
        Question::Load(source) => wit::Question::Load(wit::Source {
            location: source.location,
            sha256: source.sha256,
        }),
        Question::Diff {
            driver,
            type_name,
            prior: given,
            config,
        } => wit::Question::Diff(wit::Comparison {
            driver: wit::Driver {
                location: driver.source.location.clone(),
                config: document(&driver.config),
                read: driver.grants.read.clone(),
                write: driver.grants.write.clone(),
            },
            type_name,
            prior: given.map(|given| prior(*given)),
            config: document(&config),
        }),
    }
}

pub(super) fn answer(answer: wit::Answer) -> Answer {
    let broken = |message| Answer::Failed(DriverError::new(ErrorKind::Crashed, message));
    match answer {
        wit::Answer::Loaded(given) => Answer::Loaded(loaded(given)),
        wit::Answer::Difference(given) => difference(given).map_or_else(
            |error| broken(format!("the driver answered with bad JSON: {error}")),
            Answer::Difference,
        ),
        wit::Answer::Refused(error) => Answer::Failed(refusal(error)),
        wit::Answer::Broken(message) => broken(message),
    }
}

fn document(value: &Value) -> types::Document {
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

fn prior(
    Prior {
        object,
        applied,
        ignored,
        schema_version,
    }: Prior,
) -> types::Prior {
    let (config, outputs) = (document(&object.config), document(&object.outputs));
    let object = types::Object {
        id: object.id,
        config,
        outputs,
        data: object.data,
        link: object.link,
    };
    types::Prior {
        object,
        applied: document(&applied),
        ignored: wit_paths(ignored),
        schema_version,
    }
}

fn loaded(
    wit::Loaded {
        digest,
        built_in,
        description,
        exports,
    }: wit::Loaded,
) -> LoadedDriver {
    let has = |name: &str| {
        exports
            .iter()
            .any(|export| export.starts_with(&format!("caisson:driver/{name}@")))
    };
    let abilities = Abilities {
        replace: has("replacer"),
        finalize: has("finalizer"),
        change_sets: has("change-sets"),
        retention: has("retention"),
    };
    let resources::Description {
        name,
        version,
        summary,
        config_schema,
        secret_config,
        types,
        ..
    } = description;
    let (secret_config, types) = (
        paths(secret_config),
        types.into_iter().map(resource_type).collect(),
    );
    let description = Description {
        name,
        version,
        summary,
        config_schema,
        secret_config,
        types,
        grants: Vec::new(),
    };
    LoadedDriver {
        digest,
        built_in,
        description,
        abilities,
    }
}

fn resource_type(given: resources::ResourceType) -> ResourceType {
    let derivation = |one: resources::Derivation| Derivation {
        output: path(one.output),
        inputs: paths(one.inputs),
    };
    let resources::ResourceType {
        name,
        summary,
        config_schema,
        outputs_schema,
        schema_version,
        stateful,
        upsert,
        ..
    } = given;
    ResourceType {
        secret_config: paths(given.secret_config),
        secret_outputs: paths(given.secret_outputs),
        write_only: paths(given.write_only),
        derived: given.derived.into_iter().map(derivation).collect(),
        name,
        summary,
        config_schema,
        outputs_schema,
        schema_version,
        stateful,
        upsert,
    }
}

fn difference(given: resources::Difference) -> serde_json::Result<Difference> {
    let side = |json: Option<String>| json.as_deref().map(Value::from_json).transpose();
    let change = |one: resources::FieldChange| {
        Ok(FieldChange {
            path: path(one.path),
            old: side(one.old)?,
            new: side(one.new)?,
            force_new: one.force_new,
        })
    };
    let types::Document {
        json,
        unknown,
        secret,
    } = given.outputs;
    Ok(Difference {
        changes: given
            .changes
            .into_iter()
            .map(change)
            .collect::<serde_json::Result<_>>()?,
        outputs: Value::try_from(&Document {
            json,
            unknown: paths(unknown),
            secret: paths(secret),
        })?,
        secret_config: paths(given.secret_config),
        id: given.id,
        identity: given.identity,
        owns_replace: given.owns_replace,
    })
}

/// With no rights, waiting cannot help, so no refusal is one to retry.
fn refusal(error: types::Error) -> DriverError {
    let kind = if error.kind == types::ErrorKind::Invalid {
        ErrorKind::Invalid
    } else {
        ErrorKind::Other
    };
    DriverError {
        path: error.path.map(path),
        ..DriverError::new(kind, error.message)
    }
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

fn path(steps: types::Path) -> FieldPath {
    let step = |step| match step {
        types::Segment::Keyed((field, text)) => Segment::Keyed(field, text),
        types::Segment::Index(at) => Segment::Index(at),
        types::Segment::Key(name) => Segment::Key(name),
    };
    FieldPath(steps.into_iter().map(step).collect())
}
