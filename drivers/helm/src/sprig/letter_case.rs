//! The functions that change the case of letters, and those that join words in a style.

use caisson_common::data::case::{lower, title, upper};

use super::bytes::spend_characters;
use super::unicode::{category, is_letter, is_punctuation, is_upper};
use crate::failure::Outcome;
use crate::function::{Arguments, Body, Function, Parameter as P};
use crate::value::Value;

pub(super) fn find(name: &str) -> Option<Function> {
    let body: Body = match name {
        "upper" => |given| change_each(given, |_, letter| upper(letter)),
        "lower" => |given| change_each(given, |_, letter| lower(letter)),
        "title" => |given| change_each(given, start_in_title_case),
        "untitle" => |given| change_each(given, start_in_lower_case),
        "swapcase" => |given| change_each(given, swap_case),
        "camelcase" => |given| Ok(pascal_case(text_of(given)?).into()),
        "snakecase" => |given| Ok(join_words(text_of(given)?, '_').into()),
        "kebabcase" => |given| Ok(join_words(text_of(given)?, '-').into()),
        _ => return None,
    };
    Some(Function::new(&[P::Text], body))
}

fn text_of<'a>(given: &'a Arguments) -> Outcome<&'a str> {
    spend_characters(given.text(0).len() * 3)?;
    Ok(given.str(0))
}

/// `change` gets the character before, which at the start is a space, and the one to change.
fn change_each(given: &Arguments, change: fn(char, char) -> char) -> Outcome<Value> {
    let (mut changed, mut previous) = (String::new(), ' ');
    for character in text_of(given)?.chars() {
        changed.push(change(previous, character));
        previous = character;
    }
    Ok(changed.into())
}

fn start_in_title_case(previous: char, letter: char) -> char {
    let separates = if previous.is_ascii() {
        !previous.is_ascii_alphanumeric() && previous != '_'
    } else {
        previous.is_whitespace()
    };
    if separates { title(letter) } else { letter }
}

fn start_in_lower_case(previous: char, letter: char) -> char {
    if previous.is_whitespace() {
        lower(letter)
    } else {
        letter
    }
}

fn swap_case(previous: char, letter: char) -> char {
    match category(letter) {
        "Lu" | "Lt" => lower(letter),
        "Ll" if previous.is_whitespace() => title(letter),
        "Ll" => upper(letter),
        _ => letter,
    }
}

fn is_connector(character: char) -> bool {
    character == '-' || character == '_' || character.is_whitespace()
}

/// Only the last connector before a word is dropped, and those at either end all stay.
fn pascal_case(text: &str) -> String {
    let words = text.trim_start_matches(is_connector);
    let mut output = text[..text.len() - words.len()].to_owned();
    let mut characters = words.chars();
    let Some(first) = characters.next() else {
        // Sprig repeats the last character of a text that has no word.
        output.extend(text.chars().next_back());
        return output;
    };
    let mut pending = upper(first);
    // Capitals at the start of a word are lowered after the first, until another character comes.
    let mut is_in_capitals = is_upper(first);
    for character in characters {
        if is_connector(pending) && !is_connector(character) {
            is_in_capitals = is_upper(character);
            pending = upper(character);
            continue;
        }
        output.push(pending);
        is_in_capitals &= is_upper(character);
        pending = if is_in_capitals {
            lower(character)
        } else {
            character
        };
    }
    output.push(pending);
    output
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Connector,
    Punctuation,
    Capitalized,
    Lower,
    Number,
    Other,
}

fn kind_of(character: char) -> Kind {
    let is_ideograph = matches!(character,
        '\u{3400}'..='\u{4d85}' | '\u{4e00}'..='\u{9fcc}' | '\u{20000}'..='\u{2b81d}');
    if is_connector(character) {
        Kind::Connector
    } else if is_upper(character) {
        Kind::Capitalized
    } else if is_letter(character) && !is_ideograph {
        Kind::Lower
    } else if character.is_numeric() {
        Kind::Number
    } else if is_punctuation(character) {
        Kind::Punctuation
    } else {
        Kind::Other
    }
}

/// Returns the kind and the length of the first word of a text that is not empty.
fn first_word(text: &str, first: char) -> (Kind, usize) {
    let run_end = |start: usize, belongs: &dyn Fn(char) -> bool| {
        text.len() - text[start..].trim_start_matches(belongs).len()
    };
    let kind = kind_of(first);
    let is_lower = |character| kind_of(character) == Kind::Lower;
    let end = match kind {
        // A dash or an underscore after other punctuation counts as punctuation too.
        Kind::Punctuation => run_end(0, &is_punctuation),
        _ => run_end(0, &|character| kind_of(character) == kind),
    };
    if kind != Kind::Capitalized || !text[end..].starts_with(is_lower) {
        return (kind, end);
    }
    // In `HTTPServer`, the last capital starts the next word.
    match text.floor_char_boundary(end - 1) {
        0 => (kind, run_end(end, &is_lower)),
        last_capital => (kind, last_capital),
    }
}

/// Gives `snakecase` and `kebabcase`. A number sticks to the letters after it if they are in lower
/// case (`http_2xx`), and otherwise to the word before it (`http2_server`).
fn join_words(mut text: &str, connector: char) -> String {
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let (kind, length) = first_word(text, first);
        words.push((kind, &text[..length]));
        text = &text[length..];
    }
    let mut output = String::new();
    let (mut previous, mut is_in_numbered_word) = (Kind::Connector, false);
    for (index, &(kind, word)) in words.iter().enumerate() {
        let precedes_lower = matches!(words.get(index + 1), Some((Kind::Lower, _)));
        let is_apart = |kind| matches!(kind, Kind::Connector | Kind::Punctuation);
        let sticks = match kind {
            Kind::Number => is_in_numbered_word || !precedes_lower,
            Kind::Lower => is_in_numbered_word,
            _ => false,
        };
        if !sticks && !is_apart(kind) && !is_apart(previous) {
            output.push(connector);
        }
        for character in word.chars() {
            output.push(match kind {
                Kind::Connector => connector,
                Kind::Capitalized => lower(character),
                _ => character,
            });
        }
        is_in_numbered_word = kind == Kind::Number || (kind == Kind::Lower && sticks);
        previous = kind;
    }
    output
}
