//! The driver around each misbehaviour in `examples/`.
//!
//! It has one type, `thing`, which exists only in state. Its config is `input`, handed to the
//! misbehaviour; `during`, the call that runs it (`diff`, `read`, or by default `create`); and
//! `ignore`, which makes the driver carry on after a failure. The output `seen` is what it got.
//!
//! It is written on the bare contract, as a driver that shuns the SDK would be.

#![expect(
    clippy::result_large_err,
    reason = "the contract fixes the error type, which can hold an object"
)]

use std::collections::BTreeMap;

pub use bindings::caisson::driver as host;
use bindings::caisson::driver::http;
use bindings::caisson::driver::types::{
    Description, Difference, Document, Effect, Error, ErrorKind, Finished, Found, IdScope, Object,
    Prior, Progress, ResourceType, Selector,
};
use bindings::exports::caisson::driver::resources::Guest;

pub mod bindings {
    wit_bindgen::generate!({
        path: "../../../wit/driver-0.2",
        world: "driver",
        pub_export_macro: true,
        default_bindings_module: "misbehaving_guests::bindings",
    });
}

pub type Outcome = Result<String, Box<dyn std::error::Error>>;

pub trait Misbehaviour {
    fn act(input: &str) -> Outcome;

    fn outputs(seen: &str) -> String {
        format!(r#"{{"seen":{}}}"#, serde_json::to_string(seen).unwrap())
    }
}

/// Makes the crate a driver whose misbehaviour has these methods.
#[macro_export]
macro_rules! misbehave {
    ($($method:item)+) => {
        pub struct Driver;
        impl $crate::Misbehaviour for Driver { $($method)+ }
        #[cfg(target_family = "wasm")]
        $crate::bindings::export!(Driver);
    };
}

/// Sends a request and gives the whole reply as text.
pub fn send(method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> Outcome {
    let headers = headers
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_string()))
        .collect();
    let reply = http::send(&http::Request {
        method: method.into(),
        url: url.into(),
        headers,
        body: body.into(),
    })?;
    let headers: String = reply
        .headers
        .iter()
        .map(|(name, value)| format!("{name}: {value}\n"))
        .collect();
    Ok(format!(
        "{}\n{headers}\n{}",
        reply.status,
        String::from_utf8_lossy(&reply.body)
    ))
}

fn document(json: impl Into<String>) -> Document {
    Document {
        json: json.into(),
        unknown: Vec::new(),
        secret: Vec::new(),
    }
}

/// Runs the misbehaviour if the config chose this call, and gives the outputs.
fn perform<T: Misbehaviour>(call: &str, config: &Document) -> Result<Option<Document>, Error> {
    let config: BTreeMap<String, Option<String>> = serde_json::from_str(&config.json).unwrap();
    let field = |key| config.get(key).and_then(Option::as_deref);
    if field("during").unwrap_or("create") != call {
        return Ok(None);
    }
    match T::act(field("input").unwrap_or_default()) {
        Ok(seen) => Ok(Some(document(T::outputs(&seen)))),
        Err(_) if field("ignore").is_some() => Ok(None),
        Err(error) => Err(Error {
            kind: ErrorKind::Other,
            message: error.to_string(),
            path: None,
            retry_after_ms: None,
            effect: Effect::Unknown,
        }),
    }
}

fn object(id: String, config: Document, outputs: Option<Document>) -> Object {
    Object {
        id,
        config,
        outputs: outputs.unwrap_or_else(|| document(r#"{"seen":""}"#)),
        data: String::new(),
        link: None,
    }
}

fn finished(object: Option<Object>) -> Result<Progress, Error> {
    Ok(Progress::Finished(Finished {
        object,
        notes: Vec::new(),
    }))
}

fn strings(names: &[&str]) -> String {
    let fields: Vec<_> = names
        .iter()
        .map(|name| format!(r#""{name}":{{"type":"string"}}"#))
        .collect();
    format!(
        r#"{{"type":"object","properties":{{{}}}}}"#,
        fields.join(",")
    )
}

impl<T: Misbehaviour> Guest for T {
    fn describe() -> Description {
        let thing = ResourceType {
            name: "thing".into(),
            summary: "Exists only in state".into(),
            details: String::new(),
            config_schema: strings(&["input", "during", "ignore"]),
            outputs_schema: strings(&["seen"]),
            schema_version: 1,
            secret_config: Vec::new(),
            secret_outputs: Vec::new(),
            write_only: Vec::new(),
            derived: Vec::new(),
            stateful: false,
            upsert: false,
            listable: false,
            repeatable_create: false,
            token_lifetime_ms: None,
            read_lag_ms: None,
            id_scope: IdScope::Unstated,
            rehearses_replace: false,
            data_lists_parents: false,
            unchecked: String::new(),
        };
        Description {
            name: "misbehaving".into(),
            version: "1.0.0".into(),
            summary: "Misbehaves for a test".into(),
            config_schema: strings(&[]),
            secret_config: Vec::new(),
            types: vec![thing],
            grants: Vec::new(),
        }
    }

    fn configure(_: Document) -> Result<(), Error> {
        Ok(())
    }

    fn target() -> Result<String, Error> {
        Ok("nowhere".into())
    }

    fn diff(_: String, _: Option<Prior>, config: Document) -> Result<Difference, Error> {
        let outputs = perform::<T>("diff", &config)?.unwrap_or_else(|| document("{}"));
        Ok(Difference {
            changes: Vec::new(),
            outputs,
            id: None,
            identity: None,
            owns_replace: false,
            secret_config: Vec::new(),
        })
    }

    fn read(_: String, selector: Selector) -> Result<Option<Found>, Error> {
        let object = match selector {
            Selector::Recorded(prior) => {
                perform::<T>("read", &prior.applied).map(|_| Some(prior.object))?
            }
            Selector::ByConfig(search) => perform::<T>("read", &search.config)?
                .map(|seen| object("found".into(), search.config, Some(seen))),
            Selector::ById(_) => None,
        };
        Ok(object.map(|object| Found {
            object,
            has_token: false,
        }))
    }

    fn create(_: String, config: Document, token: String) -> Result<Progress, Error> {
        let outputs = perform::<T>("create", &config)?;
        finished(Some(object(token, config, outputs)))
    }

    fn update(_: String, prior: Prior, config: Document, _: String) -> Result<Progress, Error> {
        finished(Some(Object {
            config,
            ..prior.object
        }))
    }

    fn delete(_: String, _: Prior, _: String) -> Result<Progress, Error> {
        finished(None)
    }

    fn poll(_: String, _: String) -> Result<Progress, Error> {
        finished(None)
    }

    fn discard(_: String, _: Document, _: String) -> Result<(), Error> {
        Ok(())
    }
}
