//! Plans that are applied later, and files that only look like them.

use std::fs;

use crate::project::Project;
use crate::stacks::files_stack;

const KEY: &str = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
const OTHER_KEY: &str = "/wECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

fn planned() -> Project {
    let mut project = files_stack(
        "page: { type: fs.file, config: { path: out/page, content: '${values.text} ${WHO}' } }",
    );
    project.edit(
        "caisson.yaml",
        "name: test",
        "name: test\nvariables: [WHO]\nenvironments: { dev: {}, prod: {} }",
    );
    project
        .set("CAISSON_KEY", KEY)
        .set("WHO", "world")
        .run("plan --env prod --set text=hello --out saved")
        .ok();
    project
}

#[test]
fn a_plan_keeps_its_environment_and_values_and_applies_once() {
    let project = planned();
    let file = String::from_utf8_lossy(&fs::read(project.path("saved")).unwrap()).into_owned();
    assert!(
        file.contains(r#""format":1"#)
            && file.contains(r#""environment":"prod""#)
            && !file.contains("hello")
    );

    project
        .run("apply saved --env dev")
        .exits(64)
        .says("a plan for environment `prod`");
    project.run("apply saved --set text=other").exits(64);
    project.run("apply saved --target page").exits(64);
    project.run("apply saved").ok();
    assert_eq!(project.read("out/page"), "hello world");
    project
        .run("apply saved")
        .exits(1)
        .says("plan stale: the state changed");
}

#[test]
fn a_changed_input_makes_a_plan_stale() {
    let mut project = planned();
    project
        .set("WHO", "moon")
        .run("apply saved")
        .exits(1)
        .says("plan stale: 1 input(s) changed since plan\n  WHO: ");
    project
        .unset("WHO")
        .run("apply saved")
        .exits(1)
        .says("→ (unset) (apply)");
    project
        .set("WHO", "world")
        .edit("caisson.yaml", "out/page", "out/other");
    project
        .run("apply saved")
        .exits(1)
        .says("  caisson.yaml: fingerprint ");
    assert!(!project.exists("out"));
}

#[test]
fn a_damaged_plan_is_refused_and_nothing_is_written() {
    let project = planned();
    let whole = fs::read(project.path("saved")).unwrap();
    for length in [0, 5, 13, 40, 120, whole.len() / 2, whole.len() - 1] {
        project
            .write("cut", &whole[..length])
            .run("apply cut")
            .exits(1)
            .says("cut is truncated or damaged");
    }
    let mut flipped = whole.clone();
    flipped[whole.len() - 20] ^= 1;
    project
        .write("flipped", flipped)
        .run("apply flipped")
        .exits(1)
        .says("truncated or damaged");

    let with = |old: &str, new: &str| {
        let at = whole
            .windows(old.len())
            .position(|window| window == old.as_bytes())
            .unwrap();
        project.write(
            "edited",
            [&whole[..at], new.as_bytes(), &whole[at + old.len()..]].concat(),
        );
        project.run("apply edited").exits(1)
    };
    with("\"prod\"", "\"dev\"").says("truncated or damaged");
    with("\"format\":1", "\"format\":2").says("newer than this release reads");
    project
        .run("apply caisson.yaml")
        .exits(1)
        .says("is not a saved plan");
    assert!(!project.exists("out") && !project.exists(".caisson/state.db"));
}

#[test]
fn a_wrong_or_missing_key_ends_cleanly() {
    let mut project = planned();
    project
        .set("CAISSON_KEY", OTHER_KEY)
        .run("apply saved")
        .exits(1)
        .says("wrong key");
    project
        .unset("CAISSON_KEY")
        .run("apply saved")
        .exits(1)
        .says("there is no key");
    project.set("CAISSON_KEY", KEY).run("apply saved").ok();

    let state = fs::read(project.path(".caisson/state.db")).unwrap();
    project
        .set("CAISSON_KEY", OTHER_KEY)
        .run("destroy --yes --env prod")
        .exits(1)
        .says("wrong key");
    project
        .unset("CAISSON_KEY")
        .run("destroy --yes --env prod")
        .exits(1)
        .says("there is no key");
    assert!(
        state == fs::read(project.path(".caisson/state.db")).unwrap() && project.exists("out/page")
    );
}

#[test]
fn only_a_plan_is_overwritten_by_a_plan() {
    let project = planned();
    let stack = project.read("caisson.yaml");
    project.run("plan --env dev --set text=a --out saved").ok();
    project
        .run("plan --env dev --set text=a --out caisson.yaml")
        .exits(1)
        .says("is not a saved plan");
    project
        .run("plan --env dev --set text=a --out missing/saved")
        .exits(1)
        .says("cannot write missing/saved");
    assert_eq!(project.read("caisson.yaml"), stack);
    assert_eq!(project.files("."), ["caisson.yaml", "saved"]);
}

/// The fixtures were saved by release 0.1.0, and are never made again.
#[test]
fn plans_in_format_1_still_open_and_run() {
    let mut project = Project::copy_of("tests/fixtures/plan-format-1");
    project
        .set("CAISSON_KEY", KEY)
        .run("-C outputs apply saved.plan")
        .ok()
        .prints("greeting = \"hello\"");
    // This one has steps, secrets and inputs. Its state is not kept, as its drivers change with
    // each release.
    project
        .set("WHO", "world")
        .run("-C changes apply saved.plan")
        .exits(1)
        .says("plan stale: the state changed");
}
