//! The calling convention. Go's checks of arguments, the spread of secrets and the usual spending
//! all happen here, so that no function can forget them.
//!
//! ```text
//! "repeat" => Function::new(&[Int, Text], repeat),
//! "list" => Function::variadic(&[Any], list).carrying_marks(),
//!
//! fn repeat(arguments: &Arguments) -> Outcome<Value> {
//!     let (count, text) = (arguments.int(0), arguments.text(1));
//! ```

use std::ops::Deref;

use crate::budget;
use crate::failure::{Cause, Failure, Outcome};
use crate::value::{Data, IntType, List, ListType, Map, MapType, Secrecy, Text, Value};

/// The Go type of a parameter.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Parameter {
    /// `interface {}`. A missing value arrives as nil.
    Any,
    Bool,
    /// `int`. A constant is converted, but an `int64` or a float from the values is refused.
    Int,
    /// Another type of integer.
    Integer(IntType),
    Float,
    Text,
    /// `map[string]interface {}`. A missing value may arrive as a nil map.
    Map,
    /// A slice of exactly this type. A missing value may arrive as a nil slice.
    List(ListType),
    /// An object with this [type name](crate::value::Object::type_name).
    Object(&'static str),
}

pub(crate) type Body = fn(&Arguments) -> Outcome<Value>;

/// The parameters of a function.
#[derive(Clone, Copy)]
pub(crate) struct Signature {
    parameters: &'static [Parameter],
    is_variadic: bool,
}

impl Signature {
    pub(crate) const fn new(parameters: &'static [Parameter]) -> Self {
        Self {
            parameters,
            is_variadic: false,
        }
    }

    /// Checks the number of arguments, of which the first `hidden` are not written in the template.
    pub(crate) fn check_count(&self, count: usize, hidden: usize) -> Outcome<()> {
        let least = self.parameters.len() - usize::from(self.is_variadic);
        if count == least || (self.is_variadic && count > least) {
            return Ok(());
        }
        let bound = if self.is_variadic { "at least " } else { "" };
        let (least, count) = (least - hidden, count - hidden);
        let plural = if least == 1 { "" } else { "s" };
        Err(Failure::safe(format!(
            "it takes {bound}{least} argument{plural}, but is given {count}"
        )))
    }

    /// Returns the type of the argument at this position. The count must have been checked.
    pub(crate) fn parameter(&self, position: usize) -> Parameter {
        self.parameters[position.min(self.parameters.len() - 1)]
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Function {
    signature: Signature,
    carries_marks: bool,
    body: Body,
}

impl Function {
    /// If any argument holds a secret, every leaf of the result is wholly secret.
    pub(crate) const fn new(parameters: &'static [Parameter], body: Body) -> Self {
        Self {
            signature: Signature::new(parameters),
            carries_marks: false,
            body,
        }
    }

    /// The last parameter is Go's `...T`: it takes any number of arguments, or none.
    pub(crate) const fn variadic(parameters: &'static [Parameter], body: Body) -> Self {
        let mut function = Self::new(parameters, body);
        function.signature.is_variadic = true;
        function
    }

    /// Leaves the marks of the result to the function. This is for those that only move values
    /// (`dict`, `get`, `set`, `merge`, `default`, `first`), that only look at shapes (`hasKey`,
    /// `kindIs`, `empty`), or that build text with a [`crate::value::TextBuilder`] (`indent`,
    /// `quote`, `printf`, `trim`, `replace`, `join`). A function that returns a map it was given
    /// needs this, since marking a map copies it.
    pub(crate) const fn carrying_marks(self) -> Self {
        Self {
            carries_marks: true,
            ..self
        }
    }

    pub(crate) fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Calls the function with arguments that its parameters have [accepted](Parameter::accept).
    pub(crate) fn call(&self, arguments: &[Value]) -> Outcome<Value> {
        budget::spend(4)?;
        for argument in arguments {
            if let Data::Text(text) = &argument.data {
                budget::spend_bytes(text.len())?;
            }
        }
        let result = (self.body)(&Arguments(arguments))
            .map_err(|failure| without_secrets(failure, arguments))?;
        match &result.data {
            Data::Text(text) => budget::spend_bytes(text.len())?,
            Data::List(list) if list.as_bytes().is_none() => budget::spend_items(3 + list.len())?,
            _ => {}
        }
        if self.carries_marks {
            return Ok(result);
        }
        result.marked(highest_secrecy(arguments)?)
    }
}

fn highest_secrecy(arguments: &[Value]) -> Outcome<Secrecy> {
    let mut highest = Secrecy::Public;
    for argument in arguments {
        highest = highest.max(argument.secrecy()?);
    }
    Ok(highest)
}

#[cold]
fn without_secrets(mut failure: Failure, arguments: &[Value]) -> Failure {
    let is_public = || matches!(highest_secrecy(arguments), Ok(Secrecy::Public));
    if failure.0.cause == Cause::Mistake && !is_public() {
        failure.0.message = "the reason is not shown, since an argument is secret".to_owned();
    }
    failure
}

impl Parameter {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Any => "interface {}",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Integer(int_type) => int_type.name(),
            Self::Float => "float64",
            Self::Text => "string",
            Self::Map => MapType::Any.name(),
            Self::List(list_type) => list_type.name(),
            Self::Object(name) => name,
        }
    }

