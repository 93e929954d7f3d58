//! Takes the literals out of text that yields a secret, and notes what else that text reads.
//!
//! It goes by spelling and evaluates nothing, so it also covers branches that are not taken.
//! In doubt it withholds too much.

use std::collections::{BTreeSet, HashSet};

use super::stand_ins::StandIns;

const SENSITIVE: &str = "sensitive";

#[derive(Default)]
pub(super) struct Trace {
    pub(super) stand_ins: StandIns,
    /// Keys and file names, which are shipped anyway, so a literal that spells one can stay.
    pub(super) public: HashSet<String>,
    /// Runs of keys under which a secret's parts lie: `values.db.password` gives `db`, `password`.
    pub(super) chains: BTreeSet<Vec<String>>,
    /// The arguments of `file` and `templatefile`; nothing for one that is worked out.
    pub(super) files: BTreeSet<Option<String>>,
    /// The block that is being read, for `each.value`.
    pub(super) block: String,
}

impl Trace {
    /// Whether a value at the path is, or holds, part of a secret.
    pub(super) fn reaches(&self, path: &[&str]) -> bool {
        let keys: Vec<_> = path.iter().filter(|step| !step.starts_with('[')).collect();
        let starts = |chain: &[String], at: usize| {
            chain
                .iter()
                .zip(&keys[at..])
                .all(|(wanted, key)| wanted == **key)
        };
        self.chains
            .iter()
            .any(|chain| (0..keys.len()).any(|at| starts(chain, at)))
    }

    pub(super) fn reads_file(&self, path: &str) -> bool {
        let name = |path: &str| path.rsplit('/').next().map(str::to_owned);
        self.files.iter().any(|argument| {
            argument
                .as_deref()
                .is_none_or(|argument| name(argument) == name(path))
        })
    }

    /// A string with `${...}` in it, all of which is secret.
    pub(super) fn template(&mut self, text: &str) -> String {
        if opening(text).is_none() {
            return self.stand_ins.withhold(text);
        }
        let (mut clean, mut rest) = (String::new(), text);
        while let Some(start) = opening(rest)
            && let Some(length) = closing(&rest[start + 2..])
        {
            clean += &self.literal(&rest[..start]);
            clean += &format!("${{{}}}", self.body(&rest[start + 2..][..length]));
            rest = &rest[start + 3 + length..];
        }
        clean + &self.literal(rest)
    }

    /// Any other text: only the arguments of `sensitive` are secret.
    pub(super) fn sensitive_parts(&mut self, text: &str) -> String {
        let (mut clean, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once(SENSITIVE) {
            clean.extend([before, SENSITIVE]);
            rest = after;
            if let Some(inside) = after
                .trim_start()
                .strip_prefix('(')
                .filter(|_| !before.ends_with(is_name))
                && let Some(length) = closing(inside)
            {
                clean += &format!("({}", self.expression(&inside[..length]));
                rest = &inside[length..];
            }
        }
        clean + rest
    }

    /// Punctuation between two expressions, as in a URL, stays.
    fn literal(&mut self, text: &str) -> String {
        if text.contains("%{") {
            // A directive may read any value.
            self.chains.insert(Vec::new());
        }
        let is_glue = text.len() <= 3 && !text.contains(char::is_alphanumeric);
        if is_glue || text.trim().is_empty() {
            text.to_owned()
        } else {
            self.stand_ins.withhold(text)
        }
    }

    fn body(&mut self, text: &str) -> String {
        let (name, rest) = text.split_at(text.find(|c| !is_name(c)).unwrap_or(text.len()));
        match rest.strip_prefix(":-").or(rest.strip_prefix(":=")) {
            Some(default) => format!("{}:-{}", self.expression(name), self.template(default)),
            None => self.expression(text),
        }
    }

    fn expression(&mut self, text: &str) -> String {
        let (mut clean, mut rest) = (String::new(), text);
        while let Some(first) = rest.chars().next() {
            let length = match first {
                '"' => quoted(rest),
                // A heredoc or a comment.
                _ if ["<<", "#", "//", "/*"]
                    .iter()
                    .any(|start| rest.starts_with(start)) =>
                {
                    None
                }
                '0'..='9' => Some(
                    rest.find(|c: char| !c.is_ascii_digit())
                        .unwrap_or(rest.len()),
                ),
                _ if is_name(first) && first != '-' => Some(self.reference(rest)),
                _ => Some(first.len_utf8()),
            };
            let Some(length) = length else {
                self.chains.insert(Vec::new());
                return format!("\"{}\"", self.stand_ins.withhold(text));
            };
            let (token, after) = rest.split_at(length);
            match token
                .strip_prefix('"')
                .and_then(|token| token.strip_suffix('"'))
            {
                Some(inside) if !self.is_public(inside) => {
                    clean += &format!("\"{}\"", self.template(inside))
                }
                None if first.is_ascii_digit() && length > 2 => clean.push('1'),
                _ => clean += token,
            }
            rest = after;
        }
        clean
    }

    fn is_public(&self, literal: &str) -> bool {
        self.public.contains(literal) || self.files.contains(&Some(literal.to_owned()))
    }

    /// Notes the name that `text` starts with, and its steps. Gives their length.
    fn reference(&mut self, text: &str) -> usize {
        let name = |text: &str| text.find(|c| !is_name(c)).unwrap_or(text.len());
        let (root, mut rest) = text.split_at(name(text));
        let mut steps = Vec::new();
        loop {
            let (step, length) = match (
                rest.strip_prefix('.'),
                rest.strip_prefix('[').and_then(plain_string),
            ) {
                (Some(after), _) if name(after) > 0 => (&after[..name(after)], name(after) + 1),
                (_, Some(key)) if rest[key.len() + 3..].starts_with(']') => (key, key.len() + 4),
                _ => break,
            };
            steps.extend(step.parse::<u32>().is_err().then(|| step.to_owned()));
            rest = &rest[length..];
        }
        let arguments = rest.trim_start().strip_prefix('(').map(str::trim_start);
        let chain = match (root, arguments, steps.first().map(String::as_str)) {
            ("file" | "filebase64" | "filesha256" | "templatefile", Some(arguments), _) => {
                self.files
                    .insert(plain_string(arguments).map(str::to_owned));
                None
            }
            (_, Some(_), _) | ("env", ..) | ("each", _, Some("key")) => None,
            ("values" | "locals", ..) => Some(steps),
            ("each", ..) if steps.len() > 1 => Some(steps.split_off(1)),
            ("each", ..) => Some(vec![self.block.clone(), "forEach".to_owned()]),
            (_, _, None) if !rest.starts_with('[') => Some(vec![root.to_owned()]),
            // Perhaps an output of a nested stack, with or without a key before it.
            _ => {
                self.chains.extend(
                    steps
                        .iter()
                        .take(2)
                        .map(|step| vec!["outputs".to_owned(), step.clone()]),
                );
                rest.starts_with('[').then(|| vec!["outputs".to_owned()])
            }
        };
        self.chains.extend(chain);
        text.len() - rest.len()
    }
}

fn is_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '-'
}

