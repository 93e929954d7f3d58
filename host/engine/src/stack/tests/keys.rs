//! The keys of a stack file.

use expect_test::expect;

use super::{Files, check, load, report};
use crate::options::Overrides;
use crate::stack;
use crate::stack::model::{BlockKind, LayerBlock, Tree};

pub(crate) const EVERYTHING: &str = r#"
name: shop
state: shop.db
drivers:
  fs: { allow: { write: [out] }, limits: { memory: 512MiB } }
  random:
  forge:
    source: https://example.com/forge.wasm
    sha256: sha256:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA
    credentials: [{ for: "https://example.com", headers: { Authorization: "${TOKEN}" } }]
sources: [manifests, manifests/a.yaml]
valuesFrom:
  - { file: ./defaults.yaml }
  - { file: absent.yaml, optional: yes }
  - { kind: ConfigMap, name: platform, valuesKey: v, targetPath: a.b, literal: true }
values: { sites: { eu: 1 } }
substitute: { VERSION: 1.10 }
substituteFrom: [{ kind: Secret, name: s }]
variables: [REGION, { name: SALT, secret: true }]
environments:
  dev:
  prod: { state: prod.db, valuesFrom: [{ file: prod.yaml }], values: { a: 1 } }
  unread: { valuesFrom: [{ file: absent.yaml }] }
locals: { banner: "${upper(VERSION)}" }
resources:
  site:
    type: fs.file
    forEach: ${values.sites}
    dependsOn: [motd, db/role]
    config: { path: "out/${each.key}" }
    protected: true
    waitFor: ${self.id != ""}
lookups:
  motd: { type: fs.file, config: { path: out/motd } }
stacks:
  db: { source: ./db, values: { owner: me }, movedFrom: old }
outputs: { dsn: "${db.dsn}" }
removed: [gone]
=== defaults.yaml
=== prod.yaml
=== extra.yaml
=== manifests/a.yaml
=== manifests/deep/b.JSON
=== manifests/README.md
=== db/caisson.yml
resources: { role: { type: postgres.role } }
"#;

fn load_in(environment: Option<&str>, fixture: &str) -> Tree {
    let environment = environment.map(str::to_owned);
    stack::load(
        &Files::of(fixture),
        &Overrides {
            environment,
            ..Overrides::default()
        },
    )
}

