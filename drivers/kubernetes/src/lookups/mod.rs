//! The types that can only be looked up. They tell a chart what Helm would ask of the cluster.

mod built_in_kinds;
pub(crate) mod capabilities;
mod discovery;
pub(crate) mod query;

use caisson_sdk::{Error, Result};

use crate::cluster::Cluster;

/// Implements the calls that only a resource gets.
macro_rules! is_only_looked_up {
    () => {
        fn create(self, _: &mut Cluster, _: &str) -> Result<caisson_sdk::Progress<Self>> {
            Err(super::not_a_resource(Self::NAME).changed_nothing())
        }

        fn read(_: &mut Cluster, _: Prior<Self>) -> Result<Option<Object<Self>>> {
            Ok(None)
        }

        fn import(_: &mut Cluster, _: &str, _: &Draft) -> Result<Option<Object<Self>>> {
            Err(super::not_a_resource(Self::NAME))
        }

        fn delete(_: &mut Cluster, _: Prior<Self>, _: &str) -> Result<caisson_sdk::Progress<Self>> {
            Ok(caisson_sdk::Progress::done())
        }
    };
}
use is_only_looked_up;

fn not_a_resource(type_name: &str) -> Error {
    Error::invalid(format!(
        "the type `{type_name}` only reads from the cluster: move it from `resources` to `lookups`"
    ))
}

/// A real run asks for a diff only if the type is used as a resource. The simulator, which has no
/// cluster, also asks for one to learn what a lookup should find.
fn refuse_unless_simulated(cluster: &Cluster, type_name: &str) -> Result<()> {
    match cluster.get("/version") {
        Err(error) if cluster.cannot_ask(&error) => Ok(()),
        _ => Err(not_a_resource(type_name)),
    }
}
