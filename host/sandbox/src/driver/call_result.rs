//! Turns how a call ended, and what the host refused along the way, into one result.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use caisson_model::contract::{Call, DriverError, ErrorKind, Progress, Reply};
use wasmtime::Trap;
use wasmtime::component::ResourceTableError;

use super::lift::{Rejection, unreadable};
use crate::grants::Denial;
use crate::host::{DenialSeverity, Host, LimitExceeded, LogLevel};

/// Sorts calls by what a denial means for them.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CallKind {
    /// A denial does not spoil the answer, because a diff must manage with no rights at all.
    Diff,
    /// After a denial, the answer cannot be trusted.
    Read,
    /// After a denial, the object may also be half changed.
    Change,
}

impl CallKind {
    pub(super) fn of(call: &Call) -> Self {
        match call {
            Call::Diff { .. } | Call::DiffMany { .. } => Self::Diff,
            Call::Target
            | Call::Read { .. }
            | Call::ReadMany { .. }
            | Call::ListObjects { .. }
            | Call::ListTypes { .. }
            | Call::DescribeType { .. }
            | Call::RestoreType { .. }
            | Call::DescribeChangeSet { .. }
            | Call::PlanRetention { .. } => Self::Read,
            _ => Self::Change,
        }
    }
}

/// Remembers the warnings that were shown, so that a thousand resources do not repeat one.
#[derive(Default)]
pub(super) struct Warnings(Mutex<HashSet<String>>);

impl Warnings {
    fn is_new(&self, message: &str) -> bool {
        const MOST: usize = 10;
        let mut shown = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        shown.len() < MOST && shown.insert(message.to_owned())
    }
}

/// Deals with the failures that a reply can hold although the call itself succeeded.
pub(super) fn review(
    host: &mut Host,
    reply: &mut Reply,
    warnings: &Warnings,
) -> Result<(), Rejection> {
    match reply {
        Reply::Progress(progress) => keep_progress(host, progress),
        Reply::ReadMany(results) => review_batch(host, results, warnings)?,
        Reply::DiffMany(results) => review_batch(host, results, warnings)?,
        _ => {}
    }
    Ok(())
}

/// An object or an operation must reach the state even if the driver ignored a denial on the way to
/// it.
fn keep_progress(host: &mut Host, progress: &mut Progress) {
    let name = &host.access.name;
    match progress {
        Progress::Finished {
            object: Some(_),
            flaw,
            ..
        } => {
            let problem = match host
                .denial
                .take_if(|(severity, _)| *severity == DenialSeverity::Failure)
            {
                Some((_, denial)) => Some(denial.message(name)),
                None => flaw.take().map(|flaw| unreadable(name, &flaw)),
            };
            *flaw = problem.map(|problem| host.secrets.clean(&problem));
        }
        Progress::Pending { .. } => {
            if let Some((severity, _)) = &mut host.denial {
                *severity = DenialSeverity::Warning.min(*severity);
            }
        }
        _ => {}
    }
}

/// The host cannot tell which item of a batch met a denial. So if there was a denial and an item
/// failed, the whole call fails. The caller then learns each item's result by sending it alone.
fn review_batch<T>(
    host: &Host,
    results: &mut [Result<T, DriverError>],
    warnings: &Warnings,
) -> Result<(), Rejection> {
    for error in results
        .iter_mut()
        .filter_map(|result| result.as_mut().err())
    {
        if host.denial.is_some() {
            return Err(Rejection::Refused(Box::new(error.clone()), None));
        }
        prepare_to_show(host, error, warnings);
    }
    Ok(())
}

/// Weighs the call's answer against the denial that it met, if it met one.
pub(super) fn conclude<T>(
    host: &mut Host,
    answer: Result<T, Rejection>,
    call_kind: CallKind,
    warnings: &Warnings,
) -> Result<T, DriverError> {
    let printed = flush_output(host);
    let denial = host.denial.take();
    let name = &host.access.name;
    let mut error = match (answer, denial) {
        (Ok(_), Some((DenialSeverity::Failure, denial))) if call_kind != CallKind::Diff => {
            let kind = if call_kind == CallKind::Change {
                ErrorKind::Crashed
            } else {
                ErrorKind::Forbidden
            };
            DriverError::new(kind, denial.message(name))
        }
        (Ok(value), None | Some((DenialSeverity::Hint, _))) => return Ok(value),
        (Ok(value), Some((_, denial))) => {
            warn_once(host, warnings, &denial.complaint(name));
            return Ok(value);
        }
        (Err(Rejection::Trapped(trap)), denial) => crashed(host, &trap, &printed, denial),
        (Err(Rejection::Unreadable(why)), _) => {
            DriverError::new(ErrorKind::Crashed, unreadable(name, &why))
        }
        (Err(Rejection::Unsupported(interface)), _) => unsupported(name, interface),
        (Err(Rejection::Refused(error, _)), None) => *error,
        (Err(Rejection::Refused(mut error, _)), Some((DenialSeverity::Hint, denial))) => {
            error.message += &format!(" ({})", denial.message(name));
            *error
        }
        (Err(Rejection::Refused(error, _)), Some((_, denial))) => {
            blame_denial(host, *error, &denial, call_kind)
        }
    };
    prepare_to_show(host, &mut error, warnings);
    Err(error)
}

