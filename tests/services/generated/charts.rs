//! Stacks that have a `chart`: what they keep, what they look up, and their values.

use super::{config_map, definition, planned, run_with_node, with_chart};
use crate::clients::{kubectl, kubernetes_object};
use crate::project::Project;
use crate::servers::variable;

const RANDOM_SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata: { name: login }\n\
                             stringData: { PASSWORD: {{ randAlphaNum 24 | quote }} }\n";

fn password(arguments: &str) -> String {
    let template = "{{ .data.PASSWORD | base64decode }}";
    kubectl(&format!("get {arguments} -o 'go-template={template}'"))
        .ok()
        .stdout
}

#[test]
fn the_example_is_installed_upgraded_and_destroyed_and_keeps_its_password() {
    let mut project = Project::copy_of("examples/chart");
    project
        .set("KUBE_SERVER", variable("TEST_KUBERNETES_URL"))
        .set("KUBECONFIG", variable("TEST_KUBECONFIG"))
        .change("namespace: shop", "namespace: chart-example");
    let shown = project.run("plan --verbose --out first.plan").ok();
    let (installed, jobs) = run_with_node(&project, "apply first.plan", "chart-example", &[]);
    assert_eq!(jobs, [""; 0]);
    let first = password("-n chart-example secret shop");
    installed.ok().lacks(&first);
    shown.lacks(&first);
    project.run("plan --detailed-exitcode").ok();
    project.run("drift").ok();
    project.run("state show shop/release").ok().lacks(&first);
    let address = &kubernetes_object("-n chart-example service shop")["spec"]["clusterIP"];
    project.run("output").ok().prints(address.as_str().unwrap());

    project.change("nginx:1.27", "nginx:1.28");
    assert_eq!(
        planned(&project, ""),
        [
            "update shop/release",
            r#"create shop/hooks["before"]"#,
            r#"update shop/object["Deployment.apps/chart-example/shop"]"#
        ]
    );
    let (upgraded, jobs) = run_with_node(&project, "apply --yes --verbose", "chart-example", &[]);
    upgraded.ok().lacks(&first);
    assert_eq!(jobs, ["shop-check"]);
    assert_eq!(password("-n chart-example secret shop"), first);
    project.run("plan --detailed-exitcode").ok();

    project.run("destroy --yes").ok();
    assert!(kubernetes_object("-n chart-example secret shop").is_null());
    assert_eq!(
        kubernetes_object("namespace chart-example")["status"]["phase"],
        "Active"
    );
}

#[test]
fn a_password_survives_a_new_key_for_its_stack_and_is_drawn_again_on_request() {
    let project = with_chart("redraw", "release: fixed", &[("login.yaml", RANDOM_SECRET)]);
    project.run("apply --yes").ok();
    let first = password("-n redraw secret login");

    project.change("  app:", "  renamed:").converge(&[
        r#"move renamed/object["Secret/redraw/login"]"#,
        "move renamed/release",
    ]);
    assert_eq!(password("-n redraw secret login"), first);

    project.run("apply --yes --replace renamed/release").ok();
    assert_ne!(password("-n redraw secret login"), first);
    project.run("plan --detailed-exitcode").ok();
}

