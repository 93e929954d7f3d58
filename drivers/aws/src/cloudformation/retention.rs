//! What `caisson lock` does inside a stack: it retains each stateful resource, then denies all
//! updates.

use caisson_sdk::retention::Step;
use caisson_sdk::{Error, Prior, Progress, Result, Retention};
use serde::{Deserialize, Serialize};

use super::locking::{Locking, PolicyEdit, StackEdit};
use super::requests::{deployed_template, nested_stacks, stack_resources};
use super::stack::Stack;
use super::stack_policy::{allow_updates, are_updates_denied};
use super::start::request_token;
use super::stateful;
use super::template::{self, Template};
use super::wait::Wait;
use crate::account::Account;
use crate::xml::Xml;

/// The data of a [`Step`].
#[derive(Serialize, Deserialize)]
enum Edit {
    Retain {
        stack: String,
        resource: String,
        was: Option<String>,
    },
    DenyUpdates,
}

impl Retention for Account {
    type Stack = Stack;

    fn plan(&mut self, prior: Prior<Stack>) -> Result<Vec<Step>> {
        let status = &*prior.outputs.status;
        if !matches!(
            status,
            "CREATE_COMPLETE" | "UPDATE_COMPLETE" | "UPDATE_ROLLBACK_COMPLETE" | "IMPORT_COMPLETE"
        ) {
            return Err(Error::other(format!(
                "a stack in {status} cannot be locked"
            )));
        }
        let mut steps = Vec::new();
        plan_stack(self, &prior.id, &[], &mut steps)?;
        if !are_updates_denied(self, &prior.id)? {
            let (summary, data) = (
                "deny all updates in the stack policy".into(),
                serde_json::to_string(&Edit::DenyUpdates)?,
            );
            steps.push(Step {
                entry: Vec::new(),
                summary,
                data,
            });
        }
        Ok(steps)
    }

    fn retain(
        &mut self,
        prior: Prior<Stack>,
        steps: &[Step],
        token: &str,
    ) -> Result<Progress<Stack>> {
        let (remaining, denies) = read_steps(steps, |_| Some("Retain".into()))?;
        let deny = denies.then_some(prior.id);
        Wait::Locking(Locking::new(remaining, deny, request_token(token))).poll(self)
    }

    fn release(
        &mut self,
        prior: Prior<Stack>,
        steps: &[Step],
        token: &str,
    ) -> Result<Progress<Stack>> {
        let (remaining, denies) = read_steps(steps, |was| was)?;
        if denies {
            allow_updates(self, &prior.id)?;
        }
        Wait::Locking(Locking::new(remaining, None, request_token(token))).poll(self)
    }
}

fn plan_stack(
    account: &Account,
    stack: &str,
    path: &[String],
    steps: &mut Vec<Step>,
) -> Result<()> {
    let resources = stack_resources(account, stack)?;
    let is_stateful = |resource: &&Xml| stateful::is_stateful(resource.text("ResourceType"));
    let stateful: Vec<_> = resources
        .iter()
        .filter(is_stateful)
        .map(|resource| resource.text("LogicalResourceId"))
        .collect();
    if !stateful.is_empty() {
        let text = deployed_template(account, stack)?;
        let planned = plan_template(&text, stack, path, &stateful);
        steps.extend(planned.map_err(|error| error.context(format_args!("cannot lock {stack}")))?);
    }
    for (name, id) in nested_stacks(&resources) {
        plan_stack(account, id, &[path, &[name.into()]].concat(), steps)?;
    }
    Ok(())
}

fn plan_template(text: &str, stack: &str, path: &[String], stateful: &[&str]) -> Result<Vec<Step>> {
    let template = Template::parse(text)?;
    let (mut steps, mut policies) = (Vec::new(), Vec::new());
    for &resource in stateful {
        if !template.is_retained(resource)? {
            let was = template.policy(resource)?.map(str::to_owned);
            let data = serde_json::to_string(&Edit::Retain {
                stack: stack.into(),
                resource: resource.into(),
                was,
            })?;
            steps.push(Step {
                entry: [path, &[resource.into()]].concat(),
                summary: "set DeletionPolicy to Retain".into(),
                data,
            });
            policies.push((resource, Some("Retain")));
        }
    }
    if !steps.is_empty() && template.with_policies(policies)?.len() > template::MOST_BYTES {
        let advice = "set `DeletionPolicy: Retain` in its source and deploy that first";
        return Err(Error::other(format!(
            "its template is too large to send in a request: {advice}"
        )));
    }
    Ok(steps)
}

/// Returns the edits by stack, and whether the stack policy is among the steps.
fn read_steps(
    steps: &[Step],
    policy: impl Fn(Option<String>) -> Option<String>,
) -> Result<(Vec<StackEdit>, bool)> {
    let mut steps: Vec<_> = steps.iter().collect();
    steps.sort_by_key(|step| step.entry.len());
    let (mut edits, mut denies) = (Vec::<StackEdit>::new(), false);
    for step in steps {
        let Edit::Retain {
            stack,
            resource,
            was,
        } = serde_json::from_str(&step.data)?
        else {
            denies = true;
            continue;
        };
        let edit = PolicyEdit {
            resource,
            policy: policy(was),
        };
        match edits.iter_mut().find(|other| other.stack == stack) {
            Some(other) => other.policies.push(edit),
            None => edits.push(StackEdit {
                stack,
                policies: vec![edit],
            }),
        }
    }
    Ok((edits, denies))
}
