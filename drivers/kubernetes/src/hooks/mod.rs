//! `kubernetes.hooks`: the objects that a chart runs at one moment of its life.

mod config;
mod hook;
mod run;

use std::time::Duration;

use caisson_sdk::{Change, Diff, Draft, Empty, Object, Prior, Progress, Resource, Result};

pub(crate) use self::config::Hooks;
use self::run::Run;
use crate::cluster::Cluster;
use crate::context;

impl Resource for Hooks {
    type Driver = Cluster;
    type Outputs = Empty;

    const NAME: &'static str = "hooks";
    // A create sends nothing. All the work is done by polls, once the journal holds the operation.
    const REPEATABLE_CREATE: bool = true;
    const READ_LAG: Duration = Duration::ZERO;

    fn create(self, _: &mut Cluster, token: &str) -> Result<Progress<Self>> {
        apply(self, token, token)
    }

    fn read(_: &mut Cluster, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        Ok(Some(run::record(prior.applied, &prior.id)))
    }

    /// A create that runs nothing counts as done even if it was cut short, so that recovery has
    /// nothing to wait for. Any other has to be sent again.
    fn find(_: &mut Cluster, config: &Draft, token: Option<&str>) -> Result<Option<Object<Self>>> {
        let Some(token) = token else { return Ok(None) };
        let hooks = config
            .complete::<Self>()?
            .filter(|hooks| !hooks.run_when_applied());
        Ok(hooks.map(|hooks| run::record(hooks, token).with_token(true)))
    }

    fn update(self, _: &mut Cluster, prior: Prior<Self>, token: &str) -> Result<Progress<Self>> {
        apply(self, &prior.id, token)
    }

    fn delete(_: &mut Cluster, prior: Prior<Self>, token: &str) -> Result<Progress<Self>> {
        let hooks = prior.applied;
        if !hooks.event.is_delete() || hooks.objects.is_empty() {
            return Ok(Progress::done());
        }
        Run::start(hooks, &prior.id, token)
    }

    fn diff(
        _: &mut Cluster,
        config: &Draft,
        prior: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        let objects = config.json()["objects"].as_array();
        let objects = objects.map_or(&[][..], Vec::as_slice);
        diff.secret_config = config::secret_paths(objects);
        for index in 0..objects.len() {
            hook::check(config, index)?;
        }
        // An update runs every hook, also those that have not changed, so the plan names them all.
        context::list_unchanged(diff, config, &["event"]);
        if let Some(prior) = prior
            && !diff.changes.is_empty()
        {
            let (old, new) = (
                config::headers(&prior.applied.objects),
                config::headers(objects),
            );
            diff.changes.push(Change::new("hooks", &old, &new));
        }
        Ok(())
    }

    fn poll(cluster: &mut Cluster, operation: &str) -> Result<Progress<Self>> {
        serde_json::from_str::<Run>(operation)?.poll(cluster)
    }
}

fn apply(hooks: Hooks, id: &str, token: &str) -> Result<Progress<Hooks>> {
    if !hooks.run_when_applied() {
        return Ok(run::record(hooks, id).into());
    }
    Run::start(hooks, id, token)
}
