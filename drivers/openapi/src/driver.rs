//! The driver as the host sees it.

use std::collections::BTreeMap;

use caisson_json_api::wire::Api;
use caisson_sdk::{
    Catalog, CatalogEntry, Draft, Driver, Error, Grant, Listing, Result, Type, TypeSummary,
};

use crate::catalog::Types;
use crate::config::Config;
use crate::definition::Definition;
use crate::overlay::Overlay;

pub(crate) struct OpenApi {
    /// This has `baseUrl` as it is written. Requests about objects use [`Self::api_for`].
    api: Api,
    headers: BTreeMap<String, String>,
    /// Only the instance that serves the catalog is given the document.
    types: Option<Types>,
}

impl OpenApi {
    /// Returns the API that a type's paths are relative to.
    pub(crate) fn api_for(&self, definition: &Definition) -> Api {
        let base_url = definition.base.resolve(self.api.base_url());
        Api::new(&base_url, self.headers.clone())
    }

    fn catalog(&mut self) -> Result<(&mut Types, &Api)> {
        match &mut self.types {
            Some(types) => Ok((types, &self.api)),
            None => Err(Error::invalid("`document` is required").at("document")),
        }
    }
}

impl Driver for OpenApi {
    type Config = Config;

    const NAME: &'static str = "openapi";
    const SUMMARY: &'static str = "Typed resources for any API that has an OpenAPI document.";

    fn types() -> Vec<Type<Self>> {
        Vec::new()
    }

    fn grants() -> Vec<Grant> {
        let reason = "to reach the API: give its `baseUrl`, and `document` too if that is a URL";
        vec![Grant::new("http", reason)]
    }

    fn check_config(config: &Draft) -> Result<()> {
        let document = config.json()["document"].as_str().unwrap_or_default();
        let is_url = document.starts_with("http://") || document.starts_with("https://");
        for field in ["overlay", "document"] {
            if config.is_secret(field) && !(field == "document" && is_url) {
                let message = format!(
                    "`{field}` cannot hold a secret, since the types that come of it are cached \
                     and saved in plans; put the secret under `credentials`"
                );
                return Err(Error::invalid(message).at(field));
            }
        }
        Ok(())
    }

    fn configure(config: Config) -> Result<Self> {
        let overlay = Overlay::parse(config.overlay)?;
        let types = config
            .document
            .map(|document| Types::new(document, overlay));
        Ok(Self {
            api: Api::new(&config.base_url, config.headers.clone()),
            headers: config.headers,
            types: types.transpose()?,
        })
    }

    fn target(&mut self) -> Result<String> {
        Ok(self.api.base_url().to_owned())
    }
}

impl Catalog for OpenApi {
    type Resource = Definition;

    fn list_types(&mut self, _page: Option<&str>) -> Result<Listing<TypeSummary>> {
        let (types, api) = self.catalog()?;
        Ok(Listing::new(types.list(api)?, None))
    }

    fn find_type(&mut self, name: &str) -> Result<Option<CatalogEntry<Definition>>> {
        let (types, api) = self.catalog()?;
        types.find(api, name)
    }

    fn refresh_type(
        &mut self,
        name: &str,
        earlier: Definition,
    ) -> Result<Option<CatalogEntry<Definition>>> {
        let (types, api) = self.catalog()?;
        types.refresh(api, name, earlier)
    }
}
