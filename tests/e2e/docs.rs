//! The commands in the pages under `docs/`, run as they are written.

use std::fs;

use crate::project::{Project, Run, repository};

/// Pages whose blocks run in `scenarios.rs` and `driver_guide.rs`.
const RUN_ELSEWHERE: [&str; 2] = ["from-terraform.md", "writing-drivers.md"];
const RUN_HERE: [&str; 7] = [
    "cli.md",
    "drift.md",
    "expressions.md",
    "policy.md",
    "stack-file.md",
    "state.md",
    "values.md",
];

const STACK: &str = "name: shop
drivers: { fs: { allow: { write: [out] } } }
resources:
  motd: { type: fs.file, config: { path: out/motd, content: hello } }
";

fn page(name: &str) -> String {
    fs::read_to_string(repository().join("docs").join(name)).unwrap()
}

fn pages() -> Vec<String> {
    let folder = repository().join("docs");
    let paths = walkdir::WalkDir::new(&folder)
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let paths = paths.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    paths
        .map(|path| {
            path.strip_prefix(&folder)
                .unwrap()
                .to_str()
                .unwrap()
                .to_owned()
        })
        .collect()
}

/// The fenced blocks of a page, each with its language.
fn blocks(name: &str) -> Vec<(String, String)> {
    let page = page(name);
    let fenced = page
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.split_once('\n'));
    fenced
        .map(|(language, body)| (language.to_owned(), body.to_owned()))
        .collect()
}

fn bodies(name: &str, language: &str) -> Vec<String> {
    blocks(name)
        .into_iter()
        .filter(|(other, _)| other == language)
        .map(|(_, body)| body)
        .collect()
}

#[track_caller]
fn run(project: &Project, script: &str) -> Run {
    project.shell(&format!("set -e\n{script}")).ok()
}

/// Runs the command of the page's transcript. Its output must be as shown, where `…` stands for the
/// rest of a line.
#[track_caller]
fn check_transcript(project: &Project, name: &str, code: i32) {
    let (_, transcript) = blocks(name)
        .into_iter()
        .find(|(_, body)| body.starts_with("$ "))
        .unwrap();
    let (command, shown) = transcript[2..].split_once('\n').unwrap();
    let run = project.shell(command).exits(code);
    let fits = |(shown, line): (&str, &str)| {
        shown
            .split_once('…')
            .map_or(shown == line, |(a, _)| line.starts_with(a))
    };
    assert!(shown.lines().count() == run.stdout.lines().count(), "{run}");
    assert!(shown.lines().zip(run.stdout.lines()).all(fits), "{run}");
}

#[test]
fn no_page_has_commands_that_no_test_runs() {
    let has_commands = |name: &String| {
        let is_command = |line: &str| line.trim_start_matches("$ ").starts_with("caisson ");
        blocks(name)
            .iter()
            .any(|(_, body)| body.lines().any(is_command))
    };
    let is_run = |name: &String| {
        RUN_HERE
            .iter()
            .chain(&RUN_ELSEWHERE)
            .any(|other| other == name)
    };
    assert_eq!(
        pages()
            .into_iter()
            .filter(|name| has_commands(name) && !is_run(name))
            .collect::<Vec<_>>(),
        [""; 0]
    );
}

#[test]
fn each_command_and_flag_in_running_text_exists() {
    let mut mentions = std::collections::BTreeSet::new();
    for text in pages().iter().map(|name| page(name)) {
        let spans = text
            .split("```")
            .step_by(2)
            .flat_map(|prose| prose.split('`').skip(1).step_by(2));
        mentions.extend(
            spans
                .filter_map(|span| span.strip_prefix("caisson "))
                .map(str::to_owned),
        );
    }
    assert!(mentions.len() > 15, "{mentions:?}");
    let project = Project::empty();
    for mention in mentions {
        let is_command = |word: &&str| word.bytes().all(|byte| byte.is_ascii_lowercase());
        let command: Vec<_> = mention.split_whitespace().take_while(is_command).collect();
        let help = project.run(&format!("{} --help", command.join(" "))).ok();
        let flags = mention
            .split([' ', '\n', '='])
            .filter(|word| word.starts_with("--"));
        flags.fold(help, Run::prints);
    }
}

