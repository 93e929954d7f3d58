//! Plain files, secrets, limits and a stack's patches.

use caisson_model::rendering::Problem;
use caisson_model::rendering::manifests::{ManifestSource, Manifests, Patch};
use caisson_model::{Value, stored};
use serde_json::json;

use super::render;

const WEB: &str = "apiVersion: apps/v1
kind: Deployment
metadata: { name: web, labels: { tier: front } }
spec:
  template:
    spec:
      containers:
        - { name: a, image: a, ports: [{ containerPort: 80, protocol: TCP }] }
        - { name: b, image: b }
---
{ apiVersion: v1, kind: ConfigMap, metadata: { name: words, namespace: far }, data: { a: '1' } }
";

const ENCRYPTED: &str = "apiVersion: v1
kind: Secret
metadata: { name: s }
stringData:
  a: ENC[AES256_GCM,data:eA==,iv:eA==,tag:eA==,type:str]
sops: { version: 3.9.0 }
";

fn read(folder: &[(&str, &str)]) -> Result<Manifests, Vec<Problem>> {
    render(&ManifestSource::File("a.yaml".into()), &[], folder).0
}

fn build(folder: &[(&str, &str)]) -> Result<Manifests, Vec<Problem>> {
    render(&ManifestSource::Kustomization(".".into()), &[], folder).0
}

/// Secrets keep their `$secret`.
fn objects(outcome: Result<Manifests, Vec<Problem>>) -> Vec<serde_json::Value> {
    let manifests = outcome.unwrap_or_else(|problems| panic!("{}", problems[0].message));
    let objects = manifests.objects.iter();
    objects
        .map(|(object, _)| serde_json::to_value(&object.manifest).unwrap())
        .collect()
}

fn first_problem(outcome: Result<Manifests, Vec<Problem>>) -> Problem {
    outcome.err().unwrap().remove(0)
}

fn line_of(problem: &Problem) -> usize {
    let place = problem.place.as_ref().unwrap();
    place.text[..place.range.start as usize]
        .matches('\n')
        .count()
        + 1
}

fn patched(patches: serde_json::Value) -> Manifests {
    let value = |json: &serde_json::Value| -> Value {
        stored::from_slice(json.to_string().as_bytes()).unwrap()
    };
    let mut list = Vec::new();
    for pair in patches.as_array().unwrap() {
        let (target, patch) = (value(&pair[0]), value(&pair[1]));
        list.push(Patch { target, patch });
    }
    let source = ManifestSource::File("a.yaml".into());
    render(&source, &list, &[("a.yaml", WEB)]).0.ok().unwrap()
}

#[test]
fn a_file_is_read_as_kubectl_reads_it() {
    let text = "---\n# nothing\n---\napiVersion: v1\nkind: List\nitems:\n\
                - apiVersion: v1\n  kind: PodList\n  items:\n  - { a: yes, b: '${x}' }\n";
    let manifests = read(&[("a.yaml", text)]);
    assert_eq!(manifests.as_ref().ok().unwrap().objects[0].0.line, Some(10));
    let pod = json!({ "apiVersion": "v1", "kind": "Pod", "a": true, "b": "${x}" });
    assert_eq!(objects(manifests), [pod]);
}

#[test]
fn json_objects_may_follow_one_another() {
    let one = "{\n\t\"apiVersion\": \"v1\", \"kind\": \"A\", \"a\": \"\\ud83d\\ude00\"}";
    let found = objects(read(&[("a.yaml", &format!("\u{feff}{one}{one}\r\n{one}"))]));
    assert_eq!((found.len(), &found[2]["a"]), (3, &json!("😀")));
    let problem = first_problem(read(&[("a.yaml", &format!("{one}\n{{\"a\": }}"))]));
    assert_eq!(
        (problem.message.as_str(), line_of(&problem)),
        ("bad JSON", 3)
    );
}

#[test]
fn a_document_with_no_kind_is_refused_at_its_place() {
    let problem = first_problem(read(&[("a.yaml", &format!("{WEB}---\napiVersion: v1\n"))]));
    assert_eq!(problem.message, "this document has no `kind`");
    assert_eq!(line_of(&problem), 13);
}

#[test]
fn an_error_near_a_secret_has_no_excerpt() {
    for text in [
        "kind: Secret\ndata: { a: [hush }\n",
        "stringData: { a: hush }\n",
        "hush\n",
    ] {
        let problem = first_problem(read(&[("a.yaml", text)]));
        assert!(problem.place.unwrap().is_secret && !problem.message.contains("hush"));
    }
    let generator = "secretGenerator: [{ name: s, literals: [hush] }]";
    let problem = first_problem(build(&[("kustomization.yaml", generator)]));
    assert!(problem.place.unwrap().is_secret && !problem.message.contains("hush"));
}

