//! A place among an object's settings, with what the recipe says of it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use caisson_sdk::{Path, Segment};

use crate::recipe::{Field, FieldPath};

static PLAIN: LazyLock<Field> = LazyLock::new(Field::default);

#[derive(Clone)]
pub(super) struct Spot<'a> {
    fields: &'a BTreeMap<FieldPath, Field>,
    /// The recipe names the spot so.
    pub pattern: FieldPath,
    pub path: Path,
    /// A message may name this much of the path. The keys within a secret are secret too.
    pub shown: Path,
    pub rules: &'a Field,
    /// These rules give the spelling. A list's spelling is that of its elements.
    pub spelled_by: &'a Field,
    pub is_secret: bool,
    /// The spot is an entry of an exact map, which a read shows just as it is stored.
    pub is_exact_entry: bool,
    /// No mask, reference or unusual spelling is guessed at. See `Collection::is_strict`.
    pub is_strict: bool,
}

impl<'a> Spot<'a> {
    pub(super) fn root(fields: &'a BTreeMap<FieldPath, Field>, is_strict: bool) -> Self {
        Self {
            fields,
            pattern: String::new(),
            path: Path::root(),
            shown: Path::root(),
            rules: &PLAIN,
            spelled_by: &PLAIN,
            is_secret: false,
            is_exact_entry: false,
            is_strict,
        }
    }

    pub(super) fn key(&self, name: &str) -> Self {
        let pattern = if self.pattern.is_empty() {
            name.to_owned()
        } else {
            format!("{}.{name}", self.pattern)
        };
        self.inner(pattern, self.path.key(name))
    }

    pub(super) fn element(&self, index: usize) -> Self {
        self.inner(format!("{}[]", self.pattern), self.path.index(index))
    }

    pub(super) fn step(&self, segment: &Segment) -> Self {
        match segment {
            Segment::Key(name) => self.key(name),
            Segment::Index(index) => self.element(*index as usize),
            Segment::Keyed(_) => self.element(0),
        }
    }

    pub(super) fn at(&self, path: &Path) -> Self {
        let steps = path.0.iter();
        steps.fold(self.clone(), |spot, segment| spot.step(segment))
    }

    fn inner(&self, pattern: FieldPath, path: Path) -> Self {
        let rules = self.fields.get(&pattern).unwrap_or(&PLAIN);
        let has_spelling = rules.spelling.is_some() || !rules.synonyms.is_empty();
        Self {
            fields: self.fields,
            pattern,
            shown: if self.is_secret {
                self.shown.clone()
            } else {
                path.clone()
            },
            path,
            rules,
            spelled_by: if has_spelling { rules } else { self.spelled_by },
            is_secret: self.is_secret || rules.secret,
            is_exact_entry: self.rules.exact,
            is_strict: self.is_strict,
        }
    }
}

/// Returns the rest of a pattern that lies below another one.
pub(super) fn below<'a>(pattern: &'a str, outer: &str) -> Option<&'a str> {
    let rest = pattern.strip_prefix(outer)?;
    rest.strip_prefix('.')
        .or_else(|| rest.starts_with("[]").then_some(rest))
}

/// Returns the path of a pattern that leads through no list.
pub(super) fn path_of(pattern: &str) -> Path {
    let keys = pattern.split('.').map(|key| Segment::Key(key.to_owned()));
    Path(keys.collect())
}
