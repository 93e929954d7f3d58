//! The commands in the README and the pages under `docs/`, run as they are written.

mod how_to;
mod page;
mod references;
mod steps;
mod transcript;

use self::page::Page;
use self::steps::edit_file;
use crate::project::{Project, Run, repository};

/// The pages whose commands a test runs. That of `writing-drivers.md` is in `driver_guide.rs`,
/// and that of `openapi.md` is among the service tests.
const TESTED_PAGES: &[&str] = &[
    "README.md",
    "charts.md",
    "cli.md",
    "concepts.md",
    "drift.md",
    "expressions.md",
    "flux.md",
    "from-terraform.md",
    "how-to/migration-job.md",
    "how-to/module.md",
    "how-to/offboarding.md",
    "how-to/secrets.md",
    "how-to/splitting.md",
    "inputs.md",
    "docs/openapi.md",
    "policy.md",
    "stack-file.md",
    "state-postgres.md",
    "state.md",
    "tutorial.md",
    "values.md",
    "writing-drivers.md",
];

const STACK: &str = "name: shop
drivers: { fs: { allow: { write: [out] } } }
resources:
  motd: { type: fs.file, config: { path: out/motd, content: hello } }
";

#[track_caller]
fn run(project: &Project, script: &str) -> Run {
    project.shell(&format!("set -e\n{script}")).ok()
}

/// Runs a page of separate examples, and returns how many commands it has.
///
/// The page's first block holds the lines that every example starts with. Each later `yaml` block
/// begins an example in an empty folder, where the `console` blocks that follow it run.
fn run_examples(page: &Page) -> usize {
    let (preamble, blocks) = page.blocks.split_first().unwrap();
    let mut project = Project::empty();
    let mut commands = 0;
    for block in blocks {
        match block.language.as_str() {
            "yaml" => project = Project::new(&format!("{}{}", preamble.body, block.body)),
            "console" => commands += transcript::check_excerpts(&project, &block.body),
            _ => {}
        }
    }
    commands
}

#[test]
fn no_page_has_commands_that_no_test_runs() {
    for page in Page::all() {
        if TESTED_PAGES.iter().any(|name| page.path.ends_with(name)) {
            continue;
        }
        // A `text` block is a diagram or a message, and is not meant to be typed.
        for block in page.blocks.iter().filter(|block| block.language != "text") {
            for line in block.body.lines() {
                let is_command = line.trim_start_matches("$ ").starts_with("caisson ");
                assert!(!is_command, "no test runs `{line}` in {:?}", page.path);
            }
        }
    }
}

#[test]
fn readme() {
    let page = Page::read("README.md");
    let project = Project::new(page.bodies("yaml")[0]);
    transcript::check_whole(&project, page.bodies("console")[0]);
    project.run("apply --yes").ok();
    assert_eq!(project.read("out/shop.conf"), "port=8080");

    // The first block builds and tests Caisson itself.
    let project = Project::empty();
    run(&project, page.bodies("sh")[1])
        .prints("Apply complete: 2 created.")
        .prints("\nHello from ")
        .prints("Destroy complete: 2 deleted.");
    assert_eq!(project.files("hello/out"), [""; 0]);
}

#[test]
fn tutorial() {
    let project = Project::empty();
    for block in Page::read("docs/tutorial.md").blocks {
        match block.language.as_str() {
            "console" => transcript::check_whole(&project, &block.body),
            "diff" => edit_file(&project, "caisson.yaml", &block.body),
            other => panic!("the tutorial has a `{other}` block, which no test follows"),
        }
    }
    project
        .run("state history")
        .ok()
        .prints("destroy")
        .prints("succeeded");
    assert_eq!(project.files("out"), [""; 0]);
}

#[test]
fn charts() {
    let page = Page::read("docs/charts.md");
    let project = Project::empty();
    std::os::unix::fs::symlink(repository().join("examples"), project.path("examples")).unwrap();
    let commands = transcript::check_excerpts(&project, page.bodies("console")[0]);
    assert_eq!(commands, 1);
}

#[test]
fn concepts() {
    let commands = run_examples(&Page::read("docs/concepts.md"));
    assert!(commands >= 15, "only {commands} commands were found");
}

#[test]
fn from_terraform() {
    let commands = run_examples(&Page::read("docs/from-terraform.md"));
    assert!(commands >= 24, "only {commands} commands were found");
}

#[test]
fn cli() {
    let page = Page::read("docs/cli.md");
    let [saved_plan, pipeline] = page.bodies("sh").try_into().unwrap();
    let stack = format!("{STACK}environments: {{ prod: {{}} }}\n");

    let project = Project::new(&stack);
    run(&project, saved_plan);
    assert_eq!(project.read("out/motd"), "hello");

    let project = Project::new(&stack);
    run(&project, pipeline).prints("No drift: 1 object read.");
    assert!(project.read("comment.md").contains("1 to create"));
}

