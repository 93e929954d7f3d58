//! Between the model's evaluator types and those generated from `wit/values`.
//!
//! The browser's engine includes this file too, so it names the generated modules
//! only as `super::evaluator` and `super::types`.

use caisson_model::values::{
    Answer, Contribution, Definition, EvaluatorError, Expansion, Layer, Need, Node, NodeId,
    ObjectReference, Place, Placement, Problem, Query, Scope, ScopeId, Site, TemplateId,
};
use caisson_model::{FieldPath, Segment, Severity, SourceFile, Value, long_texts};

use super::{evaluator as wit, types};

/// A reset forgets the request for an appendix, so it goes along with any definitions.
pub(super) fn definitions(definitions: Vec<Definition>) -> Vec<wit::Definition> {
    let mut converted: Vec<_> = definitions.into_iter().map(definition).collect();
    if !converted.is_empty() {
        let request = (long_texts::REQUEST.to_owned(), None);
        converted.push(wit::Definition::CredentialVariable(request));
    }
    converted
}

fn definition(definition: Definition) -> wit::Definition {
    match definition {
        Definition::Template(id, template) => {
            let raw = template.raw.into_iter().map(path).collect();
            wit::Definition::Template((
                id.0,
                wit::Template {
                    tree: json(&template.tree),
                    raw,
                },
            ))
        }
        Definition::Scope(id, defined) => wit::Definition::Scope((id.0, scope(*defined))),
        Definition::Node(id, Node::Value(value)) => {
            wit::Definition::Node((id.0, wit::Node::Value(json(&value))))
        }
        Definition::Node(id, Node::Collection(keys)) => {
            wit::Definition::Node((id.0, wit::Node::Collection(names(keys))))
        }
        Definition::Node(id, Node::Stack(scope)) => {
            wit::Definition::Node((id.0, wit::Node::Stack(scope.0)))
        }
        Definition::File { scope, path, text } => wit::Definition::File((
            wit::FileKey {
                scope: scope.0,
                path,
            },
            text,
        )),
        Definition::CredentialVariable { name, value } => {
            wit::Definition::CredentialVariable((name, value))
        }
    }
}

pub(super) fn query(query: Query) -> wit::Query {
    match query {
        Query::Value(at) => wit::Query::Value(site(at)),
        Query::Condition(at, node) => wit::Query::Condition((site(at), node.0)),
        Query::Credentials(at) => wit::Query::Credentials(site(at)),
        Query::Keys(scope, of) => wit::Query::Keys((scope.0, expansion(of))),
        Query::CheckScope(scope) => wit::Query::CheckScope(scope.0),
        Query::CheckTemplate {
            scope,
            template,
            each,
            this,
            credentials,
        } => wit::Query::CheckTemplate(wit::TemplateCheck {
            scope: scope.0,
            template: template.0,
            each,
            this,
            credentials,
        }),
        Query::Explain(scope, at) => wit::Query::Explain((scope.0, path(at))),
    }
}

pub(super) fn answer(answer: wit::Answer) -> Result<Answer, EvaluatorError> {
    let nodes = |reads: Vec<u32>| reads.into_iter().map(NodeId).collect();
    let contribution = |given: wit::Contribution| {
        Ok(Contribution {
            value: value(given.value)?,
            place: model_place(given.place),
        })
    };
    Ok(match answer {
        wit::Answer::Value(found) => Answer::Value {
            value: value(found.value)?,
            reads: nodes(found.reads),
        },
        wit::Answer::Keys(found) => Answer::Keys {
            keys: found.keys,
            reads: nodes(found.reads),
        },
        wit::Answer::Needs(needs) => Answer::Needs(needs.into_iter().map(need).collect()),
        wit::Answer::Failed(problems) => {
            Answer::Failed(problems.into_iter().map(problem).collect())
        }
        wit::Answer::Checked(problems) => {
            Answer::Checked(problems.into_iter().map(problem).collect())
        }
        wit::Answer::Explained(all) => Answer::Explained(
            all.into_iter()
                .map(contribution)
                .collect::<Result<_, _>>()?,
        ),
    })
}

fn value(json: String) -> Result<Value, EvaluatorError> {
    long_texts::read(json).map_err(|error| {
        EvaluatorError(format!(
            "the values component answered with bad JSON: {error}"
        ))
    })
}

pub(super) fn problem(problem: types::Problem) -> Problem {
    let severity = match problem.severity {
        types::Severity::Error => Severity::Error,
        types::Severity::Warning => Severity::Warning,
        types::Severity::Debug => Severity::Debug,
    };
    Problem {
        severity,
        message: problem.message,
        help: problem.help,
        place: model_place(problem.place),
    }
}

pub(super) fn file(file: &SourceFile) -> types::SourceFile {
    types::SourceFile {
        name: file.name.clone(),
        text: file.text.clone(),
    }
}

