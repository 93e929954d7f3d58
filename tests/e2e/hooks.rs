//! The runtime as a library: its hooks, on real drivers and real state.

use caisson_engine::{ActionInfo, ApplyOptions, ApplyReport, Outcome, Overrides, Plan, Status};
use caisson_model::records::Record;
use caisson_runtime::{HookResult, Hooks, Options, Runtime, Workspace, with_large_stack};
use caisson_sandbox::Cache;

use crate::project::{Project, cache_folder};
use crate::stacks::{HEADER, files_stack};

/// Logs each hook, and misbehaves at the entry named `at`.
struct Script<'a> {
    workspace: &'a Workspace,
    at: &'a str,
    fault: Fault,
    log: Vec<String>,
}

#[derive(Clone, Copy)]
enum Fault {
    Fail,
    Panic,
    Interrupt,
}

impl Script<'_> {
    fn reach(&mut self, entry: String) -> HookResult {
        let is_here = entry == self.at;
        self.log.push(entry);
        match self.fault {
            _ if !is_here => {}
            Fault::Fail => return Err("no".into()),
            Fault::Panic => panic!("boom"),
            Fault::Interrupt => self.workspace.runtime().interrupt().raise(),
        }
        Ok(())
    }

    fn is_recorded(&self, record: &Record) -> bool {
        self.workspace
            .store()
            .unwrap()
            .read_state()
            .unwrap()
            .records
            .values()
            .any(|held| held.id == record.id)
    }
}

impl Hooks for Script<'_> {
    fn approve(&mut self, _: &Plan) -> bool {
        self.reach("approve".into()).is_ok()
    }

    fn before_action(&mut self, action: &ActionInfo) -> HookResult {
        self.reach(format!("before {} {}", action.action, action.resource))
    }

    fn object_applied(&mut self, _: &ActionInfo, record: &Record) -> HookResult {
        assert!(self.is_recorded(record), "the store comes first");
        self.reach(format!("applied {}", record.id))
    }

    fn object_deleted(&mut self, _: &ActionInfo, record: &Record) -> HookResult {
        assert!(!self.is_recorded(record), "the store comes first");
        self.reach(format!("deleted {}", record.id))
    }

    fn action_complete(&mut self, outcome: &Outcome) {
        self.reach(format!(
            "complete {} {:?}",
            outcome.resource, outcome.status
        ))
        .unwrap();
    }

    fn plan_complete(&mut self) -> HookResult {
        self.reach("plan complete".into())
    }

    fn notice(&mut self, message: &str) {
        self.log.push(format!("notice {message}"));
    }
}

fn apply(project: &Project, at: &str, fault: Fault) -> (ApplyReport, String) {
    let mut options = Options::new(project.root());
    (options.cache, options.state, options.policy) = (Cache::at(cache_folder()), None, None);
    let run = || {
        let workspace =
            Workspace::open(&Runtime::new(options).unwrap(), Overrides::default()).unwrap();
        let mut script = Script {
            workspace: &workspace,
            at,
            fault,
            log: Vec::new(),
        };
        (
            workspace
                .apply(ApplyOptions::default(), &mut script)
                .unwrap(),
            script.log.join(", "),
        )
    };
    with_large_stack(run).unwrap()
}

fn chain() -> Project {
    files_stack(
        "a: { type: fs.file, config: { path: out/a, content: x } }
         b: { type: fs.file, dependsOn: [a], config: { path: out/b, content: x } }",
    )
}

fn replacement() -> Project {
    let project = files_stack("a: { type: fs.file, config: { path: out/old, content: x } }");
    project.run("apply --yes").ok();
    project.edit("caisson.yaml", "out/old", "out/new");
    project
}

fn fatal(report: &ApplyReport) -> String {
    report
        .fatal
        .as_ref()
        .map(ToString::to_string)
        .unwrap_or_default()
}

