//! What the writer takes: data whose keys are in order and whose numbers are already spelled.

use std::borrow::Cow;

use crate::data::{Data, Value, number};

pub enum Outline<'a, Label> {
    /// This is written as it is. It is a number, a boolean or `null`.
    Word(Cow<'a, str>),
    Text(Cow<'a, str>),
    List(Vec<Self>),
    /// Each key is a text, which may be labelled.
    Map(Vec<(Self, Self)>),
    /// The writer reports where it put this scalar or empty container.
    Labelled(Label, Box<Self>),
}

impl<Label> Outline<'_, Label> {
    /// Returns the characters of a scalar. A container has none.
    pub fn text(&self) -> &str {
        match self {
            Self::Word(text) | Self::Text(text) => text,
            Self::Labelled(_, inner) => inner.text(),
            Self::List(_) | Self::Map(_) => "",
        }
    }
}

impl<'a> Outline<'a, ()> {
    pub(super) fn of(value: &'a Value) -> Self {
        match &value.data {
            Data::List(list) => Self::List(list.items.iter().map(Self::of).collect()),
            Data::Map(map) => {
                let entries = map.entries.iter();
                let entries =
                    entries.map(|(key, item)| (Self::Text((**key).into()), Self::of(item)));
                Self::Map(entries.collect())
            }
            Data::Text(text) => Self::Text((**text).into()),
            Data::Bool(flag) => Self::Word(if *flag { "true" } else { "false" }.into()),
            Data::Number(held) => Self::Word(number::to_text(held).into()),
            Data::Null | Data::Unknown | Data::Lazy(_) => Self::Word("null".into()),
        }
    }
}
