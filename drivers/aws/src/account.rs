//! Where requests go.

pub(crate) mod hosts;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use caisson_sdk::http::{self, Request, encode};
use caisson_sdk::{Error, ErrorKind, Result};

use self::hosts::Variant;
use crate::failure::{Failure, send};
use crate::settings::Settings;
use crate::xml::Xml;

const SERVICE_HEADER: &str = "x-caisson-aws-service";
const REGION_HEADER: &str = "x-caisson-aws-region";

/// One region of one account, or a server that stands in for it.
pub(crate) struct Account {
    region: Option<String>,
    /// This server has every service that has no endpoint of its own.
    endpoint: Option<String>,
    /// The keys are signing names.
    service_endpoints: BTreeMap<String, String>,
    /// No grant leads to the endpoints of these services.
    ungranted_services: BTreeSet<String>,
    /// The driver's grants lead to the services' endpoints alone, and not to AWS.
    has_only_endpoints: bool,
    variant: Variant,
    pub(crate) settings: Settings,
}

/// The parameters of a call to a Query API.
pub(crate) struct Form {
    action: &'static str,
    encoded: String,
}

impl Form {
    pub(crate) fn new(action: &'static str) -> Self {
        Self {
            action,
            encoded: format!("Action={action}"),
        }
    }

    #[must_use]
    pub(crate) fn with(self, name: &str, value: &str) -> Self {
        Self {
            encoded: format!("{}&{name}={}", self.encoded, encode(value)),
            ..self
        }
    }

    pub(crate) fn into_body(self) -> String {
        self.encoded
    }

    #[must_use]
    pub(crate) fn with_optional(self, name: &str, value: Option<&str>) -> Self {
        value
            .into_iter()
            .fold(self, |form, value| form.with(name, value))
    }

    #[must_use]
    pub(crate) fn with_list<'a>(
        self,
        name: &str,
        values: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        values
            .into_iter()
            .zip(1..)
            .fold(self, |form, (value, number)| {
                form.with(&format!("{name}.member.{number}"), value)
            })
    }

    /// Adds a list of structures that each have these two fields.
    #[must_use]
    pub(crate) fn with_pairs<'a>(
        self,
        [name, first, second]: [&str; 3],
        pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        pairs
            .into_iter()
            .zip(1..)
            .fold(self, |form, ((key, value), number)| {
                form.with(&format!("{name}.member.{number}.{first}"), key)
                    .with(&format!("{name}.member.{number}.{second}"), value)
            })
    }
}

impl Account {
    pub(crate) fn new(settings: Settings) -> Self {
        let mut credentials = http::endpoints().into_iter();
        let credential = credentials.find(|endpoint| endpoint.kind == "aws");
        let mut account = Self {
            region: None,
            endpoint: None,
            service_endpoints: BTreeMap::new(),
            ungranted_services: BTreeSet::new(),
            has_only_endpoints: false,
            variant: Variant::default(),
            settings,
        };
        for (name, value) in credential.into_iter().flat_map(|found| found.settings) {
            let value = value.trim_end_matches('/').to_owned();
            match name.as_str() {
                "region" => account.region = Some(value),
                "endpoint" => account.endpoint = Some(value),
                "fips" => account.variant.fips = value == "true",
                "dualStack" => account.variant.dual_stack = value == "true",
                "onlyEndpoints" => account.has_only_endpoints = value == "true",
                _ => {
                    if let Some(service) = name.strip_prefix("endpoint.") {
                        account.service_endpoints.insert(service.into(), value);
                    } else if let Some(service) = name.strip_prefix("ungranted.") {
                        account.ungranted_services.insert(service.into());
                    }
                }
            }
        }
        account.region = account.settings.region.clone().or(account.region);
        account
    }

    pub(crate) fn region(&self) -> Result<&str> {
        let advice =
            "no region is set: give the driver `credentials: [{ aws: { region: eu-west-1 } }]`";
        self.region
            .as_deref()
            .ok_or_else(|| Error::new(ErrorKind::Unauthorized, advice))
    }

