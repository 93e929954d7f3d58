//! Files and folders that take each other's place, or that one another's deletes could take along.

use crate::stacks::{files_stack, set_resources};

fn file(name: &str, path: &str) -> String {
    format!("{name}: {{ type: fs.file, config: {{ path: out/{path}, content: x }} }}\n")
}

fn folder(name: &str, path: &str) -> String {
    format!("{name}: {{ type: fs.directory, adopt: true, config: {{ path: out/{path} }} }}\n")
}

#[test]
fn a_file_and_a_folder_can_trade_places() {
    let shapes = [
        (
            file("one", "a/b/c") + &file("two", "a/b/d") + &file("three", "a/e"),
            vec!["a/b/c", "a/b/d", "a/e"],
        ),
        (file("outer", "a"), vec!["a"]),
        (
            folder("folder", "a")
                + &file("inner", "a/b")
                    .replace("out/a", "'${folder.path}")
                    .replace("/b", "/b'"),
            vec!["a/b"],
        ),
        (file("outer", "a"), vec!["a"]),
        (file("outer", "a/b"), vec!["a/b"]),
        (file("outer", "a"), vec!["a"]),
        (folder("outer", "a"), vec![]),
        (file("outer", "a"), vec!["a"]),
        (file("one", "a/b/c"), vec!["a/b/c"]),
    ];
    for flags in ["", "--parallelism 1"] {
        let project = files_stack("");
        for (resources, files) in &shapes {
            set_resources(&project, resources);
            project.run(&format!("apply --yes {flags}")).ok();
            assert_eq!(project.files("out"), *files);
        }
        project.run("plan --detailed-exitcode").ok();
    }
}

#[test]
fn a_strangers_files_are_never_cleared_away() {
    let project = files_stack(&file("outer", "a"));
    project
        .write("out/a/theirs", "")
        .run("plan")
        .exits(1)
        .says("`out/a` is a folder, not a file");
    set_resources(&project, &file("inner", "a/theirs/b"));
    project
        .run("plan")
        .ok()
        .says("the create of `inner` will fail: `out/a/theirs` is a file, not a folder");
    project
        .run("apply --yes")
        .exits(1)
        .says("error: create inner: ");

    set_resources(&project, &file("inner", "a/ours"));
    project.run("apply --yes").ok();
    set_resources(&project, &file("outer", "a"));
    project
        .run("apply --yes")
        .exits(1)
        .says("it is a folder that holds `out/a/theirs`");
    assert_eq!(project.files("out"), ["a/theirs"]);
}

#[test]
fn an_adopted_folder_outlives_the_file_that_made_it() {
    for adopts_first in [true, false] {
        let project = files_stack(&file("inner", "a/b/c"));
        project.run("apply --yes").ok();
        if adopts_first {
            set_resources(&project, &(file("inner", "a/b/c") + &folder("folder", "a")));
            project.run("apply --yes").ok();
        }
        set_resources(&project, &folder("folder", "a"));
        project.run("apply --yes").ok();
        assert!(project.exists("out/a") && !project.exists("out/a/b"));
        project.run("plan --detailed-exitcode").ok();
    }
}

#[test]
fn a_managed_folder_is_not_cleared_away_for_a_file() {
    let kept = folder("kept", "a/b").replace("adopt: true", "deletionPolicy: retain");
    let project = files_stack(&(kept.clone() + &file("inner", "a/c")));
    project.run("apply --yes").ok();
    for resources in [kept + &file("outer", "a"), file("outer", "a")] {
        set_resources(&project, &resources);
        project
            .run("apply --yes")
            .exits(1)
            .says("the object of `kept` stays there");
    }
    assert!(project.exists("out/a/b"));
}

#[test]
fn a_file_is_not_deleted_to_move_it_onto_a_strangers_folder_or_below_a_strangers_file() {
    let project = files_stack(&file("moved", "b"));
    project.run("apply --yes").ok();
    project
        .write("out/a/theirs", "")
        .edit("caisson.yaml", "out/b", "out/a");
    project
        .run("apply --yes")
        .exits(1)
        .says("`out/a` is a folder, not a file");
    project.edit("caisson.yaml", "out/a", "out/a/theirs/b");
    project
        .run("apply --yes")
        .exits(1)
        .says("`out/a/theirs` is a file, not a folder");
    assert_eq!(project.files("out"), ["a/theirs", "b"]);
}
