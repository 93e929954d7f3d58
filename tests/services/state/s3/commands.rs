//! The real binary, with its state in S3.

use std::io::{BufRead, BufReader, Read};
use std::process::Child;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, mpsc};

use super::leases::{relay_from_the_future, signal, wait_until};
use super::relay::{Relay, Request};
use super::site::{KEY, OTHER_KEY, Site, holds};
use crate::project::{Project, Run};

pub(super) const STACK: &str = r#"
name: shop
drivers:
  fs: { allow: { write: [out] } }
  random: {}
resources:
  password: { type: random.password, config: { length: 24 } }
  first: { type: fs.file, config: { path: out/first, content: "${password.result}" } }
  second: { type: fs.file, config: { path: out/second, content: two }, dependsOn: [first] }
outputs:
  password: "${password.result}"
"#;

/// Starts a command whose requests go through a relay. `interfere` gets each one after MinIO has
/// answered it, and before the process has the reply, along with the process's id.
fn start_relayed(
    site: &Site,
    project: &Project,
    arguments: &str,
    settings: &str,
    interfere: impl Fn(&Request, u32) + Send + Sync + 'static,
) -> Child {
    let pid = Arc::new(OnceLock::new());
    let known_pid = pid.clone();
    let relay = Relay::start(move |request| {
        let answer = request.forward();
        interfere(request, *known_pid.wait());
        answer
    });
    let mut command = project.command(arguments);
    command.env(
        "CAISSON_STATE",
        site.bucket().location_through(&relay) + settings,
    );
    let child = command.spawn().unwrap();
    pid.set(child.id()).unwrap();
    child
}

fn finish(child: Child) -> Run {
    child.wait_with_output().unwrap().into()
}

#[test]
fn a_stack_moves_from_sqlite_and_then_every_state_command_works() {
    let site = Site::new();
    let mut project = Project::new(STACK);
    project.run("apply --yes").ok();
    project.run("state export ../state.json").ok();
    let password = project.read("out/first");

    super::log_in(&mut project);
    let state = format!("name: shop\nstate: {}", site.bucket().location());
    project.edit("caisson.yaml", "name: shop", &state);
    let keyless = project.run("state import ../state.json");
    keyless.exits(1).says("set CAISSON_KEY");
    project.set("CAISSON_KEY", KEY);
    project.run("state import ../state.json").ok();
    std::fs::remove_dir_all(project.path(".caisson")).unwrap();
    project.run("plan --detailed-exitcode").ok();
    assert!(!holds(&site.bucket().all_bytes(), &password));

    project.set("CAISSON_KEY", format!("{OTHER_KEY},{KEY}"));
    project.run("state rekey").ok();
    project.set("CAISSON_KEY", OTHER_KEY);
    project.edit("caisson.yaml", "name: shop", "name: market");
    project.run("plan").exits(1).says("--from-name shop");
    project.run("state move --from-name shop").ok();
    project.run("state move second moved").ok();
    project.edit("caisson.yaml", "second:", "moved:");
    project.run("plan --detailed-exitcode").ok();
    project.run("drift").ok();
    project.run("state forget moved").ok();
    project.run("destroy --yes").ok();
    assert_eq!(project.files("out"), ["second"]);
    let history = project.run("state history --json").ok().json();
    assert_eq!(history.as_array().unwrap().len(), 6, "{history}");
    assert!(!project.exists(".caisson"));
}

#[test]
fn a_lookup_reads_another_stack_and_a_policy_limits_both_locations() {
    let site = Site::new();
    let location = site.bucket().location();
    let with_environments = format!("{STACK}environments: {{ dev: {{}}, prod: {{}} }}\n");
    let shop = site.project(&with_environments);
    shop.run("apply --yes --env prod").ok();

    // The stack's own state is behind a relay, which must see nothing while the policy refuses it.
    let relay = Relay::start(Request::forward);
    let own = site.bucket().location_through(&relay);
    let mut reader = site.project(&format!(
        r#"
name: reader
state: {own}
drivers: {{ fs: {{ allow: {{ write: [out] }} }} }}
lookups: {{ shop: {{ stack: shop, env: prod, state: "{location}" }} }}
resources:
  copy: {{ type: fs.file, config: {{ path: out/copy, content: "${{shop.password}}" }} }}
"#
    ));
    reader.unset("CAISSON_STATE");
    reader.set("CAISSON_POLICY", reader.path("../policy.yaml"));
    let allow = |locations: &[&str]| {
        let rest = "drivers: [{ source: fs, allow: { write: [out] } }]\nstacks: [shop]\n\
                    allowMovingSecrets: true";
        reader.write("../policy.yaml", format!("state: {locations:?}\n{rest}\n"));
    };
    // The same bucket and prefix with another endpoint is another location.
    allow(&[&location]);
    reader.run("plan").exits(1).says("this stack's `state`");
    assert!(relay.take_requests().is_empty());
    allow(&[&own]);
    reader.run("plan").exits(1).prints("that lookup's `state`");
    allow(&[&own, &location]);
    let password = shop.read("out/first");
    reader.run("apply --yes").ok().lacks(&password);
    assert_eq!(reader.read("out/copy"), password);

    reader.edit("caisson.yaml", "env: prod", "env: dev");
    reader.run("plan").exits(1).prints("holds no state");
}

