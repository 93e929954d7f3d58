//! Says where a comparison has got to, and what kind of value belongs there.

use caisson_sdk::Path;
use serde_json::Value;

use crate::cloud_control::schema::{Place, TypeSchema};

/// The first of these fields that a list's element has is taken for its name.
const NAME_FIELDS: [&str; 4] = ["Key", "TagKey", "Name", "Id"];

#[derive(Clone)]
pub(super) struct Spot<'a> {
    schema: &'a TypeSchema,
    pub(super) place: Place<'a>,
    /// The path that a difference here is reported under. It ends at the first list, because
    /// positions do not survive AWS's reordering.
    pub(super) path: Path,
    /// Names the spot in the memory. It leads through lists by the names of their elements.
    pub(super) trail: String,
    /// The name of the nearest field.
    pub(super) name: String,
    pub(super) is_in_list: bool,
    /// The user chose the name, so it says nothing about the value.
    has_users_name: bool,
    pub(super) is_in_tags: bool,
}

impl<'a> Spot<'a> {
    pub(super) fn root(schema: &'a TypeSchema) -> Self {
        Self {
            schema,
            place: schema.root(),
            path: Path::root(),
            trail: String::new(),
            name: String::new(),
            is_in_list: false,
            has_users_name: false,
            is_in_tags: false,
        }
    }

    pub(super) fn field(&self, key: &str) -> Self {
        let mut path = self.path.clone();
        if !self.is_in_list {
            path = path.key(key);
        }
        Self {
            schema: self.schema,
            place: self.place.field(key),
            path,
            trail: format!("{}/{key:?}", self.trail),
            name: key.to_owned(),
            is_in_list: self.is_in_list,
            has_users_name: self.has_users_keys(),
            is_in_tags: self.is_in_tags || self.is_tags(),
        }
    }

    pub(super) fn element(&self, element: &Value) -> Self {
        Self {
            schema: self.schema,
            place: self.place.items(),
            path: self.path.clone(),
            trail: format!("{}[{:?}]", self.trail, element_name(element).unwrap_or("")),
            name: self.name.clone(),
            is_in_list: true,
            has_users_name: self.has_users_name,
            is_in_tags: self.is_in_tags || self.is_tags(),
        }
    }

    pub(super) fn is_root(&self) -> bool {
        self.trail.is_empty()
    }

    pub(super) fn is_top_level(&self) -> bool {
        self.place.path().segments().len() == 1
    }

    /// Returns whether this is a whole list or map of tags.
    pub(super) fn is_tags(&self) -> bool {
        if self.is_in_tags || self.has_users_name {
            return false;
        }
        let tagging = self.schema.tagging.as_ref();
        self.name == "Tags" || tagging.is_some_and(|it| it.property == *self.place.path())
    }

    /// Returns whether an object here is the user's own, so that any key in it counts. In the other
    /// objects only the declared fields count.
    pub(super) fn has_users_keys(&self) -> bool {
        !self.is_root() && self.place.field_names().next().is_none()
    }

    /// Returns whether this is an entry of a map whose keys the user chooses.
    pub(super) fn is_entry(&self) -> bool {
        self.has_users_name
    }

    /// Returns whether text here is kept as it is written, so that no other spelling is the same.
    pub(super) fn is_free_text(&self) -> bool {
        self.has_users_name
            || self.is_in_tags
            || matches!(self.name.as_str(), "Value" | "Comment")
            || self.name.ends_with("Description")
    }

    /// Returns whether no update can change the value here.
    pub(super) fn is_fixed(&self) -> bool {
        self.schema.handlers.update.is_none() || self.place.is_create_only()
    }

    /// Returns whether a value that nobody knows yet could set something that no update can change.
    pub(super) fn may_hold_fixed(&self) -> bool {
        let mut paths = self.schema.create_only.iter();
        self.is_fixed() || paths.any(|path| self.place.path().covers(path))
    }

    /// Returns whether this value, which comes or goes as a whole, sets something that no update
    /// can change.
    pub(super) fn holds_fixed(&self, value: &Value) -> bool {
        self.holds(value, &Spot::is_fixed)
    }

    pub(super) fn holds_write_only(&self, value: &Value) -> bool {
        self.holds(value, &|spot| spot.place.is_write_only())
    }

    fn holds(&self, value: &Value, has_mark: &dyn Fn(&Self) -> bool) -> bool {
        match value {
            Value::Null => false,
            _ if has_mark(self) => true,
            Value::Object(fields) => fields
                .iter()
                .any(|(key, inner)| self.field(key).holds(inner, has_mark)),
            Value::Array(elements) => elements
                .iter()
                .any(|element| self.element(element).holds(element, has_mark)),
            _ => false,
        }
    }
}

pub(super) fn element_name(element: &Value) -> Option<&str> {
    NAME_FIELDS.iter().find_map(|field| element[field].as_str())
}
