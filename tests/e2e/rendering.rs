//! Plans and graphs as people see them.

use expect_test::expect;

use crate::stacks::{files_stack, set_resources};

#[test]
fn a_plan_shows_fields_lines_and_what_forces_a_replace() {
    let project = files_stack(
        r#"text: { type: fs.file, config: { path: out/text, content: "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n" } }
           password: { type: random.password, config: { length: 12 } }
           gone: { type: fs.file, config: { path: out/gone, content: x } }
           old: { type: fs.file, config: { path: out/same, content: x } }"#,
    );
    project.run("apply --yes").ok();
    set_resources(
        &project,
        r#"text: { type: fs.file, config: { path: out/text, content: "1\n2\n3\n4\n5\nsix\n7\n8\n9\n10\n" } }
           password: { type: random.password, config: { length: 16 } }
           fresh: { type: fs.file, config: { path: out/fresh, content: "${password.result}" } }
           new: { type: fs.file, config: { path: out/same, content: x } }"#,
    );
    project.edit("caisson.yaml", "write: [out]", "write: [out, more]");
    expect![[r#"
        Drivers:
            fs has other grants
              + allow.write: more

          ~ update text (fs.file)
              ~ content:
                  │ … 2 lines unchanged
                  │ 3
                  │ 4
                  │ 5
                - │ 6
                + │ six
                  │ 7
                  │ 8
                  │ 9

        -/+ replace password (random.password)
              # `length` cannot be changed in place
              ~ length: 12 → 16  # forces replacement

          + create fresh (fs.file)
              + content: (known after apply)
              + path: "out/fresh"

          > move new (fs.file), moved from old
              # it is the same object as `old`

          - delete gone (fs.file)
              - content: "x"
              - mode: "0644"
              - path: "out/gone"

        Plan: 1 to create, 1 to update, 1 to replace, 1 to delete, 1 to move.
    "#]]
    .assert_eq(&project.run("plan").ok().stdout);
}

#[test]
fn long_values_stand_one_above_the_other() {
    let line = "postgres://application@database.internal.example.com:5432/shop";
    let project = files_stack(&format!(
        "url: {{ type: fs.file, config: {{ path: out/url, content: '{line}' }} }}"
    ));
    project.run("apply --yes").ok();
    project.edit("caisson.yaml", "5432", "6432");
    expect![[r#"
          ~ update url (fs.file)
              ~ content:
                - │ postgres://application@database.internal.example.com:5432/shop
                + │ postgres://application@database.internal.example.com:6432/shop

        Plan: 1 to update.
    "#]]
    .assert_eq(&project.run("plan").ok().stdout);
}

#[test]
fn without_a_terminal_an_apply_prints_a_line_for_each_outcome() {
    let project = files_stack(
        "id: { type: random.uuid }
         taken: { type: fs.file, dependsOn: [id], config: { path: out/taken, content: x } }
         after: { type: random.uuid, dependsOn: [taken] }",
    );
    project.run("destroy --yes").ok().prints("No changes.\n");
    project.write("out/taken", "");
    let output = project.shell("caisson apply --yes 2>&1").exits(1).stdout;
    // A busy machine adds how long an action took.
    let untimed = |line: &str| match line
        .split_once(" after ")
        .and_then(|(start, rest)| Some((start, rest.split_once(" s")?)))
    {
        Some((start, (seconds, rest))) if seconds.parse::<u32>().is_ok() => {
            format!("{start}{rest}\n")
        }
        _ => format!("{line}\n"),
    };
    let lines = output
        .lines()
        .filter(|line| !line.contains(" running for "));
    expect![[r#"
          + create id (random.uuid)

          + create taken (fs.file)
              # it already exists, so this will fail; add `adopt: true` to take it over
              + content: "x"
              + path: "out/taken"

          + create after (random.uuid)

        Plan: 3 to create.
        warning: `taken` already exists, so its create will fail
         --> caisson.yaml:7:3
          |
        7 |   taken: { type: fs.file, dependsOn: [id], config: { path: out/taken, content: x } }
          |   ^^^^^
          |
          = help: add `adopt: true` to take it over


        id: created
        taken: create failed: the object already exists; add `adopt: true` to take it over
        after: create skipped: it has to follow `taken`, which failed

        Apply failed: 1 created, 1 failed, 1 skipped.
        error: create taken: the object already exists; add `adopt: true` to take it over
    "#]]
    .assert_eq(&lines.map(untimed).collect::<String>());
}

const HOSTILE: &str = r#"page: { type: fs.file, forEach: ["</details>\"] & `x`\\"], config: { path: out/page, content: "````\n<img src=x>\n\e[2J\rPlan: nothing\n" } }
    after: { type: random.uuid, dependsOn: [page] }"#;

#[test]
fn hostile_text_stays_text_in_markdown() {
    let project = files_stack(HOSTILE);
    let page = project
        .run("plan --markdown")
        .ok()
        .lacks("\u{1b}")
        .lacks("\r")
        .stdout;
    let parts: Vec<_> = page.split("\n`````").collect();
    assert_eq!(parts.len(), 3, "{page}");
    assert!(
        parts[1].contains("\n+         │ <img src=x>\n")
            && parts[1].contains(r"\u{1b}[2J\rPlan: nothing"),
        "{page}"
    );
    let outside = "### Caisson: test\n\n**Plan: 2 to create.**\n\n<details open><summary>Details</summary>\n\
         \n\n</details>\n";
    assert_eq!([parts[0], parts[2]].concat(), outside);

    project.write("caisson.yaml", "name: test\n\"<b>\": 1\n");
    project
        .run("plan --markdown")
        .exits(1)
        .prints("**The plan failed:**\n\n```text\ncaisson.yaml:2:1: ");
}

#[test]
fn hostile_text_stays_text_in_graphs() {
    let project = files_stack(HOSTILE);
    expect![[r#"
        flowchart LR
          n0["page#91;#34;#60;/details#62;#92;#34;#93; #38; #96;x#96;#92;#92;#34;#93;<br>fs.file"]
          n1["after<br>random.uuid"]
          n0 --> n1
    "#]]
    .assert_eq(&project.run("graph").ok().stdout);
    expect![[r#"
        digraph {
          rankdir=LR
          node [shape=box]
          n0 [label="page[\"</details>\\\"] &amp; `x`\\\\\"]\nfs.file"]
          n1 [label="after\nrandom.uuid"]
          n0 -> n1
        }
    "#]]
    .assert_eq(&project.run("graph --format dot").ok().stdout);
}

#[test]
fn an_excerpt_is_shown_with_its_control_characters_visible() {
    let project = files_stack("page: { type: fs.fille } # \u{202e}reversed");
    project
        .run("validate")
        .exits(1)
        .says(r"page: { type: fs.fille } # \u{202e}reversed")
        .lacks("\u{202e}");
}

#[test]
fn a_long_comment_drops_fields_but_no_action() {
    let project = files_stack(
        "page: { type: fs.file, forEach: '${[for n in range(40): tostring(n)]}', config: { path: \
         'out/${each.key}', content: '${values.text}' } }",
    );
    let run = project
        .run(&format!("plan --markdown --set text={}", "x".repeat(1900)))
        .ok()
        .prints("left out")
        .lacks("xxx");
    assert_eq!(run.stdout.matches("create page[").count(), 40);
}
