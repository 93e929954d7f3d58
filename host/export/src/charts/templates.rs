//! Withholds the secrets that a chart's templates spell out.
//!
//! A template is not YAML until it is rendered, so this goes by its lines, and leaves its logic as
//! it is.

use std::ops::Range;

use crate::redactor::Redactor;
use crate::stand_ins::{SHORTEST_SOUGHT, StandIns};

/// This takes the place of each byte of an action.
const BLANK: char = '\0';

/// A template, taken apart as far as is needed to tell its text from its code.
struct Template {
    /// The template with its actions blanked out. Every offset is still the same.
    text: String,
    /// The insides of the strings in actions.
    strings: Vec<Range<usize>>,
    /// The parts of actions that are neither strings nor comments.
    code: Vec<Range<usize>>,
}

impl Redactor<'_> {
    /// Withholds the literal entries of Secrets, also in a branch that is not taken.
    pub(crate) fn redact_chart_template(&mut self, source: &str) -> String {
        let template = Template::of(source);
        let mut secrets = Vec::new();
        let sections = template.sections_of_entries();
        for section in &sections {
            secrets.extend(template.literal_words(section.clone()));
        }
        if !sections.is_empty() {
            for string in &template.strings {
                secrets.extend(self.parts_in_entries(source, string.clone()));
            }
        }
        secrets.sort_by_key(|range| range.start);

        let (mut redacted, mut copied_up_to) = (String::new(), 0);
        for secret in secrets {
            redacted += &source[copied_up_to..secret.start];
            copied_up_to = secret.end;
            redacted += &self.trace.stand_ins.stand_in_for(&source[secret]);
        }
        redacted + &source[copied_up_to..]
    }

    /// Returns the parts of a string that were rendered into a Secret. The verbs of `printf` stand
    /// between the parts.
    fn parts_in_entries(&self, source: &str, string: Range<usize>) -> Vec<Range<usize>> {
        let mut parts = Vec::new();
        let mut start = string.start;
        while start < string.end {
            let rest = &source[start..string.end];
            let part = rest.split('%').next().unwrap_or(rest);
            let mut entries = self.rendered.entries.iter();
            let is_rendered = entries.any(|entry| {
                entry == part || (part.len() >= SHORTEST_SOUGHT && entry.contains(part))
            });
            if is_rendered
                && !matches!(part, "true" | "false")
                && !self.trace.stand_ins.is_public(part)
            {
                parts.push(start..start + part.len());
            }
            start = source.ceil_char_boundary(start + part.len() + "%s".len());
        }
        parts
    }
}

/// Code and keys are spared, because the chart would not render without them.
pub(crate) fn sweep_template(source: &str, stand_ins: &StandIns) -> String {
    let template = Template::of(source);
    let mut spared = template.code.clone();
    for (start, line) in template.lines() {
        let content = line.trim_start_matches([' ', '-']);
        if let Some((key, _)) = content.split_once(':')
            && key.chars().all(|c| c.is_ascii_alphabetic())
        {
            let key_start = start + line.len() - content.len();
            spared.push(key_start..key_start + key.len());
        }
    }
    spared.sort_by_key(|range| range.start);
    stand_ins.sweep_except(source, &spared)
}

impl Template {
    fn of(source: &str) -> Self {
        let mut template = Self {
            text: String::new(),
            strings: Vec::new(),
            code: Vec::new(),
        };
        while let Some(distance) = source[template.text.len()..].find("{{") {
            let start = template.text.len() + distance;
            template.text += &source[template.text.len()..start];
            let end = template.read_action(source, start);
            template
                .text
                .extend(std::iter::repeat_n(BLANK, end - start));
        }
        template.text += &source[template.text.len()..];
        template
    }

    /// Returns where the action ends. One that is never closed takes the rest of the file.
    fn read_action(&mut self, source: &str, start: usize) -> usize {
        let bytes = source.as_bytes();
        let (mut code_start, mut offset) = (start, start);
        while offset < bytes.len() && !bytes[offset..].starts_with(b"}}") {
            let (opening, closing) = match bytes[offset..] {
                [b'/', b'*', ..] => ("/*", "*/"),
                [b'"', ..] => ("\"", "\""),
                [b'`', ..] => ("`", "`"),
                [b'\'', ..] => ("'", "'"),
                _ => {
                    offset += 1;
                    continue;
                }
            };
            self.code.push(code_start..offset);
            let inside = offset + opening.len();
            offset = inside;
            while offset < bytes.len() && !bytes[offset..].starts_with(closing.as_bytes()) {
                let is_escape = bytes[offset] == b'\\' && matches!(opening, "\"" | "'");
                offset += if is_escape { 2 } else { 1 };
            }
            if matches!(opening, "\"" | "`") {
                self.strings.push(inside..offset.min(bytes.len()));
            }
            offset = bytes.len().min(offset + closing.len());
            code_start = offset;
        }
        self.code.push(code_start..offset);
        bytes.len().min(offset + "}}".len())
    }

