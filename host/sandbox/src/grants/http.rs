//! A driver's HTTP grants, with the rules that let a request through when the phase cannot write.

use caisson_model::setup::{Grants, HttpRule, Rights};
use reqwest::Method;
use reqwest::header::HeaderName;

use super::aws_operations::count_operation_names;
use super::denial::Denial;
use super::destinations::Destinations;
use super::json_body::conditions_include;
use super::request::Request;
use super::url_prefix::check_plain;
use crate::text::quoted;

#[derive(Default)]
pub(crate) struct HttpGrants {
    destinations: Destinations,
    /// Each request must satisfy the policy's own entries too. Entries with `json` restrict one
    /// another, so a stack could otherwise widen what is admitted by leaving one of them out.
    policy_destinations: Option<Destinations>,
    read: Vec<HttpRule>,
    probe: Vec<HttpRule>,
}

impl HttpGrants {
    pub(crate) fn new(grants: &Grants) -> Result<Self, String> {
        for rule in grants.http_read.iter().chain(&grants.http_probe) {
            validate(rule)
                .map_err(|why| format!("cannot grant {}: {why}", quoted(&rule.to_string())))?;
        }
        Ok(Self {
            destinations: Destinations::new(&grants.http)?,
            policy_destinations: None,
            read: grants.http_read.clone(),
            probe: grants.http_probe.clone(),
        })
    }

    pub(crate) fn under_policy(self, policy_destinations: Option<Destinations>) -> Self {
        Self {
            policy_destinations,
            ..self
        }
    }

    /// `for_aws` says that the request will be signed. That matters because AWS obeys an `Action`
    /// even in a GET.
    pub(crate) fn check(
        &self,
        request: &Request,
        rights: Rights,
        for_aws: bool,
    ) -> Result<(), Denial> {
        check_plain(&request.url).map_err(|why| request.denial().because(why))?;
        self.destinations.check(request)?;
        if let Some(ceiling) = &self.policy_destinations
            && ceiling.check(request).is_err()
        {
            let reason = "the policy's entries under `http` do not admit its body";
            return Err(request.denial().because(reason));
        }
        if rights == Rights::Write {
            return Ok(());
        }
        let operation_names = if for_aws {
            count_operation_names(request)
        } else {
            0
        };
        if request.is_safe() && operation_names == 0 {
            return Ok(());
        }
        // A rule would judge one of the names, and AWS might obey another.
        if operation_names > 1 {
            let reason = "it names its AWS operation more than once";
            return Err(request.denial().because(reason));
        }
        let mut rules: Vec<_> = self.read.iter().collect();
        if rights == Rights::Probe {
            rules.extend(&self.probe);
            return check_rules(request, &rules, "httpProbe");
        }
        check_rules(request, &rules, "httpRead")
    }
}

/// Returns whether every request that `narrower` lets through is also let through by `wider`.
pub(crate) fn rule_includes(wider: &HttpRule, narrower: &HttpRule) -> bool {
    let mut with_same_json = narrower.clone();
    with_same_json.json = wider.json.clone();
    with_same_json == *wider && conditions_include(&wider.json, &narrower.json)
}

fn validate(rule: &HttpRule) -> Result<(), &'static str> {
    if Method::from_bytes(rule.method.as_bytes()).is_err() {
        return Err("`method` is one HTTP method, such as POST");
    }
    if rule
        .path
        .as_ref()
        .is_some_and(|path| !path.starts_with(['/', '*']))
    {
        return Err("`path` is the URL's whole path, so it starts with `/` or `*`");
    }
    if rule
        .header
        .keys()
        .any(|name| HeaderName::try_from(name).is_err())
    {
        return Err("a key under `header` is not a header's name");
    }
    if !rule.form.is_empty() && !rule.json.is_empty() {
        return Err("a body is a form or JSON, so give only one of `form` and `json`");
    }
    Ok(())
}

/// `key` is where a rule that allowed the request would go in the stack file.
fn check_rules(request: &Request, rules: &[&HttpRule], key: &str) -> Result<(), Denial> {
    let mut repeated = None;
    for rule in rules {
        if request.matches(rule) {
            match request.repeated_part(rule) {
                None => return Ok(()),
                Some(name) => repeated = repeated.or(Some(name)),
            }
        }
    }
    if let Some(name) = repeated {
        return Err(request.denial_of_repeat(name));
    }
    let denial = request
        .denial()
        .because("this call can only read, and the request might change something");
    let rule = suggested_rule(request, rules);
    let denial = denial.allowed_by(key, &rule);
    if rule.path.is_some() && rule.json.is_empty() && request.json_body().is_some() {
        let caveat = "if writes go to that path too, narrow the rule with `json`";
        return Err(denial.with_caveat(caveat));
    }
    Err(denial)
}

/// If only its `json` kept a rule from matching, the suggestion is as narrow as that rule.
fn suggested_rule(request: &Request, rules: &[&HttpRule]) -> HttpRule {
    let body = request.json_body();
    for &rule in rules {
        if request.matches_apart_from_json(rule)
            && let Some(json) = body.as_ref().and_then(|it| it.exact_conditions(&rule.json))
        {
            let mut similar = rule.clone();
            similar.json = json;
            return similar;
        }
    }
    request.suggested_rule()
}

#[cfg(test)]
mod tests;
