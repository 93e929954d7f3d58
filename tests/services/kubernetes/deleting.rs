//! Deletes that a finalizer holds up.

use std::io::{BufRead, BufReader};

use serde_json::Value;

use super::Namespace;
use crate::clients::kubernetes_object;

const RELEASE: &str = r#"patch configmap it --type merge -p '{"metadata": {"finalizers": null}}'"#;

#[test]
fn a_delete_that_times_out_has_named_the_finalizer_and_the_next_run_ends_it() {
    let namespace = Namespace::new("held");
    let project = namespace.with_object("apiVersion: v1, kind: ConfigMap");
    project.change("name: it", "name: it, finalizers: [example.test/hold]");
    project
        .change("type: k.object", "type: k.object\n    timeout: 8s")
        .converge(&["create it"]);
    let held = project.run("destroy --yes").exits(1).says("timed out");
    held.says("the delete of ConfigMap `it` is waiting for the finalizer `example.test/hold`");
    namespace.kubectl(RELEASE).ok();
    project.run("destroy --yes").ok();
    assert_eq!(namespace.object("configmap"), Value::Null);
}

#[test]
fn the_delete_of_a_namespace_names_a_finalizer_inside_it_while_it_waits() {
    let project =
        super::with_object("{ apiVersion: v1, kind: Namespace, metadata: { name: held-inside } }");
    project.converge(&["create it"]);
    let namespace = Namespace("held-inside");
    namespace.send(
        "create",
        "{ apiVersion: v1, kind: ConfigMap, metadata: { name: it, finalizers: [a.test/hold] } }",
    );
    let mut child = project.command("destroy --yes").spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let warning = lines
        .find(|line| line.contains("is waiting for"))
        .expect("it says what it waits for");
    namespace.kubectl(RELEASE).ok();
    assert!(
        child.wait().unwrap().success(),
        "{:?}",
        lines.collect::<Vec<_>>()
    );
    assert!(warning.contains("a.test/hold"), "{warning}");
    assert_eq!(kubernetes_object("namespace held-inside"), Value::Null);
}
