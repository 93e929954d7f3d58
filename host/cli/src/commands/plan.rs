//! `caisson plan`, and the flags that `apply` and `destroy` share with it.

use std::num::NonZero;
use std::path::PathBuf;

use caisson_engine::{Error, Plan, PlanOptions};
use caisson_model::{Address, SyntaxError};
use caisson_runtime::{PlanFile, Workspace};

use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::render::action::Detail;
use crate::render::{self, markdown};
use crate::ui::{Ui, count};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Save the plan, sealed, for `caisson apply FILE`
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Exit with 2 if there are changes
    #[arg(long)]
    detailed_exitcode: bool,
    /// Print the plan as a comment for a pull request
    #[arg(long)]
    markdown: bool,
    /// Plan to delete everything
    #[arg(long, conflicts_with = "replace")]
    destroy: bool,
    #[command(flatten)]
    replacements: Replacements,
    #[command(flatten)]
    scope: Scope,
}

#[derive(clap::Args, Default)]
pub(super) struct Replacements {
    /// Replace these, although nothing forces it
    #[arg(long, value_name = "ADDRESSES", value_parser = addresses)]
    replace: Vec<Addresses>,
}

#[derive(clap::Args)]
pub(super) struct Scope {
    /// Only these, and what they need
    #[arg(long, value_name = "ADDRESSES", value_parser = addresses)]
    target: Vec<Addresses>,
    /// Not these, nor what needs them
    #[arg(long, value_name = "ADDRESSES", value_parser = addresses)]
    exclude: Vec<Addresses>,
    /// Let these protected resources be replaced or deleted
    #[arg(long, value_name = "ADDRESSES", value_parser = Address::parse_list)]
    allow_replace: Vec<Addresses>,
    /// Driver calls in flight at once, over all drivers [default: 64]
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    pub parallelism: Option<NonZero<u32>>,
}

/// The addresses in one argument. The alias keeps clap from taking the inner list for repeats.
type Addresses = Vec<Address>;

/// An empty list is refused: `--target "$UNSET"` must not mean everything.
fn addresses(text: &str) -> Result<Addresses, String> {
    let hint = |error: SyntaxError| {
        format!("{error}; quote an address that has a key, as in 'site[\"eu\"]'")
    };
    let list = Address::parse_list(text).map_err(hint)?;
    if list.is_empty() {
        return Err("it names no address".into());
    }
    Ok(list)
}

fn at_least_one(text: &str) -> Result<NonZero<u32>, &'static str> {
    text.parse().map_err(|_| "give a whole number, 1 or more")
}

impl Scope {
    pub(super) fn options(&self, replacements: &Replacements) -> PlanOptions {
        PlanOptions {
            targets: self.target.concat(),
            excludes: self.exclude.concat(),
            replace: replacements.replace.concat(),
            allow_replace: self.allow_replace.concat(),
            ..PlanOptions::default()
        }
    }
}

pub(crate) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    if arguments.markdown && ui.is_json() {
        return Err(Failure::usage(
            "`--markdown` and `--json` cannot be used together",
        ));
    }
    let ending = match make_plan(&arguments, global, ui) {
        Ok(titled) => show(&titled, &arguments, ui),
        Err(failure) => ui.result_with(Err(failure), &Plan::default(), |_| {}),
    };
    ending.inspect_err(|failure| {
        if arguments.markdown {
            ui.data(&markdown::of_failure(failure));
        }
    })
}

struct TitledPlan {
    /// The stack's name and environment.
    title: String,
    plan: Plan,
    is_saved: bool,
}

fn make_plan(arguments: &Arguments, global: &Global, ui: &Ui) -> Result<TitledPlan, Failure> {
    let runtime = global.runtime_with(ui, |options| {
        options.parallelism = arguments.scope.parallelism
    })?;
    let workspace = Workspace::open(&runtime, global.overrides())?;
    let options = arguments.scope.options(&arguments.replacements);
    let planned = workspace.plan(PlanOptions {
        destroy: arguments.destroy,
        save: arguments.out.is_some(),
        ..options
    })?;
    if let (Some(path), Some(saved)) = (&arguments.out, &planned.saved) {
        PlanFile::write(path, &workspace, saved)?;
    }
    let environment = global
        .environment
        .as_ref()
        .map(|name| format!(" ({name})"))
        .unwrap_or_default();
    let title = format!(
        "{}{environment}",
        workspace.project().name().unwrap_or_default()
    );
    Ok(TitledPlan {
        title,
        plan: planned.plan,
        is_saved: planned.saved.is_some(),
    })
}

fn show(titled: &TitledPlan, arguments: &Arguments, ui: &Ui) -> Result<Exit, Failure> {
    let (plan, detail) = (&titled.plan, Detail::new(ui.is_verbose()));
    let ending = ui.result_with(ending(arguments, plan), plan, |out| {
        if arguments.markdown {
            ui.data(&markdown::of_plan(&titled.title, plan, detail));
        } else {
            render::plan::render(out, plan, detail);
        }
    });
    ui.diagnostics(&plan.warnings);
    match arguments.out.as_ref().map(|path| path.display()) {
        Some(path) if titled.is_saved => ui
            .err()
            .line(format_args!("Saved to {path}, for `caisson apply`."))
            .flush(),
        Some(path) => ui.warn(format!("nothing was saved to {path}")),
        None => {}
    }
    ending
}

fn ending(arguments: &Arguments, plan: &Plan) -> Result<Exit, Failure> {
    if !plan.blocked.is_empty() {
        return Err(Error::Protected(plan.blocked.clone()).into());
    }
    if !plan.failed.is_empty() {
        return Err(Failure::new(format!(
            "the plan is incomplete: {} failed",
            count(plan.failed.len(), "part")
        )));
    }
    Ok(if arguments.detailed_exitcode && plan.has_changes() {
        Exit::Changes
    } else {
        Exit::Fine
    })
}
