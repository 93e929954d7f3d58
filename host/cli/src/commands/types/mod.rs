//! `caisson types`.

mod block;
mod excerpt;
mod page;

use caisson_engine::{ListedType, TypeList, commands};
use caisson_model::text::fits;
use caisson_runtime::Workspace;

use self::page::show_type;
use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::{Printer, Ui, style};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A type to show, such as fs.file; or part of the names to list, in which * matches anything
    #[arg(value_name = "TYPE|PATTERN")]
    pattern: Option<String>,
    /// A field of that type's config, such as Rules.Statement, to show only what is inside it
    field: Option<String>,
}

pub(crate) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    let workspace = global.workspace(ui)?;
    // CloudFormation spells a type as `AWS::SQS::Queue`.
    let pattern = arguments.pattern.unwrap_or_default().replace("::", ".");
    let field = arguments.field.as_deref();

    // A whole name is tried first, so that showing one type does not list a catalog of thousands.
    let mut not_a_type = None;
    if pattern.contains('.') && !pattern.contains('*') {
        match workspace.run_reading(|context| commands::describe_type(context, pattern.clone()))? {
            Ok(resource_type) => return show_type(ui, &pattern, resource_type, field),
            Err(error) => not_a_type = Some(error),
        }
    }

    let list = matching_types(&workspace, &pattern)?;
    ui.diagnostics(&list.warnings);
    let mut names = list.types.iter().map(|listed| &listed.full_type);
    if let Some(name) = names.find(|name| **name != pattern && name.eq_ignore_ascii_case(&pattern))
    {
        let resource_type =
            workspace.run_reading(|context| commands::describe_type(context, name.clone()))??;
        return show_type(ui, name, resource_type, field);
    }
    // The name is the start of some types' names, or else its error stands.
    if let Some(error) = not_a_type
        && (list.types.is_empty() || list.types.iter().any(|it| it.full_type == pattern))
    {
        return Err(error.into());
    }
    if field.is_some() {
        return Err(Failure::new(format!(
            "a field can be shown only of one type, and `{pattern}` is not a type's whole name"
        )));
    }
    if list.warnings.is_empty() {
        ui.result(&list.types, |out| {
            render_whole_list(out, &list.types, &pattern)
        });
        return Ok(Exit::Fine);
    }
    ui.result(&list.types, |out| render_list(out, &list.types));
    Err(Failure::new("the list of types is not complete"))
}

/// A pattern with no `*` may be anywhere in a name. Letter case does not count.
fn matching_types(workspace: &Workspace, pattern: &str) -> Result<TypeList, Failure> {
    let mut pattern = pattern.to_lowercase();
    if !pattern.contains('*') {
        pattern = format!("*{pattern}*");
    }
    let mut list = workspace.run_reading(commands::list_types)??;
    list.types
        .retain(|listed| fits(&pattern, &listed.full_type.to_lowercase()));
    Ok(list)
}

fn render_whole_list(out: &mut Printer, types: &[ListedType], pattern: &str) {
    if types.is_empty() && pattern.is_empty() {
        out.line("The stack's drivers have no types. Add a driver with `caisson driver add`.");
    } else if types.is_empty() {
        out.line(format_args!("No type matches `{pattern}`."));
    }
    render_list(out, types);
}

fn render_list(out: &mut Printer, types: &[ListedType]) {
    /// One very long name must not push every summary to the right.
    const WIDEST_COLUMN: usize = 48;

    let longest_name = types
        .iter()
        .map(|listed| listed.full_type.chars().count())
        .max()
        .unwrap_or(0);
    let width = longest_name.min(WIDEST_COLUMN);
    for ListedType {
        full_type, summary, ..
    } in types
    {
        out.paint(style::NOTE, full_type);
        if let Some(first_line) = summary.lines().next() {
            let padding = width.saturating_sub(full_type.chars().count()) + 2;
            out.plain(" ".repeat(padding)).plain(first_line);
        }
        out.end();
    }
}
