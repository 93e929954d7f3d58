//! The table of types that `types/generate.py` makes.

use miniz_oxide::inflate::decompress_to_vec;

use super::type_schema::TypeSchema;

/// Each line has a type's name, a tab, and the offset in [`SCHEMAS`] of the member that holds it.
static INDEX: &str = include_str!("../../../types/index.tsv");
/// This is JSON Lines in many gzip members, so that finding a type unpacks only its neighbours.
static SCHEMAS: &[u8] = include_bytes!("../../../types/schemas.jsonl.gz");
const GZIP_HEADER_BYTES: usize = 10;

/// A line of the index.
pub(super) struct Entry {
    /// The name as a stack writes it after the driver's, such as `SQS.Queue`.
    pub(super) name: &'static str,
    /// This is `None` for a type that Cloud Control cannot provision.
    offset: Option<usize>,
}

pub(super) fn entries() -> impl Iterator<Item = Entry> {
    // The comments at the top have no tab.
    INDEX.lines().filter_map(|line| {
        let (name, offset) = line.split_once('\t')?;
        let offset = offset.parse().ok();
        Some(Entry { name, offset })
    })
}

impl Entry {
    pub(super) fn is_provisionable(&self) -> bool {
        self.offset.is_some()
    }

    pub(super) fn type_name(&self) -> String {
        format!("AWS::{}", self.name.replace('.', "::"))
    }

    pub(super) fn schema(&self) -> Option<TypeSchema> {
        let member = SCHEMAS.get(self.offset? + GZIP_HEADER_BYTES..)?;
        let text = String::from_utf8(decompress_to_vec(member).ok()?).ok()?;
        let start = format!("{{\"typeName\":\"{}\",", self.type_name());
        let line = text.lines().find(|line| line.starts_with(&start))?;
        TypeSchema::parse(line).ok()
    }
}

#[cfg(test)]
impl TypeSchema {
    /// Returns a provisionable type by AWS's name for it, such as `AWS::SQS::Queue`.
    pub(crate) fn from_table(type_name: &str) -> Option<Self> {
        let name = type_name.strip_prefix("AWS::")?.replace("::", ".");
        entries().find(|entry| entry.name == name)?.schema()
    }
}
