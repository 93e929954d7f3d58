//! Makes one shape of several: of the parts of an `allOf`, or of the branches of a `oneOf`.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::shape::{Kind, Origin, Property, Schema, Shape};

#[derive(PartialEq, Eq, Hash)]
pub(super) enum Composite {
    All(Vec<Schema>),
    Any(Vec<Schema>),
    /// These are the `formData` parameters of a Swagger 2.0 operation.
    Form(Vec<Property>),
}

/// The schemas that are made of others. Equal ones get one handle, so a walk can tell when it has
/// come round again.
#[derive(Default)]
pub(super) struct Composites {
    all: Vec<Rc<Composite>>,
    positions: HashMap<Rc<Composite>, usize>,
    /// This counts the members of them all.
    pub size: usize,
}

impl Composites {
    pub(super) fn get(&self, position: usize) -> Option<Rc<Composite>> {
        self.all.get(position).cloned()
    }

    pub(super) fn add(&mut self, composite: Composite) -> Schema {
        if let Some(&position) = self.positions.get(&composite) {
            return Schema(Origin::Composite(position));
        }
        self.size += match &composite {
            Composite::All(members) | Composite::Any(members) => members.len(),
            Composite::Form(fields) => fields.len(),
        };
        let composite = Rc::new(composite);
        self.positions.insert(Rc::clone(&composite), self.all.len());
        self.all.push(composite);
        Schema(Origin::Composite(self.all.len() - 1))
    }

    fn join(
        &mut self,
        members: impl IntoIterator<Item = Schema>,
        composite: fn(Vec<Schema>) -> Composite,
    ) -> Option<Schema> {
        let mut seen = HashSet::new();
        let mut members = Vec::from_iter(members);
        members.retain(|member| seen.insert(member.clone()));
        if members.len() < 2 {
            return members.pop();
        }
        Some(self.add(composite(members)))
    }

    fn join_properties(
        &mut self,
        shapes: &[Rc<Shape>],
        composite: fn(Vec<Schema>) -> Composite,
    ) -> Vec<Property> {
        let mut names = Vec::new();
        let mut schemas: HashMap<&str, Vec<Schema>> = HashMap::new();
        for property in shapes.iter().flat_map(|shape| &shape.properties) {
            let same_named = schemas.entry(&property.name).or_default();
            if same_named.is_empty() {
                names.push(property.name.as_str());
            }
            same_named.push(property.schema.clone());
        }
        let mut properties = Vec::new();
        for name in names {
            let same_named = schemas.remove(name).unwrap_or_default();
            properties.push(Property {
                name: name.to_owned(),
                schema: self.join(same_named, composite).unwrap_or_default(),
                is_required: false,
            });
        }
        properties
    }
}

/// Returns the shape of what fits every part. Authors also use `allOf` to override, so where two
/// parts contradict each other the later one wins, and one part is enough to allow null.
pub(super) fn all(parts: &[Rc<Shape>], composites: &mut Composites) -> Shape {
    let mut whole = Shape::default();
    for part in parts {
        narrow_values(&mut whole, part);
        whole.is_nullable |= part.is_nullable;
        whole.is_only_null |= part.is_only_null;
        whole.is_read_only |= part.is_read_only;
        whole.is_write_only |= part.is_write_only;
        whole.is_deprecated |= part.is_deprecated;
        whole.is_closed |= part.is_closed;
        if !part.description.is_empty() {
            whole.description.clone_from(&part.description);
        }
        if !part.format.is_empty() {
            whole.format.clone_from(&part.format);
        }
        if !part.alternatives.is_empty() {
            whole.alternatives.clone_from(&part.alternatives);
        }
        whole.default = part.default.clone().or(whole.default);
        whole.discriminator = part.discriminator.clone().or(whole.discriminator);
        whole.required.extend(part.required.iter().cloned());
        whole.limits.extend(part.limits.clone());
        whole.extensions.extend(part.extensions.clone());
    }
    whole.properties = composites.join_properties(parts, Composite::All);
    let items = parts.iter().filter_map(|part| part.items.clone());
    whole.items = composites.join(items, Composite::All);
    let additional = parts.iter().filter_map(|part| part.additional.clone());
    whole.additional = composites.join(additional, Composite::All);

    // A wrapper that only adds a description or null is still the thing that it wraps.
    let is_wrapper = |part: &&Rc<Shape>| part.name.is_none() && part.properties.is_empty();
    if let [only] = parts
        .iter()
        .filter(|it| !is_wrapper(it))
        .collect::<Vec<_>>()[..]
    {
        whole.name.clone_from(&only.name);
    }
    whole
}

