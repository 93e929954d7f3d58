//! What the protocol needs of a bucket. Each method is a single try.

use std::time::{Duration, Instant};

use bytes::Bytes;

/// A request that has a `deadline` gives up then, even if its own time is not over.
pub(super) trait Bucket: Send + Sync {
    /// Returns `None` only if the server says that the bucket has no such object.
    fn get(&self, key: &str, deadline: Option<Instant>) -> Result<Option<Object>, Fault>;

    /// Returns the new entity tag, or `None` if the condition does not hold.
    fn put(
        &self,
        key: &str,
        body: &Bytes,
        condition: &Condition,
        deadline: Option<Instant>,
    ) -> Result<Option<EntityTag>, Fault>;

    fn delete(&self, key: &str) -> Result<(), Fault>;

    /// Returns whole keys. `folder` ends with a slash.
    fn list(&self, folder: &str, listing: Listing) -> Result<Vec<String>, Fault>;

    /// Waits between two tries.
    fn pause(&self, time: Duration) {
        std::thread::sleep(time);
    }
}

/// The server's name for one version of an object, exactly as it spelled it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct EntityTag(pub(super) String);

pub(super) struct Object {
    pub(super) body: Bytes,
    pub(super) tag: EntityTag,
    /// The time since it was stored, by the server's clock and to within a second. It is `None` if
    /// the reply did not tell.
    pub(super) age: Option<Duration>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Condition {
    Absent,
    Unchanged(EntityTag),
}

#[derive(Clone, Copy)]
pub(super) enum Listing {
    /// Every object under the folder, at any depth.
    Objects,
    /// The folders that are directly inside it.
    Folders,
}

/// Why a request failed. The reason is fit to show.
#[derive(Debug, Clone)]
pub(super) struct Fault {
    pub(super) kind: FaultKind,
    pub(super) reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FaultKind {
    /// Another try may work. The request may have had its effect, or may have it yet.
    Transient,
    /// The login lacks the permission, so nothing was done.
    Denied,
    /// The server does not implement something that the request asks for, and did nothing.
    Unsupported,
    /// Nothing was done, for any other reason.
    Refused,
}

impl Fault {
    pub(super) fn new(kind: FaultKind, reason: impl ToString) -> Self {
        Self {
            kind,
            reason: reason.to_string(),
        }
    }
}
