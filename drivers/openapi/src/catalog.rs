//! The types of one document and one overlay.

use caisson_json_api::wire::Api;
use caisson_sdk::{CatalogEntry, Error, Result, TypeSummary, log};

use crate::base_url::DocumentBase;
use crate::definition::{Definition, SourceVersion};
use crate::document::Document;
use crate::overlay::{Outlines, Overlay, Unavailable};
use crate::source::{self, Download};
use crate::{discovery, inference, near};

/// Discovery looks at every path, and more would not fit in the instance's memory.
const MOST_PATHS: usize = 50_000;

/// This reads the document only once a call needs it, and then keeps what it has found.
pub(crate) struct Types {
    overlay: Overlay,
    /// This is `None` if the config has the document's text.
    url: Option<String>,
    unread: Option<Vec<u8>>,
    /// This describes the last download.
    version: Option<SourceVersion>,
    /// The server has said that the document still has this ETag, and so has not sent it.
    confirmed_etag: Option<String>,
    survey: Option<Result<Survey>>,
}

struct Survey {
    document: Document,
    outlines: Outlines,
    base: DocumentBase,
}

impl Types {
    pub(crate) fn new(document: String, overlay: Overlay) -> Result<Self> {
        let url = source::url_in(&document)?;
        Ok(Self {
            overlay,
            unread: url.is_none().then(|| document.into_bytes()),
            url,
            version: None,
            confirmed_etag: None,
            survey: None,
        })
    }

    pub(crate) fn list(&mut self, api: &Api) -> Result<Vec<TypeSummary>> {
        let survey = self.survey(api)?;
        if let Some(flaw) = survey.outlines.flaws.first() {
            return Err(flaw.error.clone());
        }
        let mut summaries = Vec::new();
        for name in survey.outlines.names() {
            if survey.outlines.is_listed(name)
                && let Some(outline) = survey.outlines.outline(name)?
            {
                let summary = inference::summary(&survey.document, name, &outline);
                summaries.push(TypeSummary::new(name, summary));
            }
        }
        Ok(summaries)
    }

    pub(crate) fn find(
        &mut self,
        api: &Api,
        name: &str,
    ) -> Result<Option<CatalogEntry<Definition>>> {
        let is_live = self.url.is_some();
        let was_downloaded = self.version.is_some();
        // A server may have gained the type since, through an object that this run has made.
        if !self.survey(api)?.outlines.has(name) && was_downloaded {
            let etag = self.version.as_ref().and_then(|known| known.etag.clone());
            self.download(api, etag)?;
        }
        let Some(mut definition) = self.survey(api)?.definition(name, is_live)? else {
            return Ok(None);
        };
        definition.source = self.version.clone();
        Ok(Some(if is_live {
            CatalogEntry::live(definition)
        } else {
            CatalogEntry::fixed(definition)
        }))
    }

    /// Answers with the earlier type, and parses nothing, if the document has not changed.
    pub(crate) fn refresh(
        &mut self,
        api: &Api,
        name: &str,
        mut earlier: Definition,
    ) -> Result<Option<CatalogEntry<Definition>>> {
        let Some(then) = earlier.source.clone() else {
            return self.find(api, name);
        };
        let is_confirmed = |types: &Self| then.etag.is_some() && types.confirmed_etag == then.etag;
        if self.version.is_none() && !is_confirmed(self) {
            self.download(api, then.etag.clone())?;
        }
        match &self.version {
            Some(now) if now.sha256 == then.sha256 => earlier.source = Some(now.clone()),
            None if is_confirmed(self) => {}
            _ => return self.find(api, name),
        }
        Ok(Some(CatalogEntry::live(earlier)))
    }

    fn download(&mut self, api: &Api, etag: Option<String>) -> Result<()> {
        let Some(url) = &self.url else {
            return Ok(());
        };
        let Some(Download { bytes, version }) = source::download(api, url, etag.as_deref())? else {
            self.confirmed_etag = etag;
            return Ok(());
        };
        if self.version.as_ref().map(|known| &known.sha256) != Some(&version.sha256) {
            self.survey = None;
            self.unread = Some(bytes);
        }
        self.version = Some(version);
        Ok(())
    }

    fn survey(&mut self, api: &Api) -> Result<&Survey> {
        if self.version.is_none() {
            self.download(api, None)?;
        }
        let survey = self.survey.get_or_insert_with(|| {
            Survey::new(self.unread.take().unwrap_or_default(), &self.overlay)
        });
        survey.as_ref().map_err(Clone::clone)
    }
}

impl Survey {
    fn new(text: Vec<u8>, overlay: &Overlay) -> Result<Self> {
        let document = Document::from_bytes(text).map_err(|error| error.at("document"))?;
        overlay.check_title(&document.title())?;
        let paths: Vec<&str> = document.paths().iter().map(|item| &*item.path).collect();
        if paths.len() > MOST_PATHS {
            let message = format!(
                "the document has {} paths, and the limit is {MOST_PATHS}; take out those \
                 that you do not need",
                paths.len()
            );
            return Err(Error::invalid(message).at("document"));
        }
        // A prefix is a guess from all the paths, and changes when a live document gains some. That
        // would make every saved plan stale.
        let base = match overlay.base_path() {
            Some(stated) => DocumentBase::new(stated, &[]),
            None => DocumentBase::new(document.base_path(), &paths),
        };
        Ok(Self {
            base,
            outlines: overlay.apply(&document, discovery::discover(&document)),
            document,
        })
    }

    fn definition(&self, name: &str, is_live: bool) -> Result<Option<Definition>> {
        for flaw in &self.outlines.flaws {
            // A server's document may lack a path only until another type's object has been made.
            if !is_live || flaw.types.iter().any(|affected| affected == name) {
                return Err(flaw.error.clone());
            }
            log::warn(&flaw.error.message);
        }
        let Some(outline) = self.outlines.outline(name)? else {
            return match self.why_missing(name, is_live) {
                Some(why) => Err(Error::not_found(format!("there is no type `{name}`{why}"))),
                None => Ok(None),
            };
        };
        let mut definition = inference::complete(&self.document, name, &outline)?;
        definition.base = self.base.clone();
        Ok(Some(definition))
    }

    /// With `None`, the host suggests a near spelling, or waits for a server to gain the type.
    fn why_missing(&self, name: &str, is_live: bool) -> Option<String> {
        match self.outlines.unavailable.get(name) {
            Some(unavailable @ Unavailable::NotInDocument(_)) if is_live => {
                let why = unavailable.explain(name);
                log::warn(format!("there is no type `{name}` now, since {why}"));
                None
            }
            Some(unavailable) => Some(format!(", since {}", unavailable.explain(name))),
            None => {
                let near = near::with_words(name, self.outlines.names());
                (!near.is_empty()).then(|| near::did_you_mean(&near))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_stated_base_path_does_not_depend_on_the_documents_paths() {
        let overlay = Overlay::parse(json!({ "basePath": "/v1" })).unwrap();
        let base_with = |paths| {
            let text = json!({ "openapi": "3.0.3", "paths": paths }).to_string();
            Survey::new(text.into_bytes(), &overlay).unwrap().base
        };
        let read = json!({ "get": {} });
        assert_eq!(
            base_with(json!({ "/sys/a": read, "/sys/b": read })),
            base_with(json!({ "/sys/a": read, "/x/b": read, "/y/c": read }))
        );
    }
}
