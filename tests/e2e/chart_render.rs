//! `caisson chart render` on a chart of our own. Charts on servers are under `module_sources`.

use std::fs;

use serde_json::{Value as Json, json};

use crate::project::{Project, repository};

const SETTINGS: &str = r#"apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-settings
  namespace: {{ .Release.Namespace }}
data:
  values: {{ toJson .Values | quote }}
  count: "{{ .Values.count }} {{ kindOf .Values.count }}"
"#;
/// Helm 4.2.0 prints this for the chart as it is.
const RENDERED: &str = r#"---
# Source: web/templates/settings.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: release-name-settings
  namespace: default
data:
  values: "{\"count\":1,\"labels\":{\"a\":\"one\",\"b\":\"two\"}}"
  count: "1 float64"
"#;

fn project() -> Project {
    let project = Project::empty();
    project
        .write(
            "web/Chart.yaml",
            "apiVersion: v2\nname: web\nversion: 1.0.0",
        )
        .write("web/values.yaml", "count: 1\nlabels: { a: one, b: two }")
        .write("web/templates/settings.yaml", SETTINGS);
    project
}

/// Adds an object of this kind, whose `data` has the template's text under `text`.
fn add_object(project: &Project, kind: &str, template: &str) {
    let head = format!("apiVersion: v1\nkind: {kind}\nmetadata: {{ name: more }}\n");
    let text = format!("{head}data:\n  text: \"{template}\"\n");
    project.write("web/templates/more.yaml", text);
}

fn objects(project: &Project, flags: &str) -> Json {
    let run = project.run(&format!("chart render web --json {flags}"));
    run.ok().json()
}

#[test]
fn a_folder_or_an_archive_gives_what_helm_prints() {
    let project = project();
    project.shell("tar czf web.tgz web && ln -s web link").ok();
    let absolute = project.path("web").display().to_string();
    for chart in [
        "web",
        "./web/",
        "web/templates/..",
        "../stack/web",
        ". -C web",
        "link",
        "web.tgz",
        &absolute,
    ] {
        let run = project.run(&format!("chart render {chart}")).ok();
        assert_eq!((&*run.stdout, &*run.stderr), (RENDERED, ""), "{chart}");
    }
    assert!(!project.exists(".caisson"));
}

#[test]
fn values_rank_as_in_helm_and_are_data() {
    let project = project();
    project.write("one.yaml", "labels: { a: null, c: '${env}' }\nd: file");
    let flags = "-f one.yaml -f - --set-string e=1 --set e=2,count=10000000";
    let command = format!("chart render web --json {flags}");
    let objects = project.run_with_input(&command, "d: piped").ok().json();
    let data = &objects[0]["data"];
    let values: Json = serde_json::from_str(data["values"].as_str().unwrap()).unwrap();
    let labels = json!({ "b": "two", "c": "${env}" });
    let expected = json!({ "count": 10000000, "labels": labels, "d": "piped", "e": "1" });
    assert_eq!(values, expected);
    assert_eq!(data["count"], "10000000 int64");

    let run = project.run_with_input("chart render web -f -", "count: 10000000");
    run.ok().prints("1e+07 float64");
}

#[test]
fn flags_set_the_release_and_the_capabilities() {
    let project = project();
    let template = "{{ .Capabilities.KubeVersion.Minor }}\
                    {{ range list `a/v1` `b/v1` `c/v1/Kind` `d/v1` }} \
                    {{ $.Capabilities.APIVersions.Has . }}{{ end }}";
    add_object(&project, "ConfigMap", template);
    let definition = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
                      metadata: { name: things.a.test }\n";
    project.write("web/crds/things.yaml", definition);

    let flags = "--release edge -n shop --kube-version 1.29.3 -a a/v1,b/v1 -a c/v1/Kind";
    let rendered = objects(&project, flags);
    assert_eq!(rendered[0]["data"]["text"], "29 true true true false");
    let metadata = json!({ "name": "edge-settings", "namespace": "shop" });
    assert_eq!(rendered[1]["metadata"], metadata);
    let rendered = objects(&project, "--include-crds");
    assert_eq!(rendered[0]["kind"], "CustomResourceDefinition");
}

