//! A record as the `ResourceRecordSet` element of Route 53's requests and replies.

use std::str::FromStr;

use caisson_sdk::{Error, Result};

use super::name::{Name, ZoneId};
use super::record::{
    Alias, Cidr, DEFAULT_TTL_SECONDS, Failover, Geolocation, Geoproximity, Record, RecordType,
};
use super::values;
use crate::xml::{Xml, element, parent};

const SET: &str = "ResourceRecordSet";
/// A set that has this element was made by Traffic Flow.
pub(super) const TRAFFIC_POLICY: &str = "TrafficPolicyInstanceId";

/// The elements that a config can express, in the order that AWS documents for a request.
const PARTS: [&str; 14] = [
    "Name",
    "Type",
    "SetIdentifier",
    "Weight",
    "Region",
    "GeoLocation",
    "Failover",
    "MultiValueAnswer",
    "TTL",
    "ResourceRecords",
    "AliasTarget",
    "HealthCheckId",
    "CidrRoutingConfig",
    "GeoProximityLocation",
];

pub(super) fn write(record: &Record) -> Result<String> {
    let mut set = element("Name", &record.name.absolute());
    set += &element("Type", &record.record_type.to_string());
    set += &optional("SetIdentifier", record.set_identifier.as_ref());
    set += &optional("Weight", record.weight);
    set += &optional("Region", record.latency_region.as_ref());
    if let Some(location) = &record.geolocation {
        set += &write_geolocation(location);
    }
    match record.failover {
        Some(Failover::Primary) => set += &element("Failover", "PRIMARY"),
        Some(Failover::Secondary) => set += &element("Failover", "SECONDARY"),
        None => {}
    }
    if record.multivalue_answer {
        set += &element("MultiValueAnswer", "true");
    }
    set += &match &record.alias {
        Some(alias) => write_alias(alias),
        None => write_values(record)?,
    };
    set += &optional("HealthCheckId", record.health_check_id.as_ref());
    if let Some(cidr) = &record.cidr {
        let content =
            element("CollectionId", &cidr.collection_id) + &element("LocationName", &cidr.location);
        set += &parent("CidrRoutingConfig", &content);
    }
    if let Some(place) = &record.geoproximity {
        set += &write_geoproximity(place);
    }
    Ok(parent(SET, &set))
}

/// Writes a live set out again. A delete has to repeat all of it, spelled as Route 53 has it.
pub(super) fn repeat(set: &Xml) -> String {
    let mut parts: Vec<_> = set.children().iter().collect();
    // An alias may be listed with an empty list of values, which no request may have.
    parts.retain(|part| part.name != "ResourceRecords" || !part.children().is_empty());
    parts.sort_by_key(|part| {
        let position = PARTS.iter().position(|name| *name == part.name);
        position.unwrap_or(PARTS.len())
    });
    parent(SET, &parts.into_iter().map(Xml::markup).collect::<String>())
}

/// Returns the name of an element of the live set that no config can express.
pub(super) fn unknown_part(set: &Xml) -> Option<&str> {
    let mut names = set.children().iter().map(|part| part.name.as_str());
    names.find(|name| !PARTS.contains(name))
}

pub(super) fn read(zone_id: &ZoneId, set: &Xml) -> Result<Record> {
    let record_type = RecordType::parse(set.text("Type")).ok_or_else(|| unreadable("Type"))?;
    let mut live_values = Vec::new();
    for entry in set.list("ResourceRecords") {
        live_values.push(values::to_config(record_type, entry.text("Value")));
    }
    let alias = present(set, "AliasTarget").map(read_alias).transpose()?;
    let proximity = present(set, "GeoProximityLocation");
    Ok(Record {
        zone_id: zone_id.clone(),
        name: Name::parse(set.text("Name")).map_err(|_| unreadable("Name"))?,
        record_type,
        values: live_values,
        ttl: if alias.is_some() {
            None
        } else {
            number(set, "TTL")?
        },
        alias,
        set_identifier: set.optional("SetIdentifier"),
        weight: number(set, "Weight")?,
        latency_region: set.optional("Region"),
        failover: match set.text("Failover") {
            "" => None,
            "PRIMARY" => Some(Failover::Primary),
            "SECONDARY" => Some(Failover::Secondary),
            _ => return Err(unreadable("Failover")),
        },
        geolocation: present(set, "GeoLocation").map(|location| Geolocation {
            continent: location.optional("ContinentCode"),
            country: location.optional("CountryCode"),
            subdivision: location.optional("SubdivisionCode"),
        }),
        geoproximity: proximity.map(read_geoproximity).transpose()?,
        cidr: present(set, "CidrRoutingConfig").map(|cidr| Cidr {
            collection_id: cidr.text("CollectionId").into(),
            location: cidr.text("LocationName").into(),
        }),
        multivalue_answer: set.text("MultiValueAnswer") == "true",
        health_check_id: set.optional("HealthCheckId"),
    })
}

