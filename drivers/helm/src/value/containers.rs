//! Lists, which never change, and maps, which are shared and do.

use std::cell::{OnceCell, Ref, RefCell, RefMut};
use std::collections::BTreeMap;
use std::ops::Deref;
use std::rc::Rc;

use super::{Data, IntType, Text, Value};
use crate::budget;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ListType {
    /// `[]interface {}`
    Any,
    /// `[]string`
    Strings,
    /// `[]int`
    Ints,
    /// `[]uint8`
    Bytes,
    /// Any other type of slice, by its name in Go.
    Named(&'static str),
}

impl ListType {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Any => "[]interface {}",
            Self::Strings => "[]string",
            Self::Ints => "[]int",
            Self::Bytes => "[]uint8",
            Self::Named(name) => name,
        }
    }
}

/// A Go slice. It dereferences to its items.
#[derive(Clone)]
pub(crate) struct List(Rc<ListContent>);

struct ListContent {
    items: OnceCell<Vec<Value>>,
    /// The items of a file's bytes are made only if they are asked for.
    bytes: Option<Text>,
    list_type: ListType,
    is_nil: bool,
}

impl List {
    /// Makes a `[]interface {}`.
    pub(crate) fn new(items: Vec<Value>) -> Self {
        Self::typed(ListType::Any, items)
    }

    pub(crate) fn typed(list_type: ListType, items: Vec<Value>) -> Self {
        if list_type == ListType::Bytes {
            return Self::of_bytes(bytes_of_items(&items));
        }
        Self(Rc::new(ListContent {
            items: items.into(),
            bytes: None,
            list_type,
            is_nil: false,
        }))
    }

    /// Makes a `[]string`.
    pub(crate) fn of_strings(items: impl IntoIterator<Item = impl Into<Text>>) -> Self {
        let items = items.into_iter().map(|item| Value::from(item.into()));
        Self::typed(ListType::Strings, items.collect())
    }

    /// Makes a `[]uint8`.
    pub(crate) fn of_bytes(bytes: Text) -> Self {
        Self(Rc::new(ListContent {
            items: OnceCell::new(),
            bytes: Some(bytes),
            list_type: ListType::Bytes,
            is_nil: false,
        }))
    }

    /// Returns the bytes of a `[]uint8` that is not nil.
    pub(crate) fn as_bytes(&self) -> Option<&Text> {
        self.0.bytes.as_ref()
    }

    pub(crate) fn len(&self) -> usize {
        match self.as_bytes() {
            Some(bytes) => bytes.len(),
            None => self.deref().len(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Makes a nil slice, which is an empty one except that JSON and YAML write it as `null`.
    pub(crate) fn nil(list_type: ListType) -> Self {
        Self(Rc::new(ListContent {
            items: OnceCell::new(),
            bytes: None,
            list_type,
            is_nil: true,
        }))
    }

    pub(crate) fn list_type(&self) -> ListType {
        self.0.list_type
    }

    pub(crate) fn is_nil(&self) -> bool {
        self.0.is_nil
    }
}

impl Deref for List {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        let make = || self.as_bytes().map(items_of_bytes).unwrap_or_default();
        self.0.items.get_or_init(make)
    }
}

fn bytes_of_items(items: &[Value]) -> Text {
    let byte = |item: &Value| match item.data {
        Data::Int(byte, _) => byte as u8,
        _ => 0,
    };
    let secrecy = items.iter().map(Value::own_secrecy).max();
    Text::from_bytes(items.iter().map(byte).collect()).marked(secrecy.unwrap_or_default())
}

fn items_of_bytes(bytes: &Text) -> Vec<Value> {
    // If this empties the budget, the next step reports that.
    drop(budget::spend_items(bytes.len()));
    let secrecy = bytes.secrecy();
    let item = |byte: &u8| Value::new(Data::Int((*byte).into(), IntType::Uint8));
    let items = bytes.as_bytes().iter().map(item);
    items.map(|item| item.marked_leaf(secrecy)).collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MapType {
    /// `map[string]interface {}`
    Any,
    /// Helm's own name for that type. `.` and `.Values` have it, but no map inside the values.
    Values,
    /// `map[string]string`, in which a missing key gives the empty string.
    Strings,
    /// `.Files`, which maps each path to its bytes.
    Files,
}

impl MapType {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Any => "map[string]interface {}",
            Self::Values => "common.Values",
            Self::Strings => "map[string]string",
            Self::Files => "engine.files",
        }
    }
}

pub(crate) type Entries = BTreeMap<Text, Value>;

/// A Go map with string keys, in their order. A clone is the same map, so a map can hold itself:
/// whatever walks into values must call [`crate::budget::descend`] at each level.
#[derive(Clone)]
pub(crate) struct Map {
    content: Rc<MapContent>,
    map_type: MapType,
}

struct MapContent {
    entries: RefCell<Entries>,
    is_nil: bool,
}

impl Map {
    /// Makes an empty `map[string]interface {}`.
    pub(crate) fn new() -> Self {
        Self::from_iter([])
    }

