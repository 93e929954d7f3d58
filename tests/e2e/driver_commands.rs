//! `caisson driver inspect` and `caisson driver add`.

use std::fs;

use crate::project::{Project, repository};

const STACK: &str =
    "# Ours.\nname: shop\ndrivers:\n  random: {} # For names.\n\n# None yet.\nresources: {}\n";

#[test]
fn inspect_shows_types_fields_imports_and_grants() {
    let run = Project::empty()
        .run("driver inspect fs")
        .ok()
        .prints("fs.file")
        .prints("write: (your choice)");
    run.prints("path (string, required, forces replacement)")
        .prints("caisson:driver: faults, files, rights, types");
    Project::empty()
        .run("driver inspect random")
        .ok()
        .prints("result (string, secret)");
    Project::empty()
        .write("x.wasm", "text")
        .run("driver inspect x.wasm")
        .exits(1)
        .says("x.wasm");
}

#[test]
fn inspect_shows_the_contract_and_the_optional_interfaces() {
    let project = Project::empty();
    for name in ["catalog", "compatibility_0_1_0"] {
        project.write(
            &format!("{name}.wasm"),
            fs::read(caisson_tests::guest(name)).unwrap(),
        );
    }
    let run = project.run("driver inspect catalog.wasm").ok();
    run.prints("contract 0.2").prints("catalog, lister, batch");
    let json = project
        .run("driver inspect catalog.wasm --json")
        .ok()
        .json();
    assert_eq!(json["abilities"]["catalog"], true);
    project
        .run("driver inspect compatibility_0_1_0.wasm")
        .ok()
        .prints("contract 0.1");
}

/// `UPDATE_EXPECT=1` rewrites the generated part of each page.
#[test]
fn the_reference_pages_are_current() {
    for name in caisson_builtins::ALL
        .iter()
        .map(|builtin| builtin.name)
        .filter(|&name| name != "values")
    {
        let generated = Project::empty()
            .run(&format!("driver inspect {name} --markdown"))
            .ok()
            .stdout;
        let path = repository().join(format!("docs/drivers/{name}.md"));
        let page = fs::read_to_string(&path).unwrap_or_default();
        let end = format!("{}\n", generated.lines().last().unwrap());
        let by_hand = page
            .split_once(&end)
            .map_or(page.as_str(), |(_, rest)| rest);
        expect_test::expect_file![path].assert_eq(&format!("{generated}{by_hand}"));
    }
}

fn with_driver_file(name: &str) -> (Project, &'static str) {
    let (project, builtin) = (Project::new(STACK), caisson_builtins::get(name).unwrap());
    project.write("vendor/x.wasm", builtin.bytes);
    (project, builtin.sha256)
}

#[test]
fn add_pins_the_code_and_keeps_the_comments() {
    let (project, digest) = with_driver_file("fs");
    project
        .run("driver add vendor/x.wasm --name files --allow write=out --allow 'write=${X}'")
        .ok();
    let entry = format!(
        "  files:\n    source: ./vendor/x.wasm\n    sha256: {digest}\n    allow:\n      write: \
         [out, \"$${{X}}\"]\n"
    );
    assert_eq!(
        project.read("caisson.yaml"),
        STACK.replace("names.\n", &format!("names.\n{entry}"))
    );
    project.run("validate").ok();

    let before = project.read("caisson.yaml");
    let other = caisson_builtins::get("random").unwrap();
    project
        .write("vendor/x.wasm", other.bytes)
        .run("validate")
        .exits(1)
        .says(other.sha256);
    project
        .run("driver add vendor/x.wasm --name files")
        .exits(1)
        .says("--update");
    project
        .run("driver add vendor/x.wasm --name files --update")
        .ok();
    assert_eq!(
        project.read("caisson.yaml"),
        before.replace(digest, other.sha256)
    );
}

#[test]
fn add_grants_only_what_the_user_confirms() {
    let project = Project::new(STACK);
    project
        .run("driver add kubernetes --name unasked")
        .ok()
        .prints("Not granted");
    assert!(!project.read("caisson.yaml").contains("allow"));

    project
        .shell(r"printf 'out\n\n' | script -qec 'caisson driver add fs' /dev/null")
        .ok()
        .prints("Entry to grant");
    assert!(
        project
            .read("caisson.yaml")
            .contains("  fs:\n    allow:\n      write: [out]\n\n# None")
    );

    project
        .run("driver add fs --name raw --allow tcp=127.0.0.1:1")
        .ok()
        .prints("could write during a plan");
    project.run("driver add kubernetes --yes").ok();
    assert!(project.read("caisson.yaml").contains("dryRun: All"));
    project.run("validate").ok();
}

#[test]
fn a_refused_add_changes_nothing() {
    let (project, _) = with_driver_file("fs");
    project
        .run(&format!(
            "driver add vendor/x.wasm --sha256 {}",
            "0".repeat(64)
        ))
        .exits(1);
    project
        .run("driver add fs --allow wrote=out")
        .exits(64)
        .says("`write`");
    project
        .run("driver add fs --allow write=.")
        .exits(1)
        .says("it would expose `.caisson`");
    project
        .run("driver add rest --allow http=api.test")
        .exits(1)
        .says("it is not a URL");
    project
        .run("driver add fs --name 'a b'")
        .exits(1)
        .says("--name");
    assert_eq!(project.read("caisson.yaml"), STACK);
    Project::empty()
        .run("driver add fs")
        .exits(1)
        .says("caisson init");
}
