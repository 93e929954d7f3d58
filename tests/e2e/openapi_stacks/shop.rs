//! A small API with one collection, its document, and a stack that uses both.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use crate::endpoint::{Endpoint, Reply, Request, Script};
use crate::project::Project;

pub(super) const FROM_FILE: &str = r#"'${file("api.json")}'"#;
pub(super) const WIDGET: &str = "  a: { type: api.widget, config: { name: a, size: 1 } }\n";

#[derive(Default)]
pub(super) struct Shop {
    /// By their paths.
    pub widgets: BTreeMap<String, Json>,
    /// This is served as `/openapi.json`, with an ETag.
    pub document: String,
    /// How often the document was sent in full.
    pub downloads: usize,
    /// The `Authorization` header of the latest request.
    pub login: String,
    last_id: u32,
}

impl Script for Shop {
    fn answer(&mut self, request: &Request) -> Option<Reply> {
        let path = request.path.split('?').next()?;
        let login = request.headers.get("authorization");
        self.login = login.cloned().unwrap_or_default();
        let body: Json = serde_json::from_str(&request.body).unwrap_or_default();
        Some(match (request.method.as_str(), path) {
            ("GET", "/openapi.json") => self.serve_document(request),
            ("GET", "/widgets") => Reply::new(200, Json::from_iter(self.widgets.values().cloned())),
            ("POST", "/widgets") => {
                self.last_id += 1;
                let mut widget = body;
                widget["id"] = self.last_id.into();
                let path = format!("/widgets/{}", self.last_id);
                self.widgets.insert(path, widget.clone());
                Reply::new(201, widget)
            }
            _ if !self.widgets.contains_key(path) => Reply::new(404, "{}"),
            ("DELETE", _) => {
                self.widgets.remove(path);
                Reply::new(204, "")
            }
            (_, _) => {
                let widget = self.widgets.get_mut(path)?;
                for (name, value) in body.as_object().into_iter().flatten() {
                    widget[name] = value.clone();
                }
                Reply::new(200, widget)
            }
        })
    }
}

impl Shop {
    fn serve_document(&mut self, request: &Request) -> Reply {
        let etag = format!("\"{}\"", caisson_sandbox::sha256(self.document.as_bytes()));
        if request.headers.get("if-none-match") == Some(&etag) {
            return Reply::new(304, "");
        }
        self.downloads += 1;
        Reply::new(200, &self.document).header("etag", &etag)
    }
}

pub(super) fn document() -> Json {
    let content = |schema: Json| json!({ "application/json": { "schema": schema } });
    let widget = json!({ "$ref": "#/components/schemas/Widget" });
    let body = json!({ "description": "A widget.", "content": content(widget.clone()) });
    let list = content(json!({ "type": "array", "items": widget }));
    let id =
        json!({ "name": "id", "in": "path", "required": true, "schema": { "type": "integer" } });
    json!({
        "openapi": "3.0.3",
        "info": { "title": "Shop", "version": "1" },
        "paths": {
            "/widgets": {
                "get": { "responses": { "200": { "description": "All.", "content": list } } },
                "post": { "requestBody": body, "responses": { "201": body } },
            },
            "/widgets/{id}": {
                "parameters": [id],
                "get": { "responses": { "200": body } },
                "patch": { "requestBody": body, "responses": { "200": body } },
                "delete": { "responses": { "204": { "description": "Gone." } } },
            },
        },
        "components": { "schemas": { "Widget": {
            "type": "object",
            "required": ["name"],
            "properties": {
                "id": { "type": "integer", "readOnly": true },
                "name": { "type": "string" },
                "size": { "type": "integer" },
            },
        } } },
    })
}

/// Returns the document at exactly this size, on one line. The filling needs escapes in JSON, as a
/// real document does. No other test has these bytes, so no other has cached their types.
pub(super) fn document_of_size(bytes: usize) -> String {
    let mut document = document();
    document["x-unique"] = fastrand::u64(..).into();
    let text = document.to_string();
    let start = format!("{},\"x-filling\":[", &text[..text.len() - 1]);
    let (element, end) = (format!("\"{}\",", "filling ".repeat(8)), "0]}");
    let room = bytes - start.len() - end.len();
    let (filling, spaces) = (element.repeat(room / element.len()), room % element.len());
    format!("{start}{filling}{}{end}", " ".repeat(spaces))
}

/// `source` is the driver's `document`, in which `URL` stands for the server.
pub(super) fn start(source: &str, text: &str, resources: &str) -> (Endpoint<Shop>, Project) {
    let server = Endpoint::start(Shop {
        document: text.to_owned(),
        ..Shop::default()
    });
    let (url, source) = (&server.url, source.replace("URL", &server.url));
    let project = Project::new(&format!(
        "name: shop
drivers:
  api:
    source: openapi
    config:
      baseUrl: {url}
      document: {source}
    allow: {{ http: ['{url}'] }}
    limits: {{ readLag: 0s }}
resources:
{resources}"
    ));
    project.write("api.json", text);
    (server, project)
}
