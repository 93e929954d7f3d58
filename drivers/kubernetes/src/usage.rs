//! What an object takes of a quota, counted as the cluster counts it.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::cluster::Place;
use crate::manifest::is_kind;
use crate::quantity;

/// Amounts in billionths, under each name by which a quota may limit them.
pub(crate) type Usage = BTreeMap<String, i128>;

const ONE: i128 = 1_000_000_000;
/// In the name of a quota's resource, this follows the storage class whose claims it counts.
pub(crate) const OF_CLASS: &str = ".storageclass.storage.k8s.io/";

/// Returns what the object takes of a quota, or `None` if the driver cannot tell.
pub(crate) fn of(place: &Place, object: &Value) -> Option<Usage> {
    let (plural, group, spec) = (&place.plural, place.name.group(), &object["spec"]);
    let mut usage = Usage::new();
    if !group.is_empty() {
        usage.insert(format!("count/{plural}.{group}"), ONE);
        // Such a claim also takes devices, in numbers that depend on how they are allocated.
        return if is_kind(object, "resource.k8s.io", "ResourceClaim") {
            None
        } else {
            Some(usage)
        };
    }
    usage.insert(format!("count/{plural}"), ONE);
    if place.name.kind == "Pod"
        && matches!(
            object["status"]["phase"].as_str(),
            Some("Succeeded" | "Failed")
        )
    {
        return Some(usage);
    }
    usage.insert(plural.clone(), ONE);
    match &*place.name.kind {
        "PersistentVolumeClaim" => add_claim(&mut usage, object)?,
        "Service" => add_service(&mut usage, spec),
        "Pod" => add_pod(&mut usage, spec)?,
        _ => {}
    }
    Some(usage)
}

fn add_claim(usage: &mut Usage, claim: &Value) -> Option<()> {
    let size = quantity::billionths(&claim["spec"]["resources"]["requests"]["storage"])?;
    usage.insert("requests.storage".into(), size);
    let annotated =
        claim["metadata"]["annotations"]["volume.beta.kubernetes.io/storage-class"].as_str();
    let class = annotated
        .or(claim["spec"]["storageClassName"].as_str())
        .unwrap_or_default();
    usage.insert(format!("{class}{OF_CLASS}requests.storage"), size);
    usage.insert(format!("{class}{OF_CLASS}persistentvolumeclaims"), ONE);
    Some(())
}

fn add_service(usage: &mut Usage, spec: &Value) {
    let is_balanced = spec["type"] == "LoadBalancer";
    if is_balanced {
        usage.insert("services.loadbalancers".into(), ONE);
    }
    if is_balanced || spec["type"] == "NodePort" {
        for port in elements(&spec["ports"]) {
            if spec["allocateLoadBalancerNodePorts"] != false || port["nodePort"].is_number() {
                add(usage, "services.nodeports", ONE);
            }
        }
    }
}

fn add_pod(usage: &mut Usage, spec: &Value) -> Option<()> {
    for side in ["requests", "limits"] {
        for (resource, amount) in pod_totals(spec, side)? {
            usage.insert(format!("{side}.{resource}"), amount);
            if side == "requests" {
                usage.insert(resource, amount);
            }
        }
    }
    Some(())
}

/// Returns the most that the Pod needs at any one time. Init containers run one by one, beside the
/// sidecars before them.
fn pod_totals(spec: &Value, side: &str) -> Option<Usage> {
    let (mut running, mut totals) = (Usage::new(), Usage::new());
    for container in elements(&spec["initContainers"]) {
        for (resource, amount) in amounts(&container["resources"][side])? {
            let at_once = amount.saturating_add(running.get(&resource).copied().unwrap_or(0));
            if container["restartPolicy"] == "Always" {
                running.insert(resource.clone(), at_once);
            }
            raise(&mut totals, resource, at_once);
        }
    }
    for container in elements(&spec["containers"]) {
        for (resource, amount) in amounts(&container["resources"][side])? {
            add(&mut running, &resource, amount);
        }
    }
    for (resource, amount) in running {
        raise(&mut totals, resource, amount);
    }
    totals.extend(amounts(&spec["resources"][side])?);
    for (resource, amount) in amounts(&spec["overhead"])? {
        if side == "requests" || totals.contains_key(&resource) {
            add(&mut totals, &resource, amount);
        }
    }
    Some(totals)
}

/// Gives a Pod's manifest the amounts that the server and its admission would.
pub(crate) fn fill_in_pod(pod: &mut Value, limit_ranges: &[Value], overhead: &Value) {
    let Some(Value::Object(spec)) = pod.get_mut("spec") else {
        return;
    };
    spec.insert("overhead".into(), overhead.clone());
    for list in ["initContainers", "containers"] {
        for container in spec
            .get_mut(list)
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            let own_limits = container["resources"]["limits"].clone();
            fill_in(container, "requests", &own_limits);
            for limit in limit_ranges
                .iter()
                .flat_map(|range| elements(&range["spec"]["limits"]))
            {
                if limit["type"] == "Container" {
                    fill_in(container, "requests", &limit["defaultRequest"]);
                    fill_in(container, "limits", &limit["default"]);
                }
            }
        }
    }
}

/// The cluster has validated the container, so `resources` and its parts are maps or absent.
fn fill_in(container: &mut Value, side: &str, defaults: &Value) {
    for (resource, amount) in defaults.as_object().into_iter().flatten() {
        let slot = &mut container["resources"][side][resource];
        if slot.is_null() {
            *slot = amount.clone();
        }
    }
}

pub(crate) fn is_best_effort(usage: &Usage) -> bool {
    !usage.contains_key("requests.cpu") && !usage.contains_key("requests.memory")
}

fn amounts(quantities: &Value) -> Option<Usage> {
    let mut amounts = Usage::new();
    for (resource, quantity) in quantities.as_object().into_iter().flatten() {
        amounts.insert(resource.clone(), quantity::billionths(quantity)?);
    }
    Some(amounts)
}

fn add(usage: &mut Usage, resource: &str, amount: i128) {
    let total = usage.entry(resource.to_owned()).or_default();
    *total = total.saturating_add(amount);
}

fn raise(usage: &mut Usage, resource: String, amount: i128) {
    let most = usage.entry(resource).or_default();
    *most = amount.max(*most);
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_init_container_counts_beside_the_sidecars_before_it() {
        let container = |cpu: u8| json!({"resources": {"requests": {"cpu": cpu}}});
        let mut sidecar = container(1);
        sidecar["restartPolicy"] = "Always".into();
        let total = |init: u8| {
            let spec = json!({
                "initContainers": [sidecar, container(init)],
                "containers": [container(2), container(2)],
            });
            pod_totals(&spec, "requests").unwrap()["cpu"] / ONE
        };
        assert_eq!((total(3), total(6)), (5, 7));
    }
}
