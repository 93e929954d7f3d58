//! Objects as a driver reports them and gets them back.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::bindings::types::{self, Document};
use crate::draft::decode;
use crate::error::{Error, Result, milliseconds};
use crate::path::Path;
use crate::schema::TypeSchemas;
use crate::unordered;

/// The config of an [`Object`]: the struct of a [`Resource`](crate::Resource), or a JSON value for a
/// [`DynamicResource`](crate::DynamicResource). A driver has no need to implement it.
pub trait ObjectConfig: Serialize + DeserializeOwned + 'static {
    type ObjectOutputs: Serialize + DeserializeOwned;
}

impl ObjectConfig for Value {
    type ObjectOutputs = Value;
}

/// An object as it is in the real system.
#[non_exhaustive]
pub struct Object<R: ObjectConfig> {
    /// The id must not be empty or secret, and must stay the same for the object's whole life.
    /// The exception is a type with an `x-renames` or `x-follows` field, whose id may follow a name.
    pub id: String,
    /// The live settings. They must be valid as a config, since `ignoreChanges` copies from them.
    pub config: R,
    pub outputs: R::ObjectOutputs,
    /// The driver gets this back in [`Prior::data`]. The host does not read it.
    pub data: String,
    /// A person can look at the object under this URL.
    pub link: Option<String>,
    /// In the answer of [`Resource::find`](crate::Resource::find), this says that the object
    /// carries the token, which proves that our create made it.
    pub has_token: bool,
    /// These parts of `config` are secret in this object, besides those marked on the type.
    pub secret_config: Vec<Path>,
    /// These parts of `outputs` are secret in this object, besides those marked on the type.
    pub secret_outputs: Vec<Path>,
}

/// An object that Caisson manages.
#[non_exhaustive]
pub struct Prior<R: ObjectConfig> {
    pub id: String,
    /// The settings as last read.
    pub live: R,
    /// This is the config that was last applied, or the live settings if none was.
    pub applied: R,
    pub outputs: R::ObjectOutputs,
    pub data: String,
    pub link: Option<String>,
    /// The user's `ignoreChanges`. A new config already holds the live values there.
    pub ignored: Vec<Path>,
    secret: Vec<Path>,
}

/// How far a mutation has got. A finished create or update is `object.into()`.
pub struct Progress<R: ObjectConfig> {
    stage: Stage<R>,
    notes: Vec<String>,
}

enum Stage<R: ObjectConfig> {
    Finished(Option<Object<R>>),
    Pending {
        operation: String,
        retry_after: Duration,
    },
}

impl<R: ObjectConfig> Object<R> {
    pub fn new(id: impl Into<String>, config: R, outputs: R::ObjectOutputs) -> Self {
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

    /// `given_secrets` are the secret paths of the configs that the call was given.
    pub(crate) fn encode(
        self,
        schemas: TypeSchemas,
        given_secrets: &[Path],
    ) -> Result<types::Object> {
        let mut config = serde_json::to_value(self.config)?;
        schemas.config.drop_unset(&mut config);
        let mut secret_config = self.secret_config;
        unordered::widen_secrets(schemas.config, &mut secret_config, given_secrets);
        unordered::sort(schemas.config, &mut config);

        let mut outputs = serde_json::to_value(self.outputs)?;
        let mut secret_outputs = self.secret_outputs;
        unordered::widen_secrets(schemas.outputs, &mut secret_outputs, &[]);
        unordered::sort(schemas.outputs, &mut outputs);
        Ok(types::Object {
            id: self.id,
            config: document(&config, secret_config),
            outputs: document(&outputs, secret_outputs),
            data: self.data,
            link: self.link,
        })
    }
}

impl Object<Value> {
    /// Reads an object back from the contract's form.
    pub(crate) fn decode(object: &types::Object) -> Result<Self> {
        let secret_paths = |part: &Document| part.secret.iter().cloned().map(Path).collect();
        Ok(Self {
            id: object.id.clone(),
            config: serde_json::from_str(&object.config.json)?,
            outputs: serde_json::from_str(&object.outputs.json)?,
            data: object.data.clone(),
            link: object.link.clone(),
            has_token: false,
            secret_config: secret_paths(&object.config),
            secret_outputs: secret_paths(&object.outputs),
        })
    }
}

impl Error {
    /// Says that a create or a replace, which may have gone on in [`Resource::poll`](crate::Resource::poll), left this new
    /// object when it failed. The host records the object, and replaces it next time.
    #[must_use]
    pub fn leaving_behind<R: ObjectConfig>(self, object: Object<R>) -> Self {
        // The type's schemas are not at hand here. They are applied as the call returns.
        match object.encode(TypeSchemas::EMPTY, &[]) {
            Ok(object) => self.with_effect(types::Effect::LeftBehind(object)),
            Err(problem) => self
                .context(format_args!(
                    "an object was left, and cannot be reported ({problem})"
                ))
                .after_a_change(),
        }
    }
}

impl<R: ObjectConfig> Prior<R> {
    /// Returns whether any part of this config field was secret when it was applied or last read.
    pub fn is_secret(&self, path: impl Into<Path>) -> bool {
        let path = path.into();
        self.secret.iter().any(|secret| secret.overlaps(&path))
    }

    /// Returns the object as it was last read, for things that exist only in state.
    pub fn into_object(self) -> Object<R> {
        Object {
            data: self.data,
            link: self.link,
            ..Object::new(self.id, self.live, self.outputs)
        }
    }

    pub(crate) fn secret(&self) -> &[Path] {
        &self.secret
    }

    /// Reads a record, and upgrades it from its own schema version to `current_version`.
    pub(crate) fn decode(
        prior: types::Prior,
        current_version: u32,
        upgrade_config: impl Fn(u32, &mut Value) -> Result<()>,
        upgrade_outputs: impl Fn(u32, &mut Value) -> Result<()>,
    ) -> Result<Self> {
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
        for version in schema_version..current_version {
            upgrade_config(version, &mut live)?;
            upgrade_config(version, &mut applied_json)?;
            upgrade_outputs(version, &mut outputs)?;
        }
        let secret: Vec<_> = object
            .config
            .secret
            .into_iter()
            .chain(applied.secret)
            .map(Path)
            .collect();
        let secret_outputs: Vec<_> = object.outputs.secret.into_iter().map(Path).collect();
        let unreadable =
            |error: Error| Error::other(format!("cannot read the object's record: {error}"));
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

impl<R: ObjectConfig> Progress<R> {
    /// Reports a finished delete, or any finished call that has no object to report.
    pub fn done() -> Self {
        Self {
            stage: Stage::Finished(None),
            notes: Vec::new(),
        }
    }

    /// The host journals `operation` and hands it to [`Resource::poll`](crate::Resource::poll), perhaps in a later run.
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

    pub(crate) fn encode(
        self,
        schemas: TypeSchemas,
        given_secrets: &[Path],
    ) -> Result<types::Progress> {
        Ok(match self.stage {
            Stage::Finished(object) => {
                let object = object
                    .map(|object| object.encode(schemas, given_secrets))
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
                retry_after_ms: milliseconds(retry_after),
            }),
        })
    }
}

impl<R: ObjectConfig> From<Object<R>> for Progress<R> {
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
