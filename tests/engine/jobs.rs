//! `failWhen` and `once`, which are for objects that run to an end.

use caisson_engine::{PlanOptions, commands};
use expect_test::expect;

use crate::world::{World, addresses, outcomes, summary};

const JOB: &str = "job: { type: cloud.thing, once: true, waitFor: '${self.ready}', timeout: 1m, \
                   config: { name: job, readyAfter: 2, note: v1 } }
    after: { type: cloud.thing, config: { name: after, link: '${job.id}' } }";

fn drifts(world: &mut World) -> usize {
    let machine = commands::drift(world.context());
    world.run(machine).unwrap().unwrap().changes.len()
}

fn vanished(stack: &str) -> World {
    let mut world = World::applied(stack);
    world.cloud.drop_thing("job");
    world
}

#[test]
fn fail_when_ends_the_wait_and_says_what_it_read() {
    let mut world = World::new(
        "a: { type: cloud.thing, waitFor: '${self.size == 1}', config: { name: a, size: 2, \
         readyAfter: 3 }, failWhen: '${self.ready && self.size > 1}' }
        b: { type: cloud.thing, dependsOn: [a], config: { name: b } }",
    );
    expect![[r#"
        create a Error: its `failWhen` holds: `self.ready` is true, `self.size` is 2. To try again, change its config or pass `--replace=a`
        create b Skipped: it has to follow `a`, which failed
        error create/a
    "#]].assert_eq(&outcomes(&world.apply()));
    assert!(world.cloud.thing("a").reads < 10);
    expect![[r#"
        update a ?: its `failWhen` holds: `self.ready` is true, `self.size` is 2. To try again, change its config or pass `--replace=a`
        create b
    "#]].assert_eq(&summary(&world.plan()));
    let changes = world.edit("size: 2", "size: 1").converge();
    assert_eq!(changes, ["create a", "update a", "create b"]);
}

#[test]
fn fail_when_outranks_wait_for_and_may_name_a_field_that_is_not_there() {
    let stack = "a: { type: cloud.thing, waitFor: '${self.ready}', config: { name: a, tags: {} }, \
                 failWhen: '${self.tags.failed > 0}' }";
    assert_eq!(World::new(stack).converge(), ["create a"]);
    let report = World::new(&stack.replace("{}", "{ failed: 1 }")).apply();
    assert!(outcomes(&report).contains("`self.tags.failed` is 1"));
}

#[test]
fn fail_when_is_checked_like_wait_for() {
    let mut world = World::new(
        "a: { type: cloud.thing, failWhen: '${self.ready}' }
        b: { type: cloud.thing, waitFor: '${self.ready}', failWhen: self.failed }
        c: { type: cloud.thing, once: twice }",
    );
    expect![[r#"
        caisson.yaml:4:37: `failWhen` needs a `waitFor` (it ends a wait early, so say in `waitFor` what success looks like)
        caisson.yaml:5:63: `failWhen` cannot be "self.failed" (write a condition inside `${}`, such as ${self.ready})
        caisson.yaml:6:33: `once` cannot be "twice" (write `true` or `false`)"#]].assert_eq(&world.plan_error());
}

#[test]
fn an_object_that_has_run_once_may_vanish() {
    let mut world = vanished(JOB);
    assert_eq!(summary(&world.plan()).trim(), "");
    assert_eq!(drifts(&mut world), 0);
    assert_eq!(world.converge(), [""; 0]);

    // Its other keys, and its name, can change without running it again.
    world.edit("timeout: 1m", "timeout: 2m, movedFrom: job");
    world.edit("  job:", "  task:").edit("job.id", "task.id");
    assert_eq!(world.converge(), [""; 0]);
    assert_eq!(world.recorded(), ["after", "task"]);

    assert_eq!(world.declare("").converge(), ["delete after"]);
    assert_eq!(world.recorded(), [""; 0]);
}

#[test]
fn without_once_a_vanished_object_has_drifted_and_is_made_again() {
    let mut world = vanished(&JOB.replace("once: true", "once: false"));
    assert_eq!(drifts(&mut world), 1);
    assert_eq!(world.converge(), ["create job", "update after"]);
}

#[test]
fn it_runs_again_when_its_config_changes_or_it_is_asked_to() {
    let mut world = vanished(JOB);
    expect![[r#"
        create job: it has run once, but its config has changed
        update after
    "#]]
    .assert_eq(&summary(&world.edit("v1", "v2").plan()));
    assert_eq!(world.converge(), ["create job", "update after"]);

    let mut world = vanished(&JOB.replace("once:", "replaceOn: 1, once:"));
    let changes = world.edit("replaceOn: 1", "replaceOn: 2").converge();
    assert_eq!(changes, ["create job", "update after"]);

    let mut world = vanished(JOB);
    let report = world.apply_with(PlanOptions {
        replace: addresses("job"),
        ..PlanOptions::default()
    });
    assert!(report.errors.is_empty());
    assert_eq!(world.cloud.names(), ["after", "job"]);
}

#[test]
fn it_runs_again_if_it_vanished_before_it_succeeded() {
    let mut world = World::new(&JOB.replace("readyAfter: 2", "readyAfter: 999"));
    assert!(outcomes(&world.apply()).contains("timed out"));
    world.cloud.drop_thing("job");
    assert_eq!(drifts(&mut world), 2);
    assert!(summary(&world.plan()).starts_with("create job"));
}

#[test]
fn an_unknown_config_that_turns_out_the_same_does_not_run_it_again() {
    let mut world = vanished(
        "db: { type: cloud.thing, config: { name: db, flavor: x } }
        job: { type: cloud.thing, once: true, config: { name: job, note: '${db.serial > 0}' } }",
    );
    world.edit("flavor: x", "flavor: y");
    expect![[r#"
        replace db: `flavor` cannot be changed in place
        create job: it has run once, and is made again only if its config turns out to change
    "#]]
    .assert_eq(&summary(&world.plan()));
    assert_eq!(world.converge(), ["delete db", "create db"]);
}
