//! Following a field path through a value that has no lazy part.

use caisson_model::{FieldPath, Segment};

use super::{Data, Value};

impl Value {
    /// Returns the element of a list that a segment picks.
    pub fn position(&self, segment: &Segment) -> Option<usize> {
        let items = &self.as_list()?.items;
        let holds = |item: &Self, field, text| {
            item.at(&[field])
                .is_some_and(|held| held.to_text().is_ok_and(|held| &*held == text))
        };
        match segment {
            Segment::Index(index) => Some(*index as usize).filter(|index| *index < items.len()),
            Segment::Keyed(field, text) => items.iter().position(|item| holds(item, field, text)),
            Segment::Key(_) => None,
        }
    }

    /// Returns each step that leads somewhere, with an index in place of a keyed element, and where
    /// it leads.
    fn steps<'a>(&'a self, path: &'a [Segment]) -> impl Iterator<Item = (Segment, &'a Self)> {
        path.iter().scan(self, |value, segment| {
            let step;
            (step, *value) = match segment {
                Segment::Key(key) => (segment.clone(), value.at(&[key])?),
                _ => value
                    .position(segment)
                    .zip(value.as_list())
                    .map(|(at, list)| (Segment::Index(at as u32), &list.items[at]))?,
            };
            Some((step, *value))
        })
    }

    /// Returns how many segments of a path lead somewhere, and where they lead.
    pub fn follow(&self, path: &[Segment]) -> (usize, Self) {
        self.steps(path)
            .fold((0, self.clone()), |(count, parent), (_, child)| {
                (count + 1, child.clone().marked(&parent.marks))
            })
    }

    /// Returns as much of a path as exists, spelled with keys and indexes only.
    pub fn indexed(&self, path: &[Segment]) -> FieldPath {
        FieldPath(self.steps(path).map(|(step, _)| step).collect())
    }

    /// Visits the value and everything inside it, each with its path. What is lazy is not looked
    /// into.
    pub fn for_each_part(&self, visit: &mut dyn FnMut(&FieldPath, &Self)) {
        self.visit_parts(&mut FieldPath::default(), visit);
    }

    fn visit_parts(&self, path: &mut FieldPath, visit: &mut dyn FnMut(&FieldPath, &Self)) {
        visit(path, self);
        let mut descend = |segment, child: &Self| {
            path.0.push(segment);
            child.visit_parts(path, visit);
            path.0.pop();
        };
        match &self.data {
            Data::List(list) => (0..)
                .zip(&list.items)
                .for_each(|(index, item)| descend(Segment::Index(index), item)),
            Data::Map(map) => map
                .entries
                .iter()
                .for_each(|(key, item)| descend(Segment::Key(key.to_string()), item)),
            _ => {}
        }
    }
}
