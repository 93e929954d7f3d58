//! A stack's operations on a CloudFormation whose reads lag.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use caisson_sdk::http::{Endpoint, Request, Response};
use caisson_sdk::testing::{Harness, Record, TOKEN, mock_endpoints, mock_http};
use caisson_sdk::{ErrorKind, Resource};
use serde_json::{Value, json};

use super::Stack;
use crate::account::Account;
use crate::xml::element;

const ID: &str = "arn:aws:cloudformation:us-east-1:1:stack/shop/1";
const TYPE: &str = "cloudformation_stack";
const TEMPLATE: &str =
    "Parameters: { Size: { Default: 1 }, Key: { NoEcho: true } }\nResources: { T: { Type: X } }";

type Refusal = (&'static str, &'static str);

#[derive(Clone, Default)]
struct State {
    /// This is empty while there is no stack.
    status: String,
    updates: u32,
    template: String,
    size: String,
    /// The parameter `Key` cannot be read back, but this output shows it.
    key: String,
    /// Each event is a token and a status. The oldest comes first.
    events: Vec<(String, String)>,
}

/// A mock of CloudFormation, in which every operation ends at once and the reads show that only
/// later.
#[derive(Default)]
struct Service {
    now: State,
    before: State,
    /// How many more `DescribeStacks` show the state before the last operation.
    description_lag: u32,
    events_lag: u32,
    /// The status that the next operation ends in, if it fails.
    failure: Option<&'static str>,
    refusals: BTreeMap<&'static str, Refusal>,
    ignores_parameters: bool,
}

impl Service {
    fn answer(&mut self, form: &BTreeMap<String, String>) -> Result<String, Refusal> {
        if let Some(refusal) = self.refusals.get(&*form["Action"]) {
            return Err(*refusal);
        }
        let (is_stale, are_events_stale) = (self.description_lag > 0, self.events_lag > 0);
        match &*form["Action"] {
            "DescribeStacks" => {
                self.description_lag = self.description_lag.saturating_sub(1);
                if is_stale {
                    self.before.describe()
                } else {
                    self.now.describe()
                }
            }
            "DescribeStackEvents" => {
                self.events_lag = self.events_lag.saturating_sub(1);
                Ok(if are_events_stale {
                    self.before.list_events()
                } else {
                    self.now.list_events()
                })
            }
            "GetTemplate" => Ok(element("TemplateBody", &self.now.template)),
            action => {
                self.operate(&action.replace("Stack", "").to_uppercase(), form);
                Ok(element("StackId", ID))
            }
        }
    }

    fn operate(&mut self, verb: &str, form: &BTreeMap<String, String>) {
        self.before = self.now.clone();
        let parameter = |name: &str| {
            let (key, _) = form
                .iter()
                .find(|(key, value)| key.ends_with("ParameterKey") && *value == name)?;
            Some(form[&key.replace("ParameterKey", "ParameterValue")].clone())
        };
        if verb == "CREATE"
            || (verb == "UPDATE" && self.failure.is_none() && !self.ignores_parameters)
        {
            self.now.template = form["TemplateBody"].clone();
            self.now.size = parameter("Size").unwrap_or("1".into());
            self.now.key = parameter("Key").unwrap_or_default();
        }
        self.now.updates += u32::from(verb == "UPDATE");
        self.now.status = self
            .failure
            .take()
            .map_or(format!("{verb}_COMPLETE"), Into::into);
        // The harness has one token, where the host has one for each action.
        for (token, _) in self.now.events.iter_mut().chain(&mut self.before.events) {
            *token = "earlier".into();
        }
        for status in [format!("{verb}_IN_PROGRESS"), self.now.status.clone()] {
            self.now
                .events
                .push((form["ClientRequestToken"].clone(), status));
        }
    }
}

