//! The objects of a serial group are changed one at a time.

use crate::world::{Fault, REMOTE, World};

fn siblings(team: &str, settings: &str) -> String {
    format!(
        "{REMOTE}
         a: {{ type: cloud.sibling, forEach: '${{range(20)}}', {settings} config: \
         {{ name: 'n${{each.key}}', team: {team}, size: 2 }} }}"
    )
}

/// Returns the most changes that were between their intent and their result at once.
fn most_at_once(world: &mut World, run: impl FnOnce(&mut World)) -> usize {
    world.trace.clear();
    run(world);
    let (mut open, mut most) = (Vec::new(), 0);
    for label in &world.trace {
        match label.split_once(' ') {
            Some(("intent", address)) if !open.contains(&address) => open.push(address),
            Some(("applied" | "deleted", address)) => open.retain(|it| *it != address),
            _ => {}
        }
        most = most.max(open.len());
    }
    most
}

fn apply(world: &mut World) {
    let report = world.apply();
    assert!(report.errors.is_empty(), "{:?}", report.errors);
}

#[test]
fn creates_updates_and_deletes_take_turns() {
    let mut world = World::new(&siblings("red", ""));
    assert_eq!(most_at_once(&mut world, apply), 1);
    world.edit("size: 2", "size: 4");
    assert_eq!(most_at_once(&mut world, apply), 1);
    world.edit("size: 4", "flavor: new");
    assert_eq!(most_at_once(&mut world, apply), 1);
    world.declare(REMOTE);
    assert_eq!(most_at_once(&mut world, apply), 1);
    assert_eq!((world.cloud.log.len(), world.cloud.things.len()), (100, 0));
}

#[test]
fn other_groups_and_objects_of_no_group_do_not_wait() {
    let mut two_teams = World::new(&siblings("'t${each.value % 2}'", ""));
    assert_eq!(most_at_once(&mut two_teams, apply), 2);
    let mut no_team = World::new(&siblings("null", ""));
    assert_eq!(most_at_once(&mut no_team, apply), 20);
}

#[test]
fn a_turn_lasts_until_the_operation_ends_and_the_wait_is_not_part_of_a_timeout() {
    for parallelism in [1, 64] {
        let mut world = World::new(&siblings("red", "timeout: 5s,"));
        world.parallelism = parallelism;
        for index in 0..20 {
            world.fault(&format!("create n{index}"), Fault::Pending(2));
        }
        let started_ms = world.now_ms;
        assert_eq!(most_at_once(&mut world, apply), 1);
        assert!(world.now_ms - started_ms > 5000 && world.faults.is_empty());
        assert_eq!(world.cloud.things.len(), 20);
    }
}

#[test]
fn those_that_wait_leave_nothing_to_recover() {
    for (fault, open_intents) in [(Fault::Crashes, 1), (Fault::Interrupts, 0)] {
        let mut world = World::new(&siblings("red", ""));
        world.fault("create n0", fault);
        world.try_apply(Default::default());
        assert_eq!(world.state.intents.len(), open_intents);
        assert_eq!(world.cloud.log, ["create n0"]);
        assert_eq!(world.converge().len(), 20);
    }
}
