//! Reads what an S3 server answers.

use std::time::Duration;

use bytes::Bytes;
use reqwest::StatusCode;
use reqwest::header::{DATE, ETAG, HeaderMap, HeaderName, LAST_MODIFIED};
use roxmltree::{Document, Node};

use super::bucket::{EntityTag, Fault, FaultKind, Listing};

const LONGEST_QUOTE: usize = 400;
/// These come with a status that otherwise means a refusal. The last three mean that the body was
/// changed or cut on its way.
const TRANSIENT_CODES: [&str; 8] = [
    "InternalError",
    "RequestTimeoutException",
    "ConditionalRequestConflict",
    "OperationAborted",
    "RequestTimeout",
    "BadDigest",
    "IncompleteBody",
    "XAmzContentSHA256Mismatch",
];
/// A server that limits the rate of requests may answer 400 or 403, with one of these in its code.
/// S3 passes on the throttling of KMS, as `ThrottlingException` or `KMS.ThrottlingException`.
const THROTTLING_WORDS: [&str; 6] = [
    "Throttl",
    "SlowDown",
    "TooManyRequests",
    "RequestLimitExceeded",
    "BandwidthLimitExceeded",
    "PriorRequestNotComplete",
];

pub(super) struct Reply {
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
    /// What the request held that no message may repeat.
    pub(super) secrets: Vec<String>,
}

/// One page of a listing.
pub(super) struct Page {
    pub(super) keys: Vec<String>,
    /// This asks for the next page, if there is one.
    pub(super) continuation: Option<String>,
}

impl Reply {
    /// Any other 404 may be about the bucket, or come from something that is not S3 at all.
    pub(super) fn says_no_such_key(&self) -> bool {
        self.status == StatusCode::NOT_FOUND && self.error_field("Code") == "NoSuchKey"
    }

    pub(super) fn entity_tag(&self) -> Result<EntityTag, Fault> {
        match self.header(&ETAG) {
            Some(tag) => Ok(EntityTag(tag.to_owned())),
            // A write has landed all the same, so this is no plain refusal.
            None => Err(Fault::new(
                FaultKind::Transient,
                "the server's reply has no `ETag`, so it cannot take conditional writes",
            )),
        }
    }

    /// Both times are the server's, so this machine's clock plays no part.
    pub(super) fn age(&self) -> Option<Duration> {
        let now = httpdate::parse_http_date(self.header(&DATE)?).ok()?;
        let stored = httpdate::parse_http_date(self.header(&LAST_MODIFIED)?).ok()?;
        Some(now.duration_since(stored).unwrap_or_default())
    }

    pub(super) fn page(&self, listing: Listing) -> Result<Page, Fault> {
        let not_a_listing = || {
            let reason = "the server's reply is not a listing of a bucket. Check `endpoint`, or \
                          add `addressing=path` to the state's URL";
            Fault::new(FaultKind::Refused, reason)
        };
        let document = self.document().ok_or_else(not_a_listing)?;
        let root = document.root_element();
        if !root.has_tag_name("ListBucketResult") {
            return Err(not_a_listing());
        }
        let (item, field) = match listing {
            Listing::Objects => ("Contents", "Key"),
            Listing::Folders => ("CommonPrefixes", "Prefix"),
        };
        let mut keys = Vec::new();
        for node in root.children().filter(|node| node.has_tag_name(item)) {
            keys.push(text_of(node, field).ok_or_else(not_a_listing)?);
        }
        let mut continuation = None;
        if text_of(root, "IsTruncated").as_deref() == Some("true") {
            continuation = Some(text_of(root, "NextContinuationToken").ok_or_else(not_a_listing)?);
        }
        Ok(Page { keys, continuation })
    }

    /// Explains a reply that is not the expected one. The request was signed for `region`, and
    /// needs the permission `action`.
    pub(super) fn fault(&self, action: &str, region: &str) -> Fault {
        let (status, code) = (self.status.as_u16(), self.error_field("Code"));
        let mut reason = format!("the server answered {status}");
        if !code.is_empty() {
            let message = self.error_field("Message");
            reason += &format!(" {code} ({})", message.trim_end_matches('.'));
        }

        let kind = match status {
            501 => FaultKind::Unsupported,
            403 if code == "AccessDenied" => FaultKind::Denied,
            408 | 429 | 500.. => FaultKind::Transient,
            _ if TRANSIENT_CODES.contains(&code.as_str()) => FaultKind::Transient,
            _ if THROTTLING_WORDS.iter().any(|word| code.contains(word)) => FaultKind::Transient,
            // An unexpected success may have stored something.
            ..300 => FaultKind::Transient,
            _ => FaultKind::Refused,
        };
        let advice = if kind == FaultKind::Denied {
            format!("The login needs {action} there")
        } else if code == "NoSuchBucket" {
            "Check the bucket's name, or create it; Caisson does not".to_owned()
        } else if kind == FaultKind::Refused
            && let Some(right) = self.bucket_region().filter(|right| right != region)
        {
            format!("The bucket is not in {region}: put `region={right}` in the state's URL")
        } else if self.status.is_redirection() || (code.is_empty() && kind == FaultKind::Refused) {
            "Check `region` and `endpoint` in the state's URL".to_owned()
        } else {
            return Fault::new(kind, reason);
        };
        Fault::new(kind, format!("{reason}. {advice}"))
    }

