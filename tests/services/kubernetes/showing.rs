//! How a plan shows manifests.

use expect_test::expect;

use super::Namespace;
use crate::project::Project;

/// Returns the plan without what it says of the driver, which differs from run to run.
fn shown(project: &Project, command: &str) -> String {
    let plan = project.run(command).ok().stdout;
    let parts: Vec<_> = plan
        .split("\n\n")
        .filter(|part| !part.starts_with("Drivers:"))
        .collect();
    parts.join("\n\n")
}

#[test]
fn a_manifest_and_its_changes_are_yaml() {
    let project = Namespace::new("shown").with_resources(
        r#"
  secret:
    type: k.object
    config: { apiVersion: v1, kind: Secret, metadata: { name: a }, stringData: { a: hunter2 } }
  settings:
    type: k.object
    config:
      apiVersion: v1
      kind: ConfigMap
      metadata: { name: a }
      data: { file: "1\n2\n3\n4\n5\n6\n", title: "\e[2J", uid: "${secret.uid}" }
"#,
    );
    expect![[r#"
          + create secret (k.object)
                + │ apiVersion: v1
                + │ kind: Secret
                + │ metadata:
                + │   name: a
                + │ stringData:
                + │   a: (secret)

          + create settings (k.object)
                + │ apiVersion: v1
                + │ kind: ConfigMap
                + │ metadata:
                + │   name: a
                + │ data:
                + │   file: |
                + │     1
                + │     2
                + │     3
                + │     4
                + │     5
                + │     6
                + │   title: "\u001b[2J"
                + │   uid: (known after apply)

        Plan: 2 to create.
    "#]]
    .assert_eq(&shown(&project, "plan"));
    project.run("apply --yes").ok();
    project.change(r"\n6", r"\nsix");
    project.change(
        "name: a }\n      data",
        "name: a, labels: { tier: 'on' } }\n      data",
    );
    expect![[r#"
          ~ update settings (k.object)
              ~ data.file:
                  │ … 2 lines unchanged
                  │ 3
                  │ 4
                  │ 5
                - │ 6
                + │ six
              + metadata.labels:
                + │ tier: "on"

        Plan: 1 to update; 1 unchanged.
    "#]]
    .assert_eq(&shown(&project, "plan"));
}

#[test]
fn a_generated_object_takes_one_line_unless_it_is_updated() {
    let project = Namespace::new("summed-up").with_resources(" {}\n");
    let stack = "stacks:\n  app: { manifests: [app.yaml], drivers: { kubernetes: k } }\nresources:";
    project.change("resources:", stack);
    let manifests = |names: &[&str], text: &str| {
        let manifest = |name| {
            let header = format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{ name: {name} }}");
            format!("{header}\ndata: {{ a: {text} }}\n")
        };
        let documents: Vec<_> = names.iter().map(manifest).collect();
        project.write("app.yaml", documents.join("---\n"));
    };
    manifests(&["a", "b"], "one");
    expect![[r#"
          + create app/object["ConfigMap/summed-up/a"] (k.object)
          + create app/object["ConfigMap/summed-up/b"] (k.object)

        2 manifests not shown; add --verbose to see all.

        Plan: 2 to create.
    "#]]
    .assert_eq(&shown(&project, "plan"));
    project
        .run("plan --markdown")
        .ok()
        .prints("2 manifests not shown")
        .lacks("apiVersion");
    project
        .run("plan --markdown --verbose")
        .ok()
        .prints("│   a: one")
        .lacks("not shown");
    project
        .run("plan --json")
        .ok()
        .prints("apiVersion")
        .lacks("is_generated");
    project.run("apply --yes").ok();
    manifests(&["a"], "two");
    expect![[r#"
          ~ update app/object["ConfigMap/summed-up/a"] (k.object)
              ~ data.a: "one" → "two"

          - delete app/object["ConfigMap/summed-up/b"] (k.object)

        1 manifest not shown; add --verbose to see all.

        Plan: 1 to update, 1 to delete.
    "#]]
    .assert_eq(&shown(&project, "plan"));
    project.run("plan --verbose").ok().prints("- │   name: b");
}
