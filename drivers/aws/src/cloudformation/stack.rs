//! `aws.cloudformation_stack`.

use std::collections::{BTreeMap, BTreeSet};

use caisson_sdk::marks::{derived_from, force_new, write_only};
use caisson_sdk::{Change, Diff, Draft, Error, ErrorKind, Object, Prior, Progress, Resource, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::retention::Locking;
use super::{
    POLL_INTERVAL, call, deployed_template, describe_stack, is_no_change, link, list_all, request_token, template,
};
use crate::account::{Account, Form, after_change, found};
use crate::xml::Xml;

/// What is shown in place of a `NoEcho` parameter.
const HIDDEN: &str = "****";

/// A CloudFormation stack, with any stacks nested in it. Its id is its ARN; `import` takes that or its name.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Stack {
    /// Unique in the region.
    #[schemars(transform = force_new, regex(pattern = "^[a-zA-Z][-a-zA-Z0-9]{0,127}$"))]
    name: String,
    /// The template as a map, or as JSON or YAML text. Give this or `templateUrl`.
    template: Option<Template>,
    /// Where the template is in S3. A plan sees only a change of the URL; `drift` compares what it holds.
    #[schemars(transform = write_only)]
    template_url: Option<String>,
    /// Those left out take the template's defaults.
    #[serde(default)]
    parameters: BTreeMap<String, String>,
    /// All of the stack's tags. CloudFormation passes them on to its resources.
    #[serde(default)]
    tags: BTreeMap<String, String>,
    /// What the template may do, such as `CAPABILITY_NAMED_IAM`.
    #[serde(default)]
    capabilities: BTreeSet<String>,
    /// The role that CloudFormation acts as. Once set, it can be changed but not taken away.
    role_arn: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Template {
    Text(String),
    Map(Map<String, Value>),
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Outputs {
    /// The template's `Outputs`. Secret if a parameter or the template is.
    #[schemars(transform = derived_from(&["parameters", "template"]))]
    outputs: BTreeMap<String, String>,
    /// Such as `CREATE_COMPLETE`.
    pub status: String,
}

/// What a pending mutation waits for.
#[derive(Serialize, Deserialize)]
pub(super) enum Wait {
    Deployed {
        id: String,
        config: Stack,
    },
    /// `failure` is why the create failed, if that is what is being cleared away.
    Deleted {
        id: String,
        failure: Option<String>,
    },
    Locking(Locking),
}

impl Wait {
    /// For an operation that has just begun, and may be a short one.
    pub(super) fn begun(&self) -> Result<Progress<Stack>> {
        Ok(Progress::pending(serde_json::to_string(self)?, POLL_INTERVAL / 10))
    }

    pub(super) fn pending(&self) -> Result<Progress<Stack>> {
        Ok(Progress::pending(serde_json::to_string(self)?, POLL_INTERVAL))
    }
}

impl Resource for Stack {
    type Driver = Account;
    type Outputs = Outputs;

    const NAME: &'static str = "cloudformation_stack";
    const STATEFUL: bool = true;
    const UPSERT: bool = true;

    fn create(self, account: &mut Account, token: &str) -> Result<Progress<Self>> {
        let token = request_token(token);
        let form =
            self.fill(Form::new("CreateStack").with("StackName", &self.name))?.with("ClientRequestToken", &token);
        let id = match call(account, form) {
            Ok(reply) => reply.optional("StackId").ok_or_else(|| Error::transient("CreateStack gave no id"))?,
            Err(error) if error.kind == ErrorKind::AlreadyExists || is_repeat(&error) || may_have_begun(&error) => {
                let existing = describe_stack(account, &self.name).ok().flatten();
                let id = existing.and_then(|stack| stack.optional("StackId"));
                id.filter(|id| has_token(account, id, &token) == Ok(true)).ok_or(error)?
            }
            Err(error) => return Err(error),
        };
        Wait::Deployed { id, config: self }.begun()
    }

    fn read(account: &mut Account, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        look(account, &prior.id, &prior.applied)
    }

    fn find(account: &mut Account, config: &Draft, token: Option<&str>) -> Result<Option<Object<Self>>> {
        let Some(object) = look(account, &config.require::<String>("name")?, &drafted(config))? else {
            return Ok(None);
        };
        let has_token = token.map_or(Ok(false), |token| has_token(account, &object.id, &request_token(token)))?;
        Ok(Some(object.with_token(has_token)))
    }

    fn import(account: &mut Account, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        look(account, id, &drafted(config))
    }

    fn update(self, account: &mut Account, prior: Prior<Self>, token: &str) -> Result<Progress<Self>> {
        let token = request_token(token);
        let form = self.fill(Form::new("UpdateStack").with("StackName", &prior.id))?.with("ClientRequestToken", &token);
        // Leaving the list out would keep the old tags.
        let form = form.with_optional("Tags", self.tags.is_empty().then_some(""));
        let has_begun = |error: &Error| {
            is_repeat(error) || (may_have_begun(error) && has_token(account, &prior.id, &token) == Ok(true))
        };
        match call(account, form) {
            Err(error) if is_no_change(&error.message) => {
                let object = look(account, &prior.id, &self)?;
                object.map(Progress::from).ok_or_else(|| Error::not_found("the stack is gone"))
            }
            Err(error) if !has_begun(&error) => Err(error),
            _ => Wait::Deployed { id: prior.id, config: self }.begun(),
        }
    }

    fn delete(account: &mut Account, prior: Prior<Self>, _token: &str) -> Result<Progress<Self>> {
        start_deleting(account, prior.id, None)
    }

    fn diff(_account: &mut Account, config: &Draft, prior: Option<&Prior<Self>>, diff: &mut Diff) -> Result<()> {
        diff.identity = config.known("name")?;
        if let Some(stack) = config.complete::<Self>()? {
            stack.template_parameter()?;
            if stack.role_arn.is_none() {
                diff.ignore("roleArn");
            }
        }
        let status = prior.map_or("", |prior| &prior.outputs.status);
        // Such a stack can only be deleted.
        if matches!(status, "CREATE_FAILED" | "ROLLBACK_COMPLETE" | "ROLLBACK_FAILED" | "DELETE_FAILED") {
            diff.changes
                .push(Change { force_new: true, ..Change::new("status", &status.into(), &"CREATE_COMPLETE".into()) });
        }
        Ok(())
    }

    fn poll(account: &mut Account, operation: &str) -> Result<Progress<Self>> {
        match serde_json::from_str(operation)? {
            Wait::Deployed { id, config } => await_deployment(account, id, config),
            Wait::Deleted { id, failure } => await_deletion(account, id, failure),
            Wait::Locking(locking) => locking.advance(account),
        }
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
            .with_pairs(["Parameters", "ParameterKey", "ParameterValue"], pairs(&self.parameters))
            .with_pairs(["Tags", "Key", "Value"], pairs(&self.tags))
            .with_list("Capabilities", self.capabilities.iter().map(String::as_str))
            .with_optional("RoleARN", self.role_arn.as_deref()))
    }

    fn template_parameter(&self) -> Result<(&'static str, String)> {
        match (self.template.as_ref().map(Template::text), &self.template_url) {
            (Some(text), None) if text.len() > template::MOST_BYTES => {
                let message =
                    format!("a template of over {} bytes must be given by `templateUrl`", template::MOST_BYTES);
                Err(Error::invalid(message).at("template"))
            }
            (Some(text), None) => Ok(("TemplateBody", text)),
            (None, Some(url)) => Ok(("TemplateURL", url.clone())),
            _ => Err(Error::invalid("give either `template` or `templateUrl`")),
        }
    }
}

impl Template {
    fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Map(map) => Value::from(map.clone()).to_string(),
        }
    }

    /// The deployed template in the form of this one. What a lock adds is left to the change sets to report.
    fn as_deployed(&self, deployed: String) -> Self {
        match (self, serde_json::from_str(&deployed)) {
            _ if template::is_deployed_form_of(&deployed, &self.text()) => self.clone(),
            (Self::Map(_), Ok(map)) => Self::Map(map),
            _ => Self::Text(deployed),
        }
    }
}

