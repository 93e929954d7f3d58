//! The rules for the names of blocks, variables, stacks and environments.

use caisson_model::Address;
use caisson_syntax::{Entry, Node};

use super::keys;
use super::mistakes::Mistakes;

/// Returns whether the entry's key can be part of an address.
pub(super) fn check_block_name(entry: &Entry, mistakes: &mut Mistakes) -> bool {
    let is_valid = Address::is_valid_name(entry.name());
    if !is_valid {
        let message = format!("`{}` is not a valid name", entry.name());
        let help = "start with a letter or `_`, then use letters, digits, `_` and `-`";
        mistakes.error(&entry.key, message, help);
    }
    is_valid
}

/// Returns whether an expression could use the name.
pub(super) fn check_not_reserved(name: &str, node: &Node, mistakes: &mut Mistakes) -> bool {
    let is_reserved = keys::RESERVED.contains(&name);
    if is_reserved {
        let message = format!("`{name}` already has a meaning in expressions");
        mistakes.error(node, message, "choose another name");
    }
    !is_reserved
}

pub(super) fn variable_name<'a>(node: &'a Node, mistakes: &mut Mistakes) -> Option<&'a str> {
    let name = mistakes.literal(node, "a variable's name")?;
    let starts_with_digit = name.starts_with(|c: char| c.is_ascii_digit());
    if starts_with_digit || name.contains(|c: char| !c.is_alphanumeric() && c != '_') {
        let help = "use only letters, digits and `_`, and do not start with a digit";
        mistakes.error(node, "this is not a variable's name", help);
        return None;
    }
    check_not_reserved(name, node, mistakes).then_some(name)
}

/// Returns the name of a stack or an environment, under which its state is kept.
pub(super) fn state_name<'a>(
    node: &'a Node,
    what: &str,
    mistakes: &mut Mistakes,
) -> Option<&'a str> {
    const MOST_BYTES: usize = 200;
    let name = mistakes.literal(node, what)?;
    if name.len() > MOST_BYTES || name.contains(char::is_control) || name.trim() != name {
        let help =
            format!("use one line of at most {MOST_BYTES} bytes, with no space at either end");
        mistakes.error(node, format!("{what} is not a usable name"), help);
        return None;
    }
    Some(name)
}
