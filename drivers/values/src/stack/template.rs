//! A part of a stack file, ready to be evaluated any number of times.

use std::rc::Rc;

use caisson_model::values::TemplateId;
use caisson_model::{FieldPath, Segment};

use super::interpolation::{self, Part};
use crate::data::{Cell, Data, Failure, Origin, Outcome, Text, Value, json};
use crate::expr::{Frame, Names, TextBuilder};
use crate::{evaluator, sops, types};

/// A template asks this of its site, beyond what its expressions ask.
pub(super) trait TemplateNames: Names + 'static {
    fn check(&self, name: &str) -> Outcome<()>;

    /// Returns `None` for a variable that is unset.
    fn find(&self, name: &str) -> Outcome<Option<Value>>;
}

pub(super) enum Tree {
    /// This part has no `${` in it.
    Constant(Value),
    Leaf(Rc<Leaf>),
    List(Vec<Tree>),
    Map(Vec<(Text, Tree)>),
}

pub(super) struct Leaf {
    origin: Rc<Origin>,
    parts: Outcome<Vec<Part>>,
    written: Value,
}

pub(super) fn field_path(path: Vec<types::Segment>) -> FieldPath {
    let segment = |segment| match segment {
        types::Segment::Key(key) => Segment::Key(key),
        types::Segment::Index(index) => Segment::Index(index),
        types::Segment::Keyed((field, text)) => Segment::Keyed(field, text),
    };
    FieldPath(path.into_iter().map(segment).collect())
}

struct Compiler {
    template: u32,
    raw: std::collections::BTreeSet<FieldPath>,
    path: FieldPath,
}

impl Compiler {
    /// Returns `None` for a constant.
    fn compile(&mut self, value: &Value) -> Option<Tree> {
        match &value.data {
            _ if self.raw.contains(&self.path) => None,
            Data::Text(text) if text.contains("${") => {
                let origin = Rc::new(Origin::Template {
                    template: self.template,
                    path: self.path.clone(),
                });
                let parts = interpolation::split(text)
                    .map_err(|(failure, range)| failure.moved_to(origin.place(Some(range))));
                Some(Tree::Leaf(Rc::new(Leaf {
                    origin,
                    parts,
                    written: value.clone(),
                })))
            }
            Data::List(list) => {
                let items: Vec<_> = (0..)
                    .zip(&list.items)
                    .map(|(at, item)| self.child(Segment::Index(at), item))
                    .collect();
                items.iter().any(Tree::varies).then_some(Tree::List(items))
            }
            Data::Map(map) => {
                let entries = map.entries.iter().map(|(key, item)| {
                    (key.clone(), self.child(Segment::Key(key.to_string()), item))
                });
                let entries: Vec<_> = entries.collect();
                entries
                    .iter()
                    .any(|(_, tree)| tree.varies())
                    .then_some(Tree::Map(entries))
            }
            _ => None,
        }
    }

    fn child(&mut self, segment: Segment, value: &Value) -> Tree {
        self.path.0.push(segment);
        let tree = self.compile(value);
        self.path.0.pop();
        tree.unwrap_or_else(|| Tree::Constant(value.clone()))
    }
}

impl Tree {
    pub(super) fn compile(id: u32, template: evaluator::Template) -> Outcome<Self> {
        let value = json::read_marked(&template.tree)?;
        if id == TemplateId::PREVIEW.0 {
            let origin = Rc::new(Origin::Template {
                template: id,
                path: FieldPath::default(),
            });
            let parts = interpolation::single(&value.to_text()?)
                .map_err(|failure| failure.moved_to(origin.place(None)));
            return Ok(Self::Leaf(Rc::new(Leaf {
                origin,
                parts,
                written: value,
            })));
        }
        let raw = template.raw.into_iter().map(field_path).collect();
        Ok(Compiler {
            template: id,
            raw,
            path: FieldPath::default(),
        }
        .compile(&value)
        .unwrap_or(Self::Constant(value)))
    }

    fn varies(&self) -> bool {
        !matches!(self, Self::Constant(_))
    }

    /// Returns the value at a site, with each leaf lazy. `root` is the name that a cycle shows it
    /// under.
    pub(super) fn instantiate(&self, site: &Rc<impl TemplateNames>, root: &'static str) -> Value {
        self.build(&|leaf| {
            let (leaf, site) = (leaf.clone(), site.clone());
            Cell::labelled(root, leaf.origin.clone(), move || leaf.evaluate(&site)).into()
        })
    }

