//! Uses every import and export of contract 0.1.0, without the SDK. If a host cannot run it, mend
//! the host.
//!
//! Its one type, `echo`, lives in state and replaces itself when its config changes. If it has
//! an `aws` credential, a create first asks STS for keys.
#![cfg(target_family = "wasm")]

wit_bindgen::generate!({ path: "wit", world: "everything" });

use caisson::driver::types::{
    Document, Error, ErrorKind, Finished, Object, Prior, Progress, Segment,
};
use caisson::driver::{files, http, log, tcp};
use exports::caisson::driver::resources::{
    Description, Difference, FieldChange, Found, ResourceType, Selector,
};
use exports::caisson::driver::{change_sets, finalizer, replacer, resources, retention};

struct Echo;
export!(Echo);

const SCHEMA: &str = r#"{"type":"object","properties":{"text":{"type":"string"}}}"#;

fn echo(config: Document, id: String) -> Result<Progress, Error> {
    let object = Object {
        id,
        outputs: config.clone(),
        config,
        data: String::new(),
        link: None,
    };
    Ok(Progress::Finished(Finished {
        object: Some(object),
        notes: vec!["echoed".into()],
    }))
}

fn done() -> Result<Progress, Error> {
    Ok(Progress::Finished(Finished {
        object: None,
        notes: Vec::new(),
    }))
}

fn unsupported<T>() -> Result<T, Error> {
    Err(Error {
        kind: ErrorKind::Invalid,
        message: "not supported".into(),
        path: None,
        retry_after_ms: None,
    })
}

fn ask_sts_for_keys() {
    for endpoint in http::endpoints() {
        if endpoint.kind == "aws" {
            let _ = http::send(&http::Request {
                method: "POST".into(),
                url: endpoint.url,
                headers: vec![("x-caisson-aws-service".into(), "sts".into())],
                body: b"Action=GetSessionToken".into(),
            });
        }
    }
}

/// Never runs. It keeps each import in the component, so that the host has to link it.
fn use_every_import() {
    let _ = (
        files::resolve("", files::Access::Read),
        files::mode(""),
        files::set_mode("", 0),
    );
    let _ = http::send(&http::Request {
        method: "".into(),
        url: "".into(),
        headers: Vec::new(),
        body: Vec::new(),
    });
    let _ = tcp::Connection::open("", 0)
        .map(|open| (open.start_tls(None), open.send(&[]), open.receive(0)));
}

impl resources::Guest for Echo {
    fn describe() -> Description {
        let echo = ResourceType {
            name: "echo".into(),
            summary: "Gives its config back.".into(),
            config_schema: SCHEMA.into(),
            outputs_schema: SCHEMA.into(),
            schema_version: 1,
            secret_config: Vec::new(),
            secret_outputs: Vec::new(),
            write_only: Vec::new(),
            derived: Vec::new(),
            stateful: false,
            upsert: false,
        };
        Description {
            name: "old".into(),
            version: "0.1.0".into(),
            summary: "A driver on the first contract.".into(),
            config_schema: r#"{"type":"object"}"#.into(),
            secret_config: Vec::new(),
            types: vec![echo],
            grants: Vec::new(),
        }
    }

    fn configure(config: Document) -> Result<(), Error> {
        if std::hint::black_box(false) {
            use_every_import();
        }
        log::write(
            log::Level::Debug,
            &format!(
                "{} with {} credentials",
                config.json,
                http::endpoints().len()
            ),
        );
        Ok(())
    }

    fn target() -> Result<String, Error> {
        Ok("state".into())
    }

    fn diff(_: String, prior: Option<Prior>, config: Document) -> Result<Difference, Error> {
        let change = FieldChange {
            path: vec![Segment::Key("text".into())],
            old: None,
            new: None,
            force_new: true,
        };
        let differs = prior.is_some_and(|prior| prior.object.config.json != config.json);
        Ok(Difference {
            changes: differs.then_some(change).into_iter().collect(),
            outputs: config,
            id: None,
            identity: None,
            owns_replace: true,
            secret_config: Vec::new(),
        })
    }

    fn read(_: String, selector: Selector) -> Result<Option<Found>, Error> {
        let Selector::Recorded(prior) = selector else {
            return Ok(None);
        };
        Ok(Some(Found {
            object: prior.object,
            has_token: false,
        }))
    }

    fn create(_: String, config: Document, _: String) -> Result<Progress, Error> {
        ask_sts_for_keys();
        echo(config, "created".into())
    }

    fn update(_: String, _: Prior, _: Document, _: String) -> Result<Progress, Error> {
        unsupported()
    }

    fn delete(_: String, _: Prior, _: String) -> Result<Progress, Error> {
        done()
    }

    fn poll(_: String, _: String) -> Result<Progress, Error> {
        unsupported()
    }

    fn discard(_: String, _: Document, _: String) -> Result<(), Error> {
        Ok(())
    }
}

impl replacer::Guest for Echo {
    fn replace(_: String, _: Prior, config: Document, _: String) -> Result<Progress, Error> {
        echo(config, "replaced".into())
    }
}

impl finalizer::Guest for Echo {
    fn finalize(notes: Vec<String>) -> Result<(), Error> {
        log::write(log::Level::Warn, &format!("finalized {}", notes.join(", ")));
        Ok(())
    }
}

impl change_sets::Guest for Echo {
    fn start(_: String, _: Prior, _: String) -> Result<Vec<String>, Error> {
        Ok(Vec::new())
    }

    fn describe(_: String, _: Option<String>) -> Result<change_sets::Page, Error> {
        unsupported()
    }

    fn clean_up(_: String, _: Prior, _: Vec<String>, _: bool) -> Result<(), Error> {
        Ok(())
    }
}

impl retention::Guest for Echo {
    fn plan(_: String, _: Prior) -> Result<Vec<retention::Step>, Error> {
        Ok(Vec::new())
    }

    fn retain(_: String, _: Prior, _: Vec<retention::Step>, _: String) -> Result<Progress, Error> {
        done()
    }

    fn release(_: String, _: Prior, _: Vec<retention::Step>, _: String) -> Result<Progress, Error> {
        done()
    }
}
