//! A chart with its subcharts, and the values that each of them gets.

mod archive;
mod coalesce;
mod dependencies;
mod ignore;
mod load;
mod metadata;
mod schema;
mod user_values;

use std::rc::Rc;

use caisson_model::rendering::Problem;

pub(crate) use self::coalesce::final_values;
pub(crate) use self::dependencies::{check_presence, select_subcharts};
pub(crate) use self::load::load;
pub(crate) use self::metadata::Metadata;
pub(crate) use self::schema::check_values;
pub(crate) use self::user_values::user_values;
use crate::sprig::semver::{Constraint, Version};
use crate::value::{Map, Text};

/// Loading a chart stops at its first problem.
pub(crate) type Loaded<T> = Result<T, Problem>;

#[derive(Clone)]
pub(crate) struct File {
    /// This is relative to the chart's folder.
    pub(crate) path: String,
    pub(crate) content: Text,
}

/// A clone is cheap, and is made for each alias.
#[derive(Clone)]
pub(crate) struct Chart {
    /// A message names a file of the chart by this and the file's path. Unless it is empty, it ends
    /// with a slash.
    pub(crate) origin: String,
    pub(crate) metadata: Metadata,
    /// These are its defaults. They are never changed in place.
    values: Map,
    schema: Option<Text>,
    pub(crate) templates: Rc<[File]>,
    /// These are what `.Files` holds.
    pub(crate) files: Rc<[File]>,
    pub(crate) subcharts: Vec<Chart>,
}

impl Chart {
    pub(crate) fn name(&self) -> &str {
        &self.metadata.name
    }

    pub(crate) fn shown_path(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }
}

/// Returns whether a version meets a constraint. It does not if either is malformed.
pub(crate) fn is_compatible(constraint: &str, version: &str) -> bool {
    match (Constraint::parse(constraint), Version::parse(version)) {
        (Some(constraint), Some(version)) => constraint.admits(&version),
        _ => false,
    }
}
