//! `urlParse` and `urlJoin`. They follow Go's rules, which are not those of browsers.

use std::net::Ipv6Addr;

use super::bytes::spend_characters;
use crate::failure::{Failure, Outcome};
use crate::function::{Arguments, Function, Parameter as P};
use crate::value::{Map, Text, Value};

// What stays unescaped in each part, besides letters, digits and `-_.~`.
const IN_USER: &str = "$&+,;=";
const IN_HOST: &str = "!$&'()*+,;=:[]<>\"";
const IN_PATH: &str = "$&+,/:;=@";
const IN_FRAGMENT: &str = "$&+,/:;=?@!()*";

/// The error is the end of a sentence about the URL. It quotes nothing, as that may hold a login.
type Parsed<T> = Result<T, &'static str>;

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "urlParse" => Function::new(&[P::Text], url_parse),
        "urlJoin" => Function::new(&[P::Map], url_join),
        _ => return None,
    })
}

#[derive(Default)]
struct Url<'a> {
    scheme: String,
    opaque: &'a str,
    /// This one is kept escaped.
    userinfo: String,
    host: Vec<u8>,
    path: Vec<u8>,
    query: &'a str,
    fragment: Vec<u8>,
}

fn invalid(problem: &str) -> Failure {
    Failure::safe(format!("the URL {problem}"))
}

fn url_parse(given: &Arguments) -> Outcome<Value> {
    spend_characters(100 + given.text(0).len() * 3)?;
    let url = parse(given.str(0)).map_err(invalid)?;
    let map = Map::new();
    map.insert("scheme", url.scheme);
    map.insert("opaque", url.opaque);
    map.insert("userinfo", url.userinfo);
    map.insert("hostname", Text::from_bytes(host_name(&url.host).to_vec()));
    map.insert("host", Text::from_bytes(url.host));
    map.insert("path", Text::from_bytes(url.path));
    map.insert("query", url.query);
    map.insert("fragment", Text::from_bytes(url.fragment));
    Ok(map.into())
}

fn parse(text: &str) -> Parsed<Url<'_>> {
    let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
    if text.contains(|character: char| character.is_ascii_control()) {
        return Err("holds a control character");
    }
    let (scheme, rest) = split_scheme(text)?;
    let (mut rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let mut url = Url {
        scheme: scheme.to_ascii_lowercase(),
        query,
        fragment: unescape(fragment)?,
        ..Url::default()
    };
    if !rest.starts_with('/') && !scheme.is_empty() {
        url.opaque = rest;
        return Ok(url);
    }
    if starts_like_scheme(rest) {
        return Err("has no scheme, but a colon in the first part of its path");
    }
    if let Some(after) = rest.strip_prefix("//")
        && (!scheme.is_empty() || !after.starts_with('/'))
    {
        let authority;
        (authority, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
        let (userinfo, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        url.userinfo = normalized_userinfo(userinfo)?;
        url.host = parse_host(host, &url.scheme)?;
    }
    url.path = unescape(rest)?;
    Ok(url)
}

fn starts_like_scheme(path: &str) -> bool {
    path.split('/').next().unwrap_or_default().contains(':')
}

fn split_scheme(text: &str) -> Parsed<(&str, &str)> {
    let is_in_scheme = |byte: u8| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte);
    match text.split_once(':') {
        Some(("", _)) => Err("has nothing before its first colon"),
        Some((scheme, rest))
            if scheme.as_bytes()[0].is_ascii_alphabetic() && scheme.bytes().all(is_in_scheme) =>
        {
            Ok((scheme, rest))
        }
        _ => Ok(("", text)),
    }
}

fn normalized_userinfo(text: &str) -> Parsed<String> {
    if !text.bytes().all(|byte| stays(byte, "!$&'()*+,;=:%@")) {
        return Err("has a character in its login that must be escaped");
    }
    let mut parts = Vec::new();
    for part in text.splitn(2, ':') {
        parts.push(escape(&unescape(part)?, IN_USER));
    }
    Ok(parts.join(":"))
}

fn parse_host(text: &str, scheme: &str) -> Parsed<Vec<u8>> {
    let (name, port) = match text.strip_prefix('[') {
        Some(rest) => {
            let (address, port) = rest.rsplit_once(']').ok_or("lacks a `]` in its host")?;
            let address = address.split("%25").next().unwrap_or_default();
            address
                .parse::<Ipv6Addr>()
                .map_err(|_| "has no IPv6 address between its brackets")?;
            ("", port)
        }
        // Only the addresses of some databases list several hosts, each with its port.
        None if matches!(scheme, "http" | "https") => {
            text.split_at(text.find(':').unwrap_or(text.len()))
        }
        None => text.split_at(text.rfind(':').unwrap_or(text.len())),
    };
    if !port.is_empty() && !is_port(port.as_bytes()) {
        return Err("has a port that is not a number");
    }
    let is_allowed = |byte: u8| !byte.is_ascii() || byte == b'%' || stays(byte, IN_HOST);
    let escapes_ascii = |after: &str| after < "8" && !after.starts_with("25");
    if name.contains('[')
        || !text.bytes().all(is_allowed)
        || name.split('%').skip(1).any(escapes_ascii)
    {
        return Err("has a character that no host may have");
    }
    unescape(text)
}

fn is_port(text: &[u8]) -> bool {
    matches!(text, [b':', digits @ ..] if digits.iter().all(u8::is_ascii_digit))
}

fn host_name(host: &[u8]) -> &[u8] {
    let colon = memchr::memrchr(b':', host).filter(|colon| is_port(&host[*colon..]));
    match &host[..colon.unwrap_or(host.len())] {
        [b'[', address @ .., b']'] => address,
        name => name,
    }
}

fn unescape(text: &str) -> Parsed<Vec<u8>> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let byte = piece.get(..2).and_then(|digits| hex::decode(digits).ok());
        bytes.extend(byte.ok_or("has a `%` without two hexadecimal digits after it")?);
        bytes.extend_from_slice(&piece.as_bytes()[2..]);
    }
    Ok(bytes)
}

