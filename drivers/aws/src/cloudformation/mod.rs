//! CloudFormation: a stack's life, its drift checks, and what a lock does inside it.

mod drift;
mod retention;
mod stack;
mod template;

use std::time::Duration;

use caisson_sdk::http::encode;
use caisson_sdk::{Error, Result};

pub(crate) use stack::Stack;

use crate::account::{Account, Form, console, found};
use crate::xml::Xml;

const NESTED_STACK: &str = "AWS::CloudFormation::Stack";
const POLL_INTERVAL: Duration = Duration::from_secs(1);

fn call(account: &Account, form: Form) -> Result<Xml> {
    account.query("cloudformation", "2010-05-15", form)
}

/// The members of a list, from all of its pages.
fn list_all(account: &Account, action: &'static str, stack: &str, list: &str) -> Result<Vec<Xml>> {
    let (mut members, mut next) = (Vec::new(), None);
    loop {
        let page =
            call(account, Form::new(action).with("StackName", stack).with_optional("NextToken", next.as_deref()))?;
        members.extend_from_slice(page.list(list));
        next = page.optional("NextToken");
        if next.is_none() {
            return Ok(members);
        }
    }
}

/// A stack by name or id. Only its id finds one that has been deleted.
fn describe_stack(account: &Account, stack: &str) -> Result<Option<Xml>> {
    let Some(reply) = found(call(account, Form::new("DescribeStacks").with("StackName", stack)))? else {
        return Ok(None);
    };
    let only = reply.list("Stacks").first().ok_or_else(|| Error::transient("DescribeStacks listed no stack"))?;
    Ok(Some(only.clone()))
}

fn deployed_template(account: &Account, stack: &str) -> Result<String> {
    let form = Form::new("GetTemplate").with("StackName", stack).with("TemplateStage", "Original");
    Ok(call(account, form)?.text("TemplateBody").into())
}

fn stack_resources(account: &Account, stack: &str) -> Result<Vec<Xml>> {
    list_all(account, "ListStackResources", stack, "StackResourceSummaries")
}

/// The logical and physical ids of the nested stacks among these resources.
fn nested_stacks(resources: &[Xml]) -> impl Iterator<Item = (&str, &str)> {
    let nested = resources.iter().filter(|resource| resource.text("ResourceType") == NESTED_STACK);
    nested.map(|resource| (resource.text("LogicalResourceId"), resource.text("PhysicalResourceId")))
}

/// A token in the letters that CloudFormation allows in tokens and names.
fn request_token(token: &str) -> String {
    format!("caisson-{}", token.chars().filter(char::is_ascii_alphanumeric).take(64).collect::<String>())
}

fn is_no_change(reason: &str) -> bool {
    reason.contains("didn't contain changes") || reason.contains("No updates")
}

/// A page of the console about this stack. An ARN with no region has none.
fn link(stack: &str, page: &str) -> Option<String> {
    let mut parts = stack.split(':');
    let (partition, region) = (parts.nth(1)?, parts.nth(1).filter(|region| !region.is_empty())?);
    let home = format!("{}/cloudformation/home?region={}", console(partition, region), encode(region));
    Some(format!("{home}#/stacks/{page}?stackId={}", encode(stack)))
}
