//! Signals, kills, rivals and a state that cannot be written.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use rustix::process::Signal;
use tiny_http::{Method, Request, Response, Server};

use crate::project::Project;
use crate::running::{PATIENCE, Running};
use crate::stacks::{files_stack, statuses};

const OBJECT: &str = r#"{"id":"a"}"#;

/// A stack whose first create stays under way until the test answers it.
fn slow_api() -> (Project, Receiver<Request>) {
    let server = Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.server_addr());
    let (sender, creates) = mpsc::channel();
    std::thread::spawn(move || {
        let mut exists = false;
        while let Ok(Some(request)) = server.recv_timeout(PATIENCE) {
            let response = match (request.method(), request.url(), exists) {
                (Method::Post, ..) => {
                    exists = true;
                    drop(sender.send(request));
                    continue;
                }
                (_, "/things/a", true) => Response::from_string(OBJECT),
                (_, "/things/a", false) => Response::from_string("{}").with_status_code(404),
                _ => Response::from_string(format!("[{}]", if exists { OBJECT } else { "" })),
            };
            drop(request.respond(response));
        }
    });
    let project = files_stack(
        "slow: { type: rest.object, config: { path: /things, body: { id: a } } }
         after: { type: fs.file, config: { path: out/after, content: '${slow.id}' } }",
    );
    project.edit(
        "caisson.yaml",
        "random: {}",
        &format!("rest: {{ config: {{ baseUrl: '{url}' }}, allow: {{ http: ['{url}'] }} }}"),
    );
    (project, creates)
}

#[test]
fn the_first_signal_lets_running_calls_finish_and_records_them() {
    for signal in [Signal::INT, Signal::TERM] {
        let (project, creates) = slow_api();
        let mut apply = Running::start(project.command("apply --yes --json"));
        let create = creates.recv_timeout(PATIENCE).unwrap();
        apply.signal(signal).until("Interrupt again");
        create.respond(Response::from_string(OBJECT)).unwrap();
        assert_eq!(
            statuses(&apply.finish().exits(130).json()),
            ["create slow: success", "create after: skipped"]
        );

        project.run("state history").ok().prints("interrupted");
        assert_eq!(
            statuses(&project.run("apply --yes --json").ok().json()),
            ["create after: success"]
        );
    }
}

#[test]
fn the_second_signal_exits_at_once_and_the_next_run_recovers() {
    let (project, creates) = slow_api();
    let mut apply = Running::start(project.command("apply --yes --json"));
    let _unanswered = creates.recv_timeout(PATIENCE).unwrap();
    let ended = apply
        .signal(Signal::INT)
        .until("Interrupt again")
        .signal(Signal::INT)
        .finish()
        .exits(130);
    assert_eq!(ended.json()["error"], "interrupted");

    project
        .run("plan")
        .ok()
        .prints("Left open by an interrupted run:\n    slow: ");
    project.run("apply --yes").ok();
    assert_eq!(project.read("out/after"), "a");
    assert!(creates.try_recv().is_err(), "it is not made twice");
}

#[test]
fn a_second_apply_is_told_who_holds_the_lease_and_a_third_follows_a_kill() {
    let (project, creates) = slow_api();
    let mut first = Running::start(project.command("apply --yes"));
    let _unanswered = creates.recv_timeout(PATIENCE).unwrap();
    project
        .run("apply --yes")
        .exits(1)
        .says("is held by")
        .says(&format!("pid {}, running `apply`", first.id()));
    project.run("plan").ok();

    first.signal(Signal::KILL).finish();
    project.run("apply --yes").ok();
    project.run("plan --detailed-exitcode").ok();
}

