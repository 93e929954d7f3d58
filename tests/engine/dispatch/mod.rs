//! How a plan is carried out, with the exact texts.

mod calls;
mod gate;
mod replace;
mod statuses;
mod substitution;
mod upsert;

use caisson_model::contract::ErrorKind;

use crate::world::{Fault, World};

const A: &str = "a: { type: cloud.thing, config: { name: a, flavor: x } }";
const A_AND_B: &str = "a: { type: cloud.thing, config: { name: a, flavor: x } }
    b: { type: cloud.thing, config: { name: b, link: '${a.id}' } }";

fn fails(message: &'static str) -> Fault {
    Fault::Fails(ErrorKind::Other, message)
}

fn replacing(resources: &str) -> World {
    let mut world = World::applied(resources);
    world.edit("flavor: x", "flavor: y");
    world
}
