//! Reads the keys that tell the engine how to treat a resource or a driver, once they are
//! evaluated.

use caisson_model::grants::{DriverLimits, Grants};
use caisson_model::state::Settings;
use caisson_model::{Diagnostic, FieldPath, Segment, Value};

/// A mistake, and where it is in the block's body.
pub(super) type Fault = (FieldPath, Diagnostic);

#[derive(Default)]
pub(crate) struct Directives {
    pub settings: Settings,
    pub adopt: bool,
    pub import: Option<String>,
    pub moved_from: Option<String>,
    pub driver: Option<String>,
}

/// Takes typed keys out of a map, and collects what is wrong with them.
pub(super) struct Reader<'v> {
    map: &'v Value,
    at: FieldPath,
    faults: &'v mut Vec<Fault>,
}

impl<'v> Reader<'v> {
    pub(super) fn new(map: &'v Value, faults: &'v mut Vec<Fault>) -> Self {
        Self {
            map,
            at: FieldPath::default(),
            faults,
        }
    }

    pub(super) fn read<T>(
        &mut self,
        key: &str,
        wanted: &str,
        parse: impl FnOnce(&Value) -> Option<T>,
    ) -> Option<T> {
        let value = self.map.field(key).filter(|value| **value != Value::Null)?;
        let parsed = if value.has_secret() {
            None
        } else {
            parse(value)
        };
        if parsed.is_none() {
            let error = Diagnostic::error(format!("`{key}` cannot be {value}"))
                .help(format!("write {wanted}"));
            self.faults
                .push((self.at.join(Segment::Key(key.to_owned())), error));
        }
        parsed
    }

    fn flag(&mut self, key: &str) -> bool {
        self.read(key, "`true` or `false`", boolean)
            .unwrap_or(false)
    }

    /// Looks inside a map of the given keys.
    fn inside(&mut self, key: &str, known: &[&str]) -> Reader<'_> {
        const EMPTY: &Value = &Value::Null;
        self.read(
            key,
            &format!("a map with any of {}", known.join(", ")),
            |value| value.as_map().map(drop),
        );
        let (map, at) = (
            self.map.field(key).unwrap_or(EMPTY),
            self.at.join(Segment::Key(key.to_owned())),
        );
        for written in map
            .as_map()
            .into_iter()
            .flat_map(|map| map.keys())
            .filter(|written| !known.contains(written))
        {
            let error = Diagnostic::error(format!("`{key}` has no key `{written}`"));
            self.faults.push((
                at.join(Segment::Key(written.to_owned())),
                error.suggest(written, known.iter().copied()),
            ));
        }
        Reader {
            map,
            at,
            faults: self.faults,
        }
    }

    pub(super) fn directives(&mut self) -> Directives {
        let policy = |value: &Value| {
            ["delete", "retain"]
                .iter()
                .position(|policy| Some(*policy) == value.as_str())
        };
        let paths = |value: &Value| list(value, |item| item.as_str()?.parse().ok());
        let paths_wanted = r#"a list of config paths, such as [mode, 'metadata.labels["a.io/b"]']"#;
        Directives {
            settings: Settings {
                protected: self.flag("protected"),
                retain: self.read("deletionPolicy", "`delete` or `retain`", policy) == Some(1),
                create_before_destroy: self.flag("createBeforeDestroy"),
                ignore_changes: self
                    .read("ignoreChanges", paths_wanted, paths)
                    .unwrap_or_default(),
                replace_on: self.map.field("replaceOn").cloned().unwrap_or_default(),
                timeout_ms: self.read("timeout", DURATION, duration_ms),
            },
            adopt: self.flag("adopt"),
            import: self.read("import", "the object's id", text),
            moved_from: self.moved_from(),
            driver: self.read("driver", "the key of one of the driver's instances", text),
        }
    }

    pub(super) fn moved_from(&mut self) -> Option<String> {
        let address = |value: &Value| {
            text(value).filter(|text| {
                text.strip_prefix('/')
                    .unwrap_or(text)
                    .parse::<caisson_model::Address>()
                    .is_ok()
            })
        };
        self.read(
            "movedFrom",
            r#"an address, such as site, 'site["eu"]' or db/role"#,
            address,
        )
    }

    pub(super) fn grants(&mut self) -> Grants {
        const RULES: &str =
            "a list of rules, each with `method` and any of `path`, `query`, `header` and `form`";
        let texts = |value: &Value| list(value, text);
        let rules = |value: &Value| {
            list(value, |rule| {
                serde_json::from_value(scalars_as_text(rule)).ok()
            })
        };
        let mut allow = self.inside(
            "allow",
            &["read", "write", "http", "httpRead", "httpProbe", "tcp"],
        );
        Grants {
            read: allow
                .read("read", "a list of folders, such as [data]", texts)
                .unwrap_or_default(),
            write: allow
                .read("write", "a list of folders, such as [out]", texts)
                .unwrap_or_default(),
            http: allow
                .read("http", "a list of URL prefixes", texts)
                .unwrap_or_default(),
            http_read: allow.read("httpRead", RULES, rules).unwrap_or_default(),
            http_probe: allow.read("httpProbe", RULES, rules).unwrap_or_default(),
            tcp: allow
                .read("tcp", "a list of `host:port`", texts)
                .unwrap_or_default(),
        }
    }

    /// Also gives `readLag`, which is the engine's business and not the sandbox's.
    pub(super) fn limits(&mut self) -> (DriverLimits, Option<u64>) {
        let count = |value: &Value| text(value)?.parse().ok().filter(|count| *count > 0);
        let default = DriverLimits::default();
        let mut limits = self.inside("limits", &["memory", "timeout", "parallelism", "readLag"]);
        let read_lag_ms = limits.read("readLag", DURATION, duration_or_zero_ms);
        let limits = DriverLimits {
            memory_bytes: limits
                .read("memory", "a size, such as 512MiB", bytes)
                .unwrap_or(default.memory_bytes),
            call_ms: limits
                .read("timeout", DURATION, duration_ms)
                .unwrap_or(default.call_ms),
            parallelism: limits
                .read("parallelism", "a whole number above 0", count)
                .unwrap_or(default.parallelism),
        };
        (limits, read_lag_ms)
    }
}

