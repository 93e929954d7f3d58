//! Turns a chart's hooks into one `kubernetes.hooks` resource for each moment at which any run.
//!
//! The hooks of one event are a unit, since Helm deletes none of them until the last has succeeded.

use caisson_model::{Map, Value};

use super::Generation;
use super::kinds::{annotation, items_at, text_at};
use super::nodes::HOOKS;
use super::objects::Draft;

const EVENTS: &str = "helm.sh/hook";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Moment {
    /// Before the objects are installed or upgraded.
    Before,
    After,
    /// Every object comes before this resource, so it is deleted first, which runs its hooks.
    PreDelete,
    /// This resource comes before every object, so it is deleted last.
    PostDelete,
}

pub(super) struct HookResource {
    pub moment: Moment,
    pub config: Value,
    pub timeout_ms: Option<u64>,
}

impl Moment {
    /// An install and its upgrades share a key, so that no plan shows a delete between them.
    pub(super) fn key(self) -> &'static str {
        match self {
            Self::Before => "before",
            Self::After => "after",
            Self::PreDelete => "pre-delete",
            Self::PostDelete => "post-delete",
        }
    }

    fn event(self, revision: u32) -> &'static str {
        match (self, revision) {
            (Self::Before, 1) => "pre-install",
            (Self::Before, _) => "pre-upgrade",
            (Self::After, 1) => "post-install",
            (Self::After, _) => "post-upgrade",
            (Self::PreDelete | Self::PostDelete, _) => self.key(),
        }
    }
}

/// Tests and the hooks of a rollback count too, and are then never run.
pub(super) fn is_hook(draft: &Draft) -> bool {
    !draft.is_from_crds && annotation(&draft.object.manifest, EVENTS).is_some()
}

impl Generation<'_, '_> {
    /// `hooks` has the manifests in the order of their kinds.
    pub(super) fn hook_resources(&self, hooks: &[Value], revision: u32) -> Vec<HookResource> {
        let mut resources = Vec::new();
        for moment in [
            Moment::PostDelete,
            Moment::Before,
            Moment::After,
            Moment::PreDelete,
        ] {
            let event = moment.event(revision);
            let objects = hooks_of(event, hooks);
            let record = self.record_inside(&self.scope.address.child(HOOKS).keyed(moment.key()));
            // The hooks of a delete are emptied and not dropped, since that would run them.
            if objects.is_empty() && record.is_none() {
                continue;
            }
            let runs_now = matches!(moment, Moment::Before | Moment::After);
            // The driver times each hook, so the limit on them all only has to come later.
            let timeout_ms = self
                .settings
                .timeout_ms
                .saturating_mul(objects.len() as u64 + 2);
            let mut config = self.hooks_config(event, objects);
            if runs_now {
                config.insert("fingerprint", Value::String(format!("revision {revision}")));
            }
            let mut resource = HookResource {
                moment,
                config: Value::Map(config),
                timeout_ms: Some(timeout_ms),
            };
            if runs_now
                && let Some(record) = record
                && has_nothing_new_to_run(&resource.config, &record.config)
            {
                resource.config = record.config.clone();
                resource.timeout_ms = record.settings.timeout_ms;
            }
            resources.push(resource);
        }
        resources
    }

    fn hooks_config(&self, event: &str, objects: Vec<Value>) -> Map {
        let seconds = self.settings.timeout_ms.div_ceil(1000);
        let mut config = Map::new();
        config.insert("event", event.into());
        config.insert("objects", Value::List(objects));
        config.insert("timeoutSeconds", Value::Number(seconds.into()));
        config
    }
}

/// Any update runs the hooks, so the record of the last run stays as it is until they should.
fn has_nothing_new_to_run(config: &Value, recorded: &Value) -> bool {
    let is_same = |key| match (config.field(key), recorded.field(key)) {
        (Some(now), Some(before)) => now.same_data(before),
        _ => false,
    };
    items_at(config, &["objects"]).is_empty() || (is_same("fingerprint") && is_same("objects"))
}

/// Helm orders them by weight, then by name, and then by kind.
fn hooks_of(event: &str, hooks: &[Value]) -> Vec<Value> {
    let mut chosen = Vec::new();
    for manifest in hooks {
        let mut events = annotation(manifest, EVENTS).unwrap_or_default().split(',');
        if events.any(|written| written.trim().eq_ignore_ascii_case(event)) {
            let weight =
                annotation(manifest, "helm.sh/hook-weight").and_then(|text| text.parse().ok());
            chosen.push((
                weight.unwrap_or(0i64),
                text_at(manifest, &["metadata", "name"]),
                manifest,
            ));
        }
    }
    chosen.sort_by_key(|(weight, name, _)| (*weight, *name));
    chosen
        .into_iter()
        .map(|(_, _, manifest)| manifest.clone())
        .collect()
}
