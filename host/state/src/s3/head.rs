//! Reads a stack's head, and replaces it if it has not changed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use caisson_formats::v1::head as stored;

use super::bucket::{Bucket, Condition, EntityTag, Fault, FaultKind, Listing, Object};
use super::layout::StackFolder;
use super::objects::{damaged_object, decode_head, encode_head};
use super::retry::{Patience, retry};
use crate::backend::StackKey;
use crate::error::{Error, Result};
use crate::seal;

/// The part of a bucket that a location names.
#[derive(Clone)]
pub(super) struct Remote {
    pub(super) bucket: Arc<dyn Bucket>,
    /// This is empty, or ends with a slash.
    pub(super) prefix: String,
    /// Errors call the store by this name.
    pub(super) place: String,
}

/// One version of a stack's head. A stack that has none gets an empty one.
#[derive(Clone)]
pub(super) struct HeadVersion {
    pub(super) head: stored::Head,
    pub(super) tail: Bytes,
    /// A `PUT` with this condition lands only while this version is the latest.
    pub(super) condition: Condition,
    /// See [`Object::age`].
    pub(super) age: Option<Duration>,
}

/// What became of a try to replace a head.
pub(super) enum Replacement {
    Done(Box<HeadVersion>),
    /// Another process wrote the head. If a reply was lost, ours may have landed before that.
    Superseded,
    /// Nothing was written.
    Refused(Fault),
    /// It may have landed, and it may yet.
    InDoubt(Fault),
}

impl Remote {
    pub(super) fn folder(&self, stack: &StackKey) -> StackFolder {
        StackFolder::new(&self.prefix, stack)
    }

    pub(super) fn failure(&self, action: &'static str, fault: Fault) -> Error {
        Error::unavailable(action, &self.place, fault.reason)
    }

    pub(super) fn get(&self, key: &str) -> Result<Option<Object>, Fault> {
        retry(&*self.bucket, Patience::Brief, || {
            self.bucket.get(key, None)
        })
    }

    pub(super) fn list(&self, folder: &str, listing: Listing) -> Result<Vec<String>, Fault> {
        retry(&*self.bucket, Patience::Brief, || {
            self.bucket.list(folder, listing)
        })
    }

    pub(super) fn read_head(&self, stack: &StackKey) -> Result<HeadVersion> {
        let folder = self.folder(stack);
        let object = match self.get(&folder.head()) {
            Ok(Some(object)) => Some(object),
            Ok(None) => self.confirm_absence(&folder)?,
            // AWS says this of an absent object too, unless the login may list the whole bucket.
            Err(fault) if fault.kind == FaultKind::Denied => self.confirm_absence(&folder)?,
            Err(fault) => return Err(self.failure("read", fault)),
        };
        let Some(object) = object else {
            return Ok(HeadVersion::absent(stack));
        };
        let (head, tail) = decode_head(&object.body, &folder.head(), &self.place)?;
        let owner = StackKey::new(&head.name, Some(&head.environment));
        if owner != *stack {
            let problem = format!("belongs to stack {}", owner.to_string().escape_debug());
            return Err(damaged_object(&self.place, &folder.head(), problem));
        }
        Ok(HeadVersion {
            head,
            tail,
            condition: Condition::Unchanged(object.tag),
            age: object.age,
        })
    }

    /// Only a listing proves that a stack has no state. A state always has a segment, and no
    /// segment is written before the head, so a log without a head is damage.
    fn confirm_absence(&self, folder: &StackFolder) -> Result<Option<Object>> {
        let failure = |fault| self.failure("read", fault);
        let (head, log) = (folder.head(), folder.log());
        let keys = self
            .list(folder.as_str(), Listing::Objects)
            .map_err(failure)?;
        if !keys.iter().any(|key| *key == head || key.starts_with(&log)) {
            return Ok(None);
        }
        // The first run may have started just now.
        match self.get(&head).map_err(failure)? {
            Some(object) => Ok(Some(object)),
            None => Err(damaged_object(&self.place, &head, "is missing")),
        }
    }

    /// Writes `next` in place of the version that it was copied from. Given a `deadline`, it goes
    /// on trying until then and no longer.
    pub(super) fn replace_head(
        &self,
        mut next: HeadVersion,
        deadline: Option<Instant>,
    ) -> Replacement {
        next.head.write_id = hex::encode(seal::random::<16>());
        let stack = StackKey::new(&next.head.name, Some(&next.head.environment));
        let key = self.folder(&stack).head();
        let body = encode_head(&next.head, &next.tail);

        let mut may_have_landed = false;
        let patience = deadline.map_or(Patience::Brief, Patience::Until);
        let result = retry(&*self.bucket, patience, || {
            let put = self.bucket.put(&key, &body, &next.condition, deadline);
            let object = match put {
                Ok(Some(tag)) => return Ok(Some(tag)),
                Ok(None) => {
                    may_have_landed = true;
                    retry(&*self.bucket, patience, || self.bucket.get(&key, deadline))?
                }
                Err(fault) => {
                    may_have_landed |= fault.kind == FaultKind::Transient;
                    return Err(fault);
                }
            };
            tag_if_ours(object, &body, &next.condition)
        });
        match result {
            Ok(Some(tag)) => {
                next.condition = Condition::Unchanged(tag);
                Replacement::Done(Box::new(next))
            }
            Ok(None) => Replacement::Superseded,
            Err(fault) if may_have_landed => Replacement::InDoubt(fault),
            Err(fault) => Replacement::Refused(fault),
        }
    }
}

impl HeadVersion {
    fn absent(stack: &StackKey) -> Self {
        Self {
            head: stored::Head {
                name: stack.name.clone(),
                environment: stack.environment.clone(),
                ..stored::Head::default()
            },
            tail: Bytes::new(),
            condition: Condition::Absent,
            age: None,
        }
    }
}

/// Judges the head that was read after a write of `body` failed its condition. That also happens if
/// an earlier copy of the same request has landed. A proxy may have sent one, so this is asked even
/// after a first try.
fn tag_if_ours(
    found: Option<Object>,
    body: &Bytes,
    failed: &Condition,
) -> Result<Option<EntityTag>, Fault> {
    let condition_now = match found {
        Some(object) if object.body == body => return Ok(Some(object.tag)),
        Some(object) => Condition::Unchanged(object.tag),
        None => Condition::Absent,
    };
    if condition_now == *failed {
        let reason = "the server refuses a conditional write although its condition holds, or its \
                      reads lag behind its writes";
        return Err(Fault::new(FaultKind::Transient, reason));
    }
    Ok(None)
}
