//! How a record's values are checked, sent and compared, according to its type.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, Ipv6Addr};

use caisson_sdk::{Error, Path, Result};

use super::name::Name;
use super::record::RecordType;
use super::text;

const LONGEST_VALUE_CHARACTERS: usize = 4000;

/// Returns the values as Route 53 takes them, with each repeat left out.
pub(super) fn to_send(record_type: RecordType, values: &[String]) -> Result<Vec<String>> {
    let (mut seen, mut sent) = (BTreeSet::new(), Vec::new());
    for (index, value) in values.iter().enumerate() {
        let checked = check(record_type, value, index)?;
        if seen.insert(comparable(record_type, value)) {
            sent.push(checked);
        }
    }
    if sent.len() > 1 && matches!(record_type, RecordType::Cname | RecordType::Soa) {
        let message = format!("a {record_type} record has only one value");
        return Err(Error::invalid(message).at("values"));
    }
    Ok(sent)
}

/// Returns one value as Route 53 takes it. No error quotes the value, which may be secret.
pub(super) fn check(record_type: RecordType, value: &str, index: usize) -> Result<String> {
    let refuse = |why: String| Error::invalid(why).at(Path::from("values").index(index));
    let sent = if record_type.holds_text() {
        text::to_notation(value).map_err(refuse)?
    } else if has_right_form(record_type, value.trim()) {
        value.trim().to_owned()
    } else {
        let example = example(record_type);
        return Err(refuse(format!(
            "a value of type {record_type} is one line, such as `{example}`"
        )));
    };
    if sent.len() > LONGEST_VALUE_CHARACTERS {
        return Err(refuse(format!(
            "a value has at most {LONGEST_VALUE_CHARACTERS} characters, with its quotes and escapes"
        )));
    }
    Ok(sent)
}

pub(super) fn to_config(record_type: RecordType, live: &str) -> String {
    if record_type.holds_text() {
        text::to_config(live)
    } else {
        live.to_owned()
    }
}

/// Returns whether the lists differ only in order, repeats and spelling.
pub(super) fn are_same(record_type: RecordType, one: &[String], other: &[String]) -> bool {
    let set = |values: &[String]| -> BTreeSet<String> {
        values
            .iter()
            .map(|value| comparable(record_type, value))
            .collect()
    };
    set(one) == set(other)
}

fn comparable(record_type: RecordType, value: &str) -> String {
    if record_type.holds_text() {
        return text::to_notation(value).unwrap_or_else(|_| value.to_owned());
    }
    let value = value.trim();
    if record_type == RecordType::Aaaa
        && let Ok(address) = value.parse::<Ipv6Addr>()
    {
        return address.to_string();
    }
    if numbers_before_name(record_type).is_none() {
        return value.to_owned();
    }
    let mut words = Vec::new();
    for word in value.split_whitespace() {
        words.push(Name::parse(word).map_or_else(|_| word.to_owned(), |name| name.to_string()));
    }
    words.join(" ")
}

/// Catches the usual mistakes before anything is applied. Route 53 judges the rest.
fn has_right_form(record_type: RecordType, value: &str) -> bool {
    if value.is_empty() || value.chars().any(|it| it.is_control() && it != '\t') {
        return false;
    }
    if let Some(count) = numbers_before_name(record_type) {
        let words: Vec<_> = value.split_whitespace().collect();
        return words.len() == count + 1
            && words[..count].iter().all(|it| it.parse::<u16>().is_ok())
            // A lone dot says that there is no such service.
            && (words[count] == "." || Name::parse(words[count]).is_ok());
    }
    match record_type {
        // An address that the simulator invents is one word, which Route 53 would refuse by itself.
        _ if !value.contains(['.', ':', ' ']) => true,
        RecordType::A => value.parse::<Ipv4Addr>().is_ok(),
        RecordType::Aaaa => value.parse::<Ipv6Addr>().is_ok(),
        _ => true,
    }
}

/// For the types whose value ends in a domain name, returns how many numbers come before it.
fn numbers_before_name(record_type: RecordType) -> Option<usize> {
    match record_type {
        RecordType::Cname | RecordType::Ns | RecordType::Ptr => Some(0),
        RecordType::Mx => Some(1),
        RecordType::Srv => Some(3),
        _ => None,
    }
}

fn example(record_type: RecordType) -> &'static str {
    match record_type {
        RecordType::A => "192.0.2.1",
        RecordType::Aaaa => "2001:db8::1",
        RecordType::Caa => "0 issue \"amazon.com\"",
        RecordType::Cname | RecordType::Ns | RecordType::Ptr => "host.example.com",
        RecordType::Ds => "KEY_TAG ALGORITHM DIGEST_TYPE DIGEST",
        RecordType::Https | RecordType::Svcb => "1 . alpn=\"h2\"",
        RecordType::Mx => "10 mail.example.com",
        RecordType::Naptr => "ORDER PREFERENCE \"FLAGS\" \"SERVICE\" \"REGEXP\" REPLACEMENT",
        RecordType::Soa => "ns.example.com admin.example.com 1 7200 900 1209600 86400",
        RecordType::Spf | RecordType::Txt => "v=spf1 -all",
        RecordType::Srv => "10 5 443 host.example.com",
        RecordType::Sshfp => "ALGORITHM HASH_TYPE FINGERPRINT",
        RecordType::Tlsa => "USAGE SELECTOR MATCHING_TYPE DATA",
    }
}
