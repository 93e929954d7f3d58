//! Turns an object's config into a recipe.

use std::time::Duration;

use caisson_json_api::life::{Collection, Settings};
use caisson_json_api::recipe::{
    Call, Encoding, FieldPath, IdSource, List, Paging, PagingStyle, Polling, Read, Recipe,
    Template, WriteStyle,
};
use caisson_json_api::wire::Api;
use caisson_json_api::wire::template::literal;
use serde_json::Value;

use crate::config::{self, CreateMethod, Item, Style, UpdateMethod};

/// A singleton has this id, which is unique under its `path`.
const SINGLETON_ID: &str = "singleton";
/// The driver itself waits this long for a read to show a write, and tells the host the same.
pub(crate) const DEFAULT_READ_LAG: Duration = Duration::from_secs(10);

impl Item {
    pub(crate) fn collection<'a>(&'a self, api: &'a Api, recipe: &'a Recipe) -> Collection<'a> {
        Collection {
            api,
            recipe,
            dialect: self,
            read_lag: DEFAULT_READ_LAG,
        }
    }

    pub(crate) fn recipe(&self) -> Recipe {
        let mut recipe = Recipe {
            id: self.id_source(),
            key: self.key_fields().to_vec(),
            token_field: self.token_field.clone(),
            is_singleton: self.singleton,
            read: Read::Call(self.call("GET", self.object_template()).into()),
            updates: self.update_call().into_iter().collect(),
            polling: self.polling.as_ref().map(Polling::from),
            ignores_accepted: self.polling.is_none(),
            uses_etag: self.etag,
            ..Recipe::default()
        };
        if self.object_id.is_some() {
            recipe.parameters.push(self.id_field.clone());
        }
        if self.read_from_list || self.edits_list {
            recipe.read = Read::FromList;
        }
        if self.edits_list {
            recipe.create = self.update_call();
            recipe.delete = self.update_call();
        } else if !self.singleton {
            recipe.create = Some(self.create_call());
            recipe.delete = Some(self.call("DELETE", self.object_template()));
        }
        if !self.singleton {
            recipe.list = Some(self.list());
        }
        for (name, field) in &self.fields {
            let rules = recipe.fields.entry(name.clone()).or_default();
            (rules.read_from, rules.unordered) = (field.read_from.clone(), field.unordered);
        }
        for name in &self.secret_fields {
            recipe.fields.entry(name.clone()).or_default().secret = true;
        }
        mark_write_only(&mut recipe, &self.write_only_body, &self.body);
        recipe
    }

    fn id_source(&self) -> IdSource {
        if self.singleton {
            return IdSource::Settings(SINGLETON_ID.into());
        }
        if !self.edits_list && self.object_id.is_none() {
            return IdSource::Reply(self.id_field.clone());
        }
        // One parent may have several lists, and the same key in each.
        let list_field = self.list_field.iter().filter(|_| self.edits_list);
        let mut parts: Vec<_> = list_field.map(|name| literal(name)).collect();
        parts.extend(self.key_fields().iter().map(|name| format!("{{{name}}}")));
        IdSource::Settings(parts.join("/"))
    }

    /// Only `{id}` is a placeholder in the user's paths. Any other brace is sent as it is.
    fn object_template(&self) -> Template {
        if self.singleton || self.edits_list {
            return literal(&self.path);
        }
        if let Some(path) = &self.object_path {
            let around_id: Vec<_> = path.split("{id}").map(literal).collect();
            return around_id.join("{id}");
        }
        let query_start = self.path.find('?').unwrap_or(self.path.len());
        let (path, query) = self.path.split_at(query_start);
        let path = literal(path.trim_end_matches('/'));
        format!("{path}/{{id}}{}", literal(query))
    }

    fn call(&self, method: &str, path: Template) -> Call {
        Call {
            method: method.into(),
            path,
            reply: self.object_field.clone().unwrap_or_default(),
            ..Call::default()
        }
    }

    fn create_call(&self) -> Call {
        let mut call = match (self.create_method, &self.object_id) {
            (CreateMethod::Post, None) => self.call("POST", literal(&self.path)),
            (CreateMethod::Post, Some(_)) => self.call("POST", self.object_template()),
            (CreateMethod::Put, _) => self.call("PUT", self.object_template()),
        };
        // A membership has no body, unless `encoding` asks for an empty one.
        if !self.is_bare() || !self.write_only_body.is_empty() || self.encoding.is_some() {
            call.encoding = self.body_encoding();
        }
        call
    }

    /// Returns whether there is nothing to compare, so that a read only has to succeed.
    fn is_bare(&self) -> bool {
        self.object_id.is_some() && self.body.is_empty()
    }

    fn update_call(&self) -> Option<Call> {
        let method = match self.update_method {
            UpdateMethod::Patch => "PATCH",
            UpdateMethod::Put => "PUT",
            UpdateMethod::Post => "POST",
            UpdateMethod::None => return None,
        };
        Some(Call {
            encoding: self.body_encoding(),
            style: self.write_style(),
            edits_list: self.edits_list,
            wrap: self.place_in_parent(),
            ..self.call(method, self.object_template())
        })
    }

    /// A write takes the parent without the `objectField` that a read wraps it in.
    fn place_in_parent(&self) -> FieldPath {
        let (true, Some(list_field)) = (self.edits_list, &self.list_field) else {
            return FieldPath::new();
        };
        let envelope = self.object_field.as_ref().map(|name| format!("{name}."));
        let inside = envelope.and_then(|envelope| list_field.strip_prefix(&envelope));
        inside.unwrap_or(list_field).into()
    }

    pub(crate) fn write_style(&self) -> WriteStyle {
        match self.style {
            Some(Style::Merge) => WriteStyle::Merge,
            Some(Style::Full) => WriteStyle::Full,
            Some(Style::Declared) => WriteStyle::Declared,
            None if self.update_method == UpdateMethod::Patch => WriteStyle::Merge,
            // The parent's other fields are not this object's to reset.
            None if self.edits_list => WriteStyle::Full,
            None => WriteStyle::Declared,
        }
    }

    fn body_encoding(&self) -> Encoding {
        match self.encoding {
            None | Some(config::Encoding::Json) => Encoding::Json,
            Some(config::Encoding::Form) => Encoding::Form,
            Some(config::Encoding::Multipart) => Encoding::Multipart,
        }
    }

    fn list(&self) -> List {
        let path = self.list_path.as_ref().unwrap_or(&self.path);
        List {
            call: Call {
                reply: self.list_field.clone().unwrap_or_default(),
                ..self.call("GET", literal(path))
            },
            paging: self.paging.as_ref().map(Paging::from),
        }
    }
}

