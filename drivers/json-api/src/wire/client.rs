//! Sends the calls of a recipe for one object.

use caisson_sdk::http::{Request, Response};
use caisson_sdk::{Error, ErrorKind, Result};
use serde_json::{Map, Value};

use super::api::Api;
use super::refusal::{self, Secrets};
use super::reply::Reply;
use super::{encoding, template, unique};
use crate::recipe::{Call, Encoding, Recipe};

/// The requests about one object. Its settings fill the placeholders, and errors hide the secret
/// ones.
#[derive(Clone, Copy)]
pub struct Client<'a> {
    pub(super) api: &'a Api,
    pub(super) recipe: &'a Recipe,
    pub(super) settings: &'a Map<String, Value>,
    pub(super) id: Option<&'a str>,
}

impl<'a> Client<'a> {
    pub fn new(api: &'a Api, recipe: &'a Recipe, settings: &'a Map<String, Value>) -> Self {
        Self {
            api,
            recipe,
            settings,
            id: None,
        }
    }

    /// Says what `{id}` stands for. Without this, it is the setting of that name.
    #[must_use]
    pub fn with_id(self, id: &'a str) -> Self {
        Self {
            id: Some(id),
            ..self
        }
    }

    /// Returns the call's path for a message, so with any secret in it hidden.
    pub fn path(&self, call: &Call) -> Result<String> {
        Ok(self.secrets().hide(&self.filled_path(call)?))
    }

    /// Sends a call that changes nothing. `None` means that the server says that nothing is there.
    pub fn read(&self, call: &Call) -> Result<Option<Reply>> {
        let request = self.request_to_read(call)?;
        self.fetch(&request)
            .map_err(|error| self.during(call, error))
    }

    /// Sends those of the `fields` that the call takes. With an `etag`, the server is to refuse if
    /// the object has changed since the read that gave it.
    pub fn write(
        &self,
        call: &Call,
        fields: &Map<String, Value>,
        etag: Option<&str>,
    ) -> Result<Reply> {
        let request = self.request(call, fields, &self.body(call, fields))?;
        self.change(call, request, etag)
    }

    /// Does what [`write`](Self::write) does, but with this very body.
    pub fn write_body(&self, call: &Call, body: &Value, etag: Option<&str>) -> Result<Reply> {
        self.change(call, self.request(call, &Map::new(), body)?, etag)
    }

    fn change(&self, call: &Call, mut request: Request, etag: Option<&str>) -> Result<Reply> {
        if let Some(etag) = etag {
            request = request.header("if-match", etag);
        }
        let response = self
            .send(&request)
            .map_err(|error| self.during(call, error))?;
        if response.is_success() {
            let url = request.url;
            return Ok(Reply { response, url });
        }
        let mut error = refusal::error(&response, &self.secrets());
        let is_delete = request.method == "DELETE" || self.recipe.delete.as_ref() == Some(call);
        match response.status {
            _ if is_delete && self.is_absent(&response) => {
                // The status may be a 500, whose outcome the host would take to be unknown.
                error.kind = ErrorKind::NotFound;
                error = error.changed_nothing();
            }
            412 if etag.is_some() => {
                error.kind = ErrorKind::Transient;
                error = error
                    .context("the object has changed since it was read")
                    .changed_nothing();
            }
            428 if etag.is_none() => error.message += ". If it wants `If-Match`, set `etag: true`",
            _ => {}
        }
        Err(self.during(call, error))
    }

    pub(super) fn filled_path(&self, call: &Call) -> Result<String> {
        template::fill_path(&call.path, self.settings, self.id, self.api.source)
    }

    pub(super) fn request_to_read(&self, call: &Call) -> Result<Request> {
        // A search by POST takes only the settings that it names, or it would be sent secrets too.
        let nothing = Map::new();
        let fields = match call.fields {
            Some(_) => self.settings,
            None => &nothing,
        };
        self.request(call, fields, &self.body(call, fields))
    }

    fn request(&self, call: &Call, fields: &Map<String, Value>, body: &Value) -> Result<Request> {
        let url = self.api.url(&self.filled_path(call)?)?;
        let mut request = self.api.request(&call.method, url);
        for (name, value) in self.query(call, fields) {
            request = request.query(&name, &value);
        }
        let content_type = call.content_type.as_deref();
        if let Some(encoded) = encoding::encode(body, call.encoding, content_type)? {
            // The driver's `headers` may name a kind of JSON, such as `application/merge-patch+json`.
            let mut names = request.headers.iter().map(|(name, _)| name);
            let keeps_the_drivers_type = call.encoding == Encoding::Json
                && content_type.is_none()
                && names.any(|name| name.eq_ignore_ascii_case("content-type"));
            if !keeps_the_drivers_type {
                request = request.header("content-type", encoded.content_type);
            }
            request.body = encoded.bytes;
        }
        if let Some(parameter) = &call.mask_parameter {
            let names = fields.keys().filter(|name| self.takes(call, name));
            let places = names.map(|name| call.send_as.get(name).unwrap_or(name).as_str());
            request = request.query(parameter, &Vec::from_iter(places).join(","));
        }
        for name in &call.unique_headers {
            request = request.header(name, unique::uuid());
        }
        for (name, value) in &call.headers {
            request = request.header(name, value);
        }
        Ok(request)
    }

