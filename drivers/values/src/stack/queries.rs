//! Answering the engine.

use std::rc::Rc;

use caisson_model::FieldPath;

use super::World;
use super::names::Site;
use super::template::field_path;
use crate::data::json::{self, Form};
use crate::data::{Failure, Marks, Need, Origin, Outcome, Value, budget, distinct, settle};
use crate::evaluator::{self, Answer, Evaluated, FileKey, InstanceKeys, Query, TemplateCheck};

pub(crate) fn answer(world: &Rc<World>, query: Query) -> Answer {
    budget::refill();
    let answer = match query {
        Query::Value(site) => value(Site::new(world, &site), site.template),
        Query::Condition((site, node)) => {
            value(Site { this: Some(world.node(node)), ..Site::new(world, &site) }, site.template)
        }
        Query::Credentials(site) => value(Site { credentials: true, ..Site::new(world, &site) }, site.template),
        Query::Keys((scope, expansion)) => keys(&world.expansion(scope, expansion)),
        Query::CheckScope(scope) => check_scope(world, scope),
        Query::CheckTemplate(check) => Ok(check_template(world, check)),
        Query::Explain((scope, path)) => {
            world.scope(scope).and_then(|scope| scope.layers.explain(&field_path(path).0)).map(Answer::Explained)
        }
    };
    answer.unwrap_or_else(|failure| needs(failure.marks()).unwrap_or_else(|| Answer::Failed(vec![failure.error()])))
}

fn needs(marks: &Marks) -> Option<Answer> {
    let need = |need| match need {
        Need::Node(node) => evaluator::Need::Node(node),
        Need::File { scope, path } => evaluator::Need::File(FileKey { scope, path: path.to_string() }),
        Need::Variable(name) => evaluator::Need::Variable(name.to_string()),
    };
    marks.is_pending().then(|| Answer::Needs(marks.unfold().1.into_iter().map(need).collect()))
}

fn value(site: Site, template: u32) -> Outcome<Answer> {
    let place = || Origin::Template { template, path: FieldPath::default() }.place(None);
    let (value, failures) = site.instantiate(template, "config")?.settle_deep();
    let marks = value.all_marks();
    if let Some(needs) = needs(&marks) {
        return Ok(needs);
    }
    if !failures.is_empty() {
        return Ok(Answer::Failed(distinct(failures.into_iter().map(|failure| failure.at(place).error()))));
    }
    let value = json::write(value.shown().map_err(|failure| failure.at(place))?, Form::Marked);
    Ok(Answer::Value(Evaluated { value, reads: marks.unfold().0 }))
}

fn keys(instances: &Value) -> Outcome<Answer> {
    let instances = settle(|| instances.force())?;
    let marks = instances.shape();
    Ok(needs(&marks).unwrap_or_else(|| {
        let keys = instances.as_map().map(|map| map.keys().map(str::to_owned).collect());
        Answer::Keys(InstanceKeys { keys, reads: marks.unfold().0 })
    }))
}

fn check_scope(world: &Rc<World>, id: u32) -> Outcome<Answer> {
    let scope = world.scope(id)?;
    let mut problems = scope.check(&Site::in_scope(world, id));
    for root in [&scope.values, &scope.locals, &scope.outputs] {
        problems.extend(root.settle_deep().1.iter().map(Failure::error));
    }
    Ok(Answer::Checked(distinct(problems.into_iter())))
}

fn check_template(world: &Rc<World>, check: TemplateCheck) -> Answer {
    let (each, this) = (check.each.then(Value::default), check.this.then(Value::default));
    let site = Site { each, this, credentials: check.credentials, ..Site::in_scope(world, check.scope) };
    let mut failures = Vec::new();
    site.check_template(check.template, &mut failures);
    Answer::Checked(distinct(failures.iter().map(Failure::error)))
}
