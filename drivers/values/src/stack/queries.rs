//! Answering the engine.

use std::rc::Rc;

use caisson_model::FieldPath;
use caisson_model::values::{ScopeId, TemplateId};

use super::layers::Layers;
use super::names::EvaluationSite;
use super::sources::ScopeSources;
use super::template::field_path;
use super::world::World;
use super::{expansion, inputs, notes, variables};
use crate::data::json::{self, Form};
use crate::data::{Failure, Marks, Need, Origin, Outcome, Value, budget, distinct, settle};
use crate::evaluator::{self, Answer, Evaluated, FileKey, InstanceKeys, Query, TemplateCheck};
use crate::sops;
use crate::types::Problem;

pub(crate) fn answer(world: &Rc<World>, query: Query) -> Answer {
    budget::refill();
    let answer = match query {
        Query::Value(site) => value(expansion::site(world, &site), site.template),
        Query::Condition((site, node)) => value(
            EvaluationSite {
                this: Some(world.node(node)),
                ..expansion::site(world, &site)
            },
            site.template,
        ),
        Query::Credentials(site) => value(
            EvaluationSite {
                credentials: true,
                ..expansion::site(world, &site)
            },
            site.template,
        ),
        Query::Keys((scope, of)) => keys(&expansion::instances(world, scope, of), of.for_each),
        Query::CheckScope(scope) => check_scope(world, scope),
        Query::CheckTemplate(check) => Ok(check_template(world, check)),
        Query::Explain((scope, path)) => world
            .scope(scope)
            .and_then(|scope| Layers::new(world, &scope.sources).explain(&field_path(path).0))
            .map(Answer::Explained),
    };
    answer.unwrap_or_else(|failure| {
        needs(failure.marks()).unwrap_or_else(|| Answer::Failed(vec![failure.error()]))
    })
}

fn needs(marks: &Marks) -> Option<Answer> {
    let need = |need| match need {
        Need::Node(node) => evaluator::Need::Node(node),
        Need::File { scope, path } => evaluator::Need::File(FileKey {
            scope,
            path: path.to_string(),
        }),
        Need::Variable(name) => evaluator::Need::Variable(name.to_string()),
    };
    marks
        .is_pending()
        .then(|| Answer::Needs(marks.unfold().1.into_iter().map(need).collect()))
}

fn value(site: EvaluationSite, template: u32) -> Outcome<Answer> {
    if TemplateId(template) == TemplateId::interface_of(ScopeId(site.scope)) {
        let values = site.world.scope(site.scope)?.values.clone();
        return Ok(as_it_is(&inputs::for_checking(&values)));
    }
    if let Some(condition) = TemplateId(template).subject_of_readings() {
        return readings(site, condition.0);
    }
    let place = || {
        Origin::Template {
            template,
            path: FieldPath::default(),
        }
        .place(None)
    };
    let world = site.world.clone();
    let (value, mut failures) = site.instantiate(template, "config")?.settle_deep();
    let marks = value.all_marks();
    if let Some(needs) = needs(&marks) {
        return Ok(needs);
    }
    if marks.has_notes() && template != TemplateId::PREVIEW.0 {
        // The unknown that stands for a failed part has that failure's marks, so it is refused in
        // its stead.
        let refusals = notes::refusals(&sops::release_documents(&value), template);
        if !refusals.is_empty() {
            failures.retain(|failure| !sops::explains(failure));
        }
        failures.extend(refusals);
        notes::warnings(&value, template)
            .iter()
            .for_each(|warning| world.warn(warning.warning()));
    }
    if template == TemplateId::PREVIEW.0 {
        sops::refuse_wrong_key(&marks).map_err(|failure| failure.at(place))?;
    } else {
        failures.extend(notes::unmarked_refusals(&value, template));
    }
    if !failures.is_empty() {
        return Ok(Answer::Failed(distinct(
            failures
                .into_iter()
                .map(|failure| failure.at(place).error()),
        )));
    }
    let shown = value.shown().map_err(|failure| failure.at(place))?;
    let value = if world.is_appendix_wanted() {
        json::write_with_appendix(shown)
    } else {
        json::write(shown, Form::Marked)
    };
    Ok(Answer::Value(Evaluated {
        value,
        reads: marks.unfold().0,
    }))
}