impl State {
    fn describe(&self) -> Result<String, Refusal> {
        if self.status.is_empty() {
            return Err(("ValidationError", "Stack with id shop does not exist"));
        }
        let Self {
            status,
            updates,
            size,
            key,
            ..
        } = self;
        Ok(format!(
            "<Stacks><member><StackId>{ID}</StackId><StackName>shop</StackName>\
            <StackStatus>{status}</StackStatus>
            <LastUpdatedTime>{updates}</LastUpdatedTime><Parameters>
            <member><ParameterKey>Size</ParameterKey><ParameterValue>{size}</ParameterValue>\
            </member>
            <member><ParameterKey>Key</ParameterKey><ParameterValue>****</ParameterValue>\
            </member></Parameters>
            <Outputs><member><OutputKey>Key</OutputKey><OutputValue>{key}</OutputValue></member>\
            </Outputs>
            </member></Stacks>"
        ))
    }

    fn list_events(&self) -> String {
        let event = |(token, status): &(String, String)| {
            let fields = [
                ("PhysicalResourceId", ID),
                ("ClientRequestToken", token),
                ("ResourceStatus", status),
            ];
            format!(
                "<member>{}</member>",
                fields.map(|(name, text)| element(name, text)).concat()
            )
        };
        format!(
            "<StackEvents>{}</StackEvents>",
            self.events.iter().rev().map(event).collect::<String>()
        )
    }
}

fn parse_form(request: &Request) -> BTreeMap<String, String> {
    let decode = |text: &str| {
        let mut pieces = text.split('%');
        let mut decoded = pieces.next().unwrap().to_owned();
        for piece in pieces {
            decoded.push(u8::from_str_radix(&piece[..2], 16).unwrap().into());
            decoded.push_str(&piece[2..]);
        }
        decoded
    };
    let fields = str::from_utf8(&request.body)
        .unwrap()
        .split('&')
        .filter_map(|field| field.split_once('='));
    fields
        .map(|(name, value)| (name.into(), decode(value)))
        .collect()
}

fn connect() -> (Harness<Account>, Rc<RefCell<Service>>) {
    let settings = vec![
        ("region".into(), "us-east-1".into()),
        ("endpoint".into(), "https://aws.test".into()),
    ];
    mock_endpoints(vec![Endpoint {
        kind: "aws".into(),
        url: "https://aws.test".into(),
        settings,
    }]);
    let service = Rc::<RefCell<Service>>::default();
    let shared = service.clone();
    mock_http(move |request| {
        let form = parse_form(request);
        let action = &form["Action"];
        Ok(match shared.borrow_mut().answer(&form) {
            Ok(result) => Response::new(
                200,
                format!(
                    "<{action}Response><{action}Result>{result}</{action}Result></{action}Response>"
                ),
            ),
            Err((code, words)) => {
                let status = if code == "AccessDenied" { 403 } else { 400 };
                Response::new(
                    status,
                    format!("<Error><Code>{code}</Code><Message>{words}</Message></Error>"),
                )
            }
        })
    });
    (Harness::new(json!({})).unwrap(), service)
}

fn config(parameters: Value) -> Value {
    json!({ "name": "shop", "template": TEMPLATE, "parameters": parameters })
}

/// Makes a stack that has been updated before, so that its stale status is the one that a new
/// update ends in.
fn updated_once() -> (Harness<Account>, Rc<RefCell<Service>>, Record) {
    let (mut driver, service) = connect();
    let record = driver.create(TYPE, config(json!({}))).unwrap();
    let record = driver
        .update(&record, config(json!({ "Key": "old" })))
        .unwrap();
    let mut state = service.borrow_mut();
    state.before = state.now.clone();
    drop(state);
    (driver, service, record)
}

fn lag(service: &RefCell<Service>, description_lag: u32, events_lag: u32) {
    let mut service = service.borrow_mut();
    (service.description_lag, service.events_lag) = (description_lag, events_lag);
}

fn changed_fields(driver: &mut Harness<Account>, record: &Record, config: Value) -> Vec<String> {
    let live = driver.read(record).unwrap().unwrap();
    driver
        .diff(TYPE, Some(&live), config)
        .unwrap()
        .changes
        .iter()
        .map(|change| change.path.to_string())
        .collect()
}

