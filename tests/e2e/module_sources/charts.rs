//! Charts in a Helm repository on a loopback server. The service tests have the real Helm and a real
//! registry.

mod bad_days;
mod tags;

use std::fs;

use caisson_sandbox::sha256;
use caisson_tests::listener::{Listener, header};
use serde_json::{Value as Json, json};

use super::{Repository, clear_cache, project_using};
use crate::project::Project;

const TEMPLATE: &str = "apiVersion: v1
kind: ConfigMap
metadata: { name: web }
data: { version: 'is {{ .Chart.Version }}' }
";
/// This is `ann:hush-login`.
const LOGIN: &str = "Basic YW5uOmh1c2gtbG9naW4=";

/// Returns the archive of a chart named `web`.
fn archive(version: &str) -> Vec<u8> {
    let folder = Project::empty();
    let chart = format!("apiVersion: v2\nname: web\nversion: {version}\n");
    folder.write("web/Chart.yaml", chart);
    folder.write("web/templates/version.yaml", TEMPLATE);
    // Helm does not apply this to an archive.
    folder.write("web/.helmignore", "version.yaml\n");
    folder.shell("tar czf web.tgz web").ok();
    fs::read(folder.path("web.tgz")).unwrap()
}

fn index(entries: &[Json]) -> String {
    let mut text = "apiVersion: v1\nentries:\n  web:\n".to_owned();
    for entry in entries {
        text += &format!("  - {entry}\n");
    }
    text
}

/// Serves these versions from the repository at `/charts`, and returns its URL.
fn publish(server: &Listener, versions: &[&str]) -> String {
    let mut entries = Vec::new();
    for version in versions {
        let (name, archive) = (format!("web-{version}.tgz"), archive(version));
        entries.push(json!({ "version": version, "urls": [name], "digest": sha256(&archive) }));
        server.serve(&format!("/charts/{name}"), archive);
    }
    server.serve("/charts/index.yaml", index(&entries));
    format!("{}/charts", server.url)
}

fn project_with_chart(chart: &Json) -> Project {
    let project = project_using("unused");
    let block = format!("web: {{ chart: {chart}, namespace: shop }}");
    let stack = format!("name: shop\nstacks:\n  {block}\ndrivers: {{ kubernetes: {{}} }}\n");
    project.write("caisson.yaml", stack);
    project
}

fn project_wanting(repo: &str, version: &str) -> Project {
    project_with_chart(&json!({ "repo": repo, "name": "web", "version": version }))
}

fn paths_asked_of(server: &Listener) -> Vec<String> {
    let path = |request: &String| request.split(' ').nth(1).unwrap().to_owned();
    server.requests().iter().map(path).collect()
}

#[test]
fn a_range_is_resolved_once_and_moves_only_with_update() {
    let server = Listener::plain();
    let repo = publish(&server, &["1.9.0", "v1.10.0", "1.11.0-rc.1", "2.0.0"]);
    let project = project_wanting(&repo, ">=1 <2");
    project.run("validate").exits(1).says("run `caisson get`");
    let url = format!("{repo}/web-v1.10.0.tgz");
    let run = project.run("get").ok();
    run.prints(&format!("v1.10.0 from {url}"));

    publish(&server, &["1.12.0"]);
    clear_cache(&project);
    let report = project.run("get --json").ok().json();
    let pin = &report["modules"][0];
    assert_eq!((&pin["change"], &pin["url"]), (&json!("kept"), &json!(url)));
    let archive = "/charts/web-v1.10.0.tgz";
    let expected = ["/charts/index.yaml", archive, archive];
    assert_eq!(paths_asked_of(&server), expected);

    let run = project.run("get --update").ok();
    run.prints("updated").prints("1.12.0 from");
    drop(server);
    project.run("validate").ok();
    project.edit("caisson.lock", "\"1.12.0\"", "\"2.0.0\"");
    let run = project.run("validate").exits(1);
    run.says("pins `web` at 2.0.0, which is not `>=1 <2`");
}

#[test]
fn an_archive_that_changed_is_refused() {
    let server = Listener::plain();
    let project = project_wanting(&publish(&server, &["1.0.0"]), "1.0.0");
    project.run("get").ok();
    server.serve("/charts/web-1.0.0.tgz", archive("1.0.1"));
    clear_cache(&project);
    for command in ["validate", "get"] {
        let run = project.run(command).exits(1);
        run.says("web@1.0.0` has changed: its digest is sha256:");
    }
    let run = project.run("get --update").exits(1);
    run.says("but the repository's index gives");
}