fn narrow_values(whole: &mut Shape, part: &Shape) {
    if !part.kinds.is_empty() {
        let mut shared: Vec<_> = whole.kinds.iter().chain(&part.kinds).copied().collect();
        shared.retain(|&kind| whole.may_be(kind) && part.may_be(kind));
        shared.sort();
        shared.dedup();
        whole.kinds.clone_from(if shared.is_empty() {
            &part.kinds
        } else {
            &shared
        });
    }
    if !part.allowed.is_empty() {
        let in_part: HashSet<_> = part.allowed.iter().collect();
        whole.allowed.retain(|value| in_part.contains(value));
        if whole.allowed.is_empty() {
            whole.allowed.clone_from(&part.allowed);
        }
    }
}

/// Returns a shape that allows what any branch does.
pub(super) fn any(branches: Vec<(Schema, Rc<Shape>)>, composites: &mut Composites) -> Shape {
    let is_nullable = branches.iter().any(|(_, shape)| shape.is_nullable);
    let (schemas, shapes): (Vec<_>, Vec<_>) = branches
        .into_iter()
        .filter(|(_, shape)| !shape.is_only_null)
        .unzip();
    let mut union = match &shapes[..] {
        [] => Shape {
            is_only_null: is_nullable,
            ..Shape::default()
        },
        [only] => Shape::clone(only),
        [first, ..] => {
            let mut union = common_ground(first, &shapes);
            unite_contents(&mut union, &shapes, composites);
            union.alternatives = schemas;
            union
        }
    };
    union.is_nullable = is_nullable;
    union
}

fn common_ground(first: &Shape, shapes: &[Rc<Shape>]) -> Shape {
    let all = |holds: &dyn Fn(&Shape) -> bool| shapes.iter().all(|shape| holds(shape));
    let mut union = Shape {
        is_read_only: all(&|shape| shape.is_read_only),
        is_write_only: all(&|shape| shape.is_write_only),
        is_deprecated: all(&|shape| shape.is_deprecated),
        limits: first.limits.clone(),
        ..Shape::default()
    };
    union
        .limits
        .retain(|key, value| all(&|shape| shape.limits.get(key) == Some(value)));
    if all(&|shape| shape.format == first.format) {
        union.format.clone_from(&first.format);
    }
    if all(&|shape| shape.description == first.description) {
        union.description.clone_from(&first.description);
    }
    if all(&|shape| shape.default == first.default) {
        union.default.clone_from(&first.default);
    }
    if all(&|shape| !shape.kinds.is_empty()) {
        union.kinds = shapes.iter().flat_map(|it| it.kinds.clone()).collect();
    }
    if all(&|shape| !shape.allowed.is_empty()) {
        let mut seen = HashSet::new();
        let values = shapes.iter().flat_map(|shape| &shape.allowed);
        union.allowed = values.filter(|&it| seen.insert(it)).cloned().collect();
    }
    union
}

fn unite_contents(union: &mut Shape, shapes: &[Rc<Shape>], composites: &mut Composites) {
    let that_may_be = |kind| -> Vec<_> {
        let fitting = shapes.iter().filter(|shape| shape.may_be(kind));
        fitting.cloned().collect()
    };

    let lists = that_may_be(Kind::Array);
    if lists.iter().all(|list| list.items.is_some()) {
        let items = lists.iter().filter_map(|list| list.items.clone());
        union.items = composites.join(items, Composite::Any);
    }

    let objects = that_may_be(Kind::Object);
    let Some(first) = objects.first() else {
        return;
    };
    union.properties = composites.join_properties(&objects, Composite::Any);
    union.required.clone_from(&first.required);
    for object in &objects {
        union.required.retain(|name| object.required.contains(name));
    }
    union.is_closed = objects.iter().all(|object| object.is_closed);
    let mut additional = Vec::new();
    for object in &objects {
        let is_free_form =
            object.is(Kind::Object) && object.properties.is_empty() && !object.is_closed;
        additional.extend(
            object
                .additional
                .clone()
                .or(is_free_form.then(Schema::default)),
        );
    }
    union.additional = composites.join(additional, Composite::Any);
}

/// A branch that does not name a property puts no limit on it. So where the rest of the schema
/// declares that property too, what the other branches say of it must not narrow it.
pub(super) fn drop_partial_properties(
    union: &mut Shape,
    branches: &[Rc<Shape>],
    rest: &[Rc<Shape>],
) {
    let declared = rest.iter().flat_map(|part| &part.properties);
    let mut counts: HashMap<_, usize> = declared.map(|it| (it.name.as_str(), 0)).collect();
    for property in branches.iter().flat_map(|branch| &branch.properties) {
        counts.entry(&property.name).and_modify(|count| *count += 1);
    }
    let is_object = |branch: &&Rc<Shape>| branch.may_be(Kind::Object) && !branch.is_only_null;
    let objects = branches.iter().filter(is_object).count();
    let is_partial = |name: &str| counts.get(name).is_some_and(|&count| count < objects);
    union.properties.retain(|it| !is_partial(&it.name));
    if !counts.is_empty() && branches.iter().all(|branch| branch.additional.is_none()) {
        union.additional = None;
    }
}
