//! Secret values, which no output, message or state file may show.

use serde_json::json;

use super::{DRY_RUN_GRANT, Namespace, with_object};
use crate::clients::{kubectl, kubernetes_object};

#[test]
fn a_secrets_data_is_never_shown_nor_stored_in_the_clear() {
    let project = with_object(
        "{ apiVersion: v1, kind: Secret, metadata: { name: hidden }, data: { a: Zmlyc3Qtb25l }, \
         stringData: { b: plain-two } }",
    );
    let secrets = ["Zmlyc3Qtb25l", "plain-two", "cGxhaW4tdHdv", "ZWRpdGVkLTMz"];
    let shows_none = |command| {
        drop(
            secrets
                .iter()
                .fold(project.run(command), |run, secret| run.lacks(secret)),
        )
    };
    [
        "plan",
        "plan --json",
        "apply --yes",
        "state show it",
        "state export",
    ]
    .into_iter()
    .for_each(shows_none);
    assert_eq!(
        kubernetes_object("secret hidden")["data"],
        json!({"a": secrets[0], "b": secrets[2]})
    );
    project
        .run("state list")
        .ok()
        .prints("Secret/default/hidden");

    kubectl(r#"patch secret hidden -p '{"data": {"a": "ZWRpdGVkLTMz"}}'"#).ok();
    ["drift", "drift --json", "plan --json"]
        .into_iter()
        .for_each(shows_none);
    project
        .change("stringData: { b: plain-two }", "stringData: {}")
        .converge(&["update it"]);
    assert_eq!(
        kubernetes_object("secret hidden")["data"],
        json!({"a": secrets[0]})
    );
    for file in project.files(".caisson") {
        let bytes = std::fs::read(project.path(".caisson").join(&file)).unwrap();
        assert!(
            !secrets
                .iter()
                .any(|secret| String::from_utf8_lossy(&bytes).contains(secret)),
            "{file}"
        );
    }
}

#[test]
fn a_refusal_that_quotes_a_secret_does_not_show_it() {
    let namespace = Namespace::new("quoted");
    let project = namespace
        .with_object("apiVersion: v1, kind: Secret, stringData: { fine: old-horse-battery }");
    project.converge(&["create it"]);
    let old = "(oldObject == null ? '' : oldObject.data.fine)";
    let message =
        format!("'saw ' + object.data.a + ', ' + object.data.a.substring(0, 10) + ' and ' + {old}");
    let validation =
        format!(r#"{{ expression: "!has(object.data.a)", messageExpression: "{message}" }}"#);
    namespace.enforce(
        "CREATE, UPDATE",
        &validation,
        "create secret generic offence --from-literal a=offence",
    );
    let is_refused_quietly = |command: &str| {
        let run = project
            .run(command)
            .exits(1)
            .says("saw (secret), (secret) and");
        run.lacks("bmV3LWhv").lacks("b2xkLWhv").lacks("horse");
    };
    project.change("fine: old-horse-battery", "a: new-horse-battery");
    is_refused_quietly("plan");
    // Without a dry run, it is the update and the create that meet the refusal.
    project.change(DRY_RUN_GRANT, "");
    is_refused_quietly("apply --yes");
    project.change("name: it", "name: other");
    is_refused_quietly("apply --yes");
}

#[test]
fn a_secret_in_an_ordinary_field_is_hidden_with_its_escapes() {
    let namespace = Namespace::new("escaped");
    let mut project = namespace.with_object("apiVersion: v1, kind: ConfigMap");
    project
        .set("WORD", "left<\"\u{1}\u{7f}\\right")
        .change("variables: [", "variables: [{ name: WORD, secret: true }, ");
    project.change("name: it", r#"name: it, labels: { a: "${WORD}" }"#);
    project
        .run("plan")
        .exits(1)
        .says(r#"Invalid value: "(secret)""#)
        .lacks("left")
        .lacks("right");
    project
        .change(DRY_RUN_GRANT, "")
        .run("apply --yes")
        .exits(1)
        .says("Invalid value")
        .lacks("left")
        .lacks("right");
}

#[test]
fn a_refusal_that_quotes_plain_text_is_shown_whole() {
    let namespace = Namespace::new("plainly");
    let validation =
        r#"{ expression: 'false', messageExpression: "'saw ' + object.data.a.substring(0, 16)" }"#;
    namespace.enforce(
        "CREATE",
        validation,
        "create configmap offence --from-literal a=an-offence-of-some-length",
    );
    let project = namespace
        .with_object("apiVersion: v1, kind: ConfigMap, data: { a: nothing-to-hide-in-here }");
    project
        .change(DRY_RUN_GRANT, "")
        .run("apply --yes")
        .exits(1)
        .says("saw nothing-to-hide-");
}