    fn send(&self, request: &Request) -> Result<Response> {
        request.send().map_err(|mut error| {
            error.message = self.secrets().hide(&error.message);
            error
        })
    }

    /// Sends a request that reads, and returns `None` if nothing is there.
    pub(super) fn fetch(&self, request: &Request) -> Result<Option<Reply>> {
        let response = self.send(request)?;
        if self.is_absent(&response) {
            return Ok(None);
        }
        if !response.is_success() {
            return Err(refusal::error(&response, &self.secrets()));
        }
        let url = request.url.clone();
        Ok(Some(Reply { response, url }))
    }

    fn is_absent(&self, response: &Response) -> bool {
        matches!(response.status, 404 | 410)
            || self.recipe.absent.iter().any(|pattern| {
                pattern.status == response.status
                    && (response.text().contains(&pattern.contains)
                        || refusal::words_of(response).contains(&pattern.contains))
            })
    }

    pub(super) fn secrets(&self) -> Secrets {
        Secrets::of(self.recipe, self.settings)
    }

    /// Puts the request in front of an error's message.
    fn during(&self, call: &Call, error: Error) -> Error {
        let path = self.path(call).unwrap_or_default();
        error.context(format_args!("{} {path}", call.method))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::recipe::ReplyPattern;
    use crate::wire::test_server::{api, call, map, serve};

    #[test]
    fn each_setting_goes_where_the_call_says() {
        let sent = serve(&[("/zones/z?dry=false&tag=a&tag=b", 204, "", "")]);
        let recipe = Recipe {
            parameters: vec!["zone".into()],
            ..Recipe::default()
        };
        let call = Call {
            encoding: Encoding::Json,
            query: vec!["dry".into(), "tags".into(), "unset".into()],
            send_as: [("hosts", "records[].host"), ("tags", "tag")]
                .map(|(name, place)| (name.into(), place.into()))
                .into(),
            with: map(json!({"change": "REPLACE", "ttl": 60})),
            wrap: "sets[]".into(),
            ..call("PATCH", "/zones/{zone}")
        };
        let settings = map(json!({
            "zone": "z", "dry": false, "tags": ["a", "b"], "hosts": ["h"], "ttl": 5,
        }));
        Client::new(&api(), &recipe, &settings)
            .write(&call, &settings, Some("\"3\""))
            .unwrap();
        let request = &sent.borrow()[0];
        assert_eq!(
            serde_json::from_slice::<Value>(&request.body).unwrap(),
            json!({"sets": [{"change": "REPLACE", "ttl": 5, "records": [{"host": "h"}]}]})
        );
        let if_match = ("if-match".into(), "\"3\"".into());
        assert!(request.headers.contains(&if_match));
    }

    #[test]
    fn a_map_can_be_laid_over_the_body_and_a_constant_can_hold_the_id() {
        let call = Call {
            encoding: Encoding::Json,
            send_as: [("config".into(), String::new())].into(),
            with: map(json!({"accessor": "{id}", "rule": "{\"a\": {other}}"})),
            ..call("POST", "/x")
        };
        let settings = map(json!({"note": "n", "config": {"ttl": 1}}));
        let (api, recipe) = (api(), Recipe::default());
        let client = Client::new(&api, &recipe, &settings).with_id("a/b");
        assert_eq!(
            client.body(&call, &settings),
            json!({"note": "n", "ttl": 1, "accessor": "a/b", "rule": "{\"a\": {other}}"})
        );
    }

    #[test]
    fn a_write_names_its_fields_in_the_mask_and_has_a_new_key_each_time() {
        let sent = serve(&[("/x?updateMask=a%2Cb", 204, "", "")]);
        let call = Call {
            encoding: Encoding::Json,
            mask_parameter: Some("updateMask".into()),
            unique_headers: vec!["idempotency-key".into()],
            ..call("PATCH", "/x")
        };
        let (api, recipe, settings) = (api(), Recipe::default(), map(json!({"a": 1, "b": null})));
        let key_of_a_write = || {
            let client = Client::new(&api, &recipe, &settings);
            client.write(&call, &settings, None).unwrap();
            let mut headers = sent.borrow_mut().remove(0).headers.into_iter();
            headers.find(|it| it.0 == "idempotency-key").unwrap().1
        };
        assert_ne!(key_of_a_write(), key_of_a_write());
    }

    #[test]
    fn only_the_named_replies_mean_that_nothing_is_there() {
        serve(&[
            ("/a", 400, "", r#"{"errors": ["no mount \"a\""]}"#),
            ("/b", 400, "", "bad request"),
        ]);
        let recipe = Recipe {
            absent: vec![ReplyPattern {
                status: 400,
                contains: "no mount \"".into(),
            }],
            ..Recipe::default()
        };
        let (api, settings) = (api(), Map::new());
        let client = Client::new(&api, &recipe, &settings);
        assert!(client.read(&call("GET", "/a")).unwrap().is_none());
        assert_eq!(
            client.read(&call("GET", "/b")).unwrap_err().message,
            "GET /b: the server answered 400: bad request"
        );
        let kind_of = |method| {
            let result = client.write(&call(method, "/a"), &settings, None);
            result.unwrap_err().kind
        };
        assert_eq!(kind_of("DELETE"), ErrorKind::NotFound);
        assert_eq!(kind_of("PUT"), ErrorKind::Invalid);
    }
}
