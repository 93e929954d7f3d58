//! The built-in `kubernetes` driver: objects of any kind, through discovery and server-side apply.

mod blanks;
mod cluster;
mod compare;
mod conditions;
mod context;
mod create;
mod definition;
mod dropped;
mod estimate;
mod failure;
mod fields;
mod hooks;
mod immutable;
mod lookups;
mod manifest;
mod merge;
mod notes;
mod object;
mod obstacle;
mod order;
mod ownership;
mod quantity;
mod quota;
mod readiness;
mod release;
mod replacement;
mod report;
mod secrets;
mod successor;
mod union;
mod update;
mod update_planner;
mod usage;
mod view;
mod wait;
mod wording;

use caisson_sdk::{Driver, Grant, Result, Type};
use serde_json::json;

use crate::cluster::{Cluster, Settings};

caisson_sdk::export_driver!(Cluster);

impl Driver for Cluster {
    type Config = Settings;

    const NAME: &'static str = "kubernetes";
    const SUMMARY: &'static str = "Kubernetes objects of any kind, through server-side apply.";

    fn types() -> Vec<Type<Self>> {
        vec![
            Type::of::<manifest::Manifest>(),
            Type::of::<lookups::capabilities::Capabilities>(),
            Type::of::<lookups::query::Query>(),
            Type::of::<release::Release>(),
            Type::of::<hooks::Hooks>(),
        ]
    }

    fn grants() -> Vec<Grant> {
        vec![
            Grant::new("http", "to reach the API server: give its URL"),
            Grant::new(
                "httpRead",
                "for the dry runs that make a plan exact and find immutable fields",
            )
            .with_entry(json!({"method": "PATCH", "query": {"dryRun": "All"}})),
            Grant::new(
                "httpRead",
                "to try out a replacement under its real name before the old object is deleted",
            )
            .with_entry(json!({"method": "POST", "query": {"dryRun": "All"}})),
        ]
    }

    fn configure(settings: Settings) -> Result<Self> {
        Ok(Self::new(settings))
    }

    fn target(&mut self) -> Result<String> {
        self.identify()
    }
}
