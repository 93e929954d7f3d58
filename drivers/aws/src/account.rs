//! Where requests go, and what AWS's errors mean.

use caisson_sdk::http::{self, Request, Response, encode};
use caisson_sdk::{Error, ErrorKind, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::xml::Xml;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Settings {
    /// By default the region of the `aws` entry under `credentials`.
    #[schemars(regex(pattern = "^[a-z0-9-]+$"))]
    region: Option<String>,
}

/// One region of one account, or a server that stands in for it.
pub(crate) struct Account {
    region: Option<String>,
    endpoint: Option<String>,
}

/// The parameters of a call to a Query API.
pub(crate) struct Form {
    action: &'static str,
    encoded: String,
}

impl Form {
    pub(crate) fn new(action: &'static str) -> Self {
        Self { action, encoded: format!("Action={action}") }
    }

    #[must_use]
    pub(crate) fn with(self, name: &str, value: &str) -> Self {
        Self { encoded: format!("{}&{name}={}", self.encoded, encode(value)), ..self }
    }

    #[must_use]
    pub(crate) fn with_optional(self, name: &str, value: Option<&str>) -> Self {
        value.into_iter().fold(self, |form, value| form.with(name, value))
    }

    #[must_use]
    pub(crate) fn with_list<'a>(self, name: &str, values: impl IntoIterator<Item = &'a str>) -> Self {
        values
            .into_iter()
            .zip(1..)
            .fold(self, |form, (value, number)| form.with(&format!("{name}.member.{number}"), value))
    }

    /// A list of structures with these two fields.
    #[must_use]
    pub(crate) fn with_pairs<'a>(
        self,
        [name, first, second]: [&str; 3],
        pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        pairs.into_iter().zip(1..).fold(self, |form, ((key, value), number)| {
            form.with(&format!("{name}.member.{number}.{first}"), key)
                .with(&format!("{name}.member.{number}.{second}"), value)
        })
    }
}

impl Account {
    pub(crate) fn new(settings: Settings) -> Self {
        let credential = http::endpoints().into_iter().find(|endpoint| endpoint.kind == "aws");
        let setting = |name| Some(credential.as_ref()?.setting(name)?.trim_end_matches('/').to_owned());
        Self { region: settings.region.or_else(|| setting("region")), endpoint: setting("endpoint") }
    }

    pub(crate) fn region(&self) -> Result<&str> {
        let advice = "no region is set: give the driver `credentials: [{ aws: { region: eu-west-1 } }]`";
        self.region.as_deref().ok_or_else(|| Error::new(ErrorKind::Unauthorized, advice))
    }

