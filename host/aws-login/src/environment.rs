//! The user's environment variables.

use std::path::PathBuf;
use std::sync::Arc;

use caisson_system::metadata::MetadataGuard;

/// Reads an environment variable.
pub type Variables = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

#[derive(Clone, Copy)]
pub(crate) struct Environment<'a>(pub(crate) &'a Variables);

impl Environment<'_> {
    /// An empty variable counts as unset, since CI systems set those that have no value.
    pub(crate) fn get(self, name: &str) -> Option<String> {
        (self.0)(name).filter(|value| !value.is_empty())
    }

    pub(crate) fn metadata_guard(self) -> MetadataGuard {
        MetadataGuard::new(self.get(MetadataGuard::SWITCH).as_deref())
    }

    /// Fills in a leading `~` and each `$NAME` or `${NAME}` that is set, as botocore does in the
    /// paths of its files. A Dockerfile or a CI job often sets such a path with no shell to do it.
    ///
    /// Returns `None` for a path in the home folder if there is none. Left as it is, the path would
    /// lead to a folder named `~` beside the stack, which the stack's author controls.
    pub(crate) fn expand_path(self, written: &str) -> Option<PathBuf> {
        let mut pieces = written.split('$');
        let mut path = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, rest) = split_variable_name(piece);
            match self.get(name) {
                Some(value) => path.extend([&value, rest]),
                None => path.extend(["$", piece]),
            }
        }
        match path.strip_prefix("~/") {
            Some(inside_home) => Some(PathBuf::from(self.get("HOME")?).join(inside_home)),
            None => Some(path.into()),
        }
    }
}

/// Splits what follows a `$` into the variable's name and the rest.
fn split_variable_name(text: &str) -> (&str, &str) {
    if let Some(braced) = text.strip_prefix('{') {
        return braced.split_once('}').unwrap_or(("", text));
    }
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    text.split_at(end.unwrap_or(text.len()))
}

/// botocore takes any other word as false.
pub(crate) fn is_true(text: &str) -> bool {
    text.eq_ignore_ascii_case("true")
}
