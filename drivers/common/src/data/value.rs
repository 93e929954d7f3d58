//! The immutable, shared values that everything here works on.

use std::rc::Rc;

use serde_json::Number;

use super::{Cell, Failure, Marks, Outcome, cell, fail, number};

pub type Text = Rc<str>;

/// Data together with its marks. The marks of a list or map hold for everything inside it.
#[derive(Clone, Default)]
pub struct Value {
    pub data: Data,
    pub marks: Marks,
}

#[derive(Clone, Default)]
pub enum Data {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(Text),
    List(Rc<List>),
    Map(Rc<Map>),
    Unknown,
    /// The value is not computed yet. [`Value::force`] never returns this variant.
    Lazy(Rc<Cell>),
}

pub struct List {
    pub items: Vec<Value>,
    /// A set is sorted, has no repeats, and cannot be indexed.
    pub is_set: bool,
    /// These are the marks of whatever decided the length and order. An item inherits them only
    /// when it is picked by position.
    pub shape: Marks,
    summary: Summary,
}

pub struct Map {
    /// The entries are sorted by key.
    pub entries: Vec<(Text, Value)>,
    /// These are the marks of whatever decided the keys. The values do not inherit them.
    pub shape: Marks,
    summary: Summary,
}

/// Facts about a whole tree, kept so that a shared one need not be walked.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    pub nodes: usize,
    pub bytes: usize,
    pub depth: usize,
    pub lazy: bool,
    pub unknown: bool,
    pub marked: bool,
}

impl Summary {
    fn of<'a>(shape: &Marks, children: impl Iterator<Item = (usize, &'a Value)>) -> Self {
        let empty = Self {
            nodes: 1,
            depth: 1,
            marked: !shape.is_empty(),
            ..Self::default()
        };
        children
            .map(|(key_bytes, child)| (key_bytes, child.summary()))
            .fold(empty, |all, (key_bytes, child)| Self {
                nodes: all.nodes.saturating_add(child.nodes),
                bytes: all
                    .bytes
                    .saturating_add(child.bytes)
                    .saturating_add(key_bytes),
                depth: all.depth.max(child.depth + 1),
                lazy: all.lazy | child.lazy,
                unknown: all.unknown | child.unknown,
                marked: all.marked | child.marked,
            })
    }
}

impl Map {
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.entries
            .binary_search_by(|(held, _)| (**held).cmp(key))
            .ok()
            .map(|at| &self.entries[at].1)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|(key, _)| &**key)
    }
}

impl Value {
    pub fn unknown(marks: Marks) -> Self {
        Self {
            data: Data::Unknown,
            marks,
        }
    }

    pub fn lazy(compute: impl Fn() -> Outcome<Value> + 'static) -> Self {
        Cell::computed(compute).into()
    }

    pub fn list(items: Vec<Value>) -> Self {
        Self::shaped_list(items, Marks::default())
    }

    pub fn shaped_list(items: Vec<Value>, shape: Marks) -> Self {
        Self::sequence(items, shape, false)
    }

    pub fn sequence(items: Vec<Value>, shape: Marks, is_set: bool) -> Self {
        let summary = Summary::of(&shape, items.iter().map(|item| (0, item)));
        Data::List(Rc::new(List {
            items,
            is_set,
            shape,
            summary,
        }))
        .into()
    }

    pub fn map(entries: Vec<(Text, Value)>) -> Self {
        Self::shaped_map(entries, Marks::default())
    }

