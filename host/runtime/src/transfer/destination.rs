//! Opens the stack that records move into.

use std::env;
use std::path::PathBuf;

use caisson_engine::Overrides;
use caisson_state::INTO_KEY_VARIABLE;

use crate::error::Error;
use crate::runtime::Runtime;
use crate::workspace::Workspace;

/// Says where the other stack of a move is.
///
/// Each setting that is `None` is as for the source. One that is empty is not set at all, so the
/// stack has no environment, keeps its state where its files say, or uses its own generated key.
#[derive(Clone)]
#[non_exhaustive]
pub struct Destination {
    pub folder: PathBuf,
    /// A stack with no environments does not inherit the source's.
    pub environment: Option<String>,
    pub state: Option<String>,
    /// The default is `CAISSON_INTO_KEY`.
    pub key: Option<String>,
}

impl Destination {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            environment: None,
            state: None,
            key: env::var_os(INTO_KEY_VARIABLE).map(|key| key.to_string_lossy().into_owned()),
        }
    }

    /// Opens the stack under the source's policy.
    pub fn open(self, source: &Workspace) -> Result<Workspace, Error> {
        let mut options = source.runtime().options().clone();
        options.root = self.folder;
        options.key = self.key.or(options.key);
        if let Some(state) = self.state {
            options.state = Some(state).filter(|state| !state.is_empty());
        }
        let runtime = Runtime::new(options)?;
        let open_in = |environment| {
            let overrides = Overrides {
                environment,
                ..Overrides::default()
            };
            Workspace::open(&runtime, overrides)
        };
        if let Some(environment) = self.environment {
            return open_in(Some(environment).filter(|name| !name.is_empty()));
        }

        // A stack has a name only if the choice of its environment is right.
        let in_same = open_in(source.project().overrides().environment.clone())?;
        if in_same.project().name().is_none() {
            let in_none = open_in(None)?;
            if in_none.project().name().is_some() {
                return Ok(in_none);
            }
        }
        Ok(in_same)
    }
}
