//! A saved plan on disk: a signature line, a line of JSON that anyone can read, then sealed bytes.
//!
//! The sealed part repeats the JSON line, so that it cannot be changed either.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use caisson_engine::{Overrides, SavedPlan};
use caisson_model::values::{pack_file, unpack_file};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::runtime::Runtime;
use crate::workspace::Workspace;

const SIGNATURE: &[u8] = b"caisson plan\n";
/// Rises with any change that an older release would misread.
const FORMAT: u64 = 1;
const DAMAGED: &str = "is truncated or damaged; run `caisson plan --out` again";

#[derive(Serialize, Deserialize)]
struct Header {
    format: u64,
    key_id: String,
    stack: String,
    environment: Option<String>,
}

/// The sealed JSON is the plan's own, with the fields of [`Pipes`] added.
#[derive(Serialize)]
struct Contents<'a> {
    #[serde(flatten)]
    plan: &'a SavedPlan,
    #[serde(flatten)]
    pipes: Pipes,
}

/// An apply cannot read again what was piped into `-f`, so the plan keeps it.
#[derive(Serialize, Deserialize)]
struct Pipes {
    /// The packed bytes of each pipe, by the path that named it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pipes: BTreeMap<String, String>,
}

impl Pipes {
    fn of(plan: &SavedPlan, runtime: &Runtime) -> Self {
        let mut pipes = BTreeMap::new();
        for path in &plan.overrides().value_files {
            // Each was read for the plan, so this reads nothing anew.
            if let Ok(Some(bytes)) = runtime.read_pipe(path) {
                pipes.insert(path.clone(), pack_file(bytes));
            }
        }
        Self { pipes }
    }
}

/// A plan file that was read but not yet unsealed.
pub struct PlanFile {
    path: String,
    header: Header,
    header_line: Vec<u8>,
    sealed: Vec<u8>,
}

impl PlanFile {
    /// The file appears whole or not at all, and takes the place of nothing but another plan.
    pub fn write(path: &Path, workspace: &Workspace, plan: &SavedPlan) -> Result<(), Error> {
        let store = workspace.store()?;
        let header = Header {
            format: FORMAT,
            key_id: store.ensure_key()?,
            stack: workspace.project().name().unwrap_or_default().to_owned(),
            environment: plan.overrides().environment.clone(),
        };
        let failed = || Error::io(format!("write {}", path.display()));
        let mut line = serde_json::to_vec(&header).map_err(|error| failed()(error.into()))?;
        line.push(b'\n');
        let mut plain = line.clone();
        let pipes = Pipes::of(plan, workspace.runtime());
        serde_json::to_writer(&mut plain, &Contents { plan, pipes })
            .map_err(|error| failed()(error.into()))?;
        if !may_replace(path).map_err(failed())? {
            let problem =
                "exists and is not a saved plan, so it was left alone; choose another name".into();
            return Err(Error::PlanFile {
                path: path.display().to_string(),
                problem,
            });
        }
        write_atomically(path, &[SIGNATURE, &line, &store.seal(&plain)?]).map_err(failed())
    }

    pub fn read(path: &Path) -> Result<Self, Error> {
        let refuse = |problem: &str| Error::PlanFile {
            path: path.display().to_string(),
            problem: problem.to_owned(),
        };
        let failed = || Error::io(format!("read the saved plan {}", path.display()));
        let mut file = File::open(path).map_err(failed())?;
        let start = start_of(&mut file).map_err(failed())?;
        if !SIGNATURE.starts_with(&start) {
            return Err(refuse(
                "is not a saved plan; `caisson plan --out FILE` makes one",
            ));
        }
        let mut sealed = Vec::new();
        file.read_to_end(&mut sealed).map_err(failed())?;
        let end = sealed
            .iter()
            .position(|byte| *byte == b'\n')
            .ok_or_else(|| refuse(DAMAGED))?;
        let header_line: Vec<u8> = sealed.drain(..=end).collect();
        let header: serde_json::Value =
            serde_json::from_slice(&header_line).map_err(|_| refuse(DAMAGED))?;
        if let Some(format) = header["format"].as_u64().filter(|format| *format > FORMAT) {
            let newer = format!(
                "has format {format}, which is newer than this release reads ({FORMAT}); upgrade \
                 Caisson"
            );
            return Err(refuse(&newer));
        }
        let header = Header::deserialize(header).map_err(|_| refuse(DAMAGED))?;
        Ok(Self {
            path: path.display().to_string(),
            header,
            header_line,
            sealed,
        })
    }

    pub fn environment(&self) -> Option<&str> {
        self.header.environment.as_deref()
    }

    /// Unseals the plan, and loads the stack with the overrides that it was made with.
    pub fn open(self, runtime: &Runtime) -> Result<(Workspace, SavedPlan), Error> {
        let refuse = |problem: &str| Error::PlanFile {
            path: self.path.clone(),
            problem: problem.to_owned(),
        };
        // Which key to use depends on the store, and that only on the environment.
        let overrides = Overrides {
            environment: self.header.environment.clone(),
            ..Overrides::default()
        };
        let workspace = Workspace::open(runtime, overrides)?;
        if let Some(name) = workspace
            .project()
            .name()
            .filter(|name| *name != self.header.stack)
        {
            return Err(refuse(&format!(
                "is a plan for stack `{}`, but this is `{name}`",
                self.header.stack
            )));
        }
        let plain = workspace
            .store()?
            .unseal(&self.sealed)
            .map_err(|error| match error {
                caisson_state::Error::Damaged { .. } => refuse(DAMAGED),
                other => other.into(),
            })?;
        let json = plain
            .strip_prefix(self.header_line.as_slice())
            .ok_or_else(|| refuse(DAMAGED))?;
        // The parser's own message could quote a secret.
        let plan: SavedPlan = caisson_model::stored::from_slice(json).map_err(|_| {
            refuse("was saved by another release of Caisson; run `caisson plan --out` again")
        })?;
        if plan.overrides() == workspace.project().overrides() {
            return Ok((workspace, plan));
        }
        let Pipes { pipes } =
            caisson_model::stored::from_slice(json).map_err(|_| refuse(DAMAGED))?;
        for (path, packed) in pipes {
            runtime.restore_pipe(&path, unpack_file(&packed).into_owned());
        }
        Ok((Workspace::open(runtime, plan.overrides().clone())?, plan))
    }
}

fn start_of(file: &mut File) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    file.take(SIGNATURE.len() as u64).read_to_end(&mut start)?;
    Ok(start)
}

/// An empty file counts as a plan, as `mktemp` makes one.
fn may_replace(path: &Path) -> io::Result<bool> {
    match fs::metadata(path) {
        Ok(metadata) => {
            Ok(metadata.is_file() && SIGNATURE.starts_with(&start_of(&mut File::open(path)?)?))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(true),
        Err(error) => Err(error),
    }
}

fn write_atomically(path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    // Renaming onto a link would replace the link, not the file that it names.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    for part in parts {
        draft.write_all(part)?;
    }
    draft.as_file().sync_all()?;
    draft.persist(&path).map(drop).map_err(|error| error.error)
}
