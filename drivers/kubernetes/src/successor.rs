//! Asks the cluster whether a new object would be accepted once the one that it replaces is gone.
//!
//! An apply to a name that is taken is an update, so it can only try out a twin with a name close
//! to the real one. A `POST` can use the real name, but it needs a grant of its own, and a login
//! that may create under any name.

use caisson_sdk::http::encode;
use caisson_sdk::{Error, ErrorKind, Result};
use serde_json::{Value, json};

use crate::cluster::{ApplyMode, Cluster, Place};
use crate::failure::{Cause, Failure, RefusalSource};
use crate::manifest::{self, Name, outgoing};
use crate::quota::{self, QuotaVerdict};
use crate::{create, obstacle};

/// This advice is for a refusal that only the dry run would meet. The driver cannot always tell
/// that from a real refusal.
pub(crate) const WAY_OUT: &str = "If you know that it would be accepted once the old object is \
    gone, first run `caisson destroy --target` on that, which deletes all that it holds";

/// Some kinds allow no more than 52 characters in a name.
const LONGEST_NAME_TO_EXTEND: usize = 50;

pub(crate) struct Successor<'a> {
    /// Where the new object goes.
    pub place: &'a Place,
    /// The old object.
    pub live: &'a Value,
    pub config: &'a Value,
    /// The config that was last applied.
    pub applied: &'a Value,
}

