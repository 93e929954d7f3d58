//! The API that `api.yaml` describes. It refuses whatever that document does not allow, and it
//! counts requests and not time, so that no test depends on speed.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Map, Value, json};

use crate::endpoint::{Reply, Request, Script};

const FIELDS: [&str; 7] = [
    "name", "size", "text", "owner", "tags", "labels", "password",
];
const PAGE_SIZE: usize = 2;

/// What befalls a write.
pub(super) enum Twist {
    /// It is carried out, and then the connection is cut.
    LosesReply,
    /// It is carried out, and then the client is killed.
    Kills,
    /// It is answered so, and not carried out.
    Refused(Reply),
    /// Somebody else sets these fields just before it arrives.
    Overtaken(Value),
    /// It is carried out, but this many reads still show the objects as they were.
    Lags(usize),
}

/// What befalls a poll of a job that is still running.
pub(super) enum Poll {
    Running,
    Unavailable,
    Kills,
    /// The job fails, and has had no effect.
    Fails,
    /// The job fails after its write.
    FailsLate,
    /// The job succeeds, and the reply is a 303 to its object.
    Redirects,
}

/// A write to a cluster, which is carried out by the first poll that nothing befalls.
struct Job {
    write: Request,
    outcome: Option<Value>,
}

#[derive(Default)]
pub(super) struct Workshop {
    /// The objects by their paths. Two may have the same name.
    pub objects: BTreeMap<String, Value>,
    pub members: BTreeSet<String>,
    pub twists: VecDeque<Twist>,
    pub polls: VecDeque<Poll>,
    pub finishes_jobs_at_once: bool,
    /// The links in replies start with this.
    pub own_url: String,
    /// This replaces the `Location` of a job, and the link to a next page.
    pub stray_link: Option<String>,
    pub client: Option<Pid>,
    /// The method and path of every request.
    pub requests: Vec<String>,
    jobs: Vec<Job>,
    last_id: usize,
    /// The objects as they were, and the reads that still show them so.
    stale: (BTreeMap<String, Value>, usize),
}

impl Script for Workshop {
    fn answer(&mut self, request: &Request) -> Option<Reply> {
        self.requests
            .push(format!("{} {}", request.method, request.path));
        let Some(path) = request.path.strip_prefix("/v1") else {
            return Some(refusal(404, "no such route"));
        };
        let request = Request {
            path: path.into(),
            ..request.clone()
        };
        if let Some(number) = path.strip_prefix("/jobs/") {
            return self.poll(number.parse().unwrap());
        }
        if request.method == "GET" {
            return Some(self.read(path));
        }
        match self.twists.pop_front() {
            None => {}
            Some(Twist::LosesReply) => {
                self.accept(request);
                return None;
            }
            Some(Twist::Kills) => {
                self.accept(request);
                return self.kill_client();
            }
            Some(Twist::Refused(reply)) => return Some(reply),
            Some(Twist::Overtaken(fields)) => patch(self.objects.get_mut(path).unwrap(), &fields),
            Some(Twist::Lags(reads)) => self.stale = (self.objects.clone(), reads),
        }
        Some(self.accept(request))
    }
}

impl Workshop {
    pub(super) fn new() -> Self {
        let mut workshop = Self::default();
        let firewall = json!({"text": "by hand", "rules": [{"name": "ssh", "port": 22}]});
        let settings = json!({"theme": "light", "motto": "by hand"});
        workshop.objects.insert("/firewall".into(), firewall);
        workshop.objects.insert("/settings".into(), settings);
        workshop
    }

    /// Returns the paths of the objects in a collection.
    pub(super) fn paths_in(&self, collection: &str) -> Vec<String> {
        let paths = self.objects.keys().filter(|it| it.starts_with(collection));
        paths.cloned().collect()
    }

    pub(super) fn add(&mut self, collection: &str, mut object: Value) -> String {
        self.last_id += 1;
        object["id"] = self.last_id.into();
        let path = format!("{collection}/{}", self.last_id);
        self.objects.insert(path.clone(), object);
        path
    }

