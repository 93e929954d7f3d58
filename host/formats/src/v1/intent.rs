//! The journal: intents, and the notes that wait for a driver's `finalize`.

use std::borrow::Cow;

use caisson_model::{Address, Value, records};
use serde::{Deserialize, Serialize};

use super::record::Record;

/// The stored form of [`records::Intent`].
#[derive(Serialize, Deserialize)]
pub struct Intent<'a> {
    token: Cow<'a, str>,
    mutation: Mutation,
    record: Record<'a>,
    identity_was_free: bool,
    operation: Option<Cow<'a, str>>,
    deadline_ms: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    first_sent_ms: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    driver_config: Option<Cow<'a, Value>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mutation {
    Create,
    Update,
    Delete,
    Replace,
}

/// The stored form of [`records::Notes`].
#[derive(Serialize, Deserialize)]
pub struct Notes<'a> {
    driver: Address,
    notes: Cow<'a, [String]>,
}

impl<'a> From<&'a records::Intent> for Intent<'a> {
    fn from(intent: &'a records::Intent) -> Self {
        let mutation = match intent.mutation {
            records::Mutation::Create => Mutation::Create,
            records::Mutation::Update => Mutation::Update,
            records::Mutation::Delete => Mutation::Delete,
            records::Mutation::Replace => Mutation::Replace,
        };
        Self {
            token: Cow::Borrowed(intent.token.as_str()),
            mutation,
            record: Record::from(&intent.record),
            identity_was_free: intent.identity_was_free,
            operation: intent.operation.as_deref().map(Cow::Borrowed),
            deadline_ms: intent.deadline_ms,
            first_sent_ms: intent.first_sent_ms,
            driver_config: intent.driver_config.as_ref().map(Cow::Borrowed),
        }
    }
}

impl From<Intent<'_>> for records::Intent {
    fn from(stored: Intent<'_>) -> Self {
        let mutation = match stored.mutation {
            Mutation::Create => records::Mutation::Create,
            Mutation::Update => records::Mutation::Update,
            Mutation::Delete => records::Mutation::Delete,
            Mutation::Replace => records::Mutation::Replace,
        };
        let token = stored.token.into_owned().into();
        let mut intent = Self::new(token, mutation, stored.record.into());
        intent.identity_was_free = stored.identity_was_free;
        intent.operation = stored.operation.map(Cow::into_owned);
        intent.deadline_ms = stored.deadline_ms;
        intent.first_sent_ms = stored.first_sent_ms;
        intent.driver_config = stored.driver_config.map(Cow::into_owned);
        intent
    }
}

impl<'a> From<&'a records::Notes> for Notes<'a> {
    fn from(notes: &'a records::Notes) -> Self {
        Self {
            driver: notes.driver.clone(),
            notes: Cow::Borrowed(&notes.notes),
        }
    }
}

impl From<Notes<'_>> for records::Notes {
    fn from(stored: Notes<'_>) -> Self {
        Self {
            driver: stored.driver,
            notes: stored.notes.into_owned(),
        }
    }
}
