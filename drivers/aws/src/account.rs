//! Where requests go.

use caisson_sdk::http::{self, Request, encode};
use caisson_sdk::{Error, ErrorKind, Result};

use crate::failure::{Failure, send};
use crate::settings::Settings;
use crate::xml::Xml;

/// One region of one account, or a server that stands in for it.
pub(crate) struct Account {
    region: Option<String>,
    endpoint: Option<String>,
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
        let credential = http::endpoints()
            .into_iter()
            .find(|endpoint| endpoint.kind == "aws");
        let setting = |name| {
            Some(
                credential
                    .as_ref()?
                    .setting(name)?
                    .trim_end_matches('/')
                    .to_owned(),
            )
        };
        Self {
            region: settings.region.clone().or_else(|| setting("region")),
            endpoint: setting("endpoint"),
            settings,
        }
    }

    pub(crate) fn region(&self) -> Result<&str> {
        let advice =
            "no region is set: give the driver `credentials: [{ aws: { region: eu-west-1 } }]`";
        self.region
            .as_deref()
            .ok_or_else(|| Error::new(ErrorKind::Unauthorized, advice))
    }

    /// Names the target. A custom endpoint is named by its URL, since most servers that speak S3
    /// have no STS.
    pub(crate) fn identify(&self) -> Result<String> {
        let owner = match &self.endpoint {
            Some(endpoint) => endpoint.clone(),
            None => {
                format!(
                    "account {}",
                    self.query("sts", "2011-06-15", Form::new("GetCallerIdentity"))?
                        .text("Account")
                )
            }
        };
        Ok(format!("{owner} in {}", self.region()?))
    }

    pub(crate) fn is_aws_itself(&self) -> bool {
        self.endpoint.is_none()
    }

    pub(crate) fn partition(&self) -> &'static str {
        match &self.region {
            Some(region) if region.starts_with("cn-") => "aws-cn",
            Some(region) if region.starts_with("us-gov-") => "aws-us-gov",
            _ => "aws",
        }
    }

    pub(crate) fn url(&self, service: &str, path: &str) -> Result<String> {
        let domain = if self.partition() == "aws-cn" {
            "amazonaws.com.cn"
        } else {
            "amazonaws.com"
        };
        Ok(match &self.endpoint {
            Some(endpoint) => format!("{endpoint}{path}"),
            None => format!("https://{service}.{}.{domain}{path}", self.region()?),
        })
    }

    pub(crate) fn request(&self, service: &str, method: &str, path: &str) -> Result<Request> {
        let request =
            Request::new(method, self.url(service, path)?).header("x-caisson-aws-service", service);
        Ok(request.header("x-caisson-aws-region", self.region()?))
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

#[cfg(test)]
mod tests {
    use caisson_sdk::http::Response;
    use caisson_sdk::testing::mock_http;

    use super::*;

    #[test]
    fn aws_itself_is_named_by_account_and_region() {
        mock_http(|request| {
            assert_eq!(request.url, "https://sts.eu-west-1.amazonaws.com/");
            assert_eq!(request.body, b"Action=GetCallerIdentity&Version=2011-06-15");
            let result = "<GetCallerIdentityResult><Account>123456789012</Account>\
            </GetCallerIdentityResult>";
            Ok(Response::new(
                200,
                format!("<GetCallerIdentityResponse>{result}</GetCallerIdentityResponse>"),
            ))
        });
        let account = Account {
            region: Some("eu-west-1".into()),
            endpoint: None,
            settings: Settings::default(),
        };
        assert_eq!(
            account.identify().unwrap(),
            "account 123456789012 in eu-west-1"
        );
    }
}
