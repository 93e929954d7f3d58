//! Kubernetes objects read from files.

use std::ops::Range;
use std::rc::Rc;

use crate::data::{Failure, Text, Value};
use crate::decryption::Decryption;
use crate::types::Place;
use crate::yaml::{Child, Dialect, Node, Position, Reader, Source};

#[derive(Clone)]
pub struct Manifest {
    /// After decryption or substitution, this differs from what `node` holds.
    pub value: Value,
    pub node: Rc<Node>,
    pub source: Rc<Source>,
    pub decryption: Rc<Decryption>,
}

/// Returns the objects in a file, with the items of a `List` taken out. Other documents are passed
/// over.
pub fn read(source: &Rc<Source>, decryption: &Rc<Decryption>) -> (Vec<Manifest>, Option<Failure>) {
    let mut manifests = Vec::new();
    if let Err(failure) = decryption.refuse_if_altered(source) {
        return (manifests, Some(failure));
    }
    let mut position = 0;
    for document in Reader::new(&source.text, Dialect::Kustomize) {
        match document {
            Ok(node) if node.value.is_null() => {}
            Ok(node) => {
                let manifest = Manifest {
                    value: decryption.document(position, &node.value),
                    node,
                    source: source.clone(),
                    decryption: decryption.clone(),
                };
                gather(manifest, &mut manifests);
                position += 1;
            }
            Err(error) if looks_like_manifests(&source.text) => {
                let secret = source.text.contains("Secret");
                return (
                    manifests,
                    Some(
                        error
                            .failure(secret)
                            .moved_to(source.place(&error.span, secret)),
                    ),
                );
            }
            Err(_) => break,
        }
    }
    (manifests, None)
}

/// Returns whether a text that is not YAML was meant as objects, and not as something like a
/// chart's template.
fn looks_like_manifests(text: &str) -> bool {
    let is_go_template = ["{{-", "{{ .", "{{.", "{{ include", "{{ template"]
        .iter()
        .any(|action| text.contains(action));
    let is_for_flux = text.contains("toolkit.fluxcd.io/");
    text.contains("apiVersion") && text.contains("kind") && (is_for_flux || !is_go_template)
}

fn gather(manifest: Manifest, manifests: &mut Vec<Manifest>) {
    let (Some(version), Some(kind)) = (manifest.text(&["apiVersion"]), manifest.text(&["kind"]))
    else {
        return;
    };
    if kind.ends_with("List")
        && let Some(written) = manifest.node.field("items")
        && let Some(items) = manifest.value.at(&["items"])
    {
        for (position, value) in items.items().into_iter().flatten().enumerate() {
            let child = written.node.element(position).unwrap_or(written);
            let item = Manifest {
                value,
                node: child.node.clone(),
                ..manifest.clone()
            };
            gather(item, manifests);
        }
    } else if manifest.name().is_some() && !version.starts_with("kustomize.config.k8s.io/") {
        manifests.push(manifest);
    }
}

impl Manifest {
    pub fn text(&self, keys: &[&str]) -> Option<Text> {
        self.value
            .at(keys)?
            .to_text()
            .ok()
            .filter(|text| !text.is_empty())
    }

    pub fn name(&self) -> Option<Text> {
        self.text(&["metadata", "name"])
    }

    /// Returns the name for a message, unless it was encrypted.
    pub fn public_name(&self) -> Option<&str> {
        let name = self.value.at(&["metadata", "name"])?;
        if name.marks.is_secret() {
            return None;
        }
        name.as_str()
    }

    pub fn namespace(&self) -> Option<Text> {
        self.text(&["metadata", "namespace"])
    }

    /// Returns whether the object is of this kind, and its API version starts with this prefix.
    pub fn is(&self, api: &str, kind: &str) -> bool {
        let field = |key| {
            self.value
                .at(&[key])
                .and_then(Value::as_str)
                .unwrap_or_default()
        };
        field("kind") == kind && field("apiVersion").starts_with(api)
    }

    pub fn is_kustomization(&self) -> bool {
        self.is("kustomize.toolkit.fluxcd.io/", "Kustomization")
    }

    pub fn has_post_build(&self) -> bool {
        self.value.at(&["spec", "postBuild"]).is_some()
    }

    pub fn is_secret(&self) -> bool {
        self.is("v1", "Secret")
    }

    /// Returns whether the object has an operator make a Secret.
    pub fn promises_secret(&self) -> bool {
        self.is("external-secrets.io/", "ExternalSecret")
            || self.is("bitnami.com/", "SealedSecret")
            || self.is("onepassword.com/", "OnePasswordItem")
    }

    /// Returns whether a message must not quote the object.
    pub fn holds_secrets(&self) -> bool {
        self.is_secret() || self.value.all_marks().is_secret()
    }

    /// Returns a label such as `HelmRelease apps/web`.
    pub fn label(&self) -> String {
        Self::label_of(&self.value)
    }

    pub fn label_of(object: &Value) -> String {
        let shown = |keys: &[&str]| match object.at(keys)? {
            value if value.marks.is_secret() => Some(caisson_model::SECRET_TEXT.into()),
            value => value.to_text().ok().filter(|text| !text.is_empty()),
        };
        let (kind, name) = (
            shown(&["kind"]).unwrap_or_default(),
            shown(&["metadata", "name"]).unwrap_or_default(),
        );
        label(&kind, shown(&["metadata", "namespace"]).as_deref(), &name)
    }

    pub fn child(&self, keys: &[&str]) -> Option<&Child> {
        let (first, rest) = keys.split_first()?;
        rest.iter()
            .try_fold(self.node.field(first)?, |child, key| child.node.field(key))
    }

    pub fn span(&self, keys: &[&str]) -> Range<Position> {
        let child = self
            .child(keys)
            .or_else(|| self.child(&["metadata", "name"]));
        child.map_or(&self.node.span, |child| &child.span).clone()
    }

    /// Returns where the field is written, or else where the object's name is.
    pub fn place(&self, keys: &[&str]) -> Place {
        self.source.place(&self.span(keys), self.is_secret())
    }

    /// Returns where this text first appears in the object, or else where the object's name is.
    pub fn place_of_text(&self, text: &str) -> Place {
        let (whole, start) = (
            &self.source.text,
            self.node.span.start.offset(&self.source.text),
        );
        let Some(found) = whole[start..].find(text).map(|at| start + at) else {
            return self.place(&[]);
        };
        self.source
            .place_of_bytes(found..found + text.len(), self.is_secret())
    }

    pub fn element_place(&self, keys: &[&str], position: usize) -> Place {
        let element = self
            .child(keys)
            .and_then(|list| list.node.element(position));
        let span = element.map(|element| &element.node.field("name").unwrap_or(element).span);
        span.map_or_else(
            || self.place(keys),
            |span| self.source.place(span, self.is_secret()),
        )
    }
}

pub fn label(kind: &str, namespace: Option<&str>, name: &str) -> String {
    namespace.map_or_else(
        || format!("{kind} {name}"),
        |namespace| format!("{kind} {namespace}/{name}"),
    )
}