#[test]
fn what_was_decrypted_is_secret_and_what_was_not_is_refused() {
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "s" },
        "stringData": { "a": { "$secret": "hush" } },
    });
    let opened = json!({ "documents": [secret], "text": { "$secret": "A=hush" } }).to_string();
    let locked = json!({ "documents": [], "reason": "no key", "advice": "get one" }).to_string();
    let folder = |kustomization, companion| {
        [
            ("kustomization.yaml", kustomization),
            ("a.yaml", ENCRYPTED),
            ("\0sops:a.yaml", companion),
        ]
    };
    let (listed, generated) = (
        "resources: [a.yaml]",
        "secretGenerator: [{ name: s, envs: [a.yaml] }]",
    );
    assert_eq!(
        objects(read(&folder("", &opened))),
        objects(build(&folder(listed, &opened)))
    );
    assert_eq!(objects(read(&folder("", &opened))), [secret]);
    let made = objects(build(&folder(generated, &opened)));
    assert_eq!(made[0]["data"]["A"], json!({ "$secret": "aHVzaA==" }));
    for outcome in [
        read(&folder("", &locked)),
        build(&folder(listed, &locked)),
        build(&folder(generated, &locked)),
    ] {
        assert_eq!(first_problem(outcome).help.unwrap(), "no key; get one");
    }
}

#[test]
fn each_call_asks_for_a_whole_level_of_files() {
    let folder = [
        (
            "kustomization.yaml",
            "resources: [base]\ncomponents: [part]\npatches: [{ path: p.yaml }]",
        ),
        ("p.yaml", ""),
        ("base/kustomization.yaml", "resources: [a.yaml]"),
        ("base/a.yaml", WEB),
        (
            "part/kustomization.yaml",
            "kind: Component\nconfigMapGenerator: [{ name: c, files: [f] }]",
        ),
        ("part/f", "text"),
    ];
    let (outcome, calls) = render(&ManifestSource::Kustomization(".".into()), &[], &folder);
    assert_eq!((objects(outcome).len(), calls), (3, 4));
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    for (setting, message) in [
        ("helmCharts: [{ name: a }]", "`helmCharts` is not supported"),
        (
            "resources: ['https://me:hush@example.com/a?ref=b']",
            "https://example.com/a is a remote",
        ),
        (
            "transformers: ['{ apiVersion: a/v1, kind: Mine }']",
            "the transformer `Mine` is not",
        ),
        ("images: [{ name: a, tag: b }]", "unknown key `tag`"),
    ] {
        let problem = first_problem(build(&[(
            "kustomization.yaml",
            &format!("namespace: a\n{setting}"),
        )]));
        assert!(problem.message.starts_with(message), "{}", problem.message);
        assert_eq!(line_of(&problem), 2);
    }
}

#[test]
fn builds_that_grow_without_end_are_stopped() {
    let mut files = vec![(
        "kustomization.yaml".to_owned(),
        "resources: [l40]".to_owned(),
    )];
    files.push((
        "l0/kustomization.yaml".to_owned(),
        "resources: []".to_owned(),
    ));
    for below in 0..40 {
        let text = format!("resources: [../l{below}, ../l{below}]");
        files.push((format!("l{}/kustomization.yaml", below + 1), text));
    }
    let folder: Vec<_> = files
        .iter()
        .map(|(name, text)| (name.as_str(), text.as_str()))
        .collect();
    assert!(
        first_problem(build(&folder))
            .message
            .contains("more than 10000")
    );
    let copies: Vec<_> = (0..40)
        .map(|step| json!({ "op": "copy", "from": "/spec", "path": format!("/spec/{step}") }))
        .collect();
    let failed = patched(json!([[{ "name": "web" }, copies]])).failed_patches;
    assert!(failed[0].1.message.contains("past the limit"));
}

#[test]
fn a_merge_changes_only_what_it_names_and_keeps_secrets() {
    let containers = json!([
        { "name": "b", "image": { "$secret": "hush" } },
        { "name": "a", "ports": [{ "containerPort": 80, "name": "http" }] },
    ]);
    let merge = json!({ "spec": { "template": { "spec": { "containers": containers } } } });
    let manifests = patched(json!([
        [{ "namespace": "home" }, merge],
        [{ "kind": "ConfigMap" }, "$patch: delete"],
        [{ "labelSelector": "tier=front" }, null],
        [{ "name": "w.b" }, [{ "op": "add", "path": "/metadata/annotations/a", "value": "b" }]],
        [{ "name": "none" }, null],
    ]));
    assert_eq!(manifests.objects[0].1, [0, 2, 3]);
    assert_eq!(manifests.unmatched_patches, [4]);
    let [web] = &objects(Ok(manifests))[..] else {
        panic!("the ConfigMap is still there")
    };
    assert_eq!(web["metadata"]["annotations"], json!({ "a": "b" }));
    let port = json!({ "containerPort": 80, "name": "http", "protocol": "TCP" });
    assert_eq!(
        web["spec"]["template"]["spec"]["containers"],
        json!([
            { "name": "a", "image": "a", "ports": [port] },
            { "name": "b", "image": { "$secret": "hush" } },
        ])
    );
}

#[test]
fn a_bad_patch_is_reported_by_its_position() {
    let manifests = patched(json!([
        [{ "knid": "Deployment" }, null],
        [{}, [{ "op": "remove", "path": "/spec/none" }]],
        [{}, 1],
    ]));
    let failed = &manifests.failed_patches;
    assert_eq!(
        failed.iter().map(|(at, _)| *at).collect::<Vec<_>>(),
        [0, 1, 2]
    );
    assert_eq!(failed[0].1.help.as_deref(), Some("did you mean `kind`?"));
    assert!(
        failed[1]
            .1
            .message
            .starts_with("Deployment web: cannot remove `/spec/none`")
    );
}
