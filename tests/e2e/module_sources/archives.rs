//! Sources on a web server. The unit tests of `caisson-packages` have the malformed archives.

use std::fs;

use caisson_tests::listener::{Authority, Listener};

use super::{Repository, cached_packages, clear_cache, project_using};
use crate::project::Run;

#[test]
fn an_archive_from_a_forge_is_pinned_by_its_files() {
    let (authority, repository) = (Authority::generate(), Repository::new());
    let server = Listener::tls(&authority);
    let mut project = project_using(&repository.serve(&server, "/v1.tar.gz"));
    project.run("get").exits(1).says("certificate");
    let roots = project.write("../roots", authority.pem()).path("../roots");
    project.set("SSL_CERT_FILE", roots).run("get").ok();

    // The forge packs the same files again, in another way.
    repository.git("archive -1 --prefix=other/ -o ../again.tgz HEAD:web");
    let again = fs::read(repository.0.path("../again.tgz")).unwrap();
    server.serve_encoded("/v1.tar.gz", "gzip", again);
    clear_cache(&project);
    project.run("apply --yes").ok();
    assert_eq!(project.read("out/web"), "one\n");

    repository.0.write("web/note.txt", "two\n");
    repository.release();
    repository.serve(&server, "/v1.tar.gz");
    clear_cache(&project);
    let pinned = project.read("caisson.lock");
    for command in ["plan", "get"] {
        project
            .run(command)
            .exits(1)
            .says("/v1.tar.gz` has changed: its digest is sha256:");
    }
    assert_eq!(project.read("caisson.lock"), pinned);
    assert!(cached_packages(&project).is_empty());
    project.run("get --update").ok().prints("updated");
}

#[test]
fn a_link_out_of_a_package_is_refused_by_name() {
    let (server, repository) = (Listener::plain(), Repository::new());
    repository.0.shell("ln -s ../../secret web/leak").ok();
    repository.release();
    for source in [repository.serve(&server, "/v1.tgz"), repository.source()] {
        let project = project_using(&source);
        let run = project.run("get").exits(1);
        run.says("leak` leads to `../../secret`, which is outside");
        assert!(!project.exists("caisson.lock"));
    }
}

#[test]
fn processes_that_miss_the_cache_together_download_once() {
    let server = Listener::plain();
    let project = project_using(&Repository::new().serve(&server, "/v1.tgz"));
    project.run("get").ok();
    clear_cache(&project);
    let children = [(); 3].map(|()| project.command("get").spawn().unwrap());
    for child in children {
        Run::from(child.wait_with_output().unwrap()).ok();
    }
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn credentials_reach_the_server_and_nothing_else() {
    let server = Listener::plain();
    let url = Repository::new().serve(&server, "/v1.tgz?token=hush-query");
    let mut project = project_using(&url.replace("://", "://hush-login@"));
    server.accept_only("Basic other");
    project.run("get").exits(1).says("401").lacks("hush");
    server.accept_only("Basic aHVzaC1sb2dpbjo=");
    project.run("plan").exits(1).lacks("hush");
    project.run("get --json").ok().lacks("hush");
    assert!(!project.read("caisson.lock").contains("hush"));

    // The export plans what it ships, so it also shows that the page can find the files.
    project.write("site/index.html", "<p>the page</p>");
    project.set("CAISSON_SITE", "site");
    project.run("simulate --export export").ok();
    let shipped = project.read("export/stack.json");
    assert!(!shipped.contains("hush"), "{shipped}");
    let shipped: serde_json::Value = serde_json::from_str(&shipped).unwrap();
    let files = shipped["folder"]["files"].as_object().unwrap();
    let note = files.iter().find(|(path, _)| path.ends_with(">/note.txt"));
    assert_eq!(note.unwrap().1, "one\n");

    project.edit("caisson.yaml", "source:", "surce:");
    project.run("validate").exits(1).lacks("hush");
}
