//! An object as something to edit. Each leaf keeps its marks, and how it was written.

use std::collections::BTreeMap;

use caisson_common::data::json::{self, Form};
use caisson_common::data::{Data, Failure, Marks, Outcome, Text, Value};
use caisson_common::flux::manifest::Manifest;
use caisson_common::yaml::{Dialect, Node, Reader, Spelling};
use caisson_model::{Value as Model, stored};

#[derive(Clone)]
pub(crate) enum Tree {
    Scalar(Scalar),
    List(Vec<Tree>),
    Map(Map),
}

#[derive(Clone, Default)]
pub(crate) struct Scalar {
    pub(crate) value: Value,
    pub(crate) spelling: Spelling,
}

#[derive(Clone, Default)]
pub(crate) struct Map {
    pub(crate) entries: BTreeMap<Text, Tree>,
    /// These say whether the keys are secret.
    pub(crate) shape: Marks,
}

impl Default for Tree {
    fn default() -> Self {
        Self::Scalar(Scalar::default())
    }
}

impl Scalar {
    /// Returns the text as it was written, by which kustomize compares and copies scalars.
    pub(crate) fn text(&self) -> Text {
        match &self.spelling {
            Spelling::Bare(text) => text.clone(),
            _ if self.value.is_null() => "null".into(),
            _ => self.value.to_text().unwrap_or_default(),
        }
    }

    /// Returns whether it is in quotes, or is a string that would have to be.
    pub(crate) fn is_quoted(&self) -> bool {
        match (&self.spelling, self.value.as_str()) {
            (Spelling::Quoted | Spelling::Folded, _) => true,
            (Spelling::Ordinary, Some(text)) => text.contains('\n') || !read_bare(text).is_text(),
            _ => false,
        }
    }

    pub(crate) fn is_text(&self) -> bool {
        self.value.as_str().is_some()
    }

    /// Returns the string that is spelt as this scalar is.
    pub(crate) fn quoted(&self) -> Self {
        Self {
            value: Value::from(self.text()).marked(&self.value.marks),
            spelling: Spelling::Quoted,
        }
    }
}

/// Returns what a text means when it is written with no quotes: a number, a boolean, null or
/// itself.
pub(crate) fn read_bare(text: &str) -> Scalar {
    let is_word = |c: char| c.is_ascii_alphanumeric() || "+-._~".contains(c);
    if text.chars().all(is_word)
        && let Some(Ok(node)) = Reader::new(&format!("- {text}"), Dialect::Kustomize).next()
        && let Some(child) = node.element(0)
        && !child.node.value.is_container()
        && child.node.value.as_str().is_none()
    {
        return Scalar {
            value: child.node.value.clone(),
            spelling: Spelling::Bare(text.into()),
        };
    }
    Scalar {
        value: text.into(),
        spelling: Spelling::Ordinary,
    }
}

impl Tree {
    pub(crate) fn empty_map() -> Self {
        Self::Map(Map::default())
    }

    pub(crate) fn leaf(value: impl Into<Value>) -> Self {
        Self::Scalar(Scalar {
            value: value.into(),
            spelling: Spelling::Ordinary,
        })
    }

    pub(crate) fn from_node(node: &Node) -> Self {
        match &node.value.data {
            Data::List(_) => {
                let children = node.children().iter();
                Self::List(children.map(|child| Self::from_node(&child.node)).collect())
            }
            Data::Map(_) => {
                let mut map = Map::default();
                for child in node.children() {
                    let key = child.key().cloned().unwrap_or_default();
                    map.entries.insert(key, Self::from_node(&child.node));
                }
                Self::Map(map)
            }
            _ => Self::Scalar(Scalar {
                value: node.value.clone(),
                spelling: node.spelling.clone(),
            }),
        }
    }

    pub(crate) fn from_value(value: &Value) -> Self {
        if let Ok(items) = value.items() {
            return Self::List(items.map(|item| Self::from_value(&item)).collect());
        }
        let Ok(entries) = value.entries() else {
            return Self::leaf(value.clone());
        };
        Self::Map(Map {
            entries: entries
                .map(|(key, item)| (key, Self::from_value(&item)))
                .collect(),
            shape: value.shape(),
        })
    }

    pub(crate) fn to_value(&self) -> Value {
        match self {
            Self::Scalar(scalar) => scalar.value.clone(),
            Self::List(items) => Value::list(items.iter().map(Self::to_value).collect()),
            Self::Map(map) => {
                let entries = map.entries.iter();
                let entries = entries.map(|(key, item)| (key.clone(), item.to_value()));
                Value::shaped_map(entries.collect(), map.shape.clone())
            }
        }
    }

    /// Returns a label such as `Deployment apps/web`.
    pub(crate) fn label(&self) -> String {
        Manifest::label_of(&self.to_value())
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Scalar(scalar) if scalar.value.is_null())
    }

    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Scalar(scalar) => scalar.value.kind(),
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
        }
    }

    pub(crate) fn mismatch(&self, wanted: &str) -> Failure {
        Failure::new(format!("expected {wanted}, found {}", self.kind()))
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Map(map) => map.entries.get(key),
            _ => None,
        }
    }

    pub(crate) fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        match self {
            Self::Map(map) => map.entries.get_mut(key),
            _ => None,
        }
    }

    pub(crate) fn at(&self, keys: &[&str]) -> Option<&Self> {
        keys.iter().try_fold(self, |tree, key| tree.get(key))
    }

    /// Returns the text of the scalar under these keys. It is empty if there is none, or only null.
    pub(crate) fn text_at(&self, keys: &[&str]) -> Text {
        match self.at(keys) {
            Some(Self::Scalar(scalar)) if !scalar.value.is_null() => scalar.text(),
            _ => Text::default(),
        }
    }

    pub(crate) fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    /// Returns the entries of a map, which is made if this is null.
    pub(crate) fn entries_mut(&mut self) -> Outcome<&mut BTreeMap<Text, Self>> {
        if self.is_null() {
            *self = Self::empty_map();
        }
        match self {
            Self::Map(map) => Ok(&mut map.entries),
            other => Err(other.mismatch("a map")),
        }
    }

    /// Returns what lies under these keys. Whatever is missing is made: maps on the way, and a
    /// null.
    pub(crate) fn make(&mut self, keys: &[&str]) -> Outcome<&mut Self> {
        let mut tree = self;
        for key in keys {
            tree = tree.entries_mut()?.entry((*key).into()).or_default();
        }
        Ok(tree)
    }

    pub(crate) fn remove(&mut self, key: &str) -> Option<Self> {
        match self {
            Self::Map(map) => map.entries.remove(key),
            _ => None,
        }
    }

    /// Puts a string in place of a scalar. It keeps the marks, since it may be made from the old
    /// one.
    pub(crate) fn set_text(&mut self, text: &str) -> Outcome<()> {
        let Self::Scalar(scalar) = self else {
            return Err(self.mismatch("a string"));
        };
        scalar.value = Value::from(text).marked(&scalar.value.marks);
        if matches!(scalar.spelling, Spelling::Bare(_)) {
            scalar.spelling = Spelling::Ordinary;
        }
        Ok(())
    }
}

pub(crate) fn from_model(model: &Model) -> Outcome<Value> {
    json::read_marked(&serde_json::to_string(model).expect("every value has a JSON form"))
}

pub(crate) fn to_model(value: &Value) -> Outcome<Model> {
    stored::from_slice(json::write(value, Form::Marked).as_bytes())
        .map_err(|_| caisson_common::data::budget::too_deep())
}
