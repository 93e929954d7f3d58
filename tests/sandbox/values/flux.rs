//! Rendering Flux objects.

use std::sync::Arc;

use caisson_model::SourceFile;
use caisson_sandbox::values::{
    Format, ManifestFile, NoObjects, ObjectKey, ObjectProvider, RenderRequest,
};
use expect_test::expect;
use serde_json::{Value as Json, json};

use super::file;
use super::stack::problem;

fn object(api: &str, kind: &str, name: &str, body: &str) -> String {
    format!(
        "---\napiVersion: {api}\nkind: {kind}\nmetadata: {{ name: {name}, namespace: apps }}\n\
         {body}\n"
    )
}

fn config_map(name: &str, body: &str) -> String {
    object("v1", "ConfigMap", name, body)
}

fn secret(name: &str, body: &str) -> String {
    object("v1", "Secret", name, body)
}

fn release(name: &str, spec: &str) -> String {
    object(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        name,
        &format!("spec: {spec}"),
    )
}

fn kustomization(name: &str, spec: &str) -> String {
    object(
        "kustomize.toolkit.fluxcd.io/v1",
        "Kustomization",
        name,
        &format!("spec: {spec}"),
    )
}

fn folder(files: &[(&str, String)]) -> RenderRequest {
    let manifest = |(name, text): &(&str, String)| ManifestFile {
        file: file(name, text),
        location: Some(format!("/repo/{name}")),
    };
    RenderRequest {
        manifests: files.iter().map(manifest).collect(),
        ..RenderRequest::default()
    }
}

/// These objects under a Kustomization with this `postBuild`.
fn built(post_build: &str, objects: &[String]) -> RenderRequest {
    folder(&[
        (
            "ks.yaml",
            kustomization(
                "ks",
                &format!("{{ path: ./apps, postBuild: {post_build} }}"),
            ),
        ),
        ("apps/all.yaml", objects.concat()),
    ])
}

struct Rendered {
    objects: Vec<Json>,
    problems: String,
    parsed: u32,
}

impl Rendered {
    fn named(&self, name: &str) -> &Json {
        self.objects
            .iter()
            .find(|object| object["metadata"]["name"] == name)
            .unwrap_or_else(|| panic!("{}", self.problems))
    }

    fn values(&self, name: &str) -> &Json {
        &self.named(name)["spec"]["values"]
    }
}

fn render_with(request: RenderRequest, provider: &mut dyn ObjectProvider) -> Rendered {
    let mut values = super::start();
    let mut rendering = values.render(request, provider).unwrap();
    let objects = std::iter::from_fn(|| rendering.next_object(Format::Json).unwrap());
    let objects = objects
        .map(|json| serde_json::from_str(&json).unwrap())
        .collect();
    Rendered {
        objects,
        problems: rendering
            .problems
            .iter()
            .map(|each| problem(each) + "\n")
            .collect(),
        parsed: rendering.parsed,
    }
}

fn render(request: RenderRequest) -> Rendered {
    render_with(request, &mut NoObjects)
}

#[test]
fn references_apply_in_order_under_inline_values() {
    let objects = [
        config_map(
            "base",
            "data: { values.yaml: \"a: {b: 1, c: yes}\\n---\\n\
             lost: 1\", port: 80, csv: 'a,b', empty: '' }",
        ),
        secret(
            "login",
            "data: { user: bG9zdA==, damaged: '*' }\nstringData: { user: ada }",
        ),
        secret(
            "sealed",
            "stringData: { values.yaml: 'ENC[AES256_GCM,data:x]', token: 'ENC[AES256_GCM,data:x]' \
             }",
        ),
        release(
            "web",
            "{ values: { a: { inline: 1 } }, valuesFrom: [
            { kind: ConfigMap, name: base },
            { kind: ConfigMap, name: base, valuesKey: empty },
            { kind: ConfigMap, name: base, valuesKey: gone, optional: true },
            { kind: ConfigMap, name: base, valuesKey: port, targetPath: a.b },
            { kind: ConfigMap, name: base, valuesKey: port, targetPath: a.inline },
            { kind: ConfigMap, name: base, valuesKey: csv, targetPath: csv, literal: true },
            { kind: Secret, name: login, valuesKey: user, targetPath: user },
            { kind: Secret, name: sealed },
            { kind: Secret, name: sealed, valuesKey: token, targetPath: token } ] }",
        ),
    ];
    let request = folder(&[("all.yaml", objects.concat())]);
    let (masked, shown) = (
        render(request.clone()),
        render(RenderRequest {
            show_secrets: true,
            ..request
        }),
    );
    let values = json!({ "a": { "b": 80, "c": true, "inline": 1 }, "csv": "a,b", "user": "ada", "token": "..PLACEHOLDER_token.." });
    assert_eq!(shown.named("web")["spec"], json!({ "values": values }));
    assert_eq!(masked.values("web")["user"], "(secret)");
    assert_eq!(
        masked.named("login")["stringData"],
        json!({ "user": "(secret)" })
    );
    assert_eq!(masked.problems, "");
}

