//! The life of a `rest.object`.

use std::cell::Cell;
use std::time::{Duration, Instant};

use caisson_sdk::http::Response;
use caisson_sdk::{
    Diff, Draft, Error, ErrorKind, IdScope, Object, Path, Prior, Progress, Resource, Result,
    TypeDescription,
};
use serde_json::{Map, Value, json};

use crate::api::Api;
use crate::config::{CreateMethod, Item, Outputs, UpdateMethod, dotted, field, text_field};
use crate::view::{self, EarlierRead};
use crate::{search, shown_once};

const BODIES: [&str; 2] = ["body", "writeOnlyBody"];
/// An object has this data while `objectPath` has never found it. A 404 then does not prove that it
/// is gone.
const NEVER_READ: &str = "never read";
const NO_KEY: &str = "nothing tells this object from the others";
const READ_AGAIN_AFTER: Duration = Duration::from_millis(500);

impl Resource for Item {
    type Driver = Api;
    type Outputs = Outputs;

    const NAME: &'static str = "object";
    // Nothing tells a repository from a label, so a lock keeps both.
    const STATEFUL: bool = true;
    const UPSERT: bool = true;

    fn refine_description(description: &mut TypeDescription) {
        description.id_scope = IdScope::UrlPath(vec!["objectPath".into(), "path".into()]);
    }

    fn create(self, api: &mut Api, token: &str) -> Result<Progress<Self>> {
        self.check_before_create(api)?;
        let mut body = self.whole_body();
        if let Some(name) = &self.token_field {
            let mark = name
                .rsplit('.')
                .fold(Value::from(token), |inner, key| json!({ key: inner }));
            view::merge(&mut body, mark.as_object().unwrap_or(&Map::new()));
        }
        let (method, path) = match (self.create_method, self.chosen_id()) {
            (CreateMethod::Post, _) => ("POST", self.path.clone()),
            (CreateMethod::Put, Some(id)) => ("PUT", self.path_of(&id)?),
            (CreateMethod::Put, None) => {
                return Err(
                    Error::invalid(format!("PUT needs `{}` in `body`", self.id_field))
                        .at("createMethod"),
                );
            }
        };
        let response = write(api, method, &path, &body)?;
        // The object exists by now, so no failure may be of a kind that has the create sent again.
        self.created(api, &response)
            .map(Progress::from)
            .map_err(|error| Error::other(error.message))
    }

    fn read(api: &mut Api, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        let Some(response) = prior.applied.fetch(api, &prior.id)? else {
            return if prior.data == NEVER_READ {
                Err(prior.applied.never_read(&prior.id)?)
            } else {
                Ok(None)
            };
        };
        if prior.data == NEVER_READ {
            let shown_once = shown_once::beside(&prior.outputs.create_response, &response);
            return Ok(Some(
                prior.applied.object(prior.id, response, None, shown_once),
            ));
        }
        let earlier = EarlierRead {
            response: &prior.outputs.response,
            body: &prior.live.body.into(),
        };
        Ok(Some(prior.applied.object(
            prior.id,
            response,
            Some(earlier),
            prior.outputs.create_response,
        )))
    }

    fn find(api: &mut Api, config: &Draft, token: Option<&str>) -> Result<Option<Object<Self>>> {
        config.require::<String>("path")?;
        let item = Self::drafted(config)?;
        let is_marked = |object: &Value| {
            token.is_some()
                && item
                    .token_field
                    .as_ref()
                    .and_then(|name| field(object, name)?.as_str())
                    == token
        };
        let found = match (item.key_fields(), &item.token_field, token) {
            ([_, ..], _, None) => item.find_by_key(api),
            // The server may have stored the key of a lost create in a spelling of its own.
            ([_, ..], _, Some(_)) => item.find_by_key_or(api, |object| {
                is_marked(object) || item.is_respelled_as(object)
            }),
            (_, Some(_), Some(_)) => item.find_in_list(api, is_marked),
            (_, _, None) => return Err(Error::invalid(format!("{NO_KEY}: set `key`")).at("key")),
            // Nobody looked whether the key was free, so only the user can say that what it finds
            // is ours.
            _ => {
                return Err(Error::invalid(format!(
                    "{NO_KEY}: set `key`, and `adopt: true` beside `config`"
                ))
                .at("key"));
            }
        };
        // A collection is not there before its parent is.
        let found = found.or_else(|error| {
            if error.kind == ErrorKind::NotFound {
                Ok(None)
            } else {
                Err(error)
            }
        })?;
        let has_token = found
            .as_ref()
            .is_some_and(|(_, response)| is_marked(response));
        Ok(found.map(|(id, response)| {
            item.object(id, response, None, Value::Null)
                .with_token(has_token)
        }))
    }

