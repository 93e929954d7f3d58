//! A driver's code and the types it describes.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use caisson_model::driver::{LoadedDriver, ResourceType};
use caisson_model::grants::DriverSource;
use caisson_model::{Diagnostic, Map, Value};

use super::behaviour::Behaviour;
use crate::machine::{Io, MISMATCH};
use crate::schema::Schema;
use crate::session::LoadedCode;
use crate::stack::DriverBlock;
use crate::{Request, Response};

pub(crate) struct Code {
    pub source: DriverSource,
    pub loaded: Arc<LoadedDriver>,
    /// Compiled on first use, as most stacks use few of a driver's types.
    kinds: Vec<OnceCell<Result<Rc<Kind>, String>>>,
}

/// A resource type with its schemas compiled.
pub(crate) struct Kind {
    pub described: ResourceType,
    pub config: Schema,
    pub outputs: Schema,
    pub behaviour: Behaviour,
}

impl Code {
    pub(crate) async fn load(io: &Io, block: &DriverBlock) -> LoadedCode {
        let source = block.source.clone().ok_or(None)?;
        let name = &block.header.name;
        let loaded = match io
            .request(Request::Load {
                name: name.clone(),
                source: source.clone(),
            })
            .await
        {
            Response::Loaded(loaded) => loaded,
            _ => Err(MISMATCH.to_owned()),
        };
        let loaded = loaded.map_err(|error| {
            Diagnostic::error(format!("cannot load driver `{name}`: {error}"))
                .at(block.header.span.clone())
        })?;
        let kinds = loaded
            .description
            .types
            .iter()
            .map(|_| OnceCell::new())
            .collect();
        Ok(Rc::new(Self {
            source,
            loaded,
            kinds,
        }))
    }

    pub(crate) fn kind(&self, name: &str) -> Result<Rc<Kind>, Diagnostic> {
        let description = &self.loaded.description;
        let driver = &description.name;
        let Some(at) = description
            .types
            .iter()
            .position(|described| described.name == name)
        else {
            let names = description
                .types
                .iter()
                .map(|described| described.name.as_str());
            return Err(
                Diagnostic::error(format!("driver `{driver}` has no type `{name}`"))
                    .suggest(name, names),
            );
        };
        let compiled = self.kinds[at].get_or_init(|| {
            let described = description.types[at].clone();
            let config = Schema::compile(&described.config_schema)?;
            let outputs = Schema::compile(&described.outputs_schema)?;
            Ok(Rc::new(Kind {
                config,
                outputs,
                behaviour: Behaviour::of(&described.config_schema),
                described,
            }))
        });
        compiled.clone().map_err(|error| {
            Diagnostic::error(format!(
                "driver `{driver}` gave a bad schema for `{name}`: {error}"
            ))
            .help("report this to the driver's author")
        })
    }
}

impl Kind {
    pub(crate) fn name(&self) -> String {
        self.described.name.clone()
    }

    /// What a reference sees of an object that exists.
    pub(crate) fn fields(&self, config: &Value, outputs: &Value, id: Value) -> Value {
        self.merge_fields(config, outputs, id, &Value::Null)
    }

    /// What a reference sees of an object that is yet to change: outputs not given are unknown.
    pub(crate) fn planned_fields(&self, config: &Value, outputs: &Value, id: Value) -> Value {
        self.merge_fields(config, outputs, id, &Value::Unknown)
    }

    /// What a reference sees of a lookup that has not run: all but its arguments is unknown.
    pub(crate) fn unread_fields(&self, arguments: &Value) -> Value {
        let unknown = self
            .config
            .fields()
            .iter()
            .map(|(key, _)| (key.clone(), Value::Unknown));
        let mut config = Value::Map(
            unknown
                .chain(arguments.as_map().cloned().unwrap_or_default())
                .collect(),
        );
        self.mark_config(&mut config);
        self.planned_fields(&config, &Value::Null, Value::Unknown)
    }

    fn merge_fields(&self, config: &Value, outputs: &Value, id: Value, missing: &Value) -> Value {
        fn entries(value: &Value) -> impl Iterator<Item = (&str, Value)> {
            value
                .as_map()
                .into_iter()
                .flat_map(Map::iter)
                .map(|(key, item)| (key, item.clone()))
        }
        let defaults = self
            .config
            .fields()
            .iter()
            .map(|(key, default)| (key.as_str(), default.clone()));
        let absent = self
            .outputs
            .fields()
            .iter()
            .map(|(key, _)| (key.as_str(), missing.clone()));
        let fields = defaults
            .chain(absent)
            .chain(entries(config))
            .chain(entries(outputs))
            .chain([("id", id)]);
        let mut fields = Value::Map(fields.collect());
        self.mark_outputs(&mut fields, config);
        fields
    }
}
