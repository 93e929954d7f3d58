//! The rules between a record's fields, which its schema cannot state.
//!
//! A field whose value is unknown may yet turn out to be set or not, so it breaks no rule.

use caisson_sdk::{Draft, Error, Field, Path, Result};
use serde_json::Value;

use super::name::{Name, ZoneId};
use super::record::{Geolocation, Geoproximity, RecordType};
use super::values;

const ROUTING_POLICIES: [&str; 7] = [
    "weight",
    "latencyRegion",
    "failover",
    "geolocation",
    "geoproximity",
    "cidr",
    "multivalueAnswer",
];

pub(super) fn check(config: &Draft) -> Result<()> {
    check_answer(config)?;
    check_values(config)?;
    check_routing(config)?;
    if let Field::Known(location) = config.field("geolocation")? {
        check_geolocation(&location)?;
    }
    if let Field::Known(place) = config.field("geoproximity")? {
        check_geoproximity(&place)?;
    }
    Ok(())
}

fn check_answer(config: &Draft) -> Result<()> {
    if is_unset(config, "values") && is_unset(config, "alias") {
        return Err(Error::invalid("a record needs `values` or `alias`").at("values"));
    }
    if !is_set(config, "alias") {
        return Ok(());
    }
    if is_set(config, "values") {
        return Err(Error::invalid("give `values` or `alias`, not both").at("alias"));
    }
    if is_set(config, "ttl") {
        let message = "an alias has the TTL of its target, so leave out `ttl`";
        return Err(Error::invalid(message).at("ttl"));
    }
    config.field::<Name>(["alias", "dnsName"])?;
    config.field::<ZoneId>(["alias", "zoneId"])?;
    Ok(())
}

fn check_values(config: &Draft) -> Result<()> {
    let Some(record_type) = config.known::<RecordType>("type")? else {
        return Ok(());
    };
    if let Field::Known(all) = config.field::<Vec<String>>("values")? {
        return values::to_send(record_type, &all).map(drop);
    }
    let partly_known = config.json()["values"].as_array().into_iter().flatten();
    for (index, value) in partly_known.enumerate() {
        if let Some(value) = value.as_str() {
            values::check(record_type, value, index)?;
        }
    }
    Ok(())
}

fn check_routing(config: &Draft) -> Result<()> {
    let mut given = ROUTING_POLICIES.iter().filter(|it| is_set(config, it));
    let first = given.next();
    if let (Some(first), Some(second)) = (first, given.next()) {
        let message = format!("a record has one routing policy, so give `{first}` or `{second}`");
        return Err(Error::invalid(message).at(*second));
    }
    if let Some(policy) = first
        && is_unset(config, "setIdentifier")
    {
        let message =
            format!("`{policy}` needs a `setIdentifier`, to tell this set from the others");
        return Err(Error::invalid(message).at(*policy));
    }
    if is_set(config, "setIdentifier") && ROUTING_POLICIES.iter().all(|it| is_unset(config, it)) {
        let policies = ROUTING_POLICIES.join("`, `");
        let message = format!("`setIdentifier` needs a routing policy: one of `{policies}`");
        return Err(Error::invalid(message).at("setIdentifier"));
    }
    if let Field::Known(identifier) = config.field::<String>("setIdentifier")?
        && identifier.contains(char::is_control)
    {
        let message = "a set identifier cannot hold a line break or another control character";
        return Err(Error::invalid(message).at("setIdentifier"));
    }
    Ok(())
}

fn check_geolocation(location: &Geolocation) -> Result<()> {
    if location.continent.is_some() == location.country.is_some() {
        return Err(Error::invalid("give either `continent` or `country`").at("geolocation"));
    }
    if location.subdivision.is_some() && location.country.is_none() {
        let path = ["geolocation", "subdivision"];
        return Err(Error::invalid("a subdivision needs its `country`").at(path));
    }
    Ok(())
}

fn check_geoproximity(place: &Geoproximity) -> Result<()> {
    let ways = [
        place.region.is_some(),
        place.local_zone_group.is_some(),
        place.latitude.is_some(),
    ];
    let count = ways.iter().filter(|is_given| **is_given).count();
    if count != 1 || place.latitude.is_some() != place.longitude.is_some() {
        let message = "give one of `region`, `localZoneGroup`, or `latitude` with `longitude`";
        return Err(Error::invalid(message).at("geoproximity"));
    }
    for (field, degrees) in [("latitude", place.latitude), ("longitude", place.longitude)] {
        if let Some(degrees) = degrees
            && format!("{degrees:.2}").parse() != Ok(degrees)
        {
            let message = format!("Route 53 keeps only two decimals, so round `{field}`");
            return Err(Error::invalid(message).at(Path::from(["geoproximity", field])));
        }
    }
    Ok(())
}

fn is_set(config: &Draft, field: &str) -> bool {
    match &config.json()[field] {
        Value::Null | Value::Bool(false) => false,
        Value::Array(elements) => !elements.is_empty(),
        _ => true,
    }
}

fn is_unset(config: &Draft, field: &str) -> bool {
    !is_set(config, field) && config.is_known(field)
}
