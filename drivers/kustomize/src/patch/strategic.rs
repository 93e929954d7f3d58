//! Strategic merge patches.

use caisson_common::data::{Failure, Outcome, fail};
use caisson_common::yaml::Spelling;

use super::lists;
use super::merge_keys::Shape;
use crate::id::Id;
use crate::tree::{Map, Scalar, Tree};

pub(super) const DIRECTIVE: &str = "$patch";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Manner {
    /// The result is kustomize's, even where that changes what the patch does not name.
    Kustomize,
    /// Only what the patch names is changed.
    Plain,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Directive {
    Merge,
    Replace,
    Delete,
}

impl Directive {
    pub(super) fn of(patch: &Tree) -> Outcome<Self> {
        match &*patch.text_at(&[DIRECTIVE]) {
            "" | "merge" => Ok(Self::Merge),
            "replace" => Ok(Self::Replace),
            "delete" => Ok(Self::Delete),
            _ => fail("`$patch` must be `merge`, `replace` or `delete`"),
        }
    }
}

/// Returns the patched object, or `None` if the patch deletes it.
pub(crate) fn apply(object: Tree, patch: &Tree, manner: Manner) -> Outcome<Option<Tree>> {
    let spot = Spot {
        manner,
        shape: Shape::of(&Id::of(&object)),
        merge_keys: None,
        key: "",
        parent: None,
    };
    spot.merge(Some(object), Some(patch))
}

/// A place in the object.
#[derive(Clone, Copy)]
struct Spot<'a> {
    manner: Manner,
    shape: Shape,
    merge_keys: Option<&'static [&'static str]>,
    key: &'a str,
    parent: Option<&'a Spot<'a>>,
}

impl Spot<'_> {
    fn path(&self) -> String {
        match self.parent {
            Some(parent) if parent.parent.is_some() => format!("{}.{}", parent.path(), self.key),
            _ => self.key.to_owned(),
        }
    }

    fn blame(&self, failure: Failure) -> Failure {
        match self.parent {
            Some(_) => failure.within(&format!("`{}`", self.path())),
            None => failure,
        }
    }

    fn merge(&self, held: Option<Tree>, patch: Option<&Tree>) -> Outcome<Option<Tree>> {
        if patch.is_none() && self.manner == Manner::Plain {
            return Ok(held);
        }
        if patch.is_some_and(Tree::is_null) {
            return Ok(None);
        }
        match (held, patch) {
            (None, None) => Ok(None),
            // kustomize drops each key that has nothing after it, though not one that has `null`.
            (Some(Tree::Scalar(held)), None) => {
                let is_blank = matches!(&held.spelling, Spelling::Bare(text) if text.is_empty());
                Ok((!is_blank).then_some(Tree::Scalar(held)))
            }
            (Some(held), Some(_)) if held.is_null() => self.merge(None, patch),
            (Some(Tree::Scalar(held)), Some(Tree::Scalar(patch))) => {
                Ok(Some(Tree::Scalar(self.merge_scalar(&held, patch))))
            }
            (None, Some(Tree::Scalar(_))) => Ok(patch.cloned()),
            (Some(Tree::Map(held)), None | Some(Tree::Map(_))) => self.merge_map(held, patch),
            (None, Some(Tree::Map(_))) => self.merge_map(Map::default(), patch),
            (Some(Tree::List(held)), None | Some(Tree::List(_))) => self.merge_list(held, patch),
            (None, Some(Tree::List(_))) => self.merge_list(Vec::new(), patch),
            (Some(held), Some(patch)) => Err(self.blame(Failure::new(format!(
                "the patch has {} where the object has {}",
                patch.kind(),
                held.kind()
            )))),
        }
    }

    /// kustomize keeps the quotes of what it replaces, which turns a number into a string.
    fn merge_scalar(&self, held: &Scalar, patch: &Scalar) -> Scalar {
        if self.manner == Manner::Kustomize && held.is_quoted() {
            let spelling = held.spelling.clone();
            return Scalar {
                spelling,
                ..patch.quoted()
            };
        }
        patch.clone()
    }

    fn merge_map(&self, mut held: Map, patch: Option<&Tree>) -> Outcome<Option<Tree>> {
        let directive = patch.map_or(Ok(Directive::Merge), Directive::of);
        match directive.map_err(|failure| self.blame(failure))? {
            Directive::Delete => return Ok(None),
            Directive::Replace => held = Map::default(),
            Directive::Merge => {}
        }
        let mut keys: Vec<_> = held.entries.keys().cloned().collect();
        if let Some(Tree::Map(patch)) = patch {
            held.shape.join(&patch.shape);
            let is_new = |key: &&_| !held.entries.contains_key(*key);
            keys.extend(patch.entries.keys().filter(is_new).cloned());
        }
        for key in keys {
            if patch.is_some() && &*key == DIRECTIVE {
                continue;
            }
            if self.manner == Manner::Plain && is_other_directive(&key) {
                let failure = Failure::new(format!("the directive `{key}` is not supported"));
                return Err(self.blame(failure).help("use `$patch`, or a JSON Patch"));
            }
            let inner = Spot {
                manner: self.manner,
                shape: self.shape.field(&key),
                merge_keys: self.shape.merge_keys(&key),
                key: &key,
                parent: Some(self),
            };
            let patch = patch.and_then(|patch| patch.get(&key));
            if let Some(merged) = inner.merge(held.entries.remove(&key), patch)? {
                held.entries.insert(key, merged);
            }
        }
        Ok(Some(Tree::Map(held)))
    }

    fn merge_list(&self, mut held: Vec<Tree>, patch: Option<&Tree>) -> Outcome<Option<Tree>> {
        let written = patch.map_or(&[][..], Tree::items);
        let Some(keys) = self.merge_keys else {
            if self.manner == Manner::Plain
                && written.iter().any(|item| item.get(DIRECTIVE).is_some())
            {
                let failure =
                    Failure::new("this list is replaced as a whole, so it takes no `$patch`");
                return Err(self
                    .blame(failure)
                    .help("write all its items, or use a JSON Patch"));
            }
            return Ok(Some(patch.cloned().unwrap_or(Tree::List(held))));
        };
        let (directive, patches) =
            lists::split(written, keys).map_err(|failure| self.blame(failure))?;
        match directive {
            Directive::Delete => return Ok(None),
            Directive::Replace => held.clear(),
            Directive::Merge => {}
        }
        let item = Spot {
            merge_keys: None,
            ..*self
        };
        let merge = |held, patch: Option<&Tree>| item.merge(held, patch);
        let merged = match self.manner {
            Manner::Kustomize => lists::merge_as_kustomize(held, &patches, keys, &merge)?,
            Manner::Plain => lists::merge_in_place(held, &patches, keys, &merge)?,
        };
        Ok(Some(Tree::List(merged)))
    }
}

fn is_other_directive(key: &str) -> bool {
    [
        "$retainKeys",
        "$setElementOrder/",
        "$deleteFromPrimitiveList/",
    ]
    .iter()
    .any(|start| key.starts_with(start))
}
