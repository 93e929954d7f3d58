//! A driver's replies in the model's types. Prose is made printable; data is passed on as it came.

use caisson_model::driver::{self as model, DriverError, ErrorKind, Progress, Reply};
use caisson_model::limits::NESTING_DEPTH;
use caisson_model::{Document, FieldPath, Segment, Value};

use super::bindings::{change_sets, resources, retention, types};
use crate::text::printable;

/// Why a call that did not trap has no reply.
pub(super) enum Rejection {
    Error(DriverError),
    Unreadable(String),
    /// The driver lacks this optional interface.
    Unsupported(String),
}

/// Maps each variant to the one of the same name.
macro_rules! alike {
    ($value:expr, $from:ty => $to:ty: $($variant:ident),+) => {{
        type From = $from;
        match $value { $(From::$variant => <$to>::$variant),+ }
    }};
}

impl From<types::Error> for Rejection {
    fn from(error: types::Error) -> Self {
        let kind = alike!(error.kind, types::ErrorKind => ErrorKind:
            NotFound, AlreadyExists, RateLimited, Transient, Unauthorized, Forbidden, Invalid, Other);
        let path = error.path.and_then(|segments| path(segments).ok());
        Self::Error(DriverError {
            kind,
            message: error.message,
            path,
            retry_after_ms: error.retry_after_ms,
        })
    }
}

impl From<String> for Rejection {
    fn from(why: String) -> Self {
        Self::Unreadable(why)
    }
}

fn prose(text: &str) -> String {
    printable(text, 2000)
}

fn all<A, B>(items: Vec<A>, lift: impl Fn(A) -> Result<B, String>) -> Result<Vec<B>, String> {
    items.into_iter().map(lift).collect()
}

fn path(segments: types::Path) -> Result<FieldPath, String> {
    if segments.len() > NESTING_DEPTH {
        return Err(format!(
            "a field path is deeper than the limit of {NESTING_DEPTH}"
        ));
    }
    let segment = |segment| match segment {
        types::Segment::Key(key) => Segment::Key(key),
        types::Segment::Index(index) => Segment::Index(index),
        types::Segment::Keyed((field, text)) => Segment::Keyed(field, text),
    };
    Ok(FieldPath(segments.into_iter().map(segment).collect()))
}

fn value(part: &str, document: types::Document) -> Result<Value, String> {
    let document = Document {
        json: document.json,
        unknown: all(document.unknown, path)?,
        secret: all(document.secret, path)?,
    };
    Value::try_from(&document).map_err(|error| format!("`{part}` is not JSON: {error}"))
}

/// The object with each unreadable part left `Null`, and what was wrong with the first.
fn object(object: types::Object) -> (model::Object, Option<String>) {
    let (config, outputs) = (
        value("config", object.config),
        value("outputs", object.outputs),
    );
    let flaw = config.as_ref().err().or(outputs.as_ref().err()).cloned();
    let (config, outputs) = (config.unwrap_or_default(), outputs.unwrap_or_default());
    (
        model::Object {
            id: object.id,
            config,
            outputs,
            data: object.data,
            link: object.link.as_deref().map(prose),
        },
        flaw,
    )
}

pub(super) fn progress(progress: types::Progress) -> Progress {
    match progress {
        types::Progress::Finished(finished) => {
            let (object, flaw) = finished.object.map(object).unzip();
            Progress::Finished {
                object,
                notes: finished.notes,
                flaw: flaw.flatten(),
            }
        }
        types::Progress::Pending(types::Pending {
            operation,
            retry_after_ms,
        }) => Progress::Pending {
            operation,
            retry_after_ms,
        },
    }
}

pub(super) fn found(found: Option<resources::Found>) -> Result<Reply, Rejection> {
    let Some(found) = found else {
        return Ok(Reply::Read(None));
    };
    match object(found.object) {
        (object, None) => Ok(Reply::Read(Some(model::Found {
            object,
            has_token: found.has_token,
        }))),
        (_, Some(flaw)) => Err(flaw.into()),
    }
}

