//! Deletes an object.

use caisson_sdk::{Error, ErrorKind, Result};

use super::collection::{Collection, Failure, Outcome, Record};
use super::dialect::Fix;
use super::fetch::Fetched;
use super::parent_list::Edit;
use super::update::final_failure;
use super::values::merge;
use super::work::{Goal, Step, Work};
use crate::recipe::Read;

impl Collection<'_> {
    /// An error of the kind `NotFound` has the host read the object, to see whether it is gone.
    pub fn delete(&self, record: &Record) -> Result<Outcome, Failure> {
        let Some(call) = &self.recipe.delete else {
            if !self.recipe.is_singleton {
                let id = &record.id;
                let problem =
                    format!("no call deletes these objects, so {id:?} stays on the server");
                self.warn(problem, Fix::NoDelete);
            }
            return Ok(Outcome::Deleted);
        };
        let address = self.address_for_writes(record, &record.applied)?;
        let mut fresh = Fetched::default();
        if self.needs_fresh_read(call) {
            let request = self.read_request(&address);
            let gone = || Error::not_found(format!("{request} does not find the object"));
            fresh = self.fetch(&address)?.ok_or_else(gone)?;
        }
        let mut fields = self.borrowed_fields(call, &fresh.object);
        merge(&mut fields, &address.settings);
        let etag = fresh.etag.as_deref().filter(|_| self.recipe.uses_etag);
        let can_read = self.recipe.read != Read::Never;
        let reply = match self.send(call, &address, Edit::Remove(&fields), etag) {
            Ok((reply, _)) => reply,
            Err(error) if error.kind == ErrorKind::NotFound && !can_read => {
                return Ok(Outcome::Deleted);
            }
            // Some servers call it a bad request to delete what is not there.
            Err(mut error) if error.kind == ErrorKind::Invalid => {
                if matches!(self.fetch(&address), Ok(None)) {
                    error.kind = ErrorKind::NotFound;
                }
                return Err(error.into());
            }
            Err(error) => return Err(error.into()),
        };
        // Some servers answer 200 to everything, and say in the body that they have refused.
        if !self.is_strict()
            && let Some(words) = self.client(&address).failure_in(&reply)
            && self.fetch(&address)?.is_some()
        {
            let problem = format!("the server did not delete the object: {words}");
            return Err(Error::other(problem).into());
        }
        let mut work = Work {
            goal: Goal::Delete,
            address,
            ..Work::default()
        };
        // 202 says that the server will delete the object, and not that it has.
        self.note_acceptance(&mut work, &reply)?;
        if !work.is_patient() {
            return Ok(Outcome::Deleted);
        }
        self.carry_on(work)
    }

    pub(super) fn step_of_delete(&self, work: &mut Work) -> Result<Step, Failure> {
        if !work.is_polled {
            return Ok(work.pause());
        }
        let stays_readable = self.recipe.is_singleton || self.recipe.read == Read::Never;
        if stays_readable || self.fetch(&work.address)?.is_none() {
            return Ok(Step::Done(Outcome::Deleted));
        }
        // With a strict recipe, only the resource's `timeout` ends the wait.
        if work.is_patient() || self.is_strict() {
            return Ok(work.pause());
        }
        let error = Error::other("the server accepted the delete, but the object is still there");
        Err(final_failure(work, error))
    }
}
