//! What a chart learns of its own objects from the cluster.
//!
//! Helm renders a revision once. Here every plan renders it again, and a chart that looks up its own
//! Secret would then find what it did not at first. So a revision keeps those answers.

use caisson_model::rendering::chart::{ChartRequest, Lookup};
use caisson_model::{FieldPath, Segment, Value};
use futures_util::future::join_all;

use super::Generation;
use super::hooks::is_hook;
use super::kinds::{DEFINITION, Kind, NAMESPACE, text_at};
use super::nodes::OBJECTS;
use super::objects::{Draft, ObjectKey};
use super::release::Release;
use crate::resolve::unresolved::ResolveResult;

/// These change by themselves, and would make a saved plan stale.
const RESTLESS_METADATA: [&str; 3] = ["resourceVersion", "generation", "managedFields"];
/// A release that is there has nearly all of its objects, so a few of them tell.
const MOST_PROBES: usize = 16;

impl Generation<'_, '_> {
    /// Returns the answers that the revision has to keep.
    pub(super) fn own_lookups(
        &self,
        request: &ChartRequest,
        release: &Release,
        drafts: &[Draft],
    ) -> Vec<(Lookup, Value)> {
        let Some(lookups) = &request.lookups else {
            return release.own_lookups.clone();
        };
        let mut own = Vec::new();
        for (lookup, found) in lookups {
            let is_rendered = |draft| {
                lookup_of(draft, &request.namespace).is_some_and(|it| is_same_object(&it, lookup))
            };
            let was_own = release.own_lookups.iter().any(|(kept, _)| kept == lookup);
            let is_created_namespace = self.settings.creates_namespace
                && lookup.kind == NAMESPACE
                && lookup.name == request.namespace;
            if was_own
                || is_created_namespace
                || self.is_recorded(lookup)
                || drafts.iter().any(is_rendered)
            {
                let mut found = found.clone();
                for key in RESTLESS_METADATA {
                    found.remove(
                        &FieldPath::key("metadata")
                            .join(Segment::Key(key.to_owned()))
                            .0,
                    );
                }
                own.push((lookup.clone(), found));
            }
        }
        own.sort_by(|(one, _), (other, _)| one.cmp(other));
        own
    }

    fn is_recorded(&self, lookup: &Lookup) -> bool {
        let key = ObjectKey {
            kind: Kind::new(&lookup.api_version, &lookup.kind),
            namespace: Some(lookup.namespace.clone()).filter(|name| !name.is_empty()),
            name: lookup.name.clone(),
        };
        self.record_inside(&self.scope.address.child(OBJECTS).keyed(&key.to_string()))
            .is_some()
    }

    /// Returns whether the stack adopts objects that are there. That is an upgrade, since the hooks of
    /// an install may make a password or a volume afresh.
    pub(super) async fn takes_over_a_release(
        &self,
        drafts: &[Draft],
        namespace: &str,
    ) -> ResolveResult<bool> {
        let mut probes = Vec::new();
        for draft in drafts {
            let mut patches = draft
                .patches
                .iter()
                .filter_map(|at| self.settings.patches.get(*at));
            let may_adopt = self.scope.defaults.adopt
                || patches.any(|patch| patch.resource_keys.get("adopt").is_some());
            let is_shared = Kind::of(&draft.object.manifest)
                .is_some_and(|kind| kind.is_any(&[NAMESPACE, DEFINITION]));
            if may_adopt && !is_shared && !is_hook(draft) && probes.len() < MOST_PROBES {
                probes.extend(lookup_of(draft, namespace));
            }
        }
        for found in join_all(probes.iter().map(|probe| self.look_up(probe))).await {
            if found?.field("kind").is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The namespace is filled in even if the kind has none. A lookup then ignores it.
fn lookup_of(draft: &Draft, namespace: &str) -> Option<Lookup> {
    let text = |keys: &[&str]| text_at(&draft.object.manifest, keys);
    Some(Lookup {
        api_version: text(&["apiVersion"])?.to_owned(),
        kind: text(&["kind"])?.to_owned(),
        namespace: text(&["metadata", "namespace"])
            .unwrap_or(namespace)
            .to_owned(),
        name: text(&["metadata", "name"])?.to_owned(),
    })
}

fn is_same_object(rendered: &Lookup, asked: &Lookup) -> bool {
    rendered.name == asked.name
        && rendered.kind == asked.kind
        && (asked.namespace.is_empty() || rendered.namespace == asked.namespace)
}
