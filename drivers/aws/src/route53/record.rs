//! The config and outputs of an `aws.route53_record`.

use std::fmt;

use caisson_sdk::marks::{force_new, stable, unordered};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::name::{Name, ZoneId};

pub(super) const DEFAULT_TTL_SECONDS: u32 = 300;

/// All the DNS records of one name and type in a Route 53 hosted zone. Its id is `ZONE/NAME/TYPE`,
/// followed by `/SET_IDENTIFIER` if it has one.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Record {
    /// The hosted zone's id, with or without `/hostedzone/`.
    #[schemars(transform = force_new)]
    pub(super) zone_id: ZoneId,
    /// The full name, such as `www.example.com` or `*.example.com`.
    #[schemars(transform = force_new)]
    pub(super) name: Name,
    /// The DNS record type.
    #[serde(rename = "type")]
    #[schemars(transform = force_new)]
    pub(super) record_type: RecordType,
    /// The answers. Give the text of a TXT record without quotes. Give this or `alias`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(transform = unordered)]
    pub(super) values: Vec<String>,
    /// In seconds; 300 if it is left out. An alias has none.
    #[schemars(range(max = 2_147_483_647))]
    pub(super) ttl: Option<u32>,
    /// Answers with the addresses of an AWS resource, or of another record in the zone.
    pub(super) alias: Option<Alias>,
    /// Tells apart the sets of one name and type. It goes with exactly one routing policy.
    #[schemars(transform = force_new, length(min = 1, max = 128))]
    pub(super) set_identifier: Option<String>,
    /// Weighted routing: this set's share of the answers.
    pub(super) weight: Option<u8>,
    /// Latency routing: the AWS region that the values are in.
    #[schemars(regex(pattern = "^[a-z0-9-]+$"))]
    pub(super) latency_region: Option<String>,
    /// Failover routing.
    pub(super) failover: Option<Failover>,
    /// Geolocation routing: where the queries come from.
    pub(super) geolocation: Option<Geolocation>,
    /// Geoproximity routing: where the values are. Give a region, a group or both coordinates.
    pub(super) geoproximity: Option<Geoproximity>,
    /// IP-based routing.
    pub(super) cidr: Option<Cidr>,
    /// Multivalue answer routing.
    #[serde(default)]
    pub(super) multivalue_answer: bool,
    /// The set is used only while this health check passes.
    #[schemars(regex(pattern = "^[A-Za-z0-9-]+$"))]
    pub(super) health_check_id: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Outputs {
    /// The name in lower case, with no final dot.
    #[schemars(transform = stable)]
    pub(super) fqdn: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum RecordType {
    A,
    Aaaa,
    Caa,
    Cname,
    Ds,
    Https,
    Mx,
    Naptr,
    Ns,
    Ptr,
    Soa,
    Spf,
    Srv,
    Sshfp,
    Svcb,
    Tlsa,
    Txt,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Alias {
    /// The target's name, such as that of a load balancer or a CloudFront distribution.
    pub(super) dns_name: Name,
    /// The target's own hosted zone. For CloudFront, that is `Z2FDTNDATAQYW2`.
    pub(super) zone_id: ZoneId,
    /// The record is used only while its target is healthy.
    #[serde(default)]
    pub(super) evaluate_target_health: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum Failover {
    Primary,
    Secondary,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Geolocation {
    /// A code such as `EU`. Give this or `country`.
    #[schemars(regex(pattern = "^[A-Z]{2}$"))]
    pub(super) continent: Option<String>,
    /// A code such as `DE`, or `*` for everywhere else.
    #[schemars(regex(pattern = r"^([A-Z]{2}|\*)$"))]
    pub(super) country: Option<String>,
    /// A part of that country, such as `WA` in `US`.
    #[schemars(regex(pattern = "^[A-Z0-9]{1,3}$"))]
    pub(super) subdivision: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Geoproximity {
    /// An AWS region.
    #[schemars(regex(pattern = "^[a-z0-9-]+$"))]
    pub(super) region: Option<String>,
    /// A group of AWS Local Zones.
    #[schemars(regex(pattern = "^[a-z0-9-]+$"))]
    pub(super) local_zone_group: Option<String>,
    /// With at most two decimals.
    #[schemars(range(min = -90, max = 90))]
    pub(super) latitude: Option<f64>,
    /// With at most two decimals.
    #[schemars(range(min = -180, max = 180))]
    pub(super) longitude: Option<f64>,
    /// Shrinks or widens the area that this set serves.
    #[serde(default)]
    #[schemars(range(min = -99, max = 99))]
    pub(super) bias: i8,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Cidr {
    /// The CIDR collection.
    #[schemars(regex(pattern = "^[0-9a-f-]+$"))]
    pub(super) collection_id: String,
    /// A location in that collection, or `*` for all other addresses.
    #[schemars(regex(pattern = r"^[0-9A-Za-z_*-]+$"))]
    pub(super) location: String,
}

impl Record {
    /// Returns the field that sets the routing policy, or `None` for simple routing.
    pub(super) fn routing_policy(&self) -> Option<&'static str> {
        let policies = [
            ("weight", self.weight.is_some()),
            ("latencyRegion", self.latency_region.is_some()),
            ("failover", self.failover.is_some()),
            ("geolocation", self.geolocation.is_some()),
            ("geoproximity", self.geoproximity.is_some()),
            ("cidr", self.cidr.is_some()),
            ("multivalueAnswer", self.multivalue_answer),
        ];
        let (field, _) = policies.into_iter().find(|(_, is_set)| *is_set)?;
        Some(field)
    }
}

impl RecordType {
    pub(super) fn parse(text: &str) -> Option<Self> {
        serde_json::from_value(text.to_ascii_uppercase().into()).ok()
    }

    pub(super) fn holds_text(self) -> bool {
        matches!(self, Self::Txt | Self::Spf)
    }
}

impl fmt::Display for RecordType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_ascii_uppercase())
    }
}
