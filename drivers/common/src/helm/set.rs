//! Reading Helm's `--set` syntax, which Flux also uses for `targetPath`.
//!
//! No message here quotes the text, since a comma in a secret value starts a path.

use caisson_model::limits::NESTING_DEPTH;

use super::assign::{Assignment, Step};
use crate::data::{Failure, Marks, Outcome, Value, budget, fail};

const MOST_DOTS: usize = 30;
const HIGHEST_INDEX: usize = 65536;

/// Applies `PATH=VALUE`.
pub fn apply_argument(values: &Value, argument: &str) -> Outcome<Value> {
    let mut reader = Reader {
        rest: argument,
        typing: Typing::Guessed,
    };
    if reader.until("=").1.is_none() {
        return Err(Failure::new("there is no `=`").help("write it as PATH=VALUE"));
    }
    let path = &argument[..argument.len() - reader.rest.len() - 1];
    apply_at(values, path, reader.rest, &Marks::default())
}

/// Applies the argument of Helm's own `--set`, or of `--set-string`. Quotes in it are plain text.
pub fn apply_flag(values: &Value, argument: &str, typing: Typing) -> Outcome<Value> {
    apply_line(values, argument, typing, &Marks::default())
}

/// A value in quotes is read as by `--set-string`, and any other as by `--set`.
pub(super) fn apply_at(values: &Value, path: &str, text: &str, marks: &Marks) -> Outcome<Value> {
    const QUOTES: [char; 2] = ['"', '\''];
    let is_quoted = QUOTES
        .iter()
        .any(|quote| text.starts_with(*quote) && text.ends_with(*quote));
    let (text, typing) = if is_quoted {
        (text.trim_matches(QUOTES), Typing::Text)
    } else {
        (text, Typing::Guessed)
    };
    apply_line(values, &format!("{path}={text}"), typing, marks)
}

fn apply_line(values: &Value, line: &str, typing: Typing, marks: &Marks) -> Outcome<Value> {
    let (mut reader, mut values) = (Reader { rest: line, typing }, values.clone());
    while !reader.rest.is_empty() {
        let is_first = reader.rest.len() == line.len();
        let (steps, ending) = reader.path()?;
        let is_last_and_empty = match ending {
            KeyEnding::Equals => {
                reader.rest.is_empty() && matches!(steps.last(), Some(Step::Key(_)))
            }
            KeyEnding::CutShort if is_first => return Err(incomplete_path()),
            KeyEnding::CutShort => true,
        };
        // After a comma, the keys are part of the value's text.
        let path_marks = if marks.is_secret() && !is_first {
            Marks::SECRET_KEYS
        } else {
            Marks::default()
        };
        let value = reader.value()?;
        let value = if marks.is_secret() {
            value.with_secret_leaves()
        } else {
            value
        };
        values = Assignment {
            steps,
            value,
            is_last_and_empty,
            path_marks,
        }
        .apply(&values)?;
    }
    Ok(values)
}

/// Stores the text as it is.
pub(super) fn apply_literal(values: &Value, path: &str, value: Value) -> Outcome<Value> {
    let line = format!("{path}=");
    let mut reader = Reader {
        rest: &line,
        typing: Typing::Text,
    };
    let (steps, KeyEnding::Equals) = reader.path()? else {
        return Err(incomplete_path());
    };
    Assignment {
        steps,
        value,
        is_last_and_empty: false,
        path_marks: Marks::default(),
    }
    .apply(values)
}

fn incomplete_path() -> Failure {
    Failure::new("the path ends inside a `[` or after a `\\`")
}

fn no_value() -> Failure {
    Failure::new("a key has no value")
        .help("a comma starts another assignment; write `\\,` to keep one in a value")
}

enum KeyEnding {
    Equals,
    /// The text ends at a dot or an index, which Helm lets pass: `Hello, world.` is read as
    /// `Hello`.
    CutShort,
}

/// Whether `true`, `null` and integers are read as such, or stay text.
#[derive(Clone, Copy, PartialEq)]
pub enum Typing {
    Guessed,
    Text,
}

struct Reader<'a> {
    rest: &'a str,
    typing: Typing,
}

impl Reader<'_> {
    /// Reads and unescapes the text up to one of the stops. Also returns the stop, unless the text
    /// ended first.
    fn until(&mut self, stops: &str) -> (String, Option<char>) {
        let (mut text, mut chars) = (String::new(), self.rest.chars());
        let stop = loop {
            match chars.next() {
                Some('\\') => text.extend(chars.next()),
                Some(c) if !stops.contains(c) => text.push(c),
                stop => break stop,
            }
        };
        self.rest = chars.as_str();
        (text, stop)
    }

    fn path(&mut self) -> Outcome<(Vec<Step>, KeyEnding)> {
        let mut steps = Vec::new();
        for _ in 0..=MOST_DOTS {
            let (key, mut stop) = self.until("=[,.");
            if stop == Some(',') || (stop.is_none() && !key.is_empty()) {
                return Err(no_value());
            }
            steps.push(Step::Key(key.into()));
            while stop == Some('[') && steps.len() <= NESTING_DEPTH {
                let Some(index) = self.index()? else {
                    // Helm gives up before it looks at the key, and an empty one sets nothing.
                    if let Some(Step::Key(key)) = steps.last_mut() {
                        *key = "".into();
                    }
                    return Ok((steps, KeyEnding::CutShort));
                };
                steps.push(Step::Index(index));
                let between;
                (between, stop) = self.until("[.=");
                if !between.is_empty() {
                    return fail("only `.`, `[` or `=` may follow an index");
                }
            }
            match stop {
                None => return Ok((steps, KeyEnding::CutShort)),
                Some('=') => return Ok((steps, KeyEnding::Equals)),
                Some('[') => return Err(budget::too_deep()),
                Some(_) => {}
            }
        }
        fail(format!(
            "the path has more than the limit of {MOST_DOTS} dots"
        ))
    }

    /// Returns `None` if the text ends before the `]`.
    fn index(&mut self) -> Outcome<Option<usize>> {
        let (digits, Some(_)) = self.until("]") else {
            return Ok(None);
        };
        match digits.parse() {
            Ok(index @ ..=HIGHEST_INDEX) => Ok(Some(index)),
            _ => fail(format!(
                "an index must be a number from 0 to {HIGHEST_INDEX} in brackets"
            )),
        }
    }

    fn value(&mut self) -> Outcome<Value> {
        let Some(inside) = self.rest.strip_prefix('{') else {
            let (text, _) = self.until(",");
            return Ok(self.typed(&text));
        };
        self.rest = inside;
        let mut items = Vec::new();
        loop {
            let (text, stop) = self.until(",}");
            items.push(self.typed(&text));
            match stop {
                None => {
                    return fail("a value that starts with `{` is a list, and must end with `}`");
                }
                Some('}') => break,
                Some(_) => {}
            }
        }
        self.rest = self.rest.strip_prefix(',').unwrap_or(self.rest);
        Ok(Value::list(items))
    }

    fn typed(&self, text: &str) -> Value {
        let is = |word: &str| text.eq_ignore_ascii_case(word);
        match text.parse::<i64>() {
            _ if self.typing == Typing::Text => text.into(),
            _ if is("true") || is("false") => is("true").into(),
            _ if is("null") => Value::default(),
            Ok(integer) if text == "0" || !text.starts_with('0') => {
                serde_json::Number::from(integer).into()
            }
            _ => text.into(),
        }
    }
}
