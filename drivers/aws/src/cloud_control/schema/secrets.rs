//! Tells secrets by their names, since no schema marks them.
//!
//! The last word of a name says what a value is: a `MasterUserPassword` is a password, while a
//! `PasswordLength` is a length and a `SecretArn` an ARN.

use std::collections::BTreeSet;

use caisson_sdk::Path;
use serde_json::Value;

use super::path::{ANY, PropertyPath};
use super::place::Place;
use super::secret_variables::is_secret_variable;
use super::structure::JsonType;
use super::type_schema::TypeSchema;
use super::words::words;

/// A name that ends in one of these words is that of a secret.
const SECRET_WORDS: &[&str] = &[
    "apikey",
    "cak",
    "datakey",
    "keytab",
    "passphrase",
    "passwd",
    "password",
    "passwords",
    "psk",
    "pwd",
    "secret",
    "wallet",
];

/// A key is a secret only after one of these words. Most keys are names, or belong to KMS.
const SECRET_KEYS: &[&str] = &[
    "access",
    "activation",
    "api",
    "app",
    "application",
    "auth",
    "enc",
    "int",
    "license",
    "nwk",
    "private",
    "restricted",
    "s",
    "secret",
    "shared",
    "solution",
    "specific",
    "stream",
    "vsan",
];

/// A token is a secret except after one of these words.
const PLAIN_TOKENS: &[&str] = &[
    "change",
    "client",
    "idempotency",
    "lock",
    "next",
    "request",
    "revision",
    "source",
    "verification",
    "version",
];

/// These last two words name a secret, though the last alone does not.
const SECRET_PAIRS: &[[&str; 2]] = &[
    ["activation", "code"],
    ["auth", "code"],
    ["authentication", "material"],
    ["authorization", "code"],
    ["connection", "string"],
    ["credentials", "map"],
    ["manifest", "code"],
    ["secret", "binary"],
    ["secret", "string"],
    ["string", "seed"],
];

/// These words only say in which form the thing before them is given, as in `PrivateKeyPem`.
const FORMS: &[&str] = &["base64", "body", "content", "data", "pem", "text", "value"];

/// These properties are secrets, though their names do not say so.
const SECRET_PROPERTIES: &[(&str, &str)] = &[
    ("AWS::Amplify::Webhook", "WebhookUrl"),
    ("AWS::ApiGateway::ApiKey", "Value"),
    ("AWS::AppStream::ImageBuilder", "StreamingUrl"),
    ("AWS::CloudFront::Distribution", "HeaderValue"),
    ("AWS::DMS::Endpoint", "SecurityDbEncryption"),
    ("AWS::Events::Connection", "Value"),
    ("AWS::IVS::StreamKey", "Value"),
    ("AWS::InspectorV2::CodeSecurityIntegration", "code"),
    ("AWS::Route53GlobalResolver::AccessToken", "Value"),
    ("AWS::Transfer::HostKey", "HostKeyBody"),
];

/// These are named like secrets, and hold an ARN, an address or something that is published.
const PLAIN_PROPERTIES: &[(&str, &str)] = &[
    ("AWS::Bedrock::KnowledgeBase", "ConnectionString"),
    (
        "AWS::EC2::IpamExternalResourceVerificationToken",
        "TokenValue",
    ),
    (
        "AWS::FSx::StorageVirtualMachine",
        "DomainJoinServiceAccountSecret",
    ),
    ("AWS::IAM::SAMLProvider", "RemovePrivateKey"),
    ("AWS::IoT::TopicRuleDestination", "SecretKey"),
    ("AWS::MediaPackage::OriginEndpoint", "CdnIdentifierSecret"),
    ("AWS::MediaPackage::PackagingGroup", "CdnIdentifierSecret"),
    ("AWS::SecurityAgent::TargetDomain", "Token"),
    ("AWS::WorkSpaces::ConnectionAlias", "ConnectionString"),
];

/// A list such as a container's environment names each of its values in one of these fields.
const NAMED_VALUES: &[[&str; 2]] = &[
    ["Name", "Value"],
    ["name", "value"],
    ["Key", "Value"],
    ["OptionName", "Value"],
    ["ParameterKey", "ParameterValue"],
];

impl TypeSchema {
    /// Returns whether the property at this place is a secret in every object of the type.
    pub(super) fn is_secret(&self, place: &Place) -> bool {
        let Some(name) = place.path().segments().last() else {
            return false;
        };
        let property = (self.type_name.as_str(), name.as_str());
        if !can_hold_secret(place) || PLAIN_PROPERTIES.contains(&property) {
            return false;
        }
        if SECRET_PROPERTIES.contains(&property) {
            // The same name may be that of a tag's value.
            return place.path().top() != "Tags";
        }
        // An id is shown in plans and errors, so no part of one can be hidden.
        if self.primary_identifier.contains(place.path()) {
            return false;
        }
        // Credentials that are text are the ARN of a role or of a secret.
        is_secret_name(name) || (place.is_map() && name.ends_with("Credentials"))
    }

