//! Go's structs and other types with methods, such as `.Chart`, a version, a time or a certificate.

use std::any::Any;

use super::{Secrecy, Text, Value};
use crate::function::Function;

/// An object never changes. If it was computed from a secret, the [`Value`] around it is marked,
/// and the evaluator marks whatever its fields and methods give.
pub(crate) trait Object: Any {
    /// Returns what `%T` prints, such as `*semver.Version`.
    fn type_name(&self) -> &'static str;

    /// Returns what `kindOf` prints, such as `ptr`.
    fn kind_name(&self) -> &'static str {
        "struct"
    }

    /// Returns the exported fields, in the order in which Go declares them.
    fn fields(&self) -> Vec<(&'static str, Value)> {
        Vec::new()
    }

    fn field(&self, name: &str) -> Option<Value> {
        let found = self.fields().into_iter().find(|(held, _)| *held == name);
        found.map(|(_, value)| value)
    }

    /// Returns a method. Its first parameter is [`crate::function::Parameter::Any`], and gets the
    /// object itself.
    fn method(&self, _name: &str) -> Option<Function> {
        None
    }

    /// Returns what its `String` method gives, if it has one. Otherwise `%v` prints the fields.
    fn to_text(&self) -> Option<Text> {
        None
    }

    /// Returns what JSON and YAML write for it, if that is not its fields under their names. JSON
    /// writes a struct's fields in order, so this gives them as a list.
    fn serialized(&self) -> Serialized {
        Serialized::Fields(self.fields())
    }

    fn is_true(&self) -> bool {
        true
    }

    /// Returns the highest secrecy of what it holds, if it holds marked values.
    fn secrecy(&self) -> Secrecy {
        Secrecy::Public
    }
}

pub(crate) enum Serialized {
    Fields(Vec<(&'static str, Value)>),
    /// It is written as this value is, as a version is written as a string.
    As(Value),
}
