//! Picking objects, as the `target` of a patch does.

use caisson_common::data::{Outcome, Text};
use regex_lite::Regex;

use crate::field::Field;
use crate::id::Id;
use crate::tree::Tree;

const KEYS: &[&str] = &[
    "group",
    "version",
    "kind",
    "name",
    "namespace",
    "labelSelector",
    "annotationSelector",
];

pub(crate) struct Selector {
    group: Pattern,
    version: Pattern,
    kind: Pattern,
    name: Pattern,
    namespace: Pattern,
    labels: Vec<Requirement>,
    annotations: Vec<Requirement>,
}

impl Selector {
    pub(crate) fn read(field: &Field) -> Outcome<Self> {
        field.allow(KEYS)?;
        Ok(Self {
            group: Pattern::read(&field.get("group"))?,
            version: Pattern::read(&field.get("version"))?,
            kind: Pattern::read(&field.get("kind"))?,
            name: Pattern::read(&field.get("name"))?,
            namespace: Pattern::read(&field.get("namespace"))?,
            labels: requirements(&field.get("labelSelector"))?,
            annotations: requirements(&field.get("annotationSelector"))?,
        })
    }

    /// The name and the namespace may each be those that the object first had.
    pub(crate) fn selects(&self, object: &Tree, first: &Id, default_namespace: &str) -> bool {
        let current = Id::of(object);
        let ids = [first, &current];
        self.fits_type(&current)
            && ids.iter().any(|id| self.name.fits(&id.name))
            && ids
                .iter()
                .any(|id| self.namespace.fits(id.namespace_or(default_namespace)))
            && self.fits_metadata(object)
    }

    fn fits_type(&self, id: &Id) -> bool {
        self.kind.fits(&id.kind) && self.group.fits(id.group()) && self.version.fits(id.version())
    }

    pub(crate) fn fits_id(&self, id: &Id) -> bool {
        self.fits_type(id)
            && self.name.fits(&id.name)
            && self.namespace.fits(id.effective_namespace())
    }

    pub(crate) fn fits_metadata(&self, object: &Tree) -> bool {
        let meets = |requirements: &[Requirement], field| {
            let map = object.at(&["metadata", field]);
            requirements.iter().all(|each| each.is_met_by(map))
        };
        meets(&self.labels, "labels") && meets(&self.annotations, "annotations")
    }

    pub(crate) fn asks_about_id(&self) -> bool {
        [
            &self.group,
            &self.version,
            &self.kind,
            &self.name,
            &self.namespace,
        ]
        .iter()
        .any(|pattern| !matches!(pattern, Pattern::Any))
    }

    pub(crate) fn asks_about_metadata(&self) -> bool {
        !self.labels.is_empty() || !self.annotations.is_empty()
    }
}

/// A regular expression for a whole text.
enum Pattern {
    Any,
    Exact(Text),
    Regex(Regex),
}

impl Pattern {
    fn read(field: &Field) -> Outcome<Self> {
        let text = field.text()?;
        if text.is_empty() {
            return Ok(Self::Any);
        }
        if text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            return Ok(Self::Exact(text));
        }
        // Go takes a brace that opens no count, as in `${APP}`, for itself.
        let pattern = format!("^(?:{})$", text.replace("${", r"$\{"));
        Regex::new(&pattern).map(Self::Regex).map_err(|_| {
            field
                .error(format!(
                    "{} is not a regular expression",
                    field.value.quoted()
                ))
                .help("write `.*` for any run of characters")
        })
    }

    fn fits(&self, text: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Exact(exact) => **exact == *text,
            Self::Regex(regex) => regex.is_match(text),
        }
    }
}

/// One part of a Kubernetes label selector.
struct Requirement {
    key: String,
    test: Test,
}

enum Test {
    Present,
    Absent,
    Among(Vec<String>),
    NotAmong(Vec<String>),
    Above(i64),
    Below(i64),
}

fn requirements(field: &Field) -> Outcome<Vec<Requirement>> {
    let text = field.text()?;
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let mut is_in_brackets = false;
    let parts = text.split(|c| {
        is_in_brackets = c == '(' || (is_in_brackets && c != ')');
        c == ',' && !is_in_brackets
    });
    let read: Option<_> = parts.map(|part| Requirement::parse(part.trim())).collect();
    read.ok_or_else(|| {
        field
            .error(format!("{} is not a label selector", field.value.quoted()))
            .help("join parts such as `a=b`, `a!=b`, `a in (b,c)` and `!a` with commas")
    })
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_./".contains(c)
}

impl Requirement {
    fn parse(text: &str) -> Option<Self> {
        let (is_negated, text) = match text.strip_prefix('!') {
            Some(rest) => (true, rest.trim_start()),
            None => (false, text),
        };
        let (key, rest) = text.split_at(text.find(|c| !is_word_character(c)).unwrap_or(text.len()));
        let test = match rest.trim_start() {
            _ if key.is_empty() => return None,
            "" if is_negated => Test::Absent,
            _ if is_negated => return None,
            "" => Test::Present,
            rest => Test::parse(rest)?,
        };
        let key = key.to_owned();
        Some(Self { key, test })
    }

    fn is_met_by(&self, map: Option<&Tree>) -> bool {
        let Some(map) = map.filter(|map| map.get(&self.key).is_some()) else {
            return matches!(self.test, Test::Absent | Test::NotAmong(_));
        };
        let held = map.text_at(&[&self.key]);
        match &self.test {
            Test::Present => true,
            Test::Absent => false,
            Test::Among(values) => values.iter().any(|value| **value == *held),
            Test::NotAmong(values) => values.iter().all(|value| **value != *held),
            Test::Above(bound) => held.parse().is_ok_and(|number: i64| number > *bound),
            Test::Below(bound) => held.parse().is_ok_and(|number: i64| number < *bound),
        }
    }
}

impl Test {
    fn parse(text: &str) -> Option<Self> {
        let word = |text: &str| {
            let text = text.trim();
            text.chars().all(is_word_character).then(|| text.to_owned())
        };
        let words = |text: &str| -> Option<Vec<String>> {
            let inside = text.trim().strip_prefix('(')?.strip_suffix(')')?;
            inside.split(',').map(word).collect()
        };
        let operators = ["!=", "==", "=", "notin", "in", ">", "<"];
        let operator = operators.into_iter().find(|each| text.starts_with(each))?;
        let rest = &text[operator.len()..];
        Some(match operator {
            "!=" => Self::NotAmong(vec![word(rest)?]),
            "notin" => Self::NotAmong(words(rest)?),
            "in" => Self::Among(words(rest)?),
            ">" => Self::Above(rest.trim().parse().ok()?),
            "<" => Self::Below(rest.trim().parse().ok()?),
            _ => Self::Among(vec![word(rest)?]),
        })
    }
}