    /// Returns the secret properties that the type's schemas can mark.
    ///
    /// A mark inside a list covers the whole list. One rarely used property would hide all of a
    /// listener's actions, so what lies in lists is left to [`Self::secret_entries`].
    pub(super) fn secret_paths(&self) -> Vec<PropertyPath> {
        let mut found = Vec::new();
        self.collect_secret_paths(&self.root(), &mut Vec::new(), &mut found);
        found
    }

    /// `above` has the definitions that lead to this place.
    fn collect_secret_paths<'a>(
        &self,
        place: &Place<'a>,
        above: &mut Vec<Option<&'a str>>,
        found: &mut Vec<PropertyPath>,
    ) {
        if self.is_secret(place) {
            found.push(place.path().clone());
            return;
        }
        let is_recursive = place.definition().is_some() && above.contains(&place.definition());
        // A large type has far more paths than definitions, so most must go unvisited.
        if is_recursive || !self.holds_secret(place, &mut BTreeSet::new()) {
            return;
        }
        above.push(place.definition());
        for name in place.field_names() {
            self.collect_secret_paths(&place.field(name), above, found);
        }
        above.pop();
    }

    fn holds_secret<'a>(&self, place: &Place<'a>, seen: &mut BTreeSet<&'a str>) -> bool {
        if self.is_secret(place) {
            return true;
        }
        if place.definition().is_some_and(|name| !seen.insert(name)) {
            return false;
        }
        let mut fields = place.field_names().map(|name| place.field(name));
        fields.any(|field| self.holds_secret(&field, seen))
    }

    /// Returns the secrets in a config or in outputs. Besides the type's secret properties, they
    /// are those that the user named so, such as an environment variable `DB_PASSWORD`.
    pub(crate) fn secret_entries(&self, value: &Value) -> Vec<Path> {
        let mut found = Vec::new();
        self.collect_secret_entries(&self.root(), value, &Path::root(), &mut found);
        found
    }

    fn collect_secret_entries(
        &self,
        place: &Place,
        value: &Value,
        path: &Path,
        found: &mut Vec<Path>,
    ) {
        // Tags are labels that whoever lists objects can see, and policies name condition keys.
        if place.name().ends_with("Tags") || place.name() == "Statement" {
            return;
        }
        for (index, element) in value.as_array().into_iter().flatten().enumerate() {
            for [name_field, value_field] in NAMED_VALUES {
                let name = element[name_field].as_str().unwrap_or_default();
                if is_secret_variable(name, &element[value_field]) {
                    found.push(path.index(index).key(*value_field));
                }
            }
            self.collect_secret_entries(&place.items(), element, &path.index(index), found);
        }
        for (key, entry) in value.as_object().into_iter().flatten() {
            // The name of an output may be a path.
            let field = if path.0.is_empty() {
                self.at(&key.replace('.', "/").as_str().into())
            } else {
                place.field(key)
            };
            let is_secret = if path.0.is_empty() || place.field_names().any(|name| name == key) {
                field.is_declared() && self.is_secret(&field)
            } else {
                is_secret_variable(key, entry)
            };
            if is_secret {
                found.push(path.key(key));
            } else {
                self.collect_secret_entries(&field, entry, &path.key(key), found);
            }
        }
    }
}

/// Text can be a secret, and so can a list or map of it. An object's properties are judged singly.
fn can_hold_secret(place: &Place) -> bool {
    let is_text = |place: &Place| {
        let kinds = place.kinds();
        place.choices().is_empty() && (kinds.is_empty() || kinds.contains(&JsonType::String))
    };
    if place.is_list() {
        return is_text(&place.items());
    }
    is_text(place) || (place.is_map() && is_text(&place.field(ANY)))
}

pub(super) fn is_secret_name(name: &str) -> bool {
    let lowered: Vec<_> = words(name).iter().map(|it| it.to_lowercase()).collect();
    let mut words: Vec<_> = lowered.iter().map(String::as_str).collect();
    while words.last().is_some_and(|last| FORMS.contains(last)) {
        words.pop();
    }
    let Some(last) = words.pop() else {
        return false;
    };
    let previous = words.pop().unwrap_or_default();
    match last {
        "key" => SECRET_KEYS.contains(&previous),
        "token" => !PLAIN_TOKENS.contains(&previous),
        _ => SECRET_WORDS.contains(&last) || SECRET_PAIRS.contains(&[previous, last]),
    }
}
