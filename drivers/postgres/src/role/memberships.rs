//! The roles that a role belongs to.
//!
//! From PostgreSQL 16 on, a role holds one grant of a group from each grantor, and each grant says
//! for itself whether privileges are inherited. `REVOKE` touches only one grantor's, and the role's
//! `INHERIT` only those made later.

use std::collections::BTreeSet;

use caisson_sdk::{Error, ErrorKind, Result};
use serde::Deserialize;

use crate::name::Name;
use crate::refusal::advise;
use crate::wire::Connection;

pub(super) struct Memberships {
    member: Name,
    grants: Vec<Membership>,
}

#[derive(Deserialize)]
struct Membership {
    group: Name,
    grantor: Name,
    /// This is `None` before PostgreSQL 16, where a group has one grant and the role's own
    /// attribute decides.
    inherits: Option<bool>,
    /// The grant gives only the right to administer the group. A role's creator gets such a grant.
    is_admin_only: bool,
    may_act_for_grantor: bool,
}

impl Memberships {
    pub(super) fn read(db: &mut Connection, member: &Name) -> Result<Self> {
        // A grant that the member made to itself depends on its other grants, so it has to be
        // revoked first.
        let grants = db.rows(&format!(
            r#"SELECT pg_get_userbyid(roleid) AS "group", pg_get_userbyid(grantor) AS grantor,
                   columns -> 'inherit_option' AS inherits,
                   columns
                     @> '{{"admin_option": true, "inherit_option": false, "set_option": false}}'
                     AS is_admin_only,
                   coalesce(pg_has_role(grantor, 'USAGE'), false) AS may_act_for_grantor
               FROM pg_auth_members AS membership, to_jsonb(membership) AS columns
               WHERE member = (SELECT oid FROM pg_roles WHERE rolname = {})
                 ORDER BY grantor <> member"#,
            member.literal()
        ))?;
        Ok(Self {
            member: member.clone(),
            grants,
        })
    }

    pub(super) fn groups(&self) -> BTreeSet<Name> {
        self.grants
            .iter()
            .map(|grant| grant.group.clone())
            .collect()
    }

    /// Returns the groups that the role is a member of, and does not merely administer.
    pub(super) fn joined_groups(&self) -> BTreeSet<Name> {
        self.grants
            .iter()
            .filter(|grant| !grant.is_admin_only)
            .map(|grant| grant.group.clone())
            .collect()
    }

    /// Returns whether any grant passes privileges on, whatever the role's own attribute says.
    pub(super) fn has_inheriting_grant(&self) -> bool {
        self.grants.iter().any(|grant| grant.inherits == Some(true))
    }

    /// Returns the groups whose privileges no grant passes on, whatever the role's own attribute
    /// says.
    pub(super) fn uninherited_groups(&self) -> BTreeSet<Name> {
        let mut groups = self.groups();
        for grant in self
            .grants
            .iter()
            .filter(|grant| grant.inherits != Some(false))
        {
            groups.remove(&grant.group);
        }
        groups
    }

    pub(super) fn set_groups(&self, db: &mut Connection, wanted: &BTreeSet<Name>) -> Result<()> {
        for grant in self
            .grants
            .iter()
            .filter(|grant| !wanted.contains(&grant.group))
        {
            self.revoke(db, "", grant)
                .map_err(|error| error.at("memberOf"))?;
        }
        for group in wanted.difference(&self.groups()) {
            db.execute(&format!("GRANT {group} TO {}", self.member))
                .map_err(|error| error.at("memberOf"))?;
        }
        Ok(())
    }

    pub(super) fn stop_inheriting(&self, db: &mut Connection) -> Result<()> {
        for grant in self
            .grants
            .iter()
            .filter(|grant| grant.inherits == Some(true))
        {
            self.revoke(db, "INHERIT OPTION FOR", grant)
                .map_err(|error| error.at("inherit"))?;
        }
        Ok(())
    }

    /// Changes an existing grant where the login may, and otherwise adds one of the login's own.
    pub(super) fn start_inheriting(
        &self,
        db: &mut Connection,
        groups: &BTreeSet<Name>,
    ) -> Result<()> {
        for group in groups.intersection(&self.uninherited_groups()) {
            let mut sql = format!("GRANT {group} TO {} WITH INHERIT TRUE", self.member);
            let changeable = self
                .grants
                .iter()
                .filter(|grant| grant.group == *group && grant.may_act_for_grantor);
            if let Some(grant) = changeable.min_by_key(|grant| grant.is_admin_only) {
                sql += &format!(" GRANTED BY {}", grant.grantor);
            }
            db.execute(&sql).map_err(|error| error.at("inherit"))?;
        }
        Ok(())
    }

    fn revoke(&self, db: &mut Connection, option: &str, grant: &Membership) -> Result<()> {
        let mut sql = format!("REVOKE {option} {} FROM {}", grant.group, self.member);
        if grant.inherits.is_some() {
            sql += &format!(" GRANTED BY {}", grant.grantor);
        }
        db.execute(&sql).map_err(|error| grant.explain(error))
    }
}

impl Membership {
    fn explain(&self, error: Error) -> Error {
        let (group, grantor) = (self.group.shown(), self.grantor.shown());
        let error = error.context(format!(
            "cannot change the membership of {group} that {grantor} granted"
        ));
        if error.kind == ErrorKind::Forbidden && !self.may_act_for_grantor {
            return advise(
                error,
                "Make the login a member of the grantor, or have the grantor revoke it",
            );
        }
        error
    }
}
