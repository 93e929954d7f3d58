//! What a user is told after a slip or an accident, and that the advice works.

use super::HEAD;
use super::commands::STACK;
use super::site::{KEY, Site};
use crate::project::Project;

const NEW_STATE: &str = "there is no state yet";

#[test]
fn a_mistyped_prefix_is_not_taken_for_a_new_stack_in_silence() {
    let site = Site::new();
    let mut project = site.project(STACK);
    project.run("apply --yes").ok().says(NEW_STATE);
    project.run("plan").ok().lacks(NEW_STATE);
    project.run("apply --yes").ok().lacks(NEW_STATE);

    let mistyped = site.bucket().location().replace("/team?", "/teem?");
    project.set("CAISSON_STATE", mistyped);
    project.run("plan").ok().says(NEW_STATE).says("/teem");
}

#[test]
fn a_damaged_state_is_restored_as_its_error_says() {
    let site = Site::new();
    let (project, bucket) = (site.project(STACK), site.bucket());
    project.run("apply --yes").ok();
    project.run("state export ../state.json").ok();
    bucket.put(HEAD, b"damaged");
    for command in ["plan", "state import ../state.json"] {
        let refused = project.run(command).exits(1);
        refused.says("delete all of this stack's folder");
    }
    for key in bucket.keys() {
        bucket.delete(&key);
    }
    project.run("state import ../state.json").ok();
    project.run("plan").ok().prints("No changes");
}

/// These are the steps under "Moving a stack here" in `docs/state-s3.md`.
#[test]
fn a_stack_moves_here_with_every_environment() {
    const ENVIRONMENTS: [&str; 2] = ["dev", "prod"];
    let mut project = Project::new(
        "name: shop
environments: { dev: {}, prod: {} }
drivers: { random: {} }
resources: { password: { type: random.password, config: { length: 24 } } }
",
    );
    for name in ENVIRONMENTS {
        project.run(&format!("apply --yes --env {name}")).ok();
        project
            .run(&format!("state export ../{name}.json --env {name}"))
            .ok();
    }
    let site = Site::new();
    super::log_in(&mut project);
    project.set("CAISSON_KEY", KEY);
    let state = format!("name: shop\nstate: {}", site.bucket().location());
    project.edit("caisson.yaml", "name: shop", &state);
    for name in ENVIRONMENTS {
        project
            .run(&format!("plan --env {name}"))
            .ok()
            .says(NEW_STATE);
        project
            .run(&format!("state import ../{name}.json --env {name}"))
            .ok();
    }
    std::fs::rename(project.path(".caisson"), project.path("../old-state")).unwrap();
    for name in ENVIRONMENTS {
        project
            .run(&format!("plan --env {name}"))
            .ok()
            .prints("No changes");
    }
}