#[test]
fn a_new_stack_that_cannot_be_described_yet_is_waited_for() {
    let (mut driver, service) = connect();
    lag(&service, 4, 2);
    assert_eq!(
        driver.create(TYPE, config(json!({}))).unwrap().outputs["status"],
        "CREATE_COMPLETE"
    );
}

#[test]
fn an_update_ends_with_its_own_result_whichever_read_lags() {
    for (description_lag, events_lag) in [(5, 0), (0, 5), (5, 5)] {
        let (mut driver, service, record) = updated_once();
        lag(&service, description_lag, events_lag);
        let record = driver
            .update(&record, config(json!({ "Key": "new" })))
            .unwrap();
        assert_eq!(record.outputs["outputs"]["Key"], "new");

        let (mut driver, service, record) = updated_once();
        lag(&service, description_lag, events_lag);
        service.borrow_mut().failure = Some("UPDATE_ROLLBACK_COMPLETE");
        let error = driver
            .update(&record, config(json!({ "Key": "new" })))
            .unwrap_err();
        assert!(
            error.message.contains("ended in UPDATE_ROLLBACK_COMPLETE"),
            "{error}"
        );
        assert_eq!(error, error.clone().changed_nothing());

        // The stale status is then a failure, which is not this update's.
        lag(&service, description_lag, events_lag);
        let mut state = service.borrow_mut();
        state.before = state.now.clone();
        drop(state);
        assert_eq!(
            driver
                .update(&record, config(json!({ "Key": "new" })))
                .unwrap()
                .outputs["outputs"]["Key"],
            "new"
        );
    }
}

#[test]
fn a_login_that_may_not_read_events_waits_for_the_description_to_change() {
    let (mut driver, service, record) = updated_once();
    service
        .borrow_mut()
        .refusals
        .insert("DescribeStackEvents", ("AccessDenied", ""));
    lag(&service, 5, 0);
    assert_eq!(
        driver
            .update(&record, config(json!({ "Key": "new" })))
            .unwrap()
            .outputs["outputs"]["Key"],
        "new"
    );
}

#[test]
fn an_update_that_never_shows_or_does_not_take_fails() {
    let (mut driver, service, record) = updated_once();
    lag(&service, 1000, 1000);
    let error = driver
        .update(&record, config(json!({ "Key": "new" })))
        .unwrap_err();
    assert!(
        error
            .message
            .contains("still shows UPDATE_COMPLETE from before"),
        "{error}"
    );

    lag(&service, 0, 0);
    service.borrow_mut().ignores_parameters = true;
    let error = driver
        .update(&record, config(json!({ "Size": "2" })))
        .unwrap_err();
    assert!(
        error.message.contains("does not have the `parameters`"),
        "{error}"
    );
}

#[test]
fn a_delete_is_judged_by_its_own_events() {
    // A stack whose export is in use goes back to the status that it had.
    for failure in ["UPDATE_COMPLETE", "DELETE_FAILED"] {
        let (mut driver, service, record) = updated_once();
        service.borrow_mut().failure = Some(failure);
        lag(&service, 3, 2);
        assert!(
            driver
                .delete(&record)
                .unwrap_err()
                .message
                .contains(&format!("ended in {failure}"))
        );
        lag(&service, 5, 2);
        driver.delete(&record).unwrap();
        assert_eq!(driver.read(&record).unwrap(), None);
    }
}

#[test]
fn a_404_from_something_in_front_of_the_service_is_no_proof_of_absence() {
    let (mut driver, _, record) = updated_once();
    mock_http(|_| Ok(Response::new(404, "no route")));
    assert_eq!(driver.read(&record).unwrap_err().kind, ErrorKind::Other);
    assert_eq!(driver.delete(&record).unwrap_err().kind, ErrorKind::Other);
}

