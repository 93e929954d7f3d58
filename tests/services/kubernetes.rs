//! The `kubernetes` driver against kube-apiserver and its controllers. There are no nodes, so no
//! pod ever runs.

mod admission;
mod blanks;
mod deleting;
mod hooks;
mod logins;
mod lookups;
mod quotas;
mod readiness;
mod rehearsing;
mod removing;
mod replacing;
mod secrets;
mod showing;
mod unions;

use std::time::Duration;

use serde_json::{Value, json};

use crate::clients::{kubectl, kubernetes_object};
use crate::project::{Project, Run, repository};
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

const DRY_RUN_GRANT: &str = "      httpRead: [{ method: PATCH, query: { dryRun: All } }]\n";

/// Lets the driver try out a replacement under its real name.
fn grant_dry_run_of_creates(project: &Project) {
    project.change(
        "httpRead: [",
        "httpRead: [{ method: POST, query: { dryRun: All } }, ",
    );
}

fn with_resources(resources: &str) -> Project {
    Project::new(&format!("{DRIVER}{resources}")).beside_servers()
}

/// One resource, `it`, with this manifest.
fn with_object(manifest: &str) -> Project {
    with_resources(&format!(
        "\n  it:\n    type: k.object\n    config: {manifest}\n"
    ))
}

fn config_map(name: &str) -> Project {
    with_object(&format!(
        "{{ apiVersion: v1, kind: ConfigMap, metadata: {{ name: {name} }}, data: {{ a: one }} }}"
    ))
}

fn example(namespace: &str) -> Project {
    let mut project = Project::copy_of("examples/kubernetes");
    project
        .set("KUBE_SERVER", variable("TEST_KUBERNETES_URL"))
        .set("KUBECONFIG", variable("TEST_KUBECONFIG"));
    project.change("namespace: web", &format!("namespace: {namespace}"));
    project.converge(&[
        "create namespace",
        "create server",
        "create service",
        "create settings",
    ]);
    project
}

/// The path of each planned change, with `!` after one that forces a replacement.
fn planned_changes(project: &Project) -> Vec<String> {
    let plan = project.run("plan --json").ok().json();
    let changes = plan["actions"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|action| action["changes"].as_array().unwrap());
    changes
        .map(|change| {
            format!(
                "{}{}",
                change["path"].as_str().unwrap(),
                if change["force_new"] == true { "!" } else { "" }
            )
        })
        .collect()
}

