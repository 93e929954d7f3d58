//! Reads the fields, defaults and marks of a JSON Schema.

mod derive;

pub(crate) use derive::derive;
use serde_json::{Map, Value};

use crate::marks;
use crate::path::Path;

const COMBINATORS: [&str; 3] = ["anyOf", "oneOf", "allOf"];

/// One place in a JSON Schema.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Schema<'a> {
    keywords: &'a Value,
    /// The document in which a `$ref` is looked up. It is `null` if references are not followed.
    root: &'a Value,
}

/// The two schemas of a resource type.
#[derive(Clone, Copy)]
pub(crate) struct TypeSchemas<'a> {
    pub(crate) config: Schema<'a>,
    pub(crate) outputs: Schema<'a>,
}

impl TypeSchemas<'_> {
    pub(crate) const EMPTY: Self = Self {
        config: Schema::EMPTY,
        outputs: Schema::EMPTY,
    };
}

impl<'a> Schema<'a> {
    /// A schema that says nothing.
    pub(crate) const EMPTY: Self = Self::derived(&Value::Null);

    /// Reads a schema from [`derive`]. Only a recursive type has references there, and what they
    /// lead to is taken as free-form.
    pub(crate) const fn derived(keywords: &'a Value) -> Self {
        Self {
            keywords,
            root: &Value::Null,
        }
    }

    /// Reads a schema that a driver wrote, and follows each `$ref` that points into it.
    pub(crate) fn written(root: &'a Value) -> Self {
        Self {
            keywords: root,
            root,
        }
    }

    fn at(self, keywords: &'a Value) -> Self {
        Self { keywords, ..self }
    }

    fn is_among(self, others: &[Self]) -> bool {
        others
            .iter()
            .any(|other| std::ptr::eq(other.keywords, self.keywords))
    }

    fn reference(self) -> Option<Self> {
        let pointer = self.keywords["$ref"].as_str()?.strip_prefix('#')?;
        let target = self.root.pointer(pointer)?;
        if target.is_object() {
            Some(self.at(target))
        } else {
            None
        }
    }

