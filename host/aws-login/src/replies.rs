//! Recognises the replies by which AWS says that the keys have expired.

use reqwest::{Method, StatusCode};
use serde_json::Value as Json;

/// S3 and STS use the first, the JSON services the second, S3 also the third, and EC2 the last.
const EXPIRED_CODES: [&str; 4] = [
    "ExpiredToken",
    "ExpiredTokenException",
    "TokenRefreshRequired",
    "RequestExpired",
];

/// Returns whether a reply says that the request's keys have expired. The server has then not acted
/// on the request, so it can be sent again with new keys.
pub fn says_keys_expired(method: &Method, status: StatusCode, body: &[u8]) -> bool {
    // The reply to a HEAD has no body, so this status is all that S3 can say.
    if method == Method::HEAD {
        return status == StatusCode::BAD_REQUEST;
    }
    matches!(status.as_u16(), 400 | 401 | 403)
        && error_code(body).is_some_and(|code| EXPIRED_CODES.contains(&code.as_str()))
}

fn error_code(body: &[u8]) -> Option<String> {
    if let Ok(json) = serde_json::from_slice::<Json>(body) {
        let qualified = json["__type"].as_str().or(json["code"].as_str())?;
        return qualified.rsplit('#').next().map(str::to_owned);
    }
    let (_, rest) = str::from_utf8(body).ok()?.split_once("<Code>")?;
    Some(rest.split_once("</Code>")?.0.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_code_of_a_refusal_counts() {
        for (status, body, is_expired) in [
            (400, "<Error><Code>ExpiredToken</Code></Error>", true),
            (403, r#"{"__type":"a.b#ExpiredTokenException"}"#, true),
            (200, "<Error><Code>ExpiredToken</Code></Error>", false),
            (400, r#"{"__type":"Other","message":"ExpiredToken"}"#, false),
            (403, "<Code>Denied</Code><Message>ExpiredToken", false),
        ] {
            let status = StatusCode::from_u16(status).unwrap();
            let said = says_keys_expired(&Method::POST, status, body.as_bytes());
            assert_eq!(said, is_expired, "{body}");
        }
    }
}
