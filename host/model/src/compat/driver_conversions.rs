//! Converts between [`super::driver`] and [`crate::contract`].

use serde_json::{Value as Json, json};

use super::driver as released;
use crate::contract::{
    self, Abilities, Call, DriverError, ErrorKind, Found, LoadedDriver, Object, Outcome, Prior,
    Reply, ResourceType,
};

/// The fields of [`ResourceType`] that the released type lacks travel in its config schema, as one
/// object under this keyword.
const ADDED_FIELDS_KEYWORD: &str = "x-caisson";
const ADDED_FIELDS: [&str; 7] = [
    "repeatable_create",
    "token_lifetime_ms",
    "read_lag_ms",
    "id_scope",
    "rehearses_replace",
    "data_lists_parents",
    "unchecked",
];

/// Implements `From` for structs whose named fields each convert with `Into`.
macro_rules! convert_fields {
    ($from:ty => $to:ty { $($field:ident),* $(; $($other:ident: $value:expr),*)? }) => {
        impl From<$from> for $to {
            fn from(from: $from) -> Self {
                Self { $($field: from.$field.into(),)* $($($other: $value,)*)? }
            }
        }
    };
}

convert_fields!(released::Object => Object { id, config, outputs, data, link });
convert_fields!(Object => released::Object { id, config, outputs, data, link });
convert_fields!(released::Prior => Prior { object, applied, ignored, schema_version });
convert_fields!(Prior => released::Prior { object, applied, ignored, schema_version });
convert_fields!(released::Found => Found { object, has_token });
convert_fields!(Found => released::Found { object, has_token });
convert_fields!(released::LoadedDriver => LoadedDriver {
    digest, built_in, description, abilities
});
convert_fields!(LoadedDriver => released::LoadedDriver {
    digest, built_in, description, abilities
});
convert_fields!(Abilities => released::Abilities { replace, finalize, change_sets, retention });
convert_fields!(released::Abilities => Abilities {
    replace, finalize, change_sets, retention; catalog: false, list: false, batch: false
});

/// Implements `From` from the types in one module to those in the other. Both have the same shapes.
macro_rules! convert_shared_shapes {
    ($from:ident => $to:ident) => {
        impl From<$from::Description> for $to::Description {
            fn from(from: $from::Description) -> Self {
                Self {
                    name: from.name,
                    version: from.version,
                    summary: from.summary,
                    config_schema: from.config_schema,
                    secret_config: from.secret_config,
                    types: from.types.into_iter().map(Into::into).collect(),
                    grants: from.grants,
                }
            }
        }

        impl From<$from::Difference> for $to::Difference {
            fn from(from: $from::Difference) -> Self {
                Self {
                    changes: from.changes,
                    outputs: from.outputs,
                    id: from.id.map(Into::into),
                    identity: from.identity.map(Into::into),
                    owns_replace: from.owns_replace,
                    secret_config: from.secret_config,
                }
            }
        }

        impl From<$from::Selector> for $to::Selector {
            fn from(from: $from::Selector) -> Self {
                match from {
                    $from::Selector::Recorded(prior) => Self::Recorded(prior.into()),
                    $from::Selector::ByConfig { config, token } => Self::ByConfig {
                        config,
                        token: token.map(Into::into),
                    },
                    $from::Selector::ById { id, config } => Self::ById {
                        id: id.into(),
                        config,
                    },
                }
            }
        }

        impl From<$from::Progress> for $to::Progress {
            fn from(from: $from::Progress) -> Self {
                match from {
                    $from::Progress::Finished {
                        object,
                        notes,
                        flaw,
                    } => Self::Finished {
                        object: object.map(Into::into),
                        notes,
                        flaw,
                    },
                    $from::Progress::Pending {
                        operation,
                        retry_after_ms,
                    } => Self::Pending {
                        operation,
                        retry_after_ms,
                    },
                }
            }
        }
    };
}

convert_shared_shapes!(released => contract);
convert_shared_shapes!(contract => released);

