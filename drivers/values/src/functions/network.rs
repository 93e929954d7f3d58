//! Functions on IP prefixes.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use crate::data::{Failure, Outcome, Value, budget, fail};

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
        let Self { network, width, .. } = Self::parse_address(address)?;
        let host_bits = width.checked_sub(decimal(length)?)?;
        Some(Self {
            network: network & !mask(host_bits),
            width,
            host_bits,
        })
    }

    /// Returns the prefix that holds just this address.
    fn parse_address(text: &str) -> Option<Self> {
        let (network, width) = match text.parse().ok().or_else(|| padded_v4(text))? {
            IpAddr::V4(address) => (address.to_bits().into(), Ipv4Addr::BITS),
            IpAddr::V6(address) => (address.to_bits(), Ipv6Addr::BITS),
        };
        Some(Self {
            network,
            width,
            host_bits: 0,
        })
    }

    /// Turns a prefix inside `::ffff:0:0/96` into the IPv4 prefix that it stands for.
    fn unmapped(self) -> Self {
        match Ipv6Addr::from_bits(self.network).to_ipv4_mapped() {
            Some(address) => Self {
                network: address.to_bits().into(),
                width: Ipv4Addr::BITS,
                ..self
            },
            None => self,
        }
    }

    /// Returns how many bits are left for hosts once the prefix is longer by this number.
    fn host_bits_after(&self, added: &Value) -> Outcome<u32> {
        let bits = u32::try_from(added.to_integer()?).ok();
        bits.and_then(|bits| self.host_bits.checked_sub(bits))
            .ok_or_else(|| {
                Failure::new(format!(
                    "the prefix cannot be extended by {} bits",
                    added.quoted()
                ))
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
    let prefix = Prefix::from_value(&arguments[0])?;
    let host_bits = prefix.host_bits_after(&arguments[1])?;
    let subnet = position(&arguments[2])?;
    let Some(subnet) = u128::try_from(subnet)
        .ok()
        .filter(|subnet| *subnet <= mask(prefix.host_bits - host_bits))
    else {
        return fail(format!(
            "the added bits have no room for subnet {}",
            arguments[2].quoted()
        ));
    };
    let address = prefix.address(subnet.checked_shl(host_bits).unwrap_or(0));
    Ok(format!("{address}/{}", prefix.width - host_bits).into())
}

/// Gives each subnet the first free place after the one before it.
pub(super) fn cidrsubnets(arguments: &[Value]) -> Outcome<Value> {
    let prefix = Prefix::from_value(&arguments[0])?;
    let mut subnets = Vec::new();
    let mut first_free = Some(0u128);
    for added in &arguments[1..] {
        let host_bits = prefix.host_bits_after(added)?;
        if host_bits == prefix.host_bits {
            return fail("each subnet must extend the prefix by at least 1 bit");
        }
        let start = first_free.and_then(|free| free.checked_next_multiple_of(1 << host_bits));
        let Some(start) = start.filter(|start| *start <= mask(prefix.host_bits)) else {
            return fail(format!(
                "the prefix has no room left for subnet {}",
                subnets.len() + 1
            ));
        };
        first_free = start.checked_add(1 << host_bits);
        let subnet = format!("{}/{}", prefix.address(start), prefix.width - host_bits);
        budget::spend_text(subnet.len())?;
        subnets.push(subnet.into());
    }
    Ok(Value::list(subnets))
}

pub(super) fn cidrnetmask(arguments: &[Value]) -> Outcome<Value> {
    let prefix = Prefix::from_value(&arguments[0])?;
    if prefix.width != Ipv4Addr::BITS {
        return fail("only an IPv4 prefix has a netmask");
    }
    let netmask = Ipv4Addr::from_bits(!mask(prefix.host_bits) as u32);
    Ok(netmask.to_string().into())
}

/// The second argument is an address or a prefix.
pub(super) fn cidrcontains(arguments: &[Value]) -> Outcome<Value> {
    let (outer, text) = (Prefix::from_value(&arguments[0])?, arguments[1].to_text()?);
    let Some(inner) = Prefix::parse(&text).or_else(|| Prefix::parse_address(&text)) else {
        return fail(format!(
            "{} is neither an address nor a prefix",
            arguments[1].quoted()
        ));
    };
    let (outer, inner) = (outer.unmapped(), inner.unmapped());
    if inner.width != outer.width {
        return fail("one argument is IPv4, and the other is IPv6");
    }
    let starts_inside = inner.network & !mask(outer.host_bits) == outer.network;
    Ok((starts_inside && inner.host_bits <= outer.host_bits).into())
}
