//! Decides whether an object that cannot be updated may be deleted and made again.
//!
//! That takes two things. Each of the kind's own complaints must be about an immutable field that the config changes,
//! and the cluster must accept the new object in a dry run.

use caisson_sdk::http::encode;
use caisson_sdk::{Change, Error, Path, Result};
use serde_json::Value;

use crate::cluster::{Cluster, Place};
use crate::definition::Definition;
use crate::failure::{Failure, Source};
use crate::fields::Field;
use crate::manifest::{self, Name, outgoing};
use crate::{create, immutable, merge, quota, view};

/// Some kinds allow no more than 52 characters in a name.
const LONGEST_NAME_TO_EXTEND: usize = 50;

pub(crate) struct Replacement<'a> {
    pub place: &'a Place,
    pub live: &'a Value,
    pub config: &'a Value,
    /// The config that was last applied.
    pub applied: &'a Value,
}

impl Replacement<'_> {
    /// The paths of the changes that force a replacement. Nothing if one of the complaints has another explanation.
    pub(crate) fn forcing_changes(
        &self,
        cluster: &mut Cluster,
        refusal: &Failure,
        changes: &[&Change],
    ) -> Result<Option<Vec<Path>>> {
        if refusal.source != Source::Validation {
            return Ok(None);
        }
        let definition =
            if self.place.name.is_built_in() { None } else { Some(Definition::fetch(cluster, self.place)?) };
        // A built-in kind has no schema to say so. Its field is immutable if the complaint is about the change itself.
        let is_immutable = |path: &Path| match &definition {
            Some(definition) => definition.is_immutable(path),
            None => !immutable::never_forces_replacement(self.live, path),
        };
        let mut forcing = Vec::new();
        for cause in &refusal.causes {
            let (refused, found_before) = (cause.path_before_lists(), forcing.len());
            for change in changes {
                if immutable::is_about(&refused, &change.path) && is_immutable(&change.path) {
                    forcing.push(change.path.clone());
                }
            }
            if forcing.len() == found_before {
                return Ok(None);
            }
        }
        if !self.are_known_immutable(&forcing) && !self.is_about_the_change(cluster, refusal)? {
            return Ok(None);
        }
        Ok(Some(forcing))
    }

    /// For a custom kind its schema has already said so. For a built-in kind it takes the driver's own list.
    pub(crate) fn are_known_immutable(&self, paths: &[Path]) -> bool {
        !self.place.name.is_built_in() || paths.iter().all(|path| immutable::is_known_immutable(self.live, path))
    }

    /// The other possibility is that the manifest clashes with a field that someone else has set. A new object would
    /// escape that too, by losing the field. So this asks about a new object that has those fields as well.
    fn is_about_the_change(&self, cluster: &mut Cluster, refusal: &Failure) -> Result<bool> {
        let mut merged = view::settings(&merge::overlay(self.live, &outgoing(self.config.clone())), &Value::Null);
        Field::default().key("metadata").key("uid").remove_from(&mut merged);
        match self.rehearse_create(cluster, &merged) {
            Ok(()) => Ok(true),
            Err(failure) => match failure.source {
                Source::Validation => Ok(!failure.shares_a_cause_with(refusal)),
                // These come only after validation.
                Source::MissingRight | Source::Admission | Source::Quota => Ok(true),
                Source::Other => Err(failure.into()),
                Source::NoRightToPatch | Source::Decoding | Source::FieldConflict => Ok(false),
            },
        }
    }

    /// Asks whether the new object would be accepted once the old one is gone.
    pub(crate) fn try_out(&self, cluster: &mut Cluster) -> Result<(), Failure> {
        self.check_address_is_free(cluster)?;
        let Err(refusal) = self.rehearse_create(cluster, self.config) else { return Ok(()) };
        if refusal.source == Source::Quota
            && let Err(second_copy) = self.rehearse_create(cluster, self.applied)
            && second_copy.source == Source::Quota
            && quota::has_room_after_swap(&refusal.error.message, &second_copy.error.message)
        {
            return Ok(());
        }
        Err(refusal)
    }

    /// An apply to a name that is taken is an update, so the dry run is of a twin with a name close to it.
    fn rehearse_create(&self, cluster: &mut Cluster, config: &Value) -> Result<(), Failure> {
        for ending in '0'..='9' {
            let mut manifest = outgoing(config.clone());
            release_allocations(&mut manifest, self.live);
            let name = Name { name: rename(&mut manifest, ending), ..self.place.name.clone() };
            manifest["apiVersion"] = name.api_version.clone().into();
            let place = cluster.place(&name)?.ok_or_else(|| name.unserved())?;
            match create::rehearse(cluster, &place, &manifest) {
                Ok(_) => return Ok(()),
                Err(taken) if taken.code == 409 && taken.source == Source::Other => {}
                Err(failure) => return Err(failure),
            }
        }
        Err(Error::other(format!("no name near that of {} is free for a dry run", self.place.name)).into())
    }

    /// A dry run checks that a Service's address is in range, but not that it is free.
    fn check_address_is_free(&self, cluster: &Cluster) -> Result<()> {
        let Some(address) = self.config["spec"]["clusterIP"].as_str() else { return Ok(()) };
        if !manifest::is_kind(self.config, "", "Service") || address.is_empty() || is_held(self.live, &address.into()) {
            return Ok(());
        }
        // Clusters before 1.33 do not list addresses, and not every login may look.
        match cluster.get(&format!("/apis/networking.k8s.io/v1/ipaddresses/{}", encode(address))) {
            Ok(Some(_)) => Err(Error::invalid(format!("another Service has the address {address}"))),
            _ => Ok(()),
        }
    }
}

/// Gives the manifest another name of the same form, and returns it.
fn rename(manifest: &mut Value, ending: char) -> String {
    let old_name = manifest["metadata"]["name"].as_str().unwrap_or_default().to_owned();
    let mut name = old_name.clone();
    if manifest::is_definition(manifest)
        && let Some((plural, group)) = old_name.split_once('.')
        && let Some(given_plural) = manifest.pointer_mut("/spec/names/plural")
    {
        // A definition's name must be its plural and its group.
        *given_plural = format!("{}{ending}", given_plural.as_str().unwrap_or_default()).into();
        name = format!("{plural}{ending}.{group}");
    } else {
        if name.len() > LONGEST_NAME_TO_EXTEND {
            name.pop();
        }
        name.push(ending);
    }
    manifest["metadata"]["name"] = name.clone().into();
    name
}

/// Leaves out the addresses and node ports that the old Service holds, which its delete will free.
pub(crate) fn release_allocations(manifest: &mut Value, live: &Value) {
    if !manifest::is_kind(manifest, "", "Service") {
        return;
    }
    let Some(Value::Object(spec)) = manifest.get_mut("spec") else { return };
    spec.retain(|key, value| match &**key {
        "healthCheckNodePort" => !is_held(live, value),
        "clusterIP" => *value == "None" || !is_held(live, value),
        "clusterIPs" => value[0] == "None" || !is_held(live, &value[0]),
        _ => true,
    });
    for port in spec.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Value::Object(port) = port {
            port.retain(|key, value| key != "nodePort" || !is_held(live, value));
        }
    }
}

fn is_held(service: &Value, address_or_port: &Value) -> bool {
    let spec = &service["spec"];
    let addresses = spec["clusterIPs"].as_array().into_iter().flatten();
    let node_ports = spec["ports"].as_array().into_iter().flatten().map(|port| &port["nodePort"]);
    addresses.chain(node_ports).chain([&spec["healthCheckNodePort"]]).any(|held| held == address_or_port)
}
