//! Reads the hosts and ports under `allow.tcp`, and checks connections against them.

use caisson_model::setup::TCP_CAVEAT;
use url::Host;

use super::denial::Denial;
use crate::text::quoted;

#[derive(Default)]
pub(crate) struct TcpGrants(Vec<(Host, u16)>);

impl TcpGrants {
    pub(crate) fn new(entries: &[String]) -> Result<Self, String> {
        let mut addresses = Vec::new();
        for entry in entries {
            let Some(address) = parse_address(entry) else {
                return Err(format!(
                    "{} under `allow.tcp` is not like `db.example.com:5432` or `[::1]:5432`",
                    quoted(entry)
                ));
            };
            addresses.push(address);
        }
        Ok(Self(addresses))
    }

    /// Gives the host as it was matched, which is the one to connect to.
    pub(crate) fn check(&self, host: &str, port: u16) -> Result<Host, Denial> {
        let parsed = host.parse().map(Host::Ipv6).or_else(|_| Host::parse(host));
        let denial =
            |host: &str| Denial::of(format!("connect to {}", quoted(&format!("{host}:{port}"))));
        match parsed {
            Ok(host) if self.0.contains(&(host.clone(), port)) => Ok(host),
            Ok(host) => Err(denial(&host.to_string())
                .allowed_by("tcp", format!("{host}:{port}"))
                .with_caveat(TCP_CAVEAT)),
            Err(_) => Err(denial(host).because("that is not a host name")),
        }
    }
}

fn parse_address(entry: &str) -> Option<(Host, u16)> {
    let (host, port) = entry.rsplit_once(':')?;
    let port = port.parse().ok()?;
    if host.contains('*') || port == 0 {
        return None;
    }
    Some((Host::parse(host).ok()?, port))
}
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_match_in_any_spelling_and_ports_exactly() {
        let grants = TcpGrants::new(&["DB.example.com:5432".into(), "[::1]:1".into()]).unwrap();
        for (host, port) in [("db.EXAMPLE.com", 5432), ("::1", 1), ("[0::1]", 1)] {
            assert!(grants.check(host, port).is_ok(), "{host}");
        }
        for (host, port) in [
            ("db.example.com", 5433),
            ("db.example.com.test", 5432),
            ("a@db.example.com", 5432),
            ("", 1),
        ] {
            assert!(grants.check(host, port).is_err(), "{host}");
        }
    }

    #[test]
    fn malformed_entries_are_refused() {
        for entry in [
            "db",
            "db:",
            ":1",
            "db:0",
            "db:65536",
            "*:1",
            "::1:1",
            "tcp://db:1",
        ] {
            assert!(TcpGrants::new(&[entry.into()]).is_err(), "{entry}");
        }
    }
}
