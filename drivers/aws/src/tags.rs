//! What holds for the tags of every AWS service.

/// The keys of the tags that AWS itself adds begin with this.
pub(crate) const SYSTEM_TAG: &str = "aws:";
