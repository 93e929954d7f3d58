//! The list of a document's paths, and how one is found by its pattern.

use std::collections::HashMap;

use caisson_sdk::Result;

use super::references;
use super::tree::{Node, Offset};

const METHODS: [&str; 8] = [
    "GET", "PUT", "POST", "DELETE", "OPTIONS", "HEAD", "PATCH", "TRACE",
];

const MAX_PATHS: usize = 100_000;
const MAX_PATH_BYTES: usize = 2048;

/// This bounds the bytes of all paths and the keys under them. Many paths may refer to one item.
const MAX_WORK: usize = 8 << 20;

#[derive(Debug)]
pub(crate) struct PathItem {
    pub path: String,
    /// These are in upper case.
    pub methods: Vec<&'static str>,
    /// This has the operation of each method.
    operations: Vec<Offset>,
    pub(super) offset: Offset,
}

impl PathItem {
    pub(crate) fn has(&self, method: &str) -> bool {
        self.operation(method).is_some()
    }

    pub(super) fn operation(&self, method: &str) -> Option<Offset> {
        let is_it = |known: &&str| known.eq_ignore_ascii_case(method);
        let position = self.methods.iter().position(is_it)?;
        Some(self.operations[position])
    }

    fn read(path: &str, node: Node, work: &mut usize) -> Result<Self> {
        if path.len() > MAX_PATH_BYTES {
            return Err(node.error(format!("the path is over {MAX_PATH_BYTES} bytes long")));
        }
        if !node.is_map() && !node.is_null() {
            return Err(node.error("a path must have a map of its operations"));
        }
        // Without its slash, a path would run on from the host name or the base URL's last segment.
        let slash = if path.starts_with('/') { "" } else { "/" };
        let mut item = Self {
            path: format!("{slash}{path}"),
            methods: Vec::new(),
            operations: Vec::new(),
            offset: node.offset,
        };
        *work += path.len();
        for layer in references::chain(node)? {
            for (key, operation) in layer.members() {
                *work += 1 + key.len();
                let method = METHODS.iter().find(|name| name.eq_ignore_ascii_case(&key));
                if let Some(method) = method
                    && !item.has(method)
                    && !operation.is_null()
                {
                    item.methods.push(method);
                    item.operations.push(operation.offset);
                }
            }
        }
        Ok(item)
    }
}

#[derive(Default)]
pub(super) struct Paths {
    items: Vec<PathItem>,
    by_path: HashMap<String, usize>,
    /// This has the first path for each method and pattern.
    by_pattern: HashMap<String, Vec<(&'static str, usize)>>,
}

impl Paths {
    pub(super) fn read(root: Node) -> Result<Self> {
        let mut paths = Self::default();
        let Some(all) = root.get("paths").filter(|all| !all.is_null()) else {
            return Ok(paths);
        };
        let all = references::follow(all)?;
        if !all.is_map() {
            return Err(all.error("`paths` must be a map from each path to its operations"));
        }
        let mut work = 0;
        for (path, node) in all.members() {
            if path.starts_with("x-") {
                continue;
            }
            if paths.items.len() == MAX_PATHS {
                return Err(all.error(format!("there are more than {MAX_PATHS} paths")));
            }
            paths.add(PathItem::read(&path, node, &mut work)?);
            if work > MAX_WORK {
                let limit = MAX_WORK >> 20;
                return Err(all.error(format!("the paths and their keys are over {limit} MiB")));
            }
        }
        Ok(paths)
    }

    fn add(&mut self, item: PathItem) {
        let position = self.items.len();
        self.by_path.insert(item.path.clone(), position);
        let firsts = self.by_pattern.entry(pattern(&item.path)).or_default();
        for method in &item.methods {
            if firsts.iter().all(|(known, _)| known != method) {
                firsts.push((method, position));
            }
        }
        self.items.push(item);
    }

    pub(super) fn all(&self) -> &[PathItem] {
        &self.items
    }

    pub(super) fn position(&self, method: &str, path: &str) -> Option<usize> {
        if let Some(&exact) = self.by_path.get(path)
            && self.items[exact].has(method)
        {
            return Some(exact);
        }
        for (known, position) in self.by_pattern.get(&pattern(path)).into_iter().flatten() {
            if known.eq_ignore_ascii_case(method) {
                return Some(*position);
            }
        }
        let (without_query, _) = path.split_once('?')?;
        self.position(method, without_query)
    }
}

/// Splits off the text before the first placeholder, and the placeholder's name.
fn split_at_placeholder(path: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = path.split_once('{')?;
    let (name, after) = rest.split_once('}')?;
    Some((before, name.trim_start_matches('+'), after))
}

/// Takes the names out of the placeholders.
fn pattern(mut path: &str) -> String {
    let mut pattern = String::new();
    while let Some((before, _, after)) = split_at_placeholder(path) {
        pattern += before;
        pattern += "{}";
        path = after;
    }
    pattern + path
}

pub(super) fn placeholders(mut path: &str) -> Vec<&str> {
    let mut names = Vec::new();
    while let Some((_, name, after)) = split_at_placeholder(path) {
        names.push(name);
        path = after;
    }
    names
}