    fn import(api: &mut Api, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        config.require::<String>("path")?;
        let item = Self::drafted(config)?;
        Ok(item
            .fetch(api, id)?
            .map(|response| item.object(id.into(), response, None, Value::Null)))
    }

    fn update(self, api: &mut Api, prior: Prior<Self>, _token: &str) -> Result<Progress<Self>> {
        let mut body = self.whole_body();
        let applied = Value::from(prior.applied.body.clone());
        let old = Self {
            body: prior.live.body,
            ..prior.applied
        }
        .whole_body();
        let is_written = body != old && self.update_method != UpdateMethod::None;
        if is_written {
            if self.update_method == UpdateMethod::Patch {
                view::null_removed(&mut body, &old);
            }
            let method = match self.update_method {
                UpdateMethod::Patch => Some("PATCH"),
                UpdateMethod::Put => Some("PUT"),
                UpdateMethod::Post => Some("POST"),
                UpdateMethod::None => None,
            };
            let path = self.path_of(&prior.id)?;
            method
                .map(|method| write(api, method, &path, &body))
                .transpose()?;
        }
        let response = self.fetch(api, &prior.id)?;
        let response =
            response.ok_or_else(|| Error::other("the object cannot be found after its update"))?;
        if is_written {
            check_update_took(
                &applied,
                &self.body.clone().into(),
                &prior.outputs.response,
                &response,
            )?;
        }
        Ok(self
            .object(prior.id, response, None, prior.outputs.create_response)
            .into())
    }

    fn delete(api: &mut Api, prior: Prior<Self>, _token: &str) -> Result<Progress<Self>> {
        let path = prior.applied.path_of(&prior.id)?;
        let response = api.request("DELETE", api.url(&path)).send()?;
        let response = response
            .success()
            .map_err(|error| failed("DELETE", &path, error))?;
        // 202 says that the server will delete the object, and not that it has.
        Ok(if response.status == 202 {
            Progress::pending(path, READ_AGAIN_AFTER)
        } else {
            Progress::done()
        })
    }

    /// The only pending operation is a delete, and it is named by the object's path.
    fn poll(api: &mut Api, path: &str) -> Result<Progress<Self>> {
        let response = api.request("GET", api.url(path)).send()?.found();
        Ok(
            match response.map_err(|error| error.context(format_args!("GET {path}")))? {
                Some(_) => Progress::pending(path, 2 * READ_AGAIN_AFTER),
                None => Progress::done(),
            },
        )
    }

    fn diff(
        _api: &mut Api,
        config: &Draft,
        prior: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        let item = Self::drafted(config)?;
        let is_known = |name: &String| config.is_known(dotted("body", name));
        let settings_are_known = ["path", "key", "idField"]
            .iter()
            .all(|&name| config.is_known(name));
        if settings_are_known
            && !item.key_fields().is_empty()
            && item.key_fields().iter().all(is_known)
        {
            diff.identity =
                Some(json!([item.path, item.key_fields(), item.key_values()?]).to_string());
        }
        diff.secret_config = item.secret_settings();
        let Some(prior) = prior else { return Ok(()) };
        compare_new_fields(config, &prior.outputs.response, diff);
        for body in BODIES {
            for name in item.force_new.iter().chain([&item.id_field]) {
                diff.force_new(dotted(body, name));
            }
            if item.update_method == UpdateMethod::None {
                diff.force_new(body);
            }
        }
        Ok(())
    }
}

/// A field that the config only now speaks of was not in the live config, but the server may well
/// have it.
fn compare_new_fields(config: &Draft, response: &Value, diff: &mut Diff) {
    let live = json!({ "body": response });
    diff.changes.retain_mut(|change| {
        let (None, Some(new)) = (&change.old, &change.new) else {
            return true;
        };
        if !change.path.starts_with(&Path::from("body")) || !config.is_known(change.path.clone()) {
            return true;
        }
        change.old = change
            .path
            .find(&live)
            .map(|old| view::project(old, new, None));
        change.old != change.new
    });
}