    /// Returns the bucket's region, if the reply may be a complaint about that.
    fn bucket_region(&self) -> Option<String> {
        if !matches!(self.status.as_u16(), 301 | 307 | 400) {
            return None;
        }
        let region = match self.header(&HeaderName::from_static("x-amz-bucket-region")) {
            Some(region) => self.fit_to_show(region),
            None => self.error_field("Region"),
        };
        Some(region).filter(|region| !region.is_empty())
    }

    /// Returns a field of an error document, fit to show. It is empty if there is none.
    fn error_field(&self, name: &str) -> String {
        let document = self.document();
        let text = document.and_then(|document| text_of(document.root_element(), name));
        self.fit_to_show(&text.unwrap_or_default())
    }

    fn fit_to_show(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in self.secrets.iter().filter(|secret| !secret.is_empty()) {
            text = text.replace(secret, caisson_model::SECRET_TEXT);
        }
        let mut shown = String::new();
        for character in text.chars().take(LONGEST_QUOTE) {
            match character {
                '"' | '\'' => shown.push(character),
                _ => shown.extend(character.escape_debug()),
            }
        }
        shown
    }

    fn header(&self, name: &HeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn document(&self) -> Option<Document<'_>> {
        Document::parse(str::from_utf8(&self.body).ok()?).ok()
    }
}

fn text_of(parent: Node<'_, '_>, name: &str) -> Option<String> {
    let child = parent.children().find(|node| node.has_tag_name(name))?;
    child.text().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(status: u16, body: &str) -> Reply {
        Reply {
            status: StatusCode::from_u16(status).unwrap(),
            headers: HeaderMap::new(),
            body: Bytes::copy_from_slice(body.as_bytes()),
            secrets: vec!["hunter2".into()],
        }
    }

    fn error(status: u16, code: &str) -> Reply {
        reply(status, &format!("<Error><Code>{code}</Code></Error>"))
    }

    #[test]
    fn only_what_may_pass_is_tried_again() {
        for (status, code, kind) in [
            (503, "SlowDown", FaultKind::Transient),
            (500, "InternalError", FaultKind::Transient),
            (409, "ConditionalRequestConflict", FaultKind::Transient),
            (400, "RequestTimeout", FaultKind::Transient),
            (400, "ThrottlingException", FaultKind::Transient),
            (400, "KMS.ThrottlingException", FaultKind::Transient),
            (403, "RequestThrottled", FaultKind::Transient),
            (400, "KMS.DisabledException", FaultKind::Refused),
            (501, "NotImplemented", FaultKind::Unsupported),
            (403, "AccessDenied", FaultKind::Denied),
            (403, "SignatureDoesNotMatch", FaultKind::Refused),
            (404, "NoSuchBucket", FaultKind::Refused),
            (301, "PermanentRedirect", FaultKind::Refused),
        ] {
            assert_eq!(error(status, code).fault("", "").kind, kind, "{code}");
        }
    }

    #[test]
    fn only_the_servers_own_word_makes_an_object_absent_or_a_folder_empty() {
        assert!(error(404, "NoSuchKey").says_no_such_key());
        assert!(!error(404, "NoSuchBucket").says_no_such_key());
        assert!(!reply(404, "<html>Not found</html>").says_no_such_key());
        for body in [
            "",
            "<html/>",
            "<ListAllMyBucketsResult/>",
            "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>",
        ] {
            assert!(reply(200, body).page(Listing::Objects).is_err(), "{body}");
        }
    }

    #[test]
    fn a_servers_words_are_quoted_without_secrets_or_control_characters() {
        let body = "<Error><Code>InvalidToken</Code><Message>hunter2 is\n\u{9b}2J bad.</Message>\
                    <Token-0>hunter2</Token-0></Error>";
        assert_eq!(
            reply(400, body).fault("", "").reason,
            r"the server answered 400 InvalidToken ((secret) is\n\u{9b}2J bad)"
        );
    }
}
