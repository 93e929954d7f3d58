//! From a schema to its shape, through `$ref`, `allOf`, `oneOf` and `anyOf`.
//!
//! Properties and items are not followed, so a schema that holds itself in one of those is no loop
//! here. One loop is legitimate: a base lists its subtypes in a `oneOf`, and each of them takes the
//! base in with `allOf`.

use std::rc::Rc;

use caisson_sdk::{Error, Result};

use super::cache::{Cache, ITEM_WEIGHT};
use super::combine::{self, Composite, Composites};
use super::shape::{Kind, Origin, Property, Schema, Shape};
use super::tree::{Node, Offset, Tree};
use super::{keywords, references};

const MAX_DEPTH: usize = 100;
const MAX_BRANCHES: usize = 10_000;
const MAX_PROPERTIES: usize = 4000;

/// This bounds the weight of all that is merged into one shape, and so the time that it takes.
const MAX_WORK: usize = 16 << 20;
const MAX_COMPOSITE_MEMBERS: usize = 500_000;

#[derive(Default)]
pub(super) struct Schemas {
    composites: Composites,
    shapes: Cache<Schema, Resolved>,
}

#[derive(Clone)]
struct Resolved {
    shape: Rc<Shape>,
    weight: usize,
    /// A loop was cut to get this shape, so it does not hold where the schema is part of another.
    is_cut: bool,
}

impl Schemas {
    pub(super) fn form(&mut self, fields: Vec<Property>) -> Schema {
        self.composites.add(Composite::Form(fields))
    }

    pub(super) fn shape(&mut self, tree: &Tree, schema: &Schema) -> Result<Rc<Shape>> {
        let mut resolver = Resolver {
            tree,
            schemas: self,
            trail: Vec::new(),
            depth: 0,
            work: 0,
            cuts: 0,
            last_written: tree.root().offset,
        };
        resolver.resolve(schema)
    }
}

/// How a schema brings in another.
#[derive(Clone, Copy, PartialEq)]
enum Link {
    Reference,
    Part,
    Branch,
}

struct Resolver<'a> {
    tree: &'a Tree,
    schemas: &'a mut Schemas,
    /// These are the schemas under way, each with the link that is being followed out of it.
    trail: Vec<(Offset, Link)>,
    depth: usize,
    work: usize,
    cuts: usize,
    last_written: Offset,
}

impl<'a> Resolver<'a> {
    fn resolve(&mut self, schema: &Schema) -> Result<Rc<Shape>> {
        if let Origin::Written(offset) = schema.0 {
            self.last_written = offset;
        }
        let known = self.schemas.shapes.get(schema);
        let resolved = match known.filter(|known| !known.is_cut || self.depth == 0) {
            Some(known) => known.clone(),
            None => self.resolve_anew(schema)?,
        };
        self.work += resolved.weight;
        if self.work > MAX_WORK || self.schemas.composites.size > MAX_COMPOSITE_MEMBERS {
            return Err(self.error("the schema is too large once its parts are merged"));
        }
        Ok(resolved.shape)
    }

    fn resolve_anew(&mut self, schema: &Schema) -> Result<Resolved> {
        if self.depth == MAX_DEPTH {
            return Err(self.error(&format!(
                "`$ref`, `allOf`, `oneOf` and `anyOf` nest more than {MAX_DEPTH} deep"
            )));
        }
        let cuts_before = self.cuts;
        self.depth += 1;
        let mut shape = match schema.0 {
            Origin::Anything => Shape::default(),
            Origin::AnyString => Shape {
                kinds: vec![Kind::String],
                ..Shape::default()
            },
            Origin::Written(offset) => self.written(self.tree.at(offset))?,
            Origin::Composite(position) => self.composite(position)?,
        };
        self.depth -= 1;
        if shape.properties.len() > MAX_PROPERTIES {
            return Err(self.error(&format!("the schema has over {MAX_PROPERTIES} properties")));
        }
        keywords::settle(&mut shape);
        let resolved = Resolved {
            weight: shape.weight(),
            shape: Rc::new(shape),
            is_cut: self.cuts > cuts_before,
        };
        if !resolved.is_cut || self.depth == 0 {
            let shapes = &mut self.schemas.shapes;
            shapes.insert(schema.clone(), resolved.clone(), resolved.weight);
        }
        Ok(resolved)
    }

    /// Blames the outermost schema under way, which is the one that a type uses.
    fn error(&self, problem: &str) -> Error {
        let outermost = self.trail.first().map(|(offset, _)| *offset);
        let offset = outermost.unwrap_or(self.last_written);
        self.tree.at(offset).error(problem)
    }

    fn composite(&mut self, position: usize) -> Result<Shape> {
        let composite = self.schemas.composites.get(position);
        Ok(match composite.as_deref() {
            Some(Composite::All(members)) => {
                let parts = self.resolve_each(members)?;
                combine::all(&parts, &mut self.schemas.composites)
            }
            Some(Composite::Any(members)) => {
                let shapes = self.resolve_each(members)?;
                let branches = members.iter().cloned().zip(shapes).collect();
                combine::any(branches, &mut self.schemas.composites)
            }
            Some(Composite::Form(fields)) => {
                let required = fields.iter().filter(|field| field.is_required);
                Shape {
                    properties: fields.clone(),
                    required: required.map(|field| field.name.clone()).collect(),
                    ..Shape::default()
                }
            }
            None => Shape::default(),
        })
    }

