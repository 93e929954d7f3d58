//! Brings an existing object to a manifest, in a dry run or for real.

use caisson_sdk::{Comparison, Error, Path, Prior, Result};
use serde_json::{Value, json};

use crate::cluster::{ApplyMode, Cluster, Place};
use crate::dropped::{self, Dropped};
use crate::failure::{Failure, RefusalSource};
use crate::fields::{self, Field};
use crate::manifest::{self, FORCE_CONFLICTS, Manifest, outgoing};
use crate::notes::Notes;
use crate::{blanks, merge, ownership, quantity, union, view};

pub(crate) struct Update<'a> {
    cluster: &'a Cluster,
    place: &'a Place,
    live: Value,
    config: &'a Value,
    /// The config that was last applied.
    applied: Value,
    notes: Notes,
    manifest: Value,
    pub dropped: Dropped,
}

/// What a dry run says of an update that the cluster accepts.
pub(crate) struct Rehearsal {
    pub result: Value,
    /// The fields that the apply removes only once they are ours alone.
    to_take_over: Vec<Field>,
}

impl<'a> Update<'a> {
    pub(crate) fn new(
        cluster: &'a Cluster,
        place: &'a Place,
        live: &Value,
        config: &'a Value,
        prior: &Prior<Manifest>,
    ) -> Result<Self> {
        let (our_name, notes) = (&*cluster.field_manager, Notes::of(prior));
        let applied = serde_json::to_value(&prior.applied)?;
        let live = if applied == *config {
            live.clone()
        } else {
            with_managers(cluster, place, live)
        };

        let mut manifest = outgoing(config.clone());
        ownership::disclaim(&mut manifest, &prior.ignored, &live, our_name);
        let mut earlier = outgoing(applied.clone());
        ownership::disclaim(
            &mut earlier,
            &[notes.ignored(), prior.ignored.clone()].concat(),
            &live,
            our_name,
        );
        let filled = blanks::Filled {
            live: &live,
            our_name,
            is_forced: config[FORCE_CONFLICTS] == true,
        };
        filled.remove_from(&mut manifest);
        filled.remove_from(&mut earlier);
        let search = dropped::Search {
            live: &live,
            our_name,
            is_made_here: notes.is_made_here,
        };
        let mut dropped = search.run(&earlier, &manifest);
        // The rules that were gathered for the role would otherwise go on granting.
        if manifest::is_aggregated_role(&applied)
            && config["aggregationRule"].is_null()
            && config["rules"].is_null()
        {
            dropped.to_remove.push(Field::default().key("rules"));
        }
        ownership::keep_unmanaged_metadata(&mut manifest, &live, our_name);
        Ok(Self {
            cluster,
            place,
            live,
            config,
            applied,
            notes,
            manifest,
            dropped,
        })
    }

    /// Stores nothing, and sends nothing but `PATCH` with `dryRun=All`.
    pub(crate) fn rehearse(&self) -> Result<Rehearsal, Failure> {
        let mut to_take_over = self.dropped.to_remove.clone();
        to_take_over.retain(|field| {
            !ownership::is_ours_alone(field, &self.live, &self.cluster.field_manager)
        });
        match self
            .cluster
            .apply(self.place, &self.manifest, ApplyMode::ForcedDryRun)
        {
            Ok(result) => {
                to_take_over.retain(|field| field.find(&result).is_some());
                if to_take_over.is_empty() {
                    return Ok(Rehearsal {
                        result,
                        to_take_over,
                    });
                }
                self.rehearse_as_patch(result, to_take_over)
            }
            Err(refusal) => {
                let may_be_about_leftovers = match refusal.source {
                    RefusalSource::Validation => true,
                    RefusalSource::Admission | RefusalSource::Quota | RefusalSource::QuotaRule => {
                        !to_take_over.is_empty()
                    }
                    _ => false,
                };
                if !may_be_about_leftovers {
                    return Err(refusal);
                }
                let rehearsal = self
                    .rehearse_as_patch(merge::overlay(&self.live, &self.manifest), to_take_over)?;
                // With nothing to take over, the real apply would be the very one that was just
                // refused.
                if rehearsal.to_take_over.is_empty() {
                    Err(refusal)
                } else {
                    Ok(rehearsal)
                }
            }
        }
    }

    /// A dry run cannot follow a takeover that was not stored, so a merge patch stands in for the
    /// two steps.
    fn rehearse_as_patch(
        &self,
        mut target: Value,
        mut to_take_over: Vec<Field>,
    ) -> Result<Rehearsal, Failure> {
        for field in &self.dropped.to_remove {
            field.remove_from(&mut target);
        }
        let try_out = |target: &Value| {
            self.cluster
                .merge_in_dry_run(self.place, &merge::patch(&self.live, target))
        };
        let search = union::Search {
            live: &self.live,
            manifest: &self.manifest,
            try_out: &try_out,
        };
        loop {
            let refusal = match try_out(&target) {
                Ok(result) => {
                    return Ok(Rehearsal {
                        result,
                        to_take_over,
                    });
                }
                Err(refusal) if refusal.source == RefusalSource::Validation => refusal,
                Err(failure) => return Err(failure),
            };
            let Some(arm) = search.old_arm(&target, &refusal)? else {
                return Err(refusal);
            };
            if let Some(holder) = self.holder_to_respect(&arm) {
                return Err(refusal.with_advice(&format!(
                    "`{arm}` is in the way, and \"{holder}\" manages it. To remove it, set \
                     `forceConflicts: true`"
                )));
            }
            arm.remove_from(&mut target);
            to_take_over.push(arm);
        }
    }

