//! Turns a driver's suggestions into the grants that the user confirms.

use std::io::{self, IsTerminal};

use caisson_model::Diagnostic;
use serde_json::Value as Json;

use super::Arguments;
use super::aws::AwsAccess;
use super::chosen::ChosenGrants;
use super::questions::{ask, confirms};
use super::selection::Selection;
use crate::commands::driver::inspect::{render_entry, render_grant};
use crate::commands::driver::suggestion::Suggestion;
use crate::failure::Failure;
use crate::ui::Ui;

#[derive(Default)]
pub(super) struct Choice<'a> {
    /// The entries to write under `credentials`.
    pub credentials: Vec<Json>,
    pub not_granted: Vec<&'a Suggestion<'a>>,
}

/// One suggestion, with its template filled in.
struct Offer<'a> {
    suggestion: &'a Suggestion<'a>,
    /// There are none where the user has to choose.
    entries: Vec<Json>,
    is_narrowed: bool,
}

/// Adds the suggested grants that the user confirms to `chosen`.
pub(super) fn choose<'a>(
    arguments: &Arguments,
    suggestions: &'a [Suggestion<'a>],
    selection: Option<&Selection>,
    chosen: &mut ChosenGrants,
    ui: &Ui,
) -> Result<Choice<'a>, Failure> {
    let asks = !arguments.yes && arguments.allow.is_empty() && io::stdin().is_terminal();
    if arguments.shapes_the_suggestions() && !arguments.yes && !asks {
        let message = "these flags shape the suggested grants, and nothing confirms those";
        return Err(Failure::usage(message).help("add --yes"));
    }
    let mut needed: Vec<_> = suggestions.iter().collect();
    needed.retain(|suggestion| selection.is_none_or(|selection| selection.needs(suggestion)));
    let aws = aws_access(arguments, &needed, chosen, asks, ui)?;
    let offers = offers(&needed, selection, aws.as_ref())?;

    let mut choice = Choice::default();
    if asks && aws.is_none() {
        ask_about_each(&offers, chosen, ui)?;
    } else if arguments.yes || (asks && confirms_all(&offers, aws.as_ref(), ui)?) {
        for offer in &offers {
            offer.grant(chosen)?;
        }
        choice.credentials.extend(aws.map(|aws| aws.credential));
    }
    for offer in &offers {
        if !chosen.satisfies(offer.suggestion.kind, &offer.entries) {
            choice.not_granted.push(offer.suggestion);
        } else if offer.is_narrowed {
            chosen.check_nothing_is_wider(&offer.entries)?;
        }
    }
    Ok(choice)
}

/// Returns `None` where AWS's hosts are left to the user, as any other host is.
fn aws_access(
    arguments: &Arguments,
    needed: &[&Suggestion],
    chosen: &ChosenGrants,
    asks: bool,
    ui: &Ui,
) -> Result<Option<AwsAccess>, Failure> {
    if needed.iter().all(|it| it.aws_service().is_none()) {
        if arguments.aws.is_any_given() {
            return Err(Failure::usage("this driver does not ask for AWS's hosts")
                .help("leave out the flags for AWS, and grant its URLs with --allow"));
        }
        return Ok(None);
    }
    if arguments.shapes_the_suggestions() {
        return arguments.aws.resolve(asks, ui).map(Some);
    }
    let names_own_hosts = chosen.satisfies("http", &[]);
    if names_own_hosts || !(arguments.yes || asks) {
        return Ok(None);
    }
    // A script that adds the driver, and writes its hosts later, need have no AWS set-up.
    match arguments.aws.resolve(asks, ui) {
        Ok(access) => Ok(Some(access)),
        Err(failure) => {
            for problem in failure.diagnostics {
                let message = format!("AWS's hosts are not granted: {}", problem.message);
                let help = "run this again with --region to complete the driver's block";
                ui.diagnostics(&[Diagnostic::warning(message).help(help)]);
            }
            Ok(None)
        }
    }
}

fn offers<'a>(
    needed: &[&'a Suggestion<'a>],
    selection: Option<&Selection>,
    aws: Option<&AwsAccess>,
) -> Result<Vec<Offer<'a>>, Failure> {
    let mut offers = Vec::new();
    for &suggestion in needed {
        let narrowed = selection.and_then(|selection| selection.narrow(suggestion));
        let is_narrowed = narrowed.is_some();
        let mut entries =
            narrowed.unwrap_or_else(|| suggestion.template.entry.iter().cloned().collect());
        match (suggestion.aws_service(), aws) {
            (None, _) => {}
            (Some(_), None) => entries.clear(),
            (Some(_), Some(aws)) => {
                if suggestion.template.unless_endpoint_is_shared && aws.has_shared_endpoint() {
                    continue;
                }
                for entry in &mut entries {
                    *entry = aws.fill_in(entry)?;
                }
            }
        }
        offers.push(Offer {
            suggestion,
            entries,
            is_narrowed,
        });
    }
    Ok(offers)
}

fn ask_about_each(offers: &[Offer], chosen: &mut ChosenGrants, ui: &Ui) -> Result<(), Failure> {
    for offer in offers {
        offer.show(ui);
        if !offer.entries.is_empty() {
            if confirms(ui, "Grant this?")? {
                offer.grant(chosen)?;
            }
            continue;
        }
        let typed = ask(ui, "Entry to grant, or nothing:")?;
        if !typed.is_empty() {
            let kind = offer.suggestion.kind;
            chosen
                .add_typed(kind, &typed)
                .map_err(|why| cannot_grant(kind, &why))?;
        }
    }
    Ok(())
}

/// The hosts, the rules and the credential are of use only together, so they get one question.
fn confirms_all(offers: &[Offer], aws: Option<&AwsAccess>, ui: &Ui) -> io::Result<bool> {
    for offer in offers {
        offer.show(ui);
    }
    if let Some(aws) = aws {
        let reason = "to have its requests signed with your AWS login";
        let entry = aws.credential.to_string();
        render_entry(&mut ui.err(), "credentials", &entry, reason);
    }
    confirms(ui, "Grant all of these?")
}

impl Offer<'_> {
    fn show(&self, ui: &Ui) {
        let Suggestion { kind, reason, .. } = self.suggestion;
        if self.entries.is_empty() {
            render_grant(&mut ui.err(), self.suggestion);
        }
        for entry in &self.entries {
            render_entry(&mut ui.err(), kind, &entry.to_string(), reason);
        }
    }

    fn grant(&self, chosen: &mut ChosenGrants) -> Result<(), Failure> {
        let kind = self.suggestion.kind;
        for entry in &self.entries {
            chosen
                .add(kind, entry.clone())
                .map_err(|why| cannot_grant(kind, &why))?;
        }
        Ok(())
    }
}

fn cannot_grant(kind: &str, why: &str) -> Failure {
    Failure::new(format!("cannot grant `{kind}`: {why}"))
}
