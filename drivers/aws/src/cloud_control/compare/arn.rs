//! Tells whether an ARN and a name mean the same object.

use serde_json::Value;

use crate::cloud_control::schema::TypeSchema;

#[derive(Clone, Copy)]
pub(super) struct Arn<'a> {
    service: &'a str,
    region: &'a str,
    account: &'a str,
    resource: &'a str,
}

impl<'a> Arn<'a> {
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        let mut parts = text.strip_prefix("arn:")?.splitn(5, ':').skip(1);
        Some(Self {
            service: parts.next()?,
            region: parts.next()?,
            account: parts.next()?,
            resource: parts.next()?,
        })
    }

    /// Returns the account, if this is the ARN of a whole account.
    pub(super) fn as_account(self) -> Option<&'a str> {
        (self.service == "iam" && self.resource == "root").then_some(self.account)
    }

    /// Returns whether `name` is the whole resource, or all of it but its type. A shorter ending
    /// would not do: `function:a:live` and `function:b:live` share one.
    fn is_named(self, name: &str) -> bool {
        if self.resource == name {
            return true;
        }
        let typed = self.resource.trim_start_matches('/');
        let Some((_, own_name)) = typed.split_once(['/', ':']) else {
            return false;
        };
        match self.service {
            // A bucket's ARN has no type, so what follows the slash is an object's key.
            "s3" if self.account.is_empty() => false,
            // An IAM name is unique in its account, whatever its path is.
            "iam" => own_name == name || own_name.rsplit('/').next() == Some(name),
            _ => own_name == name,
        }
    }
}

/// The account and the region in which a bare name is looked up. Either is empty if the object's
/// own ARN does not tell.
#[derive(Clone, Copy, Default)]
pub(super) struct Home<'a> {
    region: &'a str,
    account: &'a str,
}

impl<'a> Home<'a> {
    pub(super) fn of(schema: &TypeSchema, live: &'a Value) -> Self {
        let root = schema.root();
        for (key, value) in live.as_object().into_iter().flatten() {
            if let Some(arn) = value.as_str().and_then(Arn::parse)
                && !arn.account.is_empty()
                && root.field(key).is_read_only()
            {
                return Self {
                    region: arn.region,
                    account: arn.account,
                };
            }
        }
        Self::default()
    }

    /// Returns whether one text is an ARN, and the other a name for the same object.
    pub(super) fn has_both_names(self, left: &str, right: &str) -> bool {
        let (arn, name) = match (Arn::parse(left), Arn::parse(right)) {
            (Some(arn), None) => (arn, right),
            (None, Some(arn)) => (arn, left),
            _ => return false,
        };
        arn.as_account() == Some(name) || (arn.is_named(name) && self.holds(arn))
    }

    /// Returns whether the live value is an ARN in another account or region than the config means.
    pub(super) fn rules_out(self, config: &Value, live: &Value) -> bool {
        let Some(found) = live.as_str().and_then(Arn::parse) else {
            return false;
        };
        match config.as_str().and_then(Arn::parse) {
            Some(wanted) => (wanted.region, wanted.account) != (found.region, found.account),
            None => !self.holds(found),
        }
    }

    fn holds(self, arn: Arn) -> bool {
        let agree = |own: &str, other: &str| own.is_empty() || other.is_empty() || own == other;
        agree(self.region, arn.region) && agree(self.account, arn.account)
    }
}