    fn kill_client(&mut self) -> Option<Reply> {
        kill_process(self.client.take().unwrap(), Signal::KILL).unwrap();
        None
    }

    fn link(&self, path: &str) -> String {
        let own = || format!("{}/v1{path}", self.own_url);
        self.stray_link.clone().unwrap_or_else(own)
    }

    fn read(&mut self, path: &str) -> Reply {
        if path.starts_with("/teams/") {
            return Reply::new(
                if self.members.contains(path) {
                    204
                } else {
                    404
                },
                "",
            );
        }
        let mut objects = &self.objects;
        if self.stale.1 > 0 {
            self.stale.1 -= 1;
            objects = &self.stale.0;
        }
        if let Some(object) = objects.get(path) {
            return Reply::new(200, shown(object)).header("etag", &etag(object));
        }
        let (collection, skip) = path.split_once("?skip=").unwrap_or((path, "0"));
        if !is_collection(collection) {
            return refusal(404, "not found");
        }
        let skip: usize = skip.parse().unwrap();
        let all = objects.iter().filter(|(at, _)| at.starts_with(collection));
        let rest: Vec<_> = all.skip(skip).map(|(_, it)| shown(it)).collect();
        if rest.len() <= PAGE_SIZE {
            return Reply::new(200, json!(rest));
        }
        let next = self.link(&format!("{collection}?skip={}", skip + PAGE_SIZE));
        Reply::new(200, json!(rest[..PAGE_SIZE])).header("link", &format!("<{next}>; rel=next"))
    }

    fn accept(&mut self, request: Request) -> Reply {
        if !request.path.starts_with("/clusters") {
            return self.write(&request).0;
        }
        self.jobs.push(Job {
            write: request,
            outcome: None,
        });
        // A job's id is soon that of some cluster too.
        let id = self.jobs.len();
        if self.finishes_jobs_at_once {
            self.poll(id);
        }
        Reply::new(202, json!({"id": id, "status": "queued"}))
            .header("location", &self.link(&format!("/jobs/{id}")))
    }

    fn poll(&mut self, id: usize) -> Option<Reply> {
        let Job { write, outcome } = &self.jobs[id - 1];
        if let Some(outcome) = outcome {
            return Some(Reply::new(200, outcome));
        }
        let (write, poll) = (write.clone(), self.polls.pop_front());
        let mut outcome = json!({"id": id, "status": "succeeded"});
        match poll {
            Some(Poll::Running) => return Some(Reply::new(200, json!({"status": "running"}))),
            Some(Poll::Unavailable) => return Some(Reply::new(503, json!({"status": "error"}))),
            Some(Poll::Kills) => return self.kill_client(),
            Some(Poll::Fails | Poll::FailsLate) => {
                outcome = json!({"status": "failed", "error": {"message": "out of machines"}});
            }
            None | Some(Poll::Redirects) => {}
        }
        self.jobs[id - 1].outcome = Some(outcome.clone());
        if !matches!(poll, Some(Poll::Fails)) {
            let (_, path) = self.write(&write);
            if matches!(poll, Some(Poll::Redirects)) {
                return Some(Reply::new(303, "").header("location", &self.link(&path)));
            }
        }
        Some(Reply::new(200, outcome))
    }