#[test]
fn a_state_that_cannot_be_written_stops_the_run_and_is_recovered() {
    let project = files_stack(
        "id: { type: random.id, forEach: '${[for n in range(60): tostring(n)]}', config: { bytes: 8 } }
         page: { type: fs.file, forEach: '${id}', config: { path: 'out/${each.value.hex}', content: '${each.key}' } }",
    );
    project.run("apply --yes --target id").ok();
    let stopped = project
        .shell("ulimit -f 400 && caisson apply --yes --json --parallelism 2")
        .exits(1)
        .says("cannot write");
    let report = stopped.json();
    let count = |status: &str| {
        statuses(&report)
            .iter()
            .filter(|line| line.ends_with(status))
            .count()
    };
    assert!(count("skipped") > 0, "{stopped}");
    assert_eq!(
        project.files("out").len(),
        count("success") + count("unrecorded"),
        "{stopped}"
    );
    assert_eq!(
        stopped.stderr.matches("but not recorded").count(),
        count("unrecorded"),
        "{stopped}"
    );

    project.run("apply --yes").ok();
    assert_eq!(project.files("out").len(), 60);
    project.run("plan --detailed-exitcode").ok();
}

/// Each generation renames some files at random, rewrites others, and adds or drops a few.
const CHURN: &str = r#"
name: churn
drivers: { fs: { allow: { write: [out] } }, random: {} }
resources:
  name:
    type: random.id
    forEach: ${values.files}
    config: { bytes: 8, keepers: { version: "${each.value.name}" } }
  file:
    type: fs.file
    forEach: ${values.files}
    createBeforeDestroy: ${each.key == "a"}
    config:
      path: out/${name[each.key].hex}
      content: ${each.key} ${each.value.text}
      mode: '${each.key == "b" ? "0600" : "0644"}'
outputs:
  paths: "${ {for key, made in file : key => made.path} }"
"#;

/// Writes new values, and returns what each file must then hold.
fn next_generation(project: &Project, random: &mut fastrand::Rng) -> BTreeMap<String, String> {
    let (mut values, mut contents) = (serde_json::Map::new(), BTreeMap::new());
    for key in ["a", "b", "c", "d", "e", "f"] {
        let (name, text) = (
            format!("n{}", random.u8(..3)),
            format!("t{}", random.u32(..)),
        );
        if key == "a" || random.u8(..5) > 0 {
            contents.insert(key.to_owned(), format!("{key} {text}"));
            values.insert(
                key.to_owned(),
                serde_json::json!({ "name": name, "text": text }),
            );
        }
    }
    project.write(
        "values.json",
        serde_json::json!({ "files": values }).to_string(),
    );
    contents
}

fn converge(project: &Project, contents: &BTreeMap<String, String>, moment: &str) {
    let report = project.run("apply --yes --json -f values.json").ok().json();
    let paths: BTreeMap<String, String> =
        serde_json::from_value(report["outputs"]["paths"].clone()).unwrap();
    let found: BTreeMap<_, _> = paths
        .iter()
        .map(|(key, path)| (key.clone(), project.read(path)))
        .collect();
    assert_eq!(&found, contents, "{moment}");
    assert_eq!(
        project.path("out").read_dir().unwrap().count(),
        contents.len(),
        "{moment}: {:?}",
        project.files("out")
    );
    project.run("plan --detailed-exitcode -f values.json").ok();
}

#[test]
fn an_apply_that_is_killed_at_100_moments_always_converges() {
    const SEED: u64 = 20;
    let (mut random, mut kills, mut project) =
        (fastrand::Rng::with_seed(SEED), 0, Project::new(CHURN));
    // How long the changes take once the plan is printed. It adapts, so that kills land in them on
    // any machine.
    let mut window = Duration::from_millis(50);
    while kills < 100 {
        if random.u8(..10) == 0 {
            project = Project::new(CHURN);
        }
        let contents = next_generation(&project, &mut random);
        let started = Instant::now();
        let mut apply = Running::start(project.command("apply --yes -f values.json"));
        if random.u8(..10) > 0 {
            apply.until("Plan: ");
        }
        std::thread::sleep(window.mul_f64(random.f64()));
        let ended = apply.signal(Signal::KILL).finish();
        if ended.code.is_none() && !ended.stdout.contains("Apply complete") {
            (kills, window) = (kills + 1, window.mul_f64(1.05));
        } else {
            assert!(matches!(ended.code, None | Some(0)), "{ended}");
            window = window.mul_f64(0.75);
        }
        converge(
            &project,
            &contents,
            &format!("kill {kills} of seed {SEED}, after {:?}", started.elapsed()),
        );
    }
}