#[test]
fn a_failed_create_that_cannot_be_cleared_away_is_found_and_replaced() {
    let (mut driver, service) = connect();
    service.borrow_mut().failure = Some("ROLLBACK_COMPLETE");
    service
        .borrow_mut()
        .refusals
        .insert("DeleteStack", ("AccessDenied", "no"));
    let error = driver.create(TYPE, config(json!({}))).unwrap_err();
    assert_eq!(
        (error.kind, &error),
        (ErrorKind::Other, &error.clone().after_a_change())
    );
    let left = driver
        .find(TYPE, config(json!({})), Some(TOKEN))
        .unwrap()
        .unwrap();
    assert!(
        left.has_token
            && driver
                .diff(TYPE, Some(&left), config(json!({})))
                .unwrap()
                .replaces()
    );
}

#[test]
fn a_change_that_cloudformation_finds_needless_settles_until_either_side_changes() {
    let (mut driver, service, record) = updated_once();
    service.borrow_mut().refusals.insert(
        "UpdateStack",
        ("ValidationError", "No updates are to be performed."),
    );
    let mut reworded = config(json!({ "Size": "2" }));
    reworded["template"] = format!("# Unused.\n{TEMPLATE}").into();
    let record = driver.update(&record, reworded.clone()).unwrap();
    assert_eq!(
        changed_fields(&mut driver, &record, reworded.clone()),
        [""; 0]
    );
    assert_eq!(
        changed_fields(&mut driver, &record, config(json!({ "Size": "2" }))),
        ["template"]
    );
    service.borrow_mut().now.size = "3".into();
    assert_eq!(
        changed_fields(&mut driver, &record, reworded),
        ["parameters.Size", "template"]
    );

    let retaining = TEMPLATE.replace("Type: X", "Type: X, DeletionPolicy: Retain");
    for (field, value) in [
        ("tags", json!({ "team": "web" })),
        ("template", retaining.into()),
    ] {
        let mut untaken = config(json!({}));
        untaken[field] = value;
        let error = driver.update(&record, untaken).unwrap_err();
        assert!(
            error
                .message
                .contains(&format!("does not have the `{field}`")),
            "{error}"
        );
    }
}

#[test]
fn a_parameter_that_is_left_out_returns_to_its_default() {
    let (mut driver, service) = connect();
    let record = driver.create(TYPE, config(json!({}))).unwrap();
    assert_eq!(
        changed_fields(&mut driver, &record, config(json!({}))),
        [""; 0]
    );
    service.borrow_mut().now.size = "9".into();
    assert_eq!(
        changed_fields(&mut driver, &record, config(json!({}))),
        ["parameters.Size"]
    );
    driver.update(&record, config(json!({}))).unwrap();
    assert_eq!(service.borrow().now.size, "1");
}

#[test]
fn operations_that_the_first_release_journalled_can_be_polled() {
    let (mut driver, service, _) = updated_once();
    let stack = json!({
        "name": "shop",
        "template": TEMPLATE,
        "templateUrl": null,
        "parameters": {},
        "tags": {},
        "capabilities": [],
        "roleArn": null,
    });
    let edit = json!({ "stack": ID, "policies": [{ "resource": "T", "policy": "Retain" }] });
    let operations = [
        json!({ "Deployed": { "id": ID, "config": stack } }),
        json!({ "Deleted": { "id": ID, "failure": null } }),
        json!({
            "Locking": {
                "remaining": [edit],
                "stage": "Updating",
                "deny": null,
                "token": "caisson-1",
            },
        }),
    ];
    for (operation, status) in
        operations
            .iter()
            .zip(["UPDATE_ROLLBACK_FAILED", "DELETE_FAILED", "UPDATE_FAILED"])
    {
        service.borrow_mut().now.status = "UPDATE_IN_PROGRESS".into();
        assert!(Stack::poll(driver.driver(), &operation.to_string()).is_ok());
        service.borrow_mut().now.status = status.into();
        let error = Stack::poll(driver.driver(), &operation.to_string())
            .err()
            .unwrap();
        assert!(
            error.message.contains(&format!("ended in {status}")),
            "{error}"
        );
    }
}
