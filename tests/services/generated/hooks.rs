//! When a chart's hooks run, and what follows if they fail or are cut short.

use super::{config_map, job, planned, run_with_node, with_chart};
use crate::clients::kubernetes_object;
use crate::kubernetes::wait_until;
use crate::project::Project;

fn hook(name: &str, events: &str, weight: i32) -> String {
    job(
        name,
        &format!("helm.sh/hook: '{events}', helm.sh/hook-weight: '{weight}'"),
    )
}

fn with_hooks(namespace: &str, hooks: &[String]) -> Project {
    let settings = config_map("settings", "word: {{ .Values.word }}");
    let templates = [
        ("hooks.yaml", &*hooks.join("---\n")),
        ("settings.yaml", &*settings),
    ];
    with_chart(namespace, "values: { word: one }", &templates)
}

#[track_caller]
fn jobs_of_apply(project: &Project, namespace: &str) -> Vec<String> {
    let (run, jobs) = run_with_node(project, "apply --yes", namespace, &[]);
    run.ok();
    project.run("plan --detailed-exitcode").ok();
    jobs
}

#[test]
fn each_event_runs_its_hooks_by_weight_and_name_even_once_the_block_is_gone() {
    let project = with_hooks(
        "events",
        &[
            hook("after", "post-install, post-upgrade", 0),
            hook("b", "pre-install", 0),
            hook("a", "pre-install", 0),
            hook("heavy", "pre-install,pre-upgrade", 10),
            hook("light", "pre-install", -5),
            hook("cleanup", "post-delete", 0),
            hook("backup", "pre-delete", 0),
            hook("never", "test, pre-rollback", 0),
        ],
    );
    project.run("plan").ok().prints("heavy").lacks("never");
    assert_eq!(
        jobs_of_apply(&project, "events"),
        ["light", "a", "b", "heavy", "after"]
    );
    project.change("word: one", "word: two");
    assert_eq!(jobs_of_apply(&project, "events"), ["heavy", "after"]);

    let stack = project.read("caisson.yaml");
    project.write("caisson.yaml", stack.split("stacks:").next().unwrap());
    assert_eq!(jobs_of_apply(&project, "events"), ["backup", "cleanup"]);
}

#[test]
fn a_version_that_drops_the_hooks_of_a_delete_does_not_run_them() {
    let project = with_hooks("undeleted", &[hook("backup", "pre-delete", 0)]);
    assert_eq!(jobs_of_apply(&project, "undeleted"), [""; 0]);
    project.write("chart/templates/hooks.yaml", "");
    assert_eq!(jobs_of_apply(&project, "undeleted"), [""; 0]);
    project.run("destroy --yes").ok();
    assert!(kubernetes_object("-n undeleted job backup").is_null());
}

#[test]
fn an_install_whose_hook_fails_is_still_an_install_with_other_values() {
    let hooks = [
        hook("prepare", "pre-install", 0),
        hook("seed", "post-install", 0),
        hook("migrate", "pre-upgrade", 0),
    ];
    let project = with_hooks("retried", &hooks);
    let (failed, _) = run_with_node(&project, "apply --yes", "retried", &["prepare"]);
    failed.exits(1).says("BackoffLimitExceeded");
    assert!(kubernetes_object("-n retried configmap settings").is_null());

    project.change("word: one", "word: two");
    let (failed, jobs) = run_with_node(&project, "apply --yes", "retried", &["seed"]);
    failed.exits(1);
    assert_eq!(jobs, ["prepare", "seed"]);

    project.change("word: two", "word: three");
    assert_eq!(jobs_of_apply(&project, "retried"), ["seed"]);
    project.change("word: three", "word: four");
    assert_eq!(jobs_of_apply(&project, "retried"), ["migrate"]);
}

#[test]
fn an_install_that_is_killed_during_a_hook_is_finished_by_the_next_apply() {
    let project = with_hooks("killed", &[hook("prepare", "pre-install", 0)]);
    let mut apply = project.command("apply --yes").spawn().unwrap();
    wait_until("the hook has started", || {
        !kubernetes_object("-n killed job prepare").is_null()
    });
    apply.kill().unwrap();
    apply.wait().unwrap();

    assert!(jobs_of_apply(&project, "killed").contains(&"prepare".to_owned()));
    assert_eq!(
        kubernetes_object("-n killed configmap settings")["data"]["word"],
        "one"
    );
    assert_eq!(planned(&project, ""), [""; 0]);
}

#[test]
fn a_hook_that_never_ends_times_out_and_can_then_be_mended() {
    let project = with_hooks("stuck", &[hook("prepare", "pre-install", 0)]);
    project.change("    values:", "    timeout: 1s\n    values:");
    project
        .run("apply --yes")
        .exits(1)
        .says("timed out after 1 s");

    project.change("timeout: 1s", "timeout: 5m").edit(
        "chart/templates/hooks.yaml",
        "image: one",
        "image: two",
    );
    jobs_of_apply(&project, "stuck");
    let job = kubernetes_object("-n stuck job prepare");
    assert_eq!(
        job["spec"]["template"]["spec"]["containers"][0]["image"],
        "two"
    );

    project.change("timeout: 5m", "timeout: 6m");
    assert_eq!(planned(&project, ""), [""; 0]);
}