pub(super) fn difference(difference: resources::Difference) -> Result<Reply, Rejection> {
    let change = |change: resources::FieldChange| {
        let path = path(change.path)?;
        let side = |json: Option<String>| {
            let parsed = json.as_deref().map(Value::from_json).transpose();
            parsed.map_err(|error| format!("the change to `{path}` is not JSON: {error}"))
        };
        Ok(model::FieldChange {
            old: side(change.old)?,
            new: side(change.new)?,
            path,
            force_new: change.force_new,
        })
    };
    Ok(Reply::Diff(model::Difference {
        changes: all(difference.changes, change)?,
        outputs: value("outputs", difference.outputs)?,
        id: difference.id,
        identity: difference.identity,
        owns_replace: difference.owns_replace,
        secret_config: all(difference.secret_config, path)?,
    }))
}

pub(super) fn description(
    description: resources::Description,
) -> Result<model::Description, Rejection> {
    let grant = |grant: &resources::WantedGrant| model::WantedGrant {
        kind: prose(&grant.kind),
        entry: prose(&grant.entry),
        reason: prose(&grant.reason),
    };
    Ok(model::Description {
        name: prose(&description.name),
        version: prose(&description.version),
        summary: prose(&description.summary),
        config_schema: description.config_schema,
        secret_config: all(description.secret_config, path)?,
        types: all(description.types, resource_type)?,
        grants: description.grants.iter().map(grant).collect(),
    })
}

fn resource_type(kind: resources::ResourceType) -> Result<model::ResourceType, String> {
    let derivation = |from: resources::Derivation| {
        Ok(model::Derivation {
            output: path(from.output)?,
            inputs: all(from.inputs, path)?,
        })
    };
    Ok(model::ResourceType {
        name: prose(&kind.name),
        summary: prose(&kind.summary),
        config_schema: kind.config_schema,
        outputs_schema: kind.outputs_schema,
        schema_version: kind.schema_version,
        secret_config: all(kind.secret_config, path)?,
        secret_outputs: all(kind.secret_outputs, path)?,
        write_only: all(kind.write_only, path)?,
        derived: all(kind.derived, derivation)?,
        stateful: kind.stateful,
        upsert: kind.upsert,
    })
}

pub(super) fn page(page: change_sets::Page) -> Result<Reply, Rejection> {
    Ok(Reply::ChangeSetPage(model::ChangeSetPage {
        status: alike!(page.status, change_sets::Status => model::ChangeSetStatus:
            Building, Ready, NoChanges, FailedPartly, FailedInChild, Failed),
        reason: prose(&page.reason),
        entries: page.entries.into_iter().map(entry).collect(),
        next: page.next,
        link: page.link.as_deref().map(prose),
    }))
}

fn entry(entry: change_sets::Entry) -> model::ChangeSetEntry {
    let scope = |scope| alike!(scope, change_sets::Scope => model::EntryScope: Properties, Retention, Other);
    let cause = |cause: change_sets::Cause| model::Cause {
        reevaluates: cause.reevaluates,
        summary: prose(&cause.summary),
    };
    model::ChangeSetEntry {
        name: entry.name,
        type_name: prose(&entry.type_name),
        action: alike!(entry.action, change_sets::Action => model::EntryAction: Add, Modify, Remove, Other),
        scopes: entry.scopes.into_iter().map(scope).collect(),
        causes: entry.causes.into_iter().map(cause).collect(),
        is_stack: entry.is_stack,
        child: entry.child,
        live: entry.live,
    }
}

pub(super) fn steps(steps: Vec<retention::Step>) -> Result<Reply, Rejection> {
    let step = |step: retention::Step| model::RetentionStep {
        entry: step.entry,
        summary: prose(&step.summary),
        data: step.data,
    };
    Ok(Reply::RetentionSteps(steps.into_iter().map(step).collect()))
}
