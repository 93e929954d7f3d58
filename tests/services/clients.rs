//! Each server's own API or client, to change things behind Caisson's back and to check what it
//! did.

use std::process::Command;

use serde_json::{Value, json};

use crate::project::{Project, Run};
use crate::servers::variable;

fn run(command: &mut Command) -> Run {
    command.output().unwrap().into()
}

/// The status and the body.
pub(crate) fn curl(arguments: &[&str]) -> (u16, String) {
    let run = run(Command::new("curl")
        .args(["-sS", "--noproxy", "*", "-w", "%{http_code}"])
        .args(arguments))
    .ok();
    let (body, status) = run.stdout.split_at(run.stdout.len() - 3);
    (status.parse().unwrap(), body.into())
}

/// Nothing for a 404. Any other failure fails the test.
#[track_caller]
fn found((status, body): (u16, String)) -> Option<String> {
    assert!(status < 300 || status == 404, "{status}: {body}");
    (status != 404).then_some(body)
}

/// `login` is a whole header. Gives the status and the body.
pub(crate) fn send_json(method: &str, url: &str, login: &str, body: &Value) -> (u16, String) {
    curl(&["-X", method, "-H", login, "--json", &body.to_string(), url])
}

#[track_caller]
pub(crate) fn gitea(method: &str, path: &str, body: &Value) -> Option<Value> {
    let url = format!("{}/api/v1{path}", variable("TEST_GITEA_URL"));
    let login = format!("Authorization: token {}", variable("TEST_GITEA_TOKEN"));
    let reply = found(send_json(method, &url, &login, body))?;
    Some(serde_json::from_str(&reply).unwrap_or_default())
}

#[track_caller]
pub(crate) fn minio(method: &str, path: &str, body: &str) -> Option<String> {
    let url = format!("{}{path}", variable("TEST_MINIO_URL"));
    let login = format!(
        "{}:{}",
        variable("TEST_MINIO_KEY"),
        variable("TEST_MINIO_SECRET")
    );
    let signed = [
        "--aws-sigv4",
        "aws:amz:us-east-1:s3",
        "-u",
        &login,
        "-H",
        "x-amz-content-sha256: UNSIGNED-PAYLOAD",
    ];
    found(curl(
        &[
            &signed[..],
            &[
                "-X",
                method,
                "-H",
                "content-type: text/plain",
                "--data-raw",
                body,
                &url,
            ],
        ]
        .concat(),
    ))
}

/// Calls a Query API of MiniStack, whatever the outcome.
pub(crate) fn ministack(service: &str, action: &str, parameters: &[&str]) -> String {
    let (scope, action) = (
        format!("aws:amz:us-east-1:{service}"),
        format!("Action={action}"),
    );
    let url = format!("{}/", variable("TEST_MINISTACK_URL"));
    let mut arguments = vec!["--aws-sigv4", &scope, "-u", "test:test", &url];
    arguments.extend(
        [&*action]
            .iter()
            .chain(parameters)
            .flat_map(|parameter| ["--data-urlencode", parameter]),
    );
    curl(&arguments).1
}

/// The text of each element of this name.
pub(crate) fn elements<'a>(xml: &'a str, name: &str) -> Vec<&'a str> {
    xml.split(&format!("<{name}>"))
        .skip(1)
        .map(|rest| rest.split('<').next().unwrap())
        .collect()
}

/// The arguments are split as a shell would split them.
pub(crate) fn kubectl(arguments: &str) -> Run {
    let kubeconfig = variable("TEST_KUBECONFIG");
    let cache = std::path::Path::new(&kubeconfig).with_file_name("cache");
    let mut command = Command::new("kubectl");
    run(command
        .env("KUBECONFIG", &kubeconfig)
        .env("KUBECACHEDIR", cache)
        .args(shlex::split(arguments).unwrap()))
}

/// Null if the object is absent.
#[track_caller]
pub(crate) fn kubernetes_object(arguments: &str) -> Value {
    let run = kubectl(&format!(
        "get {arguments} -o json --ignore-not-found --show-managed-fields"
    ))
    .ok();
    if run.stdout.is_empty() {
        Value::Null
    } else {
        run.json()
    }
}

/// Steps that the tests of every driver take.
impl Project {
    /// Passes on every server's address and login.
    pub(crate) fn beside_servers(mut self) -> Self {
        for (name, value) in std::env::vars().filter(|(name, _)| name.starts_with("TEST_")) {
            self.set(&name, value);
        }
        self
    }

    #[track_caller]
    pub(crate) fn change(&self, old: &str, new: &str) -> &Self {
        self.edit("caisson.yaml", old, new)
    }

