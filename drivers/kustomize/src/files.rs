//! The files that the host has handed over, and those that are still to be asked for.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use caisson_common::data::{Failure, Outcome, fail};
use caisson_common::decryption::{Decryption, Decryptions};
use caisson_common::types::{self, Severity, SourceFile};
use caisson_common::yaml::Source;
use caisson_model::rendering::manifests::Unreadable;
use caisson_model::rendering::{Place, Problem};
use caisson_model::values::Decryption as HostDecryption;

pub(crate) struct Files {
    bytes: BTreeMap<String, Vec<u8>>,
    decryptions: Decryptions,
    unreadable: BTreeMap<String, Unreadable>,
    needs: RefCell<BTreeSet<String>>,
    sources: RefCell<BTreeMap<String, Rc<Source>>>,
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
            sources: RefCell::default(),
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

    /// Returns the problem as the host takes it, with the text that it points into.
    pub(crate) fn problem(&self, problem: types::Problem) -> Problem {
        let mut place = None;
        if let types::Place::File(written) = problem.place
            && let Some(source) = self.sources.borrow().get(&written.name)
        {
            place = Some(Place {
                is_secret: written.secret || may_hold_secrets(&source.text),
                file: written.name,
                text: source.text.to_string(),
                range: written.range.start..written.range.end,
            });
        }
        Problem {
            is_warning: problem.severity != Severity::Error,
            message: problem.message,
            help: problem.help,
            place,
        }
    }
}

/// Returns whether the text may have a Secret's data in it: as an object, a patch or a generator's
/// literals. It goes by words, because it must also judge a text that cannot be parsed.
pub(crate) fn may_hold_secrets(text: &str) -> bool {
    let has = |word| {
        text.split(|c: char| !c.is_ascii_alphanumeric())
            .any(|written| written == word)
    };
    has("stringData")
        || (has("Secret") && has("data"))
        || (has("secretGenerator") && has("literals"))
        || (has("op") && text.contains("/data"))
}
