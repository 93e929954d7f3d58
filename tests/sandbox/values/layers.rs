//! A stack's `valuesFrom`, `values`, `--set` and `substituteFrom`.

use caisson_model::values::{Layer, ObjectReference, Place, Placement, Query, Scope};
use expect_test::expect;
use serde_json::json;

use super::file;
use super::stack::{ROOT, Stack, X, file_layer};

const SOURCES: &str = "\
apiVersion: v1
kind: ConfigMap
metadata: { name: platform, namespace: one }
data:
  values.yaml: |
    db:
      host: db.one
  REGION: eu
---
apiVersion: v1
kind: Secret
metadata: { name: login }
data: { password: aHVudGVyMiwx, damaged: '*' }
stringData: { values.yaml: 'db: { user: ada }', broken: 'a: %hunter2', sealed: 'ENC[AES256_GCM,data:x]' }
";

fn reference(kind: &str, name: &str, optional: bool) -> ObjectReference {
    ObjectReference {
        kind: kind.into(),
        name: name.into(),
        namespace: None,
        optional,
        origin: Place::Argument("entry".into()),
    }
}

fn object(kind: &str, name: &str, key: Option<&str>, placement: Placement) -> Layer {
    Layer::Object {
        reference: reference(kind, name, false),
        values_key: key.map(Into::into),
        placement,
    }
}

fn with_layers(stack: &mut Stack, layers: Vec<Layer>) {
    stack.root(Scope {
        layers,
        sources: vec![file("sources.yaml", SOURCES)],
        ..Scope::default()
    });
}

#[test]
fn layers_merge_in_rank_and_explain_names_each() {
    let mut stack = Stack::new();
    let layers = vec![
        file_layer(
            "defaults.yaml",
            "db:\n  host: localhost\n  port: 1\n---\nports: [{name: a, n: 1}]\n",
        ),
        object("ConfigMap", "platform", None, Placement::default()),
        object("Secret", "login", None, Placement::default()),
        object(
            "Secret",
            "login",
            Some("password"),
            Placement {
                target_path: Some("db.password".into()),
                literal: true,
            },
        ),
        Layer::Object {
            reference: reference("Secret", "gone", true),
            values_key: None,
            placement: Placement::default(),
        },
        Layer::Template(stack.site(
            json!({ "db": "${{port = x.port}}", "url": "${values.db.host}:${values.db.port}" }),
        )),
        Layer::Set("db.host=cli".into()),
        Layer::Set("ports[1].name=b".into()),
    ];
    with_layers(&mut stack, layers);
    assert_eq!(stack.eval("values.db.host"), r#""cli""#);
    expect![[r#"{"db":{"host":"cli","password":{secret "hunter2,1"},"port":2,"user":{secret "ada"}},"ports":[{"false":1,"name":"a"},{"name":"b"}],"url":"cli:2"} reads [0]"#]].assert_eq(&stack.node(X, json!({ "port": 2 })).eval("values"));
    let paths = [
        "db.host",
        "db.port",
        "db.password",
        r#"ports[name="a"].name"#,
        "ports[0]",
        "absent",
    ];
    let explained = paths.map(|path| {
        format!(
            "{path}\n{}",
            stack.tell(Query::Explain(ROOT, path.parse().unwrap()))
        )
    });
    expect![[r#"
        db.host
        --set db.host=cli "cli"
        sources.yaml@113..125 "db.one"
        defaults.yaml@6..21 "localhost"
        db.port
        db@ 2
        defaults.yaml@24..31 1
        db.password
        sources.yaml@205..227 concealed "(secret)"
        ports[name="a"].name
        defaults.yaml@45..52 "a"
        ports[0]
        defaults.yaml@44..45 {"false":1,"name":"a"}
        absent
    "#]]
    .assert_eq(&explained.concat());
}

#[test]
fn every_broken_layer_is_reported_without_its_secret() {
    let mut stack = Stack::new();
    let at = |path: &str| Placement {
        target_path: Some(path.into()),
        literal: false,
    };
    let layers = vec![
        file_layer("tabs.yaml", "a:\n\tb: 1\n"),
        file_layer("list.yaml", "- a\n"),
        object("ConfigMap", "platfrom", None, Placement::default()),
        object(
            "ConfigMap",
            "platform",
            Some("values.yml"),
            Placement::default(),
        ),
        object("Configmap", "platform", None, Placement::default()),
        object("Secret", "login", Some("damaged"), Placement::default()),
        object("Secret", "login", Some("broken"), Placement::default()),
        object("Secret", "login", Some("password"), at("p")),
        object("Secret", "login", Some("sealed"), Placement::default()),
        Layer::Set("novalue".into()),
    ];
    with_layers(&mut stack, layers);
    expect![[r#"
        Error at tabs.yaml@4..5: bad YAML: a tab is used for indentation (indent with spaces)
        Error at list.yaml@0..0: values must be a map, not a list (write them as `key: value` lines)
        Error at entry: ConfigMap platfrom was not found (did you mean `platform`?)
        Error at entry: ConfigMap one/platform has no key `values.yml` (did you mean `values.yaml`?)
        Error at entry: cannot read values from the kind `Configmap` (did you mean `ConfigMap`?)
        Error at sources.yaml@229..241 concealed: Secret login, key `damaged`: this is not valid base64
        Error at sources.yaml@292..313 concealed: bad YAML
        Error at entry: cannot set `p`: a key has no value (a comma starts another assignment; write `\,` to keep one in a value)
        Error at --set novalue: there is no `=` (write it as PATH=VALUE)
        Warning at entry: Secret login is encrypted with SOPS, so placeholders stand for its values (decrypt it first if resources need the real values)"#]].assert_eq(&stack.tell(Query::CheckScope(ROOT)));
}

#[test]
fn substitute_from_gives_variables_and_warns_of_a_missing_object() {
    let mut stack = Stack::new();
    let substitute_from = vec![
        reference("ConfigMap", "platform", false),
        reference("Secret", "gone", false),
    ];
    stack.root(Scope {
        substitute_from,
        sources: vec![file("sources.yaml", SOURCES)],
        ..Scope::default()
    });
    assert_eq!(stack.eval("REGION"), r#""eu""#);
    expect![
        "Warning at entry: Secret gone was not found (add its manifest, or set `optional: true`; \
         if it is generated, read the output of `kustomize build`)"
    ]
    .assert_eq(&stack.tell(Query::CheckScope(ROOT)));
}
