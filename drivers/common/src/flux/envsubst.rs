//! Flux's `${...}` substitution on plain text.

use std::ops::Range;

use caisson_model::limits::NESTING_DEPTH;

use super::glob::Glob;
use super::objects::Variables;
use crate::data::{Failure, Origin, Outcome, Value, budget, case, fail};
use crate::types::{Problem, SourceFile};

pub fn substitute_file(
    input: SourceFile,
    variables: Vec<(String, String)>,
    strict: bool,
) -> Result<String, Problem> {
    let variables = variables
        .into_iter()
        .map(|(name, value)| (name.into(), Value::from(value)))
        .collect();
    substitute(&input.text, &variables, strict)
        .map(|done| done.text)
        .map_err(|(failure, range)| {
            failure
                .moved_to(
                    Origin::File {
                        name: input.name,
                        secret: false,
                    }
                    .place(Some(range)),
                )
                .error()
        })
}

pub(super) struct Substituted {
    pub(super) text: String,
    pub(super) expansions: Vec<Expansion>,
}

/// One outermost `${...}`, and the bytes that it became.
pub(super) struct Expansion {
    pub(super) written: Range<usize>,
    pub(super) result: Range<usize>,
    pub(super) secret: bool,
}

/// A failure comes with the bytes of the `${...}` at fault, as far as it was read.
pub(super) fn substitute(
    text: &str,
    variables: &Variables,
    strict: bool,
) -> Result<Substituted, (Failure, Range<usize>)> {
    let mut done = Substituted {
        text: String::new(),
        expansions: Vec::new(),
    };
    let mut expander = Expander {
        rest: text,
        variables,
        strict,
        secret: false,
        depth: 0,
    };
    loop {
        done.text.push_str(expander.take(|c| c != '$'));
        let start = text.len() - expander.rest.len();
        if expander.eat("${") {
            let expanded = expander.expansion().and_then(|bytes| {
                budget::check_text(done.text.len() + bytes.len()).map(|()| bytes)
            });
            let written = start..text.len() - expander.rest.len();
            let expanded = expanded.map_err(|failure| (failure, written.clone()))?;
            let before = done.text.len();
            done.text.push_str(&String::from_utf8_lossy(&expanded));
            let secret = std::mem::take(&mut expander.secret);
            done.expansions.push(Expansion {
                written,
                result: before..done.text.len(),
                secret,
            });
        } else if expander.eat("$$") || expander.eat("$") {
            done.text.push('$');
        } else {
            return Ok(done);
        }
    }
}

/// Text is handled as bytes, because slices and patterns may cut a character in two.
type Bytes = Vec<u8>;

struct Expander<'a> {
    rest: &'a str,
    variables: &'a Variables,
    strict: bool,
    /// A secret variable has been read.
    secret: bool,
    depth: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Escapes {
    Off,
    On,
}

fn malformed(what: &str) -> Failure {
    Failure::new(format!("bad substitution: {what}")).help("write `$${` to keep a literal `${`")
}

