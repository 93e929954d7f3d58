//! Takes the literals out of text that yields a secret, and notes what else that text reads.
//!
//! It goes by spelling and evaluates nothing, so it also covers branches that are not taken.
//! In doubt it withholds too much.

use std::collections::{BTreeSet, HashSet};

use crate::brackets::{closing_bracket, length_of_string, plain_string, start_of_interpolation};
use crate::inputs::file_name;
use crate::stand_ins::StandIns;

const SENSITIVE: &str = "sensitive";
const FILE_FUNCTIONS: [&str; 9] = [
    "file",
    "filebase64",
    "filebase64sha256",
    "filebase64sha512",
    "filemd5",
    "filesha1",
    "filesha256",
    "filesha512",
    "templatefile",
];
/// These start a heredoc or a comment, in which quotes and brackets need not pair up.
const UNTRACEABLE: [&str; 4] = ["<<", "#", "//", "/*"];

#[derive(Default)]
pub(crate) struct Trace {
    pub stand_ins: StandIns,
    /// The keys in all files. They are published anyway, so a literal that spells one can stay.
    pub public_names: HashSet<String>,
    /// Runs of keys under which the parts of secrets lie. `values.db.password` gives `db` and
    /// `password`. The empty run matches every value.
    pub key_chains: BTreeSet<Vec<String>>,
    /// The files that go into secrets, as the stack spells their paths.
    pub secret_files: BTreeSet<String>,
    /// A secret reads a file whose path is computed, so that any file might be the one.
    reads_computed_path: bool,
    /// The block that is being read, whose `forEach` gives `each.value`.
    pub block_name: String,
}

impl Trace {
    /// Counts the values and files that are known to go into secrets. The count only ever rises.
    pub(crate) fn source_count(&self) -> usize {
        self.key_chains.len() + self.secret_files.len() + usize::from(self.reads_computed_path)
    }

    /// Returns whether the value at a path is part of a secret, or holds such a part.
    pub(crate) fn reaches(&self, path: &[&str]) -> bool {
        let keys: Vec<_> = path.iter().filter(|step| !step.starts_with('[')).collect();
        // A chain may start at any depth, since a nested stack's values lie inside its parent's.
        for start in 0..keys.len() {
            let matches = |chain: &Vec<String>| {
                chain
                    .iter()
                    .zip(&keys[start..])
                    .all(|(wanted, key)| wanted == **key)
            };
            if self.key_chains.iter().any(matches) {
                return true;
            }
        }
        false
    }

    /// Only the file's name is compared, because a nested stack's paths start at its own folder.
    pub(crate) fn reads_file_by_name(&self, path: &str) -> bool {
        let mut names = self.secret_files.iter().map(|written| file_name(written));
        names.any(|name| name == file_name(path))
    }

    pub(crate) fn may_read_file(&self, path: &str) -> bool {
        self.reads_computed_path || self.reads_file_by_name(path)
    }

    /// Redacts a string that may have `${...}` in it, and all of which is secret.
    pub(crate) fn redact_template(&mut self, text: &str) -> String {
        if start_of_interpolation(text).is_none() {
            return self.stand_ins.withhold(text);
        }
        let mut redacted = String::new();
        let mut rest = text;
        while let Some(start) = start_of_interpolation(rest)
            && let after_opening = &rest[start + "${".len()..]
            && let Some(length) = closing_bracket(after_opening)
        {
            redacted += &self.redact_literal_part(&rest[..start]);
            redacted += &format!(
                "${{{}}}",
                self.redact_interpolation(&after_opening[..length])
            );
            rest = &after_opening[length + "}".len()..];
        }
        redacted + &self.redact_literal_part(rest)
    }

    /// Redacts any other text, in which only the arguments of `sensitive` are secret.
    pub(crate) fn redact_sensitive_calls(&mut self, text: &str) -> String {
        let mut redacted = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once(SENSITIVE) {
            redacted.extend([before, SENSITIVE]);
            rest = after;
            if !before.ends_with(is_name_character)
                && let Some(arguments) = after.trim_start().strip_prefix('(')
                && let Some(length) = closing_bracket(arguments)
            {
                redacted += &format!("({}", self.redact_expression(&arguments[..length]));
                rest = &arguments[length..];
            }
        }
        redacted + rest
    }

