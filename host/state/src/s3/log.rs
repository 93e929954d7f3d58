//! A stack's entries in memory, as the layers in which they are stored.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;

/// The body of each entry, by its name. `None` hides what an older layer has under that name.
pub(super) type Layer = BTreeMap<String, Option<Bytes>>;

/// Cloning it copies only the tail.
#[derive(Clone, Default)]
pub(super) struct Log {
    /// These are in the order in which the head names them, oldest first.
    pub(super) segments: Vec<Arc<Layer>>,
    pub(super) tail: Layer,
}

/// A new segment, which stands for the tail and for all but the `kept` oldest segments.
pub(super) struct Compaction {
    pub(super) kept: usize,
    pub(super) merged: Layer,
}

impl Log {
    pub(super) fn get(&self, name: &str) -> Option<&Bytes> {
        match self.tail.get(name) {
            Some(body) => body.as_ref(),
            None => find(&self.segments, name),
        }
    }

    pub(super) fn set(&mut self, name: String, body: Option<Bytes>) {
        // Most intents are closed before they reach a segment, and so leave no trace.
        if body.is_none() && find(&self.segments, &name).is_none() {
            self.tail.remove(&name);
        } else {
            self.tail.insert(name, body);
        }
    }

    pub(super) fn entries(&self) -> BTreeMap<&str, &Bytes> {
        let mut entries = BTreeMap::new();
        for layer in self.segments.iter().map(Arc::as_ref).chain([&self.tail]) {
            for (name, body) in layer {
                match body {
                    Some(body) => entries.insert(name.as_str(), body),
                    None => entries.remove(name.as_str()),
                };
            }
        }
        entries
    }

    /// Merges the tail with each segment that is not much larger than what comes after it. So the
    /// number of segments, and the number of times that an entry is rewritten, are logarithmic.
    pub(super) fn compact(&self) -> Compaction {
        let mut kept = self.segments.len();
        let (mut count, mut bytes) = (self.tail.len(), size_of(&self.tail));
        while let Some(older) = self.segments[..kept].last() {
            // Removals have few bytes, so only their count shows how much of a segment is dead.
            let older_bytes = size_of(older);
            if older.len() > 2 * count && older_bytes > 2 * bytes {
                break;
            }
            count += older.len();
            bytes += older_bytes;
            kept -= 1;
        }
        self.merge_after(kept)
    }

    /// Merges everything, which leaves nothing that was overwritten or removed.
    pub(super) fn compact_fully(&self) -> Compaction {
        self.merge_after(0)
    }

    fn merge_after(&self, kept: usize) -> Compaction {
        let (older, newer) = self.segments.split_at(kept);
        let mut merged = Layer::new();
        for layer in newer.iter().map(Arc::as_ref).chain([&self.tail]) {
            merged.extend(layer.clone());
        }
        merged.retain(|name, body| body.is_some() || find(older, name).is_some());
        Compaction { kept, merged }
    }
}

/// Returns about how many bytes the layer takes when it is stored.
pub(super) fn size_of(layer: &Layer) -> usize {
    let mut size = 0;
    for (name, body) in layer {
        size += name.len() + body.as_ref().map_or(0, Bytes::len);
    }
    size
}

fn find<'a>(segments: &'a [Arc<Layer>], name: &str) -> Option<&'a Bytes> {
    for segment in segments.iter().rev() {
        if let Some(body) = segment.get(name) {
            return body.as_ref();
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Compacts as a writer does, and returns how many entries that wrote.
    fn compact(log: &mut Log) -> usize {
        let Compaction { kept, merged } = log.compact();
        let written = merged.len();
        log.segments.truncate(kept);
        log.segments.push(Arc::new(merged));
        log.tail.clear();
        written
    }

    #[test]
    fn a_growing_log_has_few_segments_and_a_shrinking_one_gives_its_room_back() {
        const ENTRIES: usize = 2048;
        let mut log = Log::default();
        let mut written = 0;
        for number in 0..ENTRIES {
            log.set(format!("{number:04}"), Some(Bytes::from_static(&[0; 500])));
            written += compact(&mut log);
            assert!(log.segments.len() <= 11, "{}", log.segments.len());
        }
        assert!(written <= ENTRIES * 11, "{written}");
        assert_eq!(log.entries().len(), ENTRIES);

        for number in 1..ENTRIES {
            log.set(format!("{number:04}"), None);
            compact(&mut log);
        }
        assert_eq!(log.entries().into_keys().collect::<Vec<_>>(), ["0000"]);
        let stored: usize = log.segments.iter().map(|segment| segment.len()).sum();
        assert!(stored <= 4, "{stored}");
    }
}
