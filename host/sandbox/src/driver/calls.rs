//! Takes each kind of call to the export that serves it.

use caisson_model::contract::{Call, Reply};
use wasmtime::Store;

use super::exports::Exports;
use super::lift::{self, Rejection};
use super::lower;
use crate::bindings::catalog;
use crate::host::Host;

pub(super) async fn send(
    exports: &Exports,
    store: &mut Store<Host>,
    call: Call,
) -> Result<Reply, Rejection> {
    match call {
        Call::Target => Ok(Reply::Target(exports.target.call(store, ()).await?.into())),
        Call::Diff {
            type_name,
            prior,
            config,
        } => {
            let arguments = (
                type_name,
                prior.as_ref().map(lower::prior),
                lower::document(&config),
            );
            let difference = exports.diff.call(store, arguments).await?;
            Ok(Reply::Diff(lift::difference(difference)?))
        }
        Call::Read {
            type_name,
            selector,
        } => {
            let found = exports
                .read
                .call(store, (type_name, lower::selector(&selector)?))
                .await?;
            Ok(Reply::Read(lift::found(found)?))
        }
        Call::Discard {
            type_name,
            config,
            token,
        } => {
            let arguments = (type_name, lower::document(&config), token.into());
            exports.discard.call(store, arguments).await?;
            Ok(Reply::Done)
        }
        Call::Finalize { notes } => {
            exports.finalize.call(store, (notes,)).await?;
            Ok(Reply::Done)
        }
        Call::Create { .. }
        | Call::Update { .. }
        | Call::Delete { .. }
        | Call::Replace { .. }
        | Call::Poll { .. } => send_mutation(exports, store, call).await,
        Call::ListTypes { .. } | Call::DescribeType { .. } | Call::RestoreType { .. } => {
            send_to_catalog(exports, store, call).await
        }
        Call::ListObjects { .. } | Call::ReadMany { .. } | Call::DiffMany { .. } => {
            send_about_many_objects(exports, store, call).await
        }
        Call::PlanRetention { .. } | Call::Retain { .. } | Call::Release { .. } => {
            send_to_retention(exports, store, call).await
        }
        _ => send_to_change_sets(exports, store, call).await,
    }
}

async fn send_mutation(
    exports: &Exports,
    store: &mut Store<Host>,
    call: Call,
) -> Result<Reply, Rejection> {
    let progress = match call {
        Call::Create {
            type_name,
            config,
            token,
        } => {
            let arguments = (type_name, lower::document(&config), token.into());
            exports.create.call(store, arguments).await?
        }
        Call::Update {
            type_name,
            prior,
            config,
            token,
        } => {
            let (prior, config) = (lower::prior(&prior), lower::document(&config));
            exports
                .update
                .call(store, (type_name, prior, config, token.into()))
                .await?
        }
        Call::Replace {
            type_name,
            prior,
            config,
            token,
        } => {
            let (prior, config) = (lower::prior(&prior), lower::document(&config));
            exports
                .replace
                .call(store, (type_name, prior, config, token.into()))
                .await?
        }
        Call::Delete {
            type_name,
            prior,
            token,
        } => {
            let arguments = (type_name, lower::prior(&prior), token.into());
            exports.delete.call(store, arguments).await?
        }
        Call::Poll {
            type_name,
            operation,
        } => exports.poll.call(store, (type_name, operation)).await?,
        _ => return Err(unroutable()),
    };
    Ok(Reply::Progress(lift::progress(progress)))
}

async fn send_to_catalog(
    exports: &Exports,
    store: &mut Store<Host>,
    call: Call,
) -> Result<Reply, Rejection> {
    match call {
        Call::ListTypes { page } => {
            let page = exports.list_types.call(store, (page,)).await?;
            Ok(Reply::TypePage(lift::type_page(page)))
        }
        Call::DescribeType { type_name } => {
            let entry = exports
                .describe_type
                .call(store, (type_name.clone(),))
                .await?;
            entry_reply(&type_name, entry)
        }
        Call::RestoreType { entry } => {
            let arguments = (entry.resource_type.name, entry.definition);
            exports.restore_type.call(store, arguments).await?;
            Ok(Reply::Done)
        }
        _ => Err(unroutable()),
    }
}

