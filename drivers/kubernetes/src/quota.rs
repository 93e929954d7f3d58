//! Tells whether a namespace's quotas would have room for a new object once the old one is gone.
//!
//! A refusal names only one of the quotas that are exceeded, so all of them are read and judged
//! here.

use caisson_sdk::Result;
use caisson_sdk::http::encode;
use serde_json::Value;

use crate::cluster::{Cluster, Place};
use crate::manifest::is_kind;
use crate::quantity;
use crate::usage::{self, Usage};

/// The fields under `spec` by which a quota's scopes choose their objects, apart from a Pod's
/// requests.
const SCOPE_FIELDS: [&str; 4] = [
    "activeDeadlineSeconds",
    "affinity",
    "priorityClassName",
    "volumeAttributesClassName",
];

/// What the quotas' own figures say of swapping the old object for the new one.
pub(crate) enum QuotaVerdict {
    /// A quota is too full for both objects, and all have room for the new one alone.
    FitsOnceOldIsGone,
    /// No quota is too full even for both objects, so the figures do not explain a refusal.
    FitsAlready,
    /// The quota of this name has no room even without the old object.
    Exceeds(String),
    /// The old object frees nothing here, or the driver cannot tell what the new one takes.
    Unproven,
}

/// `live` is the old object and `applied` its last config. `config` is for the new one at `place`.
pub(crate) fn judge_swap(
    cluster: &Cluster,
    place: &Place,
    live: &Value,
    config: &Value,
    applied: &Value,
) -> Result<QuotaVerdict> {
    let (Some(needed), Some(held)) = (
        usage_of_new(cluster, place, live, config)?,
        usage::of(place, live),
    ) else {
        return Ok(QuotaVerdict::Unproven);
    };
    let is_in_same_scopes = SCOPE_FIELDS
        .iter()
        .all(|field| config["spec"][field] == applied["spec"][field])
        && usage::is_best_effort(&needed) == usage::is_best_effort(&held);

    let quotas = list(cluster, place, "resourcequotas")?;
    if quotas.is_empty() {
        return Ok(QuotaVerdict::Unproven);
    }
    // A claim that names no class gets the cluster's default one, which could be any.
    let may_get_any_class = is_kind(config, "", "PersistentVolumeClaim")
        && config["spec"]["storageClassName"].is_null();
    let nothing = Usage::new();
    let mut verdict = QuotaVerdict::FitsAlready;
    for quota in &quotas {
        let mut resources = quota["spec"]["hard"].as_object().into_iter().flatten();
        if may_get_any_class && resources.any(|(resource, _)| resource.contains(usage::OF_CLASS)) {
            return Ok(QuotaVerdict::Unproven);
        }
        let has_scopes =
            quota["spec"]["scopes"].is_array() || quota["spec"]["scopeSelector"].is_object();
        let freed = if has_scopes && !is_in_same_scopes {
            &nothing
        } else {
            &held
        };
        if !fits(quota, &needed, freed) {
            let name = quota["metadata"]["name"].as_str().unwrap_or_default();
            return Ok(QuotaVerdict::Exceeds(name.to_owned()));
        }
        if !fits(quota, &needed, &nothing) {
            verdict = QuotaVerdict::FitsOnceOldIsGone;
        }
    }
    Ok(verdict)
}

/// Returns what the new object would take, if that is known and can be set against the old one's.
fn usage_of_new(
    cluster: &Cluster,
    place: &Place,
    live: &Value,
    config: &Value,
) -> Result<Option<Usage>> {
    let is_same_namespace =
        live["metadata"]["namespace"].as_str() == place.name.namespace.as_deref();
    if !is_same_namespace || !is_kind(live, place.name.group(), &place.name.kind) {
        return Ok(None);
    }
    let mut new = config.clone();
    if is_kind(config, "", "Pod") {
        // A RuntimeClass adds its overhead, which is known only for the old Pod's class.
        if config["spec"]["runtimeClassName"] != live["spec"]["runtimeClassName"] {
            return Ok(None);
        }
        let limit_ranges = list(cluster, place, "limitranges")?;
        usage::fill_in_pod(&mut new, &limit_ranges, &live["spec"]["overhead"]);
    }
    Ok(usage::of(place, &new))
}

fn fits(quota: &Value, needed: &Usage, freed: &Usage) -> bool {
    // The `status` is enforced now, and the `spec` will be in a moment.
    for limits in [&quota["status"]["hard"], &quota["spec"]["hard"]] {
        for (resource, amount) in needed {
            if limits[resource].is_null() || *amount == 0 {
                continue;
            }
            let used = quantity::billionths(&quota["status"]["used"][resource]);
            let (Some(used), Some(limit)) = (used, quantity::billionths(&limits[resource])) else {
                return false;
            };
            let left = used
                .saturating_sub(freed.get(resource).copied().unwrap_or(0))
                .max(0);
            if left.saturating_add(*amount) > limit {
                return false;
            }
        }
    }
    true
}

/// Returns whether one of the namespace's quotas has new limits that its controller has yet to put
/// into force.
pub(crate) fn is_catching_up(cluster: &Cluster, place: &Place) -> bool {
    let is_behind = |quota: &Value| quota["spec"]["hard"] != quota["status"]["hard"];
    list(cluster, place, "resourcequotas").is_ok_and(|quotas| quotas.iter().any(is_behind))
}

fn list(cluster: &Cluster, place: &Place, plural: &str) -> Result<Vec<Value>> {
    let namespace = encode(place.name.namespace.as_deref().unwrap_or_default());
    let list = cluster
        .get(&format!("/api/v1/namespaces/{namespace}/{plural}"))?
        .unwrap_or_default();
    Ok(list["items"].as_array().cloned().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_old_object_frees_only_what_it_takes() {
        let disk = |size: &str| {
            Usage::from([("disk".into(), quantity::billionths(&size.into()).unwrap())])
        };
        let quota = json!({"status": {"hard": {"disk": "10Gi"}, "used": {"disk": "9Gi"}}});
        assert!(fits(&quota, &disk("5Gi"), &disk("4Gi")));
        assert!(!fits(&quota, &disk("6Gi"), &disk("4Gi")));
        assert!(!fits(
            &json!({"spec": {"hard": {"disk": "10Gi"}}}),
            &disk("1Gi"),
            &disk("4Gi")
        ));
    }
}