fn write_values(record: &Record) -> Result<String> {
    let mut entries = String::new();
    for value in values::to_send(record.record_type, &record.values)? {
        entries += &parent("ResourceRecord", &element("Value", &value));
    }
    let ttl = record.ttl.unwrap_or(DEFAULT_TTL_SECONDS);
    Ok(element("TTL", &ttl.to_string()) + &parent("ResourceRecords", &entries))
}

fn write_alias(alias: &Alias) -> String {
    let content = [
        element("HostedZoneId", &alias.zone_id.to_string()),
        element("DNSName", &alias.dns_name.absolute()),
        optional("EvaluateTargetHealth", Some(alias.evaluate_target_health)),
    ];
    parent("AliasTarget", &content.concat())
}

fn write_geolocation(location: &Geolocation) -> String {
    let content = [
        optional("ContinentCode", location.continent.as_ref()),
        optional("CountryCode", location.country.as_ref()),
        optional("SubdivisionCode", location.subdivision.as_ref()),
    ];
    parent("GeoLocation", &content.concat())
}

fn write_geoproximity(place: &Geoproximity) -> String {
    let mut content = optional("AWSRegion", place.region.as_ref());
    content += &optional("LocalZoneGroup", place.local_zone_group.as_ref());
    if let (Some(latitude), Some(longitude)) = (place.latitude, place.longitude) {
        let coordinates = element("Latitude", &format!("{latitude:.2}"))
            + &element("Longitude", &format!("{longitude:.2}"));
        content += &parent("Coordinates", &coordinates);
    }
    if place.bias != 0 {
        content += &element("Bias", &place.bias.to_string());
    }
    parent("GeoProximityLocation", &content)
}

fn read_alias(target: &Xml) -> Result<Alias> {
    Ok(Alias {
        dns_name: Name::parse(target.text("DNSName")).map_err(|_| unreadable("DNSName"))?,
        zone_id: ZoneId::parse(target.text("HostedZoneId"))
            .map_err(|_| unreadable("HostedZoneId"))?,
        evaluate_target_health: target.text("EvaluateTargetHealth") == "true",
    })
}

fn read_geoproximity(place: &Xml) -> Result<Geoproximity> {
    Ok(Geoproximity {
        region: place.optional("AWSRegion"),
        local_zone_group: place.optional("LocalZoneGroup"),
        latitude: number(place.child("Coordinates"), "Latitude")?,
        longitude: number(place.child("Coordinates"), "Longitude")?,
        bias: number(place, "Bias")?.unwrap_or(0),
    })
}

fn optional(name: &str, value: Option<impl ToString>) -> String {
    value.map_or_else(String::new, |value| element(name, &value.to_string()))
}

fn present<'a>(set: &'a Xml, name: &str) -> Option<&'a Xml> {
    Some(set.child(name)).filter(|child| !child.children().is_empty())
}

fn number<T: FromStr>(holder: &Xml, name: &str) -> Result<Option<T>> {
    match holder.optional(name) {
        Some(text) => text.parse().map(Some).map_err(|_| unreadable(name)),
        None => Ok(None),
    }
}

fn unreadable(part: &str) -> Error {
    Error::other(format!(
        "Route 53 gave a record whose `{part}` this driver cannot read"
    ))
}
