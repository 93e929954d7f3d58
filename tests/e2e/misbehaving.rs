//! A driver that misbehaves fails alone: it is named, other resources proceed, and state stays
//! whole.

use caisson_tests::listener::Listener;
use serde_json::{Value as Json, json};

use crate::project::{Project, Run};

/// A stack in which the guest manages `rogue`, beside a file that does not depend on it.
fn stack(guest: &str, mut driver: Json, config: Json) -> Project {
    driver["source"] = "./bad.wasm".into();
    let project = Project::new(&format!(
        "name: shop
drivers:
  fs: {{ allow: {{ write: [site] }} }}
  bad: {driver}
resources:
  rogue: {{ type: bad.thing, config: {config} }}
  page: {{ type: fs.file, config: {{ path: site/page, content: hello }} }}
"
    ));
    project.write(
        "bad.wasm",
        std::fs::read(caisson_tests::guest(guest)).unwrap(),
    );
    project
}

/// Applies, and checks that `rogue` alone failed and that the state can still be used.
#[track_caller]
fn fails_alone(project: &Project, message: &str) -> Run {
    let run = project.run("apply --yes --json").exits(1);
    let errors = run.json()["errors"].as_array().unwrap().clone();
    assert_eq!(
        errors
            .iter()
            .map(|error| &error["resource"])
            .collect::<Vec<_>>(),
        ["rogue"],
        "{run}"
    );
    assert!(
        errors[0]["error"].as_str().unwrap().contains(message),
        "{run}"
    );
    assert_eq!(project.read("site/page"), "hello");
    let listed = project.run("state list --json").ok().json();
    assert!(
        listed
            .as_array()
            .unwrap()
            .iter()
            .any(|record| record["address"] == "page"),
        "{listed}"
    );
    assert_eq!(
        project.run("plan --json --target page").ok().json()["actions"],
        json!([])
    );
    run
}

#[track_caller]
fn check(guest: &str, driver: Json, input: &str, message: &str) {
    fails_alone(
        &stack(guest, driver, json!({ "input": input })),
        &format!("driver `bad` {message}"),
    );
}

#[test]
fn a_guest_that_never_answers() {
    for guest in ["endless_loop", "endless_sleep"] {
        check(
            guest,
            json!({ "limits": { "timeout": "1s" } }),
            "",
            "did not answer within its time limit of 1s",
        );
    }
}

#[test]
fn a_guest_that_floods() {
    check(
        "memory_flood",
        json!({}),
        "",
        "passed its memory limit of 256 MiB",
    );
    check("stack_flood", json!({}), "", "overflowed its stack");
    check("log_flood", json!({}), "stdout", "logged more than 1 MiB");
}

#[test]
fn a_guest_that_traps() {
    check("trap", json!({}), "the job", "crashed: gave up on the job");
}

#[test]
fn a_guest_with_a_bad_reply() {
    check(
        "oversized_reply",
        json!({}),
        "",
        "sent the host more than the limit of 64 MiB",
    );
    let project = stack("malformed_reply", json!({}), json!({ "input": "{" }));
    fails_alone(&project, "driver `bad` gave an unreadable reply");
    project.run("state list").ok().prints("rogue");
}

#[test]
fn a_guest_that_reads_the_environment() {
    check(
        "read_environment",
        json!({}),
        "HOME",
        "may not read environment variables",
    );
}

#[test]
fn a_guest_that_leaves_its_folder() {
    let granted = json!({ "allow": { "write": ["out"] } });
    for (guest, input) in [("leave_by_dots", "out"), ("leave_by_symlink", "out/door")] {
        let project = stack(guest, granted.clone(), json!({ "input": input }));
        project
            .write("secret", "hidden words")
            .write("out/file", "");
        std::os::unix::fs::symlink("../secret", project.path("out/door")).unwrap();
        fails_alone(&project, "driver `bad` may not read `out/").lacks("hidden words");
    }
    check(
        "plant_symlink",
        granted,
        "../secret",
        "may not make a symbolic link",
    );
}

#[test]
fn a_guest_that_leaves_its_url() {
    let (server, other) = (Listener::plain(), Listener::plain());
    let api = format!("{}/api", server.url);
    let granted = json!({ "allow": { "http": [api] } });
    check("ungranted_url", granted.clone(), &other.url, "may not send");
    check("header_injection", granted.clone(), &api, "may not send");
    assert_eq!(server.connections(), 0);
    check(
        "redirect_out",
        granted,
        &format!("{api} {}", other.url),
        "may not follow a redirect",
    );
    assert_eq!(other.connections(), 0);
}

#[test]
fn a_guest_that_changes_things_during_a_plan() {
    let server = Listener::plain();
    let granted = json!({ "allow": { "write": ["out"], "http": [server.url] } });
    for (guest, input) in [("write_in_plan", "out/file"), ("post_in_plan", &server.url)] {
        for during in ["diff", "read"] {
            let project = stack(
                guest,
                granted.clone(),
                json!({ "input": input, "during": during }),
            );
            project.write("out/file", "kept");
            if during == "read" {
                project.run("apply --yes");
            }
            project
                .run("plan")
                .exits(1)
                .says("driver `bad` may not")
                .says("this call can only read");
            assert_eq!(project.read("out/file"), "kept");
        }
    }
    assert_eq!(server.connections(), 0);
}

#[test]
fn a_guest_with_terminal_escapes() {
    let project = stack("terminal_escapes", json!({}), json!({}));
    fails_alone(&project, "all is well")
        .says("driver `bad`")
        .lacks("\x1b")
        .lacks("\r");
    project
        .run("apply --yes --verbose")
        .exits(1)
        .lacks("\x1b")
        .lacks("\r");
}