/// A namespace of the test's own, which is also the default one of its stacks.
struct Namespace(&'static str);

impl Namespace {
    fn new(name: &'static str) -> Self {
        kubectl(&format!("create namespace {name}")).ok();
        Self(name)
    }

    fn with_resources(&self, resources: &str) -> Project {
        let project = with_resources(resources);
        project.change(
            "    allow:",
            &format!("    config: {{ namespace: {} }}\n    allow:", self.0),
        );
        project
    }

    /// One resource, `it`, whose object has that name too. `fields` is the rest of the manifest.
    fn with_object(&self, fields: &str) -> Project {
        self.with_resources(&format!(
            "\n  it:\n    type: k.object\n    config: {}\n",
            named_it(fields)
        ))
    }

    fn kubectl(&self, arguments: &str) -> Run {
        kubectl(&format!("-n {} {arguments}", self.0))
    }

    /// Sends a manifest with a command such as `create` or `apply --server-side`.
    #[track_caller]
    fn send(&self, command: &str, manifest: &str) {
        let folder = Project::empty();
        // kubectl reads a file that begins with a brace as JSON.
        folder.write("manifest.yaml", format!("---\n{manifest}"));
        self.kubectl(&format!(
            "{command} -f {}",
            folder.path("manifest.yaml").display()
        ))
        .ok();
    }

    #[track_caller]
    fn object(&self, kind: &str) -> Value {
        kubernetes_object(&format!("-n {} {kind} it", self.0))
    }

    #[track_caller]
    fn uid(&self, kind: &str) -> String {
        self.object(kind)["metadata"]["uid"]
            .as_str()
            .expect("the object exists")
            .to_owned()
    }

    /// Enforces a ValidatingAdmissionPolicy here, and waits until it refuses the dry run of the
    /// command `offence`.
    fn enforce(&self, operations: &str, validation: &str, offence: &str) {
        let name = self.0;
        let header =
            format!("apiVersion: admissionregistration.k8s.io/v1, metadata: {{ name: {name} }}");
        let rule = format!(
            "{{ apiGroups: ['*'], apiVersions: ['*'], operations: [{operations}], \
             resources: [configmaps, secrets, persistentvolumeclaims] }}"
        );
        let selector = format!("{{ matchLabels: {{ kubernetes.io/metadata.name: {name} }} }}");
        let constraints = format!("{{ resourceRules: [{rule}], namespaceSelector: {selector} }}");
        let policy = format!("{{ matchConstraints: {constraints}, validations: [{validation}] }}");
        self.send(
            "create",
            &format!("{{ {header}, kind: ValidatingAdmissionPolicy, spec: {policy} }}"),
        );
        let binding = format!("{{ policyName: {name}, validationActions: [Deny] }}");
        self.send(
            "create",
            &format!("{{ {header}, kind: ValidatingAdmissionPolicyBinding, spec: {binding} }}"),
        );
        let is_refused = || {
            self.kubectl(&format!("{offence} --dry-run=server"))
                .stderr
                .contains("denied request")
        };
        wait_until("the policy is enforced", is_refused);
    }

    /// Defines the kind `Thing` in the group `NAME.test`, with this schema for its `spec`.
    fn define_things(&self, spec_schema: &str) {
        self.send("create", &definition_of_things(self.0, spec_schema));
        self.kubectl(&format!(
            "wait --for condition=Established crd things.{}.test",
            self.0
        ))
        .ok();
        wait_until("the kind is served", || {
            self.kubectl(&format!("get things.{}.test", self.0)).code == Some(0)
        });
    }

    /// Has the project log in as a service account whose role has these flags of
    /// `kubectl create role`.
    fn confine(&self, project: &mut Project, role: &str) {
        let name = self.0;
        self.kubectl("create serviceaccount confined").ok();
        self.kubectl(&format!("create role confined {role}")).ok();
        self.kubectl(&format!(
            "create rolebinding confined --role confined --serviceaccount {name}:confined"
        ))
        .ok();
        let rights = format!("auth can-i --list --as system:serviceaccount:{name}:confined");
        wait_until("the role is bound", || {
            self.kubectl(&rights).stdout.contains("patch")
        });
        let token = self.kubectl("create token confined").ok().stdout;
        let kubeconfig = std::fs::read_to_string(variable("TEST_KUBECONFIG")).unwrap();
        project.write(
            "confined",
            kubeconfig.replace(&variable("TEST_KUBERNETES_TOKEN"), token.trim()),
        );
        let path = project.path("confined");
        project.set("TEST_KUBECONFIG", path);
    }
}

fn named_it(fields: &str) -> String {
    format!("{{ metadata: {{ name: it }}, {fields} }}")
}

fn definition_of_things(name: &str, spec_schema: &str) -> String {
    let schema = format!("{{ type: object, properties: {{ spec: {spec_schema} }} }}");
    format!(
        "{{ apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{ \
         name: things.{name}.test }}, spec: {{ group: {name}.test, scope: Namespaced, names: {{ \
         kind: Thing, plural: things }}, versions: [{{ name: v1, served: true, storage: true, \
         schema: {{ openAPIV3Schema: {schema} }} }}] }} }}"
    )
}

/// The fields of a workload with one container. Each argument adds fields, and ends in a comma
/// unless it is empty.
fn workload(kind: &str, spec: &str, pod: &str, container: &str) -> String {
    let pod = format!("{{ {pod} containers: [{{ {container} name: app, image: one }}] }}");
    let template = format!("{{ metadata: {{ labels: {{ app: it }} }}, spec: {pod} }}");
    let spec =
        format!("{{ {spec} selector: {{ matchLabels: {{ app: it }} }}, template: {template} }}");
    format!("apiVersion: apps/v1, kind: {kind}, spec: {spec}")
}

const CLAIM: &str = "apiVersion: v1, kind: PersistentVolumeClaim, spec: { accessModes: [ReadWriteOnce], \
     storageClassName: one, resources: { requests: { storage: 2Gi } } }";

/// For what a controller or an informer does in its own time. The limit only turns a hang into a
/// failure.
#[track_caller]
pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    for _ in 0..600 {
        if holds() {
            return;
        }
        std::thread::sleep(Duration::from_millis(200));
    }
    panic!("gave up waiting until {what}");
}

