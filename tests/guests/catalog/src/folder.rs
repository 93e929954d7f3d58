//! The files that stand for objects.

use std::{fs, io};

use caisson_sdk::files::{self, Access};
use caisson_sdk::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) struct Folder(pub(crate) String);

impl Folder {
    fn shelf(&self, type_name: &str) -> Result<String> {
        files::resolve(&format!("{}/{type_name}", self.0), Access::Read)
    }

    fn file(&self, type_name: &str, name: &str) -> Result<String> {
        Ok(format!("{}/{name}.json", self.shelf(type_name)?))
    }

    /// Returns the names of the objects of a type, in order.
    pub(crate) fn names(&self, type_name: &str) -> Result<Vec<String>> {
        let entries = match fs::read_dir(self.shelf(type_name)?) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut names = Vec::new();
        for entry in entries {
            if let Some(name) = entry?.file_name().to_string_lossy().strip_suffix(".json") {
                names.push(name.to_owned());
            }
        }
        names.sort();
        Ok(names)
    }

    pub(crate) fn load<T: DeserializeOwned>(
        &self,
        type_name: &str,
        name: &str,
    ) -> Result<Option<T>> {
        match fs::read(self.file(type_name, name)?) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            bytes => Ok(Some(serde_json::from_slice(&bytes?)?)),
        }
    }

    pub(crate) fn add(&self, type_name: &str, name: &str, config: &impl Serialize) -> Result<()> {
        fs::create_dir_all(self.shelf(type_name)?)?;
        if fs::exists(self.file(type_name, name)?)? {
            return Err(Error::already_exists(format!("`{name}` already exists")).at("name"));
        }
        self.save(type_name, name, config)
    }

    pub(crate) fn save(&self, type_name: &str, name: &str, config: &impl Serialize) -> Result<()> {
        Ok(fs::write(
            self.file(type_name, name)?,
            serde_json::to_vec(config)?,
        )?)
    }

    pub(crate) fn remove(&self, type_name: &str, name: &str) -> Result<()> {
        Ok(fs::remove_file(self.file(type_name, name)?)?)
    }
}

/// Returns one page of the names, and the name of the next page. A page is named by its start.
pub(crate) fn page_of<'a>(
    names: &'a [String],
    page: Option<&str>,
    size: usize,
) -> Result<(&'a [String], Option<String>)> {
    let start = page.unwrap_or("0").parse::<usize>().ok();
    let Some((start, rest)) = start.and_then(|start| Some((start, names.get(start..)?))) else {
        return Err(Error::invalid("there is no such page"));
    };
    if rest.len() > size {
        Ok((&rest[..size], Some((start + size).to_string())))
    } else {
        Ok((rest, None))
    }
}
