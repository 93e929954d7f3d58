//! The life of an `aws.route53_record`.

use std::time::Duration;

use caisson_sdk::{
    Change, Diff, Draft, Error, ErrorKind, Field, IdScope, Listed, Listing, Object, Prior,
    Progress, Resource, Result, TypeDescription,
};
use serde_json::json;

use super::check::check;
use super::key::Key;
use super::name::{Name, ZoneId};
use super::propagation::Propagation;
use super::record::{DEFAULT_TTL_SECONDS, Outputs, Record};
use super::requests::{self, Edit};
use super::{live, values, wire};
use crate::account::Account;
use crate::xml::Xml;

impl Resource for Record {
    type Driver = Account;
    type Outputs = Outputs;

    const NAME: &'static str = "route53_record";
    const UPSERT: bool = true;
    const LISTABLE: bool = true;
    /// Route 53 refuses to create a set whose key is taken.
    const REPEATABLE_CREATE: bool = true;
    /// A list shows a change at once, even while the name servers do not.
    const READ_LAG: Duration = Duration::ZERO;

    fn refine_description(description: &mut TypeDescription) {
        description.id_scope = IdScope::Fields(Vec::new());
        description.details = "It needs the IAM actions route53:ListResourceRecordSets, \
            route53:ChangeResourceRecordSets and route53:GetChange."
            .into();
    }

    fn create(self, account: &mut Account, _token: &str) -> Result<Progress<Self>> {
        let edits = [Edit::Create(wire::write(&self)?)];
        make(account, &Key::of(&self), None, &edits)
    }

    fn read(account: &mut Account, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        live::look(account, &Key::parse(&prior.id)?)
    }

    fn find(
        account: &mut Account,
        config: &Draft,
        _token: Option<&str>,
    ) -> Result<Option<Object<Self>>> {
        let key = Key::of_draft(config)?
            .ok_or_else(|| Error::invalid("the record's zone, name or type is not known yet"))?;
        live::look(account, &key)
    }

    fn import(account: &mut Account, id: &str, _config: &Draft) -> Result<Option<Object<Self>>> {
        live::look(account, &Key::parse(id)?)
    }

    fn update(
        self,
        account: &mut Account,
        prior: Prior<Self>,
        _token: &str,
    ) -> Result<Progress<Self>> {
        let key = Key::parse(&prior.id)?;
        let old = set_to_change(account, &key)?;
        if let Some(part) = wire::unknown_part(&old) {
            return Err(Error::other(format!(
                "the live record has a `{part}`, which this driver does not know and an update \
                 would drop; change the record where it was made"
            )));
        }
        let new = wire::write(&self)?;
        // A zone's guardrails may refuse any delete, so that is kept for what an upsert cannot do.
        let edits = if wire::read(&key.zone_id, &old)?.routing_policy() == self.routing_policy() {
            vec![Edit::Upsert(new)]
        } else {
            vec![Edit::Delete(wire::repeat(&old)), Edit::Create(new)]
        };
        make(account, &key, Some(&key), &edits)
    }

    /// Swaps the sets in one batch, so that the name never goes unanswered.
    fn replace(
        self,
        account: &mut Account,
        prior: Prior<Self>,
        _token: &str,
    ) -> Result<Progress<Self>> {
        let (old_key, key) = (Key::parse(&prior.id)?, Key::of(&self));
        if old_key.zone_id != key.zone_id {
            return Err(Error::other(
                "one batch cannot move a record to another zone; this is a bug in the driver",
            ));
        }
        let edits = [
            deletion(account, &old_key)?,
            Edit::Create(wire::write(&self)?),
        ];
        make(account, &key, Some(&old_key), &edits)
    }

