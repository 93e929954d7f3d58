//! Charts that the real Helm packed, indexed and pushed to a real registry.

use std::fs;

use caisson_tests::listener::Listener;
use serde_json::{Value as Json, json};

use crate::project::{Project, Run};
use crate::servers::variable;

const TEMPLATE: &str = "apiVersion: v1
kind: ConfigMap
metadata: { name: web }
data: { version: 'is {{ .Chart.Version }}' }
";
const VERSIONS: [&str; 5] = ["1.9.0", "1.10.0+7", "1.11.0-rc.1", "2.0.0", "v2.1.0"];

fn helm(project: &Project, arguments: &str) -> Run {
    let mut helm = project.program(&variable("TEST_HELM"));
    helm.args(shlex::split(arguments).unwrap());
    Run::from(helm.output().unwrap()).ok()
}

/// Returns a folder in which `packed` has an archive for each version.
fn publisher(versions: &[&str]) -> Project {
    let project = Project::empty();
    project.write(
        "web/Chart.yaml",
        "apiVersion: v2\nname: web\nversion: 0.1.0",
    );
    project.write("web/templates/version.yaml", TEMPLATE);
    for version in versions {
        helm(
            &project,
            &format!("package web -d packed --version {version}"),
        );
    }
    project
}

fn push(publisher: &Project, version: &str, repo: &str) {
    let archive = format!("packed/web-{version}.tgz");
    // Helm pushes this as a second layer, without reading it.
    publisher.write(&format!("{archive}.prov"), "a signature");
    helm(publisher, &format!("push --plain-http {archive} {repo}"));
}

fn stack(chart: &Json) -> Project {
    let stack = format!("name: shop\nstacks: {{ web: {{ chart: {chart}, namespace: shop }} }}");
    let mut project = Project::new(&stack);
    project.set("CAISSON_CACHE_DIR", project.path("../cache"));
    project
}

#[track_caller]
fn check_same_as_helm(project: &Project, chart: &str, version: &str) {
    let arguments = format!("{chart} --version '{version}'");
    let ours = project.run(&format!("chart render {arguments}")).ok();
    let theirs = helm(project, &format!("template --plain-http {arguments}"));
    // Helm prints what it pulled before the objects.
    let start = theirs.stdout.find("---").unwrap();
    assert_eq!(ours.stdout, theirs.stdout[start..], "{arguments}");
}

#[test]
fn an_index_that_helm_made_gives_the_version_that_helm_takes() {
    let (project, server) = (publisher(&VERSIONS), Listener::plain());
    let chart = format!("web --repo {}/charts", server.url);
    for flags in ["", "--json", &format!("--url {}/charts/", server.url)] {
        helm(&project, &format!("repo index packed {flags}"));
        for name in project.files("packed") {
            let content = fs::read(project.path(&format!("packed/{name}"))).unwrap();
            server.serve(&format!("/charts/{name}"), content);
        }
        for version in ["", "1.9.0", "1.10.0", "2.1.0", "^1.9", ">=1.0.0-0 <2"] {
            check_same_as_helm(&project, &chart, version);
        }
    }
}

#[test]
fn a_registry_gives_the_version_that_helm_takes() {
    let project = publisher(&VERSIONS[..4]);
    let repo = format!("oci://{}/ranges", variable("TEST_REGISTRY"));
    for version in &VERSIONS[..4] {
        push(&project, version, &repo);
    }
    for version in ["", "1.9.0", "1.10.0+7", "1.x", ">=1.0.0-0 <2"] {
        check_same_as_helm(&project, &format!("{repo}/web"), version);
    }
    for chart in ["web:1.10.0+7", "web:1.10.0_7", "web --version v1.10.0"] {
        let run = project.run(&format!("chart render {repo}/{chart}"));
        run.ok().prints("is 1.10.0+7");
    }
    let run = project.run(&format!("chart render {repo}/web --version 3.0.0"));
    run.exits(1).says("it has 2.0.0, 1.11.0-rc.1, 1.10.0+7");
    let run = project.run(&format!("chart render {repo}/other"));
    run.exits(1).says("cannot list the versions").says("404");
}

#[test]
fn a_chart_in_a_registry_is_pinned_by_its_manifest() {
    let (publisher, server) = (publisher(&["1.0.0"]), Listener::plain());
    let repo = format!("oci://{}/pinned", variable("TEST_REGISTRY"));
    push(&publisher, "1.0.0", &repo);
    // Some repositories keep only their index on a web server.
    helm(&publisher, "repo index packed");
    let (index, url) = (
        publisher.read("packed/index.yaml"),
        format!("{repo}/web:1.0.0"),
    );
    server.serve("/index.yaml", index.replace("web-1.0.0.tgz", &url));
    let projects = [
        stack(&json!(url)),
        stack(&json!({ "repo": repo, "name": "web", "version": "^1" })),
        stack(&json!({ "repo": server.url, "name": "web" })),
    ];
    for project in &projects {
        project.run("get").ok();
        assert!(project.read("caisson.lock").contains("manifest:"));
    }

    publisher.write("web/values.yaml", "moved: true");
    helm(&publisher, "package web -d packed --version 1.0.0");
    push(&publisher, "1.0.0", &repo);
    for project in &projects {
        fs::remove_dir_all(project.path("../cache/packages")).unwrap();
        project.run("get").ok().prints("kept");
    }
    for project in &projects[..2] {
        project.run("get --update").ok().prints("updated");
    }
    let run = projects[2].run("get --update").exits(1);
    run.says("but the repository's index gives");
}

#[test]
fn a_private_registry_takes_the_login_that_helm_stored() {
    let mut project = publisher(&["1.0.0"]);
    let registry = variable("TEST_PRIVATE_REGISTRY");
    let login = format!(
        "-u tester -p {}",
        variable("TEST_PRIVATE_REGISTRY_PASSWORD")
    );
    helm(
        &project,
        &format!("registry login --plain-http {registry} {login}"),
    );
    push(&project, "1.0.0", &format!("oci://{registry}/private"));
    let command = format!("chart render oci://{registry}/private/web");
    project.run(&command).exits(1).says("401");
    project.set("DOCKER_CONFIG", project.path("../.config/helm/registry"));
    project.run(&command).ok().prints("is 1.0.0");
}
