//! `kubernetes.release`: what is remembered of a chart from one run to the next.

use std::time::Duration;

use caisson_sdk::marks::secret;
use caisson_sdk::{Diff, Draft, Empty, Object, Prior, Progress, Resource, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::cluster::Cluster;
use crate::context;

/// The revision of a `chart` stack, and what its chart drew at random. It exists only in state.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Release {
    /// The release's name.
    name: String,
    /// The release's namespace.
    namespace: String,
    /// The chart's name.
    chart: String,
    /// The chart's version.
    version: String,
    /// It is 1 for the install, and rises with each upgrade.
    revision: u32,
    /// A digest of what the revision was rendered from.
    fingerprint: String,
    /// Whether the revision has hooks to wait for.
    #[serde(skip_serializing_if = "Option::is_none")]
    awaits_hooks: Option<bool>,
    /// The random values, keys and certificates that the chart drew.
    #[schemars(transform = secret)]
    #[serde(skip_serializing_if = "Option::is_none")]
    drawn: Option<String>,
}

impl Resource for Release {
    type Driver = Cluster;
    type Outputs = Empty;

    const NAME: &'static str = "release";
    const REPEATABLE_CREATE: bool = true;
    const READ_LAG: Duration = Duration::ZERO;

    fn create(self, _: &mut Cluster, token: &str) -> Result<Progress<Self>> {
        Ok(Object::new(token, self, Empty {}).into())
    }

    fn read(_: &mut Cluster, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        Ok(Some(Object::new(prior.id, prior.applied, Empty {})))
    }

    /// The intent of a create holds all that there is to the object. So a create that was cut short
    /// counts as done, and recovery has nothing to wait for.
    fn find(_: &mut Cluster, config: &Draft, token: Option<&str>) -> Result<Option<Object<Self>>> {
        let Some(token) = token else { return Ok(None) };
        let object = |release| Object::new(token, release, Empty {}).with_token(true);
        Ok(config.complete()?.map(object))
    }

    fn update(self, _: &mut Cluster, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        Ok(Object::new(prior.id, self, Empty {}).into())
    }

    fn delete(_: &mut Cluster, _: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        Ok(Progress::done())
    }

    fn diff(
        _: &mut Cluster,
        config: &Draft,
        _: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        context::list_unchanged(diff, config, &["chart", "version", "revision"]);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use caisson_sdk::testing::Harness;
    use serde_json::json;

    use super::*;

    #[test]
    fn recovery_finds_an_interrupted_create_without_a_cluster() {
        let config = json!({
            "name": "a",
            "namespace": "b",
            "chart": "c",
            "version": "1.0.0",
            "revision": 1,
            "fingerprint": "d",
        });
        let mut harness = Harness::<Cluster>::new(json!({})).unwrap();
        let found = harness
            .find("release", config.clone(), Some("token"))
            .unwrap();
        assert_eq!(found.unwrap().config, config);
        assert!(harness.find("release", config, None).unwrap().is_none());
    }
}
