//! Two trees of checks: a change set for the templates, and drift detection for the live resources.
//!
//! This only translates AWS's words. The engine judges them.

use caisson_sdk::change_sets::{Action, Cause, Entry, Page, Scope, Status};
use caisson_sdk::http::encode;
use caisson_sdk::{ChangeSets, Prior, Result};

use super::requests::{NESTED_STACK, call, link, list_all, nested_stacks, stack_resources};
use super::stack::Stack;
use super::start::request_token;
use crate::account::{Account, Form};
use crate::failure::is_worth_retrying;
use crate::xml::Xml;

const NAME_PREFIX: &str = "caisson-drift-";
/// The handle of a drift detection begins with this. A handle without a prefix is a change set's
/// ARN.
const DETECTION: &str = "detection:";
/// The handle of a check that could not be started begins with this, and goes on with the reason.
const UNSTARTED: &str = "unstarted:";

impl ChangeSets for Account {
    type Stack = Stack;

    fn start(&mut self, prior: Prior<Stack>, token: &str) -> Result<Vec<String>> {
        let name = request_token(token).replacen("caisson-", NAME_PREFIX, 1);
        let form = Form::new("CreateChangeSet")
            .with("StackName", &prior.id)
            .with("ChangeSetName", &name)
            .with("ClientToken", &name)
            .with("ChangeSetType", "UPDATE")
            .with("IncludeNestedStacks", "true");
        let change_set =
            call(self, prior.applied.fill(form)?).map(|reply| reply.text("Id").to_owned());
        Ok(vec![handle(change_set)?, handle(detect(self, &prior.id))?])
    }

    fn describe(&mut self, handle: &str, page: Option<&str>) -> Result<Page> {
        if let Some(reason) = handle.strip_prefix(UNSTARTED) {
            return Ok(empty(Status::Failed, reason));
        }
        match handle.strip_prefix(DETECTION) {
            Some(detection) => describe_detection(self, detection, page),
            None => describe_change_set(self, handle, page),
        }
    }

    fn clean_up(&mut self, prior: Prior<Stack>, roots: &[String], keep: bool) -> Result<()> {
        let listed = list_all(self, "ListChangeSets", &prior.id, "Summaries");
        let ours = listed
            .iter()
            .flatten()
            .filter(|summary| summary.text("ChangeSetName").starts_with(NAME_PREFIX));
        let earlier = ours
            .map(|summary| summary.text("ChangeSetId"))
            .filter(|id| !roots.iter().any(|root| root == id));
        let current = roots
            .iter()
            .map(String::as_str)
            .filter(|root| !keep && root.starts_with("arn:"));
        let results: Vec<_> = earlier
            .chain(current)
            .map(|id| delete_change_set(self, id))
            .collect();
        results.into_iter().chain([listed.map(drop)]).collect()
    }
}

pub(super) fn delete_change_set(account: &Account, id: &str) -> Result<()> {
    call(
        account,
        Form::new("DeleteChangeSet").with("ChangeSetName", id),
    )
    .map(drop)
}

/// If AWS refuses one check, its stack is reported as incomplete, and the other checks go on.
fn handle(started: Result<String>) -> Result<String> {
    match started {
        Err(error) if !error.is_denied() && !is_worth_retrying(&error) => {
            Ok(format!("{UNSTARTED}{error}"))
        }
        started => started,
    }
}

fn empty(status: Status, reason: &str) -> Page {
    Page {
        status,
        reason: reason.into(),
        entries: Vec::new(),
        next: None,
        link: None,
    }
}

pub(super) fn describe_change_set(account: &Account, id: &str, page: Option<&str>) -> Result<Page> {
    let reply = call(
        account,
        Form::new("DescribeChangeSet")
            .with("ChangeSetName", id)
            .with_optional("NextToken", page),
    )?;
    let (state, reason) = (reply.text("Status"), reply.text("StatusReason"));
    let changes = link(reply.text("StackId"), "changesets/changes");
    Ok(Page {
        status: status(state, reason),
        reason: if reason.is_empty() {
            state.into()
        } else {
            format!("{state}: {reason}")
        },
        entries: reply
            .list("Changes")
            .iter()
            .map(|change| entry(change.child("ResourceChange")))
            .collect(),
        next: reply.optional("NextToken"),
        link: changes.map(|changes| format!("{changes}&changeSetId={}", encode(id))),
    })
}

fn status(state: &str, reason: &str) -> Status {
    match state {
        "CREATE_PENDING" | "CREATE_IN_PROGRESS" => Status::Building,
        "CREATE_COMPLETE" => Status::Ready,
        "FAILED" => status_in_failure_words(reason),
        _ => Status::Failed,
    }
}

/// A change set with nothing to change is `FAILED` like any other, and has no code beside its
/// `StatusReason`. AWS promises none of these words, so any others count as a plain failure.
fn status_in_failure_words(reason: &str) -> Status {
    if reason.contains("didn't contain changes") || reason.contains("No updates") {
        Status::NoChanges
    } else if reason.contains("EarlyValidation") || reason.contains("Template format error") {
        Status::FailedPartly
    } else if reason.contains("Nested change set") {
        Status::FailedInChild
    } else {
        Status::Failed
    }
}