    /// Returns a keyword of this schema or of one that it refers to, and `null` if there is none.
    pub(crate) fn keyword(self, name: &str) -> &'a Value {
        // The limit ends a circle of references.
        const LONGEST_CHAIN: usize = 16;
        let chain = std::iter::successors(Some(self), |schema| schema.reference());
        let found = chain
            .take(LONGEST_CHAIN)
            .find_map(|schema| schema.keywords.get(name));
        found.unwrap_or(&Value::Null)
    }

    pub(crate) fn has_mark(self, mark: &str) -> bool {
        !matches!(self.keyword(mark), Value::Null | Value::Bool(false))
    }

    /// Returns this schema, and then every other that describes the same value: its variants and
    /// what it refers to, at any depth.
    fn with_variants(self) -> Vec<Self> {
        let (mut found, mut waiting) = (Vec::new(), vec![self]);
        while let Some(schema) = waiting.pop() {
            if schema.is_among(&found) {
                continue;
            }
            found.push(schema);
            for keyword in COMBINATORS.iter().rev() {
                for variant in schema.keywords[keyword]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .rev()
                {
                    waiting.push(self.at(variant));
                }
            }
            waiting.extend(schema.reference());
        }
        found
    }

    /// Returns the fields that hold whichever variant a value is.
    fn properties(self) -> impl Iterator<Item = (&'a String, Self)> {
        let properties = self.keyword("properties").as_object().into_iter().flatten();
        properties.map(move |(key, keywords)| (key, self.at(keywords)))
    }

    /// Returns the named fields, those of every variant included.
    pub(crate) fn fields(self) -> Vec<(&'a String, Self)> {
        let mut fields = Vec::new();
        for schema in self.with_variants() {
            for (key, keywords) in schema.keywords["properties"]
                .as_object()
                .into_iter()
                .flatten()
            {
                fields.push((key, self.at(keywords)));
            }
        }
        fields
    }

    /// Returns the schema of a field or of a map's entry.
    pub(crate) fn field(self, key: &str) -> Self {
        if let Some(named) = self.keywords["properties"].get(key) {
            return self.at(named);
        }
        for variant in self.with_variants().into_iter().skip(1) {
            let named = variant.keywords["properties"].get(key);
            let found = named.unwrap_or(&variant.keywords["additionalProperties"]);
            if found.is_object() {
                return self.at(found);
            }
        }
        self.at(&self.keywords["additionalProperties"])
    }

    /// Returns the schema of a list's elements.
    pub(crate) fn items(self) -> Self {
        self.at(self.keyword("items"))
    }

    /// Returns the schemas of what has no name of its own: the entries of lists, tuples and maps.
    fn unnamed_parts(self) -> Vec<Self> {
        let mut parts = Vec::new();
        for Self { keywords, .. } in self.with_variants() {
            let patterns = keywords["patternProperties"].as_object();
            parts.extend([&keywords["items"], &keywords["additionalProperties"]]);
            parts.extend(keywords["prefixItems"].as_array().into_iter().flatten());
            parts.extend(patterns.into_iter().flat_map(Map::values));
        }
        parts.retain(|part| part.is_object());
        parts.into_iter().map(|part| self.at(part)).collect()
    }

    /// Returns whether the schema or anything under it has the mark.
    pub(crate) fn holds_mark(self, mark: &str) -> bool {
        let (mut followed, mut waiting) = (Vec::new(), vec![self]);
        while let Some(schema) = waiting.pop() {
            // The references are kept out of the walk below, so that each is followed only once.
            let unlinked = Self::derived(schema.keywords);
            for variant in unlinked.with_variants() {
                if variant.has_mark(mark) {
                    return true;
                }
                if let Some(target) = self.at(variant.keywords).reference()
                    && !target.is_among(&followed)
                {
                    followed.push(target);
                    waiting.push(target);
                }
            }
            let fields = unlinked.fields().into_iter().map(|(_, field)| field);
            for part in fields.chain(unlinked.unnamed_parts()) {
                waiting.push(self.at(part.keywords));
            }
        }
        false
    }

    /// Returns the paths of the marked fields, each once.
    pub(crate) fn marked(self, mark: &str) -> Vec<Path> {
        let mut paths = Vec::new();
        for (path, _) in self.fields_marked(mark) {
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
        paths
    }

    /// Returns the marked fields with their paths. A path has no wildcard, so a mark inside a list,
    /// a map or a recursive type moves up to it.
    pub(crate) fn fields_marked(self, mark: &str) -> Vec<(Path, Self)> {
        let mut found = Vec::new();
        self.collect_marked(mark, Path::root(), &mut Vec::new(), &mut found);
        found
    }

    fn collect_marked(
        self,
        mark: &str,
        path: Path,
        above: &mut Vec<Self>,
        found: &mut Vec<(Path, Self)>,
    ) {
        if !self.holds_mark(mark) {
            return;
        }
        let is_marked_whole = self.is_among(above)
            || self.with_variants().iter().any(|it| it.has_mark(mark))
            || self.unnamed_parts().iter().any(|it| it.holds_mark(mark));
        if is_marked_whole {
            found.push((path, self));
            return;
        }
        above.push(self);
        for (key, field) in self.fields() {
            field.collect_marked(mark, path.key(key), above, found);
        }
        above.pop();
    }

    /// Gives each absent field its default.
    pub(crate) fn fill_defaults(self, value: &mut Value) {
        match value {
            Value::Object(entries) if self.is_stated() => {
                for (key, inner) in entries.iter_mut() {
                    self.field(key).fill_defaults(inner);
                }
                for (key, field) in self.properties() {
                    let default = field.keyword("default");
                    if !default.is_null() && !entries.contains_key(key) {
                        let mut default = default.clone();
                        // A default that refers to its own schema would be filled without end.
                        Schema::derived(field.keywords).fill_defaults(&mut default);
                        entries.insert(key.clone(), default);
                    }
                }
            }
            Value::Array(elements) => {
                for element in elements {
                    self.items().fill_defaults(element);
                }
            }
            _ => {}
        }
    }

    /// Drops the `null` of each unset optional field. Free-form parts keep theirs.
    pub(crate) fn drop_unset(self, value: &mut Value) {
        self.drop_optional(value, &|field, value| {
            value.is_null() && field.keyword("default").is_null()
        });
    }

    /// Drops the fields that a user would leave out: those at their default, and those that the
    /// server chooses.
    pub(crate) fn drop_implied(self, value: &mut Value) {
        self.drop_optional(value, &|field, value| {
            value == field.keyword("default") || field.has_mark(marks::SERVER_DEFAULT)
        });
    }

    fn drop_optional(self, value: &mut Value, should_drop: &dyn Fn(Schema, &Value) -> bool) {
        match value {
            Value::Object(entries) if self.is_stated() => {
                let required = self.keyword("required").as_array();
                entries.retain(|key, inner| {
                    let Some(field) = self.keyword("properties").get(key) else {
                        return true;
                    };
                    let is_required = required.into_iter().flatten().any(|other| other == key);
                    is_required || !should_drop(self.at(field), inner)
                });
                for (key, inner) in entries {
                    self.field(key).drop_optional(inner, should_drop);
                }
            }
            Value::Array(elements) => {
                for element in elements {
                    self.items().drop_optional(element, should_drop);
                }
            }
            _ => {}
        }
    }

    /// Returns whether the schema says anything at all. If it does not, there is no mark to look
    /// for below it.
    pub(crate) fn is_stated(self) -> bool {
        self.keywords.is_object()
    }
}
