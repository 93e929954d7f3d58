//! One type's structure and marks, read from its resource schema.

use caisson_sdk::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::path::{ANY, PropertyPath};
use super::structure::{Structure, list, strings};

/// What the driver knows of one Cloud Control type.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct TypeSchema {
    /// AWS's name for the type, such as `AWS::SQS::Queue`.
    pub(crate) type_name: String,
    /// The parts of an id, in the order in which `|` joins them.
    pub(crate) primary_identifier: Vec<PropertyPath>,
    pub(crate) additional_identifiers: Vec<Vec<PropertyPath>>,
    pub(crate) read_only: Vec<PropertyPath>,
    pub(crate) write_only: Vec<PropertyPath>,
    pub(crate) create_only: Vec<PropertyPath>,
    pub(crate) conditional_create_only: Vec<PropertyPath>,
    /// The properties that AWS respells, each with the JSONata expression that says how.
    pub(crate) transforms: Vec<(PropertyPath, String)>,
    pub(crate) tagging: Option<Tagging>,
    pub(crate) handlers: Handlers,
    /// An object cannot exist beside its replacement.
    pub(crate) deletes_before_create: bool,
    pub(super) structure: Structure,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tagging {
    pub(crate) property: PropertyPath,
    /// The tags are a map from key to value. Otherwise they are a list of `{Key, Value}`.
    pub(crate) is_map: bool,
    pub(crate) on_create: bool,
    pub(crate) updatable: bool,
    pub(crate) permissions: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Handlers {
    pub(crate) create: Option<Handler>,
    pub(crate) read: Option<Handler>,
    pub(crate) update: Option<Handler>,
    pub(crate) delete: Option<Handler>,
    pub(crate) list: Option<Handler>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Handler {
    /// The IAM actions that the handler may use.
    pub(crate) permissions: Vec<String>,
    pub(crate) timeout_minutes: Option<u32>,
    /// The properties by which a list can be narrowed.
    pub(crate) fields: Vec<String>,
    /// A list has to be given one of these sets of properties, unless there are none.
    pub(crate) needs: Vec<Vec<String>>,
}

impl TypeSchema {
    /// Reads a resource schema, as `DescribeType` gives it and the table holds it.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let json: Value = serde_json::from_str(text)
            .map_err(|error| Error::other(format!("the type's schema is not JSON: {error}")))?;
        let Some(type_name) = json["typeName"].as_str() else {
            return Err(Error::other("the type's schema has no `typeName`"));
        };
        let handlers = &json["handlers"];
        let mut schema = Self {
            type_name: type_name.to_owned(),
            handlers: Handlers {
                create: Handler::read(&handlers["create"]),
                read: Handler::read(&handlers["read"]),
                update: Handler::read(&handlers["update"]),
                delete: Handler::read(&handlers["delete"]),
                list: Handler::read(&handlers["list"]),
            },
            deletes_before_create: json["replacementStrategy"] == "delete_then_create",
            structure: Structure::read(&json),
            ..Self::default()
        };
        schema.read_marks(&json);
        Ok(schema)
    }

    pub(crate) fn is_provisionable(&self) -> bool {
        let handlers = &self.handlers;
        handlers.create.is_some() && handlers.read.is_some() && handlers.delete.is_some()
    }

    fn read_marks(&mut self, json: &Value) {
        self.primary_identifier = self.read_paths(&json["primaryIdentifier"]);
        for identifier in list(&json["additionalIdentifiers"]) {
            self.additional_identifiers
                .push(self.read_paths(identifier));
        }
        self.read_only = self.read_paths(&json["readOnlyProperties"]);
        self.write_only = self.read_paths(&json["writeOnlyProperties"]);
        self.create_only = self.read_paths(&json["createOnlyProperties"]);
        self.conditional_create_only = self.read_paths(&json["conditionalCreateOnlyProperties"]);
        for (pointer, expression) in json["propertyTransform"].as_object().into_iter().flatten() {
            if let Some(expression) = expression.as_str() {
                self.transforms
                    .push((self.read_path(pointer), expression.to_owned()));
            }
        }
        self.tagging = self.read_tagging(json);
    }

    fn read_paths(&self, pointers: &Value) -> Vec<PropertyPath> {
        let mut paths = Vec::new();
        for pointer in strings(pointers) {
            let path = self.read_path(&pointer);
            if !path.segments().is_empty() && !paths.contains(&path) {
                paths.push(path);
            }
        }
        paths
    }

    /// Schemas spell the step into a list as `*`, as an index or not at all. Here it is always `*`.
    fn read_path(&self, pointer: &str) -> PropertyPath {
        let stated = PropertyPath::from(pointer);
        let mut segments = stated.segments();
        // A mark on every element is a mark on the list.
        while let [rest @ .., last] = segments
            && last == ANY
        {
            segments = rest;
        }
        let mut place = self.root();
        for segment in segments {
            let is_property = place.field_names().any(|name| name == segment);
            if place.is_list() && !is_property {
                place = place.items();
                if segment == ANY || segment.parse::<usize>().is_ok() {
                    continue;
                }
            }
            place = place.field(segment);
        }
        place.path().clone()
    }

    fn read_tagging(&self, json: &Value) -> Option<Tagging> {
        let stated = &json["tagging"];
        // Older schemas have `taggable` at the top, and the oldest say nothing, which means yes.
        if stated.get("taggable").unwrap_or(&json["taggable"]) == false {
            return None;
        }
        let mut property = self.read_path(stated["tagProperty"].as_str().unwrap_or("Tags"));
        // CloudFront wraps some lists of tags in an object.
        if self.at(&property).field_names().eq(["Items"]) {
            property = property.join("Items");
        }
        let place = self.at(&property);
        let has_field = |name| place.items().field_names().any(|field| field == name);
        let is_list = has_field("Key") && has_field("Value");
        if place.is_read_only() || !(is_list || place.is_map()) {
            return None;
        }
        Some(Tagging {
            is_map: !is_list,
            on_create: stated["tagOnCreate"] != false,
            updatable: stated["tagUpdatable"] != false,
            permissions: strings(&stated["permissions"]),
            property,
        })
    }
}

impl Handler {
    fn read(json: &Value) -> Option<Self> {
        if !json.is_object() {
            return None;
        }
        let model = &json["handlerSchema"];
        let required = strings(&model["required"]);
        let mut needs = Vec::new();
        for variant in list(&model["oneOf"]).iter().chain(list(&model["anyOf"])) {
            needs.push([required.clone(), strings(&variant["required"])].concat());
        }
        if needs.is_empty() {
            needs.push(required);
        }
        if needs.iter().any(Vec::is_empty) {
            needs.clear();
        }

        let mut permissions = strings(&json["permissions"]);
        permissions.retain(|action| !action.is_empty());
        let fields = model["properties"].as_object().into_iter().flatten();
        let minutes = json["timeoutInMinutes"].as_u64();
        Some(Self {
            permissions,
            timeout_minutes: minutes.and_then(|minutes| minutes.try_into().ok()),
            fields: fields.map(|(name, _)| name.clone()).collect(),
            needs,
        })
    }
}
