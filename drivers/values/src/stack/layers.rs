//! The layers that make up a scope's `values`, and which of them set a path.

use std::rc::Rc;

use caisson_model::text::holds_masked_secret;
use caisson_model::{FieldPath, Segment};

use super::expansion;
use super::sources::{Layer, Manifests, ScopeSources, reference};
use super::world::World;
use crate::data::json::{self, Form};
use crate::data::{Failure, Marks, Origin, Outcome, Value};
use crate::evaluator::{Contribution, Placement};
use crate::helm::{self, ValuesText};
use crate::sops;
use crate::types::{Place, Problem};

pub(super) struct Layers<'a> {
    world: &'a Rc<World>,
    /// The layer of the lowest rank comes first.
    layers: &'a [Layer],
    manifests: &'a Manifests,
}

/// `marks` are those of the placeholders, and may say why the host did not decrypt them.
pub(super) fn placeholder_warning(label: &str, marks: &Marks) -> Failure {
    let warning = Failure::new(format!(
        "{label} is encrypted with SOPS, so placeholders stand for its values"
    ));
    match sops::obstacle_among(marks) {
        Some(obstacle) => warning.help(sops::advice(Some(&obstacle))),
        None => warning.help("decrypt it first if resources need the real values"),
    }
}

pub(super) fn masked_secret_warning(what: &str) -> Failure {
    Failure::new(format!(
        "{what} holds the text `(secret)`, which is what Caisson prints in place of a secret"
    ))
    .help(
        "if it comes from `caisson output` or another command, give that command `--show-secrets`",
    )
}

fn empty() -> Value {
    Value::map(Vec::new())
}

impl<'a> Layers<'a> {
    pub(super) fn new(world: &'a Rc<World>, sources: &'a ScopeSources) -> Self {
        Self {
            world,
            layers: &sources.layers,
            manifests: &sources.manifests,
        }
    }

    pub(super) fn merge(&self) -> Outcome<Value> {
        self.layers
            .iter()
            .try_fold(empty(), |values, layer| self.apply(layer, &values))
    }