fn stays(byte: u8, allowed: &str) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) || allowed.as_bytes().contains(&byte)
}

fn escape(bytes: &[u8], allowed: &str) -> String {
    let mut text = String::new();
    for &byte in bytes {
        if stays(byte, allowed) {
            text.push(byte.into());
        } else {
            text += &format!("%{byte:02X}");
        }
    }
    text
}

fn url_join(given: &Arguments) -> Outcome<Value> {
    let part = |key: &str| {
        let value = given.map(0).get(key).unwrap_or_else(|| "".into());
        let text = value.as_text().ok_or_else(|| {
            Failure::safe(format!(
                "`{key}` must be a string, not {}",
                value.type_name()
            ))
        })?;
        spend_characters(10 + text.len() * 6)?;
        Outcome::Ok(text.clone())
    };
    let (scheme, opaque, query) = (part("scheme")?, part("opaque")?, part("query")?);
    let (host, path, fragment) = (part("host")?, part("path")?, part("fragment")?);
    // Sprig reads the login as part of a URL, so a `/`, `?` or `#` in it makes it vanish.
    let with_login = format!("proto://{}@host", part("userinfo")?.as_str());
    let userinfo = parse(&with_login).map_err(invalid)?.userinfo;

    let mut url = String::new();
    if !scheme.is_empty() {
        url += &format!("{}:", scheme.as_str());
    }
    if opaque.is_empty() {
        push_location(&mut url, &userinfo, &host, &path);
    } else {
        url += opaque.as_str();
    }
    if !query.is_empty() {
        url += &format!("?{}", query.as_str());
    }
    if !fragment.is_empty() {
        url += &format!("#{}", escape(fragment.as_bytes(), IN_FRAGMENT));
    }
    Ok(url.into())
}

fn push_location(url: &mut String, userinfo: &str, host: &Text, path: &Text) {
    if !host.is_empty() || !userinfo.is_empty() || (!url.is_empty() && !path.is_empty()) {
        *url += "//";
    }
    if !userinfo.is_empty() {
        *url += &format!("{userinfo}@");
    }
    *url += &escape(host.as_bytes(), IN_HOST);
    let path = match path.as_str() {
        "*" => "*".to_owned(),
        _ => escape(path.as_bytes(), IN_PATH),
    };
    if !host.is_empty() && !path.is_empty() && !path.starts_with('/') {
        *url += "/";
    } else if url.is_empty() && starts_like_scheme(&path) {
        *url += "./";
    }
    *url += &path;
}
