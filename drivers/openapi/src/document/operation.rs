//! One method of one path. What only Swagger 2.0 or only OpenAPI 3 has is accepted in both, since
//! real documents mix them.

use caisson_sdk::Result;
use serde_json::{Map, Value};

use super::cache::{ITEM_WEIGHT, map_weight};
use super::keywords::extensions;
use super::media::{self, BodyFormat};
use super::paths::{PathItem, placeholders};
use super::references::{chain, follow};
use super::resolve::Schemas;
use super::shape::{Property, Schema};
use super::tree::Node;

/// No list in an operation may be longer than this.
const MAX_ENTRIES: usize = 1000;

#[derive(Debug, Clone)]
pub(crate) struct Operation {
    pub id: String,
    pub summary: String,
    pub description: String,
    pub tags: Vec<String>,
    pub is_deprecated: bool,
    /// These start with one for each placeholder, in the order of the path.
    pub parameters: Vec<Parameter>,
    pub body: Option<Body>,
    pub replies: Vec<Reply>,
    /// These are the `x-` keys of the operation, laid over those of its path.
    pub extensions: Map<String, Value>,
}

#[derive(Debug, Clone)]
pub(crate) struct Parameter {
    pub name: String,
    pub location: Location,
    pub is_required: bool,
    pub is_deprecated: bool,
    pub description: String,
    pub schema: Schema,
    pub extensions: Map<String, Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Location {
    Path,
    Query,
    Header,
    Cookie,
}

#[derive(Debug, Clone)]
pub(crate) struct Body {
    pub media_type: String,
    pub format: BodyFormat,
    pub schema: Schema,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Reply {
    /// This is a code, a range such as `2XX`, or `default`.
    pub status: String,
    pub description: String,
    /// This is `None` if the document describes no body.
    pub schema: Option<Schema>,
    /// These names are in lower case.
    pub headers: Vec<String>,
}

impl Operation {
    /// Returns the 2xx replies by status, or else the default one.
    pub(crate) fn successes(&self) -> impl Iterator<Item = &Reply> {
        let has_success = self.replies.iter().any(|it| it.status.starts_with('2'));
        let prefix = if has_success { "2" } else { "default" };
        let mut successes: Vec<_> = self.replies.iter().collect();
        successes.retain(|reply| reply.status.starts_with(prefix));
        successes.sort_by_key(|reply| &reply.status);
        successes.into_iter()
    }

    pub(super) fn weight(&self) -> usize {
        let mut weight = 8 * ITEM_WEIGHT + self.summary.len() + self.description.len();
        weight += map_weight(&self.extensions) + self.tags.len() * ITEM_WEIGHT;
        for parameter in &self.parameters {
            weight += 2 * ITEM_WEIGHT + parameter.name.len() + parameter.description.len();
            weight += map_weight(&parameter.extensions);
        }
        for reply in &self.replies {
            weight += (2 + reply.headers.len()) * ITEM_WEIGHT + reply.description.len();
        }
        weight
    }
}

impl Reply {
    pub(crate) fn code(&self) -> Option<u16> {
        self.status.parse().ok()
    }

    pub(crate) fn has_header(&self, name: &str) -> bool {
        self.headers.iter().any(|it| it.eq_ignore_ascii_case(name))
    }
}

pub(super) fn read(node: Node, item: &PathItem, schemas: &mut Schemas) -> Result<Operation> {
    let node = follow(node)?;
    if !node.is_map() {
        return Err(node.error("an operation must be a map"));
    }
    // Each layer overrides those before it.
    let mut layers = chain(node.tree.at(item.offset))?;
    layers.reverse();
    layers.push(node);
    let text = |key| {
        let mut texts = layers.iter().rev().map(|layer| layer.text_of(key));
        texts.find(|text| !text.is_empty()).unwrap_or_default()
    };
    let declared = declared_parameters(&layers)?;
    let tags = node.elements_of("tags").take(MAX_ENTRIES);
    Ok(Operation {
        id: node.text_of("operationId"),
        summary: text("summary"),
        description: text("description"),
        tags: tags.map(Node::text).collect(),
        is_deprecated: node.is_true("deprecated"),
        parameters: parameters(&item.path, &declared),
        body: body(node, &declared, schemas)?,
        replies: replies(node)?,
        extensions: layers.iter().flat_map(|&layer| extensions(layer)).collect(),
    })
}

/// A parameter as the document has it, which in Swagger 2.0 may be a body or a part of one.
struct Declared<'a> {
    name: String,
    location: String,
    node: Node<'a>,
}

fn declared_parameters<'a>(layers: &[Node<'a>]) -> Result<Vec<Declared<'a>>> {
    let mut declared: Vec<Declared> = Vec::new();
    let entries = layers.iter().flat_map(|it| it.elements_of("parameters"));
    for (count, entry) in entries.enumerate() {
        if count == MAX_ENTRIES {
            return Err(entry.error(format!("there are more than {MAX_ENTRIES} parameters")));
        }
        let node = follow(entry)?;
        let parameter = Declared {
            name: node.text_of("name"),
            location: node.text_of("in").to_ascii_lowercase(),
            node,
        };
        let is_body = parameter.location == "body";
        let overridden = declared.iter_mut().find(|earlier| {
            earlier.location == parameter.location && (is_body || earlier.name == parameter.name)
        });
        match overridden {
            Some(earlier) => *earlier = parameter,
            None if is_body || !parameter.name.is_empty() => declared.push(parameter),
            None => {}
        }
    }
    Ok(declared)
}

