//! What a chart keeps between runs: its revision, and what it has drawn at random.
//!
//! Both are in the config of a `kubernetes.release`, which lives only in the state. Every object
//! depends on it, so it is recorded before any object holds a new password.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use caisson_model::records::Record;
use caisson_model::rendering::chart::{ChartRequest, Lookup, RenderedChart};
use caisson_model::{Diagnostic, Map, Value, stored};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Generation;
use super::chart::Rendering;
use super::hooks::{HookResource, Moment};
use super::kinds::{DEFINITION, Kind, NAMESPACE, text_at};
use super::nodes::{HOOKS, OBJECTS, RELEASE};
use super::objects::Draft;
use super::records::instances_of;
use crate::resolve::scope::StackMove;
use crate::wording::listed;

pub(super) struct Release {
    pub is_recorded: bool,
    /// The revision to try first.
    pub revision: u32,
    /// What that revision rendered to. It is `None` where the revision stands whatever has changed.
    fingerprint: Option<Value>,
    pub kept: BTreeMap<String, Value>,
    /// What the revision found when it looked up its own objects.
    pub own_lookups: Vec<(Lookup, Value)>,
    /// This has both as they are stored, in one secret text.
    pub stored_draws: Value,
}

/// This is a stored format: the JSON under a release's `drawn`.
#[derive(Default, Serialize, Deserialize)]
struct Kept {
    drawn: BTreeMap<String, Value>,
    lookups: Vec<(Lookup, Value)>,
}

/// A digest of a chart's version, its values and its objects. It is secret if any of those is.
pub(super) struct Fingerprint(Value);

impl Fingerprint {
    pub(super) fn of(version: &str, values: &Value, drafts: &[Draft]) -> Self {
        let mut digest = Sha256::new_with_prefix(version);
        let mut is_secret = false;
        for part in drafts
            .iter()
            .map(|draft| &draft.object.manifest)
            .chain([values])
        {
            // A lookup may find a value marked where the last run drew it, so marks do not count.
            digest.update(part.to_revealed_json().to_string());
            is_secret |= part.has_secret() || text_at(part, &["kind"]) == Some("Secret");
        }
        let mut value = Value::String(hex::encode(&digest.finalize()[..16]));
        if is_secret {
            value.mark_secret();
        }
        Self(value)
    }
}

impl Generation<'_, '_> {
    pub(super) fn recorded_release(&mut self, namespace: &str) -> Release {
        let address = self.scope.address.child(RELEASE);
        let record = self
            .record_inside(&address)
            .or_else(|| self.follow_renamed_stack(namespace));
        let has_objects = self.has_recorded_objects();
        let Some(record) = record else {
            return Release {
                is_recorded: false,
                // The chart has needed no such record so far.
                revision: if has_objects { 2 } else { 1 },
                fingerprint: None,
                kept: BTreeMap::new(),
                own_lookups: Vec::new(),
                stored_draws: Value::Null,
            };
        };

        let config = &record.config;
        let stored_draws = config.field("drawn").cloned().unwrap_or_default();
        let mut kept = Kept::default();
        if !(self.foresight.is_replace_asked_for)(&address)
            && let Some(json) = stored_draws.bare().as_str()
        {
            // In an export for the simulator, a stand-in has taken the place of this secret.
            kept = stored::from_slice(json.as_bytes()).unwrap_or_default();
        }
        let revision = match config.field("revision") {
            Some(Value::Number(number)) if self.is_this_release(config, namespace) => {
                number.as_u64().and_then(|number| number.try_into().ok())
            }
            _ => None,
        };
        // An install that failed is still an install when it is tried with other values.
        let after_hooks = self.scope.address.child(HOOKS).keyed(Moment::After.key());
        let awaits_hooks = config.field("awaitsHooks") == Some(&Value::Bool(true))
            && self.record_inside(&after_hooks).is_none();
        let is_installing =
            revision.is_none() || (revision == Some(1) && (!has_objects || awaits_hooks));
        Release {
            is_recorded: true,
            revision: revision.unwrap_or(1),
            fingerprint: config
                .field("fingerprint")
                .filter(|_| !is_installing)
                .cloned(),
            kept: kept.drawn,
            own_lookups: kept.lookups,
            stored_draws,
        }
    }

