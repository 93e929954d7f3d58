//! `caisson test` on stacks that come from charts and manifests.

use caisson_tests::listener::Listener;

use super::{failing_report, with_test};
use crate::project::Project;

const MODULE: &str = r#"inputs:
  tag: { type: string, default: "1" }
  cache: { type: boolean, default: true }
stacks:
  base: { manifests: [base.yaml] }
  web:
    chart: ./chart
    namespace: shop
    values: { tag: "${values.tag}", cache: "${values.cache}" }
    wait: true
    dependsOn: [base]
"#;

const TEMPLATE: &str = r#"apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    missing: {{ lookup "v1" "Namespace" "" "other" | len | quote }}
    listed: {{ range (lookup "v1" "Namespace" "" "").items }}{{ .metadata.name }}{{ end }}
spec:
  template: { spec: { containers: [{ name: web, image: "web:{{ required "give a tag" .Values.tag }}" }] } }
---
apiVersion: v1
kind: Secret
metadata: { name: login }
{{- if .Release.IsUpgrade }}
data: { password: {{ (lookup "v1" "Secret" "shop" "login").data.password }} }
{{- else }}
data: { password: {{ randAlphaNum 16 | b64enc }} }
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata: { name: migrate, annotations: { helm.sh/hook: pre-upgrade } }
{{- if .Values.cache }}
---
apiVersion: v1
kind: ConfigMap
metadata: { name: cache }
{{- end }}
"#;

const STEPS: &str = r#"steps:
  - name: installs
    apply: true
    actions: { 'base/object["Namespace/shop"]': create, web/object: create }
    assert:
      - ${length(web.object) == 3}
      - ${web.object["Deployment.apps/shop/web"].metadata.annotations.missing == "0"}
      - ${web.object["Deployment.apps/shop/web"].metadata.annotations.listed == "shop"}
  - { name: stays, actions: none }
  - name: upgrades
    values: { tag: "2", cache: false }
    apply: true
    actions:
      'web/hooks["before"]': create
      'web/object["Deployment.apps/shop/web"]': update
      'web/object["ConfigMap/shop/cache"]': delete
      'web/object["Secret/shop/login"]': none
  - { name: refuses no tag, values: { tag: "" }, error: give a tag }
  - { name: goes, destroy: true }
"#;

fn project(test: &str) -> Project {
    let project = with_test(MODULE, test);
    project
        .write(
            "base.yaml",
            "{ apiVersion: v1, kind: Namespace, metadata: { name: shop } }",
        )
        .write(
            "chart/Chart.yaml",
            "{ apiVersion: v2, name: web, version: 1.0.0 }",
        )
        .write("chart/templates/all.yaml", TEMPLATE);
    project
}

#[test]
fn a_chart_is_installed_upgraded_and_destroyed_and_its_cluster_hears_nothing() {
    project(STEPS).run("test").ok().prints("5 passed, 0 failed");

    let server = Listener::plain();
    let url = &server.url;
    let driver = format!("{{ config: {{ server: '{url}' }}, allow: {{ http: ['{url}'] }} }}");
    let project = project(&format!("drivers: {{ kubernetes: {driver} }}\n{STEPS}"));
    project.run("test").ok().prints("5 passed, 0 failed");
    assert_eq!(server.requests(), Vec::<String>::new());
}

#[test]
fn a_mock_can_fail_a_rollout() {
    let project = project(
        r#"steps:
  - name: fails
    apply: true
    mocks:
      'web/object["Deployment.apps/shop/web"]':
        readiness: { ready: false, failed: true, reason: no such image }
"#,
    );
    let report = failing_report(&project);
    assert!(report.contains("no such image"), "{report}");
}
