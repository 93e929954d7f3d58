//! Parses AWS's config and credentials files, in the dialect of Python's `configparser`.
//!
//! The AWS CLI reads them with that, and the Rust parsers differ from it. Here `:` may stand for
//! `=`, keys may be indented, and a `#` after a value is part of the value.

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
const NO_SECTION: &str = "put a line such as `[default]` above the first key";
const TWO_VALUES: &str = "this section has already given this key another value; keep one";

/// Every other section inherits the keys of the section with this title.
const SHARED_TITLE: &str = "DEFAULT";

struct Setting {
    line: usize,
    indent: usize,
    section_index: usize,
    key: String,
    value: String,
}

/// Returns each section with its title, in the order of the file.
pub(crate) fn parse(text: &str) -> Result<Vec<(String, Section)>, Mistake> {
    let (titles, settings) = read_lines(text)?;
    let mut sections = vec![Section::new(); titles.len()];
    for setting in settings {
        // botocore refuses any repeat. One that changes nothing leaves no doubt, so it may stay.
        let earlier = sections[setting.section_index].insert(setting.key, setting.value.clone());
        if earlier.is_some_and(|earlier| earlier != setting.value) {
            return Err(Mistake {
                line: setting.line,
                problem: TWO_VALUES,
            });
        }
    }
    let mut sections: Vec<_> = titles.into_iter().zip(sections).collect();
    if let Some(index) = sections.iter().position(|(title, _)| title == SHARED_TITLE) {
        let (_, shared) = sections.remove(index);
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
            && indent > above.indent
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
            line,
            indent,
            section_index: section_index.ok_or(mistake(NO_SECTION))?,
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
            r#"[("a", {"x": "1", "y": "3"})]"#
        );
    }

    #[test]
    fn a_mistake_has_its_line() {
        for (text, line, problem) in [
            ("# Mine.\nx = 1", 2, NO_SECTION),
            ("[a]\nsecret", 2, NOT_A_LINE),
            ("[a]\n= 1", 2, NOT_A_LINE),
            ("[a", 1, NOT_A_LINE),
            ("[a]\nx = 1\n[a]\nX = 2", 4, TWO_VALUES),
        ] {
            assert_eq!(parse(text), Err(Mistake { line, problem }), "{text}");
        }
    }
}
