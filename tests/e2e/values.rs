//! `values merge`, `subst`, `render` and `explain`.

use expect_test::expect;
use serde_json::json;

use crate::project::Project;

const RELEASE: &str = "\
apiVersion: v1
kind: Secret
metadata: { name: login }
stringData: { values.yaml: 'password: hunter2' }
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: { name: web }
spec:
  valuesFrom: [{ kind: Secret, name: login }]
  values:
    city: Århus
    cluster: ${CLUSTER}
";

#[test]
fn merge_ranks_files_then_flags_then_sets() {
    let project = Project::empty();
    project
        .write("a.yaml", "a: {x: 1, z: 1}\nmode: 0755\n")
        .write("b.yaml", "a: {x: 2, w: 2}\n");
    let run = project
        .run_with_input(
            "--set a.w=on values merge -f b.yaml a.yaml - --set 'tag=\"1\"'",
            "a: {x: 3, z: 3}",
        )
        .ok();
    expect![[r#"
        a:
          w: "on"
          x: 2
          z: 3
        mode: 493
        tag: "1"
    "#]]
    .assert_eq(&run.stdout);
    assert_eq!(
        project.run("values merge --json b.yaml").ok().json(),
        json!({ "a": { "x": 2, "w": 2 } })
    );
    assert_eq!(project.files(""), ["a.yaml", "b.yaml"]);
}

#[test]
fn merge_points_at_every_mistake() {
    let project = Project::empty();
    project
        .write("tabs.yaml", "é: 1\na:\n\tb: 1\n")
        .write("list.yaml", "- a\n");
    expect![[r#"
        error: bad YAML: a tab is used for indentation
         --> tabs.yaml:3:2
          |
        3 |     b: 1
          |     ^
          |
          = help: indent with spaces

        error: values must be a map, not a list
         --> list.yaml:1:1
          |
        1 | - a
          | ^
          |
          = help: write them as `key: value` lines

        error: --set a=x,y: a key has no value
          = help: a comma starts another assignment; write `\,` to keep one in a value
    "#]]
    .assert_eq(
        &project
            .run("values merge tabs.yaml list.yaml --set a=x,y")
            .exits(1)
            .stderr,
    );
    project
        .run("values merge gone.yaml")
        .exits(1)
        .says("cannot read gone.yaml");
    project.run("values merge").exits(64);
    std::fs::File::create(project.path("huge.yaml"))
        .unwrap()
        .set_len(65 << 20)
        .unwrap();
    project
        .run("values merge huge.yaml")
        .exits(1)
        .says("limit of 64 MiB");
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let utf16 = |text: &str| {
        ["\u{feff}", text]
            .concat()
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect()
    };
    let savers: [fn(&str) -> Vec<u8>; 5] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.trim_end().into(),
        |text| format!("# note\n---\n{text}").into(),
        utf16,
    ];
    let project = Project::empty();
    let results = |save: fn(&str) -> Vec<u8>| {
        project
            .write("my values.yml", save("a: |\n  Å\n  😀\nb: [1]\n"))
            .write("my apps/web.yml", save(RELEASE));
        [
            "values merge --json 'my values.yml'",
            "values render --json 'my apps'",
        ]
        .map(|line| project.run(line).ok().json())
    };
    let clean = results(|text| text.into());
    savers
        .into_iter()
        .for_each(|save| assert_eq!(results(save), clean));
    project.write(
        "v.json",
        "{\n\t\"a\": \"\\u00c5\\n\\ud83d\\ude00\\n\",\n\t\"b\": [1]\n}",
    );
    assert_eq!(
        project.run("values merge --json v.json").ok().json(),
        clean[0]
    );
}

#[test]
fn subst_filters_standard_input() {
    let mut project = Project::empty();
    project.set("APP", "ledger");
    let input = "a: ${APP^}\r\nb: ${GONE}$$";
    assert_eq!(
        project.run_with_input("values subst", input).ok().stdout,
        "a: Ledger\r\nb: $"
    );
    let run = project
        .run_with_input("values subst --strict", input)
        .exits(1);
    expect![[r#"
        error: the variable `GONE` is not set
         --> <stdin>:2:4
          |
        2 | b: ${GONE}$$
          |    ^^^^^^^
          |
          = help: set it, or give a default: `${GONE:-text}`

    "#]]
    .assert_eq(&(run.stdout + &run.stderr));
}

#[test]
fn the_example_folder_renders_and_warns_of_its_absent_secret() {
    let project = Project::copy_of("examples/flux");
    let run = project.run("values render . --json").ok();
    expect![[r#"
        warning: unreadable Secrets in `substituteFrom`: cluster-secrets
          --> clusters/prod/apps.yaml:21:9
           |
        21 |         name: cluster-secrets
           |         ^^^^^^^^^^^^^^^^^^^^^
           |
           = help: they are absent or have no keys, so their variables are unset here; a cluster may differ

    "#]]
    .assert_eq(&run.stderr);
    let objects = run.json();
    let releases = objects
        .as_array()
        .unwrap()
        .iter()
        .filter(|object| object["kind"] == "HelmRelease");
    expect![[r#"
        {"database":{"password":"..PLACEHOLDER_password.."},"labels":{"cluster":"prod"},"replicas":1,"resources":{"requests":{"cpu":"100m","memory":"1Gi"}}}
        {"host":"shop.example.com","labels":{"cluster":"prod"},"mail":"smtp://localhost","replicas":3,"resources":{"requests":{"cpu":"100m","memory":"128Mi"}}}
    "#]].assert_eq(&releases.map(|release| format!("{}\n", release["spec"]["values"])).collect::<String>());
    project
        .run("values render clusters apps")
        .ok()
        .prints("---\napiVersion: ")
        .prints("    host: shop.example.com\n");
    project
        .run("values render . --strict")
        .exits(1)
        .says("Secret flux-system/cluster-secrets was not found");
}

#[test]
fn a_stream_takes_its_kustomization_by_name_and_masks_secrets() {
    let project = Project::copy_of("examples/flux");
    let render = |flags: &str| {
        project
            .run_with_input(&format!("values render - {flags}"), RELEASE)
            .ok()
    };
    render("")
        .prints("cluster: ${CLUSTER}")
        .prints("password: (secret)")
        .lacks("hunter2");
    render("clusters")
        .prints("cluster: ${CLUSTER}")
        .says("`--kustomization`");
    render("--with clusters --kustomization apps --show-secrets")
        .prints("cluster: prod")
        .prints("password: hunter2\n");
}

#[test]
fn render_prints_no_object_when_a_release_is_broken() {
    let project = Project::empty();
    let broken = |name: &str| {
        RELEASE
            .replace("name: web", &format!("name: {name}"))
            .replace("Secret, name: login", "Secret, name: logn")
    };
    project
        .write("a.yaml", broken("one"))
        .write("b.yaml", broken("two"))
        .write("values.yaml", "just: values");
    let run = project.run("values render .").exits(1).lacks("hunter2");
    expect![[r#"
        error: HelmRelease one: Secret logn was not found
          --> a.yaml:10:32
           |
        10 |   valuesFrom: [{ kind: Secret, name: logn }]
           |                                ^^^^^^^^^^
           |
           = help: did you mean `login`?

        error: HelmRelease two: Secret logn was not found
          --> b.yaml:10:32
           |
        10 |   valuesFrom: [{ kind: Secret, name: logn }]
           |                                ^^^^^^^^^^
           |
           = help: did you mean `login`?
                   `caisson flux build` also builds overlays and generators, and prints all that resolves

    "#]]
    .assert_eq(&(run.stdout + &run.stderr));
}

#[test]
fn render_passes_over_unreadable_files_unless_they_hold_objects() {
    let project = Project::empty();
    project.write("prices.json", b"{\"caf\xe9\": 1}");
    let run = project
        .run("values render . --json")
        .ok()
        .says("the input holds no Kubernetes object");
    assert_eq!(run.json(), json!([]));
    project.write("web.yaml", b"apiVersion: v1 # caf\xe9");
    project
        .run("values render .")
        .exits(1)
        .says("cannot read web.yaml: the text is not valid UTF-8");
}

#[test]
fn mistakes_made_by_pasting_are_named() {
    let project =
        Project::new("name: shop\nsubstitute: { TIER: gold }\nlocals: { loud: '${TIER^^}' }\n");
    project
        .write("fence.yaml", "```yaml\na: 1\n```\n")
        .write("space.yaml", "a:\u{a0}1\nb: 2\n");
    project
        .run("values merge fence.yaml space.yaml")
        .exits(1)
        .says("Markdown code fence")
        .says("no-break space");
    project
        .run("eval locals.loud")
        .exits(1)
        .says("only `:-` and `:=` work here");
}

#[test]
fn explain_names_the_line_that_won_and_those_it_overrode() {
    let project = Project::new(
        "name: shop\nsources: [manifests]\n\
         valuesFrom:\n  - file: defaults.yaml\n  - { kind: ConfigMap, name: platform }\n\
         values:\n  image:\n    tag: inline\n",
    );
    project
        .write("defaults.yaml", "image:\n  name: shop\n  tag: default\n")
        .write("prod.yaml", "# prod\nimage: { tag: prod }\n");
    let platform = "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: platform }\ndata:\n  values.yaml: |\n\
         \n    image:\n      tag: shared\n";
    project.write("manifests/platform.yaml", platform);
    expect![[r#"
        image.tag
          set by       --set image.tag=cli          "cli"
          overrides    prod.yaml:2:10               "prod"
          overrides    caisson.yaml:8:10            "inline"
          overrides    manifests/platform.yaml:8:7  "shared"
          overrides    defaults.yaml:3:3            "default"
    "#]]
    .assert_eq(
        &project
            .run("values explain image.tag -f prod.yaml --set image.tag=cli")
            .ok()
            .stdout,
    );
    let first = json!({ "role": "won", "origin": "defaults.yaml:2:3", "file": "defaults.yaml", "line": 2, "value": "shop" });
    assert_eq!(
        project.run("values explain image.name --json").ok().json()["layers"],
        json!([first])
    );
    project
        .run("values explain image")
        .ok()
        .prints("merged over");
    project
        .run("values explain image.tga")
        .exits(1)
        .says("no layer sets `image.tga`");
}
