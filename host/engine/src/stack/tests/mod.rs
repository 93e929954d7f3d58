//! Stack files in, diagnostics out.

mod fuzz;
mod keys;
mod nesting;
mod yaml;

use std::collections::BTreeMap;
use std::sync::Arc;

use caisson_model::SourceFile;
use caisson_syntax::Node;
use expect_test::Expect;

use super::model::Tree;
use crate::inputs::{InputError, Inputs};
use crate::options::Overrides;
pub(crate) use keys::EVERYTHING;

/// A project's folder. Every variable holds its own name in lower case.
#[derive(Default)]
struct Files(BTreeMap<String, Vec<u8>>);

impl Files {
    /// Text is `caisson.yaml` until a line `=== PATH` starts another file.
    fn of(fixture: &str) -> Self {
        let mut parts = fixture.strip_prefix('\n').unwrap_or(fixture).split("=== ");
        let root = parts
            .next()
            .filter(|text| !text.is_empty())
            .map(|text| ("caisson.yaml", text));
        let others = parts.map(|part| part.split_once('\n').unwrap());
        Self(
            root.into_iter()
                .chain(others)
                .map(|(path, text)| (path.to_owned(), text.into()))
                .collect(),
        )
    }
}

impl Inputs for Files {
    fn read(&self, path: &str, within: Option<&str>) -> Result<Vec<u8>, InputError> {
        assert!(
            within.is_none_or(|folder| super::paths::is_inside(path, folder)),
            "{path} was read within {within:?}"
        );
        self.0.get(path).cloned().ok_or(InputError::NotFound)
    }

    fn list(&self, path: &str, _: Option<&str>) -> Result<Option<Vec<String>>, InputError> {
        let below: Vec<_> = self
            .0
            .keys()
            .filter(|file| file.starts_with(&format!("{path}/")))
            .cloned()
            .collect();
        if below.is_empty() {
            self.read(path, None).map(|_| None)
        } else {
            Ok(Some(below))
        }
    }

    fn variable(&self, name: &str) -> Result<Option<String>, InputError> {
        Ok(Some(name.to_lowercase()))
    }

    fn credential_variable(&self, name: &str) -> Result<Option<String>, InputError> {
        self.variable(name)
    }
}

fn load(fixture: &str) -> Tree {
    super::load(&Files::of(fixture), &Overrides::default())
}

fn report(tree: &Tree) -> String {
    tree.diagnostics
        .iter()
        .map(|each| {
            format!(
                "{each}{}\n",
                if each.hides_excerpt() {
                    " [concealed]"
                } else {
                    ""
                }
            )
        })
        .collect()
}

#[track_caller]
fn check(fixture: &str, expected: Expect) {
    expected.assert_eq(&report(&load(fixture)));
}

/// Parses YAML that has no mistakes.
#[track_caller]
pub(crate) fn node(text: &str) -> Node {
    let parsed = caisson_syntax::parse(&Arc::new(SourceFile {
        name: "test.yaml".into(),
        text: text.into(),
    }));
    assert_eq!(parsed.diagnostics, []);
    parsed.root.unwrap()
}