/// As much of a draft as is known.
fn drafted(config: &Draft) -> Stack {
    let mut json = config.json().as_object().cloned().unwrap_or_default();
    json.retain(|name, _| config.is_known(&**name));
    json.entry("name").or_insert("".into());
    serde_json::from_value(json.into()).unwrap_or_default()
}

fn is_repeat(error: &Error) -> bool {
    error.message.contains("TokenAlreadyExistsException")
}

/// A busy stack cannot be read, so the host could not tell by itself what a request whose reply was lost did.
fn may_have_begun(error: &Error) -> bool {
    error.kind == ErrorKind::Transient
}

fn look(account: &Account, name_or_id: &str, config: &Stack) -> Result<Option<Object<Stack>>> {
    let Some(stack) = describe_stack(account, name_or_id)? else { return Ok(None) };
    match stack.text("StackStatus") {
        "DELETE_COMPLETE" => Ok(None),
        // It already shows its new template, which it may yet roll back.
        status if is_busy(status) => {
            Err(Error::transient(format!("the stack {} is in {status}", stack.text("StackName"))))
        }
        _ => object(account, &stack, config).map(Some),
    }
}

pub(super) fn is_busy(status: &str) -> bool {
    status.ends_with("_IN_PROGRESS") && status != "REVIEW_IN_PROGRESS"
}

