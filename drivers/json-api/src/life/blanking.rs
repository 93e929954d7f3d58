//! Notices and mends the harm of a server that takes a merge for a full update.

use caisson_sdk::{Error, Path, Result, log};
use serde_json::Value;

use super::collection::Collection;
use super::dialect::Fix;
use super::spot::Spot;
use super::values::{Settings, is_blank, is_masked, patch, value_of};
use super::work::Work;
use crate::recipe::{Call, WriteStyle};

impl Collection<'_> {
    /// Some servers empty the fields that a merge leaves out. This puts them back, and returns the
    /// object as it is then.
    pub(super) fn with_blanks_mended(&self, work: &mut Work, after: Value) -> Value {
        let Some(before) = work.before.take() else {
            return after;
        };
        let earlier = self.dialect.writable(self.readable(&before));
        // A read may show a mask for a field that is write-only, and so not among the writable.
        let mut shown = earlier.clone();
        for (name, value) in self.readable(&before) {
            if !self.is_strict() && self.root().key(&name).rules.write_only {
                shown.insert(name, value);
            }
        }
        self.warn_of_lost_secrets(work, &shown, &after);
        let earlier = self.without_secrets(earlier);
        let mut object = after;
        for index in std::mem::take(&mut work.just_sent) {
            let call = &self.recipe.updates[index];
            object = self.with_nulls_taken_out(work, call, object);
            let lost = self.blanked(work, call, &earlier, &object);
            if call.style != WriteStyle::Merge || call.edits_list || lost.is_empty() {
                continue;
            }
            let paths: Vec<_> = lost.keys().map(|it| Path::from(it.as_str())).collect();
            let fate = match self.put_back(work, call, &lost, &object) {
                Ok(mended) => {
                    object = mended;
                    if self.blanked(work, call, &earlier, &object).is_empty() {
                        "and that was put back".to_owned()
                    } else {
                        "and that could not be put back".to_owned()
                    }
                }
                Err(error) => format!("and that could not be put back ({error})"),
            };
            let (names, id) = (self.listed(&paths), &work.address.id);
            let problem = format!(
                "the update emptied {names} of the object {id:?}, which the config leaves out, \
                 {fate}"
            );
            self.warn(problem, Fix::Blanked);
        }
        object
    }

    /// No update can send back a secret that reads may show only as a mask.
    fn warn_of_lost_secrets(&self, work: &Work, earlier: &Settings, after: &Value) {
        let mut secrets = self.secrets_in(earlier);
        for (name, value) in earlier {
            let path = Path::from(name.as_str());
            if is_masked(value) && !secrets.contains(&path) {
                secrets.push(path);
            }
        }
        let (now, sent) = (self.readable(after).into(), work.to_send.clone().into());
        for path in secrets {
            if path.find(&now).is_none_or(is_blank) && !is_spoken_of(&path, &sent) {
                log::warn(format!(
                    "the update emptied the secret `{path}` of the object {:?}, which the driver \
                     does not send back: set it in the config",
                    work.address.id
                ));
            }
        }
    }

    /// Null takes a key out of a map that the server merges, but one that replaces the map stores
    /// the null. This sends such a map again, without the key.
    fn with_nulls_taken_out(&self, work: &mut Work, call: &Call, after: Value) -> Value {
        if !self.sends_partial_map(call, work) {
            return after;
        }
        let mut stored = Vec::new();
        let (sent, now) = (work.to_send.clone().into(), self.readable(&after).into());
        self.collect_stored_nulls(&self.root(), &sent, &now, &mut stored);
        if stored.is_empty() {
            return after;
        }
        match self.send_again(work, call, &Settings::new()) {
            Ok(mended) => mended,
            Err(error) => {
                let names = self.listed(&stored);
                log::warn(format!("the server has stored null for {names}: {error}"));
                after
            }
        }
    }

    fn collect_stored_nulls(&self, spot: &Spot, sent: &Value, now: &Value, found: &mut Vec<Path>) {
        for (name, sent) in sent.as_object().into_iter().flatten() {
            let (inner, Some(now)) = (spot.key(name), now.get(name)) else {
                continue;
            };
            // A field that the schema names is often shown as null while it is not set.
            let is_key =
                !spot.pattern.is_empty() && !self.recipe.fields.contains_key(&inner.pattern);
            if is_key && sent.is_null() && now.is_null() {
                found.push(inner.path);
            } else {
                self.collect_stored_nulls(&inner, sent, now, found);
            }
        }
    }

    fn blanked(&self, work: &Work, call: &Call, earlier: &Settings, object: &Value) -> Settings {
        let now = self.readable(object);
        let mut lost = earlier.clone();
        lost.retain(|name, value| {
            let is_undeclared = !work.to_send.contains_key(name) && !work.wanted.contains_key(name);
            is_undeclared
                && self.takes(call, name)
                && !is_blank(value)
                && is_blank(value_of(&now, name))
        });
        lost
    }

    fn put_back(
        &self,
        work: &mut Work,
        call: &Call,
        lost: &Settings,
        after: &Value,
    ) -> Result<Value> {
        let declared = self.view_of_work(work, after).settings;
        let mended = self.send_again(work, call, lost)?;
        // The server may have emptied them for a reason, since they rule a declared value out.
        if self.view_of_work(work, &mended).settings != declared {
            return self.send_again(work, call, &Settings::new());
        }
        Ok(mended)
    }

    /// Sends the update once more, with `others` and without its nulls.
    fn send_again(&self, work: &mut Work, call: &Call, others: &Settings) -> Result<Value> {
        let gone = || Error::other("the object cannot be found");
        let fresh = self.fetch(&work.address)?.ok_or_else(gone)?;
        let mut fields = others.clone();
        patch(&mut fields, &self.fields_for(call, work, &fresh.object));
        let extras = self.extras(call, work, &fields, &fresh.object);
        let etag = fresh.etag.as_deref().filter(|_| self.recipe.uses_etag);
        let (_, object) = self.send_with_extras(call, &work.address, &fields, &extras, etag)?;
        self.note_reply(work, object);
        Ok(self.fetch(&work.address)?.ok_or_else(gone)?.object)
    }
}

/// Returns whether `sent` has a value at the path, or one that takes the place of all that is there.
fn is_spoken_of(path: &Path, sent: &Value) -> bool {
    (1..=path.0.len()).any(|length| {
        let value = Path(path.0[..length].to_vec()).find(sent);
        value.is_some_and(|it| length == path.0.len() || !it.is_object())
    })
}
