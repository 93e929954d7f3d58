//! Everything that has to be known of an API to manage one type of its objects.
//!
//! An object's *settings* are one flat JSON map: the parameters of its URLs and the fields of its
//! bodies, side by side.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Text in which `{name}` stands for a setting and `{id}` for the object's id. In a URL each is
/// percent-encoded, but `{+name}` keeps its slashes. `{{` and `}}` are plain braces.
pub type Template = String;

/// A place in a JSON value, such as `owner.login`. `teams[].name` is that field of each element,
/// and the empty path is the whole value.
pub type FieldPath = String;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// These settings say where the object is. They go into URLs, and no read reports them.
    pub parameters: Vec<String>,
    pub id: IdSource,
    /// These settings tell an object from the others that have the same parameters.
    pub key: Vec<FieldPath>,
    /// This spare text field gets the token of the create.
    pub token_field: Option<FieldPath>,
    /// The object is always there, as a settings page is. To create it is to update it.
    pub is_singleton: bool,
    /// Without this, an object that is no singleton can only be looked up or imported.
    pub create: Option<Call>,
    pub read: Read,
    /// The replies to these are laid over that of `read`, for what it leaves out.
    pub further_reads: Vec<Call>,
    /// Each is sent if one of its fields has changed. After a create, each is sent if it has a
    /// field that is set and that the create does not take.
    pub updates: Vec<Call>,
    /// Without this, a delete leaves the object as it is.
    pub delete: Option<Call>,
    pub list: Option<List>,
    /// Fields that are not here are sent and read under their own names, and compared plainly.
    pub fields: BTreeMap<FieldPath, Field>,
    /// Besides 404 and 410, these replies to a read, a list or a delete say that nothing is there.
    pub absent: Vec<ReplyPattern>,
    /// An object that has these values counts as gone, as one does that is only marked as deleted.
    /// `*` stands for any text or number but an empty one, or a time that means never.
    pub gone_when: BTreeMap<FieldPath, Value>,
    /// This says how to follow a 202. Without it, the driver goes by the reply's headers, or else
    /// reads the object until it is as it should be.
    pub polling: Option<Polling>,
    /// A 202 to a create or an update counts as any other success does, and is not followed.
    pub ignores_accepted: bool,
    /// Updates and deletes send the `ETag` of a read as `If-Match`.
    pub uses_etag: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum IdSource {
    /// The server gives the id, in this field of the object.
    Reply(FieldPath),
    /// The settings decide the id, as in `{name}/{type}`. An import reads them back out of it.
    Settings(Template),
}

/// One request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub method: String,
    /// This is appended to the base URL, and may have a query.
    pub path: Template,
    pub headers: BTreeMap<String, String>,
    pub encoding: Encoding,
    /// This replaces the encoding's usual `Content-Type`.
    pub content_type: Option<String>,
    /// The body takes these top-level settings. `None` stands for all but the parameters.
    pub fields: Option<Vec<String>>,
    /// These settings go into the query.
    pub query: Vec<String>,
    /// This call takes these settings at another place in its body, as `name` may go to `new_name`.
    pub send_as: BTreeMap<String, FieldPath>,
    /// These are sent beside the fields, where no setting has the name.
    pub with: Map<String, Value>,
    /// The fields go here in the body. `rrsets[]` makes them the one element of that list.
    pub wrap: FieldPath,
    /// The reply holds the object here.
    pub reply: FieldPath,
    pub style: WriteStyle,
    /// The call writes the object's parent. It reads that from `list`, adds, changes or removes
    /// this object's element, and sends the whole list back. `style` says whether the parent's
    /// other fields go with it.
    pub edits_list: bool,
    /// A full write also sends back each field of a read that is not among these, since a document
    /// may be older than its server.
    #[serde(default)]
    pub described: Option<Vec<FieldPath>>,
    /// These headers get a new UUID in each request, as `Idempotency-Key` does.
    #[serde(default)]
    pub unique_headers: Vec<String>,
    /// This query parameter gets the names of the body's fields, as `updateMask` does.
    #[serde(default)]
    pub mask_parameter: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    #[default]
    None,
    Json,
    Form,
    Multipart,
}

/// What an update has to send.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WriteStyle {
    /// The server keeps what is left out. So the declared fields are sent, and for each that is no
    /// longer declared, the value that removes it.
    #[default]
    Merge,
    /// The server resets what is left out. So the declared fields are laid over those of a fresh
    /// read that the call takes.
    Full,
    /// The server resets what is left out, and that is wanted. Only declared fields are sent.
    Declared,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Read {
    /// The reply holds the object. A success with no body says only that it exists, as for a
    /// membership.
    Call(Box<Call>),
    /// The object has no URL of its own, and is the element of `list` that has its id or key.
    FromList,
    /// Nothing shows the object, so it is taken to be as it was written.
    #[default]
    Never,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct List {
    /// Its `reply` leads to the list. The elements are objects, or scalars that each stand for an
    /// id. A map in the list's place has one object for each id.
    pub call: Call,
    pub paging: Option<Paging>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Paging {
    /// This query parameter picks the page. The style `link` has none.
    #[serde(default)]
    pub parameter: String,
    #[serde(default)]
    pub style: PagingStyle,
    /// This field of a reply holds the next cursor or, for `link`, the next page's URL.
    pub cursor_field: Option<FieldPath>,
    /// This is the number of the first page, if it is not 1.
    pub first_page: Option<u32>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PagingStyle {
    #[default]
    Page,
    Offset,
    Cursor,
    Link,
}

/// What is particular about one field.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// A read shows the field here, as it may show an `owner` that was written as a name at
    /// `owner.login`.
    pub read_from: Option<FieldPath>,
    pub write_only: bool,
    pub secret: bool,
    pub unordered: bool,
    /// The field is a map whose every key is managed, so a key that is added by hand is drift.
    pub exact: bool,
    pub spelling: Option<Spelling>,
    /// A value that is written as a key of this map is read as that key's value. In a list, that may
    /// be several words.
    pub synonyms: BTreeMap<String, String>,
    pub on_change: OnChange,
    /// An update sends this once the field is no longer declared. Without it, the value is null.
    pub removed_as: Option<Value>,
}

/// Says which different values mean the same to the server.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Spelling {
    /// `1h`, `60m` and `3600` are the same.
    Duration,
    AnyCase,
    /// The text is JSON, whose spacing and order of keys mean nothing.
    Json,
    /// Case and a final dot mean nothing.
    DnsName,
    /// A final slash means nothing.
    Path,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnChange {
    #[default]
    Update,
    Replace,
    /// The field matters only to the create, so a later change is no difference.
    Ignore,
    /// Only a guess could say how to change the field, so the plan asks for an overlay line.
    Refuse,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ReplyPattern {
    pub status: u16,
    /// The body must hold this text too.
    #[serde(default)]
    pub contains: String,
}

/// How to follow an operation that the server finishes later.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Polling {
    /// The operation is read here. Its placeholders are fields of the 202's body. Without it, the
    /// URL is taken from `url_field`, or else from `Operation-Location` or `Location`.
    pub path: Option<Template>,
    pub url_field: Option<FieldPath>,
    pub status_field: Option<FieldPath>,
    pub succeeded: Vec<Value>,
    pub failed: Vec<Value>,
    /// A failed operation gives its reason here.
    pub error_field: Option<FieldPath>,
    /// A finished create gives the new object's id here.
    pub id_field: Option<FieldPath>,
}

impl Default for IdSource {
    fn default() -> Self {
        Self::Reply("id".into())
    }
}