#[test]
fn every_key_lands_in_the_tree() {
    let overrides = Overrides {
        environment: Some("prod".into()),
        value_files: vec!["extra.yaml".into()],
        sets: vec!["a=2".into()],
    };
    let tree = stack::load(&Files::of(EVERYTHING), &overrides);
    assert_eq!(report(&tree), "");
    assert_eq!(
        (tree.name.as_deref(), tree.state.as_deref()),
        (Some("shop"), Some("prod.db"))
    );
    let root = &tree.stacks[0];
    let layers = root.layers.iter().map(|layer| match layer {
        LayerBlock::File { file, .. } => format!("file {}", file.name),
        LayerBlock::Object {
            reference,
            values_key,
            placement,
        } => {
            format!("{} {values_key:?} {placement:?}", reference.name)
        }
        LayerBlock::Inline(node) => format!("inline {}", node.to_template().tree),
        LayerBlock::Set(text) => format!("set {text}"),
    });
    let drivers = root
        .drivers
        .iter()
        .map(|each| format!("{:?} {}", each.source, each.body.to_template().tree));
    let variables = root
        .variables
        .iter()
        .map(|each| format!("{}={:?} {}", each.name, each.value, each.secret));
    let blocks = root.blocks.iter().map(|block| match &block.kind {
        BlockKind::Resource(each) => format!(
            "{} {} {}",
            block.header.name,
            each.lookup,
            each.body.to_template().tree
        ),
        BlockKind::Stack(each) => format!(
            "{} {:?} {}",
            block.header.name,
            each.stack,
            each.body.to_template().tree
        ),
        BlockKind::StackLookup(body) => body.to_template().tree.to_string(),
        BlockKind::Broken => "broken".to_owned(),
    });
    let rest = [
        format!("{:?}", root.sources),
        root.substitute
            .as_ref()
            .unwrap()
            .to_template()
            .tree
            .to_string(),
    ];
    let lines: String = layers
        .chain(drivers)
        .chain(variables)
        .chain(blocks)
        .chain(rest)
        .map(|line| line + "\n")
        .collect();
    expect![[r#"
        file defaults.yaml
        platform Some("v") Placement { target_path: Some("a.b"), literal: true }
        inline {"sites":{"eu":1}}
        file prod.yaml
        inline {"a":1}
        file extra.yaml
        set a=2
        Some(DriverSource { location: "fs", sha256: None }) {"allow":{"write":["out"]},"limits":{"memory":"512MiB"}}
        Some(DriverSource { location: "random", sha256: None }) {}
        Some(DriverSource { location: "https://example.com/forge.wasm", sha256: Some("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa") }) {}
        REGION=Some("region") false
        SALT=Some("salt") true
        site false {"config":{"path":"out/${each.key}"},"protected":true}
        motd true {"config":{"path":"out/motd"}}
        db Ok(1) {"movedFrom":"old"}
        [manifests/a.yaml, manifests/deep/b.JSON]
        {"VERSION":"1.10"}
    "#]].assert_eq(&lines);
}

#[test]
fn one_run_reports_every_mistake_in_blocks() {
    check(
        r#"
name: a
drivers: { fs: {} }
variables: [REGION]
substitute: { TIER: gold }
resource: {}
resources:
  a: { type: fs.file, depends_on: [b], path: x }
  b: { typ: fs.file }
  c: { config: {} }
  d: { type: file }
  e: { type: fz.file }
  f: { type: random.id, key: x, when: }
  g: { type: fs.file, dependsOn: [aa, "${b}", { a: b }], count: 2 }
  h: { type: fs.file, dependsOn: a, import:x }
  i: [fs.file]
  each: { type: fs.file }
  my.file: { type: "${t}" }
  REGION: { type: fs.file }
  TIER: { type: fs.file }
lookups:
  a: { type: fs.file, protected: true }
stacks: [db]
removed: [a.b]
"#,
        expect![[r#"
            caisson.yaml:5:1: unknown key `resource` in a stack file (did you mean `resources`?)
            caisson.yaml:7:23: unknown key `depends_on` in a resource (did you mean `dependsOn`?)
            caisson.yaml:7:40: unknown key `path` in a resource (the driver's fields go under `config`; the keys here are type, config, driver, forEach, key, when, dependsOn, protected, deletionPolicy, ignoreChanges, createBeforeDestroy, replaceOn, adopt, import, movedFrom, waitFor, failWhen, once, timeout)
            caisson.yaml:8:8: unknown key `typ` in a resource (did you mean `type`?)
            caisson.yaml:9:3: `type` is missing (a type is a driver's key, a dot and one of that driver's types, as in `type: fs.file`)
            caisson.yaml:10:14: `file` is not a type (a type is a driver's key, a dot and one of that driver's types, as in `type: fs.file`)
            caisson.yaml:11:14: there is no driver `fz` (did you mean `fs.file`?)
            caisson.yaml:12:14: there is no driver `random` (add `random: {}` under `drivers`)
            caisson.yaml:12:30: `key` needs a `forEach` (it names each element of a `forEach` list)
            caisson.yaml:12:33: `when` has no value (give it one, or remove the key)
            caisson.yaml:13:35: `dependsOn` names `aa`, which is not declared here (did you mean `a`?)
            caisson.yaml:13:39: this is not an address: expected a name at character 1 of `${b}` (write it without `${}`, as in `site`, 'site["eu"]' or `db/role`)
            caisson.yaml:13:47: `dependsOn` lists addresses, and this is a map (write it without `${}`, as in `site`, 'site["eu"]' or `db/role`)
            caisson.yaml:13:58: unknown key `count` in a resource (did you mean `forEach`?)
            caisson.yaml:14:34: `dependsOn` must be a list, not a single value (put it inside `[` and `]`)
            caisson.yaml:14:37: `import:` needs a space after the colon (did you mean `import`?)
            caisson.yaml:15:6: a resource must be a map, not a list (write each entry as `name: value`, with no `-` before it)
            caisson.yaml:16:3: `each` already has a meaning in expressions (choose another name)
            caisson.yaml:17:3: `my.file` is not a valid name (start with a letter or `_`, then use letters, digits, `_` and `-`)
            caisson.yaml:17:20: `type` cannot hold an expression (it is read before anything is evaluated, so write it out)
            caisson.yaml:18:3: `REGION` is both a resource and a variable (rename one: `${REGION}` could mean either)
            caisson.yaml:19:3: `TIER` is both a resource and a variable (rename one: `${TIER}` could mean either)
            caisson.yaml:21:3: `a` is already the name of a resource (resources, lookups and stacks share one namespace; rename one)
            caisson.yaml:21:23: unknown key `protected` in a lookup (the driver's fields go under `config`; the keys here are type, config, driver, forEach, key, when, dependsOn, timeout)
            caisson.yaml:22:9: `stacks` must be a map, not a list (write each entry as `name: value`, with no `-` before it)
            caisson.yaml:23:11: this is not an address: expected `/` or the end at character 2 of `a.b` (write it without `${}`, as in `site`, 'site["eu"]' or `db/role`)
        "#]],
    );
}

#[test]
fn one_run_reports_every_mistake_around_them() {
    check(
        r#"
drivers:
  a: { source: "https://example.com/a.wasm" }
  b: { source: "http://example.com/b.wasm", sha256: abc }
  c: { alow: {} }
  d.e: {}
sources: [nowhere]
valuesFrom:
  - defaults.yaml
  - { file: absent.yaml }
  - { file: "${env}.yaml", literal: true, optional: maybe }
  - { file: a, name: b }
  - { kind: configmap }
  - { optional: true }
values: 3
substitute: { a-b: 1, env: 2 }
substituteFrom: [{ name: a, optinal: true }]
variables: [A, A, A=hunter2, { secret: true }]
"#,
        expect![[r#"
            caisson.yaml:1:1: `name` is missing (add a line such as `name: shop`)
            caisson.yaml:2:16: a driver from a URL needs a `sha256` (add the component's digest; `caisson driver add` works it out)
            caisson.yaml:3:16: a driver cannot come from `http://` (use a built-in's name, a path such as `./x.wasm`, or an `https://` or `oci://` URL)
            caisson.yaml:3:53: `sha256` must be 64 hexadecimal digits (copy them from `sha256sum FILE`)
            caisson.yaml:4:8: unknown key `alow` in a driver (did you mean `allow`?)
            caisson.yaml:5:3: `d.e` is not a valid name (start with a letter or `_`, then use letters, digits, `_` and `-`)
            caisson.yaml:6:11: cannot read `nowhere`: there is no such file or folder (check the path and its spelling)
            caisson.yaml:8:5: an entry of `valuesFrom` must be a map (write `{ file: PATH }` or `{ kind: ConfigMap, name: NAME }`)
            caisson.yaml:9:13: cannot read `absent.yaml`: there is no such file or folder (the path starts at the file that names it; add `optional: true` if it may be absent)
            caisson.yaml:10:5: `literal` needs a `targetPath` (say where the text goes, or remove `literal`)
            caisson.yaml:10:13: `file` cannot hold an expression (write it out; for one file per environment, use `valuesFrom` under `environments`)
            caisson.yaml:10:53: `optional` must be a boolean (write `true` or `false`)
            caisson.yaml:11:5: `file` does not go with `name` (write `{ file: PATH }` or `{ kind: ConfigMap, name: NAME }`)
            caisson.yaml:12:5: `name` is missing (add the object's `metadata.name`)
            caisson.yaml:12:13: values cannot come from a `configmap` (did you mean `ConfigMap`?)
            caisson.yaml:13:5: this entry names neither a file nor an object (write `{ file: PATH }` or `{ kind: ConfigMap, name: NAME }`)
            caisson.yaml:14:9: `values` must be a map, not a single value (write each entry as `name: value`, with a space after the colon)
            caisson.yaml:15:15: this is not a variable's name (use only letters, digits and `_`, and do not start with a digit)
            caisson.yaml:15:23: `env` already has a meaning in expressions (choose another name)
            caisson.yaml:16:18: `kind` is missing (add `kind: ConfigMap` or `kind: Secret`)
            caisson.yaml:16:29: unknown key `optinal` in an entry of `substituteFrom` (did you mean `optional`?)
            caisson.yaml:17:16: variable `A` is listed twice (keep one of them)
            caisson.yaml:17:19: this is not a variable's name (use only letters, digits and `_`, and do not start with a digit)
            caisson.yaml:17:30: `name` is missing (write `{ name: TOKEN, secret: true }`)
        "#]],
    );
}

#[test]
fn a_broken_block_keeps_its_name_and_its_neighbours() {
    let tree = load(
        "name: a\ndrivers: { fs: }\nresources:\n  a: {}\n  b: { type: fs.file, dependsOn: [a] }\n",
    );
    let [a, b] = &tree.stacks[0].blocks[..] else {
        panic!("{}", report(&tree))
    };
    assert!(matches!(
        (&a.kind, &b.kind),
        (BlockKind::Broken, BlockKind::Resource(_))
    ));
    assert_eq!(b.depends_on.len(), 1);
    assert_eq!(tree.stacks[0].flaw.as_ref(), tree.diagnostics.first());
    assert_eq!(tree.name.as_deref(), Some("a"));
}

#[test]
fn a_mistake_beside_secret_keeps_the_variable_secret() {
    let tree = load("name: a\nvariables: [{ name: A, secrt: true }, { name: B, secret: si }]\n");
    assert_eq!(
        tree.stacks[0]
            .variables
            .iter()
            .map(|each| each.secret)
            .collect::<Vec<_>>(),
        [true, true]
    );
}

#[test]
fn no_state_is_chosen_while_the_name_or_environment_is_in_doubt() {
    let two = "name: a\nenvironments: { dev: {}, prod: { stat: x } }\n";
    let cases = [
        (None, two),
        (Some("prd"), two),
        (Some("prod"), two),
        (Some("dev"), "name: a\n"),
        (None, "name: a\nenviroments: { dev: {} }\n"),
        (None, "name: a\nenvironments: [dev]\n"),
        (None, "name: a\nbackend: x\n"),
        (None, "name: a\nstate: ${URL}\n"),
        (None, "name: ' a'\n"),
        (None, "name: a\nstate: x\nstate: y\n"),
    ];
    let trees = cases.map(|(environment, fixture)| load_in(environment, fixture));
    expect![[r#"
        caisson.yaml:2:1: this stack has environments, and none was chosen (pass `--env` with one of: dev, prod)
        caisson.yaml:2:34: unknown key `stat` in an environment (did you mean `state`?)
        caisson.yaml:2:1: there is no environment `prd` (did you mean `prod`?)
        caisson.yaml:2:34: unknown key `stat` in an environment (did you mean `state`?)
        caisson.yaml:2:34: unknown key `stat` in an environment (did you mean `state`?)
        `--env dev` was given, but this stack has no environments (leave `--env` out, or declare it under `environments`)
        caisson.yaml:2:1: unknown key `enviroments` in a stack file (did you mean `environments`?)
        caisson.yaml:2:15: `environments` must be a map, not a list (write each entry as `name: value`, with no `-` before it)
        caisson.yaml:2:1: unknown key `backend` in a stack file (did you mean `state`?)
        caisson.yaml:2:8: `state` cannot hold an expression (name the store with `--state` or CAISSON_STATE, or give each environment its own)
        caisson.yaml:1:7: `name` is not a usable name (use one line of at most 200 bytes, with no space at either end)
        caisson.yaml:3:1: duplicate key `state` (the same map already has this key; merge the two, or rename one)
    "#]].assert_eq(&trees.iter().map(report).collect::<String>());
    assert_eq!(trees.map(|tree| tree.name), [const { None }; 10]);
}

#[test]
fn a_line_with_a_password_is_not_shown() {
    check(
        "name: a\nstat: postgres://ci:hunter2@db/x\nlocal: https://ci@example.com:8443\n",
        expect![[r#"
        caisson.yaml:2:1: unknown key `stat` in a stack file (did you mean `state`?) [concealed]
        caisson.yaml:3:1: unknown key `local` in a stack file (did you mean `locals`?)
    "#]],
    );
    check(
        "name: a\nstate: [\"postgres://db/x?password=hunter2\"]\n",
        expect![[r#"
            caisson.yaml:2:8: `state` must be text, not a list (write one value, with no brackets) [concealed]
        "#]],
    );
    check(
        "name: a\nstate: \"postgres://ci:hunter2@db/x\n",
        expect![[r#"
        caisson.yaml:2:8: invalid YAML: while scanning a quoted scalar, found unexpected end of stream (look for a missing closing quote) [concealed]
    "#]],
    );
}

#[test]
fn a_password_is_recognised_however_it_is_written() {
    let states = [
        "postgres://ci:hunter 2@db/x",
        "postgres://ci://hunter2@db/x",
        "postgres://ci:${hunter2@db/x",
        "postgres://ci:hunter2@@db/x",
        "postgres:/ci:hunter2@db/x",
        r#""postgres:\/\/ci:hunter2@db\/x""#,
        "ci:hunter2@db/x",
        "host=db password = hunter2",
        "Host=db;Password=hunter2",
    ];
    for state in states {
        assert!(
            report(&load(&format!("name: a\nstat: {state}\n"))).ends_with("[concealed]\n"),
            "{state}"
        );
    }
    for state in [
        "postgres://ci@db:5432/x",
        "postgres://ci:${TOKEN}@db/x",
        "x?password=${TOKEN}",
        "{ a: me@x }",
    ] {
        assert!(
            report(&load(&format!("name: a\nstat: {state}\n"))).ends_with("`state`?)\n"),
            "{state}"
        );
    }
    check(
        "name: a\nstate: { host: db, password: hunter2 }\n",
        expect![[r#"
            caisson.yaml:2:8: `state` must be text, not a map (write a file's path, or a URL such as postgres://USER@HOST/DATABASE) [concealed]
        "#]],
    );
    check(
        "name: a\nenvironments: { prod: { state: postgres://ci:1,hunter2@db:5432/x } }\n",
        expect![[r#"
            caisson.yaml:2:32: inside `{...}` or `[...]`, YAML ends this unquoted URL at its comma (put the whole value in quotes) [concealed]
        "#]],
    );
    check(
        "name: a\nlocals: { a: [http://a:80,http://me@b], b: http://a:80,c: me@b }\n",
        expect![""],
    );
}

#[test]
fn a_flood_of_mistakes_is_cut_short() {
    let blocks: String = (0..600).map(|n| format!("  r{n}: {{}}\n")).collect();
    let tree = load(&format!("name: a\nresources:\n{blocks}"));
    assert_eq!(tree.diagnostics.len(), 501);
    assert_eq!(
        tree.diagnostics[500].message,
        "100 more mistake(s) are not shown"
    );
}

#[test]
fn without_a_stack_only_the_command_line_counts() {
    let overrides = Overrides {
        value_files: vec!["a".into(), "b".into()],
        sets: vec!["x=1".into()],
        environment: None,
    };
    let tree = stack::bare(&Files::of("=== a\n"), &overrides);
    assert!(matches!(
        tree.stacks[0].layers[..],
        [LayerBlock::File { .. }, LayerBlock::Set(_)]
    ));
    expect![[r#"
        cannot read `b`: there is no such file or folder (check the path and its spelling)
    "#]]
    .assert_eq(&report(&tree));
}
