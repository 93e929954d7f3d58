//! Reads a credential that the stack file spells out: headers, query keys, a password, an OAuth2
//! client or a client certificate.

use caisson_model::Value;
use caisson_system::files;
use reqwest::header::AUTHORIZATION;

use super::authentication::Authentication;
use super::credential::{Credential, Endpoint, Renewal, destination};
use super::entry::Entry;
use super::oauth2;
use crate::host_environment::HostEnvironment;
use crate::net::Route;
use crate::net::tls::Trust;

/// The last two belong to the other kinds of entry, and are here to be suggested for a misspelling.
const KEYS: [&str; 10] = [
    "for",
    "headers",
    "query",
    "basic",
    "oauth2",
    "ca",
    "clientCertificate",
    "clientKey",
    "kubeconfig",
    "aws",
];

pub(super) fn read(entry: &Value, environment: HostEnvironment) -> Result<Credential, String> {
    let entry = Entry::new(entry, &KEYS)?;
    let Some(url) = entry.text("for")? else {
        return Err("it needs `for`, `kubeconfig` or `aws`".into());
    };
    let certificate = read_pem(&entry, "clientCertificate", environment)?;
    let key = read_pem(&entry, "clientKey", environment)?;
    let roots = read_pem(&entry, "ca", environment)?;
    let trust = Trust::new(roots.as_deref())?;
    let mut authentication = Authentication {
        trust: trust.with_identity(certificate.as_deref(), key.as_deref())?,
        ..Authentication::default()
    };
    if let Some(basic) = entry.get("basic") {
        let basic = Entry::new(basic, &["username", "password"])?;
        let (Some(username), Some(password)) = (basic.text("username")?, basic.text("password")?)
        else {
            return Err("`basic` needs `username` and `password`".into());
        };
        authentication.set_basic(&username, &password)?;
    }
    for (name, value) in entry.texts("headers")? {
        authentication.set_header(name, &value)?;
    }
    for (name, value) in entry.texts("query")? {
        authentication.query.add(name, &value);
    }
    let mut renewal = None;
    if let Some(client) = entry.get("oauth2") {
        if authentication.headers.contains_key(AUTHORIZATION) {
            return Err("`oauth2` sets `Authorization`, so take out `basic` or that header".into());
        }
        let client = Entry::new(client, &oauth2::entry::KEYS)?;
        let roots = read_pem(&client, "ca", environment)?;
        let request = oauth2::entry::read(&client, roots.as_deref(), &url, &authentication.trust)?;
        renewal = Some(Renewal::OAuth2(Box::new(request)));
    }
    Ok(Credential {
        destinations: vec![destination(&url)?],
        endpoint: Endpoint {
            kind: "headers",
            url,
            settings: Vec::new(),
        },
        serves_other_regions: false,
        route: Route::default(),
        authentication,
        renewal,
    })
}

/// Reads a key whose value is either PEM text or the path of a file that holds it.
fn read_pem(
    entry: &Entry,
    key: &str,
    environment: HostEnvironment,
) -> Result<Option<Vec<u8>>, String> {
    let Some(text) = entry.text(key)? else {
        return Ok(None);
    };
    if text.contains("-----BEGIN") {
        return Ok(Some(text.into_bytes()));
    }
    match files::read_pem(&environment.path(&text)) {
        Ok(pem) => Ok(Some(pem)),
        // The path is not shown: it may be a key that lacks its PEM armour.
        Err(error) => Err(format!(
            "`{key}` is neither PEM text nor a file that can be read: {error}"
        )),
    }
}