#[test]
fn every_broken_release_is_reported() {
    let objects = [
        config_map(
            "odd",
            "data: { list: '- a', map: {} }\nbinaryData: { values.yaml: YTogMQ== }",
        ),
        release(
            "one",
            "{ valuesFrom: [{ kind: ConfigMap, name: gone }, { kind: Pod, name: p, optional: true \
             }] }",
        ),
        release(
            "two",
            "{ valuesFrom: [{ kind: ConfigMap, name: odd, valuesKey: list, optional: true }] }",
        ),
        release(
            "three",
            "{ valuesFrom: [{ kind: ConfigMap, name: odd, valuesKey: map, optional: true }] }",
        ),
        release("fine", "{ valuesFrom: [{ kind: ConfigMap, name: odd }] }"),
        release("far", "{ valuesFrom: [{ kind: ConfigMap, name: odd }] }").replace("apps", "other"),
    ];
    let others = [
        (
            "chart.yaml",
            "apiVersion: v1\nkind: {{ .Kind }}\n{{- end }}".into(),
        ),
        ("notes.yaml", "a: [".into()),
    ];
    let rendered = render(folder(
        &[
            &[
                ("all.yaml", objects.concat()),
                ("bad.yaml", config_map("c", "data: [")),
            ],
            &others[..],
        ]
        .concat(),
    ));
    assert_eq!(rendered.values("fine"), &json!({ "a": 1 }));
    expect![[r#"
        Error at bad.yaml@80..81: bad YAML: unclosed bracket '['
        Error at all.yaml@286..296: HelmRelease apps/one: ConfigMap apps/gone was not found (add its manifest, or set `optional: true`; if it is generated, read the output of `kustomize build`)
        Error at all.yaml@313..320: HelmRelease apps/one: cannot read values from the kind `Pod` (choose from: ConfigMap, Secret)
        Error at all.yaml@84..95: HelmRelease apps/two: ConfigMap apps/odd: values must be a map, not a list (write them as `key: value` lines)
        Error at all.yaml@97..100: HelmRelease apps/three: ConfigMap apps/odd, key `map`: expected a string, found a map (`optional` skips only what is absent; a cluster may treat this entry differently)
        Error at all.yaml@1020..1029: HelmRelease other/far: ConfigMap other/odd was not found (did you mean ConfigMap apps/odd?)
        Warning at all.yaml@121..142: ConfigMap apps/odd, key `values.yaml`: this is read from `binaryData`, which a cluster's Flux does not see (move it to `data`)
    "#]].assert_eq(&rendered.problems);
}

#[test]
fn post_build_substitutes_in_the_written_text() {
    let values = r#"{ port: "${PORT}", flag: "${FLAG}", list: "${LIST}", none: "${UNSET}", kept: '${Q:="5"}', word: yes,
        "${KEY}": $$, lines: "${LINES}", date: 2031-04-05, mode: 0755, url: "db://u:${PASSWORD}@h" }"#;
    let objects = [
        config_map(
            "vars",
            r#"data: { PORT: "1", FLAG: "yes", LINES: "a\nb\n" }"#,
        ),
        secret("hidden", "stringData: { PASSWORD: hunter2 }"),
        release("web", &format!("{{ values: {values} }}")),
        config_map(
            "script, annotations: { kustomize.toolkit.fluxcd.io/substitute: disabled }",
            "data: { a: '${a.b} $$' }",
        ),
    ];
    let from = "[{ kind: ConfigMap, name: vars }, { kind: Secret, name: hidden }]";
    let rendered = render(built(
        &format!(
            "{{ substituteFrom: {from}, substitute: {{ PORT: 80, LIST: '[a, b]', KEY: k, M: {{}} \
             }} }}"
        ),
        &objects,
    ));
    expect![[r#"
        {"date":"2031-04-05T00:00:00Z","flag":true,"k":"$","kept":"5","lines":"ab","list":["a","b"],"mode":493,"none":null,"port":80,"url":"(secret)","word":"yes"}
        Debug at ks.yaml@273..274: `substitute` drops `M`, which is a map and not a scalar
    "#]].assert_eq(&format!("{}\n{}", rendered.values("web"), rendered.problems));
    assert_eq!(rendered.named("script")["data"]["a"], "${a.b} $$");
}

/// The expected data is what `flux build kustomization --dry-run` 2.8.8 gave.
#[test]
fn manifests_are_read_as_kustomize_reads_them() {
    let data = "\
data:
  base: &base { p: 1, q: 2 }
  merged: { q: 3, <<: *base }
  short: 2031-4-5
  spaced: 2031-04-05 06:07:08
  zoned: 2031-04-05T06:07:08.50+02:00
  zoneless: 2031-04-05T06:07:08
  impossible: 2031-02-30
  last: |
    no break";
    let rendered = render(folder(&[(
        "a.yaml",
        config_map("c", data).trim_end().into(),
    )]));
    let expected = json!({
        "base": { "p": 1, "q": 2 },
        "merged": { "p": 1, "q": 3 },
        "short": "2031-04-05T00:00:00Z",
        "spaced": "2031-04-05T06:07:08Z",
        "zoned": "2031-04-05T06:07:08.5+02:00",
        "zoneless": "2031-04-05T06:07:08",
        "impossible": "2031-02-30",
        "last": "no break",
    });
    assert_eq!(rendered.named("c")["data"], expected);
    expect![[r#"
        Error at a.yaml@88..92: bad YAML: the key `a` is written twice (remove one of them, since kustomize refuses this)
    "#]].assert_eq(&render(folder(&[("a.yaml", config_map("c", "data: { a: x, a: z }"))])).problems);
}

#[test]
fn the_part_of_a_secret_after_a_comma_does_not_show_as_a_key() {
    let objects = [
        secret("login", "stringData: { password: 'hun,ter=2' }"),
        release(
            "web",
            "{ valuesFrom: [{ kind: Secret, name: login, valuesKey: password, targetPath: \
             password }] }",
        ),
    ];
    let request = folder(&[("all.yaml", objects.concat())]);
    assert_eq!(render(request.clone()).values("web"), "(secret)");
    let shown = render(RenderRequest {
        show_secrets: true,
        ..request
    });
    assert_eq!(shown.values("web"), &json!({ "password": "hun", "ter": 2 }));
}

#[test]
fn nothing_runs_without_variables_unless_asked() {
    let objects = [config_map("c", "data: { a: 'x${A:-d} $${b}' }")];
    assert_eq!(
        render(built("{}", &objects)).named("c")["data"]["a"],
        "x${A:-d} $${b}"
    );
    assert_eq!(
        render(built("{ substituteStrategy: Always }", &objects)).named("c")["data"]["a"],
        "xd ${b}"
    );
}

#[test]
fn a_long_line_is_folded_before_substitution() {
    let objects = [config_map(
        "c",
        &format!(
            "data: {{ short: '${{A// /_}}', long: '{}${{A// /_}}' }}",
            "x".repeat(80)
        ),
    )];
    let rendered = render(built("{ substitute: { A: a b } }", &objects));
    assert_eq!(
        rendered.named("c")["data"],
        json!({ "short": "a_b", "long": "x".repeat(80) + "a b" })
    );
}

#[test]
fn missing_objects_warn_and_fail_when_strict() {
    let from = "[{ kind: Secret, name: z }, { kind: Secret, name: empty }, { kind: Secret, name: z }, { kind: ConfigMap, name: gone },
        { kind: Secret, name: maybe, optional: true }]";
    let objects = [
        secret("empty", ""),
        config_map("c", "data: { a: '${UNSET}' }"),
    ];
    let request = built(
        &format!("{{ substitute: {{ A: a }}, substituteFrom: {from} }}"),
        &objects,
    );
    expect![[r#"
        Warning at ks.yaml@285..295: Kustomization apps/ks: ConfigMap apps/gone was not found (add its manifest, or set `optional: true`; if it is generated, read the output of `kustomize build`)
        Warning at ks.yaml@197..204: unreadable Secrets in `substituteFrom`: empty, z (they are absent or have no keys, so their variables are unset here; a cluster may differ)
    "#]].assert_eq(&render(request.clone()).problems);
    expect![[r#"
        Error at ks.yaml@197..204: Kustomization apps/ks: Secret apps/z was not found (did you mean `c`?)
        Error at ks.yaml@255..262: Kustomization apps/ks: Secret apps/z was not found (did you mean `c`?)
        Error at ks.yaml@285..295: Kustomization apps/ks: ConfigMap apps/gone was not found (add its manifest, or set `optional: true`; if it is generated, read the output of `kustomize build`)
        Error at apps/all.yaml@162..170: ConfigMap apps/c: the variable `UNSET` is not set (set it, or give a default: `${UNSET:-text}`)
        Warning at ks.yaml@197..204: unreadable Secrets in `substituteFrom`: empty, z (they are absent or have no keys, so their variables are unset here; a cluster may differ)
    "#]].assert_eq(&render(RenderRequest { strict: true, ..request }).problems);
}

#[test]
fn a_bad_name_or_value_fails_the_build() {
    let objects = [config_map("c", "data: { a: '${A}' }")];
    let problems = [
        "{ substitute: { a-b: x } }",
        "{ substitute: { A: 'x: y' } }",
    ]
    .map(|it| render(built(it, &objects)).problems);
    expect![[r#"
        Error at apps/all.yaml@47..54: ConfigMap apps/c: `a-b` cannot name a variable (in `postBuild`, use letters, digits and `_`, and do not start with a digit)
        Error at apps/all.yaml@86..90: ConfigMap apps/c: after substitution: bad YAML: mapping values are not allowed in this context (a variable's value is pasted in as YAML text, and this one or one near it breaks the object)
    "#]].assert_eq(&problems.concat());
}

#[test]
fn each_object_belongs_to_the_nearest_kustomization() {
    let uses = |name| config_map(name, "data: { a: '${WHO}' }");
    let request = folder(&[
        (
            "a/inner.yaml",
            kustomization(
                "inner",
                "{ path: a/b/, postBuild: { substitute: { WHO: 'inner of ${WHO}' } } }",
            ),
        ),
        ("a/b/deep.yaml", uses("deep")),
        ("a/near.yaml", uses("near")),
        ("ab/beside.yaml", uses("beside")),
        (
            "clusters/prod/outer.yaml",
            kustomization(
                "outer",
                "{ path: ./a, postBuild: { substitute: { WHO: outer } } }",
            ),
        ),
    ]);
    let owners = |rendered: Rendered| {
        ["deep", "near", "beside"].map(|name| rendered.named(name)["data"]["a"].clone())
    };
    assert_eq!(
        owners(render(request.clone())),
        ["inner of outer", "outer", "${WHO}"]
    );
    assert_eq!(
        owners(render(RenderRequest {
            kustomization: Some("apps/outer".into()),
            ..request.clone()
        })),
        ["outer"; 3]
    );
    expect![[r#"
        Error at --kustomization outr: there is no Kustomization `outr` (did you mean `outer`?)
    "#]]
    .assert_eq(
        &render(RenderRequest {
            kustomization: Some("outr".into()),
            ..request
        })
        .problems,
    );
}

#[test]
fn the_provider_is_asked_once_for_what_is_missing() {
    struct Cluster(Vec<String>);
    impl ObjectProvider for Cluster {
        fn lookup(&mut self, key: &ObjectKey) -> Option<Arc<SourceFile>> {
            self.0.push(format!(
                "{} {}/{}",
                key.kind,
                key.namespace.as_deref().unwrap(),
                key.name
            ));
            (key.name == "live")
                .then(|| file("live", &config_map("live", "data: { values.yaml: 'a: 1' }")))
        }
    }
    let spec = "{ valuesFrom: [{ kind: ConfigMap, name: live }, { kind: Secret, name: gone, optional: \
         true }] }";
    let mut cluster = Cluster(Vec::new());
    let rendered = render_with(
        folder(&[("all.yaml", release("a", spec) + &release("b", spec))]),
        &mut cluster,
    );
    assert_eq!(
        (rendered.objects.len(), rendered.values("b")),
        (2, &json!({ "a": 1 }))
    );
    assert_eq!(cluster.0, ["ConfigMap apps/live", "Secret apps/gone"]);
}

#[test]
fn equal_text_is_parsed_once() {
    let shared = [("one", 1), ("copy", 1), ("other", 2)].map(|(name, n)| {
        let releases = (0..20).map(|i| {
            release(
                &format!("{name}{i}"),
                &format!("{{ valuesFrom: [{{ kind: ConfigMap, name: {name} }}] }}"),
            )
        });
        config_map(name, &format!("data: {{ values.yaml: 'a: {n}' }}"))
            + &releases.collect::<String>()
    });
    let rendered = render(folder(&[("all.yaml", shared.concat())]));
    assert_eq!(
        (rendered.parsed, rendered.values("other7")),
        (2, &json!({ "a": 2 }))
    );
}