    /// A stack whose key has changed finds its release by name, as each object is found by its own.
    /// It would otherwise draw new passwords, and run the hooks of a delete.
    fn follow_renamed_stack(&mut self, namespace: &str) -> Option<Arc<Record>> {
        let state = self.walk.session.state();
        let record = state.records.values().find(|record| {
            record.type_name == RELEASE
                && record.driver == self.driver.name
                && self.is_this_release(&record.config, namespace)
        })?;
        let (now, before) = (self.scope.address.clone(), record.address().stack());
        // This keeps the records where they are for as long as the stack is deferred.
        self.walk
            .graph_mut()
            .add_move_destination(self.task.node, std::slice::from_ref(&before));
        self.scope.moves.push(StackMove { now, before });
        Some(record.clone())
    }

    /// A plan shows a new password only as one secret in place of another, so this says why. Values
    /// that are merely added to those of the last apply need no word.
    pub(super) fn warn_of_new_draws(
        &self,
        release: &Release,
        chart: &RenderedChart,
        revision: u32,
    ) {
        let is_takeover = !release.is_recorded && revision > 1;
        if !is_takeover && release.kept.keys().all(|key| chart.drawn.contains_key(key)) {
            return;
        }
        let mut templates = BTreeSet::new();
        for (key, value) in &chart.drawn {
            if value.has_secret()
                && !release.kept.contains_key(key)
                && let Some((template, _)) = key.split_once(' ')
            {
                templates.insert(template);
            }
        }
        if !templates.is_empty() {
            let message = format!(
                "`{}` draws new random values in {}",
                self.scope.address,
                listed(templates)
            );
            let help = "if the plan changes a password that has to stay, give it in `values`";
            self.warn(Diagnostic::warning(message).help(help));
        }
    }

    fn is_this_release(&self, config: &Value, namespace: &str) -> bool {
        text_at(config, &["name"]) == Some(&self.settings.release)
            && text_at(config, &["namespace"]) == Some(namespace)
    }

    /// Namespaces and definitions do not count, since they go in before the first hooks run.
    pub(super) fn has_recorded_objects(&self) -> bool {
        let state = self.walk.session.state();
        let collection = self.scope.address.child(OBJECTS);
        let mut addresses = self.scope.earlier_addresses(&collection, None);
        addresses.push(collection);
        for address in &addresses {
            for record in instances_of(&state, address) {
                if Kind::of(&record.config)
                    .is_some_and(|kind| !kind.is_any(&[NAMESPACE, DEFINITION]))
                {
                    return true;
                }
            }
        }
        false
    }
}

impl Release {
    /// `rendered` is what the recorded revision gives now, or `None` if it no longer renders.
    pub(super) fn is_superseded_by(&self, rendered: Option<&Fingerprint>) -> bool {
        let Some(recorded) = &self.fingerprint else {
            return false;
        };
        rendered.is_none_or(|rendered| !rendered.0.same_data(recorded))
    }

    /// Returns `None` if the chart has nothing to keep.
    pub(super) fn config(
        mut self,
        request: &ChartRequest,
        rendering: Rendering,
        hooks: &[HookResource],
        own_lookups: &[(Lookup, Value)],
    ) -> Option<Value> {
        let chart = rendering.chart;
        // A value that is no longer drawn stays, as when a lookup now finds the password instead.
        self.kept.extend(chart.drawn);
        let kept = Kept {
            drawn: self.kept,
            lookups: own_lookups.to_vec(),
        };
        let keeps_anything = !kept.drawn.is_empty() || !kept.lookups.is_empty();
        if !self.is_recorded && !chart.reads_revision && !keeps_anything && hooks.is_empty() {
            return None;
        }
        let mut config = Map::new();
        config.insert("name", request.release.as_str().into());
        config.insert("namespace", request.namespace.as_str().into());
        config.insert("chart", Value::String(chart.name));
        config.insert("version", Value::String(chart.version));
        config.insert("revision", Value::Number(request.revision.into()));
        config.insert("fingerprint", rendering.fingerprint.0);
        if request.revision == 1 && hooks.iter().any(|hook| hook.moment == Moment::After) {
            config.insert("awaitsHooks", Value::Bool(true));
        }
        if keeps_anything {
            let json = serde_json::to_string(&kept).expect("every value has a JSON form");
            config.insert("drawn", Value::Secret(Box::new(Value::String(json))));
        }
        Some(Value::Map(config))
    }
}
