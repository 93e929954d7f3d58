//! One instance of a stack: its names, values, variables, locals and outputs.

use std::cell::OnceCell;
use std::rc::Rc;

use caisson_model::FieldPath;
use caisson_model::text::holds_masked_secret;

use super::World;
use super::layers::{Layer, Layers, masked_secret_warning, placeholder_warning};
use super::names::EvaluationSite;
use crate::data::{Failure, Marks, Origin, Outcome, Value};
use crate::evaluator::{self, ObjectReference};
use crate::flux::{Objects, Reference, Variables, inline_variables};
use crate::sops;
use crate::types::{Problem, Severity};
use crate::yaml::Source;

pub(super) struct Scope {
    pub(super) environment: Option<String>,
    pub(super) allow_nonsensitive: bool,
    /// The names are sorted.
    names: Vec<(String, u32)>,
    pub(super) values: Value,
    pub(super) locals: Value,
    pub(super) outputs: Value,
    /// A map in which a declared but unset variable is null.
    pub(super) variables: Value,
    pub(super) layers: Rc<Layers>,
    sources: Rc<VariableSources>,
    own_templates: Vec<u32>,
}

impl Scope {
    pub(super) fn new(world: &Rc<World>, id: u32, mut scope: evaluator::Scope) -> Self {
        let manifests = Rc::new(Manifests {
            files: scope.sources.into_iter().map(Source::new).collect(),
            read: OnceCell::new(),
        });
        let layers = scope.layers.into_iter().map(Layer::new).collect();
        let layers = Rc::new(Layers {
            world: world.clone(),
            layers,
            manifests: manifests.clone(),
        });
        let sources = Rc::new(VariableSources {
            world: world.clone(),
            manifests,
            environment: scope.variables,
            references: scope.substitute_from,
            inline: scope.substitute,
        });
        let lazy_map = |template: Option<u32>, root| {
            let world = world.clone();
            Value::lazy(move || match template {
                Some(template) => {
                    let written =
                        EvaluationSite::in_scope(&world, id).instantiate(template, root)?;
                    Ok(sops::with_written_marks(written, &format!("`{root}`")))
                }
                None => Ok(Value::map(Vec::new())),
            })
        };
        scope.names.sort_unstable();
        let (merged, gathered) = (layers.clone(), sources.clone());
        Self {
            environment: scope.environment,
            allow_nonsensitive: scope.allow_nonsensitive,
            names: scope.names,
            values: Value::lazy(move || merged.merge()),
            locals: lazy_map(scope.locals, "locals"),
            outputs: lazy_map(scope.outputs, "outputs"),
            variables: Value::lazy(move || {
                gathered
                    .gather(&mut Vec::new())
                    .map(|all| Value::map(all.into_iter().collect()))
            }),
            layers,
            sources,
            own_templates: scope.locals.into_iter().chain(scope.outputs).collect(),
        }
    }

    pub(super) fn node(&self, name: &str) -> Option<u32> {
        self.names
            .binary_search_by(|(held, _)| held.as_str().cmp(name))
            .ok()
            .map(|at| self.names[at].1)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|(name, _)| name.as_str())
    }

    /// Returns the mistakes and warnings that show without evaluating an expression.
    pub(super) fn check(&self, site: &EvaluationSite) -> Vec<Problem> {
        let (objects, unreadable) = self.layers.manifests.read();
        let (mut problems, mut failures) = (Vec::new(), unreadable.clone());
        failures.extend(self.sources.gather(&mut problems).err());
        self.layers.check(&mut failures, &mut problems);
        for template in &self.own_templates {
            site.check_template(*template, &mut failures);
        }
        problems.extend(objects.take_warnings().iter().map(Failure::warning));
        failures
            .iter()
            .map(Failure::error)
            .chain(problems)
            .collect()
    }
}

/// The files under `sources`, read on first use.
pub(super) struct Manifests {
    files: Vec<Rc<Source>>,
    read: OnceCell<(Objects, Vec<Failure>)>,
}

impl Manifests {
    fn read(&self) -> &(Objects, Vec<Failure>) {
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

/// The sources are ordered by rank, from the lowest.
struct VariableSources {
    world: Rc<World>,
    manifests: Rc<Manifests>,
    environment: Vec<evaluator::Variable>,
    references: Vec<ObjectReference>,
    inline: Option<u32>,
}

impl VariableSources {
    fn gather(&self, notes: &mut Vec<Problem>) -> Outcome<Variables> {
        let mut variables = Variables::new();
        for variable in &self.environment {
            let value = variable
                .value
                .as_deref()
                .map(Value::from)
                .unwrap_or_default();
            variables.insert(
                variable.name.as_str().into(),
                value.marked(&Marks::secret_if(variable.secret)),
            );
        }
        for written in &self.references {
            let here = |failure: Failure| failure.into_fatal().at(|| written.origin.clone());
            let (objects, reference) =
                (self.manifests.objects().map_err(here)?, reference(written));
            let found = objects.variables(&reference, None).map_err(here)?;
            if found.is_none() && !written.optional {
                notes.push(here(objects.not_found(&reference)).warning());
            }
            if found
                .iter()
                .flat_map(Variables::values)
                .any(|value| value.marks.is_encrypted())
            {
                notes.push(here(placeholder_warning(&reference.label())).warning());
            }
            for (name, value) in found.iter().flatten() {
                if value.as_str().is_some_and(holds_masked_secret) {
                    notes.push(
                        here(masked_secret_warning(&format!(
                            "key `{name}` of {}",
                            reference.label()
                        )))
                        .warning(),
                    );
                }
            }
            variables.extend(found.unwrap_or_default());
        }
        if let Some(template) = self.inline {
            let (inline, dropped) = inline_variables(&self.world.template(template)?.as_data());
            for (name, note) in dropped {
                let place = Origin::Template {
                    template,
                    path: FieldPath::key(&*name),
                }
                .place(None);
                notes.push(note.moved_to(place).problem(Severity::Debug));
            }
            variables.extend(inline);
        }
        Ok(variables
            .into_iter()
            .map(|(name, value)| (name.clone(), sops::variable(&name, value)))
            .collect())
    }
}
