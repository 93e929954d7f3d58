//! Exports of charts and manifests. The browser's tests add those that have been applied.
//!
//! Every secret here starts with `hush`, and most are too short to be found by their copies.

use std::fs;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use caisson_sandbox::sha256;
use caisson_tests::listener::Listener;
use serde_json::Value;

use super::with_site;
use crate::project::{Project, repository};

const HEADER: &str = "name: shop\ndrivers: { kubernetes: {}, random: {} }\n";
const CHART: &str = "{ apiVersion: v2, name: postgres, version: 1.0.0 }";
const DEFAULTS: &str = "postgres: { user: postgres, word: hush1, image: visible-image }\n";
const TEMPLATE: &str = r#"apiVersion: v1
kind: Secret
metadata: { name: {{ .Values.fullName | default "postgres" }} }
stringData:
  user: {{ .Values.postgres.user }}
  own: {{ .Values.postgres.word }}
  url: pg://{{ .Values.login | default "none" }}@{{ .Values.fullName | default "postgres" }}
  hash: {{ toJson .Values.hashed | sha256sum }}
  file: {{ .Files.Get "word.txt" }}
  store: {{ .Files.Get "store.jks" | b64enc }}
  literal: hush2
---
apiVersion: v1
kind: ConfigMap
metadata: { name: settings }
data: { colour: {{ .Values.colour | quote }}, image: {{ .Values.postgres.image }} }
"#;

fn write_chart(project: &Project, folder: &str) {
    project
        .write(&format!("{folder}/Chart.yaml"), CHART)
        .write(&format!("{folder}/values.yaml"), DEFAULTS)
        .write(&format!("{folder}/templates/all.yaml"), TEMPLATE)
        .write(&format!("{folder}/word.txt"), "hush3")
        .write(&format!("{folder}/store.jks"), b"\0\xffhush4");
}

/// Exports the stack, and returns a folder with the files that were shipped.
#[track_caller]
fn shipped(project: &Project, flags: &str) -> Project {
    project
        .run(&format!("simulate --export export {flags}"))
        .ok();
    let text = project.read("export/stack.json");
    assert!(!text.contains("hush") && !text.contains("aHVza"), "{text}");
    let document: Value = serde_json::from_str(&text).unwrap();
    let copy = Project::empty();
    for (path, content) in document["folder"]["files"].as_object().unwrap() {
        let content = content.as_str().unwrap();
        let bytes = match content.strip_prefix("\0base64,") {
            Some(encoded) => STANDARD.decode(encoded).unwrap(),
            None => content.into(),
        };
        assert!(!String::from_utf8_lossy(&bytes).contains("hush"), "{path}");
        copy.write(path.trim_start_matches('/'), bytes);
    }
    copy
}

#[test]
fn the_values_that_a_template_puts_into_a_secret_are_withheld_in_every_environment() {
    let mut project = with_site(&format!(
        r#"{HEADER}variables: [PLAIN]
environments:
  dev: {{ values: {{ login: hush5 }} }}
  prod: {{ values: {{ login: hush6 }} }}
stacks:
  web:
    chart: ./chart
    valuesFrom: [{{ file: chart/values-dev.yaml }}]
    values:
      login: ${{values.login}}
      hashed: {{ a: [hush7], b: "${{PLAIN}}" }}
      fullName: visible-name
      colour: visible-colour
"#
    ));
    write_chart(&project, "chart");
    project
        .write("chart/.helmignore", ".env\nprivate/\nvalues-*.yaml\n")
        .write("chart/.env", "A=hush8")
        .write("chart/private/a.txt", "hush9")
        .write("chart/values-dev.yaml", "hashed: { c: hush10 }");
    project.set("PLAIN", "hush11");
    let mut copy = shipped(&project, "--env dev");
    let graph = copy.set("PLAIN", "a").run("graph --env dev").ok();
    graph.prints("Secret/default/visible-name");
    assert!(copy.read("caisson.yaml").contains("visible-colour"));
    let defaults = copy.read("chart/values.yaml");
    assert!(defaults.starts_with("postgres:") && defaults.contains("visible-image"));
}

#[test]
fn a_password_is_withheld_from_a_chart_that_is_not_rendered_yet() {
    let project = with_site(&format!(
        r#"{HEADER}resources:
  id: {{ type: random.id, config: {{ bytes: 4 }} }}
stacks:
  web: {{ chart: ./chart, values: {{ colour: "${{id.hex}}", auth: {{ adminPassword: hush5 }} }} }}
"#
    ));
    project
        .write("chart/Chart.yaml", CHART)
        .write("chart/values.yaml", "api_token: hush1")
        .write(
            "chart/templates/a.yaml",
            "kind: Secret\nstringData:\n  a: hush2\n",
        );
    assert!(shipped(&project, "").exists("chart/templates/a.yaml"));
}

