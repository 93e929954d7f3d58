//! A stand-in for CloudFormation, in the shapes of its published API model, whose change sets a
//! test dictates.
//!
//! Its stacks are `root`, with `Api` and `Auth` in it, and `Data` in `Api`. `Data` holds
//! `TodoTable`.

use std::collections::BTreeMap;

use crate::endpoint::{Reply, Request, Script};

pub(crate) const DATA_TEMPLATE: &str = "Resources:\n  TodoTable:\n    Type: AWS::DynamoDB::Table\n";
const NESTED: &str = "AWS::CloudFormation::Stack";

#[derive(Clone)]
pub(crate) struct ChangeSet {
    /// The status of each look in turn; the last one stays.
    pub statuses: Vec<&'static str>,
    pub reason: &'static str,
    /// The changes, as XML.
    pub pages: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Service {
    /// The deployed templates, by stack. None until `root` is created.
    pub templates: BTreeMap<String, String>,
    pub policy: String,
    /// The status that an operation ends in, if not `CREATE_COMPLETE`.
    pub ending: Option<&'static str>,
    /// Whether an operation stays in progress until the stack's events are read.
    pub is_slow: bool,
    /// What a drift check finds, by stack. One that is missing cannot be described.
    pub change_sets: BTreeMap<&'static str, ChangeSet>,
    /// What a lock's preview finds besides its own change.
    pub previewed: String,
    /// The names of the change sets that exist.
    pub names: Vec<String>,
    /// The resources that differ from their template, by stack.
    pub drifted: BTreeMap<&'static str, &'static str>,
    pub undetectable: Option<&'static str>,
    pub actions: Vec<String>,
    /// The action after which the connection is cut, once.
    pub cut_after: Option<&'static str>,
    /// The action that is throttled, once.
    pub throttle: Option<&'static str>,
    /// After how many reads of its events an update ends. Until then the stack's description is as
    /// it was before.
    pub unseen_for: u32,
    /// Whether an update ends by rolling back.
    pub rolls_back: bool,
    /// The code and message with which each of these actions is refused.
    pub refusals: BTreeMap<&'static str, (&'static str, &'static str)>,
    /// The region that requests must be signed for, if not us-east-1.
    pub region: Option<&'static str>,
    is_busy: bool,
    token: String,
    /// The stack that is being updated unseen, and the template that it had.
    updating: Option<(String, String)>,
    /// The status that the latest update ended in.
    update_ending: Option<&'static str>,
}

type Form = BTreeMap<String, String>;
type Outcome = Result<String, (u16, &'static str, String)>;

impl Script for Service {
    fn answer(&mut self, request: &Request) -> Option<Reply> {
        let scope = format!(
            "/{}/cloudformation/aws4_request",
            self.region.unwrap_or("us-east-1")
        );
        assert!(request.headers["authorization"].contains(&scope));
        let form: Form = url::form_urlencoded::parse(request.body.as_bytes())
            .into_owned()
            .collect();
        assert_eq!(form["Version"], "2010-05-15");
        let action = &form["Action"];
        self.actions.push(action.clone());
        let outcome = match self.throttle.take_if(|throttled| throttled == action) {
            Some(_) => Err((400, "Throttling", "Rate exceeded".into())),
            None => self.act(action, &form),
        };
        if self.cut_after.take_if(|cut| cut == action).is_some() {
            return None;
        }
        Some(match outcome {
            Ok(result) => Reply::new(
                200,
                tag(
                    &format!("{action}Response"),
                    tag(&format!("{action}Result"), result),
                ),
            ),
            Err((status, code, message)) => Reply::new(
                status,
                tag(
                    "ErrorResponse",
                    tag("Error", tag("Code", code) + &tag("Message", message)),
                ),
            ),
        })
    }
}

impl Service {
    fn act(&mut self, action: &str, form: &Form) -> Outcome {
        let stack = form
            .get("StackName")
            .map_or("", |name| name.split('/').nth(1).unwrap_or(name));
        if let Some((code, message)) = self.refusals.get(action) {
            return Err((
                400,
                code,
                message.replace("TEMPLATE", &encoded_template(form)),
            ));
        }
        match action {
            "CreateStack" if !self.templates.is_empty() => {
                Err((400, "AlreadyExistsException", "Stack exists".into()))
            }
            "CreateStack" => {
                self.begin(form);
                self.templates.insert("Data".into(), DATA_TEMPLATE.into());
                self.templates
                    .insert(stack.into(), form["TemplateBody"].clone());
                Ok(tag("StackId", arn(stack)))
            }
            "DescribeStacks" if self.templates.is_empty() => Err((
                400,
                "ValidationError",
                format!("Stack with id {stack} does not exist"),
            )),
            "DescribeStacks" => {
                let ending = self
                    .ending
                    .or(self.update_ending)
                    .unwrap_or("CREATE_COMPLETE");
                let status = if self.is_busy {
                    "UPDATE_IN_PROGRESS"
                } else {
                    ending
                };
                let fields = tag("StackId", arn(stack))
                    + &tag("StackName", stack)
                    + &tag("StackStatus", status);
                Ok(list("Stacks", [fields]))
            }
            "DeleteStack" => {
                (self.templates, self.ending, self.update_ending) = Default::default();
                Ok(String::new())
            }
            "UpdateStack" => {
                self.begin(form);
                let before = self
                    .templates
                    .insert(stack.into(), form["TemplateBody"].clone());
                if self.unseen_for > 0 {
                    self.updating = Some((stack.into(), before.unwrap()));
                }
                Ok(tag("StackId", arn(stack)))
            }
            "DescribeStackEvents" => Ok(self.list_events(stack)),
            "GetTemplate" => Ok(tag("TemplateBody", &self.templates[stack])),
            "ListStackResources" => Ok(list("StackResourceSummaries", resources(stack))),
            "GetStackPolicy" => Ok(tag("StackPolicyBody", &self.policy)),
            "SetStackPolicy" => {
                self.policy = form["StackPolicyBody"].clone();
                Ok(String::new())
            }
            _ if action.contains("Drift") => Ok(self.detect(action, stack, form)),
            _ => self.act_on_change_set(action, stack, form),
        }
    }

    fn list_events(&mut self, stack: &str) -> String {
        self.is_busy = false;
        self.unseen_for = self
            .unseen_for
            .saturating_sub(self.updating.is_some().into());
        if let Some((updated, before)) = self.updating.take_if(|_| self.unseen_for == 0) {
            self.update_ending = Some(if self.rolls_back {
                "UPDATE_ROLLBACK_COMPLETE"
            } else {
                "UPDATE_COMPLETE"
            });
            if self.rolls_back {
                self.templates.insert(updated, before);
            }
        }
        let ending = self
            .ending
            .or(self.update_ending)
            .unwrap_or("CREATE_COMPLETE");
        let status = if self.updating.is_some() {
            "UPDATE_IN_PROGRESS"
        } else {
            ending
        };
        let event = tag("PhysicalResourceId", arn(stack)) + &tag("ResourceStatus", status);
        list(
            "StackEvents",
            [event + &tag("ClientRequestToken", &self.token)],
        )
    }

    fn begin(&mut self, form: &Form) {
        (self.token, self.is_busy) = (
            form.get("ClientRequestToken").cloned().unwrap_or_default(),
            self.is_slow,
        );
    }

    fn act_on_change_set(&mut self, action: &str, stack: &str, form: &Form) -> Outcome {
        let given = form.get("ChangeSetName").map_or("", String::as_str);
        let name = given.split('/').nth(1).unwrap_or(given);
        match action {
            "CreateChangeSet" => {
                assert!(name.contains("-lock-") || form["IncludeNestedStacks"] == "true");
                self.names.push(name.into());
                Ok(tag("Id", change_set_arn(name, stack)))
            }
            "ListChangeSets" => {
                let summary = |name: &String| {
                    tag("ChangeSetName", name) + &tag("ChangeSetId", change_set_arn(name, stack))
                };
                Ok(list("Summaries", self.names.iter().map(summary)))
            }
            "DeleteChangeSet" if name.ends_with("stuck") => {
                Err((400, "InvalidChangeSetStatus", "It is in use".into()))
            }
            "DeleteChangeSet" => {
                self.names.retain(|other| other != name);
                Ok(String::new())
            }
            "DescribeChangeSet" => {
                let stack = given.rsplit('/').next().unwrap();
                let mut preview = complete([retained("TodoTable"), self.previewed.clone()]);
                let change_set = if name.contains("-lock-") {
                    Some(&mut preview)
                } else {
                    self.change_sets.get_mut(stack)
                };
                let change_set = change_set.ok_or((
                    404,
                    "ChangeSetNotFound",
                    format!("ChangeSet [{given}] does not exist"),
                ))?;
                Ok(tag("StackId", arn(stack)) + &change_set.describe(form.get("NextToken")))
            }
            _ => panic!("the driver called {action}"),
        }
    }

    fn detect(&self, action: &str, stack: &str, form: &Form) -> String {
        match action {
            "DetectStackDrift" => tag("StackDriftDetectionId", stack),
            "DescribeStackDriftDetectionStatus" => {
                let stack = &*form["StackDriftDetectionId"];
                let status = if self.undetectable == Some(stack) {
                    "DETECTION_FAILED"
                } else {
                    "DETECTION_COMPLETE"
                };
                let verdict = if self.drifted.contains_key(stack) {
                    "DRIFTED"
                } else {
                    "IN_SYNC"
                };
                tag("StackId", arn(stack))
                    + &tag("DetectionStatus", status)
                    + &tag("StackDriftStatus", verdict)
            }
            _ => {
                let drift = |name| {
                    tag("LogicalResourceId", name) + &tag("StackResourceDriftStatus", "MODIFIED")
                };
                list("StackResourceDrifts", self.drifted.get(stack).map(drift))
            }
        }
    }
}

impl ChangeSet {
    fn describe(&mut self, token: Option<&String>) -> String {
        let status = if self.statuses.len() > 1 {
            self.statuses.remove(0)
        } else {
            self.statuses[0]
        };
        let page = token.map_or(0, |token| token.parse().unwrap());
        let next = if page + 1 < self.pages.len() {
            tag("NextToken", page + 1)
        } else {
            String::new()
        };
        let changes = if status.ends_with("IN_PROGRESS") {
            ""
        } else {
            &self.pages[page]
        };
        tag("Status", status) + &tag("StatusReason", self.reason) + &tag("Changes", changes) + &next
    }
}

/// The template as it stood in the request.
fn encoded_template(form: &Form) -> String {
    let template = form.get("TemplateBody").map_or("", String::as_str);
    url::form_urlencoded::byte_serialize(template.as_bytes()).collect()
}

fn resources(stack: &str) -> Vec<String> {
    let resource = |name, type_name| {
        tag("LogicalResourceId", name)
            + &tag("PhysicalResourceId", arn(name))
            + &tag("ResourceType", type_name)
    };
    match stack {
        "root" => vec![resource("Api", NESTED), resource("Auth", NESTED)],
        "Api" => vec![resource("Data", NESTED)],
        "Data" => vec![
            resource("TodoTable", "AWS::DynamoDB::Table"),
            resource("Policy", "AWS::IAM::Policy"),
        ],
        _ => Vec::new(),
    }
}

fn tag(name: &str, content: impl std::fmt::Display) -> String {
    format!("<{name}>{content}</{name}>")
}

fn list(name: &str, members: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    tag(
        name,
        members
            .into_iter()
            .map(|member| tag("member", member))
            .collect::<String>(),
    )
}

fn arn(stack: &str) -> String {
    format!("arn:aws:cloudformation:us-east-1:123456789012:stack/{stack}/1")
}

fn change_set_arn(name: &str, stack: &str) -> String {
    format!("arn:aws:cloudformation:us-east-1:123456789012:changeSet/{name}/{stack}")
}

pub(crate) fn complete<const N: usize>(changes: [String; N]) -> ChangeSet {
    ChangeSet {
        statuses: vec!["CREATE_COMPLETE"],
        reason: "",
        pages: vec![changes.concat()],
    }
}

pub(crate) fn failed<const N: usize>(reason: &'static str, changes: [String; N]) -> ChangeSet {
    ChangeSet {
        statuses: vec!["FAILED"],
        reason,
        ..complete(changes)
    }
}

fn member(action: &str, name: &str, type_name: &str, more: &str) -> String {
    let change = tag("Action", action)
        + &tag("LogicalResourceId", name)
        + &tag("ResourceType", type_name)
        + more;
    tag(
        "member",
        tag("Type", "Resource") + &tag("ResourceChange", change),
    )
}

pub(crate) fn change(action: &str, name: &str, type_name: &str, scopes: &[&str]) -> String {
    member(action, name, type_name, &list("Scope", scopes))
}

pub(crate) fn retained(table: &str) -> String {
    change("Modify", table, "AWS::DynamoDB::Table", &["DeletionPolicy"])
}

/// A nested stack with a change set of its own.
pub(crate) fn linked(stack: &str) -> String {
    member(
        "Modify",
        stack,
        NESTED,
        &(tag("PhysicalResourceId", arn(stack))
            + &tag("ChangeSetId", change_set_arn("nested", stack))),
    )
}

pub(crate) fn unlinked(action: &str, stack: &str) -> String {
    member(
        action,
        stack,
        NESTED,
        &tag("PhysicalResourceId", arn(stack)),
    )
}

/// A change to `Policy` with these details, each as its source, evaluation and causing entity.
pub(crate) fn policy_change(details: &[[&str; 3]]) -> String {
    let target = tag("Attribute", "Properties")
        + &tag("Name", "PolicyDocument")
        + &tag("RequiresRecreation", "Never");
    let detail = |[source, evaluation, entity]: &[&str; 3]| {
        tag("Target", &target)
            + &tag("ChangeSource", source)
            + &tag("Evaluation", evaluation)
            + &tag("CausingEntity", entity)
    };
    member(
        "Modify",
        "Policy",
        "AWS::IAM::Policy",
        &(list("Scope", ["Properties"]) + &list("Details", details.iter().map(detail))),
    )
}
