//! `--lease-wait`, with state in SQLite. The service tests try it with state in S3.

use std::io::{BufRead, BufReader};

use caisson_state::{Lease, Options, Store};

use crate::project::Project;

const STACK: &str = "
name: shop
drivers: { fs: { allow: { write: [out] } } }
resources:
  note: { type: fs.file, config: { path: out/note, content: text } }
";

fn hold_lease(project: &Project) -> Lease {
    let mut options = Options::new(project.root(), "shop");
    options.key = None;
    Store::open(options).unwrap().acquire("lock").unwrap().0
}

#[test]
fn a_command_that_writes_waits_for_its_turn() {
    let mut project = Project::new(STACK);
    project.set("CAISSON_LEASE_WAIT", "10m");
    for arguments in ["apply --yes", "state move note moved", "state rekey"] {
        let lease = hold_lease(&project);
        let mut waiting = project.command(arguments).spawn().unwrap();
        let mut errors = BufReader::new(waiting.stderr.take().unwrap());
        let mut notice = String::new();
        errors.read_line(&mut notice).unwrap();
        let expected = "for the lease, which is held by";
        assert!(notice.contains(expected), "{arguments}: {notice}");
        drop(lease);
        assert!(waiting.wait().unwrap().success(), "{arguments}");
    }
    project.run("state list").ok().prints("moved");
}

#[test]
fn a_wait_has_an_end_and_must_be_a_time() {
    let mut project = Project::new(STACK);
    let _lease = hold_lease(&project);
    let refused = project.run("apply --yes --lease-wait 1").exits(1);
    refused.says("running `lock`").says("dies with its process");
    project.set("CAISSON_LEASE_WAIT", "");
    project.run("apply --yes").exits(1).lacks("waiting");
    for time in ["soon", "-5s"] {
        let mistaken = project.run(&format!("apply --yes --lease-wait={time}"));
        mistaken.exits(64).says("write a time such as 90s");
    }
}
