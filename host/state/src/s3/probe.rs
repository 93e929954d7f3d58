//! Checks that the server honours conditional writes, on which all else rests.

use bytes::Bytes;

use super::bucket::{Condition, EntityTag, FaultKind};
use super::head::Remote;
use super::retry::{Patience, retry};
use crate::backend::StackKey;
use crate::error::{Error, Result};

const TEXT: &[u8] = b"Caisson writes this object to check that conditional writes work.\n";
/// This has the form of an entity tag, and is not that of [`TEXT`].
const WRONG_TAG: &str = "\"00000000000000000000000000000000\"";

impl Remote {
    /// Sends two writes that must fail. They go to an object of their own, since a server that
    /// ignores their conditions will store them.
    ///
    /// Every run that writes does this anew, because a proxy or an upgrade can change the answer.
    pub(super) fn require_conditional_writes(&self, stack: &StackKey) -> Result<()> {
        let key = self.folder(stack).probe();
        // The first of these makes the object, if this is the stack's first run.
        if self.is_stored(&key, &Condition::Absent)? && self.is_stored(&key, &Condition::Absent)? {
            return Err(self.unfit("it ignores `If-None-Match`"));
        }
        let wrong_tag = Condition::Unchanged(EntityTag(WRONG_TAG.into()));
        if self.is_stored(&key, &wrong_tag)? {
            return Err(self.unfit("it ignores `If-Match`"));
        }
        Ok(())
    }

    fn is_stored(&self, key: &str, condition: &Condition) -> Result<bool> {
        let body = Bytes::from_static(TEXT);
        let put = || self.bucket.put(key, &body, condition, None);
        match retry(&*self.bucket, Patience::Brief, put) {
            Ok(tag) => Ok(tag.is_some()),
            Err(fault) if fault.kind == FaultKind::Unsupported => Err(self.unfit(&fault.reason)),
            Err(fault) => Err(self.failure("write", fault)),
        }
    }

    fn unfit(&self, finding: &str) -> Error {
        let reason = format!(
            "the server does not honour conditional writes ({finding}), so two runs could \
             overwrite each other's records. Upgrade the server, let any proxy pass those headers \
             on, or keep the state in PostgreSQL"
        );
        Error::unavailable("write", &self.place, reason)
    }
}
