//! A driver's reference page.

use caisson_model::contract::Abilities;
use caisson_model::setup::TCP_CAVEAT;

use super::fields::{CATALOG_NOTE, Field, Reference};
use super::suggestion::Suggestion;

/// Ends the page, so that hand-written text can follow and survive a refresh.
const END: &str = "<!-- Generated up to here. -->";

pub(super) fn page(reference: &Reference, grants: &[Suggestion], abilities: Abilities) -> String {
    let mut blocks = vec![
        format!("# The {} driver", code(reference.name)),
        prose(reference.summary),
    ];
    if abilities.catalog {
        blocks.push(CATALOG_NOTE.to_owned());
    }
    if !grants.is_empty() {
        let row = |grant: &Suggestion| {
            let entry = match (grant.ready_entry(), grant.shown_entry()) {
                (Some(entry), _) => code(&entry.to_string()),
                (None, Some(words)) => prose(&words),
                (None, None) => "Your choice".into(),
            };
            let caveat = if grant.kind == "tcp" {
                format!(" ({TCP_CAVEAT})")
            } else {
                String::new()
            };
            vec![code(grant.kind), entry, prose(grant.reason) + &caveat]
        };
        blocks.extend([
            "## Grants".into(),
            table(&["Under `allow`", "Entry", "For"], grants.iter().map(row)),
        ]);
    }
    if !reference.config.is_empty() {
        blocks.extend([
            "## Driver config".into(),
            fields("Field", &reference.config),
        ]);
    }
    for each in &reference.types {
        blocks.push(format!(
            "## {}",
            code(&format!("{}.{}", reference.name, each.name))
        ));
        blocks.extend(each.description.split("\n\n").map(prose));
        blocks.extend([
            each.traits().join(" "),
            fields("Field", &each.config),
            fields("Output", &each.outputs),
        ]);
    }
    blocks.retain(|block| !block.is_empty());
    format!("{}\n\n{END}\n", blocks.join("\n\n"))
}

fn fields(heading: &str, fields: &[Field]) -> String {
    let row = |field: &Field| {
        vec![
            code(&field.name),
            prose(&field.type_name),
            prose(&field.notes.join(", ")),
            prose(&field.description),
        ]
    };
    if fields.is_empty() {
        String::new()
    } else {
        table(
            &[heading, "Type", "Notes", "Meaning"],
            fields.iter().map(row),
        )
    }
}

fn table(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<String>| {
        let cells: Vec<_> = cells.iter().map(|cell| cell.replace('|', "\\|")).collect();
        format!("\n| {} |", cells.join(" | "))
    };
    format!(
        "| {} |\n|{}{}",
        headings.join(" | "),
        "---|".repeat(headings.len()),
        rows.map(line).collect::<String>()
    )
}

fn one_line(text: &str) -> String {
    crate::text::visible(&text.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned()
}

/// A backtick, or a backslash that would undo a table's escape, cannot be written inside a code
/// span.
fn code(text: &str) -> String {
    let text = one_line(text);
    if text.is_empty() || text.contains('`') || text.contains("\\|") {
        escape(&text)
    } else {
        format!("`{text}`")
    }
}

/// Keeps the author's code spans. Nothing else can become a link, an image, HTML or a block of its
/// own.
fn prose(text: &str) -> String {
    let text = one_line(text);
    let parts: Vec<_> = text.split('`').collect();
    if parts.len() % 2 == 0 || text.contains("``") {
        return escape(&text);
    }
    parts
        .iter()
        .enumerate()
        .map(|(index, part)| {
            if index % 2 == 0 {
                escape(part)
            } else {
                code(part)
            }
        })
        .collect()
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if "\\`*_[]<>#&~".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::{prose, table};

    #[test]
    fn a_drivers_text_stays_text() {
        assert_eq!(
            prose("# a\n<b> ![c](d) `<e>`"),
            r"\# a \<b\> !\[c\](d) `<e>`"
        );
        assert_eq!(prose("odd ` <i>"), r"odd \` \<i\>");
        assert_eq!(
            table(&["h"], [vec![prose("a|`b|c`")]].into_iter()),
            "| h |\n|---|\n| a\\|`b\\|c` |"
        );
    }
}
