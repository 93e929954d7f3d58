//! `caisson state rekey`.

use caisson_runtime::Workspace;
use caisson_state::Rekeyed;
use serde_json::json;

use super::shared::{finish, take_lease};
use crate::failure::Failure;
use crate::ui::Ui;

pub(super) fn run(workspace: &Workspace, ui: &Ui) -> Result<(), Failure> {
    let store = workspace.store()?;
    // Otherwise a mistaken `--state` or `--env` would pass for a rotation.
    if store.read_state()?.serial == 0 {
        return Err(Failure::new(format!(
            "{store} holds no state for this stack, so there is nothing to rekey"
        )));
    }
    let (_guard, (mut lease, _)) = take_lease(workspace, ui, || store.acquire("state rekey"))?;
    let Rekeyed {
        old_key_id,
        new_key_id,
        generated,
        ..
    } = lease.rekey()?;
    finish(
        lease,
        &format!("key {old_key_id} replaced by {new_key_id}"),
        ui,
    );
    ui.result(
        &json!({ "old_key_id": old_key_id, "new_key_id": new_key_id }),
        |out| {
            out.line(format_args!(
                "The state is now sealed with key {new_key_id}."
            ));
            if generated {
                out.plain("That key is in .caisson/key. Delete .caisson/key.old");
            } else {
                out.plain("Take the old key out of CAISSON_KEY");
            }
            out.line(" once no other environment, export or backup needs it.");
        },
    );
    Ok(())
}
