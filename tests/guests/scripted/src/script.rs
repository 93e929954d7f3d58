//! What a test writes in `world/script.json`.

use std::collections::BTreeMap;

use caisson_sdk::change_sets::{Action, Cause, Entry, Page, Scope, Status};
use caisson_sdk::{Error, Result};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Script {
    pub target: String,
    /// If this is `trap` or `hang`, a read does that.
    pub read: String,
    /// The entries that a lock retains, each as its stacks' names and its own.
    pub stateful: Vec<Vec<String>>,
    pub clean_up_fails: bool,
    /// The key is a change set or a page, and the list holds the answer to each look. The last
    /// answer repeats.
    pages: BTreeMap<String, Vec<ScriptedPage>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ScriptedPage {
    status: String,
    entries: Vec<ScriptedEntry>,
    next: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ScriptedEntry {
    name: String,
    action: String,
    scopes: Vec<String>,
    /// What each one reads again, if that is all it is.
    causes: Vec<Option<String>>,
    is_stack: bool,
    child: Option<String>,
}

impl Script {
    pub(crate) fn read() -> Result<Self> {
        Ok(serde_json::from_slice(&std::fs::read(
            "world/script.json",
        )?)?)
    }

    /// `look` counts from 1.
    pub(crate) fn page(&self, name: &str, look: usize) -> Result<Page> {
        let answers = self
            .pages
            .get(name)
            .ok_or_else(|| Error::other(format!("`{name}` cannot be described")))?;
        let ScriptedPage {
            status: reason,
            entries,
            next,
        } = answers[look.min(answers.len()) - 1].clone();
        let status = match reason.as_str() {
            "building" => Status::Building,
            "ready" => Status::Ready,
            "no-changes" => Status::NoChanges,
            "failed-partly" => Status::FailedPartly,
            "failed-in-child" => Status::FailedInChild,
            _ => Status::Failed,
        };
        let link = Some(format!("https://console.example/{name}"));
        Ok(Page {
            status,
            reason,
            entries: entries.into_iter().map(entry).collect(),
            next,
            link,
        })
    }
}

fn entry(
    ScriptedEntry {
        name,
        action,
        scopes,
        causes,
        is_stack,
        child,
    }: ScriptedEntry,
) -> Entry {
    let action = match action.as_str() {
        "add" => Action::Add,
        "remove" => Action::Remove,
        _ => Action::Modify,
    };
    let scope = |name: &String| {
        if name == "retention" {
            Scope::Retention
        } else {
            Scope::Properties
        }
    };
    let cause = |reevaluates: Option<String>| {
        let summary = reevaluates
            .as_ref()
            .map_or("edited".to_owned(), |source| format!("reads {source}"));
        Cause {
            reevaluates,
            summary,
        }
    };
    let (scopes, causes) = (
        scopes.iter().map(scope).collect(),
        causes.into_iter().map(cause).collect(),
    );
    Entry {
        name,
        type_name: "Thing".to_owned(),
        action,
        scopes,
        causes,
        is_stack,
        child,
        live: false,
    }
}
