//! Overlays, which correct what discovery has found. `docs/openapi-overlays.md` is their reference.

mod apply;
mod built_in;
mod merge;
mod parse;
mod request;
#[cfg(test)]
mod tests;

use caisson_sdk::Result;
use serde_json::Value;

pub(crate) use self::apply::{Outlines, Unavailable};
use self::parse::{Layer, error_at, root};
use crate::document::read_yaml;

/// The built-in overlay that is used, if any, and then the stack's own.
#[derive(Debug, Default)]
pub(crate) struct Overlay {
    layers: Vec<Layer>,
}

impl Overlay {
    /// Checks all that can be checked without the document.
    pub(crate) fn parse(written: Value) -> Result<Self> {
        let written = match written {
            Value::Null => return Ok(Self::default()),
            Value::String(name) if !name.trim().contains([':', '{', '\n']) => {
                let layers = vec![built_in::named(name.trim(), &root())?];
                return Ok(Self { layers });
            }
            Value::String(text) => read_yaml(&text).map_err(|error| error_at(&root(), error))?,
            other => other,
        };
        let own = parse::layer(written)?;
        let mut layers = Vec::new();
        if let Some(name) = &own.extends {
            layers.push(built_in::named(name, &root().key("extends"))?);
        }
        layers.push(own);
        Ok(Self { layers })
    }

    /// Two servers may share many paths, and then a wrong overlay shows only as odd errors about
    /// fields. A title that names neither says nothing, since a fork has a name of its own.
    pub(crate) fn check_title(&self, title: &str) -> Result<()> {
        let title = title.to_lowercase();
        let is_named = |name: &&str| {
            title
                .split(|it: char| !it.is_alphanumeric())
                .any(|it| it == *name)
        };
        let used = self.layers.iter().find_map(|layer| layer.built_in);
        let mut names = built_in::BUILT_IN.iter().map(|(name, _)| *name);
        match (used, names.find(is_named)) {
            (Some(used), Some(other)) if !is_named(&used) => Err(error_at(
                &root(),
                format!(
                    "the built-in overlay `{used}` is for another server than this document's; \
                     did you mean `{other}`?"
                ),
            )),
            _ => Ok(()),
        }
    }

    pub(crate) fn base_path(&self) -> Option<&str> {
        let mut layers = self.layers.iter().rev();
        layers.find_map(|layer| layer.base_path.as_deref())
    }
}
