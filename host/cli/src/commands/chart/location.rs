//! The ways to name a chart on the command line.

use std::path::Path;

use caisson_model::Diagnostic;
use caisson_model::remote::{RemoteKind, RemoteSource};
use caisson_packages::ChartFiles;
use caisson_runtime::Runtime;

use crate::failure::Failure;

#[derive(clap::Args)]
pub(super) struct Location {
    /// A folder, a .tgz file, an oci:// or https:// URL, or with --repo a chart's name
    #[arg(value_name = "CHART")]
    chart: String,
    /// The Helm repository or the oci:// registry that has the chart
    #[arg(long, value_name = "URL")]
    repo: Option<String>,
    /// A version, or a range such as ^4.11; the default is the newest stable version
    #[arg(long, value_name = "VERSION")]
    version: Option<String>,
}

impl Location {
    pub(super) fn read(&self, runtime: &Runtime) -> Result<ChartFiles, Failure> {
        let source = self.remote_source().map_err(|error| Failure {
            diagnostics: vec![error],
            ..Failure::usage("")
        })?;
        let path = Path::new(&self.chart);
        let read = match source {
            Some(source) => runtime.fetcher().remote_chart(&source),
            None if matches!(path.try_exists(), Ok(false)) => {
                let message = format!("there is no folder or file `{}`", self.chart);
                Err(Diagnostic::error(message)
                    .help("for a chart in a repository, give its name and `--repo URL`"))
            }
            None => runtime.fetcher().local_chart(path),
        };
        read.map_err(|error| Failure::invalid(vec![error]))
    }

    /// Returns `None` for a chart on the disk.
    fn remote_source(&self) -> Result<Option<RemoteSource>, Diagnostic> {
        let version = self.version.as_deref();
        if let Some(repo) = &self.repo {
            return RemoteSource::chart(repo, &self.chart, version).map(Some);
        }
        let mut source = None;
        if RemoteSource::is_meant_by(&self.chart) {
            source = Some(RemoteSource::parse(&self.chart)?);
        }
        // To Helm an address without a tag means the newest version, and not the tag `latest`.
        if let Some(source) = &source
            && source.kind() == RemoteKind::Oci
            && source.folder().is_empty()
            && let Some((repo, name)) = self.chart.trim_end_matches('/').rsplit_once('/')
            && !name.contains(':')
        {
            return RemoteSource::chart(repo, name, version).map(Some);
        }
        if version.is_some() {
            let message = "`--version` has nothing to choose from, since CHART names one version";
            return Err(Diagnostic::error(message)
                .help("use it with `--repo`, or with an oci:// URL that has no tag"));
        }
        Ok(source)
    }
}
