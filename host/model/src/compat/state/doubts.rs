//! What a record remembers of calls whose outcome was never fully known.

use serde::{Deserialize, Serialize};

use super::Record;
use crate::{Value, stored};

/// Starts the `data` of a record that has doubts. Their JSON follows on that line, and then the
/// driver's own data.
///
/// The fields of `Record` are a released interface. Keeping the doubts inside one of them also
/// means that they are sealed, moved and exported with the record.
const MARKER: &str = "caisson-doubts:";

/// Nearly every record has none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Doubts {
    /// The token of an earlier create of this object that had an unknown outcome, and so may have
    /// made a twin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_create: Option<String>,
    /// Unix milliseconds until which that create may still reach the server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_create_until_ms: Option<u64>,
    /// The object is new and no read has found it yet. Until this time, that does not show that it
    /// is gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unseen_until_ms: Option<u64>,
    /// The configs of the updates since the last successful one. Any field of them may have been
    /// written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub possibly_written: Vec<Value>,
}

impl Record {
    pub fn doubts(&self) -> Doubts {
        split(&self.data).0
    }

    pub fn set_doubts(&mut self, doubts: &Doubts) {
        self.data = join(doubts, self.driver_data());
    }

    /// What the driver asked to get back, without the doubts.
    pub fn driver_data(&self) -> &str {
        split(&self.data).1
    }

    /// Keeps the doubts.
    pub fn set_driver_data(&mut self, data: &str) {
        self.data = join(&self.doubts(), data);
    }
}

fn split(data: &str) -> (Doubts, &str) {
    if let Some((json, driver_data)) = data
        .strip_prefix(MARKER)
        .and_then(|rest| rest.split_once('\n'))
        && let Ok(doubts) = stored::from_slice(json.as_bytes())
    {
        return (doubts, driver_data);
    }
    (Doubts::default(), data)
}

fn join(doubts: &Doubts, driver_data: &str) -> String {
    // Data that only looks like doubts is wrapped too, so that it comes back whole.
    if *doubts == Doubts::default() && !driver_data.starts_with(MARKER) {
        return driver_data.to_owned();
    }
    let json = serde_json::to_string(doubts).expect("doubts have only text for keys");
    format!("{MARKER}{json}\n{driver_data}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubts_and_driver_data_both_come_back_whole() {
        let secret = Value::Secret(Box::new("two\nlines".into()));
        let some = Doubts {
            earlier_create: Some("token".into()),
            possibly_written: vec![secret],
            ..Doubts::default()
        };
        for doubts in [Doubts::default(), some] {
            for data in [
                "",
                "one\ntwo",
                "caisson-doubts:{\"unseen_until_ms\":1}\nrest",
            ] {
                assert_eq!(split(&join(&doubts, data)), (doubts.clone(), data));
            }
        }
    }

    #[test]
    fn a_record_with_no_doubts_holds_the_plain_data() {
        assert_eq!(join(&Doubts::default(), "data"), "data");
    }
}