    /// Names the target. An endpoint for all services is named by its URL, since most servers that
    /// speak S3 have no STS. Records hold this text, so its forms must not change.
    pub(crate) fn identify(&self) -> Result<String> {
        let owner = match &self.endpoint {
            Some(endpoint) => endpoint.clone(),
            None if self.has_only_endpoints && !self.service_endpoints.contains_key("sts") => {
                "no account".into()
            }
            None => {
                let caller = self.query("sts", "2011-06-15", Form::new("GetCallerIdentity"))?;
                format!("account {}", caller.text("Account"))
            }
        };
        let mut target = format!("{owner} in {}", self.region()?);
        for (service, url) in &self.service_endpoints {
            // STS holds no objects. Nor does a server that the driver may not reach, such as one
            // that AWS_ENDPOINT_URL_S3 names for the sake of the state.
            if service == "sts" || self.ungranted_services.contains(service) {
                continue;
            }
            let is_elsewhere = match &self.endpoint {
                Some(endpoint) => url != endpoint,
                None => !self.is_at_aws(service),
            };
            if is_elsewhere {
                target += &format!(", with {service} at {url}");
            }
        }
        Ok(target)
    }

    /// Returns whether no other server stands in for any service that holds objects.
    pub(crate) fn is_aws_itself(&self) -> bool {
        let mut services = self.service_endpoints.keys();
        self.endpoint.is_none()
            && services.all(|service| service == "sts" || self.is_at_aws(service))
    }

    pub(crate) fn is_at_aws(&self, service: &str) -> bool {
        let region = self.region.as_deref().unwrap_or_default();
        match self.service_endpoints.get(service) {
            Some(url) => hosts::leads_to_aws(url, service, region),
            None => self.endpoint.is_none(),
        }
    }

    pub(crate) fn partition(&self) -> &'static str {
        hosts::partition_of(self.region.as_deref().unwrap_or_default()).name
    }

    /// `service` is the signing name.
    pub(crate) fn url(&self, service: &str, path: &str) -> Result<String> {
        Ok(self.url_in(self.region()?, service, path))
    }

    fn url_in(&self, region: &str, service: &str, path: &str) -> String {
        let own_endpoint = self.service_endpoints.get(service);
        match own_endpoint.or(self.endpoint.as_ref()) {
            Some(endpoint) => format!("{endpoint}{path}"),
            None => hosts::aws_url(service, region, self.variant) + path,
        }
    }

    pub(crate) fn request(&self, service: &str, method: &str, path: &str) -> Result<Request> {
        self.request_in(self.region()?, service, method, path)
    }

    pub(crate) fn request_in(
        &self,
        region: &str,
        service: &str,
        method: &str,
        path: &str,
    ) -> Result<Request> {
        let request = Request::new(method, self.url_in(region, service, path));
        let request = request.header(SERVICE_HEADER, service);
        Ok(request.header(REGION_HEADER, hosts::signing_region(service, region)))
    }

    /// Calls a Query API and gives the action's result.
    pub(crate) fn query(&self, service: &str, version: &str, form: Form) -> Result<Xml, Failure> {
        let (action, body) = (form.action, form.with("Version", version).into_body());
        let request = self
            .request(service, "POST", "/")?
            .body("application/x-www-form-urlencoded", body);
        let response = send(&request).map_err(|mut failure| {
            // A 404 with no code comes from something in front of the service, and says nothing of
            // any stack.
            if failure.code.is_empty()
                && matches!(
                    failure.error.kind,
                    ErrorKind::NotFound | ErrorKind::AlreadyExists
                )
            {
                failure.error.kind = ErrorKind::Other;
            }
            Failure {
                error: failure.error.context(action),
                ..failure
            }
        })?;
        let reply = Xml::parse(&response.text())?;
        if reply.name != format!("{action}Response") {
            return Err(
                Error::transient(format!("{action}: the reply is a `{}`", reply.name)).into(),
            );
        }
        Ok(reply.child(&format!("{action}Result")).clone())
    }
}

/// Returns the URL of the console for a partition and a region.
pub(crate) fn console(partition: &str, region: &str) -> String {
    let domain = match partition {
        "aws-cn" => "amazonaws.cn",
        "aws-us-gov" => "amazonaws-us-gov.com",
        _ => "aws.amazon.com",
    };
    format!("https://{}.console.{domain}", encode(region))
}
