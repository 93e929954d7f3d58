//! Nested stacks.

use caisson_model::limits::STACK_DEPTH;
use expect_test::expect;

use super::{check, load, report};
use crate::inputs::{InputError, Inputs};
use crate::options::Overrides;
use crate::stack;
use crate::stack::model::{BlockKind, Stack};

fn children(stack: &Stack) -> Vec<Option<usize>> {
    let child = |kind: &BlockKind| {
        if let BlockKind::Stack(block) = kind {
            block.stack.clone().ok()
        } else {
            None
        }
    };
    stack
        .blocks
        .iter()
        .map(|block| child(&block.kind))
        .collect()
}

#[test]
fn a_folder_is_read_once_and_its_paths_start_there() {
    let tree = load(
        "
name: a
stacks: { a: { source: ../my modules/db }, b: { source: ./x/../../my modules/db/ } }
=== ../my modules/db/caisson.yaml
valuesFrom: [{ file: v.yaml }]
stacks: { c: { source: inner } }
=== ../my modules/db/v.yaml
=== ../my modules/db/inner/caisson.yaml
name: optional
",
    );
    assert_eq!(report(&tree), "");
    let shape: Vec<_> = tree
        .stacks
        .iter()
        .map(|stack| (stack.folder.as_str(), children(stack)))
        .collect();
    let (inner, db) = (
        ("../my modules/db/inner", vec![]),
        ("../my modules/db", vec![Some(1)]),
    );
    assert_eq!(shape, [(".", vec![Some(2), Some(2)]), inner, db]);
}