fn object(account: &Account, stack: &Xml, config: &Stack) -> Result<Object<Stack>> {
    let id = stack.text("StackId");
    let template = match (&config.template, &config.template_url) {
        (None, Some(_)) => None,
        (Some(template), _) => Some(template.as_deployed(deployed_template(account, id)?)),
        (None, None) => Some(Template::Text(deployed_template(account, id)?)),
    };
    let mut parameters: BTreeMap<_, _> = stack.map("Parameters", "ParameterKey", "ParameterValue");
    parameters.retain(|name, value| {
        if let (Some(given), HIDDEN) = (config.parameters.get(name), &**value) {
            value.clone_from(given);
        }
        config.parameters.contains_key(name)
    });
    let live = Stack {
        name: stack.text("StackName").into(),
        template,
        parameters,
        tags: stack.map("Tags", "Key", "Value"),
        role_arn: stack.optional("RoleARN").or_else(|| config.role_arn.clone()),
        // Capabilities are consent to one deployment, not a setting of the stack.
        ..config.clone()
    };
    let outputs =
        Outputs { outputs: stack.map("Outputs", "OutputKey", "OutputValue"), status: stack.text("StackStatus").into() };
    let mut object = Object::new(id, live, outputs);
    object.link = link(id, "stackinfo").filter(|_| account.is_aws_itself());
    Ok(object)
}

fn has_token(account: &Account, id: &str, token: &str) -> Result<bool> {
    let events = list_all(account, "DescribeStackEvents", id, "StackEvents")?;
    Ok(events.iter().any(|event| event.text("ClientRequestToken") == token))
}

/// The first thing that went wrong in the stack's latest operation.
pub(super) fn cause_of_failure(account: &Account, stack: &Xml) -> String {
    let form = Form::new("DescribeStackEvents").with("StackName", stack.text("StackId"));
    let events = call(account, form).unwrap_or_default();
    let latest =
        events.list("StackEvents").iter().take_while(|event| event.text("ResourceStatusReason") != "User Initiated");
    let first = latest.filter(|event| event.text("ResourceStatus").ends_with("_FAILED")).last();
    let cause =
        first.map(|event| format!("{}: {}", event.text("LogicalResourceId"), event.text("ResourceStatusReason")));
    let cause = cause.or_else(|| stack.optional("StackStatusReason")).unwrap_or_else(|| "no reason was given".into());
    format!("the stack {} ended in {}: {cause}", stack.text("StackName"), stack.text("StackStatus"))
}

fn await_deployment(account: &Account, id: String, config: Stack) -> Result<Progress<Stack>> {
    let stack = describe_stack(account, &id).map_err(after_change)?;
    let stack = stack.ok_or_else(|| Error::not_found("the stack has been deleted"))?;
    match stack.text("StackStatus") {
        status if is_busy(status) => Wait::Deployed { id, config }.pending(),
        "CREATE_COMPLETE" | "UPDATE_COMPLETE" => {
            object(account, &stack, &config).map(Progress::from).map_err(after_change)
        }
        // The empty shell would block the name.
        "ROLLBACK_COMPLETE" => {
            start_deleting(account, id, Some(cause_of_failure(account, &stack))).map_err(after_change)
        }
        // Not transient, or the host would take the operation to be still running.
        _ => Err(Error::other(cause_of_failure(account, &stack))),
    }
}

fn start_deleting(account: &Account, id: String, failure: Option<String>) -> Result<Progress<Stack>> {
    let is_deleting = || {
        let stack = describe_stack(account, &id).ok().flatten();
        stack.is_some_and(|stack| stack.text("StackStatus") == "DELETE_IN_PROGRESS")
    };
    match found(call(account, Form::new("DeleteStack").with("StackName", &id))) {
        Err(error) if !(may_have_begun(&error) && is_deleting()) => Err(error),
        _ => Wait::Deleted { id, failure }.begun(),
    }
}

fn await_deletion(account: &Account, id: String, failure: Option<String>) -> Result<Progress<Stack>> {
    let stack = describe_stack(account, &id).map_err(after_change)?;
    match stack.filter(|stack| stack.text("StackStatus") != "DELETE_COMPLETE") {
        None => failure.map_or(Ok(Progress::done()), |failure| Err(Error::other(failure))),
        Some(stack) if is_busy(stack.text("StackStatus")) => Wait::Deleted { id, failure }.pending(),
        // The host finds that the stack is still there. Trying again at once would meet the same obstacle.
        Some(stack) => {
            let causes: Vec<_> = failure.into_iter().chain([cause_of_failure(account, &stack)]).collect();
            Err(Error::other(causes.join("; then ")))
        }
    }
}
