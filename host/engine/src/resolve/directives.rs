//! Reads the keys that tell the engine how to treat a resource or a driver, once they are
//! evaluated.

use caisson_model::ids::ObjectId;
use caisson_model::records::ResourceSettings;
use caisson_model::setup::{DriverLimits, Grants};
use caisson_model::{Address, Diagnostic, FieldPath, Segment, Span, Value};
use caisson_syntax::{Node, boolean_word};
use serde::de::DeserializeOwned;

use super::scope::ResourceDefaults;

pub(super) const BOOLEAN: &str = "`true` or `false`";
const DURATION: &str = "a duration, such as 500ms, 30s, 5m or 1h30m";

/// The keys of a resource's block, apart from its config.
#[derive(Default)]
pub(crate) struct Directives {
    pub settings: ResourceSettings,
    pub adopt: bool,
    pub once: bool,
    pub import: Option<ObjectId>,
    pub moved_from: Option<String>,
    pub driver: Option<String>,
}

/// Takes typed keys out of the evaluated body of a block, and collects what is wrong with them.
pub(super) struct KeyReader<'r> {
    /// The body as it was written, for the places of mistakes.
    written_body: &'r Node,
    /// The map that is being read, and its path from the body.
    map: &'r Value,
    path: FieldPath,
    mistakes: &'r mut Vec<Diagnostic>,
}

impl<'r> KeyReader<'r> {
    pub(super) fn new(
        written_body: &'r Node,
        body: &'r Value,
        mistakes: &'r mut Vec<Diagnostic>,
    ) -> Self {
        Self {
            written_body,
            map: body,
            path: FieldPath::default(),
            mistakes,
        }
    }

    pub(super) fn directives(&mut self, of_stack: ResourceDefaults) -> Directives {
        // A wrong `deletionPolicy` is reported twice, and repeats are dropped later.
        let ResourceDefaults { adopt, retain } = self.defaults(of_stack);
        let mut settings = self.settings();
        settings.retain = retain;
        settings.overrides_retain = of_stack.retain && !retain;
        Directives {
            settings,
            adopt,
            once: self.flag("once"),
            import: self.import(),
            moved_from: self.moved_from(),
            driver: self.driver(),
        }
    }

    fn import(&mut self) -> Option<ObjectId> {
        let wanted = if self.map.field("import").is_some_and(Value::has_secret) {
            "an id that is not secret, since ids are shown and stored in the clear; to keep a \
             password or a key, give it as `existing` in the config"
        } else {
            "the object's id"
        };
        self.read("import", wanted, as_text).map(ObjectId::from)
    }

    pub(super) fn settings(&mut self) -> ResourceSettings {
        const PATHS: &str =
            r#"a list of config paths, such as [mode, 'metadata.labels["a.io/b"]']"#;
        let as_paths = |value: &Value| as_list(value, |item| item.as_str()?.parse().ok());
        let mut settings = ResourceSettings::default();
        settings.protected = self.flag("protected");
        settings.retain = self.retains() == Some(true);
        settings.create_before_destroy = self.flag("createBeforeDestroy");
        settings.ignore_changes = self
            .read("ignoreChanges", PATHS, as_paths)
            .unwrap_or_default();
        settings.replace_on = self.map.field("replaceOn").cloned().unwrap_or_default();
        settings.timeout_ms = self.read("timeout", DURATION, as_duration_ms);
        settings
    }

    /// Returns what the block says of `adopt` and `deletionPolicy`, or else what `outer` says.
    pub(super) fn defaults(&mut self, outer: ResourceDefaults) -> ResourceDefaults {
        let adopt = self.read("adopt", BOOLEAN, as_boolean);
        ResourceDefaults {
            adopt: adopt.unwrap_or(outer.adopt),
            retain: self.retains().unwrap_or(outer.retain),
        }
    }

    fn retains(&mut self) -> Option<bool> {
        let is_retain = |value: &Value| match value.as_str()? {
            "delete" => Some(false),
            "retain" => Some(true),
            _ => None,
        };
        self.read("deletionPolicy", "`delete` or `retain`", is_retain)
    }