    /// Redacts the text around interpolations. Short punctuation, as in a URL, stays.
    fn redact_literal_part(&mut self, text: &str) -> String {
        if text.contains("%{") {
            // A directive may read any value.
            self.treat_every_value_as_secret();
        }
        let is_punctuation = text.len() <= 3 && !text.contains(char::is_alphanumeric);
        if is_punctuation || text.trim().is_empty() {
            text.to_owned()
        } else {
            self.stand_ins.withhold(text)
        }
    }

    /// Redacts what stands between `${` and `}`: an expression, or a variable with a default.
    fn redact_interpolation(&mut self, text: &str) -> String {
        let (name, rest) = text.split_at(length_of_name(text));
        let Some(default) = rest.strip_prefix(":-").or(rest.strip_prefix(":=")) else {
            return self.redact_expression(text);
        };
        format!(
            "{}:-{}",
            self.redact_expression(name),
            self.redact_template(default)
        )
    }

    fn redact_expression(&mut self, text: &str) -> String {
        let mut redacted = String::new();
        let mut rest = text;
        while !rest.is_empty() {
            let Some(length) = self.read_token(rest) else {
                self.treat_every_value_as_secret();
                return format!("\"{}\"", self.stand_ins.withhold(text));
            };
            let (token, after) = rest.split_at(length);
            redacted += &self.redact_token(token);
            rest = after;
        }
        redacted
    }

    /// Returns the length of the first token, or `None` if its end cannot be told. A reference is
    /// one token with all its steps, and is noted as going into a secret.
    fn read_token(&mut self, text: &str) -> Option<usize> {
        let first = text.chars().next()?;
        if UNTRACEABLE.iter().any(|start| text.starts_with(start)) {
            None
        } else if first == '"' {
            length_of_string(text)
        } else if first.is_ascii_digit() {
            Some(
                text.find(|c: char| !c.is_ascii_digit())
                    .unwrap_or(text.len()),
            )
        } else if is_name_character(first) && first != '-' {
            let reference = Reference::at_start_of(text);
            self.note_reference(&reference);
            Some(text.len() - reference.rest.len())
        } else {
            Some(first.len_utf8())
        }
    }

    fn redact_token(&mut self, token: &str) -> String {
        if let Some(inside) = token
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
            && !self.public_names.contains(inside)
            && !self.secret_files.contains(inside)
        {
            return format!("\"{}\"", self.redact_template(inside));
        }
        // A short number is more likely a position or a count than a secret.
        if token.starts_with(|c: char| c.is_ascii_digit()) && token.len() > 2 {
            return "1".to_owned();
        }
        token.to_owned()
    }

    fn note_reference(&mut self, Reference { root, keys, rest }: &Reference) {
        if let Some(arguments) = rest.trim_start().strip_prefix('(') {
            if FILE_FUNCTIONS.contains(root) {
                self.note_file_argument(arguments.trim_start());
            }
            return;
        }
        let has_computed_step = rest.starts_with('[');
        match (*root, &keys[..]) {
            ("env", _) | ("each", ["key", ..]) => {}
            ("values" | "locals", keys) => self.note_chain(keys),
            ("each", [_, keys @ ..]) if !keys.is_empty() => self.note_chain(keys),
            ("each", _) => self.note_chain(&[&self.block_name.clone(), "forEach"]),
            (variable, []) if !has_computed_step => self.note_chain(&[variable]),
            // This may be an output of a nested stack, with or without an instance's key before it.
            (_, keys) => {
                for key in keys.iter().take(2) {
                    self.note_chain(&["outputs", key]);
                }
                if has_computed_step {
                    self.note_chain(&["outputs"]);
                }
            }
        }
    }

    fn note_file_argument(&mut self, arguments: &str) {
        if let Some(path) = plain_string(arguments) {
            self.secret_files.insert(path.to_owned());
        } else {
            self.reads_computed_path = true;
        }
    }

    fn note_chain(&mut self, keys: &[&str]) {
        let chain = keys.iter().map(|key| (*key).to_owned());
        self.key_chains.insert(chain.collect());
    }

    fn treat_every_value_as_secret(&mut self) {
        self.note_chain(&[]);
    }
}

