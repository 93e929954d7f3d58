//! How a stack file describes an object and the API around it.

use caisson_sdk::marks::{derived_from, force_new, secret, stable, write_only};
use caisson_sdk::{Draft, Error, Path, Result, Segment, http};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One member of a collection in a JSON API.
///
/// Settings that name a field take a dotted path, such as `owner.login`.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Item {
    /// The collection, such as `/orgs`. A create is sent here.
    #[schemars(transform = force_new, regex(pattern = "^/"))]
    pub path: String,
    /// The fields to send. Only these are compared, so whatever the server adds is ignored.
    #[serde(default)]
    pub body: Map<String, Value>,
    /// More fields to send, which the API never returns.
    #[serde(default)]
    #[schemars(transform = write_only)]
    pub write_only_body: Map<String, Value>,
    /// The field that holds the object's id.
    #[serde(default = "id")]
    #[schemars(transform = force_new)]
    pub id_field: String,
    /// The fields of `body` that tell this object from all others. By default `idField`, if `body`
    /// sets it.
    #[serde(default)]
    pub key: Vec<String>,
    /// For an object with no key: a spare text field that gets a unique mark when the object is
    /// created.
    pub token_field: Option<String>,
    /// The fields whose change replaces the object.
    #[serde(default)]
    pub force_new: Vec<String>,
    /// The fields of `body` and `response` that are secret.
    #[serde(default)]
    pub secret_fields: Vec<String>,
    /// Where one object is read, updated and deleted. By default `path`, then `/{id}`.
    #[schemars(regex(pattern = r"^/.*\{id\}"))]
    pub object_path: Option<String>,
    /// Where the collection is listed. By default `path`.
    #[schemars(regex(pattern = "^/"))]
    pub list_path: Option<String>,
    /// `PUT` goes to `objectPath`, so `body` must set `idField`.
    #[serde(default)]
    pub create_method: CreateMethod,
    /// With `NONE`, every change replaces the object.
    #[serde(default)]
    pub update_method: UpdateMethod,
    /// The field that holds the object, if replies wrap it.
    pub object_field: Option<String>,
    /// The field that holds the list, if replies wrap it.
    pub list_field: Option<String>,
    /// How to ask for the next page of a list. A `Link` header is followed without this.
    pub paging: Option<Paging>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum CreateMethod {
    #[default]
    Post,
    Put,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum UpdateMethod {
    #[default]
    Patch,
    Put,
    Post,
    None,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Paging {
    /// The query parameter that picks the page.
    pub parameter: String,
    /// What that parameter holds: a `page` number from 1, an `offset` from 0, or a `cursor`.
    #[serde(default)]
    pub style: PagingStyle,
    /// For `cursor`: the field of a reply that holds the next one.
    pub cursor_field: Option<String>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PagingStyle {
    #[default]
    Page,
    Offset,
    Cursor,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Outputs {
    /// The whole object as last read.
    #[schemars(transform = derived_from(&["body"]))]
    pub response: Value,
    /// The fields that only the create's reply had, such as a key that is shown once. Null if there
    /// were none.
    #[serde(default)]
    #[schemars(transform = secret, transform = stable)]
    pub create_response: Value,
}

fn id() -> String {
    "id".into()
}

impl Item {
    /// Reads as much of a draft as is known.
    pub(crate) fn drafted(draft: &Draft) -> Result<Self> {
        if let Some(item) = draft.complete()? {
            return Ok(item);
        }
        let mut json = draft.json().as_object().cloned().unwrap_or_default();
        json.retain(|name, value| {
            !value.is_null()
                && (matches!(&**name, "body" | "writeOnlyBody") || draft.is_known(&**name))
        });
        json.entry("path").or_insert("/".into());
        Ok(serde_json::from_value(json.into())?)
    }

    pub(crate) fn key_fields(&self) -> &[String] {
        if self.key.is_empty() && self.has_field(&self.id_field) {
            std::slice::from_ref(&self.id_field)
        } else {
            &self.key
        }
    }

    pub(crate) fn has_field(&self, name: &str) -> bool {
        field(&self.body.clone().into(), name).is_some()
    }

    /// Returns the key's values as text. The list is empty if the object has no key.
    pub(crate) fn key_values(&self) -> Result<Vec<String>> {
        let body = self.body.clone().into();
        let missing = |name| {
            Error::invalid(format!(
                "`{name}` is the key, so `body` must set it to a scalar"
            ))
            .at("body")
        };
        self.key_fields()
            .iter()
            .map(|name| text_field(&body, name).ok_or_else(|| missing(name)))
            .collect()
    }

    /// Returns the id, if the body decides it.
    pub(crate) fn chosen_id(&self) -> Option<String> {
        text_field(&self.body.clone().into(), &self.id_field)
    }

    pub(crate) fn path_of(&self, id: &str) -> Result<String> {
        // A URL would drop such a segment, and the request would go to the whole collection.
        if matches!(id, "" | "." | "..") {
            return Err(Error::invalid(format!("`{id}` cannot be an object's id")).at("idField"));
        }
        let id = http::encode(id);
        Ok(match &self.object_path {
            Some(template) => template.replace("{id}", &id),
            None => {
                let (path, query) = self
                    .path
                    .split_at(self.path.find('?').unwrap_or(self.path.len()));
                format!("{}/{id}{query}", path.trim_end_matches('/'))
            }
        })
    }

    /// Returns the object in a reply.
    pub(crate) fn unwrapped(&self, reply: Value) -> Result<Value> {
        let object = match &self.object_field {
            Some(name) => field(&reply, name).cloned().unwrap_or_default(),
            None => reply,
        };
        if object.is_object() {
            return Ok(object);
        }
        Err(
            Error::invalid("the reply holds no JSON object: check `objectPath` and `objectField`")
                .at("objectField"),
        )
    }
}

/// Returns the path of a dotted field name under `base`.
pub(crate) fn dotted(base: impl Into<Path>, name: &str) -> Path {
    Path(
        base.into()
            .0
            .into_iter()
            .chain(name.split('.').map(|key| Segment::Key(key.into())))
            .collect(),
    )
}

pub(crate) fn field<'a>(value: &'a Value, name: &str) -> Option<&'a Value> {
    name.split('.').try_fold(value, |value, key| value.get(key))
}

pub(crate) fn text_field(value: &Value, name: &str) -> Option<String> {
    text(field(value, name)?)
}

/// Returns a scalar as text.
pub(crate) fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
