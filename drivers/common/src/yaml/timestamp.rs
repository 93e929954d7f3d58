//! The dates and times that Go's YAML libraries recognise in a bare scalar.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::data::calendar::Date;

static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"(?:([Tt ])(\d\d?):(\d\d?):(\d\d?)(\.\d+)?(Z|[+-]\d\d:\d\d)?)?";
    Regex::new(&format!(r"^(\d{{4}})-(\d\d?)-(\d\d?){time}$")).expect("the pattern is valid")
});

/// The parts of its RFC 3339 form.
pub(super) struct Timestamp<'a> {
    seconds: String,
    fraction: &'a str,
    zone: &'a str,
}

impl<'a> Timestamp<'a> {
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        if text.as_bytes().get(4) != Some(&b'-') {
            return None;
        }
        let found = PATTERN.captures(text)?;
        let part = |group| found.get(group).map_or("", |part| part.as_str());
        let [year, month, day, hour, minute, second] =
            [1, 2, 3, 5, 6, 7].map(|group| part(group).parse().unwrap_or(0));
        let (separator, fraction, zone) = (part(4), part(8), part(9));
        let exists = Date { year, month, day }.exists() && hour < 24 && minute < 60 && second < 60;
        // A `T` needs a zone, and a space takes none.
        (exists && matches!(separator, "T" | "t") != zone.is_empty()).then(|| Self {
            seconds: format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}"),
            fraction: fraction.trim_end_matches('0').trim_end_matches('.'),
            zone: if matches!(zone, "" | "+00:00" | "-00:00") {
                "Z"
            } else {
                zone
            },
        })
    }

    pub(super) fn in_full(&self) -> String {
        [&self.seconds, self.fraction, self.zone].concat()
    }

    pub(super) fn to_the_second(&self) -> String {
        [&self.seconds, self.zone].concat()
    }
}