fn entry(change: &Xml) -> Entry {
    let type_name = change.text("ResourceType");
    let scope = |scope: &Xml| match scope.own_text() {
        "Properties" => Scope::Properties,
        "DeletionPolicy" => Scope::Retention,
        _ => Scope::Other,
    };
    Entry {
        name: change.text("LogicalResourceId").into(),
        type_name: type_name.into(),
        action: match change.text("Action") {
            "Add" => Action::Add,
            "Modify" => Action::Modify,
            "Remove" => Action::Remove,
            _ => Action::Other,
        },
        scopes: change.list("Scope").iter().map(scope).collect(),
        causes: change
            .list("Details")
            .iter()
            .map(|detail| cause(type_name, detail))
            .collect(),
        is_stack: type_name == NESTED_STACK,
        child: change
            .optional("PhysicalResourceId")
            .and(change.optional("ChangeSetId")),
        live: false,
    }
}

/// Only an IAM policy that reads an ARN again is known to come out the same.
fn cause(type_name: &str, detail: &Xml) -> Cause {
    let (target, source) = (detail.child("Target"), detail.text("ChangeSource"));
    let is_harmless = type_name == "AWS::IAM::Policy"
        && source == "ResourceAttribute"
        && detail.text("Evaluation") == "Dynamic"
        && target.text("RequiresRecreation") == "Never";
    let entity = detail.text("CausingEntity").split_once('.');
    let entity =
        entity.filter(|(_, attribute)| is_harmless && matches!(*attribute, "Arn" | "StreamArn"));
    let property = target
        .optional("Name")
        .unwrap_or_else(|| target.text("Attribute").into());
    let origin = detail
        .optional("CausingEntity")
        .unwrap_or_else(|| source.into());
    Cause {
        reevaluates: entity.map(|(name, _)| name.into()),
        summary: format!("{property} ({origin})"),
    }
}

fn detect(account: &Account, stack: &str) -> Result<String> {
    let reply = call(
        account,
        Form::new("DetectStackDrift").with("StackName", stack),
    )?;
    Ok(format!(
        "{DETECTION}{}",
        reply.text("StackDriftDetectionId")
    ))
}

fn describe_detection(account: &Account, detection: &str, page: Option<&str>) -> Result<Page> {
    let reply = call(
        account,
        Form::new("DescribeStackDriftDetectionStatus").with("StackDriftDetectionId", detection),
    )?;
    let (stack, state) = (reply.text("StackId"), reply.text("DetectionStatus"));
    let link = link(stack, "drifts");
    match (state, reply.text("StackDriftStatus")) {
        ("DETECTION_IN_PROGRESS", _) => return Ok(empty(Status::Building, state)),
        ("DETECTION_COMPLETE", "IN_SYNC" | "DRIFTED") => {}
        (_, verdict) => {
            let reason = reply
                .optional("DetectionStatusReason")
                .unwrap_or_else(|| verdict.into());
            // One resource that cannot be checked fails the detection, but the others still have
            // their results.
            let (entries, _) = drifted_entries(account, stack, None).unwrap_or_default();
            let status = if entries.is_empty() {
                Status::Failed
            } else {
                Status::FailedPartly
            };
            return Ok(Page {
                entries,
                link,
                ..empty(status, &format!("{state}: {reason}"))
            });
        }
    }
    let (mut entries, next) = drifted_entries(account, stack, page)?;
    if next.is_none() {
        // Detection never enters a nested stack, so each gets its own.
        for (name, id) in nested_stacks(&stack_resources(account, stack)?) {
            if !entries.iter().any(|entry| entry.name == name) {
                let child = Some(handle(detect(account, id))?);
                entries.push(Entry {
                    is_stack: true,
                    child,
                    ..live_entry(name, NESTED_STACK)
                });
            }
        }
    }
    Ok(Page {
        entries,
        next,
        link,
        ..empty(Status::Ready, state)
    })
}

/// Returns one page of the resources that have drifted, and the token of the next page.
fn drifted_entries(
    account: &Account,
    stack: &str,
    page: Option<&str>,
) -> Result<(Vec<Entry>, Option<String>)> {
    let form = Form::new("DescribeStackResourceDrifts")
        .with("StackName", stack)
        .with_optional("NextToken", page);
    let drifts = call(
        account,
        form.with_list("StackResourceDriftStatusFilters", ["MODIFIED", "DELETED"]),
    )?;
    Ok((
        drifts
            .list("StackResourceDrifts")
            .iter()
            .map(drifted_entry)
            .collect(),
        drifts.optional("NextToken"),
    ))
}

fn live_entry(name: &str, type_name: &str) -> Entry {
    let (name, type_name, scopes, causes) = (name.into(), type_name.into(), Vec::new(), Vec::new());
    Entry {
        name,
        type_name,
        action: Action::Modify,
        scopes,
        causes,
        is_stack: false,
        child: None,
        live: true,
    }
}

/// The values are left out, since a property may hold a secret.
fn drifted_entry(drift: &Xml) -> Entry {
    let cause = |difference: &Xml| Cause {
        reevaluates: None,
        summary: format!(
            "{} ({})",
            difference.text("PropertyPath"),
            difference.text("DifferenceType")
        ),
    };
    Entry {
        action: if drift.text("StackResourceDriftStatus") == "DELETED" {
            Action::Remove
        } else {
            Action::Modify
        },
        scopes: vec![Scope::Properties],
        causes: drift
            .list("PropertyDifferences")
            .iter()
            .map(cause)
            .collect(),
        ..live_entry(drift.text("LogicalResourceId"), drift.text("ResourceType"))
    }
}
