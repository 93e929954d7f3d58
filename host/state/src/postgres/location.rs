//! The places that a `postgres://` URL leads to, with libpq's variables and without them.

use std::path::Path;

use super::default_place::DefaultPlace;
use super::parameters::Parameters;
use super::server::Server;
use crate::error::Result;

#[derive(Clone)]
pub(crate) struct PostgresLocation {
    pub(crate) server: Server,
    /// This is present if a variable led away from the place that the URL alone names.
    pub(crate) default_place: Option<DefaultPlace>,
}

impl PostgresLocation {
    /// No error repeats the URL, as it may hold a password.
    pub(crate) fn parse(url: &str, root: &Path) -> Result<Self> {
        let parameters = Parameters::read(url)?;
        let mut server = Server::with_parameters(&parameters, root)?;
        let default_place = DefaultPlace::of(&parameters, root)?;
        server.note_on_variables = default_place.as_ref().map(DefaultPlace::cause);
        Ok(Self {
            server,
            default_place,
        })
    }
}
