//! Objects as a driver reports them and gets them back.

use std::time::Duration;

use serde_json::Value;

use crate::bindings::types::{self, Document};
use crate::draft::decode;
use crate::{Path, Resource, Result, error, schema};

/// An object as it is in the real system.
#[non_exhaustive]
pub struct Object<R: Resource> {
    /// Never empty, never secret, and the same for the object's whole life.
    pub id: String,
    /// The live settings. They must be valid as a config, since `ignoreChanges` copies from them.
    pub config: R,
    pub outputs: R::Outputs,
    /// Anything the driver wants back in [`Prior::data`]. The host does not read it.
    pub data: String,
    /// Where a person can look at the object.
    pub link: Option<String>,
    /// For [`Resource::find`]: the object carries the token, which proves that our create made it.
    pub has_token: bool,
    /// Parts of `config` that are secret in this object, beyond those marked on the type.
    pub secret_config: Vec<Path>,
    /// The same for `outputs`.
    pub secret_outputs: Vec<Path>,
}

/// An object that Caisson manages.
#[non_exhaustive]
pub struct Prior<R: Resource> {
    pub id: String,
    /// The settings as last read.
    pub live: R,
    /// The config that was last applied; the live settings if none was.
    pub applied: R,
    pub outputs: R::Outputs,
    pub data: String,
    pub link: Option<String>,
    /// The user's `ignoreChanges`. A new config already holds the live values there.
    pub ignored: Vec<Path>,
    secret: Vec<Path>,
}

/// How far a mutation has got. A finished create or update is `object.into()`.
pub struct Progress<R: Resource> {
    stage: Stage<R>,
    notes: Vec<String>,
}

enum Stage<R: Resource> {
    Finished(Option<Object<R>>),
    Pending {
        operation: String,
        retry_after: Duration,
    },
}

impl<R: Resource> Object<R> {
    pub fn new(id: impl Into<String>, config: R, outputs: R::Outputs) -> Self {
        let (secret_config, secret_outputs) = (Vec::new(), Vec::new());
        let id = id.into();
        Self {
            id,
            config,
            outputs,
            data: String::new(),
            link: None,
            has_token: false,
            secret_config,
            secret_outputs,
        }
    }

    #[must_use]
    pub fn with_data(self, data: impl Into<String>) -> Self {
        Self {
            data: data.into(),
            ..self
        }
    }

    #[must_use]
    pub fn with_link(self, link: impl Into<String>) -> Self {
        Self {
            link: Some(link.into()),
            ..self
        }
    }

    /// Sets [`Object::has_token`].
    #[must_use]
    pub fn with_token(self, has_token: bool) -> Self {
        Self { has_token, ..self }
    }

    pub(crate) fn encode(self, config_schema: &Value) -> Result<types::Object> {
        let mut config = serde_json::to_value(self.config)?;
        schema::drop_unset(config_schema, &mut config);
        Ok(types::Object {
            id: self.id,
            config: document(&config, self.secret_config),
            outputs: document(&serde_json::to_value(self.outputs)?, self.secret_outputs),
            data: self.data,
            link: self.link,
        })
    }
}

impl<R: Resource> Prior<R> {
    /// Whether any part of this config field was secret when it was applied or last read.
    pub fn is_secret(&self, path: impl Into<Path>) -> bool {
        let path = path.into();
        self.secret.iter().any(|secret| secret.overlaps(&path))
    }

    /// The object as it was last read, for things that exist only in state.
    pub fn into_object(self) -> Object<R> {
        Object {
            data: self.data,
            link: self.link,
            ..Object::new(self.id, self.live, self.outputs)
        }
    }

    pub(crate) fn decode(prior: types::Prior) -> Result<Self> {
        let types::Prior {
            object,
            applied,
            schema_version,
            ignored,
        } = prior;
        let mut live: Value = serde_json::from_str(&object.config.json)?;
        let mut outputs: Value = serde_json::from_str(&object.outputs.json)?;
        let mut applied_json: Value = serde_json::from_str(&applied.json)?;
        if applied_json.is_null() || !applied.unknown.is_empty() {
            applied_json = live.clone();
        }
        for version in schema_version..R::SCHEMA_VERSION {
            R::upgrade_config(version, &mut live)?;
            R::upgrade_config(version, &mut applied_json)?;
            R::upgrade_outputs(version, &mut outputs)?;
        }
        let secret: Vec<_> = object
            .config
            .secret
            .into_iter()
            .chain(applied.secret)
            .map(Path)
            .collect();
        let secret_outputs: Vec<_> = object.outputs.secret.into_iter().map(Path).collect();
        let unreadable = |error: crate::Error| {
            crate::Error::other(format!("cannot read the object's record: {error}"))
        };
        Ok(Self {
            id: object.id,
            live: decode(&live, &Path::root(), &secret).map_err(unreadable)?,
            applied: decode(&applied_json, &Path::root(), &secret).map_err(unreadable)?,
            outputs: decode(&outputs, &Path::root(), &secret_outputs).map_err(unreadable)?,
            data: object.data,
            link: object.link,
            ignored: ignored.into_iter().map(Path).collect(),
            secret,
        })
    }
}

impl<R: Resource> Progress<R> {
    /// A finished delete, or any finished call that has no object to report.
    pub fn done() -> Self {
        Self {
            stage: Stage::Finished(None),
            notes: Vec::new(),
        }
    }

    /// The host journals `operation` and hands it to [`Resource::poll`], perhaps in a later run.
    pub fn pending(operation: impl Into<String>, retry_after: Duration) -> Self {
        Self {
            stage: Stage::Pending {
                operation: operation.into(),
                retry_after,
            },
            notes: Vec::new(),
        }
    }

    /// Leaves work for [`Finalizer::finalize`](crate::Finalizer::finalize). Only a finished call
    /// can.
    #[must_use]
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub(crate) fn encode(self, config_schema: &Value) -> Result<types::Progress> {
        Ok(match self.stage {
            Stage::Finished(object) => {
                let object = object
                    .map(|object| object.encode(config_schema))
                    .transpose()?;
                types::Progress::Finished(types::Finished {
                    object,
                    notes: self.notes,
                })
            }
            Stage::Pending {
                operation,
                retry_after,
            } => types::Progress::Pending(types::Pending {
                operation,
                retry_after_ms: error::milliseconds(retry_after),
            }),
        })
    }
}

impl<R: Resource> From<Object<R>> for Progress<R> {
    fn from(object: Object<R>) -> Self {
        Self {
            stage: Stage::Finished(Some(object)),
            notes: Vec::new(),
        }
    }
}

pub(crate) fn document(json: &Value, secret: Vec<Path>) -> Document {
    Document {
        json: json.to_string(),
        unknown: Vec::new(),
        secret: secret.into_iter().map(|path| path.0).collect(),
    }
}
