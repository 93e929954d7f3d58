//! Reads record sets as objects.

use caisson_sdk::{Draft, Error, Field, Listed, Listing, Object, Result};

use super::key::Key;
use super::name::ZoneId;
use super::record::{Outputs, Record, RecordType};
use super::{requests, wire};
use crate::account::{Account, console};
use crate::xml::Xml;

/// Route 53 gives no more than this.
const PAGE_SIZE: u32 = 300;

pub(super) fn look(account: &Account, key: &Key) -> Result<Option<Object<Record>>> {
    match requests::find(account, key)? {
        Some(set) => object_of(account, &key.zone_id, &set).map(Some),
        None => Ok(None),
    }
}

pub(super) fn list(
    account: &Account,
    filter: &Draft,
    page: Option<&str>,
) -> Result<Listing<Listed<Record>>> {
    let Field::Known(zone_id) = filter.field::<ZoneId>("zoneId")? else {
        let message = "records are listed one hosted zone at a time, so give a `zoneId`";
        return Err(Error::invalid(message).at("zoneId"));
    };
    let start = page.map(serde_json::from_str).transpose()?;
    let Some(page) = requests::list(account, &zone_id, start.as_ref(), PAGE_SIZE)? else {
        return Err(Error::invalid(format!("there is no hosted zone {zone_id}")).at("zoneId"));
    };
    let asks_for_a_type = !filter.json()["type"].is_null();
    let apex = page.sets.iter().find(|set| set.text("Type") == "SOA");
    let mut objects = Vec::new();
    for set in &page.sets {
        // A stack that imported the zone's own records could not be destroyed.
        let is_zones_own = matches!(set.text("Type"), "NS" | "SOA")
            && apex.is_some_and(|apex| apex.text("Name") == set.text("Name"));
        let can_be_described =
            wire::unknown_part(set).is_none() && RecordType::parse(set.text("Type")).is_some();
        if can_be_described && (asks_for_a_type || !is_zones_own) {
            objects.push(object_of(account, &zone_id, set)?.into());
        }
    }
    let next = page.next.as_ref().map(serde_json::to_string).transpose()?;
    Ok(Listing::new(objects, next))
}

/// Returns whether this is the SOA or the NS set that Route 53 made with the zone.
pub(super) fn is_zones_own(account: &Account, key: &Key) -> Result<bool> {
    match key.record_type {
        RecordType::Soa => Ok(true),
        // Only the apex has an SOA. Reading that needs no further permission, as the zone would.
        RecordType::Ns => {
            let soa = Key {
                record_type: RecordType::Soa,
                set_identifier: None,
                ..key.clone()
            };
            Ok(requests::find(account, &soa)?.is_some())
        }
        _ => Ok(false),
    }
}

fn object_of(account: &Account, zone_id: &ZoneId, set: &Xml) -> Result<Object<Record>> {
    let record = wire::read(zone_id, set)?;
    let outputs = Outputs {
        fqdn: record.name.to_string(),
    };
    let mut object = Object::new(Key::of(&record).to_string(), record, outputs);
    if account.is_aws_itself() {
        let console = console(account.partition(), account.region()?);
        object.link = Some(format!(
            "{console}/route53/v2/hostedzones#ListRecordSets/{zone_id}"
        ));
    }
    Ok(object)
}
