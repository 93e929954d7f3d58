//! YAML as it was spelt, for commands that edit or compose stack files.

use std::fmt::{self, Write};
use std::sync::Arc;

use caisson_model::{Diagnostic, SourceFile, Span};

use super::{Node, scalar, yaml};

/// A node with aliases and merge keys resolved. It displays as YAML that means the same in a stack
/// file.
#[derive(Debug, Clone)]
pub struct Outline {
    /// Nothing for a node that was not read from a file.
    pub span: Option<Span>,
    pub shape: Shape,
    raw: bool,
}

#[derive(Debug, Clone)]
pub enum Shape {
    /// One that is `bare` takes its type from its spelling.
    Scalar {
        text: String,
        bare: bool,
    },
    List(Vec<Outline>),
    /// Keys and values.
    Map(Vec<(Outline, Outline)>),
}

impl Outline {
    pub fn parse(name: &str, text: String) -> Result<Self, Vec<Diagnostic>> {
        let mut mistakes = Vec::new();
        match yaml::parse(
            &Arc::new(SourceFile {
                name: name.to_owned(),
                text,
            }),
            &mut mistakes,
        ) {
            Ok(node) if mistakes.is_empty() => return Ok(Self::of(&node)),
            Ok(_) => {}
            Err(mistake) => mistakes.push(mistake),
        }
        Err(mistakes)
    }

    fn of(node: &Node) -> Self {
        let shape = match (node.items(), node.entries()) {
            (Some(items), _) => Shape::List(items.iter().map(Self::of).collect()),
            (_, Some(all)) => Shape::Map(
                all.iter()
                    .map(|each| (Self::of(&each.key), Self::of(&each.value)))
                    .collect(),
            ),
            _ => Shape::Scalar {
                text: node.text().unwrap_or_default().to_owned(),
                bare: node.bare_text().is_some(),
            },
        };
        Self {
            span: Some(node.span()),
            shape,
            raw: node.raw,
        }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.shape {
            Shape::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.shape, Shape::Scalar { text, bare: true } if scalar::is_null(text))
    }

    /// Empty for anything but a map.
    pub fn entries(&self) -> &[(Outline, Outline)] {
        match &self.shape {
            Shape::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn get(&self, key: &str) -> Option<&Outline> {
        self.entries()
            .iter()
            .find(|(other, _)| other.text() == Some(key))
            .map(|(_, value)| value)
    }

    /// The value under a key, made `null` if it is missing. Anything but a map becomes an empty one
    /// first.
    pub fn entry(&mut self, key: &str) -> &mut Outline {
        if !matches!(self.shape, Shape::Map(_)) {
            self.shape = Shape::Map(Vec::new());
        }
        let Shape::Map(entries) = &mut self.shape else {
            unreachable!("it was just made a map")
        };
        let position = entries
            .iter()
            .position(|(other, _)| other.text() == Some(key))
            .unwrap_or_else(|| {
                entries.push((
                    serde_json::Value::from(key).into(),
                    serde_json::Value::Null.into(),
                ));
                entries.len() - 1
            });
        &mut entries[position].1
    }

    pub fn remove(&mut self, key: &str) {
        if let Shape::Map(entries) = &mut self.shape {
            entries.retain(|(other, _)| other.text() != Some(key));
        }
    }

    /// On one line, in flow style.
    pub fn inline(&self) -> String {
        let tag = if self.raw { "!raw " } else { "" };
        match &self.shape {
            Shape::Scalar { text, bare } => format!("{tag}{}", spell(text, *bare)),
            Shape::List(items) => format!(
                "{tag}[{}]",
                items
                    .iter()
                    .map(Self::inline)
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
            Shape::Map(entries) if entries.is_empty() => format!("{tag}{{}}"),
            Shape::Map(entries) => {
                let entries = entries
                    .iter()
                    .map(|(key, value)| format!("{}: {}", key.inline(), value.inline()));
                format!("{tag}{{ {} }}", entries.collect::<Vec<_>>().join(", "))
            }
        }
    }

    fn write_entries(&self, out: &mut fmt::Formatter<'_>, indent: usize) -> fmt::Result {
        for (key, value) in self.entries() {
            write!(out, "{:indent$}{}:", "", key.inline())?;
            if value.entries().is_empty() {
                writeln!(out, " {}", value.inline())?;
            } else {
                writeln!(out, "{}", if value.raw { " !raw" } else { "" })?;
                value.write_entries(out, indent + 2)?;
            }
        }
        Ok(())
    }
}

fn spell(text: &str, bare: bool) -> String {
    let is_word = text
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "_-+./~".contains(c));
    let is_word = is_word && !["-", "---", "..."].contains(&text) && !text.is_empty();
    let is_string = || matches!(scalar::resolve(text), caisson_model::Value::String(_));
    if bare && text.is_empty() {
        return "null".into();
    }
    if is_word && (bare || is_string() && scalar::boolean_word(text).is_none()) {
        return text.into();
    }
    let mut quoted = String::new();
    for c in serde_json::Value::from(text).to_string().chars() {
        // JSON lets some characters through that YAML does not.
        if c.is_control()
            || matches!(
                c,
                '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
            )
        {
            write!(quoted, "\\u{:04x}", u32::from(c)).expect("a string takes any text");
        } else {
            quoted.push(c);
        }
    }
    quoted
}

impl fmt::Display for Outline {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.entries().is_empty() {
            writeln!(out, "{}", self.inline())
        } else {
            self.write_entries(out, 0)
        }
    }
}

impl From<serde_json::Value> for Outline {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        let shape = match json {
            Json::String(text) => Shape::Scalar { text, bare: false },
            Json::Array(items) => Shape::List(items.into_iter().map(Self::from).collect()),
            Json::Object(all) => Shape::Map(
                all.into_iter()
                    .map(|(k, v)| (Json::from(k).into(), v.into()))
                    .collect(),
            ),
            other => Shape::Scalar {
                text: other.to_string(),
                bare: true,
            },
        };
        Self {
            span: None,
            shape,
            raw: false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Outline;

    #[test]
    fn spellings_and_raw_parts_survive() {
        let source = "a: &a {mode: 0644, v: '1.10', 'no': no, e: }\n\
             b:\n  <<: *a\n  run: !raw |\n    ${x}, \"y\"\n  p: o/${x}\n";
        let shown = Outline::parse("x.yaml", source.into()).unwrap().to_string();
        let shared = "  mode: 0644\n  v: \"1.10\"\n  \"no\": no\n  e: null\n";
        assert_eq!(
            shown,
            format!(
                "a:\n{shared}b:\n  run: !raw \"${{x}}, \\\"y\\\"\\n\"\n  p: \"o/${{x}}\"\n{shared}"
            )
        );
        assert_eq!(
            Outline::parse("x.yaml", shown.clone()).unwrap().to_string(),
            shown
        );
    }
}
