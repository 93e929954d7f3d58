//! Reads a chart that was named on the command line. Nothing is pinned or cached.

use std::fs;
use std::path::{Component, Path, PathBuf};

use caisson_model::Diagnostic;
use caisson_model::remote::RemoteSource;
use caisson_model::rendering::File;
use caisson_state::FOLDER;
use walkdir::{DirEntry, WalkDir};

use super::{CHART_FILE, disarm_ignore_file};
use crate::collector::Allowance;
use crate::contents::{below, join};
use crate::fetcher::Fetcher;

/// A chart as the renderer takes it.
#[doc(hidden)]
#[non_exhaustive]
pub struct ChartFiles {
    /// The path of the chart's folder, or of its archive.
    pub path: String,
    pub files: Vec<File>,
    pub warnings: Vec<Diagnostic>,
}

impl Fetcher {
    #[doc(hidden)]
    pub fn remote_chart(&self, source: &RemoteSource) -> Result<ChartFiles, Diagnostic> {
        self.admit(source)?;
        let mut contents = self.download(source, None)?.contents;
        contents.require_one_of(&[CHART_FILE], source)?;
        disarm_ignore_file(source, &mut contents);
        let mut chart = ChartFiles::at(source.stack_path());
        for (rest, bytes) in below(&contents.files, source.folder()) {
            chart.files.push(File {
                path: join(&chart.path, rest),
                bytes: bytes[..].into(),
            });
        }
        Ok(chart)
    }

    /// Reads a folder or an archive.
    #[doc(hidden)]
    pub fn local_chart(&self, path: &Path) -> Result<ChartFiles, Diagnostic> {
        self.read_from_disk(path).map_err(|reason| {
            let path = path.display();
            Diagnostic::error(format!("cannot read the chart `{path}`: {reason}"))
        })
    }

    fn read_from_disk(&self, path: &Path) -> Result<ChartFiles, String> {
        let real = fs::canonicalize(path).map_err(|error| error.to_string())?;
        let mut chart = ChartFiles::at(plain_spelling(path, &real));
        if real.is_dir() && !real.join(CHART_FILE).exists() {
            return Err(format!("it has no `{CHART_FILE}`"));
        }
        let mut allowance = Allowance::default();
        let walk = WalkDir::new(&real).follow_links(true).sort_by_file_name();
        let is_wanted = |entry: &DirEntry| {
            entry.depth() == 0 || (entry.file_name() != ".git" && entry.file_name() != FOLDER)
        };
        for entry in walk.into_iter().filter_entry(is_wanted) {
            let entry = entry.map_err(unwalkable)?;
            if entry.path_is_symlink() {
                self.check_link(entry.path(), &real)?;
            }
            // Folders count too, since links to folders can multiply without reaching a file.
            let metadata = entry.metadata().map_err(unwalkable)?;
            allowance.take_file(metadata.len())?;
            let name = chart.name_of(&entry, &real)?;
            if metadata.is_file() {
                let bytes = fs::read(entry.path()).map_err(|error| format!("{name}: {error}"))?;
                chart.files.push(File {
                    path: name,
                    bytes: bytes.into(),
                });
            } else if entry.depth() == 0 && !metadata.is_dir() {
                return Err("it is not a folder or a regular file".into());
            } else if !metadata.is_dir() {
                let message = format!("`{name}` is not a regular file, so it is left out");
                chart.warnings.push(Diagnostic::warning(message));
            }
        }
        Ok(chart)
    }

    /// The user named the chart, but its author chose where its links lead.
    fn check_link(&self, link: &Path, chart: &Path) -> Result<(), String> {
        let target = fs::canonicalize(link).map_err(|error| error.to_string())?;
        if target.starts_with(chart) {
            return Ok(());
        }
        if target.starts_with("/proc") || target.iter().any(|step| step == FOLDER) {
            let link = link.display();
            return Err(format!("the link `{link}` leads into {FOLDER}/ or /proc"));
        }
        match self.policy() {
            Some(policy) => policy.check_file(&target).map_err(|why| why.to_string()),
            None => Ok(()),
        }
    }
}

impl ChartFiles {
    fn at(path: String) -> Self {
        Self {
            path,
            files: Vec::new(),
            warnings: Vec::new(),
        }
    }

    fn name_of(&self, entry: &DirEntry, top: &Path) -> Result<String, String> {
        let rest = entry.path().strip_prefix(top).unwrap_or(entry.path());
        match rest.to_str() {
            Some("") => Ok(self.path.clone()),
            Some(rest) => Ok(join(&self.path, rest)),
            None => Err(format!("the name {rest:?} is not UTF-8")),
        }
    }
}

fn unwalkable(error: walkdir::Error) -> String {
    match (error.path(), error.io_error()) {
        (Some(path), Some(cause)) if path.is_symlink() => {
            format!("the link `{}` cannot be followed: {cause}", path.display())
        }
        (Some(path), Some(cause)) => format!("{}: {cause}", path.display()),
        _ => error.to_string(),
    }
}

/// Keeps the user's spelling for errors, where it has no `.` or `..` after its start.
fn plain_spelling(path: &Path, real: &Path) -> String {
    let steps = path.components().filter(|step| *step != Component::CurDir);
    let plain: PathBuf = steps.collect();
    let is_parent = |step: &Component| *step == Component::ParentDir;
    let goes_back = plain
        .components()
        .skip_while(is_parent)
        .any(|step| is_parent(&step));
    if goes_back || plain.file_name().is_none() {
        real.display().to_string()
    } else {
        plain.display().to_string()
    }
}
