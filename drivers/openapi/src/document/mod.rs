//! Reads Swagger 2.0 and OpenAPI 3, in JSON or YAML, and hides how they differ.
//!
//! A document may be 64 MiB, of which one type needs a few kilobytes. So it is kept as JSON text,
//! which `Document::read` checks and indexes, and an operation or a schema is parsed only when it
//! is asked for. A flaw in one of those therefore stops only the types that use it.

mod cache;
mod combine;
mod keywords;
mod media;
mod operation;
mod paths;
mod references;
mod resolve;
mod scan;
mod shape;
mod source;
#[cfg(test)]
mod tests;
mod tree;
mod yaml;

use std::cell::RefCell;
use std::rc::Rc;

use caisson_sdk::Result;

use cache::Cache;
pub(crate) use media::BodyFormat;
pub(crate) use operation::{Location, Operation, Parameter};
pub(crate) use paths::PathItem;
use paths::Paths;
use resolve::Schemas;
pub(crate) use shape::{Direction, Kind, Schema, Shape};
pub(crate) use source::read_yaml;
use tree::{Node, Offset, Tree};

pub(crate) struct Document {
    tree: Tree,
    base_path: String,
    /// These say where each security scheme has its key, and under which name.
    api_keys: Vec<(String, String)>,
    paths: Paths,
    operations: RefCell<Cache<(Offset, usize), Rc<Operation>>>,
    schemas: RefCell<Schemas>,
}

impl Document {
    pub(crate) fn read(text: impl Into<String>) -> Result<Self> {
        let tree = source::read(text.into())?;
        let root = tree.root();
        source::check_version(root)?;
        Ok(Self {
            base_path: base_path(root),
            api_keys: api_keys(root),
            paths: Paths::read(root)?,
            operations: RefCell::default(),
            schemas: RefCell::default(),
            tree,
        })
    }

    pub(crate) fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Self::read(source::decode(bytes)?)
    }

    /// Returns what the document puts between the host and its paths, such as `/api/v1`.
    pub(crate) fn base_path(&self) -> &str {
        &self.base_path
    }

    pub(crate) fn title(&self) -> String {
        let info = self.tree.root().get("info");
        info.map(|it| it.text_of("title")).unwrap_or_default()
    }

    /// Returns whether a security scheme has the caller's key go in this parameter.
    pub(crate) fn is_credential(&self, parameter: &Parameter) -> bool {
        let location = match parameter.location {
            Location::Query => "query",
            Location::Header => "header",
            Location::Path | Location::Cookie => return false,
        };
        let mut keys = self.api_keys.iter();
        keys.any(|(place, name)| place == location && name.eq_ignore_ascii_case(&parameter.name))
    }

    /// Returns the paths in the document's order.
    pub(crate) fn paths(&self) -> &[PathItem] {
        self.paths.all()
    }

    /// Finds a path that has the method, whatever its placeholders are called.
    pub(crate) fn find_path(&self, method: &str, path: &str) -> Option<&PathItem> {
        self.paths().get(self.paths.position(method, path)?)
    }

    /// Finds an operation as `find_path` does, and reads all of it but its schemas.
    pub(crate) fn operation(&self, method: &str, path: &str) -> Result<Option<Rc<Operation>>> {
        let Some(position) = self.paths.position(method, path) else {
            return Ok(None);
        };
        let item = &self.paths()[position];
        let Some(offset) = item.operation(method) else {
            return Ok(None);
        };
        // Paths that refer to one path item share its operations, but not their placeholders.
        let key = (offset, position);
        if let Some(known) = self.operations.borrow().get(&key) {
            return Ok(Some(Rc::clone(known)));
        }
        let schemas = &mut self.schemas.borrow_mut();
        let operation = Rc::new(operation::read(self.tree.at(offset), item, schemas)?);
        self.operations
            .borrow_mut()
            .insert(key, Rc::clone(&operation), operation.weight());
        Ok(Some(operation))
    }

    /// Resolves one level of a schema. Schemas may be recursive, so a walk must bound its depth.
    pub(crate) fn shape(&self, schema: &Schema) -> Result<Rc<Shape>> {
        self.schemas.borrow_mut().shape(&self.tree, schema)
    }
}

fn api_keys(root: Node) -> Vec<(String, String)> {
    const MOST_SCHEMES: usize = 100;
    let mut schemes = root.members_of("securityDefinitions");
    if let Some(components) = root.get("components") {
        schemes.extend(components.members_of("securitySchemes"));
    }
    let mut keys = Vec::new();
    for (_, scheme) in schemes.into_iter().take(MOST_SCHEMES) {
        if scheme.text_of("type") == "apiKey" {
            keys.push((scheme.text_of("in"), scheme.text_of("name")));
        }
    }
    keys
}

fn base_path(root: Node) -> String {
    let mut url = root.text_of("basePath");
    if let Some(server) = root.get("servers").and_then(|list| list.elements().next()) {
        url = server.text_of("url");
        for (name, variable) in server.members_of("variables") {
            url = url.replacen(&format!("{{{name}}}"), &variable.text_of("default"), 1);
        }
    }
    let after_scheme = url.split_once("//").map_or(url.as_str(), |(_, rest)| rest);
    let start = after_scheme.find('/').unwrap_or(after_scheme.len());
    after_scheme[start..].trim_end_matches('/').to_owned()
}
