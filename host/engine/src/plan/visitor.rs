//! Plans each instance as the walk reaches it, and tells its dependents what to expect.

use std::sync::Arc;

use caisson_model::contract::ErrorKind;
use caisson_model::records::Intent;
use caisson_model::setup::Rights;
use caisson_model::values::NodeId;
use caisson_model::{Address, Diagnostic};

use super::decision::{Decision, Work};
use super::lookup::plan_lookup;
use super::new_object::check_can_create;
use super::planner::{PlanFailure, PlanResult, Planner};
use super::recorded::plan_recorded;
use super::unrecorded::plan_unrecorded;
use crate::resolve::instance::Instance;
use crate::resolve::unresolved::{ResolveResult, UnresolvedCause};
use crate::resolve::visitor::{Visit, Visitor};
use crate::resolve::walk::Walk;
use crate::wording::unusable_driver;

pub(super) enum Finding {
    Decided(Box<Decision>),
    /// This fails the plan, unless the selectors leave the node out.
    Failed(NodeId, Box<Diagnostic>),
}

impl Visitor for Planner<'_> {
    type Finding = Finding;

    const USES_RECORDED_DRIVERS: bool = false;

    async fn visit(&self, walk: &Walk<'_>, instance: Instance) -> Visit<Finding> {
        let mut decision = Box::new(Decision::new(instance));
        match plan_instance(self, walk, &mut decision).await {
            Ok(fields) => {
                self.note_decision(&walk.graph(), &decision);
                Visit {
                    fields: Ok(fields),
                    finding: Some(Finding::Decided(decision)),
                }
            }
            Err(failure) => judge_failure(self, walk, &decision.instance, failure),
        }
    }

    fn changing_dependency(&self, walk: &Walk<'_>, node: NodeId) -> Option<Address> {
        self.changing_dependency(&walk.graph(), node)
    }

    fn replaced_dependency(&self, walk: &Walk<'_>, node: NodeId) -> Option<Address> {
        self.replaced_dependency(&walk.graph(), node)
    }

    fn will_change(&self, node: NodeId) -> bool {
        self.will_change_node(node)
    }

    fn is_replace_asked_for(&self, address: &Address) -> bool {
        self.is_named_by_replace(address)
    }
}

async fn plan_instance(
    planner: &Planner<'_>,
    walk: &Walk<'_>,
    decision: &mut Decision,
) -> PlanResult {
    let address = decision.instance.address.clone();
    let repeatable_intent = require_no_intent_unless_repeatable(planner, &decision.instance)?;
    decision.lapsed_create = planner.recovery.lapsed_creates.get(&address).cloned();

    let fields = if decision.instance.is_lookup {
        plan_lookup(planner, walk, decision).await?
    } else {
        find_target(planner, walk, decision).await?;
        let record = decision
            .instance
            .possible_addresses()
            .find_map(|address| planner.session.current_record(address));
        match record {
            Some(record) => plan_recorded(planner, walk, decision, record).await?,
            None => Box::pin(plan_unrecorded(planner, walk, decision)).await?,
        }
    };

    if decision.makes_an_object() {
        let Instance { client, config, .. } = &decision.instance;
        check_can_create(client.description(), config)?;
    }

    if let Some(intent) = repeatable_intent {
        let replace = match decision.work {
            Work::Replace(replace) => Some(replace),
            _ => None,
        };
        if !decision.would_repeat(intent, replace) {
            return Err(planner.recovery.unsettled[&address].clone().into());
        }
        decision.repeated_intent = Some(intent.clone());
    }
    Ok(fields)
}

/// An instance cannot be planned while it has an open intent, here or where it was moved from.
///
/// The exception is an intent that is safe to send again, which this returns. Only planning the
/// instance shows whether the very same mutation is still wanted.
fn require_no_intent_unless_repeatable<'p>(
    planner: &Planner<'p>,
    instance: &Instance,
) -> ResolveResult<Option<&'p Arc<Intent>>> {
    let recovery = planner.recovery;
    for address in &instance.earlier_addresses {
        if let Some(unresolved) = recovery.unsettled.get(address) {
            return Err(unresolved.clone());
        }
    }
    if let Some(awaited) = recovery.awaited.get(&instance.address)
        && awaited.is_repeatable
    {
        return Ok(Some(&awaited.intent));
    }
    match recovery.unsettled.get(&instance.address) {
        Some(unresolved) => Err(unresolved.clone()),
        None => Ok(None),
    }
}

/// Opens the driver. If it cannot answer, it may be waiting for something that its config refers
/// to.
async fn find_target(
    planner: &Planner<'_>,
    walk: &Walk<'_>,
    decision: &mut Decision,
) -> Result<(), PlanFailure> {
    let (driver, node) = (&decision.instance.client.driver, decision.instance.node);
    let error = match driver.target(Rights::Read).await {
        Ok(target) => {
            decision.target = target.clone();
            return Ok(());
        }
        Err(error) => error,
    };
    let graph = walk.graph();
    let driver_node = graph.driver_node(&driver.name).unwrap_or(node);
    if let Some(dependency) = planner.changing_dependency(&graph, driver_node) {
        let reason = format!(
            "driver `{}` cannot be reached before `{dependency}` is applied ({error})",
            driver.name
        );
        return Err(walk
            .unresolved(node, UnresolvedCause::Deferred, reason)
            .into());
    }
    let mut mistake = unusable_driver(&driver.name, error);
    mistake.span.clone_from(&graph[driver_node].span);
    Err(mistake.into())
}

fn judge_failure(
    planner: &Planner<'_>,
    walk: &Walk<'_>,
    instance: &Instance,
    failure: PlanFailure,
) -> Visit<Finding> {
    let (graph, node) = (walk.graph(), instance.node);
    let mut mistake = match failure {
        PlanFailure::Unresolved(unresolved) => {
            return Visit {
                fields: Err(unresolved),
                finding: None,
            };
        }
        PlanFailure::Mistake(mistake) => *mistake,
        PlanFailure::Driver(error) => {
            // The config needs something that is not there, and a dependency may be about to bring
            // it. But deferring under a replaced parent would hide that the object goes with that
            // parent.
            if error.kind == ErrorKind::NotFound
                && planner.replaced_dependency(&graph, node).is_none()
                && let Some(dependency) = planner.changing_dependency(&graph, node)
            {
                let reason =
                    format!("it cannot be planned before `{dependency}` is applied ({error})");
                return Visit {
                    fields: Err(walk.unresolved(node, UnresolvedCause::Deferred, reason)),
                    finding: None,
                };
            }
            Diagnostic::error(format!("cannot plan `{}`: {error}", instance.address))
                .at(instance.field_span(error.path.as_ref()))
        }
    };
    mistake.span.get_or_insert_with(|| instance.span());
    Visit {
        fields: Err(walk.unresolved(node, UnresolvedCause::Mistake, mistake.message.clone())),
        finding: Some(Finding::Failed(node, Box::new(mistake))),
    }
}
