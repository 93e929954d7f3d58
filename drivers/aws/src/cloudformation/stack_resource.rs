//! The life of an `aws.cloudformation_stack`.

use std::time::Duration;

use caisson_sdk::{
    Change, Diff, Draft, Error, ErrorKind, Object, Prior, Progress, Resource, Result,
    TypeDescription,
};

use super::events::ProgressInEvents;
use super::live::Deployed;
use super::requests::{describe_stack, try_call};
use super::stack::{Outputs, Stack};
use super::start::{
    Started, TOKEN_EXISTS, find_by_token, is_worded_as_nothing_to_update, request_token, start,
};
use super::wait::{Wait, start_deleting};
use super::watch::OperationWatch;
use crate::account::{Account, Form};

impl Resource for Stack {
    type Driver = Account;
    type Outputs = Outputs;

    const NAME: &'static str = "cloudformation_stack";
    const STATEFUL: bool = true;
    const UPSERT: bool = true;
    /// CloudFormation refuses both a second stack of one name and a token that it has had.
    const REPEATABLE_CREATE: bool = true;
    const READ_LAG: Duration = Duration::from_secs(10);

    fn refine_description(description: &mut TypeDescription) {
        description.details = "It needs the IAM actions cloudformation:CreateStack, \
            cloudformation:UpdateStack, cloudformation:DeleteStack, cloudformation:Describe*, \
            cloudformation:List* and cloudformation:GetTemplate, and either those of the \
            template's resources or iam:PassRole for its `roleArn`. `drift` and `lock` need more, \
            for change sets, drift detection and stack policies."
            .into();
    }

    fn create(self, account: &mut Account, token: &str) -> Result<Progress<Self>> {
        let token = request_token(token);
        let form = self.fill(Form::new("CreateStack").with("StackName", &self.name))?;
        let id = match try_call(account, form.with("ClientRequestToken", &token)) {
            Ok(reply) => reply
                .optional("StackId")
                .ok_or_else(|| Error::transient("CreateStack gave no id"))?,
            Err(failure) if failure.has_code(TOKEN_EXISTS) => {
                find_by_token(account, &self.name, &token).ok_or_else(|| {
                    Error::transient("the stack was made earlier, but cannot be read yet")
                        .after_a_change()
                })?
            }
            // A busy stack cannot be read, so the host could not tell by itself whether this one is
            // ours.
            Err(failure)
                if matches!(
                    failure.error.kind,
                    ErrorKind::AlreadyExists | ErrorKind::Transient
                ) =>
            {
                find_by_token(account, &self.name, &token).ok_or(failure)?
            }
            Err(failure) => return Err(failure.error),
        };
        Wait::Deployed {
            id,
            config: self.into(),
            watch: OperationWatch::of_create(&token),
        }
        .begun()
    }

    fn read(account: &mut Account, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        let Some(deployed) = Deployed::find(account, &prior.id, &prior.applied)? else {
            return Ok(None);
        };
        let mut object = deployed.into_object(account, &prior.applied, &prior.data);
        if prior.is_secret("template") {
            hide_unlike_template(&mut object, &prior.applied);
        }
        Ok(Some(object))
    }

    fn find(
        account: &mut Account,
        config: &Draft,
        token: Option<&str>,
    ) -> Result<Option<Object<Self>>> {
        look(account, &config.require::<String>("name")?, config, token)
    }

    fn import(account: &mut Account, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        look(account, id, config, None)
    }

    fn update(
        self,
        account: &mut Account,
        prior: Prior<Self>,
        token: &str,
    ) -> Result<Progress<Self>> {
        let token = request_token(token);
        let gone = || Error::not_found("the stack is gone");
        // Leaving the list out would keep the old tags.
        let form = self
            .fill(Form::new("UpdateStack"))?
            .with_optional("Tags", self.tags.is_empty().then_some(""));
        let before = describe_stack(account, &prior.id).and_then(|stack| stack.ok_or_else(gone));
        let before = before.map_err(Error::changed_nothing)?;
        let watch = match start(account, form, &prior.id, &token) {
            Ok(Started::Now) => OperationWatch::of_update(&token, &before),
            Ok(Started::Earlier) => OperationWatch::new(&token),
            Err(failure) if is_worded_as_nothing_to_update(&failure) => {
                let deployed = Deployed::find(account, &prior.id, &self)
                    .and_then(|stack| stack.ok_or_else(gone));
                let object =
                    deployed.and_then(|deployed| deployed.into_equivalent_object(account, &self));
                return object.map(Progress::from).map_err(Error::changed_nothing);
            }
            Err(failure) => return Err(failure.error),
        };
        Wait::Deployed {
            id: prior.id,
            config: self.into(),
            watch,
        }
        .begun()
    }

    fn delete(account: &mut Account, prior: Prior<Self>, token: &str) -> Result<Progress<Self>> {
        let watch = start_deleting(account, &prior.id, &request_token(token))?;
        Wait::Deleted {
            id: prior.id,
            failure: None,
            watch,
        }
        .begun()
    }

    fn diff(
        _account: &mut Account,
        config: &Draft,
        prior: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        diff.identity = config.known("name")?;
        if let Some(stack) = config.complete::<Self>()? {
            stack.template_parameter()?;
            if stack.role_arn.is_none() {
                diff.ignore("roleArn");
            }
        }
        let status = prior.map_or("", |prior| &prior.outputs.status);
        // Such a stack can only be deleted.
        if matches!(
            status,
            "CREATE_FAILED" | "ROLLBACK_COMPLETE" | "ROLLBACK_FAILED" | "DELETE_FAILED"
        ) {
            diff.changes.push(Change {
                force_new: true,
                ..Change::new("status", &status.into(), &"CREATE_COMPLETE".into())
            });
        }
        Ok(())
    }

    fn poll(account: &mut Account, operation: &str) -> Result<Progress<Self>> {
        serde_json::from_str::<Wait>(operation)?.poll(account)
    }
}

/// Reads as much of a draft as is known.
fn drafted(config: &Draft) -> Stack {
    let mut json = config.json().as_object().cloned().unwrap_or_default();
    json.retain(|name, _| config.is_known(&**name));
    json.entry("name").or_insert("".into());
    serde_json::from_value(json.into()).unwrap_or_default()
}

fn look(
    account: &Account,
    name_or_id: &str,
    draft: &Draft,
    token: Option<&str>,
) -> Result<Option<Object<Stack>>> {
    let config = drafted(draft);
    let Some(deployed) = Deployed::find(account, name_or_id, &config)? else {
        return Ok(None);
    };
    let has_token = match token {
        Some(token) => {
            ProgressInEvents::of(account, deployed.description(), &request_token(token))?.is_found()
        }
        None => false,
    };
    let mut object = deployed
        .into_object(account, &config, "")
        .with_token(has_token);
    if draft.is_secret("template") {
        hide_unlike_template(&mut object, &config);
    }
    Ok(Some(object))
}

/// A template that differs from the config's may have its secret in another place, or escaped as
/// the driver sent it.
fn hide_unlike_template(object: &mut Object<Stack>, config: &Stack) {
    if object.config.template != config.template {
        object.secret_config.push("template".into());
    }
}
