//! The messages that more than one part of planning, ordering and applying has to give.

use caisson_model::contract::ResourceType;
use caisson_model::ids::Target;
use caisson_model::records::Record;
use caisson_model::{Address, Diagnostic, FieldPath};

use crate::resolve::instance::Instance;
use crate::resolve::wait::Wait;
use crate::wording::{listed, shell_word};

pub(crate) fn takeover_advice(resource_type: &ResourceType) -> &'static str {
    if resource_type.upsert {
        "add `adopt: true` to take it over"
    } else {
        "add `import: ID` to take it over"
    }
}

pub(crate) fn may_move_to(destination: &Address) -> String {
    format!("it may move to `{destination}`, which cannot be planned yet")
}

pub(crate) fn changed_since_plan(fields: &[FieldPath]) -> String {
    format!(
        "{} of the object changed since the plan (run caisson plan again)",
        listed(fields)
    )
}

/// `readings` says what the condition read.
pub(crate) fn failed_for_good(address: &Address, wait: &Wait, readings: &str) -> String {
    let mut text = match wait {
        Wait::Conditions { .. } => "its `failWhen` holds".to_owned(),
        Wait::Status => "it has failed".to_owned(),
    };
    if !readings.is_empty() {
        text += &format!(": {readings}");
    }
    let word = shell_word(address.as_str());
    format!("{text}. To try again, change its config or pass `--replace={word}`")
}

/// Refuses a replace that has to create first, although both objects have one identity.
pub(crate) fn cannot_create_first(instance: &Instance, cause: &str) -> Diagnostic {
    let why = format!("must be created before it is deleted ({cause})");
    identity_collision(instance, &why, "`createBeforeDestroy`")
}

/// Refuses a replace that has to keep its old object, although both objects have one identity.
pub(super) fn cannot_retain(instance: &Instance) -> Diagnostic {
    identity_collision(
        instance,
        "is retained",
        "`deletionPolicy: retain` in an apply of its own",
    )
}

fn identity_collision(instance: &Instance, why: &str, key_to_remove: &str) -> Diagnostic {
    let address = &instance.address;
    Diagnostic::error(format!(
        "cannot replace `{address}`: it {why}, but the old and the new object have the same \
         identity"
    ))
    .at(instance.span())
    .help(format!(
        "give the new object another name, remove {key_to_remove}, or replace one resource at \
             a time"
    ))
}

/// Refuses to act on a record through a driver that reaches another system.
pub(super) fn other_target(record: &Record, driver: &Address, target: &Target) -> Diagnostic {
    let address = record.address();
    let word = shell_word(address.as_str());
    Diagnostic::error(format!(
        "`{address}` was made by driver `{}` in `{}`, but driver `{driver}` reaches `{target}`",
        record.driver, record.target
    ))
    .help(format!(
        "if that is the same system under another login, the driver's warning or page says what \
         to set. Otherwise point the driver back, make a new object with `--replace={word}`, or \
         leave the old one with `caisson state forget {word}`"
    ))
}
