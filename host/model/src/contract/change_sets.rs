//! What a driver says about the inside of a resource that is itself a tree of stacks.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeSetStatus {
    Building,
    Ready,
    NoChanges,
    FailedPartly,
    FailedInChild,
    Failed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryAction {
    Add,
    Modify,
    Remove,
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryScope {
    Properties,
    Retention,
    Other,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    pub reevaluates: Option<String>,
    pub summary: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ChangeSetEntry {
    pub name: String,
    pub type_name: String,
    pub action: EntryAction,
    pub scopes: Vec<EntryScope>,
    pub causes: Vec<Cause>,
    pub is_stack: bool,
    pub child: Option<String>,
    pub live: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ChangeSetPage {
    pub status: ChangeSetStatus,
    pub reason: String,
    pub entries: Vec<ChangeSetEntry>,
    pub next: Option<String>,
    pub link: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RetentionStep {
    pub entry: Vec<String>,
    pub summary: String,
    pub data: String,
}