const DURATION: &str = "a duration, such as 500ms, 30s, 5m or 1h30m";

pub(super) fn boolean(value: &Value) -> Option<bool> {
    crate::stack::boolean_word(&text(value)?)
}

pub(super) fn text(value: &Value) -> Option<String> {
    match value.bare() {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}

fn list<T>(value: &Value, item: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
    match value {
        Value::List(items) => items.iter().map(item).collect(),
        _ => None,
    }
}

fn scalars_as_text(value: &Value) -> serde_json::Value {
    match value {
        Value::Map(map) => map
            .iter()
            .map(|(key, item)| (key, scalars_as_text(item)))
            .collect(),
        other => text(other).map_or_else(|| other.to_masked_json(), Into::into),
    }
}

fn duration_ms(value: &Value) -> Option<u64> {
    duration_or_zero_ms(value).filter(|ms| *ms > 0)
}

/// A bare number is seconds.
fn duration_or_zero_ms(value: &Value) -> Option<u64> {
    const YEAR_MS: u64 = 365 * 24 * 3_600_000;
    let units = [
        ("", 1000),
        ("ms", 1),
        ("s", 1000),
        ("m", 60_000),
        ("h", 3_600_000),
    ];
    quantity(&text(value)?, &units).filter(|ms| *ms <= YEAR_MS)
}

fn bytes(value: &Value) -> Option<u64> {
    let units = [
        ("KiB", 1 << 10),
        ("Ki", 1 << 10),
        ("MiB", 1 << 20),
        ("Mi", 1 << 20),
        ("GiB", 1 << 30),
        ("Gi", 1 << 30),
    ];
    quantity(&text(value)?, &units).filter(|bytes| *bytes > 0)
}

/// Sums whole numbers with units, as in `1h30m`.
fn quantity(text: &str, units: &[(&str, u64)]) -> Option<u64> {
    let (mut rest, mut total) = (text.trim(), 0u64);
    while !rest.is_empty() {
        let (digits, after) = rest.split_at(
            rest.find(|c: char| !c.is_ascii_digit())
                .unwrap_or(rest.len()),
        );
        let (unit, after) = after.split_at(
            after
                .find(|c: char| c.is_ascii_digit())
                .unwrap_or(after.len()),
        );
        let (_, scale) = units.iter().find(|(name, _)| *name == unit.trim())?;
        total = total.checked_add(digits.parse::<u64>().ok()?.checked_mul(*scale)?)?;
        rest = after;
    }
    Some(total)
}
