//! Helm charts: finds one in its repository, and reads one for a command that has no stack.
//!
//! A repository only says which archive or artifact is meant. That file is then fetched like any
//! other package.

mod files;
mod index;
mod range;
mod repository;
mod version;

use std::rc::Rc;

use caisson_model::remote::{RemoteKind, RemoteSource};

pub use self::files::ChartFiles;
pub(crate) use self::repository::{Indexes, pinned_file};
use crate::contents::Contents;

pub(crate) const CHART_FILE: &str = "Chart.yaml";

/// Helm applies `.helmignore` when it packs a chart, and never to an archive. The renderer sees only
/// a folder, and would apply it again, to the files of subcharts too.
pub(crate) fn disarm_ignore_file(source: &RemoteSource, contents: &mut Contents) {
    if source.kind() != RemoteKind::Git
        && contents.files.contains_key(CHART_FILE)
        && let Some(rules) = contents.files.get_mut(".helmignore")
    {
        *rules = Rc::default();
    }
}
