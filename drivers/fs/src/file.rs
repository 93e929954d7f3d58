//! `fs.file`.

use std::borrow::Cow;
use std::time::Duration;
use std::{fs, io};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use caisson_sdk::files::{self, Access};
use caisson_sdk::marks::{derived_from, force_new};
use caisson_sdk::{
    Diff, Draft, Error, ErrorKind, Field, Object, Prior, Progress, Resource, Result,
    TypeDescription,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Fs;
use crate::digest::sha256;
use crate::io_errors::{cannot, is_absent};
use crate::mode::Mode;
use crate::obstacles;
use crate::parents::Parents;
use crate::staging::{self, Staged};

const TEXT: &str = "content";
const BINARY: &str = "contentBase64";

/// A file, written atomically. Its `id` is its normalised path.
///
/// Missing parent folders are made. They are removed with the file if the same apply leaves them
/// empty.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct File {
    /// Where the file is, inside a granted folder.
    #[schemars(length(min = 1), transform = force_new)]
    path: String,
    /// The file's text. Give this or `contentBase64`.
    content: Option<String>,
    /// The file's bytes in base64, for content that is not UTF-8 text.
    content_base64: Option<String>,
    /// Permission bits in octal, such as `0600`. They hold before anybody can read the content.
    #[serde(default = "Mode::for_file")]
    mode: Mode,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Outputs {
    /// The SHA-256 of the content, in lower-case hexadecimal.
    #[schemars(transform = derived_from(&[TEXT, BINARY]))]
    sha256: String,
}

impl Resource for File {
    type Driver = Fs;
    type Outputs = Outputs;

    const NAME: &str = "file";
    const STATEFUL: bool = true;
    const UPSERT: bool = true;
    const REPEATABLE_CREATE: bool = true;
    const READ_LAG: Duration = Duration::ZERO;

    fn refine_description(description: &mut TypeDescription) {
        description.data_lists_parents = true;
    }

    fn diff(
        driver: &mut Fs,
        config: &Draft,
        prior: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        if config
            .known::<String>("path")?
            .is_some_and(|path| path.ends_with('/'))
        {
            return Err(Error::invalid("`path` ends in `/`; add the file's name").at("path"));
        }
        driver.diff_path(config, prior.map(|prior| prior.id.as_str()), diff)?;
        // A mode that is only kept, through `ignoreChanges`, is not ours to refuse.
        if prior.is_none() || diff.touches("mode") {
            config.known("mode")?.map_or(Ok(()), Mode::check_for_file)?;
        }
        if prior.is_some_and(keeps_content) && !diff.replaces() {
            diff.ignore(TEXT);
            diff.ignore(BINARY);
            return Ok(());
        }
        let known = |field: Field<String>| match field {
            Field::Known(text) => Some(Some(text)),
            Field::Unset => Some(None),
            Field::Unknown => None,
        };
        let (Some(text), Some(binary)) = (known(config.field(TEXT)?), known(config.field(BINARY)?))
        else {
            return Ok(());
        };
        let sha256 = sha256(&bytes(text.as_deref(), binary.as_deref())?);
        if prior.is_some_and(|prior| prior.outputs.sha256 == sha256) {
            diff.ignore(TEXT);
            diff.ignore(BINARY);
        }
        diff.output("sha256", sha256);
        Ok(())
    }

    fn read(_: &mut Fs, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        let is_secret = prior.is_secret(TEXT) || prior.is_secret(BINARY);
        let form = Form {
            is_binary: prior.applied.content_base64.is_some(),
            is_secret,
        };
        let object = load(
            files::resolve(&prior.id, Access::Read)?,
            prior.applied.path,
            form,
        )?;
        Ok(object.map(|object| object.with_data(prior.data)))
    }

    fn find(driver: &mut Fs, config: &Draft, _: Option<&str>) -> Result<Option<Object<Self>>> {
        let path: String = config.require("path")?;
        let location = driver.locate_draft(config, &path, Access::Read)?;
        if obstacles::is_file_at(&location)? {
            load(location, path, Form::of(config)?)
        } else {
            Ok(None)
        }
    }

    fn import(driver: &mut Fs, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        let location = files::resolve(id, Access::Read)?;
        let path = driver.spelling(&location, config)?;
        load(location, path, Form::of(config)?)
    }

    fn create(self, driver: &mut Fs, token: &str) -> Result<Progress<Self>> {
        let location = driver.locate(&self.path, Access::Write)?;
        self.write(location, token, "", Staged::create)
    }

    fn update(mut self, _: &mut Fs, prior: Prior<Self>, token: &str) -> Result<Progress<Self>> {
        if keeps_content(&prior) {
            (self.content, self.content_base64) = (prior.live.content, prior.live.content_base64);
        }
        self.write(
            files::resolve(&prior.id, Access::Write)?,
            token,
            &prior.data,
            Staged::overwrite,
        )
    }

    fn delete(_: &mut Fs, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        let location = files::resolve(&prior.id, Access::Write)?;
        match fs::remove_file(&location) {
            Err(error) if !is_absent(&error) => Err(cannot("delete", &location, error)),
            _ => Ok(Parents::from_data(&prior.data).release()),
        }
    }

    fn discard(driver: &mut Fs, config: &Draft, token: &str) -> Result<()> {
        let location = driver.locate(&config.require::<String>("path")?, Access::Write)?;
        staging::discard(&location, token)
            .map_err(|error| cannot("remove the unfinished copy of", &location, error))
    }
}

impl File {
    fn write(
        self,
        location: String,
        token: &str,
        data: &str,
        name: Naming,
    ) -> Result<Progress<Self>> {
        let bytes = bytes(self.content.as_deref(), self.content_base64.as_deref())?;
        let mut parents = Parents::from_data(data);
        let staged = Staged::write(&location, token, &bytes, self.mode, &mut parents);
        if let Err(error) = staged.and_then(|staged| Ok(name(staged, &location)?)) {
            parents.prune();
            return Err(match error.kind {
                ErrorKind::AlreadyExists => {
                    Error::already_exists(format!("`{location}` already exists")).at("path")
                }
                _ => cannot("write", &location, error),
            });
        }
        let outputs = Outputs {
            sha256: sha256(&bytes),
        };
        Ok(Object::new(location, self, outputs)
            .with_data(parents.to_data())
            .into())
    }
}

/// Ignoring either field ignores the content, which moves to the other when it stops being text.
fn keeps_content(prior: &Prior<File>) -> bool {
    prior
        .ignored
        .iter()
        .any(|path| [TEXT.into(), BINARY.into()].contains(path))
}

type Naming = fn(Staged, &str) -> io::Result<()>;

/// How a config gives its content, and so how the live content is reported.
struct Form {
    is_binary: bool,
    is_secret: bool,
}

impl Form {
    fn of(config: &Draft) -> Result<Self> {
        let is_binary = config.field::<String>(BINARY)? != Field::Unset;
        Ok(Self {
            is_binary,
            is_secret: config.is_secret(TEXT) || config.is_secret(BINARY),
        })
    }
}

fn load(location: String, path: String, form: Form) -> Result<Option<Object<File>>> {
    let bytes = match fs::read(&location) {
        Ok(bytes) => bytes,
        Err(error) if is_absent(&error) => return Ok(None),
        Err(_) if fs::metadata(&location).is_ok_and(|metadata| metadata.is_dir()) => {
            return Err(Error::other(format!("`{location}` is a folder, not a file")).at("path"));
        }
        Err(error) => return Err(cannot("read", &location, error)),
    };
    let mode = Mode(files::mode(&location)?);
    let outputs = Outputs {
        sha256: sha256(&bytes),
    };
    let text = if form.is_binary {
        Err(bytes)
    } else {
        String::from_utf8(bytes).map_err(|error| error.into_bytes())
    };
    let (content, content_base64) = match text {
        Ok(text) => (Some(text), None),
        Err(bytes) => (None, Some(STANDARD.encode(bytes))),
    };
    let changed_form = !form.is_binary && content.is_none();
    let mut object = Object::new(
        location,
        File {
            path,
            content,
            content_base64,
            mode,
        },
        outputs,
    );
    if changed_form && form.is_secret {
        // The host's own mark is on the other field.
        object.secret_config.push(BINARY.into());
        object.secret_outputs.push("sha256".into());
    }
    Ok(Some(object))
}

fn bytes<'a>(text: Option<&'a str>, binary: Option<&str>) -> Result<Cow<'a, [u8]>> {
    match (text, binary) {
        (Some(text), None) => Ok(text.as_bytes().into()),
        (None, Some(binary)) => {
            let unwrapped: Vec<u8> = binary
                .bytes()
                .filter(|byte| !byte.is_ascii_whitespace())
                .collect();
            // The decoder's own message would quote a part of what may be a secret.
            let invalid =
                |_| Error::invalid("`contentBase64` is not standard, padded base64").at(BINARY);
            STANDARD.decode(unwrapped).map(Cow::Owned).map_err(invalid)
        }
        (Some(_), Some(_)) => {
            Err(Error::invalid("give `content` or `contentBase64`, not both").at(BINARY))
        }
        (None, None) => Err(Error::invalid(
            "give `content` or `contentBase64`; an empty file is `content: \"\"`",
        )),
    }
}
