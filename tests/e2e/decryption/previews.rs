//! The commands that show values.

use serde_json::json;

use super::{key_of, project};

const KUSTOMIZATION: &str = "
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: { name: apps, namespace: shop }
spec: { postBuild: { substitute: { COLOUR: blue } } }
";

#[test]
fn merge_masks_what_was_encrypted_unless_asked() {
    let project = project();
    let masked = project.run("values merge app.yaml --set db.port=1 --json");
    assert_eq!(
        masked.ok().says("--show-secrets").json(),
        json!({
            "db": { "host_unencrypted": "db.internal", "password": "(secret)", "port": 1 },
            "hosts": ["(secret)", "(secret)"],
        })
    );
    let saved_on_windows = format!("\u{feff}{}", project.read("app.json").replace('\n', "\r\n"));
    let shown = project.run_with_input("values merge - --show-secrets", saved_on_windows);
    shown.ok().prints("port: 5432").prints("- hush-primary");
}

#[test]
fn explain_points_into_the_encrypted_file() {
    let project = project();
    for (arguments, expected) in [
        ("hosts[1] -f app.yaml", "app.yaml:9:7  (secret)"),
        ("PORT -f app.env --show-secrets", "app.env:3:1  \"5432\""),
    ] {
        let run = project.run(&format!("values explain {arguments}"));
        run.ok().prints(expected);
    }
}

#[test]
fn a_wrong_key_is_refused_where_a_placeholder_would_be_shown() {
    let mut project = project();
    project.set("SOPS_AGE_KEY", key_of("eve"));
    for command in ["values merge", "eval values.db", "values explain db.port"] {
        let refusal = project.run(&format!("{command} -f app.yaml")).exits(1);
        assert_eq!(refusal.stdout, "");
        refusal.says("none of your age keys opens `app.yaml`");
    }
    let unencrypted = project.run("eval values.db.host_unencrypted -f app.yaml");
    unencrypted.ok().prints("db.internal");

    let rendered = project.run("values render release.yaml secrets.yaml").ok();
    rendered.says("none of your age keys opens `secrets.yaml`");
}

#[test]
fn render_keeps_decrypted_values_secret_through_substitution() {
    let project = project();
    project.write("apps.yaml", KUSTOMIZATION);
    let command = "values render release.yaml secrets.yaml --with apps.yaml --kustomization apps";
    let objects = project.run(&format!("{command} --json")).ok().lacks("hush");
    assert_eq!(
        objects.json()[0]["spec"]["values"],
        json!({ "api": { "token": "(secret)" }, "colour": "blue", "password": "(secret)" })
    );
    let objects = project.run(&format!("{command} --json --show-secrets"));
    let objects = objects.ok().lacks("ENC[").json();
    assert_eq!(objects[0]["spec"]["values"]["api"]["token"], "hush-token");
    assert_eq!(objects[2]["data"], json!({ "WORD": "hush-word" }));
}

#[test]
fn render_refuses_an_altered_file_and_leaves_an_altered_stream_encrypted() {
    let project = project();
    let stream = format!("{KUSTOMIZATION}---\n{}", project.read("secrets.yaml"));
    let command = "values render - --show-secrets";
    let rendered = project.run_with_input(command, &stream).ok();
    rendered.prints("hush-word").lacks("SOPS");

    let moved = stream.replace("namespace: shop", "namespace: other");
    let rendered = project.run_with_input(command, moved).ok();
    rendered.says("kustomize breaks the MAC").lacks("hush");
    project.edit("secrets.yaml", "namespace: shop", "namespace: other");
    let refusal = project.run("values render secrets.yaml").exits(1);
    refusal.says("`secrets.yaml` was altered");
}