/// Answers with a value that is settled, and that goes to no driver.
fn as_it_is(value: &Value) -> Answer {
    let marks = value.all_marks();
    needs(&marks).unwrap_or_else(|| {
        Answer::Value(Evaluated {
            value: json::write(value, Form::Marked),
            reads: marks.unfold().0,
        })
    })
}

/// A part that fails is left out, since the condition may never have evaluated it.
fn readings(site: EvaluationSite, condition: u32) -> Outcome<Answer> {
    let tree = site.world.template(condition)?;
    let mut pairs = Vec::new();
    for (text, value) in tree.readings(&Rc::new(site)) {
        let (value, failures) = value.settle_deep();
        if failures.is_empty() && value.shown().is_ok() {
            let entries = vec![("text".into(), text.into()), ("value".into(), value)];
            pairs.push(Value::map(entries));
        }
    }
    Ok(as_it_is(&Value::list(pairs)))
}

fn keys(instances: &Value, for_each: u32) -> Outcome<Answer> {
    let instances = match settle(|| instances.force()) {
        Err(failure) if sops::explains(&failure) => Value::unknown(failure.marks().clone()),
        outcome => outcome?,
    };
    let marks = instances.shape();
    if let Some(needs) = needs(&marks) {
        return Ok(needs);
    }
    if let Some(refusal) = sops::refusals(&marks).into_iter().next() {
        return Err(refusal.moved_to(
            Origin::Template {
                template: for_each,
                path: FieldPath::default(),
            }
            .place(None),
        ));
    }
    let keys = instances
        .as_map()
        .map(|map| map.keys().map(str::to_owned).collect());
    Ok(Answer::Keys(InstanceKeys {
        keys,
        reads: marks.unfold().0,
    }))
}

fn check_scope(world: &Rc<World>, id: u32) -> Outcome<Answer> {
    let scope = world.scope(id)?;
    let mut problems = check_sources(world, id, &scope.sources);
    for root in [&scope.values, &scope.locals, &scope.outputs] {
        // What fails for want of a decrypted value is harmless until something uses it, and is
        // refused there.
        let (_, failures) = root.settle_deep();
        problems.extend(
            failures
                .iter()
                .filter(|failure| !sops::explains(failure))
                .map(Failure::error),
        );
    }
    Ok(Answer::Checked(distinct(problems.into_iter())))
}

/// Returns the mistakes and warnings that show without evaluating an expression.
fn check_sources(world: &Rc<World>, id: u32, sources: &ScopeSources) -> Vec<Problem> {
    let site = EvaluationSite::in_scope(world, id);
    let (objects, unreadable) = sources.manifests.read();
    let (mut problems, mut failures) = (Vec::new(), unreadable.clone());
    failures.extend(variables::gather(world, sources, &mut problems).err());
    Layers::new(world, sources).check(&mut failures, &mut problems);
    for template in &sources.own_templates {
        site.check_template(*template, &mut failures);
    }
    problems.extend(objects.take_warnings().iter().map(Failure::warning));
    problems.extend(
        sources
            .manifests
            .wrong_key_warning()
            .iter()
            .map(Failure::warning),
    );
    failures
        .iter()
        .map(Failure::error)
        .chain(problems)
        .collect()
}

fn check_template(world: &Rc<World>, check: TemplateCheck) -> Answer {
    let (each, this) = (
        check.each.then(Value::default),
        check.this.then(Value::default),
    );
    let site = EvaluationSite {
        each,
        this,
        credentials: check.credentials,
        ..EvaluationSite::in_scope(world, check.scope)
    };
    let mut failures = Vec::new();
    site.check_template(check.template, &mut failures);
    Answer::Checked(distinct(
        failures
            .iter()
            .map(Failure::error)
            .chain(world.take_warnings()),
    ))
}
