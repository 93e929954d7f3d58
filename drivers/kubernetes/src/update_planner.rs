//! Asks the cluster what an update would change, and judges its refusal.

use caisson_sdk::{Change, Comparison, Draft, Error, ErrorKind, Path, Prior, Result, Segment};
use serde_json::Value;

use crate::cluster::{Cluster, Place};
use crate::estimate::Estimate;
use crate::failure::{Cause, Failure, RefusalSource};
use crate::manifest::{self, Manifest};
use crate::secrets::Secrets;
use crate::successor::{Successor, WAY_OUT};
use crate::update::Update;
use crate::{definition, immutable, obstacle, order, replacement, view};

const START_OVER: &str = "To delete the object with all that it holds and make a new one, first \
    run `caisson destroy --target` on it";

pub(crate) struct UpdatePlanner<'a> {
    place: Place,
    live: Value,
    draft: &'a Draft,
    prior: &'a Prior<Manifest>,
    /// The draft, with live values standing in for the unknown ones.
    config: Value,
    applied: Value,
    estimate: Estimate,
}

impl<'a> UpdatePlanner<'a> {
    pub(crate) fn new(
        place: Place,
        live: Value,
        draft: &'a Draft,
        prior: &'a Prior<Manifest>,
    ) -> Result<Self> {
        let config = with_live_values_for_unknowns(draft, &view::settings(&live, draft.json()));
        let (applied, estimate) = (
            serde_json::to_value(&prior.applied)?,
            Estimate::new(draft, prior, &live)?,
        );
        Ok(Self {
            place,
            live,
            draft,
            prior,
            config,
            applied,
            estimate,
        })
    }

    pub(crate) fn changes(&self, cluster: &mut Cluster) -> Result<Vec<Change>> {
        let update = Update::new(cluster, &self.place, &self.live, &self.config, self.prior)?;
        let result = match update.rehearse() {
            Ok(rehearsal) => rehearsal.result,
            Err(failure) if failure.is_verdict() => return self.judge_refusal(cluster, failure),
            Err(failure) => return self.do_without_dry_run(cluster, failure),
        };
        update.check_effect(&result)?;
        for (field, manager) in update.dropped.left_to_others {
            self.warn(
                cluster,
                &format!("keeps `{field}`, which \"{manager}\" manages"),
            );
        }
        if self.stays_headless(&result) {
            self.successor()
                .prove(cluster)
                .map_err(|failure| failure.and_advice(WAY_OUT))?;
            return Ok(self.estimate.forced_by(&[["spec", "clusterIP"].into()]));
        }
        self.exact_changes(cluster, &result)
    }

    fn exact_changes(&self, cluster: &Cluster, result: &Value) -> Result<Vec<Change>> {
        // If a controller wrote in between, its change must not pass for ours.
        let is_same_version =
            result["metadata"]["resourceVersion"] == self.live["metadata"]["resourceVersion"];
        let newer = if is_same_version {
            None
        } else {
            cluster.get(&self.place.path)?
        };
        let before = view::settings(newer.as_ref().unwrap_or(&self.live), self.draft.json());
        let after = view::settings(result, self.draft.json());

        let mut changes =
            Comparison::new(&[])
                .list_keys(&view::LIST_KEYS)
                .changes(Path::root(), &before, &after);
        // Live values stood in for the unknown ones, so the dry run did not show those.
        let unknown = self.estimate.unknown_changes();
        changes.retain(|change| {
            !unknown
                .iter()
                .any(|other| other.path.overlaps(&change.path))
        });
        changes.extend(unknown);
        changes.extend(order::changes(&Path::root(), &before, &after));
        Ok(changes)
    }

    /// The server does not refuse to give a headless Service an address. It just keeps
    /// `clusterIP: None`.
    fn stays_headless(&self, result: &Value) -> bool {
        let path = Path::from(["spec", "clusterIP"]);
        let is_headless = |service: &Value| service["spec"]["clusterIP"] == "None";
        manifest::is_kind(result, "", "Service")
            && is_headless(&self.applied)
            && is_headless(result)
            && path.find(self.draft.json()).is_none()
            && !self
                .prior
                .ignored
                .iter()
                .any(|ignored| ignored.overlaps(&path))
    }