impl Successor<'_> {
    /// Makes the last check before the old object, which has the name `old`, is deleted.
    pub(crate) fn check_before_delete(&self, cluster: &mut Cluster, old: &Name) -> Result<()> {
        let is_same_name = old.to_string() == self.place.name.to_string();
        let proof = if is_same_name {
            self.prove(cluster)
        } else {
            self.prove_under_new_name(cluster)
        };
        let Err(failure) = proof else { return Ok(()) };
        // Without the grant, or with a login that only reads, there are no dry runs at all.
        if failure.error.is_denied()
            || (failure.source == RefusalSource::NoRightToPatch && !may_patch(cluster, old)?)
        {
            return Ok(());
        }
        let is_missing_namespace = failure.source == RefusalSource::Other && failure.code == 404;
        let error = if is_missing_namespace {
            // It may be on its way in the same apply.
            create::worth_retrying(failure)
        } else if failure.source == RefusalSource::Other {
            failure.into()
        } else {
            obstacle::report(cluster, self.place, failure.and_advice(WAY_OUT))
        };
        Err(error.context("the old object is kept, since a dry run of the new one failed"))
    }

    fn prove_under_new_name(&self, cluster: &mut Cluster) -> Result<(), Failure> {
        self.check_address_is_free(cluster)?;
        match create::rehearse(cluster, self.place, &self.manifest_of(self.config)) {
            Ok(_) => Ok(()),
            // The host judges whether the name will be freed.
            Err(failure) if failure.is_name_taken() => self.prove(cluster),
            Err(failure) => self.excuse_full_quota(cluster, failure),
        }
    }

    /// Checks that the cluster would accept a new object whose name is taken until the delete.
    ///
    /// The twin goes first, because the host puts a denied `POST` in the place of whatever error
    /// follows it.
    pub(crate) fn prove(&self, cluster: &mut Cluster) -> Result<(), Failure> {
        let of_twin = self.try_twin(cluster);
        if let Err(refusal) = &of_twin
            && !self.may_be_about_the_twin(cluster, refusal)
        {
            return of_twin;
        }
        let manifest = create::with_stand_in_token(&self.manifest_of(self.config));
        let Err(failure) = cluster.create_in_dry_run(self.place, &manifest) else {
            return Ok(());
        };
        if failure.error.is_denied() {
            cluster.was_create_denied = true;
            return of_twin.and_then(|()| self.check_no_policy_lists_the_name(cluster));
        }
        match failure.source {
            // Storage finds the name taken only after validation and admission have agreed.
            RefusalSource::Other if failure.error.kind == ErrorKind::AlreadyExists => Ok(()),
            RefusalSource::MissingRight | RefusalSource::NoRightToPatch => {
                of_twin.and_then(|()| self.check_no_policy_lists_the_name(cluster))
            }
            _ => self.excuse_full_quota(cluster, failure),
        }
    }

    /// The twin is no proof where a policy picks the real object by `resourceNames`.
    fn check_no_policy_lists_the_name(&self, cluster: &Cluster) -> Result<(), Failure> {
        let policies = match cluster
            .get("/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies")
        {
            Err(error) if error.kind == ErrorKind::Forbidden => return Ok(()),
            policies => policies?.unwrap_or_default(),
        };
        let lists = |list: &Value, wanted: &str| {
            list.as_array()
                .into_iter()
                .flatten()
                .any(|entry| entry == wanted)
        };
        let covers = |list: &Value, wanted: &str| {
            lists(list, wanted) || lists(list, "*") || lists(list, "*/*")
        };
        let picks_the_object = |rule: &Value| {
            lists(&rule["resourceNames"], &self.place.name.name)
                && covers(&rule["operations"], "CREATE")
                && covers(&rule["apiGroups"], self.place.name.group())
                && covers(&rule["resources"], &self.place.plural)
        };
        for policy in policies["items"].as_array().into_iter().flatten() {
            let mut rules = policy["spec"]["matchConstraints"]["resourceRules"]
                .as_array()
                .into_iter()
                .flatten();
            if rules.any(picks_the_object) {
                let message = format!(
                    "the policy {} picks the object by its name, under which it could not be tried",
                    policy["metadata"]["name"]
                );
                let mut failure = Failure::from(Error::invalid(message));
                failure.source = RefusalSource::Admission;
                return Err(failure);
            }
        }
        Ok(())
    }

    /// Returns whether the refusal may be only about the twin's name. That is so if a twin of the
    /// old object is refused as well.
    fn may_be_about_the_twin(&self, cluster: &mut Cluster, refusal: &Failure) -> bool {
        let can_see_the_name = |cause: &Cause| cause.path().overlaps(&"metadata".into());
        let may_be_about_the_name = match refusal.source {
            RefusalSource::Validation => refusal.causes.iter().all(can_see_the_name),
            RefusalSource::Admission => true,
            _ => false,
        };
        may_be_about_the_name
            && self
                .rehearse_twin(cluster, self.applied)
                .is_err_and(|failure| failure.source == refusal.source)
    }

    pub(crate) fn try_twin(&self, cluster: &mut Cluster) -> Result<(), Failure> {
        self.check_address_is_free(cluster)?;
        self.rehearse_twin(cluster, self.config)
            .or_else(|failure| self.excuse_full_quota(cluster, failure))
    }

    /// Quotas are asked last, so an object that they refuse for lack of room has passed everything
    /// else. Only the message says that the refusal is a quota's, so the quotas must bear it out.
    fn excuse_full_quota(&self, cluster: &Cluster, failure: Failure) -> Result<(), Failure> {
        if failure.source != RefusalSource::Quota {
            return Err(failure);
        }
        match quota::judge_swap(cluster, self.place, self.live, self.config, self.applied) {
            Ok(QuotaVerdict::FitsOnceOldIsGone) => Ok(()),
            // Something else may have left the quota since the dry run, so another one may pass.
            Ok(QuotaVerdict::FitsAlready) => Err(create::worth_retrying(failure).into()),
            Ok(QuotaVerdict::Exceeds(quota)) => Err(failure.with_advice(&format!(
                "Even without the old object, the quota `{quota}` has no room"
            ))),
            Ok(QuotaVerdict::Unproven) => Err(failure),
            Err(error) if error.kind == ErrorKind::Forbidden => Err(failure.with_advice(
                "What the old object holds counts as free only if this login may list the \
                 namespace's `resourcequotas`, and for a Pod its `limitranges`",
            )),
            Err(error) => Err(error.into()),
        }
    }

    pub(crate) fn rehearse_twin(
        &self,
        cluster: &mut Cluster,
        config: &Value,
    ) -> Result<(), Failure> {
        for ending in '0'..='9' {
            let mut manifest = self.manifest_of(config);
            let name = Name {
                name: rename(&mut manifest, ending),
                ..self.place.name.clone()
            };
            manifest["apiVersion"] = name.api_version.clone().into();
            let place = cluster.place(&name)?.ok_or_else(|| name.unserved())?;
            match create::rehearse(cluster, &place, &manifest) {
                Ok(_) => return Ok(()),
                Err(failure) if failure.is_name_taken() => {}
                Err(failure) if failure.source == RefusalSource::NoRightToPatch => {
                    return Err(failure.with_advice(&format!(
                        "If the login's role lists `resourceNames`, add `{}` to them: nothing is \
                         stored under it",
                        name.name
                    )));
                }
                Err(failure) => return Err(failure),
            }
        }
        Err(Error::other(format!(
            "no name near that of {} is free for a dry run",
            self.place.name
        ))
        .into())
    }

    fn manifest_of(&self, config: &Value) -> Value {
        let mut manifest = outgoing(config.clone());
        release_allocations(&mut manifest, self.live);
        manifest
    }

    /// A dry run checks that a Service's address is in range, but not that it is free.
    fn check_address_is_free(&self, cluster: &Cluster) -> Result<()> {
        let Some(address) = self.config["spec"]["clusterIP"].as_str() else {
            return Ok(());
        };
        if !manifest::is_kind(self.config, "", "Service")
            || address.is_empty()
            || is_held(self.live, &address.into())
        {
            return Ok(());
        }
        // Clusters before 1.33 do not list addresses, and not every login may look.
        match cluster.get(&format!(
            "/apis/networking.k8s.io/v1/ipaddresses/{}",
            encode(address)
        )) {
            Ok(Some(_)) => Err(Error::invalid(format!(
                "another Service has the address {address}"
            ))),
            _ => Ok(()),
        }
    }
}