    /// Returns each line with its offset.
    fn lines(&self) -> Vec<(usize, &str)> {
        let mut lines = Vec::new();
        let mut start = 0;
        for line in self.text.split_inclusive(['\n', '\r']) {
            lines.push((start, line));
            start += line.len();
        }
        lines
    }

    /// Returns what stands under `data` and `stringData` in each document that is a Secret.
    fn sections_of_entries(&self) -> Vec<Range<usize>> {
        let mut sections = Vec::new();
        for document in self.lines().split(|(_, line)| line.starts_with("---")) {
            let Some((_, kind)) = document.iter().find(|(_, line)| says_secret(line)) else {
                continue;
            };
            let depth = indentation(kind);
            let mut is_inside = false;
            for (start, line) in document {
                let content = line.trim_start();
                let may_end_it = !content.is_empty() && !content.starts_with([BLANK, '#']);
                if may_end_it && indentation(line) <= depth {
                    is_inside = content.starts_with("data:") || content.starts_with("stringData:");
                }
                if is_inside {
                    sections.push(*start..start + line.len());
                }
            }
        }
        sections
    }

    /// Returns the runs of text in a line that are neither keys nor YAML's punctuation.
    fn literal_words(&self, line: Range<usize>) -> Vec<Range<usize>> {
        let mut words = Vec::new();
        let mut word_start = line.start;
        for word in self.text[line].split_inclusive(|c: char| c.is_ascii_whitespace()) {
            let bare = word.trim_end();
            let is_block_header = bare.starts_with(['|', '>']) && bare.len() <= "|2-".len();
            if !(bare.ends_with(':') || bare == "null" || is_block_header) {
                let mut run_start = word_start;
                for run in bare.split(BLANK) {
                    words.extend(without_punctuation(run, run_start));
                    run_start += run.len() + BLANK.len_utf8();
                }
            }
            word_start += word.len();
        }
        words
    }
}

/// Returns the place of a run that starts at this offset, without the quotes and brackets round it.
fn without_punctuation(run: &str, start: usize) -> Option<Range<usize>> {
    let rest = run.trim_start_matches(['"', '\'', '{', '[', '#']);
    let inside = rest.trim_end_matches(['"', '\'', '}', ']', ',']);
    let start = start + run.len() - rest.len();
    let is_word = inside.contains(char::is_alphanumeric);
    is_word.then_some(start..start + inside.len())
}

fn says_secret(line: &str) -> bool {
    let Some(kind) = line.trim_start().strip_prefix("kind:") else {
        return false;
    };
    let kind = kind.split_whitespace().next().unwrap_or_default();
    kind.trim_matches(['"', '\'']) == "Secret"
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::survey::Findings;

    /// Stand-ins show as `_`.
    fn redacted(template: &str) -> String {
        let mut findings = Findings::default();
        let entries = ["pin", "pg://app:hush-hush@db"].map(str::to_owned);
        findings.rendered.entries.extend(entries);
        let mut text = Redactor::new(&findings).redact_chart_template(template);
        for number in 1..20 {
            text = text.replace(&format!("withheld{number:08}"), "_");
        }
        text
    }

    #[test]
    fn only_the_entries_of_secrets_lose_their_literals() {
        let template = r#"kind: ConfigMap
data: { a: kept }
---
kind: "Secret"
stringData:
  a: hush
{{- if eq .Values.mode "kept }}" }}
  b: "hush {{ .Values.b }}:hush"
{{- end }}
  {{ .Values.key }}.conf: |2
    user = hush
  c: {{ .Values.c | default "pin" }}
  d: {{ printf "pg://app:hush-hush@%s" .Values.host }}
type: Opaque
"#;
        let expected = template
            .replace("pg://app:hush-hush@", "_")
            .replace("user = hush", "_ = _")
            .replace(":hush", "_")
            .replace("hush", "_")
            .replace("pin", "_");
        for ending in ["\n", "\r\n", "\r"] {
            let with_ending = |text: &str| text.replace('\n', ending);
            assert_eq!(redacted(&with_ending(template)), with_ending(&expected));
        }
    }

    #[test]
    fn a_sweep_leaves_code_and_keys_alone() {
        let mut stand_ins = StandIns::default();
        let stand_in = stand_ins.withhold("replicas");
        let swept = sweep_template("replicas: {{ .replicas }} # replicas", &stand_ins);
        assert_eq!(swept, format!("replicas: {{{{ .replicas }}}} # {stand_in}"));
    }

    #[test]
    fn any_arrangement_of_actions_and_quotes_is_handled() {
        let pieces = [
            "{{", "}}", "\"", "`", "'", "\\", "/*", "*/", "é", "%", " ", "\n", ":", "pin", "\0",
        ];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..20_000 {
            let mut template = "kind: Secret\ndata:\n  a: hush ".to_owned();
            for _ in 0..random.usize(..12) {
                template += pieces[random.usize(..pieces.len())];
            }
            assert!(!redacted(&template).contains("hush"), "{template}");
            assert_eq!(sweep_template(&template, &StandIns::default()), template);
        }
    }
}