fn as_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl<'a> Expander<'a> {
    fn eat(&mut self, expected: &str) -> bool {
        self.rest
            .strip_prefix(expected)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn take(&mut self, wanted: fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self
            .rest
            .split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        taken
    }

    /// Reads from after `${` through the closing brace.
    fn expansion(&mut self) -> Outcome<Bytes> {
        self.depth += 1;
        if self.depth > NESTING_DEPTH {
            return Err(budget::too_deep());
        }
        let wants_length = self.eat("#");
        let name = self.take(|c| c.is_alphanumeric() || c == '_');
        if name.is_empty() {
            return Err(malformed("expected a variable's name"));
        }
        let found = self.variables.get(name);
        self.secret |= found.is_some_and(|value| value.marks.is_secret());
        let value = found.and_then(Value::as_str).unwrap_or_default();
        let has_default = !wants_length
            && [":-", ":=", ":+", ":?", "="]
                .iter()
                .any(|operator| self.eat(operator));
        let result = match (wants_length, has_default) {
            (true, _) => value.len().to_string().into(),
            (_, true) => self.default(value)?,
            _ => self.operation(value)?,
        };
        if !self.eat("}") {
            return Err(malformed("expected `}`"));
        }
        if self.strict && found.is_none() && !has_default {
            let failure = Failure::new(format!("the variable `{name}` is not set"));
            return Err(failure.help(format!("set it, or give a default: `${{{name}:-text}}`")));
        }
        self.depth -= 1;
        Ok(result)
    }

    fn default(&mut self, value: &str) -> Outcome<Bytes> {
        let mut default = Bytes::new();
        while !self.rest.is_empty() && !self.rest.starts_with('}') {
            default.extend(self.argument("}", Escapes::Off)?);
            budget::check_text(default.len())?;
        }
        Ok(if value.is_empty() {
            default
        } else {
            value.into()
        })
    }

    /// Reads one nested expansion, or a text that is not empty and ends at a stop.
    fn argument(&mut self, stops: &str, escapes: Escapes) -> Outcome<Bytes> {
        if self.eat("${") {
            return self.expansion();
        }
        let mut text = String::new();
        while let Some(c) = self
            .rest
            .chars()
            .next()
            .filter(|c| !stops.contains(*c) && !self.rest.starts_with("${"))
        {
            let is_escape = escapes == Escapes::On
                && ["$$", "\\/", "\\\\"]
                    .iter()
                    .any(|escape| self.rest.starts_with(escape));
            let (read, rest) = self.rest[usize::from(is_escape)..].split_at(c.len_utf8());
            text.push_str(read);
            self.rest = rest;
        }
        if text.is_empty() {
            Err(malformed("the operator has no argument"))
        } else {
            Ok(text.into())
        }
    }

    fn operation(&mut self, value: &str) -> Outcome<Bytes> {
        let operators = [
            "^^", ",,", "^,", ",^", "^", ",", "##", "#", "%%", "%", "//", "/#", "/%", "/", ":",
        ];
        let change_case = |change: fn(char) -> char, count| -> Bytes {
            value
                .chars()
                .enumerate()
                .map(|(at, c)| if at < count { change(c) } else { c })
                .collect::<String>()
                .into()
        };
        Ok(
            match operators.into_iter().find(|operator| self.eat(operator)) {
                None | Some("^," | ",^") => value.into(),
                Some("^") => change_case(case::upper, 1),
                Some("^^") => change_case(case::upper, usize::MAX),
                Some(",") => change_case(case::lower, 1),
                Some(",,") => change_case(case::lower, usize::MAX),
                Some(":") => self.slice(value.as_bytes())?,
                Some(operator @ ("#" | "##")) => without_prefix(
                    value,
                    &as_text(&self.argument("}", Escapes::Off)?),
                    operator,
                ),
                Some(operator @ ("%" | "%%")) => {
                    let reversed = |bytes: &[u8]| as_text(bytes).chars().rev().collect::<String>();
                    let pattern = reversed(&self.argument("}", Escapes::Off)?);
                    reversed(&without_prefix(
                        &reversed(value.as_bytes()),
                        &pattern,
                        operator,
                    ))
                    .into()
                }
                Some(operator) => self.replacement(value, operator)?.into(),
            },
        )
    }

    fn slice(&mut self, value: &[u8]) -> Outcome<Bytes> {
        let integer = |bytes: Bytes| as_text(&bytes).parse::<i64>().ok();
        let offset = integer(self.argument(":}", Escapes::Off)?);
        let has_length = !self.take(|c| c == ':').is_empty();
        let length = if has_length {
            integer(self.argument("}", Escapes::Off)?)
        } else {
            Some(i64::MAX)
        };
        let (Some(offset), Some(length)) = (offset, length) else {
            return Ok(value.into());
        };
        let size = value.len() as i64;
        let start = if offset < 0 {
            (size + offset).max(0)
        } else {
            offset
        };
        let end = start.saturating_add(length).min(size);
        if end < size && length < 0 {
            return fail("bad substitution: the length of a slice cannot be negative");
        }
        Ok(value[start.min(size) as usize..end as usize].into())
    }

    fn replacement(&mut self, value: &str, operator: &str) -> Outcome<String> {
        let old = as_text(&self.argument("/", Escapes::On)?);
        if self.take(|c| c == '/').is_empty() {
            return Err(malformed("expected `/` before the replacement"));
        }
        let is_omitted = self.rest.starts_with('}');
        let new = if is_omitted {
            String::new()
        } else {
            as_text(&self.argument("}", Escapes::On)?)
        };
        budget::check_text(value.matches(&old).count().saturating_mul(new.len()))?;
        let replaced = match operator {
            "/" => Some(value.replacen(&old, &new, 1)),
            "//" => Some(value.replace(&old, &new)),
            _ if is_omitted => None,
            "/#" => value.strip_prefix(&old).map(|rest| new + rest),
            _ => value.strip_suffix(&old).map(|rest| rest.to_owned() + &new),
        };
        Ok(replaced.unwrap_or_else(|| value.into()))
    }
}

/// A doubled operator drops the longest match, and a single one the shortest.
fn without_prefix(value: &str, pattern: &str, operator: &str) -> Bytes {
    let lengths = Glob::parse(pattern)
        .map(|glob| glob.prefixes(value))
        .unwrap_or_default();
    let dropped = if operator.len() == 2 {
        lengths.last()
    } else {
        lengths.first()
    };
    value.as_bytes()[dropped.copied().unwrap_or(0)..].into()
}
