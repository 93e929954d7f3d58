//! The `kubernetes` driver against kube-apiserver. No controllers run, so tests play their part.

use std::time::Duration;

use serde_json::{Value, json};

use crate::clients::{kubectl, kubernetes_object};
use crate::project::{Project, Run};
use crate::servers::variable;

const DRIVER: &str = r#"
name: test
variables: [TEST_KUBERNETES_URL]
drivers:
  k:
    source: kubernetes
    allow:
      http: ["${TEST_KUBERNETES_URL}"]
      httpRead: [{ method: PATCH, query: { dryRun: All } }]
    credentials: [{ kubeconfig: "${TEST_KUBECONFIG}" }]
resources:"#;

fn with_resources(resources: &str) -> Project {
    Project::new(&format!("{DRIVER}{resources}")).beside_servers()
}

/// One resource, `it`, with this manifest.
fn with_object(manifest: &str) -> Project {
    with_resources(&format!("\n  it:\n    type: k.object\n    config: {manifest}\n"))
}

fn config_map(name: &str) -> Project {
    with_object(&format!("{{ apiVersion: v1, kind: ConfigMap, metadata: {{ name: {name} }}, data: {{ a: one }} }}"))
}

fn example(namespace: &str) -> Project {
    let mut project = Project::copy_of("examples/kubernetes");
    project.set("KUBE_SERVER", variable("TEST_KUBERNETES_URL")).set("KUBECONFIG", variable("TEST_KUBECONFIG"));
    project.change("namespace: web", &format!("namespace: {namespace}"));
    project.converge(&["create namespace", "create server", "create service", "create settings"]);
    project
}

/// The path of each planned change, with `!` after one that forces a replacement.
fn planned_changes(project: &Project) -> Vec<String> {
    let plan = project.run("plan --json").ok().json();
    let changes = plan["actions"].as_array().unwrap().iter().flat_map(|action| action["changes"].as_array().unwrap());
    changes
        .map(|change| {
            format!("{}{}", change["path"].as_str().unwrap(), if change["force_new"] == true { "!" } else { "" })
        })
        .collect()
}

/// Runs a command, and does `meanwhile` once the object is as `is_reached` wants it.
fn run_while(
    project: &Project,
    command: &str,
    object: &str,
    is_reached: impl Fn(&Value) -> bool,
    meanwhile: impl Fn(),
) -> Run {
    let mut child = project.command(command).spawn().unwrap();
    while !is_reached(&kubernetes_object(object)) && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(100));
    }
    if child.try_wait().unwrap().is_some() {
        panic!("it did not wait: {}", Run::from(child.wait_with_output().unwrap()));
    }
    meanwhile();
    child.wait_with_output().unwrap().into()
}

#[test]
fn conforms() {
    Project::passes_driver_test("kubernetes");
}