#[test]
fn conforms_and_gives_one_name_another_id_in_each_namespace() {
    let samples = std::fs::read(repository().join("drivers/kubernetes/driver-test.yaml")).unwrap();
    let project = Project::empty().beside_servers();
    let report = project
        .write("driver-test.yaml", samples)
        .run("driver test --json")
        .ok()
        .json();
    let results = report["results"].as_array().unwrap();
    let unpassed: Vec<_> = results
        .iter()
        .filter(|result| result["status"] != "passed")
        .collect();
    // That scenario runs to its end, and counts as skipped only because the two ids differ.
    let reasons: Vec<_> = unpassed.iter().map(|result| &result["reason"]).collect();
    assert_eq!(
        reasons, ["`otherScope` gave an object with another id"; 2],
        "{unpassed:?}"
    );
}

#[test]
fn the_example_is_created_updated_mended_replaced_and_destroyed() {
    let project = example("life");
    let deployment = || kubernetes_object("-n life deployment web");
    let container = || deployment()["spec"]["template"]["spec"]["containers"][0].clone();
    assert_eq!(
        container()["resources"]["limits"],
        json!({"cpu": "500m", "memory": "1Gi"})
    );
    project.run("output address").ok().prints("10.0.0.");

    project
        .change("nginx:1.27", "nginx:1.28")
        .change("cpu: 0.5", "cpu: 500m");
    assert_eq!(
        planned_changes(&project),
        [r#"spec.template.spec.containers[name="web"].image"#]
    );
    project.converge(&["update server"]);
    assert_eq!(container()["image"], "nginx:1.28");

    kubectl("-n life label configmap settings team=other").ok();
    project.run("drift").ok();
    kubectl(r#"-n life patch configmap settings -p '{"data": {"GREETING": "edited"}}'"#).ok();
    kubectl("-n life delete service web").ok();
    project
        .has_drifted(&["service", "settings"])
        .converge(&["create service", "update settings"]);
    let settings = kubernetes_object("-n life configmap settings");
    assert_eq!(
        (
            &settings["data"]["GREETING"],
            &settings["metadata"]["labels"]["team"]
        ),
        (&json!("hello"), &json!("other"))
    );

    let uid = deployment()["metadata"]["uid"].clone();
    project.change("abels: { app: web }", "abels: { app: web, tier: front }");
    assert_eq!(
        planned_changes(&project),
        [
            "spec.selector.matchLabels.tier!",
            "spec.template.metadata.labels.tier"
        ]
    );
    project.converge(&["replace server"]);
    assert_ne!(deployment()["metadata"]["uid"], uid);

    project.run("destroy --yes").ok();
    assert_eq!(
        (kubernetes_object("namespace life"), deployment()),
        (Value::Null, Value::Null)
    );
}

#[test]
fn a_wait_ends_when_the_controller_has_seen_the_update() {
    let namespace = Namespace::new("observed");
    let project = namespace.with_object(&workload("Deployment", "", "", ""));
    let condition = "waitFor: ${self.status.observedGeneration == self.object.metadata.generation}";
    project
        .change(
            "type: k.object",
            &format!("type: k.object\n    {condition}"),
        )
        .converge(&["create it"]);
    project
        .change("image: one", "image: two")
        .converge(&["update it"]);
    assert_eq!(
        namespace.object("deployment")["status"]["observedGeneration"],
        2
    );
}

#[test]
fn an_ignored_field_is_kept_and_not_claimed() {
    let project = example("ignoring");
    let deployment = || kubernetes_object("-n ignoring deployment web");
    project
        .change("replicas: 2", "replicas: 3")
        .change("nginx:1.27", "nginx:1.28")
        .converge(&["update server"]);
    assert_eq!(deployment()["spec"]["replicas"], 2);

    kubectl(r#"-n ignoring patch deployment web --field-manager autoscaler -p '{"spec": {"replicas": 7}}'"#).ok();
    project.run("drift").ok();
    project
        .change("nginx:1.28", "nginx:1.29")
        .converge(&["update server"]);
    let deployment = deployment();
    let managers = deployment["metadata"]["managedFields"]
        .as_array()
        .unwrap()
        .iter();
    let owners = managers.filter(|entry| entry["fieldsV1"]["f:spec"].get("f:replicas").is_some());
    assert_eq!(
        owners.map(|entry| &entry["manager"]).collect::<Vec<_>>(),
        ["autoscaler"]
    );
    assert_eq!(deployment["spec"]["replicas"], 7);
}

#[test]
fn without_a_dry_run_a_plan_is_still_free_of_noise() {
    let project = example("estimated");
    project.change(DRY_RUN_GRANT, "");
    assert_eq!(planned_changes(&project), [""; 0]);
    project
        .change("matchLabels: { app: web }", "matchLabels: { app: other }")
        .change("data: { GREETING: hello }", "data: {}");
    assert_eq!(
        planned_changes(&project)
            .into_iter()
            .filter(|path| path.ends_with('!'))
            .count(),
        1
    );
    assert!(planned_changes(&project).contains(&"data.GREETING".into()));
}

#[test]
fn a_new_order_of_a_list_is_applied() {
    let (first, second) = ("{ name: a, image: x }", "{ name: b, image: x }");
    let project = example("ordered");
    let containers = |list: String| format!("initContainers: [{list}]\n            containers:");
    let (before, after) = (
        containers(format!("{first}, {second}")),
        containers(format!("{second}, {first}")),
    );
    project
        .change("containers:", &before)
        .converge(&["update server"]);
    project.change(&before, &after).converge(&["update server"]);
    assert_eq!(
        kubernetes_object("-n ordered deployment web")["spec"]["template"]["spec"]["initContainers"]
            [0]["name"],
        "b"
    );

    project.change(DRY_RUN_GRANT, "").change(&after, &before);
    assert_eq!(
        planned_changes(&project),
        ["spec.template.spec.initContainers"]
    );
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
    let report_ready =
        r#"patch widgets.example.test w --type merge -p '{"status": {"ready": true}}'"#;
    while child.try_wait().unwrap().is_none() && kubectl(report_ready).code != Some(0) {
        std::thread::sleep(Duration::from_millis(200));
    }
    Run::from(child.wait_with_output().unwrap()).ok();
    assert_eq!(
        kubernetes_object("widgets.example.test w")["status"]["ready"],
        true
    );
    project.run("plan --detailed-exitcode").ok();
    project
        .change("  widget:", "  renamed:")
        .converge(&["move renamed"]);

    project
        .change("size: 1", "size: big")
        .run("apply --yes")
        .exits(1)
        .says("expected numeric");
    project
        .change("size: big", "size: 1")
        .change("shape: round", "shape: square");
    assert_eq!(planned_changes(&project), ["spec.shape!"]);
    project.run("destroy --yes").ok();
    assert_eq!(kubernetes_object("crd widgets.example.test"), Value::Null);
}

#[test]
fn a_conflict_is_explained_and_can_be_forced() {
    let project = config_map("contested");
    project.converge(&["create it"]);
    kubectl(r#"patch configmap contested --field-manager helm -p '{"data": {"a": "theirs"}}'"#)
        .ok();
    project
        .run("apply --yes")
        .exits(1)
        .says(r#"`data.a` by "helm""#)
        .says("forceConflicts: true");
    assert_eq!(
        kubernetes_object("configmap contested")["data"]["a"],
        "theirs"
    );
    project
        .change(" data:", " forceConflicts: true, data:")
        .converge(&["update it"]);
    assert_eq!(kubernetes_object("configmap contested")["data"]["a"], "one");
}

#[test]
fn an_existing_object_is_imported_but_never_taken_unasked() {
    kubectl("create configmap existing --from-literal a=theirs").ok();
    let project = config_map("existing");
    project.run("apply --yes").exits(1).says("adopt");
    assert_eq!(
        kubernetes_object("configmap existing")["data"]["a"],
        "theirs"
    );
    project
        .change(
            "type: k.object",
            "type: k.object\n    import: ConfigMap/default/existing",
        )
        .converge(&["import it"]);
    assert_eq!(kubernetes_object("configmap existing")["data"]["a"], "one");
}

#[test]
fn any_text_arrives_as_it_was_written() {
    let project = config_map("verbatim");
    project
        .change(
            "a: one",
            r#"a: "é😀 \u0085 \u2028 \u007f \0 <&> \\/ \t\r\n""#,
        )
        .converge(&["create it"]);
    assert_eq!(
        kubernetes_object("configmap verbatim")["data"]["a"],
        "é😀 \u{85} \u{2028} \u{7f} \0 <&> \\/ \t\r\n"
    );
}

#[test]
fn a_mistake_shows_in_the_plan() {
    config_map("mistaken")
        .change(" data:", " dta:")
        .run("plan")
        .exits(1)
        .says(".dta: field not declared in schema");
    let secret = with_object(
        "{ apiVersion: v1, kind: Secret, metadata: { name: mistaken }, data: { a: not base64 } }",
    );
    secret.run("plan").exits(1).says("illegal base64");
    config_map("mistaken, uid: copied")
        .run("plan")
        .exits(1)
        .says("the cluster sets `metadata.uid`");
    let scoped =
        with_object("{ apiVersion: v1, kind: Namespace, metadata: { name: a, namespace: b } }");
    scoped
        .run("plan")
        .exits(1)
        .says("a Namespace belongs to no namespace");
}
