//! Functions on IP prefixes.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use crate::data::{Failure, Outcome, Value, fail};

struct Prefix {
    network: u128,
    /// An address has this many bits, which is 32 or 128.
    width: u32,
    host_bits: u32,
}

/// Returns the number whose lowest `bits` bits are set.
fn mask(bits: u32) -> u128 {
    u128::MAX.checked_shr(u128::BITS - bits).unwrap_or(0)
}

/// A larger number is a float, which has lost the digits that an address needs.
fn position(value: &Value) -> Outcome<i128> {
    let exact = value.to_number()?.as_i128();
    exact.ok_or_else(|| {
        Failure::new(format!(
            "{} is not a whole number that fits 64 bits",
            value.quoted()
        ))
    })
}

fn decimal<T: FromStr>(digits: &str) -> Option<T> {
    if digits.starts_with('+') {
        return None;
    }
    digits.parse().ok()
}

/// Terraform allows leading zeros, which do not make a part octal.
fn padded_v4(address: &str) -> Option<IpAddr> {
    let parts: Vec<u8> = address.split('.').map(decimal).collect::<Option<_>>()?;
    <[u8; 4]>::try_from(parts).ok().map(IpAddr::from)
}

impl Prefix {
    fn from_value(value: &Value) -> Outcome<Self> {
        Self::parse(&value.to_text()?).ok_or_else(|| {
            Failure::new(format!(
                "{} is not a prefix such as 10.0.0.0/16",
                value.quoted()
            ))
        })
    }

    fn parse(text: &str) -> Option<Self> {
        let (address, length) = text.split_once('/')?;
        let (bits, width) = match address.parse().ok().or_else(|| padded_v4(address))? {
            IpAddr::V4(address) => (address.to_bits().into(), Ipv4Addr::BITS),
            IpAddr::V6(address) => (address.to_bits(), Ipv6Addr::BITS),
        };
        let host_bits = width.checked_sub(decimal(length)?)?;
        Some(Self {
            network: bits & !mask(host_bits),
            width,
            host_bits,
        })
    }

    fn address(&self, offset: u128) -> IpAddr {
        let bits = self.network | offset;
        if self.width == Ipv4Addr::BITS {
            Ipv4Addr::from_bits(bits as u32).into()
        } else {
            Ipv6Addr::from_bits(bits).into()
        }
    }
}

/// A negative number counts back from the end.
pub(super) fn cidrhost(arguments: &[Value]) -> Outcome<Value> {
    let (prefix, host) = (Prefix::from_value(&arguments[0])?, position(&arguments[1])?);
    let distance = if host < 0 { !host } else { host };
    if distance as u128 > mask(prefix.host_bits) {
        return fail(format!(
            "the prefix has no room for host {}",
            arguments[1].quoted()
        ));
    }
    Ok(prefix
        .address(host as u128 & mask(prefix.host_bits))
        .to_string()
        .into())
}

pub(super) fn cidrsubnet(arguments: &[Value]) -> Outcome<Value> {
    let (prefix, added, subnet) = (
        Prefix::from_value(&arguments[0])?,
        arguments[1].to_integer()?,
        position(&arguments[2])?,
    );
    let Some(host_bits) = u32::try_from(added)
        .ok()
        .and_then(|added| prefix.host_bits.checked_sub(added))
    else {
        return fail(format!(
            "the prefix cannot be extended by {} bits",
            arguments[1].quoted()
        ));
    };
    let Some(subnet) = u128::try_from(subnet)
        .ok()
        .filter(|subnet| *subnet <= mask(added as u32))
    else {
        return fail(format!(
            "the added bits have no room for subnet {}",
            arguments[2].quoted()
        ));
    };
    let address = prefix.address(subnet.checked_shl(host_bits).unwrap_or(0));
    Ok(format!("{address}/{}", prefix.width - host_bits).into())
}
