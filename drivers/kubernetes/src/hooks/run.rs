//! Runs the hooks of one event, as a pending operation.

use std::time::Duration;

use caisson_sdk::{Empty, Error, ErrorKind, Object, Progress, Result, log};
use serde::{Deserialize, Serialize};

use super::config::{Hooks, secret_paths};
use super::hook::{self, DeletePolicy, Hook, Start};
use crate::cluster::Cluster;
use crate::readiness::Readiness;
use crate::secrets::Secrets;
use crate::wait::now;

const POLL_INTERVAL: Duration = Duration::from_millis(300);
const SLOW_POLL_INTERVAL: Duration = Duration::from_secs(1);
/// A poll takes no further step after this long, so that it ends within the limit on a call.
const LONGEST_POLL: Duration = Duration::from_secs(2);
/// A kind or a namespace that has only just been made gets this long to become usable.
const START_PATIENCE: Duration = Duration::from_secs(10);
/// A wait that is shorter than this is not worth a warning.
const SILENT_WAIT: Duration = Duration::from_secs(15);

/// This is a stored format, since a later run may poll what an earlier one began. It holds nothing
/// but the config that could be secret, so it is sealed whenever that is.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Run {
    hooks: Hooks,
    /// The id of the resource.
    id: String,
    run_id: String,
    /// The name of each object in this run.
    names: Vec<String>,
    step: Step,
    /// When the step began.
    since: Duration,
    /// Why a hook failed. It is reported once the clean-up is over.
    failure: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Step {
    Start {
        index: usize,
    },
    /// `version` is the `resourceVersion` that the object started with.
    Await {
        index: usize,
        version: String,
    },
    /// These hooks remain to be deleted, from the last to the first.
    CleanUp {
        indices: Vec<usize>,
    },
}

enum Next {
    Step(Step),
    /// The step is tried again, and waits for this.
    Wait(String),
}

/// Returns the hooks as the host records them.
pub(super) fn record(hooks: Hooks, id: &str) -> Object<Hooks> {
    let secret_config = secret_paths(&hooks.objects);
    let mut object = Object::new(id, hooks, Empty {});
    object.secret_config = secret_config;
    object
}

impl Run {
    pub(super) fn start(hooks: Hooks, id: &str, token: &str) -> Result<Progress<Hooks>> {
        // The host may send a token again after a failure, and the hooks must then run afresh.
        let run_id = format!("{token}-{}", now().as_millis());
        let mut names = Vec::new();
        for (index, object) in hooks.objects.iter().enumerate() {
            names.push(hook::choose_name(object, &run_id, index));
        }
        let run = Self {
            hooks,
            id: id.to_owned(),
            run_id,
            names,
            step: Step::Start { index: 0 },
            since: now(),
            failure: None,
        };
        run.pending(Duration::ZERO)
    }

    pub(super) fn poll(mut self, cluster: &mut Cluster) -> Result<Progress<Hooks>> {
        let deadline = now() + LONGEST_POLL;
        loop {
            let (index, result) = match self.step.clone() {
                Step::Start { index } => (index, self.start_hook(cluster, index)),
                Step::Await { index, version } => {
                    (index, self.await_hook(cluster, index, &version))
                }
                Step::CleanUp { mut indices } => match indices.pop() {
                    Some(index) => (index, self.remove_hook(cluster, index, indices)),
                    None => return self.finish(),
                },
            };
            let step = match result {
                Ok(Next::Step(step)) => step,
                Ok(Next::Wait(reason)) if self.is_overdue() => {
                    self.step_after_error(index, Error::other(self.timed_out(&reason)))?
                }
                Ok(Next::Wait(reason)) => return self.wait(cluster, index, &reason),
                Err(error) => self.step_after_error(index, error)?,
            };
            // The clean-up removes the evidence that the hooks have run, so the journal has to
            // know of it first.
            let begins_clean_up =
                matches!(step, Step::CleanUp { .. }) && !matches!(self.step, Step::CleanUp { .. });
            (self.step, self.since) = (step, now());
            if begins_clean_up || now() >= deadline {
                return self.pending(Duration::ZERO);
            }
        }
    }

    fn start_hook(&mut self, cluster: &mut Cluster, index: usize) -> Result<Next> {
        if self.hooks.event.is_delete()
            && let Some(namespace) = self.hook(index).lost_namespace(cluster)
        {
            let reason = format!("the namespace `{namespace}` is gone or is being deleted");
            cluster.warn_once(self.describe(index, "is skipped", &reason));
            return Ok(Next::Step(self.step_after_success(index)));
        }
        let live = match self.hook(index).start(cluster) {
            Ok(Start::Made(live)) => live,
            Ok(Start::Obstructed) => {
                return Ok(Next::Wait(
                    "an earlier object of its name is being deleted".into(),
                ));
            }
            Err(error) if matches!(error.kind, ErrorKind::Transient | ErrorKind::NotFound) => {
                if self.time_in_step() < START_PATIENCE {
                    return Ok(Next::Wait(error.message));
                }
                // If the operation stayed open, no later apply could run a mended hook instead.
                return Err(Error::other(error.message));
            }
            Err(error) => return Err(error),
        };
        let version = live["metadata"]["resourceVersion"].as_str();
        let version = version.unwrap_or_default().to_owned();
        let step = self.step_once_finished(index, &Readiness::of_hook(&live));
        Ok(Next::Step(step.unwrap_or(Step::Await { index, version })))
    }