fn json(value: &Value) -> String {
    serde_json::to_string(value).expect("a value has only string keys")
}

fn names(names: Vec<(String, NodeId)>) -> Vec<(String, u32)> {
    names
        .into_iter()
        .map(|(name, node)| (name, node.0))
        .collect()
}

fn scope(scope: Scope) -> wit::Scope {
    let variables = scope.variables.into_iter();
    wit::Scope {
        environment: scope.environment,
        names: names(scope.names),
        layers: scope.layers.into_iter().map(layer).collect(),
        sources: scope.sources.iter().map(|source| file(source)).collect(),
        substitute: scope.substitute.map(|id| id.0),
        substitute_from: scope
            .substitute_from
            .into_iter()
            .map(object_reference)
            .collect(),
        variables: variables
            .map(|one| wit::Variable {
                name: one.name,
                value: one.value,
                secret: one.secret,
            })
            .collect(),
        locals: scope.locals.map(|id| id.0),
        outputs: scope.outputs.map(|id| id.0),
        allow_nonsensitive: scope.allow_nonsensitive,
    }
}

fn layer(layer: Layer) -> wit::Layer {
    let placed = |Placement {
                      target_path,
                      literal,
                  }| wit::Placement {
        target_path,
        literal,
    };
    match layer {
        Layer::File {
            file: source,
            placement,
            origin,
        } => wit::Layer::File(wit::FileLayer {
            file: file(&source),
            placement: placed(placement),
            origin: place(origin),
        }),
        Layer::Object {
            reference,
            values_key,
            placement,
        } => wit::Layer::Object(wit::ObjectLayer {
            reference: object_reference(reference),
            values_key,
            placement: placed(placement),
        }),
        Layer::Template(at) => wit::Layer::Template(site(at)),
        Layer::Set(assignment) => wit::Layer::Set(assignment),
    }
}

fn object_reference(
    ObjectReference {
        kind,
        name,
        namespace,
        optional,
        origin,
    }: ObjectReference,
) -> wit::ObjectReference {
    wit::ObjectReference {
        kind,
        name,
        namespace,
        optional,
        origin: place(origin),
    }
}

fn site(site: Site) -> wit::Site {
    let each = site.each.map(|each| wit::Each {
        expansion: expansion(each.expansion),
        key: each.key.to_string(),
    });
    wit::Site {
        scope: site.scope.0,
        template: site.template.0,
        each,
    }
}

fn expansion(expansion: Expansion) -> wit::Expansion {
    wit::Expansion {
        for_each: expansion.for_each.0,
        key: expansion.key.map(|id| id.0),
    }
}

fn need(need: wit::Need) -> Need {
    match need {
        wit::Need::Node(id) => Need::Node(NodeId(id)),
        wit::Need::File(key) => Need::File {
            scope: ScopeId(key.scope),
            path: key.path,
        },
        wit::Need::Variable(name) => Need::Variable(name),
    }
}

fn path(path: FieldPath) -> Vec<types::Segment> {
    let segment = |segment| match segment {
        Segment::Key(key) => types::Segment::Key(key),
        Segment::Index(index) => types::Segment::Index(index),
        Segment::Keyed(field, text) => types::Segment::Keyed((field, text)),
    };
    path.0.into_iter().map(segment).collect()
}

fn model_path(path: Vec<types::Segment>) -> FieldPath {
    let segment = |segment| match segment {
        types::Segment::Key(key) => Segment::Key(key),
        types::Segment::Index(index) => Segment::Index(index),
        types::Segment::Keyed((field, text)) => Segment::Keyed(field, text),
    };
    FieldPath(path.into_iter().map(segment).collect())
}

fn place(place: Place) -> types::Place {
    let bytes = |range: std::ops::Range<u32>| types::ByteRange {
        start: range.start,
        end: range.end,
    };
    match place {
        Place::Template {
            template,
            path: at,
            range,
        } => types::Place::Template(types::TemplatePlace {
            template: template.0,
            path: path(at),
            range: range.map(bytes),
        }),
        Place::File {
            name,
            range,
            secret,
        } => types::Place::File(types::FilePlace {
            name,
            range: bytes(range),
            secret,
        }),
        Place::Argument(text) => types::Place::Argument(text),
    }
}

fn model_place(place: types::Place) -> Place {
    let bytes = |range: types::ByteRange| range.start..range.end;
    match place {
        types::Place::Template(at) => Place::Template {
            template: TemplateId(at.template),
            path: model_path(at.path),
            range: at.range.map(bytes),
        },
        types::Place::File(at) => Place::File {
            name: at.name,
            range: bytes(at.range),
            secret: at.secret,
        },
        types::Place::Argument(text) => Place::Argument(text),
    }
}
