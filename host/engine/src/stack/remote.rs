//! Follows a nested stack's `source` into a package, which the host has to supply.

use caisson_model::Diagnostic;
use caisson_model::remote::{RemoteSource, package_path_of};
use caisson_syntax::Node;

use super::loader::Loader;

impl Loader<'_> {
    /// Returns the path of the package that the stack being read comes from, if it does.
    pub(super) fn current_package(&self) -> Option<&str> {
        package_path_of(self.confinement()?)
    }

    /// Returns the path of the stack that a remote `source` names. An error has already been
    /// reported.
    pub(super) fn remote_folder(
        &mut self,
        written: &str,
        node: &Node,
    ) -> Result<String, Diagnostic> {
        self.package_folder(RemoteSource::parse(written), written, node)
    }

    /// Does the same for a source that has been parsed. `written` is its URL.
    pub(super) fn package_folder(
        &mut self,
        parsed: Result<RemoteSource, Diagnostic>,
        written: &str,
        node: &Node,
    ) -> Result<String, Diagnostic> {
        let mut error = match parsed.clone().and_then(|source| self.open_source(source)) {
            Ok(source) => return Ok(source.stack_path()),
            Err(error) => error,
        };
        if error.span.is_none() {
            error.span = Some(node.span());
            error.conceal = match parsed {
                Ok(source) => source.may_hold_credentials(),
                Err(_) => written.contains(['@', '?']),
            };
        }
        // A mistake in the lock file stops every remote stack, and is still only one mistake.
        if !self.package_errors.contains(&error) {
            self.package_errors.push(error.clone());
            error = self.mistakes.add_without_flaw(error);
        }
        Err(error)
    }

    fn open_source(&self, source: RemoteSource) -> Result<RemoteSource, Diagnostic> {
        if source.is_on_disk() && self.is_inside_download() {
            let message = "a module that was downloaded cannot name a repository on this machine";
            return Err(Diagnostic::error(message).help("name it by its https:// or ssh:// URL"));
        }
        self.inputs.open_package(&source, self.inputs)?;
        Ok(source)
    }

    /// Returns whether the stack being read is in a package from another machine.
    fn is_inside_download(&self) -> bool {
        self.current_package()
            .is_some_and(|package| !package.starts_with("/<git::file:/"))
    }
}