    fn await_hook(&mut self, cluster: &mut Cluster, index: usize, version: &str) -> Result<Next> {
        let hook = self.hook(index);
        let mut readiness = hook.progress(cluster, version)?;
        if !readiness.ready && !readiness.failed && self.is_overdue() {
            readiness.failed = true;
            readiness.reason = self.timed_out(&readiness.reason);
        }
        let is_reported =
            readiness.failed || (!readiness.ready && self.time_in_step() >= SILENT_WAIT);
        if is_reported && let Some(trouble) = hook.trouble_with_pod(cluster) {
            readiness.reason += &format!(" ({trouble})");
        }
        Ok(match self.step_once_finished(index, &readiness) {
            Some(step) => Next::Step(step),
            None => Next::Wait(readiness.reason),
        })
    }

    fn remove_hook(&self, cluster: &mut Cluster, index: usize, rest: Vec<usize>) -> Result<Next> {
        if self.hook(index).remove(cluster)? {
            return Ok(Next::Step(Step::CleanUp { indices: rest }));
        }
        Ok(Next::Wait("it is being deleted".into()))
    }

    fn step_after_success(&self, index: usize) -> Step {
        let index = index + 1;
        if index < self.names.len() {
            return Step::Start { index };
        }
        Step::CleanUp {
            indices: self.deleted_on_success(index),
        }
    }

    /// Returns `None` while the hook is still running.
    fn step_once_finished(&mut self, index: usize, readiness: &Readiness) -> Option<Step> {
        if readiness.ready {
            return Some(self.step_after_success(index));
        }
        if !readiness.failed {
            return None;
        }
        self.failure = Some(self.describe(index, "failed", &readiness.reason));
        let mut indices = self.deleted_on_success(index);
        if self.hook(index).is_deleted_on(DeletePolicy::Failed) {
            indices.push(index);
        }
        Some(Step::CleanUp { indices })
    }

    /// An outage only fails this poll, and the host polls again. Any other error ends the run.
    fn step_after_error(&mut self, index: usize, error: Error) -> Result<Step> {
        use ErrorKind::{RateLimited, Transient, Unauthorized};
        if matches!(error.kind, RateLimited | Transient | Unauthorized) {
            return Err(self.secrets().hide(error));
        }
        if let Step::CleanUp { indices } = &self.step {
            let problem = self.describe(index, "could not be deleted", &error.message);
            let indices = indices.iter().copied().filter(|it| *it != index).collect();
            self.failure.get_or_insert(problem);
            return Ok(Step::CleanUp { indices });
        }
        self.failure = Some(self.describe(index, "failed", &error.message));
        Ok(Step::CleanUp {
            indices: self.deleted_on_success(index),
        })
    }

    /// Returns which of the first `count` hooks are deleted once they have succeeded.
    fn deleted_on_success(&self, count: usize) -> Vec<usize> {
        (0..count)
            .filter(|index| self.hook(*index).is_deleted_on(DeletePolicy::Succeeded))
            .collect()
    }

    fn finish(self) -> Result<Progress<Hooks>> {
        let is_delete = self.hooks.event.is_delete();
        match self.failure {
            Some(mut failure) => {
                if is_delete {
                    failure += ". To go on without these hooks, run `caisson state forget` on this \
                                resource";
                }
                Err(Error::other(failure).after_a_change())
            }
            None if is_delete => Ok(Progress::done()),
            None => Ok(record(self.hooks, &self.id).into()),
        }
    }

    fn wait(&self, cluster: &mut Cluster, index: usize, reason: &str) -> Result<Progress<Hooks>> {
        let message = self.describe(index, "has not finished", reason);
        if self.time_in_step() < SILENT_WAIT {
            log::debug(message);
            return self.pending(POLL_INTERVAL);
        }
        if matches!(self.step, Step::Await { .. }) {
            cluster.warn_once(format!("{message}. To give up on it, delete it"));
        } else {
            cluster.warn_once(message);
        }
        self.pending(SLOW_POLL_INTERVAL)
    }

    fn pending(&self, delay: Duration) -> Result<Progress<Hooks>> {
        Ok(Progress::pending(serde_json::to_string(self)?, delay))
    }

    /// The run itself has to end. If only the host gave up, the operation would stay open, and no
    /// later apply could run a mended hook instead.
    fn is_overdue(&self) -> bool {
        let limit = self.hooks.timeout_seconds.map(Duration::from_secs);
        limit.is_some_and(|limit| self.time_in_step() >= limit)
    }

    fn timed_out(&self, reason: &str) -> String {
        let seconds = self.hooks.timeout_seconds.unwrap_or_default();
        format!("timed out after {seconds} s: {reason}")
    }

    fn time_in_step(&self) -> Duration {
        now().saturating_sub(self.since)
    }

    fn hook(&self, index: usize) -> Hook {
        let mark = hook::mark(&self.run_id, index);
        Hook::new(&self.hooks.objects[index], &self.names[index], mark)
    }

    fn describe(&self, index: usize, predicate: &str, reason: &str) -> String {
        let (event, name) = (self.hooks.event, self.hook(index).name);
        let reason = self.secrets().hide_in(reason);
        format!("the {event} hook {name} {predicate}: {reason}")
    }

    fn secrets(&self) -> Secrets {
        Secrets::of_each_unmarked(&self.hooks.objects)
    }
}
