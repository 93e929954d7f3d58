//! Functions that read files.

use serde_json::json;

use crate::project::Project;
use crate::stacks::{HEADER, actions};

/// These copy each page of `site`, and the digest of a banner if there is one.
const SITE: &str = r#"resources:
  page:
    type: fs.file
    forEach: ${fileset("site", "**/*.html")}
    config: { path: 'out/${each.key}', content: '${file("site/${each.key}")}' }
  banner:
    type: fs.file
    when: ${fileexists("banner.txt")}
    config: { path: out/banner, content: '${filemd5("banner.txt")}' }
"#;

fn site() -> Project {
    let project = Project::new(&format!("{HEADER}{SITE}"));
    project
        .write("site/index.html", "home")
        .write("site/blog/first.html", "first");
    project
}

#[test]
fn a_saved_plan_is_stale_once_a_file_comes_or_goes() {
    let project = site();
    project.run("plan --out saved").ok();
    for (added, input) in [
        ("site/blog/second.html", "site"),
        ("banner.txt", "banner.txt"),
    ] {
        project.write(added, "new");
        let refusal = project.run("apply saved").exits(1);
        refusal
            .says("plan stale: 1 input(s) changed")
            .says(&format!("  {input}"));
        std::fs::remove_file(project.path(added)).unwrap();
    }
    project.run("apply saved").ok();
    assert_eq!(project.files("out"), ["blog/first.html", "index.html"]);

    std::fs::remove_file(project.path("site/index.html")).unwrap();
    let plan = project.run("plan --json").ok().json();
    assert!(
        actions(&plan).contains(&r#"delete page["index.html"]"#.to_owned()),
        "{plan}"
    );
}

#[test]
fn a_nested_stack_looks_only_in_its_own_folder() {
    let project = Project::new("name: test\nstacks: { db: { source: ./db, values: { at: . } } }\n");
    project
        .write("top.sql", "")
        .write("db/a.sql", "")
        .write("db/more/b.sql", "")
        .write("db/.caisson/private.sql", "")
        .write(
            "db/caisson.yaml",
            r#"name: db
outputs:
  all: ${fileset(values.at, "**/*.sql")}
  top: ${fileexists("top.sql")}
"#,
        );
    assert_eq!(
        project.run("eval db --json").ok().json(),
        json!({ "all": ["a.sql", "more/b.sql"], "top": false })
    );
    project.edit("caisson.yaml", "at: .", "at: ..");
    project
        .run("eval db")
        .exits(1)
        .says("cannot list `../**/*.sql`: it is outside");
    project.edit("caisson.yaml", "at: ..", "at: .").edit(
        "db/caisson.yaml",
        "top.sql",
        "../top.sql",
    );
    project
        .run("eval db")
        .exits(1)
        .says("cannot look for `../top.sql`: it is outside");
}

#[test]
fn neither_a_link_nor_a_made_up_path_leads_out_of_the_folder() {
    let project = Project::new("name: test\n");
    project
        .write("../outside/private.txt", "")
        .write("site/a.txt", "");
    std::os::unix::fs::symlink("../../outside", project.path("site/link")).unwrap();
    for (expression, message) in [
        (
            r#"fileset("site", "**")"#,
            "links to a folder that the stack may not read",
        ),
        (
            r#"fileset("site/link", "*")"#,
            "outside the stack's own folder",
        ),
        (
            r#"fileset("site", "{..,x}/{..,x}/*")"#,
            "outside the stack's own folder",
        ),
        (
            r#"fileexists("site/link/private.txt")"#,
            "outside the stack's own folder",
        ),
        (
            r#"fileexists("site/link/missing.txt")"#,
            "outside the stack's own folder",
        ),
        (
            r#"fileset(".caisson", "*")"#,
            "no stack input may read .caisson/",
        ),
        (
            r#"file("\u0000matches:*")"#,
            "a path cannot hold a NUL character",
        ),
    ] {
        project
            .run(&format!("eval '{expression}'"))
            .exits(1)
            .says(message);
    }
}

#[test]
fn an_export_has_the_files_that_make_the_same_plan() {
    let mut project = site();
    project
        .write("banner.txt", "sale")
        .write("page/index.html", "");
    project.set("CAISSON_SITE", "page");
    project.run("apply --yes").ok();
    project.run("simulate --export export").ok();
    let document: serde_json::Value =
        serde_json::from_str(&project.read("export/stack.json")).unwrap();
    let copy = Project::empty();
    for (path, text) in document["folder"]["files"].as_object().unwrap() {
        copy.write(path, text.as_str().unwrap());
    }
    copy.run("apply --yes").ok();
    assert_eq!(
        copy.files("out"),
        ["banner", "blog/first.html", "index.html"]
    );
    assert_eq!(copy.read("out/banner"), project.read("out/banner"));
}

#[test]
fn a_function_that_is_left_out_says_what_to_use_even_in_a_branch_not_taken() {
    Project::new("name: test\noutputs: { at: '${true ? 1 : timestamp()}' }\n")
        .run("validate")
        .exits(1)
        .says("there is no function `timestamp`, because its result would differ in every plan")
        .says("--set now=");
}

#[test]
fn files_beside_the_stack_file_can_be_listed_and_only_a_match_counts() {
    let project = Project::new(&format!(
        "{HEADER}{SITE}outputs: {{ scripts: '${{fileset(\".\", \"*.sql\")}}' }}\n"
    ));
    project.write("a.sql", "").run("plan --out saved").ok();
    project
        .write("b.sql", "")
        .run("apply saved")
        .exits(1)
        .says("  *.sql: ");
    std::fs::rename(project.path("b.sql"), project.path("b.txt")).unwrap();
    project
        .write("site/notes.txt", "")
        .write("banner.txt", "")
        .run("plan --out saved")
        .ok();
    project
        .write("site/more.txt", "")
        .write("a.sql", "changed")
        .run("apply saved")
        .ok();
}

#[test]
fn an_export_has_no_content_that_was_only_listed_or_that_goes_into_a_secret() {
    let mut project = Project::new(
        r#"name: test
outputs:
  keys: ${fileset("keys", "*")}
  exists: ${fileexists("private")}
  digest: ${sensitive(filemd5("hashed"))}
  read: ${file("./keys/public")}
"#,
    );
    for path in ["keys/a", "private", "hashed"] {
        project.write(path, "hush");
    }
    project
        .write("keys/public", "visible")
        .write("page/index.html", "");
    project
        .set("CAISSON_SITE", "page")
        .run("simulate --export export")
        .ok();
    let shipped = project.read("export/stack.json");
    assert!(!shipped.contains("hush"), "{shipped}");
    let files = &serde_json::from_str::<serde_json::Value>(&shipped).unwrap()["folder"]["files"];
    assert!(
        files["keys/a"].is_string() && files["private"].is_string(),
        "{files}"
    );
    assert!(
        files["./keys/public"] == "visible" && files["keys/public"].is_null(),
        "{files}"
    );
}