pub(super) fn unsupported(driver: &str, interface: &str) -> DriverError {
    DriverError::new(
        ErrorKind::Other,
        format!("driver `{driver}` does not export `{interface}`"),
    )
}

/// Puts the denial in the place of the driver's own account, since it tells the user what to do.
fn blame_denial(
    host: &Host,
    own: DriverError,
    denial: &Denial,
    call_kind: CallKind,
) -> DriverError {
    host.log(LogLevel::Debug, &own.message);
    // A driver that is refused part of the way through a change sees a transient failure.
    let is_in_doubt = call_kind == CallKind::Change && own.kind == ErrorKind::Transient;
    let kind = if is_in_doubt {
        ErrorKind::Crashed
    } else {
        ErrorKind::Forbidden
    };
    let mut error = DriverError::new(kind, denial.message(&host.access.name));
    error.path = own.path;
    error.left_behind = own.left_behind;
    error
}

fn prepare_to_show(host: &Host, error: &mut DriverError, warnings: &Warnings) {
    if error.is_throttled() {
        // The engine waits for minutes, which must not look like a hang.
        const THROTTLED: &str =
            "the server is limiting the rate of requests, so this run waits and tries again";
        warn_once(host, warnings, THROTTLED);
    }
    error.message = host.secrets.clean(&error.message);
}

fn warn_once(host: &Host, warnings: &Warnings, message: &str) {
    if warnings.is_new(message) {
        host.log(LogLevel::Warn, message);
    }
}

fn crashed(
    host: &Host,
    trap: &wasmtime::Error,
    printed: &str,
    denial: Option<(DenialSeverity, Denial)>,
) -> DriverError {
    let what = match (exceeded_limit(trap), trap.downcast_ref::<Trap>()) {
        (Some(exceeded_limit), _) => exceeded_limit.to_string(),
        (None, Some(Trap::StackOverflow)) => "overflowed its stack".into(),
        (None, Some(Trap::UnreachableCodeReached)) if !printed.is_empty() => {
            format!(
                "crashed: {}",
                excerpt_of_crash_output(&host.secrets.mask(printed))
            )
        }
        (None, _) => format!("crashed: {}", trap.root_cause()),
    };
    let name = &host.access.name;
    let mut message = format!("driver `{name}` {what}");
    if let Some((severity, denial)) = denial
        && severity > DenialSeverity::Hint
    {
        message += &format!(" ({})", denial.message(name));
    }
    DriverError::new(ErrorKind::Crashed, message)
}

fn exceeded_limit(trap: &wasmtime::Error) -> Option<LimitExceeded> {
    if matches!(trap.downcast_ref(), Some(ResourceTableError::Full)) {
        return Some(LimitExceeded::Handles);
    }
    if let Some(exceeded) = trap.downcast_ref::<LimitExceeded>() {
        return Some(exceeded.clone());
    }
    if is_worded_as_oversized_reply(trap) {
        return Some(LimitExceeded::Reply);
    }
    None
}

/// Wasmtime keeps the type of this error private, so only its words tell it apart. The answer
/// chooses the wording alone: the call has crashed either way.
fn is_worded_as_oversized_reply(trap: &wasmtime::Error) -> bool {
    let words = trap.root_cause().to_string();
    words.contains("fuel allocated for hostcalls")
}

fn flush_output(host: &Host) -> String {
    let printed = host.output.take();
    if !printed.trim().is_empty() {
        host.log(LogLevel::Debug, printed.trim());
    }
    printed
}

/// Picks the part of a crashed guest's output that is worth quoting: a Rust panic's message and
/// place, or else the last few lines, where a traceback gives its cause.
///
/// A guest's panic reaches the host only as printed text, so its words are all there is to go by.
/// They choose nothing but the quotation.
fn excerpt_of_crash_output(printed: &str) -> String {
    let mut lines = Vec::new();
    for line in printed.lines().map(str::trim) {
        if !line.is_empty() && !line.contains("RUST_BACKTRACE") {
            lines.push(line);
        }
    }
    for (at, line) in lines.iter().enumerate().rev() {
        if let Some((_, place)) = line.split_once(" panicked at ") {
            let message = lines[at + 1..].join(" ");
            return format!("{message} (at {})", place.trim_end_matches(':'));
        }
    }
    lines[lines.len().saturating_sub(3)..].join(" ")
}
