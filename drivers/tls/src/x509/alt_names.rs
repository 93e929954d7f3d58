//! The subject alternative names, which are what a client matches a server against.

use std::collections::BTreeSet;
use std::net::IpAddr;

use caisson_sdk::marks::unordered;
use caisson_sdk::{Error, Path, Result};
use der::asn1::Ia5String;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use x509_cert::ext::pkix::name::GeneralName;

const LONGEST_DNS_NAME: usize = 253;
const LONGEST_LABEL: usize = 63;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AltNames {
    /// Host names, such as `shop.internal` or `*.shop.internal`.
    #[serde(default)]
    #[schemars(transform = unordered)]
    dns_names: Vec<String>,
    /// IPv4 and IPv6 addresses.
    #[serde(default)]
    #[schemars(transform = unordered)]
    ip_addresses: Vec<String>,
    /// URIs, such as `spiffe://cluster/shop`.
    #[serde(default)]
    #[schemars(transform = unordered)]
    uris: Vec<String>,
    /// Email addresses.
    #[serde(default)]
    #[schemars(transform = unordered)]
    email_addresses: Vec<String>,
}

/// Gives the name, or else the rest of a sentence that says what is wrong with it.
type Reader = fn(&str) -> Result<GeneralName, &'static str>;

impl AltNames {
    pub(crate) fn to_general_names(&self) -> Result<Vec<GeneralName>> {
        let lists: [(&str, &[String], Reader); 4] = [
            ("dnsNames", &self.dns_names, dns_name),
            ("ipAddresses", &self.ip_addresses, ip_address),
            ("uris", &self.uris, uri),
            ("emailAddresses", &self.email_addresses, email_address),
        ];
        let mut names = Vec::new();
        for (field, texts, read) in lists {
            for (index, text) in texts.iter().enumerate() {
                let path = Path::from(field).index(index);
                let name = read(text)
                    .map_err(|problem| Error::invalid(format!("`{path}` {problem}")).at(path))?;
                if !names.contains(&name) {
                    names.push(name);
                }
            }
        }
        Ok(names)
    }
}

fn dns_name(text: &str) -> Result<GeneralName, &'static str> {
    if text.parse::<IpAddr>().is_ok() {
        return Err("is an IP address; list it under `ipAddresses`");
    }
    if !text.is_ascii() {
        return Err("must be in ASCII; write an international name in its `xn--` form");
    }
    let is_label = |label: &str| {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        (1..=LONGEST_LABEL).contains(&label.len()) && label.bytes().all(is_allowed)
    };
    let mut labels = text.strip_prefix("*.").unwrap_or(text).split('.');
    if text.len() > LONGEST_DNS_NAME || !labels.all(is_label) {
        return Err(
            "must be a host name such as `shop.internal` or `*.shop.internal`, with no scheme, \
             port or final dot",
        );
    }
    ascii(text).map(GeneralName::DnsName)
}

fn ip_address(text: &str) -> Result<GeneralName, &'static str> {
    match text.parse::<IpAddr>() {
        Ok(address) => Ok(address.into()),
        Err(_) => Err("must be one IP address, such as `10.0.0.1` or `::1`"),
    }
}

fn uri(text: &str) -> Result<GeneralName, &'static str> {
    let (scheme, rest) = text.split_once(':').unwrap_or_default();
    let is_in_scheme = |byte: u8| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte);
    let starts_with_letter = scheme.starts_with(|first: char| first.is_ascii_alphabetic());
    if !starts_with_letter || !scheme.bytes().all(is_in_scheme) || rest.is_empty() {
        return Err("must be a URI with a scheme, such as `spiffe://cluster/shop`");
    }
    ascii(text).map(GeneralName::UniformResourceIdentifier)
}

fn email_address(text: &str) -> Result<GeneralName, &'static str> {
    let (mailbox, host) = text.rsplit_once('@').unwrap_or_default();
    if mailbox.is_empty() || dns_name(host).is_err() {
        return Err("must be an email address");
    }
    ascii(text).map(GeneralName::Rfc822Name)
}

fn ascii(text: &str) -> Result<Ia5String, &'static str> {
    match Ia5String::new(text) {
        Ok(ascii) if text.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(ascii),
        _ => Err("must be in ASCII, with no spaces"),
    }
}

/// Returns the field that would hold a name, and the name as a config spells it. Returns `None` for
/// a kind of name that no config can give.
pub(crate) fn as_written(name: &GeneralName) -> Option<(&'static str, String)> {
    match name {
        GeneralName::DnsName(text) => Some(("dnsNames", text.as_str().to_ascii_lowercase())),
        GeneralName::UniformResourceIdentifier(text) => Some(("uris", text.to_string())),
        GeneralName::Rfc822Name(text) => Some(("emailAddresses", text.to_string())),
        GeneralName::IpAddress(octets) => {
            let address = match <[u8; 4]>::try_from(octets.as_bytes()) {
                Ok(version_4) => IpAddr::from(version_4),
                Err(_) => IpAddr::from(<[u8; 16]>::try_from(octets.as_bytes()).ok()?),
            };
            Some(("ipAddresses", address.to_string()))
        }
        _ => None,
    }
}

/// Returns the names in a form in which two lists can be compared.
pub(crate) fn as_set(names: &[GeneralName]) -> BTreeSet<(&'static str, String)> {
    names.iter().filter_map(as_written).collect()
}
