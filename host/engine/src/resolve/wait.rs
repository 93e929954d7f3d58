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

pub(crate) enum Wait {
    Conditions {
        wait_for: Site,
        fail_when: Option<Site>,
    },
    /// The object's `readiness` output decides. This comes from a stack's `wait: true`.
    Status,
}

#[derive(PartialEq)]
pub(crate) enum Readiness {
    Ready,
    /// This holds what the status says, or the error of `waitFor`. A field that the condition names
    /// may not exist yet, so an error only means "not yet".
    NotYet(Option<String>),
    /// The text is the reason in the status, or says what `failWhen` read.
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
        Ok(Self::Conditions {
            wait_for,
            fail_when,
        })
    }

    /// Judges an object by its fields. If both conditions hold, it has failed.
    pub(crate) fn readiness(&self, evaluator: &Evaluator, fields: &Value) -> Readiness {
        let Self::Conditions {
            wait_for,
            fail_when,
        } = self
        else {
            return readiness_by_status(evaluator, fields);
        };
        evaluator.set_fields(SELF_NODE, fields.clone());
        let readiness = readiness_of_self(evaluator, wait_for, fail_when.as_ref());
        // The walk checks conditions with `self` unknown, and may still be running.
        evaluator.set_fields(SELF_NODE, Value::Unknown);
        readiness
    }

    /// Returns the words for an object that is still awaited, and for the moment that is awaited.
    pub(crate) fn words(&self) -> (&'static str, &'static str) {
        match self {
            Self::Conditions { .. } => ("`waitFor` does not hold yet", "`waitFor` held"),
            Self::Status => ("it is not ready yet", "it was ready"),
        }
    }
}

fn readiness_by_status(evaluator: &Evaluator, fields: &Value) -> Readiness {
    let field = |name| Some(fields.field("readiness")?.field(name)?.bare());
    // A controller's message may quote a secret from the manifest.
    let reason = field("reason").and_then(Value::as_str);
    let reason = reason.map(|text| evaluator.session().secrets.scrub(text));
    if field("failed") == Some(&Value::Bool(true)) {
        Readiness::Failed(reason.unwrap_or_default())
    } else if field("ready") == Some(&Value::Bool(false)) {
        Readiness::NotYet(reason)
    } else {
        Readiness::Ready
    }
}

fn readiness_of_self(
    evaluator: &Evaluator,
    wait_for: &Site,
    fail_when: Option<&Site>,
) -> Readiness {
    if let Some(fail_when) = fail_when
        && holds(evaluator, fail_when) == Ok(true)
    {
        let query = Query::Condition(site_of_readings(fail_when), SELF_NODE);
        return Readiness::Failed(describe_readings(&evaluator.readings(query)));
    }
    match holds(evaluator, wait_for) {
        Ok(true) => Readiness::Ready,
        Ok(false) => Readiness::NotYet(None),
        Err(errors) => Readiness::NotYet(Some(first_error_text(&errors))),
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
