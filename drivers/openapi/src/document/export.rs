//! Writes a schema out in full. A schema may hold itself, and a few references can fan out to
//! billions of fields, so the deepest levels are left open once the result is large enough.

use std::collections::HashSet;
use std::rc::Rc;

use caisson_sdk::Result;
use serde_json::{Map, Value};

use super::shape::{Kind, Schema, Shape};

const MAX_LEVELS: usize = 12;
const MAX_SCHEMAS: usize = 4000;
const MAX_WEIGHT: usize = 8 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    /// Read-only properties are left out.
    Request,
    /// Write-only properties are left out. So is all that a server's reply might stray from, but
    /// for its types.
    Reply,
}

/// One schema of the result. Its children come after it in the list of them all.
struct Entry {
    shape: Rc<Shape>,
    parent: Option<usize>,
    /// This is `None` if what the value holds is left open.
    children: Option<Vec<(Slot, usize)>>,
}

enum Slot {
    /// This is a position in the shape's properties.
    Property(usize),
    Additional,
    Items,
}

pub(super) fn json_schema(
    resolve: impl Fn(&Schema) -> Result<Rc<Shape>>,
    schema: &Schema,
    direction: Direction,
) -> Result<Value> {
    let mut entries = vec![Entry {
        shape: resolve(schema)?,
        parent: None,
        children: None,
    }];
    let mut weight = 0;
    let mut level = 0..1;
    // The walk goes level by level, so that what is near the top is never lost to what is deep.
    'levels: for _ in 0..MAX_LEVELS {
        for position in level.clone() {
            let shape = Rc::clone(&entries[position].shape);
            if position > 0 && entries.len() + shape.properties.len() > MAX_SCHEMAS {
                continue;
            }
            if recurs(&entries, position) {
                continue;
            }
            let mut children = Vec::new();
            for (slot, schema) in slots(&shape) {
                let child = resolve(schema)?;
                weight += child.weight();
                if weight > MAX_WEIGHT {
                    break 'levels;
                }
                let is_left_out = match direction {
                    Direction::Request => child.is_read_only,
                    Direction::Reply => child.is_write_only,
                };
                if !is_left_out || !matches!(slot, Slot::Property(_)) {
                    children.push((slot, entries.len()));
                    entries.push(Entry {
                        shape: child,
                        parent: Some(position),
                        children: None,
                    });
                }
            }
            entries[position].children = Some(children);
        }
        level = level.end..entries.len();
    }
    Ok(write(&entries, 0, direction))
}

fn slots(shape: &Shape) -> Vec<(Slot, &Schema)> {
    let mut slots = Vec::new();
    if shape.may_be(Kind::Object) {
        for (position, property) in shape.properties.iter().enumerate() {
            slots.push((Slot::Property(position), &property.schema));
        }
        slots.extend(shape.additional.iter().map(|it| (Slot::Additional, it)));
    }
    if shape.may_be(Kind::Array) {
        slots.extend(shape.items.iter().map(|it| (Slot::Items, it)));
    }
    slots
}

/// Tells whether an entry holds just what one of those around it does.
fn recurs(entries: &[Entry], position: usize) -> bool {
    let contents = |entry: &Entry| -> HashSet<Schema> {
        let slots = slots(&entry.shape).into_iter();
        slots.map(|(_, schema)| schema.clone()).collect()
    };
    let own = contents(&entries[position]);
    let size = entries[position].shape.properties.len();
    let mut around = entries[position].parent;
    while let Some(outer) = around.map(|position| &entries[position]) {
        if !own.is_empty() && outer.shape.properties.len() == size && contents(outer) == own {
            return true;
        }
        around = outer.parent;
    }
    false
}

fn write(entries: &[Entry], position: usize, direction: Direction) -> Value {
    let Entry {
        shape, children, ..
    } = &entries[position];
    let mut schema = shape.keywords();
    if direction == Direction::Reply {
        schema.retain(|key, _| matches!(&**key, "type" | "description" | "format" | "deprecated"));
    }
    let Some(children) = children else {
        if shape.is(Kind::Object) {
            schema.insert("additionalProperties".into(), true.into());
        }
        return schema.into();
    };

    let mut properties = Map::new();
    let mut required = Vec::new();
    for (slot, child) in children {
        let child = write(entries, *child, direction);
        match slot {
            Slot::Property(position) => {
                let property = &shape.properties[*position];
                if property.is_required && direction == Direction::Request {
                    required.push(property.name.as_str());
                }
                properties.insert(property.name.clone(), child)
            }
            Slot::Additional if child.as_object().is_some_and(Map::is_empty) => {
                schema.insert("additionalProperties".into(), true.into())
            }
            Slot::Additional => schema.insert("additionalProperties".into(), child),
            Slot::Items => schema.insert("items".into(), child),
        };
    }
    if !properties.is_empty() {
        schema.insert("properties".into(), properties.into());
    }
    if !required.is_empty() {
        schema.insert("required".into(), required.into());
    }
    if shape.is_closed && direction == Direction::Request {
        schema.insert("additionalProperties".into(), false.into());
    }
    schema.into()
}
