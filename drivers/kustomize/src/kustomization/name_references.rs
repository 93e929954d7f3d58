//! Pointing each reference at the name that its object has ended up with.

use std::collections::{BTreeMap, BTreeSet};

use caisson_common::data::{Failure, Outcome, Text};

use super::configuration::Configuration;
use super::defaults::{self, NameReference};
use super::resource::Resource;
use crate::id::{Id, TypeFilter};
use crate::tree::Tree;

/// An object's names, apart from the object, which is being changed.
struct Names {
    id: Id,
    first_id: Id,
    earlier_ids: Vec<Id>,
    prefixes: Vec<Text>,
    suffixes: Vec<Text>,
}

pub(super) fn update(resources: &mut [Resource], configuration: &Configuration) -> Outcome<()> {
    let all: Vec<_> = resources.iter().map(Names::of).collect();
    let mut by_earlier_name: BTreeMap<Text, Vec<&Names>> = BTreeMap::new();
    for names in &all {
        let earlier: BTreeSet<_> = names.earlier_ids.iter().map(|id| &id.name).collect();
        for name in earlier {
            by_earlier_name.entry(name.clone()).or_default().push(names);
        }
    }
    if by_earlier_name.is_empty() {
        return Ok(());
    }
    let defaults = defaults::name_references();
    let added = configuration.added_name_references().iter();
    let added: Vec<_> = added.filter(|added| !defaults.contains(added)).collect();
    for (resource, names) in resources.iter_mut().zip(&all) {
        let referrer = Referrer {
            names,
            all: &all,
            by_earlier_name: &by_earlier_name,
            role: role_type(&resource.tree),
            subject_namespaces: subject_namespaces(&resource.tree),
        };
        for reference in defaults.iter().chain(added.iter().copied()) {
            if reference.field.types.fits(&names.first_id) {
                let mut visit = |field: &mut Tree| referrer.update(field, reference);
                resource
                    .edit(|tree| reference.field.walk(tree, false, &mut visit))
                    .map_err(|failure| failure.at(|| resource.origin.place(&[])))?;
            }
        }
    }
    Ok(())
}

impl Names {
    fn of(resource: &Resource) -> Self {
        Self {
            id: resource.id(),
            first_id: resource.first_id(),
            earlier_ids: resource.earlier_ids.clone(),
            prefixes: resource.prefixes.clone(),
            suffixes: resource.suffixes.clone(),
        }
    }

    fn has_been(&self, types: &TypeFilter) -> bool {
        self.earlier_ids.iter().any(|id| types.fits(id))
    }

    /// Returns whether the same overlays have renamed the two, as far as the outer ones go.
    fn is_renamed_like(&self, other: &Self, allows_none: bool) -> bool {
        let agree = |ours: &[Text], theirs: &[Text]| {
            if ours.is_empty() != theirs.is_empty() {
                return allows_none;
            }
            ours.ends_with(theirs) || theirs.ends_with(ours)
        };
        agree(&self.prefixes, &other.prefixes) && agree(&self.suffixes, &other.suffixes)
    }
}

fn role_type(object: &Tree) -> TypeFilter {
    if object.at(&["roleRef", "apiGroup"]).is_none() {
        return TypeFilter::default();
    }
    TypeFilter {
        group: object.text_at(&["roleRef", "apiGroup"]),
        version: Text::default(),
        kind: object.text_at(&["roleRef", "kind"]),
    }
}

/// A RoleBinding may refer to the ServiceAccounts of other namespaces.
fn subject_namespaces(object: &Tree) -> Vec<Text> {
    let mut namespaces = Vec::new();
    if &*object.text_at(&["kind"]) == "RoleBinding" {
        for subject in object.get("subjects").map_or(&[][..], Tree::items) {
            if &*subject.text_at(&["kind"]) == "ServiceAccount"
                && subject.get("namespace").is_some()
            {
                namespaces.push(subject.text_at(&["namespace"]));
            }
        }
    }
    namespaces
}

struct Referrer<'a> {
    names: &'a Names,
    all: &'a [Names],
    by_earlier_name: &'a BTreeMap<Text, Vec<&'a Names>>,
    role: TypeFilter,
    subject_namespaces: Vec<Text>,
}

impl<'a> Referrer<'a> {
    fn update(&self, field: &mut Tree, reference: &NameReference) -> Outcome<()> {
        match field {
            Tree::List(items) => items
                .iter_mut()
                .try_for_each(|item| self.update(item, reference)),
            Tree::Map(_) => self.update_name_and_namespace(field, reference),
            Tree::Scalar(_) => {
                let name = field.text_at(&[]);
                let candidates = self.candidates(&name, reference);
                match self.choose(candidates, |one, other| one.name == other.name)? {
                    Some(target) if target.name != name => field.set_text(&target.name),
                    _ => Ok(()),
                }
            }
        }
    }

    fn update_name_and_namespace(
        &self,
        field: &mut Tree,
        reference: &NameReference,
    ) -> Outcome<()> {
        if field.get("name").is_none() {
            return Err(Failure::new("the reference has no `name`"));
        }
        let mut candidates = self.candidates(&field.text_at(&["name"]), reference);
        if field.get("namespace").is_some() && !candidates.is_empty() {
            let namespace = field.text_at(&["namespace"]);
            let started_there = |names: &Names| *names.first_id.effective_namespace() == *namespace;
            if self
                .all
                .iter()
                .any(|names| started_there(names) && self.can_see(names))
            {
                candidates.retain(|names| started_there(names));
            } else {
                candidates.retain(|names| *names.id.effective_namespace() == *namespace);
            }
        }
        let are_alike =
            |one: &Id, other: &Id| one.name == other.name && one.namespace == other.namespace;
        if let Some(target) = self.choose(candidates, are_alike)? {
            field.make(&["name"])?.set_text(&target.name)?;
            if !target.namespace.is_empty() {
                field.make(&["namespace"])?.set_text(&target.namespace)?;
            }
        }
        Ok(())
    }

    fn shares_scope_with(&self, other: &Names) -> bool {
        let own = &self.names.id;
        own.is_cluster_wide()
            || other.id.is_cluster_wide()
            || own.effective_namespace() == other.id.effective_namespace()
    }

    fn can_see(&self, other: &Names) -> bool {
        self.shares_scope_with(other) || self.subject_namespaces.contains(&other.id.namespace)
    }

    fn candidates(&self, name: &str, reference: &NameReference) -> Vec<&'a Names> {
        let mut candidates = self.by_earlier_name.get(name).cloned().unwrap_or_default();
        let is_role = reference.field.path.ends_with("roleRef/name");
        candidates.retain(|other| {
            let is_account = &*other.id.kind == "ServiceAccount";
            other.has_been(&reference.target)
                && (!is_role || other.has_been(&self.role))
                && (self.shares_scope_with(other) || (is_account && self.can_see(other)))
        });
        candidates
    }

    fn choose(
        &self,
        mut candidates: Vec<&'a Names>,
        are_alike: fn(&Id, &Id) -> bool,
    ) -> Outcome<Option<&'a Id>> {
        for allows_none in [true, false] {
            if candidates.len() > 1 {
                candidates.retain(|other| other.is_renamed_like(self.names, allows_none));
            }
        }
        let Some(first) = candidates.first() else {
            return Ok(None);
        };
        match candidates
            .iter()
            .find(|other| !are_alike(&first.id, &other.id))
        {
            None => Ok(Some(&first.id)),
            Some(other) => Err(Failure::new(format!(
                "this may refer to {} {} or to {}",
                first.id.kind, first.id.name, other.id.name
            ))
            .help("give the two different names to start with")),
        }
    }
}
