//! Reads a credential that the stack file spells out: headers, a password or a client certificate.

use caisson_model::Value;
use caisson_system::files;

use super::authentication::Authentication;
use super::credential::{Credential, Endpoint, destination};
use super::entry::Entry;
use crate::host_environment::HostEnvironment;
use crate::net::Route;
use crate::net::tls::Trust;

/// The last two belong to the other kinds of entry, and are here to be suggested for a misspelling.
const KEYS: [&str; 8] = [
    "for",
    "headers",
    "basic",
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
        renewal: None,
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
