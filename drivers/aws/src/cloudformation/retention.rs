//! What `caisson lock` does inside a stack: it retains each stateful resource, then denies all
//! updates.

use std::mem::discriminant;

use caisson_sdk::change_sets::{Action, Entry, Scope, Status};
use caisson_sdk::retention::Step;
use caisson_sdk::{Error, Prior, Progress, Result, Retention};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::drift::{delete_change_set, describe_change_set};
use super::events::{describe_failure, is_any_running};
use super::template::{self, Template};
use super::wait::Wait;
use super::watch::{ObservedProgress, OperationWatch, is_deployed, lost};
use super::{
    Stack, Started, call, deployed_template, describe_stack, is_busy,
    is_worded_as_nothing_to_update, nested_stacks, request_token, stack_resources, start,
};
use crate::account::{Account, Form};
use crate::failure::found;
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

/// A lock or its rollback that is under way. Each stage looks at the stack first, so it is safe to
/// repeat.
#[derive(Serialize, Deserialize)]
pub(super) struct Locking {
    /// These stacks are yet to be changed. Parents come first, because updating a parent redeploys
    /// its children's own templates.
    remaining: Vec<StackEdit>,
    stage: Stage,
    /// The stack whose updates are denied at the end.
    deny: Option<String>,
    token: String,
}

#[derive(Serialize, Deserialize)]
struct StackEdit {
    stack: String,
    policies: Vec<PolicyEdit>,
}

#[derive(Serialize, Deserialize)]
struct PolicyEdit {
    resource: String,
    /// If this is `None`, the edit removes the resource's policy.
    policy: Option<String>,
}

/// How far the first of the remaining stacks has got.
#[derive(Clone, Serialize, Deserialize)]
enum Stage {
    Untouched,
    Previewing {
        change_set: String,
    },
    Deploying(OperationWatch),
    /// A deployment is under way, but its journal entry has no token by which to follow it.
    Updating,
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
        if !statements(&stack_policy(self, &prior.id)?).contains(&statement("Deny")) {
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
        Locking {
            remaining,
            stage: Stage::Untouched,
            deny,
            token: request_token(token),
        }
        .advance(self)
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
        Locking {
            remaining,
            stage: Stage::Untouched,
            deny: None,
            token: request_token(token),
        }
        .advance(self)
    }
}

