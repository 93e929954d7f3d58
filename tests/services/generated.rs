//! Stacks that come from charts and manifests, against kube-apiserver and its controllers.

mod charts;
mod hooks;
mod manifests;

use std::time::Duration;

use serde_json::{Value, json};

use crate::clients::{kubectl, kubernetes_object};
use crate::project::{Project, Run};

const DRIVER: &str = r#"
name: test
variables: [TEST_KUBERNETES_URL]
drivers:
  kubernetes:
    allow:
      http: ["${TEST_KUBERNETES_URL}"]
      httpRead: [{ method: PATCH, query: { dryRun: All } }]
    credentials: [{ kubeconfig: "${TEST_KUBECONFIG}" }]
"#;

fn with_stacks(stacks: &str) -> Project {
    Project::new(&format!("{DRIVER}stacks:{stacks}\n")).beside_servers()
}

/// One stack, `app`, whose chart has these templates. `keys` is the rest of its block.
fn with_chart(namespace: &str, keys: &str, templates: &[(&str, &str)]) -> Project {
    kubectl(&format!("create namespace {namespace}")).ok();
    let block = format!("\n  app:\n    chart: ./chart\n    namespace: {namespace}\n    {keys}");
    let project = with_stacks(&block);
    project.write(
        "chart/Chart.yaml",
        "apiVersion: v2\nname: app\nversion: 1.0.0\n",
    );
    for (name, text) in templates {
        project.write(&format!("chart/templates/{name}"), text);
    }
    project
}

fn config_map(name: &str, data: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  {data}\n")
}

fn definition(group: &str, scope: &str) -> String {
    format!(
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
         metadata: {{ name: things.{group} }}\nspec:\n  group: {group}\n  scope: {scope}\n  \
         names: {{ kind: Thing, plural: things }}\n  versions:\n  - {{ name: v1, served: true, \
         storage: true, schema: {{ openAPIV3Schema: {{ type: object }} }} }}\n"
    )
}

fn job(name: &str, annotations: &str) -> String {
    format!(
        "apiVersion: batch/v1\nkind: Job\nmetadata:\n  name: {name}\n  annotations: {{ {annotations} }}\n\
         spec:\n  backoffLimit: 0\n  template:\n    spec:\n      restartPolicy: Never\n      \
         containers: [{{ name: work, image: one }}]\n"
    )
}

/// Each planned action, such as `create app/release`, in the order of the plan.
#[track_caller]
fn planned(project: &Project, flags: &str) -> Vec<String> {
    let plan = project.run(&format!("plan --json {flags}")).ok().json();
    let actions = plan["actions"].as_array().unwrap().iter();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    actions
        .map(|action| format!("{} {}", text(&action["action"]), text(&action["resource"])))
        .collect()
}

/// Runs a command while doing a node's work in the namespace. The pods of the Jobs whose names are
/// in `failing` fail, those of other Jobs succeed, and all others become ready.
///
/// Also returns the names of the Jobs that ran, in order.
fn run_with_node(
    project: &Project,
    arguments: &str,
    namespace: &str,
    failing: &[&str],
) -> (Run, Vec<String>) {
    let mut jobs = Vec::new();
    let run = std::thread::scope(|scope| {
        let running = scope.spawn(|| project.run(arguments));
        while !running.is_finished() {
            let pods = kubernetes_object(&format!(
                "-n {namespace} pods --field-selector status.phase=Pending"
            ));
            for pod in pods["items"].as_array().into_iter().flatten() {
                let job = pod["metadata"]["labels"]["job-name"].as_str();
                let status = match job {
                    Some(job) if failing.contains(&job) => json!({ "phase": "Failed" }),
                    Some(_) => json!({ "phase": "Succeeded" }),
                    None => {
                        json!({ "phase": "Running", "conditions": [{ "type": "Ready", "status": "True" }] })
                    }
                };
                let (name, patch) = (&pod["metadata"]["name"], json!({ "status": status }));
                let command = format!(
                    "-n {namespace} patch pod {name} --subresource status --type merge -p '{patch}'"
                );
                // A rollout may have deleted the pod meanwhile.
                if kubectl(&command).code == Some(0) {
                    jobs.extend(job.map(str::to_owned));
                }
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        running.join().unwrap()
    });
    (run, jobs)
}