    fn resolve_each(&mut self, schemas: &[Schema]) -> Result<Vec<Rc<Shape>>> {
        schemas.iter().map(|schema| self.resolve(schema)).collect()
    }

    /// Returns the links that have led from a schema under way to the present one.
    fn links_from(&self, node: Node) -> Option<Vec<Link>> {
        let start = self.trail.iter().position(|it| it.0 == node.offset)?;
        Some(self.trail[start..].iter().map(|it| it.1).collect())
    }

    fn follow(&mut self, from: Node, link: Link, to: Node) -> Result<Rc<Shape>> {
        self.trail.push((from.offset, link));
        let shape = self.resolve(&Schema::at(to));
        self.trail.pop();
        shape
    }

    fn written(&mut self, node: Node<'a>) -> Result<Shape> {
        if let Some(links) = self.links_from(node) {
            if !links.contains(&Link::Part) || !links.contains(&Link::Branch) {
                return Err(node.error(
                    "the schema leads back to itself through `$ref`, `allOf`, `oneOf` or `anyOf` \
                     alone, so it never ends; a schema may hold itself only in a property or an \
                     item",
                ));
            }
            // A subtype has come back to its base, which is being merged in already.
            self.cuts += 1;
            return Ok(Shape::default());
        }

        let mut parts = Vec::new();
        let reference = references::reference_in(node);
        if let Some(reference) = reference {
            parts.push(self.follow(node, Link::Reference, references::target(reference)?)?);
        }
        for part in node.elements_of("allOf") {
            parts.push(self.follow(node, Link::Part, part)?);
        }
        let members = node.members();
        self.work += (8 + members.len()) * ITEM_WEIGHT;
        let own = keywords::read(node, members);
        let lists = self.branch_lists(node, &own)?;
        if parts.is_empty() && lists.is_empty() {
            return Ok(own);
        }

        let own = Rc::new(own);
        parts.push(Rc::clone(&own));
        for branches in lists {
            let union = self.union(node, &branches, &parts)?;
            parts.push(Rc::new(union));
        }
        let mut shape = combine::all(&parts, &mut self.schemas.composites);
        if !own.description.is_empty() {
            shape.description.clone_from(&own.description);
        }
        shape.default = own.default.clone().or(shape.default);
        shape.name = reference.map(references::name).or(shape.name);
        Ok(shape)
    }

    /// Returns the branches of the `oneOf` and those of the `anyOf`, where they apply.
    fn branch_lists(&mut self, node: Node<'a>, own: &Shape) -> Result<Vec<Vec<Node<'a>>>> {
        let mut lists: Vec<Vec<Node>> = Vec::new();
        for key in ["oneOf", "anyOf"] {
            lists.push(node.elements_of(key).take(MAX_BRANCHES + 1).collect());
        }
        if own.discriminator.is_some() && lists.iter().all(Vec::is_empty) {
            lists.push(mapped_subtypes(node));
        }
        lists.retain(|branches| !branches.is_empty());
        if lists.iter().any(|branches| branches.len() > MAX_BRANCHES) {
            return Err(node.error(format!("the schema has over {MAX_BRANCHES} alternatives")));
        }
        // If one of the subtypes is what has brought this base in, the others do not apply.
        for &branch in lists.iter().flatten() {
            let links = self.links_from(references::follow(branch)?);
            if links.is_some_and(|it| it.contains(&Link::Part) && !it.contains(&Link::Branch)) {
                self.cuts += 1;
                return Ok(Vec::new());
            }
        }
        Ok(lists)
    }

    fn union(&mut self, node: Node, branches: &[Node], rest: &[Rc<Shape>]) -> Result<Shape> {
        let mut shapes = Vec::new();
        for &branch in branches {
            shapes.push(self.follow(node, Link::Branch, branch)?);
        }
        let schemas = branches.iter().map(|&branch| Schema::at(branch));
        let resolved = schemas.zip(shapes.iter().cloned()).collect();
        let mut union = combine::any(resolved, &mut self.schemas.composites);
        combine::drop_partial_properties(&mut union, &shapes, rest);
        Ok(union)
    }
}

/// A base may name its subtypes only in the `mapping` of its discriminator.
fn mapped_subtypes(base: Node) -> Vec<Node> {
    let mapping = base.get("discriminator").map(|it| it.members_of("mapping"));
    let components = base.tree.root().get("components");
    let mut subtypes = Vec::new();
    for (_, value) in mapping
        .unwrap_or_default()
        .into_iter()
        .take(MAX_BRANCHES + 1)
    {
        let name = value.text();
        let name = name.trim_start_matches("#/components/schemas/");
        let subtype = components.and_then(|it| it.get("schemas")?.get(name));
        subtypes.extend(subtype.filter(|subtype| subtype.offset != base.offset));
    }
    subtypes
}