/// A name with the steps after it that are written out, as in `values.db["user"]`.
struct Reference<'a> {
    root: &'a str,
    /// The steps, without those that are list positions.
    keys: Vec<&'a str>,
    /// The text after the last step.
    rest: &'a str,
}

impl<'a> Reference<'a> {
    fn at_start_of(text: &'a str) -> Self {
        let (root, mut rest) = text.split_at(length_of_name(text));
        let mut keys = Vec::new();
        while let Some((step, after)) = split_step(rest) {
            if step.parse::<u32>().is_err() {
                keys.push(step);
            }
            rest = after;
        }
        Self { root, keys, rest }
    }
}

/// Splits `.name` or `["name"]` off the start of the text.
fn split_step(text: &str) -> Option<(&str, &str)> {
    if let Some(after_dot) = text.strip_prefix('.') {
        let (name, rest) = after_dot.split_at(length_of_name(after_dot));
        return if name.is_empty() {
            None
        } else {
            Some((name, rest))
        };
    }
    let after_bracket = text.strip_prefix('[')?;
    let key = plain_string(after_bracket)?;
    let after_string = &after_bracket[key.len() + "\"\"".len()..];
    Some((key, after_string.strip_prefix(']')?))
}

fn length_of_name(text: &str) -> usize {
    text.find(|c| !is_name_character(c)).unwrap_or(text.len())
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '-'
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stand-ins show as `_`.
    fn traced(text: &str) -> (String, Vec<String>) {
        let mut trace = Trace {
            public_names: ["known".to_owned()].into(),
            block_name: "users".to_owned(),
            ..Trace::default()
        };
        let clean = trace.redact_template(text);
        let clean = (1..20).fold(clean, |clean, number| {
            clean.replace(&format!("withheld{number:08}"), "_")
        });
        (
            clean,
            trace
                .key_chains
                .iter()
                .map(|chain| chain.join("."))
                .collect(),
        )
    }

    #[test]
    fn literals_go_and_references_are_noted() {
        let cases: [(&str, &str, &[&str]); 10] = [
            (
                "pg://${values.db.user}:${locals.pw}@host",
                "_${values.db.user}:${locals.pw}_",
                &["db.user", "pw"],
            ),
            (
                r#"${values["a.b"].c[0]}"#,
                r#"${values["a.b"].c[0]}"#,
                &["a.b.c"],
            ),
            (
                r#"${join("a}\"", ["x${PW}", 1234])}"#,
                r#"${join("_", ["_${PW}", 1])}"#,
                &["PW"],
            ),
            (
                r#"${lookup(values.m, "known")}"#,
                r#"${lookup(values.m, "known")}"#,
                &["m"],
            ),
            ("${PW:-open sesame}", "${PW:-_}", &["PW"]),
            ("${1 -values.pin}", "${1 -values.pin}", &["pin"]),
            (
                "${each.value.pw}${each.value}${each.key}",
                "${each.value.pw}${each.value}${each.key}",
                &["pw", "users.forEach"],
            ),
            ("${db.dsn}", "${db.dsn}", &["outputs.dsn"]),
            ("$${not} ${unclosed", "_", &[]),
            ("${<<E\nword\nE\n}", r#"${"_"}"#, &[""]),
        ];
        for (text, clean, chains) in cases {
            assert_eq!(
                traced(text),
                (
                    clean.to_owned(),
                    chains.iter().map(ToString::to_string).collect()
                ),
                "{text}"
            );
        }
    }

    #[test]
    fn any_arrangement_of_brackets_and_quotes_is_handled() {
        let pieces = [
            "${",
            "}",
            "\"",
            "\\",
            "é",
            "[",
            "]",
            "(",
            ")",
            "$",
            ".",
            "a",
            "sensitive(",
            "file(",
            ":-",
            "1",
        ];
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..20_000 {
            let mut part = || {
                (0..random.usize(..7))
                    .map(|_| pieces[random.usize(..pieces.len())])
                    .collect::<String>()
            };
            let text = format!("{}{}", part(), part());
            Trace::default().redact_sensitive_calls(&text);
            assert!(
                !Trace::default()
                    .redact_template(&format!("hush{text}"))
                    .contains("hush"),
                "{text}"
            );
        }
    }
}
