//! Carries out a lock or its rollback, one stack at a time.

use std::mem::discriminant;

use caisson_sdk::change_sets::{Action, Entry, Scope, Status};
use caisson_sdk::{Error, Result};
use serde::{Deserialize, Serialize};

use super::drift::{delete_change_set, describe_change_set};
use super::events::{describe_failure, is_any_running};
use super::requests::{call, deployed_template, describe_stack, is_busy};
use super::stack_policy::deny_updates;
use super::start::{Started, is_worded_as_nothing_to_update, start};
use super::template::Template;
use super::watch::{ObservedProgress, OperationWatch, is_deployed, lost};
use crate::account::{Account, Form};
use crate::failure::found;
use crate::xml::Xml;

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
pub(super) struct StackEdit {
    pub(super) stack: String,
    pub(super) policies: Vec<PolicyEdit>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct PolicyEdit {
    pub(super) resource: String,
    /// If this is `None`, the edit removes the resource's policy.
    pub(super) policy: Option<String>,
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

/// Where [`Locking::advance`] stopped.
pub(super) enum LockingProgress {
    SameStage(Locking),
    NewStage(Locking),
    Done,
}

impl Locking {
    pub(super) fn new(remaining: Vec<StackEdit>, deny: Option<String>, token: String) -> Self {
        Self {
            remaining,
            stage: Stage::Untouched,
            deny,
            token,
        }
    }

    pub(super) fn advance(mut self, account: &Account) -> Result<LockingProgress> {
        while let Some(edit) = self.remaining.first() {
            let name = format!("{}-lock-{}", self.token, self.remaining.len());
            match edit.advance(account, self.stage.clone(), &name)? {
                Some(stage) if discriminant(&stage) == discriminant(&self.stage) => {
                    return Ok(LockingProgress::SameStage(Self { stage, ..self }));
                }
                Some(stage) => return Ok(LockingProgress::NewStage(Self { stage, ..self })),
                None => {
                    self.remaining.remove(0);
                    self.stage = Stage::Untouched;
                }
            }
        }
        if let Some(stack) = &self.deny {
            deny_updates(account, stack)?;
        }
        Ok(LockingProgress::Done)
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
