//! The pages that lead a reader through a task, followed step by step in one folder.

use super::page::Page;
use super::steps::follow;
use crate::project::{Project, repository};

#[test]
fn inputs() {
    assert_eq!(follow(&Project::empty(), Page::read("docs/inputs.md")), 3);
}

#[test]
fn offboarding() {
    assert_eq!(
        follow(&Project::empty(), Page::read("docs/how-to/offboarding.md")),
        6
    );
}

/// A repository on the disk stands in for the forge.
#[test]
fn module() {
    let project = Project::empty();
    let identity = "[user]\nname = Test\nemail = test@example.com\n";
    project.write("../.gitconfig", identity);
    let repository = format!("file://{}", project.path("site").display());
    let mut page = Page::read("docs/how-to/module.md");
    for block in &mut page.blocks {
        block.body = block
            .body
            .replace("https://git.example.com/site.git", &repository);
        assert!(!block.body.contains("https://"), "{}", block.body);
    }
    assert_eq!(follow(&project, page), 5);
}

/// A file that `sops` made earlier stands in for the page's first step.
#[test]
fn secrets() {
    let fixture =
        |path| std::fs::read(repository().join("tests/fixtures/sops").join(path)).unwrap();
    let mut project = Project::empty();
    project.write("secrets.sops.yaml", fixture("encrypted/app.yaml"));
    project.write("../keys.txt", fixture("keys/ada.txt"));
    project.set("SOPS_AGE_KEY_FILE", project.path("../keys.txt"));
    assert_eq!(follow(&project, Page::read("docs/how-to/secrets.md")), 2);
    assert!(project.read("out/login").starts_with("password=hush"));
}

#[test]
fn splitting() {
    let page = Page::read("docs/how-to/splitting.md");
    assert_eq!(follow(&Project::empty(), page), 4);
}

#[test]
fn migration_job() {
    let page = Page::read("docs/how-to/migration-job.md");
    assert_eq!(follow(&Project::empty(), page), 1);
}