fn parameters(path: &str, declared: &[Declared]) -> Vec<Parameter> {
    let mut parameters = Vec::new();
    for name in placeholders(path) {
        let is_it = |it: &&Declared| it.location == "path" && it.name == name;
        parameters.push(match declared.iter().find(is_it) {
            Some(found) => parameter(found, Location::Path),
            None => Parameter {
                name: name.to_owned(),
                location: Location::Path,
                is_required: true,
                is_deprecated: false,
                description: String::new(),
                schema: Schema::any_string(),
                extensions: Map::new(),
            },
        });
    }
    for other in declared {
        let location = match other.location.as_str() {
            "query" => Location::Query,
            "header" => Location::Header,
            "cookie" => Location::Cookie,
            _ => continue,
        };
        parameters.push(parameter(other, location));
    }
    parameters
}

fn parameter(declared: &Declared, location: Location) -> Parameter {
    let node = declared.node;
    Parameter {
        name: declared.name.clone(),
        location,
        is_required: location == Location::Path || node.is_true("required"),
        is_deprecated: node.is_true("deprecated"),
        description: node.text_of("description"),
        schema: parameter_schema(node),
        extensions: extensions(node),
    }
}

/// In Swagger 2.0, a parameter has the keywords of a schema itself.
fn parameter_schema(parameter: Node) -> Schema {
    match (parameter.get("schema"), content(parameter)) {
        (Some(schema), _) => Schema::at(schema),
        (None, Some((_, schema))) => schema,
        (None, None) => Schema::at(parameter),
    }
}

/// Returns the best media type under an OpenAPI 3 `content`, and its schema.
fn content(holder: Node) -> Option<(String, Schema)> {
    let (media_type, entry) = media::best(holder.members_of("content"))?;
    let schema = entry.get("schema").map(Schema::at).unwrap_or_default();
    Some((media_type, schema))
}

/// Returns a Swagger 2.0 operation's `consumes`, or else the document's.
fn consumed(operation: Node) -> Vec<String> {
    let root = operation.tree.root();
    let list = operation.get("consumes").or_else(|| root.get("consumes"));
    let names = list.into_iter().flat_map(Node::elements);
    names.take(MAX_ENTRIES).map(Node::text).collect()
}

fn body(operation: Node, declared: &[Declared], schemas: &mut Schemas) -> Result<Option<Body>> {
    let body = |media_type: String, schema| Body {
        format: media::format(&media_type),
        media_type,
        schema,
    };
    if let Some(request_body) = operation.get("requestBody") {
        let request_body = follow(request_body)?;
        return Ok(content(request_body).map(|(name, schema)| body(name, schema)));
    }
    if let Some(Declared { node, .. }) = declared.iter().find(|it| it.location == "body") {
        let offered = consumed(operation).into_iter().map(|name| (name, ()));
        let media_type = media::best(offered).map_or(media::JSON.to_owned(), |(name, ())| name);
        return Ok(Some(body(media_type, parameter_schema(*node))));
    }

    let mut fields = Vec::new();
    let mut has_file = false;
    for field in declared.iter().filter(|it| it.location == "formdata") {
        has_file |= field.node.text_of("type") == "file";
        fields.push(Property {
            name: field.name.clone(),
            schema: parameter_schema(field.node),
            is_required: field.node.is_true("required"),
        });
    }
    if fields.is_empty() {
        return Ok(None);
    }
    let consumed = consumed(operation);
    let takes = |format| consumed.iter().any(|name| media::format(name) == format);
    let media_type = if has_file || (takes(BodyFormat::Multipart) && !takes(BodyFormat::Form)) {
        media::MULTIPART
    } else {
        media::FORM
    };
    let schema = schemas.form(fields);
    Ok(Some(body(media_type.to_owned(), schema)))
}

fn replies(operation: Node) -> Result<Vec<Reply>> {
    let mut replies = Vec::new();
    for (status, entry) in operation.members_of("responses") {
        if status != "default" && (status.len() != 3 || status.starts_with("x-")) {
            continue;
        }
        if replies.len() == MAX_ENTRIES {
            return Err(entry.error(format!("there are more than {MAX_ENTRIES} replies")));
        }
        let mut reply = match follow(entry) {
            Ok(node) => reply(node),
            Err(error) if status.starts_with('2') => return Err(error),
            // No type is made from what a failure looks like, so a flaw there stops none.
            Err(_) => Reply::default(),
        };
        reply.status = status.replace('x', "X");
        replies.push(reply);
    }
    Ok(replies)
}

fn reply(node: Node) -> Reply {
    let in_content = || content(node).map(|(_, schema)| schema);
    let schema = node.get("schema").map(Schema::at).or_else(in_content);
    let headers = node.members_of("headers").into_iter().take(MAX_ENTRIES);
    Reply {
        status: String::new(),
        description: node.text_of("description"),
        schema,
        headers: headers.map(|(name, _)| name.to_ascii_lowercase()).collect(),
    }
}
