//! CloudFormation: a stack's life, its drift checks, and what a lock does inside it.

mod drift;
mod events;
mod live;
mod retention;
mod stack;
mod template;
#[cfg(test)]
mod tests;
mod wait;
mod watch;

use std::time::Duration;

use caisson_sdk::http::encode;
use caisson_sdk::{Error, ErrorKind, Result};

pub(crate) use stack::Stack;

use self::events::ProgressInEvents;
use crate::account::{Account, Form, console};
use crate::failure::{Failure, found};
use crate::xml::Xml;

const NESTED_STACK: &str = "AWS::CloudFormation::Stack";
const TOKEN_EXISTS: &str = "TokenAlreadyExistsException";
const POLL_INTERVAL: Duration = Duration::from_secs(1);

fn call(account: &Account, form: Form) -> Result<Xml> {
    Ok(try_call(account, form)?)
}

/// Does what [`call`] does, for a caller that tells failures apart by their codes.
fn try_call(account: &Account, form: Form) -> Result<Xml, Failure> {
    account.query("cloudformation", "2010-05-15", form)
}

/// How an update or a delete came to be under way.
enum Started {
    Now,
    /// An earlier request with the same token started it.
    Earlier,
}

/// Starts an operation on a stack that exists, unless a request with this token already has.
fn start(account: &Account, form: Form, id: &str, token: &str) -> Result<Started, Failure> {
    match try_call(
        account,
        form.with("StackName", id).with("ClientRequestToken", token),
    ) {
        Ok(_) => Ok(Started::Now),
        Err(failure) if failure.has_code(TOKEN_EXISTS) => Ok(Started::Earlier),
        // A busy stack cannot be read, so the host could not tell by itself what a request whose
        // reply was lost did.
        Err(failure)
            if failure.error.kind == ErrorKind::Transient
                && find_by_token(account, id, token).is_some() =>
        {
            Ok(Started::Earlier)
        }
        Err(failure) => Err(failure),
    }
}

/// Returns the stack's id, if it can be seen to have had an operation with this token.
fn find_by_token(account: &Account, name_or_id: &str, token: &str) -> Option<String> {
    let stack = describe_stack(account, name_or_id).ok()??;
    if ProgressInEvents::of(account, &stack, token)
        .ok()?
        .is_found()
    {
        stack.optional("StackId")
    } else {
        None
    }
}

/// CloudFormation refuses an update that changes nothing with the same code as a wrong one, so
/// only its words can tell the two apart.
fn is_worded_as_nothing_to_update(failure: &Failure) -> bool {
    failure.has_code("ValidationError")
        && failure.words.starts_with("No updates are to be performed")
}

fn is_busy(status: &str) -> bool {
    status.ends_with("_IN_PROGRESS") && status != "REVIEW_IN_PROGRESS"
}

/// Returns the members of a list, from all of its pages.
fn list_all(account: &Account, action: &'static str, stack: &str, list: &str) -> Result<Vec<Xml>> {
    let (mut members, mut next) = (Vec::new(), None);
    loop {
        let page = call(
            account,
            Form::new(action)
                .with("StackName", stack)
                .with_optional("NextToken", next.as_deref()),
        )?;
        members.extend_from_slice(page.list(list));
        next = page.optional("NextToken");
        if next.is_none() {
            return Ok(members);
        }
    }
}

/// Looks a stack up by name or id. A deleted stack can be found only by its id.
fn describe_stack(account: &Account, stack: &str) -> Result<Option<Xml>> {
    let Some(reply) = found(call(
        account,
        Form::new("DescribeStacks").with("StackName", stack),
    ))?
    else {
        return Ok(None);
    };
    let only = reply
        .list("Stacks")
        .first()
        .ok_or_else(|| Error::transient("DescribeStacks listed no stack"))?;
    Ok(Some(only.clone()))
}

fn deployed_template(account: &Account, stack: &str) -> Result<String> {
    let form = Form::new("GetTemplate")
        .with("StackName", stack)
        .with("TemplateStage", "Original");
    Ok(call(account, form)?.text("TemplateBody").into())
}

fn stack_resources(account: &Account, stack: &str) -> Result<Vec<Xml>> {
    list_all(
        account,
        "ListStackResources",
        stack,
        "StackResourceSummaries",
    )
}

/// Returns the logical and physical ids of the nested stacks among these resources.
fn nested_stacks(resources: &[Xml]) -> impl Iterator<Item = (&str, &str)> {
    let nested = resources
        .iter()
        .filter(|resource| resource.text("ResourceType") == NESTED_STACK);
    nested.map(|resource| {
        (
            resource.text("LogicalResourceId"),
            resource.text("PhysicalResourceId"),
        )
    })
}

/// Reduces a token to the letters that CloudFormation allows in tokens and names.
fn request_token(token: &str) -> String {
    format!(
        "caisson-{}",
        token
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .take(64)
            .collect::<String>()
    )
}

/// Returns the URL of a console page about this stack, unless its ARN has no region.
fn link(stack: &str, page: &str) -> Option<String> {
    let mut parts = stack.split(':');
    let (partition, region) = (
        parts.nth(1)?,
        parts.nth(1).filter(|region| !region.is_empty())?,
    );
    let home = format!(
        "{}/cloudformation/home?region={}",
        console(partition, region),
        encode(region)
    );
    Some(format!("{home}#/stacks/{page}?stackId={}", encode(stack)))
}
