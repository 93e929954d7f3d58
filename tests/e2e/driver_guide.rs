//! Follows docs/writing-drivers.md in an empty folder, and then breaks the driver that it made.

use std::path::Path;

use crate::driver_suite::failures;
use crate::project::{Project, repository};

/// Each fault holds only for the sample whose path names it.
const FAULTS: [(&str, &str); 5] = [
    (
        "        fs::remove_file(",
        "if prior.id.contains(\"sticky\") { return Ok(Progress::done()); }",
    ),
    (
        "        fs::remove_file(",
        "if prior.id.contains(\"strict\") && !fs::exists(&prior.id)? { return \
         Err(caisson_sdk::Error::other(\"gone\")); }",
    ),
    (
        "        fs::write(",
        "if prior.id.contains(\"lazy\") { return Ok(report(self)?.into()); }",
    ),
    (
        "        load(prior.applied",
        "if prior.id.contains(\"blind\") && fs::exists(&prior.id)? { return \
         Ok(Some(prior.into_object())); }",
    ),
    (
        "        load(config.",
        "if config.require::<String>(\"path\")?.contains(\"lost\") { return Ok(None); }",
    ),
];

#[test]
fn the_guide_works_word_for_word_and_a_wrong_driver_fails_the_suite() {
    let project = with_toolchain();
    let guide = std::fs::read_to_string(repository().join("docs/writing-drivers.md")).unwrap();
    let mut printed = String::new();
    for (language, block) in guide
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.split_once('\n'))
    {
        let side = |sign| {
            let lines = block
                .lines()
                .filter_map(|line| line.strip_prefix([' ', sign]));
            lines.collect::<Vec<_>>().join("\n")
        };
        match language {
            "sh" if printed.is_empty() => {
                printed += &project.shell(&format!("set -e\n{block}")).ok().stdout
            }
            "sh" => {
                printed += &project
                    .shell(&format!("set -e\ncd notes\n{block}"))
                    .ok()
                    .stdout
            }
            "diff" => drop(project.edit("notes/src/lib.rs", &side('-'), &side('+'))),
            _ => {}
        }
    }
    for expected in [
        "18 passed, 0 failed, 2 skipped",
        "Hello from a new driver",
        "How many lines it has.",
    ] {
        assert!(
            printed.contains(expected),
            "expected {expected:?} in:\n{printed}"
        );
    }
    assert!(!project.exists("notes/out/hello.txt"));
    project
        .shell("rustfmt --check --edition 2024 notes/src/lib.rs")
        .ok();

    for (before, fault) in FAULTS {
        project.edit("notes/src/lib.rs", before, &format!("{fault}\n{before}"));
    }
    let sample = |name| {
        let changes = format!("update: {{ text: a b }}, replace: {{ path: out/{name}-2 }}");
        format!(
            "  {name}: {{ type: notes.note, create: {{ path: out/{name}, text: a }}, {changes} }}\n"
        )
    };
    let samples = ["sticky", "strict", "lazy", "blind", "lost"]
        .map(sample)
        .concat();
    let drivers = project
        .read("notes/driver-test.yaml")
        .split_once("samples:")
        .unwrap()
        .0
        .to_owned();
    project.write(
        "notes/driver-test.yaml",
        format!("{drivers}samples:\n{samples}"),
    );
    project
        .shell("cd notes && cargo build --release --target wasm32-wasip2")
        .ok();
    let failed = failures(
        &project
            .run("driver test notes/driver-test.yaml --json")
            .exits(1)
            .json(),
    );
    for expected in [
        "sticky replace",
        "strict repeatable-delete",
        "lazy update",
        "blind refresh",
        "lost recovery",
    ] {
        assert!(
            failed
                .iter()
                .any(|line| line.starts_with(&format!("{expected}: "))),
            "{expected} in {failed:#?}"
        );
    }
    assert_eq!(
        failed
            .iter()
            .filter(|line| line.starts_with("strict "))
            .count(),
        1,
        "{failed:#?}"
    );
}

#[test]
fn a_new_driver_is_under_a_hundred_lines_and_overwrites_nothing() {
    let project = Project::empty();
    project.run("driver new my-dns").ok().prints("cd my-dns");
    assert!(project.read("my-dns/src/lib.rs").lines().count() < 100);
    assert!(
        project
            .read("my-dns/caisson.yaml")
            .contains("release/my_dns_driver.wasm")
    );

    project.write("my-dns/src/lib.rs", "mine");
    project
        .run("driver new my-dns")
        .exits(1)
        .says("already exists");
    assert_eq!(project.read("my-dns/src/lib.rs"), "mine");
    project
        .run("driver new 'My DNS'")
        .exits(64)
        .says("cannot name a driver");
}

/// The crates are those that the built-in drivers were built with, so the network is not needed.
fn with_toolchain() -> Project {
    let mut project = Project::empty();
    let home = std::env::home_dir().unwrap_or_default();
    for (name, default) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        project.set(
            name,
            std::env::var_os(name).unwrap_or_else(|| home.join(default).into()),
        );
    }
    if let Some(toolchain) = std::env::var_os("RUSTUP_TOOLCHAIN") {
        project.set("RUSTUP_TOOLCHAIN", toolchain);
    }
    project.set("CARGO_NET_OFFLINE", "true");
    project.set(
        "CARGO_BUILD_BUILD_DIR",
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("guide"),
    );
    project
}