#[test]
fn only_what_came_from_a_sops_file_is_masked() {
    let mut project = project();
    let fixture = |path| fs::read(repository().join("tests/fixtures/sops").join(path)).unwrap();
    project.write("app.yaml", fixture("encrypted/app.yaml"));
    fs::remove_file(project.path("web/templates/settings.yaml")).unwrap();
    add_object(&project, "Secret", "{{ randAlpha 20 }}");
    let [first, second] = [(); 2].map(|()| objects(&project, "")[0]["data"]["text"].clone());
    assert_eq!(first.as_str().unwrap().len(), 20);
    assert_ne!(first, second);

    add_object(&project, "Secret", "{{ .Values.db.password }}");
    let run = project.run("chart render web -f app.yaml").exits(1);
    assert_eq!(run.says("app.yaml").says("SOPS_AGE_KEY").stdout, "");
    let key = String::from_utf8(fixture("keys/ada.txt")).unwrap();
    project.set("SOPS_AGE_KEY", key);
    for form in ["", "--json"] {
        let command = format!("chart render web -f app.yaml {form}");
        let run = project.run(&command).ok().lacks("hush");
        run.prints("(secret)").says("--show-secrets");
        let run = project.run(&format!("{command} --show-secrets")).ok();
        run.prints("hush-password").lacks("masked");
    }
}

#[test]
fn a_pipe_gets_the_exact_text_and_a_terminal_gets_no_control_character() {
    let project = project();
    // YAML allows this control character, which ends a line on a terminal.
    add_object(&project, "ConfigMap", "a\u{85}b");
    project.run("chart render web").ok().prints("a\u{85}b");
    let script = "script --quiet --return --command 'caisson chart render web' /dev/null";
    let run = project.shell(script).ok();
    run.prints("kind: ConfigMap").lacks("\u{85}");
}

#[test]
fn links_are_followed_as_far_as_a_policy_allows() {
    let project = project();
    project.write("../common/note", "shared");
    project.write("web/.git/config", "private");
    project.shell("ln -s ../../common web/files").ok();
    let template = "{{ .Files.Get `files/note` }}{{ .Files.Get `.git/config` }}";
    add_object(&project, "ConfigMap", template);
    assert_eq!(objects(&project, "")[0]["data"]["text"], "shared");

    project.write("../policy.yaml", "sources: []");
    let run = project.run("chart render web --policy ../policy.yaml");
    run.exits(1).says("it is not under `files`");
    project.shell("ln -s . web/again").ok();
    project.run("chart render web").exits(1).says("loop");
    project.shell("ln -sfn nowhere web/again").ok();
    let run = project.run("chart render web").exits(1);
    run.says("web/again` cannot be followed: No such file");
}

#[test]
fn a_mistake_is_named() {
    let project = project();
    project.write("bad.yaml", "a: [");
    for (arguments, code, message) in [
        ("acme/web", 1, "--repo URL"),
        ("web/templates", 1, "it has no `Chart.yaml`"),
        ("web -f bad.yaml", 1, "bad.yaml:"),
        ("web --version 1", 64, "`--version` has nothing to choose"),
        ("web --repo acme", 64, "https:// or oci://"),
    ] {
        let run = project.run(&format!("chart render {arguments}"));
        assert_eq!(run.exits(code).says(message).stdout, "");
    }
    add_object(&project, "ConfigMap", "{{ fail `no colour` }}");
    let run = project.run("chart render web --json").exits(1);
    let run = run.says("no colour").says("web/templates/more.yaml:5");
    assert!(run.json()["error"].is_string());
}

#[test]
fn a_release_and_a_namespace_are_named_as_in_helm() {
    let project = project();
    for name in ["", "Web", "a_b", "a-", "a..b", "a.-b", &"a".repeat(54)] {
        let run = project.run(&format!("chart render web --release={name}"));
        assert!(run.stdout.is_empty(), "{name}");
        run.says("a release's name has 1 to 53 lower-case letters");
    }
    for name in ["1", "a.b-c", &"a".repeat(53)] {
        let objects = objects(&project, &format!("--release={name} --namespace="));
        let expected = json!({ "name": format!("{name}-settings"), "namespace": "default" });
        assert_eq!(objects[0]["metadata"], expected);
    }
}

#[test]
fn ciphertext_outside_a_sops_file_is_refused() {
    let project = project();
    project.write("part.yaml", "count: ENC[AES256_GCM,data:eA==,type:str]");
    project
        .run("chart render web -f part.yaml")
        .exits(1)
        .says("part.yaml")
        .says("a value that is still encrypted")
        .lacks("ConfigMap");
}
