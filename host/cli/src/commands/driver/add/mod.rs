//! `caisson driver add`.

mod addition;
mod aws;
mod choice;
mod chosen;
mod questions;
mod selection;

use caisson_engine::STACK_FILES;
use caisson_model::setup::TCP_CAVEAT;
use caisson_syntax::Node;
use serde_json::json;

use self::addition::{Addition, open_editor};
use self::aws::AwsArguments;
use self::choice::choose;
use self::chosen::ChosenGrants;
use self::selection::Selection;
use super::Source;
use super::fields::{Field, required_settings};
use super::inspect::render_grant;
use super::suggestion::Suggestion;
use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::startup::stack_file;
use crate::ui::{Printer, Ui, style};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    source: Source,
    /// The key under `drivers` [default: the driver's own name]
    #[arg(long)]
    name: Option<String>,
    /// A grant, such as `write=out` or `http=https://api.example.com`; repeatable. Nothing is asked
    /// then
    #[arg(long, value_name = "KIND=ENTRY")]
    allow: Vec<String>,
    /// Grant every entry that the driver suggests, without asking
    #[arg(long, short)]
    yes: bool,
    /// Pin other code under an existing key, which keeps its grants and credentials
    #[arg(long, conflicts_with_all = ["allow", "yes"])]
    update: bool,
    /// Suggest only the grants that these types need, such as 'SQS.*,S3.Bucket'
    #[arg(
        long,
        value_name = "PATTERNS",
        value_delimiter = ',',
        conflicts_with = "update"
    )]
    types: Vec<String>,
    #[command(flatten)]
    aws: AwsArguments,
}

impl Arguments {
    fn shapes_the_suggestions(&self) -> bool {
        !self.types.is_empty() || self.aws.is_any_given()
    }
}

pub(super) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    let grants = ChosenGrants::from_flags(&arguments.allow)?;
    let file = stack_file().unwrap_or(STACK_FILES[0]);
    let stack = open_editor(file)?.root().clone();
    let runtime = global.runtime(ui)?;
    let code = arguments.source.load(&runtime)?;
    let loaded = code.described();
    let mut addition = Addition {
        file,
        name: arguments.name.as_ref().unwrap_or(&loaded.description.name),
        location: arguments.source.location(),
        grants,
        credentials: Vec::new(),
        is_update: arguments.update,
        may_complete: arguments.aws.is_any_given(),
    };
    addition.check_name(&stack)?;

    let suggestions = Suggestion::all(&loaded.description.grants)?;
    let mut not_granted = Vec::new();
    if !arguments.update {
        let mut selection = None;
        if !arguments.types.is_empty() {
            check_can_be_narrowed(&suggestions)?;
            let setup = addition.bare_setup();
            selection = Some(Selection::new(&arguments.types, &runtime, &code, setup)?);
        }
        let chosen = &mut addition.grants;
        let choice = choose(&arguments, &suggestions, selection.as_ref(), chosen, ui)?;
        (addition.credentials, not_granted) = (choice.credentials, choice.not_granted);
    }
    addition.check_grants(&runtime, &code)?;
    let block = addition.block(loaded, &stack)?;
    let verb = match addition.present_block(&stack) {
        Some(_) => "Updated ",
        None => "Added ",
    };
    addition.write(&block)?;
    let mut missing = required_settings(&loaded.description);
    missing.retain(|field| {
        let path = ["drivers", addition.name, "config", &field.name];
        stack.get_path(&path).is_none()
    });

    let mut document = json!({
        "name": addition.name,
        "source": addition.location,
        "sha256": loaded.digest,
        "allow": addition.grants.0,
        "not_granted": not_granted,
        "missing_config": Vec::from_iter(missing.iter().map(|field| &field.name)),
    });
    if !addition.credentials.is_empty() {
        document["credentials"] = json!(addition.credentials);
    }
    ui.result(&document, |out| {
        render(out, verb, &addition, &block, &not_granted);
        render_missing_config(out, addition.name, &missing);
    });
    Ok(Exit::Fine)
}

fn check_can_be_narrowed(suggestions: &[Suggestion]) -> Result<(), Failure> {
    if suggestions.iter().any(Suggestion::is_for_some_types) {
        return Ok(());
    }
    let message = "this driver does not say which of its types need which grants";
    Err(Failure::usage(message).help("leave out --types, and give narrow entries with --allow"))
}

fn render(
    out: &mut Printer,
    verb: &str,
    addition: &Addition,
    block: &Node,
    not_granted: &[&Suggestion],
) {
    let Addition { file, name, .. } = addition;
    out.plain(verb)
        .paint(style::STRONG, name)
        .line(format_args!(" in {file}:"));
    out.plain("  ")
        .hanging(2, style::PLAIN, &block.to_string())
        .end();
    if addition.grants.0.contains_key("tcp") {
        out.paint(style::CAUTION, format_args!("With `tcp`, {TCP_CAVEAT}."))
            .end();
    }
    if !not_granted.is_empty() {
        out.line(format_args!(
            "Not granted; add what you need under `drivers.{name}.allow`:"
        ));
    }
    for suggestion in not_granted {
        render_grant(out, suggestion);
    }
}

fn render_missing_config(out: &mut Printer, name: &str, missing: &[Field]) {
    if !missing.is_empty() {
        out.line(format_args!(
            "Required; set these under `drivers.{name}.config`:"
        ));
    }
    for field in missing {
        out.plain("  ").paint(style::STRONG, &field.name).end();
        if !field.description.is_empty() {
            out.plain("    ")
                .hanging(4, style::PLAIN, &field.description)
                .end();
        }
    }
}
