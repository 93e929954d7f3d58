//! Keeps connections away from the addresses at which a cloud hands a machine its credentials.

use std::error::Error;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

use crate::address::ip_address;

/// These are refused by name, because behind a proxy the host never sees their addresses.
const NAMES: [&str; 5] = [
    "metadata",
    "metadata.goog",
    "metadata.google.internal",
    "instance-data",
    "instance-data.ec2.internal",
];

#[derive(Debug, thiserror::Error)]
#[error(
    "it leads to a cloud metadata address, which takes {}=1 in the environment",
    MetadataGuard::SWITCH
)]
#[non_exhaustive]
pub struct MetadataRefusal;

#[derive(Debug, Clone, Copy, Default)]
pub struct MetadataGuard {
    allowed: bool,
}

impl MetadataGuard {
    /// This is a variable and not a grant, so that a stack cannot turn it on for itself.
    pub const SWITCH: &str = "CAISSON_ALLOW_METADATA";

    pub fn new(switch: Option<&str>) -> Self {
        Self {
            allowed: matches!(switch, Some("1" | "true")),
        }
    }

    pub fn is_allowed(self) -> bool {
        self.allowed
    }

    /// Judges the host as written. What a name resolves to is judged on connecting.
    pub fn check_url(self, url: &Url) -> Result<(), MetadataRefusal> {
        url.host()
            .map_or(Ok(()), |host| self.check(&host.to_owned()))
    }

    fn check(self, host: &Host) -> Result<(), MetadataRefusal> {
        let by_name =
            matches!(host, Host::Domain(name) if NAMES.contains(&name.trim_end_matches('.')));
        let refused = by_name || ip_address(host).is_some_and(is_metadata);
        if refused && !self.allowed {
            Err(MetadataRefusal)
        } else {
            Ok(())
        }
    }

    /// Returns the host's addresses. The caller must connect to exactly these, since a second
    /// look-up could give others.
    pub async fn resolve(self, host: &Host, port: u16) -> io::Result<Vec<SocketAddr>> {
        self.check(host).map_err(io::Error::other)?;
        match ip_address(host) {
            Some(ip) => Ok(vec![SocketAddr::new(ip, port)]),
            None => self.screen(
                tokio::net::lookup_host((host.to_string(), port))
                    .await?
                    .collect(),
            ),
        }
    }

    fn screen(self, found: Vec<SocketAddr>) -> io::Result<Vec<SocketAddr>> {
        let refused = !self.allowed && found.iter().any(|address| is_metadata(address.ip()));
        if refused {
            Err(io::Error::other(MetadataRefusal))
        } else {
            Ok(found)
        }
    }
}

impl Resolve for MetadataGuard {
    fn resolve(&self, name: Name) -> Resolving {
        let (guard, host) = (*self, Host::Domain(name.as_str().to_owned()));
        Box::pin(
            async move { Ok(Box::new(Self::resolve(guard, &host, 0).await?.into_iter()) as Addrs) },
        )
    }
}

pub fn is_metadata_refusal(error: &(dyn Error + 'static)) -> bool {
    let mut causes = std::iter::successors(Some(error), |error| (*error).source());
    causes.any(|cause| {
        cause
            .downcast_ref()
            .and_then(io::Error::get_ref)
            .is_some_and(|inner| inner.is::<MetadataRefusal>())
    })
}

fn is_metadata(address: IpAddr) -> bool {
    match address.to_canonical() {
        // Beyond link-local: Alibaba Cloud, Azure's wire server and Oracle's classic service.
        IpAddr::V4(ip) => {
            ip.is_link_local()
                || matches!(
                    ip.octets(),
                    [100, 100, 100, 200] | [168, 63, 129, 16] | [192, 0, 0, 192]
                )
        }
        IpAddr::V6(ip) => match ip.segments() {
            // AWS, Google Cloud and Oracle.
            [0xfd00, 0xec2, ..]
            | [0xfd20, 0xce, .., 0x254]
            | [0xfd00, 0xc1, .., 0xa9fe, 0xa9fe] => true,
            // An IPv4 address inside: NAT64, and the old compatible form.
            [0x64, 0xff9b, ..] | [0, 0, 0, 0, 0, 0, ..] => {
                is_metadata(Ipv4Addr::from_bits(ip.to_bits() as u32).into())
            }
            _ => ip.is_unicast_link_local(),
        },
    }
}

/// These only classify: none of them opens a socket or looks up a name.
#[cfg(test)]
mod tests {
    use super::*;

    fn passes(switch: Option<&str>, host: &str) -> bool {
        MetadataGuard::new(switch)
            .check_url(&Url::parse(&format!("http://{host}/")).unwrap())
            .is_ok()
    }

    #[test]
    fn every_spelling_is_refused_until_the_user_allows_it() {
        let hosts = [
            "169.254.169.254",
            "169.254.170.2",
            "2852039166",
            "0xa9.0xfe.0xa9.0xfe",
            "[::ffff:169.254.169.254]",
            "[64:ff9b::a9fe:a9fe]",
            "[fd00:ec2::254]",
            "[fe80::1]",
            "100.100.100.200",
            "Metadata.Google.Internal.",
        ];
        for host in hosts {
            assert!(
                !passes(None, host) && !passes(Some("0"), host) && passes(Some("1"), host),
                "{host}"
            );
        }
        for host in [
            "127.0.0.1",
            "[::1]",
            "10.0.0.1",
            "169.255.0.1",
            "metadata.example.com",
            "[fd00::1]",
        ] {
            assert!(passes(None, host), "{host}");
        }
    }

    #[test]
    fn a_name_is_refused_if_any_of_its_addresses_is() {
        let found = ["127.0.0.1:80", "169.254.169.254:80"].map(|address| address.parse().unwrap());
        assert!(MetadataGuard::default().screen(found[..1].to_vec()).is_ok());
        assert!(is_metadata_refusal(
            &MetadataGuard::default().screen(found.to_vec()).unwrap_err()
        ));
    }
}
