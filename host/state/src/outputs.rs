//! Reads the outputs of another root stack, and nothing else of its state.

use std::collections::BTreeMap;
use std::path::PathBuf;

use caisson_formats::v1::entry::name as entry_name;
use caisson_model::Value;
use caisson_model::records::Change;

use crate::backend::StackKey;
use crate::constants::{FOLDER, KEY_VARIABLE};
use crate::entry::Decoder;
use crate::error::{Error, Result};
use crate::keys::Keyring;
use crate::location::Location;
use crate::store::Store;

impl Store {
    /// Returns the state of another stack, in this store or else at `location`. That is spelt like
    /// the `state` key, or is the folder of a stack that keeps its state in the default place.
    pub fn of_other_stack(
        &self,
        name: &str,
        environment: Option<&str>,
        location: Option<&str>,
    ) -> Result<Self> {
        let mut other = self.for_stack(StackKey::new(name, environment));
        if location.is_some() {
            other.location = Location::parse(location, &self.root, &self.aws_variables)?;
        }
        if let Some(folder) = other.file().filter(|path| path.is_dir()) {
            other.location = Location::parse(None, folder, &None)?;
        }
        Ok(other)
    }

    /// Returns the outputs of the last apply. It waits for no writer and creates nothing, and it
    /// needs the stack's key only if one of them is secret.
    pub fn read_outputs(&self) -> Result<BTreeMap<String, Value>> {
        let Some(mut backend) = self.reader()? else {
            return Err(self.holds_no_state());
        };
        let mut keys = self.keys()?;
        if let Some(folder) = self.key_folder_beside_file() {
            keys.extend(Keyring::from_folder(&folder)?);
        }
        let (place, wanted) = (
            self.place(),
            entry_name(&Change::SetOutputs(BTreeMap::new())),
        );
        let mut decoder = Decoder::new(&keys, &place);
        let head = backend.load(&self.stack, &mut |name, body| {
            if name == wanted {
                decoder.add(name, body).map_err(advice_on_keys)?;
            }
            Ok(())
        })?;
        if head.serial == 0 {
            return Err(self.holds_no_state());
        }
        Ok(decoder.finish(head.lineage, 0).outputs)
    }

    /// A stack whose state is in its own `.caisson/` has its generated key there too.
    fn key_folder_beside_file(&self) -> Option<PathBuf> {
        let folder = self.file()?.parent()?;
        folder.ends_with(FOLDER).then(|| folder.to_owned())
    }
}

/// The usual advice would have the user overwrite the key of the stack that is asking.
fn advice_on_keys(error: Error) -> Error {
    match error {
        Error::MissingKey { id, .. } | Error::WrongKey { id, .. } => Error::Refused(format!(
            "one of them is secret, so they are sealed with key {id}. Add that key to \
             {KEY_VARIABLE}, after this stack's own key and a comma"
        )),
        other => other,
    }
}
