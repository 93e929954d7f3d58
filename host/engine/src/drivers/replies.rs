//! Takes the expected content out of a driver's reply.
//!
//! Calls and replies cross to the host as two enums. This is the one place that can find them
//! mismatched, so the rest of the engine works with plain return types.

use caisson_model::contract::{
    CatalogEntry, ChangeSetPage, Difference, DriverError, Found, Progress, Reply, RetentionStep,
    TypePage,
};
use caisson_model::ids::Target;

pub(crate) trait FromReply: Sized {
    fn from_reply(reply: Reply) -> Result<Self, DriverError>;
}

macro_rules! reply_holds {
    ($($pattern:pat => $content:tt: $type:ty;)*) => {$(
        impl FromReply for $type {
            fn from_reply(reply: Reply) -> Result<Self, DriverError> {
                match reply {
                    $pattern => Ok($content),
                    _ => Err(DriverError::internal("the host gave the wrong kind of reply")),
                }
            }
        }
    )*};
}

reply_holds! {
    Reply::Done => (): ();
    Reply::Target(target) => target: Target;
    Reply::Diff(difference) => difference: Difference;
    Reply::Read(found) => found: Option<Found>;
    Reply::Progress(progress) => progress: Progress;
    Reply::ChangeSets(roots) => roots: Vec<String>;
    Reply::ChangeSetPage(page) => page: ChangeSetPage;
    Reply::RetentionSteps(steps) => steps: Vec<RetentionStep>;
    Reply::TypePage(page) => page: TypePage;
    Reply::CatalogEntry(entry) => entry: Option<Box<CatalogEntry>>;
    Reply::ReadMany(results) => results: Vec<Result<Option<Found>, DriverError>>;
    Reply::DiffMany(results) => results: Vec<Result<Difference, DriverError>>;
}