    /// Returns the value as the function gets it, if Go lets it be passed.
    pub(crate) fn accept(self, value: Value) -> Outcome<Value> {
        let fits = match (self, &value.data) {
            (Self::Any, Data::NoValue) => return Ok(Value::NIL),
            (Self::Map, Data::NoValue) => return Ok(Map::nil(MapType::Any).into()),
            (Self::List(list_type), Data::NoValue) => return Ok(List::nil(list_type).into()),
            (Self::Map, Data::Map(map)) if map.map_type() == MapType::Values => {
                return Ok(map.clone().with_type(MapType::Any).into());
            }
            (Self::Any, _) | (Self::Text, Data::Text(_)) => true,
            _ => self.name() == value.type_name(),
        };
        if fits {
            return Ok(value);
        }
        Err(self.mismatch(&value))
    }

    #[cold]
    pub(crate) fn mismatch(self, value: &Value) -> Failure {
        let wanted = self.name();
        if value.is_nil() {
            return Failure::safe(format!(
                "expected {wanted}, but the value is missing or null"
            ))
            .help("set the value, or give it a fallback with `default`");
        }
        let failure = Failure::safe(format!("expected {wanted}, not {}", value.type_name()));
        match (self, &value.data) {
            (Self::Int, Data::Int(..) | Data::Float(_)) => failure.help("convert it with `int`"),
            (Self::Text, Data::Int(..) | Data::Float(_) | Data::Bool(_)) => {
                failure.help("quote it in the values, or convert it with `toString`")
            }
            _ => failure,
        }
    }
}

/// The arguments of a call. They dereference to a slice of values.
///
/// Each accessor is for a parameter that was declared with its type, and panics on any other, which
/// no template can bring about.
pub(crate) struct Arguments<'a>(pub(crate) &'a [Value]);

impl Arguments<'_> {
    pub(crate) fn text(&self, position: usize) -> &Text {
        self[position].as_text().expect("declared as text")
    }

    /// Returns [`Text::as_str`] of a text.
    pub(crate) fn str(&self, position: usize) -> &str {
        self.text(position).as_str()
    }

    pub(crate) fn int(&self, position: usize) -> i64 {
        match self[position].data {
            Data::Int(number, _) => number,
            _ => unreachable!("declared as an integer"),
        }
    }

    pub(crate) fn float(&self, position: usize) -> f64 {
        match self[position].data {
            Data::Float(number) => number,
            _ => unreachable!("declared as a float"),
        }
    }

    pub(crate) fn bool(&self, position: usize) -> bool {
        self[position].is_true()
    }

    pub(crate) fn map(&self, position: usize) -> &Map {
        self[position].as_map().expect("declared as a map")
    }

    pub(crate) fn list(&self, position: usize) -> &List {
        self[position].as_list().expect("declared as a list")
    }
}

impl Deref for Arguments<'_> {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        self.0
    }
}
