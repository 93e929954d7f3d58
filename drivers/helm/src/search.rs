//! Finding bytes in bytes.

/// Returns where the needle first is. It must be short and not empty.
pub(crate) fn find(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    let mut starts = memchr::memchr_iter(needle[0], haystack);
    starts.find(|start| haystack[*start..].starts_with(needle))
}
