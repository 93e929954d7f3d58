//! Plays the engine: defines scopes and nodes, and puts each answer in one line.
//!
//! Nodes 0, 1 and 2 are called `x`, `y` and `site`. JSON here may hold `{"$secret": ..}` and
//! `{"$unknown": true}`.

use caisson_model::Value;
use caisson_model::values::{
    Answer, Definition, Each, Evaluator, Expansion, Layer, Need, Node, NodeId, Place, Placement,
    Problem, Query, Scope, ScopeId, Site, Template, TemplateId,
};
use caisson_sandbox::values::Values;
use serde_json::{Value as Json, json};

pub(super) const ROOT: ScopeId = ScopeId(0);
pub(super) const X: u32 = 0;
pub(super) const Y: u32 = 1;
pub(super) const SITE: u32 = 2;

pub(super) struct Stack {
    values: Values,
    pending: Vec<Definition>,
    templates: u32,
}

pub(super) fn unknown() -> Json {
    json!({ "$unknown": true })
}

pub(super) fn secret(leaf: impl Into<Json>) -> Json {
    json!({ "$secret": leaf.into() })
}

pub(super) fn file_layer(name: &str, text: &str) -> Layer {
    Layer::File {
        file: super::file(name, text),
        placement: Placement::default(),
        origin: Place::Argument(name.into()),
    }
}

impl Stack {
    pub(super) fn new() -> Self {
        let mut stack = Self {
            values: super::start(),
            pending: Vec::new(),
            templates: 0,
        };
        stack.root(Scope::default());
        stack
    }

    pub(super) fn with_locals(locals: Json) -> Self {
        let mut stack = Self::new();
        let locals = Some(stack.template(locals));
        stack.root(Scope {
            locals,
            ..Scope::default()
        });
        stack
    }

    pub(super) fn reset(&mut self) {
        self.values.reset().unwrap();
    }

    pub(super) fn define(&mut self, definition: Definition) -> &mut Self {
        self.pending.push(definition);
        self
    }

    pub(super) fn root(&mut self, mut scope: Scope) -> &mut Self {
        scope.names.extend(
            [("x", X), ("y", Y), ("site", SITE)].map(|(name, id)| (name.to_owned(), NodeId(id))),
        );
        self.define(Definition::Scope(
            ROOT,
            Box::new(Scope {
                allow_nonsensitive: true,
                ..scope
            }),
        ))
    }

    pub(super) fn node(&mut self, id: u32, fields: Json) -> &mut Self {
        self.define(Definition::Node(
            NodeId(id),
            Node::Value(serde_json::from_value(fields).unwrap()),
        ))
    }

    /// Makes `site` a collection whose instances are nodes 10, 11 and so on.
    pub(super) fn sites(&mut self, keys: impl IntoIterator<Item = impl ToString>) -> &mut Self {
        let instances = keys
            .into_iter()
            .zip(10..)
            .map(|(key, id)| (key.to_string(), NodeId(id)))
            .collect();
        self.define(Definition::Node(NodeId(SITE), Node::Collection(instances)))
    }

    pub(super) fn template(&mut self, tree: Json) -> TemplateId {
        self.add(Template {
            tree: tree.into(),
            raw: Vec::new(),
        })
    }

    pub(super) fn add(&mut self, template: Template) -> TemplateId {
        self.templates += 1;
        self.define(Definition::Template(TemplateId(self.templates), template));
        TemplateId(self.templates)
    }

    pub(super) fn site(&mut self, tree: Json) -> Site {
        Site {
            scope: ROOT,
            template: self.template(tree),
            each: None,
        }
    }

    pub(super) fn ask_all(&mut self, queries: Vec<Query>) -> Vec<Answer> {
        self.values
            .evaluate(std::mem::take(&mut self.pending), queries)
            .unwrap()
    }

    pub(super) fn ask(&mut self, query: Query) -> Answer {
        self.ask_all(vec![query]).remove(0)
    }

    pub(super) fn tell(&mut self, query: Query) -> String {
        describe(&self.ask(query))
    }

    /// Nothing if it fails.
    pub(super) fn value(&mut self, expression: &str) -> Option<Value> {
        let site = self.site(json!(format!("${{{expression}}}")));
        match self.ask(Query::Value(site)) {
            Answer::Value { value, .. } => Some(value),
            Answer::Failed(_) => None,
            other => panic!("{expression} gave {other:?}"),
        }
    }

    pub(super) fn expand(&mut self, tree: impl Into<Json>) -> String {
        let site = self.site(tree.into());
        self.tell(Query::Value(site))
    }

    pub(super) fn eval(&mut self, expression: &str) -> String {
        self.expand(format!("${{{expression}}}"))
    }

    /// Each expression and its answer, one to a line.
    pub(super) fn table(&mut self, expressions: &[&str]) -> String {
        expressions
            .iter()
            .map(|expression| format!("{expression}  =>  {}\n", self.eval(expression)))
            .collect()
    }

    pub(super) fn expansion(&mut self, for_each: Json, key: Option<&str>) -> Expansion {
        Expansion {
            for_each: self.template(for_each),
            key: key.map(|key| self.template(key.into())),
        }
    }

    pub(super) fn instance(&mut self, expansion: Expansion, key: &str, tree: &str) -> String {
        let site = Site {
            each: Some(Each {
                expansion,
                key: key.into(),
            }),
            ..self.site(tree.into())
        };
        self.tell(Query::Value(site))
    }
}

pub(super) fn describe(answer: &Answer) -> String {
    let reading = |reads: &[NodeId]| match reads {
        [] => String::new(),
        _ => format!(
            " reads {:?}",
            reads.iter().map(|node| node.0).collect::<Vec<_>>()
        ),
    };
    let need = |need: &Need| match need {
        Need::Node(node) => node.0.to_string(),
        Need::File { path, .. } => format!("file {path}"),
        Need::Variable(name) => format!("variable {name}"),
    };
    match answer {
        Answer::Value { value, reads } => format!(
            "{}{}",
            serde_json::to_string(value).unwrap(),
            reading(reads)
        )
        .replace(r#"{"$unknown":true}"#, "?")
        .replace(r#""$secret":"#, "secret "),
        Answer::Keys { keys, reads } => format!("{}{}", json!(keys), reading(reads)),
        Answer::Needs(needs) => format!(
            "needs {}",
            needs.iter().map(need).collect::<Vec<_>>().join(", ")
        ),
        Answer::Failed(problems) | Answer::Checked(problems) => {
            problems.iter().map(problem).collect::<Vec<_>>().join("\n")
        }
        Answer::Explained(layers) => layers
            .iter()
            .map(|layer| format!("{} {}\n", place(&layer.place), layer.value))
            .collect(),
    }
}

pub(super) fn problem(problem: &Problem) -> String {
    let help = problem
        .help
        .as_ref()
        .map(|help| format!(" ({help})"))
        .unwrap_or_default();
    format!(
        "{:?} at {}: {}{help}",
        problem.severity,
        place(&problem.place),
        problem.message
    )
}

fn place(place: &Place) -> String {
    match place {
        Place::Template { path, range, .. } => {
            format!(
                "{path}@{}",
                range
                    .as_ref()
                    .map(|range| format!("{range:?}"))
                    .unwrap_or_default()
            )
        }
        Place::File {
            name,
            range,
            secret,
        } => format!(
            "{name}@{range:?}{}",
            if *secret { " concealed" } else { "" }
        ),
        Place::Argument(argument) => argument.clone(),
    }
}
