//! An account of one test's own on the stand-in, and a stack that uses it.

use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use serde_json::{Value, json};

use crate::clients::curl;
use crate::project::{Project, Run};
use crate::servers::variable;

const DRIVER: &str = r#"
name: test
drivers:
  aws:
    config: {}
    limits: { readLag: 1s }
    allow:
      http: ["ENDPOINT"]
      httpRead:
        - { method: POST, header: { X-Amz-Target: "*.GetResource" } }
        - { method: POST, header: { X-Amz-Target: "*.ListResources" } }
        - { method: POST, form: { Action: DescribeType } }
    credentials: [{ aws: { region: eu-west-1, endpoint: "ENDPOINT" } }]
"#;

pub(super) const QUEUE: &str = "
resources:
  jobs: { type: aws.SQS.Queue, config: { QueueName: jobs, VisibilityTimeout: 60 } }
";

/// Nothing in the config of a VPC can find it again.
pub(super) const NETWORK: &str = "
resources:
  net: { type: aws.EC2.VPC, config: { CidrBlock: 10.0.0.0/16 } }
";

pub(super) const LOG_GROUP: &str = "
resources:
  logs: { type: aws.Logs.LogGroup, config: { LogGroupName: app, RetentionInDays: 7 } }
";

pub(super) struct Account {
    pub project: Project,
    key: String,
}

impl Deref for Account {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Account {
    /// `blocks` is the stack file from `resources` on.
    pub(super) fn with_stack(blocks: &str) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros();
        let key = format!("test-{now}-{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let driver = DRIVER.replace("ENDPOINT", &endpoint());
        let mut project = Project::new(&format!("{driver}{blocks}"));
        project
            .set("AWS_ACCESS_KEY_ID", &key)
            .set("AWS_SECRET_ACCESS_KEY", "standin-secret");
        let account = Self { project, key };
        account.configure(json!({ "region": "eu-west-1" }));
        account
    }

    #[track_caller]
    pub(super) fn control(&self, method: &str, route: &str, body: Value) -> Value {
        let url = format!("{}/_control/{}/{route}", endpoint(), self.key);
        let body = body.to_string();
        let mut arguments = vec!["-X", method, &url];
        if method == "POST" {
            arguments.extend(["-H", "Content-Type: application/json", "-d", &body]);
        }
        let (status, reply) = curl(&arguments);
        assert_eq!(status, 200, "{route}: {reply}");
        serde_json::from_str(&reply).unwrap()
    }

    #[track_caller]
    pub(super) fn configure(&self, settings: Value) {
        self.control("POST", "settings", settings);
    }

    #[track_caller]
    pub(super) fn inject(&self, fault: Value) {
        self.control("POST", "faults", fault);
    }

    /// Has the next operation of this kind end as FAILED, having done nothing.
    #[track_caller]
    pub(super) fn fail(&self, operation: &str, code: &str, message: &str) {
        self.inject(
            json!({ "effect": "fail", "operation": operation, "code": code, "message": message }),
        );
    }

    pub(super) fn clear_faults(&self) {
        self.control("DELETE", "faults", Value::Null);
    }

    /// Makes an object behind Caisson's back, and returns its id.
    #[track_caller]
    pub(super) fn make_by_hand(&self, type_name: &str, properties: Value) -> String {
        let body = json!({ "type": type_name, "properties": properties });
        let made = self.control("POST", "objects", body);
        made["id"].as_str().unwrap().to_owned()
    }

    /// Sets a property of the only object of the type.
    #[track_caller]
    pub(super) fn set_by_hand(&self, type_name: &str, pointer: &str, value: Value) {
        let patch = json!([{ "op": "add", "path": pointer, "value": value }]);
        let body = json!({ "type": type_name, "id": self.id(type_name), "patch": patch });
        self.control("POST", "edit", body);
    }

    #[track_caller]
    pub(super) fn delete_by_hand(&self, type_name: &str) {
        let body = json!({ "type": type_name, "id": self.id(type_name) });
        self.control("POST", "remove", body);
    }

    pub(super) fn objects(&self) -> Vec<Value> {
        let objects = self.control("GET", "objects", Value::Null);
        objects.as_array().unwrap().clone()
    }

    /// Returns the id of the only object of the type.
    #[track_caller]
    pub(super) fn id(&self, type_name: &str) -> String {
        self.only(type_name)["id"].as_str().unwrap().to_owned()
    }

    /// Returns the properties of the only object of the type, with the write-only ones.
    #[track_caller]
    pub(super) fn properties(&self, type_name: &str) -> Value {
        self.only(type_name)["properties"].take()
    }

    /// Returns the input of each call of this operation so far.
    pub(super) fn calls(&self, operation: &str) -> Vec<Value> {
        let mut inputs = Vec::new();
        for call in self
            .control("GET", "calls", Value::Null)
            .as_array()
            .unwrap()
        {
            if call["operation"] == operation {
                inputs.push(call["input"].clone());
            }
        }
        inputs
    }

    /// Returns the client token of each call of this operation so far.
    pub(super) fn tokens(&self, operation: &str) -> Vec<Value> {
        let calls = self.calls(operation);
        calls.iter().map(|it| it["ClientToken"].clone()).collect()
    }

    #[track_caller]
    pub(super) fn last_patch(&self) -> Value {
        let update = self.calls("UpdateResource").pop().unwrap();
        serde_json::from_str(update["PatchDocument"].as_str().unwrap()).unwrap()
    }

    /// Returns the plan's actions in order of name, each as `update jobs`.
    #[track_caller]
    pub(super) fn planned(&self) -> Vec<String> {
        let plan = self.run("plan --json").ok().json();
        let mut actions = Vec::new();
        for action in plan["actions"].as_array().unwrap() {
            let text = |field: &str| action[field].as_str().unwrap();
            actions.push(format!("{} {}", text("action"), text("resource")));
        }
        actions.sort();
        actions
    }

    /// Runs an apply that must fail, and returns all that it printed.
    #[track_caller]
    pub(super) fn apply_fails_with(&self, text: &str) -> String {
        let run = self.run("apply --yes").exits(1);
        let printed = all_output(&run);
        assert!(printed.contains(text), "no `{text}` in {run}");
        printed
    }

    /// Starts an apply, and kills it once a call of this operation hangs.
    #[track_caller]
    pub(super) fn kill_apply_in(&self, operation: &str, effect: &str) {
        self.inject(json!({ "effect": effect, "operation": operation }));
        let mut apply = self.command("apply --yes").spawn().unwrap();
        while self.control("GET", "hanging", Value::Null)["hanging"] == 0 {
            assert_eq!(apply.try_wait().unwrap(), None, "no {operation} was sent");
        }
        apply.kill().unwrap();
        apply.wait().unwrap();
        self.control("POST", "release", json!({}));
    }

    #[track_caller]
    fn only(&self, type_name: &str) -> Value {
        let mut objects = self.objects();
        objects.retain(|object| object["type"] == type_name);
        assert_eq!(objects.len(), 1, "{objects:?}");
        objects.remove(0)
    }
}

pub(super) fn endpoint() -> String {
    variable("TEST_CLOUD_CONTROL_URL")
}

/// Returns both outputs, with the lines joined again where the terminal's width broke them.
pub(super) fn all_output(run: &Run) -> String {
    let text = format!("{} {}", run.stdout, run.stderr);
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
