//! Recovers a file's data key from its records.

use std::collections::BTreeSet;

use crate::age::SecretBytes;
use crate::cipher::Cipher;
use crate::keys::Keys;
use crate::obstacles::{Alteration, Fault};
use crate::records::{KeyGroup, Records};
use crate::shamir;

/// Returns the cipher that has the data key.
pub(crate) fn recover(records: &Records, keys: &Keys) -> Result<Cipher, Fault> {
    let groups = records.key_groups();
    let threshold = records
        .text("shamir_threshold")
        .and_then(|text| text.parse().ok());
    let needed = match threshold {
        Some(threshold @ 2..) if threshold <= groups.len() => threshold,
        _ => groups.len().max(1),
    };
    let mut shares = Vec::new();
    let mut closed_groups = Vec::new();
    for group in &groups {
        match share_of(group, keys) {
            Some(share) => shares.push(share),
            None => closed_groups.push(group),
        }
    }
    let damaged = || Fault::Altered(Alteration::DataKey, records.offset());
    if shares.len() < needed {
        if closed_groups.iter().any(|group| is_for(group, keys)) {
            return Err(damaged());
        }
        return Err(why_closed(&closed_groups, shares.len(), needed, keys));
    }
    let data_key = if groups.len() == 1 {
        shares.pop()
    } else {
        shamir::combine(&shares)
    };
    let cipher = data_key.and_then(|key| Cipher::new(&key));
    cipher.ok_or_else(damaged)
}

/// Like SOPS, this tries every key, whichever recipient the records name.
fn share_of(group: &KeyGroup, keys: &Keys) -> Option<SecretBytes> {
    for recipient in group.age.values() {
        for identity in &keys.identities {
            if let Some(share) = identity.decrypt(recipient.encrypted_share) {
                return Some(share);
            }
        }
    }
    None
}

fn is_for(group: &KeyGroup, keys: &Keys) -> bool {
    keys.identities.iter().any(|identity| {
        let own = identity.recipient();
        group.age.values().any(|named| named.public_key == own)
    })
}

fn why_closed(closed_groups: &[&KeyGroup], opened: usize, needed: usize, keys: &Keys) -> Fault {
    let mut recipients = Vec::new();
    let mut other_kinds = BTreeSet::new();
    let mut groups_for_age = opened;
    for group in closed_groups {
        let count_before = recipients.len();
        other_kinds.extend(&group.other_kinds);
        for recipient in group.age.values() {
            if let Some(kind) = recipient.unusable_kind() {
                other_kinds.insert(kind);
            } else {
                recipients.push(recipient.public_key.to_owned());
            }
        }
        groups_for_age += usize::from(recipients.len() > count_before);
    }
    if groups_for_age < needed && !other_kinds.is_empty() {
        Fault::OtherKinds(other_kinds.into_iter().collect())
    } else if keys.identities.is_empty() {
        Fault::NoKey
    } else if recipients.is_empty() {
        Fault::NoRecipients
    } else {
        Fault::WrongKey {
            recipients,
            opened,
            needed,
        }
    }
}
