//! The distinguished name of a certificate's holder.

use caisson_sdk::Result;
use der::asn1::{Any, ObjectIdentifier, PrintableStringRef};
use der::oid::db::{rfc3280, rfc4519};
use der::{Decode, Encode, Tag};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use x509_cert::attr::AttributeTypeAndValue;
use x509_cert::name::{Name, RdnSequence};

use crate::errors::{bug, invalid};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Subject {
    /// `CN`. Clients do not match a server's name against this, so list that under `dnsNames`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) common_name: Option<String>,
    /// `O`.
    #[serde(skip_serializing_if = "Option::is_none")]
    organization: Option<String>,
    /// `OU`.
    #[serde(skip_serializing_if = "Option::is_none")]
    organizational_unit: Option<String>,
    /// `C`, a code of two capital letters.
    #[serde(skip_serializing_if = "Option::is_none")]
    country: Option<String>,
    /// `ST`.
    #[serde(skip_serializing_if = "Option::is_none")]
    province: Option<String>,
    /// `L`.
    #[serde(skip_serializing_if = "Option::is_none")]
    locality: Option<String>,
    /// `STREET`, line by line.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    street_address: Vec<String>,
    /// `postalCode`.
    #[serde(skip_serializing_if = "Option::is_none")]
    postal_code: Option<String>,
    /// `serialNumber`, which is the holder's and not the certificate's.
    #[serde(skip_serializing_if = "Option::is_none")]
    serial_number: Option<String>,
    /// `emailAddress`.
    #[serde(skip_serializing_if = "Option::is_none")]
    email_address: Option<String>,
}

impl Subject {
    /// Returns each field's name, type and texts, in the order in which they are written.
    fn attributes(&self) -> [(&'static str, ObjectIdentifier, &[String]); 10] {
        [
            ("country", rfc4519::C, self.country.as_slice()),
            ("province", rfc4519::ST, self.province.as_slice()),
            ("locality", rfc4519::L, self.locality.as_slice()),
            ("streetAddress", rfc4519::STREET, &self.street_address),
            (
                "postalCode",
                rfc4519::POSTAL_CODE,
                self.postal_code.as_slice(),
            ),
            ("organization", rfc4519::O, self.organization.as_slice()),
            (
                "organizationalUnit",
                rfc4519::OU,
                self.organizational_unit.as_slice(),
            ),
            ("commonName", rfc4519::CN, self.common_name.as_slice()),
            (
                "serialNumber",
                rfc4519::SERIAL_NUMBER,
                self.serial_number.as_slice(),
            ),
            (
                "emailAddress",
                rfc3280::EMAIL_ADDRESS,
                self.email_address.as_slice(),
            ),
        ]
    }

    pub(crate) fn to_name(&self) -> Result<Name> {
        let mut sequence = RdnSequence::default();
        for (field, oid, texts) in self.attributes() {
            for text in texts {
                let tag = tag_for(oid, text)
                    .map_err(|problem| invalid(&format!("subject.{field}"), problem))?;
                let value = Any::new(tag, text.as_bytes()).map_err(bug)?;
                let attributes = vec![AttributeTypeAndValue { oid, value }];
                sequence.push(attributes.try_into().map_err(bug)?);
            }
        }
        Name::from_der(&sequence.to_der().map_err(bug)?).map_err(bug)
    }
}

/// Returns the type of string to write the text as, or else what is wrong with it.
fn tag_for(oid: ObjectIdentifier, text: &str) -> Result<Tag, &'static str> {
    let is_printable = PrintableStringRef::new(text).is_ok();
    let is_country = text.len() == 2 && text.bytes().all(|byte| byte.is_ascii_uppercase());
    if text.is_empty() {
        return Err("is empty; leave it out");
    }
    if text.contains(char::is_control) {
        return Err("must not hold a line break or another control character");
    }
    match oid {
        rfc4519::C if !is_country => Err("must be a code of two capital letters, such as `NZ`"),
        rfc4519::SERIAL_NUMBER if !is_printable => {
            Err("may hold only ASCII letters, digits, spaces and `'()+,-./:=?`")
        }
        rfc3280::EMAIL_ADDRESS if !text.is_ascii() => Err("must be in ASCII"),
        rfc3280::EMAIL_ADDRESS => Ok(Tag::Ia5String),
        _ if is_printable => Ok(Tag::PrintableString),
        _ => Ok(Tag::Utf8String),
    }
}

/// Returns whether two names agree in all that a config can say. Their order, their types of string
/// and any other attributes do not count.
pub(crate) fn is_same_subject(one: &Name, other: &Name) -> bool {
    let texts = |name: &Name, oid| {
        let attributes = name.iter().filter(|attribute| attribute.oid == oid);
        let mut texts: Vec<_> = attributes.map(|it| it.value.value().to_vec()).collect();
        texts.sort();
        texts
    };
    let fields = Subject::default();
    let mut oids = fields.attributes().into_iter().map(|(_, oid, _)| oid);
    oids.all(|oid| texts(one, oid) == texts(other, oid))
}