/// Does what [`Call::DescribeType`] does, for a type of which the cache has this definition.
pub(super) async fn refresh_type(
    exports: &Exports,
    store: &mut Store<Host>,
    type_name: &str,
    earlier: String,
) -> Result<Reply, Rejection> {
    let arguments = (type_name.to_owned(), earlier);
    let entry = exports.refresh_type.call(store, arguments).await?;
    entry_reply(type_name, entry)
}

fn entry_reply(type_name: &str, entry: Option<catalog::Entry>) -> Result<Reply, Rejection> {
    let entry = entry.map(|entry| lift::catalog_entry(type_name, entry));
    Ok(Reply::CatalogEntry(entry.transpose()?.map(Box::new)))
}

async fn send_about_many_objects(
    exports: &Exports,
    store: &mut Store<Host>,
    call: Call,
) -> Result<Reply, Rejection> {
    match call {
        Call::ListObjects {
            type_name,
            filter,
            page,
        } => {
            let arguments = (type_name, lower::document(&filter), page);
            let page = exports.list_objects.call(store, arguments).await?;
            Ok(Reply::ObjectPage(lift::object_page(page)?))
        }
        Call::ReadMany {
            type_name,
            selectors,
        } => {
            let lowered: Result<_, _> = selectors.iter().map(lower::selector).collect();
            let arguments = (type_name, lowered?);
            let results = exports.read_many.call(store, arguments).await?;
            let driver = &store.data().access.name;
            Ok(Reply::ReadMany(lift::batch(
                driver,
                results,
                selectors.len(),
                lift::found,
            )?))
        }
        Call::DiffMany {
            type_name,
            comparisons,
        } => {
            let arguments = (
                type_name,
                comparisons.iter().map(lower::comparison).collect(),
            );
            let results = exports.diff_many.call(store, arguments).await?;
            let (driver, count) = (&store.data().access.name, comparisons.len());
            Ok(Reply::DiffMany(lift::batch(
                driver,
                results,
                count,
                lift::difference,
            )?))
        }
        _ => Err(unroutable()),
    }
}

async fn send_to_change_sets(
    exports: &Exports,
    store: &mut Store<Host>,
    call: Call,
) -> Result<Reply, Rejection> {
    Ok(match call {
        Call::StartChangeSets {
            type_name,
            prior,
            token,
        } => {
            let arguments = (type_name, lower::prior(&prior), token.into());
            Reply::ChangeSets(exports.start_change_sets.call(store, arguments).await?)
        }
        Call::DescribeChangeSet { change_set, page } => {
            let page = exports
                .describe_change_set
                .call(store, (change_set, page))
                .await?;
            Reply::ChangeSetPage(lift::change_set_page(page))
        }
        Call::CleanUpChangeSets {
            type_name,
            prior,
            roots,
            keep,
        } => {
            let arguments = (type_name, lower::prior(&prior), roots, keep);
            exports.clean_up_change_sets.call(store, arguments).await?;
            Reply::Done
        }
        _ => return Err(unroutable()),
    })
}

async fn send_to_retention(
    exports: &Exports,
    store: &mut Store<Host>,
    call: Call,
) -> Result<Reply, Rejection> {
    Ok(match call {
        Call::PlanRetention { type_name, prior } => {
            let arguments = (type_name, lower::prior(&prior));
            Reply::RetentionSteps(lift::steps(
                exports.plan_retention.call(store, arguments).await?,
            ))
        }
        Call::Retain {
            type_name,
            prior,
            steps,
            token,
        } => {
            let arguments = (
                type_name,
                lower::prior(&prior),
                lower::steps(steps),
                token.into(),
            );
            Reply::Progress(lift::progress(exports.retain.call(store, arguments).await?))
        }
        Call::Release {
            type_name,
            prior,
            steps,
            token,
        } => {
            let arguments = (
                type_name,
                lower::prior(&prior),
                lower::steps(steps),
                token.into(),
            );
            Reply::Progress(lift::progress(
                exports.release.call(store, arguments).await?,
            ))
        }
        _ => return Err(unroutable()),
    })
}

fn unroutable() -> Rejection {
    Rejection::internal("the sandbox knows no export for this call")
}
