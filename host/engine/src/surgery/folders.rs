//! Spells the paths in records anew for another root stack, since they start from its folder.
//!
//! Paths are compared by their words alone, as the sandbox compares them with grants.

use std::path::{Component, Path, PathBuf};

use caisson_model::Value;
use caisson_model::records::Record;
use caisson_model::setup::Grants;

/// The absolute folders of the two root stacks.
#[derive(Debug, Clone, Copy)]
pub struct Folders<'a> {
    source: &'a Path,
    destination: &'a Path,
}

impl<'a> Folders<'a> {
    pub fn new(source: &'a Path, destination: &'a Path) -> Self {
        Self {
            source,
            destination,
        }
    }

    /// Returns the record's identity if that is a path in a folder that its driver was granted.
    pub(super) fn path_of(self, record: &Record, grants: &Grants) -> Option<String> {
        let identity = record.identity.as_ref()?.as_str();
        let place = resolve(self.source, identity);
        granted_folders(grants)
            .any(|grant| place.starts_with(resolve(self.source, grant)))
            .then(|| identity.to_owned())
    }

    /// Returns whether any of the source's grants leads elsewhere from the destination.
    pub(super) fn would_shift_any(self, grants: &Grants) -> bool {
        granted_folders(grants).any(|grant| self.respell(grant, None) != *grant)
    }

    pub(super) fn is_granted_there(self, path: &str, new_grants: &Grants) -> bool {
        self.spell_under_grant(path, new_grants).is_some()
    }

    pub(super) fn respell_grants(self, grants: &mut Grants) {
        for grant in grants.read.iter_mut().chain(&mut grants.write) {
            *grant = self.respell(grant, None);
        }
    }

    /// Spells `path`, which is the record's identity, anew wherever the record has it.
    pub(super) fn respell_record(self, record: &mut Record, path: &str, grants: Option<&Grants>) {
        let new_path = self.respell(path, grants);
        if new_path == path {
            return;
        }
        record.identity = Some(new_path.as_str().into());
        if record.id.as_str() == path {
            record.id = new_path.as_str().into();
        }
        let configs = std::iter::once(&mut record.config);
        for config in configs.chain(&mut record.doubts.possibly_written) {
            replace_in_fields(config, path, &new_path);
        }
        // This is how a driver lists the parent folders that are to be removed with the object.
        if let Ok(mut parents) = serde_json::from_str::<Vec<String>>(&record.data) {
            let place = resolve(self.source, path);
            for parent in &mut parents {
                if place.starts_with(resolve(self.source, parent)) {
                    *parent = self.respell(parent, grants);
                }
            }
            record.data = serde_json::Value::from(parents).to_string();
        }
    }

    /// Returns how the destination names the place that the source calls `path`.
    fn respell(self, path: &str, new_grants: Option<&Grants>) -> String {
        if let Some(spelled) = new_grants.and_then(|grants| self.spell_under_grant(path, grants)) {
            return spelled;
        }
        let place = resolve(self.source, path);
        if place == resolve(self.destination, path) {
            return path.to_owned();
        }
        let mut relative = PathBuf::new();
        for ancestor in self.destination.ancestors() {
            if let Ok(rest) = place.strip_prefix(ancestor) {
                relative.extend(rest);
                break;
            }
            relative.push("..");
        }
        relative.to_string_lossy().into_owned()
    }

    /// A driver knows a path by the words of the innermost grant that covers it.
    fn spell_under_grant(self, path: &str, new_grants: &Grants) -> Option<String> {
        let place = resolve(self.source, path);
        let mut covering = Vec::new();
        for grant in granted_folders(new_grants) {
            if let Ok(rest) = place.strip_prefix(resolve(self.destination, grant)) {
                covering.push((grant, rest));
            }
        }
        let innermost = covering.into_iter();
        let (grant, rest) = innermost.min_by_key(|(_, rest)| rest.as_os_str().len())?;
        let mut spelled = resolve(Path::new(""), grant);
        spelled.extend(rest);
        Some(spelled.to_string_lossy().into_owned())
    }
}

fn granted_folders(grants: &Grants) -> impl Iterator<Item = &String> {
    grants.write.iter().chain(&grants.read)
}

/// Returns where `path` leads from `folder`, with no `.` in it, and `..` only at its start.
fn resolve(folder: &Path, path: &str) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in folder.join(path).components() {
        if component == Component::ParentDir && resolved.file_name().is_some() {
            resolved.pop();
        } else if component != Component::CurDir {
            resolved.push(component);
        }
    }
    resolved
}

fn replace_in_fields(config: &mut Value, old: &str, new: &str) {
    let Value::Map(fields) = config else {
        return;
    };
    for field in fields.values_mut() {
        if field.as_str() == Some(old) {
            let was_secret = field.has_secret();
            *field = new.into();
            if was_secret {
                field.mark_secret();
            }
        }
    }
}