    fn do_without_dry_run(&self, cluster: &mut Cluster, failure: Failure) -> Result<Vec<Change>> {
        let changes = self.estimate.changes.clone();
        let is_final = match failure.error.kind {
            ErrorKind::Transient | ErrorKind::RateLimited | ErrorKind::Unauthorized => true,
            // Another login may do the apply. If not, an update just fails, but a replacement loses
            // the object.
            _ => {
                failure.source == RefusalSource::MissingRight
                    && changes.iter().any(|change| change.force_new)
            }
        };
        if is_final {
            return Err(failure.into());
        }
        // The host tells of a missing grant.
        if !failure.error.is_denied() {
            self.warn(
                cluster,
                &format!("was compared without a dry run, since {}", failure.error),
            );
        }
        Ok(changes)
    }

    fn judge_refusal(&self, cluster: &mut Cluster, refusal: Failure) -> Result<Vec<Change>> {
        // Nothing will be sent, so a rule that came after the object does not matter yet.
        if self.estimate.changes.is_empty() {
            self.warn(
                cluster,
                &format!(
                    "matches its config, which could not be applied again: {}",
                    refusal.error
                ),
            );
            return Ok(Vec::new());
        }
        let asked_for: Vec<_> = self
            .estimate
            .changes
            .iter()
            .filter(|it| self.estimate.is_asked_for(it))
            .collect();
        let successor = self.successor();
        let error = match replacement::forcing_changes(cluster, &successor, &refusal, &asked_for)? {
            Some(forcing) => match successor.prove(cluster) {
                Ok(()) => return Ok(self.estimate.forced_by(&forcing)),
                Err(failure) => self.refused_twice(cluster, refusal, failure),
            },
            None if definition::may_come_to_accept(cluster, &self.place, &refusal)? => {
                return Ok(self.leave_to_apply(cluster, &refusal.into()));
            }
            None => self.explain(cluster, refusal),
        };
        // An unknown value may be what is missing.
        if self.draft.unknown().is_empty() {
            Err(error)
        } else {
            Ok(self.leave_to_apply(cluster, &error))
        }
    }

    /// Plans an update. The apply asks again before it changes anything, and plans anew if it finds
    /// a replacement.
    fn leave_to_apply(&self, cluster: &mut Cluster, error: &Error) -> Vec<Change> {
        self.warn(
            cluster,
            &format!("will be checked again during the apply, since for now {error}"),
        );
        self.estimate.forced_by(&[])
    }

    fn explain(&self, cluster: &mut Cluster, refusal: Failure) -> Error {
        if refusal.source == RefusalSource::Validation {
            for change in &self.estimate.changes {
                let is_refused =
                    |cause: &Cause| immutable::is_about(&cause.path_before_lists(), &change.path);
                if !self.estimate.is_asked_for(change) && refusal.causes.iter().any(is_refused) {
                    let path = &change.path;
                    let advice = format!(
                        "To keep the cluster's value, list `{path}` under `ignoreChanges`. \
                         {START_OVER}"
                    );
                    return refusal.with_advice(&advice).into();
                }
            }
            if self.successor().try_twin(cluster).is_ok() {
                return obstacle::report(cluster, &self.place, refusal.with_advice(START_OVER));
            }
        }
        obstacle::report(cluster, &self.place, obstacle::advise(&self.place, refusal))
    }

    fn refused_twice(&self, cluster: &Cluster, update: Failure, create: Failure) -> Error {
        if create.repeats_a_complaint_of(&update) {
            return obstacle::report(cluster, &self.place, obstacle::advise(&self.place, update));
        }
        let attempt = format!(
            "{}. The object is not replaced either, since a dry run of the new one failed",
            update.error.message.trim_end().trim_end_matches('.')
        );
        obstacle::report(cluster, &self.place, create.and_advice(WAY_OUT)).context(attempt)
    }

    fn successor(&self) -> Successor<'_> {
        Successor {
            place: &self.place,
            live: &self.live,
            config: &self.config,
            applied: &self.applied,
        }
    }

    fn warn(&self, cluster: &mut Cluster, remark: &str) {
        let secrets = Secrets::of_draft(self.draft).and_prior(self.prior);
        cluster.warn_once(format!("{} {}", self.place.name, secrets.hide_in(remark)));
    }
}

fn with_live_values_for_unknowns(draft: &Draft, live: &Value) -> Value {
    let mut config = draft.json().clone();
    for path in draft.unknown() {
        let Some((last, parent)) = path.0.split_last() else {
            continue;
        };
        match (
            Path(parent.to_vec()).find_mut(&mut config),
            last,
            path.find(live),
        ) {
            (Some(Value::Object(fields)), Segment::Key(key), None) => drop(fields.remove(key)),
            (Some(parent), _, Some(value)) => {
                if let Some(slot) = Path(vec![last.clone()]).find_mut(parent) {
                    *slot = value.clone();
                }
            }
            _ => {}
        }
    }
    config
}
