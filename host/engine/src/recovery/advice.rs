//! What the user is told about a mutation that is in doubt. Each text follows words such as "the
//! create".

use caisson_model::Address;

use super::open_mutation::OpenMutation;
use crate::wording::forget_command;

/// This follows the news that an operation has outlasted the wait for it.
pub(crate) const LONGER_WAIT: &str = "to wait longer, raise the resource's `timeout`";

/// An object is there, and it may be a stranger's.
pub(crate) fn in_doubt(mutation: &OpenMutation, why: &str) -> String {
    let remedy = if mutation.old_record().is_some() {
        "A replace takes nothing over, so if the object is yours, delete it"
    } else if mutation.client.description().upsert {
        "To take the object over, add `adopt: true` or `import: ID`"
    } else {
        "To take the object over, add `import: ID`"
    };
    format!(
        "is in doubt: {why}. {remedy} and run `caisson apply`; to leave it alone, run `{}`",
        forget_unfinished_command(mutation.intent.record.address())
    )
}

pub(crate) fn unreadable(address: &Address, why: &str) -> String {
    format!(
        "is in doubt: {why}. Run `caisson apply` once that is mended; to give up on whatever it \
         did, run `{}`",
        forget_unfinished_command(address)
    )
}

/// The server can no longer be asked, and no search can find the object or rule it out.
pub(super) fn untraceable(mutation: &OpenMutation, is_declared: bool) -> String {
    let record = &mutation.intent.record;
    let if_it_exists = if is_declared && mutation.old_record().is_none() {
        "add `import: ID` and run `caisson apply`"
    } else {
        "delete it"
    };
    format!(
        "is in doubt: the server no longer remembers the call, and a search cannot find a `{}` \
         that has no name. Look for the object yourself. If it exists, {if_it_exists}. If there is \
         none, run `{}`",
        record.full_type(),
        forget_unfinished_command(record.address())
    )
}

/// The create was to be sent again under its token, and that has failed for a reason of its own.
pub(crate) fn not_replayed(address: &Address) -> String {
    format!(
        "may have taken effect, so the next apply sends it again with the same token; to give up on \
         whatever it made, run `{}`",
        forget_unfinished_command(address)
    )
}

/// The server has accepted the create, and cannot say what it made.
pub(crate) fn not_followed(mutation: &OpenMutation) -> &'static str {
    if mutation.is_untraceable() {
        "may have made an object, and is not sent again; run `caisson apply` to ask the server once \
         more, and for what to do if it still cannot say"
    } else {
        "may have made an object, which the next apply looks for"
    }
}

pub(super) fn forget_unfinished_command(address: &Address) -> String {
    format!("{} --unfinished", forget_command(address))
}