fn plan_stack(
    account: &Account,
    stack: &str,
    path: &[String],
    steps: &mut Vec<Step>,
) -> Result<()> {
    let resources = stack_resources(account, stack)?;
    let is_stateful = |resource: &&Xml| template::is_stateful(resource.text("ResourceType"));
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

impl Locking {
    pub(super) fn advance(mut self, account: &Account) -> Result<Progress<Stack>> {
        while let Some(edit) = self.remaining.first() {
            let name = format!("{}-lock-{}", self.token, self.remaining.len());
            match edit.advance(account, self.stage.clone(), &name)? {
                Some(stage) if discriminant(&stage) == discriminant(&self.stage) => {
                    return Wait::Locking(Self { stage, ..self }).pending();
                }
                Some(stage) => return Wait::Locking(Self { stage, ..self }).begun(),
                None => {
                    self.remaining.remove(0);
                    self.stage = Stage::Untouched;
                }
            }
        }
        if let Some(stack) = &self.deny {
            deny_updates(account, stack)?;
        }
        Ok(Progress::done())
    }
}

impl StackEdit {
    /// Returns the stage to wait in, or `None` once the stack is as it should be. `name` is both
    /// the change set's name and the update's token.
    fn advance(&self, account: &Account, stage: Stage, name: &str) -> Result<Option<Stage>> {
        let stack = describe_stack(account, &self.stack)?
            .filter(|stack| stack.text("StackStatus") != "DELETE_COMPLETE");
        let Some(stack) = stack else { return Ok(None) };
        match stage {
            Stage::Deploying(watch) => self.await_deployment(account, &stack, watch),
            Stage::Updating => self.await_deployment(account, &stack, OperationWatch::default()),
            _ if is_busy(stack.text("StackStatus")) => Ok(Some(stage)),
            Stage::Untouched => self.preview(account, &stack, name),
            Stage::Previewing { change_set } => {
                self.deploy(account, &stack, change_set, name).map(Some)
            }
        }
    }

    fn preview(&self, account: &Account, stack: &Xml, name: &str) -> Result<Option<Stage>> {
        let Some(text) = self.edited(&deployed_template(account, &self.stack)?)? else {
            // A run that was cut short may have left an update running, which shows its template
            // and may yet roll back.
            return Ok(is_any_running(account, stack)?.then_some(Stage::Untouched));
        };
        // It may also have left a change set of this name.
        let named = |action| {
            Form::new(action)
                .with("StackName", &self.stack)
                .with("ChangeSetName", name)
        };
        found(call(account, named("DeleteChangeSet")))?;
        let reply = call(account, redeploying(named("CreateChangeSet"), stack, &text))?;
        Ok(Some(Stage::Previewing {
            change_set: reply.text("Id").into(),
        }))
    }

    fn deploy(
        &self,
        account: &Account,
        stack: &Xml,
        change_set: String,
        token: &str,
    ) -> Result<Stage> {
        let Some(text) = self.edited(&deployed_template(account, &self.stack)?)? else {
            // An earlier poll sent the update, and its reply was lost.
            found(delete_change_set(account, &change_set))?;
            return Ok(Stage::Deploying(OperationWatch::new(token)));
        };
        let Some(verdict) = found(self.judge_preview(account, &change_set))? else {
            return Ok(Stage::Untouched);
        };
        let Some(objections) = verdict else {
            return Ok(Stage::Previewing { change_set });
        };
        found(delete_change_set(account, &change_set))?;
        if !objections.is_empty() {
            let name = stack.text("StackName");
            return Err(Error::other(format!(
                "{name} was left alone, since {}",
                objections.join("; ")
            )));
        }
        match start(
            account,
            redeploying(Form::new("UpdateStack"), stack, &text),
            &self.stack,
            token,
        ) {
            Ok(Started::Now) => Ok(Stage::Deploying(OperationWatch::of_update(token, stack))),
            Ok(Started::Earlier) => Ok(Stage::Deploying(OperationWatch::new(token))),
            Err(failure) if is_worded_as_nothing_to_update(&failure) => {
                Err(failure.error.context("the policies were not taken"))
            }
            Err(failure) => Err(failure.error),
        }
    }

    fn await_deployment(
        &self,
        account: &Account,
        stack: &Xml,
        mut watch: OperationWatch,
    ) -> Result<Option<Stage>> {
        match watch.observe_deployment(account, stack)? {
            ObservedProgress::Unfinished => return Ok(Some(Stage::Deploying(watch))),
            ObservedProgress::Lost => return Err(lost(stack)),
            ObservedProgress::Ended { status, .. } if !is_deployed(&status) => {
                return Err(Error::other(describe_failure(account, stack, &status)));
            }
            ObservedProgress::Ended { .. } => {}
        }
        if self
            .edited(&deployed_template(account, &self.stack)?)?
            .is_none()
        {
            return Ok(None);
        }
        if watch.may_look_again() {
            return Ok(Some(Stage::Deploying(watch)));
        }
        Err(Error::other(format!(
            "{} was updated, but its template lacks the new policies",
            stack.text("StackName")
        )))
    }

    /// Returns the template with these edits made, if any is still to make. A resource that has
    /// left the stack needs none.
    fn edited(&self, text: &str) -> Result<Option<String>> {
        let template = Template::parse(text)?;
        let present = self
            .policies
            .iter()
            .filter(|edit| template.has(&edit.resource));
        let edited = template
            .with_policies(present.map(|edit| (&*edit.resource, edit.policy.as_deref())))?;
        Ok((edited != text).then_some(edited))
    }

    /// Returns why the edit must not be deployed, if there is a reason. Returns `None` while the
    /// change set is being built.
    fn judge_preview(&self, account: &Account, change_set: &str) -> Result<Option<Vec<String>>> {
        let (mut objections, mut next) = (Vec::new(), None);
        loop {
            let page = describe_change_set(account, change_set, next.as_deref())?;
            match page.status {
                Status::Building => return Ok(None),
                Status::Ready | Status::NoChanges => {}
                _ => return Ok(Some(vec![format!("its preview failed ({})", page.reason)])),
            }
            let others = page.entries.iter().filter(|entry| !self.explains(entry));
            objections.extend(
                others
                    .map(|entry| format!("{} ({}) would change too", entry.name, entry.type_name)),
            );
            next = page.next;
            if next.is_none() {
                return Ok(Some(objections));
            }
        }
    }

    fn explains(&self, entry: &Entry) -> bool {
        let is_edited = |name: &String| self.policies.iter().any(|edit| edit.resource == *name);
        let is_direct = entry.scopes == [Scope::Retention] && is_edited(&entry.name);
        let is_knock_on = entry.scopes == [Scope::Properties]
            && !entry.causes.is_empty()
            && entry
                .causes
                .iter()
                .all(|cause| cause.reevaluates.as_ref().is_some_and(is_edited));
        // Every update lists each nested stack, changed or not.
        entry.action == Action::Modify && (is_direct || is_knock_on || entry.is_stack)
    }
}

/// Deploys this template with everything else as it is.
fn redeploying(form: Form, stack: &Xml, template: &str) -> Form {
    let parameters = stack
        .list("Parameters")
        .iter()
        .map(|parameter| (parameter.text("ParameterKey"), "true"));
    form.with("TemplateBody", template)
        .with_pairs(
            ["Parameters", "ParameterKey", "UsePreviousValue"],
            parameters,
        )
        .with_list(
            "Capabilities",
            ["CAPABILITY_NAMED_IAM", "CAPABILITY_AUTO_EXPAND"],
        )
}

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

fn deny_updates(account: &Account, stack: &str) -> Result<()> {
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

fn allow_updates(account: &Account, stack: &str) -> Result<()> {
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
