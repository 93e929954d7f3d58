//! What passes a limit is refused by name, within 4 GiB of address space. `misbehaving.rs` has more
//! on drivers.

use crate::project::{Project, Run};

#[track_caller]
fn refused(project: &Project, limit: &str) -> Run {
    let run = project
        .shell("ulimit -v 4194304 && caisson plan")
        .exits(1)
        .says(limit);
    assert!(
        run.stderr.len() < 4_000,
        "the refusal is {} bytes long",
        run.stderr.len()
    );
    run
}

/// The same YAML as the stack file's own values, as a values file, and in a manifest.
fn in_each_kind_of_file(yaml: &str) -> [Project; 3] {
    let indented: String = yaml.lines().map(|line| format!("  {line}\n")).collect();
    let [values, manifest] = ["valuesFrom: [{ file: more.yaml }]", "sources: [more.yaml]"]
        .map(|key| Project::new(&format!("name: shop\n{key}\n")));
    values.write("more.yaml", yaml);
    manifest.write(
        "more.yaml",
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{ name: a }}\ndata:\n{indented}"),
    );
    [
        Project::new(&format!("name: shop\nvalues:\n{indented}")),
        values,
        manifest,
    ]
}

#[test]
fn a_file_past_64_mebibytes() {
    for (project, file) in
        in_each_kind_of_file("a: b")
            .iter()
            .zip(["caisson.yaml", "more.yaml", "more.yaml"])
    {
        std::fs::File::create(project.path(file))
            .unwrap()
            .set_len((64 << 20) + 1)
            .unwrap();
        refused(project, "limit of 64 MiB").says(file);
    }
}

#[test]
fn a_mistake_in_a_very_long_line_is_placed_and_not_quoted() {
    let long = "word ".repeat(200_000);
    let project = Project::new(&format!(
        "name: shop\ndrivers: {{ rest: {{ config: {{ baseUrl: 'http://a.test', headers: {long} }} }} }}"
    ));
    refused(&project, "caisson.yaml:2:65").lacks("word");
}

#[test]
fn yaml_past_128_levels() {
    for project in in_each_kind_of_file(&format!(
        "a: {}{}",
        "[".repeat(100_000),
        "]".repeat(100_000)
    )) {
        refused(&project, "limit of 128 levels");
    }
}

#[test]
fn aliases_past_ten_million_nodes() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(10));
    for project in in_each_kind_of_file(&format!(
        "a0: &a0 x\n{}",
        (1..30).map(level).collect::<String>()
    )) {
        refused(&project, "limit of 10 million nodes");
    }
}

#[test]
fn an_expression_past_128_levels_or_ten_million_nodes() {
    let deep = format!("{}1{}", "(".repeat(100_000), ")".repeat(100_000));
    for (expression, limit) in [
        (&*deep, "limit of 128 levels"),
        ("range(1e9)", "limit of 10 million nodes"),
    ] {
        refused(
            &Project::new(&format!("name: shop\noutputs:\n  a: ${{{expression}}}\n")),
            limit,
        )
        .says("caisson.yaml:3:");
    }
}

#[test]
fn stacks_past_32_levels() {
    let nesting = "stacks: { s: { source: s } }\n";
    let project = Project::new(&format!("name: shop\n{nesting}"));
    let write = |depth, text| project.write(&format!("{}caisson.yaml", "s/".repeat(depth)), text);
    for depth in 1..32 {
        write(depth, nesting);
    }
    write(32, "stacks: {}").run("plan").ok();
    write(32, nesting);
    refused(write(33, "stacks: {}"), "limit of 32 levels");
}

const TOO_MANY: &str = "the stack would pass the limit of 1000000 instances";

#[test]
fn instances_are_counted_over_all_blocks() {
    let project = Project::new(
        "
name: shop
drivers: { random: {} }
resources:
  few: { type: random.uuid, forEach: '${range(10)}' }
  many: { type: random.uuid, forEach: '${range(999995)}' }
",
    );
    refused(&project, TOO_MANY).says("caisson.yaml:6:");
}

#[test]
fn stacks_that_double_at_each_level_are_refused_unopened() {
    let doubling = "stacks: { a: { source: s }, b: { source: s } }\n";
    let project = Project::new(&format!("name: shop\n{doubling}"));
    for depth in 1..=30 {
        project.write(
            &format!("{}caisson.yaml", "s/".repeat(depth)),
            if depth < 30 { doubling } else { "stacks: {}" },
        );
    }
    refused(&project, TOO_MANY);
    // What is switched off does not count.
    project
        .write(
            "s/caisson.yaml",
            doubling.replace("source: s", "source: s, when: false"),
        )
        .run("validate")
        .ok();
}

#[test]
fn a_drivers_memory_can_be_set() {
    let project = Project::new(
        "
name: shop
drivers: { bad: { source: ./bad.wasm, limits: { memory: 32MiB } } }
resources: { rogue: { type: bad.thing, config: { input: '' } } }
",
    );
    project.write(
        "bad.wasm",
        std::fs::read(caisson_tests::guest("memory_flood")).unwrap(),
    );
    project
        .shell("ulimit -v 4194304 && caisson apply --yes")
        .exits(1)
        .says("passed its memory limit of 32 MiB");
}
