//! Calls to CloudFormation, and what their replies say of a stack.

use caisson_sdk::http::encode;
use caisson_sdk::{Error, Result};

use crate::account::{Account, Form, console};
use crate::failure::{Failure, found};
use crate::xml::Xml;

pub(super) const NESTED_STACK: &str = "AWS::CloudFormation::Stack";

pub(super) fn call(account: &Account, form: Form) -> Result<Xml> {
    Ok(try_call(account, form)?)
}

/// Does what [`call`] does, for a caller that tells failures apart by their codes.
pub(super) fn try_call(account: &Account, form: Form) -> Result<Xml, Failure> {
    account.query("cloudformation", "2010-05-15", form)
}

pub(super) fn is_busy(status: &str) -> bool {
    status.ends_with("_IN_PROGRESS") && status != "REVIEW_IN_PROGRESS"
}

/// Returns the members of a list, from all of its pages.
pub(super) fn list_all(
    account: &Account,
    action: &'static str,
    stack: &str,
    list: &str,
) -> Result<Vec<Xml>> {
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
pub(super) fn describe_stack(account: &Account, stack: &str) -> Result<Option<Xml>> {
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

pub(super) fn deployed_template(account: &Account, stack: &str) -> Result<String> {
    let form = Form::new("GetTemplate")
        .with("StackName", stack)
        .with("TemplateStage", "Original");
    Ok(call(account, form)?.text("TemplateBody").into())
}

pub(super) fn stack_resources(account: &Account, stack: &str) -> Result<Vec<Xml>> {
    list_all(
        account,
        "ListStackResources",
        stack,
        "StackResourceSummaries",
    )
}

/// Returns the logical and physical ids of the nested stacks among these resources.
pub(super) fn nested_stacks(resources: &[Xml]) -> impl Iterator<Item = (&str, &str)> {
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

/// Returns the URL of a console page about this stack, unless its ARN has no region.
pub(super) fn link(stack: &str, page: &str) -> Option<String> {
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