#[test]
fn cli() {
    let project = Project::new(&format!("{STACK}environments: {{ prod: {{}} }}\n"));
    run(&project, &bodies("cli.md", "sh").concat());
    assert_eq!(project.read("out/motd"), "hello");
}

#[test]
fn drift() {
    let project = Project::new(&format!("{STACK}stacks: {{ app: {{ source: app }} }}\n"));
    let file = |name| {
        format!(
            "resources:\n  {name}: {{ type: fs.file, config: {{ path: out/{name}, content: a }} \
             }}\n"
        )
    };
    project.write(
        "app/caisson.yaml",
        file("config") + "stacks:\n  db: { source: db }\n",
    );
    project
        .write("app/db/caisson.yaml", file("key"))
        .run("apply --yes")
        .ok();
    run(&project, &bodies("drift.md", "sh").concat())
        .prints("Locked, with 3 changes")
        .prints("The lock is lifted");

    run(
        project.write("out/motd", "edited"),
        "rm -r out/config app/db",
    );
    check_transcript(&project, "drift.md", 3);
}

#[test]
fn expressions() {
    run(&Project::empty(), &bodies("expressions.md", "sh").concat()).prints("10.0.1.0/24");
}

#[test]
fn policy() {
    let project = Project::empty();
    project
        .write("checkout/caisson.yaml", STACK)
        .write("etc/caisson/review.yaml", &bodies("policy.md", "yaml")[0]);
    let script = bodies("policy.md", "sh")
        .concat()
        .replace(" /etc/", " etc/");
    run(&project, &script).prints("1 to create");
    project
        .edit("checkout/caisson.yaml", "[out]", "[out, more]")
        .shell(&script)
        .exits(1)
        .says("does not allow");
}

#[test]
fn stack_file() {
    let project = Project::new(&bodies("stack-file.md", "yaml")[0]);
    project.run("apply --yes").ok();
    project.run("output eu").ok().prints("out/eu.conf");
    run(&project, &bodies("stack-file.md", "sh").concat());
    assert!(
        project
            .read("caisson.schema.json")
            .contains("random.password")
    );
}

/// A second SQLite file stands in for the server, which `tests/services/state.rs` has.
#[test]
fn state() {
    let [move_store, rename] = <[String; 2]>::try_from(bodies("state.md", "sh")).unwrap();
    let project = Project::new(STACK);
    project.run("apply --yes").ok();
    let words = move_store.split(' ').map(|word| {
        if word.starts_with("postgres://") {
            "team.db"
        } else {
            word
        }
    });
    let script = words
        .collect::<Vec<_>>()
        .join(" ")
        .replace("openssl rand -base64 32", "head -c32 /dev/urandom | base64");
    run(
        &project,
        &format!("{script}rm -r .caisson\ncaisson --state team.db plan --detailed-exitcode"),
    );

    let headers = [
        ("name: market", ""),
        ("name: shop\nenvironments: { prod: {} }", "--env prod"),
    ];
    assert_eq!(rename.lines().count(), headers.len());
    for (line, (header, flags)) in rename.lines().zip(headers) {
        let project = Project::new(STACK);
        project.run("apply --yes").ok();
        run(
            project.edit("caisson.yaml", "name: shop", header),
            &format!("{line}\ncaisson {flags} plan --detailed-exitcode"),
        );
    }
}

#[test]
fn values() {
    let project = Project::new("name: shop\nvaluesFrom: [{ file: defaults.yaml }]\n");
    project
        .write("defaults.yaml", "# Defaults\nimage:\n  tag: default\n")
        .write("prod.yaml", "# Prod\nimage: { tag: prod }\n");
    check_transcript(&project, "values.md", 0);

    let flux = repository().join("examples/flux");
    run(
        &project,
        &format!(
            "mkdir examples && cp -r '{}' examples/ && cp -r examples/flux/* .",
            flux.display()
        ),
    );
    let kustomize = r#"kustomize() { for file in "$2"/*; do echo ---; cat "$file"; done; }"#;
    let output = run(
        &project,
        &format!("{kustomize}\n{}", bodies("values.md", "sh").concat()),
    )
    .prints("tag: \"1.4\"");
    assert_eq!(
        output.stdout.matches("host: shop.example.com").count(),
        2,
        "{output}"
    );
}
