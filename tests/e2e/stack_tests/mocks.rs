//! Mocks, and the objects that a test's world assumes.

use expect_test::expect;

use super::{DRIVERS, failing_report, with_test};
use crate::project::Project;

const NESTING: &str = r#"lookups:
  motd: { type: fs.file, config: { path: out/motd } }
stacks:
  part: { source: ../part, forEach: [a, b], values: { name: "${each.key}" } }
resources:
  page: { type: fs.file, config: { path: out/page, content: "${motd.content} ${part.a.hex}" } }
"#;
const PART: &str = r#"resources:
  id: { type: random.id, config: { bytes: 2 } }
  name:
    type: fs.file
    forEach: ["${id.hex}"]
    config: { path: "out/${values.name}-${each.key}", content: "" }
outputs: { hex: "${id.hex}" }
"#;

fn nesting(test: &str) -> Project {
    let project = with_test(NESTING, &format!("{DRIVERS}{test}"));
    project.write("../part/caisson.yaml", PART);
    project
}

#[test]
fn mocks_reach_lookups_and_nested_instances_and_the_most_exact_wins() {
    let project = nesting(
        r#"mocks:
  motd: { content: hi }
  'part["a"]/id': { hex: 0012 }
  part/id: { hex: ffff }
steps:
  - actions: { 'part["b"]/name["ffff"]': create }
    assert: ${page.content == "hi 0012"}
  - apply: true
    assert: ${page.content == "hi 0012" && part.b.hex == "ffff"}
  - mocks: { motd: { content: bye }, page: { sha256: x, id: y } }
    actions: { page: update }
    apply: true
    assert: ${page.content == "bye 0012" && page.sha256 == "x" && page.id == "y"}
"#,
    );
    project.run("test").ok().prints("3 passed, 0 failed");
}

#[test]
fn deferred_actions_count_only_with_an_apply() {
    let project = nesting(
        "steps:
  - { actions: { part/name: create } }
  - { actions: { part/name: create }, apply: true }
",
    );
    expect![[r#"
        step 1: failed
          a.test.yaml:3 expected `create` for `part/name`, but `part["a"]/name` is deferred: the keys of its `forEach` will be known once `part["a"]/id` is applied
            add `apply: true`, or mock the outputs that it waits for
        step 2: passed
    "#]].assert_eq(&failing_report(&project));
}

#[test]
fn a_mock_that_fits_nothing_is_a_mistake() {
    let project = nesting("mocks: { pgae: {}, part: {}, part/di: {}, page/x: {} }\nsteps: [{}]");
    let fields = r#"mocks: { 'part["c"]/id': { hex: a } }
steps:
  - mocks: { page: { sha: a, content: b, sha256: [] }, motd: { contnet: a } }
  - mocks: { 'page["a"]': { sha256: a } }
    apply: true
"#;
    project.write("b.test.yaml", format!("{DRIVERS}{fields}"));
    expect![[r#"
        the file:
          a.test.yaml:2 the mock `pgae` matches nothing: nothing is called `pgae`
            did you mean `page`?
          a.test.yaml:2 the mock `part` matches nothing: `part` is a nested stack
            mock a resource or a lookup inside it, as `part/NAME`
          a.test.yaml:2 the mock `part/di` matches nothing: nothing is called `di`
            did you mean `id`?
          a.test.yaml:2 the mock `page/x` matches nothing: `page` is not a nested stack
            end the address there, and put its fields in the map
        step 1: failed
          b.test.yaml:4 `fs.file` has no output `sha` to mock
            choose from: sha256, id
          b.test.yaml:4 `fs.file` has no output `content` to mock
            that is a config field, so set it through the stack's `values`
          b.test.yaml:4 `sha256` must be a string, not a list
            `jsonencode` and `yamlencode` turn data into a string
          b.test.yaml:4 `fs.file` has no field `contnet` to mock
            did you mean `content`?
        step 2: failed
          b.test.yaml:5 the mock `page["a"]` matches nothing: there is no such instance
            check its keys, and the `when` and `forEach` of its block
        the file:
          b.test.yaml:2 the mock `part["c"]/id` matches nothing: there is no such instance
            check its keys, and the `when` and `forEach` of its block
    "#]]
    .assert_eq(&failing_report(&project));
}

#[test]
fn a_lookup_can_read_what_the_same_apply_makes() {
    let stack = "resources:
  role: { type: postgres.role, config: { name: a, connectionLimit: 7 } }
  team: { type: rest.object, config: { path: /teams, body: { a: 1 } } }
lookups:
  seen: { type: postgres.role, config: { name: '${role.name}' } }
";
    let test = "steps: [{ apply: true, assert: '${seen.connectionLimit == 7}' }]";
    let project = with_test(stack, test);
    project.run("test").ok().prints("1 passed");
}

#[test]
fn an_imported_object_stays_in_the_world_when_it_is_forgotten() {
    let stack = "resources:
  role:
    type: postgres.role
    when: ${values.wanted}
    import: ${try(values.id, null)}
    deletionPolicy: retain
    config: { name: a }
";
    let test = "steps:
  - { values: { wanted: true, id: a }, apply: true, actions: { role: import } }
  - { values: { wanted: false, id: a }, apply: true, actions: { role: forget } }
  - { values: { wanted: true }, apply: true, error: already exists }
";
    with_test(stack, test).run("test").ok().prints("3 passed");
}

#[test]
fn the_outputs_of_another_stack_come_from_mocks() {
    let stack = "lookups: { net: { stack: network } }\noutputs: { port: '${net.ports[0]}' }";
    let test = "steps:
  - { mocks: { net: { ports: [80] } }, apply: true, assert: '${outputs.port == 80}' }
  - name: unmocked
";
    expect![[r#"
        step 1: passed
        unmocked: failed
          :null `net`: a test cannot read stack `network`; give its outputs under `mocks`, as `net`
    "#]]
    .assert_eq(&failing_report(&with_test(stack, test)));
}