#[test]
fn the_example_is_created_updated_mended_replaced_and_destroyed() {
    let project = example("life");
    let deployment = || kubernetes_object("-n life deployment web");
    let container = || deployment()["spec"]["template"]["spec"]["containers"][0].clone();
    assert_eq!(container()["resources"]["limits"], json!({"cpu": "500m", "memory": "1Gi"}));
    project.run("output address").ok().prints("10.0.0.");

    project.change("nginx:1.27", "nginx:1.28").change("cpu: 0.5", "cpu: 500m");
    assert_eq!(planned_changes(&project), [r#"spec.template.spec.containers[name="web"].image"#]);
    project.converge(&["update server"]);
    assert_eq!(container()["image"], "nginx:1.28");

    kubectl("-n life label configmap settings team=other").ok();
    project.run("drift").ok();
    kubectl(r#"-n life patch configmap settings -p '{"data": {"GREETING": "edited"}}'"#).ok();
    kubectl("-n life delete service web").ok();
    project.has_drifted(&["service", "settings"]).converge(&["create service", "update settings"]);
    let settings = kubernetes_object("-n life configmap settings");
    assert_eq!(
        (&settings["data"]["GREETING"], &settings["metadata"]["labels"]["team"]),
        (&json!("hello"), &json!("other"))
    );

    let uid = deployment()["metadata"]["uid"].clone();
    project.change("abels: { app: web }", "abels: { app: web, tier: front }");
    assert_eq!(planned_changes(&project), ["spec.selector.matchLabels.tier!", "spec.template.metadata.labels.tier"]);
    project.converge(&["replace server"]);
    assert_ne!(deployment()["metadata"]["uid"], uid);

    project.write("empty.json", r#"{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "life"}}"#);
    let finalize =
        format!("replace --raw /api/v1/namespaces/life/finalize -f {}", project.path("empty.json").display());
    let is_ending = |namespace: &Value| namespace["status"]["phase"] == "Terminating";
    run_while(&project, "destroy --yes", "namespace life", is_ending, || drop(kubectl(&finalize).ok())).ok();
    assert_eq!((kubernetes_object("namespace life"), deployment()), (Value::Null, Value::Null));
}

#[test]
fn an_ignored_field_is_kept_and_not_claimed() {
    let project = example("ignoring");
    let deployment = || kubernetes_object("-n ignoring deployment web");
    project.change("replicas: 2", "replicas: 3").change("nginx:1.27", "nginx:1.28").converge(&["update server"]);
    assert_eq!(deployment()["spec"]["replicas"], 2);

    kubectl(r#"-n ignoring patch deployment web --field-manager autoscaler -p '{"spec": {"replicas": 7}}'"#).ok();
    project.run("drift").ok();
    project.change("nginx:1.28", "nginx:1.29").converge(&["update server"]);
    let deployment = deployment();
    let managers = deployment["metadata"]["managedFields"].as_array().unwrap().iter();
    let owners = managers.filter(|entry| entry["fieldsV1"]["f:spec"].get("f:replicas").is_some());
    assert_eq!(owners.map(|entry| &entry["manager"]).collect::<Vec<_>>(), ["autoscaler"]);
    assert_eq!(deployment["spec"]["replicas"], 7);
}

#[test]
fn without_a_dry_run_a_plan_is_still_free_of_noise() {
    let project = example("estimated");
    project.change("      httpRead: [{ method: PATCH, query: { dryRun: All } }]\n", "");
    assert_eq!(planned_changes(&project), [""; 0]);
    project
        .change("matchLabels: { app: web }", "matchLabels: { app: other }")
        .change("data: { GREETING: hello }", "data: {}");
    assert_eq!(planned_changes(&project).into_iter().filter(|path| path.ends_with('!')).count(), 1);
    assert!(planned_changes(&project).contains(&"data.GREETING".into()));
}

#[test]
fn a_new_order_of_a_list_is_applied() {
    let (first, second) = ("{ name: a, image: x }", "{ name: b, image: x }");
    let project = example("ordered");
    let containers = |list: String| format!("initContainers: [{list}]\n            containers:");
    let (before, after) = (containers(format!("{first}, {second}")), containers(format!("{second}, {first}")));
    project.change("containers:", &before).converge(&["update server"]);
    project.change(&before, &after).converge(&["update server"]);
    assert_eq!(
        kubernetes_object("-n ordered deployment web")["spec"]["template"]["spec"]["initContainers"][0]["name"],
        "b"
    );

    project.change("      httpRead: [{ method: PATCH, query: { dryRun: All } }]\n", "").change(&after, &before);
    assert_eq!(planned_changes(&project), ["spec.template.spec.initContainers"]);
}

/// Manifests in which `one` cannot be changed in place, each with the change that the plan shows.
const UNCHANGEABLE: [(&str, &str); 5] = [
    ("apiVersion: v1, kind: ConfigMap, immutable: true, data: { a: one }", "data.a!"),
    ("apiVersion: v1, kind: Secret, immutable: true, stringData: { a: one }", "stringData.a!"),
    (
        "apiVersion: batch/v1, kind: Job, spec: { template: { spec: { restartPolicy: Never, containers: [{ name: a, image: one }] } } }",
        r#"spec.template.spec.containers[name="a"].image!"#,
    ),
    (
        "apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, roleRef: { kind: ClusterRole, name: one }",
        "roleRef.name!",
    ),
    ("apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: a, parameters: { a: one }", "parameters.a!"),
];

#[test]
fn each_way_of_calling_a_field_immutable_forces_a_replacement() {
    for (manifest, change) in UNCHANGEABLE {
        let project = with_object(&format!("{{ metadata: {{ name: fixed }}, {manifest} }}"));
        project.converge(&["create it"]).change(": one", ": two");
        assert_eq!(planned_changes(&project), [change]);
        project.converge(&["replace it"]);
    }
}

#[test]
fn a_definition_and_its_object_apply_in_one_run() {
    let project = with_resources(
        r#"
  definition:
    type: k.object
    config:
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: { name: widgets.example.test }
      spec:
        group: example.test
        scope: Namespaced
        names: { kind: Widget, plural: widgets }
        versions:
          - name: v1
            served: true
            storage: true
            schema:
              openAPIV3Schema:
                type: object
                properties:
                  status: { type: object, properties: { ready: { type: boolean } } }
                  spec:
                    type: object
                    properties:
                      size: { type: integer }
                      shape: { type: string, x-kubernetes-validations: [{ rule: self == oldSelf, message: is immutable }] }
  widget:
    type: k.object
    dependsOn: [definition]
    waitFor: ${self.status.ready}
    timeout: 60s
    config: { apiVersion: example.test/v1, kind: Widget, metadata: { name: w }, spec: { size: 1, shape: round } }
"#,
    );
    let mut child = project.command("apply --yes").spawn().unwrap();
    let report_ready = r#"patch widgets.example.test w --type merge -p '{"status": {"ready": true}}'"#;
    while child.try_wait().unwrap().is_none() && kubectl(report_ready).code != Some(0) {
        std::thread::sleep(Duration::from_millis(200));
    }
    Run::from(child.wait_with_output().unwrap()).ok();
    assert_eq!(kubernetes_object("widgets.example.test w")["status"]["ready"], true);
    project.run("plan --detailed-exitcode").ok();
    project.change("  widget:", "  renamed:").converge(&["move renamed"]);

    project.change("size: 1", "size: big").run("apply --yes").exits(1).says("expected numeric");
    project.change("size: big", "size: 1").change("shape: round", "shape: square");
    assert_eq!(planned_changes(&project), ["spec.shape!"]);
    project.run("destroy --yes").ok();
    assert_eq!(kubernetes_object("crd widgets.example.test"), Value::Null);
}

#[test]
fn a_conflict_is_explained_and_can_be_forced() {
    let project = config_map("contested");
    project.converge(&["create it"]);
    kubectl(r#"patch configmap contested --field-manager helm -p '{"data": {"a": "theirs"}}'"#).ok();
    project.run("apply --yes").exits(1).says(r#"`data.a` by "helm""#).says("forceConflicts: true");
    assert_eq!(kubernetes_object("configmap contested")["data"]["a"], "theirs");
    project.change(" data:", " forceConflicts: true, data:").converge(&["update it"]);
    assert_eq!(kubernetes_object("configmap contested")["data"]["a"], "one");
}

#[test]
fn an_existing_object_is_imported_but_never_taken_unasked() {
    kubectl("create configmap existing --from-literal a=theirs").ok();
    let project = config_map("existing");
    project.run("apply --yes").exits(1).says("adopt");
    assert_eq!(kubernetes_object("configmap existing")["data"]["a"], "theirs");
    project.change("type: k.object", "type: k.object\n    import: ConfigMap/default/existing").converge(&["import it"]);
    assert_eq!(kubernetes_object("configmap existing")["data"]["a"], "one");
}

#[test]
fn a_secrets_data_is_never_shown_nor_stored_in_the_clear() {
    let project = with_object(
        "{ apiVersion: v1, kind: Secret, metadata: { name: hidden }, data: { a: Zmlyc3Qtb25l }, stringData: { b: plain-two } }",
    );
    let secrets = ["Zmlyc3Qtb25l", "plain-two", "cGxhaW4tdHdv", "ZWRpdGVkLTMz"];
    let shows_none = |command| drop(secrets.iter().fold(project.run(command), |run, secret| run.lacks(secret)));
    ["plan", "plan --json", "apply --yes", "state show it", "state export"].into_iter().for_each(shows_none);
    assert_eq!(kubernetes_object("secret hidden")["data"], json!({"a": secrets[0], "b": secrets[2]}));
    project.run("state list").ok().prints("Secret/default/hidden");

    kubectl(r#"patch secret hidden -p '{"data": {"a": "ZWRpdGVkLTMz"}}'"#).ok();
    ["drift", "drift --json", "plan --json"].into_iter().for_each(shows_none);
    project.change("stringData: { b: plain-two }", "stringData: {}").converge(&["update it"]);
    assert_eq!(kubernetes_object("secret hidden")["data"], json!({"a": secrets[0]}));
    for file in project.files(".caisson") {
        let bytes = std::fs::read(project.path(".caisson").join(&file)).unwrap();
        assert!(!secrets.iter().any(|secret| String::from_utf8_lossy(&bytes).contains(secret)), "{file}");
    }
}

#[test]
fn any_text_arrives_as_it_was_written() {
    let project = config_map("verbatim");
    project.change("a: one", r#"a: "é😀 \u0085 \u2028 \u007f \0 <&> \\/ \t\r\n""#).converge(&["create it"]);
    assert_eq!(kubernetes_object("configmap verbatim")["data"]["a"], "é😀 \u{85} \u{2028} \u{7f} \0 <&> \\/ \t\r\n");
}

#[test]
fn a_mistake_shows_in_the_plan() {
    config_map("mistaken").change(" data:", " dta:").run("plan").exits(1).says(".dta: field not declared in schema");
    let secret = with_object("{ apiVersion: v1, kind: Secret, metadata: { name: mistaken }, data: { a: not base64 } }");
    secret.run("plan").exits(1).says("illegal base64");
    config_map("mistaken, uid: copied").run("plan").exits(1).says("the cluster sets `metadata.uid`");
    let scoped = with_object("{ apiVersion: v1, kind: Namespace, metadata: { name: a, namespace: b } }");
    scoped.run("plan").exits(1).says("a Namespace belongs to no namespace");
}

#[test]
fn an_object_is_not_deleted_for_a_replacement_that_would_be_refused() {
    let project = config_map("spared");
    project.converge(&["create it"]);
    project.change("ConfigMap", "ConfigMop").run("apply --yes").exits(1).says("no kind ConfigMop in v1");
    project
        .change("ConfigMop", "ConfigMap")
        .change("spared", "Not_A_Name")
        .run("apply --yes")
        .exits(1)
        .says("RFC 1123");
    assert_ne!(kubernetes_object("configmap spared"), Value::Null);
}

#[test]
fn a_client_certificate_works_and_a_wrong_token_does_not() {
    let mut project = config_map("certified");
    project
        .change(r#""${TEST_KUBECONFIG}" }"#, r#""${TEST_KUBECONFIG}", context: certificate }"#)
        .converge(&["create it"]);
    let kubeconfig = std::fs::read_to_string(variable("TEST_KUBECONFIG")).unwrap();
    project.write("wrong", kubeconfig.replace(&variable("TEST_KUBERNETES_TOKEN"), "wrong-token"));
    let wrong = project.path("wrong");
    project.set("TEST_KUBECONFIG", wrong).change("context: certificate", "context: token");
    project.run("destroy --yes").exits(1).says("401");
    assert_ne!(kubernetes_object("configmap certified"), Value::Null);
}

#[test]
fn a_confined_login_and_an_administrator_can_share_a_stack() {
    kubectl("create serviceaccount confined").ok();
    kubectl("create role confined --verb get,create,patch --resource configmaps").ok();
    kubectl("create rolebinding confined --role confined --serviceaccount default:confined").ok();
    let (administrator, token) = (variable("TEST_KUBECONFIG"), kubectl("create token confined").ok().stdout);
    let kubeconfig = std::fs::read_to_string(&administrator).unwrap();

    let mut project = config_map("shared");
    let confined = project.path("confined");
    project.write("confined", kubeconfig.replace(&variable("TEST_KUBERNETES_TOKEN"), token.trim()));
    project.set("TEST_KUBECONFIG", confined).converge(&["create it"]);
    project.set("TEST_KUBECONFIG", administrator).run("plan").exits(1).says("reaches `cluster ");
    project.change("    allow:", "    config: { identifyByUrl: true }\n    allow:").change("a: one", "a: two");
    project.converge(&["update it"]);
}

#[test]
fn a_kubeconfig_that_now_points_at_another_cluster_is_refused() {
    let mut project = config_map("pinned");
    project.converge(&["create it"]);
    // All that the driver asks of another cluster is who it is.
    let other = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}", other.server_addr());
    std::thread::spawn(move || {
        for request in other.incoming_requests() {
            assert_eq!(request.url(), "/api/v1/namespaces/kube-system");
            request.respond(tiny_http::Response::from_string(r#"{"metadata": {"uid": "another"}}"#)).unwrap();
        }
    });
    let kubeconfig = std::fs::read_to_string(variable("TEST_KUBECONFIG")).unwrap();
    project.write("other", kubeconfig.replace(&variable("TEST_KUBERNETES_URL"), &url));
    let path = project.path("other");
    project.set("TEST_KUBECONFIG", path).set("TEST_KUBERNETES_URL", url);
    for command in ["plan", "apply --yes", "destroy --yes"] {
        project.run(command).exits(1).says("cluster another");
    }
}