    /// Makes a map whose keys were decided by something with these marks. Of two equal keys, the
    /// later wins.
    pub fn shaped_map(mut entries: Vec<(Text, Value)>, shape: Marks) -> Self {
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.reverse();
            entries.dedup_by(|a, b| a.0 == b.0);
            entries.reverse();
        }
        entries.shrink_to_fit();
        let summary = Summary::of(&shape, entries.iter().map(|(key, item)| (key.len(), item)));
        Data::Map(Rc::new(Map {
            entries,
            shape,
            summary,
        }))
        .into()
    }

    pub fn marked(mut self, marks: &Marks) -> Self {
        self.marks.join(marks);
        self
    }

    /// Computes the outermost layer.
    pub fn force(&self) -> Outcome<Self> {
        let mut value = self.clone();
        while let Data::Lazy(cell) = &value.data {
            value = cell
                .get()
                .map_err(|failure| failure.marked(&value.marks))?
                .marked(&value.marks);
        }
        cell::touch(&value.marks);
        Ok(value)
    }

    pub fn summary(&self) -> Summary {
        let leaf = Summary {
            nodes: 1,
            ..Summary::default()
        };
        let summary = match &self.data {
            Data::List(list) => list.summary,
            Data::Map(map) => map.summary,
            Data::Text(text) => Summary {
                bytes: text.len(),
                ..leaf
            },
            Data::Unknown => Summary {
                unknown: true,
                ..leaf
            },
            Data::Lazy(_) => Summary { lazy: true, ..leaf },
            Data::Null | Data::Bool(_) | Data::Number(_) => leaf,
        };
        Summary {
            marked: summary.marked || !self.marks.is_empty(),
            ..summary
        }
    }

    /// Returns the marks for whatever is derived from the length or the keys.
    pub fn shape(&self) -> Marks {
        match &self.data {
            Data::List(list) => list.shape.clone().and(&self.marks),
            Data::Map(map) => map.shape.clone().and(&self.marks),
            _ => self.marks.clone(),
        }
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.data, Data::Unknown)
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    pub fn is_container(&self) -> bool {
        matches!(self.data, Data::List(_) | Data::Map(_))
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Data::Text(text) = &self.data {
            Some(text)
        } else {
            None
        }
    }

    pub fn as_list(&self) -> Option<&List> {
        if let Data::List(list) = &self.data {
            Some(list)
        } else {
            None
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Data::Map(map) = &self.data {
            Some(map)
        } else {
            None
        }
    }

    /// Returns what lies under these keys, without the marks of the maps on the way.
    pub fn at(&self, keys: &[&str]) -> Option<&Self> {
        keys.iter()
            .try_fold(self, |value, key| value.as_map()?.get(key))
    }

    /// Returns a copy of a map with one key set or removed.
    pub fn with(&self, key: &str, value: Option<Self>) -> Self {
        let others = self
            .entries()
            .into_iter()
            .flatten()
            .filter(|(held, _)| **held != *key);
        Self::shaped_map(
            others
                .chain(value.map(|value| (key.into(), value)))
                .collect(),
            self.shape(),
        )
    }

    /// Returns the items of a list, each with the marks that it inherits.
    pub fn items(&self) -> Outcome<impl ExactSizeIterator<Item = Self>> {
        let list = self.as_list().ok_or_else(|| self.mismatch("a list"))?;
        Ok(list
            .items
            .iter()
            .map(|item| item.clone().marked(&self.marks)))
    }

    /// Returns the entries of a map, each with the marks that it inherits.
    pub fn entries(&self) -> Outcome<impl ExactSizeIterator<Item = (Text, Self)>> {
        let map = self.as_map().ok_or_else(|| self.mismatch("a map"))?;
        Ok(map
            .entries
            .iter()
            .map(|(key, item)| (key.clone(), item.clone().marked(&self.marks))))
    }

    /// Returns a copy of a list or map with other children. Any other value comes back as it is.
    pub fn map_children<E>(
        &self,
        change: &mut dyn FnMut(&Self) -> Result<Self, E>,
    ) -> Result<Self, E> {
        let changed = match &self.data {
            Data::List(list) => {
                let items = list.items.iter().map(change).collect::<Result<_, E>>()?;
                Self::sequence(items, list.shape.clone(), list.is_set)
            }
            Data::Map(map) => {
                let entries = map
                    .entries
                    .iter()
                    .map(|(key, item)| Ok((key.clone(), change(item)?)));
                Self::shaped_map(entries.collect::<Result<_, E>>()?, map.shape.clone())
            }
            _ => return Ok(self.clone()),
        };
        Ok(changed.marked(&self.marks))
    }

    /// Marks each leaf, and leaves keys and lengths open to view.
    pub fn with_secret_leaves(&self) -> Self {
        if self.summary().nodes == 1 {
            return self.clone().marked(&Marks::SECRET);
        }
        let Ok(marked) = self
            .map_children::<std::convert::Infallible>(&mut |child| Ok(child.with_secret_leaves()));
        marked
    }

    pub fn kind(&self) -> &'static str {
        match &self.data {
            Data::Null => "null",
            Data::Bool(_) => "a boolean",
            Data::Number(_) => "a number",
            Data::Text(_) => "a string",
            Data::List(list) if list.is_set => "a set",
            Data::List(_) => "a list",
            Data::Map(_) => "a map",
            Data::Unknown | Data::Lazy(_) => "an unknown value",
        }
    }

    pub fn mismatch(&self, wanted: &str) -> Failure {
        Failure::new(format!("expected {wanted}, found {}", self.kind()))
    }

    /// Spells a short scalar in backticks for a message, unless it is secret.
    pub fn quoted(&self) -> String {
        const LONGEST: usize = 80;
        match self.to_text() {
            _ if self.marks.is_secret() => caisson_model::SECRET_TEXT.into(),
            Ok(text) if text.len() <= LONGEST => format!("`{text}`"),
            _ => self.kind().into(),
        }
    }

    pub fn to_text(&self) -> Outcome<Text> {
        match &self.data {
            Data::Text(text) => Ok(text.clone()),
            Data::Bool(flag) => Ok(if *flag { "true" } else { "false" }.into()),
            Data::Number(number) => Ok(number::to_text(number).into()),
            _ => Err(self.mismatch("a string")),
        }
    }

    pub fn to_number(&self) -> Outcome<Number> {
        match &self.data {
            Data::Number(number) => Ok(number.clone()),
            Data::Text(text) => number::parse(text)
                .ok_or_else(|| Failure::new(format!("{} is not a number", self.quoted()))),
            _ => Err(self.mismatch("a number")),
        }
    }

    pub fn to_integer(&self) -> Outcome<i64> {
        self.to_number()?
            .as_i64()
            .ok_or_else(|| Failure::new(format!("{} is not a whole number", self.quoted())))
    }

    pub fn to_bool(&self) -> Outcome<bool> {
        match &self.data {
            Data::Bool(flag) => Ok(*flag),
            Data::Text(text) => match &**text {
                "true" | "1" => Ok(true),
                "false" | "0" => Ok(false),
                _ => fail(format!("{} is neither `true` nor `false`", self.quoted())),
            },
            _ => Err(self.mismatch("a boolean")),
        }
    }
}

impl From<Data> for Value {
    fn from(data: Data) -> Self {
        Self {
            data,
            marks: Marks::default(),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Data::$variant(source.into()).into()
            }
        }
    )*};
}

value_from!(
    bool => Bool,
    Number => Number,
    usize => Number,
    Text => Text,
    &str => Text,
    String => Text,
    Rc<Cell> => Lazy
);
