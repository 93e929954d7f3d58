//! What the user is told about a mutation that is in doubt. Each text follows words such as "the
//! create".

use caisson_model::Address;

use super::open_mutation::OpenMutation;
use crate::wording::forget_command;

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

pub(super) fn forget_unfinished_command(address: &Address) -> String {
    format!("{} --unfinished", forget_command(address))
}
