//! Parses AWS's config and credentials files, in the dialect of Python's `configparser`.
//!
//! The AWS CLI reads them with that, and the Rust parsers differ from it. Here `:` may stand for
//! `=`, keys may be indented, and a `#` after a value is part of the value.
//!
//! It also takes some files that `configparser` refuses or garbles, because Caisson 0.1.0 read them
//! as they were meant. The last of a repeated key counts, keys above the first title are passed
//! over, and a line that is indented by mistake stands by itself.

use std::collections::BTreeMap;

/// The keys are in lower case. A value that spans lines keeps its line breaks.
pub(crate) type Section = BTreeMap<String, String>;

/// It never holds text from the file, since any line may be a secret.
#[derive(Debug, PartialEq)]
pub(crate) struct Mistake {
    pub(crate) line: usize,
    pub(crate) problem: &'static str,
}

const NOT_A_LINE: &str = "each line is a `[profile]`, a `key = value` or a comment";

/// Every other section inherits the keys of the section with this title.
const SHARED_TITLE: &str = "DEFAULT";

struct Setting {
    indent: usize,
    /// This is `None` above the first title.
    section_index: Option<usize>,
    key: String,
    value: String,
}

impl Setting {
    /// Returns whether the line below this setting is a part of its value.
    fn continues_with(&self, indent: usize, content: &str) -> bool {
        let opens_block = self.value.is_empty() || self.value.starts_with('\n');
        indent > self.indent && (opens_block || !stands_by_itself(content))
    }
}

/// Returns whether a line is plainly a title or a setting, and not, say, the rest of a command.
fn stands_by_itself(content: &str) -> bool {
    if content.starts_with('[') {
        return content.ends_with(']');
    }
    let Some((key, value)) = content.split_once(['=', ':']) else {
        return false;
    };
    let is_word = |key: &str| key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_url_or_arn = value.starts_with("//") || key == "arn";
    is_word(key.trim_end()) && !key.is_empty() && !is_url_or_arn
}

/// Returns each section with its title, in the order of the file.
pub(crate) fn parse(text: &str) -> Result<Vec<(String, Section)>, Mistake> {
    let (titles, settings) = read_lines(text)?;
    let mut sections = vec![Section::new(); titles.len()];
    for setting in settings {
        if let Some(index) = setting.section_index {
            sections[index].insert(setting.key, setting.value);
        }
    }
    let mut sections: Vec<_> = titles.into_iter().zip(sections).collect();
    if let Some(index) = sections.iter().position(|(title, _)| title == SHARED_TITLE) {
        let shared = sections[index].1.clone();
        for (_, section) in &mut sections {
            for (key, value) in &shared {
                section.entry(key.clone()).or_insert_with(|| value.clone());
            }
        }
    }
    Ok(sections)
}

/// Returns the distinct titles, and the settings under them.
fn read_lines(text: &str) -> Result<(Vec<String>, Vec<Setting>), Mistake> {
    let mut titles: Vec<String> = Vec::new();
    let mut settings: Vec<Setting> = Vec::new();
    let mut section_index = None;
    let mut follows_title = false;
    let text = text.replace("\r\n", "\n");
    for (line, written) in (1..).zip(text.split(['\n', '\r'])) {
        let mistake = |problem| Mistake { line, problem };
        let content = written.trim();
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        let indent = written.chars().take_while(|c| c.is_whitespace()).count();
        if let Some(above) = settings.last_mut()
            && !follows_title
            && above.continues_with(indent, content)
        {
            above.value.extend(["\n", content]);
            continue;
        }
        follows_title = content.starts_with('[');
        if follows_title {
            let (title, _) = content[1..].rsplit_once(']').ok_or(mistake(NOT_A_LINE))?;
            section_index = titles.iter().position(|known| known == title.trim());
            if section_index.is_none() {
                section_index = Some(titles.len());
                titles.push(title.trim().to_owned());
            }
            continue;
        }
        let (key, value) = content.split_once(['=', ':']).ok_or(mistake(NOT_A_LINE))?;
        if key.is_empty() {
            return Err(mistake(NOT_A_LINE));
        }
        settings.push(Setting {
            indent,
            section_index,
            key: key.trim().to_lowercase(),
            value: value.trim().to_owned(),
        });
    }
    Ok((titles, settings))
}

/// Reads one of the `key = value` lines that are indented under a key, as a service's settings are.
pub(crate) fn nested_value<'a>(lines: &'a str, wanted: &str) -> Option<&'a str> {
    for line in lines.lines() {
        if let Some((key, value)) = line.split_once('=')
            && key.trim() == wanted
        {
            return Some(value.trim()).filter(|value| !value.is_empty());
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str) -> String {
        format!("{:?}", parse(text).unwrap())
    }

    #[test]
    fn lines_are_read_as_python_reads_them() {
        assert_eq!(
            shown("[a] # mine\r  Key: x=y # kept\r\n  ; dropped\n  s3 =\n    url = u\n\n[b]\n"),
            r#"[("a", {"key": "x=y # kept", "s3": "\nurl = u"}), ("b", {})]"#
        );
        assert_eq!(
            shown("[a]\nx = 1\n[DEFAULT]\nx = 2\ny = 3\n[a]\nx = 1"),
            r#"[("a", {"x": "1", "y": "3"}), ("DEFAULT", {"x": "2", "y": "3"})]"#
        );
        assert_eq!(
            shown("[a]\nrun = tool\n  --to=x\n  https://a.test"),
            r#"[("a", {"run": "tool\n--to=x\nhttps://a.test"})]"#
        );
    }

    #[test]
    fn what_python_refuses_or_garbles_is_read_as_it_was_meant() {
        assert_eq!(
            shown("stray = 0\n[a]\nx = 1\n  y = 2\n    [b]\n[a]\nX = 3"),
            r#"[("a", {"x": "3", "y": "2"}), ("b", {})]"#
        );
    }

    #[test]
    fn a_mistake_has_its_line() {
        for (text, line) in [("[a]\nsecret", 2), ("[a]\n= 1", 2), ("[a", 1)] {
            let problem = NOT_A_LINE;
            assert_eq!(parse(text), Err(Mistake { line, problem }), "{text}");
        }
    }
}