#[test]
fn hooks_fire_in_order() {
    let project = chain();
    let expected = "approve, before create a, applied out/a, complete a Success, \
                    before create b, applied out/b, complete b Success, plan complete";
    assert_eq!(apply(&project, "", Fault::Fail).1, expected);
    assert_eq!(apply(&project, "", Fault::Fail).1, "approve, plan complete");

    project.edit("caisson.yaml", "out/a, content: x", "out/a, content: y");
    let expected = "approve, before update a, applied out/a, complete a Success, plan complete";
    assert_eq!(apply(&project, "", Fault::Fail).1, expected);

    let expected = "approve, before replace a, deleted out/old, applied out/new, complete a Success, plan \
         complete";
    assert_eq!(apply(&replacement(), "", Fault::Fail).1, expected);
}

#[test]
fn a_plan_that_is_not_approved_changes_nothing() {
    let project = chain();
    let (report, log) = apply(&project, "approve", Fault::Fail);
    assert_eq!(
        (report.fatal, log.as_str()),
        (Some(caisson_engine::Error::Declined), "approve")
    );
    let (report, log) = apply(&project, "approve", Fault::Panic);
    assert_eq!(report.fatal, Some(caisson_engine::Error::Declined));
    assert_eq!(log, "approve, notice Hooks::approve panicked: boom");
    assert!(!project.exists("out"));
}

#[test]
fn a_refusal_before_an_action_ends_the_run() {
    let project = chain();
    let (report, log) = apply(&project, "before create b", Fault::Fail);
    assert_eq!(
        fatal(&report),
        "fs.file/b: apply aborted by the `before_action` hook: no"
    );
    assert!(
        log.ends_with("before create b, complete b Skipped"),
        "{log}"
    );
    assert_eq!(project.files("out"), ["a"]);
}

#[test]
fn a_failed_applied_hook_ends_the_run_and_loses_nothing() {
    let project = chain();
    let (report, _) = apply(&project, "applied out/a", Fault::Fail);
    assert_eq!(fatal(&report), "fs.file/a: post-apply hook: no");
    assert_eq!(
        report
            .actions
            .iter()
            .map(|each| each.status)
            .collect::<Vec<_>>(),
        [Status::Unrecorded, Status::Skipped]
    );
    project
        .run("apply --yes")
        .ok()
        .prints("Apply complete: 1 created.");
}

#[test]
fn a_failed_deleted_hook_stops_a_replace() {
    let project = replacement();
    assert_eq!(
        fatal(&apply(&project, "deleted out/old", Fault::Fail).0),
        "fs.file/a: replace: delete hook: no"
    );
    assert_eq!(project.files("out"), [""; 0]);
}

#[test]
fn a_failed_deleted_hook_ends_the_run_after_a_delete() {
    let project = replacement();
    project.write("caisson.yaml", HEADER);
    let (report, log) = apply(&project, "deleted out/old", Fault::Fail);
    assert_eq!(fatal(&report), "fs.file/a: post-delete hook: no");
    assert_eq!(
        log,
        "approve, before delete a, deleted out/old, complete a Unrecorded"
    );
}

#[test]
fn a_panic_after_an_action_is_logged_and_ignored() {
    let (report, log) = apply(&chain(), "complete a Success", Fault::Panic);
    assert_eq!(report.fatal, None);
    assert!(
        log.contains("notice Hooks::action_complete panicked: boom")
            && log.ends_with("plan complete"),
        "{log}"
    );
}

#[test]
fn a_failure_or_panic_at_the_end_fails_the_run() {
    for (fault, error) in [
        (Fault::Fail, "no"),
        (Fault::Panic, "Hooks::plan_complete panicked: boom"),
    ] {
        let (report, _) = apply(&chain(), "plan complete", fault);
        assert_eq!(fatal(&report), format!("plan finalize: {error}"));
        let expected = serde_json::json!([{ "resource": "<plan-finalize>", "action": "finalize", "error": error }]);
        assert_eq!(serde_json::json!(report.errors), expected);
    }
}

#[test]
fn an_interrupt_stops_a_replace_between_its_halves() {
    let project = replacement();
    let (report, _) = apply(&project, "deleted out/old", Fault::Interrupt);
    assert!(
        report.errors[0]
            .error
            .starts_with("replace: canceled after delete: "),
        "{report:?}"
    );
    project.run("apply --yes").ok();
    assert_eq!(project.files("out"), ["new"]);
}
