//! Questions about a stack's folder, which `fileexists` and `fileset` put to the engine.
//!
//! The released contract can ask only for a file's text. So a question travels as the path of a
//! [`Need::File`](crate::values::Need::File), and its answer as that file's text. Such a path has a
//! NUL in it, which no real path has, and which the functions refuse in their arguments.

const EXISTS: &str = "\0exists:";
const MATCHES: &str = "\0matches:";
const FOUND: &str = "found";
const REFUSED: &str = "refused:";

/// Each path and pattern starts at the folder of the stack that asks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileQuery<'a> {
    /// Asks whether this path is a file. The answer holds the path if it is, and is empty if not.
    Exists(&'a str),
    /// Asks for the paths of the files that match this pattern, which is in its shortest spelling.
    Matches(&'a str),
}

/// The paths of the files that were found, or the reason why the engine could not look.
pub type FileAnswer = Result<Vec<String>, String>;

impl<'a> FileQuery<'a> {
    pub fn to_path(self) -> String {
        match self {
            Self::Exists(path) => format!("{EXISTS}{path}"),
            Self::Matches(pattern) => format!("{MATCHES}{pattern}"),
        }
    }

    /// Returns `None` for the path of an ordinary file.
    pub fn from_path(path: &'a str) -> Option<Self> {
        match path.strip_prefix(EXISTS) {
            Some(path) => Some(Self::Exists(path)),
            None => path.strip_prefix(MATCHES).map(Self::Matches),
        }
    }
}

/// A refusal is text too, because the message for a file that cannot be read would show its path.
pub fn encode_answer(answer: &FileAnswer) -> String {
    match answer {
        Ok(paths) => {
            let mut text = FOUND.to_owned();
            for path in paths {
                text.push('\0');
                text.push_str(path);
            }
            text
        }
        Err(reason) => format!("{REFUSED}{reason}"),
    }
}

/// Returns what [`encode_answer`] was given.
pub fn decode_answer(text: &str) -> FileAnswer {
    let mut parts = text.split('\0');
    if parts.next() == Some(FOUND) {
        return Ok(parts.map(str::to_owned).collect());
    }
    Err(text.strip_prefix(REFUSED).unwrap_or(text).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn questions_and_answers_come_back_as_they_were() {
        for query in [FileQuery::Exists("a b/c"), FileQuery::Matches("**/*.sql")] {
            assert_eq!(FileQuery::from_path(&query.to_path()), Some(query));
        }
        assert_eq!(FileQuery::from_path("matches:*"), None);
        for answer in [
            Ok(Vec::new()),
            Ok(vec!["found".to_owned(), "two\nlines".to_owned()]),
            Err("found".to_owned()),
        ] {
            assert_eq!(decode_answer(&encode_answer(&answer)), answer);
        }
    }
}
