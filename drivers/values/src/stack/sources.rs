//! What a scope's values and variables are worked out from.

use std::cell::OnceCell;
use std::rc::Rc;

use caisson_model::FieldPath;
use caisson_model::values::ObstacleKind;

use crate::data::{Failure, Origin, Outcome};
use crate::decryption::{Decryption, Decryptions};
use crate::evaluator::{self, ObjectLayer, ObjectReference, Placement};
use crate::flux::{Objects, Reference};
use crate::helm::ValuesText;
use crate::types::{Place, SourceFile};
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
    pub(super) fn new(layer: evaluator::Layer, decryptions: &Decryptions) -> Self {
        match layer {
            evaluator::Layer::File(layer) => {
                let source = Source::new(layer.file);
                let decryption = decryptions.of(&source);
                Self::File {
                    text: ValuesText::of_file(source, decryption),
                    placement: layer.placement,
                    origin: layer.origin,
                }
            }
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
    files: Vec<(Rc<Source>, Rc<Decryption>)>,
    read: OnceCell<(Objects, Vec<Failure>)>,
}

impl Manifests {
    pub(super) fn new(files: Vec<SourceFile>, decryptions: &Decryptions) -> Self {
        let sources = files.into_iter().map(Source::new);
        Self {
            files: sources
                .map(|source| (source.clone(), decryptions.of(&source)))
                .collect(),
            read: OnceCell::new(),
        }
    }

    pub(super) fn read(&self) -> &(Objects, Vec<Failure>) {
        self.read.get_or_init(|| {
            let mut objects = Objects::default();
            let failures = self
                .files
                .iter()
                .filter_map(|(file, decryption)| objects.read(file, decryption).err())
                .collect();
            (objects, failures)
        })
    }

    /// Warns of the files that the user's keys do not open, even if no reference names them. One
    /// warning stands for all, since a folder may hold every Secret of another environment.
    pub(super) fn wrong_key_warning(&self) -> Option<Failure> {
        let mut closed_files = Vec::new();
        for (file, decryption) in &self.files {
            if let Some(obstacle) = &decryption.obstacle
                && obstacle.kind == ObstacleKind::WrongKey
            {
                closed_files.push((file, obstacle));
            }
        }
        let (file, obstacle) = closed_files.first()?;
        let message = format!(
            "{} file(s) under `sources` stay encrypted, since {}",
            closed_files.len(),
            obstacle.reason
        );
        let warning = Failure::new(message).help(&obstacle.advice);
        Some(warning.moved_to(file.place_of_bytes(0..0, true)))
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
