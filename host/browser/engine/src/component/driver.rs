//! Turns the engine's calls into the questions of `wit/simulator`, and the answers into replies.

use caisson_model::contract::{
    Abilities, Call, CatalogEntry, DriverError, ErrorKind, LoadedDriver, Reply, TypePage,
    TypeSummary,
};
use caisson_model::rendering::Job;

use super::bindings::caisson::driver::{catalog, types};
use super::bindings::exports::caisson::simulator::session as wit;
use super::shapes;
use crate::protocol::{Answer, DriverCall, Question};

pub(super) fn question(question: Question) -> Result<wit::Question, DriverError> {
    match question {
        Question::Load(source) => Ok(wit::Question::Load(wit::Source {
            location: source.location,
            sha256: source.sha256,
        })),
        Question::Call(asked) => call(*asked).map(wit::Question::Call),
        Question::Render(asked) => Ok(wit::Question::Render(job(asked))),
        unknown => Err(unknown.refuse()),
    }
}

pub(super) fn answer(answer: wit::Answer) -> Answer {
    match answer {
        wit::Answer::Loaded(given) => Answer::Loaded(loaded(given)),
        wit::Answer::Difference(given) => match shapes::difference(given) {
            Ok(difference) => Answer::Reply(Reply::Diff(difference)),
            Err(error) => Answer::Failed(error),
        },
        wit::Answer::TypePage(given) => Answer::Reply(Reply::TypePage(type_page(given))),
        wit::Answer::Entry(given) => Answer::Reply(Reply::CatalogEntry(given.map(catalog_entry))),
        wit::Answer::Rendered(reply) => Answer::Rendered(reply),
        wit::Answer::Refused(error) => Answer::Failed(refusal(error)),
        wit::Answer::Broken(message) => {
            Answer::Failed(DriverError::new(ErrorKind::Crashed, message))
        }
    }
}

fn call(asked: DriverCall) -> Result<wit::Call, DriverError> {
    let request = match asked.call {
        Call::Diff {
            type_name,
            prior,
            config,
        } => wit::Request::Diff(wit::Comparison {
            type_name,
            definition: asked.catalog_entry.map(|entry| entry.definition.clone()),
            prior: prior.map(shapes::prior),
            config: shapes::document(&config),
        }),
        Call::ListTypes { page } => wit::Request::ListTypes(page),
        Call::DescribeType { type_name } => wit::Request::DescribeType(type_name),
        _ => {
            let problem = "a real driver was asked for what the simulated world should answer";
            return Err(DriverError::internal(problem));
        }
    };
    let setup = asked.driver;
    let driver = wit::Driver {
        location: setup.source.location.clone(),
        config: shapes::document(&setup.config),
        read: setup.grants.read.clone(),
        write: setup.grants.write.clone(),
    };
    Ok(wit::Call { driver, request })
}

fn job(asked: Job) -> wit::Job {
    let mut files = Vec::new();
    for file in asked.files {
        files.push(wit::File {
            path: file.path,
            bytes: file.bytes.to_vec(),
        });
    }
    wit::Job {
        renderer: asked.renderer.name().to_owned(),
        request: asked.request,
        files,
    }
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
