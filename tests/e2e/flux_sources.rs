//! `caisson flux build`: which sources are the repository, and which files they hold.

use serde_json::json;

use crate::flux_build::{config_map, kustomization, names};
use crate::project::Project;

fn source(name: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\n\
         metadata: {{ name: {name}, namespace: flux-system }}\nspec: {{ {spec} }}\n"
    )
}

/// Returns a Kustomization that has the name of its source.
fn user_of(name: &str, path: &str) -> String {
    let spec = format!("sourceRef: {{ kind: GitRepository, name: {name} }}, path: {path}");
    kustomization(name, &spec)
}

fn with_user(name: &str, url: &str) -> String {
    source(name, &format!("url: '{url}'")) + &user_of(name, "./apps")
}

fn checkout(cluster: &str) -> Project {
    let project = Project::empty();
    project
        .write(".git/config", "")
        .write("cluster/all.yaml", cluster)
        .write("apps/a.yaml", config_map("a", ""));
    project
}

fn origin(url: &str) -> String {
    format!("[core]\r\n\tbare = false\r\n[remote \"origin\"]\r\n\turl = {url}\r\n")
}

#[test]
fn a_remote_of_the_checkout_settles_a_tie_between_sources() {
    let project = checkout(
        &(with_user("home", "ssh://git@git.example.com:22/me/home.git")
            + &with_user("private", "https://git.example.com/me/private")),
    );
    assert!(names(&project.run("flux build cluster --json").exits(1)).is_empty());
    let run = project.run("flux build cluster --json --local-source home");
    assert_eq!(names(&run.exits(1)), ["home/a"]);
    for url in [
        "https://me:hush@git.example.com/me/home",
        "git@git.example.com:fork/home.git",
    ] {
        project.write(".git/config", origin(url));
        let run = project.run("flux build cluster --json").exits(1);
        assert_eq!(names(&run), ["home/a"]);
        run.says("flux-system/private, is not in this folder")
            .lacks("hush");
    }
    project
        .run("flux build cluster")
        .says("only because it has the name of a remote");
}

#[test]
fn the_path_of_a_foreign_source_hides_no_file_here() {
    let other = source("other", "url: 'https://git.example.com/them/other'");
    let home = with_user("home", "https://git.example.com/me/home");
    let project = checkout(&(other + &user_of("other", "./") + &home));
    project.write(".git/config", origin("git@git.example.com:me/home.git"));
    let run = project.run("flux build cluster --json").exits(1);
    assert_eq!(names(&run), ["home/a"]);
    run.lacks("is taken to be this repository");
}

#[test]
fn two_sources_that_both_build_the_starting_folder_are_a_tie() {
    let project = checkout(&(user_of("home", "./cluster") + &user_of("private", "./cluster")));
    assert!(names(&project.run("flux build cluster --json").exits(1)).is_empty());
}

#[test]
fn a_guessed_source_is_named_and_one_with_another_address_is_refused() {
    let project = checkout(&with_user("other", "https://git.example.com/them/other"));
    let run = project.run("flux build cluster --json").ok();
    assert_eq!(names(&run), ["other/a"]);
    run.says("GitRepository flux-system/other is taken to be this repository");
    project.write(".git/config", origin("https://git.example.com/me/fleet"));
    let run = project.run("flux build cluster --json").exits(1);
    assert!(names(&run).is_empty());
    let run = project.run("flux build cluster --json --local-source other");
    assert_eq!(run.ok().json()["diagnostics"], json!([]));
}

#[test]
fn the_bootstrap_source_is_not_displaced_by_a_tenant() {
    let fleet = with_user("flux-system", "https://git.example.com/me/fleet");
    let tenant = with_user("flux-system", "https://git.example.com/them/tenant")
        .replace("namespace: flux-system", "namespace: tenant");
    let project = checkout(&format!("{fleet}{tenant}"));
    project
        .run("flux build cluster")
        .exits(1)
        .says("GitRepository tenant/flux-system, is not in this folder")
        .prints("kustomize.toolkit.fluxcd.io/namespace: flux-system");

    let tenant = source("tenant", "url: 'https://git.example.com/them/tenant'");
    project
        .write("cluster/all.yaml", fleet)
        .write("cluster/tenant.yaml", tenant + &user_of("tenant", "./"));
    let run = project
        .run("flux build cluster/tenant.yaml --json")
        .exits(1);
    assert!(names(&run).is_empty());
    run.says("GitRepository flux-system/tenant, is not in this folder");
}

#[test]
fn a_sparse_checkout_is_followed_and_an_include_is_reported() {
    let user = user_of("flux-system", "./apps");
    let project = checkout(&(source("flux-system", "sparseCheckout: [apps/in]") + &user));
    project.write("apps/in/b.yaml", config_map("b", ""));
    let run = project.run("flux build cluster --json").ok();
    assert_eq!(names(&run), ["flux-system/b"]);
    let including = source("flux-system", "include: [{ repository: { name: other } }]");
    project.write("cluster/all.yaml", including + &user);
    let run = project.run("flux build cluster --json").exits(1);
    assert_eq!(names(&run), ["flux-system/a", "flux-system/b"]);
    run.says("GitRepository flux-system/flux-system: `spec.include` is not supported");
}
