//! The `aws` driver's drift checks and locks, against a scripted CloudFormation. No emulator has
//! nested change sets.

mod outcomes;
mod scenarios;
mod service;

use serde_json::{Value, json};

use self::service::{ChangeSet, DATA_TEMPLATE, Service, change, failed};
use crate::endpoint::Endpoint;
use crate::project::Project;

const NO_CHANGES: &str = "The submitted information didn't contain changes.";

const STACK: &str = r#"
name: app
variables: [ENDPOINT]
drivers:
  aws:
    allow:
      http: ["${ENDPOINT}"]
      httpRead:
        - { method: POST, form: { Action: GetTemplate } }
        - { method: POST, form: { Action: GetStackPolicy } }
        - { method: POST, form: { Action: "Describe*" } }
        - { method: POST, form: { Action: "List*" } }
      httpProbe:
        - { method: POST, form: { Action: "*ChangeSet" } }
        - { method: POST, form: { Action: DetectStackDrift } }
    credentials:
      - aws: { region: us-east-1, endpoint: "${ENDPOINT}", accessKeyId: test, secretAccessKey: test }
resources:
  app:
    type: aws.cloudformation_stack
    config: { name: root, template: { Resources: {} } }
"#;

struct Scene {
    project: Project,
    endpoint: Endpoint<Service>,
}

impl Scene {
    fn new() -> Self {
        let endpoint = Endpoint::start(Service::default());
        let mut project = Project::new(STACK);
        project.set("ENDPOINT", &endpoint.url);
        let scene = Self { project, endpoint };
        scene.finds([("root", failed(NO_CHANGES, []))]);
        scene
    }

    fn applied() -> Self {
        let scene = Self::new();
        scene.project.run("apply --yes").ok();
        scene
    }

    fn locked() -> Self {
        Self::applied().lock()
    }

    /// For change sets that never finish.
    fn locked_with_a_short_deadline() -> Self {
        let scene = Self::applied();
        scene
            .project
            .edit(
                "caisson.yaml",
                "    config:",
                "    timeout: 3s\n    config:",
            )
            .run("apply --yes")
            .ok();
        scene.lock()
    }

    fn lock(self) -> Self {
        self.project.run("lock").ok();
        assert!(self.is_locked());
        self
    }

    fn is_locked(&self) -> bool {
        let service = self.endpoint.script();
        let (is_retained, is_denied) = (
            service.templates["Data"] != DATA_TEMPLATE,
            service.policy.contains("Deny"),
        );
        assert_eq!(is_retained, is_denied, "only half of the lock is in place");
        is_retained
    }

