//! Decides which settings go where in a request.

use serde_json::{Map, Value};

use super::client::Client;
use super::{encoding, field, template};
use crate::recipe::{Call, Encoding};

impl Client<'_> {
    /// Returns whether the call's body or query takes this top-level setting.
    pub fn takes(&self, call: &Call, name: &str) -> bool {
        call.query.iter().any(|it| it == name) || self.is_in_body(call, name)
    }

    fn is_in_body(&self, call: &Call, name: &str) -> bool {
        let is_among = |names: &[String]| names.iter().any(|it| it == name);
        if call.encoding == Encoding::None || is_among(&call.query) {
            return false;
        }
        call.send_as.contains_key(name)
            || match &call.fields {
                Some(fields) => is_among(fields),
                None => !is_among(&self.recipe.parameters),
            }
    }

    /// Returns the body that [`write`](Self::write) sends, before it is encoded.
    pub fn body(&self, call: &Call, fields: &Map<String, Value>) -> Value {
        let mut body = Value::Null;
        field::set(&mut body, &call.wrap, self.element(call, fields));
        body
    }

    /// Returns the part of the body that goes where the call's `wrap` says.
    pub fn element(&self, call: &Call, fields: &Map<String, Value>) -> Value {
        let mut fields = fields.clone();
        // A call that names a parameter wants it whether or not it has changed.
        for name in &self.recipe.parameters {
            if let Some(value) = self.settings.get(name) {
                fields.entry(name).or_insert_with(|| value.clone());
            }
        }
        fields.retain(|name, _| self.is_in_body(call, name));
        let mut moved = Vec::new();
        for (name, place) in &call.send_as {
            moved.extend(fields.remove(name).map(|value| (place, value)));
        }
        let mut element = Value::from(fields);
        for (place, value) in moved {
            match value {
                // A map that goes to the root lies beside the other fields, and not in their place.
                Value::Object(entries) if place.is_empty() => fill_gaps(&mut element, &entries),
                Value::Null if place.is_empty() => {}
                value => field::set(&mut element, place, value),
            }
        }
        fill_gaps(&mut element, &self.constants(call));
        element
    }

    /// Returns the call's `with`. Text whose placeholders are all known, such as `{id}`, is filled.
    fn constants(&self, call: &Call) -> Map<String, Value> {
        let mut constants = call.with.clone();
        for constant in constants.values_mut() {
            if let Value::String(text) = constant
                && !template::placeholders(text).is_empty()
                && let Ok(filled) = template::fill_text(text, self.settings, self.id)
            {
                *text = filled;
            }
        }
        constants
    }

    /// Returns the names and values of the query, besides those in the call's path.
    pub(super) fn query(&self, call: &Call, fields: &Map<String, Value>) -> Vec<(String, String)> {
        let mut values = Map::new();
        for name in &call.query {
            let value = fields.get(name).or_else(|| self.settings.get(name));
            if let Some(value) = value.filter(|value| !value.is_null()) {
                let name = call.send_as.get(name).unwrap_or(name);
                values.insert(name.clone(), value.clone());
            }
        }
        if call.encoding == Encoding::None {
            for (name, value) in self.constants(call) {
                values.entry(name).or_insert(value);
            }
        }
        let pairs = values
            .iter()
            .flat_map(|(name, value)| encoding::pairs(name, value));
        pairs.collect()
    }
}

/// Adds the constants, map by map, wherever the body has no value of its own.
fn fill_gaps(body: &mut Value, constants: &Map<String, Value>) {
    let Some(fields) = body.as_object_mut() else {
        return;
    };
    for (name, constant) in constants {
        match (fields.entry(name).or_insert(Value::Null), constant) {
            (gap @ Value::Null, _) => *gap = constant.clone(),
            (inner, Value::Object(constants)) => fill_gaps(inner, constants),
            _ => {}
        }
    }
}
