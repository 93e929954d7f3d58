//! Finds one chart's versions in a repository's `index.yaml`.
//!
//! A large repository's index has tens of megabytes, nearly all about other charts. So no tree is
//! built, and the reading stops at the end of the chart that is wanted.

#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeMap;

use saphyr_parser::{Event, Parser, StrInput};
use serde::Deserialize;
use serde_json::value::RawValue;

const NOT_AN_INDEX: &str = "it has no `entries`, so it is not the index of a Helm repository";

#[derive(Debug, PartialEq)]
pub(super) enum Listing {
    Found(Vec<Entry>),
    /// The index has only the charts of these names.
    Missing(Vec<String>),
}

/// One version of a chart.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct Entry {
    pub version: String,
    /// As in Helm, only the first is used.
    pub urls: Option<Vec<String>>,
    pub digest: Option<String>,
}

pub(super) fn look_up(index: &str, name: &str) -> Result<Listing, String> {
    let start = index.trim_start();
    if start.starts_with('<') {
        return Err("it is a web page, and not the index of a Helm repository".into());
    }
    // `helm repo index --json` writes one long line, which a YAML parser would hold whole.
    if start.starts_with('{')
        && let Ok(listing) = look_up_in_json(index, name)
    {
        return Ok(listing);
    }
    // After an error the whole is read, so that the error has the right line.
    if let Some(rest) = skip_to_chart(index, name)
        && let Ok(listing) = Reader(Parser::new_from_str(rest)).only_charts(name)
    {
        return Ok(listing);
    }
    Reader(Parser::new_from_str(index)).look_up(name)
}

/// Returns the text from a chart's key on, if the index is laid out as Helm writes it. There, only
/// the names of charts are indented by two spaces, so the charts before it need not be parsed.
fn skip_to_chart<'a>(index: &'a str, name: &str) -> Option<&'a str> {
    let charts = &index[index.find("\nentries:\n")? + "\nentries:".len()..];
    let first_name = charts.strip_prefix("\n  ")?;
    if !first_name.starts_with(char::is_alphanumeric) {
        return None;
    }
    let (before, rest) = charts.split_at(charts.find(&format!("\n  {name}:\n"))?);
    let is_indented = |line: &str| line.is_empty() || line.starts_with(' ');
    before.lines().all(is_indented).then_some(rest)
}

fn look_up_in_json(index: &str, name: &str) -> serde_json::Result<Listing> {
    #[derive(Deserialize)]
    struct Index<'a> {
        #[serde(borrow)]
        entries: BTreeMap<String, &'a RawValue>,
    }
    let Index { entries } = serde_json::from_str(index)?;
    match entries.get(name) {
        Some(versions) => serde_json::from_str(versions.get()).map(Listing::Found),
        None => Ok(Listing::Missing(entries.into_keys().collect())),
    }
}

struct Reader<'a>(Parser<'a, StrInput<'a>>);

impl<'a> Reader<'a> {
    fn look_up(&mut self, name: &str) -> Result<Listing, String> {
        self.enter_document()?;
        while let Some(key) = self.key()? {
            if key == "entries" {
                return match self.next()? {
                    Event::MappingStart(..) => self.charts(name),
                    _ => Ok(Listing::Missing(Vec::new())),
                };
            }
            self.skip_value()?;
        }
        Err(NOT_AN_INDEX.into())
    }

    /// Reads a text that starts inside `entries`.
    fn only_charts(&mut self, name: &str) -> Result<Listing, String> {
        self.enter_document()?;
        self.charts(name)
    }

    fn enter_document(&mut self) -> Result<(), String> {
        loop {
            match self.next()? {
                Event::StreamStart | Event::DocumentStart(..) => {}
                Event::MappingStart(..) => return Ok(()),
                _ => return Err(NOT_AN_INDEX.into()),
            }
        }
    }

    fn charts(&mut self, wanted: &str) -> Result<Listing, String> {
        let mut names = Vec::new();
        while let Some(name) = self.key()? {
            if name == wanted {
                return self.versions().map(Listing::Found);
            }
            names.push(name.into_owned());
            self.skip_value()?;
        }
        Ok(Listing::Missing(names))
    }

    fn versions(&mut self) -> Result<Vec<Entry>, String> {
        let mut entries = Vec::new();
        if !self.enter_list()? {
            return Ok(entries);
        }
        loop {
            match self.next_without_alias()? {
                Event::SequenceEnd => return Ok(entries),
                Event::MappingStart(..) => entries.push(self.entry()?),
                other => self.skip(&other)?,
            }
        }
    }

    fn entry(&mut self) -> Result<Entry, String> {
        let mut entry = Entry::default();
        while let Some(key) = self.key()? {
            match key.as_ref() {
                "version" => entry.version = self.text()?.unwrap_or_default(),
                "digest" => entry.digest = self.text()?,
                "urls" => entry.urls = Some(self.texts()?),
                _ => self.skip_value()?,
            }
        }
        Ok(entry)
    }

    /// Returns the next key of a map, or `None` at its end.
    fn key(&mut self) -> Result<Option<Cow<'a, str>>, String> {
        match self.next()? {
            Event::MappingEnd => Ok(None),
            Event::Scalar(key, ..) => Ok(Some(key)),
            _ => Err("one of its keys is not text".into()),
        }
    }

    fn text(&mut self) -> Result<Option<String>, String> {
        match self.next_without_alias()? {
            Event::Scalar(text, ..) if matches!(text.as_ref(), "" | "~" | "null") => Ok(None),
            Event::Scalar(text, ..) => Ok(Some(text.into_owned())),
            _ => Err("a `version` or a `digest` in it is not text".into()),
        }
    }

    fn texts(&mut self) -> Result<Vec<String>, String> {
        let mut texts = Vec::new();
        if !self.enter_list()? {
            return Ok(texts);
        }
        loop {
            match self.next_without_alias()? {
                Event::SequenceEnd => return Ok(texts),
                Event::Scalar(text, ..) => texts.push(text.into_owned()),
                _ => return Err("one of its `urls` is not text".into()),
            }
        }
    }

    /// Returns whether the next value is a list, and skips it if it is not.
    fn enter_list(&mut self) -> Result<bool, String> {
        match self.next_without_alias()? {
            Event::SequenceStart(..) => Ok(true),
            other => self.skip(&other).map(|()| false),
        }
    }

    fn skip_value(&mut self) -> Result<(), String> {
        let first = self.next()?;
        self.skip(&first)
    }

    /// Skips the rest of the value that starts with this event.
    fn skip(&mut self, first: &Event) -> Result<(), String> {
        let mut depth = depth_change(first);
        while depth > 0 {
            depth += depth_change(&self.next()?);
        }
        Ok(())
    }

    /// What an alias stands for was not kept. To pass over it could lose a version or a digest.
    fn next_without_alias(&mut self) -> Result<Event<'a>, String> {
        match self.next()? {
            Event::Alias(..) => Err("it has a YAML alias for a version, a digest or a URL".into()),
            event => Ok(event),
        }
    }

    fn next(&mut self) -> Result<Event<'a>, String> {
        match self.0.next() {
            Some(Ok((event, _))) => Ok(event),
            Some(Err(error)) => Err(format!(
                "it is not valid YAML at line {}: {}",
                error.marker().line(),
                error.info()
            )),
            None => Err(NOT_AN_INDEX.into()),
        }
    }
}

fn depth_change(event: &Event) -> isize {
    match event {
        Event::MappingStart(..) | Event::SequenceStart(..) => 1,
        Event::MappingEnd | Event::SequenceEnd => -1,
        _ => 0,
    }
}
