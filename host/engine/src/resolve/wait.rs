//! A resource's `waitFor` and `failWhen`, which say when its object is ready or never will be.

use caisson_model::values::{NodeId, Query, Site};
use caisson_model::{Diagnostic, Value};
use caisson_syntax::Node;

use super::assertion::{describe_readings, site_of_readings};
use super::definitions::SELF_NODE;
use super::directives::as_boolean;
use super::evaluator::{Evaluator, ExtraNames};
use super::task::Task;
use super::unresolved::ResolveResult;
use super::walk::Walk;
use crate::stack::model::WaitBlock;
use crate::wording::first_error_text;

pub(crate) struct Wait {
    wait_for: Site,
    fail_when: Option<Site>,
}

#[derive(PartialEq)]
pub(crate) enum Readiness {
    Ready,
    /// This holds the error of `waitFor`, if it has one. A field that the condition names may not
    /// exist yet, so an error only means "not yet".
    NotYet(Option<String>),
    /// `failWhen` holds, and the text says what it read.
    Failed(String),
}

impl Wait {
    /// Evaluates the conditions with `self` unknown, which finds their mistakes and what else they
    /// read.
    pub(super) async fn resolve(
        walk: &Walk<'_>,
        task: &Task<'_>,
        block: &WaitBlock,
        reads: &mut Vec<NodeId>,
    ) -> ResolveResult<Self> {
        let wait_for = check_condition(walk, task, "waitFor", &block.wait_for, reads).await?;
        let mut fail_when = None;
        if let Some(condition) = &block.fail_when {
            fail_when = Some(check_condition(walk, task, "failWhen", condition, reads).await?);
        }
        Ok(Self {
            wait_for,
            fail_when,
        })
    }

    /// Judges an object by its fields. If both conditions hold, it has failed.
    pub(crate) fn readiness(&self, evaluator: &Evaluator, fields: &Value) -> Readiness {
        evaluator.set_fields(SELF_NODE, fields.clone());
        let readiness = self.readiness_of_self(evaluator);
        // The walk checks conditions with `self` unknown, and may still be running.
        evaluator.set_fields(SELF_NODE, Value::Unknown);
        readiness
    }

    fn readiness_of_self(&self, evaluator: &Evaluator) -> Readiness {
        if let Some(fail_when) = &self.fail_when
            && holds(evaluator, fail_when) == Ok(true)
        {
            let query = Query::Condition(site_of_readings(fail_when), SELF_NODE);
            return Readiness::Failed(describe_readings(&evaluator.readings(query)));
        }
        match holds(evaluator, &self.wait_for) {
            Ok(true) => Readiness::Ready,
            Ok(false) => Readiness::NotYet(None),
            Err(errors) => Readiness::NotYet(Some(first_error_text(&errors))),
        }
    }
}

fn holds(evaluator: &Evaluator, condition: &Site) -> Result<bool, Vec<Diagnostic>> {
    let query = Query::Condition(condition.clone(), SELF_NODE);
    let value = evaluator.evaluate_now(query)?.value;
    if matches!(value.bare(), Value::Unknown | Value::Null) {
        return Ok(false);
    }
    as_boolean(&value).ok_or_else(|| {
        let error = Diagnostic::error("`waitFor` is not true or false");
        vec![error.help("write a condition, such as ${self.ready}")]
    })
}

async fn check_condition(
    walk: &Walk<'_>,
    task: &Task<'_>,
    key: &str,
    condition: &Node,
    reads: &mut Vec<NodeId>,
) -> ResolveResult<Site> {
    let names = ExtraNames {
        own_fields: true,
        ..ExtraNames::default()
    };
    let site = walk.site(task, condition, names);
    let query = Query::Condition(site.clone(), SELF_NODE);
    let value = walk.ask_for_value(task.node, query, reads).await?;
    if *value.bare() == Value::Unknown || as_boolean(&value).is_some() {
        return Ok(site);
    }
    let mistake = Diagnostic::error(format!("`{key}` cannot be {value}"))
        .at(condition.span())
        .help("write a condition inside `${}`, such as ${self.ready}");
    Err(walk.fail(task.node, mistake))
}