#[test]
fn a_kill_at_any_request_of_an_apply_loses_nothing() {
    let mut kills = 0;
    loop {
        let site = Site::new();
        let project = site.project(STACK);
        let count = AtomicUsize::new(0);
        let kill = move |request: &Request, pid| {
            if request.method() != "GET" && count.fetch_add(1, Ordering::SeqCst) == kills {
                signal("KILL", pid);
            }
        };
        let child = start_relayed(&site, &project, "apply --yes", "", kill);
        if child.wait_with_output().unwrap().status.success() {
            break;
        }
        kills += 1;
        let had_password = project.exists("out/first");
        let password = had_password.then(|| project.read("out/first"));
        // The killed process was on this machine, so there is no need to wait for its lease.
        project.run("apply --yes").ok();
        project.run("plan --detailed-exitcode").ok();
        assert_eq!(project.files("out"), ["first", "second"]);
        assert!(password.is_none_or(|password| password == project.read("out/first")));
    }
    assert!(kills >= 10, "{kills}");
}

#[test]
fn an_interrupt_at_any_time_releases_the_lease() {
    let cases = [
        ("apply --yes", "\"lease\":{"),
        ("apply --yes", "intent:"),
        ("state rekey", "\"lease\":{"),
    ];
    for (arguments, moment) in cases {
        let site = Site::new();
        let mut project = site.project(STACK);
        if arguments == "state rekey" {
            project.run("apply --yes").ok();
            project.set("CAISSON_KEY", format!("{OTHER_KEY},{KEY}"));
        }
        // The reply is held back until the process has said that it is stopping.
        let (heard, hearing) = mpsc::channel::<()>();
        let hearing = Mutex::new(Some(hearing));
        let interrupt = move |request: &Request, pid| {
            if holds(&request.body, moment)
                && let Some(hearing) = hearing.lock().unwrap().take()
            {
                signal("INT", pid);
                let _ = hearing.recv();
            }
        };
        let mut child = start_relayed(&site, &project, arguments, "&timeout=2m", interrupt);
        let _errors = read_errors_until(&mut child, "Stopping once");
        drop(heard);
        assert_eq!(child.wait().unwrap().code(), Some(130), "{arguments}");
        assert!(site.bucket().head()["lease"].is_null(), "{arguments}");
        // The state opens with the old key, so the rekey was not begun.
        site.store().read_state().unwrap();
    }
}

/// Returns the pipe, which must stay open while the process runs.
fn read_errors_until(child: &mut Child, text: &str) -> impl Read + use<> {
    let mut errors = BufReader::new(child.stderr.take().unwrap());
    let mut said = String::new();
    while !said.contains(text) {
        assert_ne!(errors.read_line(&mut said).unwrap(), 0, "{said}");
    }
    errors
}

#[test]
fn an_apply_that_is_stopped_past_its_lease_makes_no_further_change() {
    let site = Site::new();
    let project = site.project(STACK);
    let (stopped, stopping) = mpsc::channel();
    // It stops with the intent to make the second file committed, and that file not yet made.
    let count = AtomicUsize::new(0);
    let stop = move |request: &Request, pid| {
        if holds(&request.body, "out/second") && count.fetch_add(1, Ordering::SeqCst) == 0 {
            signal("STOP", pid);
            stopped.send(()).unwrap();
        }
    };
    let child = start_relayed(&site, &project, "apply --yes", "&lease=10s", stop);
    stopping.recv().unwrap();

    let forget = "state forget second --unfinished";
    project.run(&format!("{forget} --lease-wait 2m")).ok();
    let before = site.bucket().all_bytes();
    signal("CONT", child.id());
    let ended = finish(child).exits(1);
    ended.says("lease on the state was lost").says("paused");
    assert_eq!(project.files("out"), ["first"]);
    assert!(site.bucket().all_bytes() == before);
}

#[test]
fn a_held_lease_is_refused_with_its_time_left_or_else_waited_for() {
    let site = Site::new();
    let project = site.project(STACK);
    let (held, _) = site.store_and("&lease=1h").acquire("destroy").unwrap();
    for arguments in ["apply --yes", "apply --yes --lease-wait 1s"] {
        let refused = project.run(arguments).exits(1).says("running `destroy`");
        refused
            .says("its lease can be taken over in 3")
            .says("--lease-wait");
    }
    project.run("plan").ok();

    let mut waiting = project
        .command("apply --yes --lease-wait 5m")
        .spawn()
        .unwrap();
    let _errors = read_errors_until(&mut waiting, "for the lease, which is held by");
    drop(held);
    assert!(waiting.wait().unwrap().success());
    assert_eq!(project.files("out"), ["first", "second"]);
}

#[test]
fn an_apply_whose_lease_is_taken_while_it_waits_stops_by_itself() {
    let site = Site::new();
    let waits = "content: two }, waitFor: '${self.content == \"never\"}',";
    let project = site.project(&STACK.replace("content: two },", waits));
    let child = start_relayed(&site, &project, "apply --yes", "&lease=12s", |_, _| {});
    wait_until(|| project.exists("out/second"));
    let future = site.store_through(&relay_from_the_future(), "");
    let _successor = future.acquire("apply").unwrap();
    finish(child).exits(1).says("another run has taken it");
}
