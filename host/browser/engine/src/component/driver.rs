//! Turns the engine's calls into the questions of `wit/simulator`, and the answers into replies.

use caisson_model::contract::{
    Abilities, Call, CatalogEntry, Comparison, DriverError, ErrorKind, LoadedDriver, Reply,
    TypePage, TypeSummary,
};
use caisson_model::setup::DriverSetup;

use super::bindings::caisson::driver::{batch, catalog, types};
use super::bindings::exports::caisson::simulator::session as wit;
use super::shapes;
use crate::run::{Answer, Question};

pub(super) fn question(question: Question) -> Result<wit::Question, DriverError> {
    match question {
        Question::Load(source) => Ok(wit::Question::Load(wit::Source {
            location: source.location,
            sha256: source.sha256,
        })),
        Question::Diff {
            driver,
            type_name,
            prior,
            config,
        } => {
            let prior = prior.map(|prior| (*prior).into());
            let diff = Call::Diff {
                type_name,
                prior,
                config,
            };
            call(&(*driver).clone().into(), diff, None)
        }
    }
}

pub(super) fn answer(answer: wit::Answer) -> Answer {
    if let wit::Answer::Loaded(given) = answer {
        return Answer::Loaded(loaded(given).into());
    }
    match reply(answer) {
        Ok(Reply::Diff(difference)) => Answer::Difference(difference.into()),
        Ok(_) => Answer::Failed(wrong_answer().into()),
        Err(error) => Answer::Failed(error.into()),
    }
}

/// `definition` is that of the call's type, if the type comes from the catalog.
fn call(
    setup: &DriverSetup,
    call: Call,
    definition: Option<String>,
) -> Result<wit::Question, DriverError> {
    let subject = |type_name| wit::Subject {
        type_name,
        definition,
    };
    let request = match call {
        Call::Diff {
            type_name,
            prior,
            config,
        } => wit::Request::Diff((
            subject(type_name),
            comparison(Comparison::new(prior, config)),
        )),
        Call::DiffMany {
            type_name,
            comparisons,
        } => {
            let comparisons = comparisons.into_iter().map(comparison).collect();
            wit::Request::DiffMany((subject(type_name), comparisons))
        }
        Call::ListTypes { page } => wit::Request::ListTypes(page),
        Call::DescribeType { type_name } => wit::Request::DescribeType(type_name),
        _ => {
            let problem = "a real driver was asked for what the simulated world should answer";
            return Err(DriverError::internal(problem));
        }
    };
    let driver = wit::Driver {
        location: setup.source.location.clone(),
        config: shapes::document(&setup.config),
        read: setup.grants.read.clone(),
        write: setup.grants.write.clone(),
    };
    Ok(wit::Question::Call(wit::Call { driver, request }))
}

fn comparison(comparison: Comparison) -> batch::Comparison {
    batch::Comparison {
        prior: comparison.prior.map(shapes::prior),
        config: shapes::document(&comparison.config),
    }
}

fn reply(answer: wit::Answer) -> Result<Reply, DriverError> {
    match answer {
        wit::Answer::Difference(given) => shapes::difference(given).map(Reply::Diff),
        wit::Answer::Differences(results) => {
            let lift = |result: Result<_, _>| shapes::difference(result.map_err(refusal)?);
            Ok(Reply::DiffMany(results.into_iter().map(lift).collect()))
        }
        wit::Answer::TypePage(given) => Ok(Reply::TypePage(type_page(given))),
        wit::Answer::Entry(given) => Ok(Reply::CatalogEntry(given.map(catalog_entry))),
        wit::Answer::Refused(error) => Err(refusal(error)),
        wit::Answer::Broken(message) => Err(DriverError::new(ErrorKind::Crashed, message)),
        wit::Answer::Loaded(_) => Err(wrong_answer()),
    }
}

fn wrong_answer() -> DriverError {
    DriverError::internal("the page gave the wrong kind of answer")
}

fn loaded(given: wit::Loaded) -> LoadedDriver {
    let has = |interface: &str| {
        let prefix = format!("caisson:driver/{interface}@");
        given
            .exports
            .iter()
            .any(|export| export.starts_with(&prefix))
    };
    let mut abilities = Abilities::default();
    abilities.replace = has("replacer");
    abilities.finalize = has("finalizer");
    abilities.change_sets = has("change-sets");
    abilities.retention = has("retention");
    abilities.catalog = has("catalog");
    abilities.list = has("lister");
    abilities.batch = has("batch");

    let mut loaded = LoadedDriver::default();
    loaded.digest = given.digest;
    loaded.built_in = given.built_in;
    loaded.description = shapes::description(given.description);
    loaded.abilities = abilities;
    loaded
}

fn type_page(given: catalog::TypePage) -> TypePage {
    let mut page = TypePage::default();
    for listed in given.types {
        page.types
            .push(TypeSummary::new(listed.name, listed.summary));
    }
    page.next = given.next;
    page
}

fn catalog_entry(given: catalog::Entry) -> Box<CatalogEntry> {
    let mut entry = CatalogEntry::default();
    entry.resource_type = shapes::resource_type(given.resource_type);
    entry.definition = given.definition;
    entry.is_fixed = given.is_fixed;
    Box::new(entry)
}

/// With no rights, waiting cannot help, so no refusal is one to retry.
fn refusal(given: types::Error) -> DriverError {
    let kind = match given.kind {
        types::ErrorKind::Invalid => ErrorKind::Invalid,
        _ => ErrorKind::Other,
    };
    let mut error = DriverError::new(kind, given.message);
    error.path = given.path.map(shapes::path);
    error
}
