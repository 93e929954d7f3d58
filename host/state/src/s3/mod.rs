//! State in an object store that speaks S3's protocol. `docs/state-s3.md` has the stored format.
//!
//! Each stack has one object that is ever overwritten, its *head*. The head holds the lease, the
//! names of the *segments* that make up the log, and the *tail*, which is the edits that are not in
//! a segment yet. Segments never change.
//!
//! Every change, be it a commit or a renewal of the lease, is one `PUT` of the head, on the
//! condition that it still has the entity tag that the writer last saw. No head is ever deleted,
//! and no two have the same bytes. From this alone it follows that:
//!
//! - A writer that was replaced can change nothing, however long it was paused and whatever has
//!   been compacted since. Clocks only decide when to try to take a lease over.
//! - A `PUT` lands at most once, however often it is sent and however late it arrives.
//! - One head names one whole state, so a segment that is missing cannot pass for a shorter log.
//!
//! The protocol never sends a conditional `DELETE`, or `If-Match` for an object that is not there,
//! since servers differ on both.

mod bucket;
mod client;
mod endpoint;
mod head;
mod held_head;
mod layout;
mod location;
mod log;
#[cfg(test)]
mod model_test;
mod objects;
mod probe;
mod reading;
mod renaming;
mod replies;
mod retry;
mod settings;
mod store;
mod writer;

pub(crate) use self::location::S3Location;
