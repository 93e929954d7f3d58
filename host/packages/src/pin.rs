//! What the lock file records of one package.

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Pin {
    /// A git commit's id, or the digest of an OCI manifest. It finds the package again once its tag
    /// has moved. An archive has none.
    pub revision: Option<String>,
    /// The digest of the package's files.
    pub digest: String,
    /// Only a chart from a repository has this.
    pub chart: Option<ChartPin>,
}

/// What the repository answered, so that it need not be asked again.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ChartPin {
    pub version: String,
    /// This names an archive or an OCI artifact, and holds no credentials.
    pub url: String,
}

/// Returns whether the text is a commit's whole id, in SHA-1 or SHA-256.
pub(crate) fn is_commit_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && is_lower_hex(text)
}

pub(crate) fn is_digest(text: &str) -> bool {
    text.strip_prefix("sha256:")
        .is_some_and(caisson_sandbox::is_digest)
}

pub(crate) fn is_lower_hex(text: &str) -> bool {
    text.bytes()
        .all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}
