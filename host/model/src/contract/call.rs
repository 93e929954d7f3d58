//! The calls that a configured driver takes, and their replies.

use serde::{Deserialize, Serialize};

use super::change_sets::{ChangeSetPage, RetentionStep};
use super::description::{CatalogEntry, TypePage};
use super::error::DriverError;
use super::object::{Difference, Found, ListedObject, Prior, Progress, Selector};
use crate::ids::{Target, Token};
use crate::value::Value;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Call {
    Target,
    Diff {
        type_name: String,
        prior: Option<Prior>,
        config: Value,
    },
    Read {
        type_name: String,
        selector: Selector,
    },
    Create {
        type_name: String,
        config: Value,
        token: Token,
    },
    Update {
        type_name: String,
        prior: Prior,
        config: Value,
        token: Token,
    },
    Delete {
        type_name: String,
        prior: Prior,
        token: Token,
    },
    Replace {
        type_name: String,
        prior: Prior,
        config: Value,
        token: Token,
    },
    Poll {
        type_name: String,
        operation: String,
    },
    Discard {
        type_name: String,
        config: Value,
        token: Token,
    },
    Finalize {
        notes: Vec<String>,
    },
    StartChangeSets {
        type_name: String,
        prior: Prior,
        token: Token,
    },
    DescribeChangeSet {
        change_set: String,
        page: Option<String>,
    },
    CleanUpChangeSets {
        type_name: String,
        prior: Prior,
        roots: Vec<String>,
        keep: bool,
    },
    PlanRetention {
        type_name: String,
        prior: Prior,
    },
    Retain {
        type_name: String,
        prior: Prior,
        steps: Vec<RetentionStep>,
        token: Token,
    },
    Release {
        type_name: String,
        prior: Prior,
        steps: Vec<RetentionStep>,
        token: Token,
    },
    ListTypes {
        page: Option<String>,
    },
    DescribeType {
        type_name: String,
    },
    /// Comes before the first call about a type from the catalog. The host hands the entry to each
    /// instance that then serves a call about that type, so all of them work with one schema.
    RestoreType {
        entry: CatalogEntry,
    },
    ListObjects {
        type_name: String,
        filter: Value,
        page: Option<String>,
    },
    ReadMany {
        type_name: String,
        selectors: Vec<Selector>,
    },
    DiffMany {
        type_name: String,
        comparisons: Vec<Comparison>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reply {
    Target(Target),
    Diff(Difference),
    /// `None` means that the object is certainly absent.
    Read(Option<Found>),
    /// This answers every mutation, and `Poll`.
    Progress(Progress),
    /// Answers `Discard`, `Finalize`, `CleanUpChangeSets` and `RestoreType`.
    Done,
    ChangeSets(Vec<String>),
    ChangeSetPage(ChangeSetPage),
    RetentionSteps(Vec<RetentionStep>),
    TypePage(TypePage),
    /// `None` means that the catalog certainly has no such type now.
    CatalogEntry(Option<Box<CatalogEntry>>),
    ObjectPage(ObjectPage),
    /// Holds one result for each selector, in the same order.
    ReadMany(Vec<Result<Option<Found>, DriverError>>),
    /// Holds one result for each comparison, in the same order.
    DiffMany(Vec<Result<Difference, DriverError>>),
}

/// The arguments of one diff in a batch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comparison {
    pub prior: Option<Prior>,
    pub config: Value,
}

/// One page of the objects of a type.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ObjectPage {
    pub objects: Vec<ListedObject>,
    pub next: Option<String>,
}

impl Comparison {
    pub fn new(prior: Option<Prior>, config: Value) -> Self {
        Self { prior, config }
    }
}

impl Call {
    /// Returns the resource type that the call is about, if it acts on objects of one type.
    pub fn type_name(&self) -> Option<&str> {
        match self {
            Self::Diff { type_name, .. }
            | Self::Read { type_name, .. }
            | Self::Create { type_name, .. }
            | Self::Update { type_name, .. }
            | Self::Delete { type_name, .. }
            | Self::Replace { type_name, .. }
            | Self::Poll { type_name, .. }
            | Self::Discard { type_name, .. }
            | Self::StartChangeSets { type_name, .. }
            | Self::CleanUpChangeSets { type_name, .. }
            | Self::PlanRetention { type_name, .. }
            | Self::Retain { type_name, .. }
            | Self::Release { type_name, .. }
            | Self::ListObjects { type_name, .. }
            | Self::ReadMany { type_name, .. }
            | Self::DiffMany { type_name, .. } => Some(type_name),
            Self::Target
            | Self::Finalize { .. }
            | Self::DescribeChangeSet { .. }
            | Self::ListTypes { .. }
            | Self::DescribeType { .. }
            | Self::RestoreType { .. } => None,
        }
    }

    /// Returns every value that the call shows to the driver.
    ///
    /// The match has no wildcard, so that a new call cannot slip past the checks on secrets.
    pub fn values(&self) -> Vec<&Value> {
        let mut values = Vec::new();
        match self {
            Self::Target
            | Self::Poll { .. }
            | Self::Finalize { .. }
            | Self::DescribeChangeSet { .. }
            | Self::ListTypes { .. }
            | Self::DescribeType { .. }
            | Self::RestoreType { .. } => {}
            Self::Create { config, .. }
            | Self::Discard { config, .. }
            | Self::ListObjects { filter: config, .. } => values.push(config),
            Self::Diff { prior, config, .. } => {
                values.extend(prior.iter().flat_map(values_of_prior));
                values.push(config);
            }
            Self::Update { prior, config, .. } | Self::Replace { prior, config, .. } => {
                values.extend(values_of_prior(prior));
                values.push(config);
            }
            Self::Delete { prior, .. }
            | Self::StartChangeSets { prior, .. }
            | Self::CleanUpChangeSets { prior, .. }
            | Self::PlanRetention { prior, .. }
            | Self::Retain { prior, .. }
            | Self::Release { prior, .. } => values.extend(values_of_prior(prior)),
            Self::Read { selector, .. } => values.extend(values_of_selector(selector)),
            Self::ReadMany { selectors, .. } => {
                values.extend(selectors.iter().flat_map(values_of_selector));
            }
            Self::DiffMany { comparisons, .. } => {
                for Comparison { prior, config } in comparisons {
                    values.extend(prior.iter().flat_map(values_of_prior));
                    values.push(config);
                }
            }
        }
        values
    }
}

fn values_of_prior(prior: &Prior) -> [&Value; 3] {
    [&prior.applied, &prior.object.config, &prior.object.outputs]
}

fn values_of_selector(selector: &Selector) -> Vec<&Value> {
    match selector {
        Selector::Recorded(prior) => values_of_prior(prior).to_vec(),
        Selector::ByConfig { config, .. } | Selector::ById { config, .. } => vec![config],
    }
}