/// Converts a call that both contracts have, and evaluates `$otherwise` for any other.
macro_rules! convert_call {
    ($call:expr, $from:ty => $to:ty $(, $otherwise:expr)?) => {{
        type From = $from;
        type To = $to;
        match $call {
            From::Target => To::Target,
            From::Diff { type_name, prior, config } => {
                To::Diff { type_name, prior: prior.map(Into::into), config }
            }
            From::Read { type_name, selector } => To::Read { type_name, selector: selector.into() },
            From::Create { type_name, config, token } => {
                To::Create { type_name, config, token: token.into() }
            }
            From::Update { type_name, prior, config, token } => {
                To::Update { type_name, prior: prior.into(), config, token: token.into() }
            }
            From::Delete { type_name, prior, token } => {
                To::Delete { type_name, prior: prior.into(), token: token.into() }
            }
            From::Replace { type_name, prior, config, token } => {
                To::Replace { type_name, prior: prior.into(), config, token: token.into() }
            }
            From::Poll { type_name, operation } => To::Poll { type_name, operation },
            From::Discard { type_name, config, token } => {
                To::Discard { type_name, config, token: token.into() }
            }
            From::Finalize { notes } => To::Finalize { notes },
            From::StartChangeSets { type_name, prior, token } => {
                To::StartChangeSets { type_name, prior: prior.into(), token: token.into() }
            }
            From::DescribeChangeSet { change_set, page } => {
                To::DescribeChangeSet { change_set, page }
            }
            From::CleanUpChangeSets { type_name, prior, roots, keep } => {
                To::CleanUpChangeSets { type_name, prior: prior.into(), roots, keep }
            }
            From::PlanRetention { type_name, prior } => {
                To::PlanRetention { type_name, prior: prior.into() }
            }
            From::Retain { type_name, prior, steps, token } => {
                To::Retain { type_name, prior: prior.into(), steps, token: token.into() }
            }
            From::Release { type_name, prior, steps, token } => {
                To::Release { type_name, prior: prior.into(), steps, token: token.into() }
            }
            $(_ => $otherwise,)?
        }
    }};
}

/// Converts a reply that both contracts have, and evaluates `$otherwise` for any other.
macro_rules! convert_reply {
    ($reply:expr, $from:ty => $to:ty $(, $otherwise:expr)?) => {{
        type From = $from;
        type To = $to;
        match $reply {
            From::Target(target) => To::Target(target.into()),
            From::Diff(difference) => To::Diff(difference.into()),
            From::Read(found) => To::Read(found.map(Into::into)),
            From::Progress(progress) => To::Progress(progress.into()),
            From::Done => To::Done,
            From::ChangeSets(roots) => To::ChangeSets(roots),
            From::ChangeSetPage(page) => To::ChangeSetPage(page),
            From::RetentionSteps(steps) => To::RetentionSteps(steps),
            $(_ => $otherwise,)?
        }
    }};
}

impl From<released::Call> for Call {
    fn from(call: released::Call) -> Self {
        convert_call!(call, released::Call => Call)
    }
}

impl From<released::Reply> for Reply {
    fn from(reply: released::Reply) -> Self {
        convert_reply!(reply, released::Reply => Reply)
    }
}

impl TryFrom<Call> for released::Call {
    type Error = DriverError;

    fn try_from(call: Call) -> Result<Self, DriverError> {
        Ok(convert_call!(call, Call => released::Call, return Err(too_new())))
    }
}

impl TryFrom<Reply> for released::Reply {
    type Error = DriverError;

    fn try_from(reply: Reply) -> Result<Self, DriverError> {
        Ok(convert_reply!(reply, Reply => released::Reply, return Err(too_new())))
    }
}

/// The released `Abilities` cannot offer the new interfaces, so nothing should ask for them.
fn too_new() -> DriverError {
    DriverError::internal("a call of contract 0.2 went through the types of release 0.1")
}

impl From<released::ResourceType> for ResourceType {
    fn from(from: released::ResourceType) -> Self {
        let mut schema: Json = serde_json::from_str(&from.config_schema).unwrap_or_default();
        let added = schema.get_mut(ADDED_FIELDS_KEYWORD).map(Json::take);
        let added = added.and_then(|added| serde_json::from_value(added).ok());
        Self {
            name: from.name,
            summary: from.summary,
            config_schema: from.config_schema,
            outputs_schema: from.outputs_schema,
            schema_version: from.schema_version,
            secret_config: from.secret_config,
            secret_outputs: from.secret_outputs,
            write_only: from.write_only,
            derived: from.derived,
            stateful: from.stateful,
            upsert: from.upsert,
            ..added.unwrap_or_default()
        }
    }
}

impl From<ResourceType> for released::ResourceType {
    fn from(from: ResourceType) -> Self {
        Self {
            config_schema: schema_with_added_fields(&from),
            name: from.name,
            summary: from.summary,
            outputs_schema: from.outputs_schema,
            schema_version: from.schema_version,
            secret_config: from.secret_config,
            secret_outputs: from.secret_outputs,
            write_only: from.write_only,
            derived: from.derived,
            stateful: from.stateful,
            upsert: from.upsert,
        }
    }
}