#[test]
fn charts_of_one_repository_share_one_download_of_its_index() {
    let server = Listener::plain();
    let repo = publish(&server, &["1.0.0", "2.0.0"]);
    let project = project_wanting(&repo, "1.x");
    let newest =
        format!("stacks:\n  new: {{ chart: {{ repo: '{repo}', name: web }}, namespace: a }}");
    project.edit("caisson.yaml", "stacks:", &newest);
    let run = project.run("get").ok();
    run.prints("1.0.0 from").prints("2.0.0 from");
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn chart_render_fetches_by_name_or_by_url_and_pins_nothing() {
    let server = Listener::plain();
    let repo = publish(&server, &["1.0.0", "1.1.0+7", "2.0.0-rc.1"]);
    let project = Project::empty();
    for (arguments, version) in [
        (format!("web --repo {repo}/"), "1.1.0+7"),
        (format!("web --repo {repo} --version v1.0.0"), "1.0.0"),
        (format!("web --repo {repo} --version ^2.0-0"), "2.0.0-rc.1"),
        (format!("{repo}/web-1.0.0.tgz"), "1.0.0"),
    ] {
        let run = project.run(&format!("chart render {arguments}")).ok();
        run.prints(&format!("'is {version}'"));
    }
    assert!(project.files(".").is_empty());
}

#[test]
fn credentials_reach_the_repository_and_nothing_else() {
    let (server, other) = (Listener::plain(), Listener::plain());
    server.accept_only(LOGIN);
    server.serve("/own.tgz?key=hush-query", archive("1.0.0"));
    other.serve("/other.tgz?signed=hush-url", archive("2.0.0"));
    let elsewhere = format!("{}/other.tgz?signed=hush-url", other.url);
    let entries = [
        json!({ "version": "1.0.0", "urls": ["../own.tgz"] }),
        json!({ "version": "2.0.0", "urls": [elsewhere] }),
    ];
    server.serve("/charts/index.yaml?key=hush-query", index(&entries));
    let repo = format!("{}/charts?key=hush-query", server.url);
    let repo = repo.replace("://", "://ann:hush-login@");

    for version in ["1.0.0", "2.0.0"] {
        let project = project_wanting(&repo, version);
        project.run("validate").exits(1).lacks("hush");
        project.run("get").ok().lacks("hush");
        assert!(!project.read("caisson.lock").contains("hush"));
        clear_cache(&project);
        project.run("get --json").ok().prints("kept").lacks("hush");
        project.edit("caisson.yaml", "hush-login", "hush-wrong");
        let run = project.run("get --update").exits(1);
        run.says("401").lacks("hush");
    }
    assert_eq!(paths_asked_of(&other), ["/other.tgz?signed=hush-url"; 2]);
    for request in other.requests() {
        assert_eq!(header(&request, "authorization"), None);
    }
}

#[test]
fn an_export_has_the_chart_and_not_the_credentials_of_its_repository() {
    let server = Listener::plain();
    server.serve("/web.tgz?key=hush-query", archive("1.0.0"));
    let entry = json!({ "version": "1.0.0", "urls": ["web.tgz"] });
    server.serve("/index.yaml?key=hush-query", index(&[entry]));
    let url = server.url.replace("://", "://ann:hush-login@");
    let by_name = json!({ "repo": format!("{url}?key=hush-query"), "name": "web" });
    for chart in [by_name, json!(format!("{url}/web.tgz?key=hush-query"))] {
        let mut project = project_with_chart(&chart);
        project.run("get").ok();
        project.write("site/index.html", "<p>the page</p>");
        project.set("CAISSON_SITE", "site");
        project.run("simulate --export export").ok().lacks("hush");
        let shipped = project.read("export/stack.json");
        assert!(!shipped.contains("hush"), "{shipped}");
        assert!(shipped.contains(">/templates/version.yaml"), "{shipped}");
    }
}

#[test]
fn a_policy_judges_the_repository_and_the_place_that_it_points_to() {
    let (server, other) = (Listener::plain(), Listener::plain());
    other.serve("/web.tgz", archive("1.0.0"));
    let entry = json!({ "version": "1.0.0", "urls": [format!("{}/web.tgz", other.url)] });
    server.serve("/index.yaml", index(&[entry]));
    let project = project_wanting(&server.url, "1.0.0");
    let run_under = |admitted: &[&Listener], command: &str| {
        let patterns = admitted.iter().map(|each| format!("{}/*", each.url));
        let policy = json!({ "sources": patterns.collect::<Json>() });
        project.write("../policy.yaml", policy.to_string());
        project.run(&format!("{command} --policy ../policy.yaml"))
    };

    let render = format!("chart render web --repo {}", server.url);
    let refusal = "/web.tgz`; it is not under `sources`";
    for command in ["get", &render] {
        let asked = server.connections();
        let run = run_under(&[&other], command).exits(1);
        run.says("web").says("it is not under `sources`");
        assert_eq!(server.connections(), asked);
        run_under(&[&server], command).exits(1).says(refusal);
    }
    assert_eq!(other.connections(), 0);
    run_under(&[&server, &other], "get").ok();
    // Being pinned and cached does not admit a chart.
    run_under(&[&server], "get").exits(1).says(refusal);
}

#[test]
fn a_chart_in_an_archive_or_a_commit_is_pinned_like_a_module() {
    let (server, repository) = (Listener::plain(), Repository::new());
    fs::remove_file(repository.0.path("web/caisson.yaml")).unwrap();
    repository.0.write("../web.tgz", archive("1.0.0"));
    repository.0.shell("tar xzf ../web.tgz").ok();
    repository.release();
    for source in [repository.serve(&server, "/web.tgz"), repository.source()] {
        let project = project_with_chart(&json!(source));
        project.run("get").ok().prints("added");
        project.run("validate").ok();
    }
}

#[test]
fn a_chart_and_a_module_are_told_apart() {
    let server = Listener::plain();
    server.serve("/web.tgz?key=hush", archive("1.0.0"));
    let project = project_using(&format!("{}/web.tgz?key=hush", server.url));
    let run = project.run("get").exits(1).lacks("hush");
    run.says("a Helm chart, so name it under `chart`");

    let module = Repository::new().serve(&server, "/module.tgz");
    let entry = json!({ "version": "1.0.0", "urls": [module] });
    server.serve("/index.yaml", index(&[entry]));
    let project = project_wanting(&server.url, "1.0.0");
    for command in ["get", &format!("chart render {module}")] {
        let run = project.run(command).exits(1);
        run.says("has no `Chart.yaml`").says("it is a module");
    }
}
