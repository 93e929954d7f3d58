//! The driver's own config.

use std::collections::BTreeMap;

use caisson_sdk::{Draft, Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Map;

use crate::tags::SYSTEM_TAG;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Settings {
    /// By default the region of the `aws` entry under `credentials`.
    #[schemars(regex(pattern = "^[a-z0-9-]+$"))]
    pub(crate) region: Option<String>,
    /// Tags for every object of a Cloud Control type, such as `aws.SQS.Queue`, and for each
    /// `aws.acm_certificate`. A resource's own tag with the same key wins.
    #[serde(default)]
    pub(crate) default_tags: BTreeMap<String, String>,
    /// These Cloud Control types get their schemas from AWS in each run, and not from the driver's
    /// table. Give a name such as `SQS.Queue`, or the start of one and `*`.
    #[serde(default)]
    #[schemars(inner(regex(pattern = r"^([A-Za-z0-9.]+\*?|\*)$")))]
    pub(crate) describe_types: Vec<String>,
}

impl Settings {
    pub(crate) fn check(config: &Draft) -> Result<()> {
        // Plans show default tags, and the host masks only the secrets of a resource's own config.
        if config.is_secret("defaultTags") {
            let message = "a default tag cannot be secret, since AWS shows tags to anyone who may \
                 list objects";
            return Err(Error::invalid(message).at("defaultTags"));
        }
        let default_tags = config.json()["defaultTags"].as_object();
        for key in default_tags.into_iter().flat_map(Map::keys) {
            if key.is_empty() || key.to_ascii_lowercase().starts_with(SYSTEM_TAG) {
                let message = format!(
                    "the key of a default tag cannot be empty, or begin with `{SYSTEM_TAG}`, \
                     which AWS keeps for itself"
                );
                return Err(Error::invalid(message).at(["defaultTags", key]));
            }
        }
        Ok(())
    }

    /// Returns whether `describeTypes` covers the type, which is named as in `SQS.Queue`.
    pub(crate) fn asks_aws_to_describe(&self, name: &str) -> bool {
        self.describe_types
            .iter()
            .any(|pattern| match pattern.strip_suffix('*') {
                Some(start) => name.starts_with(start),
                None => name == pattern,
            })
    }
}
