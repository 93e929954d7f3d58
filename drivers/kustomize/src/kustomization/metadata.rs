//! Setting namespaces, names, labels, annotations and counts of replicas.

use caisson_common::data::{Outcome, Text};
use serde_json::Number;

use super::defaults;
use super::field_spec::FieldSpec;
use super::resource::Resource;
use crate::field::Field;
use crate::id::Id;
use crate::tree::Tree;

pub(super) struct Namespace {
    pub(super) name: Text,
    pub(super) fields: Vec<FieldSpec>,
    pub(super) is_for_unset_only: bool,
    pub(super) subjects: Subjects,
}

/// Which subjects of a binding are moved, besides those that name a ServiceAccount of the build.
#[derive(Clone, Copy)]
pub(super) enum Subjects {
    NamedDefault,
    ServiceAccounts,
    None,
}

impl Namespace {
    pub(super) fn apply(&self, resources: &mut [Resource]) -> Outcome<()> {
        if self.name.is_empty() {
            return Ok(());
        }
        for resource in resources {
            resource.remember_id();
            resource.edit(|tree| self.move_object(tree))?;
        }
        Ok(())
    }

    fn set(&self, field: &mut Tree) -> Outcome<()> {
        if self.is_for_unset_only && !field.text_at(&[]).is_empty() {
            return Ok(());
        }
        field.set_text(&self.name)
    }

    fn move_object(&self, tree: &mut Tree) -> Outcome<()> {
        let id = Id::of(tree);
        if !id.is_cluster_wide() {
            defaults::created("", "metadata/namespace")
                .visit(tree, &mut |field| self.set(field))?;
        }
        let is_binding = |kind: &str| matches!(kind, "RoleBinding" | "ClusterRoleBinding");
        if is_binding(&id.kind)
            && let Some(Tree::List(subjects)) = tree.get_mut("subjects")
        {
            for subject in subjects {
                let is_moved = match self.subjects {
                    Subjects::NamedDefault => &*subject.text_at(&["name"]) == "default",
                    Subjects::ServiceAccounts => &*subject.text_at(&["kind"]) == "ServiceAccount",
                    Subjects::None => false,
                };
                if is_moved {
                    self.set(subject.make(&["namespace"])?)?;
                }
            }
        }
        for spec in &self.fields {
            let is_left_alone = match &*spec.path {
                "metadata/namespace" => true,
                "metadata/name" => &*id.api_version != "v1",
                "subjects/namespace" => is_binding(&spec.types.kind),
                _ => false,
            };
            if !is_left_alone {
                spec.visit(tree, &mut |field| self.set(field))?;
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub(super) enum End {
    Front,
    Back,
}

pub(super) fn extend_names(
    resources: &mut [Resource],
    end: End,
    addition: &Text,
    fields: &[FieldSpec],
) -> Outcome<()> {
    if addition.is_empty() {
        return Ok(());
    }
    let mut extend = |field: &mut Tree| {
        let name = field.text_at(&[]);
        field.set_text(&match end {
            End::Front => format!("{addition}{name}"),
            End::Back => format!("{name}{addition}"),
        })
    };
    for resource in resources {
        let id = resource.first_id();
        if matches!(
            (id.group(), &*id.kind),
            (_, "CustomResourceDefinition" | "Namespace")
                | ("apiregistration.k8s.io", "APIService")
        ) {
            continue;
        }
        for spec in fields.iter().filter(|spec| spec.types.fits(&id)) {
            if &*spec.path == "metadata/name" {
                resource.remember_id();
                match end {
                    End::Front => resource.prefixes.push(addition.clone()),
                    End::Back => resource.suffixes.push(addition.clone()),
                }
            }
            resource.edit(|tree| spec.visit(tree, &mut extend))?;
        }
    }
    Ok(())
}

/// Adds labels or annotations to each of the fields.
pub(super) fn add_pairs(
    resources: &mut [Resource],
    written: &Field,
    fields: &[FieldSpec],
) -> Outcome<()> {
    let pairs = written.text_pairs()?;
    if pairs.is_empty() {
        return Ok(());
    }
    let mut add = |field: &mut Tree| {
        let entries = field.entries_mut()?;
        for (key, value) in &pairs {
            entries.insert(key.clone(), Tree::leaf(value.clone()));
        }
        Ok(())
    };
    for resource in resources {
        resource
            .edit(|tree| {
                fields
                    .iter()
                    .try_for_each(|spec| spec.visit(tree, &mut add))
            })
            .map_err(|failure| written.blame(failure))?;
    }
    Ok(())
}

pub(super) fn set_replicas(
    resources: &mut [Resource],
    entry: &Field,
    fields: &[FieldSpec],
) -> Outcome<()> {
    entry.allow(&["name", "count"])?;
    let name = entry.get("name").required_text()?;
    let count = Number::from(entry.get("count").integer()?);
    let mut set = |field: &mut Tree| {
        *field = Tree::leaf(count.clone());
        Ok(())
    };
    let mut is_found = false;
    for spec in fields {
        for resource in resources.iter_mut() {
            if resource.has_had_id(|id| id.name == name && spec.types.fits(id)) {
                is_found = true;
                resource
                    .edit(|tree| spec.visit(tree, &mut set))
                    .map_err(|failure| entry.blame(failure))?;
            }
        }
    }
    if !is_found {
        return Err(entry.error(format!("no object that has replicas is called `{name}`")));
    }
    Ok(())
}
