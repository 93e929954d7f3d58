//! What the world knows of the `kubernetes` driver, on which charts and manifests are built.

use caisson_model::contract::{Call, Found};
use caisson_model::{FieldPath, Value};
use serde_json::json;

/// The name under which the driver describes itself, whatever its key in the stack.
pub(crate) const DRIVER: &str = "kubernetes";

/// Returns whether the call reads a cluster's capabilities, or serves a template's `lookup`.
///
/// Invented answers would change what a chart renders. So these reads find nothing, which tells the
/// engine that there is no cluster.
pub(crate) fn asks_about_cluster(call: &Call) -> bool {
    matches!(call, Call::Read { type_name, .. } if type_name == "cluster" || type_name == "query")
}

/// No controller runs here, so an object that was recorded in mid-rollout would never get ready.
pub(crate) fn report_as_ready(found: &mut Found) {
    let path = FieldPath::key("readiness");
    if let Some(readiness) = found.object.outputs.get_mut(&path.0)
        && readiness
            .field("ready")
            .is_some_and(|ready| *ready.bare() == Value::Bool(false))
    {
        *readiness = json!({ "ready": true, "failed": false, "reason": "" }).into();
    }
}
