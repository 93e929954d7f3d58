//! Takes the engine's definitions into the world.

use std::rc::Rc;

use caisson_model::long_texts;
use caisson_model::values::{ScopeId, TemplateId};

use super::inputs;
use super::layers::Layers;
use super::names::EvaluationSite;
use super::scope::Scope;
use super::sources::{Layer, Manifests, ScopeSources, VariableSources};
use super::template::Tree;
use super::variables;
use super::world::World;
use crate::data::{Failure, Marks, Need, Note, Value};
use crate::decryption::Decryptions;
use crate::evaluator::{self, Definition};
use crate::sops;

pub(crate) fn define(world: &Rc<World>, definition: Definition) {
    match definition {
        Definition::Template((id, template)) => {
            world.define_template(id, Tree::compile(id, template).map(Rc::new));
        }
        Definition::Scope((id, scope)) => {
            world.define_scope(id, Rc::new(new_scope(world, id, scope)));
        }
        Definition::Node((id, node)) => world.define_node(id, node),
        Definition::File((key, text)) => {
            let failure = |reason| Failure::new(format!("cannot read `{}`: {reason}", key.path));
            let marks = file_marks(&key.path, text.as_deref().unwrap_or_default());
            let text = text
                .map(|text| file_value(text).marked(&marks))
                .map_err(failure);
            world
                .input(Need::File {
                    scope: key.scope,
                    path: key.path.into(),
                })
                .set(text);
        }
        Definition::CredentialVariable((name, _)) if name == long_texts::REQUEST => {
            world.want_appendix();
        }
        Definition::CredentialVariable((name, value)) => {
            let value = value
                .map(|text| Value::from(text).marked(&Marks::SECRET))
                .unwrap_or_default();
            let value = sops::variable(&name, value);
            world.input(Need::Variable(name.into())).set(Ok(value));
        }
    }
}

fn new_scope(world: &Rc<World>, id: u32, mut scope: evaluator::Scope) -> Scope {
    let decryptions = Decryptions::take_from(&mut scope.sources);
    let layers = scope.layers.into_iter();
    let sources = Rc::new(ScopeSources {
        manifests: Manifests::new(scope.sources, &decryptions),
        layers: layers
            .map(|layer| Layer::new(layer, &decryptions))
            .collect(),
        variables: VariableSources {
            environment: scope.variables,
            references: scope.substitute_from,
            inline: scope.substitute,
        },
        own_templates: scope.locals.into_iter().chain(scope.outputs).collect(),
    });
    let lazy_map = |template: Option<u32>, root| {
        let world = world.clone();
        Value::lazy(move || match template {
            Some(template) => {
                let written = EvaluationSite::in_scope(&world, id).instantiate(template, root)?;
                Ok(sops::with_written_marks(written, &format!("`{root}`")))
            }
            None => Ok(Value::map(Vec::new())),
        })
    };
    scope.names.sort_unstable();
    let mut values = {
        let (world, sources) = (world.clone(), sources.clone());
        Value::lazy(move || Layers::new(&world, &sources).merge())
    };
    let mut environment = scope.environment.map(Value::from).unwrap_or_default();
    if let Ok(interface) = world.template(TemplateId::interface_of(ScopeId(id)).0) {
        let interface = interface.as_data();
        if let Some(schema) = interface.at(&["schema"]) {
            values = inputs::shaped_by(&values, schema);
        }
        if inputs::is_set(&interface, "unknownValues") {
            values = Value::unknown(Marks::default());
        }
        if inputs::is_set(&interface, "unknownEnvironment") {
            environment = Value::unknown(Marks::default());
        }
    }
    let variables = {
        let (world, sources) = (world.clone(), sources.clone());
        Value::lazy(move || {
            variables::gather(&world, &sources, &mut Vec::new())
                .map(|all| Value::map(all.into_iter().collect()))
        })
    };
    Scope {
        environment,
        allow_nonsensitive: scope.allow_nonsensitive,
        names: scope.names,
        values,
        locals: lazy_map(scope.locals, "locals"),
        outputs: lazy_map(scope.outputs, "outputs"),
        variables,
        sources,
    }
}

/// The value is a copy of the text, and an answer that holds it is a little longer than the text
/// was. Freeing a margin along with the text lets that answer reuse the memory. To touch new memory
/// takes four times as long as the copy itself.
fn file_value(text: String) -> Value {
    let margin = std::hint::black_box(Vec::<u8>::with_capacity(text.len() / 8));
    let value = Value::from(text);
    drop(margin);
    value
}

fn file_marks(path: &str, text: &str) -> Marks {
    let marks = sops::file_marks(path, text);
    if text.starts_with('\u{feff}') {
        marks.and(&Marks::note(Note::ByteOrderMark))
    } else {
        marks
    }
}