    /// Returns the references and calls in a template that is one string. Each comes as it is
    /// written, and with its lazy value.
    pub(super) fn readings(&self, site: &Rc<impl TemplateNames>) -> Vec<(String, Value)> {
        let mut readings = Vec::new();
        let Self::Leaf(leaf) = self else {
            return readings;
        };
        let written = leaf.written.as_str().unwrap_or_default();
        for part in leaf.parts.iter().flatten() {
            let Part::Expression { parsed, offset } = part else {
                continue;
            };
            for reading in parsed.readings() {
                let reading = Part::Expression {
                    parsed: Rc::new(reading),
                    offset: *offset,
                };
                let text = reading.range().and_then(|range| written.get(range));
                let text = text.unwrap_or_default().to_owned();
                let (leaf, site) = (leaf.clone(), site.clone());
                readings.push((text, Value::lazy(move || leaf.part(&reading, &site))));
            }
        }
        readings
    }

    /// Returns the value as written, with nothing expanded.
    pub(super) fn as_data(&self) -> Value {
        self.build(&|leaf| leaf.written.clone())
    }

    fn build(&self, make: &dyn Fn(&Rc<Leaf>) -> Value) -> Value {
        match self {
            Self::Constant(value) => value.clone(),
            Self::Leaf(leaf) => make(leaf),
            Self::List(items) => Value::list(items.iter().map(|item| item.build(make)).collect()),
            Self::Map(entries) => Value::map(
                entries
                    .iter()
                    .map(|(key, item)| (key.clone(), item.build(make)))
                    .collect(),
            ),
        }
    }

    /// Reports bad syntax and unknown names or functions, in every branch.
    pub(super) fn check(&self, site: &impl TemplateNames, failures: &mut Vec<Failure>) {
        match self {
            Self::Constant(_) => {}
            Self::Leaf(leaf) => match &leaf.parts {
                Ok(parts) => leaf.check(parts, site, failures),
                Err(failure) => failures.push(failure.clone()),
            },
            Self::List(items) => items.iter().for_each(|item| item.check(site, failures)),
            Self::Map(entries) => entries
                .iter()
                .for_each(|(_, item)| item.check(site, failures)),
        }
    }
}

impl Leaf {
    fn evaluate(&self, site: &Rc<impl TemplateNames>) -> Outcome<Value> {
        Ok(self
            .join(self.parts.as_ref().map_err(Failure::clone)?, site)?
            .marked(&self.written.marks))
    }

    /// A single part keeps its type.
    fn join(&self, parts: &[Part], site: &Rc<impl TemplateNames>) -> Outcome<Value> {
        if let [only] = parts {
            return self.part(only, site);
        }
        let mut text = TextBuilder::default();
        for part in parts {
            text.push(&self.part(part, site)?)
                .map_err(|failure| failure.at(|| self.origin.place(part.range())))?;
        }
        text.finish()
    }

    fn part(&self, part: &Part, site: &Rc<impl TemplateNames>) -> Outcome<Value> {
        match part {
            Part::Literal(text) => Ok(Value::from(text.clone()).marked(&sops::text_marks(text))),
            Part::Expression { parsed, offset } => parsed.evaluate(Frame {
                names: site.clone(),
                origin: self.origin.clone(),
                offset: *offset,
            }),
            Part::Defaulted { name, fallback, .. } => {
                let found = site
                    .find(name)
                    .map_err(|failure| failure.at(|| self.origin.place(part.range())))?;
                match found.unwrap_or_default() {
                    empty if empty.is_null() || empty.as_str() == Some("") => {
                        Ok(self.join(fallback, site)?.marked(&empty.marks))
                    }
                    value => Ok(value),
                }
            }
        }
    }

    fn check(&self, parts: &[Part], site: &impl TemplateNames, failures: &mut Vec<Failure>) {
        for part in parts {
            let mut report =
                |offset: usize, range: &std::ops::Range<usize>, outcome: Outcome<()>| {
                    let place = || {
                        self.origin
                            .place(Some(offset + range.start..offset + range.end))
                    };
                    failures.extend(outcome.err().map(|failure| failure.at(place)));
                };
            match part {
                Part::Literal(_) => {}
                Part::Expression { parsed, offset } => {
                    parsed
                        .names
                        .iter()
                        .for_each(|(name, range)| report(*offset, range, site.check(name)));
                    parsed
                        .mistakes
                        .iter()
                        .for_each(|(failure, range)| report(*offset, range, Err(failure.clone())));
                    parsed
                        .nonsensitive_calls
                        .iter()
                        .for_each(|range| report(*offset, range, site.permit_nonsensitive()));
                }
                Part::Defaulted {
                    name,
                    range,
                    fallback,
                } => {
                    report(0, range, site.check(name));
                    self.check(fallback, site, failures);
                }
            }
        }
    }
}
