//! What a scope's values and variables are worked out from.

use std::cell::OnceCell;
use std::rc::Rc;

use caisson_model::FieldPath;

use crate::data::{Failure, Origin, Outcome};
use crate::evaluator::{self, ObjectLayer, ObjectReference, Placement};
use crate::flux::{Objects, Reference};
use crate::helm::ValuesText;
use crate::types::Place;
use crate::yaml::Source;

pub(super) struct ScopeSources {
    /// The layer of the lowest rank comes first.
    pub(super) layers: Vec<Layer>,
    pub(super) variables: VariableSources,
    pub(super) manifests: Manifests,
    pub(super) own_templates: Vec<u32>,
}

/// The sources are ordered by rank, from the lowest.
pub(super) struct VariableSources {
    pub(super) environment: Vec<evaluator::Variable>,
    pub(super) references: Vec<ObjectReference>,
    pub(super) inline: Option<u32>,
}

pub(super) enum Layer {
    File {
        text: ValuesText,
        placement: Placement,
        origin: Place,
    },
    Object(ObjectLayer),
    Template(evaluator::Site),
    Set(String),
}

impl Layer {
    pub(super) fn new(layer: evaluator::Layer) -> Self {
        match layer {
            evaluator::Layer::File(layer) => Self::File {
                text: ValuesText::of_file(Source::new(layer.file)),
                placement: layer.placement,
                origin: layer.origin,
            },
            evaluator::Layer::Object(layer) => Self::Object(layer),
            evaluator::Layer::Template(site) => Self::Template(site),
            evaluator::Layer::Set(argument) => Self::Set(argument),
        }
    }

    pub(super) fn origin(&self) -> Place {
        match self {
            Self::File { origin, .. } => origin.clone(),
            Self::Object(layer) => layer.reference.origin.clone(),
            Self::Template(site) => Origin::Template {
                template: site.template,
                path: FieldPath::default(),
            }
            .place(None),
            Self::Set(argument) => Place::Argument(format!("--set {argument}")),
        }
    }
}

/// The files under `sources`, read on first use.
pub(super) struct Manifests {
    files: Vec<Rc<Source>>,
    read: OnceCell<(Objects, Vec<Failure>)>,
}

impl Manifests {
    pub(super) fn new(files: Vec<Rc<Source>>) -> Self {
        Self {
            files,
            read: OnceCell::new(),
        }
    }

    pub(super) fn read(&self) -> &(Objects, Vec<Failure>) {
        self.read.get_or_init(|| {
            let mut objects = Objects::default();
            let failures = self
                .files
                .iter()
                .filter_map(|file| objects.read(file).err())
                .collect();
            (objects, failures)
        })
    }

    /// Fails if any file is broken, since an optional reference might name what is in it.
    pub(super) fn objects(&self) -> Outcome<&Objects> {
        let (objects, failures) = self.read();
        failures
            .first()
            .map_or(Ok(objects), |failure| Err(failure.clone()))
    }
}

pub(super) fn reference(written: &ObjectReference) -> Reference {
    Reference {
        kind: written.kind.as_str().into(),
        namespace: written.namespace.as_deref().map(Into::into),
        name: written.name.as_str().into(),
        optional: written.optional,
    }
}
