//! Takes each kind of call to the export that serves it.

use std::borrow::Cow;

use caisson_model::driver::{Call, Description, Prior, Reply, Selector};
use wasmtime::component::Instance;
use wasmtime::{Result, Store};

use super::bindings::{change_sets, finalizer, replacer, resources, retention, types};
use super::code::Linked;
use super::lift::{self, Rejection};
use super::lower::{document, prior as record, selector as lowered, steps as lowered_steps};
use crate::host::Host;
use crate::text::Secrets;

pub(super) struct Exports {
    pub(super) resources: resources::Guest,
    replacer: Option<replacer::Guest>,
    finalizer: Option<finalizer::Guest>,
    change_sets: Option<change_sets::Guest>,
    retention: Option<retention::Guest>,
}

impl Exports {
    pub(super) fn load(
        linked: &Linked,
        store: &mut Store<Host>,
        instance: &Instance,
    ) -> Result<Self> {
        Ok(Self {
            resources: linked.resources.load(&mut *store, instance)?,
            replacer: linked
                .replacer
                .as_ref()
                .map(|found| found.load(&mut *store, instance))
                .transpose()?,
            finalizer: linked
                .finalizer
                .as_ref()
                .map(|found| found.load(&mut *store, instance))
                .transpose()?,
            change_sets: linked
                .change_sets
                .as_ref()
                .map(|found| found.load(&mut *store, instance))
                .transpose()?,
            retention: linked
                .retention
                .as_ref()
                .map(|found| found.load(&mut *store, instance))
                .transpose()?,
        })
    }

    pub(super) async fn call(
        &self,
        store: &mut Store<Host>,
        call: &Call,
    ) -> Result<Result<Reply, Rejection>> {
        macro_rules! optional {
            ($interface:ident) => {
                match &self.$interface {
                    Some(exported) => exported,
                    None => {
                        return Ok(Err(Rejection::Unsupported(
                            stringify!($interface).replace('_', "-"),
                        )))
                    }
                }
            };
        }
        let resources = &self.resources;
        Ok(match call {
            Call::Target => reply(resources.call_target(store).await?, |target| {
                Ok(Reply::Target(target))
            }),
            Call::Diff {
                type_name,
                prior,
                config,
            } => {
                let prior = prior.as_ref().map(record);
                reply(
                    resources
                        .call_diff(store, type_name, prior.as_ref(), &document(config))
                        .await?,
                    lift::difference,
                )
            }
            Call::Read {
                type_name,
                selector,
            } => reply(
                resources
                    .call_read(store, type_name, &lowered(selector))
                    .await?,
                lift::found,
            ),
            Call::Create {
                type_name,
                config,
                token,
            } => progress(
                resources
                    .call_create(store, type_name, &document(config), token)
                    .await?,
            ),
            Call::Update {
                type_name,
                prior,
                config,
                token,
            } => progress(
                resources
                    .call_update(store, type_name, &record(prior), &document(config), token)
                    .await?,
            ),
            Call::Delete {
                type_name,
                prior,
                token,
            } => progress(
                resources
                    .call_delete(store, type_name, &record(prior), token)
                    .await?,
            ),
            Call::Poll {
                type_name,
                operation,
            } => progress(resources.call_poll(store, type_name, operation).await?),
            Call::Discard {
                type_name,
                config,
                token,
            } => done(
                resources
                    .call_discard(store, type_name, &document(config), token)
                    .await?,
            ),
            Call::Replace {
                type_name,
                prior,
                config,
                token,
            } => progress(
                optional!(replacer)
                    .call_replace(store, type_name, &record(prior), &document(config), token)
                    .await?,
            ),
            Call::Finalize { notes } => {
                done(optional!(finalizer).call_finalize(store, notes).await?)
            }
            Call::StartChangeSets {
                type_name,
                prior,
                token,
            } => {
                let roots = optional!(change_sets)
                    .call_start(store, type_name, &record(prior), token)
                    .await?;
                reply(roots, |roots| Ok(Reply::ChangeSets(roots)))
            }
            Call::DescribeChangeSet { change_set, page } => reply(
                optional!(change_sets)
                    .call_describe(store, change_set, page.as_deref())
                    .await?,
                lift::page,
            ),
            Call::CleanUpChangeSets {
                type_name,
                prior,
                roots,
                keep,
            } => done(
                optional!(change_sets)
                    .call_clean_up(store, type_name, &record(prior), roots, *keep)
                    .await?,
            ),
            Call::PlanRetention { type_name, prior } => reply(
                optional!(retention)
                    .call_plan(store, type_name, &record(prior))
                    .await?,
                lift::steps,
            ),
            Call::Retain {
                type_name,
                prior,
                steps,
                token,
            } => progress(
                optional!(retention)
                    .call_retain(
                        store,
                        type_name,
                        &record(prior),
                        &lowered_steps(steps),
                        token,
                    )
                    .await?,
            ),
            Call::Release {
                type_name,
                prior,
                steps,
                token,
            } => progress(
                optional!(retention)
                    .call_release(
                        store,
                        type_name,
                        &record(prior),
                        &lowered_steps(steps),
                        token,
                    )
                    .await?,
            ),
        })
    }
}

fn reply<T>(
    answer: Result<T, types::Error>,
    lift: impl FnOnce(T) -> Result<Reply, Rejection>,
) -> Result<Reply, Rejection> {
    lift(answer?)
}

fn progress(answer: Result<types::Progress, types::Error>) -> Result<Reply, Rejection> {
    Ok(Reply::Progress(lift::progress(answer?)))
}

fn done(answer: Result<(), types::Error>) -> Result<Reply, Rejection> {
    reply(answer, |()| Ok(Reply::Done))
}

/// Notes the secrets that the call hands to the driver.
pub(super) fn note_secrets(call: &Call, description: &Description, secrets: &mut Secrets) {
    let (prior, config): (Option<(&String, &Prior)>, _) = match call {
        Call::Target
        | Call::Poll { .. }
        | Call::Finalize { .. }
        | Call::DescribeChangeSet { .. } => (None, None),
        Call::Diff {
            type_name,
            prior,
            config,
        } => (Some(type_name).zip(prior.as_ref()), Some(config)),
        Call::Update {
            type_name,
            prior,
            config,
            ..
        }
        | Call::Replace {
            type_name,
            prior,
            config,
            ..
        } => (Some((type_name, prior)), Some(config)),
        Call::Create { config, .. }
        | Call::Discard { config, .. }
        | Call::Read {
            selector: Selector::ByConfig { config, .. } | Selector::ById { config, .. },
            ..
        } => (None, Some(config)),
        Call::Read {
            type_name,
            selector: Selector::Recorded(prior),
        }
        | Call::Delete {
            type_name, prior, ..
        }
        | Call::StartChangeSets {
            type_name, prior, ..
        }
        | Call::CleanUpChangeSets {
            type_name, prior, ..
        }
        | Call::PlanRetention { type_name, prior }
        | Call::Retain {
            type_name, prior, ..
        }
        | Call::Release {
            type_name, prior, ..
        } => (Some((type_name, prior)), None),
    };
    config.into_iter().for_each(|config| secrets.add(config));
    if let Some((
        type_name,
        Prior {
            object, applied, ..
        },
    )) = prior
    {
        let described = description.type_named(type_name);
        let outputs = described.map_or(Cow::Borrowed(&object.outputs), |it| {
            it.telling(&object.outputs)
        });
        [&object.config, applied, &outputs]
            .into_iter()
            .for_each(|value| secrets.add(value));
    }
}
