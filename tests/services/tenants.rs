//! The `tenant` module of the examples: published, and then used from another folder.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::application::{log_in, set_server_variables};
use crate::clients::{kubectl, kubernetes_object, minio};
use crate::project::{Project, Run};
use crate::psql::query;
use crate::relay::Relay;
use crate::servers::variable;

/// The cluster has no nodes. So while the command runs, this ends each Job's pod as a kubelet would.
fn run_with_pods_that(phase: &str, project: &Project, arguments: &str) -> Run {
    let is_done = AtomicBool::new(false);
    let mut command = project.command(arguments);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                end_pending_pods(phase);
                std::thread::sleep(Duration::from_millis(200));
            }
        });
        let output = command.output();
        is_done.store(true, Ordering::Relaxed);
        output.unwrap().into()
    })
}

fn end_pending_pods(phase: &str) {
    let pods =
        kubernetes_object("pods -A -l job-name=migrate --field-selector status.phase=Pending");
    for pod in pods["items"].as_array().into_iter().flatten() {
        let text = |field: &str| pod["metadata"][field].as_str().unwrap();
        let patch = format!(r#"'{{"status":{{"phase":"{phase}"}}}}'"#);
        let (name, namespace) = (text("name"), text("namespace"));
        kubectl(&format!(
            "patch pod {name} -n {namespace} --subresource status --type merge -p {patch}"
        ));
    }
}

fn database_url(id: &str) -> String {
    let template = "'go-template={{.data.DATABASE_URL | base64decode}}'";
    let secret = kubectl(&format!("get secret service -n tenant-{id} -o {template}"));
    secret.ok().stdout
}

fn password_in(url: &str) -> &str {
    url.split([':', '@']).nth(2).unwrap()
}

/// Returns a stack that uses the published module, which it has fetched from a registry that is no
/// longer there.
fn platform() -> Project {
    let module = Project::copy_of("examples/tenants/tenant");
    module.run("test").ok();
    let registry = variable("TEST_REGISTRY");
    module
        .run(&format!("push . oci://{registry}/modules/tenant:1.0.0"))
        .ok();

    let relay = Relay::cutting(&registry, &[]);
    let source = relay.url.replace("http://", "oci://") + "/modules/tenant:1.0.0";
    let example = Project::copy_of("examples/tenants").read("caisson.yaml");
    let mut project = Project::new(&example.replace("./tenant", &source));
    set_server_variables(&mut project);
    project.run("plan").exits(1).says("caisson get");
    project.run("get").ok();
    relay.close();
    project.run("get --update").exits(1);
    project
}

#[test]
fn a_tenant_is_added_renamed_and_let_go_with_its_data_kept() {
    let project = platform();
    let apply = || run_with_pods_that("Succeeded", &project, "apply --yes").ok();
    apply();
    project.edit(
        "caisson.yaml",
        "    acme: {}\n",
        "    acme: {}\n    bolt: {}\n",
    );
    apply().prints("10 created");
    project.run("plan --detailed-exitcode").ok();

    let acme = database_url("acme");
    log_in(&acme).ok().prints("acme|acme");
    let trespass = acme.strip_suffix("acme").unwrap().to_owned() + "bolt";
    log_in(&trespass).exits(2).says("permission denied");
    query("acme", "CREATE TABLE kept AS SELECT 42 AS answer");
    assert!(minio("PUT", "/tenant-acme/upload", "kept").is_some());

    // The cluster clears finished Jobs away, and that is neither drift nor a reason to migrate.
    kubectl("delete job migrate -n tenant-acme").ok();
    project.run("drift").ok();

    let renamed = "    apex: { formerly: acme, id: acme }\n";
    project.edit("caisson.yaml", "    acme: {}\n", renamed);
    apply()
        .prints("Plan: 5 to update, 5 to move;")
        .lacks(password_in(&acme));
    project.run("plan --detailed-exitcode").ok();
    let apex = database_url("acme");
    assert_eq!(password_in(&apex), password_in(&acme));
    log_in(&apex).ok().prints("apex|apex");
    assert!(kubernetes_object("job migrate -n tenant-acme").is_null());

    project.edit("caisson.yaml", renamed, "");
    apply();
    project.run("state list").ok().lacks("apex");
    assert_eq!(query("apex", "SELECT answer FROM kept"), "42");
    assert_eq!(minio("GET", "/tenant-acme/upload", "").unwrap(), "kept");
    assert!(kubernetes_object("secret service -n tenant-acme").is_null());

    project.edit("caisson.yaml", "migrate:1", "migrate:2");
    let failed = run_with_pods_that("Failed", &project, "apply --yes");
    failed.exits(1).says("its `failWhen` holds");
    let again = r#"apply --yes --replace 'tenant["bolt"]/migrate'"#;
    run_with_pods_that("Succeeded", &project, again).ok();
    project.run("plan --detailed-exitcode").ok();
}