    pub(super) fn driver(&mut self) -> Option<String> {
        self.read(
            "driver",
            "the key of one of the driver's instances",
            as_text,
        )
    }

    pub(super) fn moved_from(&mut self) -> Option<String> {
        let as_address = |value: &Value| {
            let text = as_text(value)?;
            text.strip_prefix('/')
                .unwrap_or(&text)
                .parse::<Address>()
                .ok()?;
            Some(text)
        };
        self.read(
            "movedFrom",
            r#"an address, such as site, 'site["eu"]' or db/role"#,
            as_address,
        )
    }

    pub(super) fn grants(&mut self) -> Grants {
        const URLS: &str = "a list of URL prefixes, each as text or as a map of `url` and `json`";
        const RULES: &str = "a list of rules, each with `method` and any of `path`, `query`, \
             `header`, `form` and `json`";
        let as_texts = |value: &Value| as_list(value, as_text);
        let mut allow = self.inside(
            "allow",
            &["read", "write", "http", "httpRead", "httpProbe", "tcp"],
        );
        let mut grants = Grants::default();
        grants.read = allow
            .read("read", "a list of folders, such as [data]", as_texts)
            .unwrap_or_default();
        grants.write = allow
            .read("write", "a list of folders, such as [out]", as_texts)
            .unwrap_or_default();
        grants.http = allow.read("http", URLS, as_grant_list).unwrap_or_default();
        grants.http_read = allow
            .read("httpRead", RULES, as_grant_list)
            .unwrap_or_default();
        grants.http_probe = allow
            .read("httpProbe", RULES, as_grant_list)
            .unwrap_or_default();
        grants.tcp = allow
            .read("tcp", "a list of `host:port`", as_texts)
            .unwrap_or_default();
        grants
    }

    /// Also returns `readLag`, which is the engine's business and not the sandbox's.
    pub(super) fn limits(&mut self) -> (DriverLimits, Option<u64>) {
        let as_count = |value: &Value| as_text(value)?.parse().ok().filter(|count| *count > 0);
        let default = DriverLimits::default();
        let mut written = self.inside("limits", &["memory", "timeout", "parallelism", "readLag"]);
        let read_lag_ms = written.read("readLag", DURATION, as_duration_or_zero_ms);
        let limits = DriverLimits {
            memory_bytes: written
                .read("memory", "a size, such as 512MiB", as_bytes)
                .unwrap_or(default.memory_bytes),
            call_ms: written
                .read("timeout", DURATION, as_duration_ms)
                .unwrap_or(default.call_ms),
            parallelism: written
                .read("parallelism", "a whole number above 0", as_count)
                .unwrap_or(default.parallelism),
        };
        (limits, read_lag_ms)
    }

    /// Returns `None` if the key is absent, null or wrong. `wanted` says what would be right.
    pub(super) fn read<T>(
        &mut self,
        key: &str,
        wanted: &str,
        parse: impl FnOnce(&Value) -> Option<T>,
    ) -> Option<T> {
        let value = self.map.field(key)?;
        if *value == Value::Null {
            return None;
        }
        // These keys show in plans and messages, so none of them may be secret.
        let parsed = if value.has_secret() {
            None
        } else {
            parse(value)
        };
        if parsed.is_none() {
            let error = Diagnostic::error(format!("`{key}` cannot be {value}"));
            self.report(key, error.help(format!("write {wanted}")));
        }
        parsed
    }

    pub(super) fn flag(&mut self, key: &str) -> bool {
        self.read(key, BOOLEAN, as_boolean).unwrap_or(false)
    }