#[test]
fn archives_are_searched_at_any_depth_and_still_render() {
    let project = with_site(&format!(
        "{HEADER}stacks: {{ web: {{ chart: ./outer.tgz }} }}"
    ));
    write_chart(&project, "postgres");
    project.write("outer/Chart.yaml", CHART.replace("postgres", "outer"));
    let pack =
        "mkdir outer/charts && tar czf outer/charts/a.tgz postgres && tar czf outer.tgz outer";
    project.shell(pack).ok();
    let copy = shipped(&project, "");
    copy.run("chart render outer.tgz")
        .ok()
        .prints("visible-image")
        .lacks("hush");
    let contents = copy.shell("tar xzf outer.tgz && tar xzOf outer/charts/a.tgz | tr -cd ' -~'");
    contents.ok().prints("withheld").lacks("hush");
}

#[test]
fn a_chart_from_a_repository_is_shipped_without_the_login_and_no_cluster_is_asked() {
    let (repository, cluster) = (Listener::plain(), Listener::plain());
    let repo = repository.url.replace("://", "://ann:hush-login@");
    let project = with_site(&format!(
        "name: shop\ndrivers:\n  kubernetes: {{ config: {{ server: '{0}' }}, allow: {{ http: ['{0}'] }} }}\n\
         stacks:\n  web: {{ chart: {{ repo: '{repo}', name: postgres, version: 1.0.0 }} }}\n",
        cluster.url
    ));
    write_chart(&project, "postgres");
    project.shell("tar czf a.tgz postgres").ok();
    let archive = fs::read(project.path("a.tgz")).unwrap();
    let entry = format!(
        "{{ version: 1.0.0, urls: [a.tgz], digest: '{}' }}",
        sha256(&archive)
    );
    repository.serve(
        "/index.yaml",
        format!("apiVersion: v1\nentries:\n  postgres:\n  - {entry}\n"),
    );
    repository.serve("/a.tgz", archive);
    project.run("get").ok();

    let files = shipped(&project, "").files(".");
    assert!(
        files
            .iter()
            .any(|path| path.ends_with("templates/all.yaml")),
        "{files:?}"
    );
    assert_eq!(cluster.requests(), Vec::<String>::new());
}

#[test]
fn the_secrets_of_manifests_generators_and_patches_are_withheld() {
    let mut project = with_site(&format!(
        r#"{HEADER}stacks:
  plain:
    manifests: [plain, secrets.yaml]
    patches:
      - {{ target: {{ kind: Secret, name: a }}, patch: {{ stringData: {{ b: hush1 }} }} }}
      - {{ target: {{ kind: Secret, name: a }}, patch: "[{{ op: add, path: /stringData/c, value: hush2 }}]" }}
  built: {{ manifests: [built], namespace: other }}
"#
    ));
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: { name: a }\nstringData: { a: hush3 }\n";
    let utf16: Vec<_> = secret.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let list = r#"{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1",
        "kind": "Secret", "metadata": {"name": "b"}, "data": {"a": "aHVzaDQ="}}]}"#;
    let kustomization = "secretGenerator:
  - { name: made, literals: [a=hush5], envs: [a.env], files: [key=a.pem, a.jks] }
configMapGenerator: [{ name: logo, files: [logo.png], literals: [a=visible] }]
patches:
  - { target: { kind: Secret }, path: patch.yaml }
  - patch: '{ apiVersion: v1, kind: Secret, metadata: { name: made }, stringData: { b: hush6 } }'
";
    let sops = repository().join("tests/fixtures/sops");
    project
        .write("plain/a.yaml", [&[0xff, 0xfe], &utf16[..]].concat())
        .write("plain/b.json", list)
        .write(
            "secrets.yaml",
            fs::read(sops.join("encrypted/secrets.yaml")).unwrap(),
        )
        .write("built/kustomization.yaml", kustomization)
        .write("built/a.env", "# OLD=hush7\nA=hush8\n")
        .write("built/a.pem", "hush9")
        .write("built/a.jks", b"\0hush10")
        .write("built/logo.png", b"\0\xff")
        .write(
            "built/patch.yaml",
            "[{ op: add, path: /data/c, value: aHVzaDEx }]",
        );
    project.set(
        "SOPS_AGE_KEY",
        fs::read_to_string(sops.join("keys/ada.txt")).unwrap(),
    );

    let copy = shipped(&project, "");
    let graph = copy.run("graph").ok();
    graph
        .prints("Secret/other/made-")
        .prints("Secret/shop/database");
    assert_eq!(fs::read(copy.path("built/logo.png")).unwrap(), b"\0\xff");
    assert!(copy.read("built/kustomization.yaml").contains("a=visible"));
}