    fn delete(account: &mut Account, prior: Prior<Self>, _token: &str) -> Result<Progress<Self>> {
        let key = Key::parse(&prior.id)?;
        let edits = [deletion(account, &key)?];
        match requests::change(account, &key.zone_id, &edits) {
            Ok(change_id) => Propagation::start(change_id, None),
            // Route 53 has one code for every refusal, so a read has to tell why.
            Err(failure) if failure.error.kind == ErrorKind::Invalid => {
                match requests::find(account, &key) {
                    Ok(None) => Err(gone()),
                    _ => Err(failure.error),
                }
            }
            Err(failure) => Err(failure.error),
        }
    }

    fn diff(
        _account: &mut Account,
        config: &Draft,
        prior: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        check(config)?;
        if let Some(name) = config.known::<Name>("name")? {
            diff.output("fqdn", name.to_string());
        }
        if let Some(key) = Key::of_draft(config)? {
            (diff.id, diff.identity) = (Some(key.to_string()), Some(key.to_string()));
        }
        let Some(Prior { live, .. }) = prior else {
            return Ok(());
        };
        diff.owns_replace = config.known::<ZoneId>("zoneId")?.as_ref() == Some(&live.zone_id);
        if let Field::Known(wanted) = config.field::<Vec<String>>("values")?
            && values::are_same(live.record_type, &live.values, &wanted)
        {
            diff.ignore("values");
        }
        let has_default_ttl = config.field::<u32>("ttl")? == Field::Unset
            && config.is_known("alias")
            && config.json()["alias"].is_null();
        if has_default_ttl {
            diff.ignore("ttl");
            // In the simulator, a live record has only what its config had.
            let live_ttl = live.ttl.unwrap_or(DEFAULT_TTL_SECONDS);
            if live_ttl != DEFAULT_TTL_SECONDS || live.alias.is_some() {
                let (old, new) = (json!(live.ttl), json!(DEFAULT_TTL_SECONDS));
                diff.changes.push(Change::new("ttl", &old, &new));
            }
        }
        Ok(())
    }

    fn poll(account: &mut Account, operation: &str) -> Result<Progress<Self>> {
        serde_json::from_str::<Propagation>(operation)?.poll(account)
    }

    fn list(
        account: &mut Account,
        filter: &Draft,
        page: Option<&str>,
    ) -> Result<Listing<Listed<Self>>> {
        live::list(account, filter, page)
    }
}

/// Sends edits that end with the set `key` in place. `old_key` is the set that they change.
fn make(
    account: &Account,
    key: &Key,
    old_key: Option<&Key>,
    edits: &[Edit],
) -> Result<Progress<Record>> {
    let failure = match requests::change(account, &key.zone_id, edits) {
        Ok(change_id) => return Propagation::start(change_id, Some(key)),
        Err(failure) => failure,
    };
    // Route 53 has one code for every refusal, so a read has to tell why.
    if failure.has_code("InvalidChangeBatch")
        && old_key != Some(key)
        && let Ok(Some(_)) = requests::find(account, key)
    {
        let message = format!("the zone already has this {} record", key.record_type);
        return Err(Error::already_exists(message).changed_nothing());
    }
    Err(failure.error)
}

fn deletion(account: &Account, key: &Key) -> Result<Edit> {
    let set = set_to_change(account, key)?;
    if live::is_zones_own(account, key)? {
        return Err(Error::other(format!(
            "a hosted zone's own {} record goes only with the zone; give the resource \
             `deletionPolicy: retain`, so that it is forgotten instead",
            key.record_type
        )));
    }
    Ok(Edit::Delete(wire::repeat(&set)))
}

/// Reads the set afresh, since an upsert would bring back one that is gone, and a delete has to
/// repeat it exactly.
fn set_to_change(account: &Account, key: &Key) -> Result<Xml> {
    let set = requests::find(account, key)?.ok_or_else(gone)?;
    if set.optional(wire::TRAFFIC_POLICY).is_some() {
        return Err(Error::other(
            "the record belongs to a traffic policy instance; change or delete that instead",
        ));
    }
    Ok(set)
}

fn gone() -> Error {
    Error::not_found("the record no longer exists").changed_nothing()
}
