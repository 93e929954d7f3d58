//! What tells one record set from every other. Its text is the record's id and its identity.

use std::fmt;

use caisson_sdk::{Draft, Error, Field, Result};

use super::name::{Name, ZoneId, without_zone_prefix};
use super::record::{Record, RecordType};
use crate::xml::Xml;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Key {
    pub(super) zone_id: ZoneId,
    pub(super) name: Name,
    pub(super) record_type: RecordType,
    pub(super) set_identifier: Option<String>,
}

impl Key {
    pub(super) fn of(record: &Record) -> Self {
        Self {
            zone_id: record.zone_id.clone(),
            name: record.name.clone(),
            record_type: record.record_type,
            set_identifier: record.set_identifier.clone(),
        }
    }

    /// Returns `None` while a part of the key is unknown.
    pub(super) fn of_draft(config: &Draft) -> Result<Option<Self>> {
        let parts = (
            config.known("zoneId")?,
            config.known("name")?,
            config.known("type")?,
        );
        let set_identifier = match config.field("setIdentifier")? {
            Field::Known(text) => Some(text),
            Field::Unset => None,
            Field::Unknown => return Ok(None),
        };
        let (Some(zone_id), Some(name), Some(record_type)) = parts else {
            return Ok(None);
        };
        Ok(Some(Self {
            zone_id,
            name,
            record_type,
            set_identifier,
        }))
    }

    /// A name spells `/` as an escape, so only the last part of an id can hold one.
    pub(super) fn parse(id: &str) -> Result<Self> {
        let mistake = || {
            Error::invalid(
                "a record's id is `ZONE/NAME/TYPE`, as in `Z0123456789ABC/www.example.com/A`, \
                 followed by `/SET_IDENTIFIER` if it has one",
            )
        };
        let parts: Vec<_> = without_zone_prefix(id).splitn(4, '/').collect();
        let [zone_id, name, record_type, rest @ ..] = &parts[..] else {
            return Err(mistake());
        };
        Ok(Self {
            zone_id: ZoneId::parse(zone_id).map_err(|_| mistake())?,
            name: Name::parse(name).map_err(|_| mistake())?,
            record_type: RecordType::parse(record_type).ok_or_else(mistake)?,
            set_identifier: rest.first().map(|text| (*text).to_owned()),
        })
    }

    pub(super) fn has_name_and_type(&self, name: &str, record_type: &str) -> bool {
        Name::parse(name).as_ref() == Ok(&self.name)
            && RecordType::parse(record_type) == Some(self.record_type)
    }

    /// Returns whether a `ResourceRecordSet` from this key's zone is the one that it names.
    pub(super) fn names(&self, set: &Xml) -> bool {
        self.has_name_and_type(set.text("Name"), set.text("Type"))
            && set.optional("SetIdentifier") == self.set_identifier
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.zone_id, self.name, self.record_type)?;
        match &self.set_identifier {
            Some(identifier) => write!(f, "/{identifier}"),
            None => Ok(()),
        }
    }
}
