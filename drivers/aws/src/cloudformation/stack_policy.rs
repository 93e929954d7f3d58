//! Denies and allows updates in a stack's policy.

use caisson_sdk::Result;
use serde_json::{Value, json};

use super::requests::call;
use crate::account::{Account, Form};
use crate::failure::found;

fn statement(effect: &str) -> Value {
    json!({"Effect": effect, "Action": "Update:*", "Principal": "*", "Resource": "*"})
}

fn stack_policy(account: &Account, stack: &str) -> Result<Value> {
    let body = call(
        account,
        Form::new("GetStackPolicy").with("StackName", stack),
    )?
    .optional("StackPolicyBody");
    let policy: serde_json::Map<_, _> = serde_json::from_str(body.as_deref().unwrap_or("{}"))?;
    Ok(policy.into())
}

fn statements(policy: &Value) -> Vec<Value> {
    match &policy["Statement"] {
        Value::Array(statements) => statements.clone(),
        Value::Null => Vec::new(),
        only => vec![only.clone()],
    }
}

fn set_statements(
    account: &Account,
    stack: &str,
    mut policy: Value,
    statements: Vec<Value>,
) -> Result<()> {
    policy["Statement"] = statements.into();
    call(
        account,
        Form::new("SetStackPolicy")
            .with("StackName", stack)
            .with("StackPolicyBody", &policy.to_string()),
    )
    .map(drop)
}

pub(super) fn are_updates_denied(account: &Account, stack: &str) -> Result<bool> {
    Ok(statements(&stack_policy(account, stack)?).contains(&statement("Deny")))
}

pub(super) fn deny_updates(account: &Account, stack: &str) -> Result<()> {
    let policy = stack_policy(account, stack)?;
    let statements = statements(&policy);
    if statements.contains(&statement("Deny")) {
        return Ok(());
    }
    set_statements(
        account,
        stack,
        policy,
        [statements, vec![statement("Deny")]].concat(),
    )
}

pub(super) fn allow_updates(account: &Account, stack: &str) -> Result<()> {
    let Some(policy) = found(stack_policy(account, stack))? else {
        return Ok(());
    };
    let mut statements = statements(&policy);
    let Some(position) = statements
        .iter()
        .position(|other| *other == statement("Deny"))
    else {
        return Ok(());
    };
    statements.remove(position);
    // A stack policy cannot be deleted, and an empty one denies everything.
    if statements.is_empty() {
        statements.push(statement("Allow"));
    }
    set_statements(account, stack, policy, statements)
}