    fn text<'b>(&self, layer: &'b Layer) -> Outcome<Option<(ValuesText, &'b Placement)>> {
        Ok(match layer {
            Layer::File {
                text, placement, ..
            } => Some((text.clone(), placement)),
            Layer::Object(layer) => {
                let text = self.manifests.objects()?.values_text(
                    &reference(&layer.reference),
                    layer.values_key.as_deref(),
                    None,
                )?;
                text.map(|text| (text, &layer.placement))
            }
            Layer::Template(_) | Layer::Set(_) => None,
        })
    }

    /// A broken layer is a mistake in the stack, which `try` must not hide.
    fn apply(&self, layer: &Layer, values: &Value) -> Outcome<Value> {
        let applied = match layer {
            Layer::Template(site) => expansion::site(self.world, site)
                .instantiate(site.template, "values")
                .map(|inline| {
                    if inline.is_null() {
                        values.clone()
                    } else {
                        helm::merge(values, &sops::with_marks(&inline, "`values`"))
                    }
                }),
            // The commas in ciphertext would be read as more assignments, and the error would
            // advise escaping them.
            Layer::Set(argument) if sops::holds_ciphertext(argument) => {
                Err(sops::ciphertext_refusal())
            }
            Layer::Set(argument) => helm::apply_argument(values, argument)
                .map(|applied| sops::with_marks(&applied, "`--set`")),
            _ => self.text(layer).and_then(|text| {
                text.map_or(Ok(values.clone()), |(text, placement)| {
                    let placement = caisson_model::values::Placement {
                        target_path: placement.target_path.clone(),
                        literal: placement.literal,
                    };
                    text.apply(values, &placement)
                })
            }),
        };
        applied.map_err(|failure| failure.into_fatal().at(|| layer.origin()))
    }

    /// Reports every broken layer, not only the first.
    pub(super) fn check(&self, failures: &mut Vec<Failure>, warnings: &mut Vec<Problem>) {
        let mut values = empty();
        for layer in self.layers {
            match self.apply(layer, &values) {
                Ok(applied) => values = applied,
                Err(failure) => failures.push(failure),
            }
            if let Layer::Template(site) = layer {
                expansion::site(self.world, site).check_template(site.template, failures);
            }
            warnings.extend(
                self.warnings(layer)
                    .into_iter()
                    .map(|warning| warning.at(|| layer.origin()).warning()),
            );
        }
    }

    /// Warns of stand-ins where the layer should have real values.
    fn warnings(&self, layer: &Layer) -> Vec<Failure> {
        let (text, label) = match (layer, self.text(layer)) {
            (Layer::Set(argument), _) if holds_masked_secret(argument) => {
                return vec![masked_secret_warning("this")];
            }
            (Layer::Object(object), Ok(Some((text, _)))) => {
                (text, reference(&object.reference).label())
            }
            (Layer::File { text, .. }, _) => (text.clone(), "this file".to_owned()),
            _ => return Vec::new(),
        };
        let mut warnings = Vec::new();
        if !sops::holds_encrypted(&text.text) && !text.text.contains(caisson_model::SECRET_TEXT) {
            return warnings;
        }
        // The text may have these only in a comment.
        let Ok(own) = self.apply(layer, &empty()) else {
            return warnings;
        };
        let marks = sops::release_documents(&own).all_marks();
        if marks.is_encrypted() {
            warnings.push(placeholder_warning(&label, &marks));
        }
        own.for_each_part(&mut |path, part| {
            if part.as_str().is_some_and(holds_masked_secret) {
                warnings.push(masked_secret_warning(&format!(
                    "`{}` in {}",
                    shown_path(&own, path),
                    text.label
                )));
            }
        });
        warnings
    }

    /// Returns each layer that sets the path, or that replaces something on the way to it. The one
    /// that wins comes first.
    pub(super) fn explain(&self, path: &[Segment]) -> Outcome<Vec<Contribution>> {
        let (mut contributions, mut values) = (Vec::new(), empty());
        for layer in self.layers {
            let had_path = settled(&values).follow(path).0 == path.len();
            values = self.apply(layer, &values)?;
            let (followed, own) = settled(&self.apply(layer, &empty())?).follow(path);
            let (reached, result) = settled(&values).follow(path);
            let is_path_write = matches!(layer, Layer::Set(_))
                || self
                    .text(layer)?
                    .is_some_and(|(_, at)| at.target_path.is_some());
            // A write at an index pads a fresh list with nulls that it does not really set.
            let is_padding = is_path_write && own.is_null() && had_path && !result.is_null();
            let sets = (followed == path.len() && !is_padding) || own.is_unknown();
            if sets || (had_path && reached < path.len()) {
                sops::refuse_wrong_key(&own.all_marks())
                    .map_err(|failure| failure.at(|| layer.origin()))?;
                let value = json::write(own.shown()?, Form::Marked);
                contributions.insert(
                    0,
                    Contribution {
                        place: self.locate(layer, &path[..followed])?,
                        value,
                    },
                );
            }
        }
        Ok(contributions)
    }

    fn locate(&self, layer: &Layer, path: &[Segment]) -> Outcome<Place> {
        Ok(match (layer, self.text(layer)?) {
            (Layer::Template(site), _) => {
                let written = self.world.template(site.template)?.as_data();
                Origin::Template {
                    template: site.template,
                    path: written.indexed(path),
                }
                .place(None)
            }
            (
                _,
                Some((
                    text,
                    Placement {
                        target_path: None, ..
                    },
                )),
            ) => text.locate(path),
            (_, Some((text, _))) => text.place(None),
            (_, None) => layer.origin(),
        })
    }
}

fn settled(value: &Value) -> Value {
    value.settle_deep().0
}

/// After a comma in a secret value, the keys are part of that secret.
fn shown_path(values: &Value, path: &FieldPath) -> String {
    if values.shown().is_ok() {
        path.to_string()
    } else {
        caisson_model::SECRET_TEXT.to_owned()
    }
}
