//! The types that can only be looked up. They tell a chart what Helm would ask of the cluster.

pub(crate) mod capabilities;
mod discovery;
pub(crate) mod query;

use caisson_sdk::Error;

/// Implements the calls that only a resource gets.
macro_rules! is_only_looked_up {
    () => {
        fn create(self, _: &mut Cluster, _: &str) -> Result<Progress<Self>> {
            Err(super::not_a_resource(Self::NAME).changed_nothing())
        }

        fn diff(_: &mut Cluster, _: &Draft, _: Option<&Prior<Self>>, _: &mut Diff) -> Result<()> {
            Err(super::not_a_resource(Self::NAME))
        }

        fn read(_: &mut Cluster, _: Prior<Self>) -> Result<Option<Object<Self>>> {
            Ok(None)
        }

        fn import(_: &mut Cluster, _: &str, _: &Draft) -> Result<Option<Object<Self>>> {
            Err(super::not_a_resource(Self::NAME))
        }

        fn delete(_: &mut Cluster, _: Prior<Self>, _: &str) -> Result<Progress<Self>> {
            Ok(Progress::done())
        }
    };
}
use is_only_looked_up;

fn not_a_resource(type_name: &str) -> Error {
    Error::invalid(format!(
        "the type `{type_name}` only reads from the cluster: move it from `resources` to `lookups`"
    ))
}