    /// Returns the reply, and the path of the object.
    fn write(&mut self, request: &Request) -> (Reply, String) {
        let (method, path) = (request.method.as_str(), request.path.clone());
        if path.starts_with("/teams/") {
            return (self.write_member(request), path);
        }
        let fields = match fields_of(request) {
            Ok(fields) => fields,
            Err(reply) => return (reply, path),
        };
        if method == "POST" && is_collection(&path) {
            let path = self.add(&path, fields);
            return (Reply::new(201, shown(&self.objects[&path])), path);
        }
        let Some(object) = self.objects.get_mut(&path) else {
            return (refusal(404, "not found"), path);
        };
        let takes_put = path.starts_with("/notes/") || path == "/firewall";
        let reply = match (method, request.headers.get("if-match")) {
            (_, Some(tag)) if *tag != etag(object) => refusal(412, "it has changed"),
            (_, None) if path.starts_with("/notes/") => refusal(428, "a condition is required"),
            ("DELETE", _) if object["id"].is_number() => {
                self.objects.remove(&path);
                Reply::new(204, "")
            }
            ("PUT", _) if takes_put => {
                let kept = json!({"id": object["id"]});
                *object = fields;
                patch(object, &kept);
                Reply::new(200, shown(object))
            }
            ("PATCH", _) if !takes_put => {
                patch(object, &fields);
                Reply::new(200, shown(object))
            }
            _ => refusal(405, "method not allowed"),
        };
        (reply, path)
    }

    fn write_member(&mut self, request: &Request) -> Reply {
        let has_body = !request.body.is_empty() || request.headers.contains_key("content-type");
        match request.method.as_str() {
            _ if has_body => return refusal(400, "this takes no body"),
            "PUT" => drop(self.members.insert(request.path.clone())),
            "DELETE" if self.members.remove(&request.path) => {}
            _ => return refusal(404, "not found"),
        }
        Reply::new(204, "")
    }
}

fn is_collection(path: &str) -> bool {
    ["/things", "/clusters", "/notes", "/plans"].contains(&path)
}

pub(super) fn refusal(status: u16, message: &str) -> Reply {
    Reply::new(status, json!({ "message": message }))
}

fn fields_of(request: &Request) -> Result<Value, Reply> {
    if request.method == "DELETE" {
        return Ok(Value::Null);
    }
    let content_type = request.headers.get("content-type").map(String::as_str);
    let fields = match (request.path.starts_with("/plans"), content_type) {
        (true, Some("application/x-www-form-urlencoded")) => form_fields(&request.body),
        (false, Some("application/json")) => serde_json::from_str(&request.body).unwrap(),
        _ => return Err(refusal(415, "unsupported media type")),
    };
    let allowed: &[&str] = match request.path.as_str() {
        "/firewall" => &["text", "rules"],
        "/settings" => &["theme", "motto"],
        _ => &FIELDS,
    };
    match fields.keys().find(|name| !allowed.contains(&name.as_str())) {
        Some(name) => Err(refusal(400, &format!("`{name}` cannot be written"))),
        None => Ok(fields.into()),
    }
}

fn form_fields(body: &str) -> Map<String, Value> {
    let mut fields = Map::new();
    for (name, value) in url::form_urlencoded::parse(body.as_bytes()) {
        if let Some(key) = name.strip_prefix("labels[") {
            let labels = fields.entry("labels").or_insert(json!({}));
            labels[key.trim_end_matches(']')] = value.into();
        } else if name == "tags" {
            let tags = fields.entry("tags").or_insert(json!([]));
            tags.as_array_mut().unwrap().push(value.into());
        } else if name == "size" {
            fields.insert("size".into(), value.parse::<u64>().unwrap().into());
        } else {
            fields.insert(name.into(), value.into());
        }
    }
    fields
}

fn patch(object: &mut Value, fields: &Value) {
    let object = object.as_object_mut().unwrap();
    object.extend(fields.as_object().unwrap().clone());
    object.retain(|_, value| !value.is_null());
}

/// A read has no password, sorts the tags, and shows the owner as an object.
fn shown(object: &Value) -> Value {
    let mut shown = object.clone();
    shown.as_object_mut().unwrap().remove("password");
    if let Some(Value::Array(tags)) = shown.get_mut("tags") {
        tags.sort_by_key(Value::to_string);
    }
    if let Some(owner) = shown.get_mut("owner") {
        *owner = json!({"id": 7, "login": owner});
    }
    shown
}

fn etag(object: &Value) -> String {
    let mut hasher = std::hash::DefaultHasher::new();
    std::hash::Hash::hash(object, &mut hasher);
    format!("\"{:x}\"", std::hash::Hasher::finish(&hasher))
}
