//! The `${...}` in a stack file's strings.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use caisson_model::limits::NESTING_DEPTH;

use crate::data::{Failure, Outcome, Text, budget};
use crate::expr::{Parsed, parse_interpolation};

pub(super) const ESCAPE_HELP: &str =
    "to keep the text as it is, write `$${` or tag the value `!raw`";

pub(super) enum Part {
    Literal(Text),
    Expression {
        parsed: Rc<Parsed>,
        offset: usize,
    },
    /// This is written as `${NAME:-fallback}`.
    Defaulted {
        name: Text,
        range: Range<usize>,
        fallback: Vec<Part>,
    },
}

impl Part {
    pub(super) fn range(&self) -> Option<Range<usize>> {
        match self {
            Self::Literal(_) => None,
            Self::Expression { parsed, offset } => {
                Some(offset + parsed.range().start..offset + parsed.range().end)
            }
            Self::Defaulted { range, .. } => Some(range.clone()),
        }
    }
}

type Split<T> = Result<T, (Failure, Range<usize>)>;

thread_local! {
    static PARSED: RefCell<BTreeMap<Text, Rc<Parsed>>> = RefCell::default();
}

pub(super) fn forget_if_large() {
    const MOST_KEPT: usize = 10_000;
    if PARSED.with_borrow(BTreeMap::len) > MOST_KEPT {
        PARSED.take();
    }
}

pub(super) fn split(text: &str) -> Split<Vec<Part>> {
    Splitter { text, at: 0 }.parts(0)
}

/// Reads the text of exactly one expression, which has no `${}` around it.
pub(super) fn single(expression: &str) -> Outcome<Vec<Part>> {
    let failure = match split(&format!("${{{}}}", expression.trim())) {
        Ok(parts) if parts.len() == 1 => return Ok(parts),
        Ok(_) => Failure::fatal("cannot read this expression: a `}` closes nothing"),
        Err((failure, _)) => failure,
    };
    Err(failure.help(
        r#"write one expression with no `${}` around it; text goes in quotes, as in "a${1 + 1}""#,
    ))
}

struct Splitter<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Splitter<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// Inside a default, where `depth` is above 0, this stops at the first `}` that closes nothing
    /// else.
    fn parts(&mut self, depth: usize) -> Split<Vec<Part>> {
        let (mut parts, mut literal) = (Vec::new(), String::new());
        while let Some(c) = self
            .rest()
            .chars()
            .next()
            .filter(|c| depth == 0 || *c != '}')
        {
            if self.rest().starts_with("$${") {
                literal.push_str("${");
                self.at += "$${".len();
            } else if self.rest().starts_with("${") {
                parts.extend(
                    (!literal.is_empty())
                        .then(|| Part::Literal(std::mem::take(&mut literal).into())),
                );
                parts.push(self.interpolation(depth)?);
            } else {
                literal.push(c);
                self.at += c.len_utf8();
            }
        }
        parts.extend((!literal.is_empty()).then(|| Part::Literal(literal.into())));
        parts.shrink_to_fit();
        Ok(parts)
    }

    fn interpolation(&mut self, depth: usize) -> Split<Part> {
        let (start, inside) = (self.at, &self.rest()[2..]);
        let unclosed = || {
            (
                Failure::fatal("this `${` is never closed").help(ESCAPE_HELP),
                start..start + 2,
            )
        };
        let (name, after) = inside.split_at(
            inside
                .find(|c: char| !c.is_alphanumeric() && c != '_')
                .unwrap_or(0),
        );
        if !name.is_empty() && (after.starts_with(":-") || after.starts_with(":=")) {
            if depth >= NESTING_DEPTH {
                return Err((budget::too_deep(), start..start + 2));
            }
            let range = start + 2..start + 2 + name.len();
            self.at = range.end + 2;
            let fallback = self.parts(depth + 1)?;
            self.at += self
                .rest()
                .starts_with('}')
                .then_some(1)
                .ok_or_else(unclosed)?;
            return Ok(Part::Defaulted {
                name: name.into(),
                range,
                fallback,
            });
        }
        self.at += 2 + expression_length(inside.as_bytes()).ok_or_else(unclosed)?;
        let parsed = parse_once(&self.text[start..self.at]);
        let is_shell_form =
            !name.is_empty() && after.starts_with(['^', ',', '#', '%', '/', ':', '=']);
        let explained = |failure: Failure| {
            let help = "of the shell's operators only `:-` and `:=` work here, so use a \
                function such as `upper` or `replace`";
            if is_shell_form {
                failure.help(format!("{help}; {ESCAPE_HELP}"))
            } else {
                failure
            }
        };
        let parsed = parsed.map_err(|(failure, range)| {
            (explained(failure), start + range.start..start + range.end)
        })?;
        Ok(Part::Expression {
            parsed,
            offset: start,
        })
    }
}

fn parse_once(text: &str) -> Split<Rc<Parsed>> {
    if let Some(parsed) = PARSED.with_borrow(|all| all.get(text).cloned()) {
        return Ok(parsed);
    }
    let parsed = Rc::new(
        parse_interpolation(text).map_err(|(failure, range)| (failure.help(ESCAPE_HELP), range))?,
    );
    PARSED.with_borrow_mut(|all| all.insert(text.into(), parsed.clone()));
    Ok(parsed)
}

/// Returns the number of bytes up to and including the `}` that closes an expression.
fn expression_length(text: &[u8]) -> Option<usize> {
    let find = |from: usize, end: &[u8]| {
        Some(
            from + text[from..]
                .windows(end.len())
                .position(|window| window == end)?
                + end.len(),
        )
    };
    let (mut open, mut at) = (vec![b'{'], 0);
    while let Some(innermost) = open.last() {
        at += match (innermost, text.get(at..)?) {
            (_, []) => return None,
            (b'"', [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..]) => 3,
            (b'"', [b'\\', ..]) => 2,
            (b'"', [b'$' | b'%', b'{', ..]) => {
                open.push(b'{');
                2
            }
            (b'"', [b'"', ..]) | (b'{', [b'}', ..]) => {
                open.pop();
                1
            }
            (b'{', [opener @ (b'"' | b'{'), ..]) => {
                open.push(*opener);
                1
            }
            (b'{', [b'/', b'*', ..]) => find(at + 2, b"*/").map_or(1, |end| end - at),
            (b'{', [b' ' | b'\n', b'#', ..] | [b' ' | b'\n', b'/', b'/', ..]) => {
                find(at + 1, b"\n").map_or(1, |end| end - at - 1)
            }
            (b'{', rest @ [b'<', b'<', ..]) => heredoc_length(rest).unwrap_or(1),
            _ => 1,
        };
    }
    Some(at)
}

fn heredoc_length(text: &[u8]) -> Option<usize> {
    let mut lines = text.split_inclusive(|byte| *byte == b'\n');
    let first = lines.next()?;
    let marker = first[2..]
        .strip_prefix(b"-")
        .unwrap_or(&first[2..])
        .trim_ascii();
    let mut length = first.len();
    for line in lines {
        let after = line.trim_ascii_start().strip_prefix(marker);
        if let Some(after) = after.filter(|after| {
            !after
                .first()
                .is_some_and(|next| next.is_ascii_alphanumeric() || *next == b'_')
        }) {
            return Some(length + line.len() - after.len());
        }
        length += line.len();
    }
    None
}
