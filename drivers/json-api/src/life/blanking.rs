//! Notices and mends the harm of a server that takes a merge for a full update.

use caisson_sdk::{Error, Path, Result, log};
use serde_json::Value;

use super::collection::Collection;
use super::dialect::Fix;
use super::parent_list::Edit;
use super::values::{Settings, drop_masks, is_blank, is_masked, patch, value_of};
use super::work::Work;
use crate::recipe::{Call, WriteStyle};

impl Collection<'_> {
    /// Some servers empty the fields that a merge leaves out. This puts them back, and returns the
    /// object as it is then.
    pub(super) fn with_blanks_mended(&self, work: &mut Work, after: Value) -> Value {
        let Some(before) = work.before.take() else {
            return after;
        };
        let mut earlier = self.dialect.writable(self.readable(&before));
        self.warn_of_lost_secrets(work, &earlier, &after);
        drop_masks(&mut earlier);
        let mut object = after;
        for index in std::mem::take(&mut work.just_sent) {
            let call = &self.recipe.updates[index];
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

    /// No update can send back a secret that reads show only as a mask.
    fn warn_of_lost_secrets(&self, work: &Work, earlier: &Settings, after: &Value) {
        let now = self.readable(after);
        for (name, value) in earlier {
            if is_masked(value)
                && is_blank(value_of(&now, name))
                && !work.to_send.contains_key(name)
            {
                log::warn(format!(
                    "the update emptied the secret `{name}` of the object {:?}, which no read \
                     shows: set it in the config",
                    work.address.id
                ));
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

    fn send_again(&self, work: &mut Work, call: &Call, others: &Settings) -> Result<Value> {
        let gone = || Error::other("the object cannot be found");
        let fresh = self.fetch(&work.address)?.ok_or_else(gone)?;
        let mut fields = others.clone();
        patch(&mut fields, &self.fields_for(call, work, &fresh.object));
        let etag = fresh.etag.as_deref().filter(|_| self.recipe.uses_etag);
        let (_, object) = self.send(call, &work.address, Edit::Change(&fields), etag)?;
        self.note_reply(work, object);
        Ok(self.fetch(&work.address)?.ok_or_else(gone)?.object)
    }
}
