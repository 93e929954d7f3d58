//! The life of an `aws.acm_certificate`.

use std::time::Duration;

use caisson_sdk::{
    Diff, Draft, Error, ErrorKind, IdScope, Listed, Listing, Object, Prior, Progress, Resource,
    Result, TypeDescription,
};

use super::certificate::{Certificate, Outputs, Tags, with_defaults};
use super::search::known_or_empty;
use super::setup::Setup;
use super::{diff, live, requests, search};
use crate::account::Account;

/// ACM goes on counting a certificate as in use for some minutes after its last user let it go.
const IN_USE_DELAY: Duration = Duration::from_secs(5);

impl Resource for Certificate {
    type Driver = Account;
    type Outputs = Outputs;

    const NAME: &'static str = "acm_certificate";
    const LISTABLE: bool = true;
    const TOKEN_LIFETIME: Option<Duration> = Some(Duration::from_secs(3600));
    const UNCHECKED: &'static str = "A certificate's options, and whether ACM will be able to \
        renew it, are not read.";

    fn refine_description(description: &mut TypeDescription) {
        description.id_scope = IdScope::Fields(Vec::new());
        description.details = "It needs the IAM actions acm:RequestCertificate, \
            acm:DescribeCertificate, acm:ListTagsForCertificate, acm:AddTagsToCertificate, \
            acm:RemoveTagsFromCertificate and acm:DeleteCertificate. A lookup needs \
            acm:ListCertificates."
            .into();
    }

    fn create(self, account: &mut Account, token: &str) -> Result<Progress<Self>> {
        Setup::start(requests::request(account, &self, token)?, self)
    }

    fn read(account: &mut Account, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        live::look(account, &prior.id, &prior.applied.tags)
    }

    fn find(
        account: &mut Account,
        config: &Draft,
        token: Option<&str>,
    ) -> Result<Option<Object<Self>>> {
        // Any number of certificates may have one name, and none shows its token. So a lost create
        // is found only by sending it again.
        if token.is_some() {
            return Ok(None);
        }
        search::find_issued(account, config)
    }

    fn import(account: &mut Account, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        live::check_arn(account, id)?;
        let Some(detail) = requests::describe(account, id)? else {
            return Ok(None);
        };
        if !detail.can_be_managed() {
            return Err(Error::invalid(
                "this certificate was uploaded, is private or belongs to another service, so it \
                 could not be made again; read it with a lookup, or use its ARN as it is",
            ));
        }
        detail.with_tags(account, &known_or_empty(config, "tags")?)
    }

    fn update(
        self,
        account: &mut Account,
        prior: Prior<Self>,
        _token: &str,
    ) -> Result<Progress<Self>> {
        let all_tags = with_defaults(&account.settings.default_tags, &self.tags);
        change_tags(account, &prior.id, &prior.outputs.all_tags, &all_tags)?;
        // A read might not show the new tags yet, and nothing else has changed.
        let mut object = prior.into_object();
        object.config.tags = self.tags;
        object.outputs.all_tags = all_tags;
        Ok(object.into())
    }

    fn delete(account: &mut Account, prior: Prior<Self>, _token: &str) -> Result<Progress<Self>> {
        match requests::delete(account, &prior.id) {
            Ok(()) => Ok(Progress::done()),
            Err(failure) if failure.has_code("ResourceInUseException") => {
                Err(in_use(account, &prior.id))
            }
            Err(failure) => Err(failure.error),
        }
    }

    fn diff(
        account: &mut Account,
        config: &Draft,
        prior: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        diff::diff(account, config, prior, diff)
    }

    fn poll(account: &mut Account, operation: &str) -> Result<Progress<Self>> {
        serde_json::from_str::<Setup>(operation)?.poll(account)
    }

    fn list(
        account: &mut Account,
        filter: &Draft,
        page: Option<&str>,
    ) -> Result<Listing<Listed<Self>>> {
        search::list(account, filter, page)
    }
}

/// Removes first, since a certificate may have only so many tags.
fn change_tags(account: &Account, arn: &str, old: &Tags, new: &Tags) -> Result<()> {
    let removed: Vec<_> = old.keys().filter(|key| !new.contains_key(*key)).collect();
    if !removed.is_empty() {
        requests::remove_tags(account, arn, &removed)?;
    }
    let mut changed = new.clone();
    changed.retain(|key, value| old.get(key) != Some(value));
    if changed.is_empty() {
        return Ok(());
    }
    match requests::add_tags(account, arn, &changed) {
        Err(error) if !removed.is_empty() => Err(error.after_a_change()),
        result => result,
    }
}

/// The error names a delay, so the host keeps trying for as long as it would a throttled call.
fn in_use(account: &Account, arn: &str) -> Error {
    let users = match requests::describe(account, arn) {
        Ok(Some(detail)) if !detail.in_use_by.is_empty() => detail.in_use_by.join(", "),
        _ => "another AWS resource".to_owned(),
    };
    let mut error = Error::new(
        ErrorKind::Transient,
        format!(
            "the certificate is still in use by {users}; to replace one that is in use, give it \
             `createBeforeDestroy: true`"
        ),
    );
    error.retry_after = Some(IN_USE_DELAY);
    error.changed_nothing()
}