    /// An endpoint names itself, since most servers that speak S3 have no STS.
    pub(crate) fn identify(&self) -> Result<String> {
        let owner = match &self.endpoint {
            Some(endpoint) => endpoint.clone(),
            None => {
                format!("account {}", self.query("sts", "2011-06-15", Form::new("GetCallerIdentity"))?.text("Account"))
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
        let domain = if self.partition() == "aws-cn" { "amazonaws.com.cn" } else { "amazonaws.com" };
        Ok(match &self.endpoint {
            Some(endpoint) => format!("{endpoint}{path}"),
            None => format!("https://{service}.{}.{domain}{path}", self.region()?),
        })
    }

    pub(crate) fn request(&self, service: &str, method: &str, path: &str) -> Result<Request> {
        let request = Request::new(method, self.url(service, path)?).header("x-caisson-aws-service", service);
        Ok(request.header("x-caisson-aws-region", self.region()?))
    }

    /// Calls a Query API and gives the action's result.
    pub(crate) fn query(&self, service: &str, version: &str, form: Form) -> Result<Xml> {
        let Form { action, encoded } = form.with("Version", version);
        let request = self.request(service, "POST", "/")?.body("application/x-www-form-urlencoded", encoded);
        let response = checked(request.send()?).map_err(|error| error.context(action))?;
        let reply = Xml::parse(&response.text())?;
        if reply.name != format!("{action}Response") {
            return Err(Error::transient(format!("{action}: the reply is a `{}`", reply.name)));
        }
        Ok(reply.child(&format!("{action}Result")).clone())
    }
}

/// The code and the message in an error's body.
pub(crate) fn complaint(response: &Response) -> (String, String) {
    let reply = Xml::parse(&response.text()).unwrap_or_default();
    let error = if reply.name == "Error" { &reply } else { reply.child("Error") };
    (error.text("Code").into(), error.text("Message").into())
}

/// Turns a refusal into its error. The code decides the kind, since most come with status 400 or 403.
pub(crate) fn checked(response: Response) -> Result<Response> {
    if response.is_success() {
        return Ok(response);
    }
    let (code, message) = complaint(&response);
    if code.is_empty() {
        return response.success();
    }
    let mut error = response.error(format!("{code}: {message}"));
    error.kind = match &*code {
        "Throttling" | "ThrottlingException" | "RequestLimitExceeded" | "SlowDown" => ErrorKind::RateLimited,
        "InvalidAccessKeyId" | "InvalidClientTokenId" | "SignatureDoesNotMatch" | "ExpiredToken" | "InvalidToken" => {
            ErrorKind::Unauthorized
        }
        "AlreadyExistsException" | "BucketAlreadyExists" | "BucketAlreadyOwnedByYou" | "PreconditionFailed" => {
            ErrorKind::AlreadyExists
        }
        "OperationAborted" | "ConditionalRequestConflict" | "RequestTimeout" => ErrorKind::Transient,
        "ValidationError" if message.starts_with("Stack") && message.ends_with("does not exist") => ErrorKind::NotFound,
        "ValidationError" if message.contains("_IN_PROGRESS state") => ErrorKind::Transient,
        _ if response.status == 409 => ErrorKind::Other,
        _ => error.kind,
    };
    Err(error)
}

/// Nothing where the error says that the thing is not there.
pub(crate) fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// For a failure that follows a change, and so must not promise that nothing changed.
pub(crate) fn after_change(mut error: Error) -> Error {
    error.kind = ErrorKind::Transient;
    error
}

/// The console of the partition and region in an ARN.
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
    use caisson_sdk::testing::mock_http;

    use super::*;

    #[test]
    fn aws_itself_is_named_by_account_and_region() {
        mock_http(|request| {
            assert_eq!(request.url, "https://sts.eu-west-1.amazonaws.com/");
            assert_eq!(request.body, b"Action=GetCallerIdentity&Version=2011-06-15");
            let result = "<GetCallerIdentityResult><Account>123456789012</Account></GetCallerIdentityResult>";
            Ok(Response::new(200, format!("<GetCallerIdentityResponse>{result}</GetCallerIdentityResponse>")))
        });
        let account = Account { region: Some("eu-west-1".into()), endpoint: None };
        assert_eq!(account.identify().unwrap(), "account 123456789012 in eu-west-1");
    }

    #[test]
    fn the_code_decides_the_kind() {
        for (status, code, message, kind) in [
            (400, "Throttling", "Rate exceeded", ErrorKind::RateLimited),
            (503, "SlowDown", "", ErrorKind::RateLimited),
            (403, "SignatureDoesNotMatch", "", ErrorKind::Unauthorized),
            (403, "AccessDenied", "", ErrorKind::Forbidden),
            (409, "BucketNotEmpty", "", ErrorKind::Other),
            (400, "ValidationError", "Stack with id x does not exist", ErrorKind::NotFound),
            (400, "ValidationError", "Export x does not exist", ErrorKind::Invalid),
        ] {
            let body = format!(
                "<ErrorResponse><Error><Code>{code}</Code><Message>{message}</Message></Error></ErrorResponse>"
            );
            assert_eq!(checked(Response::new(status, body)).unwrap_err().kind, kind, "{code}: {message}");
        }
    }
}
