//! What the notes on a finished value mean for it: a refusal or a warning, placed at the part that
//! has them.

use caisson_model::text::octal_and_decimal;

use crate::data::{Failure, Marks, Note, Origin, Value};
use crate::sops;

/// Refuses each part of the template's value that comes from something encrypted.
pub(super) fn refusals(value: &Value, template: u32) -> Vec<Failure> {
    placed(value, template, sops::refusals)
}

/// Refuses each part of the template's value whose own text is ciphertext or holds a placeholder.
pub(super) fn unmarked_refusals(value: &Value, template: u32) -> Vec<Failure> {
    let refusals = sops::unmarked_refusals(value).into_iter();
    refusals
        .map(|(path, failure)| failure.moved_to(Origin::Template { template, path }.place(None)))
        .collect()
}

/// Warns of each number with a leading zero that went into the template's value.
pub(super) fn warnings(value: &Value, template: u32) -> Vec<Failure> {
    placed(value, template, |marks| {
        let is_secret = marks.is_secret();
        marks
            .notes()
            .iter()
            .filter_map(|note| leading_zero(note, is_secret))
            .collect()
    })
}

fn placed(value: &Value, template: u32, judge: impl Fn(&Marks) -> Vec<Failure>) -> Vec<Failure> {
    let mut failures = Vec::new();
    let mut secret_part = None;
    value.for_each_part(&mut |path, part| {
        // Everything inside a secret list or map is secret, though it has no mark of its own.
        secret_part.take_if(|above| !path.starts_with(above));
        if secret_part.is_none() && part.marks.is_secret() {
            secret_part = Some(path.clone());
        }
        for failure in judge(&part.shape().and(&Marks::secret_if(secret_part.is_some()))) {
            failures.push(
                failure.moved_to(
                    Origin::Template {
                        template,
                        path: path.clone(),
                    }
                    .place(None),
                ),
            );
        }
    });
    failures
}

fn leading_zero(note: &Note, is_secret: bool) -> Option<Failure> {
    let (written, base) = match note {
        Note::ReadAsOctal(written) => (written, "octal"),
        Note::ReadAsDecimal(written) => (written, "decimal"),
        Note::Encrypted(..) | Note::EncryptedFile(_) | Note::ByteOrderMark => return None,
    };
    if is_secret {
        let warning = Failure::new(format!(
            "this secret uses a number with a leading zero, which is read as {base}"
        ));
        return Some(
            warning.help("write it without the zero, or put it in quotes to keep it as text"),
        );
    }
    let (octal, decimal) = octal_and_decimal(written)?;
    let prefixed = if octal < 0 {
        octal.to_string()
    } else {
        format!("0o{octal:o}")
    };
    Some(if let Note::ReadAsOctal(_) = note {
        Failure::new(format!(
            "this uses `{written}` from a values file, where it is octal and means {octal}"
        ))
        .help(format!(
            "write `{prefixed}` if that is meant, `{decimal}` for decimal, or put it in \
                 quotes for text"
        ))
    } else {
        let spellings =
            format!("`{octal}` (in YAML also `{prefixed}`) for octal, `{decimal}` for decimal");
        Failure::new(format!(
            "this uses `{written}`, which expressions and `yamldecode` read as {decimal}, not as \
             octal"
        ))
        .help(format!("write {spellings}, or put it in quotes for text"))
    })
}
