//! How a stack file describes an object and the API around it.

use std::collections::BTreeMap;

use caisson_json_api::life::{self, Settings};
use caisson_sdk::marks::{derived_from, force_new, secret, serial_by, stable, write_only};
use caisson_sdk::{Draft, Error, Path, Result, Segment};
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
    /// `PUT` goes to `objectPath`, so `body` must set `idField`, or `objectId` must be set.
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
    // The keys below are left out of a record while they are unset, so that it stays as the first
    // release wrote it.
    /// An id of your choice that goes only into the URL, as a member's name does. The create is
    /// then sent to `objectPath`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = force_new)]
    pub object_id: Option<String>,
    /// `path` is one object that is always there, such as a settings page.
    #[serde(default, skip_serializing_if = "is_false")]
    #[schemars(transform = force_new)]
    pub singleton: bool,
    /// The object cannot be read at `objectPath`, so it is picked out of the list.
    #[serde(default, skip_serializing_if = "is_false")]
    pub read_from_list: bool,
    /// The object is an element of `listField` in the parent at `path`, which is written as a whole.
    #[serde(default, skip_serializing_if = "is_false")]
    #[schemars(transform = force_new, transform = serial_by)]
    pub edits_list: bool,
    /// Objects with the same text here are changed one at a time.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = serial_by)]
    pub serial_group: Option<String>,
    /// What an update sends. By default `merge` for PATCH, and otherwise `declared`, or `full` with
    /// `editsList`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub style: Option<Style>,
    /// How bodies are written. By default `json`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<Encoding>,
    /// Updates and deletes send the `ETag` of a read as `If-Match`.
    #[serde(default, skip_serializing_if = "is_false")]
    pub etag: bool,
    /// Follows the operation that a 202 starts. `{}` goes by the usual headers and words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub polling: Option<Polling>,
    /// What is particular about fields of `body`, by their paths.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, Field>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Style {
    Merge,
    Full,
    Declared,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Encoding {
    Json,
    Form,
    Multipart,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Polling {
    /// Where the operation is read, as in `/tasks/{uid}`, with fields of the 202's body.
    #[schemars(regex(pattern = "^/"))]
    pub path: Option<String>,
    /// The field of the 202's body that holds the operation's URL.
    pub url_field: Option<String>,
    /// The field that says how the operation stands.
    pub status_field: Option<String>,
    /// The values of that field which mean success.
    #[serde(default)]
    pub succeeded: Vec<Value>,
    /// The values of that field which mean failure.
    #[serde(default)]
    pub failed: Vec<Value>,
    /// The field in which a failed operation gives its reason.
    pub error_field: Option<String>,
    /// The field in which a finished create gives the new object's id.
    pub id_field: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Field {
    /// Where a read shows the field, as `owner.login` may show an `owner` that is written as a name.
    pub read_from: Option<String>,
    /// The field is a list whose order means nothing.
    #[serde(default)]
    pub unordered: bool,
    /// Only the server sets the field, so `style: full` does not send it back.
    #[serde(default)]
    pub read_only: bool,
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

fn is_false(flag: &bool) -> bool {
    !flag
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

    /// Refuses keys that contradict each other.
    pub(crate) fn check(&self) -> Result<()> {
        let is_fixed = self.update_method == UpdateMethod::None;
        let has_object_id = self.object_id.is_some();
        let has_object_path = self.object_path.is_some();
        let has_token_field = self.token_field.is_some();
        let clashes = [
            (self.singleton, "singleton", has_object_id, "objectId"),
            (self.singleton, "singleton", has_object_path, "objectPath"),
            (self.singleton, "singleton", self.edits_list, "editsList"),
            (
                self.singleton,
                "singleton",
                self.read_from_list,
                "readFromList",
            ),
            (self.singleton, "singleton", !self.key.is_empty(), "key"),
            (self.singleton, "singleton", has_token_field, "tokenField"),
            (self.singleton, "singleton", is_fixed, "updateMethod: NONE"),
            (self.edits_list, "editsList", has_object_id, "objectId"),
            (self.edits_list, "editsList", has_object_path, "objectPath"),
            (
                self.edits_list,
                "editsList",
                self.paging.is_some(),
                "paging",
            ),
            (self.edits_list, "editsList", is_fixed, "updateMethod: NONE"),
            (has_object_id, "objectId", !self.key.is_empty(), "key"),
        ];
        for (has_one, one, has_other, other) in clashes {
            if has_one && has_other {
                let message = format!("`{one}` and `{other}` cannot go together: remove one");
                return Err(Error::invalid(message).at(one));
            }
        }
        if has_object_id && self.has_field(&self.id_field) {
            let message = format!(
                "`body.{}` gives the id already: remove `objectId`",
                self.id_field
            );
            return Err(Error::invalid(message).at("objectId"));
        }
        if self.edits_list && self.key_fields().is_empty() {
            let message = "nothing tells this element from the others in its list: set `key`";
            return Err(Error::invalid(message).at("editsList"));
        }
        Ok(())
    }

    pub(crate) fn key_fields(&self) -> &[String] {
        let has_id = self.object_id.is_some() || self.has_field(&self.id_field);
        if self.key.is_empty() && has_id && !self.singleton {
            std::slice::from_ref(&self.id_field)
        } else {
            &self.key
        }
    }

    pub(crate) fn has_field(&self, name: &str) -> bool {
        dotted(Path::root(), name)
            .find(&self.body.clone().into())
            .is_some()
    }

    /// Returns the `secretFields` that `body` sets.
    pub(crate) fn secret_settings(&self) -> Vec<Path> {
        self.secret_fields
            .iter()
            .filter(|name| self.has_field(name))
            .map(|name| dotted("body", name))
            .collect()
    }

    /// Returns `body` and `writeOnlyBody` as one, and `objectId` under the name of `idField`.
    pub(crate) fn settings(&self) -> Settings {
        self.settings_with(&self.body)
    }

    /// Returns the settings, with this in the place of `body`.
    pub(crate) fn settings_with(&self, body: &Settings) -> Settings {
        let mut settings = body.clone();
        life::merge(&mut settings, &self.write_only_body);
        if let Some(id) = &self.object_id {
            settings.insert(self.id_field.clone(), id.as_str().into());
        }
        settings
    }
}

/// Returns the path of a dotted field name under `base`.
pub(crate) fn dotted(base: impl Into<Path>, name: &str) -> Path {
    let mut path = base.into();
    for key in name.split('.') {
        path.0.push(Segment::Key(key.into()));
    }
    path
}