#[test]
fn a_nested_stack_stays_in_its_folder() {
    check(
        "
name: a
stacks: { db: { source: db } }
=== db/caisson.yaml
drivers: { fs: {} }
variables: [HOME]
environments: {}
state: x.db
sources: [/etc]
valuesFrom: [{ file: ../db2/v.yaml, optional: true }]
stacks: { up: { source: .. }, own: { source: . } }
",
        expect![[r#"
            db/caisson.yaml:1:1: a nested stack cannot have `drivers` (it uses its parent's drivers; declare them in the root stack)
            db/caisson.yaml:2:1: a nested stack cannot have `variables` (it cannot read the environment; have the parent pass the value in `values`)
            db/caisson.yaml:3:1: a nested stack cannot have `environments` (declare them in the root stack, and use `${env}` here)
            db/caisson.yaml:4:1: a nested stack cannot have `state` (the whole tree shares the root stack's state)
            db/caisson.yaml:5:11: `/etc` is outside the folder of this nested stack (move it into `db`, or have the parent pass what is needed in `values`)
            db/caisson.yaml:6:22: `../db2/v.yaml` is outside the folder of this nested stack (move it into `db`, or have the parent pass what is needed in `values`)
            db/caisson.yaml:7:25: the stack in `.` includes itself (give `source` another folder)
            db/caisson.yaml:7:46: the stack in `db` includes itself (give `source` another folder)
        "#]],
    );
}

#[test]
fn a_sibling_is_inside_the_root_folder_or_the_package() {
    let tree = load(
        "
name: a
stacks:
  db: { source: modules/db }
  far: { source: ../far }
  web: { source: 'oci://a.test/m:1//web' }
  shown: { source: '/<oci:a.test/m:1>/common' }
=== modules/db/caisson.yaml
stacks: { common: { source: ../common }, out: { source: ../../../far } }
=== modules/common/caisson.yaml
outputs: {}
=== ../far/caisson.yaml
stacks: { beside: { source: ../near } }
=== /<oci:a.test/m:1>/web/caisson.yaml
stacks:
  common: { source: ../common }
  up: { source: ../.. }
  absolute: { source: /etc }
  disk: { source: 'git::file:///srv/x' }
=== /<oci:a.test/m:1>/common/caisson.yaml
valuesFrom: [{ file: ../web/caisson.yaml }]
",
    );
    expect![[r#"
        ../far/caisson.yaml:1:29: `../near` is outside the folder of this nested stack (only a stack inside the root's folder, or in a package, may use a sibling)
        /<oci:a.test/m:1>/common/caisson.yaml:1:22: `../web/caisson.yaml` is outside the folder of this nested stack (move it into `/<oci:a.test/m:1>/common`, or have the parent pass what is needed in `values`)
        /<oci:a.test/m:1>/web/caisson.yaml:3:17: `../..` is outside this module's package (the module's author must publish a folder that holds both, or name it by a URL)
        /<oci:a.test/m:1>/web/caisson.yaml:4:23: `/etc` is outside this module's package (the module's author must publish a folder that holds both, or name it by a URL)
        /<oci:a.test/m:1>/web/caisson.yaml:5:19: a module that was downloaded cannot name a repository on this machine (name it by its https:// or ssh:// URL)
        caisson.yaml:6:20: this is the path at which a remote module's files are shown (name the module by its URL)
        modules/db/caisson.yaml:1:57: `../../../far` is outside the root stack's folder (move it inside, or have the root stack name it)
    "#]].assert_eq(&report(&tree));
    let stacks = tree.stacks.iter();
    let stacks: Vec<_> = stacks
        .map(|stack| (stack.folder.as_str(), stack.is_from_package))
        .collect();
    assert_eq!(
        stacks,
        [
            (".", false),
            ("modules/common", false),
            ("modules/db", false),
            ("../far", false),
            ("/<oci:a.test/m:1>/common", true),
            ("/<oci:a.test/m:1>/web", true),
        ]
    );
}

#[test]
fn a_stack_that_does_not_load_leaves_the_others_whole() {
    let tree = load(
        "
name: a
stacks:
  missing: { source: nowhere }
  torn: { source: torn }
  again: { source: torn }
  flawed: { source: flawed }
  fine: { source: fine }
  own: { source: ./ }
  remote: { source: 'https://a.test/db' }
=== torn/caisson.yaml
resources: {
=== flawed/caisson.yaml
output: {}
=== fine/caisson.yaml
outputs: {}
",
    );
    expect![[r#"
        caisson.yaml:3:22: there is no `nowhere/caisson.yaml` (`source` is a folder with a stack file, seen from the file that names it)
        caisson.yaml:8:18: the stack in `.` includes itself (give `source` another folder)
        caisson.yaml:9:21: `https://a.test/db` cannot be fetched from here (run `caisson get` and then `caisson simulate` in the stack's folder)
        flawed/caisson.yaml:1:1: unknown key `output` in a stack file (did you mean `outputs`?)
        torn/caisson.yaml:2:1: invalid YAML: while parsing a node, did not find expected node content (look for a missing value or closing bracket)
    "#]].assert_eq(&report(&tree));
    assert_eq!(
        children(&tree.stacks[0]),
        [None, None, None, Some(1), Some(2), None, None]
    );
    assert_eq!(
        tree.stacks
            .iter()
            .map(|stack| stack.flaw.is_some())
            .collect::<Vec<_>>(),
        [false, true, false]
    );
}

fn chain(root: &str, depth: usize) -> String {
    let file = |level| {
        let text = if level < depth {
            "stacks: { s: { source: s } }"
        } else {
            "outputs: {}"
        };
        format!("=== {}caisson.yaml\n{text}\n", "s/".repeat(level))
    };
    format!(
        "name: a\nstacks: {root}\n{}",
        (1..=depth).map(file).collect::<String>()
    )
}

#[test]
fn depth_stops_at_the_limit() {
    let messages = |fixture: String| {
        load(&fixture)
            .diagnostics
            .into_iter()
            .map(|each| each.message)
            .collect::<Vec<_>>()
    };
    let too_deep = ["stacks are nested past the limit of 32 levels"];
    assert_eq!(
        messages(chain("{ s: { source: s } }", STACK_DEPTH)),
        [""; 0]
    );
    assert_eq!(
        messages(chain("{ s: { source: s } }", STACK_DEPTH + 1)),
        too_deep
    );
    // The lower part is loaded first, and fits when it stands alone.
    assert_eq!(
        messages(chain(
            "{ low: { source: s/s/s }, s: { source: s } }",
            STACK_DEPTH + 1
        )),
        too_deep
    );
}

/// Every folder holds two links to itself.
struct Endless;

impl Inputs for Endless {
    fn read(&self, path: &str, _: Option<&str>) -> Result<Vec<u8>, InputError> {
        let text = "name: a\nstacks: { l: { source: l }, r: { source: r } }";
        path.ends_with(".yaml")
            .then(|| text.into())
            .ok_or(InputError::NotFound)
    }

    fn list(&self, _: &str, _: Option<&str>) -> Result<Option<Vec<String>>, InputError> {
        Ok(None)
    }

    fn variable(&self, _: &str) -> Result<Option<String>, InputError> {
        Ok(None)
    }

    fn credential_variable(&self, _: &str) -> Result<Option<String>, InputError> {
        Ok(None)
    }
}

#[test]
fn an_endless_tree_is_not_explored() {
    let tree = stack::load(&Endless, &Overrides::default());
    assert_eq!(
        (tree.diagnostics.len(), tree.stacks.len()),
        (2, 1 + 2 * STACK_DEPTH)
    );
}
