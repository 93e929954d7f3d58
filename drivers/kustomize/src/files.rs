//! The files that the host has handed over, and those that are still to be asked for.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use caisson_common::data::{Failure, Outcome, fail};
use caisson_common::decryption::{Decryption, Decryptions};
use caisson_common::types::{self, Severity, SourceFile};
use caisson_common::yaml::{Dialect, Source};
use caisson_model::rendering::manifests::Unreadable;
use caisson_model::rendering::{Place, Problem};
use caisson_model::values::Decryption as HostDecryption;

use crate::documents::{self, Document, may_hold_secrets};

/// Each problem carries its whole file. Past this size in all, a problem only names the file.
const MOST_QUOTED_BYTES: usize = 32 << 20;

pub(crate) struct Files {
    bytes: BTreeMap<String, Vec<u8>>,
    decryptions: Decryptions,
    unreadable: BTreeMap<String, Unreadable>,
    needs: RefCell<BTreeSet<String>>,
    quoted_bytes: Cell<usize>,
    sources: RefCell<BTreeMap<String, Rc<Source>>>,
    /// A base or a component is read once, however many kustomizations name it.
    resources: RefCell<BTreeMap<String, Outcome<Rc<[Document]>>>>,
}

pub(crate) enum Presence {
    Present,
    Absent,
    /// The host will be asked. Whatever comes of the work until then is thrown away.
    Asked,
}

impl Files {
    pub(crate) fn new(
        files: Vec<(String, Vec<u8>)>,
        unreadable: BTreeMap<String, Unreadable>,
    ) -> Self {
        let (mut bytes, mut companions) = (BTreeMap::new(), Vec::new());
        for (name, content) in files {
            if name.starts_with(HostDecryption::COMPANION_PREFIX) {
                let text = String::from_utf8_lossy(&content).into_owned();
                companions.push(SourceFile { name, text });
            } else {
                bytes.insert(name, content);
            }
        }
        Self {
            bytes,
            decryptions: Decryptions::take_from(&mut companions),
            unreadable,
            needs: RefCell::default(),
            quoted_bytes: Cell::default(),
            sources: RefCell::default(),
            resources: RefCell::default(),
        }
    }

    pub(crate) fn needs(&self) -> Vec<String> {
        self.needs.borrow().iter().cloned().collect()
    }

    pub(crate) fn presence(&self, path: &str) -> Outcome<Presence> {
        if self.bytes.contains_key(path) {
            return Ok(Presence::Present);
        }
        match self.unreadable.get(path) {
            Some(Unreadable::NoFile) => Ok(Presence::Absent),
            Some(Unreadable::Refused(reason)) => fail(format!("cannot read {path}: {reason}")),
            None => {
                self.needs.borrow_mut().insert(path.to_owned());
                Ok(Presence::Asked)
            }
        }
    }

    pub(crate) fn bytes(&self, path: &str) -> Outcome<&[u8]> {
        self.presence(path)?;
        match self.bytes.get(path) {
            Some(bytes) => Ok(bytes),
            None => fail(format!("there is no file {path}")),
        }
    }

    pub(crate) fn source(&self, path: &str) -> Outcome<Rc<Source>> {
        if let Some(source) = self.sources.borrow().get(path) {
            return Ok(source.clone());
        }
        let text = caisson_model::text::decode(self.bytes(path)?.to_vec())
            .map_err(|reason| Failure::new(format!("cannot read {path}: {reason}")))?;
        let name = path.to_owned();
        let source = Source::new(SourceFile { name, text });
        self.sources
            .borrow_mut()
            .insert(path.to_owned(), source.clone());
        Ok(source)
    }

    /// Fails if the file is encrypted with SOPS and has been tampered with.
    pub(crate) fn decryption(&self, source: &Source) -> Outcome<Rc<Decryption>> {
        let decryption = self.decryptions.of(source);
        decryption.refuse_if_altered(source)?;
        Ok(decryption)
    }

    pub(crate) fn documents(
        &self,
        source: &Rc<Source>,
        dialect: Dialect,
    ) -> Outcome<Vec<Document>> {
        documents::read(source, &self.decryption(source)?, dialect)
    }

    /// Returns the objects of a file as kustomize reads them.
    pub(crate) fn resources(&self, source: &Rc<Source>) -> Outcome<Rc<[Document]>> {
        let mut resources = self.resources.borrow_mut();
        let read =
            || documents::named_objects(self.documents(source, Dialect::Kustomize)?).map(Rc::from);
        resources
            .entry(source.name.clone())
            .or_insert_with(read)
            .clone()
    }

    /// Returns the problem as the host takes it, with the text that it points into.
    pub(crate) fn problem(&self, problem: types::Problem) -> Problem {
        let (mut message, mut place) = (problem.message, None);
        if let types::Place::File(written) = problem.place
            && let Some(source) = self.sources.borrow().get(&written.name)
        {
            let quoted = self.quoted_bytes.get();
            self.quoted_bytes
                .set(quoted.saturating_add(source.text.len()));
            if quoted > MOST_QUOTED_BYTES {
                message = format!("{}: {message}", written.name);
            } else {
                place = Some(Place {
                    is_secret: written.secret || may_hold_secrets(&source.text),
                    file: written.name,
                    text: source.text.to_string(),
                    range: written.range.start..written.range.end,
                });
            }
        }
        Problem {
            is_warning: problem.severity != Severity::Error,
            message,
            help: problem.help,
            place: place.map(Box::new),
            value_path: None,
        }
    }
}