/// The inside of the string that `text` starts with, if it has no escapes or expressions.
fn plain_string(text: &str) -> Option<&str> {
    text.strip_prefix('"')?
        .split_once('"')
        .map(|(inside, _)| inside)
        .filter(|inside| !inside.contains(['\\', '$']))
}

/// Where the first `${` is that `$${` does not escape.
fn opening(text: &str) -> Option<usize> {
    text.match_indices("${")
        .map(|(at, _)| at)
        .find(|at| !text[..*at].ends_with('$'))
}

/// Where the first bracket is that closes something opened before `text`.
fn closing(text: &str) -> Option<usize> {
    end_of(text, Vec::new())
}

/// The length of the string that `text` starts with.
fn quoted(text: &str) -> Option<usize> {
    end_of(&text[1..], vec![b'"']).map(|at| at + 2)
}

/// Where the outermost of `open` ends; with nothing open, where the first stray bracket is.
fn end_of(text: &str, mut open: Vec<u8>) -> Option<usize> {
    let (bytes, depth) = (text.as_bytes(), open.len());
    let mut at = 0;
    loop {
        match (
            open.last() == Some(&b'"'),
            bytes.get(at..).filter(|rest| !rest.is_empty())?,
        ) {
            (true, [b'\\', ..] | [b'$', b'$', ..]) => at += 1,
            (true, [b'$', b'{', ..]) => open.push(b'{'),
            (true, [b'"', ..]) | (false, [b')' | b']' | b'}', ..]) if open.len() == depth => {
                return Some(at);
            }
            (true, [b'"', ..]) | (false, [b')' | b']' | b'}', ..]) => drop(open.pop()),
            (false, [opener @ (b'"' | b'(' | b'[' | b'{'), ..]) => open.push(*opener),
            _ => {}
        }
        at += if open.last() == Some(&b'{') && bytes[at..].starts_with(b"${") {
            2
        } else {
            1
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stand-ins show as `_`.
    fn traced(text: &str) -> (String, Vec<String>) {
        let mut trace = Trace {
            public: ["known".to_owned()].into(),
            block: "users".to_owned(),
            ..Trace::default()
        };
        let clean = trace.template(text);
        let clean = (1..20).fold(clean, |clean, number| {
            clean.replace(&format!("withheld{number:08}"), "_")
        });
        (
            clean,
            trace.chains.iter().map(|chain| chain.join(".")).collect(),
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
            Trace::default().sensitive_parts(&text);
            assert!(
                !Trace::default()
                    .template(&format!("hush{text}"))
                    .contains("hush"),
                "{text}"
            );
        }
    }
}