    fn finds<const N: usize>(&self, change_sets: [(&'static str, ChangeSet); N]) {
        self.endpoint.script().change_sets = change_sets.into();
    }

    fn count(&self, action: &str) -> usize {
        self.endpoint
            .script()
            .actions
            .iter()
            .filter(|other| *other == action)
            .count()
    }

    /// The drift report in short: the verdict, then a word and a path for each finding.
    fn drift(&self) -> String {
        let report = self.project.run("drift --json").json();
        let each = |list: &str| report[list].as_array().unwrap().iter();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let is_the_lock_itself =
            |change: &Value| change["resource"] == "app" && change["expected"] == true;
        let changes = each("changes")
            .filter(|change| !is_the_lock_itself(change))
            .map(|change| {
                let word = if change["expected"] == true {
                    "expected".into()
                } else {
                    text(&change["kind"])
                };
                format!("{word} {}", text(&change["resource"]))
            });
        let incomplete =
            each("incomplete_stacks").map(|note| format!("unchecked {}", text(&note["stack"])));
        let partial =
            each("partial_stacks").map(|note| format!("partial {}", text(&note["stack"])));
        [text(&report["verdict"])]
            .into_iter()
            .chain(changes)
            .chain(incomplete)
            .chain(partial)
            .collect::<Vec<_>>()
            .join(", ")
    }
}

#[test]
fn a_lock_changes_only_the_policies_and_its_rollback_restores_them() {
    let scene = Scene::applied();
    let own =
        json!({"Effect": "Allow", "Action": "Update:Modify", "Principal": "*", "Resource": "*"});
    scene.endpoint.script().policy = json!({ "Statement": [own] }).to_string();
    scene.project.run("lock").ok();
    assert_eq!(
        scene.endpoint.script().templates["Data"],
        DATA_TEMPLATE.replace("Type:", "DeletionPolicy: Retain\n    Type:")
    );
    let policy = || {
        serde_json::from_str::<Value>(&scene.endpoint.script().policy).unwrap()["Statement"].clone()
    };
    assert_eq!(
        policy(),
        json!([own, {"Effect": "Deny", "Action": "Update:*", "Principal": "*", "Resource": "*"}])
    );

    scene.project.run("lock --rollback").ok();
    assert_eq!(scene.endpoint.script().templates["Data"], DATA_TEMPLATE);
    assert_eq!(policy(), json!([own]));
    assert_eq!(scene.endpoint.script().names, [""; 0]);
}

#[test]
fn a_lock_whose_preview_shows_more_deploys_nothing() {
    let scene = Scene::applied();
    scene.endpoint.script().previewed = change(
        "Modify",
        "Function",
        "AWS::Lambda::Function",
        &["Properties"],
    );
    scene
        .project
        .run("lock")
        .exits(1)
        .says("Function (AWS::Lambda::Function) would change too");
    assert_eq!((scene.count("UpdateStack"), scene.is_locked()), (0, false));
    assert_eq!(scene.endpoint.script().names, [""; 0]);
}

#[test]
fn a_lock_survives_a_lost_reply() {
    let scene = Scene::applied();
    scene.endpoint.script().cut_after = Some("UpdateStack");
    scene.project.run("lock").ok();
    assert_eq!((scene.count("UpdateStack"), scene.is_locked()), (1, true));
}

#[test]
fn live_drift_is_found_in_nested_stacks_and_blocks_a_rollback() {
    let scene = Scene::locked();
    scene.endpoint.script().drifted.insert("Data", "TodoTable");
    assert_eq!(scene.drift(), "drifted, live app/Api/Data/TodoTable");
    let link = "https://us-east-1.console.aws.amazon.com/cloudformation/home?region=us-east-1#/stacks/drifts?stackId=arn%3Aaws";
    scene.project.run("drift").exits(2).prints(link);
    scene.project.run("lock --rollback").exits(1);

    scene.endpoint.script().undetectable = Some("Auth");
    assert_eq!(
        scene.drift(),
        "incomplete, live app/Api/Data/TodoTable, unchecked app/Auth"
    );

    scene.endpoint.script().undetectable = Some("Data");
    assert_eq!(
        scene.drift(),
        "incomplete, live app/Api/Data/TodoTable, partial app/Api/Data"
    );
    scene
        .project
        .run("lock --rollback")
        .exits(1)
        .says("TodoTable");
}

#[test]
fn a_throttled_create_is_sent_again() {
    let scene = Scene::new();
    scene.endpoint.script().throttle = Some("CreateStack");
    scene.project.run("apply --yes").ok();
    assert_eq!(scene.count("CreateStack"), 2);
}

#[test]
fn a_slow_operation_whose_reply_is_lost_is_waited_for() {
    let scene = Scene::new();
    scene.endpoint.script().is_slow = true;
    for action in ["CreateStack", "UpdateStack"] {
        scene.endpoint.script().cut_after = Some(action);
        scene.project.edit(
            "caisson.yaml",
            "Resources: {",
            &format!("Resources: {{ {action}: {{ Type: Topic }},"),
        );
        scene.project.run("apply --yes").ok();
        assert_eq!(scene.count(action), 1);
    }
    scene.project.run("plan --detailed-exitcode").ok();
}

#[test]
fn a_create_that_cannot_roll_back_is_recorded_and_then_replaced() {
    let scene = Scene::new();
    scene.endpoint.script().ending = Some("ROLLBACK_FAILED");
    scene
        .project
        .run("apply --yes")
        .exits(1)
        .says("ended in ROLLBACK_FAILED");
    scene.project.run("apply --yes").ok().prints("1 replaced");
    assert_eq!(
        (scene.count("CreateStack"), scene.count("DeleteStack")),
        (2, 1)
    );
}