    fn holder_to_respect(&self, arm: &Field) -> Option<&str> {
        if self.is_forced() {
            return None;
        }
        // A custom kind's rule may forbid two fields together because one of them is a lock that
        // was set by hand.
        let gives_way = |holder: fields::Manager| {
            holder.name() == self.cluster.field_manager
                || (holder.gives_way() && self.place.name.is_built_in())
        };
        let holder = fields::managers(&self.live)
            .find(|holder| holder.set_at(arm).is_some() && !gives_way(*holder))?;
        Some(holder.name())
    }

    fn is_forced(&self) -> bool {
        self.config[FORCE_CONFLICTS] == true
    }

    /// Returns the object as it then is.
    pub(crate) fn carry_out(&self) -> Result<Value> {
        let our_name = &self.cluster.field_manager;
        let Rehearsal { to_take_over, .. } = self
            .rehearse()
            .map_err(|failure| Error::from(failure).changed_nothing())?;
        let is_takeover = !to_take_over.is_empty();
        if is_takeover {
            // Others keep their fields if the apply is going to stop at a conflict.
            if !self.is_forced()
                && let Err(failure) =
                    self.cluster
                        .apply(self.place, &self.manifest, ApplyMode::UnforcedDryRun)
                && failure.source == RefusalSource::FieldConflict
                && !failure.is_conflict_to_override(our_name)
            {
                return Err(failure.into());
            }
            self.cluster.merge(
                self.place,
                &ownership::takeover_patch(&to_take_over, &self.live, our_name),
            )?;
        }
        let result = match self.apply() {
            Err(failure) if is_takeover => return Err(Error::from(failure).after_a_change()),
            result => result?,
        };
        for field in &to_take_over {
            // A default may take the field's place, but nobody holds a default.
            if let Some(holder) =
                fields::managers(&result).find(|holder| holder.set_at(field).is_some())
            {
                let message = format!(
                    "`{field}` was not removed, because \"{}\" still manages it",
                    holder.name()
                );
                return Err(Error::other(message).after_a_change());
            }
        }
        self.check_effect(&result).map_err(Error::after_a_change)?;
        Ok(result)
    }

    fn apply(&self) -> Result<Value, Failure> {
        let mut manifest = self.manifest.clone();
        // With a UID, an apply cannot bring back an object that has just been deleted.
        manifest["metadata"]["uid"] = self.live["metadata"]["uid"].clone();
        let mode = if self.is_forced() {
            ApplyMode::Forced
        } else {
            ApplyMode::Unforced
        };
        match self.cluster.apply(self.place, &manifest, mode) {
            Err(failure) if failure.is_conflict_to_override(&self.cluster.field_manager) => {
                self.cluster.apply(self.place, &manifest, ApplyMode::Forced)
            }
            applied => applied,
        }
    }

    /// Fails if the config changes a field and the accepted `result` still has what was applied
    /// before.
    ///
    /// Any third value is a default, a respelling or a webhook's work, and is as the cluster wants
    /// it.
    pub(crate) fn check_effect(&self, result: &Value) -> Result<()> {
        if self.notes.is_only_found || self.applied == *self.config {
            return Ok(());
        }
        let wanted = view::settings(self.config, &Value::Null);
        let (before, after) = (
            view::as_config(&self.live, &wanted),
            view::as_config(result, &wanted),
        );
        for unmet in
            Comparison::new(&[])
                .list_keys(&view::LIST_KEYS)
                .changes(Path::root(), &after, &wanted)
        {
            let (Some(new), kept) = (&unmet.new, unmet.old.as_ref()) else {
                continue;
            };
            let is_respelled =
                view::is_zero(new) || kept.is_some_and(|kept| quantity::are_equal(kept, new));
            if !is_respelled
                && unmet.path.find(&before) == kept
                && unmet.path.find(&self.applied) == kept
            {
                let message = format!(
                    "the cluster accepts the manifest but does not take the new value of `{}`: a \
                     webhook or a policy undoes it, or its feature is switched off. Take the \
                     change out of the config",
                    unmet.path
                );
                return Err(Error::invalid(message).at(unmet.path));
            }
        }
        Ok(())
    }
}

/// An object may have lost its `managedFields`, in a restore for one. The server works them out for
/// its first apply.
fn with_managers(cluster: &Cluster, place: &Place, live: &Value) -> Value {
    let mut live = live.clone();
    if fields::managers(&live).next().is_none() {
        let empty = json!({
            "apiVersion": live["apiVersion"],
            "kind": live["kind"],
            "metadata": {"name": place.name.name},
        });
        // Whatever stops this dry run also stops the next one, which reports it.
        if let Ok(result) = cluster.apply(place, &empty, ApplyMode::ForcedDryRun) {
            live["metadata"]["managedFields"] = result["metadata"]["managedFields"].clone();
        }
    }
    live
}
