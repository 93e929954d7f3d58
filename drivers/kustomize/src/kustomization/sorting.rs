//! `sortOptions`.

use caisson_common::data::{Outcome, Text};

use super::resource::Resource;
use crate::field::Field;

const FIRST: &[&str] = &[
    "Namespace",
    "ResourceQuota",
    "StorageClass",
    "CustomResourceDefinition",
    "ServiceAccount",
    "PodSecurityPolicy",
    "Role",
    "ClusterRole",
    "RoleBinding",
    "ClusterRoleBinding",
    "ConfigMap",
    "Secret",
    "Endpoints",
    "Service",
    "LimitRange",
    "PriorityClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Deployment",
    "StatefulSet",
    "CronJob",
    "PodDisruptionBudget",
];
const LAST: &[&str] = &[
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
];

pub(super) fn sort(resources: &mut [Resource], options: &Field) -> Outcome<()> {
    options.allow(&["order", "legacySortOptions"])?;
    if !options.is_absent() {
        options.get("order").required_text()?;
    }
    let lists = options.get("legacySortOptions");
    if &*options.get("order").choice(&["legacy", "fifo"])? == "fifo" {
        if !lists.is_absent() {
            return Err(lists.error("`legacySortOptions` needs `order: legacy`"));
        }
        return Ok(());
    }
    lists.allow(&["orderFirst", "orderLast"])?;
    let kinds = |key, default: &[&str]| {
        if lists.is_absent() {
            return Ok(default.iter().map(|kind| Text::from(*kind)).collect());
        }
        lists.get(key).texts()
    };
    let (first, last) = (kinds("orderFirst", FIRST)?, kinds("orderLast", LAST)?);
    resources.sort_by_cached_key(|resource| {
        let id = resource.id();
        let position = |kinds: &[Text]| kinds.iter().position(|kind| *kind == id.kind);
        // A tilde sorts after every name, which is where kustomize puts a part that is missing.
        let or_last = |text: &str| if text.is_empty() { "~" } else { text }.to_owned();
        (
            position(&last),
            position(&first).unwrap_or(usize::MAX),
            format!(
                "{}_{}_{}",
                or_last(id.group()),
                or_last(id.version()),
                id.kind
            ),
            format!("{}|{}", or_last(&id.namespace), id.name),
        )
    });
    Ok(())
}