#[test]
fn the_revision_rises_only_when_something_changes() {
    let data = "seen: '{{ .Release.Revision }} {{ .Release.IsUpgrade }} {{ .Values.word }}'";
    let project = with_chart(
        "revisions",
        "values: { word: one }",
        &[("seen.yaml", &config_map("seen", data))],
    );
    let seen = || kubernetes_object("-n revisions configmap seen")["data"]["seen"].clone();
    project.converge(&[
        r#"create app/object["ConfigMap/revisions/seen"]"#,
        "create app/release",
    ]);
    assert_eq!(seen(), "1 false one");

    kubectl("-n revisions delete configmap seen").ok();
    project.converge(&[r#"create app/object["ConfigMap/revisions/seen"]"#]);
    assert_eq!(seen(), "1 false one");

    project.change("word: one", "word: two");
    project.converge(&[
        r#"update app/object["ConfigMap/revisions/seen"]"#,
        "update app/release",
    ]);
    assert_eq!(seen(), "2 true two");
}

#[test]
fn what_is_kept_or_comes_from_crds_outlives_the_stack_and_the_rest_does_not() {
    let kept = config_map("kept", "a: b").replace(
        "\ndata:",
        "\n  annotations: { helm.sh/resource-policy: keep }\ndata:",
    );
    let thing = "apiVersion: kept.test/v1\nkind: Thing\nmetadata: { name: it }\n";
    let project = with_chart("kept", "", &[("kept.yaml", &kept), ("thing.yaml", thing)]);
    project.write(
        "chart/crds/things.yaml",
        definition("kept.test", "Namespaced"),
    );
    project.run("apply --yes").ok();
    project.run("destroy --yes").ok();
    assert!(kubernetes_object("-n kept things.kept.test it").is_null());
    assert_eq!(
        kubernetes_object("-n kept configmap kept")["data"]["a"],
        "b"
    );

    std::fs::remove_file(project.path("chart/templates/kept.yaml")).unwrap();
    project.converge(&[
        r#"create app/object["Thing.kept.test/kept/it"]"#,
        r#"import app/object["CustomResourceDefinition.apiextensions.k8s.io/things.kept.test"]"#,
    ]);
}

#[test]
fn lookups_and_capabilities_come_from_the_cluster_and_a_secret_stays_secret() {
    let data = r#"copy: '{{ (lookup "v1" "Secret" "looking" "given").data.word | b64dec | upper }}'
  count: '{{ len (lookup "v1" "Secret" "looking" "").items }}'
  absent: '{{ empty (lookup "v1" "Secret" "looking" "absent") }}'
  minor: '{{ .Capabilities.KubeVersion.Minor }}'
  jobs: '{{ .Capabilities.APIVersions.Has "batch/v1/Job" }}'"#;
    let project = with_chart("looking", "", &[("seen.yaml", &config_map("seen", data))]);
    kubectl("-n looking create secret generic given --from-literal word=swordfish").ok();
    project
        .run("apply --yes --verbose")
        .ok()
        .lacks("SWORDFISH")
        .lacks("swordfish");
    let expected = serde_json::json!({"copy": "SWORDFISH", "count": "1", "absent": "true", "minor": "34", "jobs": "true"});
    assert_eq!(
        kubernetes_object("-n looking configmap seen")["data"],
        expected
    );
    project.run("plan --detailed-exitcode").ok();
}

#[test]
fn a_lookup_that_the_login_may_not_make_fails_the_plan() {
    let data = r#"found: '{{ empty (lookup "v1" "Secret" "kube-system" "any") }}'"#;
    let mut project = with_chart(
        "refused-lookup",
        "",
        &[("seen.yaml", &config_map("seen", data))],
    );
    kubectl("-n refused-lookup create serviceaccount weak").ok();
    let token = kubectl("-n refused-lookup create token weak").ok().stdout;
    let kubeconfig = std::fs::read_to_string(variable("TEST_KUBECONFIG")).unwrap();
    project.write(
        "weak",
        kubeconfig.replace(&variable("TEST_KUBERNETES_TOKEN"), token.trim()),
    );
    let path = project.path("weak");
    let plan = project.set("TEST_KUBECONFIG", path).run("plan");
    plan.exits(1)
        .says("`app` cannot read Secret `any` in namespace `kube-system`");
}

#[test]
fn values_come_from_a_live_object_once_its_resource_is_applied() {
    let keys = "dependsOn: [platform]\n    valuesFrom: [{ kind: ConfigMap, name: platform }]\n    \
                values: { second: inline, third: null }\n  \
                platform: { manifests: [platform.yaml], namespace: live-values }";
    let data = "seen: '{{ .Values.first }} {{ .Values.second }} {{ hasKey .Values \"third\" }}'";
    let project = with_chart(
        "live-values",
        keys,
        &[("seen.yaml", &config_map("seen", data))],
    );
    project.write("chart/values.yaml", "third: default").write(
        "platform.yaml",
        config_map("platform", "values.yaml: '{ first: live, second: live }'"),
    );
    let plan = project.run("plan --json").ok().json();
    assert_eq!(plan["deferred"][0]["resource"], "app");
    project.run("apply --yes").ok();
    assert_eq!(
        kubernetes_object("-n live-values configmap seen")["data"]["seen"],
        "live inline false"
    );
}

#[test]
fn a_policy_keeps_what_a_chart_computes_from_its_password_with_its_driver() {
    let project = with_chart("confined-chart", "", &[("login.yaml", RANDOM_SECRET)]);
    project.change(
        "drivers:\n",
        "drivers:\n  fs: { allow: { write: [out] } }\n",
    );
    project.run("apply --yes").ok();
    let policy = project.root().with_file_name("policy.yaml");
    let (url, kubeconfig) = (variable("TEST_KUBERNETES_URL"), variable("TEST_KUBECONFIG"));
    let text = format!(
        "variables: [TEST_*]\ndrivers:\n  - {{ source: fs, allow: {{ write: [out] }} }}\n  - source: kubernetes\n    \
         allow: {{ http: ['{url}'], httpRead: [{{ method: PATCH, query: {{ dryRun: All }} }}] }}\n    \
         credentials: [{{ kubeconfig: '{kubeconfig}' }}]\n"
    );
    std::fs::write(&policy, text).unwrap();
    let plan = format!("plan --policy {}", policy.display());

    project.edit("chart/templates/login.yaml", "| quote", "| upper | quote");
    project
        .run(&plan)
        .ok()
        .prints("Secret/confined-chart/login");
    project.change(
        "stacks:",
        "resources:\n  leak:\n    type: fs.file\n    config:\n      path: out/leak\n      \
         content: ${app.object[\"Secret/confined-chart/login\"].stringData.PASSWORD}\nstacks:",
    );
    project
        .run(&plan)
        .exits(1)
        .says("refuses to hand a stored secret to driver `fs`");
}

#[test]
fn a_revision_sees_its_own_objects_as_it_first_did() {
    let secret = r#"{{- $old := lookup "v1" "Secret" .Release.Namespace "login" }}
apiVersion: v1
kind: Secret
metadata: { name: login, annotations: { found: "{{ not (empty $old) }}" } }
data: { PASSWORD: {{ if $old }}{{ $old.data.PASSWORD }}{{ else }}{{ randAlphaNum 24 | b64enc }}{{ end }} }
"#;
    let project = with_chart(
        "own-lookups",
        "values: { word: one }",
        &[("login.yaml", secret)],
    );
    let login = r#"app/object["Secret/own-lookups/login"]"#;
    project.converge(&[&format!("create {login}"), "create app/release"]);
    let first = password("-n own-lookups secret login");

    project.change("word: one", "word: two");
    project.converge(&[&format!("update {login}"), "update app/release"]);
    kubectl("-n own-lookups delete secret login").ok();
    project.converge(&[&format!("create {login}")]);
    assert_eq!(password("-n own-lookups secret login"), first);
}

#[test]
fn a_revision_sees_the_namespace_that_it_creates_as_it_first_did() {
    let data = r#"was: '{{ empty (lookup "v1" "Namespace" "" .Release.Namespace) }}'"#;
    let seen = config_map("seen", data);
    let project = with_chart("unused", "createNamespace: true", &[("seen.yaml", &seen)]);
    project.change("namespace: unused", "namespace: own-namespace");
    project.run("apply --yes").ok();
    project.run("plan --detailed-exitcode").ok();
}

#[test]
fn a_plan_warns_when_a_password_passes_to_another_field() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: { name: login }\nstringData:\n  \
                  admin: {{ or .Values.admin (randAlphaNum 24) }}\n  \
                  PASSWORD: {{ randAlphaNum 24 }}\n";
    let project = with_chart("handover", "values: { a: b }", &[("login.yaml", &secret)]);
    project.run("apply --yes").ok();
    let warning = "gets the secret that `stringData.admin` of `Secret/handover/login` had";
    project
        .change("a: b", "a: c")
        .run("plan")
        .ok()
        .lacks(warning);

    project.change("a: c", "admin: given");
    let applied = project.run("apply --yes").ok().says(warning);
    applied.lacks(&password("-n handover secret login"));
    project.run("plan").ok().lacks(warning);
}

#[test]
fn a_takeover_is_an_upgrade_and_warns_of_what_it_draws() {
    let hook = "apiVersion: v1\nkind: Secret\nmetadata: { name: root, annotations: { helm.sh/hook: pre-install } }\n";
    let settings = config_map("settings", "word: new\n  token: {{ randAlphaNum 16 }}");
    let keys = "forceConflicts: true";
    let project = with_chart(
        "takeover",
        keys,
        &[("root.yaml", hook), ("settings.yaml", &settings)],
    );
    kubectl("-n takeover create secret generic root --from-literal PASSWORD=original").ok();
    kubectl("-n takeover create configmap settings --from-literal word=old --field-manager helm")
        .ok();
    project
        .run("apply --yes")
        .exits(1)
        .says("add `adopt: true` to its stack");

    project
        .change(keys, &format!("{keys}\n    adopt: true"))
        .run("plan")
        .ok()
        .says("draws new random values in `app/templates/settings.yaml`");
    project.converge(&[
        "create app/release",
        r#"import app/object["ConfigMap/takeover/settings"]"#,
    ]);
    assert_eq!(password("-n takeover secret root"), "original");
    assert_eq!(
        kubernetes_object("-n takeover configmap settings")["data"]["word"],
        "new"
    );
}

#[test]
fn a_chart_that_no_longer_renders_is_never_clean_and_can_still_be_destroyed() {
    let project = with_chart("unrendered", "", &[("login.yaml", RANDOM_SECRET)]);
    project.run("apply --yes").ok();
    project.write("chart/templates/login.yaml", "{{ fail `broken` }}");
    project.run("apply --yes").exits(1).says("broken");
    project.run("drift").exits(3).prints("not fully checked");
    assert!(!kubernetes_object("-n unrendered secret login").is_null());

    project.run("destroy --yes").ok();
    assert!(kubernetes_object("-n unrendered secret login").is_null());
}

#[test]
fn a_renamed_stack_keeps_its_objects_while_it_is_deferred() {
    let keys = "release: fixed\n    values: { word: '${word.result}' }\n\
                resources: { word: { type: random.password, config: { length: 12 } } }";
    let project = with_chart("deferred-move", keys, &[("login.yaml", RANDOM_SECRET)]);
    project.change("drivers:\n", "drivers:\n  random: {}\n");
    project.run("apply --yes").ok();
    let uid = || kubernetes_object("-n deferred-move secret login")["metadata"]["uid"].clone();
    let first = uid();

    project.change("  app:", "  renamed:");
    project.run("apply --yes --replace word").ok();
    assert_eq!(uid(), first);
}