#[test]
fn drift() {
    let page = Page::read("docs/drift.md");
    let project = Project::new(&format!("{STACK}stacks: {{ app: {{ source: app }} }}\n"));
    let stack_with_file = |name| {
        let config = format!("{{ path: out/{name}, content: a }}");
        format!("resources:\n  {name}: {{ type: fs.file, config: {config} }}\n")
    };
    let app = stack_with_file("config") + "stacks:\n  db: { source: db }\n";
    project.write("app/caisson.yaml", app);
    project.write("app/db/caisson.yaml", stack_with_file("key"));
    project.run("apply --yes").ok();
    run(&project, &page.script())
        .prints("Locked, with 3 changes")
        .prints("The lock is lifted");

    project.write("out/motd", "edited");
    run(&project, "rm -r out/config app/db");
    transcript::check_whole(&project, page.bodies("console")[0]);
}

#[test]
fn expressions() {
    let page = Page::read("docs/expressions.md");
    transcript::check_whole(&Project::empty(), &page.bodies("console").concat());
}

#[test]
fn policy() {
    let page = Page::read("docs/policy.md");
    let project = Project::empty();
    project.write("checkout/caisson.yaml", STACK);
    project.write("etc/caisson/review.yaml", page.bodies("yaml")[0]);
    let script = page.script().replace(" /etc/", " etc/");
    run(&project, &script).prints("1 to create");

    project.edit("checkout/caisson.yaml", "[out]", "[out, more]");
    project.shell(&script).exits(1).says("does not allow");
}

#[test]
fn stack_file() {
    let page = Page::read("docs/stack-file.md");
    let project = Project::new(page.bodies("yaml")[0]);
    project.run("apply --yes").ok();
    project.run("output eu").ok().prints("out/eu.conf");
    run(&project, &page.script());
    let schema = project.read("caisson.schema.json");
    assert!(schema.contains("random.password"));
}

#[test]
fn state() {
    let page = Page::read("docs/state.md");
    let renames = page.bodies("sh")[0];
    let headers = [
        ("name: market", ""),
        ("name: shop\nenvironments: { prod: {} }", "--env prod"),
    ];
    assert_eq!(renames.lines().count(), headers.len());
    for (rename, (header, flags)) in renames.lines().zip(headers) {
        let project = Project::new(STACK);
        project.run("apply --yes").ok();
        project.edit("caisson.yaml", "name: shop", header);
        run(&project, rename);
        run(
            &project,
            &format!("caisson {flags} plan --detailed-exitcode"),
        );
    }
}

#[test]
fn state_moves_between_stacks() {
    let page = Page::read("docs/state.md");
    let [resource, to_root, back] = page.bodies("sh")[1].lines().collect::<Vec<_>>()[..] else {
        panic!("the page shows three moves");
    };
    let header = |name| format!("name: {name}\ndrivers: {{ random: {{}} }}\n");
    let block = |name| format!("resources: {{ {name}: {{ type: random.uuid }} }}\n");
    let tenants = "stacks: { tenant: { source: ./tenant, forEach: [acme] } }\n";
    let project = Project::empty();
    project.write(
        "shop/caisson.yaml",
        header("shop") + &block("database") + tenants,
    );
    project.write("shop/tenant/caisson.yaml", block("id"));
    project.write("data/caisson.yaml", header("data") + &block("database"));
    project.write("acme/caisson.yaml", header("acme") + &block("id"));
    project.run("-C shop apply --yes").ok();

    run(&project, &format!("cd shop\n{resource}\n{to_root}"));
    project.run("-C data state list").ok().prints("database");
    project.run("-C acme state list").ok().prints("id");
    run(&project, &format!("cd acme\n{back}"));
    let listed = project.run("-C shop state list").ok();
    listed.prints(r#"tenant["acme"]/id"#).lacks("database");
}

/// A second SQLite file stands in for the server. The service tests use a real one.
#[test]
fn state_postgres() {
    let script = Page::read("docs/state-postgres.md")
        .script()
        .replace("postgres://ci@db.example.com/caisson", "team.db")
        .replace("openssl rand -base64 32", "head -c32 /dev/urandom | base64");
    assert!(!script.contains("postgres://"), "{script}");
    let project = Project::new(STACK);
    project.run("apply --yes").ok();
    let check = "rm -r .caisson\ncaisson --state team.db plan --detailed-exitcode";
    run(&project, &format!("{script}{check}"));
}

#[test]
fn values() {
    let page = Page::read("docs/values.md");
    let project = Project::new("name: shop\nvaluesFrom: [{ file: defaults.yaml }]\n");
    project.write("defaults.yaml", "# Defaults\nimage:\n  tag: default\n");
    project.write("prod.yaml", "# Prod\nimage: { tag: prod }\n");
    transcript::check_whole(&project, &page.bodies("console").concat());
}

#[test]
fn flux() {
    let page = Page::read("docs/flux.md");
    let project = Project::copy_of("examples/flux");
    let original = repository().join("examples/flux");
    let copy = format!("mkdir examples && cp -r '{}' examples/", original.display());
    run(&project, &copy);

    let kustomize = r#"kustomize() { for file in "$2"/*; do echo ---; cat "$file"; done; }"#;
    let output = run(&project, &format!("{kustomize}\n{}", page.script()));
    let hosts = output.stdout.matches("host: shop.example.com");
    assert!(output.stdout.contains("theme: prod-dark"), "{output}");
    assert_eq!(hosts.count(), 3, "{output}");
    transcript::check_whole(&project, &page.bodies("console").concat());
}
