//! Turns a driver's replies into the model's types.
//!
//! Prose is made printable. Data is passed on as it came.

use caisson_model::contract::{self as model, DriverError, ErrorKind, Progress};
use caisson_model::limits::NESTING_DEPTH;
use caisson_model::{Document, FieldPath, Segment, Value};

use crate::bindings::{catalog, change_sets, lister, retention, types};
use crate::host::DeclaredEffect;
use crate::text::{printable, quoted};

/// Why a call has no reply.
pub(super) enum Rejection {
    /// The driver gave this error.
    Refused(Box<DriverError>, Option<DeclaredEffect>),
    Unreadable(String),
    /// The driver lacks this optional interface.
    Unsupported(&'static str),
    Trapped(wasmtime::Error),
}

/// Maps each variant to the one of the same name.
macro_rules! convert_variants {
    ($value:expr, $from:ty => $to:ty: $($variant:ident),+) => {{
        type From = $from;
        match $value { $(From::$variant => <$to>::$variant),+ }
    }};
}

impl Rejection {
    pub(super) fn internal(problem: &str) -> Self {
        Self::Refused(Box::new(DriverError::internal(problem)), None)
    }
}

impl From<types::Error> for Rejection {
    fn from(given: types::Error) -> Self {
        let declared = match given.effect {
            types::Effect::Unknown => None,
            types::Effect::Unchanged => Some(DeclaredEffect::Unchanged),
            types::Effect::Changed | types::Effect::LeftBehind(_) => Some(DeclaredEffect::Changed),
        };
        Self::Refused(Box::new(error(given)), declared)
    }
}

impl From<wasmtime::Error> for Rejection {
    fn from(trap: wasmtime::Error) -> Self {
        Self::Trapped(trap)
    }
}

impl From<String> for Rejection {
    fn from(why: String) -> Self {
        Self::Unreadable(why)
    }
}

pub(super) fn unreadable(driver: &str, why: &str) -> String {
    format!("driver `{driver}` gave an unreadable reply: {why}")
}

fn error(given: types::Error) -> DriverError {
    let kind = convert_variants!(given.kind, types::ErrorKind => ErrorKind:
        NotFound, AlreadyExists, Obstructed, RateLimited, Transient, Unauthorized, Forbidden,
        Invalid, Other);
    let mut error = DriverError::new(kind, given.message);
    error.path = given.path.and_then(|segments| path(segments).ok());
    error.retry_after_ms = given.retry_after_ms;
    if let types::Effect::LeftBehind(left) = given.effect {
        let (left, flaw) = object(left);
        if left.id.as_str().is_empty() {
            error.message += " (it left an object behind, but gave no id for it)";
            return error;
        }
        if let Some(flaw) = flaw {
            error.message += &format!(" (in the object that it left behind, {flaw})");
        }
        error.left_behind = Some(Box::new(left));
    }
    error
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

/// Returns the object with each unreadable part left `Null`, and what was wrong with the first.
fn object(object: types::Object) -> (model::Object, Option<String>) {
    let (config, outputs) = (
        value("config", object.config),
        value("outputs", object.outputs),
    );
    let flaw = config.as_ref().err().or(outputs.as_ref().err()).cloned();
    let (config, outputs) = (config.unwrap_or_default(), outputs.unwrap_or_default());
    let mut lifted = model::Object::new(object.id.into(), config, outputs);
    lifted.data = object.data;
    lifted.link = object.link.as_deref().map(prose);
    (lifted, flaw)
}

/// An object that was only read can be read again, so a flaw in it fails the call.
fn flawless_object(given: types::Object) -> Result<model::Object, String> {
    match object(given) {
        (object, None) => Ok(object),
        (_, Some(flaw)) => Err(flaw),
    }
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

pub(super) fn found(found: Option<types::Found>) -> Result<Option<model::Found>, String> {
    let Some(found) = found else {
        return Ok(None);
    };
    Ok(Some(model::Found::new(
        flawless_object(found.object)?,
        found.has_token,
    )))
}

pub(super) fn difference(given: types::Difference) -> Result<model::Difference, String> {
    let change = |change: types::FieldChange| {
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
    let mut difference = model::Difference::default();
    difference.changes = all(given.changes, change)?;
    difference.outputs = value("outputs", given.outputs)?;
    difference.id = given.id.map(Into::into);
    difference.identity = given.identity.map(Into::into);
    difference.owns_replace = given.owns_replace;
    difference.secret_config = all(given.secret_config, path)?;
    Ok(difference)
}

/// Lifts each result of a batch by itself, so that one unreadable item spoils no other.
pub(super) fn batch<A, B>(
    driver: &str,
    results: Vec<Result<A, types::Error>>,
    asked: usize,
    lift: fn(A) -> Result<B, String>,
) -> Result<Vec<Result<B, DriverError>>, String> {
    if results.len() != asked {
        return Err(format!("a batch of {asked} got {} results", results.len()));
    }
    let mut lifted = Vec::new();
    for result in results {
        lifted.push(match result {
            Ok(item) => lift(item)
                .map_err(|why| DriverError::new(ErrorKind::Crashed, unreadable(driver, &why))),
            // Reads and diffs have no effect, whatever they claim.
            Err(given) => Err(error(types::Error {
                effect: types::Effect::Unknown,
                ..given
            })),
        });
    }
    Ok(lifted)
}

pub(super) fn object_page(given: lister::ObjectPage) -> Result<model::ObjectPage, String> {
    let mut page = model::ObjectPage::default();
    for listed in given.objects {
        let (object, config) = (
            flawless_object(listed.object)?,
            value("config", listed.config)?,
        );
        page.objects.push(model::ListedObject::new(object, config));
    }
    page.next = given.next;
    Ok(page)
}

pub(super) fn description(given: types::Description) -> Result<model::Description, String> {
    let grant = |grant: &types::WantedGrant| model::WantedGrant {
        kind: prose(&grant.kind),
        entry: prose(&grant.entry),
        reason: prose(&grant.reason),
    };
    let mut description = model::Description::default();
    description.name = prose(&given.name);
    description.version = prose(&given.version);
    description.summary = prose(&given.summary);
    description.config_schema = given.config_schema;
    description.secret_config = all(given.secret_config, path)?;
    description.types = all(given.types, resource_type)?;
    description.grants = given.grants.iter().map(grant).collect();
    Ok(description)
}

fn resource_type(given: types::ResourceType) -> Result<model::ResourceType, String> {
    const LONGEST_DETAILS: usize = 64 << 10;
    let derivation = |from: types::Derivation| {
        Ok(model::Derivation {
            output: path(from.output)?,
            inputs: all(from.inputs, path)?,
        })
    };
    let mut lifted = model::ResourceType::default();
    lifted.name = prose(&given.name);
    lifted.summary = prose(&given.summary);
    lifted.details = printable(&given.details, LONGEST_DETAILS);
    lifted.config_schema = given.config_schema;
    lifted.outputs_schema = given.outputs_schema;
    lifted.schema_version = given.schema_version;
    lifted.secret_config = all(given.secret_config, path)?;
    lifted.secret_outputs = all(given.secret_outputs, path)?;
    lifted.write_only = all(given.write_only, path)?;
    lifted.derived = all(given.derived, derivation)?;
    lifted.stateful = given.stateful;
    lifted.upsert = given.upsert;
    lifted.listable = given.listable;
    lifted.repeatable_create = given.repeatable_create;
    lifted.token_lifetime_ms = given.token_lifetime_ms;
    lifted.read_lag_ms = given.read_lag_ms;
    lifted.id_scope = match given.id_scope {
        types::IdScope::Unstated => model::IdScope::Unstated,
        types::IdScope::Fields(fields) => model::IdScope::Fields(fields),
        types::IdScope::UrlPath(fields) => model::IdScope::UrlPath(fields),
    };
    lifted.rehearses_replace = given.rehearses_replace;
    lifted.data_lists_parents = given.data_lists_parents;
    lifted.unchecked = prose(&given.unchecked);
    Ok(lifted)
}

pub(super) fn type_page(given: catalog::TypePage) -> model::TypePage {
    let mut page = model::TypePage::default();
    for listed in given.types {
        page.types.push(model::TypeSummary::new(
            prose(&listed.name),
            prose(&listed.summary),
        ));
    }
    page.next = given.next;
    page
}

pub(super) fn catalog_entry(
    asked_name: &str,
    given: catalog::Entry,
) -> Result<model::CatalogEntry, String> {
    let mut entry = model::CatalogEntry::default();
    entry.resource_type = resource_type(given.resource_type)?;
    entry.definition = given.definition;
    entry.is_fixed = given.is_fixed;
    if entry.resource_type.name != asked_name {
        let (asked, described) = (quoted(asked_name), quoted(&entry.resource_type.name));
        return Err(format!(
            "it was asked for the type {asked}, and described {described}"
        ));
    }
    Ok(entry)
}

pub(super) fn change_set_page(page: change_sets::Page) -> model::ChangeSetPage {
    model::ChangeSetPage {
        status: convert_variants!(page.status, change_sets::Status => model::ChangeSetStatus:
            Building, Ready, NoChanges, FailedPartly, FailedInChild, Failed),
        reason: prose(&page.reason),
        entries: page.entries.into_iter().map(change_set_entry).collect(),
        next: page.next,
        link: page.link.as_deref().map(prose),
    }
}

fn change_set_entry(entry: change_sets::Entry) -> model::ChangeSetEntry {
    let scope = |scope| match scope {
        change_sets::Scope::Properties => model::EntryScope::Properties,
        change_sets::Scope::Retention => model::EntryScope::Retention,
        change_sets::Scope::Other => model::EntryScope::Other,
    };
    let cause = |cause: change_sets::Cause| model::Cause {
        reevaluates: cause.reevaluates,
        summary: prose(&cause.summary),
    };
    model::ChangeSetEntry {
        name: entry.name,
        type_name: prose(&entry.type_name),
        action: convert_variants!(entry.action, change_sets::Action => model::EntryAction:
            Add, Modify, Remove, Other),
        scopes: entry.scopes.into_iter().map(scope).collect(),
        causes: entry.causes.into_iter().map(cause).collect(),
        is_stack: entry.is_stack,
        child: entry.child,
        live: entry.live,
    }
}

pub(super) fn steps(steps: Vec<retention::Step>) -> Vec<model::RetentionStep> {
    let step = |step: retention::Step| model::RetentionStep {
        entry: step.entry,
        summary: prose(&step.summary),
        data: step.data,
    };
    steps.into_iter().map(step).collect()
}
