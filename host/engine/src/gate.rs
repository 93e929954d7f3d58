//! The protected gate, which both plans and edits of the state by hand must pass.

use caisson_model::Address;

use crate::reports::plan::ActionKind;
use crate::reports::plan::Blocked;

/// Judges an action on a protected resource. It is blocked if it would destroy the object or let go
/// of it, unless `allowed` has that very address.
pub(crate) fn check_protected(
    resource: &Address,
    action: ActionKind,
    allowed: &[Address],
) -> Result<(), Blocked> {
    let is_destructive = matches!(
        action,
        ActionKind::Replace | ActionKind::Delete | ActionKind::Forget
    );
    if is_destructive && !allowed.contains(resource) {
        return Err(Blocked {
            resource: resource.clone(),
            action,
        });
    }
    Ok(())
}
