//! The values that templates compute with. They keep the Go types that a chart can observe.
//!
//! Secrets are marked on the leaves: a [`Text`] knows which of its bytes are secret, and any other
//! leaf is secret as a whole or not at all.

mod containers;
mod display;
mod object;
pub(crate) mod revision;
mod secrecy;
mod stored;
mod text;

use std::rc::Rc;

pub(crate) use containers::{List, ListType, Map, MapType};
pub(crate) use display::format_float;
pub(crate) use object::{Object, Serialized};
pub(crate) use secrecy::Secrecy;
pub(crate) use stored::{from_stored, to_stored};
pub(crate) use text::{Text, TextBuilder};

/// Cloning one is cheap, and a clone of a map is the same map.
#[derive(Clone, Default)]
pub(crate) struct Value {
    pub(crate) data: Data,
    /// This is the mark of a leaf that is not text.
    mark: Secrecy,
    /// It is one of the fields of `.Release` that change with the revision.
    is_of_revision: bool,
}

#[derive(Clone, Default)]
pub(crate) enum Data {
    /// Go's nil interface: a null in the values, or a key that a map lacks.
    #[default]
    Nil,
    /// Go's invalid value, which a nil becomes at the end of a pipeline. Only the evaluator tells
    /// the two apart. Functions and containers never get this one.
    NoValue,
    Bool(bool),
    /// The bits of a `uint64` are held as they are, so a large one looks negative.
    Int(i64, IntType),
    /// Every number of a values file is one of these.
    Float(f64),
    Text(Text),
    List(List),
    Map(Map),
    Object(Rc<dyn Object>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IntType {
    Int,
    Int64,
    Uint8,
    Uint32,
    Uint64,
}

impl IntType {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Int => "int",
            Self::Int64 => "int64",
            Self::Uint8 => "uint8",
            Self::Uint32 => "uint32",
            Self::Uint64 => "uint64",
        }
    }

    pub(crate) fn is_unsigned(self) -> bool {
        matches!(self, Self::Uint8 | Self::Uint32 | Self::Uint64)
    }
}

impl Value {
    pub(crate) const NIL: Self = Self::new(Data::Nil);
    pub(crate) const NO_VALUE: Self = Self::new(Data::NoValue);

    pub(crate) const fn new(data: Data) -> Self {
        Self {
            data,
            mark: Secrecy::Public,
            is_of_revision: false,
        }
    }

    pub(crate) fn int(number: i64) -> Self {
        Self::new(Data::Int(number, IntType::Int))
    }

    pub(crate) fn int64(number: i64) -> Self {
        Self::new(Data::Int(number, IntType::Int64))
    }

    pub(crate) fn object(object: impl Object) -> Self {
        Self::new(Data::Object(Rc::new(object)))
    }

    pub(crate) fn is_nil(&self) -> bool {
        matches!(self.data, Data::Nil | Data::NoValue)
    }

    pub(crate) fn as_text(&self) -> Option<&Text> {
        match &self.data {
            Data::Text(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn as_list(&self) -> Option<&List> {
        match &self.data {
            Data::List(list) => Some(list),
            _ => None,
        }
    }

    pub(crate) fn as_map(&self) -> Option<&Map> {
        match &self.data {
            Data::Map(map) => Some(map),
            _ => None,
        }
    }

    pub(crate) fn as_object<T: Object>(&self) -> Option<&T> {
        match &self.data {
            Data::Object(object) => (&**object as &dyn std::any::Any).downcast_ref(),
            _ => None,
        }
    }

    /// Returns whether `if` takes this as true.
    pub(crate) fn is_true(&self) -> bool {
        match &self.data {
            Data::Nil | Data::NoValue => false,
            Data::Bool(truth) => *truth,
            Data::Int(number, _) => *number != 0,
            Data::Float(number) => *number != 0.0,
            Data::Text(text) => !text.is_empty(),
            Data::List(list) => !list.is_empty(),
            Data::Map(map) => !map.is_empty(),
            Data::Object(object) => object.is_true(),
        }
    }

    /// Returns what `%T` and `typeOf` print.
    pub(crate) fn type_name(&self) -> &'static str {
        match &self.data {
            Data::Nil | Data::NoValue => "<nil>",
            Data::List(list) => list.list_type().name(),
            Data::Map(map) => map.map_type().name(),
            Data::Object(object) => object.type_name(),
            _ => self.kind_name(),
        }
    }

    /// Returns what `kindOf` prints.
    pub(crate) fn kind_name(&self) -> &'static str {
        match &self.data {
            Data::Nil | Data::NoValue => "invalid",
            Data::Bool(_) => "bool",
            Data::Int(_, int_type) => int_type.name(),
            Data::Float(_) => "float64",
            Data::Text(_) => "string",
            Data::List(_) => "slice",
            Data::Map(_) => "map",
            Data::Object(object) => object.kind_name(),
        }
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::new(Data::Bool(truth))
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::new(Data::Float(number))
    }
}

impl From<Text> for Value {
    fn from(text: Text) -> Self {
        Self::new(Data::Text(text))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Text::from(text).into()
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Text::from(text).into()
    }
}

impl From<List> for Value {
    fn from(list: List) -> Self {
        Self::new(Data::List(list))
    }
}

impl From<Map> for Value {
    fn from(map: Map) -> Self {
        Self::new(Data::Map(map))
    }
}
