//! `aws.cloudformation_stack`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use caisson_sdk::marks::{derived_from, force_new, write_only};
use caisson_sdk::{
    Change, Diff, Draft, Error, ErrorKind, Object, Prior, Progress, Resource, Result,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::events::ProgressInEvents;
use super::live::Deployed;
use super::wait::{Wait, start_deleting};
use super::watch::OperationWatch;
use super::{
    Started, TOKEN_EXISTS, describe_stack, find_by_token, is_worded_as_nothing_to_update,
    request_token, start, template, try_call,
};
use crate::account::{Account, Form};

/// A CloudFormation stack, with any stacks nested in it. Its id is its ARN; `import` takes that or
/// its name.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Stack {
    /// Unique in the region.
    #[schemars(transform = force_new, regex(pattern = "^[a-zA-Z][-a-zA-Z0-9]{0,127}$"))]
    pub(super) name: String,
    /// The template as a map, or as JSON or YAML text. Give this or `templateUrl`.
    pub(super) template: Option<Template>,
    /// Where the template is in S3. A plan sees only a change of the URL; `drift` compares what it
    /// holds.
    #[schemars(transform = write_only)]
    pub(super) template_url: Option<String>,
    /// Those left out take the template's defaults.
    #[serde(default)]
    pub(super) parameters: BTreeMap<String, String>,
    /// All of the stack's tags. CloudFormation passes them on to its resources.
    #[serde(default)]
    pub(super) tags: BTreeMap<String, String>,
    /// What the template may do, such as `CAPABILITY_NAMED_IAM`.
    #[serde(default)]
    pub(super) capabilities: BTreeSet<String>,
    /// The role that CloudFormation acts as. Once set, it can be changed but not taken away.
    pub(super) role_arn: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Template {
    Text(String),
    Map(Map<String, Value>),
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Outputs {
    /// The template's `Outputs`. Secret if a parameter or the template is.
    #[schemars(transform = derived_from(&["parameters", "template"]))]
    pub(super) outputs: BTreeMap<String, String>,
    /// Such as `CREATE_COMPLETE`.
    pub status: String,
}

impl Resource for Stack {
    type Driver = Account;
    type Outputs = Outputs;

    const NAME: &'static str = "cloudformation_stack";
    const STATEFUL: bool = true;
    const UPSERT: bool = true;
    /// CloudFormation refuses both a second stack of one name and a token that it has had.
    const REPEATABLE_CREATE: bool = true;
    const READ_LAG: Duration = Duration::from_secs(10);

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

impl Stack {
    /// Adds what a create, an update and a change set all take.
    pub(super) fn fill(&self, form: Form) -> Result<Form> {
        fn pairs(map: &BTreeMap<String, String>) -> impl Iterator<Item = (&str, &str)> {
            map.iter().map(|(key, value)| (&**key, &**value))
        }
        let (name, template) = self.template_parameter()?;
        Ok(form
            .with(name, &template)
            .with_pairs(
                ["Parameters", "ParameterKey", "ParameterValue"],
                pairs(&self.parameters),
            )
            .with_pairs(["Tags", "Key", "Value"], pairs(&self.tags))
            .with_list("Capabilities", self.capabilities.iter().map(String::as_str))
            .with_optional("RoleARN", self.role_arn.as_deref()))
    }

    fn template_parameter(&self) -> Result<(&'static str, String)> {
        match (
            self.template.as_ref().map(Template::text),
            &self.template_url,
        ) {
            (Some(text), None) if text.len() > template::MOST_BYTES => {
                let message = format!(
                    "a template of over {} bytes must be given by `templateUrl`",
                    template::MOST_BYTES
                );
                Err(Error::invalid(message).at("template"))
            }
            (Some(text), None) => Ok(("TemplateBody", text)),
            (None, Some(url)) => Ok(("TemplateURL", url.clone())),
            _ => Err(Error::invalid("give either `template` or `templateUrl`")),
        }
    }
}

impl Template {
    pub(super) fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Map(map) => Value::from(map.clone()).to_string(),
        }
    }

    /// Returns the deployed template in the form of this one. What a lock adds is left for the
    /// change sets to report.
    pub(super) fn as_deployed(&self, deployed: String) -> Self {
        match (self, serde_json::from_str(&deployed)) {
            _ if template::is_deployed_form_of(&deployed, &self.text()) => self.clone(),
            (Self::Map(_), Ok(map)) => Self::Map(map),
            _ => Self::Text(deployed),
        }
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
