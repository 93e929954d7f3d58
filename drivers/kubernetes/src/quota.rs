//! Tells whether a quota would have room for a new object once the old one is gone.
//!
//! The server gives the figures only in its message:
//! `exceeded quota: NAME, requested: a=1,b=2Gi, used: …, limited: …`.

use std::collections::BTreeMap;

use crate::quantity;

/// Takes the quota's refusals of the new object and of a second copy of the old one.
pub(crate) fn has_room_after_swap(new_refusal: &str, old_refusal: &str) -> bool {
    let (Some(new), Some(old)) = (Excess::parse(new_refusal), Excess::parse(old_refusal)) else { return false };
    let fits = |(resource, requested): (&&str, &i128)| {
        let (Some(used), Some(limit)) = (new.used.get(resource), new.limited.get(resource)) else { return false };
        let freed = old.requested.get(resource).copied().unwrap_or(0);
        used.saturating_sub(freed).saturating_add(*requested) <= *limit
    };
    new.quota == old.quota && new.requested.iter().all(fits)
}

struct Excess<'a> {
    quota: &'a str,
    requested: BTreeMap<&'a str, i128>,
    used: BTreeMap<&'a str, i128>,
    limited: BTreeMap<&'a str, i128>,
}

impl<'a> Excess<'a> {
    fn parse(message: &'a str) -> Option<Self> {
        let (_, rest) = message.split_once("exceeded quota: ")?;
        let (quota, rest) = rest.split_once(", requested: ")?;
        let (requested, rest) = rest.split_once(", used: ")?;
        let (used, limited) = rest.split_once(", limited: ")?;
        Some(Self { quota, requested: amounts(requested)?, used: amounts(used)?, limited: amounts(limited)? })
    }
}

fn amounts(list: &str) -> Option<BTreeMap<&str, i128>> {
    let mut amounts = BTreeMap::new();
    for entry in list.split(',') {
        let (resource, amount) = entry.split_once('=')?;
        amounts.insert(resource, quantity::billionths(&amount.into())?);
    }
    Some(amounts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_old_object_frees_only_what_it_takes() {
        let refusal = |size| format!("exceeded quota: q, requested: disk={size}, used: disk=9Gi, limited: disk=10Gi");
        assert!(has_room_after_swap(&refusal("5Gi"), &refusal("4Gi")));
        assert!(!has_room_after_swap(&refusal("6Gi"), &refusal("4Gi")));
        assert!(!has_room_after_swap("status unknown for quota: q", &refusal("4Gi")));
    }
}
