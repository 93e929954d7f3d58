//! The entries of `allow.http`, which say where a driver may send requests in any phase.

use caisson_model::setup::HttpGrant;
use url::Url;

use super::denial::Denial;
use super::json_body::{JsonBody, JsonConditions, conditions_include};
use super::request::Request;
use super::url_prefix::UrlPrefix;
use crate::text::quoted;

#[derive(Default)]
pub(crate) struct Destinations(Vec<Destination>);

struct Destination {
    prefix: UrlPrefix,
    grant: HttpGrant,
}

impl Destinations {
    pub(crate) fn new(grants: &[HttpGrant]) -> Result<Self, String> {
        let mut destinations = Vec::new();
        for grant in grants {
            let prefix = UrlPrefix::parse(&grant.url).map_err(|why| {
                format!(
                    "cannot grant {} under `allow.http`: {why}",
                    quoted(&grant.url)
                )
            })?;
            let grant = grant.clone();
            destinations.push(Destination { prefix, grant });
        }
        Ok(Self(destinations))
    }

    /// Returns whether one entry is at least as wide as this grant.
    pub(crate) fn include(&self, grant: &HttpGrant) -> bool {
        let Ok(prefix) = UrlPrefix::parse(&grant.url) else {
            return false;
        };
        self.0.iter().any(|ours| {
            ours.prefix.includes(&prefix) && conditions_include(&ours.grant.json, &grant.json)
        })
    }

    pub(super) fn check(&self, request: &Request) -> Result<(), Denial> {
        let covering = self.0.iter().filter(|it| it.prefix.covers(&request.url));
        let grants: Vec<_> = covering.map(|destination| &destination.grant).collect();
        if grants.is_empty() {
            return Err(request
                .denial()
                .allowed_by("http", self.suggested_prefix(&request.url)));
        }
        if grants.iter().any(|grant| grant.json.is_empty()) {
            return Ok(());
        }
        match request.json_body() {
            Some(body) => check_body(request, &body, &grants),
            None => Err(request
                .denial()
                .because(
                    "this URL is granted only for a JSON object sent with a JSON content type, \
                     and an entry without `json` would admit every body",
                )
                .allowed_by("http", origin_and_path(&request.url))),
        }
    }

    /// Returns the origin, unless the user has already chosen to grant only a part of it.
    fn suggested_prefix(&self, url: &Url) -> String {
        let origin = url.origin().ascii_serialization();
        let is_granted_in_part = UrlPrefix::parse(&origin)
            .is_ok_and(|whole| self.0.iter().any(|part| whole.includes(&part.prefix)));
        if is_granted_in_part {
            origin_and_path(url)
        } else {
            origin
        }
    }
}

/// Judges a body by the entries for its URL, all of which have conditions.
///
/// It is not enough that one entry matches. A user who grants `TypeName: AWS::SQS::*`, and
/// `RequestToken: *` for the polls, does not mean to admit any `TypeName` that comes with a token.
/// So each field that an entry names must, if the body has it, be named by an entry that matches.
fn check_body(request: &Request, body: &JsonBody, grants: &[&HttpGrant]) -> Result<(), Denial> {
    let matching: Vec<_> = grants
        .iter()
        .filter(|grant| body.meets(&grant.json))
        .collect();
    for grant in grants {
        for name in grant.json.keys() {
            let count = request.count_in_json_and_query(body, name);
            if count > 1 {
                return Err(request.denial_of_repeat(name));
            }
            if count == 1 && !matching.iter().any(|other| other.json.contains_key(name)) {
                let reason = format!("no entry under `http` admits it with this {}", quoted(name));
                let denial = request.denial().because(reason);
                return Err(suggest(denial, grant, body.exact_conditions(&grant.json)));
            }
        }
    }
    if !matching.is_empty() {
        return Ok(());
    }
    let reason = "its body has none of the fields that the entries under `http` ask for";
    let any_text = |name: &str| JsonConditions::from([(name.to_owned(), "*".to_owned())]);
    let conditions = body.first_text_field().map(any_text);
    Err(suggest(
        request.denial().because(reason),
        grants[0],
        conditions,
    ))
}

/// Adds the line that grants the same URL under other conditions, if there are such conditions.
fn suggest(denial: Denial, like: &HttpGrant, conditions: Option<JsonConditions>) -> Denial {
    let Some(conditions) = conditions else {
        return denial;
    };
    let mut grant = like.clone();
    grant.json = conditions;
    denial.allowed_by("http", grant)
}

fn origin_and_path(url: &Url) -> String {
    url.origin().ascii_serialization() + url.path()
}
