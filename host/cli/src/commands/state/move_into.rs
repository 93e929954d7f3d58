//! `caisson state move --into`, and `--unblock`.

use std::path::{Path, PathBuf};

use caisson_model::{Address, Diagnostic};
use caisson_runtime::{Destination, MoveError, MoveReport, MoveRequest, StateMove, Workspace};
use caisson_state::{Error as StateError, Store};
use serde_json::json;

use super::shared::{Notices, finish, moved_pairs, refused, stop_if_interrupted, take_lease};
use crate::arguments::Global;
use crate::failure::Failure;
use crate::ui::{Printer, Ui};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Arguments {
    /// Move the records to the root stack in this folder; then either address may be `.`
    #[arg(long, value_name = "DIR", requires = "from")]
    pub into: Option<PathBuf>,
    /// With --into: that stack's environment [default: as --env, if it has environments]
    #[arg(long, value_name = "NAME", requires = "into")]
    into_env: Option<String>,
    /// With --into: that stack's state, or '' for where its files say [default: as --state]
    #[arg(long, value_name = "LOCATION", requires = "into")]
    into_state: Option<String>,
    /// With --into: back out of this move, which was cut short
    #[arg(long, requires = "into")]
    undo: bool,
}

impl Arguments {
    /// `folder` is that of `--into`.
    pub(super) fn run(
        &self,
        [from, to]: [&Address; 2],
        folder: &Path,
        source: &Workspace,
        global: &Global,
        ui: &Ui,
    ) -> Result<(), Failure> {
        let destination = self.open_destination(folder, source, global)?;
        let mut request = MoveRequest::default();
        request.from = from.clone();
        request.to = to.clone();
        request.undo = self.undo;
        request.command = command_to_repeat([from, to], source, &destination);
        let prepared =
            StateMove::prepare_with_hooks(source, &destination, request, &mut Notices(ui));
        let state_move = prepared.map_err(failure_of)?;
        stop_if_interrupted(source)?;
        let report = state_move.finish().map_err(failure_of)?;

        let store = destination.store()?;
        let (moved, undone) = if self.undo {
            (Vec::new(), moved_pairs(&report.addresses))
        } else {
            (moved_pairs(&report.addresses), Vec::new())
        };
        let document = json!({
            "moved": moved,
            "undone": undone,
            "into": {
                "name": store.name(),
                "environment": store.environment(),
                "state": store.to_string(),
            },
            "warnings": report.warnings,
        });
        ui.result(&document, |out| self.render(&report, store, out));
        ui.diagnostics(&report.warnings);
        Ok(())
    }

    fn open_destination(
        &self,
        folder: &Path,
        source: &Workspace,
        global: &Global,
    ) -> Result<Workspace, Failure> {
        let mut destination = Destination::new(folder);
        destination.environment.clone_from(&self.into_env);
        destination.state.clone_from(&self.into_state);
        let unusable = |error: caisson_runtime::Error| {
            let mut failure = Failure::from(error);
            let heading = format!("cannot use the destination, {}", folder.display());
            let help = "it must be a root stack; `--into-env` is its `--env`";
            let diagnostic = Diagnostic::error(heading).help(help);
            failure.diagnostics.insert(0, diagnostic);
            failure
        };
        let destination = destination.open(source).map_err(unusable)?;
        destination.store().map_err(unusable)?;

        // A wrong guess would put the records where the destination never looks for them.
        if let (Some(given), Some(own)) = (&global.state, destination.project().state())
            && given != own
            && self.into_state.is_none()
        {
            let message = "`--state` was given, but the destination names a store of its own";
            let help = "add `--into-state ''` to use that one, or `--into-state LOCATION`";
            return Err(Failure::usage(message).help(help));
        }
        Ok(destination)
    }

    fn render(&self, report: &MoveReport, destination: &Store, out: &mut Printer) {
        let other = destination.full_name();
        for (from, to) in &report.addresses {
            if self.undo {
                out.line(format_args!("Kept {from}"));
            } else {
                out.line(format_args!("Moved {from} to {to}"));
            }
        }
        match (self.undo, report.addresses.is_empty()) {
            (true, true) => out.line("No move is unfinished, and the records are here."),
            (true, false) => out.line(format_args!("The move to {other} is undone.")),
            (false, true) => out.line(format_args!("An earlier run moved that to {other}.")),
            (false, false) => out.line(format_args!("The records are now with {other}.")),
        };
    }
}

/// Clears this state's mark of an unfinished move, without a look at the other state.
pub(super) fn unblock(workspace: &Workspace, ui: &Ui) -> Result<(), Failure> {
    let store = workspace.store()?;
    let acquire = || store.acquire_for_transfer("state move --unblock");
    let (_guard, (mut lease, _, mark)) = take_lease(workspace, ui, acquire)?;
    let Some(mark) = mark else {
        return Err(Failure::new("no move is unfinished in this stack"));
    };
    lease.write_transfer(&[], None)?;
    let other = &mark.other_stack;
    finish(lease, &format!("gave up on a move with {other}"), ui);
    let document = json!({ "moved": [], "unblocked": moved_pairs(&mark.addresses) });
    ui.result(&document, |out| {
        out.line("This stack can be used again, with the records that it has now.");
    });
    let warning = format!("{other} was not looked at, and may have the same records");
    let help = "see that only one of the two has each; `caisson state list` shows them";
    ui.diagnostics(&[Diagnostic::warning(warning).help(help)]);
    Ok(())
}

/// The stores are left out, since their locations may hold passwords.
fn command_to_repeat(
    [from, to]: [&Address; 2],
    source: &Workspace,
    destination: &Workspace,
) -> String {
    let folder = |workspace: &Workspace| workspace.runtime().root().display().to_string();
    let (source_folder, destination_folder) = (folder(source), folder(destination));
    let mut words = vec!["caisson", "-C", &source_folder, "state", "move"];
    words.extend([from.as_str(), to.as_str(), "--into", &destination_folder]);
    for (flag, workspace) in [("--env", source), ("--into-env", destination)] {
        if let Some(environment) = &workspace.project().overrides().environment {
            words.extend([flag, environment]);
        }
    }
    // Only a NUL character cannot be quoted, and no command line holds one.
    shlex::try_join(words).unwrap_or_default()
}

fn failure_of(error: MoveError) -> Failure {
    let failure = Failure::new(error.to_string());
    match error {
        MoveError::Source(error) => error.into(),
        MoveError::Refused(refusal) => refused(refusal),
        MoveError::RefusedThere(refusal) => {
            let help = refused(refusal).diagnostics.pop().and_then(|it| it.help);
            match help {
                Some(help) => failure.help(help),
                None => failure,
            }
        }
        MoveError::Destination(caisson_runtime::Error::State(
            StateError::WrongKey { .. } | StateError::MissingKey { .. } | StateError::KeyNeeded,
        )) => failure.help(
            "CAISSON_INTO_KEY gives the destination a key of its own. Set it to '' for the one in \
             that stack's .caisson/key",
        ),
        _ => failure,
    }
}
