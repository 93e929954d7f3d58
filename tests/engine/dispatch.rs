//! Action kinds, statuses, upsert, replace, hooks, substitution and the gate, with their exact texts.

use caisson_engine::{ActionKind, PlanOptions, Status};
use caisson_model::driver::{ErrorKind, Progress, Reply};
use caisson_model::{FieldPath, Value};
use expect_test::expect;
use serde_json::json;

use crate::world::{Fault, World, addresses, object_in, outcomes, summary};

const A: &str = "a: { type: cloud.thing, config: { name: a, flavor: x } }";
const A_AND_B: &str = "a: { type: cloud.thing, config: { name: a, flavor: x } }
    b: { type: cloud.thing, config: { name: b, link: '${a.id}' } }";
/// With no name the cloud has no identity to offer, so a conflict first shows at the create.
const NAMELESS: &str = "a: { type: cloud.thing, adopt: true, config: { note: a } }";

fn fails(message: &'static str) -> Fault {
    Fault::Fails(ErrorKind::Other, message)
}

fn replacing(resources: &str) -> World {
    let mut world = World::applied(resources);
    world.edit("flavor: x", "flavor: y");
    world
}

/// The thing `a` appears after the last look, so the driver's create is what meets it.
fn racing(resource: &str) -> World {
    let mut world = World::new(resource);
    world.fault("create a", Fault::Meanwhile(|world| drop(world.cloud.plant(json!({ "name": "a", "size": 9 })))));
    world
}

