use std::io::{ErrorKind, Write};
use std::{fs, time::Duration};

use caisson_sdk::files::{Access, resolve};
use caisson_sdk::{Diff, Draft, Driver, Empty, Error, Grant, Object, Prior, Progress};
use caisson_sdk::{Resource, Result, Type, marks};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

caisson_sdk::export_driver!(Notes);
struct Notes;

impl Driver for Notes {
    type Config = Empty;
    const NAME: &str = "__name__";
    const SUMMARY: &str = "Keeps notes in files.";

    fn types() -> Vec<Type<Self>> {
        vec![Type::of::<Note>()]
    }
    fn grants() -> Vec<Grant> {
        vec![Grant::new("write", "the folder that holds the notes")]
    }
    fn configure(_: Empty) -> Result<Self> {
        Ok(Self)
    }
    fn target(&mut self) -> Result<String> {
        Ok("local files".into())
    }
}

/// A note in a file of its own.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Note {
    /// Where the note is kept.
    #[schemars(transform = marks::force_new)]
    path: String,
    /// What it says.
    text: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Outputs {
    /// How many words the note has.
    words: usize,
}

impl Resource for Note {
    type Driver = Notes;
    type Outputs = Outputs;
    const NAME: &str = "note";
    const UPSERT: bool = true;
    // `create_new` refuses a second file of one name, and a read always sees the latest write.
    const REPEATABLE_CREATE: bool = true;
    const READ_LAG: Duration = Duration::ZERO;

    fn diff(_: &mut Notes, config: &Draft, _: Option<&Prior<Self>>, diff: &mut Diff) -> Result<()> {
        let path: Option<String> = config.known("path")?;
        diff.identity = path.map(|path| resolve(&path, Access::Write)).transpose()?;
        Ok(())
    }
    fn create(self, _: &mut Notes, _token: &str) -> Result<Progress<Self>> {
        // After a plain `?`, the host judges whether the call may have had an effect.
        let mut file = fs::File::create_new(resolve(&self.path, Access::Write)?)?;
        if let Err(error) = file.write_all(self.text.as_bytes()) {
            return Err(Error::from(error).leaving_behind(report(self)?));
        }
        Ok(report(self)?.into())
    }
    fn read(_: &mut Notes, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        load(prior.applied.path)
    }
    fn find(_: &mut Notes, config: &Draft, _token: Option<&str>) -> Result<Option<Object<Self>>> {
        load(config.require("path")?)
    }
    fn update(self, _: &mut Notes, prior: Prior<Self>, _token: &str) -> Result<Progress<Self>> {
        fs::write(resolve(&prior.id, Access::Write)?, &self.text)?;
        Ok(report(self)?.into())
    }
    fn delete(_: &mut Notes, prior: Prior<Self>, _token: &str) -> Result<Progress<Self>> {
        fs::remove_file(resolve(&prior.id, Access::Write)?)?;
        Ok(Progress::done())
    }
}

fn load(path: String) -> Result<Option<Object<Note>>> {
    match fs::read_to_string(resolve(&path, Access::Read)?) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => report(Note { path, text: text? }).map(Some),
    }
}

fn report(note: Note) -> Result<Object<Note>> {
    // A path is unique everywhere. If ids repeat across parents, mark the parent with `id_scope`.
    let id = resolve(&note.path, Access::Read)?;
    let words = note.text.split_whitespace().count();
    Ok(Object::new(id, note, Outputs { words }))
}