/// The read may only be lagging, so the error is one after which the host looks again.
fn check_update_took(applied: &Value, wanted: &Value, before: &Value, after: &Value) -> Result<()> {
    let Some(path) = view::unchanged_field(applied, wanted, before, after, Path::root()) else {
        return Ok(());
    };
    let in_config = Path([Path::from("body").0, path.0.clone()].concat());
    let advice = match path.find(wanted) {
        Some(_) => {
            "Write the value as the server does, or list the field under `forceNew` if it cannot \
             change, or move it to `writeOnlyBody` if it is hidden"
        }
        None => {
            "Set it to an empty value such as `false` or `\"\"`, or name it under `ignoreChanges` \
             to leave it"
        }
    };
    Err(Error::transient(format!(
        "the server accepted the update, but `{in_config}` is as it was. {advice}"
    ))
    .at(in_config))
}

fn write(api: &Api, method: &str, path: &str, body: &Map<String, Value>) -> Result<Response> {
    let mut request = api.request(method, api.url(path));
    // The driver's `headers` may name another type, such as `application/merge-patch+json`.
    if !api
        .headers
        .keys()
        .any(|name| name.eq_ignore_ascii_case("content-type"))
    {
        request = request.header("content-type", "application/json");
    }
    request.body = serde_json::to_vec(body)?;
    request
        .send()?
        .success()
        .map_err(|error| failed(method, path, error))
}

fn failed(method: &str, path: &str, error: Error) -> Error {
    let error = error.context(format_args!("{method} {path}"));
    if error.kind == ErrorKind::Invalid {
        error.at("body")
    } else {
        error
    }
}

impl Item {
    fn check_before_create(&self, api: &Api) -> Result<()> {
        // Many APIs would make a second object, or overwrite the first.
        if !self.key_fields().is_empty() && self.find_by_key(api)?.is_some() {
            let key = self.key_fields().join("`, `");
            return Err(Error::already_exists(format!(
                "an object with this `{key}` is already at {}",
                self.path
            )));
        }
        Ok(())
    }

    fn never_read(&self, id: &str) -> Result<Error> {
        Ok(Error::invalid(format!(
            "GET {} has never found the object that was made. Correct `objectPath`, or if the \
             object is gone, drop its record with `caisson state forget`",
            self.path_of(id)?
        ))
        .at("objectPath"))
    }

    /// Returns the `secretFields` that `body` sets.
    fn secret_settings(&self) -> Vec<Path> {
        self.secret_fields
            .iter()
            .filter(|name| self.has_field(name))
            .map(|name| dotted("body", name))
            .collect()
    }

    fn whole_body(&self) -> Map<String, Value> {
        let mut body = self.body.clone();
        view::merge(&mut body, &self.write_only_body);
        body
    }

    fn fetch(&self, api: &Api, id: &str) -> Result<Option<Value>> {
        let path = self.path_of(id)?;
        let response = api.request("GET", api.url(&path)).send()?.found();
        let response = response.map_err(|error| error.context(format_args!("GET {path}")))?;
        response
            .map(|response| self.unwrapped(response.json()?))
            .transpose()
    }

    fn with_response(&self, api: &Api, id: Option<String>) -> Result<Option<(String, Value)>> {
        let Some(id) = id else { return Ok(None) };
        Ok(self.fetch(api, &id)?.map(|response| {
            (
                text_field(&response, &self.id_field).unwrap_or(id),
                response,
            )
        }))
    }

    fn find_by_key(&self, api: &Api) -> Result<Option<(String, Value)>> {
        self.find_by_key_or(api, |_| false)
    }

    /// Finds the listed object that has the key, or else one that passes the other test.
    fn find_by_key_or(
        &self,
        api: &Api,
        is_it_too: impl Fn(&Value) -> bool,
    ) -> Result<Option<(String, Value)>> {
        let (names, values) = (self.key_fields(), self.key_values()?);
        if names == std::slice::from_ref(&self.id_field) {
            return self.with_response(api, self.chosen_id());
        }
        let has_seen_another = Cell::new(false);
        let has_key = |object: &Value| {
            has_seen_another.set(has_seen_another.get() || is_it_too(object));
            names
                .iter()
                .zip(&values)
                .all(|(name, value)| text_field(object, name).as_ref() == Some(value))
        };
        match self.find_in_list(api, has_key)? {
            None if has_seen_another.get() => self.find_in_list(api, is_it_too),
            found => Ok(found),
        }
    }

    /// Returns whether a listed object is this one but for the spelling. Where case matters to a
    /// server, `Bug` and `bug` are two objects, so the key has to be in its plainest form and every
    /// other listed field has to agree.
    fn is_respelled_as(&self, listed: &Value) -> bool {
        let wanted = Value::from(self.body.clone());
        let is_plain =
            |name: &String| text_field(listed, name).is_some_and(|key| key == view::plainest(&key));
        let agrees = |(name, value): (&String, &Value)| {
            listed
                .get(name)
                .is_none_or(|live| view::project(live, value, None) == wanted[name])
        };
        self.key_fields().iter().all(is_plain) && self.body.iter().all(agrees)
    }