#[test]
fn a_failure_skips_its_dependents_and_nothing_else() {
    let mut world = World::new(&format!("{A_AND_B}\nc: {{ type: cloud.thing, config: {{ name: c }} }}"));
    expect![[r#"
        create a Error: no room
        create b Skipped: it has to follow `a`, which failed
        create c Success
        error create/a
    "#]]
    .assert_eq(&outcomes(&world.fault("create a", fails("no room")).apply()));
    assert_eq!(world.recorded(), ["c"]);
    assert_eq!(world.converge(), ["create c", "create a", "create b"]);
}

#[test]
fn a_failed_update_has_no_prefix_and_is_not_retried() {
    let mut world = World::applied(A);
    world.edit("flavor: x", "flavor: x, size: 2").fault("update a", fails("too big"));
    expect![[r#"
        update a Error: too big
        error update/a
    "#]]
    .assert_eq(&outcomes(&world.apply()));
    assert_eq!(world.trace.iter().filter(|label| *label == "update a").count(), 1);
    assert!(world.state.intents.is_empty());
}

#[test]
fn a_failed_delete_keeps_the_record_and_fires_no_hook() {
    let mut world = World::applied(A);
    expect![[r#"
        delete a DeleteFailed: busy
        error delete/a
    "#]]
    .assert_eq(&outcomes(&world.declare("").fault("delete a", fails("busy")).apply()));
    assert_eq!(world.recorded(), ["a"]);
    assert!(!world.trace.contains(&"deleted a".to_owned()));
}

#[test]
fn an_action_passes_its_hooks_in_order() {
    let mut world = replacing(A);
    world.apply();
    let steps = world.trace.iter().skip_while(|label| *label != "approve");
    let steps: Vec<_> = steps
        .filter(|label| !["open", "target", "read", "find", "diff"].iter().any(|it| label.starts_with(it)))
        .cloned()
        .collect();
    expect!["approve, before a, intent a, delete a, deleted a, intent a, create a, applied a, finished a, complete"]
        .assert_eq(&steps.join(", "));
}

#[test]
fn an_interrupt_lets_the_running_call_finish_and_skips_the_rest() {
    let mut world = World::new(A_AND_B);
    expect![[r#"
        create a Success
        create b Skipped: interrupted
        fatal interrupted
    "#]]
    .assert_eq(&outcomes(&world.fault("create a", Fault::Interrupts).apply()));
    assert_eq!(world.recorded(), ["a"]);
    assert!(!world.trace.contains(&"before b".to_owned()) && !world.trace.contains(&"complete".to_owned()));
    assert!(world.trace.contains(&"finished b".to_owned()));
}

#[test]
fn a_refusing_before_hook_is_fatal() {
    let mut world = World::new(A_AND_B);
    expect![[r#"
        create a Skipped: frozen
        create b Skipped: the run ended early
        fatal cloud.thing/a: apply aborted by OnBeforeAction hook: frozen
    "#]]
    .assert_eq(&outcomes(&world.fault("before a", fails("frozen")).apply()));
    assert!(world.cloud.things.is_empty());
}

#[test]
fn a_failed_substitution_is_recorded_and_deletes_nothing() {
    let mut world = World::applied("b: { type: cloud.thing, config: { name: b, flavor: x } }");
    world.declare(&format!(
        "{A}\nb: {{ type: cloud.thing, config: {{ name: b, flavor: y, size: '${{tonumber(a.id)}}' }} }}"
    ));
    expect![[r#"
        create a Success
        replace b Skipped: jit substitution: caisson.yaml:5:66: `tonumber`: `i-2` is not a number
        error replace/b
    "#]]
    .assert_eq(&outcomes(&world.apply()));
    assert_eq!(world.cloud.log, ["create a"]);
}

#[test]
fn a_driver_that_cannot_open_for_writing_is_recorded() {
    let mut world = replacing(A);
    expect![[r#"
        replace a Skipped: resolve driver: TOKEN is not set
        error replace/a
    "#]]
    .assert_eq(&outcomes(&world.fault("open write", fails("TOKEN is not set")).apply()));
    assert!(world.cloud.log.is_empty());
}

#[test]
fn a_failing_applied_hook_is_fatal_and_the_object_is_kept() {
    let mut world = World::new(A_AND_B);
    expect![[r#"
        create a Unrecorded: the disk is full
        create b Skipped: the run ended early
        warning the create of `a` took effect but is unrecorded. The next apply recovers it
        fatal cloud.thing/a: post-apply hook: the disk is full
    "#]]
    .assert_eq(&outcomes(&world.fault("applied a", fails("the disk is full")).apply()));
    assert_eq!(world.converge(), ["create a", "create b"]);
}

#[test]
fn a_failing_deleted_hook_is_fatal() {
    let mut world = World::applied(A);
    expect![[r#"
        delete a Unrecorded: no
        warning the delete of `a` took effect but is unrecorded. The next apply recovers it
        fatal cloud.thing/a: post-delete hook: no
    "#]]
    .assert_eq(&outcomes(&world.declare("").fault("deleted a", fails("no")).apply()));
    world.converge();
}

#[test]
fn a_failing_deleted_hook_stops_a_replace_before_its_create() {
    let mut world = replacing(A);
    expect![[r#"
        replace a Unrecorded: replace: delete hook: no
        warning the delete of `a` took effect but is unrecorded. The next apply recovers it
        fatal cloud.thing/a: replace: delete hook: no
    "#]]
    .assert_eq(&outcomes(&world.fault("deleted a", fails("no")).apply()));
    assert_eq!(world.cloud.log, ["delete a"]);
}

#[test]
fn an_unwritable_intent_starts_nothing() {
    let mut world = World::new(A_AND_B);
    expect![[r#"
        create a Skipped: the run ended early
        create b Skipped: the run ended early
        fatal cannot write the state, so no further change was started: the disk is full
    "#]]
    .assert_eq(&outcomes(&world.fault("intent a", fails("the disk is full")).apply()));
    assert!(world.cloud.things.is_empty());
}

#[test]
fn plan_complete_fires_last_for_an_empty_plan_and_after_errors() {
    let mut world = World::applied(A);
    world.apply();
    assert_eq!(world.trace.last().unwrap(), "complete");
    world.declare("").fault("delete a", fails("busy")).apply();
    assert_eq!(world.trace.last().unwrap(), "complete");
    expect![[r#"
        delete a Success
        error finalize/<plan-finalize>
        fatal plan finalize: no quorum
    "#]]
    .assert_eq(&outcomes(&world.fault("complete", fails("no quorum")).apply()));
}

#[test]
fn notes_stay_journalled_until_the_driver_has_flushed_them() {
    let mut world = World::new(&A_AND_B.replace("cloud.thing", "cloud.buffered"));
    expect![[r#"
        create a Success
        create b Success
        error finalize/<plan-finalize>
        fatal plan finalize: cannot reload
    "#]]
    .assert_eq(&outcomes(&world.fault("finalize", fails("cannot reload")).apply()));
    expect![[r#"
        recovery cloud: this driver has changes from an earlier run to flush
    "#]]
    .assert_eq(&summary(&world.plan()));
    world.converge();
    let [mut notes] = world.cloud.flushed.try_into().unwrap();
    notes.sort();
    assert_eq!(notes, ["create a", "create b"]);
}

#[test]
fn a_conflict_is_unchanged_where_the_driver_has_no_upsert() {
    let mut world = racing("a: { type: cloud.plain, adopt: true, config: { name: a } }");
    expect![[r#"
        create a Error: the name is taken
        error create/a
    "#]]
    .assert_eq(&outcomes(&world.apply()));
    assert!(!world.trace.iter().skip_while(|label| *label != "create a").any(|label| label == "find a"));
}

#[test]
fn a_conflict_names_adopt_where_the_user_did_not_ask_for_it() {
    expect![[r#"
        create a Error: the name is taken; add `adopt: true` to take it over
        error create/a
    "#]]
    .assert_eq(&outcomes(&racing(A).apply()));
}

#[test]
fn upsert_updates_what_it_meets() {
    let mut world = racing("a: { type: cloud.thing, adopt: true, config: { name: a, size: 1 } }");
    assert_eq!(world.converge(), ["update a"]);
    assert_eq!(world.cloud.things.len(), 1);
}

#[test]
fn upsert_tells_of_a_failed_read() {
    let mut world = World::new(NAMELESS);
    world.fault("create a", Fault::Fails(ErrorKind::AlreadyExists, "taken"));
    world.fault("before a", Fault::Meanwhile(|world| _ = world.fault("find a", fails("cannot list"))));
    expect![[r#"
        create a Error: upsert: read after conflict: taken
        cannot list
        error create/a
    "#]]
    .assert_eq(&outcomes(&world.apply()));
}

#[test]
fn upsert_tells_when_the_read_finds_nothing_or_no_id() {
    let mut world = World::new(NAMELESS);
    let nothing =
        outcomes(&world.fault("create a", Fault::Fails(ErrorKind::AlreadyExists, "the name is taken")).apply());
    expect![[r#"
        create a Error: upsert: resource "a" found by name but ProviderID is empty: the name is taken
        error create/a
    "#]]
    .assert_eq(&nothing);

    let mut world = World::new("a: { type: cloud.thing, adopt: true, config: { name: a } }");
    let race = |world: &mut World| {
        world.cloud.plant(json!({ "name": "a" }));
        world.fault("find a", Fault::Alters(|reply| object_in(reply).id.clear()));
    };
    assert_eq!(outcomes(&world.fault("create a", Fault::Meanwhile(race)).apply()), nothing);
    assert!(world.cloud.log.is_empty());
}

#[test]
fn upsert_runs_once_and_passes_on_the_updates_error() {
    let mut world = racing("a: { type: cloud.thing, adopt: true, config: { name: a } }");
    expect![[r#"
        create a Error: again
        error create/a
    "#]]
    .assert_eq(&outcomes(&world.fault("update a", Fault::Fails(ErrorKind::AlreadyExists, "again")).apply()));
    assert!(world.state.records.is_empty());
}

#[test]
fn upsert_never_runs_inside_a_replace() {
    let mut world = World::applied("a: { type: cloud.thing, adopt: true, config: { name: a } }");
    world.cloud.plant(json!({ "name": "other" }));
    expect![[r#"
        replace a Error: replace: create: the object already exists
        error replace/a
        warning `a` is half replaced: the old object is deleted and the new one is not made. The next apply completes it
    "#]]
    .assert_eq(&outcomes(&world.edit("name: a", "name: other").apply()));
    assert_eq!(world.cloud.log, ["delete a"]);
}

#[test]
fn a_replace_deletes_the_old_id_and_hands_on_the_new_one() {
    let mut world = replacing(A_AND_B);
    let old = world.cloud.id_of("a").unwrap();
    let report = world.apply();
    let new = world.cloud.id_of("a").unwrap();
    assert_eq!(world.cloud.log, ["delete a", "create a", "update b"]);
    assert_eq!(world.cloud.deleted, [old]);
    assert_eq!(world.cloud.thing("b").text("link"), Some(new.as_str()));
    assert_eq!(serde_json::to_value(report.replace_id_map).unwrap(), json!({ "a": new }));
}

#[test]
fn each_step_of_a_replace_has_its_prefix() {
    let report = |label, fault| {
        let mut world = replacing(A_AND_B);
        let report = world.fault(label, fault).apply();
        assert!(report.replace_id_map.is_empty());
        world.converge();
        outcomes(&report)
    };
    expect![[r#"
        replace a Error: replace: delete: busy
        update b Skipped: it has to follow `a`, which failed
        error replace/a
    "#]]
    .assert_eq(&report("delete a", fails("busy")));
    expect![[r#"
        replace a Error: replace: canceled after delete: interrupted
        update b Skipped: interrupted
        error replace/a
        warning `a` is half replaced: the old object is deleted and the new one is not made. The next apply completes it
        fatal interrupted
    "#]]
    .assert_eq(&report("delete a", Fault::Interrupts));
    expect![[r#"
        replace a Error: replace: create: no room
        update b Skipped: it has to follow `a`, which failed
        error replace/a
        warning `a` is half replaced: the old object is deleted and the new one is not made. The next apply completes it
    "#]]
    .assert_eq(&report("create a", fails("no room")));
}

#[test]
fn a_driver_owned_replace_is_one_call() {
    let mut world = replacing(&A_AND_B.replacen("cloud.thing", "cloud.owned", 1));
    assert_eq!(world.apply().replace_id_map.len(), 1);
    assert_eq!(world.cloud.log, ["replace a", "update b"]);
}

#[test]
fn a_driver_owned_replace_keeps_an_error_that_names_the_replace() {
    let cases = [
        ("replace: quota", "replace: quota"),
        ("vpc replace \"a\": x", "vpc replace \"a\": x"),
        ("could not replace it", "replace: driver: could not replace it"),
        ("vpc: replace it", "replace: driver: vpc: replace it"),
        (" replace it", "replace: driver:  replace it"),
        ("quota", "replace: driver: quota"),
    ];
    for (given, told) in cases {
        let mut world = replacing(&A.replace("cloud.thing", "cloud.owned"));
        assert_eq!(world.fault("replace a", fails(given)).apply().errors[0].error, told);
        assert_eq!(world.recorded(), ["a"]);
    }
}

#[test]
fn after_a_failed_driver_owned_replace_the_old_object_is_read() {
    let mut world = replacing(&A.replace("cloud.thing", "cloud.owned"));
    let halfway = |world: &mut World| {
        world.cloud.drop_thing("a");
        world.cloud.refuses_creates = true;
    };
    expect![[r#"
        replace a Error: replace: driver: out of capacity
        error replace/a
        warning `a` is half replaced: the old object is deleted and the new one is not made. The next apply completes it
    "#]]
    .assert_eq(&outcomes(&world.fault("replace a", Fault::Meanwhile(halfway)).apply()));
    assert!(world.state.records.is_empty());
    world.cloud.refuses_creates = false;
    assert_eq!(world.converge(), ["create a"]);
}

#[test]
fn references_keep_their_type_at_any_depth_and_are_not_scanned_again() {
    let mut world = World::new(
        "/variables: [TEXT]
        a: { type: cloud.thing, config: { name: a } }
        b: { type: cloud.thing, config: { name: b, size: '${a.serial}', tags: { '${k}': ['${a.id}/api', '${TEXT}', '$TEXT $${x}'] } } }",
    );
    world.write("$TEXT", "${a.id}").converge();
    expect![[r#"{"name":"b","size":1,"tags":{"${k}":["i-1/api","${a.id}","$TEXT ${x}"]}}"#]]
        .assert_eq(&world.cloud.thing("b").config.to_string());
}

#[test]
fn a_reference_that_cannot_resolve_fails_the_plan() {
    let error = |reference: &str| {
        let config = format!("b: {{ type: cloud.thing, config: {{ note: '{reference}' }} }}");
        World::new(&format!("/variables: [TEXT]\n{A}\n{config}")).plan_error() + "\n"
    };
    let errors = ["${TEXT}", "${m.id}", "${a.seral}", "${}", "${.f}", "${a.}"].map(error).concat();
    expect![[r#"
        caisson.yaml:6:46: the variable `TEXT` is not set (set it in the environment, or give a default: `${TEXT:-text}`)
        caisson.yaml:6:46: `m` is neither a declared name nor a variable (did you mean `a`? Otherwise list it under `variables` or `substitute`; to keep the text as it is, write `$${` or tag the value `!raw`)
        caisson.yaml:6:47: there is no field `seral` (did you mean `serial`?)
        caisson.yaml:6:46: cannot read this expression: invalid expression; expected `"`, `[`, `{`, `-`, `!`, `(`, `_`, `<`, letter or digit (to keep the text as it is, write `$${` or tag the value `!raw`)
        caisson.yaml:6:46: cannot read this expression: invalid expression; expected `"`, `[`, `{`, `-`, `!`, `(`, `_`, `<`, letter or digit (to keep the text as it is, write `$${` or tag the value `!raw`)
        caisson.yaml:6:48: cannot read this expression: invalid traversal operator; expected `*`, identifier or unsigned integer (to keep the text as it is, write `$${` or tag the value `!raw`)
    "#]].assert_eq(&errors);
}

#[test]
fn the_gate_lists_every_blocker_and_stops_everything() {
    let mut world = World::applied(
        r#"a: { type: cloud.thing, protected: true, config: { name: a, flavor: x } }
        b: { type: cloud.thing, protected: true, forEach: ["x,y", "it's"], config: { name: "${each.key}" } }"#,
    );
    world.declare(
        "a: { type: cloud.thing, config: { name: a, flavor: y } }\nc: { type: cloud.thing, config: { name: c } }",
    );
    expect![[r#"
        fatal plan would require destructive action on 3 protected resource(s):
          a (replace)
          b["it's"] (delete)
          b["x,y"] (delete)
        to authorize, re-run with:
          --allow-replace='a,b["it'\''s"],b["x,y"]'
    "#]]
    .assert_eq(&outcomes(&world.apply()));
    let allowing = |list| PlanOptions { allow_replace: addresses(list), ..PlanOptions::default() };
    assert!(world.apply_with(allowing(r#"b, b["x,y"], b["it's"]"#)).fatal.is_some());
    assert!(world.cloud.log.is_empty());
    assert!(world.apply_with(allowing(r#"a, b["x,y"], b["it's"]"#)).fatal.is_none());
    assert_eq!(world.cloud.names(), ["a", "c"]);
}

#[test]
fn the_gate_covers_destroy_also_before_protection_is_applied() {
    let mut world = World::applied(A);
    world.edit("type:", "protected: true, type:");
    expect![[r#"
        fatal plan would require destructive action on 1 protected resource(s):
          a (delete)
        to authorize, re-run with:
          --allow-replace=a
    "#]]
    .assert_eq(&outcomes(&world.apply_with(PlanOptions { destroy: true, ..PlanOptions::default() })));
}

#[test]
fn transient_errors_are_retried_and_a_delay_is_honoured() {
    let mut world = World::new(A);
    world.fault("create a", Fault::Fails(ErrorKind::Transient, "busy"));
    world.fault("create a", Fault::Fails(ErrorKind::RateLimited, "slow down"));
    world.fault("diff a", Fault::Fails(ErrorKind::Transient, "busy"));
    let start = world.now_ms;
    assert_eq!(world.converge(), ["create a"]);
    assert_eq!((world.now_ms - start) / 100, 8, "200 ms for the diff, then 200 and 400 for the create");
}

#[test]
fn retries_end() {
    let mut world = World::new(A);
    world.faults = vec![("create a".into(), Fault::Fails(ErrorKind::RateLimited, "slow down")); 9];
    expect![[r#"
        create a Error: slow down
        error create/a
    "#]]
    .assert_eq(&outcomes(&world.apply()));
    assert_eq!(world.faults.len(), 3);
}

#[test]
fn calls_run_in_parallel_up_to_the_limits() {
    let many = "a: { type: cloud.thing, forEach: '${range(40)}', config: { name: 'n${each.key}' } }";
    let most = |limits: &str, parallelism| {
        let mut world = World::new(&format!("/drivers: {{ cloud: {{ limits: {{ {limits} }} }} }}\n{many}"));
        world.parallelism = parallelism;
        world.converge();
        world.most_calls
    };
    assert_eq!([most("", 64), most("parallelism: 3", 64), most("", 2), most("", 1)], [16, 3, 2, 1]);
}

#[test]
fn waiting_holds_no_slot() {
    let mut world = World::new(&format!("{A}\nb: {{ type: cloud.thing, config: {{ name: b }} }}"));
    world.parallelism = 1;
    let report = world.fault("create a", Fault::Pending(3)).apply();
    assert_eq!(world.cloud.log, ["create b", "create a"]);
    let order: Vec<_> = report.actions.iter().map(|it| (it.resource.as_str(), it.action, it.status)).collect();
    assert_eq!(order, [("a", ActionKind::Create, Status::Success), ("b", ActionKind::Create, Status::Success)]);
}

#[test]
fn an_object_with_a_bad_reply_is_recorded_and_the_field_is_named() {
    let report = |alter: fn(&mut Reply)| {
        let mut world = World::new(A);
        let report = outcomes(&world.fault("create a", Fault::Alters(alter)).apply());
        assert_eq!(world.recorded(), ["a"]);
        assert_eq!(world.converge(), ["create a"]);
        report
    };
    fn serial(reply: &mut Reply, value: Value) {
        object_in(reply).outputs.set(&FieldPath::key("serial").0, value);
    }
    expect![[r#"
        create a Error: driver `cloud` gave a bad reply: output `serial`: `serial` must be a whole number, not a string
        error create/a
    "#]]
    .assert_eq(&report(|reply| serial(reply, "many".into())));
    expect![[r#"
        create a Error: driver `cloud` gave a bad reply: `serial` of an existing object is unknown
        error create/a
    "#]]
    .assert_eq(&report(|reply| serial(reply, Value::Unknown)));
    expect![[r#"
        create a Error: driver `cloud` gave a bad reply: it gave no `id` for the object
        error create/a
    "#]]
    .assert_eq(&report(|reply| {
        *reply = Reply::Progress(Progress::Finished { object: None, notes: Vec::new(), flaw: None })
    }));
}

#[test]
fn a_reply_that_breaks_the_plans_promise_is_an_error() {
    let mut world = World::applied(A);
    let alter = |reply: &mut Reply| _ = object_in(reply).outputs.set(&FieldPath::key("serial").0, json!(77).into());
    world.edit("flavor: x", "flavor: x, size: 2").fault("update a", Fault::Alters(alter));
    expect![[r#"
        update a Error: driver `cloud` gave a bad reply: `serial` is not what its diff had promised
        error update/a
    "#]]
    .assert_eq(&outcomes(&world.apply()));
}

#[test]
fn a_secret_in_a_drivers_error_is_masked() {
    let mut world = World::new("a: { type: cloud.thing, config: { name: a, password: hunter22 } }");
    expect![[r#"
        create a Error: `(secret)` is too weak
        error create/a
    "#]]
    .assert_eq(&outcomes(&world.fault("create a", fails("`hunter22` is too weak")).apply()));
    assert!(!serde_json::to_string(&*world.shown[0]).unwrap().contains("hunter22"));
}

#[test]
fn a_declined_plan_changes_nothing() {
    let mut world = World::new(A);
    world.approves = false;
    assert_eq!(outcomes(&world.apply()), "fatal the plan was not approved\n");
    assert!(world.state.serial == 0 && !world.trace.contains(&"open write".to_owned()));
}
