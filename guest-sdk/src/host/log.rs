//! Lines that the user sees with `--verbose`. Keep secrets out of them.

use super::backend;
use crate::bindings::imports::log::Level;

pub fn debug(message: impl AsRef<str>) {
    backend::log::write(Level::Debug, message.as_ref());
}

pub fn info(message: impl AsRef<str>) {
    backend::log::write(Level::Info, message.as_ref());
}

pub fn warn(message: impl AsRef<str>) {
    backend::log::write(Level::Warn, message.as_ref());
}
