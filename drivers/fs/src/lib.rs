//! The `fs` driver: files and folders inside the granted folders.

mod config;
mod digest;
mod directory;
mod file;
mod io_errors;
mod mode;
mod obstacles;
mod parents;
mod staging;
#[cfg(test)]
mod tests;

use caisson_sdk::{Driver, Finalizer, Grant, Result, Type};

use crate::config::Fs;

caisson_sdk::export_driver!(Fs: finalizer);

impl Driver for Fs {
    type Config = Self;

    const NAME: &str = "fs";
    const SUMMARY: &str = "Files and folders on the machine that runs Caisson.";

    fn types() -> Vec<Type<Self>> {
        vec![Type::of::<file::File>(), Type::of::<directory::Directory>()]
    }

    fn grants() -> Vec<Grant> {
        vec![
            Grant::new("write", "the folders that hold managed files"),
            Grant::new("read", "other folders that lookups read"),
        ]
    }

    fn configure(config: Self) -> Result<Self> {
        Ok(config)
    }

    // An id is a whole path from the stack's folder, so neither `baseDir` nor a moved checkout
    // changes its meaning.
    fn target(&mut self) -> Result<String> {
        Ok("local files".into())
    }
}

impl Finalizer for Fs {
    fn finalize(&mut self, notes: Vec<String>) -> Result<()> {
        parents::finalize(notes);
        Ok(())
    }
}
