//! The grants that a driver suggests. An entry is either ready to use, or a template that
//! `driver add` fills in.

use caisson_model::contract::WantedGrant;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value as Json;

use crate::failure::Failure;

const AWS_URL_START: &str = "{aws:";

pub(super) struct Suggestion<'a> {
    pub kind: &'a str,
    pub reason: &'a str,
    /// An entry that is ready to use is a template with nothing else in it.
    pub template: Template,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Template {
    /// There is none where the user has to choose.
    pub entry: Option<Json>,
    /// Only these of the driver's described types need the entry.
    #[serde(default)]
    pub types: Vec<String>,
    /// The types of the driver's catalog need the entry.
    #[serde(default)]
    pub catalog: bool,
    /// With `--types`, these take the place of `entry`, once for each pattern of catalog types.
    #[serde(default)]
    pub narrowed: Vec<Json>,
    /// This takes the place of each dot of the pattern that `{type}` stands for.
    pub type_separator: Option<String>,
    /// The entry is left out if one endpoint stands in for all of AWS's services.
    #[serde(default)]
    pub unless_endpoint_is_shared: bool,
}

impl<'a> Suggestion<'a> {
    pub(super) fn all(grants: &'a [WantedGrant]) -> Result<Vec<Self>, Failure> {
        grants.iter().map(Self::of).collect()
    }

    fn of(grant: &'a WantedGrant) -> Result<Self, Failure> {
        let entry: Option<Json> = serde_json::from_str(&grant.entry).ok();
        let template = match entry.as_ref().and_then(|entry| entry.get("template")) {
            Some(written) => Template::deserialize(written).map_err(|error| {
                Failure::new(format!(
                    "the driver suggests a grant with a template that cannot be read: {error}"
                ))
                .help("this is a bug in the driver, unless it is for a later release of Caisson")
            })?,
            None => Template {
                entry,
                ..Template::default()
            },
        };
        Ok(Self {
            kind: &grant.kind,
            reason: &grant.reason,
            template,
        })
    }

    /// Returns the AWS service whose URL the entry begins with.
    pub(super) fn aws_service(&self) -> Option<&str> {
        let (service, _) = split_aws_url(url_of(self.template.entry.as_ref()?)?)?;
        Some(service)
    }

    /// Returns the entry if it can be granted as it stands.
    pub(super) fn ready_entry(&self) -> Option<&Json> {
        match self.aws_service() {
            Some(_) => None,
            None => self.template.entry.as_ref(),
        }
    }

    /// Returns the entry as JSON text, or in words if its URL is not known yet.
    pub(super) fn shown_entry(&self) -> Option<String> {
        let entry = self.template.entry.as_ref()?;
        Some(match entry.as_str().and_then(split_aws_url) {
            Some((service, "")) => format!("AWS's host for `{service}`"),
            Some((service, path)) => format!("`{path}` on AWS's host for `{service}`"),
            None => entry.to_string(),
        })
    }

    pub(super) fn is_for_some_types(&self) -> bool {
        self.template.catalog || !self.template.types.is_empty()
    }
}

/// In JSON output, `entry` is what can be pasted into a stack file, or else empty.
impl Serialize for Suggestion<'_> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        let grant = WantedGrant {
            kind: self.kind.to_owned(),
            entry: self.ready_entry().map(Json::to_string).unwrap_or_default(),
            reason: self.reason.to_owned(),
        };
        grant.serialize(output)
    }
}

/// Returns the URL of an entry of `http`, with or without conditions.
pub(super) fn url_of(entry: &Json) -> Option<&str> {
    entry.get("url").unwrap_or(entry).as_str()
}

/// Splits `{aws:SERVICE}/PATH` into the service and the path.
pub(super) fn split_aws_url(url: &str) -> Option<(&str, &str)> {
    url.strip_prefix(AWS_URL_START)?.split_once('}')
}