    /// Finds an object that is known to exist, although reads may not show it yet.
    fn await_by_key(&self, api: &Api) -> Result<Option<(String, Value)>> {
        let started = Instant::now();
        loop {
            let found = self.find_by_key_or(api, |object| self.is_respelled_as(object))?;
            if found.is_some() || started.elapsed() > Self::READ_LAG {
                return Ok(found);
            }
            std::thread::sleep(READ_AGAIN_AFTER);
        }
    }

    fn find_in_list(
        &self,
        api: &Api,
        matches: impl Fn(&Value) -> bool,
    ) -> Result<Option<(String, Value)>> {
        let Some(id) = search::only_match(api, self, &matches)? else {
            return Ok(None);
        };
        // The list and the object's own path may lag by different amounts, in either direction.
        let started = Instant::now();
        loop {
            if let Some(found) = self.with_response(api, Some(id.clone()))? {
                return Ok(Some(found));
            }
            if started.elapsed() > Self::READ_LAG {
                let path = self.path_of(&id)?;
                let message = format!(
                    "the object is listed, but GET {path} does not find it: check `objectPath`"
                );
                return Err(Error::invalid(message).at("objectPath"));
            }
            std::thread::sleep(READ_AGAIN_AFTER);
            if search::only_match(api, self, &matches)?.is_none() {
                return Ok(None);
            }
        }
    }

    /// Returns the object that a create's reply tells of.
    fn created(self, api: &Api, response: &Response) -> Result<Object<Self>> {
        let reply = response
            .json()
            .and_then(|reply| self.unwrapped(reply))
            .unwrap_or_default();
        let in_location = || {
            let last = response
                .header("location")?
                .split(['?', '#'])
                .next()?
                .trim_end_matches('/')
                .rsplit('/')
                .next()?;
            Some(last.to_owned()).filter(|id| !id.contains('%'))
        };
        let id = text_field(&reply, &self.id_field)
            .or_else(|| self.chosen_id())
            .or_else(in_location);
        let found = match &id {
            None if !self.key_fields().is_empty() => self.await_by_key(api),
            _ => self.with_response(api, id.clone()),
        };
        match (found, id) {
            (Ok(Some((id, live))), _) => {
                let shown_once = shown_once::beside(&reply, &live);
                Ok(self.object(id, live, None, shown_once))
            }
            // Recorded although it cannot be read yet, or else it would be lost. What was sent is
            // no secret of the reply's. The rest is taken for one until the first read shows
            // otherwise.
            (Ok(None) | Err(_), Some(id)) => {
                let mut known = view::project(&reply, &self.body.clone().into(), None);
                if let (Some(known), Some(id)) = (known.as_object_mut(), reply.get(&self.id_field))
                {
                    known.insert(self.id_field.clone(), id.clone());
                }
                let shown_once = shown_once::beside(&reply, &known);
                Ok(self
                    .object(id, known, None, shown_once)
                    .with_data(NEVER_READ))
            }
            (Err(error), None) => Err(error),
            (Ok(None), None) => Err(Error::other(format!(
                "the object was made, but the reply has no `{}`",
                self.id_field
            ))),
        }
    }

    fn object(
        mut self,
        id: String,
        response: Value,
        earlier: Option<EarlierRead>,
        create_response: Value,
    ) -> Object<Self> {
        let wanted = std::mem::take(&mut self.body).into();
        if let Value::Object(body) = view::project(&response, &wanted, earlier) {
            self.body = body;
        }
        let mut secret: Vec<_> = self
            .secret_fields
            .iter()
            .map(|name| dotted("response", name))
            .collect();
        // These often hold passwords, and some servers return them after all.
        secret.extend(leaves(Path::from("response"), &self.write_only_body));
        let secret_settings = self.secret_settings();
        let mut object = Object::new(
            id,
            self,
            Outputs {
                response,
                create_response,
            },
        );
        (object.secret_config, object.secret_outputs) = (secret_settings, secret);
        object
    }
}

fn leaves(base: Path, fields: &Map<String, Value>) -> Vec<Path> {
    let under = |(name, value): (&String, &Value)| match value {
        Value::Object(inner) => leaves(base.key(name), inner),
        _ => vec![base.key(name)],
    };
    fields.iter().flat_map(under).collect()
}