    /// Returns a reader for the map under a key, which may have only the known keys.
    fn inside(&mut self, key: &str, known_keys: &[&str]) -> KeyReader<'_> {
        let wanted = format!("a map with any of {}", known_keys.join(", "));
        self.read(key, &wanted, |value| value.as_map().map(drop));
        let map = self.map.field(key).unwrap_or(&Value::Null);
        let mut reader = KeyReader {
            written_body: self.written_body,
            map,
            path: self.path.join(Segment::Key(key.to_owned())),
            mistakes: self.mistakes,
        };
        for written in map.as_map().into_iter().flat_map(|map| map.keys()) {
            if !known_keys.contains(&written) {
                let error = Diagnostic::error(format!("`{key}` has no key `{written}`"));
                reader.report(written, error.suggest(written, known_keys.iter().copied()));
            }
        }
        reader
    }

    fn report(&mut self, key: &str, error: Diagnostic) {
        let path = self.path.join(Segment::Key(key.to_owned()));
        self.mistakes
            .push(error.at(span_at(self.written_body, &path)));
    }
}

/// Returns the place of the value at a path, or of the nearest part of the path that was written.
pub(super) fn span_at(yaml: &Node, path: &FieldPath) -> Span {
    Span {
        range: yaml.locate(path, None),
        ..yaml.span()
    }
}

pub(super) fn as_boolean(value: &Value) -> Option<bool> {
    boolean_word(&as_text(value)?)
}

pub(super) fn as_text(value: &Value) -> Option<String> {
    match value.bare() {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}

pub(super) fn as_list<T>(value: &Value, as_item: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
    match value {
        Value::List(items) => items.iter().map(as_item).collect(),
        _ => None,
    }
}

fn as_grant_list<T: DeserializeOwned>(value: &Value) -> Option<Vec<T>> {
    as_list(value, |item| {
        if item.as_str() == Some("") {
            return None;
        }
        serde_json::from_value(scalars_as_text(item)).ok()
    })
}

/// A grant matches text, so a number or a boolean in it stands for its spelling.
fn scalars_as_text(value: &Value) -> serde_json::Value {
    if let Value::Map(map) = value {
        return map
            .iter()
            .map(|(key, item)| (key, scalars_as_text(item)))
            .collect();
    }
    match as_text(value) {
        Some(text) => text.into(),
        None => value.to_masked_json(),
    }
}

fn as_duration_ms(value: &Value) -> Option<u64> {
    as_duration_or_zero_ms(value).filter(|ms| *ms > 0)
}

/// A bare number is seconds.
fn as_duration_or_zero_ms(value: &Value) -> Option<u64> {
    const YEAR_MS: u64 = 365 * 24 * 3_600_000;
    let units = [
        ("", 1000),
        ("ms", 1),
        ("s", 1000),
        ("m", 60_000),
        ("h", 3_600_000),
    ];
    sum_with_units(&as_text(value)?, &units).filter(|ms| *ms <= YEAR_MS)
}

fn as_bytes(value: &Value) -> Option<u64> {
    let units = [
        ("KiB", 1 << 10),
        ("Ki", 1 << 10),
        ("MiB", 1 << 20),
        ("Mi", 1 << 20),
        ("GiB", 1 << 30),
        ("Gi", 1 << 30),
    ];
    sum_with_units(&as_text(value)?, &units).filter(|bytes| *bytes > 0)
}

/// Adds up whole numbers that each have a unit, as in `1h30m`.
fn sum_with_units(text: &str, units: &[(&str, u64)]) -> Option<u64> {
    let mut rest = text.trim();
    let mut total = 0u64;
    while !rest.is_empty() {
        let digits_end = rest
            .find(|c: char| !c.is_ascii_digit())
            .unwrap_or(rest.len());
        let (digits, after_digits) = rest.split_at(digits_end);
        let unit_end = after_digits
            .find(|c: char| c.is_ascii_digit())
            .unwrap_or(after_digits.len());
        let (unit, after_unit) = after_digits.split_at(unit_end);

        let (_, scale) = units.iter().find(|(name, _)| *name == unit.trim())?;
        total = total.checked_add(digits.parse::<u64>().ok()?.checked_mul(*scale)?)?;
        rest = after_unit;
    }
    Some(total)
}