/// Marks the fields that `write_only_body` sets. A map that `body` has too is marked field by field.
pub(crate) fn mark_write_only(recipe: &mut Recipe, write_only_body: &Settings, body: &Settings) {
    for path in write_only_paths(write_only_body, body) {
        recipe.fields.entry(path).or_default().write_only = true;
    }
}

fn write_only_paths(write_only_body: &Settings, body: &Settings) -> Vec<FieldPath> {
    let mut paths = Vec::new();
    for (name, value) in write_only_body {
        if let (Value::Object(write_only), Some(Value::Object(shown))) = (value, body.get(name)) {
            let inner = write_only_paths(write_only, shown);
            paths.extend(inner.iter().map(|path| format!("{name}.{path}")));
        } else {
            paths.push(name.clone());
        }
    }
    paths
}

impl From<&config::Paging> for Paging {
    fn from(paging: &config::Paging) -> Self {
        Self {
            parameter: paging.parameter.clone(),
            style: match paging.style {
                config::PagingStyle::Page => PagingStyle::Page,
                config::PagingStyle::Offset => PagingStyle::Offset,
                config::PagingStyle::Cursor => PagingStyle::Cursor,
            },
            cursor_field: paging.cursor_field.clone(),
            first_page: None,
        }
    }
}

impl From<&config::Polling> for Polling {
    fn from(polling: &config::Polling) -> Self {
        Self {
            path: polling.path.clone(),
            url_field: polling.url_field.clone(),
            status_field: polling.status_field.clone(),
            succeeded: polling.succeeded.clone(),
            failed: polling.failed.clone(),
            error_field: polling.error_field.clone(),
            id_field: polling.id_field.clone(),
        }
    }
}
