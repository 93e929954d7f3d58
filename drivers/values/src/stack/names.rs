//! What a bare name means where a template is evaluated.

use std::rc::Rc;

use super::interpolation::ESCAPE_HELP;
use super::scope::Scope;
use super::template::TemplateNames;
use super::world::World;
use crate::data::{Failure, Need, Outcome, Value};
use crate::expr::Names;

pub(super) struct EvaluationSite {
    pub(super) world: Rc<World>,
    pub(super) scope: u32,
    pub(super) each: Option<Value>,
    pub(super) this: Option<Value>,
    /// This is set under `credentials`, where any variable may be named.
    pub(super) credentials: bool,
}

enum ResolvedName {
    Value(Value),
    /// The variable is declared, but the environment lacks it.
    Unset,
    /// The host is asked for this variable. It is null when unset.
    Credential,
}

impl EvaluationSite {
    pub(super) fn in_scope(world: &Rc<World>, scope: u32) -> Self {
        Self {
            world: world.clone(),
            scope,
            each: None,
            this: None,
            credentials: false,
        }
    }

    pub(super) fn instantiate(self, template: u32, root: &'static str) -> Outcome<Value> {
        Ok(self
            .world
            .template(template)?
            .instantiate(&Rc::new(self), root))
    }

    pub(super) fn check_template(&self, template: u32, failures: &mut Vec<Failure>) {
        match self.world.template(template) {
            Ok(tree) => tree.check(self, failures),
            Err(failure) => failures.push(failure),
        }
    }

    fn meaning(&self, name: &str) -> Outcome<ResolvedName> {
        let scope = self.world.scope(self.scope)?;
        let only_with = |value: &Option<Value>, key| {
            value.clone().ok_or_else(|| {
                Failure::fatal(format!("`{name}` exists only {key}")).help(ESCAPE_HELP)
            })
        };
        Ok(ResolvedName::Value(match name {
            "values" => scope.values.clone(),
            "locals" => scope.locals.clone(),
            "env" => scope.environment.clone(),
            "each" => only_with(&self.each, "beside `forEach`")?,
            "self" => only_with(&self.this, "in `waitFor` and `failWhen`")?,
            _ => match scope.node(name) {
                Some(node) => self.world.node(node),
                None => return self.variable(&scope, name),
            },
        }))
    }

    fn variable(&self, scope: &Scope, name: &str) -> Outcome<ResolvedName> {
        let variables = scope.variables.force()?;
        match variables.at(&[name]) {
            Some(value) if !value.is_null() => Ok(ResolvedName::Value(value.clone())),
            _ if self.credentials => Ok(ResolvedName::Credential),
            Some(_) => Ok(ResolvedName::Unset),
            None => {
                let variables = variables.as_map().into_iter().flat_map(|map| map.keys());
                Err(self.unknown_name(name, scope.names().chain(variables)))
            }
        }
    }

    fn unknown_name<'a>(&self, name: &str, known: impl Iterator<Item = &'a str>) -> Failure {
        const MOST_COMPARED: usize = 2000;
        const ROOT_SCOPE: u32 = 0;
        let known = ["values", "locals", "each", "env"]
            .into_iter()
            .chain(known.take(MOST_COMPARED));
        // Only the root stack may have `variables`.
        let pass_it = format!(
            "have the parent pass it with `values: {{ {name}: \"${{{name}}}\" }}` and write \
             `values.{name}` here, or set it under `substitute`"
        );
        let fix = match (caisson_model::nearest(name, known), self.scope) {
            _ if name == "var" => "inputs are under `values`".to_owned(),
            (Some(near), ROOT_SCOPE) => {
                format!(
                    "did you mean `{near}`? Otherwise list it under `variables` or `substitute`"
                )
            }
            (None, ROOT_SCOPE) => {
                "list it under `variables` to read it from the environment, or set it under \
                 `substitute`"
                    .to_owned()
            }
            (Some(near), _) => format!("did you mean `{near}`? Otherwise {pass_it}"),
            (None, _) => format!(
                "a nested stack sees neither the environment nor its parent's names, so {pass_it}"
            ),
        };
        let failure = Failure::fatal(format!(
            "`{name}` is neither a declared name nor a variable"
        ));
        failure.help(format!("{fix}; {ESCAPE_HELP}"))
    }
}

impl Names for EvaluationSite {
    fn lookup(&self, name: &str) -> Outcome<Value> {
        self.find(name)?.ok_or_else(|| {
            Failure::new(format!("the variable `{name}` is not set")).help(format!(
                "set it in the environment, or give a default: `${{{name}:-text}}`"
            ))
        })
    }

    fn file(&self, path: &str) -> Outcome<Value> {
        Ok(self
            .world
            .input(Need::File {
                scope: self.scope,
                path: path.into(),
            })
            .into())
    }

    fn permit_nonsensitive(&self) -> Outcome<()> {
        if self.world.scope(self.scope)?.allow_nonsensitive {
            return Ok(());
        }
        Err(Failure::fatal("the policy denies `nonsensitive`")
            .help("remove the call, or allow it in the policy file"))
    }
}

impl TemplateNames for EvaluationSite {
    fn check(&self, name: &str) -> Outcome<()> {
        self.meaning(name).map(drop)
    }

    fn find(&self, name: &str) -> Outcome<Option<Value>> {
        match self.meaning(name)? {
            ResolvedName::Value(value) => value.force().map(Some),
            ResolvedName::Unset => Ok(None),
            ResolvedName::Credential => {
                let value = Value::from(self.world.input(Need::Variable(name.into()))).force()?;
                Ok(Some(value).filter(|value| !value.is_null()))
            }
        }
    }
}