fn schema_with_added_fields(resource_type: &ResourceType) -> String {
    let (fields, defaults) = (json!(resource_type), json!(ResourceType::default()));
    let mut added = serde_json::Map::new();
    for name in ADDED_FIELDS {
        if fields[name] != defaults[name] {
            added.insert(name.to_owned(), fields[name].clone());
        }
    }
    match serde_json::from_str(&resource_type.config_schema) {
        Ok(Json::Object(mut schema)) if !added.is_empty() => {
            schema.insert(ADDED_FIELDS_KEYWORD.to_owned(), added.into());
            Json::Object(schema).to_string()
        }
        _ => resource_type.config_schema.clone(),
    }
}

// The released error has no field for its outcome. There, the kinds `Transient` and `Crashed` mean
// that the call may have had an effect. A delay of zero says that the server is not busy: beside
// those two kinds it has finished with the call, and beside `RateLimited` it is not throttling.

impl From<released::DriverError> for DriverError {
    fn from(from: released::DriverError) -> Self {
        let is_server_idle = from.retry_after_ms == Some(0);
        let (kind, outcome) = match from.kind {
            released::ErrorKind::NotFound => (ErrorKind::NotFound, Outcome::Unchanged),
            released::ErrorKind::AlreadyExists => (ErrorKind::AlreadyExists, Outcome::Unchanged),
            released::ErrorKind::RateLimited if is_server_idle => {
                (ErrorKind::Transient, Outcome::Unchanged)
            }
            released::ErrorKind::RateLimited => (ErrorKind::RateLimited, Outcome::Unchanged),
            released::ErrorKind::Transient if is_server_idle => {
                (ErrorKind::Transient, Outcome::PossiblyChanged)
            }
            released::ErrorKind::Transient => (ErrorKind::Transient, Outcome::PossiblyUnderWay),
            released::ErrorKind::Unauthorized => (ErrorKind::Unauthorized, Outcome::Unchanged),
            released::ErrorKind::Forbidden => (ErrorKind::Forbidden, Outcome::Unchanged),
            released::ErrorKind::Invalid => (ErrorKind::Invalid, Outcome::Unchanged),
            released::ErrorKind::Other => (ErrorKind::Other, Outcome::Unchanged),
            released::ErrorKind::Crashed if is_server_idle => {
                (ErrorKind::Crashed, Outcome::PossiblyChanged)
            }
            released::ErrorKind::Crashed => (ErrorKind::Crashed, Outcome::PossiblyUnderWay),
        };
        let is_obstacle = kind == ErrorKind::AlreadyExists && is_server_idle;
        Self {
            kind: if is_obstacle {
                ErrorKind::Obstructed
            } else {
                kind
            },
            message: from.message,
            path: from.path,
            // A delay of zero was only a signal, which the kind and the outcome now carry.
            retry_after_ms: from.retry_after_ms.filter(|ms| *ms > 0),
            outcome,
            left_behind: None,
            ends_operation: false,
        }
    }
}

impl From<DriverError> for released::DriverError {
    fn from(from: DriverError) -> Self {
        use released::ErrorKind as Released;
        let (kind, is_server_idle) = match (from.outcome, from.kind) {
            (Outcome::Unchanged, ErrorKind::NotFound) => (Released::NotFound, false),
            (Outcome::Unchanged, ErrorKind::AlreadyExists) => (Released::AlreadyExists, false),
            (Outcome::Unchanged, ErrorKind::Obstructed) => (Released::AlreadyExists, true),
            (Outcome::Unchanged, ErrorKind::RateLimited) => (Released::RateLimited, false),
            (Outcome::Unchanged, ErrorKind::Transient) => (Released::RateLimited, true),
            (Outcome::Unchanged, ErrorKind::Unauthorized) => (Released::Unauthorized, false),
            (Outcome::Unchanged, ErrorKind::Forbidden) => (Released::Forbidden, false),
            (Outcome::Unchanged, ErrorKind::Invalid) => (Released::Invalid, false),
            (Outcome::Unchanged, ErrorKind::Other) => (Released::Other, false),
            (outcome, _) if from.is_retryable() => {
                (Released::Transient, outcome != Outcome::PossiblyUnderWay)
            }
            (outcome, _) => (Released::Crashed, outcome != Outcome::PossiblyUnderWay),
        };
        let mut retry_after_ms = from.retry_after_ms.filter(|ms| *ms > 0);
        if is_server_idle && retry_after_ms.is_none() {
            retry_after_ms = Some(0);
        }
        Self {
            kind,
            message: from.message,
            path: from.path,
            retry_after_ms,
        }
    }
}
