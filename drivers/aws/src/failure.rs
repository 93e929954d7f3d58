//! What AWS's errors mean, and how much of them may be shown.

use caisson_sdk::http::{Request, Response};
use caisson_sdk::{Error, ErrorKind, Result};
use serde_json::Value;

use crate::xml::Xml;

/// The codes that AWS's own clients take for throttling. They come with status 400 or 503, and the
/// request was not carried out. `LimitExceededException` is left out, because from CloudFormation
/// it means a quota.
const THROTTLING_CODES: [&str; 12] = [
    "BandwidthLimitExceeded",
    "EC2ThrottledException",
    "PriorRequestNotComplete",
    "ProvisionedThroughputExceededException",
    "RequestLimitExceeded",
    "RequestThrottled",
    "RequestThrottledException",
    "SlowDown",
    "ThrottledException",
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
];

/// The driver's encodings put these, or `%XX`, in the place of a character.
const XML_ESCAPES: [&str; 4] = ["&amp;", "&lt;", "&gt;", "&#13;"];

/// A request that failed, with what the server said of it. `?` turns it into its error.
#[derive(Debug)]
pub(crate) struct Failure {
    pub error: Error,
    /// This is zero if no reply came.
    pub status: u16,
    /// This is empty unless the reply is an error in AWS's form.
    pub code: Box<str>,
    /// These are the server's own words, which may hold a secret. Show `error` instead.
    pub words: Box<str>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self {
            error,
            status: 0,
            code: "".into(),
            words: "".into(),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

impl Failure {
    pub(crate) fn has_code(&self, code: &str) -> bool {
        &*self.code == code
    }

    /// Leaves out the server's words, for where they may show a secret that the host would not
    /// recognise.
    #[must_use]
    pub(crate) fn without_words(mut self) -> Self {
        self.error.message = format!(
            "{} (the rest of the reply repeats the request, so it is not shown)",
            self.code
        );
        self
    }
}

/// Sends the request. Any status but 2xx is a failure.
pub(crate) fn send(request: &Request) -> Result<Response, Failure> {
    let response = request.send()?;
    if response.is_success() {
        return Ok(response);
    }
    let failure = interpret(&response);
    let sent = format!("{} {}", request.url, String::from_utf8_lossy(&request.body));
    Err(if repeats_encoded_text(&failure.words, &sent) {
        failure.without_words()
    } else {
        failure
    })
}

/// Turns an error that says that the thing is not there into `None`.
pub(crate) fn found<T>(result: Result<T, impl Into<Error>>) -> Result<Option<T>> {
    match result.map_err(Into::into) {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

pub(crate) fn is_worth_retrying(error: &Error) -> bool {
    matches!(error.kind, ErrorKind::RateLimited | ErrorKind::Transient)
}

/// Returns the kind that a code means by itself, whatever status it comes with.
pub(crate) fn kind_of_code(code: &str) -> Option<ErrorKind> {
    Some(match code {
        _ if THROTTLING_CODES.contains(&code) => ErrorKind::RateLimited,
        // MinIO's, which it also gives for a write that reached too few of its disks.
        "SlowDownRead" | "SlowDownWrite" => ErrorKind::RateLimited,
        "InvalidAccessKeyId"
        | "InvalidClientTokenId"
        | "SignatureDoesNotMatch"
        | "ExpiredToken"
        | "ExpiredTokenException"
        | "IncompleteSignatureException"
        | "InvalidSignatureException"
        | "MissingAuthenticationTokenException"
        | "UnrecognizedClientException"
        | "InvalidToken" => ErrorKind::Unauthorized,
        "AccessDeniedException" => ErrorKind::Forbidden,
        "AlreadyExistsException"
        | "BucketAlreadyExists"
        | "BucketAlreadyOwnedByYou"
        | "PreconditionFailed" => ErrorKind::AlreadyExists,
        "ConditionalRequestConflict" | "InternalError" | "OperationAborted" | "RequestTimeout" => {
            ErrorKind::Transient
        }
        _ => return None,
    })
}

fn interpret(response: &Response) -> Failure {
    let (code, words) = json_complaint(response).unwrap_or_else(|| xml_complaint(response));
    let (status, code, words) = (response.status, code.as_str(), words.as_str());
    if code.is_empty() {
        // A proxy's page may repeat the request, cut short or escaped in ways that would hide a
        // secret from the host.
        let error = response.error(format!(
            "the server answered {status}, and not with an error in AWS's form"
        ));
        return Failure {
            status,
            ..error.into()
        };
    }
    let mut error = response.error(format!("{code}: {words}"));
    error.kind = match (kind_of_code(code), code) {
        (Some(kind), _) => kind,
        (None, "ValidationError") => kind_in_validation_words(words).unwrap_or(error.kind),
        (None, _) if status == 409 => ErrorKind::Other,
        (None, _) => error.kind,
    };
    // The host cannot tell this for itself, since CloudFormation's reads are POSTs too.
    if (400..500).contains(&status) || THROTTLING_CODES.contains(&code) {
        error = error.changed_nothing();
    }
    Failure {
        error,
        status,
        code: code.into(),
        words: words.into(),
    }
}

/// Returns the code and the words of an error from one of the APIs that speak JSON.
pub(crate) fn json_complaint(response: &Response) -> Option<(String, String)> {
    let body: Value = serde_json::from_slice(&response.body).ok()?;
    let full_code = body["__type"]
        .as_str()
        .or_else(|| response.header("x-amzn-errortype"))?;
    // The code may have a namespace before it, and a URL after it.
    let code = full_code.split(':').next()?.rsplit('#').next()?;
    if code.is_empty() {
        return None;
    }
    let words = body["Message"].as_str().or(body["message"].as_str());
    Some((code.to_owned(), words.unwrap_or_default().to_owned()))
}

/// Returns the code and the words of an error in XML. Both are empty for any other reply.
fn xml_complaint(response: &Response) -> (String, String) {
    let reply = Xml::parse(&response.text()).unwrap_or_default();
    let complaint = match reply.name.as_str() {
        // Route 53 has this form too, with a message for each change that it refuses.
        "InvalidChangeBatch" => {
            let mut messages = Vec::new();
            for message in reply.list("Messages") {
                messages.push(message.own_text());
            }
            return (reply.name.clone(), messages.join("; "));
        }
        "Error" => &reply,
        _ => reply.child("Error"),
    };
    let (code, words) = (complaint.text("Code"), complaint.text("Message"));
    (code.to_owned(), words.to_owned())
}

/// CloudFormation has the one code `ValidationError` for nearly everything, so only its words can
/// tell that a stack is missing or busy.
fn kind_in_validation_words(words: &str) -> Option<ErrorKind> {
    if !words.starts_with("Stack") {
        None
    } else if words.ends_with("does not exist") {
        Some(ErrorKind::NotFound)
    } else if words.contains("_IN_PROGRESS state") {
        Some(ErrorKind::Transient)
    } else {
        None
    }
}

/// Returns whether the server's words hold a piece of the request as the driver encoded it.
///
/// The host undoes such encodings, but it misses a secret of which only a few characters are
/// repeated. The piece is found by an escape or by a form's `=`, together with its neighbours.
fn repeats_encoded_text(words: &str, sent: &str) -> bool {
    let was_sent = |start: usize, end: usize| {
        words
            .get(start..end)
            .is_some_and(|piece| sent.contains(piece))
    };
    for (at, mark) in words.match_indices(['%', '&', '=']) {
        let escape = XML_ESCAPES
            .iter()
            .find(|escape| words[at..].starts_with(**escape));
        let is_repeated = match (mark, escape) {
            ("%", _) => was_sent(at.saturating_sub(1), at + 3) || was_sent(at, at + 4),
            ("&", Some(escape)) => was_sent(at, at + escape.len()),
            ("=", _) => at >= 6 && was_sent(at - 6, at + 2),
            _ => false,
        };
        if is_repeated {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use caisson_sdk::testing::mock_http;

    use super::*;
    use crate::account::Form;
    use crate::xml::element;

    fn refusal(code: &str, words: &str) -> String {
        format!(
            "<ErrorResponse><Error>{}{}</Error></ErrorResponse>",
            element("Code", code),
            element("Message", words)
        )
    }

    fn error_of(sent: &str, status: u16, body: String) -> Error {
        mock_http(move |_| Ok(Response::new(status, body.clone())));
        send(&Request::new("POST", "https://aws.test/").body("text/plain", sent))
            .unwrap_err()
            .error
    }

    #[test]
    fn the_code_decides_the_kind() {
        for (status, code, words, kind) in [
            (400, "Throttling", "Rate exceeded", ErrorKind::RateLimited),
            (400, "TooManyRequestsException", "", ErrorKind::RateLimited),
            (403, "RequestThrottled", "", ErrorKind::RateLimited),
            (503, "SlowDown", "", ErrorKind::RateLimited),
            (503, "SlowDownWrite", "", ErrorKind::RateLimited),
            (503, "ServiceUnavailable", "", ErrorKind::Transient),
            (
                400,
                "LimitExceededException",
                "Limit for stacks has been exceeded",
                ErrorKind::Invalid,
            ),
            (403, "SignatureDoesNotMatch", "", ErrorKind::Unauthorized),
            (403, "AccessDenied", "", ErrorKind::Forbidden),
            (409, "BucketNotEmpty", "", ErrorKind::Other),
            (
                400,
                "ValidationError",
                "Stack with id x does not exist",
                ErrorKind::NotFound,
            ),
            (
                400,
                "ValidationError",
                "Export x does not exist",
                ErrorKind::Invalid,
            ),
        ] {
            assert_eq!(
                error_of("", status, refusal(code, words)).kind,
                kind,
                "{code}: {words}"
            );
        }
    }

    #[test]
    fn errors_in_json_and_in_route_53s_second_form_are_read() {
        let messages = format!("{}{}", element("Message", "a"), element("Message", "b"));
        for (body, kind, message) in [
            (
                r#"{"__type":"com.amazon.coral.service#AccessDeniedException","Message":"no"}"#,
                ErrorKind::Forbidden,
                "AccessDeniedException: no",
            ),
            (
                r#"{"__type":"UnrecognizedClientException","message":"who"}"#,
                ErrorKind::Unauthorized,
                "UnrecognizedClientException: who",
            ),
            (
                &format!(
                    "<InvalidChangeBatch><Messages>{messages}</Messages></InvalidChangeBatch>"
                ),
                ErrorKind::Invalid,
                "InvalidChangeBatch: a; b",
            ),
        ] {
            let error = error_of("", 400, body.to_owned());
            assert_eq!((error.kind, error.message.as_str()), (kind, message));
        }
    }

    #[test]
    fn only_a_refusal_is_vouched_for() {
        for (status, code, is_vouched) in [
            (400, "ValidationError", true),
            (503, "SlowDown", true),
            (503, "SlowDownWrite", false),
            (500, "X", false),
        ] {
            let error = error_of("", status, refusal(code, ""));
            assert_eq!(
                error == error.clone().changed_nothing(),
                is_vouched,
                "{code}"
            );
        }
    }

    #[test]
    fn no_piece_of_a_request_is_shown_as_the_driver_encoded_it() {
        let form = Form::new("CreateStack")
            .with("ParameterValue", "hunter two&more")
            .into_body();
        let tag = element("Value", "hunter two&more");
        for (sent, echo) in [
            (&form, &form[..]),
            (&form, &form[..38]),
            (&form, "'hunter%20two%26more'"),
            (&tag, &tag),
        ] {
            for body in [
                refusal("Invalid", &format!("cannot use {echo}")),
                format!("<html>{echo}</html>"),
            ] {
                let message = error_of(sent, 400, body).message;
                assert!(!message.contains("hunt"), "{message}");
            }
        }
        // The host masks this one, and needs it whole for that.
        let plain = "Value=1 & 100% of 'hunter two&more' is wrong";
        assert_eq!(
            error_of(&form, 400, refusal("Invalid", plain)).message,
            format!("Invalid: {plain}")
        );
    }
}
