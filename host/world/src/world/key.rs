//! The name by which the world files an object.

use caisson_model::ids::{ObjectId, Target};
use serde::{Deserialize, Serialize};

/// Names one object of the world. The page gets it as JSON, and gives it back in commands.
///
/// It does not hold the object's id scope, because a world is made from records before any driver
/// has said what the scopes of its types are.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectKey {
    pub(crate) target: Target,
    pub type_name: String,
    #[serde(rename = "text")]
    pub(crate) id: ObjectId,
    /// This tells apart the objects that have one id in different scopes.
    #[serde(default)]
    pub(crate) ordinal: u32,
}

impl ObjectKey {
    pub(super) fn first(target: &Target, type_name: &str, id: &ObjectId) -> Self {
        Self {
            target: target.clone(),
            type_name: type_name.to_owned(),
            id: id.clone(),
            ordinal: 0,
        }
    }
}
