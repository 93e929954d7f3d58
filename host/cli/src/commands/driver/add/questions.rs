//! Asks the user at the terminal.

use std::io;

use crate::ui::{Ui, style};

pub(super) fn confirms(ui: &Ui, question: &str) -> io::Result<bool> {
    let answer = ask(ui, &format!("{question} [y/N]"))?.to_lowercase();
    Ok(answer == "y" || answer == "yes")
}

pub(super) fn ask(ui: &Ui, question: &str) -> io::Result<String> {
    ui.err()
        .plain("  ")
        .paint(style::STRONG, question)
        .plain(" ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(answer.trim().to_owned())
}