    /// Makes a nil map, which is an empty one except that JSON and YAML write it as `null`. Go
    /// refuses to write to one, so a function that changes its argument must check for it.
    pub(crate) fn nil(map_type: MapType) -> Self {
        let content = Rc::new(MapContent {
            entries: RefCell::default(),
            is_nil: true,
        });
        Self { content, map_type }
    }

    /// Returns the same map under another type.
    pub(crate) fn with_type(self, map_type: MapType) -> Self {
        Self { map_type, ..self }
    }

    pub(crate) fn map_type(&self) -> MapType {
        self.map_type
    }

    pub(crate) fn is_nil(&self) -> bool {
        self.content.is_nil
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.content, &other.content)
    }

    pub(crate) fn len(&self) -> usize {
        self.entries().len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries().is_empty()
    }

    pub(crate) fn get(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        self.entries().get(key.as_ref()).cloned()
    }

    /// Returns what Go's `map[key]` gives, which for a missing key depends on the map's type.
    pub(crate) fn index(&self, key: &[u8]) -> Value {
        self.get(key).unwrap_or_else(|| match self.map_type {
            MapType::Any | MapType::Values => Value::NIL,
            MapType::Strings => "".into(),
            MapType::Files => List::nil(ListType::Bytes).into(),
        })
    }

    pub(crate) fn contains(&self, key: impl AsRef<[u8]>) -> bool {
        self.entries().contains_key(key.as_ref())
    }

    pub(crate) fn insert(&self, key: impl Into<Text>, value: impl Into<Value>) {
        self.entries_mut().insert(key.into(), value.into());
    }

    pub(crate) fn remove(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        self.entries_mut().remove(key.as_ref())
    }

    /// Lends the entries. No map may be changed meanwhile, since it might be this one: code that
    /// changes maps as it goes takes a [`Self::snapshot`].
    pub(crate) fn entries(&self) -> Ref<'_, Entries> {
        self.content.entries.borrow()
    }

    fn entries_mut(&self) -> RefMut<'_, Entries> {
        self.content.entries.borrow_mut()
    }

    pub(crate) fn snapshot(&self) -> Vec<(Text, Value)> {
        let entries = self.entries();
        let copies = entries
            .iter()
            .map(|(key, value)| (key.clone(), value.clone()));
        copies.collect()
    }
}

impl FromIterator<(Text, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (Text, Value)>>(entries: I) -> Self {
        let content = Rc::new(MapContent {
            entries: RefCell::new(entries.into_iter().collect()),
            is_nil: false,
        });
        Self {
            content,
            map_type: MapType::Any,
        }
    }
}

impl Drop for ListContent {
    fn drop(&mut self) {
        drop_without_recursion(self.items.take().unwrap_or_default());
    }
}

impl Drop for MapContent {
    fn drop(&mut self) {
        let entries = std::mem::take(self.entries.get_mut());
        drop_without_recursion(entries.into_values().filter(is_container).collect());
    }
}

fn is_container(value: &Value) -> bool {
    matches!(value.data, Data::List(_) | Data::Map(_))
}

/// A loop can wrap a list in a list a million times, which is too deep for the stack.
fn drop_without_recursion(mut pending: Vec<Value>) {
    while let Some(value) = pending.pop() {
        match value.data {
            Data::List(mut list) => {
                if let Some(content) = Rc::get_mut(&mut list.0) {
                    pending.extend(content.items.take().unwrap_or_default());
                }
            }
            Data::Map(mut map) => {
                if let Some(content) = Rc::get_mut(&mut map.content) {
                    let entries = std::mem::take(content.entries.get_mut());
                    pending.extend(entries.into_values().filter(is_container));
                }
            }
            _ => {}
        }
    }
}
