//! Decides whether the object that a create names is one that it made.
//!
//! A handler may give an identifier that follows from the config whether or not it made anything,
//! and somebody else's object may have it. What a failed create records, the next apply deletes, so
//! that takes proof.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::identifier::has_identity;
use super::schema::TypeSchema;

/// No id that AWS generates is shorter.
const SHORTEST_SERIAL: usize = 6;
const ACCOUNT_ID_LENGTH: usize = 12;

/// What a create's request says about its object's id. It is journalled, since a poll is given no
/// config.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Claim {
    /// The host looks for such an object just before the create, and records what a failure leaves
    /// only if it saw none.
    pub has_identity: bool,
    /// The digests of the serials that the request holds, such as that of a parent's id.
    given_serials: BTreeSet<String>,
}

impl Claim {
    pub(super) fn of(schema: &TypeSchema, desired_state: &Value) -> Self {
        let mut given_serials = BTreeSet::new();
        collect_serials(desired_state, &mut given_serials);
        Self {
            has_identity: has_identity(schema, desired_state),
            given_serials,
        }
    }

    /// Returns whether the id has a serial that the request did not give. A handler can have that
    /// only from the service's answer to its create.
    pub(super) fn is_minted(&self, id: &str) -> bool {
        if self.has_identity {
            return false;
        }
        for part in id.split('|') {
            // The first five fields of an ARN say where the object is, and not which it is.
            let own_text = match part.strip_prefix("arn:") {
                Some(fields) => fields.splitn(5, ':').last().unwrap_or_default(),
                None => part,
            };
            if !serials_in(own_text).is_subset(&self.given_serials) {
                return true;
            }
        }
        false
    }
}

fn collect_serials(value: &Value, found: &mut BTreeSet<String>) {
    match value {
        Value::String(text) => found.extend(serials_in(text)),
        Value::Number(number) => found.extend(serials_in(&number.to_string())),
        Value::Array(elements) => {
            for element in elements {
                collect_serials(element, found);
            }
        }
        Value::Object(fields) => {
            for field in fields.values() {
                collect_serials(field, found);
            }
        }
        Value::Null | Value::Bool(_) => {}
    }
}

/// Returns a digest of each word that could be generated, as the end of `sg-0a1b2c3d` is.
fn serials_in(text: &str) -> BTreeSet<String> {
    let mut serials = BTreeSet::new();
    for word in text.split(|letter: char| !letter.is_ascii_alphanumeric()) {
        let digits = word.bytes().filter(u8::is_ascii_digit).count();
        let is_account_id = word.len() == ACCOUNT_ID_LENGTH && digits == word.len();
        if word.len() >= SHORTEST_SERIAL && digits > 0 && !is_account_id {
            let mut digest = crate::digest::sha256(word.to_lowercase().as_bytes());
            digest.truncate(8);
            serials.insert(digest);
        }
    }
    serials
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_id_is_minted_only_if_it_has_a_serial_that_the_request_lacks() {
        let schema = TypeSchema::from_table("AWS::EC2::Route").unwrap();
        let request = json!({ "RouteTableId": "rtb-0A1b2c3d", "Names": ["orders2027"] });
        let claim = Claim::of(&schema, &request);
        for (id, expected) in [
            ("sg-0123abcd", true),
            ("rtb-0a1b2c3d|x7k2p9", true),
            ("arn:aws:acm:eu-west-1:123456789012:a/50dc6c49", true),
            ("rtb-0a1b2c3d|0.0.0.0/0", false),
            ("IGW|rtb-0a1b2c3d", false),
            ("arn:aws:route53:::rule/orders2027", false),
            ("123456789012", false),
            ("ap-southeast-2", false),
            ("default", false),
        ] {
            assert_eq!(claim.is_minted(id), expected, "{id}");
        }
    }
}