/// Returns whether the login could have a dry run of this object.
fn may_patch(cluster: &mut Cluster, name: &Name) -> Result<bool> {
    let Some(place) = cluster.place_in_any_version(name)? else {
        return Ok(false);
    };
    let empty = json!({
        "apiVersion": place.name.api_version,
        "kind": name.kind,
        "metadata": {"name": name.name},
    });
    let answer = cluster.apply(&place, &empty, ApplyMode::ForcedDryRun);
    Ok(!answer.is_err_and(|failure| failure.source == RefusalSource::NoRightToPatch))
}

/// Gives the manifest another name of the same form, and returns it.
fn rename(manifest: &mut Value, ending: char) -> String {
    let old_name = manifest["metadata"]["name"]
        .as_str()
        .unwrap_or_default()
        .to_owned();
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

/// Leaves out what only one object can hold and the old one's delete will free: a Service's
/// addresses and node ports, and a PriorityClass's place as the default.
pub(crate) fn release_allocations(manifest: &mut Value, live: &Value) {
    let is_default_class = |object: &Value| {
        manifest::is_kind(object, "scheduling.k8s.io", "PriorityClass")
            && object["globalDefault"] == true
    };
    if is_default_class(manifest) && is_default_class(live) {
        manifest["globalDefault"] = false.into();
    }
    if !manifest::is_kind(manifest, "", "Service") {
        return;
    }
    let Some(Value::Object(spec)) = manifest.get_mut("spec") else {
        return;
    };
    spec.retain(|key, value| match &**key {
        "healthCheckNodePort" => !is_held(live, value),
        "clusterIP" => *value == "None" || !is_held(live, value),
        "clusterIPs" => value[0] == "None" || !is_held(live, &value[0]),
        _ => true,
    });
    for port in spec
        .get_mut("ports")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
    {
        if let Value::Object(port) = port {
            port.retain(|key, value| key != "nodePort" || !is_held(live, value));
        }
    }
}

fn is_held(service: &Value, address_or_port: &Value) -> bool {
    let spec = &service["spec"];
    let addresses = spec["clusterIPs"].as_array().into_iter().flatten();
    let node_ports = spec["ports"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|port| &port["nodePort"]);
    addresses
        .chain(node_ports)
        .chain([&spec["healthCheckNodePort"]])
        .any(|held| held == address_or_port)
}

#[cfg(test)]
mod tests {
    use caisson_sdk::http::Response;
    use caisson_sdk::testing::mock_http;

    use super::*;

    /// Every dry run is refused in a quota's words, and the one quota allows two ConfigMaps.
    fn prove_with_quota_used(used: &'static str) -> Result<(), Failure> {
        mock_http(move |request| {
            if request.method != "GET" {
                let message = r#"configmaps "a" is forbidden: exceeded quota: q"#;
                let status = json!({"kind": "Status", "reason": "Forbidden", "message": message});
                return Ok(Response::new(403, status.to_string()));
            }
            let hard = json!({"configmaps": "2"});
            let quota = json!({
                "spec": {"hard": hard},
                "status": {"hard": hard, "used": {"configmaps": used}},
            });
            let kind = json!({"name": "configmaps", "kind": "ConfigMap", "namespaced": true});
            let lists = json!({"resources": [kind], "items": [quota]});
            Ok(Response::new(200, lists.to_string()))
        });
        let settings = json!({"server": "https://cluster.test"});
        let mut cluster = Cluster::new(serde_json::from_value(settings).unwrap());
        let metadata = json!({"name": "a", "namespace": "shop"});
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
        let name = Name::of(&serde_json::from_value(object.clone()).unwrap())?;
        let successor = Successor {
            place: &cluster.place(&name)?.unwrap(),
            live: &object,
            config: &object,
            applied: &object,
        };
        successor.prove(&mut cluster)
    }

    #[test]
    fn the_words_of_a_quota_prove_nothing_unless_a_quota_is_full() {
        prove_with_quota_used("2").unwrap();
        let failure = prove_with_quota_used("1").unwrap_err();
        assert_eq!(failure.error.kind, ErrorKind::Transient);
    }
}