    /// Applies a plan that has just these actions, such as `update site`, and expects the next plan
    /// to be empty.
    #[track_caller]
    pub(crate) fn converge(&self, expected: &[&str]) -> &Self {
        let applied = self.run("apply --yes --json").ok();
        let report = applied.json();
        let describe = |action: &Value| {
            format!(
                "{} {}",
                action["action"].as_str().unwrap(),
                action["resource"].as_str().unwrap()
            )
        };
        let mut actions: Vec<_> = report["actions"]
            .as_array()
            .unwrap()
            .iter()
            .map(describe)
            .collect();
        actions.sort();
        assert_eq!(actions, expected, "{applied}");
        assert_eq!(
            report["not_converged"],
            Value::Array(Vec::new()),
            "{applied}"
        );
        self.run("plan --detailed-exitcode").ok();
        self
    }

    /// Expects `drift` to find just these objects changed behind Caisson's back.
    #[track_caller]
    pub(crate) fn has_drifted(&self, expected: &[&str]) -> &Self {
        let checked = self.run("drift --json").exits(2);
        let report = checked.json();
        let live = report["changes"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|change| change["kind"] == "live");
        assert_eq!(
            live.map(|change| &change["resource"]).collect::<Vec<_>>(),
            expected,
            "{checked}"
        );
        self
    }

    /// Runs the conformance suite on a built-in driver's samples.
    #[track_caller]
    pub(crate) fn passes_driver_test(driver: &str) {
        Self::passes_samples(&format!("drivers/{driver}/driver-test.yaml"), is_acceptable);
    }

    /// Runs the suite on the `openapi` driver's samples for one server. Some of those types have
    /// nothing to update or nothing to replace, as a membership and a settings page have not.
    /// Others, such as a token, have no name by which they could be found.
    #[track_caller]
    pub(crate) fn passes_openapi_driver_test(server: &str) {
        let file = format!("drivers/openapi/driver-test-{server}.yaml");
        Self::passes_samples(&file, |result| {
            let reasons = [
                "the sample has no `update`",
                "the sample has no `replace`",
                "the type does not support upsert",
                "the server gives these objects no name",
            ];
            let does_not_apply = reasons.iter().any(|reason| result["reason"] == *reason);
            is_acceptable(result) || (result["status"] == "skipped" && does_not_apply)
        });
    }

    #[track_caller]
    fn passes_samples(file: &str, is_acceptable: fn(&Value) -> bool) {
        let project = Self::empty().beside_servers();
        let samples = crate::project::repository().join(file);
        let tested = project
            .write("driver-test.yaml", std::fs::read(samples).unwrap())
            .run("driver test --json")
            .ok();
        let report = tested.json();
        let results = report["results"].as_array().unwrap();
        let unpassed: Vec<_> = results
            .iter()
            .filter(|result| !is_acceptable(result))
            .collect();
        assert!(!results.is_empty() && unpassed.is_empty(), "{unpassed:?}");
    }
}

/// Every scenario must pass, unless it is about something that the sample's type does not have: a
/// scope for its ids, a list, or a place in the driver's catalog.
fn is_acceptable(result: &Value) -> bool {
    let does_not_apply = [
        ("one-id-two-scopes", "the sample has no `otherScope`"),
        ("lister", "the type cannot be listed"),
        (
            "catalog-restore",
            "the sample's type is not from the catalog",
        ),
    ]
    .iter()
    .any(|(scenario, reason)| result["scenario"] == *scenario && result["reason"] == *reason);
    result["status"] == "passed" || (result["status"] == "skipped" && does_not_apply)
}

#[test]
fn a_scenario_may_be_skipped_only_for_want_of_what_it_is_about() {
    let accepts = |scenario: &str, status: &str, reason: &str| {
        is_acceptable(&json!({ "scenario": scenario, "status": status, "reason": reason }))
    };
    assert!(accepts("update", "passed", ""));
    assert!(accepts(
        "one-id-two-scopes",
        "skipped",
        "the sample has no `otherScope`"
    ));
    assert!(!accepts(
        "one-id-two-scopes",
        "skipped",
        "`otherScope` gave an object with another id"
    ));
    assert!(!accepts(
        "one-id-two-scopes",
        "failed",
        "the two count as one object"
    ));
    assert!(!accepts("update", "skipped", "the sample has no `update`"));
}

#[test]
fn the_test_cluster_lets_an_unbound_volume_go() {
    let manifest = "apiVersion: v1\nkind: PersistentVolume\nmetadata: { name: unbound }\n\
         spec: { capacity: { storage: 1Gi }, accessModes: [ReadWriteOnce], hostPath: { path: \
         /unused } }";
    let project = Project::empty();
    project.write("volume.yaml", manifest);
    kubectl(&format!(
        "create -f '{}'",
        project.path("volume.yaml").display()
    ))
    .ok();
    assert_eq!(
        kubernetes_object("pv unbound")["metadata"]["finalizers"],
        json!(["kubernetes.io/pv-protection"])
    );
    kubectl("delete pv unbound --timeout=120s").ok();
    assert_eq!(kubernetes_object("pv unbound"), Value::Null);
}
